"""The main job's events, produced as they happen by a process of its own."""

import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from multiprocessing import get_context
from pathlib import Path

import duckdb

from support.events import event_messages, open_events
from support.kafka import Kafka


@dataclass
class Traffic:
    start: float  # when the first event happens, in Unix time
    worst_delay: float = 0  # of a message after its time; known once the traffic has ended


def _utc(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC).replace(tzinfo=None)


def live_events(count: int, rate: int, start: float) -> duckdb.DuckDBPyConnection:
    return open_events(count, per_second=rate, start=_utc(start))


def _produce(folder: Path, topic: str, count: int, rate: int, start: float) -> float:
    worst = 0.0

    def paced() -> Iterator[str]:
        nonlocal worst
        for number, message in enumerate(event_messages(count, per_second=rate, start=_utc(start))):
            if number % (rate // 50 or 1) == 0:
                early = start + number / rate - time.time()
                worst = max(worst, -early)
                time.sleep(max(early, 0))
            yield message

    Kafka(folder).produce(topic, paced(), {"linger.ms": 20})
    return worst


@contextmanager
def steady_traffic(kafka: Kafka, topic: str, count: int, rate: int) -> Iterator[Traffic]:
    """The end of the block waits until the broker has all `count` events."""
    traffic = Traffic(start=int(time.time()) + 3)
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        delay = pool.submit(_produce, kafka.folder, topic, count, rate, traffic.start)
        yield traffic
        traffic.worst_delay = delay.result()
