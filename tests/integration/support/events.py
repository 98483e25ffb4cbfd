"""The main job's input: user-behaviour events, made by DuckDB, the same for the same seed."""

from collections.abc import Iterator
from datetime import datetime

import duckdb

CATEGORIES = (
    "appliances art audio bags bikes books cameras coffee computers crafts fashion fitness food "
    "games garden lighting outdoors phones shoes watches"
).split()
START = datetime(2026, 3, 1, 9)

# A million users, of whom a few make most events, and 1% of events with none; 15% of the types
# with stray capitals or spaces; an amount on purchases only; times up to 2 s out of order.
_EVENTS = """
CREATE MACRO draw(id, purpose) AS hash(hash(id + ({seed}::BIGINT << 40)) // 2 + purpose) / 2 ** 64;
CREATE VIEW events AS
SELECT id AS event_id,
       CASE WHEN draw(id, 1) >= 0.01 THEN 1 + floor(1e6 * draw(id, 2) ** 3)::BIGINT END AS user_id,
       item_id,
       {categories}[1 + item_id % {category_count}] AS category,
       CASE floor(20 * draw(id, 5)) WHEN 0 THEN upper(kind) WHEN 1 THEN ' ' || kind
            WHEN 2 THEN kind || ' ' ELSE kind END AS event_type,
       CASE WHEN kind = 'purchase'
            THEN ((100 + floor(49900 * draw(id, 6))::INT) * 0.01)::DECIMAL(10, 2) END AS amount,
       TIMESTAMP '{start}' + to_milliseconds(
           id * 1000 // {per_second} + floor(2000 * draw(id, 7))::BIGINT) AS event_time
FROM (SELECT id, 1 + floor(1e5 * draw(id, 3))::BIGINT AS item_id,
             CASE WHEN draw(id, 4) < 0.60 THEN 'view' WHEN draw(id, 4) < 0.85 THEN 'click'
                  WHEN draw(id, 4) < 0.95 THEN 'cart' ELSE 'purchase' END AS kind
      FROM range({count}) AS ids(id))
"""

_AS_JSON = """
SELECT to_json(event)::VARCHAR
FROM (SELECT * REPLACE (strftime(event_time, '%Y-%m-%d %H:%M:%S.%g') AS event_time) FROM events)
    AS event
"""


def open_events(
    count: int, seed: int = 1, per_second: int = 10_000, start: datetime = START
) -> duckdb.DuckDBPyConnection:
    """A DuckDB of its own with the view `events`, which has `per_second` a second of event time."""
    database = duckdb.connect(config={"autoinstall_known_extensions": False})
    database.execute("SET enable_progress_bar = false")
    database.execute(
        _EVENTS.format(
            count=count,
            seed=seed,
            per_second=per_second,
            start=start,
            categories=CATEGORIES,
            category_count=len(CATEGORIES),
        )
    )
    return database


def event_messages(
    count: int, seed: int = 1, per_second: int = 10_000, start: datetime = START
) -> Iterator[str]:
    """The same events as JSON texts, in the order of their ids."""
    with open_events(count, seed, per_second, start) as database:
        database.execute(_AS_JSON)
        while rows := database.fetchmany(10_000):
            for (text,) in rows:
                yield text
