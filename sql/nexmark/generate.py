#!/usr/bin/env python3
"""Prints Nexmark events as JSON Lines. The same seed gives the same events.

Of every 50 events one is a new person, three are new auctions and 46 are bids, as in the Nexmark
model. A few recent people and auctions get most of the activity. Events come in order of time.
"""

import argparse
import json
import string
import sys
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path
from random import Random
from typing import Any

Record = dict[str, Any]

START = datetime(2030, 1, 1, 23, 59)
FIRST_ID = 1000
OPEN_AUCTIONS, ACTIVE_PEOPLE, LABELS = 100, 1000, 10_000
STATES = ["AZ", "CA", "ID", "OR", "WA", "WY"]
CITIES = ["Bend", "Boise", "Fresno", "Laramie", "Tacoma", "Tucson"]
LARGE_CHANNELS = ["Apple", "Baidu", "Facebook", "Google"]


class Site:
    """An auction site, which remembers how many people and auctions it has."""

    def __init__(self, seed: int, events_a_second: int) -> None:
        self.random = Random(seed)
        self.step = timedelta(seconds=1) / events_a_second
        self.people = self.auctions = 0
        self.letters = "".join(self.random.choices(string.ascii_lowercase, k=1 << 16))
        self.small_channels = [(f"channel-{number}", self.url(number)) for number in range(10_000)]
        self.large_channels = [(name, self.url(None)) for name in LARGE_CHANNELS]

    def text(self, length: int) -> str:
        """About `length` letters."""
        start = self.random.randrange(len(self.letters) - 2 * length)
        return self.letters[start : start + int(length * self.random.uniform(0.8, 1.2))]

    def url(self, channel: int | None) -> str:
        folders = "/".join(self.text(5) for _ in range(3))
        named = channel is not None and self.random.random() < 0.9
        return f"https://auctions.example/{folders}/item?q=1" + (f"&channel_id={channel}" * named)

    def recent(self, count: int, among: int, hot_share: float) -> int:
        """One of the last `among` ids; or, that share of the time, the last round hundred."""
        if self.random.random() < hot_share:
            return FIRST_ID + (count - 1) // 100 * 100
        return FIRST_ID + self.random.randrange(max(count - among, 0), count)

    def price(self) -> int:
        """From one dollar to a million, in cents, evenly in its logarithm."""
        return round(100 * 10 ** self.random.uniform(0, 6))

    def person(self, now: datetime) -> Record:
        self.people += 1
        return {
            "id": FIRST_ID + self.people - 1,
            "name": f"{self.text(6)} {self.text(7)}".title(),
            "emailAddress": f"{self.text(7)}@{self.text(5)}.example",
            "creditCard": " ".join(f"{self.random.randrange(10_000):04}" for _ in range(4)),
            "city": self.random.choice(CITIES),
            "state": self.random.choice(STATES),
            "dateTime": stamp(now),
            "extra": self.text(130),
        }

    def auction(self, now: datetime) -> Record:
        self.auctions += 1
        opening = self.price()
        mean_life = self.step * (OPEN_AUCTIONS * 50 // 3)
        return {
            "id": FIRST_ID + self.auctions - 1,
            "itemName": self.text(12),
            "description": self.text(50),
            "initialBid": opening,
            "reserve": opening + self.price(),
            "dateTime": stamp(now),
            "expires": stamp(now + mean_life * self.random.uniform(0, 2)),
            "seller": self.recent(self.people, ACTIVE_PEOPLE, 0.75),
            "category": self.random.randrange(10, 15),
            "extra": self.text(380),
        }

    def bid(self, now: datetime) -> Record:
        large = self.random.random() < 0.5
        channel, url = self.random.choice(self.large_channels if large else self.small_channels)
        return {
            "auction": self.recent(self.auctions, OPEN_AUCTIONS, 0.5),
            "bidder": self.recent(self.people, ACTIVE_PEOPLE, 0.75),
            "price": self.price(),
            "channel": channel,
            "url": url,
            "dateTime": stamp(now),
            "extra": self.text(68),
        }


def stamp(moment: datetime) -> str:
    return moment.isoformat(" ", "milliseconds")


def events(count: int, seed: int, events_a_second: int) -> Iterator[Record]:
    site = Site(seed, events_a_second)
    for number in range(count):
        now = START + site.step * number
        if number % 50 == 0:
            yield {"event_type": 0, "person": site.person(now)}
        elif number % 50 <= 3:
            yield {"event_type": 1, "auction": site.auction(now)}
        else:
            yield {"event_type": 2, "bid": site.bid(now)}


def write_labels(folder: Path) -> None:
    """The file that q13 looks rows up in."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "labels.csv").write_text("".join(f"{n},label-{n}\n" for n in range(LABELS)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=100_000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--rate", type=int, default=1000, help="events a second of event time")
    parser.add_argument("--labels", type=Path, metavar="FOLDER", help="write q13's file there")
    options = parser.parse_args()
    if options.rate < 1:
        parser.error("--rate must be 1 or more")
    if options.labels:
        write_labels(options.labels)
    for event in events(options.events, options.seed, options.rate):
        sys.stdout.write(json.dumps(event, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main()
