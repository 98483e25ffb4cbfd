"""Draws cases from consecutive seeds until told to stop. Exits with 1 if any fails."""

import argparse
import math
import sys
import tempfile
import time
from pathlib import Path

from fuzz.differential.case import draw_case, script
from fuzz.differential.shrink import Shrinker
from fuzz.differential.trial import Tally, run_case
from support.process import ROOT

QUERIES_A_CASE = 10
ROUNDS = 5


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="make fuzz-queries ARGS=",
        description=__doc__,
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    parser.add_argument("--seed", type=int, default=1, help="of the first case")
    parser.add_argument("--queries", type=int, default=500, help="stop after this many")
    parser.add_argument("--seconds", type=float, default=math.inf, help="or after this long")
    parser.add_argument("--failures", type=int, default=1, help="or after this many failures")
    parser.add_argument("--shrink-seconds", type=float, default=300, help="for each failure")
    parser.add_argument(
        "--output", type=Path, default=ROOT / "build/fuzz", help="folder for failing scripts"
    )
    return parser.parse_args()


def summary(tally: Tally) -> str:
    queries = tally.counts["queries"]
    share = 1 - tally.recomputed.total() / max(queries, 1)
    lines = [f"{count:>8} {name}" for name, count in sorted(tally.counts.items())]
    lines.append(f"{share:>8.1%} of the queries are incremental in every step")
    lines += [f"{count:>8} are not: {why}" for why, count in tally.recomputed.most_common()]
    lines.append(", ".join(f"{name} {count}" for name, count in tally.constructs.most_common()))
    return "\n".join(lines)


def run_seed(seed: int, options: argparse.Namespace, folder: Path, tally: Tally) -> bool:
    events = draw_case(seed, QUERIES_A_CASE, ROUNDS)
    failure = run_case(events, folder, tally)
    if not failure:
        return True
    print(f"seed {seed}: {failure.kind}: {failure.details.splitlines()[0]}", flush=True)
    shrinker = Shrinker(
        events, failure, lambda less: run_case(less, folder), options.shrink_seconds
    )
    events, failure = shrinker.shrink()
    options.output.mkdir(parents=True, exist_ok=True)
    path = options.output / f"seed-{seed}.sql"
    remarks = "".join(f"-- {line}\n" for line in failure.details.splitlines())
    path.write_text(script(events) + remarks)
    print(f"seed {seed}: wrote {path}", flush=True)
    return False


def main() -> int:
    options = parse_arguments()
    tally, failures, seed = Tally(), 0, options.seed
    started = time.monotonic()
    with tempfile.TemporaryDirectory(prefix="freshet-fuzz-") as work:
        while (
            tally.counts["queries"] < options.queries
            and time.monotonic() - started < options.seconds
            and failures < options.failures
        ):
            failures += not run_seed(seed, options, Path(work) / "case", tally)
            seed += 1
    print(summary(tally))
    print(
        f"Seeds {options.seed} to {seed - 1}, {time.monotonic() - started:.0f} s: {failures} failed"
    )
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
