"""Batches of dynamic tables, each one job for Flink, with the files that they read."""

import hashlib
import json
import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from functools import partial
from pathlib import Path
from random import Random
from typing import Any

import duckdb

from fuzz.differential.case import FIRST_ROWS, Changes, Definition, draw_definitions
from fuzz.differential.expressions import MACROS
from fuzz.differential.oracle import Oracle
from fuzz.differential.queries import Queries
from fuzz.differential.sql import COLUMNS, Part, table
from fuzz.differential.tables import TABLES
from support.agent import freshet

HERE = Path(__file__).parent
ANSWERS = HERE / "answers.json"
FOLDER = "/FOLDER"  # stands for the files' place in a printed script
REFUSAL = re.compile(r"<stdin>:\d+:\d+: error: (\w+): (.+) cannot run on Flink")
QUERIES_A_BATCH = 20
CHANGES_A_BATCH = 25
FUZZED_COLUMNS = ", ".join(f"{name} {kind}" for name, kind in COLUMNS.items())

Rows = list[str]  # each as comparable JSON, sorted


@dataclass
class Batch:
    preamble: str
    files: dict[str, str]
    expected: Callable[[Iterable[str], Path], dict[str, Rows]]
    statements: dict[str, str] = field(default_factory=dict)  # by the name that each defines
    reads: dict[str, set[str]] = field(default_factory=dict)
    rows_file: Callable[[str], str] | None = None  # of a table; only where one may be refused

    def tables(self) -> list[str]:
        return [name for name, sql in self.statements.items() if "DYNAMIC TABLE" in sql]

    def set_aside(self, name: str) -> None:
        """Makes a refused table a file of its rows, so that its readers are judged on their own."""
        assert self.rows_file
        self.files[f"{name}.json"] = self.rows_file(name)
        self.statements[name] = _source(name, FUZZED_COLUMNS, "json").rstrip(";\n")
        self.reads[name] = set()

    def with_inputs(self, names: Iterable[str]) -> list[str]:
        needed = set(names)
        for name in reversed(self.statements):
            needed |= self.reads.get(name, set()) if name in needed else set()
        return [name for name in self.statements if name in needed]

    def script(self, names: Iterable[str]) -> str:
        return self.preamble + "".join(f"{self.statements[n]};\n" for n in self.with_inputs(names))

    def translate(self, names: Iterable[str]) -> tuple[str, str]:
        """The script for Flink, or else the refusal."""
        done = freshet("flink", "-", "--brokers", "b:1", stdin=self.script(names), code=None)
        return done.stdout, done.stderr if done.returncode else ""

    def write_files(self, folder: Path) -> None:
        for name, text in self.files.items():
            (folder / name).write_text(text)

    def statements_for(self, printed: str, names: Iterable[str]) -> list[str]:
        """Those of a printed script that these tables need, with each INSERT by itself."""
        names = list(names)
        wanted = {*self.with_inputs(names), *(f"flink_{name}" for name in names)}
        others = {*self.statements, *(f"flink_{name}" for name in self.statements)} - wanted
        parts = printed.replace("EXECUTE STATEMENT SET\nBEGIN\n", "").split(";\n")[:-2]
        return [
            part.strip() for part in parts if others.isdisjoint(re.findall("`(.*?)`", part)[:1])
        ]

    def fingerprint(self, printed: str, name: str) -> str:
        """Of all that the table's rows depend on. The numbers in columns' names do not count."""
        numbers: dict[str, int] = {}
        text = re.sub(
            r"(?<=\w_)\d+\b",
            lambda found: str(numbers.setdefault(found[0], len(numbers))),
            ";".join(self.statements_for(printed, [name])),
        )
        files = [data for file, data in sorted(self.files.items()) if f"/{file}" in text]
        return hashlib.sha256(repr((text, files)).encode()).hexdigest()[:12]


def comparable(value: Any) -> Any:
    """Floats are compared to 12 digits, and without the sign of zero."""
    if isinstance(value, list | tuple):
        return [comparable(each) for each in value]
    if isinstance(value, dict):
        return {key: comparable(each) for key, each in value.items()}
    if isinstance(value, int | float | Decimal) and not isinstance(value, bool):
        if not math.isfinite(value):
            return json.dumps(float(value))
        exact = value == int(value) and abs(float(value)) < 1e25
        return str(int(value)) if exact else f"{float(value):.12g}"
    return value


def as_rows(rows: Iterable[Any]) -> Rows:
    return sorted(json.dumps(comparable(row), ensure_ascii=False) for row in rows)


def rows_of_topic(values: Iterable[str]) -> Rows:
    rows = []
    for value in values:
        row = json.loads(value, parse_float=Decimal)
        row.pop("row_key", None)
        copies = row.pop("row_copies", 1)
        rows += [list(row.values())] * copies
    return as_rows(rows)


def digest(rows: Rows) -> str:
    return f"{len(rows)} rows, {hashlib.sha256(repr(rows).encode()).hexdigest()[:12]}"


def recorded_answers() -> dict[str, Any]:
    return json.loads(ANSWERS.read_text()) if ANSWERS.exists() else {}


# The fuzzer's queries.


class RequiredQueries(Queries):
    """Filters, equality joins, aggregates, dedup and top-N."""

    def __init__(self, rng: Random) -> None:
        super().__init__(rng, [table(name, FIRST_ROWS) for name in TABLES], bulk=False)
        kinds = (self.project, self.join, self.group, self.distinct, self.distinct_on)
        self.operators = dict.fromkeys((*kinds, self.top_per_key, self.limit), 1)

    def link(self, left: str, right: str) -> Part:
        key = self.keys(1)[0]
        return Part((f"{left}.{key} = {right}.{key}",))


# What the fuzzer mixes into those, and is none of them.
_NOT_REQUIRED = re.compile(
    r"now\(\)|lambda|quantile|median|stddev|bit_xor|arg_m|first\(|last\(|list\(|string_agg|approx_"
)


def _required_definitions(rng: Random) -> list[Definition]:
    found: list[Definition] = []
    while len(found) < QUERIES_A_BATCH:
        query = RequiredQueries(rng).draw(rng.choice((1, 1, 2)))
        if not _NOT_REQUIRED.search(str(query)):
            found.append(Definition(f"d{len(found)}", query))
    return found


def _as_json(row: tuple[Any, ...]) -> dict[str, Any]:
    texts = [
        json.dumps(v) if isinstance(v, float) else str(v) if isinstance(v, Decimal) else v
        for v in row
    ]
    return dict(zip(("id", *COLUMNS), texts, strict=True))


def _event(before: str | None, after: str | None) -> str:
    kind = "u" if before and after else "d" if before else "c"
    return f'{{"op": "{kind}", "before": {before or "null"}, "after": {after or "null"}}}'


def _changelogs(rng: Random, oracle: Oracle) -> dict[str, str]:
    """`log` only grows, and is plain JSON. The others are Debezium's events, which need a key, so
    the rows of `plain` that share an id are numbered."""
    changes = Changes(rng)
    writes = [changes.insert(name, FIRST_ROWS) for name in TABLES]
    writes += [changes.draw() for _ in range(CHANGES_A_BATCH)]
    lines: dict[str, list[str]] = {name: [] for name in TABLES}
    held: dict[str, dict[tuple[int, int], str]] = {name: {} for name in TABLES}
    for write in writes:
        name = write.table()
        if name == "log" and not write.rows:
            continue
        oracle.write(write)
        before, now, copies = held[name], {}, Counter[int]()
        for row in oracle.database.execute(f"FROM {name} ORDER BY rowid").fetchall():
            copies[row[0]] += 1
            now[row[0], copies[row[0]]] = json.dumps(_as_json(row) | {"nth": copies[row[0]]})
        for key in before | now:
            if before.get(key) != now.get(key):
                event = _event(before.get(key), now.get(key))
                lines[name].append(now[key] if name == "log" else event)
        held[name] = now
    return {f"{name}.json": "\n".join(each) + "\n" for name, each in lines.items()}


def _source(name: str, columns: str, format_name: str, file: str = "") -> str:
    path = f"{FOLDER}/{file or name}.json"
    options = f"'path' = '{path}', 'format' = '{format_name}', 'on-error' = 'fail'"
    return f"CREATE TABLE {name} ({columns}) WITH ('connector' = 'filesystem', {options});\n"


def fuzzed(seed: int, required: bool) -> Batch:
    rng = Random(seed)
    drawn = (
        _required_definitions(rng) if required else draw_definitions(rng, QUERIES_A_BATCH, False)
    )
    oracle = Oracle(drawn)
    files = _changelogs(rng, oracle)
    definitions = [definition for definition in drawn if oracle.define(definition)]
    columns = f"id BIGINT, {FUZZED_COLUMNS}"
    preamble = (
        _source("numbered", f"{columns}, nth INT, PRIMARY KEY (id, nth)", "debezium-json", "plain")
        + "CREATE VIEW plain AS SELECT * EXCLUDE (nth) FROM numbered;\n"
        + _source("keyed", f"{columns}, PRIMARY KEY (id)", "debezium-json")
        + _source("log", columns, "json")
        + "".join(f"{macro};\n" for macro in MACROS)
    )

    def expected(names: Iterable[str], _folder: Path) -> dict[str, Rows]:
        return {name: as_rows(oracle.rows(name).elements()) for name in names}

    def rows_file(name: str) -> str:
        rows = (json.dumps(_as_json((0, *row))) for row in oracle.rows(name).elements())
        return "".join(f"{row}\n" for row in sorted(rows))

    statements = {definition.name: str(definition) for definition in definitions}
    reads = {definition.name: definition.inputs() for definition in definitions}
    return Batch(preamble, files, expected, statements, reads, None if required else rows_file)


# Functions and queries on edge values.

EDGE_COLUMNS = (
    "id INT PRIMARY KEY, i INT, b BIGINT, d DECIMAL(10, 3), f DOUBLE, g DOUBLE, s STRING, "
    "t STRING, digits STRING, ts TIMESTAMP(6), dt DATE, ok BOOLEAN, l ARRAY<INT>, "
    "items ARRAY<ROW<sku STRING, n INT>>, tags MAP<STRING, INT>"
)
EVENT_COLUMNS = "id INT, k STRING, seen TIMESTAMP(3), WATERMARK FOR seen AS seen"
EXPRESSIONS_A_TABLE = 12


def _freshet_rows(batch: Batch, names: Iterable[str], folder: Path) -> dict[str, Rows]:
    names = list(names)
    data = ("--data", str(folder / "data"))
    script = batch.script(names).replace(FOLDER, str(folder))
    freshet("run", "-", *data, "--until-caught-up", "--http", "off", "--pg", "off", stdin=script)
    parts = [
        f"SELECT '{name}' AS name, to_json({name})::VARCHAR AS row FROM {name}" for name in names
    ]
    found = freshet("sql", *data, "--format", "csv", stdin=" UNION ALL ".join(parts)).stdout
    (folder / "rows.csv").write_text(found)
    rows = duckdb.read_csv(str(folder / "rows.csv"), header=True, all_varchar=True).fetchall()
    return {name: rows_of_topic(row for its, row in rows if its == name) for name in names}


def on_edges(path: Path) -> Batch:
    """A line of the file is a SET, a query or an expression over `edges`."""
    lines = [line for line in path.read_text().splitlines() if line and not line.startswith("--")]
    preamble = "".join(f"{line};\n" for line in lines if line.startswith("SET "))
    preamble += _source("edges", EDGE_COLUMNS, "json") + _source("events", EVENT_COLUMNS, "json")
    queries = [line for line in lines if line.startswith("SELECT ")]
    values = [line for line in lines if not line.startswith(("SET ", "SELECT "))]
    for at in range(0, len(values), EXPRESSIONS_A_TABLE):
        part = enumerate(values[at : at + EXPRESSIONS_A_TABLE], at)
        queries.append(f"SELECT id, {', '.join(f'{v} AS v{n}' for n, v in part)} FROM edges")
    files = {name: (HERE / name).read_text() for name in ("edges.json", "events.json")}
    statements = {f"q{n}": f"CREATE DYNAMIC TABLE q{n} AS {q}" for n, q in enumerate(queries)}
    batch: Batch = Batch(preamble, files, lambda *given: _freshet_rows(batch, *given), statements)
    return batch


BATCHES: Mapping[str, Callable[[], Batch]] = {
    **{path.stem: partial(on_edges, path) for path in sorted(HERE.glob("*.txt"))},
    **{f"required-{seed}": partial(fuzzed, seed, True) for seed in (101, 102)},
    **{f"fuzzed-{seed}": partial(fuzzed, seed, False) for seed in range(1, 12)},
}
