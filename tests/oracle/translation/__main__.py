"""Runs the translations that have changed on Flink, and records its answers in answers.json."""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from bench.flink import LOCAL_SETTINGS, java_command
from oracle.translation.cases import (
    ANSWERS,
    BATCHES,
    FOLDER,
    HERE,
    REFUSAL,
    Batch,
    Rows,
    digest,
    recorded_answers,
    rows_of_topic,
)
from support.kafka import QUICK_START

SETTINGS = {
    **LOCAL_SETTINGS,
    "parallelism.default": "1",
    "taskmanager.memory.segment-size": "4kb",
    "pipeline.vertex-description-mode": "CASCADING",
}
BATCHES_AT_ONCE = 2  # Flink plans each on one thread
# In small batches, operators see each row come and go.
SMALL_BATCHES = "SET 'table.exec.mini-batch.size' = '3'"


class Flink:
    """One JVM for all batches, since starting it costs more than most of them."""

    def __init__(self, folder: Path) -> None:
        source = HERE / "FlinkTranslations.java"
        command = java_command(
            folder,
            source,
            [*QUICK_START, "-Xmx4g", "-Xms2g", "-XX:ReservedCodeCacheSize=400m"],
            SETTINGS,
        )
        services = folder / "META-INF/services"
        services.mkdir(parents=True, exist_ok=True)
        (services / "org.apache.flink.table.factories.Factory").write_text(source.stem)
        at = command.index("-cp") + 1
        jars = Path(command[at].split(os.pathsep)[1]).parent.glob("*.jar")
        kept = sorted(str(jar) for jar in jars if "kafka" not in jar.name)
        command[at] = os.pathsep.join([str(folder), *kept])
        self.process = subprocess.Popen(command, text=True, stdin=subprocess.PIPE)

    def run(self, statements: list[str], folder: Path) -> tuple[dict[str, list[str]], list[str]]:
        """Each table's messages, and what failed."""
        kept = [each for each in statements if "execution.checkpointing" not in each]
        script = folder / "script"
        script.write_text("\0".join([*kept, SMALL_BATCHES]).replace(FOLDER, str(folder)))
        print(f"{script}\n", end="", file=self.process.stdin, flush=True)
        while not Path(f"{script}.done").exists():
            if self.process.poll() is not None:
                sys.exit("Flink has ended")
            time.sleep(0.5)
        topics: dict[str, list[str]] = {}
        failures = []
        for line in Path(f"{script}.done").read_text().split("\n")[:-1]:
            kind, name, rest = line.split("\t", 2)
            if kind == "ran":
                topics[name.removeprefix("flink_")] = []
            elif kind == "row":
                topics[name.removeprefix("flink_")].append(rest)
            else:
                failures.append(f"{name}: {rest[:600]}")
        return topics, failures


def translate(batch: Batch, known: dict[str, Any]) -> tuple[str, dict[str, str]]:
    """The script of all the tables that translate, and why each other does not."""
    refused = {name: answer["refused"] for name, answer in known.items() if "refused" in answer}
    for name in refused:
        batch.set_aside(name)
    while True:
        printed, why = batch.translate(batch.tables())
        if printed:
            return printed, refused
        found = REFUSAL.search(why)
        if not found or not batch.rows_file:
            sys.exit(why)
        refused[found[1]] = found[2]
        batch.set_aside(found[1])


def record(flink: Flink, batch: Batch, known: dict[str, Any], folder: Path) -> dict[str, Any]:
    """A table that fails or differs has no script in the record, so it runs again."""
    names = batch.tables()
    printed, refused = translate(batch, known)
    answers = {name: {"refused": why} for name, why in refused.items()}
    scripts = {n: batch.fingerprint(printed, n) for n in batch.tables()}
    changed = [name for name in scripts if known.get(name, {}).get("script") != scripts[name]]
    if changed:
        batch.write_files(folder)
        topics, failures = flink.run(batch.statements_for(printed, changed), folder)
        for name, here in batch.expected(changed, folder).items():
            there = rows_of_topic(topics[name]) if name in topics else None
            answers[name] = {"script": scripts[name], "rows": digest(there or [])}
            if here != there:
                answers[name] = {"script": ""}
                failures.append(difference(name, here, there or []))
        print("".join(f"{folder.name} {failure}\n" for failure in failures), end="")
    return {name: answers.get(name) or known[name] for name in names}


def difference(name: str, here: Rows, there: Rows) -> str:
    only_here, only_there = Counter(here) - Counter(there), Counter(there) - Counter(here)
    title = f"{name}: {len(here)} rows here and {len(there)} there"
    return "\n    ".join([title, *list(only_here)[:8], "against", *list(only_there)[:8]])


def tally(answers: Iterable[dict[str, str]]) -> str:
    found = Counter(
        "refused" if "refused" in each else "equal" if each["script"] else "WRONG"
        for each in answers
    )
    return ", ".join(f"{count} {kind}" for kind, count in sorted(found.items()))


def save(name: str, answer: dict[str, Any]) -> None:
    answers = recorded_answers() | {name: answer}
    text = json.dumps({n: answers[n] for n in BATCHES if n in answers}, indent=1)
    ANSWERS.write_text(re.sub(r"\n   |\n  (?=})", " ", text) + "\n")  # a line for each table
    print(f"{name}: {tally(answer.values())}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="only these batches")
    parser.add_argument("--all", action="store_true", help="try the refused and unchanged ones too")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="freshet-oracle-") as top:
        flink = Flink(Path(top))
        known = {} if arguments.all else recorded_answers()

        def ask(name: str) -> dict[str, Any]:
            folder = Path(tempfile.mkdtemp(prefix=f"{name}_", dir=top))
            return record(flink, BATCHES[name](), known.get(name, {}), folder)

        names = arguments.names or list(BATCHES)
        with ThreadPoolExecutor(BATCHES_AT_ONCE) as pool:
            for name, answer in zip(names, pool.map(ask, names), strict=True):
                save(name, answer)
        flink.process.communicate()
    answers = recorded_answers()
    fuzzed = (each for n in answers if n.startswith("fuzzed") for each in answers[n].values())
    print(f"the fuzzer's queries: {tally(fuzzed)}")
    sys.exit(any("WRONG" in tally(each.values()) for each in answers.values()))


if __name__ == "__main__":
    main()
