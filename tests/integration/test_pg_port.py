"""Transactions, passwords and limits on the PostgreSQL port, and messages that no driver sends."""

import socket
import struct
from contextlib import ExitStack
from datetime import UTC, date, datetime, time, timedelta
from uuid import UUID

import psycopg
import pytest
from psycopg import errors

from support.agent import BINARY, Agent, freshet
from support.certificates import make_certificates
from support.pg_port import PG_FLAGS, connect, pg_address
from support.wait import wait_until

BANK = """
CREATE OR REPLACE TABLE accounts (id INT PRIMARY KEY, balance INT) FORCE;
CREATE OR REPLACE TABLE moves (amount INT) FORCE;
INSERT INTO accounts VALUES (1, 100), (2, 50);
"""
ACCOUNTS = "FROM accounts ORDER BY id"


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    agent = Agent(tmp_path_factory.mktemp("pg")).start(flags=PG_FLAGS)
    yield agent
    agent.stop()


@pytest.fixture
def bank(running):
    running.sql(BANK)
    return running


def rows(db, query):
    return [list(row) for row in db.execute(query)]


def test_a_transaction_sees_its_own_writes_and_commits_them_together(bank):
    statements = [
        ("UPDATE accounts SET balance = balance - 30 WHERE id = 1", 1),
        ("INSERT INTO accounts VALUES (2, 80), (3, 1), (4, 2)", 3),
        ("DELETE FROM accounts WHERE id IN (2, 3)", 2),
        (
            "INSERT INTO accounts VALUES (1, 5), (5, 5)"
            " ON CONFLICT DO UPDATE SET balance = balance + 1",
            2,
        ),
        ("UPDATE accounts SET id = 6 WHERE id = 5", 1),
        ("INSERT INTO moves SELECT balance FROM accounts", 3),
        ("DELETE FROM moves WHERE amount = 2", 1),
    ]
    after = [[1, 71], [4, 2], [6, 5]]
    for ending, expected in (("ROLLBACK", [[1, 100], [2, 50]]), ("COMMIT", after)):
        with connect(bank) as db:
            db.execute("BEGIN")
            for statement, count in statements:
                assert db.execute(statement).rowcount == count, statement
            assert rows(db, ACCOUNTS) == after
            assert bank.sql(ACCOUNTS) + bank.sql("FROM moves") == [[1, 100], [2, 50]]
            db.execute(ending)
        assert bank.sql(ACCOUNTS) == expected
    assert bank.sql("FROM moves ORDER BY 1") == [[5], [71]]


def test_overwrite_and_truncate_wait_for_the_commit_and_a_hang_up_drops_them(bank):
    db = connect(bank, autocommit=False)
    db.execute("TRUNCATE accounts")
    db.close()
    with connect(bank, autocommit=False) as db:
        db.execute("INSERT OVERWRITE accounts SELECT id + 1, balance FROM accounts")
        assert bank.sql(ACCOUNTS) == [[1, 100], [2, 50]]
    assert bank.sql(ACCOUNTS) == [[2, 100], [3, 50]]


@pytest.mark.parametrize(
    ("mine", "theirs"),
    [
        (
            "UPDATE accounts SET balance = balance + 1",
            "UPDATE accounts SET balance = 7 WHERE id = 2",
        ),
        (
            "INSERT INTO accounts VALUES (3, 1) ON CONFLICT DO NOTHING",
            "INSERT INTO accounts VALUES (3, 7)",
        ),
        ("INSERT INTO accounts VALUES (3, 1)", "ALTER TABLE accounts ADD COLUMN note STRING"),
    ],
)
def test_no_update_is_lost(bank, mine, theirs):
    with connect(bank, autocommit=False) as db:
        db.execute("INSERT INTO moves VALUES (1)")
        db.execute(mine)
        bank.sql(theirs)
        expected = bank.sql(ACCOUNTS)
        with pytest.raises(errors.SerializationFailure):
            db.commit()
    assert (bank.sql(ACCOUNTS), bank.sql("FROM moves")) == (expected, [])


@pytest.mark.parametrize(("level", "seen"), [("READ COMMITTED", 50), ("REPEATABLE READ", 150)])
def test_isolation(bank, level, seen):
    bank.sql("CREATE OR REPLACE VIEW total AS SELECT sum(balance) FROM accounts")
    with connect(bank) as db:
        db.execute(f"BEGIN ISOLATION LEVEL {level}; FROM moves")
        bank.sql("DELETE FROM accounts WHERE id = 1")
        assert rows(db, "FROM total") == [[seen]]
        assert rows(db, "SHOW transaction_isolation") == [[level.lower()]]
        db.execute("COMMIT")
        assert rows(db, "FROM total") == [[50]]
    bank.sql("DROP VIEW total")


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("BEGIN; CREATE TABLE t (n INT)", "autocommit"),
        ("BEGIN; DROP TABLE moves", "take effect at once"),
        ("BEGIN READ ONLY; DELETE FROM accounts", "read-only"),
        ("BEGIN ISOLATION LEVEL SERIALIZABLE; DELETE FROM accounts", "can only read"),
        ("BEGIN; SAVEPOINT s; DELETE FROM accounts; ROLLBACK TO s", "cannot be taken back"),
        ("BEGIN; DELETE FROM accounts; SELECT 1 + 'pear'", "pear"),
    ],
)
def test_what_cannot_be_honoured_fails_the_transaction(bank, script, words):
    with connect(bank) as db:
        with pytest.raises(psycopg.Error, match=words):
            db.execute(script)
        with pytest.raises(errors.InFailedSqlTransaction):
            db.execute("SELECT 1")
        assert db.execute("COMMIT").statusmessage == "ROLLBACK"
    assert bank.sql(ACCOUNTS) == [[1, 100], [2, 50]]
    assert sorted(row[0] for row in bank.sql("SHOW TABLES")) == ["accounts", "moves"]


def test_a_savepoint_gets_past_a_statement_that_failed(bank):
    with connect(bank) as db, db.transaction():
        db.execute("INSERT INTO moves VALUES (1)")
        with pytest.raises(errors.DataException), db.transaction():
            db.execute("INSERT INTO moves VALUES (2), ('pear')")
        db.execute("INSERT INTO moves VALUES (3)")
    assert bank.sql("FROM moves ORDER BY 1") == [[1], [3]]


def test_a_batch_is_one_commit_or_none(bank):
    add = """INSERT INTO accounts VALUES (%s, %s)
        ON CONFLICT (id) DO UPDATE SET balance = balance + excluded.balance"""
    with connect(bank) as db:
        versions = len(bank.sql("DESC HISTORY accounts"))
        with pytest.raises(errors.DataException, match="pear"):
            db.cursor().executemany(add, [(7, "1"), (8, "pear"), (9, "1")])
        cursor = db.cursor()
        cursor.executemany(add, [(1, 1), (3, 1), (1, 1), (3, 1)])
        assert cursor.rowcount == 4
        cursor.executemany("INSERT INTO moves VALUES (%s)", [(n,) for n in range(5000)])
    assert bank.sql(ACCOUNTS) == [[1, 102], [2, 50], [3, 2]]
    assert len(bank.sql("DESC HISTORY accounts")) == versions + 1
    assert bank.sql("SELECT count(*), sum(amount) FROM moves") == [[5000, sum(range(5000))]]


def test_a_long_batch_casts_typed_values_as_a_short_one_does(running):
    """Past 50 rows, the casts of a column are made as one."""
    noon = datetime(2026, 3, 29, 12, 0, 0, 1)
    cases = {  # a column: what is sent, and what is stored if that is not the same
        "small SMALLINT": [-32768],
        "big BIGINT": [-(2**63)],
        "ratio DOUBLE": [-1e-300],
        "whole INT": [2.75, 3],
        "word STRING": [1e3, "1000.0"],
        "born DATE": [noon, noon.date()],
        "seen TIMESTAMP(6)": [noon],
        "midnight TIMESTAMP(6)": [date(1969, 12, 31), datetime(1969, 12, 31)],
        "instant TIMESTAMP_LTZ(6)": [noon.replace(tzinfo=UTC) - timedelta(days=30_000)],
        "clock TIME": [time(23, 59, 59)],
        "id UUID": [UUID(int=7)],
    }
    sent, stored = (tuple(case[end] for case in cases.values()) for end in (0, -1))
    nulls = (None,) * len(cases)
    insert = f"INSERT INTO typed VALUES ({', '.join(['%s'] * len(cases))})"
    with connect(running) as db:
        db.execute(f"CREATE TABLE typed ({', '.join(cases)})")
        db.cursor().executemany(insert, [sent] * 2)
        db.cursor().executemany(insert, [sent] * 60 + [(*sent[:2], *nulls[2:])])
        with pytest.raises(errors.DataException, match="out of range"):
            db.cursor().executemany(insert, [sent] * 60 + [(*sent[:3], 1e30, *sent[4:])])
        found = db.execute("SELECT count(*), * FROM typed GROUP BY ALL ORDER BY 1").fetchall()
        assert found == [(1, *sent[:2], *nulls[2:]), (62, *stored)]
        db.execute("DELETE FROM typed")
        for odd in ("CAST('1' AS FLOAT)", "1"):
            rows = ", ".join(["(CAST('1' AS DOUBLE))", "(CAST('16777217' AS DOUBLE))"] * 30)
            db.execute(f"INSERT INTO typed (whole) VALUES ({odd}), {rows}")
        assert db.execute("SELECT sum(whole) FROM typed").fetchone() == (2 + 60 * 16777218,)
        db.execute("DROP TABLE typed")


def counts_of(cursor):
    return [cursor.rowcount for _ in cursor.results()]


@pytest.mark.parametrize("ending", ["", " AND true"], ids=["together", "one by one"])
def test_each_delete_of_a_batch_has_its_own_count(running, ending):
    stored = [(n % 7, date(2026, 1, 1 + n % 5), n) for n in range(50)] + [(None, None, 50)]
    keys = [(n % 4 * 2, date(2026, 1, 1 + n % 3)) for n in range(9)] + [(None, None)]
    keys += [(n, date(2026, 1, 1)) for n in range(100, 100 if ending else 400)] + keys[:2]
    keys += [(1, date(2026, 1, 2))]
    with connect(running) as db:
        db.execute('CREATE TABLE "odd one" (a INT, "b b" DATE, n INT)')
        cursor = db.cursor()
        cursor.executemany('INSERT INTO "odd one" VALUES (%s, %s, %s)', stored)
        versions, expected = len(running.sql('DESC HISTORY "odd one"')), []
        for key in keys:
            kept = [row for row in stored if None in key or row[:2] != key]
            expected.append(len(stored) - len(kept))
            stored = kept
        assert {0, 1, 2} == set(expected)
        delete = f'DELETE FROM main."odd one" WHERE a = %s /* ; */ AND "b b" = %s{ending};'
        cursor.executemany(delete, keys, returning=True)
        assert counts_of(cursor) == expected
        assert list(db.execute('FROM "odd one" ORDER BY n')) == stored
        assert len(running.sql('DESC HISTORY "odd one"')) == versions + 1
        db.execute('DROP TABLE "odd one"')


def test_a_batch_of_deletes_sees_its_transaction_and_fails_whole(bank):
    delete = "DELETE FROM accounts WHERE id = %s"
    with connect(bank) as db:
        cursor = db.cursor()
        with pytest.raises(errors.DataException, match="pear"):
            cursor.executemany(delete, [("1",), ("pear",), ("2",)])
        with pytest.raises(psycopg.Error, match="missing"):
            cursor.executemany("DELETE FROM accounts WHERE missing = %s", [(1,), (2,)])
        with db.transaction():
            db.execute("INSERT INTO accounts VALUES (3, 0)")
            cursor.executemany(delete, [(3,), (4,), (1,), (3,)], returning=True)
            assert counts_of(cursor) == [1, 0, 1, 0]
            assert bank.sql(ACCOUNTS) == [[1, 100], [2, 50]]
    assert bank.sql(ACCOUNTS) == [[2, 50]]


def test_passwords_tls_and_limits(agent):
    make_certificates(agent.folder)
    tokens = ["--token", "admin", "--read-token", "reader", "--ingest-token", "writer"]
    tls = ["--tls-cert", "server.pem", "--tls-key", "server.key", "--http", "off"]
    arguments = agent.run_arguments(
        [BANK], flags=[*PG_FLAGS, *tokens, *tls, "--max-connections", "2"]
    )
    agent.spawn([BINARY, *arguments])
    agent.wait_until((agent.data / "agent.pg").exists, "the port")
    checked = {"sslmode": "verify-full", "sslrootcert": agent.folder / "ca.pem"}

    def log_in(password, **options):
        def attempt():
            try:
                return connect(agent, password=password, **(options or checked))
            except psycopg.OperationalError as error:
                return None if "already has 2" in str(error) else str(error)

        return wait_until(attempt, "the last connection's place")

    assert "authentication failed" in log_in("admi")
    assert "ingest-only" in log_in("writer")
    assert "only TLS" in log_in("admin", sslmode="disable")
    with ExitStack() as held:
        admin, reader = (held.enter_context(log_in(word)) for word in ("admin", "reader"))
        with pytest.raises(psycopg.OperationalError, match="--max-connections"):
            connect(agent, password="admin", **checked)
        admin.execute("DELETE FROM accounts WHERE id = 2")
        for write in ("DELETE FROM accounts", "COPY accounts FROM STDIN"):
            with pytest.raises(errors.InsufficientPrivilege):
                reader.execute(write)
        assert rows(reader, ACCOUNTS) == [[1, 100]]
        agent.stop()
        with pytest.raises(psycopg.OperationalError):
            reader.execute("SELECT 1")
    refused = freshet("run", "--data", agent.data, "--http", "off", "--pg", "0.0.0.0:0", code=1)
    assert "needs a token" in refused.stderr


def message(kind, *parts):
    body = b"".join(part.encode() + b"\0" if isinstance(part, str) else part for part in parts)
    return kind + struct.pack("!i", len(body) + 4) + body


def exchange(agent, *messages):
    """The types of the messages that come back after the greeting, and all of their bytes."""
    host, port = pg_address(agent).split(":")
    greeting = message(b"", struct.pack("!i", 3 << 16), "user", "u", "")
    with socket.create_connection((host, int(port)), timeout=60) as connection:
        connection.sendall(b"".join([greeting, *messages, message(b"X")]))
        data = connection.makefile("rb").read()
    kinds, at = "", 0
    while at < len(data):
        kinds += chr(data[at])
        at += 1 + struct.unpack_from("!i", data, at + 1)[0]
    return kinds.split("Z", 1)[1], data


def test_a_login_that_a_stop_cuts_short_is_not_blamed_on_its_password(agent):
    host, port = pg_address(agent.start(flags=[*PG_FLAGS, "--token", "admin"])).split(":")
    with socket.create_connection((host, int(port)), timeout=60) as connection:
        connection.sendall(message(b"", struct.pack("!i", 3 << 16), "user", "u", ""))
        assert connection.recv(1) == b"R"
        agent.stop()
        assert b"the agent is stopping" in connection.makefile("rb").read()


NO_NUMBERS = b"\0\0"
SYNC = message(b"S")


def parse(sql, name=""):
    return message(b"P", name, sql, NO_NUMBERS)


def bind(*values, name=""):
    sent = b"".join(struct.pack("!i", len(value)) + value for value in values)
    return message(b"B", "", name, NO_NUMBERS, struct.pack("!h", len(values)), sent, NO_NUMBERS)


def execute(most=0):
    return message(b"E", "", struct.pack("!i", most))


INSERT = parse("INSERT INTO moves VALUES ($1)")


@pytest.mark.parametrize(
    ("messages", "expected"),
    [
        ([message(b"Q", " ; ")], "IZ"),
        ([parse("FROM range(3)"), bind(), execute(2), execute(2), SYNC], "12DDsDCZ"),
        ([parse("SELECT $1 + 1", "s"), message(b"D", b"S", "s"), parse("", "s"), SYNC], "1tTEZ"),
        ([bind(name="absent"), execute(), SYNC, message(b"Q", "SELECT 1")], "EZTDCZ"),
        (
            [INSERT, bind(b"1"), execute(), bind(b"x"), execute(), bind(b"3"), execute(), SYNC],
            "12C2EZ",
        ),
        ([INSERT, bind(b"1"), execute(), bind(b"\xff"), execute(), SYNC], "12CEZ"),
        ([INSERT, bind(b"1\0"), SYNC], "1EZ"),
        (
            [message(b"Q", "COPY moves FROM STDIN"), message(b"d", b"1\n"), message(b"f", "no")],
            "GEZ",
        ),
        ([message(b"B", b"short")], "E"),
        ([b"Q\x7f\xff\xff\xff"], "E"),
    ],
)
def test_the_protocol(bank, messages, expected):
    kinds, data = exchange(bank, *messages)
    assert kinds == expected, data[-400:]
    assert bank.sql("FROM moves") == []
