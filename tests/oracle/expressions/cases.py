"""The expressions and queries that Flink answers, and its recorded answers.

A case is a line of a .txt file here. In an expression, braces mark the values that are asked both
as constants and as columns. `@zone` sets the time zone for the lines after it.
"""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
ANSWERS = HERE / "answers.jsonl"

_STRING = r"'[^']*'"
_MARK = re.compile(rf"{_STRING}|\{{((?:{_STRING}|[^'}}])*)\}}")


@dataclass(frozen=True)
class Case:
    topic: str
    zone: str
    text: str

    @property
    def is_query(self) -> bool:
        return self.text.startswith(("SELECT ", "WITH "))

    @property
    def values(self) -> list[str]:
        return [found[1] for found in _MARK.finditer(self.text) if found[1]]

    def written(self, value: Callable[[str], str] = str) -> str:
        return _MARK.sub(lambda found: value(found[1]) if found[1] else found[0], self.text)


def all_cases() -> list[Case]:
    """Each marked value is also a case, whose answer gives the type of its column."""
    cases = []
    for path in sorted(HERE.glob("*.txt")):
        zone = "UTC"
        for line in path.read_text().splitlines():
            if line.startswith("@zone "):
                zone = line.removeprefix("@zone ")
            elif line and not line.startswith("#"):
                cases.append(Case(path.stem, zone, line))
    values = dict.fromkeys(value for case in cases for value in case.values)
    return cases + [Case("values", "UTC", f"{{{value}}}") for value in values]


def views() -> list[str]:
    """What the queries read."""
    return [each.strip() for each in (HERE / "views.sql").read_text().split(";\n") if each.strip()]


def recorded_answers() -> dict[tuple[str, str], dict[str, Any]]:
    """By zone and text: the answer on `constants`, and the one on `columns` if that differs."""
    lines = map(json.loads, ANSWERS.read_text().splitlines())
    return {(line["zone"], line["case"]): line for line in lines}
