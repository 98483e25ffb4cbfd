"""TPC-H orders from MariaDB by snapshot, and then a backlog of updates, beside Flink CDC."""

import argparse
import random
import re
import subprocess
import sys
import time
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

import psutil

from bench.flink import JVM, SETTINGS, java_command
from bench.measure import measure
from bench.report import Report
from support.agent import BINARY, Agent
from support.mysql import MysqlDatabase, MysqlServer
from support.process import Process
from support.sources import stored

ORDERS_AT_SCALE_1 = 1_500_000
ROWS_A_TRANSACTION = 10
COLUMNS = """o_orderkey BIGINT, o_custkey BIGINT, o_orderstatus VARCHAR(1),
  o_totalprice DECIMAL(15, 2), o_orderdate DATE, o_orderpriority VARCHAR(15), o_clerk VARCHAR(15),
  o_shippriority INT, o_comment VARCHAR(79), PRIMARY KEY (o_orderkey)"""
DIGEST = """SELECT concat_ws(' ', count(*), sum(o_orderkey), sum(o_custkey), sum(o_totalprice),
  sum(year(o_orderdate)), sum(ascii(o_orderstatus)), sum(length(o_comment))) FROM orders"""
QUERY = """SELECT year(o_orderdate), o_orderpriority, count(*), sum(o_totalprice) FROM orders
  WHERE o_orderstatus <> 'P' GROUP BY ALL"""
TOTALS = "SELECT count(*), sum(o_totalprice) FROM orders"

# With its default of 8,096 it mostly waits between chunks, and reads 10,000 rows a second.
FLINK_CHUNK_ROWS = 250_000
FLINK_SETTINGS = {
    **SETTINGS,
    "table.exec.mini-batch.allow-latency": "200 ms",
    "execution.checkpointing.interval": "3 s",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--rows", type=int, default=6_000_000, help="60000000 is the full size")
    parser.add_argument("--updated", type=float, default=0.1, help="the share of them to update")
    parser.add_argument("--server", choices=["mariadb", "mysql"], default="mariadb", help="to read")
    parser.add_argument("--memory", default="512MB", help="the agent's --memory")
    parser.add_argument("--no-flink", action="store_true", help="measure only freshet")


def fill(database: MysqlDatabase, rows: int, work: Path) -> int:
    generator = Path(sys.executable).with_name("tpchgen-cli")
    scale = f"{rows / ORDERS_AT_SCALE_1:f}"
    command = [generator, "csv", "-s", scale, "--tables", "orders", "--output-dir", work]
    subprocess.run([*map(str, command)], check=True, capture_output=True)
    path = str(work / "orders.csv").replace("\\", "\\\\").replace("'", "''")
    [[count]] = database.run(
        "SET sql_log_bin = 0, unique_checks = 0, foreign_key_checks = 0",
        f"CREATE TABLE orders ({COLUMNS})",
        f"""LOAD DATA INFILE '{path}' INTO TABLE orders
            FIELDS TERMINATED BY ',' OPTIONALLY ENCLOSED BY '"' IGNORE 1 LINES""",
        "ANALYZE TABLE orders",
        "SELECT count(*) FROM orders",
    )
    (work / "orders.csv").unlink()
    return int(count)


def update(database: MysqlDatabase, rows: int, count: int) -> None:
    """Adds 1.00 to orders all over the table. Two new orders of no price come first, since Flink's
    sum forgets itself when it has no rows."""
    database.insert("orders", [(key, 1, "O", 0, "1998-01-01", "", "", 0, "") for key in (-1, -2)])
    # The generator uses the first 8 of every 32 keys.
    keys = [n // 8 * 32 + n % 8 for n in random.Random(1).sample(range(1, rows + 1), count)]
    change = "UPDATE orders SET o_totalprice = o_totalprice + 1, o_orderstatus = 'F'"
    with closing(database.connect()) as connection:
        for first in range(0, count, ROWS_A_TRANSACTION):
            some = keys[first : first + ROWS_A_TRANSACTION]
            connection.cursor().execute(f"{change} WHERE o_orderkey IN %s", [some])


def run_flink(
    database: MysqlDatabase, folder: Path, start: Mapping[str, object], rows: int, totals: str
) -> dict[str, float]:
    """Flink stores nothing: it adds the prices up. It is timed from its job's start until it has
    printed the totals."""
    options = {**start, "server-time-zone": "Asia/Shanghai", "jdbc.properties.useSSL": "false"}
    options["scan.incremental.snapshot.chunk.size"] = FLINK_CHUNK_ROWS
    statements = [
        database.captured("orders", f"{COLUMNS} NOT ENFORCED", options).rstrip(";\n"),
        "CREATE TABLE shown (n BIGINT, total DECIMAL(38, 2)) WITH ('connector' = 'print')",
        f"INSERT INTO shown {TOTALS}",
    ]
    flink = Process(folder / "flink.log")
    source = Path(__file__).parents[1] / "FlinkJob.java"
    flink.spawn([*java_command(folder, source, JVM, FLINK_SETTINGS, "flink-cdc"), *statements])
    try:
        java = psutil.Process(flink.pid)
        flink.wait_until(lambda: "submitted" in flink.log(), "Flink's job to start", 600)
        started, used = time.monotonic(), sum(java.cpu_times()[:2])
        last_line = re.compile(rf"\+[IU]\[{re.escape(totals)}\]")
        flink.wait_until(lambda: last_line.search(flink.log()), f"Flink to print {totals}", 7200)
        seconds = time.monotonic() - started
        return {
            "rows/s": rows / seconds,
            "seconds": seconds,
            "CPU seconds": sum(java.cpu_times()[:2]) - used,
            "peak MB": java.memory_info().rss / 1e6,  # the heap never shrinks
        }
    finally:
        flink.kill()


def catch_up(database: MysqlDatabase, agent: Agent, memory: str, rows: int) -> dict[str, float]:
    script = database.captured("orders", COLUMNS, {"jdbc.properties.useSSL": "false"})
    arguments = agent.run_arguments([script], flags=["--until-caught-up", "--memory", memory])
    cost = measure(agent, [BINARY, *arguments], timeout=7200)
    return {
        "rows/s": rows / cost.seconds,
        "seconds": cost.seconds,
        "CPU seconds": cost.cpu_seconds,
        "peak MB": cost.peak_mb,
    }


def time_queries(agents: Mapping[str, Agent], report: Report) -> None:
    best = dict.fromkeys(agents, float("inf"))
    try:
        for agent in agents.values():
            agent.start()
        for _ in range(10):
            for name, agent in agents.items():
                started = time.monotonic()
                agent.sql(QUERY)
                best[name] = min(best[name], time.monotonic() - started)
    finally:
        for agent in agents.values():
            agent.stop()
    report.notes.append(
        f"A query takes {1000 * best['updated']:.0f} ms on the updated table, "
        f"{best['updated'] / best['fresh']:.2f} times its time on a freshly loaded one."
    )


def compare(options: argparse.Namespace, work: Path, database: MysqlDatabase) -> Report:
    rows = fill(database, options.rows, work)
    updates = round(rows * options.updated)
    report = Report(f"{rows:,} orders and {updates:,} updates, medians of {options.repeats}")
    agents = [Agent(work / f"agent{number}") for number in range(options.repeats)]

    def run_phase(phase: str, count: int, start: Mapping[str, object], totals: str) -> None:
        [[expected]] = database.run(DIGEST)
        for agent in agents:  # in turn, so that a drifting machine favours neither
            report.add(f"freshet, {phase}", catch_up(database, agent, options.memory, count))
            if (found := stored(agent, DIGEST)) != [expected]:
                report.failures.append(f"after the {phase} freshet has {found}, not {expected}")
            if not options.no_flink:
                figures = run_flink(database, agent.folder / phase, start, count, totals)
                report.add(f"Flink CDC, {phase}", figures)
        if not options.no_flink:
            ours, theirs = (report.medians()[f"{who}, {phase}"] for who in ("freshet", "Flink CDC"))
            ratio = ours["rows/s"] / theirs["rows/s"]
            report.notes.append(f"The {phase}: {ratio:.2f} times Flink CDC's rate.")

    run_phase("snapshot", rows, {}, ", ".join(map(str, database.run(TOTALS)[0])))
    file, offset = database.run("SHOW BINARY LOGS")[-1][:2]
    update(database, rows, updates)
    start = {"mode": "specific-offset", "specific-offset.file": file, "specific-offset.pos": offset}
    place = {f"scan.startup.{key}": value for key, value in start.items()}
    run_phase("updates", updates, place, f"2, {updates}.00")

    fresh = Agent(work / "fresh")
    catch_up(database, fresh, options.memory, rows)
    time_queries({"updated": agents[0], "fresh": fresh}, report)
    return report


def run(options: argparse.Namespace, work: Path) -> Report:
    pool = min(200 * options.rows + 2**27, psutil.virtual_memory().total // 2)
    redo = "log-file-size" if options.server == "mariadb" else "redo-log-capacity"
    settings = [f"--innodb-buffer-pool-size={pool}", f"--innodb-{redo}=512M"]
    server = MysqlServer(options.server, work / "server", *settings)
    try:
        server.start()
        return compare(options, work, server.new_database())
    finally:
        server.kill()
