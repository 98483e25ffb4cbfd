"""Runs a case on freshet and on a DuckDB of its own, and compares them."""

import http.client
import json
import re
import signal
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import duckdb

from fuzz.differential.case import Definition, Event, Refresh, Restart, Write
from fuzz.differential.ledger import Tally
from fuzz.differential.oracle import Oracle, Rows, counted
from fuzz.differential.source import Source
from fuzz.differential.sql import COLUMNS
from fuzz.differential.tables import Kind, preamble
from support.agent import Agent, SqlError
from support.process import Reply


@dataclass
class Failure:
    kind: str  # "mismatch", "error" or "crash"
    at: int  # the index of the event
    details: str


class Client:
    """Keeps its connection, since the agent starts a thread for each new one."""

    def __init__(self, agent: Agent) -> None:
        self.connection = http.client.HTTPConnection(urlsplit(agent.url).netloc, timeout=300)
        self.headers = {"Content-Type": "application/json", **agent.as_owner()}

    def sql(self, statements: str) -> list[list[Any]]:
        """The rows of the last one."""
        body = json.dumps({"sql": statements}).encode()
        self.connection.request("POST", "/v1/sql", body, self.headers)
        response = self.connection.getresponse()
        reply = Reply(response.status, response.headers, response.read())
        if reply.status != 200:
            raise SqlError(reply)
        return list(reply.json()["rows"])


def _microseconds() -> int:
    return time.time_ns() // 1000


def _describe(got: Rows, want: Rows) -> str:
    lines = [f"columns: {', '.join(COLUMNS)}"]
    for label, rows in (("only in freshet", got - want), ("missing from freshet", want - got)):
        lines += [f"{label}: {count} of {row}" for row, count in list(rows.items())[:8]]
    return "\n".join(lines)


class Trial:
    def __init__(
        self,
        folder: Path,
        events: list[Event],
        tally: Tally,
        env: dict[str, str] | None,
        kind: Kind,
    ) -> None:
        self.agent, self.events, self.tally, self.env = Agent(folder), events, tally, env
        self.oracle = Oracle((event for event in events if isinstance(event, Definition)), kind)
        self.kind = kind
        self.source = Source(self.agent, self.sql) if kind == Kind.SOURCED else None
        self.client: Client | None = None
        self.last_rows: dict[str, Rows] = {}

    def sql(self, statements: str) -> list[list[Any]]:
        self.client = self.client or Client(self.agent)
        return self.client.sql(statements)

    def hang_up(self) -> None:
        if self.client:
            self.client.connection.close()
        self.client = None

    def follow_clock(self, name: str, began: int) -> str | None:
        """Gives the oracle the time that freshet says the table is of, if that can be true."""
        stamp = f"SELECT epoch_us(data_timestamp) FROM freshet.dynamic_tables WHERE name = '{name}'"
        [[clock]] = self.sql(stamp)
        if not began <= clock <= _microseconds():
            return f"{name} is of the time {clock}, though its refresh began at {began}"
        before = self.oracle.rows(name)
        self.oracle.set_clock(clock)
        self.tally.counts["comparisons that the clock changed"] += self.oracle.rows(name) != before
        return None

    def compare_after(self, event: Definition | Refresh) -> str | None:
        name, began = event.name, _microseconds()
        got = counted(self.sql(f"{event}; FROM {name}"))
        if self.oracle.reads_clock(name) and (difference := self.follow_clock(name, began)):
            return difference
        want = self.oracle.rows(name)
        self.tally.counts["comparisons"] += 1
        self.tally.counts["comparisons with rows"] += bool(want)
        self.tally.counts["comparisons after a change"] += want != self.last_rows.get(name, want)
        self.last_rows[name] = want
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
        if definition.kind == "VIEW":
            self.sql(str(definition))
            return None
        self.tally.counts["queries"] += 1
        self.tally.counts["queries 4 or more deep"] += definition.query.depth() >= 4
        self.tally.constructs.update({part.construct for part in definition.query.parts()} - {""})
        return self.compare_after(definition)

    def write(self, write: Write) -> None:
        if self.source and write.start.startswith("INSERT INTO log "):
            records = self.oracle.arrive(write)
            self.source.feed(records)
            self.tally.counts["rows read from a source"] += len(records)
        else:
            self.oracle.write(write)
            self.sql(str(write))

    def apply(self, event: Event) -> str | None:
        """Returns how freshet and the oracle differ, if they do."""
        if isinstance(event, Definition):
            return self.define(event)
        if isinstance(event, Write):
            self.write(event)
        elif isinstance(event, Restart):
            self.hang_up()
            if event.kills:
                self.agent.kill()
            self.agent.restart()
            self.tally.counts["restarts"] += 1
        elif isinstance(event, Refresh) and event.name in self.oracle.queries:
            return self.compare_after(event)
        return None

    def count_modes(self) -> str | None:
        """freshet mends some wrong deltas by starting again, which hides them from a comparison."""
        modes = "SELECT refresh_mode, refresh_mode_reason FROM freshet.dynamic_tables"
        for mode, reason in self.sql(modes):
            if mode != "INCREMENTAL" or reason:
                self.tally.recomputed[re.sub(r"\w+\(\)", "a call", reason)] += 1
        history = "SELECT refresh_mode, count(*) FROM freshet.refresh_history GROUP BY ALL"
        for mode, count in self.sql(history):
            self.tally.counts[f"{mode} refreshes"] += count
        mended = self.sql(
            "SELECT name, refresh_mode_reason FROM freshet.refresh_history"
            " WHERE contains(refresh_mode_reason, 'not among the stored rows')"
        )
        return " was recomputed: ".join(mended[0]) if mended else None

    def start(self) -> None:
        # A large commit takes its own path so that another thread may run it.
        threads = "2" if self.source else "1"
        self.agent.start(
            ";\n".join(preamble(self.kind)), flags=["--threads", threads], env=self.env
        )

    def run(self) -> Failure | None:
        at = 0
        try:
            self.start()
            for at, event in enumerate(self.events):
                if difference := self.apply(event):
                    return Failure("mismatch", at, difference)
            if mended := self.count_modes():
                return Failure("mismatch", at, mended)
            self.hang_up()
            self.agent.stop()
        except duckdb.Error:
            self.tally.counts["cases cut short by an error in the separate DuckDB"] += 1
        except SqlError as error:
            return Failure("error", at, str(error))
        except (AssertionError, OSError, http.client.HTTPException) as error:
            return Failure("crash", at, f"{error!r:.200}\n{self.agent.log()[-3000:]}")
        finally:
            self.hang_up()
            self.agent.end(signal.SIGKILL)
            self.oracle.database.close()
        return None


def run_case(
    events: list[Event],
    tally: Tally | None = None,
    env: dict[str, str] | None = None,
    kind: Kind = Kind.PLAIN,
) -> Failure | None:
    with tempfile.TemporaryDirectory(prefix="freshet-fuzz-") as folder:
        return Trial(Path(folder), events, tally or Tally(), env, kind).run()
