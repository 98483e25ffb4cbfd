"""The kafka and upsert-kafka sinks, on a real broker, read by confluent-kafka."""

import json
import shutil
from itertools import count

import pytest

from support.agent import SqlError
from support.background import repeating
from support.relay import Relay
from support.sinks import QUICK_JOBS, copying, deliver, wait_for_failure
from support.sources import kafka_table, numbered, raw_table
from support.wait import wait_equal, wait_until


def sink(kafka, topic, **more):
    place = {"topic": topic, "properties.bootstrap.servers": kafka.brokers}
    return {"connector": "kafka", "format": "json", **place, **more}


def values(kafka, topic):
    return [json.loads(record.value()) for record in kafka.consume(topic)]


def wait_for_numbers(kafka, topic, numbers):
    """A commit is answered before its markers are written, so a reader sees it a moment later."""
    wait_equal(lambda: values(kafka, topic), numbered(numbers))


def test_upserts_are_keyed_and_a_delete_is_a_tombstone(agent, kafka, topic):
    formats = {"format": None, "key.format": "json", "value.format": "json"}
    agent.start(
        copying(
            "k STRING PRIMARY KEY, n INT", sink(kafka, topic, connector="upsert-kafka") | formats
        )
    )
    deliver(agent, "INSERT INTO src VALUES ('a', 1), ('b', 2)")
    deliver(agent, "UPDATE src SET n = 3 WHERE k = 'a'")
    deliver(agent, "DELETE FROM src WHERE k = 'b'")
    wait_equal(
        lambda: [(record.key(), record.value()) for record in kafka.consume(topic)],
        [
            (b'{"k":"a"}', b'{"k":"a","n":1}'),
            (b'{"k":"b"}', b'{"k":"b","n":2}'),
            (b'{"k":"a"}', b'{"k":"a","n":3}'),
            (b'{"k":"b"}', None),
        ],
    )


def test_metadata_columns_choose_the_topic_the_time_and_the_headers(agent, kafka, topic):
    other = kafka.create_topic()
    columns = """n INT, topic STRING METADATA, `timestamp` TIMESTAMP_LTZ(3) METADATA,
                 headers MAP<STRING, BYTES> METADATA, `offset` BIGINT METADATA VIRTUAL"""
    agent.start(raw_table(columns, sink(kafka, f"{topic};{other}", role="sink"), "out"))
    agent.sql(
        f"""INSERT INTO out VALUES (1, '{topic}', '1970-01-02Z', MAP {{'h': 'v'::BLOB}}),
                                         (2, '{other}', NULL, NULL)""".replace(
            "02Z", "02 00:00:00Z"
        )
    )
    [first] = wait_until(lambda: kafka.consume(topic), "the first message")
    assert (first.value(), first.timestamp()[1]) == (b'{"n":1}', 86_400_000)
    assert first.headers() == [("h", b"v")]
    wait_for_numbers(kafka, other, [2])


def test_an_updating_query_is_refused_by_an_append_only_sink_with_the_mend(agent, kafka, topic):
    agent.start("CREATE TABLE src (k INT);" + raw_table("k INT, n BIGINT", sink(kafka, topic)))
    with pytest.raises(SqlError, match="takes only appends") as refusal:
        agent.sql("CREATE JOB j AS INSERT INTO t SELECT k, count(*) FROM src GROUP BY k")
    assert "upsert-kafka" in refusal.value.hint


def test_a_sink_that_is_down_holds_its_changes_looks_stale_and_stops_nothing_else(
    agent, kafka, topic
):
    late, prompt = kafka.create_topic(), kafka.create_topic()
    with Relay(kafka.brokers) as relay:
        relay.cut()
        agent.start(
            QUICK_JOBS
            + kafka_table(kafka, topic)
            + raw_table(
                "n INT", sink(kafka, late) | {"properties.bootstrap.servers": relay.address}, "a"
            )
            + raw_table("n INT", sink(kafka, prompt), "b")
            + """CREATE JOB j AS INSERT INTO a SELECT n FROM t;
                 CREATE JOB other AS INSERT INTO b SELECT n FROM t;
                 CREATE DYNAMIC TABLE total TARGET_LAG = '1 second' AS SELECT sum(n) FROM t;"""
        )
        kafka.produce(topic, numbered(range(100)))
        assert relay.address in wait_for_failure(agent)
        wait_for_numbers(kafka, prompt, range(100))
        agent.wait_for_rows("FROM total", [[4950]])
        agent.restart()
        agent.wait_for_rows("SELECT pending_rows FROM freshet.jobs ORDER BY name", [[100], [0]])

        def freshness(table):
            return agent.metrics().value("freshet_freshness_seconds", table=table)

        wait_until(lambda: freshness("a") > 3 > freshness("b"), "only the one sink to be stale")
        relay.mend()
        deliver(agent)
        wait_for_numbers(kafka, late, range(100))
        wait_until(lambda: freshness("a") < 3, "the sink to be fresh")


def test_a_broker_that_dies_under_traffic_gets_each_row_once_when_it_is_back(agent, request, sized):
    if sized(True, False):
        pytest.skip("a broker of its own is started only with --long")
    kafka = request.getfixturevalue("own_kafka")
    topic, numbers = kafka.create_topic(), count()
    agent.start(copying("n INT", sink(kafka, topic)))
    with repeating(lambda: agent.sql("INSERT INTO src VALUES (?)", next(numbers)), pause=0.02):
        wait_until(lambda: len(values(kafka, topic)) > 10, "some deliveries")
        kafka.kill()
        assert kafka.brokers in wait_for_failure(agent)  # most often while it sends its marker
        kafka.start()
    agent.wait_for_rows("SELECT state, pending_rows FROM freshet.jobs", [["RUNNING", 0]])
    deliver(agent)
    wait_for_numbers(kafka, topic, range(next(numbers)))


def test_a_topic_that_is_made_anew_stops_the_sink_until_it_is_told_to_go_on(agent, kafka, topic):
    agent.start(copying("n INT", sink(kafka, topic)))
    deliver(agent, "INSERT INTO src VALUES (1)")
    agent.stop()
    kafka.delete_topic(topic)
    kafka.create_topic(topic)
    agent.restart()
    agent.sql("INSERT INTO src VALUES (2)")
    failure = wait_for_failure(agent)
    assert "marker of what was delivered is missing" in failure
    assert "'sink.on-missing-marker' = 'continue'" in failure
    deliver(agent, "ALTER TABLE out SET ('sink.on-missing-marker' = 'continue')")
    wait_for_numbers(kafka, topic, [2])


def test_an_older_copy_of_the_data_directory_sends_nothing_again(agent, kafka, topic, tmp_path):
    agent.start(copying("n INT", sink(kafka, topic)))
    deliver(agent, "INSERT INTO src VALUES (1)")
    agent.stop()
    shutil.copytree(agent.data, tmp_path / "copy")
    agent.restart()
    deliver(agent, "INSERT INTO src VALUES (2)")
    agent.stop()
    shutil.rmtree(agent.data)
    shutil.copytree(tmp_path / "copy", agent.data)
    agent.restart()
    agent.sql("INSERT INTO src VALUES (2), (3)")
    assert "RESYNC" in wait_for_failure(agent)
    wait_for_numbers(kafka, topic, [1, 2])


def test_a_message_that_is_too_large_shows_none_of_its_range(agent, kafka):
    topic = kafka.create_topic(config={"max.message.bytes": "2000"})
    agent.start(copying("n INT, padding STRING", sink(kafka, topic)))
    agent.sql("INSERT INTO src VALUES (1, ''), (2, repeat('x', 5000))")
    assert "max.message.bytes" in wait_for_failure(agent)
    assert values(kafka, topic) == []


def test_at_least_once_needs_no_transaction(agent, kafka, topic):
    options = sink(kafka, topic) | {"sink.delivery-guarantee": "at-least-once"}
    agent.start(copying("n INT", options))
    deliver(agent, "INSERT INTO src VALUES (1), (2)")
    assert values(kafka, topic) == numbered([1, 2])
    assert kafka.end_offsets(topic) == [2]  # a transaction would have left a marker
