"""Windows and interval joins under steady load and retention: nothing grows, nothing is lost."""

from statistics import median

import pytest

from support.wait import wait_equal, wait_until

# One event a millisecond of event time, up to 6 ms out of order, with 1,000 keys in turn.
SOURCE = """
CREATE TABLE {name} (
  n BIGINT, k AS n % 1000, ts AS make_timestamp((n + 6 - n % 4 * 2 + {lead}) * 1000),
  WATERMARK FOR ts AS ts - INTERVAL '10' MILLISECOND
) WITH ('connector' = 'datagen', 'rows-per-second' = '{rate}', 'fields.n.kind' = 'sequence',
  'fields.n.start' = '0', 'fields.n.end' = '{last}', 'retention' = '1 s', 'time-travel' = '0');
"""
QUERIES = {
    "tumbling": "SELECT window_end, COUNT(*) AS n "
    "FROM TUMBLE(TABLE a, DESCRIPTOR(ts), INTERVAL '20' SECOND) GROUP BY window_start, window_end",
    "hopping": "SELECT window_end, COUNT(*) AS n FROM HOP(TABLE a, DESCRIPTOR(ts), "
    "INTERVAL '2' SECOND, INTERVAL '30' SECOND) GROUP BY window_start, window_end",
    "sessions": "SELECT n / 500 AS visit, COUNT(*) AS n FROM b "
    "GROUP BY n / 500, SESSION(ts, INTERVAL '100' MILLISECOND)",
    "matched": "SELECT a.n, b.n AS other FROM a LEFT JOIN b ON a.k = b.k AND b.k > 0 AND "
    "b.ts BETWEEN a.ts AND a.ts + INTERVAL '500' MILLISECOND WHERE a.k < 10",
}


def script(events, rate):
    sources = (
        SOURCE.format(name=name, lead=lead, rate=rate, last=events - 1)
        for name, lead in (("a", 0), ("b", 200))
    )
    targets = (
        f"CREATE DYNAMIC TABLE {name} WITH ('time-travel' = '0') TARGET_LAG = '2 s' AS {query};"
        for name, query in QUERIES.items()
    )
    # A job passes no expiry on, so what it has written shows whether an event was missed.
    return "".join([*sources, *targets]) + (
        "CREATE TABLE counted (window_end TIMESTAMP, n BIGINT);"
        f"CREATE JOB counting AS INSERT INTO counted {QUERIES['tumbling']};"
        "CREATE TABLE met (n BIGINT, other BIGINT);"
        f"CREATE JOB meeting AS INSERT INTO met {QUERIES['matched']};"
    )


def made(agent):
    return agent.metrics().value("freshet_ingested_rows_total", table="a")


def state(agent):
    """The events that are kept, and the rows that the steps store."""
    stored = sum(row[5] for name in QUERIES for row in agent.sql(f"EXPLAIN REFRESH {name}"))
    return agent.value("SELECT (SELECT count(*) FROM a) + count(*) FROM b"), stored


def sample(agent):
    return *state(agent), float(agent.value("SELECT epoch(now())"))


def usual_refresh(agent, start, end):
    """The median of the rows read, and of the seconds taken, added up over the tables."""
    rows = agent.sql(
        "SELECT median(rows_read), median(epoch(duration)) FROM freshet.refresh_history "
        "WHERE refresh_mode = 'INCREMENTAL' AND epoch(start_time) BETWEEN ? AND ? GROUP BY name",
        start,
        end,
    )
    return [float(sum(column)) for column in zip(*rows, strict=True)]


def assert_level(agent, samples, events):
    early, late = samples[3:16], samples[17:]
    most = [[max(each[i] for each in part) for i in (0, 1)] for part in (early, late)]
    costs = [usual_refresh(agent, part[0][2], part[-1][2]) for part in (early, late)]
    print(f"events kept and rows stored: {most}; rows read and seconds: {costs}")
    assert most[1][0] < events and median(each[0] for each in late) < 1.5 * most[0][0]
    assert most[1][1] < 1.5 * most[0][1]
    assert costs[1][0] < 1.5 * costs[0][0]
    assert costs[1][1] < 2 * costs[0][1]


@pytest.mark.acceptance
def test_state_and_refresh_time_stay_level(agent, sized):
    events, seconds, parts = sized((60_000, 12, 1), (10_000_000, 300, 30))
    agent.start(script(events, events // seconds), flags=["--dialect", "flink"])
    samples = []
    for part in range(1, parts + 1):
        wanted = events * part // parts
        wait_until(lambda wanted=wanted: made(agent) >= wanted, "more events")
        samples.append(sample(agent))
    agent.wait_for_rows("SELECT sum(n)::BIGINT FROM counted", [[events]])
    agent.wait_for_rows(
        "SELECT count(*), count(*) FILTER (n = other), count(*) - count(other) FROM met",
        [[events // 100, events // 1000 * 9, events // 1000]],
    )
    full = (
        "SELECT count(*) FROM freshet.refresh_history WHERE refresh_mode = 'FULL' AND rows_read > 0"
    )
    assert agent.value(full) == 0
    assert {row[1] for row in agent.sql("VERIFY")} == {"OK"}
    if parts > 1:  # a short run sees too few purges to show a trend
        assert_level(agent, samples, events)
    wait_equal(lambda: state(agent), (0, 0))
