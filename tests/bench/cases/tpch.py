"""The 22 TPC-H queries: a refresh after a small change to the orders, beside running the query."""

import argparse
import statistics
import time
from pathlib import Path

from bench.report import Report
from support.agent import Agent
from support.tpch import QUERIES, WITHOUT_ORDERS, Tpch


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--scale", type=float, default=1, help="TPC-H scale factor")
    parser.add_argument("--fraction", type=float, default=0.001, help="of the orders, changed")
    parser.add_argument(
        "--scattered", action="store_true", help="change orders all over the table, not in runs"
    )
    parser.add_argument("--warm-up", type=int, default=4, help="changes that are timed apart")
    parser.add_argument("--only", nargs="+", choices=list(QUERIES), default=list(QUERIES))
    parser.add_argument("--flags", default="", help="more flags for freshet")


def _milliseconds(agent: Agent, statement: str) -> float:
    started = time.perf_counter()
    agent.sql(statement)
    return (time.perf_counter() - started) * 1000


def _measure(tpch: Tpch, name: str, report: Report) -> dict[str, float]:
    agent = tpch.agent
    recompute = min(_milliseconds(agent, QUERIES[name]) for _ in range(2))
    refresh = _milliseconds(agent, f"REFRESH DYNAMIC TABLE {name}")
    [[mode, rows_read]] = agent.sql(
        "SELECT refresh_mode, rows_read FROM freshet.refresh_history"
        " WHERE name = ? ORDER BY start_time DESC LIMIT 1",
        name,
    )
    if mode == "FULL":
        report.failures.append(f"{name} refreshed in full")
    if difference := tpch.difference(name):
        report.failures.append(difference)
    figures = {"refresh ms": refresh, "recompute ms": recompute, "rows read": rows_read or 0}
    return figures if name in WITHOUT_ORDERS else figures | {"times faster": recompute / refresh}


def _warm_up(tpch: Tpch, options: argparse.Namespace) -> dict[str, dict[str, float]]:
    """The first refreshes scan for their keys, and then fill hash tables."""
    times: dict[str, list[float]] = {name: [] for name in options.only}
    for _ in range(options.warm_up):
        tpch.change_orders(options.fraction, options.scattered)
        for name in options.only:
            times[name].append(_milliseconds(tpch.agent, f"REFRESH DYNAMIC TABLE {name}"))
    return {
        name: {"first refresh ms": each[0], "slowest warm-up ms": max(each)} if each else {}
        for name, each in times.items()
    }


def run(options: argparse.Namespace, work: Path) -> Report:
    where = "scattered" if options.scattered else "in runs of keys"
    report = Report(
        f"TPC-H at scale factor {options.scale:g}, {options.fraction:.2%} of the orders changed"
        f" ({where})"
    )
    agent = Agent(work / "agent")
    try:
        tpch = Tpch(agent, options.scale, options.flags.split())
        for name in options.only:
            tpch.create(name)
        warm_up = _warm_up(tpch, options)
        for _ in range(options.repeats):
            tpch.change_orders(options.fraction, options.scattered)
            for name in options.only:
                report.add(name, _measure(tpch, name, report) | warm_up[name])
    finally:
        agent.stop()
    timed = [run for run in report.medians().values() if "times faster" in run]
    if timed:
        ratios = [run["times faster"] for run in timed]
        report.notes.append(
            f"Geometric mean: {statistics.geometric_mean(ratios):.2f} times faster, over the"
            f" {len(ratios)} queries that read orders or their lines. The least is"
            f" {min(ratios):.2f}."
        )
    if timed and options.warm_up:
        first = [run["recompute ms"] / run["first refresh ms"] for run in timed]
        report.notes.append(f"The first refreshes: {statistics.geometric_mean(first):.2f} times.")
    return report
