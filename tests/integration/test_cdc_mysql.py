"""What is particular to mysql-cdc: the binary log's forms, its DDL, and the checks."""

import os
import re
import shutil
import signal
import struct
import subprocess
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest

from support.agent import BINARY, SqlError, freshet
from support.cdc import COLUMNS, ROWS, assert_level, follow, snapshots_taken
from support.certificates import make_certificates
from support.mysql import READER, READER_RIGHTS, MysqlServer
from support.sources import stored, wait_for_state
from support.wait import wait_until


@contextmanager
def changed(mysql, name, value):
    """A global setting, until the block ends."""
    [[before]] = mysql.run(f"SELECT @@global.{name}")
    mysql.run(f"SET GLOBAL {name} = {value!r}")
    try:
        yield
    finally:
        mysql.run(f"SET GLOBAL {name} = {before!r}")


def log_end(mysql):
    return mysql.run("SHOW BINARY LOGS")[-1][:2]


def event_types(mysql, start):
    return {row[2] for row in mysql.run("SHOW BINLOG EVENTS IN '{}' FROM {}".format(*start))}


def stops(agent, complaint):
    """The source must stop with that complaint. Then takes a new snapshot."""
    error = wait_for_state(agent, "FAILED")
    assert complaint in error and "ALTER TABLE t SEEK TO SNAPSHOT" in error
    agent.sql("ALTER TABLE t SEEK TO SNAPSHOT")


def test_each_form_of_the_log_is_read(mysql, agent):
    mysql.run(
        f"CREATE TABLE t ({COLUMNS}, body longtext)", "CREATE TABLE plain (n int) ENGINE = MyISAM"
    )
    agent.start(mysql.captured("t", f"{COLUMNS}, body STRING"))
    whole = "SELECT id, n, length(body), right(body, 9) FROM t ORDER BY id"
    assert_level(mysql, agent, whole)

    start = log_end(mysql)
    writes = [
        f"INSERT INTO t SELECT n, n, repeat('ab', 20000) FROM {mysql.numbers(3)}",
        f"ALTER TABLE t COMMENT '{'long ' * 100}'",
        "UPDATE t SET n = -n WHERE id > 1",
        "DELETE FROM t WHERE id = 2",
    ]
    if mysql.server.name == "mysql":
        mysql.run("SET binlog_transaction_compression = ON", *writes)
        assert "Transaction_payload" in event_types(mysql, start)
        mysql.run(
            "SET gtid_next = 'AUTOMATIC:tagged', binlog_rows_query_log_events = ON", writes[2]
        )
    else:
        with changed(mysql, "log_bin_compress", 1):
            mysql.run(*writes)
        assert {"Query_compressed", "Update_rows_compressed_v1"} <= event_types(mysql, start)
        mysql.run("SET binlog_alter_two_phase = ON", "ALTER TABLE t ADD two int FIRST")
        mysql.run("UPDATE t SET n = n + 1", "ALTER TABLE t DROP two, ADD UNIQUE (id, body)")
    assert_level(mysql, agent, whole)

    # Longer than a packet, and then files with other checksums and with the columns' names.
    mysql.run("INSERT INTO t VALUES (4, 4, repeat('x', 17 << 20))")
    with changed(mysql, "binlog_checksum", "NONE"), changed(mysql, "binlog_row_metadata", "FULL"):
        mysql.run("INSERT INTO t VALUES (5, 5, '')")
        assert_level(mysql, agent, whole)
        agent.restart()
    # A table with no transactions makes the server log rows that it then rolls back.
    mysql.run(
        "BEGIN",
        "INSERT INTO t VALUES (6, 6, '')",
        "SAVEPOINT here",
        "INSERT INTO t VALUES (7, 7, '')",
        *(["INSERT INTO plain VALUES (1)"] if mysql.server.name == "mariadb" else []),
        "ROLLBACK TO here",
        "INSERT INTO t VALUES (8, 8, '')",
        "COMMIT",
    )
    mysql.run("CREATE TABLE copy AS SELECT id FROM t", "INSERT INTO plain VALUES (2)")
    mysql.run("SET binlog_format = STATEMENT", "INSERT INTO copy SELECT id FROM t")
    mysql.run("DELETE FROM t WHERE id = 4")
    assert_level(mysql, agent, whole)
    assert snapshots_taken(agent) == 1


def test_a_prepared_transaction_shows_only_once_it_commits(mysql, agent):
    def prepare(name, key):
        session = mysql.connect()
        for step in ("XA START", f"INSERT INTO t VALUES ({key}, 0) --", "XA END", "XA PREPARE"):
            session.cursor().execute(f"{step} '{name}'")
        return session

    def end(session, statement):
        with closing(session):
            session.cursor().execute(statement)

    mysql.run(f"CREATE TABLE t ({COLUMNS})")
    early = prepare("early", 1)
    agent.start(mysql.captured("t", COLUMNS))
    wait_until(lambda: "is whole" in agent.log(), "the snapshot")
    end(early, "XA COMMIT 'early'")
    assert_level(mysql, agent)

    kept, undone = prepare("kept", 2), prepare("undone", 3)
    mysql.run("FLUSH BINARY LOGS")
    mysql.run(
        "XA START 'x'", "INSERT INTO t VALUES (4, 0)", "XA END 'x'", "XA COMMIT 'x' ONE PHASE"
    )
    agent.wait_for_rows(ROWS, [[1, 0], [4, 0]])
    agent.kill()
    end(undone, "XA ROLLBACK 'undone'")
    end(kept, "XA COMMIT 'kept'")
    agent.restart()
    agent.wait_for_rows(ROWS, [[1, 0], [2, 0], [4, 0]])
    assert snapshots_taken(agent) == 2


HARMLESS = [
    "ALTER TABLE t ADD first int FIRST, ADD COLUMN `after` text AFTER id, ADD INDEX (n)",
    "alter table t add (a decimal(9, 3) default 1.5 comment 'x, drop n', b enum('(', ')'))",
    "/* DROP TABLE t */ ALTER TABLE t /*!50100 MODIFY n bigint AFTER b */ -- , DROP n\n",
    "ALTER TABLE t CHANGE a b datetime(3), CHANGE b a set('x'), DROP `after`, ALGORITHM = COPY",
    "ALTER TABLE t MODIFY e enum('new', 'y', 'x') FIRST, RENAME COLUMN first TO second",
    "ALTER TABLE t MODIFY s varchar(300) NOT NULL, ALTER n SET DEFAULT 0, DROP INDEX n",
    "ALTER TABLE t CONVERT TO CHARACTER SET utf8mb4 COLLATE utf8mb4_bin",
    "ALTER TABLE t ENGINE = InnoDB COMMENT 'DROP n' PARTITION BY KEY (id) PARTITIONS 2",
    "ALTER TABLE t REMOVE PARTITIONING",
    "CREATE UNIQUE INDEX two ON t (id, n)",
    "DROP INDEX two ON t",
    "CREATE TABLE IF NOT EXISTS t (other int)",
    "OPTIMIZE TABLE t",
]


def test_ddl_that_keeps_the_values_is_followed(mysql, agent):
    mysql.run(f"CREATE TABLE t ({COLUMNS}, e enum('x', 'y'), s varchar(9)) CHARSET latin1")
    script = mysql.captured("t", "id INT PRIMARY KEY, N BIGINT, e STRING, s STRING")
    agent.catch_up(script)
    # It reads each statement long after the server has moved on.
    for key, statement in enumerate(HARMLESS):
        if "datetime" in statement:
            mysql.run("UPDATE t SET a = NULL")
        mysql.run(statement, f"INSERT INTO t (id, n, e, s) VALUES ({key}, {-key}, 'x', 'é')")
    mysql.run(
        "SET NAMES latin1, sql_mode = 'ANSI_QUOTES,STRICT_ALL_TABLES'",
        b"ALTER TABLE \"t\" MODIFY \"e\" enum('new', 'y', 'x', '\xe9')",
        f"UPDATE t SET n = {2**40}, e = 4 WHERE id = 0",
    )
    agent.start(script)
    assert_level(mysql, agent, "SELECT id, n, e, s FROM t ORDER BY id")
    assert snapshots_taken(agent) == 0


HARMFUL = [
    (["ALTER TABLE t MODIFY n decimal(5, 0)"], "column n redefined"),
    (["SET sql_mode = ''", "ALTER TABLE t MODIFY n decimal(5, 0) NOT NULL"], "column n redefined"),
    (["ALTER TABLE t DROP n, ADD n int DEFAULT 5"], "column n dropped or renamed"),
    (["ALTER TABLE t DROP PRIMARY KEY, ADD PRIMARY KEY (id)"], "lost the key"),
    (
        [
            "ALTER TABLE t PARTITION BY RANGE (id) (PARTITION low VALUES LESS THAN (2), "
            "PARTITION high VALUES LESS THAN MAXVALUE)",
            "ALTER TABLE t TRUNCATE PARTITION low",
        ],
        "had a partition",
    ),
    (["CREATE TABLE u LIKE t", "RENAME TABLE t TO old, u TO t"], "was renamed"),
    (["DROP TABLE old, t", f"CREATE TABLE t ({COLUMNS})"], "was dropped"),
    (["SET binlog_format = STATEMENT", "INSERT INTO t VALUES (7, 7)"], "binlog_format is not ROW"),
    (["SET binlog_format = STATEMENT", "UPDATE t AS x SET n = 8"], "binlog_format is not ROW"),
    (["SET binlog_row_image = MINIMAL", "UPDATE t SET n = 9"], "binlog_row_image is not FULL"),
    (
        [
            "SET sql_log_bin = 0",
            "ALTER TABLE t ADD x int FIRST",
            "SET sql_log_bin = 1",
            "DELETE FROM t",
        ],
        "has 3 columns in the log and not 2",
    ),
]


def test_a_change_that_cannot_be_followed_stops_the_source_by_name(mysql, agent):
    follow(mysql, agent)
    for count, (statements, complaint) in enumerate(HARMFUL, 2):
        before = agent.sql(ROWS)
        mysql.run(*statements, f"INSERT INTO t (id, n) VALUES ({100 + count}, 0)")
        assert f"{mysql.name}.t " in wait_for_state(agent, "FAILED")
        assert agent.sql(ROWS) == before
        stops(agent, complaint)
        wait_until(lambda count=count: agent.log().count("is whole") == count, "the snapshot")
        assert_level(mysql, agent)


def overwrite_event(path, offset, at, new, mends_checksum):
    with path.open("r+b") as file:
        file.seek(offset + 9)
        [size] = struct.unpack("<I", file.read(4))
        file.seek(offset)
        event = bytearray(file.read(size))
        event[at : at + len(new)] = new
        if mends_checksum:
            event[-4:] = struct.pack("<I", zlib.crc32(event[:-4]))
        file.seek(offset)
        file.write(event)


def test_events_need_not_say_where_they_end(mysql, agent):
    """As MariaDB writes those inside a transaction since 11.4."""
    follow(mysql, agent)
    agent.stop()
    file, start = log_end(mysql)
    mysql.run("UPDATE t SET n = 0", "DELETE FROM t WHERE id = 1")
    events = mysql.run("FLUSH BINARY LOGS", f"SHOW BINLOG EVENTS IN '{file}' FROM {start}")
    for _, offset, kind, *_ in events:
        if re.search("_rows|Table_map|Xid", kind):
            overwrite_event(mysql.server.data / file, offset, 13, bytes(4), mends_checksum=True)
    agent.restart()
    assert_level(mysql, agent)


DAMAGE = [
    (-5, 0x55, False, "does not match its checksum"),
    (4, 99, True, "type 99 is not one that freshet knows"),
    (19, 0xEE, True, "a table that was never named"),
    (-13, 0x02, True, "an event of its rows is damaged"),
]


def test_a_damaged_event_or_another_log_is_never_stepped_over(mysql, agent):
    follow(mysql, agent)
    for key, (at, byte, mends_checksum, complaint) in enumerate(DAMAGE, 10):
        before = agent.sql(ROWS)
        agent.stop()
        file, start = log_end(mysql)
        mysql.run(f"INSERT INTO t VALUES ({key}, 0)", f"INSERT INTO t VALUES ({-key}, 0)")
        events = mysql.run(f"SHOW BINLOG EVENTS IN '{file}' FROM {start}")
        offset = next(event[1] for event in events if event[2].startswith("Write_rows"))
        mysql.run("FLUSH BINARY LOGS")
        overwrite_event(mysql.server.data / file, offset, at, bytes([byte]), mends_checksum)
        agent.restart()
        assert file in wait_for_state(agent, "FAILED") and agent.sql(ROWS) == before
        stops(agent, complaint)
        assert_level(mysql, agent)

    # After each reset, the same statements leave events of the same sizes in the same places.
    reset = "RESET MASTER" if mysql.server.name == "mariadb" else "RESET BINARY LOGS AND GTIDS"
    agent.stop()
    mysql.run(reset, "UPDATE t SET n = 1")
    agent.restart()
    stops(agent, "purged or damaged")
    assert_level(mysql, agent)
    mysql.run("UPDATE t SET n = 2")
    assert_level(mysql, agent)
    agent.stop()
    mysql.run(reset, "UPDATE t SET n = 3", "UPDATE t SET n = 4")
    agent.restart()
    stops(agent, "it was reset or restored")
    assert_level(mysql, agent)


def test_a_failed_check_gives_the_statement_that_mends_it(mysql, agent):
    is_mariadb = mysql.server.name == "mariadb"
    mysql.run(
        "CREATE TABLE parent (id int PRIMARY KEY)",
        "CREATE TABLE t (id int NOT NULL, n int, e enum('a😀')) ENGINE = MyISAM",
        "INSERT INTO t VALUES (1, 10, 1)",
        "SET GLOBAL binlog_format = 'MIXED', GLOBAL binlog_row_image = 'MINIMAL'",
        f"REVOKE {READER_RIGHTS} ON *.* FROM {READER}",
        f"GRANT SELECT (id) ON t TO {READER}",
    )
    complaints = ["binlog_format is MIXED", "binlog_row_image is MINIMAL", "REPLICATION CLIENT"]
    complaints += ["GRANT SELECT", "engine is MyISAM", "no primary key", "label of column e"]
    complaints += ["REPLICATION SLAVE"]
    [[metadata]] = mysql.run("SELECT @@binlog_row_metadata")
    try:
        agent.start(mysql.captured("t", f"{COLUMNS}, e STRING"))
        for complaint in complaints:
            error = wait_for_state(agent, "FAILED")
            assert complaint in error
            mend = re.search(r"On the server, run:? (.*?)(, and put|\. Its|$)", error)[1]
            mysql.run(mend.replace("PERSIST", "GLOBAL"))
            agent.sql("ALTER TABLE t RESUME")
            wait_until(lambda old=error: state(agent) != old, "another outcome")
        mysql.run("INSERT INTO t VALUES (2, NULL, 1)")
        assert_level(mysql, agent, "SELECT id, e FROM t ORDER BY id")
    finally:
        mysql.run(
            f"GRANT {READER_RIGHTS} ON *.* TO {READER}",
            "SET GLOBAL binlog_format = 'ROW', GLOBAL binlog_row_image = 'FULL'",
            f"SET GLOBAL binlog_row_metadata = '{metadata}'",
        )

    mysql.run(
        "INSERT INTO parent VALUES (10)",
        "ALTER TABLE t DROP e, ADD CONSTRAINT up FOREIGN KEY (n) "
        "REFERENCES parent (id) ON DELETE CASCADE",
    )
    agent.sql("ALTER TABLE t DROP COLUMN e")
    agent.sql("ALTER TABLE t SEEK TO SNAPSHOT")
    if is_mariadb:
        wait_until(lambda: "its foreign key up changes rows" in state(agent), "the refusal")
    else:
        assert_level(mysql, agent)
        mysql.run("DELETE FROM parent")
        agent.wait_for_rows(ROWS, [[2, None]])


def state(agent):
    return agent.value("SELECT concat(last_error, ' ', hint) FROM freshet.sources")


def test_a_table_that_does_not_fit_fails_alone(mysql, agent):
    mysql.run("CREATE TABLE t (id int, at datetime(3), amount int, PRIMARY KEY (id, at))")
    mysql.run("INSERT INTO t VALUES (1, '2030-01-01', 5)")
    key = 'id INT, "at" TIMESTAMP(3), PRIMARY KEY (id, "at")'
    misfits = [
        (f"amuont INT, {key}", {}, "Did you mean amount?"),
        (f"amount DATE, {key}", {}, "column amount is int, which does not go into DATE"),
        ("id INT PRIMARY KEY", {}, "Declare PRIMARY KEY (id, at)"),
        (key.replace("(3)", "(0)"), {}, "key column at would lose digits"),
        (key, {"table-name": "tt"}, "Did you mean 'table-name' = 't'?"),
        (key, {"password": "wrong"}, "Check 'username' and 'password'"),
    ]
    script = mysql.captured("t", f"amount INT, {key}")
    for number, (columns, options, _) in enumerate(misfits):
        script += mysql.captured(f"t{number}", columns, options, "t")
    agent.start(script)
    for number, (_, _, complaint) in enumerate(misfits):
        assert complaint in wait_for_state(agent, "FAILED", f"t{number}")
    assert_level(mysql, agent, "SELECT amount FROM t")
    for options, complaint in [
        ({"server-time-zone": "../../etc/passwd"}, "is no zone"),
        ({"server-id": "5400-"}, "a range such as"),
        ({"scan.startup.mode": "timestamp"}, "timestamp-millis"),
        ({"scan.startup.specific-offset.gtid-set": "x"}, "specific-offset.file"),
        ({"table-name": "t("}, "not a regular expression"),
    ]:
        with pytest.raises(SqlError, match=complaint):
            agent.sql(mysql.captured("u", key, options))


def test_starting_modes(mysql, agent):
    mysql.run(f"CREATE TABLE t ({COLUMNS})", "INSERT INTO t VALUES (1, 0)")
    mysql.lose_log()
    mysql.run("INSERT INTO t VALUES (2, 0)")
    file, offset = log_end(mysql)
    later = int(time.time()) + 1000
    mysql.run("INSERT INTO t VALUES (3, 0)", "FLUSH BINARY LOGS", "INSERT INTO t VALUES (4, 0)")
    mysql.run(f"SET timestamp = {later}", "INSERT INTO t VALUES (5, 0)")
    modes = {
        "earliest-offset": {},
        "specific-offset": {"specific-offset.file": file, "specific-offset.pos": offset},
        "timestamp": {"timestamp-millis": 1000 * later},
        "latest-offset": {},
        "snapshot": {},
    }
    script = ""
    for number, (mode, more) in enumerate(modes.items()):
        options = {f"scan.startup.{key}": value for key, value in {"mode": mode, **more}.items()}
        script += mysql.captured(f"t{number}", COLUMNS, options, "t")
    agent.catch_up(script)
    mysql.run("INSERT INTO t VALUES (6, 0)")
    agent.catch_up(script)
    keys = (f"(SELECT string_agg(id, '' ORDER BY id) FROM t{n})" for n in range(len(modes)))
    assert stored(agent, f"SELECT {', '.join(keys)}") == ["23456,3456,56,6,12345"]


@pytest.mark.parametrize("gtids", ["ON", "OFF"])
@pytest.mark.acceptance
def test_a_commit_that_is_logged_but_does_not_show_yet_is_not_lost(
    database_server, agent, tmp_path, gtids
):
    database_server("mysql")
    server = MysqlServer("mysql", tmp_path / "server", f"--gtid-mode={gtids}")
    try:
        server.start()
        mysql = server.new_database()
        mysql.run(f"CREATE TABLE t ({COLUMNS})", "INSERT INTO t VALUES (1, 10)")
        agent.start()
        mysql.run("SET GLOBAL binlog_group_commit_sync_delay = 1000000")
        before = log_end(mysql)
        with ThreadPoolExecutor(1) as pool:
            pool.submit(mysql.run, "UPDATE t SET n = 11")
            wait_until(lambda: log_end(mysql) != before, "the update to be logged")
            agent.sql(mysql.captured("t", COLUMNS))
        wait_until(lambda: "is whole" in agent.log(), "the snapshot")
        agent.wait_for_rows(ROWS, [[1, 11]], timeout=20)
    finally:
        server.kill()


def test_a_silent_server_is_given_up_and_tried_again(mysql, agent):
    follow(mysql, agent, {"connect.timeout": "500 ms"})
    os.kill(mysql.server.pid, signal.SIGSTOP)
    try:
        assert "was silent for 500 ms" in wait_for_state(agent, "RETRYING")
        agent.sql("ALTER TABLE t SET ('connect.timeout' = '10 min')")
        agent.restart()
    finally:
        os.kill(mysql.server.pid, signal.SIGCONT)
    mysql.run("DELETE FROM t WHERE id = 1")
    assert_level(mysql, agent)


def test_tls_is_verified_and_the_log_must_be_on(agent, tmp_path):
    make_certificates(tmp_path)
    files = [f"--ssl-cert={tmp_path}/server.pem", f"--ssl-key={tmp_path}/server.key"]
    server = MysqlServer("mariadb", tmp_path / "server", "--skip-log-bin")
    try:
        server.start()
        mysql = server.new_database()
        mysql.run(f"CREATE TABLE t ({COLUMNS})", "INSERT INTO t VALUES (1, 10)")
        ways = {
            "t": {
                "jdbc.properties.sslMode": "VERIFY_IDENTITY",
                "ssl.ca.location": tmp_path / "ca.pem",
            },
            "doubting": {"ssl.ca.location": tmp_path / "client.pem"},
            "secret": {"jdbc.properties.sslMode": "REQUIRED"},
            "easy": {},
        }
        agent.start("".join(mysql.captured(name, COLUMNS, way, "t") for name, way in ways.items()))
        assert "Put log_bin = binlog" in wait_for_state(agent, "FAILED", "easy")
        assert "does not offer TLS" in wait_for_state(agent, "FAILED", "secret")
        mysql.run(f"ALTER USER {READER} REQUIRE SSL")
        server.stop()
        server.settings = files
        server.start()
        agent.restart()
        for name in ("t", "secret", "easy"):
            agent.wait_for_rows(f"FROM {name}", [[1, 10]])
        assert "certificate" in wait_for_state(agent, "RETRYING", "doubting")
        assert agent.sql("FROM doubting") == []
    finally:
        server.kill()


def test_an_install_finds_the_plugin_which_alone_links_the_client(tmp_path):
    subprocess.run(
        ["cmake", "--install", BINARY.parent, "--prefix", tmp_path], check=True, capture_output=True
    )
    program = tmp_path / "bin/freshet"

    def ask():
        return subprocess.run([program, "connectors", "mysql-cdc"], capture_output=True, text=True)

    assert ask().stdout == freshet("connectors", "mysql-cdc").stdout
    assert b"libmariadb" not in subprocess.check_output(["ldd", program])
    [plugin] = tmp_path.glob("**/mysql-cdc.so")
    plugin.write_bytes(b"broken")
    assert "cannot load the plugin" in ask().stderr
    subprocess.run([program, "sql", "--data", tmp_path / "data", "-c", "SELECT 1"], check=True)
    shutil.rmtree(tmp_path)
