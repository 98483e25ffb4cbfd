"""The tutorial's pipeline over one Kafka topic, on freshet and on Apache Flink."""

import argparse
import csv
import shlex
import shutil
from collections.abc import Iterable, Sequence
from datetime import datetime
from decimal import Decimal
from pathlib import Path
from typing import Any

import psutil

from bench.flink import run_flink
from bench.measure import Cost, measure
from bench.report import Report
from bench.topic import add_broker_arguments, filled_topic, running_broker
from support.agent import BINARY, TUTORIAL, Agent
from support.events import event_messages, open_events

Figures = dict[str, float]
Rows = Iterable[Sequence[Any]]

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
    add_broker_arguments(parser)


def comparable(rows: Rows) -> list[tuple[object, ...]]:
    """Rows of values or of their texts, in one form and one order."""
    return sorted(
        (datetime.fromisoformat(str(minute)), category, kind, int(n), int(users), Decimal(revenue))
        for minute, category, kind, n, users, revenue in rows
    )


def common_figures(events: int, seconds: float, cost: Cost) -> Figures:
    return {
        "events/s": events / seconds,
        "events/s from launch": events / cost.seconds,
        "CPU s": cost.cpu_seconds,
        "peak MB": cost.peak_mb,
        "first result s": cost.first_result_seconds,
    }


def on_freshet(
    options: argparse.Namespace, folder: Path, brokers: str, topic: str
) -> tuple[Figures, Rows]:
    agent = Agent(folder)
    variables = {"BROKERS": brokers, "TOPIC": topic, "INTERVAL": options.interval}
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

    assert query("SELECT count(*) FROM raw_events") == [[str(options.events)]]
    figures = common_figures(options.events, cost.seconds, cost) | {"stored MB": stored / 1e6}
    return figures, query(f"SELECT {COLUMNS} FROM behavior_by_minute")


def on_flink(
    options: argparse.Namespace, folder: Path, brokers: str, topic: str
) -> tuple[Figures, Rows]:
    insert = "INSERT INTO behavior_by_minute" + QUERY.format(minute="floor(event_time TO MINUTE)")
    statements = [FLINK_SOURCE.format(topic=topic, brokers=brokers), FLINK_SINK, insert]
    done = run_flink(folder, statements, 3, dict(pair.split("=", 1) for pair in options.flink))
    start_up = {
        "start-up s": done.cost.seconds - done.job_seconds,
        "start-up CPU s": done.start_up_cpu_seconds,
    }
    return common_figures(options.events, done.job_seconds, done.cost) | start_up, done.rows


def run(options: argparse.Namespace, work: Path) -> Report:
    sides = {"freshet": on_freshet, "flink": on_flink}
    if options.only:
        sides = {options.only: sides[options.only]}
    with open_events(options.events) as database:
        query = QUERY.format(minute="date_trunc('minute', event_time)")
        expected = comparable(database.execute(query).fetchall())

    report = Report(f"The main job on {options.events:,} events, medians of {options.repeats}")
    with running_broker(options, work) as broker:
        topic = filled_topic(
            broker, options, "main", options.events, event_messages(options.events)
        )
        broker_cpu = psutil.Process(broker.process.pid).cpu_times
        for repeat in range(1, options.repeats + 1):
            for name, side in sides.items():  # in turn, so that a drifting machine favours neither
                before = sum(broker_cpu()[:2])
                figures, rows = side(options, work / name, broker.brokers, topic)
                report.add(name, figures | {"broker CPU s": sum(broker_cpu()[:2]) - before})
                if comparable(rows) != expected:
                    report.failures.append(f"{name}'s rows in run {repeat} differ from DuckDB's")
                shutil.rmtree(work / name)

    if not report.failures:
        report.notes.append(f"Every run gave the same {len(expected):,} rows as a separate DuckDB.")
    if not options.only:
        rates = {name: figures["events/s"] for name, figures in report.medians().items()}
        report.notes.append(
            f"freshet, timed from launch, ran at {rates['freshet'] / rates['flink']:.2f} times "
            "the rate of Flink, timed without its start-up."
        )
    return report
