"""Each Nexmark query that Flink runs, over one Kafka topic, on freshet and on Apache Flink."""

import argparse
import re
import shlex
import shutil
import statistics
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import duckdb

from bench.checksum import build_sinks, read_checksum
from bench.flink import run_flink, statements_of
from bench.measure import Cost, measure
from bench.report import Report
from bench.topic import add_broker_arguments, filled_topic, running_broker
from support.agent import BINARY, Agent
from support.process import ROOT

NEXMARK = ROOT / "sql/nexmark"
QUERIES = [f"q{number}" for number in range(23) if number not in (6, 13)]  # Flink refuses those
TO_FILES, BY_THE_CLOCK = "q10", "q12"
FLINK_HEAP_MB = 12 * 1024  # the joins keep every bid on the heap

# A query's Kafka sink, and its settings, which would override the benchmark's.
_SINK = re.compile(r"'connector' = 'kafka', 'topic' = '\$\{RESULTS.*?\n\);", re.S)
_SETTING = re.compile(r"^SET .*\n", re.M)
_FETCHING = (
    "'properties.max.poll.records' = '10000', 'properties.receive.buffer.bytes' = '-1',"
    " 'scan.startup.mode'"
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--events", type=int, default=10_000_000, help="in the topic")
    parser.add_argument("--queries", nargs="+", choices=QUERIES, default=QUERIES, metavar="QUERY")
    parser.add_argument("--only", choices=["freshet", "flink"], help="run one side")
    parser.add_argument("--flags", default="", help="more flags for freshet")
    parser.add_argument("--under", default="", help="run freshet under this, such as a profiler")
    parser.add_argument(
        "--flink", action="append", default=[], metavar="KEY=VALUE", help="a setting for Flink"
    )
    parser.add_argument("--heap", type=int, default=FLINK_HEAP_MB, help="Flink's, in MB")
    add_broker_arguments(parser)


def _messages(count: int) -> Iterator[bytes]:
    command = [sys.executable, str(NEXMARK / "generate.py"), "--events", str(count)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as generator:
        yield from (line.rstrip() for line in generator.stdout or ())


def _script(query: str) -> str:
    job = _SETTING.sub("", (NEXMARK / f"{query}.sql").read_text())
    job = _SINK.sub("'connector' = 'checksum', 'path' = '${FOLDER}/checksum');", job)
    return (NEXMARK / "tables.sql").read_text() + job


def _result(query: str, folder: Path) -> tuple[int, int]:
    if query != TO_FILES:
        return read_checksum(folder / "checksum")
    with duckdb.connect() as database:
        [(rows, hashes)] = database.execute(
            "SELECT count(*), sum(hash(auction, bidder, price, dateTime, extra, dt,"
            " url_decode(hm))) FROM read_json(?, format = 'nd', hive_partitioning = true)",
            [f"{folder}/{query}/dt=*/hm=*/part-*"],
        ).fetchall()
    return rows, hashes


def on_freshet(
    options: argparse.Namespace, script: str, variables: dict[str, str], sinks: Path
) -> tuple[float, Cost]:
    agent = Agent(Path(variables["FOLDER"]))
    flags = ["--until-caught-up", "--dialect", "flink", "--plugin-dir", str(sinks)]
    arguments = agent.run_arguments([script], variables, [*flags, *shlex.split(options.flags)])
    cost = measure(agent, [*shlex.split(options.under), BINARY, *arguments])
    return cost.seconds, cost


def on_flink(
    options: argparse.Namespace, script: str, variables: dict[str, str], sinks: Path
) -> tuple[float, Cost]:
    folder = Path(variables["FOLDER"])
    shutil.copytree(sinks, folder)  # the job's folder is on its class path
    statements = statements_of(script.replace("'scan.startup.mode'", _FETCHING), variables)
    settings = dict(pair.split("=", 1) for pair in options.flink)
    done = run_flink(folder, statements, 0, settings, options.heap)
    return done.job_seconds, done.cost


def _compare(options: argparse.Namespace, report: Report) -> None:
    ratios = {name: figures["times Flink"] for name, figures in report.medians().items()}
    slower = ", ".join(name for name, ratio in ratios.items() if ratio < 1) or "none"
    report.notes += [
        f"Geometric mean: {statistics.geometric_mean(ratios.values()):.2f} times Flink's rate."
        f" Slower than Flink: {slower}.",
        "freshet is timed from its launch to its exit, and Flink without its start-up.",
    ]
    if BY_THE_CLOCK in options.queries:
        report.notes.append(
            f"{BY_THE_CLOCK}'s windows go by the clock, so its rows are not compared."
        )


def run(options: argparse.Namespace, work: Path) -> Report:
    sides = {"freshet": on_freshet, "flink": on_flink}
    if options.only:
        sides = {options.only: sides[options.only]}
    report = Report(f"Nexmark on {options.events:,} events, medians of {options.repeats}")
    build_sinks(work / "sinks")
    with running_broker(options, work) as broker:
        topic = filled_topic(broker, options, "nexmark", options.events, _messages(options.events))
        shared = {"BROKERS": broker.brokers, "TOPIC": topic, "BOUNDED": "latest-offset"}
        for query in options.queries * options.repeats:
            figures, results = {}, {}
            for name, side in sides.items():
                variables = shared | {"FOLDER": str(work / name)}
                seconds, cost = side(options, _script(query), variables, work / "sinks")
                figures[f"{name} events/s"] = options.events / seconds
                figures[f"{name} CPU s"] = cost.cpu_seconds
                figures[f"{name} MB"] = cost.peak_mb
                results[name] = _result(query, work / name)
                shutil.rmtree(work / name)
            if not options.only:
                figures["times Flink"] = figures["freshet events/s"] / figures["flink events/s"]
            report.add(query, figures | {"rows": next(iter(results.values()))[0]})
            if query != BY_THE_CLOCK and len(set(results.values())) > 1:
                report.failures.append(f"{query}: the rows and checksums differ: {results}")
    if not options.only:
        _compare(options, report)
    return report
