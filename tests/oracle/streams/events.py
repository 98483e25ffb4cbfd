"""The messages of the topics in sources.sql. Seeded, since Flink's answers are recorded."""

import json
from datetime import datetime, timedelta
from random import Random
from typing import Any

Row = dict[str, Any]
Message = tuple[str | None, str]  # key and value

START = datetime(2028, 2, 29, 23, 55)  # the events run over midnight of a leap day
CURRENCIES = ["USD", "JPY", "GBP", "CHF"]
USERS = 12


def _time(ms: int) -> str:
    return (START + timedelta(milliseconds=ms)).isoformat(" ", "milliseconds")


def _click_times(random: Random) -> list[int]:
    # A watermark 1 ms short of closing the first minute, then just closing it.
    # An event follows each.
    times = [1000, 60_000, 64_998, 59_000, 64_999, 59_500, 59_999]
    now = 65_000
    while len(times) < 300:
        now += random.randrange(40_000 if random.random() < 0.02 else 3000)
        late = random.random() < 0.05
        at = now - (random.randrange(8000, 100_000) if late else random.randrange(4000))
        if at not in times:
            times.append(at)
    return times


def _clicks(random: Random) -> list[Row]:
    epoch = (START - datetime(1970, 1, 1)) // timedelta(milliseconds=1)
    return [
        {
            "id": number,
            "user_id": random.choice([None, *range(1, USERS + 4)]),
            "page": random.choice(["home", "search", "cart", "商品"]),
            "amount": None if random.random() < 0.05 else random.randrange(-500, 10_000) / 100,
            "tags": random.sample(["new", "sale", "gift"], random.randrange(4)),
            "device": {"os": random.choice(["ios", "linux", None]), "width": 800},
            "ts": _time(at),
            "epoch_ms": epoch + at,
        }
        for number, at in enumerate(_click_times(random), 1)
    ]


def _shuffled(random: Random, timed: list[tuple[int, Row]]) -> list[Row]:
    """Up to 4 s out of order."""
    return [row for _, row in sorted(timed, key=lambda each: each[0] + random.randrange(4000))]


def _orders_and_shipments(random: Random) -> tuple[list[Row], list[Row]]:
    orders, shipments = [], []
    for number, second in enumerate(sorted(random.sample(range(600), 120)), 1):
        order = {
            "order_id": number,
            "user_id": random.randrange(1, USERS + 1),
            "currency": random.choice([*CURRENCIES, "XXX"]),
            "price": random.randrange(100, 10_000) / 100,
            "order_time": _time(second * 1000),
        }
        orders.append((second * 1000, order))
        for _ in range(random.choice([0, 1, 1, 1, 2])):
            at = (second + random.choice([0, 10, 30, 40, 60, *range(1, 90, 7)])) * 1000
            carrier = random.choice(["post", "van", "drone"])
            shipments.append((at, {"order_id": number, "carrier": carrier, "ship_time": _time(at)}))
    return _shuffled(random, orders), _shuffled(random, shipments)


def _rates(random: Random) -> list[Row]:
    return [
        {
            "currency": random.choice(CURRENCIES),
            "rate": random.randrange(5000, 20_000) / 10_000,
            "valid_from": _time(second * 1000),
        }
        for second in sorted(random.sample(range(600), 60))
    ]


def _user_changes(random: Random) -> list[Row]:
    users: dict[int, Row] = {}
    changes = []
    for second in sorted(random.sample(range(600), 70)):
        key = random.randrange(1, USERS + 1)
        before, after = users.pop(key, None), None
        if not before or random.random() < 0.8:
            after = users[key] = {
                "user_id": key,
                "country": random.choice(["NZ", "PE", "KE"]),
                "credit": random.randrange(100),
                "changed_at": _time(second * 1000),
            }
        operation = "c" if not before else "u" if after else "d"
        changes.append({"before": before, "after": after, "op": operation})
    return changes


def topics() -> dict[str, list[Message]]:
    orders, shipments = _orders_and_shipments(Random(2))
    unkeyed = {
        "clicks": _clicks(Random(1)),
        "orders": orders,
        "shipments": shipments,
        "users": _user_changes(Random(4)),
    }
    messages: dict[str, list[Message]] = {
        name: [(None, json.dumps(row)) for row in rows] for name, rows in unkeyed.items()
    }
    messages["rates"] = [
        (json.dumps({"currency": row["currency"]}), json.dumps(row)) for row in _rates(Random(3))
    ]
    return messages
