"""Polling with a deadline, so that no test depends on how busy the machine is."""

import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

PATIENCE_SECONDS = 90.0


def _poll(probe: Callable[[], T], accept: Callable[[T], bool], what: str, timeout: float) -> T:
    deadline = time.monotonic() + timeout
    pause = 0.02
    while not accept(found := probe()):
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {timeout:g} s for {what}; last saw {found!r:.2000}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.25)
    return found


def wait_until(probe: Callable[[], T | None], what: str, timeout: float = PATIENCE_SECONDS) -> T:
    """Returns the first true value that `probe` gives."""
    found = _poll(probe, bool, what, timeout)
    assert found is not None
    return found


def wait_equal(
    probe: Callable[[], object], expected: object, timeout: float = PATIENCE_SECONDS
) -> None:
    _poll(probe, lambda found: found == expected, f"{expected!r:.2000}", timeout)
