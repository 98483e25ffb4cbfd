"""The options, columns and statements of a Kafka table, against a real broker."""

import json
import threading
import time
import uuid

import pytest
from confluent_kafka import Consumer, TopicPartition

from support.agent import SqlError
from support.sources import kafka_table, numbered, stored, wait_for_numbers, wait_for_state
from support.wait import wait_until

BASE_MILLIS = 1_700_000_000_000  # 2023-11-14 22:13:20 UTC


def produce_timed(kafka, topic, numbers):
    """Message n is stamped n seconds after the base."""
    producer = kafka.producer()
    for n in numbers:
        producer.produce(topic, json.dumps({"n": n}), timestamp=BASE_MILLIS + 1000 * n)
    producer.flush()


def test_every_startup_and_bounded_mode(agent, kafka, topic):
    produce_timed(kafka, topic, range(10))
    groups = [uuid.uuid4().hex for _ in range(2)]
    for group in groups:
        member = Consumer({**kafka.client_settings(), "group.id": group})
        member.commit(offsets=[TopicPartition(topic, 0, 6)], asynchronous=False)
        member.close()

    def edge(side, mode, value=None):
        key = {"timestamp": "timestamp-millis"}.get(mode, mode)
        return {f"scan.{side}.mode": mode, f"scan.{side}.{key}": value}

    earliest = edge("startup", "earliest-offset")
    cases = {
        "by_default": ({}, range(12)),
        "earliest": (earliest, range(12)),
        "latest": (edge("startup", "latest-offset"), range(10, 12)),
        "grouped": ({"properties.group.id": groups[0]}, range(6, 12)),
        "new_group": ({"properties.group.id": uuid.uuid4().hex}, range(12)),
        "reset": ({"properties.auto.offset.reset": "latest"}, range(10, 12)),
        "timed": (edge("startup", "timestamp", BASE_MILLIS + 2500), range(3, 12)),
        "given": (edge("startup", "specific-offsets", "partition:0,offset:8"), range(8, 12)),
        "to_latest": (edge("bounded", "latest-offset"), range(10)),
        "to_time": (edge("bounded", "timestamp", BASE_MILLIS + 4000), range(4)),
        "to_given": (edge("bounded", "specific-offsets", "partition:0,offset:11"), range(11)),
        "to_group": (
            {**earliest, **edge("bounded", "group-offsets"), "properties.group.id": groups[1]},
            range(6),
        ),
    }
    script = "".join(
        kafka_table(kafka, topic, options, name=name) for name, (options, _) in cases.items()
    )
    agent.catch_up(script)
    produce_timed(kafka, topic, [10, 11])
    agent.start(script)
    for name, (_, numbers) in cases.items():
        wait_for_numbers(agent, numbers, name)
        wait_for_state(agent, "FINISHED" if name.startswith("to_") else "RUNNING", name)
    agent.sql("ALTER TABLE to_time RESET ('scan.bounded.mode', 'scan.bounded.timestamp-millis')")
    wait_for_numbers(agent, range(12), "to_time")


def test_topic_lists_and_patterns(agent, kafka):
    stem = f"p{uuid.uuid4().hex[:8]}"
    for number, suffix in enumerate(["-1", "-2", "-2x"]):
        kafka.produce(kafka.create_topic(stem + suffix), numbered([number]))
    pattern = {"topic-pattern": stem + r"-\d+", "scan.topic-partition-discovery.interval": "200 ms"}
    agent.start(
        kafka_table(kafka, f"{stem}-1; {stem}-2x", name="listed"),
        kafka_table(kafka, None, pattern, "n INT, topic STRING METADATA", "matched"),
    )
    wait_for_numbers(agent, [0, 2], "listed")
    kafka.produce(kafka.create_topic(f"{stem}-30"), numbered([3]))
    expected = [[0, f"{stem}-1"], [1, f"{stem}-2"], [3, f"{stem}-30"]]
    agent.wait_for_rows("SELECT n, topic FROM matched ORDER BY n", expected)
    kafka.delete_topic(f"{stem}-2")
    kafka.produce(f"{stem}-1", numbered([4]))
    wait_for_numbers(agent, [0, 1, 3, 4], "matched")
    wait_for_state(agent, "RUNNING", "matched")


def test_metadata_columns(agent, kafka):
    topic = kafka.create_topic(partitions=2)
    headers = [("a", b"1"), ("b", None), ("a", b"2")]
    kafka.produce(
        topic, numbered([1, 2]), partition=1, headers=headers, timestamp=BASE_MILLIS + 123
    )
    columns = """n INT, part INT METADATA FROM 'partition' VIRTUAL,
        `offset` BIGINT METADATA VIRTUAL,
        sent TIMESTAMP_LTZ(3) METADATA FROM 'timestamp',
        kind STRING METADATA FROM 'timestamp-type',
        headers MAP<STRING, BYTES> METADATA,
        listed ARRAY<ROW<`key` STRING, `value` BYTES>> METADATA FROM 'header-list'"""
    agent.start(kafka_table(kafka, topic, columns=columns))
    agent.wait_for_rows(
        """SELECT part, "offset", epoch_ms(sent), kind, decode(headers['a']), cardinality(headers),
                  len(listed), decode(listed[1].value) FROM t WHERE n = 2""",
        [[1, 1, BASE_MILLIS + 123, "CreateTime", "2", 2, 3, "1"]],
    )


@pytest.mark.parametrize(
    "expression",
    ["CAST(s AS INT)", "CASE WHEN s LIKE 'x%' THEN error('no ' || s) ELSE CAST(s AS INT) END"],
)
def test_a_failing_computed_column_turns_down_only_its_message(agent, kafka, topic, expression):
    texts = [f"x{i}" if i % 97 == 5 else str(i) for i in range(1000)]
    kafka.produce(topic, [*({"s": text} for text in texts), '[{"s":"-1"},{"s":"x"}]', {"other": 1}])
    agent.start(kafka_table(kafka, topic, columns=f"s STRING NOT NULL, n AS {expression}"))
    good = [i for i in range(1000) if i % 97 != 5]
    wait_for_numbers(agent, good)
    agent.wait_for_rows("SELECT count(*) FROM freshet.dead_letters", [[13]])
    letters = agent.sql(
        'SELECT "offset", decode(payload), reason FROM freshet.dead_letters ORDER BY 1'
    )
    assert [letter[0] for letter in letters] == [*range(5, 1000, 97), 1000, 1001]
    assert letters[1][1] == '{"s": "x102"}'
    assert "computed column n" in letters[1][2]
    assert "x102" in letters[1][2]
    assert "NOT NULL" in letters[-1][2]
    agent.sql("ALTER TABLE t SEEK TO OFFSETS 'partition:0,offset:500' REPLACE ROWS")
    wait_for_numbers(agent, good)
    agent.wait_for_rows("SELECT count(*) FROM freshet.dead_letters", [[13]])


@pytest.mark.parametrize("columns", ["s INT, n AS s", "s STRING, n AS CAST(s AS INT)"])
def test_on_error_fail_stops_at_the_message(agent, kafka, topic, columns):
    kafka.produce(topic, [{"s": text} for text in ["0", "1", "pear", "3"]])
    agent.start(kafka_table(kafka, topic, {"on-error": "fail"}, columns))
    error = wait_for_state(agent, "FAILED")
    assert f"{topic}-0@2" in error
    assert "pear" in error
    wait_for_numbers(agent, [0, 1])
    assert agent.value("SELECT position FROM freshet.sources") == 2
    agent.sql("ALTER TABLE t SET ('on-error' = 'dead-letter')")
    wait_for_numbers(agent, [0, 1, 3])
    assert agent.value("SELECT count(*) FROM freshet.dead_letters") == 1


def test_suspend_resume_and_seek(agent, kafka, topic, tmp_path):
    produce_timed(kafka, topic, range(10))
    agent.start(kafka_table(kafka, topic))
    wait_for_numbers(agent, range(10))
    (tmp_path / "extra.json").write_text('{"n": -1}')
    agent.cli("load", "t", tmp_path / "extra.json")
    with pytest.raises(SqlError, match=r"REPLACE ROWS.*KEEP ROWS"):
        agent.sql("ALTER TABLE t SEEK TO EARLIEST")
    with pytest.raises(SqlError, match=r"no offset 11.*from 0 to 10"):
        agent.sql("ALTER TABLE t SEEK TO OFFSETS 'partition:0,offset:11'")
    agent.sql("ALTER TABLE t SEEK TO OFFSETS 'partition:0,offset:8' KEEP ROWS")
    wait_for_numbers(agent, [-1, *range(10), 8, 9])

    agent.sql("ALTER TABLE t SUSPEND")
    agent.sql("ALTER TABLE t SEEK TO TIMESTAMP '2023-11-14 22:13:26' REPLACE ROWS")
    produce_timed(kafka, topic, [10, 11])
    agent.restart()
    assert agent.sql("SELECT state, position FROM freshet.sources") == [["SUSPENDED", 6]]
    wait_for_numbers(agent, range(-1, 6))
    agent.sql("ALTER TABLE t RESUME")
    wait_for_numbers(agent, range(-1, 12))

    agent.sql("ALTER TABLE t SUSPEND")
    produce_timed(kafka, topic, [12])
    agent.sql("ALTER TABLE t SEEK TO LATEST")
    agent.sql("ALTER TABLE t RESUME")
    produce_timed(kafka, topic, [13])
    wait_for_numbers(agent, [*range(-1, 12), 13])


def test_replace_rows_is_exact_in_a_large_load_of_several_partitions(agent, kafka):
    topic = kafka.create_topic(partitions=3)
    for partition in range(3):
        kafka.produce(
            topic,
            (f'{{"n":{n}}}' for n in range(50_000)),
            {"compression.type": "lz4"},
            partition=partition,
        )
    agent.catch_up(kafka_table(kafka, topic, columns="n INT, p INT METADATA FROM 'partition'"))
    offsets = "partition:0,offset:12345;partition:2,offset:49999"
    agent.cli("sql", "-c", f"ALTER TABLE t SEEK TO OFFSETS '{offsets}' REPLACE ROWS")
    assert stored(agent, "SELECT p, count(*), max(n) FROM t GROUP BY p ORDER BY p") == [
        "0,12345,12344",
        "1,50000,49999",
        "2,49999,49998",
    ]


def test_altering_a_table_keeps_its_position_and_a_replay_moves_what_now_passes(
    agent, kafka, topic
):
    messages = [{"n": 0, "v": 1}, {"n": 1, "v": "pear"}, {"n": 2, "v": "fig"}, {"n": "x"}]
    kafka.produce(topic, messages, headers=[("h", b"kept")])
    agent.start(kafka_table(kafka, topic, columns="n INT, v INT, nobody INT"))
    agent.wait_for_rows("SELECT count(*) FROM freshet.dead_letters", [[3]])
    wait_until(lambda: "nobody" in agent.cli("status").stdout, "status to name the unseen column")
    agent.sql("ALTER TABLE t DROP COLUMN v")
    agent.sql("ALTER TABLE t ADD COLUMN v STRING")
    agent.sql("ALTER TABLE t ADD COLUMN o BIGINT METADATA FROM 'offset'")
    agent.sql("ALTER TABLE t ADD COLUMN h MAP<STRING, STRING> METADATA FROM 'headers'")
    kafka.produce(topic, [{"n": 4, "v": "plum"}])
    wait_for_numbers(agent, [0, 4])

    agent.sql("REPLAY DEAD LETTERS FOR t WHERE reason LIKE '%fig%'")
    wait_for_numbers(agent, [0, 2, 4])
    [before] = agent.sql(
        'SELECT position, received_at FROM freshet.dead_letters WHERE "offset" = 3'
    )
    for _ in range(2):
        agent.sql("REPLAY DEAD LETTERS FOR t")
        assert agent.sql("SELECT n, v, o, h['h'] FROM t ORDER BY n") == [
            [0, None, None, None],
            [1, "pear", 1, "kept"],
            [2, "fig", 2, "kept"],
            [4, "plum", 4, None],
        ]
        assert agent.sql("SELECT position, received_at FROM freshet.dead_letters") == [before]


def test_dead_letters_expire(agent, kafka, topic):
    kafka.produce(topic, ["bad"])
    agent.start(kafka_table(kafka, topic), kafka_table(kafka, topic, name="kept"))
    names = "SELECT table_name FROM freshet.dead_letters ORDER BY 1"
    agent.wait_for_rows(names, [["kept"], ["t"]])
    agent.sql("ALTER TABLE t SET ('dead-letters.retention' = '1 s')")
    agent.wait_for_rows(names, [["kept"]])


def test_an_idle_source_stays_fresh_and_writes_nothing(agent, kafka, topic):
    kafka.produce(topic, [{"n": 1, "at": "2020-01-01 00:00:10"}])
    columns = "n INT, `at` TIMESTAMP(3), WATERMARK FOR `at` AS `at` - INTERVAL '10' SECOND"
    agent.start(kafka_table(kafka, topic, columns=columns))
    wait_for_numbers(agent, [1])
    lag = agent.metrics().value("freshet_event_time_lag_seconds", table="t")
    assert lag == pytest.approx(time.time() - 1_577_836_800, abs=15)

    def files():
        paths = [agent.database_file, *agent.data.glob(f"{agent.database_file.name}.*")]
        return {path.name: path.stat().st_mtime_ns for path in paths}

    def is_quiet_for_two_probes():
        before, until = files(), time.time() + 1.5
        wait_until(
            lambda: agent.metrics().value("freshet_data_timestamp_seconds", table="t") > until,
            "probes",
        )
        return files() == before

    wait_until(is_quiet_for_two_probes, "an idle source to write nothing", timeout=20)


@pytest.mark.parametrize(
    "readers",
    [
        "SET 'job.target-lag' = '200 ms'; INSERT INTO copy SELECT n FROM t",
        "SET 'job.target-lag' = '1 min'; INSERT INTO copy SELECT n FROM t;"
        " CREATE DYNAMIC TABLE total TARGET_LAG = '200 ms' AS SELECT sum(n) AS n FROM copy",
    ],
    ids=["its own", "its target's reader's"],
)
def test_a_source_is_probed_often_enough_for_a_jobs_lag(agent, kafka, topic, readers):
    kafka.produce(topic, [{"n": 1}])
    agent.start(kafka_table(kafka, topic), f"CREATE TABLE copy (n INT); {readers}")
    wait_for_numbers(agent, [1])
    stamps = set()

    def has_probed_ten_times_in_three_seconds():
        stamps.add(agent.metrics().value("freshet_data_timestamp_seconds", table="t"))
        return sum(stamp > max(stamps) - 3 for stamp in stamps) >= 10

    wait_until(has_probed_ten_times_in_three_seconds, "frequent probes", timeout=30)


def test_key_fields(agent, kafka, topic):
    kafka.produce(topic, [{"id": 7, "n": 1}], key='{"id": 70}')
    kafka.produce(topic, [{"n": 2}], key='{"id": 80}')
    kafka.produce(topic, [{"n": 3}])
    kafka.produce(topic, [{"n": 4}], key='{"id": "pear"}')
    keyed = {"key.format": "json", "key.fields": "id"}
    prefixed = {
        **keyed,
        "key.fields": "k_id",
        "key.fields-prefix": "k_",
        "value.fields-include": "EXCEPT_KEY",
    }
    agent.start(
        kafka_table(kafka, topic, keyed, "id INT, n INT"),
        kafka_table(kafka, topic, prefixed, "k_id INT, id INT, n INT", "prefixed"),
        kafka_table(
            kafka, topic, {"key.format": "raw", "key.fields": "k"}, "k STRING, n INT", "plain"
        ),
    )
    agent.wait_for_rows("SELECT id, n FROM t ORDER BY n", [[7, 1], [80, 2], [None, 3]])
    agent.wait_for_rows(
        "SELECT k_id, id FROM prefixed ORDER BY n", [[70, 7], [80, None], [None, None]]
    )
    agent.wait_for_rows("SELECT k FROM plain WHERE n = 2", [['{"id": 80}']])
    agent.wait_for_rows(
        "SELECT count(*) FROM freshet.dead_letters WHERE reason LIKE 'the key%pear%'", [[2]]
    )


def test_every_codec_and_a_message_larger_than_a_fetch(agent, kafka, topic):
    for n, codec in enumerate(["gzip", "snappy", "lz4", "zstd"]):
        kafka.produce(topic, [{"n": n, "s": "a" * 1000}], {"compression.type": codec})
    kafka.produce(topic, [{"n": 4, "s": "b" * (12 << 20)}, {"n": 5, "s": ""}])
    agent.catch_up(kafka_table(kafka, topic, columns="n INT, s STRING"))
    assert stored(agent, "SELECT length(s) FROM t ORDER BY n") == [
        *["1000"] * 4,
        str(12 << 20),
        "0",
    ]


def test_a_position_follows_its_table_through_rename_undrop_and_replace(agent, kafka, topic):
    kafka.produce(topic, [{"n": 1}, "bad"])
    agent.start(kafka_table(kafka, topic))
    letters = "SELECT table_name FROM freshet.dead_letters"
    agent.wait_for_rows(letters, [["t"]])
    agent.sql("ALTER TABLE t RENAME TO u")
    agent.sql("DROP TABLE u")
    assert agent.sql(letters) == agent.sql("SELECT * FROM freshet.sources") == []
    kafka.produce(topic, numbered([2]))
    agent.sql("UNDROP TABLE u")
    wait_for_numbers(agent, [1, 2], "u")
    assert agent.sql(letters) == [["u"]]
    agent.sql("DELETE FROM u WHERE n = 1")
    again = kafka_table(kafka, topic, columns="n BIGINT", name="u")
    agent.sql(again.replace("CREATE", "CREATE OR REPLACE").replace(";", " FORCE"))
    wait_for_numbers(agent, [1, 2], "u")
    agent.wait_for_rows(letters, [["u"]])


def test_statements_under_constant_traffic_lose_and_repeat_nothing(agent, kafka):
    topic, done, sent = kafka.create_topic(partitions=2), threading.Event(), []

    def produce():
        producer = kafka.producer({"linger.ms": 1})
        while not done.wait(0.002):
            n = len(sent)
            producer.produce(topic, json.dumps({"n": n, "a": -n, "b": 2 * n}), partition=n % 2)
            # Counted once the broker has it: SEEK refuses an offset that is still on its way.
            producer.flush()
            sent.append(n)

    total = "CREATE DYNAMIC TABLE total TARGET_LAG = '100 ms' AS SELECT sum(n) AS s FROM t;"
    agent.start(kafka_table(kafka, topic, columns="a INT, n INT"), total)
    traffic = threading.Thread(target=produce)
    traffic.start()
    changes = [
        "DROP COLUMN a",
        "ADD COLUMN b INT",
        "SUSPEND",
        "RESUME",
        "SEEK TO OFFSETS 'partition:1,offset:1' REPLACE ROWS",
        "ADD COLUMN a INT",
        "SET ('on-error' = 'fail')",
    ]
    try:
        for change in changes:
            enough = len(sent) + 40
            wait_until(lambda enough=enough: len(sent) > enough, "more traffic")
            agent.sql(f"ALTER TABLE t {change}")
    finally:
        done.set()
        traffic.join()
    agent.sql("REFRESH DYNAMIC TABLE total")
    assert agent.sql("SELECT n FROM t ORDER BY n") == [[n] for n in sent]
    assert agent.value("SELECT count(*) FROM t WHERE a <> -n OR b <> 2 * n") == 0
    assert agent.value("SELECT s::BIGINT FROM total") == sum(sent)


def test_no_commit_of_wide_rows_spills_over_a_row_group(agent, kafka, topic):
    """One that did would be compressed twice. It takes the path of stamped rows too."""
    count, text = 400_000, "x" * 100
    kafka.produce(topic, (f'{{"n":{n},"text":"{text}"}}' for n in range(count)))
    columns = """n BIGINT, text STRING, stamp AS make_timestamp(n * 1000000),
                 WATERMARK FOR stamp AS stamp"""
    agent.catch_up(kafka_table(kafka, topic, columns=columns), flags=["--memory", "2GB"])
    totals = "SELECT count(*), sum(n), count(DISTINCT n), max(epoch(stamp))::BIGINT FROM t"
    assert stored(agent, totals) == [f"{count},{count * (count - 1) // 2},{count},{count - 1}"]
    added = [int(line.split(",")[4] or 0) for line in stored(agent, "DESC HISTORY t")]
    assert sum(added) == count
    assert max(added) <= 122_880
