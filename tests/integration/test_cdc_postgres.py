"""What is particular to postgres-cdc: its types, slot, publication, TOAST and partitions."""

import hashlib
import itertools
import random
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress

import pytest

from support.cdc import COLUMNS, ROWS, assert_level, follow
from support.certificates import make_certificates
from support.postgres import READER, PostgresServer
from support.sources import stored, wait_for_state
from support.wait import wait_equal, wait_until

# Too random to compress, so PostgreSQL stores it out of line.
LONG = "".join(hashlib.sha256(str(n).encode()).hexdigest() for n in range(800))


# PostgreSQL's type, ours, and each value with the text that ours must show; one text if the same.
TYPES = [
    ("smallint", "SMALLINT", ["-32768", "32767"]),
    ("int", "INT", ["-2147483648", "2147483647"]),
    ("bigint", "BIGINT", ["-9223372036854775808", "9223372036854775807"]),
    ("real", "FLOAT", ["3.4028235e+38", "1e-45", ("NaN", "nan"), ("-Infinity", "-inf")]),
    ("float8", "DOUBLE", ["1.7976931348623157e+308", "5e-324", "0.30000000000000004", "-0.0"]),
    ("numeric(38, 10)", "DECIMAL(38, 10)", ["-" + "9" * 28 + "." + "9" * 10, ("NaN", None)]),
    ("numeric", "DECIMAL(6, 2)", [("1.005", "1.01"), ("Infinity", None)]),
    ("numeric", "STRING", ["1" * 60 + ".5", "NaN"]),
    ("boolean", "BOOLEAN", ["true", "false"]),
    ("bit(1)", "BOOLEAN", [("1", "true"), ("0", "false")]),
    ("varbit", "STRING", ["10110", ""]),
    ("text", "STRING", ["", "\\N", "a\tb\nc\r\\d\b\f\v'\"", "秘鲁 🦙", LONG]),
    ("char(4)", "STRING", [("ab", "ab  ")]),
    ("bytea", "BYTES", [("\\x00ff5c", "\\x00\\xFF\\x5C"), ""]),
    ("date", "DATE", ["0001-01-01", "5874897-12-31", "infinity", "-infinity"]),
    ("date", "DATE", [("4713-01-01 BC", "4713-01-01 (BC)"), ("0001-02-29 BC", "0001-02-29 (BC)")]),
    ("time", "TIME(6)", ["00:00:00", "23:59:59.999999", "24:00:00"]),
    ("timetz", "STRING", ["12:00:00+05:30"]),
    (
        "timestamp",
        "TIMESTAMP(6)",
        [
            "1969-12-31 23:59:59.999999",
            "12345-06-07 08:09:10.000011",
            ("0044-03-15 12:00:00 BC", "0044-03-15 (BC) 12:00:00"),
            ("294276-12-31 23:59:59", None),
            "-infinity",
        ],
    ),
    (
        "timestamptz",
        "TIMESTAMP_LTZ(6)",
        [("2026-03-04 05:06:07.5+08", "2026-03-03 21:06:07.5+00"), "1800-01-01 00:00:00+00"],
    ),
    (
        "interval",
        "INTERVAL",
        [("1 year 2 mons -3 days 04:05:06.000007", "1 year 2 months -3 days 04:05:06.000007")],
    ),
    (
        "uuid",
        "UUID",
        ["00000000-0000-0000-0000-000000000000", "ffffffff-ffff-ffff-ffff-" + "f" * 12],
    ),
    ("jsonb", "JSON", ['{"a": [1, null, "\\n"]}', "null"]),
    ("inet", "STRING", ["10.0.0.0/8"]),
    ("mood", "STRING", ["so so"]),
    ("positive", "INT", ["7"]),
    ("positive[]", "ARRAY<INT>", [("{7}", "[7]")]),
    ("int[]", "ARRAY<INT>", [("{}", "[]"), ("{1,NULL}", "[1, NULL]"), ("[0:1]={5,6}", "[5, 6]")]),
    ("int[]", "ARRAY<ARRAY<INT>>", [("{{1,2},{3,4}}", "[[1, 2], [3, 4]]")]),
    ("bytea[]", "ARRAY<BYTES>", [('{"\\\\x41"}', "[A]")]),
]


def test_each_type_is_the_same_from_the_snapshot_and_from_the_log(postgres, agent):
    cases = [
        (column, *(value if isinstance(value, tuple) else (value, value)))
        for column, (_, _, values) in enumerate(TYPES)
        for value in values
    ]
    theirs = ", ".join(f"c{column} {kind[0]}" for column, kind in enumerate(TYPES))
    ours = ", ".join(f"c{column} {kind[1]}" for column, kind in enumerate(TYPES))
    postgres.run(
        "CREATE TYPE mood AS ENUM ('so so')",
        "CREATE DOMAIN positive AS int CHECK (VALUE > 0)",
        f"CREATE TABLE t (id int PRIMARY KEY, words text[], {theirs})",
    )
    words = ["", "NULL", None, 'a,"b"\\{', " "]

    def insert(first):
        with closing(postgres.connect()) as connection:
            for key, (column, value, _) in enumerate(cases, first):
                statement = f"INSERT INTO t (id, words, c{column}) VALUES (%s, %s, %s)"
                connection.execute(statement, (key, words, value))

    insert(0)
    agent.start(postgres.captured("t", f"id INT PRIMARY KEY, words ARRAY<STRING>, {ours}"))
    agent.wait_for_rows("SELECT count(*) FROM t", [[len(cases)]])
    insert(len(cases))
    agent.wait_for_rows("SELECT count(*) FROM t", [[2 * len(cases)]])
    texts = ", ".join(f"c{column}::STRING" for column in range(len(TYPES)))
    for key, row in enumerate(agent.sql(f"SELECT words, {texts} FROM t ORDER BY id")):
        column, _, expected = cases[key % len(cases)]
        assert row == [words, *(expected if at == column else None for at in range(len(TYPES)))]
    nulled = 2 * sum(expected is None for _, _, expected in cases)
    wait_equal(lambda: agent.metrics().value("freshet_source_nulled_values_total"), nulled)


def test_a_key_of_several_columns_is_read_in_chunks(postgres, agent):
    postgres.run(
        'CREATE TABLE "Odd ""name" ("Who" text, at timestamptz, n int, PRIMARY KEY (at, "Who"))',
        """INSERT INTO "Odd ""name" SELECT who, '2026-01-01'::timestamptz + n * interval '1 us', n
           FROM unnest(ARRAY['', 'o''x', 'a\\b', '"', 'é', E'\\t']) who, generate_series(1, 9) n""",
    )
    columns = "who STRING, `at` TIMESTAMP_LTZ(6), n INT, PRIMARY KEY (who, `at`)"
    options = {"scan.incremental.snapshot.chunk.size": 4}
    agent.catch_up(postgres.captured("t", columns, options, source='Odd "name'))
    assert stored(agent, "SELECT count(*), count(DISTINCT who), sum(n) FROM t") == ["54,6,270"]


def test_a_chunk_of_long_rows_is_cut(postgres, agent):
    postgres.run(
        "CREATE TABLE t (id int PRIMARY KEY, body text)",
        f"INSERT INTO t SELECT n, repeat('x', 1000000) FROM {postgres.numbers(40)}",
    )
    agent.catch_up(postgres.captured("t", "id INT PRIMARY KEY, body STRING"))
    assert stored(agent, "SELECT sum(id), sum(length(body)) FROM t") == ["820,40000000"]


@pytest.mark.parametrize("identity", ["DEFAULT", "FULL"])
def test_long_values_that_the_log_leaves_out_survive(postgres, agent, identity):
    columns = "id INT PRIMARY KEY, n INT, body TEXT NOT NULL"
    query = "SELECT id, n, md5(body) FROM t ORDER BY id"
    postgres.run(f"CREATE TABLE t ({columns})", f"ALTER TABLE t REPLICA IDENTITY {identity}")
    postgres.insert("t", [(key, 0, f"{key}{LONG}") for key in (1, 2, 3)])
    agent.start(postgres.captured("t", columns))
    assert_level(postgres, agent, query)
    postgres.run("UPDATE t SET n = 1", "UPDATE t SET id = 10 WHERE id = 1")
    assert_level(postgres, agent, query)

    # By the time that these are read, the rows have moved on or gone.
    agent.stop()
    postgres.run(
        "UPDATE t SET id = 20 WHERE id = 2",
        "UPDATE t SET n = 2",
        "UPDATE t SET id = 200 WHERE id = 20",
        "UPDATE t SET id = 30 WHERE id = 3",
        "DELETE FROM t WHERE id = 30",
    )
    agent.restart()
    assert_level(postgres, agent, query)
    assert agent.sql("SELECT reason FROM freshet.dead_letters") == []


def test_a_long_value_is_fetched_for_a_row_that_the_snapshot_has_yet_to_read(postgres, agent):
    columns = "id INT PRIMARY KEY, n INT, body TEXT"
    postgres.run(f"CREATE TABLE t ({columns})")
    postgres.insert("t", [(1, 0, LONG), (2, 0, "short")])
    postgres.run(f"SELECT pg_create_logical_replication_slot('{postgres.name}', 'pgoutput')")
    with closing(postgres.connect()) as writer:
        # Chunks wait for a writer that began before them, while the log is read.
        writer.execute("BEGIN; UPDATE t SET n = 5 WHERE id = 2")
        agent.start(postgres.captured("t", columns))
        agent.wait_until(lambda: "taking a snapshot" in agent.log(), "the snapshot")
        postgres.run("UPDATE t SET n = 1 WHERE id = 1")
        agent.wait_for_rows("SELECT id, n, body FROM t", [[1, 1, LONG]])
        writer.execute("COMMIT")
    assert_level(postgres, agent, "SELECT id, n, md5(body) FROM t ORDER BY id")


def test_a_write_from_before_the_table_was_published_is_not_lost(postgres, agent):
    postgres.run(
        f"CREATE TABLE first ({COLUMNS})",
        f"CREATE TABLE t ({COLUMNS})",
        f"GRANT CREATE ON DATABASE {postgres.name} TO {READER}",
        f"ALTER TABLE first OWNER TO {READER}",
        f"ALTER TABLE t OWNER TO {READER}",
    )
    options = {"debezium.publication.name": "Made by 'freshet'"}
    agent.start(postgres.captured("first", COLUMNS, options))
    wait_for_state(agent, "RUNNING", "first")
    with closing(postgres.connect()) as writer:
        writer.execute("BEGIN; INSERT INTO t VALUES (1, 10)")
        agent.sql(postgres.captured("t", COLUMNS, options))
        agent.wait_until(lambda: "snapshot of public.t" in agent.log(), "the snapshot")
        postgres.run("INSERT INTO t VALUES (2, 20)")
        agent.wait_for_rows(ROWS, [[2, 20]])
        writer.execute("COMMIT")
    agent.wait_for_rows(ROWS, [[1, 10], [2, 20]])


def test_a_snapshot_waits_for_a_commit_that_is_logged_but_not_yet_seen(postgres, agent):
    postgres.run(f"CREATE TABLE t ({COLUMNS})", "INSERT INTO t VALUES (1, 10)")
    postgres.run(f"SELECT pg_create_logical_replication_slot('{postgres.name}', 'pgoutput')")
    held = "SELECT 1 FROM pg_stat_activity WHERE wait_event = 'SyncRep'"

    def wait_for_standby(names):
        postgres.run(f"ALTER SYSTEM SET synchronous_standby_names = '{names}'")
        postgres.run("SELECT pg_reload_conf()")
        wait_equal(lambda: postgres.run("SHOW synchronous_standby_names"), [[names]])

    with ThreadPoolExecutor() as pool:
        try:
            wait_for_standby("absent")
            postgres.run("CHECKPOINT")  # it is the checkpointer that applies the setting
            pool.submit(postgres.run, "UPDATE t SET n = 11")
            wait_until(lambda: postgres.run(held), "the commit to wait")
            agent.start(postgres.captured("t", COLUMNS))
            agent.wait_until(lambda: "taking a snapshot" in agent.log(), "the snapshot")
            time.sleep(0.5)  # for a chunk that must not be read
        finally:
            wait_for_standby("")
    agent.wait_for_rows(ROWS, [[1, 11]])


@pytest.mark.acceptance
def test_no_reader_sees_a_long_value_of_another_moment(postgres, agent, sized):
    """Each row has its long value's digest, which the log always holds."""
    columns = "id INT PRIMARY KEY, n INT, digest TEXT, body TEXT NOT NULL"
    postgres.run(
        f"CREATE TABLE t ({columns})",
        "ALTER TABLE t ALTER COLUMN body SET STORAGE EXTERNAL",
        f"""INSERT INTO t SELECT n, 0, md5(body), body FROM {postgres.numbers(300)},
            repeat(md5(n::text), 100) AS body""",
    )
    stop = threading.Event()

    def write():
        choices, keys = random.Random(1), list(range(1, 301))
        with closing(postgres.connect()) as connection:
            for fresh in itertools.takewhile(lambda _: not stop.wait(0.002), itertools.count(1000)):
                at, body = choices.randrange(len(keys)), f"repeat(md5('{fresh}'), 100)"
                changes = ["n = n + 1", f"id = {fresh}", f"body = {body}, digest = md5({body})"]
                change = choices.choice(changes)
                connection.execute(f"UPDATE t SET {change} WHERE id = {keys[at]}")
                keys[at] = fresh if change == changes[1] else keys[at]

    check = """CREATE DYNAMIC TABLE checked TARGET_LAG = '100 ms' AS
               SELECT count(*) AS held, count(*) FILTER (md5(body) = digest) AS sound FROM t;"""
    with ThreadPoolExecutor() as pool:
        writer = pool.submit(write)
        try:
            chunks = {"scan.incremental.snapshot.chunk.size": 3}
            agent.start(postgres.captured("t", columns, chunks), check)
            for _ in range(sized(2, 20)):
                agent.kill()
                agent.restart()
                agent.wait_for_rows("SELECT held FROM checked", [[300]])
                time.sleep(0.3)
        finally:
            stop.set()
        writer.result()
    assert_level(postgres, agent, "SELECT id, n, md5(body) FROM t ORDER BY id")
    agent.sql("REFRESH DYNAMIC TABLE checked")
    ever = agent.sql("SELECT DISTINCT held, sound FROM table_changes('checked', 0) WHERE held > 0")
    assert ever == [[300, 300]]
    assert agent.sql("SELECT reason FROM freshet.dead_letters") == []


def test_a_refresh_sees_a_commit_that_was_not_yet_flushed(postgres, agent):
    follow(postgres, agent)
    agent.sql("CREATE DYNAMIC TABLE total AS SELECT sum(n) FROM t")
    with closing(postgres.connect()) as writer:
        writer.execute("SET synchronous_commit = off")
        for added in range(1, 6):
            writer.execute("UPDATE t SET n = n + 1 WHERE id = 1")
            agent.sql("REFRESH DYNAMIC TABLE total")
            assert int(agent.value("FROM total")) == 30 + added


def test_an_idle_table_lets_the_log_go(postgres, agent, sized):
    postgres.run("CREATE PUBLICATION only_t", "CREATE TABLE busy (body text)")
    postgres.run(f"CREATE TABLE t ({COLUMNS})", "ALTER PUBLICATION only_t ADD TABLE t")
    agent.start(postgres.captured("t", COLUMNS, {"debezium.publication.name": "only_t"}))
    wait_for_state(agent, "RUNNING")
    megabytes = sized(10, 100)
    rows = postgres.numbers(1000 * megabytes)
    postgres.run(f"INSERT INTO busy SELECT repeat('x', 1000) FROM {rows}")
    [[end]] = postgres.run("SELECT pg_current_wal_lsn()")
    slot = f"FROM pg_replication_slots WHERE slot_name = '{postgres.name}'"
    wait_equal(lambda: postgres.run(f"SELECT confirmed_flush_lsn >= '{end}' {slot}"), [[True]])

    def retained():
        postgres.run("CHECKPOINT")
        return agent.metrics().value("freshet_source_retained_log_bytes")

    wait_until(lambda: retained() < 1_000_000, "the log to be let go")


def test_a_slot_that_was_made_again_is_refused(postgres, agent):
    follow(postgres, agent)
    agent.stop()
    postgres.run("DELETE FROM t WHERE id = 1", "INSERT INTO t VALUES (3, 30)")
    postgres.lose_log()
    postgres.run(f"SELECT pg_create_logical_replication_slot('{postgres.name}', 'pgoutput')")
    agent.restart()
    error = wait_for_state(agent, "FAILED")
    assert f"slot {postgres.name} starts at" in error and "SEEK TO SNAPSHOT" in error
    assert agent.sql(ROWS) == [[1, 10], [2, 20]]
    agent.sql("ALTER TABLE t SEEK TO SNAPSHOT")
    agent.wait_for_rows(ROWS, [[2, 20], [3, 30]])


def test_a_slot_has_one_reader(postgres, agent, new_agent):
    follow(postgres, agent)
    other = new_agent().start(postgres.captured("t", COLUMNS))
    other.wait_until(lambda: "is in use by process" in other.log(), "the refusal")
    postgres.run("DELETE FROM t WHERE id = 1")
    assert_level(postgres, agent)


def test_starting_modes(postgres, agent):
    postgres.run(f"CREATE TABLE t ({COLUMNS})", "INSERT INTO t VALUES (1, 10)")
    postgres.run("SELECT pg_create_logical_replication_slot('earlier', 'pgoutput')")
    postgres.run("INSERT INTO t VALUES (2, 20)")
    modes = {"earlier": "committed-offset", "latest": "latest-offset", "once": "snapshot"}
    metadata = "s STRING METADATA FROM 'schema_name', d STRING METADATA FROM 'database_name'"
    script = ""
    for name, mode in modes.items():
        options = {"slot.name": name, "debezium.publication.name": postgres.name}
        options["scan.startup.mode"] = mode
        script += postgres.captured(name, f"{COLUMNS}, {metadata}", options, "t")
    agent.catch_up(script)
    postgres.run("INSERT INTO t VALUES (3, 30)")
    agent.catch_up(script)
    found = [stored(agent, f"SELECT id FROM {name} ORDER BY id") for name in modes]
    assert found == [["2", "3"], ["3"], ["1", "2"]]
    assert stored(agent, "SELECT s, d FROM latest") == [f"public,{postgres.name}"]
    slots = "SELECT slot_name FROM pg_replication_slots ORDER BY 1"
    assert postgres.run(slots) == [["earlier"], ["latest"]]


def test_a_partitioned_table_follows_its_partitions(postgres, agent):
    postgres.run(
        f"CREATE TABLE t ({COLUMNS}) PARTITION BY RANGE (id)",
        "CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (10)",
        "CREATE TABLE high (n int, id int PRIMARY KEY)",
        "ALTER TABLE t ATTACH PARTITION high FOR VALUES FROM (10) TO (20)",
        "CREATE TABLE loaded (id int PRIMARY KEY, n int)",
        "INSERT INTO loaded VALUES (31, 4)",
        "INSERT INTO t VALUES (1, 1), (2, 2), (11, 3)",
    )
    agent.start(postgres.captured("t", COLUMNS))
    for change in [
        "SELECT",
        "UPDATE t SET id = 12 WHERE id = 1",
        "CREATE TABLE p PARTITION OF t FOR VALUES FROM (20) TO (30); INSERT INTO t VALUES (21, 5)",
        "ALTER TABLE t ATTACH PARTITION loaded FOR VALUES FROM (30) TO (40)",
        "TRUNCATE low",
        "DROP TABLE high",
        "TRUNCATE t; INSERT INTO t VALUES (3, 6)",
    ]:
        postgres.run(change)
        assert_level(postgres, agent)


def test_harmless_ddl_goes_on(postgres, agent):
    columns = "id INT PRIMARY KEY, n VARCHAR(5)"
    postgres.run(f"CREATE TABLE t (spare int, {columns})", "INSERT INTO t VALUES (0, 1, 'a')")
    agent.start(postgres.captured("t", columns))
    assert_level(postgres, agent)
    for key, change in enumerate(
        [
            "ALTER TABLE t DROP COLUMN spare",
            "ALTER TABLE t ALTER COLUMN n TYPE text",
            "ALTER TABLE t ADD COLUMN noise float8 DEFAULT random()",
            "VACUUM FULL t",
        ],
        2,
    ):
        postgres.run(change, f"INSERT INTO t (id, n) VALUES ({key}, 'b')")
        assert_level(postgres, agent)
    assert agent.log().count("taking a snapshot") == 1


def test_a_change_that_the_log_does_not_show_stops_the_source(postgres, agent):
    changes = {
        "ALTER TABLE {t} ALTER COLUMN n TYPE int USING n * 100": "was rewritten",
        "ALTER TABLE {t} DROP COLUMN n, ADD COLUMN n int": "another column in the place of n",
        "ALTER TABLE {t} RENAME COLUMN n TO m": "has no column n",
        "ALTER TABLE {t} RENAME TO gone": "was dropped or renamed",
        "DROP TABLE {t}; CREATE TABLE {t} (id int PRIMARY KEY, n int)": "was replaced",
        "ALTER PUBLICATION {t} DROP TABLE {t}; DELETE FROM {t};"
        "ALTER PUBLICATION {t} ADD TABLE {t}": "may have changes that were not sent",
    }
    script = ""
    for number in range(len(changes)):
        t = f"t{number}"
        postgres.run(f"CREATE TABLE {t} ({COLUMNS})", f"INSERT INTO {t} VALUES (1, 10)")
        postgres.run(f"CREATE PUBLICATION {t} FOR TABLE {t}")
        script += postgres.captured(t, COLUMNS, {"slot.name": t})
    agent.start(script)
    for number, (change, complaint) in enumerate(changes.items()):
        wait_for_state(agent, "RUNNING", f"t{number}")
        postgres.run(change.format(t=f"t{number}"))
        error = wait_for_state(agent, "FAILED", f"t{number}")
        assert complaint in error and f"public.t{number}" in error and "SEEK TO SNAPSHOT" in error
    agent.sql("ALTER TABLE t0 SEEK TO SNAPSHOT")
    agent.wait_for_rows("FROM t0", [[1, 1000]])


@pytest.mark.parametrize(
    ("fault", "options", "complaint"),
    [
        ("ALTER TABLE t REPLICA IDENTITY NOTHING", {}, "its replica identity lacks"),
        (f"REVOKE SELECT ON t FROM {READER}", {}, "permission denied"),
        ("ALTER TABLE t SET UNLOGGED", {}, "are not logged"),
        ("CREATE PUBLICATION p", {"debezium.publication.name": "p"}, "is not in publication p"),
        (
            "CREATE PUBLICATION p FOR TABLE t WITH (publish = 'insert')",
            {"debezium.publication.name": "p"},
            "leaves out some kinds of change",
        ),
        (f"ALTER ROLE {READER} NOREPLICATION", {}, "replication"),
    ],
)
def test_a_failed_check_gives_the_statement_that_mends_it(
    postgres, agent, fault, options, complaint
):
    postgres.run(f"CREATE TABLE t ({COLUMNS})", "INSERT INTO t VALUES (1, 10)", fault)
    agent.start(postgres.captured("t", COLUMNS, options))
    error = wait_for_state(agent, "FAILED")
    postgres.run(error[error.lower().rindex("run ") + 4 :].split(";")[0])
    assert complaint in error
    agent.sql("ALTER TABLE t RESUME")
    assert_level(postgres, agent)


def test_a_table_that_does_not_fit_is_refused(postgres, agent):
    postgres.run(
        """CREATE TABLE t (id int PRIMARY KEY, name text, twice int GENERATED ALWAYS AS (2 * id)
           STORED, at timestamp UNIQUE, code int UNIQUE)""",
        "ALTER TABLE t REPLICA IDENTITY FULL",
        "INSERT INTO t (id) VALUES (1)",
        "CREATE TABLE guarded (id int PRIMARY KEY)",
        "ALTER TABLE guarded ENABLE ROW LEVEL SECURITY",
    )
    faults = [
        ("id INT PRIMARY KEY, nmae STRING", {}, "no column nmae Did you mean name?"),
        ("id INT PRIMARY KEY, name BYTES", {}, "is text in PostgreSQL, which is no BYTES"),
        ("id INT PRIMARY KEY, twice INT", {}, "column twice is generated"),
        ("name STRING PRIMARY KEY", {}, "Declare PRIMARY KEY (id) here"),
        ("`at` TIMESTAMP(3) PRIMARY KEY", {}, "two keys could become one"),
        ("code INT PRIMARY KEY", {}, "key column code is NULL"),
        ("id INT PRIMARY KEY", {"table-name": "guarded"}, "BYPASSRLS"),
        ("id INT PRIMARY KEY", {"password": "wrong"}, "password authentication failed"),
    ]
    agent.start(
        "".join(
            postgres.captured(f"t{number}", columns, options, "t")
            for number, (columns, options, _) in enumerate(faults)
        )
    )
    for number, (_, _, complaint) in enumerate(faults):
        assert complaint in wait_for_state(agent, "FAILED", f"t{number}")


def test_the_log_level_is_checked_and_tls_is_verified(agent, tmp_path):
    make_certificates(tmp_path)
    server = PostgresServer(tmp_path / "server", "wal_level=replica", "ssl=on")
    server.settings.append(f"ssl_cert_file={server.give_file('pem', tmp_path / 'server.pem')}")
    server.settings.append(f"ssl_key_file={server.give_file('key', tmp_path / 'server.key')}")
    try:
        server.start()
        database = server.new_database()

        def trusting(name):
            options = {"debezium.database.sslmode": "verify-full"}
            options["debezium.database.sslrootcert"] = tmp_path / f"{name}.pem"
            return database.captured(name, COLUMNS, options)

        agent.start(trusting("ca") + trusting("client"))
        assert "ALTER SYSTEM SET wal_level = logical" in wait_for_state(agent, "FAILED", "ca")
        agent.wait_until(lambda: "certificate verify failed" in agent.log(), "the refusal")
    finally:
        server.kill()


@contextmanager
def tampering(port, old, new):
    """A port that passes connections on to the server, with one text of its replies changed."""

    def pump(source, target, change):
        with source, suppress(OSError):
            while data := source.recv(1 << 16):
                target.sendall(data.replace(old, new) if change else data)
        with suppress(OSError):
            target.shutdown(socket.SHUT_RDWR)

    def serve(listener):
        with suppress(OSError):
            while True:
                client, _ = listener.accept()
                server = socket.create_connection(("127.0.0.1", port))
                for ends in ((client, server, False), (server, client, True)):
                    threading.Thread(target=pump, args=ends, daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, args=[listener], daemon=True).start()
        yield listener.getsockname()[1]
        listener.shutdown(socket.SHUT_RDWR)


def test_a_damaged_message_is_never_stepped_over(postgres, agent):
    with tampering(postgres.server.port, b"t\0\0\0\x06777777", b"t\0\0\0\x09777777") as port:
        follow(postgres, agent, {"port": port})
        postgres.run("INSERT INTO t VALUES (3, 30), (4, 777777)", "INSERT INTO t VALUES (5, 50)")
        assert "damaged message" in wait_for_state(agent, "FAILED")
    assert agent.sql(ROWS) == [[1, 10], [2, 20]]
    agent.sql(f"ALTER TABLE t SET ('port' = '{postgres.server.port}')")
    assert_level(postgres, agent)
    assert agent.log().count("taking a snapshot") == 1


def test_dropping_the_last_table_of_a_slot_says_how_to_drop_that(postgres, agent):
    for name in "ab":
        postgres.create_table(name, "id int PRIMARY KEY")
    agent.start(*(postgres.captured(name, "id INT PRIMARY KEY") for name in "ab"))
    slots = "SELECT active FROM pg_replication_slots WHERE database = current_database()"
    wait_equal(lambda: postgres.run(slots), [[True]])
    assert "slot" not in agent.cli("sql", "-c", "DROP TABLE a").stderr
    notice = agent.cli("sql", "-c", "DROP TABLE b").stderr
    wait_equal(lambda: postgres.run(slots), [[False]])
    postgres.run(notice[notice.index("SELECT") :])
    assert postgres.run(slots) == []
