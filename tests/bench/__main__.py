"""Runs one benchmark, prints its table, and writes build/bench/NAME.json."""

import json
import sys
import tempfile
from dataclasses import asdict
from pathlib import Path

from bench.options import CASES, make_parser
from bench.report import Report, describe_machine


def main() -> int:
    parser = make_parser()
    options = parser.parse_args()
    if options.repeats < 1:
        parser.error("--repeats must be at least 1")

    options.output.mkdir(parents=True, exist_ok=True)
    # Beside the output, because /tmp may be memory, where a durable commit costs nothing.
    with tempfile.TemporaryDirectory(prefix="work-", dir=options.output) as work:
        report: Report = CASES[options.name].run(options, Path(work).resolve())

    machine = describe_machine()
    print(f"\n{report.table()}\n\n{', '.join(machine.values())}")
    path = options.output / f"{options.name}.json"
    record = {"options": vars(options), "machine": machine, "medians": report.medians()}
    path.write_text(json.dumps(record | asdict(report), indent=2, default=str) + "\n")
    print(f"Wrote {path}")
    return 1 if report.failures else 0


if __name__ == "__main__":
    sys.exit(main())
