"""Runs the scripts that have changed on Flink, and records its answers in answers.json."""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

from bench.flink import LOCAL_SETTINGS, java_command, statements_of
from oracle.streams.cases import ANSWERS, HERE, Case, Stage, all_cases, recorded_answers, summary
from support.kafka import QUICK_START, shared_or_new

SETTINGS = {**LOCAL_SETTINGS, "parallelism.default": "1"}


def record(cases: list[Case], stage: Stage) -> None:
    files = [stage.folder / f"{case.name}.sql" for case in cases]
    for case, path in zip(cases, files, strict=True):
        path.write_text("\0".join(statements_of(case.script, stage.prepare(case))))
    jvm = [*QUICK_START, "-Xmx3g"]
    java = java_command(stage.folder, HERE / "FlinkScripts.java", jvm, SETTINGS)
    subprocess.run([*java, *files], check=True)

    answers = recorded_answers()
    for case, path in zip(cases, files, strict=True):
        failure = Path(f"{path}.done").read_text().strip().partition("\n")[0]
        answer = {"refused": failure} if failure else summary(stage.result(case))
        answers[case.name] = {"script": case.fingerprint(), **answer}
        print(
            f"{case.name}: {failure or str(answer.get('count') or len(answer['rows'])) + ' rows'}"
        )
    current = {name: answers[name] for name in all_cases() if name in answers}
    ANSWERS.write_text(json.dumps(current, indent=0, ensure_ascii=False) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="these cases, changed or not; or 'all'")
    names = parser.parse_args().names
    known = {name: answer["script"] for name, answer in recorded_answers().items()}
    cases = [
        case
        for name, case in all_cases().items()
        if ({name, "all"} & set(names) if names else known.get(name) != case.fingerprint())
    ]
    if not cases:
        print("Every script's answer is on record.")
        return
    with (
        tempfile.TemporaryDirectory(prefix="freshet-oracle-") as folder,
        shared_or_new(Path(folder) / "kafka") as kafka,
    ):
        record(cases, Stage(kafka, Path(folder)))


main()
