"""When tables are refreshed, in what order, and what their lag then says."""

import statistics
import time

import psutil
import pytest

from support.agent import SqlError, resident_bytes_for_each_used
from support.background import repeating


@pytest.fixture
def source(kafka, topic):
    return f"""CREATE TABLE raw (n INT) WITH (
        'connector' = 'kafka', 'topic' = '{topic}', 'format' = 'json',
        'properties.bootstrap.servers' = '{kafka.brokers}');"""


def refreshes_that_wrote(agent):
    return agent.sql(
        "SELECT name, epoch_us(start_time), epoch_us(end_time) FROM freshet.refresh_history "
        "WHERE rows_inserted > 0 ORDER BY start_time"
    )


def test_refresh_returns_once_the_table_has_what_was_produced(agent, source, kafka, topic):
    agent.start(
        source,
        """CREATE DYNAMIC TABLE a TARGET_LAG = '1 hour' AS SELECT n * 2 AS n FROM raw;
           CREATE DYNAMIC TABLE b TARGET_LAG = '1 hour' AS SELECT n + 1 AS n FROM a;""",
    )
    for n in (10, 20, 30):
        kafka.produce(topic, [{"n": n}])
        agent.sql("REFRESH DYNAMIC TABLE b")
        assert agent.value("SELECT max(n) FROM b") == 2 * n + 1
    assert [name for name, _, _ in refreshes_that_wrote(agent)] == ["a", "b"] * 3


def test_what_cannot_be_incremental_is_announced_or_refused(agent):
    query = """WITH RECURSIVE down(n) AS (
                   SELECT n FROM t UNION SELECT down.n - 1 FROM down JOIN t ON down.n > 1)
               SELECT n FROM down"""
    agent.start(
        "CREATE TABLE t (n INT)",
        f"CREATE DYNAMIC TABLE automatic TARGET_LAG = '1 second' AS {query}",
    )
    [[mode, reason]] = agent.sql(
        "SELECT refresh_mode, refresh_mode_reason FROM freshet.dynamic_tables"
    )
    assert mode == "FULL"
    assert "recursive" in reason.lower()
    assert reason in agent.log()
    agent.sql("INSERT INTO t VALUES (3)")
    agent.wait_for_rows("SELECT n FROM automatic ORDER BY n", [[1], [2], [3]])

    with pytest.raises(SqlError, match=r"(?i)incremental refresh not supported: .*recursive") as no:
        agent.sql(f"CREATE DYNAMIC TABLE forced REFRESH_MODE = INCREMENTAL AS {query}")
    assert no.value.hint
    assert agent.sql("SELECT name FROM freshet.dynamic_tables") == [["automatic"]]


def test_a_slow_reader_does_not_delay_the_raw_rows(agent, source, kafka, topic):
    agent.start(source, "CREATE DYNAMIC TABLE slow TARGET_LAG = '60 seconds' AS SELECT n FROM raw")
    delays = []
    for n in range(1, 6):
        kafka.produce(topic, [{"n": n}])
        sent = time.monotonic()
        agent.wait_for_rows("SELECT count(*) FROM raw", [[n]])
        delays.append(time.monotonic() - sent)
    assert statistics.median(delays) < 1.5
    assert agent.value("SELECT target_lag_seconds FROM freshet.dynamic_tables") == 60
    assert agent.metrics().value("freshet_target_lag_seconds", table="slow") == 60


def test_a_chain_of_ten_moves_in_one_pass_and_lags_from_its_source(agent, source, kafka, topic):
    chain = [f"t{number}" for number in range(1, 11)]
    script = ""
    for name, parent in zip(chain, ["raw", *chain], strict=False):
        lag = "'2 seconds'" if name == chain[-1] else "DOWNSTREAM"
        script += (
            f"CREATE DYNAMIC TABLE {name} TARGET_LAG = {lag} AS SELECT n + 1 AS n FROM {parent};"
        )
    agent.start(source, script)
    kafka.produce(topic, [{"n": 0}])
    agent.wait_for_rows("SELECT n FROM t10", [[10]])

    agent.wait_until(lambda: len(refreshes_that_wrote(agent)) >= len(chain), "the history")
    names, starts, ends = zip(*refreshes_that_wrote(agent), strict=True)
    assert list(names) == chain
    assert all(end <= start for end, start in zip(ends, starts[1:], strict=False))
    # Had the record waited for a second pass, the head of the chain would have refreshed again.
    passes = """SELECT count(*) FROM freshet.refresh_history
                WHERE name = 't1' AND epoch_us(start_time) BETWEEN ? AND ?"""
    assert agent.value(passes, starts[0], starts[-1]) == 1
    assert agent.sql("SELECT DISTINCT target_lag_seconds FROM freshet.dynamic_tables") == [[2]]

    agent.sql("ALTER TABLE raw SUSPEND")
    lags = "SELECT min(lag_seconds) > 3, count(DISTINCT data_timestamp) FROM freshet.dynamic_tables"
    agent.wait_for_rows(lags, [[True, 1]])


def test_tables_that_would_queue_for_workers_capture_their_sources_later(agent):
    names = [f"d{number}" for number in range(40)]
    agent.start(
        "CREATE TABLE t (n INT)",
        *(
            f"CREATE DYNAMIC TABLE {name} TARGET_LAG = '1 hour' AS SELECT count(*) AS n FROM t"
            for name in names
        ),
    )
    # So many changes make every table due at once.
    agent.sql("INSERT INTO t SELECT 1 FROM range(1000000)")
    for name in names:
        agent.wait_for_rows(f"SELECT n FROM {name}", [[1_000_000]])
    passes = "SELECT count(DISTINCT pass) > 1 FROM freshet.refresh_history WHERE rows_deleted > 0"
    agent.wait_for_rows(passes, [[True]])


@pytest.mark.acceptance
def test_a_large_first_fill_never_makes_a_live_table_lie(agent, sized):
    rows = sized(5_000_000, 20_000_000)
    agent.start(
        f"""CREATE TABLE big (id BIGINT, k BIGINT, note STRING);
            INSERT INTO big SELECT i, i % 1000003, md5(i::STRING) FROM range({rows}) AS r(i);
            CREATE TABLE ticks (n INT);
            CREATE DYNAMIC TABLE live TARGET_LAG = '1 second' AS SELECT count(*) AS n FROM ticks""",
        flags=["--memory", "400MB"],
    )
    written, lags, memory = [], [], []

    def tick():
        agent.sql("INSERT INTO ticks VALUES (1)")
        written.append(time.time())

    def look():
        asked = time.time()
        lag = agent.metrics().value("freshet_freshness_seconds", table="live")
        due = sum(moment < asked - lag for moment in list(written))
        assert agent.value("SELECT n FROM live") >= due, "older than its gauge says"
        lags.append(lag)
        memory.append(psutil.Process(agent.pid).memory_info().rss)

    with repeating(tick, pause=0.05), repeating(look, pause=0.05):
        agent.sql(
            "CREATE DYNAMIC TABLE by_key TARGET_LAG = '1 hour' AS "
            "SELECT k, count(*) AS n, count(DISTINCT note) AS notes FROM big GROUP BY k"
        )
    print(f"{len(lags)} looks, worst lag {max(lags):.2f} s, peak {max(memory) / 1e6:.0f} MB")
    assert len(lags) >= 5
    assert max(memory) < 1000e6 * resident_bytes_for_each_used()
    assert agent.sql("SELECT count(*), sum(notes)::BIGINT FROM by_key") == [[1_000_003, rows]]
    agent.wait_for_rows("SELECT n FROM live", [[len(written)]])
