"""The jdbc connector as a source, a sink and a lookup table, on each kind of server."""

import os
import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import date, datetime
from decimal import Decimal

import pytest

from support.agent import SqlError
from support.sinks import wait_for_failure
from support.sources import raw_table, stored, wait_for_state
from support.wait import wait_equal, wait_until

NAMES = "id INT PRIMARY KEY, name VARCHAR(20)"
ODD = 'it\'s \\ "秘鲁" 🦙;--\t\n'


def is_postgres(database):
    return database.server.name == "postgres"


def test_a_source_is_read_once_and_again_when_asked(database, agent):
    database.run(f"CREATE TABLE t ({NAMES})")
    database.insert("t", [(1, ODD), (2, None), (3, "c")])
    bounds = {"scan.partition.column": "id", "scan.partition.num": 2}
    bounds |= {"scan.partition.lower-bound": 2, "scan.partition.upper-bound": 3}
    agent.start(
        database.jdbc("t", NAMES), database.jdbc("part", "NAME STRING, ID BIGINT", bounds, "t")
    )
    agent.wait_for_rows("FROM t ORDER BY id", [[1, ODD], [2, None], [3, "c"]])
    agent.wait_for_rows("SELECT id FROM part ORDER BY id", [[2], [3]])
    wait_for_state(agent, "FINISHED")
    wait_for_state(agent, "FINISHED", "part")

    database.run("DELETE FROM t WHERE id = 2", "UPDATE t SET name = 'C' WHERE id = 3")
    agent.restart()
    assert agent.value("SELECT count(*) FROM t") == 3
    agent.sql("ALTER TABLE t SEEK TO SNAPSHOT")
    agent.sql("ALTER TABLE part SEEK TO SNAPSHOT")
    agent.wait_for_rows("FROM t ORDER BY id", [[1, ODD], [3, "C"]])
    agent.wait_for_rows("FROM part", [["C", 3]])


@pytest.mark.acceptance
def test_a_source_that_is_broken_off_starts_again(postgres, agent):
    # The view sends its first rows, and then waits for a lock.
    postgres.run(
        """CREATE VIEW t AS SELECT n FROM generate_series(1, 300000) n
           WHERE n < 299000 OR pg_advisory_xact_lock_shared(1)::text = ''"""
    )
    total = "CREATE DYNAMIC TABLE total TARGET_LAG = '100 ms' AS SELECT count(*), sum(n) FROM t;"
    with closing(postgres.connect()) as holder:
        holder.execute("SELECT pg_advisory_lock(1)")
        agent.start(postgres.jdbc("t", "n INT"), total)
        wait_until(lambda: agent.value("SELECT count(*) FROM t"), "the first rows")
        time.sleep(0.3)  # for refreshes that must not happen
        assert agent.sql("FROM total AS counted (n) WHERE n > 0") == []
        agent.kill()
    agent.restart()
    agent.wait_for_rows("FROM total", [[300000, 300000 * 300001 // 2]])


def test_values_go_out_and_come_back_by_scan_and_by_lookup(database, agent):
    blob, stamp = ("bytea", "timestamp(6)") if is_postgres(database) else ("blob", "datetime(6)")
    instant = "timestamptz" if is_postgres(database) else "timestamp(6) NULL"
    database.run(
        f"""CREATE TABLE t (id bigint PRIMARY KEY, s varchar(40), y {blob}, b boolean,
            n decimal(38, 10), f double precision, d date, c time(6), w {stamp}, z {instant})"""
    )
    database.allow_writing()
    columns = """id BIGINT, s STRING, y BYTES, b BOOLEAN, n DECIMAL(38, 10), f DOUBLE, d DATE,
                 c TIME(6), w TIMESTAMP(6), z TIMESTAMP_LTZ(6)"""
    big = "-" + "9" * 28 + ".0000000001"
    agent.start(f"CREATE TABLE given ({columns});", database.jdbc("t", columns, {"role": "sink"}))
    agent.sql("INSERT INTO given (id) VALUES (0)")
    agent.sql(
        f"""INSERT INTO given VALUES (-9223372036854775807, ?, '\\x00\\xFF\\x27'::BYTES, true,
            '{big}', 0.1::DOUBLE + 0.2, '1000-01-01', '23:59:59.999999',
            '9999-12-31 23:59:59.999999', '2026-03-04 05:06:07.000008+00')""",
        ODD,
    )
    agent.sql("INSERT INTO t FROM given")
    theirs = "SELECT s, y, n, f, d, w FROM t WHERE id < 0"
    expected = [ODD, b"\0\xff'", Decimal(big), 0.1 + 0.2, date(1000, 1, 1), datetime.max]
    wait_equal(lambda: database.run(theirs), [expected])
    seconds = "extract(epoch FROM z)" if is_postgres(database) else "unix_timestamp(z)"
    assert database.run(f"SELECT {seconds} FROM t WHERE id < 0") == [[Decimal("1772600767.000008")]]

    given = agent.sql("FROM given ORDER BY id")
    agent.sql(database.jdbc("back", columns, table="t"))
    agent.wait_for_rows("FROM back ORDER BY id", given)
    join = "SELECT t.* FROM given g JOIN t FOR SYSTEM_TIME AS OF PROCTIME() ON "
    assert agent.sql(f"{join} t.id = g.id ORDER BY t.id") == given
    every_key = " AND ".join(f"t.{name} = g.{name}" for name in "sybnfdcwz")
    assert agent.sql(join + every_key) == given[:1]


def test_arrays_and_distant_times_go_to_postgres_and_back(postgres, agent):
    postgres.run("CREATE TABLE t (id uuid, a text[], m int[], d date, v interval, j jsonb)")
    postgres.allow_writing()
    columns = "id UUID, a ARRAY<STRING>, m ARRAY<ARRAY<INT>>, d DATE, v INTERVAL, j JSON"
    agent.start(f"CREATE TABLE given ({columns});", postgres.jdbc("t", columns, {"role": "sink"}))
    agent.sql(
        """INSERT INTO given VALUES (uuid(), [?, 'NULL', NULL, '', ' [a, b] '], [[1, NULL], [3, 4]],
           '0044-03-15 (BC)', INTERVAL '1 month -2 days 3 microseconds', '{"k": [1]}')""",
        ODD,
    )
    agent.sql("INSERT INTO t FROM given")
    expected = [[ODD, "NULL", None, "", " [a, b] "], [[1, None], [3, 4]], True, True]
    theirs = "SELECT a, m, d = '0044-03-15 BC', v::text = '1 mon -2 days +00:00:00.000003' FROM t"
    wait_equal(lambda: postgres.run(theirs), [expected])
    join = "SELECT t.* FROM given g JOIN t FOR SYSTEM_TIME AS OF PROCTIME() ON t.id = g.id"
    assert agent.sql(join) == agent.sql("FROM given")


def test_a_timestamp_with_no_zone_is_on_the_mysql_servers_clock(mysql, agent):
    mysql.run("CREATE TABLE t (z timestamp NULL)")
    mysql.allow_writing()
    agent.start(mysql.jdbc("t", "z TIMESTAMP(0)", {"role": "sink"}))
    agent.sql("INSERT INTO t VALUES ('1970-01-01 08:01:00')")
    wait_equal(lambda: mysql.run("SELECT unix_timestamp(z) FROM t"), [[60]])
    agent.sql(mysql.jdbc("back", "z TIMESTAMP(0)", table="t"))
    agent.wait_for_rows("SELECT z::STRING FROM back", [["1970-01-01 08:01:00"]])


def test_a_sink_upserts_and_deletes(database, agent):
    database.run(
        "CREATE TABLE t (shop varchar(9), day int, total bigint, note int, PRIMARY KEY (day, shop))"
    )
    database.allow_writing()
    agent.start(
        "CREATE TABLE sales (shop STRING, day INT, amount INT);",
        database.jdbc("t", "shop STRING, day INT, total BIGINT, PRIMARY KEY (shop, day)"),
        "CREATE JOB totals AS INSERT INTO t SELECT shop, day, sum(amount) FROM sales GROUP BY ALL;",
    )
    agent.sql("INSERT INTO sales VALUES ('a', 1, 5), ('a', 2, 6), ('o''b', 1, 7)")
    agent.sql("REFRESH JOB totals")
    database.run("UPDATE t SET note = 1")
    agent.sql("INSERT INTO sales VALUES ('a', 1, 10)")
    agent.sql("DELETE FROM sales WHERE amount = 7")
    agent.sql("REFRESH JOB totals")
    assert database.run("SELECT * FROM t ORDER BY day") == [["a", 1, 15, 1], ["a", 2, 6, 1]]

    agent.stop()
    database.run("DELETE FROM freshet_commits")
    agent.restart()
    assert "no longer says how far this job has written" in wait_for_failure(agent, "totals")


def test_a_row_that_the_database_refuses_stops_the_job_and_loses_nothing(database, agent):
    database.run("CREATE TABLE t (id int, name varchar(3))")
    database.allow_writing()
    agent.start(
        "CREATE TABLE names (id INT, name STRING);",
        database.jdbc("t", "id INT, name STRING", {"sink.buffer-flush.max-rows": 1}),
        "CREATE JOB copy AS INSERT INTO t FROM names;",
    )
    agent.sql("INSERT INTO names VALUES (1, 'a'), (2, 'too long')")
    assert "too long" in wait_for_failure(agent, "copy")
    assert database.run("SELECT * FROM t") == []
    wider = "ALTER COLUMN name TYPE text" if is_postgres(database) else "MODIFY name text"
    database.run(f"ALTER TABLE t {wider}")
    agent.sql("ALTER JOB copy RESUME")
    wait_equal(lambda: database.run("SELECT * FROM t ORDER BY id"), [[1, "a"], [2, "too long"]])


def test_keys_that_mysql_takes_for_one_stop_the_job(mysql, agent):
    mysql.run("CREATE TABLE t (n int, name varchar(9) COLLATE utf8mb4_general_ci PRIMARY KEY)")
    mysql.allow_writing()
    columns = "n INT, name STRING PRIMARY KEY"
    agent.start(f"CREATE TABLE names ({columns});", mysql.jdbc("t", columns))
    agent.sql("CREATE JOB copy AS INSERT INTO t FROM names")
    for change in ("INSERT INTO names VALUES (1, 'a')", "UPDATE names SET n = 2, name = 'A'"):
        agent.sql(f"{change}; REFRESH JOB copy")
    agent.sql("INSERT INTO names VALUES (3, 'a')")
    assert "takes two keys for the same" in wait_for_failure(agent, "copy")
    assert mysql.run("SELECT * FROM t") == [[2, "A"]]
    mysql.run("ALTER TABLE t MODIFY name varchar(9) COLLATE utf8mb4_bin")
    agent.sql("ALTER JOB copy RESUME")
    wait_equal(lambda: mysql.run("SELECT * FROM t ORDER BY n"), [[2, "A"], [3, "a"]])


def test_a_sink_needs_a_key_and_a_place_for_its_cursor(database, agent):
    database.run("CREATE TABLE t (id int NOT NULL, name varchar(20) PRIMARY KEY)")
    agent.start(database.jdbc("t", NAMES, {"role": "sink"}), f"CREATE TABLE names ({NAMES});")
    database.run("GRANT INSERT, UPDATE, DELETE ON t TO freshet")
    agent.sql("INSERT INTO names VALUES (1, 'a')")
    agent.sql("CREATE JOB copy AS INSERT INTO t FROM names")
    for complaint in ("cannot take upserts", "cannot store how far it has written"):
        wait_until(lambda: complaint in wait_for_failure(agent, "copy"), complaint)  # noqa: B023
        error = wait_for_failure(agent, "copy")
        database.run(error[error.lower().rindex("run ") + 4 :].split(";")[0])
        if "store" in complaint:
            database.allow_writing()
        agent.sql("ALTER JOB copy RESUME")
    wait_equal(lambda: database.run("SELECT * FROM t"), [[1, "a"]])


@pytest.mark.acceptance
def test_a_sink_is_exactly_once_under_kills(database, agent, sized):
    seed = int(os.environ.get("FRESHET_TEST_SEED") or random.randrange(1 << 32))
    print(f"FRESHET_TEST_SEED={seed}")
    choices = random.Random(seed)
    database.run("CREATE TABLE appended (n int)", "CREATE TABLE counted (k int PRIMARY KEY, n int)")
    database.allow_writing()
    agent.start(
        "SET 'job.target-lag' = '100 ms'; CREATE TABLE numbers (n INT);"
        + database.jdbc("appended", "n INT", {"sink.buffer-flush.max-rows": 20})
        + database.jdbc("counted", "k INT PRIMARY KEY, n INT")
        + """CREATE JOB appending AS INSERT INTO appended FROM numbers;
             CREATE JOB counting AS INSERT INTO counted
             SELECT n % 97, count(*) FROM numbers GROUP BY 1 HAVING count(*) % 3 <> 0;"""
    )
    kills, step = sized(4, 20), 1000
    for turn in range(kills):
        agent.sql(f"INSERT INTO numbers FROM range({turn * step}, {(turn + 1) * step})")
        if turn % 2 == 0:
            time.sleep(choices.uniform(0, 0.25))
            agent.kill()
        else:
            # Once the database has the rows, and most likely before the agent has stored that.
            with closing(database.connect()) as watcher:
                cursor, deadline = watcher.cursor(), time.monotonic() + 60
                last = f"SELECT 1 FROM appended WHERE n = {(turn + 1) * step - 1}"
                while cursor.execute(last) is None or not cursor.fetchall():
                    assert time.monotonic() < deadline
                agent.kill()
        if turn == kills // 2:
            database.server.kill()
            database.server.start()
        agent.restart()
    agent.sql("REFRESH JOB appending")
    agent.sql("REFRESH JOB counting")
    assert database.run("SELECT n FROM appended ORDER BY n") == [[n] for n in range(kills * step)]
    counts = [[k, len(range(k, kills * step, 97))] for k in range(97)]
    assert database.run("SELECT * FROM counted ORDER BY k") == [c for c in counts if c[1] % 3]


ORDERS = """CREATE TABLE orders (id INT PRIMARY KEY, nation BIGINT, arrived AS PROCTIME());
    CREATE DYNAMIC TABLE named REFRESH_MODE = INCREMENTAL AS SELECT o.id, n.name FROM orders o
    LEFT JOIN nations FOR SYSTEM_TIME AS OF o.arrived AS n ON n.id = o.nation AND n.name <> 'x';"""


def named(agent, orders):
    agent.sql(f"INSERT INTO orders VALUES {orders}")
    agent.sql("REFRESH DYNAMIC TABLE named")
    return dict(agent.sql("FROM named"))


def test_a_row_keeps_what_it_looked_up(database, agent):
    database.run(
        f"CREATE TABLE nations ({NAMES})", "INSERT INTO nations VALUES (1, 'Peru'), (3, 'x')"
    )
    agent.start(database.jdbc("nations", "id BIGINT, name STRING") + ORDERS)
    found = {10: "Peru", 11: None, 12: None, 13: None, 14: None}
    assert named(agent, "(10, 1), (11, 2), (12, 3), (13, NULL), (14, 9999999999)") == found
    database.run("UPDATE nations SET name = '秘鲁'", "INSERT INTO nations VALUES (2, 'Chile')")
    agent.restart()
    agent.sql("DELETE FROM orders WHERE id > 11")
    assert named(agent, "(15, 1), (16, 2)") == {10: "Peru", 11: None, 15: "秘鲁", 16: "Chile"}
    agent.sql("REFRESH DYNAMIC TABLE named FULL")
    assert dict(agent.sql("FROM named")) == {10: "秘鲁", 11: "Chile", 15: "秘鲁", 16: "Chile"}

    assert agent.sql("FROM freshet.sources") == []
    with pytest.raises(SqlError, match="nations is for lookups"):
        agent.sql("FROM nations")
    with pytest.raises(SqlError, match="no key to look up"):
        agent.sql("FROM orders o JOIN nations FOR SYSTEM_TIME AS OF o.arrived n ON n.id > o.nation")
    agent.sql("CREATE DYNAMIC TABLE copied TARGET_LAG = '1 s' AS SELECT count(*) FROM nations")
    agent.wait_for_rows("FROM copied", [[3]])


def test_keys_match_as_they_do_here(database, agent):
    narrow = "" if is_postgres(database) else "CHARACTER SET latin1"
    database.run(f"CREATE TABLE codes (code varchar(9) {narrow}, n int)")
    database.insert("codes", [("é", 1), ("é", 2), ("a", 3), ("?", 4)])
    agent.start(database.jdbc("codes", "code STRING, n INT", {"role": "lookup"}))
    query = """SELECT asked, n FROM (SELECT unnest(['é', 'A', 'a ', '🦙', chr(0), ?]) AS asked)
               JOIN codes FOR SYSTEM_TIME AS OF PROCTIME() ON code = asked ORDER BY n"""
    assert agent.sql(query, "') OR ('1' = '1") == [["é", 1], ["é", 2]]


def counted_nations(postgres):
    """A view that counts the queries on it, and makes each wait for an advisory lock."""
    postgres.run(
        f"CREATE TABLE real ({NAMES})",
        "INSERT INTO real SELECT n, 'old' FROM generate_series(1, 5000) n",
        "CREATE SEQUENCE queries",
        "GRANT USAGE ON queries TO freshet",
        """CREATE VIEW nations AS SELECT * FROM real
           WHERE (SELECT nextval('queries') > 0 AND pg_advisory_xact_lock_shared(1)::text = '')""",
    )
    return lambda: postgres.run("SELECT last_value FROM queries")[0][0]


def test_lookups_are_batched_and_cached(postgres, agent):
    queries = counted_nations(postgres)
    cache = {"lookup.cache": "PARTIAL", "lookup.partial-cache.max-rows": 6000}
    # Threads that miss the cache at one moment each ask, so only one gives a fixed count.
    agent.start(postgres.jdbc("nations", NAMES, cache) + ORDERS, flags=["--threads", "1"])
    join = """SELECT name, count(*) FROM range(20000) JOIN nations FOR SYSTEM_TIME AS OF PROCTIME()
              ON id = range % 5001 GROUP BY name"""
    assert agent.sql(join) == [["old", 19996]]
    asked = queries()
    assert 5 <= asked <= 12
    postgres.run("UPDATE real SET name = 'new'", "INSERT INTO real VALUES (0, 'new')")
    assert named(agent, "(1, 1), (2, 0)") == {1: "old", 2: None}
    assert queries() == asked

    agent.sql("ALTER TABLE nations SET ('lookup.partial-cache.max-rows' = '1')")
    assert named(agent, "(3, 1)")[3] == "new"
    postgres.run("UPDATE real SET name = 'newer'")
    assert named(agent, "(4, 1)")[4] == "new"
    named(agent, "(5, 2)")
    assert named(agent, "(6, 1)")[6] == "newer"

    agent.sql("ALTER TABLE nations SET ('lookup.partial-cache.expire-after-write' = '200 ms')")
    named(agent, "(7, 1)")
    postgres.run("UPDATE real SET name = 'newest'")
    time.sleep(0.2)
    assert named(agent, "(8, 1)")[8] == "newest"


def test_no_transaction_waits_for_a_slow_lookup(postgres, agent):
    counted_nations(postgres)
    agent.start(postgres.jdbc("nations", NAMES) + ORDERS)
    assert named(agent, "(1, 1)") == {1: "old"}
    waiting = "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND NOT granted"
    with ThreadPoolExecutor() as pool, closing(postgres.connect()) as holder:
        holder.execute("SELECT pg_advisory_lock(1)")
        refresh = pool.submit(named, agent, "(2, 2)")
        wait_equal(lambda: postgres.run(waiting), [[2]])  # the query given up, and the next
        before = agent.metrics().value("freshet_checkpoints_total")
        agent.sql("CREATE TABLE forces_a_checkpoint (n INT)")
        wait_until(
            lambda: agent.metrics().value("freshet_checkpoints_total") > before, "a checkpoint"
        )
        assert not refresh.done()
        holder.execute("SELECT pg_advisory_unlock(1)")
        assert refresh.result() == {1: "old", 2: "old"}


def test_a_lookup_is_tried_again_and_never_taken_for_no_row(database, agent):
    database.run(f"CREATE TABLE nations ({NAMES})", "INSERT INTO nations VALUES (1, 'Peru')")
    agent.start(database.jdbc("nations", NAMES, {"lookup.max-retries": 1}) + ORDERS)
    assert named(agent, "(1, 1)") == {1: "Peru"}
    database.server.stop()
    with pytest.raises(SqlError, match="cannot look rows up in nations"):
        named(agent, "(2, 1)")
    assert agent.sql("FROM named") == [[1, "Peru"]]
    database.server.start()
    assert named(agent, "(3, 1)") == {1: "Peru", 2: "Peru", 3: "Peru"}


def test_a_job_that_looks_up_can_append_to_a_sink(postgres, agent):
    postgres.run(f"CREATE TABLE nations ({NAMES})", "INSERT INTO nations VALUES (1, 'a'), (2, 'b')")
    postgres.run("CREATE TABLE names (name text)")
    postgres.allow_writing()
    numbers = {"connector": "datagen", "fields.n.kind": "sequence"}
    agent.catch_up(
        raw_table("n INT, seen AS PROCTIME()", {**numbers, "fields.n.start": 1, "fields.n.end": 3})
        + postgres.jdbc("nations", NAMES)
        + postgres.jdbc("names", "name STRING")
        + """INSERT INTO names SELECT name FROM t
             JOIN nations FOR SYSTEM_TIME AS OF t.seen ON nations.id = t.n;""",
        flags=["--dialect", "flink"],
    )
    assert postgres.run("SELECT name FROM names ORDER BY 1") == [["a"], ["b"]]
    assert stored(agent, "SELECT table_name FROM freshet.sources") == ["t"]


def test_a_url_is_checked(agent):
    agent.start()

    def create(url):
        options = {"connector": "jdbc", "url": url, "table-name": "t", "username": "u"}
        agent.sql(raw_table("n INT", {**options, "role": "lookup"}))

    for url, complaint in {
        "jdbc:oracle:thin:@127.0.0.1:1/x": "not MySQL's or PostgreSQL's",
        "jdbc:mysql://127.0.0.1:1": "names no database",
        "jdbc:mysql://127.0.0.1:port/x": "one host and port",
        "jdbc:mysql://127.0.0.1:1/x?password=hunter2": "holds a password",
        "jdbc:mysql://u:hunter2@127.0.0.1:1/x": "holds a password",
        "jdbc:mysql://127.0.0.1:1/x?allowLoadLocalInfile=true": "allowLoadLocalInfile",
        "jdbc:postgresql://127.0.0.1:1/x?sslmode=maybe": "parameter sslmode",
    }.items():
        with pytest.raises(SqlError, match=complaint) as refusal:
            create(url)
        assert "hunter2" not in str(refusal.value)
    create("jdbc:mysql://[::1]:1/x?useSSL=false&characterEncoding=utf8&connectTimeout=500")
