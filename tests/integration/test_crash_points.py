"""A kill at each FR_CRASH_POINT in the source. No case passes unless its point was reached."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from support.agent import freshet
from support.lake import hadoop_table, rows_of
from support.pipeline import Pipeline, Sink, database_sink, file_sink, kafka_sink
from support.process import ROOT
from support.sinks import QUICK_JOBS
from support.sources import kafka_table, numbered, raw_table, stored, wait_for_numbers
from support.wait import wait_equal

pytestmark = pytest.mark.acceptance

KILLED = -9
COVERED = set()


def points(*names):
    COVERED.update(names)
    return names


def test_every_point_has_a_case():
    sources = (path for top in ("agent", "connector") for path in (ROOT / top).rglob("*.c"))
    names = [n for path in sources for n in re.findall(r'CRASH_POINT\("(.*?)"', path.read_text())]
    assert sorted(names) == sorted(COVERED)


@pytest.fixture
def crash(faults):
    """Runs a command, which must be killed at the point."""

    def run(point, *arguments, skip=0):
        faults.strike(point, skip=skip)
        freshet(*arguments, env=faults.env, code=KILLED)
        assert faults.strikes == 1

    return run


def await_kill(agent, faults):
    assert agent.wait_for_exit() == KILLED
    assert faults.strikes == 1


def crash_in_traffic(pipeline, faults, names):
    for name in names:
        print(name)
        faults.strike(name)
        pipeline.send_until(pipeline.has_exited, name)
        await_kill(pipeline.agent, faults)
        pipeline.send()
        pipeline.check()
    assert pipeline.exits == []


DELIVERY = points("delivery.begun", "delivery.written", "delivery.completed")
SINKS = {
    "files": points("files.staged", "files.marked", "files.one_moved"),
    "kafka": points("kafka.rows_sent", "kafka.marker_sent"),
    "iceberg": points("iceberg.files_written", "iceberg.version_written", "iceberg.committed"),
    "jdbc": (),
    "http": (),
}


class Webhook(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.bodies.setdefault(self.headers["Idempotency-Key"], body)
        self.send_response(204)
        self.end_headers()

    def log_message(self, *_arguments):
        pass


@pytest.fixture
def sink(request, kafka, tmp_path):
    if request.param == "files":
        yield file_sink(tmp_path / "out")
    elif request.param == "kafka":
        yield kafka_sink(kafka)
    elif request.param == "jdbc":
        yield database_sink(request.getfixturevalue("postgres"))
    elif request.param == "iceberg":
        lake = {"connector": "iceberg", "catalog-type": "hadoop", "warehouse": tmp_path}
        lake["sink.commit-interval"] = "100 ms"
        hint = tmp_path / "main/out/metadata/version-hint.text"
        yield Sink(
            raw_table("n BIGINT", lake, "out"),
            lambda: [n for [n] in rows_of(hadoop_table(tmp_path))] if hint.exists() else [],
        )
    else:
        with ThreadingHTTPServer(("127.0.0.1", 0), Webhook) as server:
            bodies = server.bodies = {}
            threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
            hook = {"connector": "http", "url": f"http://127.0.0.1:{server.server_port}"}
            yield Sink(
                raw_table("n BIGINT", hook | {"format": "json"}, "out"),
                lambda: [row["n"] for body in list(bodies.values()) for row in json.loads(body)],
            )
            server.shutdown()


@pytest.mark.slow
@pytest.mark.parametrize(("sink", "own"), SINKS.items(), indirect=["sink"], ids=SINKS)
def test_delivering(agent, kafka, topic, faults, sink, own):
    pipeline = Pipeline(agent, kafka, topic, sink).start(env=faults.env)
    crash_in_traffic(pipeline, faults, DELIVERY + own)


FLOW = points("ingest.committed", "rows.committed", "refresh.committed", "job.refreshed")


def test_ingesting_and_refreshing(agent, kafka, topic, faults):
    into_table = """CREATE TABLE copied (k BIGINT PRIMARY KEY, total BIGINT);
                    CREATE JOB copying AS INSERT INTO copied SELECT k, total FROM per_key;"""
    pipeline = Pipeline(agent, kafka, topic).start(into_table, env=faults.env)
    crash_in_traffic(pipeline, faults, FLOW)
    totals = agent.sql("SELECT k, total::BIGINT FROM per_key ORDER BY k")
    agent.wait_for_rows("FROM copied ORDER BY k", totals)


SLOT = points("postgres.slot_made", "postgres.slot_confirmed")


@pytest.mark.slow
def test_following_a_slot(agent, postgres, faults):
    postgres.run("CREATE TABLE t (n INT PRIMARY KEY)", "INSERT INTO t VALUES (0)")
    agent.start(env=faults.env)
    faults.strike(SLOT[0])
    agent.cli("sql", "-c", postgres.captured("t", "n INT PRIMARY KEY"), code=None)
    await_kill(agent, faults)
    for last, point in enumerate(("ingest.committed", SLOT[1]), 1):
        agent.restart()
        wait_for_numbers(agent, range(last))
        faults.strike(point)
        postgres.run(f"INSERT INTO t VALUES ({last})")
        await_kill(agent, faults)
    postgres.run("DELETE FROM t WHERE n = 0")
    agent.restart()
    wait_for_numbers(agent, [1, 2])
    assert agent.log().count("taking a snapshot") == 1


BEFORE = """CREATE TABLE t (n BIGINT); INSERT INTO t VALUES (1), (2);
    CREATE TASK adding AS INSERT INTO t VALUES (100);"""
SUM = "CREATE OR REPLACE DYNAMIC TABLE d TARGET_LAG = '1 s' AS SELECT %s AS total FROM t;"
SET = """CREATE TABLE a (n BIGINT); CREATE TABLE b (n BIGINT);
    SET 'execution.runtime-mode' = 'streaming'; EXECUTE STATEMENT SET BEGIN
    INSERT INTO a SELECT n FROM t; INSERT INTO b SELECT n * 10 FROM t; END;"""
OF_T, OF_D = "SELECT sum(n) FROM t", "SELECT total FROM d"
# The point, a script that reaches it, a query, and its value once the script has run again.
SCRIPTS = [
    ("table.made", "CREATE TABLE u (n INT); INSERT INTO u VALUES (5);", "FROM u", 5),
    ("table.filled", "CREATE TABLE u AS FROM t;", "SELECT sum(n) FROM u", 3),
    ("catalog.changed", "ALTER TABLE t ADD COLUMN m INT DEFAULT 4;", "SELECT sum(m) FROM t", 8),
    ("checkpoint.due", "UPDATE t SET n = n * 2;", OF_T, 6),
    ("rebuild.filled", SUM % "sum(n) * 10", OF_D, 30),
    ("rebuild.filled", SUM % "max(n::STRING)", OF_D, 2),
    ("script.statement_ran", "INSERT INTO t FROM t; INSERT INTO t VALUES (10);", OF_T, 16),
    ("script.statement_ran", "EXECUTE TASK adding;", OF_T, 103),
    ("task.ran", "EXECUTE TASK adding;", OF_T, 103),
    ("statement_set.pending", SET, "SELECT sum(n) FROM (FROM a UNION ALL FROM b)", 33),
]
points(*(case[0] for case in SCRIPTS))


def script_run(agent, *scripts):
    return [*agent.run_arguments(scripts), "--until-caught-up"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("point", "script", "query", "value"), SCRIPTS, ids=[c[0] for c in SCRIPTS]
)
def test_a_script_goes_on_from_where_it_was(agent, crash, point, script, query, value):
    agent.catch_up(BEFORE + SUM % "sum(n)")
    crash(point, *script_run(agent, script))
    agent.catch_up(script)
    assert stored(agent, query) == [str(value)]
    agent.cli("verify")


@pytest.mark.slow
def test_a_table_whose_new_query_never_reached_the_catalog_keeps_its_old_one(agent, crash):
    agent.catch_up(BEFORE + SUM % "sum(n)")
    crash("rebuild.filled", *script_run(agent, SUM % "sum(n) * 10"))
    agent.start()
    agent.wait_for_rows("SELECT total::INT FROM d", [[3]])
    agent.cli("verify")


UNDONE = points("script.statement_undone")


@pytest.mark.slow
def test_putting_back_a_failed_script(agent, crash):
    agent.catch_up(BEFORE)
    writes = "INSERT INTO t VALUES (10); INSERT INTO t VALUES (100);"
    failing = "UPDATE t SET n = (n || 'x')::INT;"
    crash(UNDONE[0], *script_run(agent, writes + failing), skip=1)
    assert stored(agent, OF_T) == ["13"]
    agent.catch_up(writes)
    assert stored(agent, OF_T) == ["113"]


def test_a_seek_is_not_repeated(agent, kafka, topic, crash):
    kafka.produce(topic, numbered([1, 2]))
    table, seek = kafka_table(kafka, topic), "ALTER TABLE t SEEK TO LATEST;"
    agent.catch_up(table)
    kafka.produce(topic, numbered([3]))
    crash("script.statement_ran", *script_run(agent, table, seek))
    kafka.produce(topic, numbered([4]))
    agent.catch_up(table, seek)
    assert stored(agent, "FROM t ORDER BY n") == ["1", "2", "4"]


REPLAYED = points("replay.page_committed")


@pytest.mark.slow
@pytest.mark.parametrize("letters", [1, 50_001], ids=["the last page", "the first of two"])
def test_a_replay_is_finished_and_not_repeated(agent, kafka, topic, crash, letters):
    kafka.produce(topic, [b'{"n": 3000000000}'] * letters)
    agent.catch_up(kafka_table(kafka, topic, columns="m INT, n INT"))
    script = "ALTER TABLE t DROP COLUMN n; REPLAY DEAD LETTERS FOR t;"
    crash(REPLAYED[0], *script_run(agent, script))
    assert ("REPLAY DEAD LETTERS is skipped" in agent.catch_up(script).stderr) == (letters == 1)
    counts = "SELECT count(*), (SELECT count(*) FROM freshet.dead_letters) FROM t"
    assert stored(agent, counts) == [f"{letters},0"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "point", points("insert.rows_kept", "insert.delivered", "insert.job_dropped")
)
def test_an_insert_into_a_sink_arrives_once(agent, crash, tmp_path, point):
    sink = file_sink(tmp_path / "out")
    script = sink.definition + "INSERT INTO out VALUES (1), (2);"
    crash(point, *script_run(agent, script))
    agent.catch_up(script)
    assert sorted(sink.numbers()) == [1, 2]
    assert stored(agent, "SELECT count(*) FROM freshet.jobs") == ["0"]


DRAINED = points("pipe.drained")


@pytest.mark.slow
def test_dropping_a_pipe(agent, kafka, topic, crash):
    pipe = f"""{QUICK_JOBS} CREATE PIPE feed AS COPY INTO t FROM (
        SELECT value::STRING::INT FROM read_kafka('{kafka.brokers}', '{topic}', '', '', '', '', '',
                                                  '', 'raw', 'raw', 0, map()));"""
    kafka.produce(topic, ["1"])
    agent.catch_up("CREATE TABLE t (n INT);", pipe)
    kafka.produce(topic, ["2"])
    crash(DRAINED[0], *script_run(agent, "DROP PIPE feed;"))
    agent.catch_up("DROP PIPE feed;", pipe)
    assert stored(agent, "FROM t ORDER BY n") == ["1", "2"]


@pytest.mark.slow
@pytest.mark.parametrize("point", points("file.drafted", "secret.saved"))
def test_a_secret_and_its_table(agent, crash, point):
    def table(password):
        options = {"connector": "http", "url": "http://127.0.0.1:1", "format": "json"}
        return raw_table("n INT", options | {"headers.Authorization": password})

    def secrets():
        file = agent.data / "secrets.json"
        assert file.stat().st_mode & 0o777 == 0o600
        return re.findall("old-word|new-word", file.read_text())

    agent.catch_up(table("old-word"))
    crash(point, *script_run(agent, table("new-word")))
    agent.catch_up()
    assert secrets() == ["old-word"]
    agent.catch_up(table("new-word"))
    agent.catch_up()
    assert secrets() == ["new-word"]


LOADING = points("load.table_created")


@pytest.mark.slow
def test_a_load_that_makes_its_table(agent, crash, tmp_path):
    (tmp_path / "rows.csv").write_text("n\n1\n2\n")
    load = ("load", "t", tmp_path / "rows.csv", "--create", "--data", agent.data)
    crash(LOADING[0], *load)
    freshet(*load)
    assert stored(agent, "FROM t ORDER BY n") == ["1", "2"]


@pytest.mark.parametrize(
    ("point", "skip"),
    [*((name, 0) for name in points("directory.has_database")), ("write", 1), ("fsync", 1)],
)
def test_the_first_start(agent, crash, point, skip):
    crash(point, "sql", "--data", agent.data, "-c", "CREATE TABLE t (n INT)", skip=skip)
    assert agent.database_file.exists()
    assert stored(agent, "SELECT 1") == ["1"]
    assert (agent.data / "format").read_text() == "1\n"


BACKUP = points("backup.copied", "backup.written")
RESTORE = points("restore.copied", "restore.has_format", "restore.has_history")


@pytest.mark.slow
def test_backing_up_and_restoring(new_agent, crash, tmp_path):
    live = new_agent().start(BEFORE)
    live.stop()
    for point in BACKUP:
        crash(point, "backup", tmp_path / point, "--data", live.data)
    assert "has finished" in new_agent().cli("restore", tmp_path / BACKUP[0], code=1).stderr
    for point in RESTORE:
        copy = new_agent()
        crash(point, "restore", tmp_path / BACKUP[1], "--data", copy.data)
        assert "Run `freshet restore` again" in copy.catch_up(code=1).stderr
        copy.cli("restore", tmp_path / BACKUP[1])
        assert stored(copy, OF_T) == ["3"]


PURGE = points(
    "purge.object_forgotten",
    "purge.rows_deleted",
    "purge.expiry_due",
    "purge.rows_expired",
    "purge.rows_copied",
)


@pytest.mark.slow
def test_purging(new_agent, new_faults):
    """Side by side, since the first purge comes after ten seconds. By then it is eight days on."""
    script = f"""
        CREATE TABLE t (n BIGINT, seen TIMESTAMPTZ)
        WITH ('retention' = '1 d', 'retention.column' = 'seen');
        INSERT INTO t VALUES (1, now()), (2, '2999-01-01'), (4, '2999-01-01');
        {SUM % "sum(n)::INT"}
        CREATE DYNAMIC TABLE behind TARGET_LAG = DOWNSTREAM AS SELECT n * 2 AS n FROM t;
        ALTER DYNAMIC TABLE behind SUSPEND;
        DELETE FROM t WHERE n = 2;
        CREATE TABLE gone (n INT); DROP TABLE gone;"""
    runs = [(new_agent(), new_faults(), point) for point in PURGE]
    for agent, faults, point in runs:
        faults.strike(point)
        agent.start(script, env=faults.env)
        faults.step_clock(8 * 86400)
    for agent, faults, _ in runs:
        await_kill(agent, faults)
        agent.restart()
        assert agent.sql("FROM behind ORDER BY n") == [[2], [4], [8]]
    for agent, _, _ in runs:
        wait_for_numbers(agent, [4])
        wait_equal(lambda agent=agent: agent.sql(OF_D), [[4]])
        agent.sql("ALTER DYNAMIC TABLE behind RESUME")
        agent.sql("ALTER DYNAMIC TABLE behind REFRESH")
        assert agent.sql("FROM behind") == [[8]]
        agent.cli("verify")
