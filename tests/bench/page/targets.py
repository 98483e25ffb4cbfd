"""What freshet aims for, and how each figure follows from a benchmark's medians."""

import statistics
from collections.abc import Callable
from dataclasses import dataclass

from bench.cases.main import LEAST_HEAP, MORE_EVENTS
from bench.cases.nexmark import QUERIES

Medians = dict[str, dict[str, float]]

# The options of each benchmark's run, where they are not its defaults.
RUNS = {
    "main": "",
    "nexmark": "",
    "latency": "",
    "refresh": "",
    "tpch": "--scale 3 --fraction 0.000333",
    "tables": "",
    "memory": "",
}


@dataclass(frozen=True)
class Target:
    benchmark: str
    measure: str
    figure: Callable[[Medians], float]  # KeyError if the run lacks a contender
    at_least: float | None = None
    at_most: float | None = None

    def goal(self) -> str:
        return f"{self.at_least:g} or more" if self.at_least else f"{self.at_most:g} or less"

    def share_reached(self, value: float) -> float:
        """1 at the target, and more beyond it, whichever way is better."""
        return value / self.at_least if self.at_least else (self.at_most or 0) / value


def _ratio(column: str, one: str, other: str, factor: float = 1) -> Callable[[Medians], float]:
    return lambda medians: factor * medians[one][column] / medians[other][column]


def _over_rows(
    combine: Callable[[list[float]], float], column: str, ending: str = ""
) -> Callable[[Medians], float]:
    return lambda medians: combine(
        [row[column] for name, row in medians.items() if name.endswith(ending) and column in row]
    )


def _over_nexmark(combine: Callable[[list[float]], float]) -> Callable[[Medians], float]:
    return lambda medians: combine([medians[query]["times Flink"] for query in QUERIES])


def _against_best_flink(column: str) -> Callable[[Medians], float]:
    return lambda medians: (
        medians["freshet"][column]
        / min(row[column] for name, row in medians.items() if name != "freshet")
    )


TARGETS = (
    Target("main", "events a second, times Flink's", _ratio("events/s", "freshet", "flink"), 4),
    Target(
        "main",
        "peak memory, times Flink's at its least heap",
        _ratio("peak MB", "freshet", LEAST_HEAP),
        at_most=0.25,
    ),
    Target(
        "main",
        "time to the first result, times Flink's",
        _ratio("first result s", "freshet", "flink"),
        at_most=0.1,
    ),
    Target(
        "main",
        "10 times the events: times the time",
        _ratio("events/s", "freshet", MORE_EVENTS, factor=10),
        at_most=11,
    ),
    Target(
        "main",
        "10 times the events: times the memory",
        _ratio("peak MB", MORE_EVENTS, "freshet"),
        at_most=1.2,
    ),
    Target(
        "nexmark",
        "geometric mean, times Flink's rate",
        _over_nexmark(statistics.geometric_mean),
        3,
    ),
    Target("nexmark", "the worst query, times Flink's rate", _over_nexmark(min), 1),
    Target("latency", "p50, times Flink's", _against_best_flink("p50 ms"), at_most=0.5),
    Target("latency", "p99, times Flink's", _against_best_flink("p99 ms"), at_most=0.5),
    Target(
        "refresh",
        "30 times the state, recent keys: times the time, at worst",
        _over_rows(max, "ratio", "recent"),
        at_most=1.5,
    ),
    Target(
        "refresh",
        "30 times the state, spread keys: times the time, at worst",
        _over_rows(max, "ratio", "spread"),
        at_most=3,
    ),
    Target(
        "tpch",
        "geometric mean, times faster than recomputing",
        _over_rows(statistics.geometric_mean, "times faster"),
        10,
    ),
    Target("tpch", "the worst query, times faster", _over_rows(min, "times faster"), 1),
    Target(
        "tables",
        "the worst lag of 500 tables, in seconds",
        _over_rows(max, "worst lag s"),
        at_most=10,
    ),
    Target(
        "tables", "percent of a core when idle", _over_rows(max, "% of a core, idle"), at_most=2
    ),
    Target(
        "memory",
        "4 times --memory of state: peak, times --memory",
        _over_rows(max, "times --memory"),
        at_most=1.5,
    ),
)
