"""A case's three tables, as freshet and as the separate DuckDB declare them."""

from enum import Enum

from fuzz.differential.expressions import MACROS
from fuzz.differential.sql import COLUMNS

TABLES = ("plain", "keyed", "log")  # `keyed` has a primary key, and `log` mostly only grows
GIVEN_COLUMNS = ("id", *COLUMNS)


class Kind(Enum):
    PLAIN = "plain"
    DATED = "dated"  # each table also computes a time `t` and a long text `w`
    SOURCED = "sourced"  # and `log` is a source, with an event time `ts` and a watermark


_DATED = (
    "t AS (make_timestamp((id * 20 + n * n * n * 120) * 1000000 + k * 150000))",
    "w AS (s || ' makes this too long to lie in a vector')",
)
_SECOND = "(1000 + arrival * 3 + arrival * arrival * 7919 % 23)"  # out of order, and with ties
_DELAY = 5
_SOURCE = (
    "arrival BIGINT",
    f"ts AS (make_timestamp({_SECOND} * 1000000))",
    f"WATERMARK FOR ts AS ts - INTERVAL '{_DELAY}' SECOND",
)
_CONNECTOR = (
    " WITH ('connector' = 'filesystem', 'path' = 'log', 'format' = 'json',"
    " 'source.monitor-interval' = '50 ms', 'source.settle-time' = '0 s')"
)
# The rows of `log` with their time, the watermark that each met and the present one, in seconds.
_EVENTS = (
    "CREATE VIEW events AS FROM log JOIN ("
    f" SELECT arrival, {_SECOND} AS sec, max(sec) OVER () - {_DELAY} AS watermark,"
    " coalesce(max(sec) OVER (ORDER BY arrival ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)"
    f" - {_DELAY}, 0) AS met"
    " FROM range(1, getvariable('arrived') + 1) r(arrival)) USING (arrival)"
)


def _create(name: str, kind: Kind, *more: str) -> str:
    parts = ["id BIGINT", *(f"{column} {type_}" for column, type_ in COLUMNS.items())]
    parts += _DATED if kind != Kind.PLAIN else ()
    parts += ["PRIMARY KEY (id)"] if name == "keyed" else more
    return f"CREATE TABLE {name} ({', '.join(parts)})"


def preamble(kind: Kind) -> list[str]:
    creates = {name: _create(name, kind) for name in TABLES}
    if kind == Kind.SOURCED:
        creates["log"] = _create("log", kind, *_SOURCE) + _CONNECTOR
    return [*creates.values(), *MACROS]


def separate_preamble(kind: Kind) -> list[str]:
    if kind != Kind.SOURCED:
        return preamble(kind)
    return [
        *(_create(name, kind) for name in TABLES if name != "log"),
        "CREATE SEQUENCE arrivals",
        _create("log", kind, "arrival BIGINT DEFAULT nextval('arrivals')"),
        "SET VARIABLE arrived = 0",
        _EVENTS,
        *MACROS,
    ]
