"""The routes that run SQL and watch the agent, and who may call them."""

import json
import re
import socket
from contextlib import contextmanager
from decimal import Decimal
from urllib.parse import urlsplit

import psutil
import pytest

from support.agent import Agent, freshet
from support.process import ROOT
from support.prometheus import promtool
from support.wait import wait_until

PIPELINE = """
CREATE TABLE t (n INT);
CREATE DYNAMIC TABLE total TARGET_LAG = '500 ms' AS SELECT sum(n) AS n FROM t;
"""
ENDLESS = "SELECT count(*) FROM range(100000000000000) WHERE hash(range) = 1"


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    agent = Agent(tmp_path_factory.mktemp("http")).start(
        PIPELINE, flags=["--allow-host", "db.test"]
    )
    yield agent
    agent.stop()


def post(agent, body, **headers):
    return agent.http(
        "POST", "/v1/sql", body if isinstance(body, str) else json.dumps(body), headers
    )


@contextmanager
def raw_request(agent, text):
    address = urlsplit(agent.url)
    with socket.create_connection((address.hostname, address.port), timeout=90) as connection:
        connection.sendall(text.encode())
        yield connection


def endless_query(agent):
    head = f"POST /v1/sql HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(ENDLESS)}\r\n\r\n"
    return raw_request(agent, head + ENDLESS)


def test_values_keep_their_digits_and_are_valid_json(shared):
    reply = post(
        shared,
        """SELECT 170141183460469231731687303715884105727 AS huge, 0.10::DECIMAL(2, 2) AS small,
                  'nan'::DOUBLE AS nan, ['-inf'::DOUBLE, 1.5] AS list, {'a': true} AS struct,
                  NULL::INT AS nothing, 'a"\\' || chr(0) AS text,
                  '{"b": [1,\n 2]}'::JSON AS json""",
    )
    assert reply.json()["columns"][:2] == [
        {"name": "huge", "type": "HUGEINT"},
        {"name": "small", "type": "DECIMAL(2,2)"},
    ]
    assert reply.json()["rows"] == [
        [
            2**127 - 1,
            Decimal("0.10"),
            "NaN",
            ["-Infinity", Decimal("1.5")],
            {"a": True},
            None,
            'a"\\\0',
            {"b": [1, 2]},
        ]
    ]


def test_parameters_stay_values(shared):
    hostile = "'; DROP TABLE t; --"
    body = (
        '{"sql": "SELECT ?, ?, ?, ?, ?", "params": [%s, 12345678901234567890.123, %d, true, null]}'
    )
    assert post(shared, body % (json.dumps(hostile), 2**70)).json()["rows"] == [
        [hostile, Decimal("12345678901234567890.123"), 2**70, True, None]
    ]


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        ("", 400, "empty"),
        ('{"sql": ', 400, "not valid JSON"),
        ('{"query": "SELECT 1"}', 400, 'no member "query"'),
        ('{"sql": 1}', 400, '"sql" must be a string'),
        ('{"sql": "SELECT ?", "params": [[1]]}', 400, "parameter 1"),
        ('{"sql": "SELECT ?", "params": [{"#": "1 OR true"}]}', 400, "parameter 1"),
        ("SELECT 1\0; DROP TABLE t", 400, "NUL"),
        ("SELECT * FROM missing", 404, "missing"),
        ("CREATE TABLE t (n INT)", 409, "exists"),
        ({"sql": ENDLESS, "session": {"timeout_ms": 50}}, 504, ""),
    ],
)
def test_a_bad_request_says_why(shared, body, status, words):
    reply = post(shared, body)
    assert (reply.status, words in reply.json()["error"]["message"]) == (status, True), reply.text


def test_an_error_has_its_place_and_says_what_had_run(shared):
    reply = post(shared, "SELECT 1;\nSELECT n, nope FROM t").json()
    assert (reply["error"]["line"], reply["error"]["column"], reply["completed"]) == (2, 11, 1)


def test_unknown_routes_and_methods(shared):
    assert shared.http("GET", "/v2/sql").status == 404
    wrong = shared.http("GET", "/v1/sql")
    assert (wrong.status, wrong.headers["Allow"]) == (405, "POST")
    assert shared.http("HEAD", "/healthz").status == 200


def test_a_body_past_the_limit_is_refused(shared):
    assert post(shared, "SELECT 1" + " " * (16 << 20)).status == 413
    chunks = (b" " * (1 << 20) for _ in range(17))
    assert shared.http("POST", "/v1/sql", chunks).status == 413
    head = "POST /v1/sql HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99999999999\r\n\r\n"
    with raw_request(shared, head) as connection:
        assert connection.recv(12) == b"HTTP/1.1 413"


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:1"}, 200),
        ({"Host": "[::1]:1"}, 200),
        ({"Host": "db.test", "Origin": "https://db.test"}, 200),
        ({"Host": "localhost:1", "Origin": "http://localhost:1"}, 200),
        ({"Host": "other.test"}, 403),
        ({"Host": "127.0.0.1.other.test", "Origin": "http://127.0.0.1.other.test"}, 403),
        ({"Origin": "http://other.test"}, 403),
        ({"Host": "localhost:1", "Origin": "http://localhost:2"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Authorization": "Bearer freshet-owner-of-another-agent"}, 401),
    ],
)
def test_host_and_origin(shared, headers, status):
    assert post(shared, "SELECT 1", **headers).status == status
    assert shared.http("GET", "/v1/status", headers=headers).status == status


def test_a_token_guards_all_but_the_health_checks(agent):
    refused = freshet("run", "--data", agent.data, "--http", "0.0.0.0:0", code=1)
    assert "needs a token" in refused.stderr
    assert not agent.data.exists()

    agent.start(env={"FRESHET_TOKEN": "s3cret"})
    for path in ("/metrics", "/v1/status", "/v1/channels/c"):
        assert agent.http("GET", path).status == 401
    for wrong in ("Bearer s3cre", "Bearer s3crets3cret", "Bearer ", "s3cret"):
        assert post(agent, "SELECT 1", Authorization=wrong).status == 401
    assert post(agent, "SELECT 1", Authorization="Bearer s3cret", Host="any.test").status == 200
    assert [agent.http("GET", path).status for path in ("/", "/healthz", "/readyz")] == [200] * 3

    assert (agent.data / "agent.token").stat().st_mode & 0o777 == 0o600
    agent.cli("sql", "-c", "SELECT 1")
    assert "--token" in freshet("sql", "--url", agent.url, "-c", "SELECT 1", code=1).stderr
    freshet("sql", "--url", agent.url, "--token", "s3cret", "-c", "SELECT 1")
    assert "s3cret" not in agent.log()


def test_sql_from_the_network_cannot_reach_files_or_variables(agent, tmp_path):
    secret, allowed = tmp_path / "private/secret.csv", tmp_path / "allowed"
    secret.parent.mkdir()
    allowed.mkdir()
    secret.write_text("word\nswordfish\n")
    (allowed / "link").symlink_to(secret.parent)
    agent.start(
        PIPELINE + "INSERT INTO t VALUES (7)",
        flags=["--allow-path", allowed],
        env={"HIDDEN": "swordfish"},
    )
    database = max(agent.data.iterdir(), key=lambda path: path.name.endswith("db"))
    source = (
        "CREATE TABLE f (word STRING) WITH ('connector'='filesystem', 'format'='csv', 'path'='%s')"
    )
    for statement in [
        f"COPY (SELECT 1) TO '{database}'",
        f"WITH d AS (COPY (SELECT 1) TO '{database}') SELECT 1",
        f"SELECT * FROM read_blob('{database}')",
        f"SELECT * FROM read_text('{secret}')",
        f"SELECT * FROM '{secret}'",
        f"ATTACH '{tmp_path}/new.db'",
        "WITH d AS (DELETE FROM t RETURNING *) SELECT * FROM d",
        "SELECT * FROM query('SELECT 1')",
        "SELECT getenv('HIDDEN')",
        source % secret.parent,
        source % f"{allowed}/../private",
        source % f"{allowed}/link",
    ]:
        reply = post(agent, statement)
        assert 400 <= reply.status < 500, statement
        assert "swordfish" not in reply.text
    references = f"${{HIDDEN}} ${{file:{secret}}}"
    assert post(agent, f"SELECT '{references}'").json()["rows"] == [[references]]
    script = {"text": f"SELECT '{references}'", "variables": {}}
    assert "swordfish" not in agent.http("POST", "/v1/script", json.dumps({"script": script})).text

    assert post(agent, source % allowed).status == 200
    agent.cli("sql", "-c", "DROP TABLE f", "-c", source % secret.parent)  # its owner may
    agent.restart()
    assert agent.sql("SELECT * FROM t") == [[7]]


def test_a_long_query_holds_up_no_scrape_and_ends_with_its_client_or_the_agent(agent):
    agent.start(PIPELINE, flags=["--threads", "1"])
    process = psutil.Process(agent.pid)

    def wait_until_busy():
        before = process.cpu_times().user
        wait_until(lambda: process.cpu_times().user > before + 0.3, "the query to run")

    with endless_query(agent):
        wait_until_busy()
        assert agent.metrics().value("freshet_table_rows", table="total") == 1
    wait_until(
        lambda: all(process.cpu_percent(0.3) < 3 for _ in range(2)), "the query to be cancelled"
    )
    with endless_query(agent) as connection:
        wait_until_busy()
        agent.stop()
        assert b'"code":"cancelled"' in connection.makefile("rb").read()


def test_metrics_are_right_documented_and_pass_promtool(agent, kafka, topic):
    name = 'odd "name" \\ 表'
    quoted = name.replace('"', '""')
    kafka.produce(topic, [{"at": "2020-01-01 00:00:00"}] * 3 + ["broken"])
    agent.start(
        f"""CREATE TABLE raw (`at` TIMESTAMP(3), WATERMARK FOR `at` AS `at`) WITH (
              'connector' = 'kafka', 'topic' = '{topic}', 'format' = 'json',
              'properties.bootstrap.servers' = '{kafka.brokers}');
            CREATE TABLE plain (n INT);
            CREATE DYNAMIC TABLE "{quoted}" TARGET_LAG = '2 seconds' AS
            SELECT `at`, count(*) AS n FROM raw GROUP BY `at`"""
    )
    agent.http("POST", "/v1/tables/plain/rows", '{"n": 1}\n{"n": 2}\n{"n": "x"}')
    agent.sql(f'REFRESH DYNAMIC TABLE "{quoted}"')
    agent.sql(f'ALTER DYNAMIC TABLE "{quoted}" SUSPEND')
    metrics = agent.metrics()
    promtool("check", "metrics", stdin=metrics.text)
    for family, labels, expected in [
        ("table_rows", {"table": name}, 1),
        ("target_lag_seconds", {"table": name}, 2),
        ("table_state", {"table": name, "state": "SUSPENDED"}, 1),
        ("table_state", {"table": name, "state": "ACTIVE"}, 0),
        ("ingested_rows_total", {"table": "raw"}, 3),
        ("dead_letters_total", {"table": "raw"}, 1),
        ("source_up", {"table": "raw"}, 1),
        ("source_lag_messages", {"table": "raw", "partition": "0"}, 0),
        ("ingested_rows_total", {"table": "plain"}, 2),
        ("rejected_rows_total", {"table": "plain"}, 1),
    ]:
        assert metrics.value(f"freshet_{family}", **labels) == expected, family
    assert metrics.value("freshet_event_time_lag_seconds", table="raw") > 5 * 365 * 86400

    served = set(re.findall(r"^# TYPE (\w+)", metrics.text, re.MULTILINE))
    manual = (ROOT / "docs/monitoring.md").read_text()
    assert served == set(re.findall(r"^\| `((?:freshet|process)_\w+)", manual, re.MULTILINE))
