"""The filesystem sink: partitions, rolling and commits."""

import json
import shutil

import duckdb
import pytest

from support.agent import SqlError
from support.sinks import QUICK_JOBS, copying, deliver, visible_files, wait_for_failure
from support.sources import kafka_table, raw_table
from support.wait import wait_equal, wait_until


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def sink(path, **more):
    return {"connector": "filesystem", "path": path, "format": "json", **more}


def numbers(folder):
    return [
        json.loads(line)["n"]
        for path in visible_files(folder)
        for line in path.read_text().splitlines()
    ]


@pytest.mark.parametrize("format_name", ["csv", "json", "parquet"])
def test_partitions_are_folders_that_duckdb_reads_whatever_their_values(agent, out, format_name):
    keys = ["plain", "a/b", "../up", "x=y%20", "世界", "two words"]
    options = sink(out, format=format_name) | {
        "partition.default-name": "__HIVE_DEFAULT_PARTITION__"
    }
    agent.start(copying("n INT, k STRING, d DATE", options, "PARTITIONED BY (d, k)"))
    for n, key in enumerate([*keys, None]):
        agent.sql("INSERT INTO src VALUES (?, ?, '2026-01-02')", n, key)
    deliver(agent)
    paths = visible_files(out)
    assert {path.parent.parent for path in paths} == {out / "d=2026-01-02"}
    names = ", names = ['n'], header = false" if format_name == "csv" else ""
    query = f"SELECT n, k FROM read_{format_name}(?, hive_partitioning = true{names}) ORDER BY n"
    found = duckdb.execute(query, [[str(path) for path in paths]]).fetchall()
    assert found == list(enumerate([*keys, None]))


def test_more_partitions_than_can_be_open_lose_no_row(agent, out):
    agent.start(copying("n INT, k INT", sink(out), "PARTITIONED BY (k)"))
    deliver(agent, "INSERT INTO src SELECT i, i % 520 FROM range(600) t(i)")
    assert sorted(numbers(out)) == list(range(600))


def test_files_roll_at_their_size_and_sort_in_the_order_of_writing(agent, out):
    agent.start(copying("n INT", sink(out) | {"sink.rolling-policy.file-size": "1kb"}))
    agent.sql("INSERT INTO src SELECT i FROM range(1000, 2000) t(i)")
    wait_equal(lambda: numbers(out), list(range(1000, 2000)))
    # A line is 11 bytes, so the 94th takes a file past 1024.
    assert [path.stat().st_size for path in visible_files(out)] == [94 * 11] * 10 + [60 * 11]


def test_rows_are_hidden_until_the_interval_ends_and_an_orderly_stop_commits(agent, out):
    agent.start(copying("n INT", sink(out) | {"sink.rolling-policy.rollover-interval": "1 h"}))
    deliver(agent)
    for n in (1, 2):
        agent.sql("INSERT INTO src VALUES (?)", n)
        agent.wait_for_rows("SELECT pending_rows FROM freshet.jobs", [[n]])
    wait_until(lambda: list(out.glob("_freshet/*/.[0-9]*")), "a hidden file")
    assert numbers(out) == []
    agent.stop()
    assert numbers(out) in ([1], [1, 2])
    agent.restart()
    agent.sql("ALTER TABLE out SET ('sink.rolling-policy.rollover-interval' = '100 ms')")
    agent.sql("INSERT INTO src VALUES (3)")
    wait_equal(lambda: numbers(out), [1, 2, 3])


def test_a_partition_gets_its_success_file_when_the_watermark_has_passed_it(
    agent, kafka, topic, out
):
    options = sink(out) | {
        "sink.rolling-policy.rollover-interval": "100 ms",
        "sink.partition-commit.policy.kind": "success-file",
        "sink.partition-commit.trigger": "partition-time",
        "sink.partition-commit.delay": "1 h",
        "partition.time-extractor.timestamp-pattern": "$d $h:00:00",
    }
    agent.start(
        QUICK_JOBS
        + kafka_table(kafka, topic, columns="n INT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts")
        + raw_table("n INT, d STRING, h STRING", options, "out", "PARTITIONED BY (d, h)")
        + """CREATE JOB j AS INSERT INTO out
             SELECT n, strftime(ts, '%Y-%m-%d'), strftime(ts, '%H') FROM t WHERE n > 0;"""
    )

    def done_after(n, clock):
        kafka.produce(topic, [{"n": n, "ts": f"2026-01-02 {clock}"}])
        deliver(agent)
        return sorted(path.parent.name for path in out.glob("*/*/_SUCCESS"))

    assert done_after(1, "03:59:59") == []
    assert done_after(2, "04:00:01") == ["h=03"]
    assert done_after(0, "05:00:01") == ["h=03", "h=04"]  # a row that the query drops
    assert numbers(out) == [1, 2]


def test_a_folder_that_cannot_be_written_holds_the_rows_until_it_can(agent, out):
    out.write_text("a file is in the way")
    agent.start(copying("n INT", sink(out)))
    agent.sql("INSERT INTO src VALUES (1)")
    assert str(out) in wait_for_failure(agent)
    out.unlink()
    deliver(agent)
    assert numbers(out) == [1]


def test_files_may_be_taken_away_but_a_lost_marker_stops_the_sink(agent, out):
    agent.start(copying("n INT", sink(out)))
    deliver(agent, "INSERT INTO src VALUES (1)")
    agent.kill()
    visible_files(out)[0].unlink()
    agent.restart()
    deliver(agent, "INSERT INTO src VALUES (2)")
    assert numbers(out) == [2]
    agent.stop()
    shutil.rmtree(out)
    agent.restart()
    assert "marker of what was delivered is missing" in wait_for_failure(agent)
    deliver(agent, "ALTER JOB j RESYNC")
    assert numbers(out) == [1, 2]


def test_a_statement_that_runs_once_leaves_only_its_file(agent, out):
    agent.start(raw_table("n INT", sink(out, role="sink"), "out"))
    agent.sql("INSERT INTO out VALUES (1), (2)")
    assert numbers(out) == [1, 2]
    wait_equal(lambda: list(out.iterdir()), visible_files(out))


def test_a_wrong_definition_is_refused_by_name(agent, out):
    agent.start()
    for options, clauses, words in [
        ({}, "PARTITIONED BY (n, k)", "every column is a partition column"),
        ({"path": "hdfs://name/x"}, "", "cannot reach files at 'hdfs://name/x'"),
        ({"sink.partition-commit.policy.kind": "metastore"}, "", "'metastore' is not supported"),
        ({"sink.partition-commit.trigger": "partition-time"}, "", "needs partitions"),
    ]:
        with pytest.raises(SqlError, match=words):
            agent.sql(raw_table("n INT, k INT", sink(out, role="sink") | options, clauses=clauses))
