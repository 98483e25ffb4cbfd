"""Scripts that copy awkward rows from a file to a sink, and what that sink then holds."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from support.kafka import Kafka
from support.sources import raw_table

ANSWERS = Path(__file__).with_name("answers.json")
PARTITIONS = 7

COLUMNS = {
    "id": "INT",
    "flag": "BOOLEAN",
    "big": "BIGINT",
    "f": "FLOAT",
    "d": "DOUBLE",
    "price": "DECIMAL(20, 8)",
    "word": "STRING",
    "blob": "BYTES",
    "born": "DATE",
    "clock": "TIME(0)",
    "ts": "TIMESTAMP(6)",
    "instant": "TIMESTAMP_LTZ(3)",
    "items": "ARRAY<STRING>",
    "point": "ROW<x INT, label STRING>",
    "tags": "MAP<STRING, DOUBLE>",
}
FLAT = [name for name in COLUMNS if name != "tags"]  # Flink's CSV has no MAP

VALUES: dict[str, list[Any]] = {
    "flag": [True, False],
    "big": [0, -(2**63), 2**63 - 1],
    "f": [0.1, 3.4028235e38, 1e7, 100.0, "NaN"],
    "d": [1.0, 0.001, 0.0001, 9999999.5, 1e7, -1.5e300, 5e-324, "-0.0", "-Infinity", 0.1 + 0.2],
    "price": ["100", "1.5", "0", "0.00000001", "-0.000001", "999999999999.99999999", "-120"],
    "word": [
        *("pear", "two words", 'a "quote"', "a,b", "a|b", "back\\slash", "line\nbreak\ttab\x01"),
        *("世界é", "😀", "x" * 24, "x" * 25, "#hash", "a-b/c"),
    ],
    "blob": ["AP8=", "+/+/"],
    "born": ["2026-02-28", "0001-01-01", "9999-12-31"],
    "clock": ["00:00:00", "23:59:59", "10:20:00"],
    "ts": ["2026-01-02 03:04:00", "1969-12-31 23:59:59.999999", "2026-01-02 03:04:05.12"],
    "instant": ["2026-01-02 03:04:00Z", "2026-01-02 03:04:05.5Z"],
    "items": [["a", "b"], ["one"], ["a b", None, "c"]],
    "point": [{"x": 1, "label": "p"}, {"x": None, "label": "q r"}],
    "tags": [{"k": 1.5}, {}, {"none": None}],
}
ROWS = [
    {"id": n, **{name: values[n % len(values)] for name, values in VALUES.items()}}
    for n in range(len(VALUES["word"]))
] + [{"id": 99}]


@dataclass(frozen=True)
class Case:
    options: dict[str, str]
    columns: list[str] = field(default_factory=lambda: list(COLUMNS))
    primary_key: str = ""

    def statements(self, name: str, kafka: Kafka, folder: Path) -> tuple[str, list[str]]:
        """Makes the input and a topic. Returns the topic, and the script's statements."""
        path = folder / "rows.json"
        path.write_text("".join(json.dumps(row) + "\n" for row in ROWS))
        source = {"connector": "filesystem", "path": path, "format": "json"}
        sink, topic = dict(self.options), ""
        if sink.get("connector") != "print":
            topic = kafka.create_topic(partitions=PARTITIONS if "key.format" in sink else 1)
            place = {"topic": topic, "properties.bootstrap.servers": kafka.brokers}
            sink = {"connector": "kafka", **place, **sink}
        key = f", PRIMARY KEY ({self.primary_key}) NOT ENFORCED" if self.primary_key else ""
        names = ", ".join(f"`{column}`" for column in self.columns)
        return topic, [
            raw_table(_declare(list(COLUMNS)), source, "given"),
            raw_table(_declare(self.columns) + key, sink, name),
            f"INSERT INTO {name} SELECT {names} FROM given;\n",
        ]


def _declare(names: list[str]) -> str:
    return ", ".join(f"`{name}` {COLUMNS[name]}" for name in names)


def _format(name: str, **options: str) -> dict[str, str]:
    renamed = {key.replace("__", ".").replace("_", "-"): value for key, value in options.items()}
    return {"format": name, **{f"{name}.{key}": value for key, value in renamed.items()}}


def _keyed(key_format: str, fields: str) -> dict[str, str]:
    return {"key.format": key_format, "key.fields": fields, "value.format": "json"}


CASES = {
    "json_usual": Case(_format("json")),
    "json_iso": Case(_format("json", timestamp_format__standard="ISO-8601"), ["ts", "instant"]),
    "json_plain": Case(_format("json", encode__decimal_as_plain_number="true"), ["price"]),
    "json_sparse": Case(_format("json", encode__ignore_null_fields="true")),
    "debezium": Case(_format("debezium-json"), ["id", "word"]),
    "debezium_sparse": Case(_format("debezium-json", encode__ignore_null_fields="true"), ["word"]),
    "canal": Case(_format("canal-json"), ["id", "word"]),
    "csv_usual": Case(_format("csv"), FLAT),
    "csv_bars": Case(_format("csv", field_delimiter="|", null_literal="n/a"), FLAT),
    "csv_tabs": Case(_format("csv", field_delimiter="\\t", array_element_delimiter="+"), FLAT),
    "csv_escaped": Case(_format("csv", quote_character="'", escape_character="\\"), ["id", "word"]),
    "csv_whole": Case(_format("csv", write_bigdecimal_in_scientific_notation="false"), ["price"]),
    "raw_text": Case(_format("raw"), ["word"]),
    "raw_utf16": Case(_format("raw", charset="UTF-16"), ["word"]),
    "raw_long": Case(_format("raw"), ["big"]),
    "raw_double": Case(_format("raw", endianness="little-endian"), ["d"]),
    "key_json": Case(_keyed("json", "word;id"), ["id", "word"]),
    "key_raw": Case(_keyed("raw", "id") | {"value.fields-include": "EXCEPT_KEY"}, ["id", "word"]),
    "upserts": Case(
        {"connector": "upsert-kafka", "key.format": "csv", "value.format": "csv"},
        ["id", "word"],
        primary_key="id",
    ),
    "printed": Case({"connector": "print", "print-identifier": "printed"}),
}


def _text(data: bytes | None) -> str:
    return "NULL" if data is None else data.decode(errors="backslashreplace")


def written(kafka: Kafka, topic: str, output: str) -> list[str]:
    """The messages with their partitions and keys, or else the printed lines; sorted."""
    if not topic:
        return sorted(part.removesuffix("\n") for part in output.split("printed> ")[1:])
    return sorted(
        f"{message.partition()} {_text(message.key())} {_text(message.value())}"
        for message in kafka.consume(topic)
    )
