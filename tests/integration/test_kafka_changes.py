"""Topics that update and delete rows by key."""

import json
import random

import pytest

from support.agent import SqlError
from support.sources import kafka_table

KEYED = "id INT, n INT, PRIMARY KEY (id) NOT ENFORCED"
UPSERT = {"connector": "upsert-kafka", "format": None, "key.format": "json", "value.format": "json"}
TOTAL = "CREATE DYNAMIC TABLE total TARGET_LAG = '1 second' AS SELECT count(*) c, sum(n) s FROM t;"
UNCHANGED = "__debezium_unavailable_value"


def test_upserts_and_tombstones_match_a_dict(agent, kafka):
    topic = kafka.create_topic(partitions=3)
    agent.start(kafka_table(kafka, topic, UPSERT, KEYED), TOTAL)
    chance, model, producer = random.Random(1), {}, kafka.producer()
    for _ in range(3):
        for _ in range(2000):
            key, value = chance.randrange(200), chance.choice([None, chance.randrange(5), 7])
            row = None if value is None else json.dumps({"id": key, "n": value})
            producer.produce(topic, row, key=json.dumps({"id": key}))
            model[key] = value
        producer.flush()
        rows = sorted([key, value] for key, value in model.items() if value is not None)
        agent.sql("REFRESH DYNAMIC TABLE total")
        assert agent.sql("SELECT * FROM t ORDER BY id") == rows
        assert agent.sql("SELECT c, s::INT FROM total") == [[len(rows), sum(n for _, n in rows)]]
    agent.sql(f"UPDATE t SET id = -1 WHERE id = {rows[0][0]}")
    agent.sql("ALTER TABLE t SEEK TO EARLIEST REPLACE ROWS")
    agent.sql("REFRESH DYNAMIC TABLE total")
    assert agent.sql("SELECT * FROM t ORDER BY id") == rows


def test_a_plain_topic_into_a_keyed_table_keeps_the_last_row(agent, kafka, topic):
    kafka.produce(topic, [{"id": 1, "n": 1}, {"id": 2, "n": 2}, {"n": 3}, {"id": 1, "n": 4}])
    agent.start(kafka_table(kafka, topic, columns=KEYED))
    agent.wait_for_rows("SELECT * FROM t ORDER BY id", [[1, 4], [2, 2]])
    assert "id" in agent.value('SELECT reason FROM freshet.dead_letters WHERE "offset" = 2')
    with pytest.raises(SqlError, match="could overwrite a newer row"):
        agent.sql("REPLAY DEAD LETTERS FOR t")


def event(operation, before=None, after=None):
    def image(row):
        return row and dict(zip(["id", "n", "body"], row, strict=False))

    return {"op": operation, "before": image(before), "after": image(after)}


@pytest.mark.parametrize("in_one_load", [True, False])
def test_a_change_log_with_key_changes_and_unchanged_columns(agent, kafka, topic, in_one_load):
    text = random.Random(2).randbytes(25_000).hex()
    first = [
        event("c", after=(1, 1, text)),
        event("c", after=(2, 2, None)),
        event("r", after=(3, 3, "c")),
        event("c", after=(4, 4, "d")),
    ]
    second = [
        event("u", after=(1, 10, UNCHANGED)),
        event("u", before=(1,), after=(1, 11, UNCHANGED)),
        event("u", after=(2, 20, UNCHANGED)),
        event("u", before=(3, 3, "c"), after=(30, 3, "c")),
        event("d", before=(4,)),
        None,
        event("u", after=(5, 5, UNCHANGED)),
    ]
    columns = (
        "id INT, n INT NOT NULL, body STRING, size AS length(body), PRIMARY KEY (id) NOT ENFORCED"
    )
    kafka.produce(topic, first + second if in_one_load else first)
    agent.start(kafka_table(kafka, topic, {"format": "debezium-json"}, columns))
    if not in_one_load:
        agent.wait_for_rows("SELECT count(*) FROM t", [[4]])
        kafka.produce(topic, second)
    agent.wait_for_rows(
        "SELECT * FROM t ORDER BY id", [[1, 11, text, 50_000], [2, 20, None, None], [30, 3, "c", 1]]
    )
    agent.wait_for_rows(
        "SELECT \"offset\", reason LIKE '%no earlier value%' FROM freshet.dead_letters",
        [[10, True]],
    )


DEBEZIUM = {"format": "debezium-json"}


def test_a_truncate_empties_the_table_of_what_came_before_it(agent, kafka, topic):
    kafka.produce(topic, [event("c", after=(1, 1)), event("t"), event("c", after=(2, 2))])
    agent.start(kafka_table(kafka, topic, DEBEZIUM, KEYED), TOTAL)
    agent.wait_for_rows("FROM t", [[2, 2]])
    later = [event("c", after=(3, 3)), event("t"), event("c", after=(4, 4)), event("t")]
    kafka.produce(topic, [*later, event("c", after=(5, 5)), event("c", after=(3, 6))])
    agent.wait_for_rows("SELECT c, s::INT FROM total", [[2, 11]])
    kafka.produce(topic, [event("t")])
    agent.wait_for_rows("FROM t", [])
    assert agent.sql("FROM freshet.dead_letters") == []


@pytest.mark.parametrize("on_error", ["dead-letter", "fail"])
def test_a_truncate_among_several_partitions_removes_nothing(agent, kafka, on_error):
    topic = kafka.create_topic(partitions=2)
    kafka.produce(topic, [event("c", after=(1, 1)), event("t")], partition=0)
    agent.start(kafka_table(kafka, topic, DEBEZIUM | {"on-error": on_error}, KEYED))
    reasons = """SELECT reason FROM freshet.dead_letters
                 UNION SELECT last_error FROM freshet.sources WHERE state = 'FAILED'"""
    [[reason]] = agent.wait_until(lambda: agent.sql(reasons), "the truncate to be refused")
    assert "topic of one partition" in reason
    assert agent.sql("FROM t") == [[1, 1]]
