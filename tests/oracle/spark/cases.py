"""The expressions and queries that Spark answers, and its recorded answers."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
ANSWERS = HERE / "answers.json"
DIALECTS = ("hive", "clickzetta")


@dataclass(frozen=True)
class Expression:
    sql: str
    dialects: tuple[str, ...]


def expressions() -> list[Expression]:
    found = []
    for line in (HERE / "expressions.txt").read_text().splitlines():
        only, _, rest = line.partition(": ")
        if line and not line.startswith("#"):
            found.append(
                Expression(rest, (only,)) if only in DIALECTS else Expression(line, DIALECTS)
            )
    return found


def statements(name: str) -> list[str]:
    text = re.sub(r"^--.*", "", (HERE / name).read_text(), flags=re.M)
    return [each.strip() for each in text.split(";\n") if each.strip()]


def recorded_answers() -> dict[str, Any]:
    """For each expression or query: its columns' `types`, and its `rows`."""
    answers: dict[str, Any] = json.loads(ANSWERS.read_text())
    return answers
