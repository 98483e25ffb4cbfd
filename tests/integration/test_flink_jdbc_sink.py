"""A real Flink job's JDBC sink keeps a table here, through the PostgreSQL port."""

import json
import random
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import pytest

from support.pg_port import PG_FLAGS, connect, pg_address
from support.sources import kafka_table, raw_table
from support.wait import wait_equal

pytestmark = pytest.mark.slow

TOKEN = "the-port's-password"
KEYS, BATCH, DROPPED = 2000, 500, 600
COLUMNS = """id BIGINT, born DATE, seen TIMESTAMP(6), word STRING, price DECIMAL(20, 4),
    excluded BOOLEAN, small SMALLINT, ratio DOUBLE, part FLOAT, clock TIME"""
KEYED = f"{COLUMNS}, PRIMARY KEY (id, born, seen) NOT ENFORCED"


def new_row(number, chance):
    key = [number, date(1969, 12, 1) + timedelta(number % 90)]
    key += [datetime(2026, 3, 29, 1, 59, 59) + timedelta(microseconds=number * 1001)]
    if chance.random() < 0.1:
        return key + [None] * 7
    return [
        *key,
        chance.choice(["", "it's", "世界 😀", "a\\b\n$1 ?", "'); DROP TABLE t; --"]),
        Decimal(chance.randrange(-(10**19), 10**19)) / 10**4,
        chance.random() < 0.5,
        chance.randrange(-(2**15), 2**15),
        chance.random() * 10.0 ** chance.randrange(-300, 300),
        chance.randrange(1000) / 8,
        time(chance.randrange(24), 59, 1),
    ]


def change(before, after):
    names = "id born seen word price excluded small ratio part clock".split()
    images = [row and dict(zip(names, row, strict=True)) for row in (before, after)]
    operation = "u" if before and after else "d" if before else "c"
    return json.dumps({"before": images[0], "after": images[1], "op": operation}, default=str)


def changes(table, chance, count):
    """Inserts, updates and deletes, which are also made to `table`."""
    for _ in range(count):
        number = chance.randrange(KEYS)
        before = table.pop(number, None)
        if not before or chance.random() < 0.6:
            table[number] = new_row(number, chance)
        yield change(before, table.get(number))


def test_upserts_and_deletes_arrive_in_shared_commits(flink, agent, kafka, topic):
    agent.start(
        f"""CREATE TABLE t ({KEYED});
            CREATE DYNAMIC TABLE total TARGET_LAG = '1 second' AS
            SELECT count(*) AS n, sum(price) AS price FROM t;""",
        flags=[*PG_FLAGS, "--token", TOKEN],
    )
    sink = {
        "connector": "jdbc",
        "url": f"jdbc:postgresql://{pg_address(agent)}/freshet",
        "table-name": "t",
        "username": "flink",
        "password": TOKEN,
        "sink.buffer-flush.max-rows": BATCH,
        "sink.buffer-flush.interval": 0,  # else a slow machine makes small batches
    }
    reading = {"format": "debezium-json", "scan.startup.mode": "earliest-offset"}
    table, chance = {}, random.Random(9)
    kafka.produce(topic, changes(table, chance, 5000))
    job = flink.run_in_client(f"""
        SET 'execution.checkpointing.interval' = '3 s';
        {kafka_table(kafka, topic, reading, KEYED, "changes")}
        {raw_table(KEYED, sink, "here")}
        INSERT INTO here SELECT * FROM changes;""")

    with connect(agent, password=TOKEN) as db:

        def rows(query):
            return [list(row) for row in db.execute(query)]

        def assert_equal():
            def differences():
                assert job.failures() == []
                found = {row[0]: row for row in rows("FROM t")}
                both = [(found.get(n), table.get(n)) for n in range(KEYS)]
                return [pair for pair in both if pair[0] != pair[1]]

            job.wait_for_checkpoint()
            wait_equal(differences, [], 300)
            total = sum(row[4] for row in table.values() if row[4] is not None)
            wait_equal(lambda: rows("FROM total"), [[len(table), total]])

        assert_equal()
        kafka.produce(topic, [change(table.pop(n), None) for n in list(table)[:DROPPED]])
        assert_equal()
        [[written, deleted, commits]] = rows("""
            SELECT count(*) FILTER (__change_type IN ('INSERT', 'UPDATE_AFTER')),
                   count(*) FILTER (__change_type = 'DELETE'), count(DISTINCT __commit_version)
            FROM table_changes('t', 0)""")
    print(f"{written} rows written and {deleted} deleted in {commits} commits")
    assert written > KEYS and deleted >= DROPPED
    assert commits * 30 < written + deleted
