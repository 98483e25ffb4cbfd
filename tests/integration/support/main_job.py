"""The tutorial's pipeline, and what it must hold, worked out in plain Python from the messages."""

import csv
import json
from collections import Counter, defaultdict
from collections.abc import Iterable
from decimal import Decimal

from support.agent import Agent
from support.kafka import Kafka

_MINUTE = "strftime(event_minute, '%Y-%m-%d %H:%M')"


def tutorial_variables(kafka: Kafka, topic: str, interval: str = "2 SECONDS") -> dict[str, str]:
    return {"BROKERS": kafka.brokers, "TOPIC": topic, "INTERVAL": interval}


def _assert_same(agent: Agent, query: str, expected: Iterable[Iterable[object]]) -> None:
    lines = agent.cli("sql", "--format", "csv", "-c", query).stdout.splitlines()
    found = Counter(",".join(row) for row in csv.reader(lines[1:]))
    wanted = Counter(",".join(map(str, row)) for row in expected)
    if found.items() != wanted.items():
        missing, extra = wanted - found, found - wanted
        raise AssertionError(
            f"{query}\n{missing.total()} rows are missing, such as {list(missing)[:5]}\n"
            f"{extra.total()} should not be there, such as {list(extra)[:5]}"
        )


def assert_tables_reflect(agent: Agent, events: Iterable[str], broken: Iterable[str] = ()) -> None:
    """Each event is one row, each broken message one dead letter, and both dynamic tables right."""
    ids, clean = [], []
    groups = defaultdict(list)
    decode = json.JSONDecoder(parse_float=Decimal).decode
    for event in map(decode, events):
        ids.append((event["event_id"],))
        if event["user_id"] is not None:
            key = (event["event_time"][:16], event["category"], event["event_type"].strip().lower())
            cents = int((event["amount"] or 0) * 100)
            clean.append((event["event_id"], event["user_id"], *key, cents))
            groups[key].append((event["user_id"], cents))

    _assert_same(agent, "SELECT event_id FROM raw_events", ids)
    _assert_same(
        agent,
        "SELECT hex(payload) FROM freshet.dead_letters",
        [(message.encode().hex().upper(),) for message in broken],
    )
    _assert_same(
        agent,
        f"SELECT event_id, user_id, {_MINUTE}, category, event_type, (amount * 100)::BIGINT "
        "FROM clean_events",
        clean,
    )
    _assert_same(
        agent,
        f"SELECT {_MINUTE}, category, event_type, events, users, (revenue * 100)::BIGINT "
        "FROM behavior_by_minute",
        [
            (*key, len(rows), len({user for user, _ in rows}), sum(cents for _, cents in rows))
            for key, rows in groups.items()
        ],
    )
