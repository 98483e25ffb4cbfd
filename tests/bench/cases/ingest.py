"""Rows a second for each way in: Kafka in JSON and Avro, the two SDKs, and `freshet load`."""

import argparse
import importlib
import io
import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from datetime import timezone
from functools import partial
from pathlib import Path
from typing import Any

import duckdb
import fastavro

from bench.report import Report
from bench.topic import add_broker_arguments, filled_topic, running_broker
from support.agent import Agent
from support.events import event_messages, open_events
from support.process import ROOT
from support.sdk import WRITER, install_python_package

TABLE = """CREATE TABLE events (
  event_id BIGINT, user_id BIGINT, item_id BIGINT, category STRING, event_type STRING,
  amount DECIMAL(10, 2), event_time TIMESTAMP(3))"""

DIGEST = """SELECT concat_ws(' ', count(*), count(DISTINCT event_id), sum(user_id), sum(item_id),
  sum(length(category || event_type)), sum(amount), sum(epoch_ms(event_time))) AS digest
FROM events"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--events", type=int, default=3_000_000, help="for each way in")
    parser.add_argument("--only", default="", help="run the ways whose names hold this text")
    add_broker_arguments(parser)


def event_rows(count: int) -> Iterator[dict[str, Any]]:
    with open_events(count) as database:
        names = [column[0] for column in database.execute("FROM events").description]
        while rows := database.fetchmany(10_000):
            yield from (dict(zip(names, row, strict=True)) for row in rows)


def avro_messages(count: int) -> Iterator[bytes]:
    schema = fastavro.parse_schema(json.loads((ROOT / "schemas/user_behavior.avsc").read_text()))
    for row in event_rows(count):
        message = io.BytesIO()
        row["event_time"] = row["event_time"].replace(tzinfo=timezone.utc)
        fastavro.schemaless_writer(message, schema, row)
        yield message.getvalue()


def from_kafka(brokers: str, topic: str, messages: str, agent: Agent) -> None:
    agent.catch_up(f"""{TABLE} WITH ('connector' = 'kafka', 'topic' = '{topic}',
                       'properties.bootstrap.servers' = '{brokers}', 'format' = '{messages}')""")


def from_c(file: Path, agent: Agent) -> None:
    env = os.environ | {"FRESHET_URL": agent.start(TABLE).url}
    subprocess.run([WRITER, "events", "bench", file], env=env, check=True)


def from_python(rows: list[dict[str, Any]], agent: Agent) -> None:
    with importlib.import_module("freshet").connect(agent.start(TABLE).url) as client:
        client.stream("events").append(rows)


def by_load(file: Path, agent: Agent) -> None:
    agent.cli("load", "events", file)


def by_copy(file: Path, agent: Agent) -> None:
    with duckdb.connect(agent.folder / "copy.duckdb") as database:
        database.execute(TABLE)
        database.execute(f"COPY events FROM '{file}'")


def run(options: argparse.Namespace, work: Path) -> Report:
    count = options.events
    lines, table = work / "events.jsonl", work / "events.csv"
    with lines.open("w") as file:
        file.writelines(f"{message}\n" for message in event_messages(count))
    with open_events(count) as database:
        database.execute(f"COPY events TO '{table}'")
        [(expected,)] = database.execute(DIGEST).fetchall()

    report = Report(f"{count:,} events into one table, medians of {options.repeats}")

    def measure(ways: dict[str, Callable[[Agent], None]]) -> None:
        for _ in range(options.repeats):
            for name, way in ways.items():  # in turn, so that a drifting machine favours none
                agent = Agent(work / "run")
                if name.startswith("load"):
                    agent.cli("sql", "-c", TABLE)
                started = time.monotonic()
                try:
                    way(agent)
                finally:
                    agent.stop()
                seconds = time.monotonic() - started
                report.add(name, {"rows/s": count / seconds, "seconds": seconds})
                if agent.data.exists():
                    found = json.loads(agent.cli("sql", "--format=json", "-c", DIGEST).stdout)
                    if found["digest"] != expected:
                        report.failures.append(f"{name} stored {found['digest']}, not {expected}")
                shutil.rmtree(agent.folder)

    def wanted(name: str) -> bool:
        return options.only.lower() in name.lower()

    ways: dict[str, Callable[[Agent], None]] = {"C SDK": partial(from_c, lines)}
    if wanted("Python SDK"):
        sys.path.append(str(install_python_package(work / "python")))
        ways["Python SDK"] = partial(from_python, list(event_rows(count)))
    for kind, path in (("JSON Lines", lines), ("CSV", table)):
        ways[f"load {kind}"] = partial(by_load, path)
        ways[f"DuckDB's COPY of {kind}"] = partial(by_copy, path)
    with ExitStack() as stack:
        if wanted("JSON from Kafka") or wanted("Avro from Kafka"):
            broker = stack.enter_context(running_broker(options, work))
            for kind, messages in (("JSON", event_messages(count)), ("Avro", avro_messages(count))):
                topic = filled_topic(broker, options, f"ingest-{kind.lower()}", count, messages)
                ways[f"{kind} from Kafka"] = partial(
                    from_kafka, broker.brokers, topic, kind.lower()
                )
        measure({name: way for name, way in ways.items() if wanted(name)})

    rates = {name: figures["rows/s"] for name, figures in report.medians().items()}
    for name in ("C SDK", "Avro from Kafka"):
        if {name, "JSON from Kafka"} <= rates.keys():
            ratio = rates[name] / rates["JSON from Kafka"]
            report.notes.append(f"{name}: {ratio:.2f} times the rate of JSON from Kafka.")
    for kind in ("JSON Lines", "CSV"):
        if {f"load {kind}", f"DuckDB's COPY of {kind}"} <= rates.keys():
            ratio = rates[f"DuckDB's COPY of {kind}"] / rates[f"load {kind}"]
            report.notes.append(f"load {kind}: {ratio:.2f} times the time of DuckDB's COPY.")
    return report
