"""The tutorial's pipeline over one Kafka topic, on freshet and on Apache Flink."""

import argparse
import csv
import shlex
import shutil
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any

import psutil

from bench.flink import HEAP_MB, run_flink
from bench.measure import LONGEST_RUN, Cost, Failed, measure
from bench.report import Report
from bench.topic import add_broker_arguments, filled_topic, running_broker
from support.agent import BINARY, TUTORIAL, Agent
from support.events import event_messages, open_events
from support.kafka import Broker

Figures = dict[str, float]
Rows = Iterable[Sequence[Any]]

MORE_EVENTS, LEAST_HEAP = "freshet, more events", "flink, least heap"
SMALLER_HEAPS_MB = (2048, 1536, 1024, 768, 512, 384, 256)
KEPT_RATE = 0.9

COLUMNS = "event_minute, category, event_type, events, users, revenue"

# The tutorial's two queries as one, for the two engines that do not read its scripts.
QUERY = """
SELECT event_minute, category, event_type, count(*), count(DISTINCT user_id), sum(amount)
FROM (SELECT {minute} AS event_minute, category, lower(trim(event_type)) AS event_type, user_id,
             coalesce(amount, 0) AS amount
      FROM events WHERE user_id IS NOT NULL)
GROUP BY event_minute, category, event_type
"""

FLINK_SOURCE = """
CREATE TABLE events (
  event_id BIGINT, user_id BIGINT, item_id BIGINT, category STRING, event_type STRING,
  amount DECIMAL(10, 2), event_time TIMESTAMP(3)
) WITH (
  'connector' = 'kafka', 'topic' = '{topic}', 'format' = 'json',
  'properties.bootstrap.servers' = '{brokers}', 'properties.max.poll.records' = '10000',
  'properties.receive.buffer.bytes' = '-1',
  'scan.startup.mode' = 'earliest-offset', 'scan.bounded.mode' = 'latest-offset'
)"""

FLINK_SINK = """
CREATE TABLE behavior_by_minute (
  event_minute TIMESTAMP(3), category STRING, event_type STRING,
  events BIGINT, users BIGINT, revenue DECIMAL(38, 2),
  PRIMARY KEY (event_minute, category, event_type) NOT ENFORCED
) WITH ('connector' = 'print')"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--events", type=int, default=10_000_000, help="in the topic")
    parser.add_argument("--only", choices=["freshet", "flink"], help="run one side")
    parser.add_argument("--interval", default="2 SECONDS", help="the tutorial's INTERVAL")
    parser.add_argument("--flags", default="", help="more flags for freshet: --flags='--threads 2'")
    parser.add_argument("--under", default="", help="run freshet under this, such as a profiler")
    parser.add_argument(
        "--flink", action="append", default=[], metavar="KEY=VALUE", help="a setting for Flink"
    )
    parser.add_argument(
        "--times", type=int, default=1, help="also run freshet on this many times the events"
    )
    parser.add_argument(
        "--least-heap", action="store_true", help="also find the least heap that keeps Flink's rate"
    )
    add_broker_arguments(parser)


def comparable(rows: Rows) -> list[tuple[object, ...]]:
    """Rows of values or of their texts, in one form and one order."""
    return sorted(
        (datetime.fromisoformat(str(minute)), category, kind, int(n), int(users), Decimal(revenue))
        for minute, category, kind, n, users, revenue in rows
    )


@dataclass
class Input:
    broker: Broker
    topic: str
    events: int
    expected: list[tuple[object, ...]]


def prepare(options: argparse.Namespace, broker: Broker, events: int) -> Input:
    with open_events(events) as database:
        query = QUERY.format(minute="date_trunc('minute', event_time)")
        expected = comparable(database.execute(query).fetchall())
    topic = filled_topic(broker, options, "main", events, event_messages(events))
    return Input(broker, topic, events, expected)


def common_figures(events: int, seconds: float, cost: Cost) -> Figures:
    return {
        "events/s": events / seconds,
        "events/s from launch": events / cost.seconds,
        "CPU s": cost.cpu_seconds,
        "peak MB": cost.peak_mb,
        "first result s": cost.first_result_seconds,
    }


def on_freshet(options: argparse.Namespace, given: Input, folder: Path) -> tuple[Figures, Rows]:
    agent = Agent(folder)
    variables = {
        "BROKERS": given.broker.brokers,
        "TOPIC": given.topic,
        "INTERVAL": options.interval,
    }
    flags = ["--until-caught-up", *shlex.split(options.flags)]
    arguments = agent.run_arguments(TUTORIAL, variables, flags)

    def has_result() -> bool:
        try:
            return agent.is_ready() and any(
                agent.metrics().values("freshet_table_rows", table="behavior_by_minute")
            )
        except (OSError, AssertionError):  # it has just finished
            return False

    cost = measure(agent, [*shlex.split(options.under), BINARY, *arguments], has_result)
    stored = sum(path.stat().st_size for path in agent.data.rglob("*"))

    def query(sql: str) -> list[list[str]]:
        return list(csv.reader(agent.cli("sql", "--format=csv", "-c", sql).stdout.splitlines()))[1:]

    assert query("SELECT count(*) FROM raw_events") == [[str(given.events)]]
    figures = common_figures(given.events, cost.seconds, cost) | {"stored MB": stored / 1e6}
    return figures, query(f"SELECT {COLUMNS} FROM behavior_by_minute")


def on_flink(
    options: argparse.Namespace,
    given: Input,
    folder: Path,
    heap_mb: int = HEAP_MB,
    timeout: int = LONGEST_RUN,
) -> tuple[Figures, Rows]:
    insert = "INSERT INTO behavior_by_minute" + QUERY.format(minute="floor(event_time TO MINUTE)")
    source = FLINK_SOURCE.format(topic=given.topic, brokers=given.broker.brokers)
    settings = dict(pair.split("=", 1) for pair in options.flink)
    done = run_flink(folder, [source, FLINK_SINK, insert], 3, settings, heap_mb, timeout)
    start_up = {
        "start-up s": done.cost.seconds - done.job_seconds,
        "start-up CPU s": done.start_up_cpu_seconds,
        "heap MB": heap_mb,
    }
    return common_figures(given.events, done.job_seconds, done.cost) | start_up, done.rows


Side = Callable[[argparse.Namespace, Input, Path], tuple[Figures, Rows]]


@dataclass
class Runner:
    options: argparse.Namespace
    folder: Path
    report: Report

    def once(self, name: str, side: Side, given: Input) -> Figures:
        broker_cpu = psutil.Process(given.broker.process.pid).cpu_times
        before = sum(broker_cpu()[:2])
        try:
            figures, rows = side(self.options, given, self.folder)
        finally:
            shutil.rmtree(self.folder)
        if comparable(rows) != given.expected:
            self.report.failures.append(f"{name}: its rows differ from DuckDB's")
        return figures | {"broker CPU s": sum(broker_cpu()[:2]) - before}

    def keeps_its_rate(self, given: Input, heap_mb: int) -> bool:
        """A slow minute must not leave Flink a larger heap. So it has two tries, and each may
        also match a run on the full heap just after it."""
        usual = self.report.medians()["flink"]
        timeout = int(3 * given.events / usual["events/s from launch"])
        side = partial(on_flink, heap_mb=heap_mb, timeout=timeout)
        for _ in range(2):
            try:
                matched = self.once(LEAST_HEAP, side, given)["events/s"] / KEPT_RATE
            except Failed:
                return False
            if matched >= usual["events/s"]:
                return True
            if matched >= self.once("flink", on_flink, given)["events/s"]:
                return True
        return False

    def on_least_heap(self, given: Input) -> None:
        least = HEAP_MB
        for heap_mb in SMALLER_HEAPS_MB:
            if not self.keeps_its_rate(given, heap_mb):
                break
            least = heap_mb
        side = partial(on_flink, heap_mb=least)
        for _ in range(self.options.repeats):
            self.report.add(LEAST_HEAP, self.once(LEAST_HEAP, side, given))


def run(options: argparse.Namespace, work: Path) -> Report:
    report = Report(f"The main job on {options.events:,} events, medians of {options.repeats}")
    runner = Runner(options, work / "engine", report)
    with running_broker(options, work) as broker:
        given = prepare(options, broker, options.events)
        sides: list[tuple[str, Side, Input]] = []
        if options.only != "flink":
            sides.append(("freshet", on_freshet, given))
        if options.only != "flink" and options.times > 1:
            more = prepare(options, broker, options.times * options.events)
            sides.append((MORE_EVENTS, on_freshet, more))
        if options.only != "freshet":
            sides.append(("flink", on_flink, given))
        # In turn, so that a drifting machine favours none.
        for name, side, its_input in sides * options.repeats:
            report.add(name, runner.once(name, side, its_input))
        if options.only != "freshet" and options.least_heap:
            runner.on_least_heap(given)

    if not report.failures:
        report.notes.append("Every run gave the same rows as a separate DuckDB.")
    if not options.only:
        rates = {name: figures["events/s"] for name, figures in report.medians().items()}
        report.notes.append(
            f"freshet, timed from launch, ran at {rates['freshet'] / rates['flink']:.2f} times "
            "the rate of Flink, timed without its start-up."
        )
    return report
