"""Jobs in a running agent: kills, sinks that are down, cursors, and what the commands show."""

import json
import os
import random
import shutil
import threading
import time
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from support.agent import freshet
from support.wait import PATIENCE_SECONDS, wait_equal, wait_until

KAFKA = "'connector' = 'kafka', 'properties.bootstrap.servers' = '${BROKERS}'"


class Receiver(ThreadingHTTPServer):
    """A webhook's other end, which keeps each request once and can be told to refuse them."""

    def __init__(self):
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"]))
                status = receiver.status
                if status == 200:
                    receiver.bodies.setdefault(self.headers["Idempotency-Key"], body)
                self.send_response(status)
                self.send_header("Content-Length", "0")
                self.end_headers()

            def log_message(self, *_):
                pass

        super().__init__(("127.0.0.1", 0), Handler)
        self.status, self.bodies = 200, {}
        self.url = f"http://127.0.0.1:{self.server_port}/"

    def rows(self):
        return [row for body in list(self.bodies.values()) for row in json.loads(body)]


@pytest.fixture
def receiver():
    with Receiver() as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server
        server.shutdown()


def status_of(agent):
    return {table["name"]: table for table in agent.http("GET", "/v1/status").json()["tables"]}


def test_a_sink_that_is_down_holds_its_changes_and_stops_nothing_else(agent, receiver):
    agent.start(f"""
        SET 'job.target-lag' = '200 ms';
        CREATE TABLE src (n INT) WITH ('time-travel' = '0');
        CREATE TABLE copy (n INT);
        CREATE TABLE hook (n INT) WITH (
          'connector' = 'http', 'url' = '{receiver.url}', 'format' = 'json',
          'sink.max-retries' = '0');
        EXECUTE STATEMENT SET BEGIN
          INSERT INTO hook SELECT n FROM src;
          INSERT INTO copy SELECT n FROM src;
        END;
        INSERT INTO src VALUES (1);""")
    wait_equal(receiver.rows, [{"n": 1}])
    receiver.status = 503
    agent.sql("INSERT INTO src VALUES (2), (3)")
    down_at = time.monotonic()
    agent.wait_for_rows("SELECT count(*) FROM copy", [[3]])
    wait_until(lambda: status_of(agent)["hook"]["lag_seconds"] > 1.5, "the sink to look stale")

    def only_the_sink_is_stale():
        down_for = time.monotonic() - down_at
        metrics = agent.metrics()
        assert metrics.value("freshet_freshness_seconds", table="hook") >= down_for
        return metrics.value("freshet_freshness_seconds", table="copy") < 1 and metrics

    metrics = wait_until(only_the_sink_is_stale, "the table to be fresh")
    assert metrics.value("freshet_target_lag_seconds", table="hook") == 0.2
    assert metrics.value("freshet_sink_up", table="hook") == 0
    assert metrics.value("freshet_table_state", table="hook", state="FAILING") == 1
    assert metrics.value("freshet_job_pending_rows", job_name="insert_into_hook") == 2
    hook = status_of(agent)["hook"]
    assert (hook["role"], hook["inputs"]) == ("sink", ["src"])
    shown = agent.cli("status").stdout
    assert "job to http, 2 to deliver" in shown and "503" in shown

    agent.kill()
    receiver.status = 200
    agent.restart()
    wait_equal(receiver.rows, [{"n": 1}, {"n": 2}, {"n": 3}])
    wait_until(lambda: status_of(agent)["hook"]["lag_seconds"] < 1, "the sink to be fresh")
    assert agent.metrics().value("freshet_sink_up", table="hook") == 1


def test_a_target_and_its_readers_are_as_stale_as_its_stalest_job(agent):
    agent.start("""
        SET 'job.target-lag' = '200 ms';
        CREATE TABLE good (text STRING);
        CREATE TABLE bad (text STRING);
        CREATE TABLE merged (n INT);
        CREATE JOB from_good AS INSERT INTO merged SELECT text FROM good;
        CREATE JOB from_bad AS INSERT INTO merged SELECT text FROM bad;
        CREATE DYNAMIC TABLE total TARGET_LAG = '200 milliseconds'
        AS SELECT sum(n) AS n FROM merged;""")
    agent.sql("INSERT INTO bad VALUES ('pear'); INSERT INTO good VALUES ('1')")
    agent.wait_for_rows("FROM merged", [[1]])
    wait_until(lambda: status_of(agent)["total"]["lag_seconds"] > 1.5, "the reader to look stale")
    merged = status_of(agent)["merged"]
    assert merged["lag_seconds"] > 1.5 and "from_bad" in merged["error"]["message"]
    assert [job["state"] for job in merged["jobs"]] == ["RUNNING", "FAILING"]
    agent.sql("STOP JOB from_bad")
    agent.wait_for_rows("FROM total", [[1]])
    wait_until(lambda: status_of(agent)["merged"]["lag_seconds"] < 1, "the table to be fresh")


def test_until_caught_up_fails_with_the_sinks_cause(agent, receiver):
    script = f"""
        CREATE TABLE numbers (n INT) WITH ('connector' = 'datagen', 'fields.n.kind' = 'sequence',
          'fields.n.start' = '1', 'fields.n.end' = '3');
        CREATE TABLE hook WITH ('connector' = 'http', 'url' = '{receiver.url}', 'format' = 'json')
        AS SELECT n FROM numbers;"""
    receiver.status = 400
    assert "insert_into_hook cannot deliver to hook" in agent.catch_up(script, code=1).stderr
    receiver.status = 200
    for _ in range(2):
        agent.catch_up(script)
        assert receiver.rows() == [{"n": 1}, {"n": 2}, {"n": 3}]


def test_check_and_apply_list_jobs(agent, tmp_path):
    script = tmp_path / "jobs.sql"
    text = """
        CREATE TABLE src (n INT);
        CREATE TABLE out (n INT) WITH ('connector' = 'blackhole');
        INSERT INTO out SELECT n FROM src;"""
    script.write_text(text)

    def listed(done, *columns):
        return [
            tuple(row[key] for key in columns) for row in map(json.loads, done.stdout.splitlines())
        ]

    assert listed(freshet("check", script, "--format", "json"), "name", "role", "refresh_mode") == [
        ("src", "table", None),
        ("out", "sink", None),
        ("insert_into_out", "job", "INCREMENTAL"),
    ]
    agent.start(script)
    assert set(listed(agent.cli("apply", script, "--format", "json"), "action")) == {("unchanged",)}
    script.write_text(text.replace("SELECT n", "SELECT n + 1"))
    assert (
        "looks like an edit of the job insert_into_out" in agent.cli("apply", script, code=1).stderr
    )
    script.write_text(
        text.replace(
            "INSERT INTO out SELECT n",
            "CREATE OR REPLACE JOB insert_into_out AS INSERT INTO out SELECT n + 1",
        )
    )
    applied = listed(agent.cli("apply", script, "--format", "json"), "name", "action")
    assert applied[-1] == ("insert_into_out", "change")


def test_temporary_objects_last_for_one_command(agent, tmp_path):
    first, second = tmp_path / "first.sql", tmp_path / "second.sql"
    first.write_text("CREATE TEMPORARY VIEW v AS SELECT 7 AS n; SET 'pipeline.name' = 'gone'")
    second.write_text("FROM v")
    agent.start()
    for _ in range(2):
        assert agent.cli("sql", first, second, "--format", "csv").stdout == "n\n7\n"
    assert agent.sql("SHOW TABLES") == []


def test_a_copy_that_is_put_back_stops_its_sink_until_a_resync(agent, kafka, topic, tmp_path):
    script = f"""
        CREATE TABLE src (n INT);
        CREATE TABLE out WITH ({KAFKA}, 'topic' = '{topic}', 'format' = 'csv') AS SELECT n FROM src;
        INSERT INTO src VALUES (1);"""
    variables = {"BROKERS": kafka.brokers}

    def sent():
        return [int(message.value()) for message in kafka.consume(topic)]

    agent.catch_up(script, variables=variables)
    shutil.copytree(agent.data, tmp_path / "copy")
    agent.catch_up(script + "INSERT INTO src VALUES (2)", variables=variables)
    shutil.rmtree(agent.data)
    shutil.copytree(tmp_path / "copy", agent.data)
    # Its next version has the number of the one that the topic got, and other rows.
    failed = agent.catch_up(script + "INSERT INTO src VALUES (3)", variables=variables, code=1)
    assert "never sent" in failed.stderr and "ALTER JOB insert_into_out RESYNC" in failed.stderr
    assert sent() == [1, 2]
    agent.catch_up("ALTER JOB insert_into_out RESYNC FROM NOW; INSERT INTO src VALUES (4)")
    wait_equal(sent, [1, 2, 4])


def test_a_delta_of_several_pages_keeps_its_order(agent, tmp_path):
    rows, out = 130_000, tmp_path / "out"
    script = f"""
        CREATE TABLE src (k INT PRIMARY KEY, v INT);
        CREATE TABLE out (k INT PRIMARY KEY, v INT) WITH (
          'connector' = 'filesystem', 'path' = '{out}', 'format' = 'debezium-json');
        INSERT INTO src SELECT i, 0 FROM range({rows}) AS r(i);
        INSERT INTO out SELECT * FROM src;"""
    agent.catch_up(script)
    [first] = out.glob("[!._]*")
    agent.catch_up(script + "UPDATE src SET v = 1 WHERE k % 2 = 0")
    [second] = set(out.glob("[!._]*")) - {first}
    table = {}
    for line in [*first.open(), *second.open()]:
        change = json.loads(line)
        if change["before"]:
            assert table.pop(change["before"]["k"]) == change["before"]["v"]
        if change["after"]:
            assert change["after"]["k"] not in table
            table[change["after"]["k"]] = change["after"]["v"]
    assert table == {k: 1 - k % 2 for k in range(rows)}


LAYERS = f"""
SET 'job.target-lag' = '100 ms';
CREATE TABLE orders (id INT, shop INT, fee INT) WITH (
  {KAFKA}, 'topic' = '${{TOPIC}}', 'format' = 'json');
CREATE TABLE every_order (id INT);
CREATE TABLE latest (id INT PRIMARY KEY, shop INT, fee INT);
CREATE TABLE by_shop (shop INT PRIMARY KEY, fees BIGINT, orders BIGINT) WITH (
  'merge-engine' = 'aggregation', 'fields.default-aggregate-function' = 'sum');
CREATE TABLE hook (shop INT, fees BIGINT) WITH (
  'connector' = 'http', 'url' = '${{URL}}', 'format' = 'debezium-json');
EXECUTE STATEMENT SET BEGIN
  INSERT INTO every_order SELECT id FROM orders;
  INSERT INTO latest SELECT * FROM orders;
  INSERT INTO by_shop SELECT shop, fee, 1 FROM latest;
  INSERT INTO hook SELECT shop, fees FROM by_shop;
END;
"""


@pytest.mark.acceptance
def test_layers_of_jobs_apply_each_change_once_across_kills(agent, kafka, topic, receiver, sized):
    """A sum that is fed twice, or not at all, stays wrong, so any slip shows at the end."""
    seed = int(os.environ.get("FRESHET_TEST_SEED") or random.randrange(10**9))
    print(f"FRESHET_TEST_SEED={seed}")
    chance, producer, sent = random.Random(seed), kafka.producer(), []
    variables = {"BROKERS": kafka.brokers, "TOPIC": topic, "URL": receiver.url}

    def send():
        for _ in range(200):
            order = {"id": chance.randrange(3000), "shop": chance.randrange(20), "fee": len(sent)}
            producer.produce(topic, json.dumps(order))
            sent.append(order)
        assert producer.flush(PATIENCE_SECONDS) == 0

    agent.start(LAYERS, variables=variables)
    for _ in range(sized(6, 60)):
        requests = len(receiver.bodies)
        send()
        agent.wait_until(lambda before=requests: len(receiver.bodies) > before, "a delivery")
        for _ in range(chance.randrange(1, 8)):
            send()
            time.sleep(chance.uniform(0, 0.06))
        agent.kill()
        agent.restart()
    agent.stop()
    agent.catch_up(LAYERS, variables=variables)
    agent.restart()

    latest = {order["id"]: order for order in sent}
    fees, orders = Counter(), Counter()
    for order in latest.values():
        fees[order["shop"]] += order["fee"]
        orders[order["shop"]] += 1
    assert sorted(id for [id] in agent.sql("FROM every_order")) == sorted(o["id"] for o in sent)
    assert agent.sql("FROM by_shop ORDER BY shop") == [[s, fees[s], orders[s]] for s in range(20)]
    told = {}
    for change in receiver.rows():
        if change["before"]:
            assert told.pop(change["before"]["shop"]) == change["before"]["fees"]
        if change["after"]:
            assert change["after"]["shop"] not in told
            told[change["after"]["shop"]] = change["after"]["fees"]
    assert told == fees


def test_a_job_can_be_changed_while_it_is_being_rebuilt(agent):
    agent.start("""
        SET 'job.target-lag' = '100 ms';
        CREATE TABLE src AS SELECT 0 AS n;
        CREATE TABLE out (n INT);
        CREATE VIEW v AS FROM src;
        CREATE JOB j AS INSERT INTO out FROM v;""")
    for step in range(1, 9):
        agent.sql(f"""
            SET 'job.target-lag' = '100 ms';
            CREATE OR REPLACE VIEW v AS SELECT n + {step} AS n FROM src;
            CREATE OR REPLACE JOB j AS INSERT INTO out SELECT n * {step} FROM v;""")
        assert agent.sql("FROM out") == [[step * step]]
