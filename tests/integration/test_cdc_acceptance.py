"""Change capture under writers, kills and a restart of the database, on every kind of server."""

import os
import random
import time
from contextlib import contextmanager, suppress

import pytest

from support.background import repeating
from support.cdc import CHUNK_SIZE

pytestmark = pytest.mark.acceptance

KILLS = 20
LAG = "TARGET_LAG = '100 milliseconds'"


@pytest.fixture
def chance():
    seed = int(os.environ.get("FRESHET_TEST_SEED") or random.randrange(10**9))
    print(f"FRESHET_TEST_SEED={seed}")
    return random.Random(seed)


@contextmanager
def writing(database, transaction, pause):
    """Commits `transaction()`'s statements again and again, through outages. Gives a list that
    gets an item for each commit."""
    connection, commits = None, []

    def write():
        nonlocal connection
        try:
            connection = connection or database.connect()
            for statement in ("BEGIN", *transaction(), "COMMIT"):
                connection.cursor().execute(statement)
            commits.append(None)
        except database.errors:
            if connection:
                with suppress(*database.errors):
                    connection.close()
            connection = None

    with repeating(write, pause):
        yield commits
    if connection:
        connection.close()


def test_writers_kills_and_a_restart_leave_each_table_equal_to_its_source(
    database, agent, chance, sized
):
    rows = sized(8000, 1_000_000)
    orders, lines = (
        "id INT PRIMARY KEY, n INT",
        "tag VARCHAR(20), id INT, n INT, PRIMARY KEY (tag, id)",
    )
    database.create_table("orders", orders)
    database.create_table("items", lines)
    database.run(
        f"INSERT INTO orders SELECT 2 * n, n FROM {database.numbers(rows)}",
        "INSERT INTO items SELECT concat('é', n % 50), id, n FROM orders",
    )

    def transaction():
        key, other = chance.randrange(2 * rows), chance.randrange(2 * rows)
        tag, near = f"'é{key // 2 % 50}'", f"BETWEEN {key} AND {key + 900}"
        return chance.choice(
            [
                [f"UPDATE orders SET n = n + 1 WHERE id BETWEEN {key} AND {key + 40}"],
                [f"DELETE FROM orders WHERE id = {key}", f"INSERT INTO orders VALUES ({key}, 0)"],
                [
                    f"DELETE FROM orders WHERE id = {other}",
                    f"UPDATE orders SET id = {other} WHERE id = {key}",
                ],
                [f"UPDATE items SET n = n + 1 WHERE tag = {tag} AND id {near}"],
                [f"UPDATE items SET tag = 'é{other % 50}' WHERE tag = {tag} AND id = {key}"],
                [
                    f"DELETE FROM items WHERE tag = {tag} AND id = {key}",
                    f"INSERT INTO items VALUES ({tag}, {2 * rows + chance.randrange(10**9)}, 0)",
                ],
            ]
        )

    def progress():
        """How many rows the snapshots have read, and whether one is under way."""
        assert database.blocked_by_freshet() == 0
        metrics = agent.metrics()
        read = metrics.values("freshet_source_snapshot_rows")
        return read, any(metrics.values("freshet_source_snapshotting"))

    def has_moved_on(before):
        now = progress()
        return now != before or not now[1]

    options = {CHUNK_SIZE: sized(4, 200)}
    script = database.captured("orders", orders, options) + database.captured(
        "items", lines, options
    )
    script += f"CREATE DYNAMIC TABLE totals {LAG} AS SELECT count(*) AS c, sum(n) AS n FROM orders"
    kills_in_snapshot, outage = 0, chance.randrange(1, 4)
    with (
        writing(database, transaction, 0.01) as commits,
        writing(database, transaction, 0.01),
    ):
        agent.start(script)
        for kill in range(KILLS):
            if kill == outage:
                database.server.stop()
                database.server.start()
            if kill % 2 == 0:  # or else it comes as the source starts
                before = progress()
                agent.wait_until(lambda before=before: has_moved_on(before), "more chunks")
            time.sleep(chance.uniform(0, sized(0.2, 2)))
            read, is_under_way = progress()
            kills_in_snapshot += is_under_way and sum(read) > 0
            agent.kill()
            agent.restart()
        agent.wait_until(lambda: not progress()[1], "the snapshot to end", timeout=500)
    print(f"{len(commits)} commits a writer; {kills_in_snapshot} kills amid the snapshot")
    assert kills_in_snapshot >= 1 and len(commits) > 100

    agent.sql("REFRESH DYNAMIC TABLE totals")
    for query in ("SELECT id, n FROM orders", "SELECT tag, id, n FROM items"):
        assert sorted(agent.sql(query)) == sorted(database.run(query))
    assert agent.sql("FROM totals") == database.run("SELECT count(*), sum(n) FROM orders")


def test_money_moved_between_two_tables_never_shows_another_sum(database, agent, chance, sized):
    accounts, columns = sized(3000, 200_000), "id INT PRIMARY KEY, cents BIGINT"
    for name in ("checking", "savings"):
        database.create_table(name, columns)
        database.run(f"INSERT INTO {name} SELECT n, 100 FROM {database.numbers(accounts)}")
    total = 200 * accounts

    def transfer():
        cents = chance.randrange(-50, 50)
        return [
            f"UPDATE {name} SET cents = cents + {change} WHERE id = {chance.randint(1, accounts)}"
            for name, change in (("checking", cents), ("savings", -cents))
        ]

    sums = """SELECT (SELECT sum(cents) FROM checking) AS checking,
                     (SELECT sum(cents) FROM savings) AS savings"""
    script = "".join(
        database.captured(name, columns, {CHUNK_SIZE: 20}) for name in ("checking", "savings")
    )
    script += f"CREATE DYNAMIC TABLE sums {LAG} AS {sums}"
    history = "SELECT DISTINCT checking, savings FROM table_changes('sums', 0) WHERE checking > 0"

    def has_been_refreshed(times):
        seen = len(agent.sql(history))
        assert not seen or sum(agent.sql(sums)[0]) == total
        return seen >= times

    with writing(database, transfer, 0.002), writing(database, transfer, 0.002):
        agent.start(script)
        for times in range(5, sized(16, 301), 5):
            agent.wait_until(lambda times=times: has_been_refreshed(times), "refreshes")
            agent.kill()
            agent.restart()
    agent.sql("REFRESH DYNAMIC TABLE sums")
    assert agent.sql("FROM sums") == database.run(sums)
    assert {checking + savings for checking, savings in agent.sql(history)} == {total}
