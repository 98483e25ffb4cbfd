"""Runs a case on freshet and on a DuckDB of its own, and compares them."""

import math
import re
import signal
import tempfile
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from typing import Any

import duckdb

from fuzz.differential.case import Definition, Event, Refresh, Restart, Write, preamble
from fuzz.differential.sql import COLUMNS
from support.agent import Agent, SqlError

Rows = Counter[tuple[object, ...]]


@dataclass
class Failure:
    kind: str  # "mismatch", "error" or "crash"
    at: int  # the index of the event
    details: str


@dataclass
class Tally:
    counts: Counter[str] = field(default_factory=Counter)
    constructs: Counter[str] = field(default_factory=Counter)
    recomputed: Counter[str] = field(default_factory=Counter)  # queries, by reason

    def add(self, other: "Tally") -> None:
        self.counts += other.counts
        self.constructs += other.constructs
        self.recomputed += other.recomputed


def _comparable(column: str, value: Any) -> object:
    """Zero's sign is left out, since either may stand for a group that has both."""
    if value is None or column not in "fm":
        return value
    if column == "m":
        return Decimal(value)
    return "NaN" if math.isnan(float(value)) else float(value) + 0.0


def _counted(rows: Iterable[Sequence[Any]]) -> Rows:
    return Counter(tuple(map(_comparable, COLUMNS, row)) for row in rows)


class Oracle:
    """Keeps its own copy of the inputs, and runs every query from scratch."""

    def __init__(self) -> None:
        self.database = duckdb.connect(config={"threads": 1})
        self.database.execute("SET TimeZone = 'UTC'")
        self.definitions: dict[str, Definition] = {}
        self.current: set[str] = set()
        for statement in preamble():
            self.database.execute(statement)

    def write(self, write: Write) -> None:
        upsert = str(write).replace("INSERT INTO keyed", "INSERT OR REPLACE INTO keyed")
        self.database.execute(upsert)
        self.current.clear()

    def compute(self, name: str) -> None:
        if name in self.current or name not in self.definitions:
            return
        definition = self.definitions[name]
        for part in definition.query.parts():
            if part.rows and not part.construct:
                self.compute(str(part))
        self.database.execute(f"CREATE OR REPLACE TABLE {name} AS {definition.select()}")
        self.current.add(name)

    def define(self, definition: Definition) -> bool:
        """Whether DuckDB can run the query at all."""
        self.definitions[definition.name] = definition
        try:
            self.compute(definition.name)
        except duckdb.Error:
            del self.definitions[definition.name]
        return definition.name in self.definitions

    def rows(self, name: str) -> Rows:
        self.compute(name)
        return _counted(self.database.execute(f"FROM {name}").fetchall())

    def rows_unoptimized(self, name: str) -> Rows:
        self.current.clear()
        self.database.execute("PRAGMA disable_optimizer")
        try:
            return self.rows(name)
        finally:
            self.database.execute("PRAGMA enable_optimizer")
            self.current.clear()


def _describe(got: Rows, want: Rows) -> str:
    lines = [f"columns: {', '.join(COLUMNS)}"]
    for label, rows in (("only in freshet", got - want), ("missing from freshet", want - got)):
        lines += [f"{label}: {count} of {row}" for row, count in list(rows.items())[:8]]
    return "\n".join(lines)


class Trial:
    def __init__(self, folder: Path, tally: Tally) -> None:
        self.agent, self.oracle, self.tally = Agent(folder), Oracle(), tally

    def compare(self, name: str) -> str | None:
        got, want = _counted(self.agent.sql(f"FROM {name}")), self.oracle.rows(name)
        self.tally.counts["comparisons"] += 1
        self.tally.counts["comparisons with rows"] += bool(want)
        if got == want:
            return None
        if got == self.oracle.rows_unoptimized(name):
            self.tally.counts["comparisons where DuckDB's optimizer changed its own answer"] += 1
            return None
        return f"{name} differs from its query\n{_describe(got, want)}"

    def define(self, definition: Definition) -> str | None:
        if not self.oracle.define(definition):
            self.tally.counts["drawn queries that DuckDB itself refuses"] += 1
            return None
        self.agent.sql(str(definition))
        if definition.kind == "VIEW":
            return None
        self.tally.counts["queries"] += 1
        self.tally.counts["queries 4 or more deep"] += definition.query.depth() >= 4
        self.tally.constructs.update({part.construct for part in definition.query.parts()} - {""})
        return self.compare(definition.name)

    def apply(self, event: Event) -> str | None:
        """Returns how freshet and the oracle differ, if they do."""
        if isinstance(event, Definition):
            return self.define(event)
        if isinstance(event, Write):
            self.oracle.write(event)
            self.agent.sql(str(event))
        elif isinstance(event, Restart):
            if event.kills:
                self.agent.kill()
            self.agent.restart()
            self.tally.counts["restarts"] += 1
        elif isinstance(event, Refresh) and event.name in self.oracle.definitions:
            self.oracle.compute(event.name)
            self.agent.sql(str(event))
            return self.compare(event.name)
        return None

    def count_modes(self) -> str | None:
        """freshet mends some wrong deltas by starting again, which hides them from a comparison."""
        modes = "SELECT refresh_mode, refresh_mode_reason FROM freshet.dynamic_tables"
        for mode, reason in self.agent.sql(modes):
            if mode != "INCREMENTAL" or reason:
                self.tally.recomputed[re.sub(r"\w+\(\)", "a call", reason)] += 1
        history = "SELECT refresh_mode, count(*) FROM freshet.refresh_history GROUP BY ALL"
        for mode, count in self.agent.sql(history):
            self.tally.counts[f"{mode} refreshes"] += count
        mended = self.agent.sql(
            "SELECT name, refresh_mode_reason FROM freshet.refresh_history"
            " WHERE contains(refresh_mode_reason, 'not among the stored rows')"
        )
        return " was recomputed: ".join(mended[0]) if mended else None

    def run(self, events: list[Event]) -> Failure | None:
        at = 0
        try:
            self.agent.start(";\n".join(preamble()), flags=["--threads", "1"])
            for at, event in enumerate(events):
                if difference := self.apply(event):
                    return Failure("mismatch", at, difference)
            if mended := self.count_modes():
                return Failure("mismatch", at, mended)
            self.agent.stop()
        except duckdb.Error:
            self.tally.counts["cases cut short by an error in the separate DuckDB"] += 1
        except SqlError as error:
            return Failure("error", at, str(error))
        except (AssertionError, OSError) as error:
            return Failure("crash", at, f"{error!r:.200}\n{self.agent.log()[-3000:]}")
        finally:
            self.agent.end(signal.SIGKILL)
            self.oracle.database.close()
        return None


def run_case(events: list[Event], tally: Tally | None = None) -> Failure | None:
    with tempfile.TemporaryDirectory(prefix="freshet-fuzz-") as folder:
        return Trial(Path(folder), tally or Tally()).run(events)
