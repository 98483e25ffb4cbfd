"""The data folder that release 0.1.0 left when it was killed: see stored_formats/make.py."""

import re
import tarfile
from decimal import Decimal

import duckdb
import pytest

from stored_formats.make import CLUSTER, HERE, PIPELINE, fill_topics
from support.kafka import Broker
from support.sinks import visible_files
from support.sources import wait_for_state

ORDERS = [
    [1, 1, Decimal("10.00"), "open"],
    [2, 1, Decimal("20.50"), "paid"],
    [4, 2, Decimal("40.00"), "paid"],
    [5, 3, Decimal("8.00"), "paid"],
    [6, 9, Decimal("1.00"), "open"],
    [7, 1, Decimal("30.00"), "open"],
    [8, 9, Decimal("2.00"), "open"],
]
PLAIN = dict(re.findall(r"CREATE DYNAMIC TABLE (plain_\w+) .*?AS (.*);", PIPELINE.read_text()))
CHANGES = """
    DELETE FROM orders WHERE id IN (4, 7);
    INSERT INTO orders VALUES (9, 2, 3.00, 'open'), (10, 12, 6.00, 'open');
    UPDATE customers SET tier = 'bronze' WHERE id = 3;
    DELETE FROM numbers WHERE n = 998 OR digit = 5"""


@pytest.fixture
def old(agent):
    with tarfile.open(HERE / "1/data.tar.xz") as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(agent.folder)
    return agent


def rows(agent, source):
    return agent.sql(f"FROM {source} ORDER BY ALL")


def reference(orders):
    """A separate DuckDB that holds the same rows."""
    database = duckdb.connect()
    database.execute("""
        CREATE TABLE orders (id INT, customer INT, amount DECIMAL(10, 2), status TEXT);
        CREATE TABLE customers AS FROM (VALUES (1, 'gold'), (2, 'silver'), (3, 'gold')) t(id, tier);
        CREATE TABLE numbers AS SELECT n, n % 10 AS digit FROM range(2, 999) t(n);
        CREATE VIEW open_orders AS SELECT id, amount * 2 AS twice FROM orders WHERE status = 'open'
    """)
    database.executemany("INSERT INTO orders VALUES (?, ?, ?, ?)", orders)
    for name, query in PLAIN.items():
        database.execute(f"CREATE VIEW {name} AS {query}")
    return database


def assert_plain_tables_equal(agent, database):
    for name in ("numbers", "customers", *PLAIN):
        expected = database.sql(f"FROM {name} ORDER BY ALL").fetchall()
        assert rows(agent, name) == [list(row) for row in expected], name


def hopping(seconds):
    """The windows of ten seconds that the last of these clicks has closed."""
    counts = {end: sum(end - 10 <= s < end for s in seconds) for end in range(seconds[-1] + 1)}
    return [[end, count] for end, count in counts.items() if count]


def test_its_rows_definitions_and_history_are_all_there(old):
    old.start(PIPELINE)
    assert rows(old, "orders") == ORDERS
    assert_plain_tables_equal(old, reference(ORDERS[:-1]))
    assert rows(old, "tumbling") == [[10, "a", 2], [10, "b", 1]]
    assert rows(old, "hopping") == hopping([1, 2, 4, 12, 14])
    assert rows(old, "visits") == [[1, "a", 2], [2, "b", 1]]
    assert rows(old, "running") == [[1, 1], [2, 1], [4, 2], [12, 3], [14, 2]]
    assert rows(old, "priced") == [[1, 1], [2, 5], [3, 1], [4, 1], [12, 2], [14, 5]]
    assert old.sql("""SELECT person, tags['k'], document::TEXT, hex(bytes), wide, ratio, day,
                             epoch_us(moment), flag FROM "Größen".nested""") == [
        [
            {"name": "Zoë", "scores": [1, None, 3]},
            Decimal("1.5"),
            '{"a":[true]}',
            "00FF",
            Decimal("12345678901234567890123456789012.345678"),
            Decimal("0.25"),
            "1999-12-31",
            1_767_225_600_000_001,
            True,
        ]
    ]

    assert rows(old, "events") == [[1, 0], [2, 0], [3, 1]]
    assert rows(old, "stock") == [["pear", 3], ["plum", 2]]
    assert rows(old, "(SELECT position, hex(payload) FROM freshet.dead_letters)") == [
        ["events-0@1", b"\xffbroken".hex().upper()],
        ["events-1@1", b'{"n": "four"}'.hex().upper()],
    ]
    assert old.http("GET", "/v1/channels/till").json()["sequence"] == 17

    history = [row[0] for row in old.sql("DESC HISTORY orders WHERE rows_added = 6")]
    first = old.sql(f"SELECT id, amount FROM orders VERSION AS OF {history[0]} WHERE id IN (3, 5)")
    assert sorted(first) == [[3, Decimal("5.25")], [5, Decimal("7.00")]]
    old.sql("UNDROP TABLE dropped")
    assert rows(old, "dropped") == [[42]]
    assert "what was bought" in old.value("SHOW CREATE TABLE orders")
    assert old.value("SELECT doubled(21)") == 42
    old.cli("verify")


def test_everything_in_it_carries_on_from_where_it_stood(old):
    old.start()
    tokens = dict(rows(old, "tokens"))
    # Not now(), since this machine's clock may be behind that of the one that made the folder.
    began = old.value("SELECT coalesce(max(start_time), 'epoch') FROM freshet.refresh_history")
    old.sql(CHANGES)
    old.sql("INSERT INTO clicks VALUES ('a', '2026-01-01 00:00:15'), ('a', '2026-01-01 00:00:40')")
    old.sql("ALTER JOB archiving RESUME; REFRESH JOB archiving; REFRESH JOB adding")
    for (name,) in old.sql("SELECT name FROM freshet.dynamic_tables"):
        old.sql(f"REFRESH DYNAMIC TABLE {name}")

    database = reference(ORDERS)
    database.execute(CHANGES)
    assert_plain_tables_equal(old, database)
    assert rows(old, "tumbling") == [[10, "a", 2], [10, "b", 1], [20, "a", 2], [20, "b", 1]]
    assert rows(old, "hopping") == hopping([1, 2, 4, 12, 14, 15, 40])
    assert rows(old, "visits") == [[1, "a", 2], [2, "b", 1], [12, "a", 2], [14, "b", 1]]
    assert rows(old, "running")[-3:] == [[14, 2], [15, 4], [40, 5]]
    assert rows(old, "priced")[-2:] == [[15, 2], [40, 2]]
    assert rows(old, "frozen")[:2] == [[1, Decimal("30.50")], [2, Decimal("45.25")]]
    assert rows(old, "takings") == [["bronze", 8], ["gold", Decimal("30.50")], ["silver", 3]]
    archived = "".join(path.read_text() for path in visible_files(old.folder / "archive"))
    assert sorted(archived.split()) == sorted("a,1 b,2 a,4 a,12 b,14 a,3 a,15 a,40".split())

    # A release that plans a query differently may rebuild its table. Any other uses the old state.
    reasons = "SELECT name, refresh_mode_reason FROM freshet.refresh_history"
    in_full = dict(old.sql(f"{reasons} WHERE refresh_mode = 'FULL' AND start_time > ?", began))
    rebuilt = {name for name, why in in_full.items() if "its plan" not in why}
    if "plain_derived" in in_full:  # also once it has left a change unread for seven days
        assert re.search("its plan|left behind", in_full["plain_derived"])
        rebuilt -= {"plain_derived", "plain_join"}
    assert rebuilt <= {"plain_full"} <= set(in_full)
    assert "tokens" in in_full or dict(rows(old, "tokens"))[1] == tokens[1]

    for sequence, duplicate in ((17, True), (18, False)):
        path = f"/v1/tables/pushed/rows?channel=till&sequence={sequence}"
        assert old.http("POST", path, '{"n":2}').json()["duplicate"] is duplicate
    assert rows(old, "pushed") == [[1], [2]]
    old.sql("EXECUTE TASK note_size")
    assert rows(old, "sizes") == [[6], [7]]
    old.stop()
    old.cli("verify")


def test_its_last_commits_are_only_in_the_log(old):
    old.database_file.with_suffix(".duckdb.wal").unlink()
    with duckdb.connect(old.database_file, read_only=True) as database:
        assert database.sql("SELECT max(id) FROM orders").fetchall() == [(6,)]


def point_at(agent, kafka):
    for table in ("events", "stock"):
        agent.sql(f"ALTER TABLE {table} SET ('properties.bootstrap.servers' = '{kafka.brokers}')")
        agent.sql(f"ALTER TABLE {table} RESUME")


def test_its_sources_know_their_cluster(old, kafka):
    point_at(old.start(), kafka)
    assert f"the stored offsets are from {CLUSTER}" in wait_for_state(old, "FAILED", "events")


def test_its_sources_read_on_from_their_positions(old, tmp_path, sized):
    if sized(True, False):
        pytest.skip("it starts a broker of its own, so it runs with --long")
    broker = Broker(tmp_path / "kafka", cluster=CLUSTER)
    try:
        broker.start()
        fill_topics(broker)
        broker.produce("events", [{"n": 5}], partition=1)
        broker.produce("stock", [None], key="plum")
        point_at(old.start(), broker)
        old.wait_for_rows("SELECT n FROM events ORDER BY n", [[1], [2], [3], [5]])
        old.wait_for_rows("FROM stock", [["pear", 3]])
        assert old.value("SELECT count(*) FROM freshet.dead_letters") == 2
        old.stop()
    finally:
        broker.kill()


@pytest.mark.parametrize("command", [["run", "--http=off", "--pg=off"], ["sql", "-c", "SELECT 1"]])
def test_a_newer_format_is_refused_and_left_as_it_is(old, command):
    def contents():
        return {path: path.read_bytes() for path in old.data.glob("f*")}

    (old.data / "format").write_text("999\n")
    before = contents()
    refusal = old.cli(*command, code=1).stderr
    assert "has format 999, and this freshet reads up to" in refusal
    assert "Open it with the newer freshet" in refusal
    assert len(before) == 3 and contents() == before
