"""Shows that the fuzzer can fail: builds freshet with one delta rule broken at a time, and expects
a mismatch from each. Exits with 1 if one is missed."""

import argparse
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from support.process import ROOT

RULES = "agent/refresh/steps"


@dataclass(frozen=True)
class Mutant:
    fault: str
    right: str  # found wherever it is among the rules, however its lines are broken
    wrong: str

    def apply(self, root: Path) -> tuple[Path, str]:
        """The one file that it changes, and that file's new text."""
        pattern = re.compile(r"\s*".join(map(re.escape, self.right.split())))
        paths = sorted((root / RULES).rglob("*.c"))
        places = [(path, found) for path in paths for found in pattern.finditer(path.read_text())]
        if len(places) != 1:
            raise LookupError(f"{RULES} has `{self.right}` {len(places)} times: mend MUTANTS")
        [(path, found)] = places
        return path, found.string[: found.start()] + self.wrong + found.string[found.end() :]


MUTANTS = (
    Mutant(
        "a join misses pairs of rows that both changed",
        "each >= driver ? half : NULL",
        "each == driver ? half : NULL",
    ),
    Mutant(
        "min and max keep a value whose row has gone",
        'reaches = least ? "<=" : ">="',
        'reaches = least ? "<" : ">"',
    ),
    Mutant(
        "a DISTINCT aggregate counts every change to a value",
        "(had > 0) <> (has > 0)",
        "had <> has",
    ),
    Mutant(
        "a key that only lost rows is not recomputed",
        "&step->key, delta.plus, delta.minus)",
        "&step->key, delta.plus ? delta.plus : delta.minus, NULL)",
    ),
    Mutant(
        "outer joins and subqueries ignore rows that leave their other side",
        "&own, delta.plus, delta.minus)",
        "&own, delta.plus ? delta.plus : delta.minus, NULL)",
    ),
    Mutant(
        "the clock passes rows unnoticed",
        "run->job->clock == run->job->last_clock) return NULL;",
        "run->job->clock >= run->job->last_clock) return NULL;",
    ),
    Mutant(
        "the range of a rounded time ends where its last period begins",
        "CAST('1 %V' AS INTERVAL)",
        "CAST('0 %V' AS INTERVAL)",
    ),
    Mutant(
        "a closed window keeps a row that is removed",
        "if (touched.count > 0) {",
        "if (touched.count > 0 && overdue) {",
    ),
)


def _build(folder: Path) -> None:
    jobs = str(os.cpu_count())
    command = ["cmake", "--build", str(folder), "--parallel", jobs, "--target", "freshet"]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def _copy_and_configure(folder: Path) -> None:
    shutil.rmtree(folder / "source", ignore_errors=True)
    not_source = shutil.ignore_patterns(".*", "build", "build-*", "tests")
    shutil.copytree(ROOT, folder / "source", ignore=not_source)
    settings = ["-DFRESHET_TESTS=OFF", "-DCMAKE_BUILD_TYPE=Debug"]
    command = ["cmake", "-S", str(folder / "source"), "-B", str(folder), *settings]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def _is_caught(mutant: Mutant, folder: Path, queries: int) -> bool:
    path, broken = mutant.apply(folder / "source")
    original = path.read_text()
    path.write_text(broken)
    try:
        _build(folder)
    finally:
        path.write_text(original)
    flags = [f"--queries={queries}", "--shrink-seconds=0", f"--output={folder}"]
    fuzzer = subprocess.run(
        [sys.executable, "-m", "fuzz.differential", *flags],
        env={**os.environ, "FRESHET_BIN": str(folder / "freshet")},
        capture_output=True,
        text=True,
    )
    first_line = (fuzzer.stdout or fuzzer.stderr).partition("\n")[0]
    caught = ": mismatch: " in first_line
    print(f"{'caught' if caught else 'MISSED'}: {mutant.fault} ({first_line.strip()})", flush=True)
    return caught


def main() -> int:
    parser = argparse.ArgumentParser(prog="make fuzz-mutants ARGS=", description=__doc__)
    parser.add_argument("--queries", type=int, default=1000, help="to try for each broken rule")
    options = parser.parse_args()
    folder = ROOT / "build/mutants"
    _copy_and_configure(folder)
    caught = [_is_caught(mutant, folder, options.queries) for mutant in MUTANTS]
    return 0 if all(caught) else 1


if __name__ == "__main__":
    sys.exit(main())
