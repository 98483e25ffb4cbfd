"""Runs one benchmark, prints its table, and writes build/bench/NAME.json."""

import argparse
import importlib
import json
import pkgutil
import sys
import tempfile
from dataclasses import asdict
from pathlib import Path

from bench import cases
from bench.report import Report, describe_machine
from support.process import ROOT


def main() -> int:
    parser = argparse.ArgumentParser(prog="make bench NAME=")
    names = parser.add_subparsers(dest="name", required=True, title="benchmarks")
    modules = {}
    for found in pkgutil.iter_modules(cases.__path__):
        module = modules[found.name] = importlib.import_module(f"bench.cases.{found.name}")
        command = names.add_parser(
            found.name,
            help=module.__doc__,
            description=module.__doc__,
            formatter_class=argparse.ArgumentDefaultsHelpFormatter,
        )
        command.add_argument("--repeats", type=int, default=3, help="runs of each contender")
        command.add_argument(
            "--output", type=Path, default=ROOT / "build/bench", help="folder for NAME.json"
        )
        module.add_arguments(command)
    options = parser.parse_args()
    if options.repeats < 1:
        parser.error("--repeats must be at least 1")

    options.output.mkdir(parents=True, exist_ok=True)
    # Beside the output, because /tmp may be memory, where a durable commit costs nothing.
    with tempfile.TemporaryDirectory(prefix="work-", dir=options.output) as work:
        report: Report = modules[options.name].run(options, Path(work).resolve())

    machine = describe_machine()
    print(f"\n{report.table()}\n\n{', '.join(machine.values())}")
    path = options.output / f"{options.name}.json"
    record = {"options": vars(options), "machine": machine, "medians": report.medians()}
    path.write_text(json.dumps(record | asdict(report), indent=2, default=str) + "\n")
    print(f"Wrote {path}")
    return 1 if report.failures else 0


if __name__ == "__main__":
    sys.exit(main())
