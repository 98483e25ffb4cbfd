"""From producing an event to reading a committed result that counts it, on freshet and on Flink."""

import argparse
import shlex
import shutil
import signal
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path

import psutil

from bench.flink import JOB, JVM, SETTINGS, java_command, statements_of
from bench.report import Report
from bench.topic import running_broker
from bench.trips import GROUPS, PARTITIONS, Trips
from support.agent import Agent
from support.process import Process

Variables = dict[str, str]
Side = Callable[[Path, Variables], AbstractContextManager[Process]]

PERCENTILES = {"p50 ms": 0.5, "p99 ms": 0.99, "worst ms": 1.0}

# Both engines get this. Flink's own transaction timeout is longer than a broker allows, and its
# pool of transactional ids spares it a new producer for each checkpoint.
SCRIPT = f"""
CREATE TABLE events (
  event_id BIGINT, user_id BIGINT, item_id BIGINT, category STRING, event_type STRING,
  amount DECIMAL(10, 2), event_time TIMESTAMP(3)
) WITH (
  'connector' = 'kafka', 'topic' = '${{EVENTS}}', 'format' = 'json',
  'properties.bootstrap.servers' = '${{BROKERS}}', 'scan.startup.mode' = 'earliest-offset'
);
CREATE TABLE totals (
  shelf BIGINT, events BIGINT, revenue DECIMAL(38, 2), PRIMARY KEY (shelf) NOT ENFORCED
) WITH (
  'connector' = 'upsert-kafka', 'topic' = '${{RESULTS}}', 'key.format' = 'json',
  'value.format' = 'json', 'properties.bootstrap.servers' = '${{BROKERS}}',
  'sink.delivery-guarantee' = 'exactly-once', 'sink.transactional-id-prefix' = '${{RESULTS}}',
  'sink.transaction-naming-strategy' = 'POOLING', 'properties.transaction.timeout.ms' = '60000'
);
INSERT INTO totals
SELECT MOD(item_id, {GROUPS}), count(*), sum(amount) FROM events GROUP BY MOD(item_id, {GROUPS});
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--rate", type=int, default=50_000, help="events a second")
    parser.add_argument("--warm-up", type=int, default=30, help="seconds that do not count")
    parser.add_argument("--seconds", type=int, default=30, help="that do")
    parser.add_argument("--lag", default="100 ms", help="freshet's job.target-lag")
    parser.add_argument("--checkpoints", nargs="+", default=["100 ms", "1 s"], help="of Flink")
    parser.add_argument("--only", choices=["freshet", "flink"], help="run one side")
    parser.add_argument("--flags", default="", help="more flags for freshet")
    parser.add_argument(
        "--flink", action="append", default=[], metavar="KEY=VALUE", help="a setting for Flink"
    )
    parser.set_defaults(keep=None)


@contextmanager
def on_freshet(
    options: argparse.Namespace, folder: Path, variables: Variables
) -> Iterator[Process]:
    agent = Agent(folder)
    script = f"SET 'job.target-lag' = '${{LAG}}';{SCRIPT}"
    flags = ["--dialect", "flink", *shlex.split(options.flags)]
    try:
        agent.start(script, variables=variables | {"LAG": options.lag}, flags=flags)
        yield agent
    finally:
        agent.stop()


@contextmanager
def on_flink(
    options: argparse.Namespace, interval: str, folder: Path, variables: Variables
) -> Iterator[Process]:
    """A checkpoint flushes its mini-batch, so that delays no result."""
    process = Process(folder / "flink.log")
    settings = SETTINGS | {"execution.checkpointing.interval": interval}
    settings |= dict(pair.split("=", 1) for pair in options.flink)
    process.spawn([*java_command(folder, JOB, JVM, settings), *statements_of(SCRIPT, variables)])
    try:
        yield process
    finally:
        process.end(signal.SIGKILL)


def _sides(options: argparse.Namespace) -> dict[str, Side]:
    sides: dict[str, Side] = {}
    if options.only != "flink":
        sides["freshet"] = partial(on_freshet, options)
    if options.only != "freshet":
        for interval in options.checkpoints:
            sides[f"Flink, checkpoints at {interval}"] = partial(on_flink, options, interval)
    return sides


def _compare(report: Report) -> None:
    flinks = report.medians()
    ours = flinks.pop("freshet")
    for name in ("p50 ms", "p99 ms"):
        best = min(figures[name] for figures in flinks.values())
        report.notes.append(f"{name}: freshet's is {ours[name] / best:.2f} of Flink's better one.")


def run(options: argparse.Namespace, work: Path) -> Report:
    report = Report(f"Latency at {options.rate:,} events a second, medians of {options.repeats}")
    seconds = options.warm_up + options.seconds
    with running_broker(options, work) as broker:
        for name, side in [*_sides(options).items()] * options.repeats:
            events, results = broker.create_topic(partitions=PARTITIONS), broker.create_topic()
            variables = {"BROKERS": broker.brokers, "EVENTS": events, "RESULTS": results}
            trips = Trips(broker, events, results, options.rate, seconds)
            with side(work / "engine", variables) as engine:
                trips.wait_until_served(engine)
                cpu = psutil.Process(engine.pid).cpu_times
                before = sum(cpu()[:2])
                trips.run(engine)
                share = 100 * (sum(cpu()[:2]) - before) / seconds
            delays, wrong = trips.judge(options.warm_up, list(PERCENTILES.values()))
            figures = {label: 1000 * each for label, each in zip(PERCENTILES, delays, strict=True)}
            report.add(name, figures | {"% of a core": share, "producer late ms": trips.late_ms})
            if wrong:
                report.failures.append(f"{name}: {wrong} results are not what their events give")
            broker.delete_topic(events)
            shutil.rmtree(work / "engine")
    if not options.only:
        _compare(report)
    return report
