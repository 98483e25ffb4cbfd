"""The http sink, against a webhook on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from support.agent import SqlError
from support.sinks import copying, deliver, wait_for_failure
from support.sources import numbered, raw_table
from support.wait import wait_until


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.requests.append((self.headers, body))
        self.send_response(self.server.status_of(len(self.server.requests)))
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_arguments):
        pass


@pytest.fixture
def hook():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.status_of = [], lambda _number: 200
        server.options = {
            "connector": "http",
            "url": f"http://127.0.0.1:{server.server_port}/hush",
            "format": "json",
        }
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    ("options", "content_type", "bodies"),
    [
        ({}, "application/json", [b'[{"n":1},{"n":2}]', b'[{"n":3}]']),
        ({"sink.body": "lines"}, "application/x-ndjson", [b'{"n":1}\n{"n":2}\n', b'{"n":3}\n']),
        ({"sink.body": "single"}, "application/json", [b'{"n":1}', b'{"n":2}', b'{"n":3}']),
        ({"format": "csv"}, "text/csv; charset=utf-8", [b"1\n2\n", b"3\n"]),
    ],
)
def test_bodies_hold_the_rows_in_order(agent, hook, options, content_type, bodies):
    usual = {"sink.batch.max-rows": 2, "headers.X-Api-Key": "sesame"}
    agent.start(copying("n INT", hook.options | usual | options))
    deliver(agent, "INSERT INTO src VALUES (1), (2), (3)")
    assert [body for _, body in hook.requests] == bodies
    assert {(each["Content-Type"], each["X-Api-Key"]) for each, _ in hook.requests} == {
        (content_type, "sesame")
    }


def test_a_receiver_that_drops_known_keys_has_each_row_once_after_a_kill(agent, hook):
    hook.status_of = lambda number: 200 if number <= 2 else 503
    agent.start(copying("n INT", hook.options | {"sink.batch.max-rows": 3, "sink.max-retries": 1}))
    agent.sql("INSERT INTO src SELECT i FROM range(10) t(i)")
    assert "HTTP 503" in wait_for_failure(agent)
    agent.sql("INSERT INTO src SELECT i FROM range(10, 20) t(i)")
    agent.kill()
    hook.status_of = lambda _number: 200
    agent.restart()
    deliver(agent)
    by_key = {}
    for headers, body in hook.requests:
        assert by_key.setdefault(headers["Idempotency-Key"], body) == body
    assert len(by_key) < len(hook.requests)
    assert [row for body in by_key.values() for row in json.loads(body)] == numbered(range(20))


def test_a_refusal_stops_the_job_and_no_secret_is_shown(agent, hook):
    hook.status_of = lambda _number: 422
    agent.start(copying("n INT", hook.options | {"headers.Authorization": "Bearer sesame"}))
    agent.sql("INSERT INTO src VALUES (1)")
    failure = wait_for_failure(agent)
    assert "HTTP 422" in failure
    assert len(hook.requests) == 1
    shown = failure + agent.log() + str(agent.sql("SHOW CREATE TABLE out"))
    assert "sesame" not in shown
    assert "hush" not in shown
    agent.sql("ALTER TABLE out SET ('sink.ignore-status' = '422')")
    wait_until(lambda: len(hook.requests) == 2, "the request to come again")
    deliver(agent)


def test_headers_cannot_break_a_request(agent, hook):
    agent.start()
    for header, value, words in [
        ("X-A", "one\r\nX-B: two", "line break"),
        ("X A", "v", "cannot name a header"),
        ("Idempotency-Key", "v", "only the sink sets"),
    ]:
        with pytest.raises(SqlError, match=words):
            agent.sql(raw_table("n INT", hook.options | {f"headers.{header}": value}))
