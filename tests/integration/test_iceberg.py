"""The iceberg sink with a hadoop catalog, read by PyIceberg."""

import json
import math
import shutil
from datetime import UTC, date, datetime, time
from decimal import Decimal
from uuid import UUID

import pytest
from pyarrow import parquet
from pyiceberg.transforms import DayTransform, HourTransform, MonthTransform, YearTransform

from support.agent import SqlError
from support.lake import SCHEMA, hadoop_table, in_order, needed_files, rows_of, spark
from support.sinks import QUICK_JOBS, copying, deliver, wait_for_failure
from support.sources import raw_table
from support.wait import wait_equal

NO_COMPACTION = {"compaction.min-input-files": 0}
ANY_UUID = "f79c3e09-677c-4bbd-a479-3f349cb785e7"
TYPES = {
    "flag BOOLEAN": ("true", True),
    "tiny TINYINT": ("-128", -128),
    "big BIGINT": ("-9223372036854775807", 1 - 2**63),
    "unsigned UBIGINT": ("18446744073709551615", Decimal(2**64 - 1)),
    "f FLOAT": ("1.5", 1.5),
    "d DOUBLE": ("-1e300", -1e300),
    "cents DECIMAL(4, 2)": ("-1.28", Decimal("-1.28")),
    "price DECIMAL(38, 2)": (f"'{'9' * 36}.99'", Decimal(f"{'9' * 36}.99")),
    "word STRING": ("'世界 😀 and more than sixteen'", "世界 😀 and more than sixteen"),
    "raw BYTES": ("unhex('00ff')", b"\x00\xff"),
    "doc JSON": ("""'{"a":1}'""", '{"a":1}'),
    "id UUID": (f"'{ANY_UUID}'", UUID(ANY_UUID)),
    "born DATE": ("'1969-12-31'", date(1969, 12, 31)),
    "ts TIMESTAMP(3)": ("'1969-12-31 23:59:59.5'", datetime(1969, 12, 31, 23, 59, 59, 500000)),
    "instant TIMESTAMP_LTZ(6)": ("'2026-01-02 03:04:05+02'", datetime(2026, 1, 2, 1, 4, 5, 0, UTC)),
    "items ARRAY<ROW<x INT>>": ("[{'x': 1}, {'x': NULL}]", [{"x": 1}, {"x": None}]),
    "point ROW<x INT, `it's` STRING>": ("{'x': 1, 'it''s': NULL}", {"x": 1, "it's": None}),
    "tags MAP<STRING, ARRAY<INT>>": ("MAP {'k': [7]}", {"k": [7]}),
    "clock TIME(6)": ("'23:59:59.5'", time(23, 59, 59, 500000)),
}


@pytest.fixture
def lake(tmp_path):
    return tmp_path / "lake"


def sink(lake, options=None):
    return {"connector": "iceberg", "catalog-type": "hadoop", "warehouse": lake, **(options or {})}


def live_files(table):
    """Each as its content (0 for data, 1 for position deletes), its partition and its rows."""
    manifests = table.current_snapshot().manifests(table.io)
    files = [entry.data_file for each in manifests for entry in each.fetch_manifest_entry(table.io)]
    return sorted((int(file.content), list(file.partition), file.record_count) for file in files)


def operations(table):
    return [snapshot.summary.operation.value for snapshot in table.snapshots()]


def test_every_type_is_read_back_found_again_and_merged(agent, lake):
    columns = "n INT, " + ", ".join(TYPES)
    literals = ", ".join(literal for literal, _ in TYPES.values())
    full, empty = [value for _, value in TYPES.values()], [None] * len(TYPES)
    agent.start(copying(columns, sink(lake, {"compaction.min-input-files": 2})))
    deliver(agent, f"INSERT INTO src SELECT i, {literals} FROM range(4) t(i)")
    deliver(agent, "INSERT INTO src (n) VALUES (4), (5)")
    deliver(agent, "DELETE FROM src WHERE n IN (0, 4)")
    table = hadoop_table(lake)
    assert operations(table) == ["append", "append", "replace", "delete", "replace"]
    assert rows_of(table, row_filter="n < 5") == [[1, *full], [2, *full], [3, *full]]
    [task] = table.scan().plan_files()
    # Not through PyIceberg, which turns a NULL list of structs into an empty one.
    assert list(parquet.read_table(task.file.file_path).to_pylist()[-1].values()) == [5, *empty]
    written = parquet.read_schema(task.file.file_path)
    assert [int(field.metadata[b"PARQUET:field_id"]) for field in written] == [
        field.field_id for field in table.schema().fields
    ]


def test_bounds_let_a_reader_pass_over_files_and_lose_no_row(agent, lake):
    columns = "n INT, d DOUBLE, price DECIMAL(9, 2), word STRING, day DATE, p ROW<x BIGINT>"
    low, high = "a" * 15 + "¿z", "z" * 15 + "\U0010ffffz"  # each is cut after its 16th character
    agent.start(copying(columns, sink(lake, NO_COMPACTION)))
    agent.sql("INSERT INTO src VALUES (-5, 'NaN', -1.29, ?, '1969-01-01', {'x': -9})", low)
    deliver(agent)
    agent.sql(
        """INSERT INTO src VALUES (7, 2.5, 1.28, ?, '2026-01-01', {'x': 9}),
                                  (8, 3, 9, 'm', NULL, NULL)""",
        high,
    )
    deliver(agent)
    table = hadoop_table(lake)
    for condition, numbers in {
        "n < 0": [-5],
        "n >= 8": [8],
        "price <= -1.29": [-5],
        "price > 0.00": [7, 8],
        "d > 2.75": [8],
        "d is nan": [-5],
        f"word = '{low}'": [-5],
        f"word = '{high}'": [7],
        "day < '1970-01-01'": [-5],
        "day is null": [8],
        "p.x > 0": [7],
    }.items():
        assert len(list(table.scan(condition).plan_files())) == 1, condition
        found = rows_of(table, row_filter=condition, selected_fields=("n",))
        assert found == [[n] for n in numbers], condition


def test_an_update_that_changes_the_partition_deletes_in_the_old_one(agent, lake):
    columns = "id INT PRIMARY KEY, status STRING"
    agent.start(copying(columns, sink(lake, NO_COMPACTION), "PARTITIONED BY (status)"))
    deliver(agent, "INSERT INTO src VALUES (4, 'open'), (5, 'open'), (6, NULL)")
    deliver(agent, "UPDATE src SET status = 'paid' WHERE id = 4")
    table = hadoop_table(lake)
    assert rows_of(table) == [[4, "paid"], [5, "open"], [6, None]]
    assert rows_of(table, row_filter="status = 'open'") == [[5, "open"]]
    assert rows_of(table, row_filter="status is null") == [[6, None]]
    deletes = {
        task.file.partition[0]: [file.partition[0] for file in task.delete_files]
        for task in table.scan().plan_files()
    }
    assert deletes == {"open": ["open"], "paid": [], None: []}
    assert table.schema().identifier_field_names() == {"id"}


def test_time_partitions_are_those_that_pyiceberg_computes(agent, lake):
    transforms = [YearTransform(), MonthTransform(), DayTransform(), HourTransform()]
    columns = "y DATE, m TIMESTAMP, d TIMESTAMP_LTZ(3), `h h` TIMESTAMP"
    agent.start(
        copying(columns, sink(lake, {"partitioning": "year(y), months(m), day(d), hour(`h h`)"}))
    )
    moments = [datetime(1969, 12, 31, 23, 59, 59), datetime(1970, 1, 1), datetime(2028, 2, 29, 13)]
    for moment in moments:
        agent.sql(
            f"INSERT INTO src VALUES ('{moment.date()}', '{moment}', '{moment}Z', '{moment}')"
        )
    deliver(agent)
    table = hadoop_table(lake)
    assert [field.transform for field in table.spec().fields] == transforms
    micros = [int(moment.replace(tzinfo=UTC).timestamp()) * 10**6 for moment in moments]
    timestamp = table.schema().find_type("m")
    assert [partition for _, partition, _ in live_files(table)] == [
        [each.transform(timestamp)(value) for each in transforms] for value in micros
    ]
    assert len(rows_of(table, row_filter="d < '1970-01-01T00:00:00+00:00'")) == 1


def test_with_no_key_one_of_several_equal_rows_can_go(agent, lake):
    agent.start(
        QUICK_JOBS
        + raw_table("d DOUBLE", sink(lake, NO_COMPACTION), "out")
        + """CREATE TABLE src (id INT, d DOUBLE);
             CREATE JOB j AS INSERT INTO out SELECT d FROM src;"""
    )
    deliver(
        agent, "INSERT INTO src VALUES (1, 1), (2, 1), (3, 'NaN'), (4, '-0.0'), (5, 0), (6, NULL)"
    )
    deliver(agent, "INSERT INTO src VALUES (7, 1), (8, 'NaN')")
    agent.restart()
    deliver(agent, "DELETE FROM src WHERE id IN (1, 7, 3, 5, 6)")
    values = sorted(str(value) for [value] in rows_of(hadoop_table(lake)))
    assert values == ["-0.0", "1.0", str(math.nan)]


def test_changes_wait_for_the_interval_and_only_their_net_is_written(agent, lake):
    agent.start(copying("id INT PRIMARY KEY, v INT", sink(lake, {"sink.commit-interval": "1 h"})))
    agent.sql("INSERT INTO src SELECT i, 0 FROM range(10) t(i)")
    agent.wait_for_rows("SELECT pending_rows FROM freshet.jobs WHERE pending_rows = 0", [[0]])
    wait_equal(lambda: (lake / SCHEMA / "out/metadata/v2.metadata.json").exists(), True)
    for step in (1, 2, 3):
        agent.sql("UPDATE src SET v = v + 1 WHERE id = 0")
        agent.wait_for_rows("SELECT pending_rows FROM freshet.jobs", [[2 * step]])
    assert operations(hadoop_table(lake)) == ["append"]
    deliver(agent)
    table = hadoop_table(lake)
    assert operations(table) == ["append", "overwrite"]
    assert live_files(table) == [(0, [], 1), (0, [], 10), (1, [], 1)]
    assert rows_of(table, row_filter="id = 0") == [[0, 3]]


@pytest.mark.parametrize("key", ["PRIMARY KEY", ""])
def test_a_commit_that_outgrows_the_buffer_is_one_snapshot(agent, lake, key):
    agent.start(copying(f"id INT {key}, v STRING", sink(lake, {"sink.buffer-size": "16kb"})))
    deliver(agent, "INSERT INTO src SELECT i, md5(i::STRING) FROM range(5000) t(i)")
    deliver(agent, "UPDATE src SET v = 'new' WHERE id % 2 = 0")
    table = hadoop_table(lake)
    assert operations(table) == ["append", "replace", "overwrite", "replace"]
    assert int(table.snapshots()[0].summary["added-data-files"]) > 5
    assert rows_of(table) == agent.sql("FROM src ORDER BY id")
    assert live_files(table) == [(0, [], 5000)]


def test_added_and_widened_columns_keep_the_old_rows(agent, lake):
    agent.start(copying("id INT, p ROW<x INT>", sink(lake, {"compaction.min-input-files": 2})))
    deliver(agent, "INSERT INTO src VALUES (1, {'x': 1}), (2, {'x': 2})")
    deliver(agent, "ALTER TABLE src ADD COLUMN note STRING")
    deliver(
        agent,
        "ALTER TABLE out ADD COLUMN note STRING",
        "CREATE OR REPLACE JOB j AS INSERT INTO out SELECT * FROM src",
        "UPDATE src SET note = 'two' WHERE id = 2",
    )
    table = hadoop_table(lake)
    assert rows_of(table) == [[1, {"x": 1}, None], [2, {"x": 2}, "two"]]
    assert rows_of(table, snapshot_id=table.snapshots()[0].snapshot_id) == [
        [1, {"x": 1}],
        [2, {"x": 2}],
    ]

    same_table = sink(lake, {"catalog-table": "out", "compaction.min-input-files": 2})
    agent.sql(raw_table("ID BIGINT, p ROW<y STRING, x INT>", same_table, "wider"))
    agent.sql("INSERT INTO wider VALUES (5000000000, {'y': 'y', 'x': 3})")
    deliver(agent, "DELETE FROM src WHERE id = 1")
    assert rows_of(hadoop_table(lake)) == [
        [2, {"x": 2, "y": None}, "two"],
        [5000000000, {"x": 3, "y": "y"}, None],
    ]


def test_expired_rows_stay_in_the_lake_and_an_aggregate_of_them_follows(agent, lake):
    agent.start(f"""
        CREATE TABLE src (k INT, ts TIMESTAMP)
        WITH ('retention' = '1 h', 'retention.column' = 'ts');
        CREATE DYNAMIC TABLE counts TARGET_LAG = DOWNSTREAM AS
        SELECT k, count(*) n FROM src GROUP BY k;
        {raw_table("k INT", sink(lake), "log")} {raw_table("k INT, n BIGINT", sink(lake), "out")}
        CREATE JOB logging AS INSERT INTO log SELECT k FROM src;
        CREATE JOB j AS INSERT INTO out SELECT * FROM counts;""")
    deliver(agent, "INSERT INTO src VALUES (1, '2000-01-01'), (1, now()), (2, '2000-01-01')")
    agent.wait_for_rows("SELECT count(*) FROM src", [[1]])
    deliver(agent)
    deliver(agent, "INSERT INTO src VALUES (1, now()), (1, now())")
    deliver(agent, job="logging")
    assert rows_of(hadoop_table(lake)) == [[1, 3]]
    assert rows_of(hadoop_table(lake, "log")) == [[1], [1], [1], [1], [2]]


def test_two_jobs_share_a_table(agent, lake):
    agent.start(
        copying("id INT PRIMARY KEY, v INT", sink(lake, {"sink.commit-interval": 0}))
        + "CREATE JOB other AS INSERT INTO out SELECT -id, v FROM src;"
    )
    for step in range(1, 7):
        agent.sql("INSERT INTO src VALUES (?, 0)", step)
        deliver(agent, "UPDATE src SET v = v + 1")
    deliver(agent, job="other")
    expected = [[sign * n, 7 - n] for n in range(1, 7) for sign in (1, -1)]
    assert rows_of(hadoop_table(lake)) == in_order(expected)


def edit_metadata(lake, change):
    """Commits as another engine would."""
    folder = lake / SCHEMA / "out/metadata"
    version = int((folder / "version-hint.text").read_text())
    metadata = json.loads((folder / f"v{version}.metadata.json").read_text())
    change(metadata)
    (folder / f"v{version + 1}.metadata.json").write_text(json.dumps(metadata))


def test_expiry_removes_just_what_no_snapshot_or_tag_needs(agent, lake):
    keeping = {"history.expire.max-snapshot-age-ms": 0, "history.expire.min-snapshots-to-keep": 3}
    agent.start(copying("id INT PRIMARY KEY, v INT", sink(lake, keeping)))
    deliver(agent, "INSERT INTO src SELECT i, 0 FROM range(10) t(i)")
    edit_metadata(
        lake, lambda found: found["refs"].update(first=found["refs"]["main"] | {"type": "tag"})
    )
    (lake / SCHEMA / "out/data/theirs.parquet").touch()
    for step in range(12):
        deliver(agent, f"UPDATE src SET v = v + 1 WHERE id = {step % 5}")
    table = hadoop_table(lake)
    assert len(table.snapshots()) == 4
    assert rows_of(table, snapshot_id=table.refs()["first"].snapshot_id) == [
        [n, 0] for n in range(10)
    ]
    assert rows_of(table) == agent.sql("FROM src ORDER BY id")
    names = {path.name for path in lake.rglob("*") if path.is_file()}
    versions = {name for name in names if name.endswith(".metadata.json")}
    assert len(versions) == 11
    assert names - versions - needed_files(table) == {"theirs.parquet", "version-hint.text"}
    assert needed_files(table) <= names


def test_a_rollback_stops_the_sink_and_a_resync_can_overwrite(agent, lake):
    agent.start(copying("n INT", sink(lake)))
    deliver(agent, "INSERT INTO src VALUES (1)")
    deliver(agent, "INSERT INTO src VALUES (2)")

    def roll_back(metadata):
        first = metadata["snapshots"][0]["snapshot-id"]
        metadata["current-snapshot-id"] = metadata["refs"]["main"]["snapshot-id"] = first

    edit_metadata(lake, roll_back)
    agent.sql("INSERT INTO src VALUES (3)")
    with pytest.raises(SqlError, match="does not have what was last delivered"):
        deliver(agent)
    deliver(agent, "ALTER TABLE out SET ('sink.first-commit' = 'overwrite')", "ALTER JOB j RESYNC")
    assert rows_of(hadoop_table(lake)) == [[1], [2], [3]]

    agent.stop()
    shutil.rmtree(lake)
    agent.restart()
    assert "'sink.on-missing-marker' = 'continue'" in wait_for_failure(agent)
    deliver(agent, "ALTER TABLE out SET ('sink.on-missing-marker' = 'continue')")
    agent.sql("DELETE FROM src WHERE n = 1")
    assert "lacks 1 of the rows to delete" in wait_for_failure(agent)
    deliver(
        agent,
        "ALTER TABLE out SET ('sink.on-missing-row' = 'continue')",
        "INSERT INTO src VALUES (4)",
    )
    assert rows_of(hadoop_table(lake)) == [[4]]


def test_a_table_that_does_not_fit_is_named(agent, lake):
    agent.start(raw_table("id INT NOT NULL, k STRING", sink(lake), "out", "PARTITIONED BY (k)"))
    agent.sql("INSERT INTO out VALUES (1, 'a')")
    shutil.copytree(lake / SCHEMA / "out", lake / SCHEMA / "copied")
    for number, (columns, options, words) in enumerate(
        [
            ("id STRING", {}, "column id: it is STRING here, and int in the Iceberg table"),
            ("k STRING", {}, "requires a column id"),
            ("id INT", {"partitioning": "id"}, "partitioned in another way"),
            ("id INT", {"catalog-table": "copied"}, "has its files in"),
        ]
    ):
        agent.sql(raw_table(columns, sink(lake, {"catalog-table": "out", **options}), f"t{number}"))
        with pytest.raises(SqlError, match=words):
            agent.sql(f"INSERT INTO t{number} VALUES (2)")
    assert rows_of(hadoop_table(lake)) == [[1, "a"]]


def test_a_wrong_definition_is_refused_by_name(agent, lake):
    agent.start()
    for columns, options, words in [
        ("i INTERVAL", {}, "column i: Iceberg has no type for INTERVAL"),
        ("t TIMESTAMP(9)", {}, r"Declare it as TIMESTAMP\(6\)"),
        ("d DOUBLE PRIMARY KEY", {}, "does not allow in a key"),
        ("n INT", {"catalog-type": "hive"}, "'hive' is not supported"),
        ("n INT", {"catalog-type": "rest"}, "needs 'uri'"),
        ("n INT", {"warehouse": None}, "'warehouse' is missing"),
        ("n INT", {"warehouse": "hdfs://x/y"}, "cannot reach files"),
        ("n INT", {"catalog-table": "../t"}, "cannot be a name"),
        ("n INT", {"format-version": 1}, "format-version"),
        ("n INT", {"partitioning": "bucket(4, n)"}, "'bucket' is not supported"),
        ("n INT", {"partitioning": "day(m)"}, '"m", which is not a column'),
        ("n DATE", {"partitioning": "hour(n)"}, "has no hour"),
        ("n DATE", {"partitioning": "day(n), year(n)"}, "twice"),
        ("n DOUBLE", {"partitioning": "n"}, "which is DOUBLE, is not supported"),
    ]:
        with pytest.raises(SqlError, match=words):
            agent.sql(raw_table(columns, sink(lake, options)))
    assert not lake.exists()


@pytest.mark.slow
def test_spark_reads_every_type_and_the_sink_goes_on_after_its_changes(agent, lake):
    types = {column: pair for column, pair in TYPES.items() if "TIME(" not in column}
    literals = ", ".join(literal for literal, _ in types.values())
    options = sink(lake, NO_COMPACTION | {"partitioning": "day(ts), flag, hour(instant), word"})
    agent.start(copying("n INT PRIMARY KEY, " + ", ".join(types), options))
    deliver(agent, f"INSERT INTO src SELECT i, {literals} FROM range(10) t(i)")
    deliver(agent, "DELETE FROM src WHERE n = 0")
    name = f"lake.{SCHEMA}.out"
    matches = """flag AND tiny = -128 AND unsigned = 18446744073709551615 AND f = 1.5 AND d = -1e300
        AND cents = -1.28 AND price > 1e35 AND word = '世界 😀 and more than sixteen'
        AND raw = X'00FF' AND born = DATE '1969-12-31'
        AND ts = TIMESTAMP_NTZ '1969-12-31 23:59:59.5'
        AND instant = TIMESTAMP '2026-01-02 01:04:05' AND items[0].x = 1 AND point.x = 1
        AND tags['k'][0] = 7"""
    found, *_ = spark(
        lake,
        f"SELECT n, id FROM {name} WHERE {matches} ORDER BY n",
        f"CALL lake.system.rewrite_data_files('{name}', options => map('rewrite-all', 'true'))",
        f"ALTER TABLE {name} SET TBLPROPERTIES ('write.delete.mode' = 'merge-on-read')",
        f"DELETE FROM {name} WHERE n = 1",
        f"ALTER TABLE {name} DROP PARTITION FIELD word",
        f"ALTER TABLE {name} ADD COLUMN theirs INT",
        f"CALL lake.system.rewrite_manifests('{name}')",
    )
    assert found == [[n, ANY_UUID] for n in range(1, 10)]
    agent.sql("ALTER TABLE out RESET ('partitioning')")
    deliver(agent, "UPDATE src SET tiny = 5 WHERE n = 2")
    expected = [[2, 5], *([n, -128] for n in range(3, 10))]
    assert rows_of(hadoop_table(lake), selected_fields=("n", "tiny")) == expected
    assert spark(lake, f"SELECT n, tiny FROM {name} ORDER BY n") == [expected]
