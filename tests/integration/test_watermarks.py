"""How Kafka's partitions and sources move a watermark, and what the metrics say of it."""

import json
import time
from datetime import UTC, datetime

import pytest

from support.sources import kafka_table
from support.wait import wait_equal, wait_until

COLUMNS = "s BIGINT, ts AS make_timestamp(s * 1000000), WATERMARK FOR ts AS ts"
NEVER_IDLE = {"scan.watermark.idle-timeout": "0"}


def minutes(rows="t"):
    return (
        "CREATE DYNAMIC TABLE minutes TARGET_LAG = '300 ms' AS "
        "SELECT epoch(window_end)::INT AS closed, count(*) AS n "
        f"FROM TUMBLE(TABLE {rows}, DESCRIPTOR(ts), INTERVAL '1' MINUTE) "
        "GROUP BY window_start, window_end EMIT ON WINDOW CLOSE;"
    )


def send(kafka, topic, partition, *seconds):
    kafka.produce(topic, [{"s": second} for second in seconds], partition=partition)


def closed_after(agent, rows, table="t"):
    agent.wait_for_rows(f"SELECT count(*) FROM {table}", [[rows]])
    agent.sql("REFRESH DYNAMIC TABLE minutes")
    return agent.sql("FROM minutes ORDER BY closed")


def test_the_slowest_partition_sets_the_watermark_across_a_crash(agent, kafka):
    topic = kafka.create_topic(partitions=2)
    send(kafka, topic, 0, 10, 500)
    agent.start(kafka_table(kafka, topic, NEVER_IDLE, COLUMNS) + minutes())
    assert closed_after(agent, 2) == []
    send(kafka, topic, 1, 20, 70)
    assert closed_after(agent, 4) == [[60, 2]]

    agent.kill()
    agent.restart()
    send(kafka, topic, 1, 30, 80, 600)  # the first is late; the last leaves partition 0 slowest
    assert closed_after(agent, 7) == [[60, 2], [120, 2]]
    metrics = agent.metrics()
    assert metrics.value("freshet_late_rows_total", table="minutes") == 1
    for table in ("t", "minutes"):
        lag = metrics.value("freshet_event_time_lag_seconds", table=table)
        assert lag == pytest.approx(time.time() - 500, abs=60)
    assert agent.sql("VERIFY")[0][1] == "OK"


def test_an_idle_partition_holds_no_watermark_back(agent, kafka):
    topic = kafka.create_topic(partitions=3)
    send(kafka, topic, 0, 10, 130)
    send(kafka, topic, 1, 20)
    options = {"scan.watermark.idle-timeout": "1 s"}
    agent.start(kafka_table(kafka, topic, options, COLUMNS) + minutes())
    agent.wait_for_rows("FROM minutes", [[60, 2]])
    agent.kill()
    agent.restart()
    send(kafka, topic, 1, 30, 140, 190)
    agent.wait_for_rows("FROM minutes ORDER BY closed", [[60, 2], [180, 2]])
    assert agent.metrics().value("freshet_late_rows_total", table="minutes") == 1


def test_a_new_partition_does_not_take_the_watermark_back(agent, kafka):
    topic = kafka.create_topic()
    send(kafka, topic, 0, 10, 70)
    view = minutes().replace("DYNAMIC TABLE minutes TARGET_LAG = '300 ms'", "VIEW counts")
    agent.start(
        kafka_table(kafka, topic, NEVER_IDLE, COLUMNS)
        + view
        + "CREATE TABLE minutes (closed INT, n BIGINT);"
        "CREATE JOB counting AS INSERT INTO minutes FROM counts;"
    )
    agent.wait_for_rows("FROM minutes", [[60, 1]])
    kafka.grow_topic(topic, 2)
    send(kafka, topic, 1, 20, 80, 130)
    agent.wait_for_rows("SELECT count(*) FROM t", [[5]])
    send(kafka, topic, 0, 500)
    agent.wait_for_rows("FROM minutes ORDER BY closed", [[60, 1], [120, 2]])
    assert agent.metrics().value("freshet_late_rows_total", table="minutes") == 1


def test_an_empty_partition_does_not_outlast_catching_up(agent, kafka):
    topic = kafka.create_topic(partitions=2)
    send(kafka, topic, 0, 10, 70)
    agent.catch_up(kafka_table(kafka, topic, columns=COLUMNS) + minutes())
    assert agent.cli("sql", "-c", "FROM minutes", "--format", "csv").stdout.split()[1:] == ["60,1"]


def test_a_bounded_source_closes_every_window(agent, kafka):
    topic = kafka.create_topic(partitions=2)
    send(kafka, topic, 0, 10, 70)
    options = {"scan.bounded.mode": "latest-offset", **NEVER_IDLE}
    agent.catch_up(kafka_table(kafka, topic, options, COLUMNS) + minutes())
    found = agent.cli("sql", "-c", "FROM minutes ORDER BY 1", "--format", "csv")
    assert found.stdout.split()[1:] == ["60,1", "120,1"]


def test_an_idle_source_follows_those_that_it_is_read_with(agent, kafka):
    busy, quiet = kafka.create_topic(), kafka.create_topic()
    send(kafka, busy, 0, 10, 70)
    agent.start(
        kafka_table(kafka, busy, columns=COLUMNS, name="busy")
        + kafka_table(kafka, quiet, columns=COLUMNS, name="patient")
        + "SET 'table.exec.source.idle-timeout' = '500 ms';"
        + kafka_table(kafka, quiet, columns=COLUMNS, name="quiet")
        + minutes("(FROM busy UNION ALL FROM quiet)")
        + minutes("(FROM busy UNION ALL FROM patient)").replace("minutes", "waiting")
    )
    agent.wait_for_rows("FROM minutes", [[60, 1]])
    assert agent.sql("FROM waiting") == []

    send(kafka, quiet, 0, 20, 65)
    agent.wait_for_rows("FROM waiting", [[60, 2]])
    assert closed_after(agent, 2, "quiet") == [[60, 1]]
    assert {row[1] for row in agent.sql("VERIFY")} == {"OK"}


def test_an_aligned_source_waits_for_one_that_is_catching_up(agent, kafka, topic):
    group = {"scan.watermark.alignment.group": "g", "scan.watermark.alignment.max-drift": "10 s"}
    # It takes a day to reach its end, and its time stays in the first minute.
    slow = (
        "CREATE TABLE slow (n BIGINT, ts AS make_timestamp(n), WATERMARK FOR ts AS ts) WITH ("
        "'connector' = 'datagen', 'rows-per-second' = '1', 'fields.n.kind' = 'sequence', "
        "'fields.n.start' = '1', 'fields.n.end' = '86400', 'scan.watermark.alignment.group' = 'g');"
    )
    send(kafka, topic, 0, 100)
    agent.start(slow + kafka_table(kafka, topic, group, COLUMNS))
    agent.wait_for_rows("SELECT count(*) FROM t", [[1]])
    send(kafka, topic, 0, 200)
    made = agent.value("SELECT count(*) FROM slow")
    wait_until(lambda: agent.value("SELECT count(*) FROM slow") >= made + 3, "three seconds")
    assert agent.value("SELECT count(*) FROM t") == 1
    agent.sql("ALTER TABLE slow SUSPEND")
    agent.wait_for_rows("SELECT count(*) FROM t", [[2]])


def test_event_time_lag_is_of_the_instant_in_any_zone(agent, kafka, topic):
    in_tokyo = datetime.fromtimestamp(time.time() + 9 * 3600, UTC).strftime("%F %T")
    kafka.produce(topic, [json.dumps({"ts": in_tokyo})])
    columns = "ts TIMESTAMP(3), WATERMARK FOR ts AS ts - INTERVAL '1' HOUR"
    agent.start(
        "SET 'table.local-time-zone' = 'Asia/Tokyo';" + kafka_table(kafka, topic, columns=columns)
    )

    def hours():
        lags = agent.metrics().values("freshet_event_time_lag_seconds", table="t")
        return [round(lag / 3600) for lag in lags]

    wait_equal(hours, [1])
    agent.restart()
    wait_equal(hours, [1])
