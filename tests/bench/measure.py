"""What one run of a command costs."""

import json
import signal
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from support.process import Process

LONGEST_RUN = 1800  # seconds


@dataclass
class Cost:
    seconds: float  # from launch to exit
    cpu_seconds: float
    peak_mb: float  # resident
    first_result_seconds: float  # from launch; `seconds` if none was seen before the end


class Failed(SystemExit):
    """Ends the benchmark with its message, unless the failure was to be expected."""


def measure(
    process: Process,
    command: Sequence[str | Path],
    has_result: Callable[[], bool] | None = None,
    timeout: int = LONGEST_RUN,
) -> Cost:
    """Runs a command that must succeed, asking `has_result` every 50 ms until it says yes."""
    record = process.log_path.with_suffix(".cost.json")
    launcher = Path(__file__).with_name("usage.py")
    started, first = time.monotonic(), float("inf")
    process.spawn([sys.executable, "-IS", launcher, record, str(timeout), *command])
    try:
        while has_result and process.child and process.child.poll() is None:
            if has_result():
                first = time.monotonic() - started
                break
            time.sleep(0.05)
        code = process.wait_for_exit(timeout + 60)
    finally:
        process.end(signal.SIGTERM)
    if code != 0:
        raise Failed(f"{process.log()[-6000:]}\n{command[0]} failed, or ran for over {timeout} s")
    cost = json.loads(record.read_text())
    return Cost(**cost, first_result_seconds=min(first, cost["seconds"]))
