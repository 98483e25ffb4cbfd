"""The scripts in sql/three-ways give one result, which Python works out from the same messages."""

import json
import random
from collections import defaultdict
from datetime import datetime, timedelta
from decimal import Decimal
from pathlib import Path

import pytest

SCRIPTS = Path(__file__).parents[2] / "sql" / "three-ways"
SHOPS = [" north ", "North", "Zürich", 'the "old" mill', None]
SKUS = ["tea.green", "tea.black.loose", "café.beans", "gift"]
SATURDAY = 5


def revisions(seed, orders, first_revision):
    """Up to three revisions of each order, shuffled. Revisions pass 9, where text sorts wrongly."""
    choose = random.Random(seed)
    messages = []
    for order in orders:
        for revision in range(first_revision, first_revision + choose.randint(1, 3)):
            placed = datetime(2024, 2, 28) + timedelta(seconds=choose.randrange(6 * 86400))
            items = [
                {
                    "sku": choose.choice(SKUS),
                    "quantity": choose.randint(1, 9),
                    "price": choose.randint(1, 9999) / 100,
                }
                for _ in range(choose.randint(0, 3))
            ]
            messages.append(
                {
                    "order_id": order,
                    "revision": revision,
                    "shop": choose.choice(SHOPS),
                    "status": choose.choice(["paid", "paid", "shipped", "cancelled"]),
                    "placed_at": str(placed),
                    "items": items,
                }
            )
    choose.shuffle(messages)
    return messages


def daily_sales(messages):
    latest = {each["order_id"]: each for each in sorted(messages, key=lambda m: m["revision"])}
    lines = defaultdict(list)
    for order in latest.values():
        placed = datetime.fromisoformat(order["placed_at"])
        kind = "weekend" if placed.weekday() >= SATURDAY else "weekday"
        shop = (order["shop"] or "online").strip().upper()
        for item in order["items"] if order["status"] != "cancelled" else []:
            key = (str(placed.date()), kind, shop, item["sku"].split(".")[0])
            lines[key].append((order["order_id"], item["quantity"], Decimal(str(item["price"]))))
    result = []
    for key, sold in lines.items():
        units = sum(quantity for _, quantity, _ in sold)
        revenue = sum(quantity * price for _, quantity, price in sold)
        result.append((*key, len({order for order, _, _ in sold}), units, units // 12, revenue))
    return sorted(result)


def table_of(agent):
    rows = agent.sql("SELECT * FROM daily_sales")
    return sorted((*row[:4], *(Decimal(str(number)) for number in row[4:])) for row in rows)


@pytest.mark.acceptance
@pytest.mark.parametrize("dialect", ["flink", "clickzetta", "snowflake"])
def test_each_script_gives_the_daily_sales(agent, kafka, dialect):
    topic = kafka.create_topic(partitions=3)
    script = SCRIPTS / f"{dialect}.sql"
    variables = {"BROKERS": kafka.address("PLAINTEXT"), "TOPIC": topic}
    early, late = revisions(1, range(600), 8), revisions(2, range(560, 620), 11)

    kafka.produce(topic, [json.dumps(each, ensure_ascii=False).encode() for each in early])
    agent.catch_up(script, variables=variables)
    agent.start(script, variables=variables)
    assert len(daily_sales(early)) > 50
    assert table_of(agent) == daily_sales(early)

    kafka.produce(topic, late)
    agent.sql("REFRESH DYNAMIC TABLE daily_sales")
    assert table_of(agent) == daily_sales(early + late)
    assert agent.sql("SELECT DISTINCT refresh_mode FROM freshet.dynamic_tables") == [
        ["INCREMENTAL"]
    ]
    assert (
        agent.value(
            "SELECT refresh_mode FROM freshet.refresh_history"
            " WHERE name = 'daily_sales' AND rows_inserted > 0 ORDER BY start_time DESC LIMIT 1"
        )
        == "INCREMENTAL"
    )
    kafka.delete_topic(topic)
