"""The PostgreSQL port under psql, psycopg, SQLAlchemy with pandas, and the JDBC driver."""

import datetime as dt
import math
import signal
import subprocess
import uuid
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from urllib.parse import quote

import pandas as pd
import psutil
import psycopg
import pytest
import sqlalchemy

from support.agent import Agent
from support.pg_port import PG_FLAGS, connect, pg_address, pg_url, psql, psql_command
from support.process import ROOT, fetch
from support.wait import wait_until

PIPELINE = """
CREATE TABLE orders (id BIGINT, line INT, item STRING NOT NULL COMMENT 'what was sold',
  price DECIMAL(10, 2) DEFAULT 0, tags ARRAY<STRING>, sold TIMESTAMP(3), PRIMARY KEY (line, id))
  COMMENT 'one row for each line';
INSERT INTO orders VALUES (1, 1, 'tea', 3.50, ['hot'], '2026-01-02 03:04:05.678');
CREATE DYNAMIC TABLE totals TARGET_LAG = '1 s' AS
SELECT item, sum(price) AS price FROM orders GROUP BY item;
CREATE VIEW items AS SELECT item FROM orders;
CREATE SCHEMA other;
CREATE TABLE other."Odd ""name" (n INT);
"""
ENDLESS = "SELECT count(*) FROM range(100000000000000) WHERE hash(range) = 1"
EAST = dt.timezone(dt.timedelta(hours=5, minutes=30))

# A type, a value of it as SQL, and that value in Python.
VALUES = [
    ("BOOLEAN", "false", False),
    ("TINYINT", "-128", -128),
    ("SMALLINT", "-32768", -(2**15)),
    ("INT", "2147483647", 2**31 - 1),
    ("BIGINT", "'-9223372036854775808'", -(2**63)),
    ("UINTEGER", "4294967295", 2**32 - 1),
    ("UBIGINT", "'18446744073709551615'", Decimal(2**64 - 1)),
    ("HUGEINT", f"'{1 - 2**127}'", Decimal(1 - 2**127)),
    ("FLOAT", "0.15625", 0.15625),
    ("DOUBLE", "'5e-324'", 5e-324),
    ("DOUBLE", "'-inf'", -math.inf),
    ("DECIMAL(38, 10)", f"'-{'9' * 28}.0000000001'", Decimal(f"-{'9' * 28}.0000000001")),
    ("DECIMAL(9, 9)", "0.000012", Decimal("0.000012000")),
    ("DECIMAL(9, 0)", "100000000", Decimal(10**8)),
    ("DECIMAL(4, 2)", "0", Decimal("0.00")),
    ("STRING", "'它''s \\ \"a\",\n\tline'", '它\'s \\ "a",\n\tline'),
    ("STRING", "''", ""),
    ("BYTES", "'\\x00\\xFF\\x5Ca'::BLOB", b"\0\xff\\a"),
    ("DATE", "'0001-01-01'", dt.date.min),
    ("TIME", "'23:59:59.999999'", dt.time.max),
    ("TIMETZ", "'01:02:03.4+05:30'", dt.time(1, 2, 3, 400000, EAST)),
    ("TIMESTAMP", "'1969-12-31 23:59:59.000001'", dt.datetime(1969, 12, 31, 23, 59, 59, 1)),
    ("TIMESTAMPTZ", "'2026-03-29 01:30:00+05:30'", dt.datetime(2026, 3, 29, 1, 30, tzinfo=EAST)),
    ("INTERVAL", "'-2 days 03:00:00.5'", dt.timedelta(days=-2, hours=3, milliseconds=500)),
    (
        "UUID",
        "'f81d4fae-7dec-11d0-a765-00a0c91e6bf6'",
        uuid.UUID("f81d4fae7dec11d0a76500a0c91e6bf6"),
    ),
    ("BIGINT[]", "[1, NULL, 9007199254740993]", [1, None, 2**53 + 1]),
    ("DECIMAL(30, 2)[]", f"['{'1' * 28}.25']", [Decimal(f"{'1' * 28}.25")]),
    ("DATE[]", "[]", []),
    ("BLOB[]", "['\\x01'::BLOB]", [b"\x01"]),
    ("VARCHAR[]", "['NULL', NULL, '', 'a \"b\", \\{']", ["NULL", None, "", 'a "b", \\{']),
]
NESTED = [
    ("JSON", "'{\"a\": [1]}'", {"a": [1]}),
    ("STRUCT(a INT, b STRING)", "{'a': 1, 'b': 'x'}", {"a": 1, "b": "x"}),
    ("INT[][]", "[[1], [2, 3]]", [[1], [2, 3]]),
    ("TIMESTAMP_NS", "'2026-01-01 00:00:00.123456789'", "2026-01-01 00:00:00.123456789"),
]


def columns(values):
    return ", ".join(f"c{i} {kind}" for i, (kind, _, _) in enumerate(values))


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    every = VALUES + NESTED
    script = f"""{PIPELINE}
        CREATE SCHEMA work; CREATE TABLE work.every ({columns(every)});
        INSERT INTO work.every VALUES ({", ".join(sql for _, sql, _ in every)});"""
    flags = [*PG_FLAGS, "--threads", "1"]
    agent = Agent(tmp_path_factory.mktemp("pg")).start(script, flags=flags)
    yield agent
    agent.stop()


def wait_until_busy(agent):
    process = psutil.Process(agent.pid)
    before = process.cpu_times().user
    wait_until(lambda: process.cpu_times().user > before + 0.3, "the query to run")


@pytest.mark.parametrize("binary", [False, True])
def test_psycopg_reads_every_type_exactly(shared, binary):
    with connect(shared, options="-c TimeZone=America/St_Johns") as db:
        [row] = db.execute("FROM work.every", binary=binary).fetchall()
        assert list(row) == [value for _, _, value in VALUES + NESTED]
        scales = [str(value) for value in row if isinstance(value, Decimal)]
        assert scales == [str(value) for _, _, value in VALUES if isinstance(value, Decimal)]
        [(nothing, nan)] = db.execute("SELECT NULL::DATE, 'nan'::DOUBLE", binary=binary).fetchall()
        assert nothing is None
        assert math.isnan(nan)


@pytest.mark.parametrize("mark", ["%t", "%b"])
def test_psycopg_binds_every_type(shared, mark):
    table, values = f"work.bound_{mark[1]}", [value for _, _, value in VALUES]
    marks = [mark] * len(values)
    marks[-3], marks[-1] = f"{mark}::date[]", f"{mark}::text[]"  # psycopg gives these no type
    with connect(shared) as db:
        db.execute(f"CREATE TABLE {table} ({columns(VALUES)})")
        db.execute(f"INSERT INTO {table} VALUES ({', '.join(marks)})", values)
        same = " AND ".join(f"c{i} = {each}" for i, each in enumerate(marks))
        assert db.execute(f"SELECT count(*) FROM work.every WHERE {same}", values).fetchone() == (
            1,
        )
        assert list(db.execute(f"FROM {table}").fetchone()) == values
        query = f"SELECT {mark} FROM orders WHERE item = ANY({mark}) LIMIT {mark}"
        text = "'); DROP TABLE orders; --"
        for _ in range(7):  # it is prepared after five
            assert db.execute(query, [text, ["tea", "x"], 5]).fetchall() == [(text,)]


def test_psycopg_lists_and_describes_by_the_information_schema(shared):
    with connect(shared) as db:
        tables = (
            "SELECT table_name, table_type FROM information_schema.tables WHERE table_schema = %s"
        )
        assert sorted(db.execute(tables, ["main"])) == [
            ("items", "VIEW"),
            ("orders", "BASE TABLE"),
            ("totals", "BASE TABLE"),
        ]
        described = db.execute(
            "SELECT column_name, data_type, is_nullable, numeric_scale"
            " FROM information_schema.columns WHERE table_name = 'orders' ORDER BY ordinal_position"
        )
        assert described.fetchmany(4) == [
            ("id", "bigint", "NO", 0),
            ("line", "integer", "NO", 0),
            ("item", "text", "NO", None),
            ("price", "numeric", "YES", 2),
        ]
        hidden = (
            "SELECT count(*) FROM pg_class, pg_namespace WHERE contains(relname || nspname, '__')"
        )
        assert db.execute(hidden).fetchone() == (0,)
        for refused in ("FROM pg_class, orders", "FROM pg_class, duckdb_settings()"):
            with pytest.raises(psycopg.Error):
                db.execute(refused)


def test_psycopg_cancels_and_gets_errors_with_their_places(shared):
    with connect(shared) as db, ThreadPoolExecutor(1) as pool:
        running = pool.submit(db.execute, ENDLESS)
        wait_until_busy(shared)
        db.cancel_safe()
        assert isinstance(running.exception(), psycopg.errors.QueryCanceled)
        with pytest.raises(psycopg.errors.UndefinedTable) as caught:
            db.execute("SELECT '它'\nFROM ordrs WHERE id = %s", [1])
        assert caught.value.diag.statement_position == str(len("SELECT '它'\nFROM o"))
        assert "orders" in caught.value.diag.message_hint


@pytest.mark.parametrize("options", ["", "(FORMAT csv, HEADER, DELIMITER ';')", "BINARY"])
def test_copy_takes_back_what_it_gives_however_it_is_cut(shared, options):
    table = f"work.copied_{len(options)}"
    with connect(shared) as db:
        db.execute(f"CREATE TABLE {table} ({columns(VALUES + NESTED)})")
        with db.cursor().copy(f"COPY work.every TO STDOUT {options}") as copy:
            data = b"".join(map(bytes, copy))
        with db.cursor().copy(f"COPY {table} FROM STDIN {options}") as copy:
            for i in range(len(data)):
                copy.write(data[i : i + 1])
        assert list(db.execute(f"FROM {table}").fetchone()) == [v for _, _, v in VALUES + NESTED]


def test_a_long_copy_is_all_or_nothing(shared):
    lines = "".join(f"{n}\t{'x' * 1000}\n" for n in range(10000))
    with connect(shared) as db:
        db.execute("CREATE TABLE work.long (n INT, padding STRING)")

        def copy_in(data):
            with db.cursor().copy("COPY work.long FROM STDIN") as copy:
                copy.write(data)

        for ending, words in [
            ("pear\t\n", "pear"),
            ("1\n", "row 10001"),
            ("\\.\n1\t\n", "the mark"),
        ]:
            with pytest.raises(psycopg.errors.DataException, match=words):
                copy_in(lines + ending)
        copy_in(lines)
        totals = db.execute("SELECT count(*), sum(n) FROM work.long").fetchone()
        assert totals == (10000, sum(range(10000)))


def test_psql_lists_describes_and_copies(shared, tmp_path):
    url = pg_url(shared)
    listed = psql(url, r"\dt").stdout
    assert "main|orders|table|freshet\nmain|totals|table|freshet\n(2 rows)" in listed
    assert 'other|Odd "name|table' in psql(url, r"\dt other.*").stdout
    assert "main|items|view" in psql(url, r"\d").stdout
    described = psql(url, r"\d orders").stdout
    assert "item|text||not null|\nprice|numeric(10,2)|||(0)\ntags|text[]|||\n" in described
    assert '"orders_pkey" PRIMARY KEY, btree (line, id)' in described
    assert "what was sold" in psql(url, r"\d+ orders").stdout
    assert "lag_seconds|double precision" in psql(url, r"\d freshet.dynamic_tables").stdout
    psql(url, r"\dt+", r"\d+ items", r"\dn", r"\di", r"\l", r"\du")

    given = 'n,word\n1,"a,""b""\nc"\n2,\n3,""\n'
    (tmp_path / "in.csv").write_text(given)
    copied = psql(
        url,
        "CREATE TABLE work.words (n INT, word STRING)",
        rf"\copy work.words FROM '{tmp_path}/in.csv' CSV HEADER",
        rf"\copy (FROM work.words ORDER BY n) TO '{tmp_path}/out.csv' CSV HEADER",
    )
    assert copied.stdout.split("\n") == ["CREATE TABLE", "COPY 3", "COPY 3", ""]
    assert shared.sql("FROM work.words ORDER BY n") == [[1, 'a,"b"\nc'], [2, None], [3, ""]]
    assert (tmp_path / "out.csv").read_text() == given
    assert "\\copy" in psql(url, f"COPY orders TO '{tmp_path}/own.csv'", code=1).stderr


def test_psql_shows_values_as_postgresql_does(shared, database_server):
    server = database_server("postgres")
    query = r"""SELECT true AS a, '-infinity'::float8 AS b, 1.50::decimal(5,2) AS c,
        DATE '0001-01-01' - 366 AS d, 'infinity'::timestamp AS e,
        '14 months -3 days 01:00:00.25'::interval AS f,
        TIMESTAMPTZ '2026-01-01 00:00:00.5+02' AS g,
        ARRAY['a b', NULL, 'null', '\'] AS h, 'ab'::bytea AS i,
        ARRAY[TIMESTAMP '2026-01-01 10:00:00'] AS j, INTERVAL '0' SECOND AS k"""
    theirs = f"postgresql://admin:{server.password}@127.0.0.1:{server.port}/postgres"
    usual = "-cDateStyle=ISO -cIntervalStyle=postgres -cbytea_output=hex"
    theirs += f"?options={quote(usual)}"
    for statement in (query, f"COPY ({query}) TO STDOUT", f"COPY ({query}) TO STDOUT CSV HEADER"):
        assert psql(pg_url(shared), statement).stdout == psql(theirs, statement).stdout


def test_psql_cancels(shared):
    with subprocess.Popen(psql_command(pg_url(shared), ENDLESS), stderr=subprocess.PIPE) as running:
        wait_until_busy(shared)
        running.send_signal(signal.SIGINT)
        assert b"the statement was cancelled" in running.stderr.read()


def test_sqlalchemy_and_pandas(shared):
    engine = sqlalchemy.create_engine(pg_url(shared).replace("postgresql", "postgresql+psycopg"))
    inspector = sqlalchemy.inspect(engine)
    assert sorted(inspector.get_table_names()) == ["orders", "totals"]
    assert inspector.get_view_names() == ["items"]
    assert inspector.get_table_names("other") == ['Odd "name']
    orders = sqlalchemy.Table("orders", sqlalchemy.MetaData(), autoload_with=engine)
    assert [str(c.type) for c in orders.c][:4] == ["BIGINT", "INTEGER", "TEXT", "NUMERIC(10, 2)"]
    assert [column.name for column in orders.primary_key] == ["line", "id"]
    assert (orders.comment, orders.c.item.comment) == ("one row for each line", "what was sold")

    with engine.connect() as db, ThreadPoolExecutor(1) as pool:
        chosen = sqlalchemy.select(orders.c.price).where(orders.c.item == "tea", orders.c.id < 2)
        assert db.execute(chosen).scalar_one() == Decimal("3.50")
        every = sqlalchemy.Table("every", sqlalchemy.MetaData(), schema="work", autoload_with=db)
        assert list(db.execute(every.select()).one()) == [v for _, _, v in VALUES + NESTED]
        driver = db.connection.driver_connection
        running = pool.submit(db.exec_driver_sql, ENDLESS)
        wait_until_busy(shared)
        driver.cancel_safe()
        assert isinstance(running.exception().orig, psycopg.errors.QueryCanceled)
    assert pd.read_sql_table("totals", engine).to_dict("list") == {"item": ["tea"], "price": [3.5]}

    frame = pd.DataFrame({"n": range(300), "x": [n / 8 for n in range(300)], "s": "é"})
    frame["t"] = pd.date_range("2026-01-01", periods=300, freq="s")
    writer = engine.execution_options(isolation_level="AUTOCOMMIT")
    frame.to_sql("frame", writer, schema="work", index=False)
    frame.to_sql("frame", engine, schema="work", index=False, if_exists="append")
    back = pd.read_sql("SELECT * FROM work.frame ORDER BY n", engine)
    pd.testing.assert_frame_equal(back, frame.loc[frame.index.repeat(2)].reset_index(drop=True))
    engine.dispose()


def test_jdbc(shared):
    """The program compares for itself, in a time zone that is not the agent's."""
    program = ROOT / "tests/tools/pgjdbc/Session.java"
    options = ["-Xshare:auto", "-XX:TieredStopAtLevel=1", "-Duser.timezone=Asia/Kolkata"]
    command = ["java", *options, "-cp", f"{fetch('pgjdbc')}/*", program, pg_address(shared)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "done\n"), done.stderr
    commits = "SELECT count(*) FROM table_changes('work.batch', 0) GROUP BY __commit_version"
    assert len(shared.sql(commits)) == 2
