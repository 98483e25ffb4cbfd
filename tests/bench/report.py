"""A benchmark's figures: every run, and a table of their medians."""

import os
import platform
import re
import statistics
import sys
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from support.agent import BINARY, freshet


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.2f}"


@dataclass
class Report:
    title: str
    runs: dict[str, list[dict[str, float]]] = field(default_factory=dict)  # by contender
    notes: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)  # wrong results; any makes the command fail

    def add(self, contender: str, figures: dict[str, float]) -> None:
        """Records one run. The keys of `figures` become the table's headings."""
        self.runs.setdefault(contender, []).append(figures)
        shown = ", ".join(f"{name} {_number(value)}" for name, value in figures.items())
        print(f"{contender}: {shown}", file=sys.stderr, flush=True)

    def medians(self) -> dict[str, dict[str, float]]:
        return {
            contender: {
                name: statistics.median(run[name] for run in runs if name in run)
                for name in dict.fromkeys(name for run in runs for name in run)
            }
            for contender, runs in self.runs.items()
        }

    def table(self) -> str:
        """Markdown, ready for docs/benchmarks.md."""
        medians = self.medians()
        names = list(dict.fromkeys(name for figures in medians.values() for name in figures))
        rows = [["", *names]] + [
            [contender, *(_number(figures[name]) if name in figures else "" for name in names)]
            for contender, figures in medians.items()
        ]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        rows.insert(1, ["-" * width for width in widths])
        lines = [
            "| "
            + " | ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])])
            + " |"
            for row in rows
        ]
        failures = [f"FAILED: {failure}" for failure in self.failures]
        return "\n".join([self.title, "", *lines, "", *self.notes, *failures]).rstrip()


def _setting(path: Path, pattern: str) -> str | None:
    found = re.search(pattern, path.read_text(), re.MULTILINE) if path.exists() else None
    return found[1] if found else None


def describe_machine() -> dict[str, str]:
    build = _setting(BINARY.parent / "CMakeCache.txt", r"^CMAKE_BUILD_TYPE:\w+=(.+)")
    return {
        "program": freshet("--version").stdout.strip(),
        "build": f"{build or 'unknown'} build",
        "processor": _setting(Path("/proc/cpuinfo"), r"^model name\s*: (.+)") or platform.machine(),
        "cores": f"{os.cpu_count()} cores",
        "memory": f"{psutil.virtual_memory().total / 2**30:.0f} GiB",
    }
