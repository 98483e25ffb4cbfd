"""Asks Flink the cases that have no answer on record, and writes answers.jsonl."""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from bench.flink import LOCAL_SETTINGS, java_command
from oracle.expressions.cases import ANSWERS, HERE, Case, all_cases, recorded_answers, views
from support.kafka import QUICK_START

SETTINGS = {**LOCAL_SETTINGS, "parallelism.default": "1"}
JVM = [*QUICK_START, "-Xmx2g", "-Dfile.encoding=UTF-8", "-Duser.language=en", "-Duser.country=US"]
JVM += ["-Dorg.apache.logging.log4j.level=OFF"]  # many jobs are meant to fail


def ask(questions: list[tuple[str, str]]) -> dict[tuple[str, str], Any]:
    with tempfile.TemporaryDirectory(prefix="freshet-oracle-") as folder:
        path = Path(folder) / "questions.json"
        path.write_text(json.dumps({"setup": views(), "questions": questions}))
        java = java_command(Path(folder), HERE / "FlinkExpressions.java", JVM, SETTINGS)
        subprocess.run([*java, path], check=True)
        answers = json.loads(Path(f"{path}.done").read_text())
    return {question: answers[str(number)] for number, question in enumerate(questions)}


def both_forms(case: Case) -> list[tuple[str, str]]:
    return [(case.zone, case.written()), (case.zone, case.written("as_column({})".format))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--all", action="store_true", help="ask all again, as after an edit of views.sql"
    )
    record = {} if parser.parse_args().all else recorded_answers()
    new = [case for case in all_cases() if (case.zone, case.text) not in record]
    answers = ask(list(dict.fromkeys(form for case in new for form in both_forms(case))))
    for case in new:
        constants, columns = (answers[form] for form in both_forms(case))
        line = {"case": case.text, "zone": case.zone, "constants": constants}
        record[case.zone, case.text] = line | ({"columns": columns} if columns != constants else {})
    lines = [json.dumps(record[case.zone, case.text], ensure_ascii=False) for case in all_cases()]
    ANSWERS.write_text("".join(f"{line}\n" for line in lines))
    print(f"Asked {len(new)} of {len(lines)} cases.")


main()
