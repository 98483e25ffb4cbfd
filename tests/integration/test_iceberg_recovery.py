"""An Iceberg table stays equal to freshet's, and bounded, whenever the process dies."""

import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.client import HTTPException

import pytest

from support.lake import SCHEMA, hadoop_table, in_order, needed_files, rows_of, spark
from support.sinks import deliver, seeded_chance
from support.sources import raw_table

KEYS, KEPT = 500, 12
STATUSES = ["open", "paid", None]


def script(options):
    keeping = {
        "history.expire.max-snapshot-age-ms": 0,
        "history.expire.min-snapshots-to-keep": KEPT,
    }
    sink = {"connector": "iceberg", **keeping, **options}
    orders = "id INT PRIMARY KEY, status STRING, amount INT"
    return f"""
        SET 'job.target-lag' = '1 hour';
        CREATE TABLE src ({orders});
        CREATE DYNAMIC TABLE sizes TARGET_LAG = DOWNSTREAM AS
        SELECT count(*) AS orders, max(amount) // 100 AS hundreds FROM src GROUP BY id % 50;
        {raw_table(orders, sink, "keyed", "PARTITIONED BY (status)")}
        {raw_table("orders BIGINT, hundreds INT", sink, "keyless")}
        CREATE JOB keyed_job AS INSERT INTO keyed SELECT * FROM src;
        CREATE JOB keyless_job AS INSERT INTO keyless SELECT * FROM sizes;"""


def expected(orders):
    """Both tables, of which the second has many equal rows."""
    counts, largest = Counter(key % 50 for key in orders), Counter()
    for key, (_, amount) in orders.items():
        largest[key % 50] = max(largest[key % 50], amount)
    return {
        "keyed": in_order([[key, *values] for key, values in orders.items()]),
        "keyless": in_order([[count, largest[group] // 100] for group, count in counts.items()]),
    }


def change(agent, orders, chance):
    written = {
        key: (chance.choice(STATUSES), chance.randrange(1000))
        for key in chance.sample(range(KEYS), 15)
    }
    orders |= written
    gone = chance.sample(sorted(orders), 5)
    marks = ", ".join(["(?, ?::STRING, ?)"] * len(written))
    agent.sql(
        f"INSERT INTO src VALUES {marks}",
        *(each for key in written for each in (key, *written[key])),
    )
    agent.sql(f"DELETE FROM src WHERE id IN {tuple(gone)}")
    for key in gone:
        del orders[key]


@pytest.mark.parametrize(
    ("place", "commits", "kills"),
    [
        pytest.param("folder", 45, 6, marks=pytest.mark.acceptance),
        pytest.param("folder", 200, 20, marks=pytest.mark.slow),
        pytest.param("s3", 200, 20, marks=pytest.mark.slow),
    ],
)
def test_many_commits_and_kills(agent, tmp_path, request, place, commits, kills):
    is_long = request.node.get_closest_marker("slow") is not None
    s3 = request.getfixturevalue("s3") if place == "s3" else None
    lake, reach = (s3.new_bucket(), s3.options) if s3 else (tmp_path / "lake", {})
    chance, orders, history = seeded_chance(), {}, []
    fatal, usual_seconds, cut_short = chance.sample(range(5, commits), kills), 0.0, 0

    def stored(name):
        if s3:
            return {path.rsplit("/", 1)[1] for path in s3.listing(f"{lake}/{SCHEMA}/{name}")}
        return {path.name for path in (lake / SCHEMA / name).rglob("*") if path.is_file()}

    def deliver_until_killed(job):
        with suppress(OSError, HTTPException, AssertionError):
            deliver(agent, job=job)

    agent.start(script({"warehouse": lake, **reach}))
    most_files = 0
    for commit in range(commits):
        change(agent, orders, chance)
        # To save time, the second table commits less often, except around a kill and at the end.
        jobs = ["keyed_job", "keyless_job"][
            : 1 + (is_long or commit % 4 == 0 or commit > commits - 5)
        ]
        if commit in fatal:
            with ThreadPoolExecutor(2) as pool:
                waiting = [
                    pool.submit(deliver_until_killed, job) for job in ("keyed_job", "keyless_job")
                ]
                time.sleep(chance.uniform(0.2, 1.8) * usual_seconds)
                cut_short += not all(each.done() for each in waiting)
                agent.kill()
            agent.restart()
        began = time.monotonic()
        deliver(agent, job=jobs[0])
        if commit not in fatal:
            usual_seconds = time.monotonic() - began
        for job in jobs[1:]:
            deliver(agent, job=job)
        if commit % 20 == 0 or commit > commits - 5:
            now = {name: hadoop_table(lake, name, reach) for name in ("keyed", "keyless")}
            history.append(
                ({name: now[name].current_snapshot().snapshot_id for name in now}, expected(orders))
            )
            most_files = max(most_files, len(stored("keyed")))
            if commit % 60 == 0:
                assert {name: rows_of(now[name]) for name in now} == expected(orders)

    assert cut_short >= kills // 4, "the sink was mostly idle when it was killed"
    assert expected(orders) == {
        "keyed": in_order(agent.sql("FROM src")),
        "keyless": in_order(agent.sql("FROM sizes")),
    }
    agent.stop()
    queries = {}
    for name, table in now.items():
        for ids, rows in (history[-1], history[-4]):
            assert rows_of(table, snapshot_id=ids[name]) == rows[name]
            queries[f"SELECT * FROM lake.{SCHEMA}.{name} VERSION AS OF {ids[name]}"] = rows[name]
        assert len(table.snapshots()) <= KEPT * 5 // 4
        assert {
            each
            for each in stored(name)
            if "version-hint" not in each and ".metadata.json" not in each
        } == needed_files(table)
    live = int(now["keyed"].current_snapshot().summary["total-data-files"])
    print(
        f"{commits} commits, {cut_short} cut short; {live} data files; at most {most_files} in all"
    )
    assert now["keyed"].metadata.last_sequence_number >= commits
    assert live < 5 * len(STATUSES)
    assert most_files < 300
    if is_long and not s3:
        assert [in_order(rows) for rows in spark(lake, *queries)] == list(queries.values())
