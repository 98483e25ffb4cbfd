"""Change capture, as far as it is the same on MariaDB, MySQL and PostgreSQL."""

import hashlib

from support.cdc import CHUNK_SIZE, COLUMNS, ROWS, assert_level, follow, snapshots_taken
from support.sources import wait_for_state

LONG = "".join(hashlib.sha256(str(n).encode()).hexdigest() for n in range(800))  # 50 kB


def changes(agent, table, since=0):
    return agent.sql(f"""SELECT __change_type, * EXCLUDE (__change_type, __commit_version,
                         __commit_timestamp) FROM table_changes('{table}', {since}) ORDER BY ALL""")


def test_each_kind_of_change_is_followed(database, agent):
    database.create_table("t", f"{COLUMNS}, body TEXT")
    database.run("INSERT INTO t VALUES (1, 10, 'a'), (2, 20, NULL)")
    agent.start(
        database.captured("t", f"{COLUMNS}, body STRING"),
        "CREATE DYNAMIC TABLE threes TARGET_LAG = '100 milliseconds' AS "
        "SELECT count(*) AS held FROM t WHERE n = 3",
    )
    whole = "SELECT id, n, body FROM t ORDER BY id"
    assert_level(database, agent, whole)

    database.run("INSERT INTO t VALUES (3, 3, 'c')")
    agent.wait_for_rows("FROM threes", [[1]])
    database.run("UPDATE t SET id = 30 WHERE id = 3", "DELETE FROM t WHERE id = 2")
    agent.sql("REFRESH DYNAMIC TABLE threes")
    assert agent.sql(ROWS) == [[1, 10], [30, 3]]
    assert agent.value("SELECT max(held) FROM table_changes('threes', 0)") == 1

    # A long value survives an update of another column, in its own commit and in a later one.
    database.run("BEGIN", f"INSERT INTO t VALUES (4, 4, '{LONG}')", "UPDATE t SET n = 5", "COMMIT")
    assert_level(database, agent, whole)
    database.run("UPDATE t SET n = 6", "BEGIN", "DELETE FROM t", "ROLLBACK")
    assert_level(database, agent, whole)

    database.run(
        "ALTER TABLE t ADD COLUMN extra INT DEFAULT 7", "INSERT INTO t VALUES (5, 5, '', 8)"
    )
    assert_level(database, agent, whole)
    assert snapshots_taken(agent) == 1
    agent.sql("ALTER TABLE t ADD COLUMN extra INT")
    assert_level(database, agent, "SELECT id, extra FROM t ORDER BY id")

    database.run("TRUNCATE TABLE t", "INSERT INTO t VALUES (9, 9, 'z', 9)")
    assert_level(database, agent)
    database.run("ALTER TABLE t DROP COLUMN body", "INSERT INTO t VALUES (10, 10, 10)")
    error = wait_for_state(agent, "FAILED")
    assert ".t" in error and "body" in error
    assert agent.sql(ROWS) == [[9, 9]]


def test_a_lost_log_stops_the_source_and_a_new_snapshot_is_a_difference(database, agent):
    follow(database, agent, {CHUNK_SIZE: 1})
    database.run("INSERT INTO t VALUES (4, 40)")
    assert_level(database, agent)
    version = agent.value("SELECT max(__commit_version) FROM table_changes('t', 0)")
    agent.stop()
    database.run("DELETE FROM t WHERE id = 1", "INSERT INTO t VALUES (3, 30)")
    database.run("UPDATE t SET n = 41 WHERE id = 4")
    database.lose_log()
    agent.restart()
    assert "ALTER TABLE t SEEK TO SNAPSHOT" in wait_for_state(agent, "FAILED")
    assert agent.sql(ROWS) == [[1, 10], [2, 20], [4, 40]]
    agent.sql("ALTER TABLE t SEEK TO SNAPSHOT")
    assert_level(database, agent)
    assert changes(agent, "t", version) == [
        ["DELETE", 1, 10],
        ["INSERT", 3, 30],
        ["UPDATE_AFTER", 4, 41],
        ["UPDATE_BEFORE", 4, 40],
    ]


def test_shards_go_into_one_table_with_their_metadata(database, agent):
    for name in ("t_1", "t_2", "t_old"):
        database.create_table(name, COLUMNS)
        database.run(f"INSERT INTO {name} VALUES (1, 10)")
    columns = """id INT, n INT, shard STRING METADATA FROM 'table_name',
        db STRING METADATA FROM 'database_name', changed TIMESTAMP_LTZ(3) METADATA FROM 'op_ts',
        kind STRING METADATA FROM 'row_kind', PRIMARY KEY (shard, id)"""
    agent.start(database.captured("t", columns, source=r"t_\d+"))
    query = """SELECT shard, n, kind, abs(epoch(now()) - epoch(changed)) < 3600 FROM t
               ORDER BY shard, id"""
    agent.wait_for_rows(query, [["t_1", 10, "+I", False], ["t_2", 10, "+I", False]])
    database.run("UPDATE t_1 SET n = 11", "DELETE FROM t_2", "UPDATE t_old SET n = 0")
    agent.wait_for_rows(query, [["t_1", 11, "+U", True]])
    database.create_table("t_3", COLUMNS)
    database.run("INSERT INTO t_3 VALUES (1, 30)")
    agent.wait_for_rows("SELECT shard, n FROM t ORDER BY 1", [["t_1", 11], ["t_3", 30]])
    database.run("TRUNCATE TABLE t_1")
    agent.wait_for_rows("SELECT shard, n, db FROM t", [["t_3", 30, database.name]])


def test_nothing_runs_on_half_a_snapshot_which_resumes_where_it_stopped(database, agent):
    """A value that does not fit holds the snapshot at its last chunk."""
    database.create_table("t", COLUMNS)
    database.run(f"INSERT INTO t SELECT n, 1 FROM {database.numbers(1000)}")
    database.run("UPDATE t SET n = 1000 WHERE id = 1000")
    agent.start(
        database.captured(
            "t", "id INT PRIMARY KEY, n TINYINT", {CHUNK_SIZE: 100, "scan.snapshot.parallelism": 1}
        ),
        "CREATE DYNAMIC TABLE total TARGET_LAG = '100 milliseconds' AS SELECT sum(n) AS n FROM t",
    )
    assert '"1000" is out of range for TINYINT' in wait_for_state(agent, "FAILED")
    read = agent.value("SELECT count(*) FROM t")
    assert 800 <= read < 1000
    metrics = agent.metrics()
    assert metrics.value("freshet_source_snapshotting") == 1
    assert metrics.value("freshet_source_snapshot_rows") == read
    assert "snapshot" in agent.cli("status").stdout

    agent.kill()
    database.run("UPDATE t SET n = 2 WHERE id = 1000", "DELETE FROM t WHERE id IN (5, 995)")
    agent.restart()
    agent.wait_for_rows("FROM total", [[999]])
    assert_level(database, agent)
    assert snapshots_taken(agent) == 1
    assert agent.sql("SELECT DISTINCT n FROM table_changes('total', 0) WHERE n > 0") == [[999]]
