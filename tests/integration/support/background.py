"""Load that goes on while a test looks at something else."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice

from support.events import event_messages
from support.kafka import Kafka
from support.wait import PATIENCE_SECONDS


@contextmanager
def repeating(step: Callable[[], object], pause: float = 0) -> Iterator[None]:
    """Calls `step` again and again on a thread until the block ends, then raises what it raised."""
    done = threading.Event()

    def loop() -> None:
        while not done.wait(pause):
            step()

    with ThreadPoolExecutor(1) as pool:
        outcome = pool.submit(loop)
        try:
            yield
        finally:
            done.set()
            outcome.result()


@contextmanager
def traffic(kafka: Kafka, topic: str, per_second: int) -> Iterator[None]:
    """Sends the main job's events, at up to that rate, until the block ends."""
    producer = kafka.producer()
    messages = event_messages(per_second * 3600, per_second=per_second)

    def send() -> None:
        for message in islice(messages, per_second // 20):
            producer.produce(topic, message)
        assert producer.flush(PATIENCE_SECONDS) == 0

    with repeating(send, pause=0.05):
        yield
