"""What goes wrong between a topic and a table, against a real broker."""

import shutil
import time
import uuid

import psutil
import pytest
from confluent_kafka import Consumer, Producer, TopicPartition

from support.agent import SqlError
from support.process import free_port
from support.sources import kafka_table, numbered, stored, wait_for_numbers, wait_for_state
from support.wait import wait_equal, wait_until

DEAD = 'SELECT "offset", decode(payload) FROM freshet.dead_letters ORDER BY 1'


def freshness(agent):
    return agent.metrics().values("freshet_freshness_seconds", table="t")


def transactional(kafka):
    producer = kafka.producer({"transactional.id": uuid.uuid4().hex})
    producer.init_transactions(90)
    return producer


def send_in_transaction(producer, topic, numbers):
    producer.begin_transaction()
    for number in numbers:
        producer.produce(topic, f'{{"n": {number}}}')
    producer.flush()


def test_a_restored_copy_resumes_from_its_own_offset_not_the_groups(agent, kafka, topic, tmp_path):
    group = uuid.uuid4().hex
    script = kafka_table(kafka, topic, {"properties.group.id": group})
    kafka.produce(topic, numbered(range(1, 51)))
    agent.catch_up(script)
    shutil.copytree(agent.data, tmp_path / "copy")
    kafka.produce(topic, numbered(range(51, 101)))
    agent.start(script)
    monitor = Consumer({**kafka.client_settings(), "group.id": group})
    wait_equal(lambda: monitor.committed([TopicPartition(topic, 0)], 90)[0].offset, 100)
    monitor.close()
    agent.stop()

    shutil.rmtree(agent.data)
    shutil.copytree(tmp_path / "copy", agent.data)
    agent.catch_up(script)
    assert stored(agent, "SELECT count(*), count(DISTINCT n), sum(n) FROM t") == ["100,100,5050"]


def test_expired_offsets_stop_the_source_until_a_seek_counts_them(agent, kafka, topic):
    script = kafka_table(kafka, topic)
    kafka.produce(topic, numbered(range(10)))
    agent.catch_up(script)
    kafka.produce(topic, numbered(range(10, 30)))
    kafka.delete_records(topic, 20)
    assert f"10-19 of {topic}-0" in agent.catch_up(script, code=1).stderr

    agent.start(script)
    assert "SEEK TO OFFSETS 'partition:0,offset:20'" in wait_for_state(agent, "FAILED")
    assert agent.metrics().value("freshet_source_up", table="t") == 0
    agent.sql("ALTER TABLE t SEEK TO OFFSETS 'partition:0,offset:20'")
    wait_for_numbers(agent, [*range(10), *range(20, 30)])
    agent.wait_for_rows(
        "SELECT position, lost_messages, state FROM freshet.sources", [[30, 10, "RUNNING"]]
    )


@pytest.mark.parametrize("count", [3, 10, 15])
def test_a_topic_recreated_while_stopped_is_noticed(agent, kafka, topic, count):
    kafka.produce(topic, numbered(range(10)))
    agent.catch_up(script := kafka_table(kafka, topic))
    kafka.delete_topic(topic)
    kafka.create_topic(topic)
    kafka.produce(topic, numbered(range(100, 100 + count)))
    failure = agent.catch_up(script, code=1).stderr
    assert "re-created" in failure
    assert "SEEK" in failure

    agent.start(script)
    wait_for_state(agent, "FAILED")
    wait_for_numbers(agent, range(10))
    agent.sql("ALTER TABLE t SEEK TO EARLIEST KEEP ROWS")
    wait_for_numbers(agent, [*range(10), *range(100, 100 + count)])
    # The old rows' offsets belong to the old log, so reading the new one again leaves them be.
    agent.sql("ALTER TABLE t SEEK TO EARLIEST REPLACE ROWS")
    wait_for_numbers(agent, [*range(10), *range(100, 100 + count)])


@pytest.mark.parametrize("between_two_looks", [False, True])
def test_a_topic_recreated_under_a_running_source_is_noticed(
    agent, kafka, topic, between_two_looks
):
    kafka.produce(topic, numbered(range(10)))
    agent.start(kafka_table(kafka, topic))
    wait_for_numbers(agent, range(10))
    process = psutil.Process(agent.pid)
    if between_two_looks:
        process.suspend()
    kafka.delete_topic(topic)
    kafka.create_topic(topic)
    kafka.produce(topic, numbered(range(100, 115)))
    process.resume()
    assert "re-created" in wait_for_state(agent, "FAILED")
    agent.restart()
    assert "re-created" in wait_for_state(agent, "FAILED")
    agent.sql("ALTER TABLE t SEEK TO EARLIEST REPLACE ROWS")
    wait_for_numbers(agent, range(100, 115))


def test_another_cluster_is_not_read_at_the_old_offsets(agent, kafka, topic):
    other = Producer({"test.mock.num.brokers": 1, "log_level": 0})
    [broker] = other.list_topics(timeout=90).brokers.values()
    for number in range(100, 115):
        other.produce(topic, f'{{"n": {number}}}', partition=0)
    other.flush()
    kafka.produce(topic, numbered(range(10)))
    agent.start(kafka_table(kafka, topic))
    wait_for_numbers(agent, range(10))

    move = "ALTER TABLE t SET ('properties.bootstrap.servers' = '{}')"
    agent.sql(move.format(f"127.0.0.1:{broker.port}"))
    assert "another Kafka cluster" in wait_for_state(agent, "FAILED")
    agent.sql(move.format(kafka.brokers))
    kafka.produce(topic, numbered([10]))
    wait_for_numbers(agent, range(11))
    agent.sql(move.format(f"127.0.0.1:{broker.port}"))
    agent.sql("ALTER TABLE t SEEK TO EARLIEST KEEP ROWS")
    wait_for_numbers(agent, [*range(11), *range(100, 115)])


def test_later_partitions_start_at_their_beginning(agent, kafka, topic):
    kafka.produce(topic, numbered([-1]))
    agent.start(kafka_table(kafka, topic, {"scan.startup.mode": "latest-offset"}))
    kafka.grow_topic(topic, 2)
    kafka.produce(topic, numbered(range(5)), partition=1)
    wait_for_numbers(agent, range(5))
    agent.stop()
    kafka.grow_topic(topic, 3)
    kafka.produce(topic, numbered(range(5, 10)), partition=2)
    agent.restart()
    wait_for_numbers(agent, range(10))
    agent.wait_for_rows(
        "SELECT partition, position FROM freshet.sources ORDER BY 1", [["0", 1], ["1", 5], ["2", 5]]
    )


def test_transaction_markers_and_aborted_messages_leave_no_lag(agent, kafka, topic):
    producer = transactional(kafka)
    send_in_transaction(producer, topic, [1, 2, 3])
    producer.commit_transaction()
    send_in_transaction(producer, topic, [4, 5])
    producer.abort_transaction()
    agent.start(script := kafka_table(kafka, topic))
    agent.wait_for_rows("SELECT position, lag_messages FROM freshet.sources", [[7, 0]])
    wait_for_numbers(agent, [1, 2, 3])
    quiet_since = time.time()
    wait_until(
        lambda: any(
            at > quiet_since
            for at in agent.metrics().values("freshet_data_timestamp_seconds", table="t")
        ),
        "the data timestamp to advance on a quiet topic",
    )
    agent.stop()
    agent.catch_up(script)
    assert stored(agent, "SELECT count(*) FROM t") == ["3"]


def test_freshness_climbs_behind_an_open_transaction(agent, kafka, topic):
    agent.start(kafka_table(kafka, topic))
    wait_until(lambda: freshness(agent), "a data timestamp")
    producer = transactional(kafka)
    send_in_transaction(producer, topic, [1])
    opened_at = time.time()
    kafka.produce(topic, numbered([2]))
    wait_until(lambda: freshness(agent)[0] > 3, "freshness to climb")
    assert agent.metrics().value("freshet_data_timestamp_seconds", table="t") <= opened_at
    assert agent.sql("SELECT lag_messages, (SELECT count(*) FROM t) FROM freshet.sources") == [
        [2, 0]
    ]
    producer.commit_transaction()
    wait_for_numbers(agent, [1, 2])
    wait_until(lambda: freshness(agent)[0] < 3, "freshness to recover")


def test_bad_messages_become_dead_letters_with_the_offset(agent, kafka, topic):
    kafka.produce(
        topic, ['{"n":1}', '{"n":"pear"}', '{"n":', '{"n":4}'], key="k", headers=[("h", b"\xff")]
    )
    agent.start(kafka_table(kafka, topic))
    wait_for_numbers(agent, [1, 4])
    agent.wait_for_rows("SELECT position FROM freshet.sources", [[4]])
    assert agent.metrics().value("freshet_dead_letters_total", table="t") == 2
    agent.kill()
    agent.restart()
    kafka.produce(topic, [b"\xff\x00", None, '{"n":7}'])
    wait_for_numbers(agent, [1, 4, 7])
    assert agent.sql(
        "SELECT table_name, position, hex(payload) FROM freshet.dead_letters ORDER BY 2"
    ) == [
        ["t", f"{topic}-0@1", b'{"n":"pear"}'.hex().upper()],
        ["t", f"{topic}-0@2", b'{"n":'.hex().upper()],
        ["t", f"{topic}-0@4", "FF00"],
        ["t", f"{topic}-0@5", None],
    ]
    [[reason, *rest]] = agent.sql(
        """SELECT reason, decode(key), headers[1].name, hex(headers[1].value)
           FROM freshet.dead_letters WHERE "offset" = 1"""
    )
    assert "pear" in reason
    assert rest == ["k", "h", "FF"]


def test_json_is_checked_beyond_what_is_read(agent, kafka, topic):
    bad = ['{"n":1}{"n":2}', '{"n":1,"unused":tru}', '{"d":12.3.4abc}']
    kafka.produce(topic, [*bad, '{"n":9}'])
    agent.start(kafka_table(kafka, topic, columns="n INT, d DECIMAL(10, 2)"))
    wait_for_numbers(agent, [9])
    assert agent.sql(DEAD) == [[offset, text] for offset, text in enumerate(bad)]


def test_an_unreachable_broker_is_named_and_a_seek_changes_nothing(agent, kafka, topic):
    nowhere = f"127.0.0.1:{free_port()}"
    kafka.produce(topic, numbered([1]))
    agent.start(kafka_table(kafka, topic, {"properties.bootstrap.servers": nowhere}))
    error = wait_for_state(agent, "RETRYING")
    assert nowhere in error
    assert "properties.bootstrap.servers" in error
    with pytest.raises(SqlError, match="cannot reach Kafka"):
        agent.sql("ALTER TABLE t SEEK TO LATEST")
    agent.sql(f"ALTER TABLE t SET ('properties.bootstrap.servers' = '{kafka.brokers}')")
    wait_for_numbers(agent, [1])


def test_a_missing_topic_is_waited_for_and_read_from_its_start(agent, kafka):
    name = f"late-{uuid.uuid4().hex}"
    agent.start(kafka_table(kafka, name, {"scan.startup.mode": "latest-offset"}))
    assert f"topic '{name}' does not exist" in wait_for_state(agent, "RETRYING")
    kafka.create_topic(name)
    kafka.produce(name, numbered([1, 2]))
    wait_for_numbers(agent, [1, 2])
    wait_for_state(agent, "RUNNING")
