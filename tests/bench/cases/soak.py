"""Half an hour of steady load with retention, queries and kills: does everything stay level?"""

import argparse
import random
import statistics
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from bench.cases.main import COLUMNS, QUERY, comparable
from bench.report import Report
from bench.soak.clients import Client
from bench.soak.scrapes import Scrape, Scraper
from bench.soak.traffic import live_events, steady_traffic
from bench.topic import running_broker
from support.agent import Agent
from support.background import repeating
from support.process import free_port

LEVEL = 0.10  # how far the last third may be from the middle one
FRESH = 0.999
LEVELLED = ("resident MB", "disk MB", "refresh ms")

# The tutorial's tables with retention. The aggregate outlives its events, so it accounts for every
# one of them; `categories` shrinks as they expire.
PIPELINE = """
CREATE TABLE raw_events (
  event_id BIGINT, user_id BIGINT, item_id BIGINT, category STRING, event_type STRING,
  amount DECIMAL(10, 2), event_time TIMESTAMP(3)
) WITH (
  'connector' = 'kafka', 'topic' = '${TOPIC}', 'properties.bootstrap.servers' = '${BROKERS}',
  'format' = 'json', 'scan.startup.mode' = 'earliest-offset',
  'retention' = '3 min', 'retention.column' = 'event_time', 'time-travel' = '1 min'
);
CREATE DYNAMIC TABLE clean_events TARGET_LAG = DOWNSTREAM WITH ('time-travel' = '1 min') AS
SELECT event_id, user_id, category, lower(trim(event_type)) AS event_type,
       coalesce(amount, 0) AS amount, date_trunc('minute', event_time) AS event_minute
FROM raw_events WHERE user_id IS NOT NULL;

CREATE DYNAMIC TABLE behavior_by_minute TARGET_LAG = '${LAG} seconds'
  IMMUTABLE WHERE (event_minute < now() - INTERVAL 2 MINUTE) WITH ('time-travel' = '1 min') AS
SELECT event_minute, category, event_type, count(*) AS events, count(DISTINCT user_id) AS users,
       sum(amount) AS revenue
FROM clean_events GROUP BY event_minute, category, event_type;

CREATE DYNAMIC TABLE categories TARGET_LAG = '${LAG} seconds' WITH ('time-travel' = '1 min') AS
SELECT category, count(*) AS events, sum(amount) AS revenue FROM clean_events GROUP BY category;
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--rate", type=int, default=50_000, help="events a second")
    parser.add_argument("--lag", type=int, default=10, help="the tables' target, in seconds")
    parser.add_argument("--clients", type=int, default=8, help="each asks about once a second")
    parser.add_argument("--kills", type=int, default=3, help="in each third of the run")
    parser.add_argument("--flags", default="", help="more flags for freshet")
    parser.set_defaults(keep=None, repeats=1)


def _kill_times(options: argparse.Namespace) -> list[float]:
    """One in each equal part of the run, at a random moment of its middle half."""
    parts = 3 * options.kills
    return [(n + random.uniform(0.25, 0.75)) * options.minutes * 60 / parts for n in range(parts)]


def _figures(scrapes: list[Scrape]) -> dict[str, float]:
    judged = [scrape for scrape in scrapes if scrape.caught_up]
    return {
        "resident MB": statistics.mean(scrape.resident_mb for scrape in scrapes),
        "peak MB": max(scrape.resident_mb for scrape in scrapes),
        "disk MB": statistics.mean(scrape.disk_mb for scrape in scrapes),
        "refresh ms": 1000
        * sum(scrape.refresh_seconds for scrape in scrapes)
        / sum(scrape.refreshes for scrape in scrapes),
        "% of a core": 100
        * sum(scrape.cpu_seconds for scrape in scrapes)
        / (scrapes[-1].time - scrapes[0].time),
        "raw rows, M": statistics.mean(scrape.raw_rows for scrape in scrapes) / 1e6,
        "scrapes": len(judged),
        "stale": sum(scrape.stale for scrape in judged),
        "worst lag s": max((scrape.lag for scrape in judged), default=0),
    }


def _judge(report: Report, scrapes: list[Scrape]) -> None:
    middle, last = (report.runs[f"{name} third"][0] for name in ("middle", "last"))
    for name in LEVELLED:
        change = last[name] / middle[name] - 1
        lines = report.notes if abs(change) <= LEVEL else report.failures
        lines.append(f"{name}: the last third is {change:+.1%} from the middle one.")
    judged = [scrape for scrape in scrapes if scrape.caught_up]
    share = sum(not scrape.stale for scrape in judged) / max(len(judged), 1)
    lines = report.notes if share >= FRESH else report.failures
    lines.append(
        f"Fresh in {share:.2%} of the {len(judged):,} scrapes taken while it was caught up,"
        f" of {len(scrapes):,} in all."
    )


def _wrong_results(agent: Agent, options: argparse.Namespace, start: float) -> Iterator[str]:
    ended = time.time()
    agent.wait_until(
        lambda: min(agent.metrics().values("freshet_data_timestamp_seconds")) > ended,
        "the last events to be counted",
    )
    if (verdict := agent.cli("verify", code=None)).returncode:
        yield f"verify failed: {verdict.stdout}{verdict.stderr}"
    found = agent.sql(f"SELECT {COLUMNS} FROM behavior_by_minute")
    with live_events(_events(options), options.rate, start) as database:
        query = QUERY.format(minute="date_trunc('minute', event_time)")
        if comparable(found) != comparable(database.execute(query).fetchall()):
            yield "behavior_by_minute differs from a separate DuckDB's result"


def _events(options: argparse.Namespace) -> int:
    return int(options.minutes * 60 * options.rate)


def _endure(
    agent: Agent, scraper: Scraper, clients: list[Client], kills: list[float], end: float
) -> None:
    with ExitStack() as running:
        running.enter_context(repeating(scraper.scrape, pause=0.5))
        for client in clients:
            running.enter_context(repeating(client.ask))
        for moment in kills:
            time.sleep(max(moment - time.time(), 0))
            with scraper.outage():
                agent.kill()
                agent.restart()
        time.sleep(max(end - time.time(), 0))


def run(options: argparse.Namespace, work: Path) -> Report:
    report = Report(
        f"{options.minutes:g} minutes at {options.rate:,} events a second, with {options.clients}"
        f" clients and {3 * options.kills} kills"
    )
    agent, seconds = Agent(work / "agent"), options.minutes * 60
    ports = ["--http", f"127.0.0.1:{free_port()}", "--pg", f"127.0.0.1:{free_port()}"]
    with running_broker(options, work) as broker:
        trimmed = {"retention.ms": "300000", "segment.bytes": str(128 << 20)}
        topic = broker.create_topic("soak", 4, trimmed)
        variables = {"BROKERS": broker.brokers, "TOPIC": topic, "LAG": options.lag}
        try:
            agent.start(PIPELINE, variables=variables, flags=[*ports, *options.flags.split()])
            scraper = Scraper(agent, options.output / "soak-scrapes.csv")
            clients = [Client(agent, scraper, number) for number in range(options.clients)]
            with steady_traffic(broker, topic, _events(options), options.rate) as traffic:
                kills = [traffic.start + moment for moment in _kill_times(options)]
                _endure(agent, scraper, clients, kills, traffic.start + seconds)
            report.failures += _wrong_results(agent, options, traffic.start)
        finally:
            agent.stop()
            (options.output / "soak-agent.log").write_text(agent.log())

    for number, name in enumerate(("first", "middle", "last")):
        since = traffic.start + number * seconds / 3
        third = [each for each in scraper.scrapes if since <= each.time < since + seconds / 3]
        report.add(f"{name} third", _figures(third))
    _judge(report, scraper.scrapes)
    times = sorted(seconds for client in clients for seconds in client.seconds)
    report.failures += [failure for client in clients for failure in client.failures][:10]
    report.notes += [
        f"After a kill it was caught up within {max(scraper.recoveries, default=0):.1f} s.",
        f"{len(times):,} queries: median {1000 * statistics.median(times):.0f} ms,"
        f" 99th percentile {1000 * times[len(times) * 99 // 100]:.0f} ms.",
        f"The producer was never more than {traffic.worst_delay:.1f} s behind its schedule.",
    ]
    return report
