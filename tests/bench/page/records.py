"""The benchmarks' JSON that the page shows. Only a full run with right results is taken."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.options import make_parser
from bench.page.targets import RUNS, TARGETS, Target

Record = dict[str, Any]

KEPT = Path(__file__).with_name("records")
# Where a run's files are, and which of Nexmark's queries it ran, change no figure.
_NEUTRAL = ("output", "keep", "queries")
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
        if option not in _NEUTRAL and given.get(option) not in allowed:
            found.append(f"--{option.replace('_', '-')} was {given.get(option)}, not {value}")
    return found


def joined(earlier: Record, later: Record) -> Record:
    """Nexmark takes hours, so a run of some queries replaces only those."""
    if earlier["medians"].keys() <= later["medians"].keys():
        return later
    machine = {
        key: " or ".join(sorted({*earlier["machine"][key].split(" or "), value}))
        for key, value in later["machine"].items()
    }
    figures = {part: earlier[part] | later[part] for part in ("medians", "runs")}
    return later | figures | {"machine": machine, "notes": []}


def keep(record: Record) -> None:
    if record["options"]["name"] == "nexmark":
        record = joined(read(KEPT).get("nexmark", record), record)
    options = {key: value for key, value in record["options"].items() if key not in _NEUTRAL}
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
