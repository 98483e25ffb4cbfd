"""The store in a process that never stops on purpose: growth, crashes and a failing disk."""

import random
import resource
import time

import duckdb
import psutil
import pytest

from support.agent import TUTORIAL, SqlError
from support.background import repeating, traffic
from support.events import event_messages
from support.main_job import assert_tables_reflect, tutorial_variables

MB = 1 << 20


@pytest.mark.acceptance
@pytest.mark.parametrize("keyed", [True, False], ids=["keyed", "plain"])
def test_the_file_levels_off_while_the_same_keys_are_replaced(agent, sized, keyed):
    # The usual run has fewer rounds, of wider rows and paced, so that each half of it still spans
    # several checkpoints and two of the purges that come every 10 seconds.
    rounds, hashes, pace = sized((450, 32, 0.1), (20_000, 2, 0))
    key = "PRIMARY KEY" if keyed else ""
    agent.start(f"CREATE TABLE t (k INT {key}, round INT, v STRING) WITH ('time-travel' = '0 s')")
    agent.sql(
        "CREATE TABLE noise AS SELECT k, string_agg(md5(k || '/' || part), '') AS v "
        f"FROM range(1000) AS keys(k), range({hashes}) AS parts(part) GROUP BY k"
    )
    write = "INSERT INTO" if keyed else "INSERT OVERWRITE"
    took, sizes = [], []
    for number in range(rounds):
        started = time.monotonic()
        agent.sql(f"{write} t SELECT k, {number}, '{number}' || v FROM noise")
        sizes.append(agent.metrics().value("freshet_storage_bytes"))
        # The level follows the rate, so the second half goes no faster than the first could.
        least = took[number - rounds // 2] if number >= rounds // 2 else pace
        time.sleep(max(0, started + least - time.monotonic()))
        took.append(time.monotonic() - started)

    assert agent.sql("SELECT count(*), min(round) FROM t") == [[1000, rounds - 1]]
    first_half, second_half = max(sizes[: rounds // 2]), max(sizes[rounds // 2 :])
    print(f"peaks of {first_half / MB:.0f} and {second_half / MB:.0f} MB")
    assert second_half <= 1.25 * first_half + 16 * MB
    agent.wait_until(
        lambda: (
            agent.metrics().value("freshet_storage_bytes") == agent.database_file.stat().st_size
        ),
        "the metric to be the file's size",
    )


@pytest.mark.acceptance
def test_the_log_stays_bounded_while_readers_overlap(agent, kafka, topic, sized):
    seconds = sized(0, 300)
    agent.start(*TUTORIAL, variables=tutorial_variables(kafka, topic))
    started, logs = time.monotonic(), []
    before = agent.metrics().value("freshet_checkpoints_total")

    def read():
        agent.value(
            "SELECT count(DISTINCT md5(user_id::STRING)) FROM (FROM raw_events LIMIT 200000)"
        )

    def enough_checkpoints():
        metrics = agent.metrics()
        logs.append(metrics.value("freshet_wal_bytes"))
        seen = metrics.value("freshet_checkpoints_total") - before
        return seen >= 3 and time.monotonic() - started > seconds

    with traffic(kafka, topic, per_second=100_000), repeating(read), repeating(read):
        agent.wait_until(enough_checkpoints, "checkpoints", timeout=seconds + 240)
    print(f"the log peaked at {max(logs) / MB:.0f} MB in {time.monotonic() - started:.0f} s")
    assert 0 < max(logs) < 256 * MB


def test_upserts_rollbacks_and_kills_leave_exactly_what_was_acknowledged(agent, sized):
    agent.start("CREATE TABLE t (k INT PRIMARY KEY, v INT)")
    chance, expected = random.Random(1), {}
    for _ in range(sized(3, 50)):
        for _ in range(sized(10, 200)):
            rows = {key: chance.randrange(1000) for key in chance.sample(range(100), 20)}
            values = ", ".join(f"({key}, '{value}')" for key, value in rows.items())
            if chance.random() < 0.3:
                with pytest.raises(SqlError, match="pear"):
                    agent.sql(f"INSERT INTO t VALUES {values}, (100, 'pear')")
            else:
                agent.sql(f"INSERT INTO t VALUES {values}")
                expected |= rows
        agent.kill()
        agent.restart()
        assert agent.sql("SELECT k, v FROM t ORDER BY k") == sorted(map(list, expected.items()))

    agent.stop()
    with duckdb.connect(agent.database_file, read_only=True) as database:
        indexes = """SELECT table_name FROM duckdb_indexes() UNION ALL
                     SELECT table_name FROM duckdb_constraints()
                     WHERE constraint_type <> 'NOT NULL'"""
        assert database.execute(indexes).fetchall() == []


def test_a_swap_of_tables_survives_a_kill_after_each_step(agent):
    agent.start()
    agent.sql("CREATE TABLE t (k INT, v INT)")
    agent.sql("INSERT INTO t SELECT i, i FROM range(1000) AS r(i)")
    steps = [
        ("UPDATE t SET v = v + 1", "t", 500_500),
        ("UPDATE t SET v = v + 1; CREATE TABLE copied AS SELECT * FROM t", "copied", 501_500),
        ("UPDATE copied SET v = 2; DROP TABLE t; ALTER TABLE copied RENAME TO t", "t", 2000),
    ]
    for statements, table, total in steps:
        agent.sql(statements)
        agent.kill()
        agent.restart()
        assert agent.sql(f"SELECT count(*), sum(v)::BIGINT FROM {table}") == [[1000, total]]


@pytest.mark.skipif(not hasattr(psutil.Process, "rlimit"), reason="needs Linux's prlimit")
def test_a_fatal_engine_error_ends_the_agent_and_loses_nothing(agent, kafka, topic):
    events = list(event_messages(20_000))
    agent.start(*TUTORIAL, variables=tutorial_variables(kafka, topic))
    kafka.produce(topic, events[:10_000])
    agent.wait_for_rows("SELECT count(*) FROM raw_events", [[10_000]])

    # From here no file can grow past the database's size, as on a full disk, and DDL checkpoints.
    size = agent.database_file.stat().st_size
    psutil.Process(agent.pid).rlimit(resource.RLIMIT_FSIZE, (size, size))
    kafka.produce(topic, events[10_000:])
    agent.cli("sql", "-c", "CREATE TABLE other (n INT)", code=None)
    assert agent.wait_for_exit() == 1
    assert "File too large" in agent.log()

    agent.catch_up()
    assert_tables_reflect(agent, events)
