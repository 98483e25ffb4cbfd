"""The benchmarks' JSON that the page shows. Only a full run with right results is taken."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.options import make_parser
from bench.page.targets import RUNS, TARGETS, Target

Record = dict[str, Any]

KEPT = Path(__file__).with_name("records")
_PLACES = ("output", "keep")
# These add contenders to `main`, and change none.
_EXTRAS: dict[str, tuple[object, ...]] = {"times": (1, 10), "least_heap": (False, True)}


@dataclass
class Result:
    target: Target
    value: float | None  # None if it has not been measured


def objections(record: Record) -> list[str]:
    """Why this run cannot stand for its targets."""
    given, name = record["options"], record["options"]["name"]
    wanted = vars(make_parser().parse_args([name, *RUNS[name].split()]))
    found = [f"it failed: {failure}" for failure in record["failures"]]
    for option, value in wanted.items():
        allowed = _EXTRAS.get(option, (value,)) if name == "main" else (value,)
        if option not in _PLACES and given.get(option) not in allowed:
            found.append(f"--{option.replace('_', '-')} was {given.get(option)}, not {value}")
    return found


def keep(record: Record) -> None:
    options = {key: value for key, value in record["options"].items() if key not in _PLACES}
    text = json.dumps(record | {"options": options}, indent=1)
    KEPT.mkdir(exist_ok=True)
    (KEPT / f"{options['name']}.json").write_text(text + "\n")


def read(folder: Path) -> dict[str, Record]:
    paths = {name: folder / f"{name}.json" for name in RUNS}
    return {name: json.loads(path.read_text()) for name, path in paths.items() if path.exists()}


def results(records: dict[str, Record]) -> list[Result]:
    def value(target: Target) -> float | None:
        try:
            return target.figure(records[target.benchmark]["medians"])
        except KeyError:
            return None

    return [Result(target, value(target)) for target in TARGETS]
