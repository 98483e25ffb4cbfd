"""What sinks write, against Flink's recorded bytes and against other libraries' readers."""

import io
import json
from datetime import UTC, date, datetime, time
from decimal import Decimal

import fastavro
import pytest
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer
from confluent_kafka.serialization import SerializationContext
from pyarrow import parquet

from oracle.formats.cases import ANSWERS, CASES, written
from support.agent import SqlError
from support.registry import Registry
from support.sinks import copying, deliver, visible_files, wait_for_failure
from support.sources import raw_table

TYPES = {
    "flag BOOLEAN": ("true", True),
    "small SMALLINT": ("-32768", -32768),
    "big BIGINT": ("9223372036854775807", 2**63 - 1),
    "f FLOAT": ("1.5", 1.5),
    "d DOUBLE": ("-1e300", -1e300),
    "price DECIMAL(38, 2)": (f"'-{'9' * 36}.99'", Decimal(f"-{'9' * 36}.99")),
    "word STRING": ("'世界 😀'", "世界 😀"),
    "raw BYTES": ("unhex('00ff')", b"\x00\xff"),
    "born DATE": ("'1969-12-31'", date(1969, 12, 31)),
    "clock TIME(3)": ("'23:59:59.5'", time(23, 59, 59, 500000)),
    "instant TIMESTAMP_LTZ(3)": (
        "'2026-01-02 03:04:05.678+02'",
        datetime(2026, 1, 2, 1, 4, 5, 678000, UTC),
    ),
    "items ARRAY<INT>": ("[1, NULL]", [1, None]),
    "point ROW<x INT, label STRING>": ("{'x': 1, 'label': NULL}", {"x": 1, "label": None}),
    "tags MAP<STRING, INT>": ("MAP {'k': 7}", {"k": 7}),
}
COLUMNS = ", ".join(TYPES)
FULL_ROW = {column.split()[0]: value for column, (_, value) in TYPES.items()}
ROWS = [FULL_ROW, dict.fromkeys(FULL_ROW)]
INSERT = f"""INSERT INTO src VALUES ({", ".join(literal for literal, _ in TYPES.values())}),
                                    ({", ".join(["NULL"] * len(TYPES))})"""


def to_kafka(kafka, topic, options):
    place = {"topic": topic, "properties.bootstrap.servers": kafka.brokers}
    return {"connector": "kafka", **place, **options}


def test_every_case_gives_the_bytes_that_flink_wrote(agent, kafka, tmp_path):
    topics, script = {}, []
    for name, case in CASES.items():
        topics[name], (source, *rest) = case.statements(name, kafka, tmp_path)
        script = [source, *script[1:], *rest]
    output = agent.catch_up("SET 'table.sql-dialect' = 'flink';\n" + "".join(script)).stdout
    found = {name: written(kafka, topic, output) for name, topic in topics.items()}
    assert found == json.loads(ANSWERS.read_text())


@pytest.mark.parametrize("codec", ["null", "deflate", "snappy", "zstandard"])
def test_fastavro_reads_avro_files(agent, tmp_path, codec):
    options = {"connector": "filesystem", "path": tmp_path / "out", "format": "avro"}
    agent.start(copying(COLUMNS, options | {"avro.codec": codec}))
    deliver(agent, INSERT)
    [path] = visible_files(tmp_path / "out")
    reader = fastavro.reader(io.BytesIO(path.read_bytes()))
    assert (reader.codec, list(reader)) == (codec, ROWS)


def test_pyarrow_reads_parquet_files(agent, tmp_path):
    options = {"connector": "filesystem", "path": tmp_path / "out", "format": "parquet"}
    agent.start(copying(COLUMNS, options | {"parquet.compression": "zstd"}))
    deliver(agent, INSERT)
    [path] = visible_files(tmp_path / "out")
    assert parquet.read_table(path).to_pylist(maps_as_pydicts="strict") == ROWS
    assert parquet.read_metadata(path).row_group(0).column(0).compression == "ZSTD"


def test_bare_avro_follows_a_given_schema(agent, kafka, topic):
    fields = [
        {"name": "region", "type": "string", "default": "eu"},
        {"name": "size", "type": {"type": "enum", "name": "sizes", "symbols": ["S", "L"]}},
        {"name": "n", "type": ["long", "null"]},
    ]
    schema = {"type": "record", "name": "order", "fields": fields}
    options = to_kafka(kafka, topic, {"format": "avro", "avro.schema": json.dumps(schema)})
    agent.start(copying("n INT, size STRING", options))
    deliver(agent, "INSERT INTO src VALUES (1, 'L'), (NULL, 'S')")

    agent.sql("INSERT INTO src VALUES (2, 'S'), (3, 'XL')")
    assert 'column size: the schema\'s enum cannot hold "XL"' in wait_for_failure(agent)
    deliver(agent, "DELETE FROM src WHERE n = 3")
    found = [
        fastavro.schemaless_reader(io.BytesIO(each.value()), schema)
        for each in kafka.consume(topic)
    ]
    assert found == [
        {"region": "eu", "size": size, "n": n} for n, size in [(1, "L"), (None, "S"), (2, "S")]
    ]


def read_registered(registry, topic, data, part="value"):
    reader = AvroDeserializer(
        SchemaRegistryClient({"url": registry.url}), conf={"subject.name.strategy.type": "TOPIC"}
    )
    return reader(data, SerializationContext(topic, part))


def test_schemas_are_registered_under_the_topics_subjects_once_the_registry_is_up(
    agent, kafka, topic
):
    with Registry() as registry:
        options = {"key.fields": "word"}
        for part in ("key", "value"):
            options[f"{part}.format"] = "avro-confluent"
            options[f"{part}.avro-confluent.url"] = registry.url
        registry.failing_with = 503
        agent.start(copying(COLUMNS, to_kafka(kafka, topic, options)))
        agent.sql(INSERT)
        assert "503" in wait_for_failure(agent)
        registry.failing_with = None
        deliver(agent)
        assert set(registry.requests) == {
            f"POST /subjects/{topic}-{part}/versions" for part in ("key", "value")
        }
        records = kafka.consume(topic)
        assert [read_registered(registry, topic, each.value()) for each in records] == ROWS
        keys = [read_registered(registry, topic, each.key(), "key") for each in records]
        assert keys == [{"word": row["word"]} for row in ROWS]


def test_debezium_avro_holds_updates_and_deletes_under_a_named_subject(agent, kafka, topic):
    with Registry() as registry:
        name = "debezium-avro-confluent"
        options = {"format": name, f"{name}.url": registry.url, f"{name}.subject": "a/b"}
        agent.start(copying("id INT PRIMARY KEY, v STRING", to_kafka(kafka, topic, options)))
        for change in ("INSERT INTO src VALUES (1, 'a')", "UPDATE src SET v = 'b'", "TRUNCATE src"):
            deliver(agent, change)
        assert registry.requests == ["POST /subjects/a%2Fb/versions"]
        found = [read_registered(registry, topic, each.value()) for each in kafka.consume(topic)]
    first, second = {"id": 1, "v": "a"}, {"id": 1, "v": "b"}
    assert found == [
        {"before": None, "after": first, "op": "c"},
        {"before": first, "after": None, "op": "d"},
        {"before": None, "after": second, "op": "c"},
        {"before": second, "after": None, "op": "d"},
    ]


def test_what_a_format_cannot_write_is_refused_when_the_table_is_made(agent, tmp_path):
    agent.start()
    files = {"connector": "filesystem", "path": tmp_path, "role": "sink"}
    for columns, options, words in [
        ("i INTERVAL", {"format": "parquet"}, "INTERVAL of column i"),
        ("m MAP<ARRAY<INT>, INT>", {"format": "json"}, "column m"),
        ("a INT, b INT", {"format": "raw"}, "one column"),
        ("a INT", {"format": "avro", "avro.schema": '"boolean"'}, "schema's boolean"),
        ("a INT", {"format": "avro-confluent", "avro-confluent.url": "x"}, "cannot write files"),
    ]:
        with pytest.raises(SqlError, match=words):
            agent.sql(raw_table(columns, files | options))
