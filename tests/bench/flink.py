"""Apache Flink in one JVM on loopback, with the settings that ran the main job fastest."""

import os
import re
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.measure import LONGEST_RUN, Cost, measure
from support.process import Process, fetch

JOB = Path(__file__).with_name("FlinkJob.java")
HEAP_MB = 3072


def jvm_options(heap_mb: int) -> list[str]:
    return ["-XX:+UseParallelGC", f"-Xms{heap_mb}m", f"-Xmx{heap_mb}m"]


JVM = jvm_options(HEAP_MB)

LOCAL_SETTINGS = {
    "execution.target": "local",
    "execution.attached": "true",
    "execution.runtime-mode": "streaming",
    "restart-strategy.type": "none",
    "table.local-time-zone": "UTC",
    "web.submit.enable": "false",
    "rest.bind-port": "0",
    "rest.address": "127.0.0.1",
    "rest.bind-address": "127.0.0.1",
    "jobmanager.rpc.address": "127.0.0.1",
    "jobmanager.bind-host": "127.0.0.1",
    "taskmanager.host": "127.0.0.1",
    "taskmanager.bind-host": "127.0.0.1",
}

SETTINGS = {
    **LOCAL_SETTINGS,
    "execution.checkpointing.interval": "10 s",
    "parallelism.default": str(os.cpu_count()),
    "pipeline.object-reuse": "true",
    "state.backend.type": "hashmap",
    "table.exec.mini-batch.enabled": "true",
    "table.exec.mini-batch.size": "50000",
    "table.exec.mini-batch.allow-latency": "1 s",
    "table.optimizer.agg-phase-strategy": "TWO_PHASE",
}

# A line of the print connector, with the number of its subtask if there are several.
_CHANGE = re.compile(r"^(?:\d+> )?([+-])[IUD]\[(.*)\]$", re.MULTILINE)


@dataclass
class FlinkRun:
    cost: Cost
    job_seconds: float  # as Flink reports it: without the JVM's start, planning or shutdown
    start_up_cpu_seconds: float
    rows: list[list[str]]  # what the changes printed by the job add up to


def statements_of(script: str, variables: Mapping[str, str]) -> list[str]:
    """Flink's Java API takes one statement at a time, and has no variables."""
    script = re.sub(r"\$\{(\w+)(:-[^}]*)?\}", lambda found: variables[found[1]], script)
    script = re.sub(r"--.*", "", script)
    return re.findall(r"\s*(EXECUTE STATEMENT SET.*?END|\S.*?);\n", script, re.S)


def java_command(
    folder: Path, source: Path, jvm: Sequence[str], settings: Mapping[str, str], tool: str = "flink"
) -> list[str]:
    """Compiles a program into `folder`, and returns what runs it with a file of the settings."""
    class_path = f"{folder}{os.pathsep}{fetch(tool) / '*'}"
    subprocess.run(["javac", "-proc:none", "-cp", class_path, "-d", folder, source], check=True)
    places = {
        "io.tmp.dirs": str(folder),
        "execution.checkpointing.dir": (folder / "checkpoints").as_uri(),
    }
    properties = folder / "flink.properties"
    properties.write_text("".join(f"{k}={v}\n" for k, v in {**places, **settings}.items()))
    opened = [
        f"--add-opens=java.base/java.{n}=ALL-UNNAMED" for n in ("lang", "nio", "time", "util")
    ]
    local = ["-Djava.net.preferIPv4Stack=true", f"-Djava.io.tmpdir={folder}"]
    return ["java", *jvm, *opened, *local, "-cp", class_path, source.stem, str(properties)]


def run_flink(
    folder: Path,
    statements: Sequence[str],
    key_columns: int,
    settings: Mapping[str, str],
    heap_mb: int = HEAP_MB,
    timeout: int = LONGEST_RUN,
) -> FlinkRun:
    """Runs a bounded job that prints to a table whose first `key_columns` are its key."""
    process = Process(folder / "flink.log")
    java = java_command(folder, JOB, jvm_options(heap_mb), {**SETTINGS, **settings})
    cost = measure(
        process, [*java, *statements], lambda: bool(_CHANGE.search(process.log())), timeout
    )

    output = process.log()
    times = re.search(r"start-up CPU ms (\d+), job ms (\d+)", output)
    assert times, output[-6000:]
    table: dict[tuple[str, ...], list[str]] = {}
    for sign, fields in _CHANGE.findall(output):
        row = fields.split(", ")
        if sign == "+":
            table[tuple(row[:key_columns])] = row
        else:
            del table[tuple(row[:key_columns])]
    return FlinkRun(cost, int(times[2]) / 1000, int(times[1]) / 1000, list(table.values()))
