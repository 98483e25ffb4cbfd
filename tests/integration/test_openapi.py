"""Holds the server to schemas/openapi.yaml, in both directions."""

import json
import os
import re
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode

import jsonschema
import yaml
from openapi_spec_validator import validate

from support.process import ROOT

SPEC = yaml.safe_load((ROOT / "schemas/openapi.yaml").read_text())
OPERATIONS = {
    (method.upper(), path): operation
    for path, item in SPEC["paths"].items()
    for method, operation in item.items()
    if method != "parameters"
}

PIPELINE = """
CREATE TABLE t (id INT PRIMARY KEY, text STRING, half AS 10 // id);
CREATE DYNAMIC TABLE numbers TARGET_LAG = '1 second' AS SELECT sum(CAST(text AS INT)) AS n FROM t;
CREATE TABLE hole WITH ('connector' = 'blackhole') AS SELECT id FROM t;
CREATE TASK tidy SCHEDULE = '1 hour' AS DELETE FROM t WHERE id < 0;
CREATE TABLE raw (id INT, never INT) WITH ('connector' = 'kafka', 'topic' = '${TOPIC}',
  'properties.bootstrap.servers' = '${BROKERS}', 'format' = 'json');
"""


def resolved(node):
    """With references filled in, and objects closed, so that an undocumented member fails."""
    if isinstance(node, list):
        return [resolved(item) for item in node]
    if not isinstance(node, dict):
        return node
    if "$ref" in node:
        _, _, section, name = node["$ref"].split("/")
        return resolved(SPEC["components"][section][name])
    closed = {"additionalProperties": False} if "properties" in node else {}
    return closed | {key: resolved(value) for key, value in node.items()}


def test_the_file_is_valid_and_lists_exactly_the_servers_routes():
    validate(SPEC)
    table = (ROOT / "agent/server/server.c").read_text()
    assert set(re.findall(r'\{"([A-Z]+)", "(/[^"]*)"', table)) == set(OPERATIONS)


def test_every_operation_answers_as_described(agent, kafka, topic):
    kafka.produce(topic, [{"id": 1}, "broken"])
    agent.start(PIPELINE, variables={"BROKERS": kafka.brokers, "TOPIC": topic})
    succeeded, parameters_used = set(), set()

    def call(method, path, status, body=None, name="", **query):
        operation = resolved(OPERATIONS[method, path])
        query = {key.replace("_", "-"): value for key, value in query.items()}
        if status == 200 and isinstance(body, dict):
            schema = operation["requestBody"]["content"]["application/json"]["schema"]
            jsonschema.validate(body, schema)
        text = body if body is None or isinstance(body, str) else json.dumps(body)
        reply = agent.http(method, f"{path.format(name=name)}?{urlencode(query)}", text)
        assert reply.status == status, reply.text
        described = operation["responses"].get(str(status)) or operation["responses"]["default"]
        media_type = reply.headers.get_content_type()
        value = json.loads(reply.body) if media_type == "application/json" else reply.text
        jsonschema.validate(value, described["content"][media_type]["schema"])
        if status == 200:
            succeeded.add((method, path))
            parameters_used.update((path, key) for key in query)
        return value

    rows, channel = "/v1/tables/{name}/rows", "/v1/channels/{name}"
    script = {"name": "a.sql", "text": "SELECT ${N}; SELECT nope", "variables": {"N": "1"}}
    for path in ("/", "/healthz", "/readyz", "/metrics"):
        call("GET", path, 200)
    for name in ("main.js", "theme.css", "icon.svg"):
        call("GET", "/console/{name}", 200, name=name)
    call("GET", "/console/{name}", 404, name="..%2Fserver.c")
    call("POST", "/v1/sql", 200, {"sql": "SELECT ?, [1]", "params": [1], "session": {}})
    call("POST", "/v1/sql", 200, "INSERT INTO t VALUES (1, '1')")
    call("POST", "/v1/sql", 400, "SELECT 1; SELEKT")
    call("POST", "/v1/script", 200, {"script": {"text": "SELECT 1; USE main"}, "max_rows": 1})
    call("POST", "/v1/script", 400, {"script": script})
    call("POST", "/v1/apply", 200, {"scripts": [{"text": "CREATE VIEW v AS SELECT 1; FROM v"}]})
    call("POST", "/v1/apply", 400, {"scripts": [script], "dry_run": True})
    call("POST", "/v1/verify", 200, {"tables": ["numbers"]})
    call("POST", "/v1/verify", 404, {"tables": ["missing"]})
    call("GET", channel, 404, name="c")
    epoch = call("POST", channel + "/open", 200, name="c", table="t")["epoch"]
    body = '{"id": 2, "text": "pear"}\n{"id": "x"}\n{"id": 0}'
    claim = {"channel": "c", "sequence": 1, "epoch": epoch, "previous": 0}
    receipt = call("POST", rows, 200, body, "t", operation="upsert", on_error="reject", **claim)
    assert receipt["rejected"] == 2
    call("POST", rows, 404, body, "missing")
    changes = "/v1/tables/{name}/changes"
    lines = call("GET", changes, 200, name="t", since=1, snapshot="true", follow="false")
    assert len(lines.splitlines()) == 5
    for line in lines.splitlines():
        jsonschema.validate(json.loads(line), resolved(SPEC["components"]["schemas"]["ChangeLine"]))
    call("GET", changes, 410, name="t", since=99)
    call("GET", channel, 200, name="c", table="t")
    call("DELETE", channel, 200, name="c")

    files, loads = "/v1/files/{name}", "/v1/loads/{name}"
    query = {"sql": "SELECT 5 AS id"}
    call("POST", "/v1/exports/{name}", 200, query, "out", format="csv", gzip="false")
    assert call("GET", files, 200, name="out", offset=3) == "5\n"
    call("DELETE", files, 200, name="out")
    call("PUT", files, 200, "id\n5\n", "in", offset=0)
    call("PUT", files, 409, "id\n5\n", "in", offset=0)
    # A load can be asked about only while it runs, so this one waits on a pipe.
    os.mkfifo(agent.data / "transfers/slow")
    load = {"table": "t", "files": [{"staged": name, "format": "csv"} for name in ("in", "slow")]}
    with ThreadPoolExecutor() as pool:
        loading = pool.submit(call, "POST", loads, 200, load, "l")
        with (agent.data / "transfers/slow").open("w"):
            assert call("GET", loads, 200, name="l")["rows_read"] == 1
        assert loading.result()["rows"] == 1

    backup = call("POST", "/v1/backups", 200, {})
    assert call("GET", "/v1/backups/{name}", 200, name=backup["id"], offset=backup["size"]) == ""
    call("DELETE", "/v1/backups/{name}", 200, name=backup["id"], saved="false")
    call("GET", "/v1/backups/{name}", 410, name=backup["id"], offset=0)

    def every_kind_of_status():
        tables = {table["name"]: table for table in call("GET", "/v1/status", 200)["tables"]}
        return tables["numbers"]["error"] and tables["raw"]["source"]["unseen_columns"]

    agent.wait_until(every_kind_of_status, "a failing table and a running source")
    assert succeeded == set(OPERATIONS)
    assert parameters_used == {
        (path, parameter["name"])
        for (_, path), operation in OPERATIONS.items()
        for parameter in SPEC["paths"][path].get("parameters", []) + operation.get("parameters", [])
        if parameter.get("in") == "query"
    }
