"""The separate DuckDB. It keeps its own copy of the inputs, and runs every query from scratch."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import duckdb

from fuzz.differential.case import CLOCK, Definition, Write
from fuzz.differential.sql import COLUMNS
from fuzz.differential.tables import GIVEN_COLUMNS, Kind, separate_preamble

Rows = Counter[tuple[object, ...]]


def _comparable(row: Sequence[Any]) -> tuple[object, ...]:
    """Zero's sign is left out, since either may stand for a group that has both."""
    *integers, decimal, double, string = row[: len(COLUMNS)]
    if double is not None:
        double = "NaN" if math.isnan(float(double)) else float(double) + 0.0
    return (*integers, None if decimal is None else Decimal(decimal), double, string)


def counted(rows: Iterable[Sequence[Any]]) -> Rows:
    return Counter(map(_comparable, rows))


@dataclass
class Query:
    statement: duckdb.Statement  # parsed once, since that takes as long as running it
    inputs: set[str]
    depends_on: set[str]  # its inputs, theirs, and so on, and perhaps CLOCK
    rows: Rows | None = None  # until something that it depends on changes


class Oracle:
    def __init__(self, definitions: Iterable[Definition], kind: Kind = Kind.PLAIN) -> None:
        self.database = duckdb.connect(config={"threads": 1})
        self.queries: dict[str, Query] = {}
        self.read_by_others = {name for each in definitions for name in each.inputs()}
        self.database.execute(";".join(["SET TimeZone = 'UTC'", *separate_preamble(kind)]))
        self.set_clock(0)

    def _changed(self, name: str) -> None:
        for query in self.queries.values():
            if name in query.depends_on:
                query.rows = None

    def write(self, write: Write) -> None:
        upsert = str(write).replace("INSERT INTO keyed", "INSERT OR REPLACE INTO keyed")
        self.database.execute(upsert)
        self._changed(write.table())

    def arrive(self, write: Write) -> list[dict[str, Any]]:
        """Inserts into `log` where that is a source, and returns the records to give freshet."""
        given = ", ".join(GIVEN_COLUMNS)
        insert = str(write).replace("INTO log", f"INTO log ({given})")
        rows = sorted(self.database.execute(f"{insert} RETURNING arrival, {given}").fetchall())
        self.database.execute(f"SET VARIABLE arrived = {rows[-1][0]}")
        self._changed("log")
        return [dict(zip(("arrival", *GIVEN_COLUMNS), row, strict=True)) for row in rows]

    def set_clock(self, microseconds: int) -> None:
        self.database.execute(f"SET VARIABLE clock = make_timestamptz({microseconds}::BIGINT)")
        self._changed(CLOCK)

    def reads_clock(self, name: str) -> bool:
        return CLOCK in self.queries[name].depends_on

    def define(self, definition: Definition) -> bool:
        """Whether DuckDB can run the query at all."""
        name, inputs = definition.name, definition.inputs()
        select = definition.reference or definition.select()
        depends_on = inputs | ({CLOCK} if CLOCK in select else set())
        for each in inputs & self.queries.keys():
            depends_on |= self.queries[each].depends_on
        select = select.replace(CLOCK, "getvariable('clock')")
        if name in self.read_by_others:
            select = f"CREATE OR REPLACE TABLE {name} AS {select}"
        try:
            [statement] = self.database.extract_statements(select)
            self.queries[name] = Query(statement, inputs, depends_on)
            self.rows(name)
        except duckdb.Error:
            self.queries.pop(name, None)
        return name in self.queries

    def rows(self, name: str) -> Rows:
        query = self.queries[name]
        if query.rows is None:
            for each in sorted(query.inputs & self.queries.keys()):
                self.rows(each)
            self.database.execute(query.statement)
            if name in self.read_by_others:
                self.database.execute(f"FROM {name}")
            query.rows = counted(self.database.fetchall())
        return query.rows

    def _forget(self) -> None:
        for query in self.queries.values():
            query.rows = None

    def rows_unoptimized(self, name: str) -> Rows:
        self._forget()
        self.database.execute("PRAGMA disable_optimizer")
        try:
            return self.rows(name)
        finally:
            self.database.execute("PRAGMA enable_optimizer")
            self._forget()
