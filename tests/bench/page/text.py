"""The part of docs/performance.md that is written from the records."""

import re

from bench.page.records import Record, Result, results
from support.process import ROOT

PAGE, CHART = ROOT / "docs/performance.md", ROOT / "docs/performance.svg"
_WRITTEN = re.compile(r"(?<=<!-- From `make bench-page` -->\n).*?(?=<!-- End -->)", re.S)


def _row(result: Result) -> str:
    target, value = result.target, result.value
    cells = ["", "not measured"]
    if value is not None:
        cells = [f"{value:.2f}", "met" if target.share_reached(value) >= 1 else "**missed**"]
    return f"| `{target.benchmark}` | {target.measure} | {target.goal()} | {' | '.join(cells)} |"


def _machines(records: dict[str, Record]) -> list[str]:
    ran_on: dict[str, list[str]] = {}
    for name, record in records.items():
        machine = ", ".join(record["machine"][key] for key in ("processor", "cores", "memory"))
        ran_on.setdefault(machine, []).append(f"`{name}`")
    return [f"{', '.join(names)}: {machine}." for machine, names in ran_on.items()]


def with_figures(page: str, records: dict[str, Record]) -> str:
    heading = ["", "| benchmark | measure | target | measured | |", "|---|---|---|---|---|"]
    lines = [*heading, *map(_row, results(records)), "", *_machines(records), "", ""]
    written, count = _WRITTEN.subn(lambda _: "\n".join(lines), page)
    assert count == 1, f"{PAGE.name} has lost its marks"
    return written
