"""Draws cases from consecutive seeds until told to stop. Exits with 1 if any fails."""

import argparse
import math
import sys
import time
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from pathlib import Path

from fuzz.differential.case import QUERIES_A_CASE, draw_case, script
from fuzz.differential.shrink import Shrinker
from fuzz.differential.trial import Tally, run_case
from support.process import ROOT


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
    parser.add_argument("--jobs", type=int, default=1, help="cases to run at once")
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


def run_seed(seed: int, options: argparse.Namespace) -> Tally:
    tally = Tally()
    events = draw_case(seed)
    failure = run_case(events, tally)
    tally.counts["cases"] += 1
    if not failure:
        return tally
    tally.counts["failures"] += 1
    print(f"seed {seed}: {failure.kind}: {failure.details.splitlines()[0]}", flush=True)
    events, failure = Shrinker(events, failure, run_case, options.shrink_seconds).shrink()
    options.output.mkdir(parents=True, exist_ok=True)
    path = options.output / f"seed-{seed}.sql"
    remarks = "".join(f"-- {line}\n" for line in failure.details.splitlines())
    path.write_text(script(events) + remarks)
    print(f"seed {seed}: wrote {path}", flush=True)
    return tally


def main() -> int:
    options = parse_arguments()
    total, seed, started = Tally(), options.seed, time.monotonic()
    running: set[Future[Tally]] = set()
    with ProcessPoolExecutor(options.jobs) as pool:
        while True:
            wanted = (
                total.counts["queries"] + len(running) * QUERIES_A_CASE < options.queries
                and time.monotonic() - started < options.seconds
                and total.counts["failures"] < options.failures
            )
            if wanted and len(running) < options.jobs:
                running.add(pool.submit(run_seed, seed, options))
                seed += 1
            elif running:
                done, running = wait(running, return_when=FIRST_COMPLETED)
                for case in done:
                    total.add(case.result())
            else:
                break
    print(summary(total))
    failures, seconds = total.counts["failures"], time.monotonic() - started
    print(f"Seeds {options.seed} to {seed - 1}, {seconds:.0f} s: {failures} failed")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
