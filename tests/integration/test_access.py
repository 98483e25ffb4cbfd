"""Tokens that may do only part, TLS, and the limits on what one client can take."""

import json
import socket
import ssl
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from urllib.parse import urlsplit

import psutil
import pytest

from support.agent import Agent, freshet
from support.certificates import make_certificates
from support.wait import wait_until

PIPELINE = """
CREATE TABLE t (n INT);
INSERT INTO t VALUES (7);
CREATE DYNAMIC TABLE total TARGET_LAG = '200 ms' AS SELECT sum(n) AS n FROM t;
"""
ENDLESS = "SELECT count(*) FROM range(100000000000000) WHERE hash(range) = 1"
TOKENS = ["--token", "admin", "--read-token", "reader", "--ingest-token", "writer"]
ROWS = {"Content-Type": "application/x-ndjson"}


def call(agent, token, method, path, body=None):
    return agent.http(method, path, body, {"Authorization": f"Bearer {token}", **ROWS})


def connect(agent):
    address = urlsplit(agent.url)
    return socket.create_connection((address.hostname, address.port), timeout=90)


def head(path, size):
    lines = [f"POST {path} HTTP/1.1", "Host: localhost", f"Content-Length: {size}"]
    return "\r\n".join([*lines, "Content-Type: application/x-ndjson", "", ""]).encode()


def start_endless_query(agent):
    connection = connect(agent)
    connection.sendall(head("/v1/sql", len(ENDLESS)) + ENDLESS.encode())
    return connection


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    agent = Agent(tmp_path_factory.mktemp("access")).start(PIPELINE, flags=TOKENS)
    yield agent
    agent.stop()


def test_the_read_only_token_reads_and_changes_nothing(guarded, tmp_path):
    before = guarded.sql("FROM t"), guarded.sql("SHOW TABLES"), guarded.sql("SHOW WAREHOUSES")
    for statement in [
        "SET 'query.timeout' = '5 s'; USE main; USE WAREHOUSE w; FROM t",
        "SHOW DYNAMIC TABLES",
        "SHOW CREATE TABLE t",
        "DESC HISTORY t",
        "EXPLAIN REFRESH total",
        "VERIFY",
    ]:
        assert call(guarded, "reader", "POST", "/v1/sql", statement).status == 200, statement
    for statement in [
        "INSERT INTO t VALUES (1)",
        "SELECT 1; DELETE FROM t",
        "TRUNCATE t",
        "CREATE TABLE u AS FROM t",
        "CREATE WAREHOUSE w",
        "DROP DYNAMIC TABLE total",
        "ALTER DYNAMIC TABLE total SUSPEND",
        "REFRESH DYNAMIC TABLE total FULL",
        "RESTORE TABLE t TO VERSION AS OF 0",
        "BEGIN STATEMENT SET; INSERT INTO t FROM total; END",
        "SET 'query.timeout' = '9 h'",
    ]:
        assert call(guarded, "reader", "POST", "/v1/sql", statement).status == 403, statement
    script = json.dumps({"scripts": [{"text": "DROP TABLE t"}]})
    for method, path, body, status in [
        ("GET", "/metrics", None, 200),
        ("GET", "/v1/status", None, 200),
        ("POST", "/v1/apply", script, 403),
        ("POST", "/v1/tables/t/rows", '{"n": 1}', 403),
        ("POST", "/v1/channels/c/open?table=t", None, 403),
        ("PUT", "/v1/files/f", "x", 403),
    ]:
        assert call(guarded, "reader", method, path, body).status == status, path
    remote = ["--url", guarded.url, "--token", "reader"]
    freshet("export", "SELECT 6 * 7 AS n", tmp_path / "n.csv", *remote)
    assert (tmp_path / "n.csv").read_text() == "n\n42\n"
    refusal = freshet("load", "t", tmp_path / "n.csv", *remote, code=1)
    assert "read-only token" in refusal.stderr
    after = guarded.sql("FROM t"), guarded.sql("SHOW TABLES"), guarded.sql("SHOW WAREHOUSES")
    assert after == before


def test_the_ingest_only_token_stores_rows_and_reads_none(guarded, tmp_path):
    rows = "/v1/tables/t/rows?channel=c&sequence=1"
    assert call(guarded, "writer", "POST", rows, '{"n": 100}').json()["accepted"] == 1
    assert call(guarded, "writer", "GET", "/v1/channels/c").status == 200
    (tmp_path / "n.csv").write_text("n\n200\n")
    remote = ["--url", guarded.url, "--token", "writer"]
    freshet("load", "t", tmp_path / "n.csv", *remote)
    assert guarded.sql("FROM t WHERE n > 7 ORDER BY n") == [[100], [200]]

    refusal = freshet("load", "u", tmp_path / "n.csv", "--create", *remote, code=1)
    assert "ingest-only token cannot create a table" in refusal.stderr
    for method, path in [
        ("POST", "/v1/sql"),
        ("POST", "/v1/script"),
        ("POST", "/v1/verify"),
        ("POST", "/v1/exports/e?format=csv"),
        ("GET", "/v1/files/f"),
        ("GET", "/v1/status"),
        ("GET", "/metrics"),
    ]:
        assert call(guarded, "writer", method, path).status == 403, path


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--read-token", "a"], "Pass --token"),
        (["--token", "a", "--ingest-token", "a"], "must all differ"),
        (["--tls-cert", "server.pem"], "go together"),
        (["--tls-cert", "server.key", "--tls-key", "server.key"], "holds no certificate"),
        (["--tls-cert", "server.pem", "--tls-key", "server.pem"], "holds no private key"),
        (["--tls-cert", "server.pem", "--tls-key", "client.key"], "is not the key of"),
        (["--tls-cert", "server.pem", "--tls-key", "absent.key"], "absent.key"),
    ],
)
def test_flags_that_would_not_protect_are_refused(agent, flags, words):
    make_certificates(agent.folder)
    assert words in freshet(*agent.run_arguments([], flags=flags), code=1, cwd=agent.folder).stderr
    assert not agent.data.exists()


def test_tls(agent):
    make_certificates(agent.folder)
    authority = agent.folder / "ca.pem"
    agent.tls = ssl.create_default_context(cafile=authority)
    agent.start(PIPELINE, flags=["--tls-cert", "server.pem", "--tls-key", "server.key"])
    assert agent.url.startswith("https://")
    assert agent.sql("FROM total") == [[7]]

    query = ["sql", "--format", "csv", "-c", "FROM t"]
    assert freshet(*query, "--url", agent.url, "--tls-ca", authority).stdout == "n\n7\n"
    assert "--tls-ca" in freshet(*query, "--url", agent.url, code=1).stderr
    freshet(*query, "--url", agent.url.replace("https", "http"), code=1)
    old = [
        "openssl",
        "s_client",
        "-connect",
        urlsplit(agent.url).netloc,
        "-cipher",
        "@SECLEVEL=0:ALL",
    ]
    for version, fails in (("-tls1_1", True), ("-tls1_2", False)):
        tried = subprocess.run([*old, version], input=b"", capture_output=True)
        assert bool(tried.returncode) == fails, version

    # On its own machine the agent is reached by address, which this certificate does not name.
    agent.tls.check_hostname = False
    agent.start(flags=["--tls-cert", "client.pem", "--tls-key", "client.key"])
    assert agent.cli(*query).stdout == "n\n7\n"
    freshet(*query, "--url", agent.url, "--tls-ca", authority, code=1)


def test_a_full_port_says_so_and_is_still_scraped(agent):
    agent.start(PIPELINE, flags=["--max-connections", "3"])

    def status():
        return agent.http("POST", "/v1/sql", "SELECT 1").status

    with ExitStack() as held:
        wait_until(lambda: held.enter_context(connect(agent)) and status() == 503, "a full port")
        refused = agent.http("POST", "/v1/sql", "SELECT 1")
        assert "--max-connections" in refused.json()["error"]["hint"]
        assert refused.headers["Retry-After"]
        assert agent.metrics().value("freshet_table_rows", table="t") == 1
    wait_until(lambda: status() == 200, "room on the port")


@pytest.mark.parametrize("start", [b"POST /v1/sql HTTP/1.1\r\nX: ", b'{"n": 1}\n'])
def test_a_client_that_trickles_is_cut_off_and_stores_nothing(agent, start):
    agent.start(PIPELINE, flags=["--request-timeout", "1s"])
    with connect(agent) as connection:
        connection.sendall(start if b"POST" in start else head("/v1/tables/t/rows", 10**6) + start)

        def is_cut_off():
            with suppress(OSError):
                connection.sendall(b" ")
                return False
            return True

        wait_until(is_cut_off, "the connection to be closed")
    assert agent.sql("FROM t") == [[7]]


def test_a_slow_statement_is_not_a_slow_client_and_results_are_bounded(agent):
    agent.start(flags=["--request-timeout", "1s", "--timeout", "2s", "--max-result", "1MB"])
    assert agent.http("POST", "/v1/sql", ENDLESS).status == 504
    wide = "SELECT repeat('x', 1000) FROM range(%d)"
    assert agent.http("POST", "/v1/sql", wide % 900).status == 200
    assert agent.http("POST", "/v1/sql", wide % 1100).json()["error"]["code"] == "limit"


def test_heavy_queries_wait_in_line_and_stop_neither_ingest_nor_refresh(agent):
    agent.start(PIPELINE, flags=["--max-queries", "1", "--threads", "1"])
    process = psutil.Process(agent.pid)
    hurried = json.dumps({"sql": "SELECT 1", "session": {"timeout_ms": 200}})
    with ThreadPoolExecutor(1) as pool, start_endless_query(agent) as heavy:
        before = process.cpu_times().user
        wait_until(lambda: process.cpu_times().user > before + 0.1, "the query to run")
        assert agent.http("POST", "/v1/sql", hurried).status == 429
        patient = pool.submit(agent.sql, "FROM total")

        assert agent.http("POST", "/v1/tables/t/rows", '{"n": 3}', ROWS).status == 200
        stored = time.time()
        wait_until(
            lambda: agent.metrics().value("freshet_data_timestamp_seconds", table="total") > stored,
            "a refresh",
        )
        assert not patient.done()
        heavy.close()
        assert patient.result() == [[10]]


def test_a_query_that_takes_all_memory_fails_alone(agent):
    agent.start(PIPELINE, flags=["--memory", "128MB", "--threads", "1"])
    greedy = "SELECT len(list(repeat('x', 1000) || range)) FROM range(100000000)"
    with ThreadPoolExecutor(1) as pool:
        replies = [pool.submit(agent.http, "POST", "/v1/sql", greedy) for _ in range(5)]
        sent = 0
        while not replies[-1].done():
            assert agent.http("POST", "/v1/tables/t/rows", '{"n": 1}', ROWS).status == 200
            sent += 1
    assert {reply.result().json()["error"]["code"] for reply in replies} == {"limit"}
    agent.wait_for_rows("FROM total", [[7 + sent]])
