"""Draws cases from consecutive seeds until told to stop. Exits with 1 if any fails."""

import argparse
import functools
import itertools
import math
import os
import subprocess
import sys
import time
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from pathlib import Path

from fuzz.differential.case import QUERIES_A_CASE, draw_case, script
from fuzz.differential.ledger import Entry, Ledger, Tally
from fuzz.differential.paths import environment, kind_of
from fuzz.differential.shrink import Shrinker
from fuzz.differential.tables import Kind
from fuzz.differential.trial import run_case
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
    parser.add_argument(
        "--failures", type=int, help="or after this many failures: 1, unless there is a ledger"
    )
    parser.add_argument("--jobs", type=int, default=1, help="cases to run at once")
    parser.add_argument("--shrink-seconds", type=float, default=300, help="for each failure")
    parser.add_argument(
        "--output", type=Path, default=ROOT / "build/fuzz", help="folder for failing scripts"
    )
    parser.add_argument(
        "--ledger", type=Path, help="a file of finished seeds, which count and are not run again"
    )
    parser.add_argument("--retry", action="store_true", help="first run its failing seeds again")
    parser.add_argument("--summary", action="store_true", help="only print what the ledger holds")
    parser.add_argument("--commit", help="that the program was built from, if not the checkout's")
    options = parser.parse_args()
    if (options.summary or options.retry) and not (options.ledger and options.ledger.exists()):
        parser.error("--summary and --retry need the --ledger of an earlier run")
    if options.failures is None:
        options.failures = math.inf if options.ledger else 1
    options.commit = options.commit or checked_out_commit()
    return options


def checked_out_commit() -> str:
    command = ["git", "describe", "--always", "--dirty"]
    found = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    return found.stdout.strip() or "unknown"


def cpu_seconds() -> float:
    """Of this process and of the agents that it has ended."""
    return sum(os.times()[:4])


def run_seed(seed: int, options: argparse.Namespace) -> Entry:
    tally, before = Tally(), cpu_seconds()
    events, env, kind = draw_case(seed), environment(seed), kind_of(seed)
    attempt = functools.partial(run_case, env=env, kind=kind)
    failure = attempt(events, tally)
    entry = Entry(seed, options.commit, round(cpu_seconds() - before, 2), None, tally)
    if not failure:
        return entry
    entry.failure = f"{failure.kind}: {failure.details.splitlines()[0]}"
    print(f"seed {seed}: {entry.failure}", flush=True)
    events, failure = Shrinker(events, failure, attempt, options.shrink_seconds).shrink()
    options.output.mkdir(parents=True, exist_ok=True)
    path = options.output / f"seed-{seed}.sql"
    remarks = "".join(f"-- {line}\n" for line in failure.details.splitlines())
    remarks += "".join(f"-- run with {name}={value}\n" for name, value in env.items())
    if kind == Kind.SOURCED:
        remarks += (
            "-- the inserts into log came as files, with a column that numbers them: arrival\n"
        )
    path.write_text(script(events, kind) + remarks)
    print(f"seed {seed}: wrote {path}", flush=True)
    return entry


def run(ledger: Ledger, options: argparse.Namespace) -> None:
    again = [entry.seed for entry in ledger.failing()] if options.retry else []
    fresh = (seed for seed in itertools.count(options.seed) if seed not in ledger.latest)
    deadline, failures = time.monotonic() + options.seconds, 0
    running: set[Future[Entry]] = set()
    with ProcessPoolExecutor(options.jobs) as pool:
        while True:
            wanted = (
                (again or ledger.queries + len(running) * QUERIES_A_CASE < options.queries)
                and time.monotonic() < deadline
                and failures < options.failures
            )
            if wanted and len(running) < options.jobs:
                running.add(pool.submit(run_seed, again.pop(0) if again else next(fresh), options))
            elif running:
                done, running = wait(running, return_when=FIRST_COMPLETED)
                for case in done:
                    ledger.add(case.result())
                    failures += bool(case.result().failure)
            else:
                break


def main() -> int:
    options = parse_arguments()
    ledger = Ledger(options.ledger)
    if not options.summary:
        run(ledger, options)
    print(ledger.summary())
    return 1 if ledger.failing() else 0


if __name__ == "__main__":
    sys.exit(main())
