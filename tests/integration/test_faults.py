"""A disk that fills or fails, systems that go away, a stepped clock, and too little memory."""

import errno
import io
import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import datetime

import fastavro
import psutil
import pytest

from support.agent import SqlError
from support.faults import KILL
from support.pipeline import Pipeline, database_sink, kafka_sink
from support.registry import Registry
from support.relay import Relay
from support.sinks import wait_for_failure
from support.sources import raw_table, wait_for_state
from support.wait import wait_equal, wait_until

pytestmark = pytest.mark.acceptance

MB, HOUR = 1 << 20, 3600


@pytest.fixture
def pipeline(agent, kafka, topic):
    return Pipeline(agent, kafka, topic)


def test_a_nearly_full_disk_pauses_writes_and_goes_on_serving_reads(pipeline, agent, faults):
    pipeline.start(env=faults.env)
    before = agent.sql("FROM overall")
    faults.fill_disk(agent.data, 100 * MB)
    wait_equal(lambda: agent.metrics().value("freshet_disk_low"), 1)
    pipeline.send()
    assert pipeline.refusals == [429]
    assert "nearly full" in wait_for_state(agent, "RETRYING", "events")
    assert agent.sql("FROM overall") == before
    faults.mend_disk()
    pipeline.check()
    assert (pipeline.exits, faults.refusals) == ([], 0)


@pytest.mark.parametrize(
    "shows", [pytest.param(True, marks=pytest.mark.slow), False], ids=["disk", "quota"]
)
def test_a_disk_with_no_byte_left(pipeline, agent, faults, sized, shows):
    pipeline.start(env=faults.env)
    for free_bytes in sized([300], [0, 300, 3000, 30_000]):
        faults.fill_disk(agent.folder, free_bytes, shows)  # with the sink's files
        pipeline.send_until(lambda: pipeline.acknowledged < len(pipeline.requests), "a refusal")
        assert shows or faults.refusals  # if it shows, freshet may stop before a write fails
        until = time.monotonic() + sized(1, 15)
        while time.monotonic() < until:
            pipeline.supervise()
            pipeline.send()
            time.sleep(0.25)
        assert pipeline.acknowledged < len(pipeline.requests)
        faults.mend_disk()
        pipeline.check()
    assert set(pipeline.exits) <= {1}


@pytest.mark.slow
def test_a_checkpoint_that_finds_the_disk_full(pipeline, faults):
    pipeline.start(env=faults.env)
    faults.strike("write", "*.duckdb", errno.ENOSPC, times=10**6)

    def has_stopped_twice():
        pipeline.ask(f"CREATE OR REPLACE VIEW v AS SELECT {len(pipeline.requests)} AS n")
        return len(pipeline.exits) >= 2

    pipeline.send_until(has_stopped_twice, "a start on the full disk")
    faults.mend_disk()
    pipeline.check()
    assert set(pipeline.exits) == {1}


PLACES = {
    "log": ("*.wal", ("write", "fsync", "unlink")),
    "database": ("*.duckdb", ("write", "fsync")),
    "sink": ("*/out/*", ("write", "fsync", "rename")),
}


@pytest.mark.slow
@pytest.mark.parametrize("error", [errno.EIO, KILL], ids=["fails", "is killed"])
@pytest.mark.parametrize("place", PLACES)
def test_one_call_on_a_file(pipeline, agent, faults, place, error):
    files, calls = PLACES[place]
    pipeline.start(env=faults.env)

    def was_struck():
        if place != "sink":  # a change of definitions calls for a checkpoint
            pipeline.ask(f"CREATE OR REPLACE VIEW v AS SELECT {len(pipeline.requests)} AS n")
        return faults.strikes

    for call in calls:
        print(call)
        faults.strike(call, files, error, skip=1 if call == "fsync" else 0)
        pipeline.send_until(was_struck, f"{call} on {files}")
        pipeline.send()
        pipeline.check()
    pipeline.ask("SELECT 1")
    if error == KILL:
        assert set(pipeline.exits) == {-9}
    else:
        assert set(pipeline.exits) <= (set() if place == "sink" else {1})
    agent.kill()  # what the files hold must be as good as what the process knew
    pipeline.check()


@pytest.mark.parametrize(("rows", "files"), [(50_000, "*.wal"), (122_880, "*.duckdb")])
def test_a_large_commit_that_fails_says_so_and_adds_nothing(agent, faults, rows, files):
    agent.start("CREATE TABLE t (n BIGINT);", env=faults.env)
    insert = f"INSERT INTO t SELECT hash(range) >> 1 FROM range({rows})"
    wait_until(lambda: agent.metrics().value("freshet_wal_bytes") == 0, "a checkpoint")
    faults.strike("write", files, errno.EIO)
    with pytest.raises(SqlError, match="Input/output error"):
        agent.sql(insert)
    assert agent.value("SELECT count(*) FROM t") == 0
    agent.sql(insert)
    agent.kill()
    agent.start()
    assert agent.sql("SELECT count(*), count(DISTINCT n) FROM t") == [[rows, rows]]


def test_a_flush_that_finds_no_room_is_not_tried_again(pipeline, agent, faults):
    pipeline.start(env=faults.env)
    faults.strike("fsync", "*.wal", errno.ENOSPC)
    pipeline.send_until(pipeline.has_exited, "the agent to stop")
    pipeline.check()
    assert pipeline.exits == [1]
    assert "the store cannot go on" in agent.log()


@pytest.mark.slow
def test_a_log_that_fails_for_a_while_stops_nothing_for_good(pipeline, agent, faults):
    pipeline.start(env=faults.env)
    faults.strike("delivery.written", error=errno.EIO)  # which only counts
    pipeline.send_until(lambda: faults.strikes, "a delivery")
    faults.strike("write", "*.wal", errno.EIO, times=10**6)
    pipeline.send()
    assert "Input/output error" in wait_for_state(agent, "RETRYING", "events")
    assert "Input/output error" in wait_for_failure(agent, "sending")
    faults.mend_disk()
    pipeline.check()
    assert pipeline.exits == []


def avro_messages(registry, name):
    schema = {"type": "record", "name": name, "fields": [{"name": "n", "type": "long"}]}
    text = fastavro.schema.to_parsing_canonical_form(schema)
    number = registry.answer("POST /subjects/events/versions", None, {"schema": text})["id"]

    def encode(n):
        message = io.BytesIO(b"\0" + number.to_bytes(4))
        message.seek(0, io.SEEK_END)
        fastavro.schemaless_writer(message, schema, {"n": n})
        return message.getvalue()

    return encode


def freshness(agent):
    return agent.metrics().value("freshet_freshness_seconds", table="overall")


@pytest.mark.slow
def test_the_broker_the_registry_and_a_database_are_away(
    new_agent, kafka, own_kafka, topic, postgres
):
    seconds = 60

    def keep(send, pipeline):
        until = time.monotonic() + seconds
        while time.monotonic() < until:
            send()
            time.sleep(0.5)
        assert pipeline.refusals == []

    def without_broker(pipeline):
        pipeline.start()
        pipeline.send()  # some of it is on its way to the sink
        own_kafka.kill()
        keep(pipeline.post, pipeline)
        assert freshness(pipeline.agent) > seconds - 1
        own_kafka.start()
        return pipeline

    def without_registry(pipeline):
        with Registry() as registry, Relay(registry.url.removeprefix("http://")) as relay:
            pipeline.encode = avro_messages(registry, "first")
            url = f"http://{relay.address}"
            pipeline.start(source={"format": "avro-confluent", "avro-confluent.url": url})
            relay.cut()
            pipeline.encode = avro_messages(registry, "second")
            keep(pipeline.send, pipeline)
            wait_for_state(pipeline.agent, "RETRYING", "events")
            assert freshness(pipeline.agent) > seconds - 1
            relay.mend()
            pipeline.check()
        return pipeline

    def without_database(agent):
        with Relay(f"127.0.0.1:{postgres.server.port}") as relay:
            url = f"jdbc:postgresql://{relay.address}/{postgres.name}"
            pipeline = Pipeline(agent, kafka, topic, database_sink(postgres, {"url": url})).start()
            relay.cut()
            keep(pipeline.send, pipeline)
            wait_for_failure(agent, "sending")
            assert agent.value("SELECT count(*) FROM events") > len(pipeline.sink.numbers())
            relay.mend()
            pipeline.check()
        return pipeline

    both_ends = Pipeline(new_agent(), own_kafka, own_kafka.create_topic(), kafka_sink(own_kafka))
    with ThreadPoolExecutor() as pool:
        outcomes = [
            pool.submit(without_broker, both_ends),
            pool.submit(without_registry, Pipeline(new_agent(), kafka, kafka.create_topic())),
            pool.submit(without_database, new_agent()),
        ]
        for outcome in outcomes:
            pipeline = outcome.result()
            if pipeline is both_ends:
                pipeline.send()
                pipeline.check()
            assert pipeline.exits == []
            assert pipeline.agent.value("SELECT count(*) FROM freshet.dead_letters") == 0


def test_the_clock_is_stepped_both_ways(agent, kafka, topic, faults, sized):
    pipeline = Pipeline(agent, kafka, topic, kafka_sink(kafka))
    task = """CREATE TABLE ticks (n INT);
              CREATE TASK ticking SCHEDULE = '1 second' AS INSERT INTO ticks VALUES (1);"""
    pipeline.start(task, env=faults.env)

    def ticks():
        return agent.value("SELECT count(*) FROM ticks")

    for step in (-HOUR, HOUR + 1800, -1800) * sized(1, 3):
        before, began = ticks(), time.monotonic()
        faults.step_clock(step)
        pipeline.send()
        pipeline.check()
        wait_until(lambda before=before: ticks() > before + 1, "the task to go on")
        assert ticks() - before <= time.monotonic() - began + 3  # and not once for each second
        wait_until(lambda: 0 <= freshness(agent) < 2, "the table to be fresh")
    assert "clock has been set back by" in agent.log()

    faults.step_clock(2 * HOUR)  # the broker takes no message from over an hour ahead
    pipeline.send()
    assert "timestamp" in wait_for_failure(agent, "sending")
    faults.step_clock(-2 * HOUR)
    pipeline.check()

    agent.kill()  # it starts two hours before its last commit
    pipeline.send()
    pipeline.check()
    times = [datetime.fromisoformat(row[1]) for row in sorted(agent.sql("DESC HISTORY events"))]
    assert times == sorted(times)

    agent.sql("ALTER TABLE events SUSPEND")
    wait_until(lambda: freshness(agent) > 1.5, "a stalled table to look stale")
    assert pipeline.exits == []


@pytest.mark.slow
def test_others_times_are_judged_by_the_machines_clock(agent, faults, tmp_path):
    folder = tmp_path / "in"
    folder.mkdir()
    options = {"connector": "filesystem", "path": folder, "format": "json"}
    options |= {"source.monitor-interval": "100 ms", "source.settle-time": "10 min"}
    faults.step_clock(5 * HOUR)
    agent.start(
        raw_table("n INT", options),
        """CREATE TABLE kept (n INT, seen TIMESTAMPTZ)
           WITH ('retention' = '1 h', 'retention.column' = 'seen');""",
        env=faults.env,
    )
    faults.step_clock(-5 * HOUR)
    (folder / "being_written.json").write_text('{"n": 1}\n')
    (tmp_path / "old.json").write_text('{"n": 2}\n')
    os.utime(tmp_path / "old.json", (time.time() - HOUR,) * 2)
    (tmp_path / "old.json").rename(folder / "old.json")
    agent.sql("INSERT INTO kept VALUES (1, now()), (2, now() - INTERVAL 2 HOUR)")
    agent.wait_for_rows("SELECT n FROM kept", [[1]])
    agent.wait_for_rows("SELECT n FROM t", [[2]])


def test_a_first_fill_gets_the_memory_that_a_spread_delete_held(agent):
    """Until a checkpoint, the engine holds 8 bytes for each row near a deleted one: 96 MB here."""
    agent.start(flags=["--memory", "128MB", "--threads", "1"])
    agent.sql("CREATE TABLE keys (k BIGINT)")
    agent.sql("INSERT INTO keys FROM range(12000000)")
    agent.stop()  # which checkpoints, so that none is due
    agent.restart()
    agent.sql("DELETE FROM keys WHERE k % 1000 = 999")

    def create(name, rows):
        agent.sql(f"""CREATE DYNAMIC TABLE {name} AS
                      SELECT len(list(repeat('x', 1000) || k)) AS n FROM keys WHERE k < {rows}""")

    create("fits", 20_000)
    assert agent.log().count("ran out of memory; trying once more") == 1
    assert agent.sql("FROM fits") == [[20_000 - 20]]
    with pytest.raises(SqlError, match="--memory"):
        create("never_fits", 500_000)
    assert agent.log().count("ran out of memory; trying once more") == 2


@pytest.mark.slow
def test_state_far_past_the_memory_and_a_greedy_query_beside_ingest(pipeline, agent):
    limit, keys, step = 128, 2_000_000, 500_000
    wide = """CREATE TABLE wide (k BIGINT, text STRING);
              CREATE DYNAMIC TABLE latest TARGET_LAG = '1 second' AS
              SELECT k, count(*) AS copies, max(text) AS text FROM wide GROUP BY k;"""
    pipeline.start(wide, flags=["--memory", f"{limit}MB", "--threads", "2"])
    process, peak = psutil.Process(agent.pid), 0

    def insert(first, end):
        text = "repeat(md5(range::STRING), 5)"
        with suppress(SqlError):
            return [agent.sql(f"INSERT INTO wide SELECT range, {text} FROM range({first}, {end})")]
        return None

    for first in [*range(0, keys, step), 0]:
        pipeline.send()
        wait_until(lambda first=first: insert(first, first + step), "room for an INSERT")
    assert keys * 160 > 1.9 * limit * MB
    totals = "SELECT count(*), sum(copies)::BIGINT FROM latest"
    wait_equal(lambda: pipeline.ask(totals), [[keys, keys + step]], timeout=400)

    greedy = "SELECT k % 2, length(string_agg(text)) FROM wide, range(100) GROUP BY ALL"
    with ThreadPoolExecutor(1) as pool:
        for _ in range(10):
            query = pool.submit(agent.sql, greedy)
            while not query.done():
                pipeline.send()
                peak = max(peak, process.memory_info().rss)
            with pytest.raises(SqlError, match="--memory"):
                query.result()
    pipeline.check()
    print(f"the process peaked at {peak / MB:.0f} MB, with exits {pipeline.exits}")
    assert pipeline.exits == []

    agent.kill()  # it must also replay its log in that memory
    pipeline.send()
    pipeline.check()
