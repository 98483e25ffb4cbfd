"""Many dynamic tables over many Kafka topics: their lag under load, and their cost when idle."""

import argparse
import json
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import duckdb
import psutil

from bench.report import Report
from bench.topic import running_broker
from support.agent import Agent
from support.kafka import Broker
from support.wait import wait_until

_COLUMNS = "id BIGINT, customer BIGINT, amount BIGINT"
# In turn for each source. {n} differs for each table, and {before} is the table before it.
_QUERIES = (
    "SELECT customer, sum(amount) AS amount FROM {own} WHERE id % 31 <> {n} GROUP BY customer",
    "SELECT customer, amount FROM {before} ORDER BY amount DESC, customer LIMIT 10",
    "SELECT customer, amount * 2 AS amount FROM {own} WHERE amount % 31 = {n}",
    "SELECT customer, amount FROM {own} WHERE id % 31 <> {n}"
    " QUALIFY row_number() OVER (PARTITION BY customer ORDER BY id DESC) = 1",
    "SELECT a.customer, b.amount FROM {own} a JOIN {other} b USING (id) WHERE a.amount % 31 = {n}",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--tables", type=int, default=500)
    parser.add_argument("--sources", type=int, default=20)
    parser.add_argument("--lag", type=int, default=10, help="each table's target, in seconds")
    parser.add_argument("--rate", type=int, default=100, help="events a second, to each source")
    parser.add_argument("--seconds", type=int, default=40, help="of load, and then of idling")
    parser.add_argument("--flags", default="", help="more flags for freshet")
    parser.set_defaults(keep=None)


def _queries(options: argparse.Namespace) -> dict[str, str]:
    queries = {}
    for number in range(options.tables):
        place, source = divmod(number, options.sources)
        queries[f"d{number}"] = _QUERIES[place % len(_QUERIES)].format(
            own=f"s{source}",
            other=f"s{(source + 1) % options.sources}",
            before=f"d{number - options.sources}",
            n=place % 31,
        )
    return queries


def _script(broker: Broker, options: argparse.Namespace) -> Iterator[str]:
    for source in range(options.sources):
        yield (
            f"CREATE TABLE s{source} ({_COLUMNS}) WITH ('connector' = 'kafka', 'format' = 'json',"
            f" 'topic' = '{broker.create_topic(f's{source}')}',"
            f" 'properties.bootstrap.servers' = '{broker.brokers}',"
            " 'scan.startup.mode' = 'earliest-offset');"
        )
    for name, query in _queries(options).items():
        yield f"CREATE DYNAMIC TABLE {name} TARGET_LAG = '{options.lag} seconds' AS {query};"


def _produce(broker: Broker, options: argparse.Namespace, ids: range) -> None:
    producer, started = broker.producer(), time.monotonic()
    for number in ids:
        time.sleep(max(started + (number - ids.start) / options.rate - time.monotonic(), 0))
        for source in range(options.sources):
            event = {"id": number, "customer": number * 7 % 1000, "amount": number * 13 % 997}
            event["amount"] += source
            producer.produce(f"s{source}", json.dumps(event))
    producer.flush()


def _freshness(agent: Agent) -> dict[str, float]:
    """Read without Prometheus's parser, which would take much of a core."""
    page = agent.http("GET", "/metrics", headers=agent.as_owner()).text
    lines = (line for line in page.splitlines() if line.startswith("freshet_freshness_seconds{"))
    return {name: float(value) for name, value in (line.rsplit(" ", 1) for line in lines)}


class Meter:
    def __init__(self, agent: Agent) -> None:
        self.process = psutil.Process(agent.pid)
        self.cpu, self.started = sum(self.process.cpu_times()[:2]), time.monotonic()

    def percent_of_a_core(self) -> float:
        used: float = sum(self.process.cpu_times()[:2]) - self.cpu
        return 100 * used / (time.monotonic() - self.started)


def _measure(
    agent: Agent, broker: Broker, options: argparse.Namespace, ids: range
) -> dict[str, float]:
    worst: dict[str, float] = defaultdict(float)

    def sample() -> None:
        for name, seconds in _freshness(agent).items():
            worst[name] = max(worst[name], seconds)

    load, meter = threading.Thread(target=_produce, args=(broker, options, ids)), Meter(agent)
    load.start()
    while load.is_alive():
        sample()
        load.join(0.25)
    busy, ended = meter.percent_of_a_core(), time.monotonic()
    while (since := time.monotonic() - ended) < options.lag or max(
        _freshness(agent).values()
    ) > since:
        sample()
        time.sleep(0.25)
    meter = Meter(agent)
    time.sleep(options.seconds)  # not even a scrape, which is work
    idle = meter.percent_of_a_core()
    sample()
    return {
        "worst lag s": max(worst.values()),
        "tables that missed": sum(seconds > options.lag for seconds in worst.values()),
        "% of a core, busy": busy,
        "% of a core, idle": idle,
        "resident MB": meter.process.memory_info().rss / 1e6,
    }


def _wrong_tables(agent: Agent, options: argparse.Namespace, events: int) -> Iterator[str]:
    with duckdb.connect() as oracle:
        for source in range(options.sources):
            oracle.execute(
                f"CREATE VIEW s{source} AS SELECT id, id * 7 % 1000 AS customer,"
                f" id * 13 % 997 + {source} AS amount FROM range({events}) r(id)"
            )
        for name, query in _queries(options).items():
            oracle.execute(f"CREATE VIEW {name} AS {query}")
            ordered = f"FROM {name} ORDER BY ALL"
            got = [tuple(map(int, row)) for row in agent.sql(ordered)]
            if got != oracle.sql(ordered).fetchall():
                yield f"{name} differs from its query"


def run(options: argparse.Namespace, work: Path) -> Report:
    report = Report(
        f"{options.tables} dynamic tables with a lag of {options.lag} s, over {options.sources}"
        f" topics of {options.rate} events a second each"
    )
    events, agent = options.rate * options.seconds, Agent(work / "agent")
    with running_broker(options, work) as broker:
        try:
            agent.start(flags=options.flags.split())
            for statement in _script(broker, options):
                agent.sql(statement)
            wait_until(
                lambda: (
                    len(found := _freshness(agent)) == options.tables + options.sources
                    and max(found.values()) < options.lag
                ),
                "every table to be fresh",
            )
            for repeat in range(options.repeats):
                ids = range(repeat * events, (repeat + 1) * events)
                report.add("freshet", _measure(agent, broker, options, ids))
            report.failures += _wrong_tables(agent, options, options.repeats * events)
        finally:
            agent.stop()
    return report
