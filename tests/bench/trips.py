"""Times each event from its `produce` call until a consumer reads a committed total that has it.

All of a group's events go to one partition, so a total of n events is that of its first n."""

import json
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from decimal import Decimal
from multiprocessing import get_context
from pathlib import Path

import pyarrow
from confluent_kafka import Consumer, TopicPartition

from support.events import event_messages, open_events
from support.kafka import Kafka
from support.process import Process
from support.wait import PATIENCE_SECONDS

GROUPS, PARTITIONS = 100, 4
BURSTS_A_SECOND = 500

_NUMBERED = f"""
CREATE TABLE numbered AS
SELECT event_id, item_id % {GROUPS} AS shelf, row_number() OVER so_far AS events,
       sum(amount) OVER so_far AS revenue
FROM events WINDOW so_far AS (PARTITION BY shelf ORDER BY event_id)
"""

_WRONG = """
SELECT count(*) FROM (SELECT *, lag(events) OVER (PARTITION BY shelf ORDER BY place) AS before
                      FROM totals) AS got
LEFT JOIN numbered USING (shelf, events)
WHERE event_id IS NULL OR got.events <= before
   OR got.revenue::DECIMAL(38, 2) IS DISTINCT FROM numbered.revenue
"""

_DELAYS = """
SELECT quantile_disc(read_at - sent_at, $shares)
FROM numbered JOIN bursts ON burst = (event_id - 1) // $size
ASOF JOIN totals ON totals.shelf = numbered.shelf AND totals.events >= numbered.events
WHERE burst >= $first
"""


def _addressed(count: int) -> list[tuple[str, int]]:
    """Each event's message and partition."""
    with open_events(count) as database:
        places = database.execute(f"SELECT item_id % {GROUPS} % {PARTITIONS} FROM events")
        return [
            (message, partition)
            for message, (partition,) in zip(event_messages(count), places.fetchall(), strict=True)
        ]


def _produce(folder: Path, topic: str, count: int, size: int) -> list[float]:
    """All but the first event, in bursts of `size`. Returns when each burst began."""
    messages, sent_at = _addressed(count), []
    producer = Kafka(folder).producer({"linger.ms": 2})
    producer.list_topics(topic, PATIENCE_SECONDS)
    start = time.monotonic()
    for burst, first in enumerate(range(1, count, size)):
        time.sleep(max(start + burst / BURSTS_A_SECOND - time.monotonic(), 0))
        sent_at.append(time.monotonic())
        for message, partition in messages[first : first + size]:
            producer.produce(topic, message, partition=partition)
        producer.poll(0)
    assert producer.flush(PATIENCE_SECONDS) == 0, "the broker did not take every message"
    return sent_at


class Trips:
    def __init__(self, kafka: Kafka, events: str, results: str, rate: int, seconds: int) -> None:
        self.kafka, self.topic = kafka, events
        self.size = max(rate // BURSTS_A_SECOND, 1)
        self.count = 1 + self.size * BURSTS_A_SECOND * seconds
        self.sent_at: list[float] = []
        self.totals: list[dict[str, object]] = []
        self.counted: dict[int, int] = {}
        reading = {"group.id": results, "isolation.level": "read_committed", "fetch.wait.max.ms": 5}
        self.consumer = Consumer(kafka.client_settings() | reading | {"enable.auto.commit": False})
        self.consumer.assign([TopicPartition(results, 0, 0)])

    def _read_until(self, engine: Process, is_done: Callable[[], bool]) -> None:
        deadline = time.monotonic() + 2 * PATIENCE_SECONDS
        while not is_done():
            record = self.consumer.poll(0.1)
            now = time.monotonic()
            if record is None:
                engine.assert_running()
                assert now < deadline, f"results have stopped coming\n{engine.log()[-6000:]}"
                continue
            assert not record.error(), record.error()
            row = json.loads(record.value() or b"", parse_float=Decimal)
            row["revenue"] = None if row["revenue"] is None else str(row["revenue"])
            self.counted[row["shelf"]] = row["events"]
            self.totals.append(row | {"place": len(self.totals), "read_at": now})
            deadline = now + 2 * PATIENCE_SECONDS

    def wait_until_served(self, engine: Process) -> None:
        """Sends the first event alone, so that no other waits for the engine to start."""
        [(message, partition)] = _addressed(1)
        self.kafka.produce(self.topic, [message], partition=partition)
        self._read_until(engine, lambda: bool(self.totals))

    def run(self, engine: Process) -> None:
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            sending = pool.submit(_produce, self.kafka.folder, self.topic, self.count, self.size)
            self._read_until(engine, sending.done)
            self.sent_at = sending.result()
            self._read_until(engine, lambda: sum(self.counted.values()) >= self.count)
        self.consumer.close()

    @property
    def late_ms(self) -> float:
        """How far the producer fell behind its schedule, at the worst."""
        due = (self.sent_at[0] + burst / BURSTS_A_SECOND for burst in range(len(self.sent_at)))
        return 1000 * max(sent - moment for sent, moment in zip(self.sent_at, due, strict=True))

    def judge(self, warm_up: int, shares: Sequence[float]) -> tuple[list[float], int]:
        """Those quantiles of the delays after the warm-up, and how many totals are wrong."""
        with open_events(self.count) as database:
            database.register("totals", pyarrow.Table.from_pylist(self.totals))
            bursts = {"burst": range(len(self.sent_at)), "sent_at": self.sent_at}
            database.register("bursts", pyarrow.table(bursts))
            database.execute(_NUMBERED)
            [(wrong,)] = database.execute(_WRONG).fetchall()
            given = {"shares": shares, "size": self.size, "first": warm_up * BURSTS_A_SECOND}
            [(delays,)] = database.execute(_DELAYS, given).fetchall()
        return delays, wrong
