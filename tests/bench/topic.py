"""A broker for a benchmark, and a topic on it that is produced only once."""

import argparse
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from support.kafka import Broker, Message


def add_broker_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--partitions", type=int, default=4, help="of the topic")
    parser.add_argument(
        "--compression", choices=["none", "lz4", "zstd"], default="none", help="of the topic"
    )
    parser.add_argument(
        "--keep", type=Path, metavar="DIR", help="keep the topic here, and reuse it if it is there"
    )


@contextmanager
def running_broker(options: argparse.Namespace, work: Path) -> Iterator[Broker]:
    broker = Broker(options.keep or work / "kafka", jvm=["-Xmx1g"])
    try:
        broker.start()
        yield broker
    finally:
        broker.stop()


def filled_topic(
    broker: Broker, options: argparse.Namespace, name: str, count: int, messages: Iterable[Message]
) -> str:
    """A topic with exactly the `count` messages. `name` must tell their contents apart."""
    topic = f"{name}-{count}-{options.partitions}-{options.compression}"
    if topic in broker.topics():
        if sum(broker.end_offsets(topic, options.partitions)) == count:
            return topic
        broker.delete_topic(topic)  # left by a run that was interrupted
    print(f"Producing {count:,} messages", file=sys.stderr, flush=True)
    broker.create_topic(topic, options.partitions)
    broker.produce(topic, messages, {"compression.type": options.compression})
    return topic
