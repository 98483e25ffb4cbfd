"""Peak memory while dynamic tables grow to four times --memory, take changes, and are rebuilt."""

import argparse
import hashlib
import re
import time
from collections.abc import Iterator
from pathlib import Path

from bench.report import Report
from support.agent import Agent

_ROW_BYTES = 3 * 8 + 4 * 32  # of `latest`: three integers and its text
_BATCHES = 10
_CHANGES, _CHANGED_ROWS = 5, 10_000
_TABLES = {
    "latest": "FROM events QUALIFY row_number() OVER (PARTITION BY k ORDER BY seq DESC) = 1",
    "totals": "SELECT k, count(*) AS n, sum(v) AS total FROM events GROUP BY k",
    "repeated": "SELECT k, v, total FROM latest JOIN totals USING (k) WHERE n > 1",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--megabytes", type=int, default=512, help="the agent's --memory")
    parser.add_argument("--times", type=float, default=4, help="that, in the largest table")
    parser.set_defaults(repeats=1)


def _insert(agent: Agent, first: int, after: int, step: int, seq: int) -> None:
    agent.sql(
        f"INSERT INTO events SELECT i, i % 1000, {seq}, sha256(i || 'a{seq}') || sha256(i || 'b')"
        f" FROM range({first}, {after}, {step}) r(i)"
    )
    agent.sql("REFRESH DYNAMIC TABLE repeated")


def _peak_megabytes(agent: Agent) -> float:
    found = re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{agent.pid}/status").read_text())
    assert found
    return int(found[1]) * 1024 / 1e6


def _faults(agent: Agent, rows: int, step: int) -> Iterator[str]:
    changed = [key for seq in range(1, _CHANGES + 1) for key in range(seq, rows, step)]
    values = sum(key % 1000 for key in changed)
    text = "".join(hashlib.sha256(each).hexdigest() for each in (b"1a1", b"1b"))
    for query, want in (
        ("SELECT count(*), count(*) FILTER (seq > 0) FROM latest", [rows, len(changed)]),
        ("SELECT text FROM latest WHERE k = 1", [text]),
        ("SELECT count(*), sum(n)::BIGINT FROM totals", [rows, rows + len(changed)]),
        ("SELECT count(*), sum(total)::BIGINT FROM repeated", [len(changed), 2 * values]),
    ):
        if (got := agent.sql(query)) != [want]:
            yield f"{query} gives {got}, not {want}"


def _run_once(agent: Agent, options: argparse.Namespace, report: Report) -> None:
    rows = int(options.megabytes * 1e6 * options.times / _ROW_BYTES) // _BATCHES * _BATCHES
    batch, step = rows // _BATCHES, max(rows // _CHANGED_ROWS, _CHANGES + 1)
    agent.start(flags=["--memory", f"{options.megabytes * 10**6}B", "--timeout", "1h"])
    agent.sql("CREATE TABLE events (k BIGINT, v BIGINT, seq BIGINT, text VARCHAR)")
    for name, query in _TABLES.items():
        agent.sql(f"CREATE DYNAMIC TABLE {name} AS {query}")

    def note(phase: str, started: float) -> None:
        peak = _peak_megabytes(agent)
        figures = {"peak MB so far": peak, "times --memory": peak / options.megabytes}
        report.add(phase, {"s": time.monotonic() - started} | figures)
        report.failures += _faults(agent, rows, step) if phase != "growing" else []

    started = time.monotonic()
    for first in range(0, rows, batch):
        _insert(agent, first, first + batch, 1, 0)
    note("growing", started)
    started = time.monotonic()
    for seq in range(1, _CHANGES + 1):
        _insert(agent, seq, rows, step, seq)
    note("changing spread keys", started)
    started = time.monotonic()
    agent.sql(f"CREATE DYNAMIC TABLE again AS {_TABLES['latest']}")
    note("a first fill", started)
    if agent.value("SELECT count(*) FROM again") != rows:
        report.failures.append("the first fill lost rows")


def run(options: argparse.Namespace, work: Path) -> Report:
    report = Report(f"{options.times:g} times as much state as {options.megabytes} MB of --memory")
    for repeat in range(options.repeats):
        agent = Agent(work / f"agent{repeat}")
        try:
            _run_once(agent, options, report)
        finally:
            agent.stop()
    return report
