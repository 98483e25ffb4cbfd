"""The iceberg sink on S3, with Iceberg's own REST server and with a hadoop catalog."""

import json
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs

import pyarrow
import pytest
from pyiceberg.catalog.rest import RestCatalog as Client

from support.lake import RestCatalog, hadoop_table, needed_files, rows_of
from support.process import request
from support.sinks import copying, deliver, wait_for_failure


@pytest.fixture(scope="module")
def catalog(s3, tmp_path_factory):
    server = RestCatalog(tmp_path_factory.mktemp("catalog"), s3.new_bucket())
    try:
        server.start()
        yield server
    finally:
        server.kill()


@pytest.fixture
def client(catalog, s3):
    return Client("tests", uri=catalog.uri, **s3.options)


@pytest.fixture
def space():
    return f"n{uuid.uuid4().hex[:8]}"


class Forwarder(BaseHTTPRequestHandler):
    """Gives each request to its server's `handle`, which returns a status and JSON, or None."""

    protocol_version = "HTTP/1.1"

    def forward(self):
        headers = {"Content-Type": "application/json"}
        reply = request(self.command, self.server.target + self.path, self.body, headers)
        return reply.status, json.loads(reply.body)

    def respond(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length") or 0))
        self.is_commit = b"add-snapshot" in self.body
        if not (answer := self.server.handle(self)):
            self.close_connection = True
            return
        content = json.dumps(answer[1]).encode()
        self.send_response(answer[0])
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = respond

    def log_message(self, *_arguments):
        pass


@pytest.fixture
def front(catalog):
    """Stands between the sink and the catalog."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Forwarder) as server:
        server.target, server.handle = catalog.uri, Forwarder.forward
        server.uri = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server
        server.shutdown()


def sink(uri, space, options):
    return {"connector": "iceberg", "uri": uri, "catalog-database": space, **options}


def stored_names(s3, table):
    return {name.rsplit("/", 1)[1] for name in s3.listing(table.location())}


def test_a_hadoop_catalog_in_s3(agent, s3, bucket):
    options = {"connector": "iceberg", "warehouse": f"{bucket}/lake/", **s3.options}
    agent.start(copying("id INT PRIMARY KEY, v INT", options))
    deliver(agent, "INSERT INTO src SELECT i, 0 FROM range(10) t(i)")
    agent.kill()
    agent.restart()
    deliver(agent, "INSERT INTO src VALUES (3, 1)", "DELETE FROM src WHERE id = 4")
    assert rows_of(hadoop_table(f"{bucket}/lake", properties=s3.options)) == agent.sql(
        "FROM src ORDER BY id"
    )
    assert agent.value("SELECT count(*) FROM src") == 9


def test_it_makes_the_namespace_adds_columns_and_expires(agent, catalog, client, s3, space):
    keeping = {"history.expire.max-snapshot-age-ms": 0, "history.expire.min-snapshots-to-keep": 2}
    options = sink(catalog.uri, space, s3.options | keeping | {"partitioning": "day(d)"})
    agent.start(copying("p ROW<x INT>, id INT PRIMARY KEY, d DATE", options))
    deliver(agent, "INSERT INTO src SELECT {'x': i}, i, '2026-01-02' FROM range(8) t(i)")
    deliver(agent, "ALTER TABLE src ADD COLUMN v INT")
    deliver(
        agent,
        "ALTER TABLE out ADD COLUMN v INT",
        "CREATE OR REPLACE JOB j AS INSERT INTO out SELECT * FROM src",
    )
    for step in range(4):
        deliver(agent, f"UPDATE src SET v = {step} WHERE id = {step}")
    table = client.load_table((space, "out"))
    assert rows_of(table, selected_fields=("id", "v")) == [
        [n, n if n < 4 else None] for n in range(8)
    ]
    assert len(table.snapshots()) == 2
    assert stored_names(s3, table) == needed_files(table)


@pytest.mark.parametrize("then", ["restart", "repeat"])
def test_a_commit_whose_reply_is_lost_is_not_made_twice(agent, front, client, s3, space, then):
    """libcurl itself repeats a request whose kept connection closes with no reply."""
    dropped = threading.Event()

    def drop_reply(exchange):
        if dropped.is_set() and then == "restart":
            return None
        answer = exchange.forward()
        if not exchange.is_commit or dropped.is_set():
            return answer
        dropped.set()
        return None

    front.handle = drop_reply
    agent.start(copying("n INT", sink(front.uri, space, s3.options)))
    agent.sql("INSERT INTO src SELECT i FROM range(100) t(i)")
    assert dropped.wait(90)
    if then == "restart":
        agent.kill()
        front.handle = Forwarder.forward
        agent.restart()
    deliver(agent)
    table = client.load_table((space, "out"))
    assert rows_of(table) == [[n] for n in range(100)]
    assert (len(table.snapshots()), len(list(table.scan().plan_files()))) == (1, 1)


def test_a_commit_that_arrives_after_its_sender_died_finds_its_files(
    agent, front, client, s3, space
):
    held, released, applied = (threading.Event() for _ in range(3))

    def hold_first(exchange):
        if not exchange.is_commit:
            return exchange.forward()
        if held.is_set():  # the next process is about to commit the same rows
            released.set()
            applied.wait(90)
            return exchange.forward()
        held.set()
        released.wait(90)
        exchange.forward()
        applied.set()
        return None

    front.handle = hold_first
    agent.start(copying("n INT", sink(front.uri, space, s3.options)))
    agent.sql("INSERT INTO src VALUES (1)")
    assert held.wait(90)
    agent.kill()
    agent.restart()
    deliver(agent)
    deliver(agent, "INSERT INTO src VALUES (2)")
    table = client.load_table((space, "out"))
    assert rows_of(table) == [[1], [2]]
    assert stored_names(s3, table) == needed_files(table)


@pytest.mark.parametrize("key", ["PRIMARY KEY", ""])
def test_it_writes_to_pyicebergs_table_and_survives_its_commits(
    agent, front, client, s3, space, key
):
    def rows(*numbers):
        return pyarrow.table({"id": numbers, "theirs": ["x"] * len(numbers)})

    client.create_namespace(space)
    table = client.create_table((space, "out"), rows(1).schema)
    table.append(rows(100))
    rivals = [200]

    def commit_first(exchange):
        if exchange.is_commit and rivals:
            table.refresh().append(rows(rivals.pop()))
        return exchange.forward()

    front.handle = commit_first
    options = s3.options | {"compaction.min-input-files": 2}
    agent.start(copying(f"id BIGINT {key}", sink(front.uri, space, options)))
    deliver(agent, "INSERT INTO src VALUES (1), (2)")
    table.refresh().delete("id = 100")
    deliver(agent, "DELETE FROM src WHERE id = 1")
    assert rows_of(table.refresh()) == [[2, None], [200, "x"]]
    assert "replace" in [snapshot.summary.operation.value for snapshot in table.snapshots()]


def test_tokens_a_prefix_and_keys_come_from_the_catalog(agent, front, client, s3, space):
    tokens = []

    def guard(exchange):
        if exchange.path == "/v1/oauth/tokens":
            form = parse_qs(exchange.body.decode())
            if (form["client_id"], form["client_secret"]) != (["me"], ["se&same"]):
                return 401, {"error": "invalid_client"}
            tokens.append(f"token{len(tokens)}")
            return 200, {"access_token": tokens[-1], "token_type": "bearer"}
        if exchange.headers["Authorization"] != f"Bearer {tokens[-1]}":
            return 401, {"error": {"message": "expired", "code": 401}}
        assert exchange.headers["X-Team"] == "blue"
        if exchange.path == "/v1/config?warehouse=sales":
            return 200, {"defaults": {}, "overrides": {"prefix": "w1"}}
        assert exchange.path.startswith("/v1/w1/")
        exchange.path = exchange.path.replace("/w1", "", 1)
        status, reply = exchange.forward()
        return status, reply if exchange.is_commit else reply | {"config": s3.options}

    front.handle = guard
    options = {"warehouse": "sales", "credential": "me:wrong", "header.X-Team": "blue"}
    nowhere = {
        "AWS_ENDPOINT_URL_S3": s3.endpoint,
        "AWS_ACCESS_KEY_ID": "",
        "AWS_SECRET_ACCESS_KEY": "",
    }
    agent.start(copying("n INT", sink(front.uri, space, options)), env=nowhere)
    assert "Check 'credential'" in wait_for_failure(agent)
    deliver(
        agent, "ALTER TABLE out SET ('credential' = 'me:se&same')", "INSERT INTO src VALUES (1)"
    )
    tokens.append("never given out")
    deliver(agent, "INSERT INTO src VALUES (2)")
    assert rows_of(client.load_table((space, "out"))) == [[1], [2]]
    assert "se&same" not in agent.log()
