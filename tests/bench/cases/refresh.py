"""The time of one small change on a small state, beside the same change on 30 times the state."""

import argparse
import statistics
import time
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import duckdb
import psutil

from bench.report import Report
from support.agent import Agent

_PRIME = 2_654_435_761  # so that multiples of it meet every key before any comes twice
_RECENT_CHANGES = 5  # the recent keys are the last that were loaded: as many as this many changes
_COLUMNS = "k BIGINT, v BIGINT, seq BIGINT"


@dataclass(frozen=True)
class Workload:
    """`source` gets every row. The oracle has them all in `log`, without a primary key."""

    keyed: bool
    query: str | None  # of the dynamic table; without one, the write itself is timed
    expected: str


_LATEST = "SELECT k, arg_max(v, seq) AS v, max(seq) AS seq FROM log GROUP BY k"
WORKLOADS = {
    "aggregate": Workload(
        False,
        "SELECT k, sum(v) AS v, count(*) AS seq FROM source GROUP BY k",
        "SELECT k, sum(v) AS v, count(*) AS seq FROM log GROUP BY k",
    ),
    "upsert": Workload(True, None, _LATEST),
    "dedup": Workload(
        False,
        "FROM source QUALIFY row_number() OVER (PARTITION BY k ORDER BY seq DESC) = 1",
        _LATEST,
    ),
    "join": Workload(
        True,
        "SELECT k, v + bonus AS v, seq FROM source JOIN other USING (k)",
        f"SELECT k, v + k % 89 AS v, seq FROM ({_LATEST})",
    ),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--keys", type=int, nargs="+", default=[300_000, 1_000_000], help="of the small states"
    )
    parser.add_argument("--factor", type=int, default=30, help="from a small state to its large")
    parser.add_argument("--change", type=int, default=10_000, help="rows in each change")
    parser.add_argument("--rounds", type=int, default=40, help="changes in each repeat")
    parser.add_argument("--warm-up", type=int, default=10, help="changes that are timed apart")
    parser.add_argument("--only", nargs="+", choices=list(WORKLOADS), default=list(WORKLOADS))
    parser.add_argument("--flags", default="--memory 12GB", help="more flags for freshet")


class State:
    """One workload on one number of keys, in an agent of its own."""

    def __init__(self, agent: Agent, workload: Workload, keys: int, change: int) -> None:
        self.agent, self.workload, self.keys, self.change = agent, workload, keys, change
        self.writes: list[str] = []
        key = ", PRIMARY KEY (k)" if workload.keyed else ""
        agent.sql(f"CREATE TABLE source ({_COLUMNS}{key})")
        self._write(f"SELECT i, i % 1000, 0 FROM range({keys}) r(i)")
        if workload.query and "other" in workload.query:
            agent.sql("CREATE TABLE other (k BIGINT, bonus BIGINT)")
            agent.sql(f"INSERT INTO other SELECT i, i % 89 FROM range({keys}) r(i)")
        if workload.query:
            agent.sql(f"CREATE DYNAMIC TABLE result AS {workload.query}")

    def _write(self, select: str) -> None:
        self.writes.append(select)
        self.agent.sql(f"INSERT INTO source {select}")

    def change_once(self, spread: bool) -> float:
        """Returns the milliseconds that it took."""
        among = self.keys if spread else min(self.keys, _RECENT_CHANGES * self.change)
        number = len(self.writes)
        started = time.perf_counter()
        self._write(
            f"SELECT {self.keys - among} + i * {_PRIME} % {among}, 1000 + i, {number}"
            f" FROM range({number * self.change}, {(number + 1) * self.change}) r(i)"
        )
        if self.workload.query:
            started = time.perf_counter()
            self.agent.sql("REFRESH DYNAMIC TABLE result")
        return (time.perf_counter() - started) * 1000

    def cpu_seconds(self) -> float:
        return float(sum(psutil.Process(self.agent.pid).cpu_times()[:2]))

    def fault(self) -> str | None:
        full = "SELECT count(*) FROM freshet.refresh_history WHERE refresh_mode = 'FULL'"
        if self.agent.value(full) > 1:
            return "a refresh after the first fill was FULL"
        sums = "SELECT count(*), sum(v * (k % 9973 + 1)), sum(seq * (k % 9967 + 1)), sum(k) FROM "
        [got] = self.agent.sql(sums + ("result" if self.workload.query else "source"))
        with duckdb.connect(config={"temp_directory": str(self.agent.folder / "oracle")}) as oracle:
            oracle.execute(f"CREATE TABLE log ({_COLUMNS})")
            for select in self.writes:
                oracle.execute(f"INSERT INTO log {select}")
            [want] = oracle.sql(f"{sums}({self.workload.expected})").fetchall()
        return None if list(map(int, got)) == list(want) else f"its sums are {got}, not {want}"


def _take_turns(states: list[State], spread: bool, rounds: int) -> list[list[float]]:
    """The times of each state. They alternate, so that a drift in speed meets both."""
    times = [[state.change_once(spread) for state in states] for _ in range(rounds)]
    return [[each[i] for each in times] for i in range(len(states))]


def _compare(states: list[State], spread: bool, options: argparse.Namespace) -> dict[str, float]:
    _, warm_up = _take_turns(states, spread, options.warm_up)
    before = [state.cpu_seconds() for state in states]
    small, large = _take_turns(states, spread, options.repeats * options.rounds)
    cpu = [state.cpu_seconds() - start for state, start in zip(states, before, strict=True)]
    return {
        "small ms": statistics.median(small),
        "large ms": statistics.median(large),
        "ratio": statistics.median(large) / statistics.median(small),
        "ratio of means": statistics.mean(large) / statistics.mean(small),
        "small CPU ms": 1000 * cpu[0] / len(small),
        "large CPU ms": 1000 * cpu[1] / len(large),
        "slowest large ms": max(large),
        "large warm-up ms": sum(warm_up),
    }


def run(options: argparse.Namespace, work: Path) -> Report:
    report = Report(f"A change of {options.change:,} rows, on {options.factor} times the keys")
    for name in options.only:
        for keys in options.keys:
            with ExitStack() as agents:
                states: list[State] = []
                for size in (keys, keys * options.factor):
                    agent = Agent(work / f"{name}-{keys}-{len(states)}")
                    agents.callback(agent.stop)
                    agent.start(flags=options.flags.split())
                    states.append(State(agent, WORKLOADS[name], size, options.change))
                label = f"{name}, {keys / 1e6:g} M to {keys * options.factor / 1e6:g} M"
                for where in ("recent", "spread"):
                    report.add(f"{label}, {where}", _compare(states, where == "spread", options))
                for state in states:
                    if fault := state.fault():
                        report.failures.append(f"{name} on {state.keys:,} keys: {fault}")
    return report
