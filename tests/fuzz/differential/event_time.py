"""Queries that follow the watermark of `log`. DuckDB has none, so each comes with plain SQL over
`events` that says the same in seconds."""

from dataclasses import dataclass
from random import Random

from fuzz.differential.sql import COLUMNS

CLOSES = " EMIT ON WINDOW CLOSE"

_TOTALS = {
    "n": ("count(*)", "count(*)", "sum(n)", "max(n)", "count(DISTINCT n)"),
    "m": ("sum(m)", "min(m)"),
    "f": ("max(f)", "sum(f)", "round(avg(n) * 4 + 0.0123) / 4"),
    "s": ("min(s)", "max(w)"),
}


@dataclass(frozen=True)
class Twins:
    construct: str
    query: str
    reference: str


def _select(**values: str) -> str:
    """Columns that are not given keep their value."""
    casts = (f"CAST({values.get(c, c)} AS {type_}) AS {c}" for c, type_ in COLUMNS.items())
    return "SELECT " + ", ".join(casts)


def _totals(rng: Random) -> dict[str, str]:
    return {column: rng.choice(calls) for column, calls in _TOTALS.items()}


def _seconds(*lengths: int) -> str:
    return ", ".join(f"INTERVAL '{length}' SECOND" for length in lengths)


def _windows(rng: Random, closes: bool) -> tuple[str, str]:
    """The events, once for each of their windows."""
    step = rng.choice((2, 4, 7))
    size = step * rng.choice((2, 3, 10))  # slices are stored for over eight steps
    name = rng.choice(("TUMBLE", "HOP", "HOP", "CUMULATE"))
    lengths = _seconds(size) if name == "TUMBLE" else _seconds(step, size)
    steps = 1 if name == "TUMBLE" else size // step
    opened = f"sec - sec % {step} - i * {step}" if name == "HOP" else f"sec - sec % {size}"
    closed = f"opened + (i + 1) * {step}" if name == "CUMULATE" else f"opened + {size}"
    in_time = " AND met < closed AND closed <= watermark" if closes else ""
    return (
        f"{name}(TABLE log, DESCRIPTOR(ts), {lengths})",
        f"(SELECT *, {opened} AS opened, {closed} AS closed FROM events, range({steps}) r(i)"
        f" WHERE sec < closed{in_time})",
    )


def _window_totals(rng: Random) -> Twins:
    closes = rng.random() < 0.7
    ours, theirs = _windows(rng, closes)
    totals, key = _totals(rng), rng.choice(("", ", a.j", ", a.k % 2"))
    return Twins(
        "window totals",
        f"{_select(k='epoch(window_start)', j='epoch(window_end)', **totals)} FROM {ours} a"
        f" GROUP BY window_start, window_end{key}{CLOSES * closes}",
        f"{_select(k='opened', j='closed', **totals)} FROM {theirs} a GROUP BY opened, closed{key}",
    )


def _window_top(rng: Random) -> Twins:
    ours, theirs = _windows(rng, closes=True)
    rank = f"ORDER BY a.{rng.choice(('n', 'm DESC', 'f'))}, arrival) <= {rng.choice((1, 2))}"
    return Twins(
        "window top",
        f"{_select(k='epoch(window_end)')} FROM {ours} a"
        f" QUALIFY row_number() OVER (PARTITION BY window_start, window_end {rank}{CLOSES}",
        f"{_select(k='closed')} FROM {theirs} a"
        f" QUALIFY row_number() OVER (PARTITION BY opened, closed {rank}",
    )


def _over(rng: Random) -> Twins:
    length = rng.choice((1, 3, 20))
    frames = rng.choice(
        (
            (f"ROWS {length} PRECEDING", f", arrival ROWS {length} PRECEDING"),
            ("ROWS UNBOUNDED PRECEDING", ", arrival ROWS UNBOUNDED PRECEDING"),
            (f"RANGE {_seconds(length)} PRECEDING", f" RANGE {length} PRECEDING"),
        )
    )
    calls = rng.choice(("count(*)", "sum(a.n)", "max(a.n)")), rng.choice(("sum(a.m)", "min(a.m)"))
    select = _select(n=f"{calls[0]} OVER x", m=f"{calls[1]} OVER x")
    window = f"WINDOW x AS (PARTITION BY a.{rng.choice('jkw')} ORDER BY"
    return Twins(
        "over event time",
        f"{select} FROM log a {window} ts {frames[0]}){CLOSES}",
        f"{select} FROM events a WHERE met < sec AND sec <= watermark {window} sec{frames[1]})",
    )


def _first_row(rng: Random) -> Twins:
    first = f"QUALIFY row_number() OVER (PARTITION BY a.{rng.choice('jknw')} ORDER BY"
    return Twins(
        "first by event time",
        f"{_select()} FROM log a {first} ts) = 1{CLOSES}",
        f"{_select()} FROM events a WHERE met < sec AND sec <= watermark {first} sec, arrival) = 1",
    )


def _sessions(rng: Random) -> Twins:
    gap, key, totals = rng.choice((3, 8, 20)), rng.choice("jk"), _totals(rng)
    ordered = f"OVER (PARTITION BY {key} ORDER BY sec, arrival)"
    pauses = f"SELECT *, coalesce(sec - lag(sec) {ordered} > {gap}, true) AS starts FROM events"
    return Twins(
        "sessions",
        f"{_select(k='epoch(window_start)', j='epoch(window_end)', **totals)}"
        f" FROM SESSION(TABLE log PARTITION BY {key}, DESCRIPTOR(ts), {_seconds(gap)}) a"
        f" GROUP BY window_start, window_end, a.{key}",
        f"{_select(k='min(sec)', j=f'max(sec) + {gap}', **totals)}"
        f" FROM (SELECT *, sum(starts::INT) {ordered} AS run FROM ({pauses})) a"
        f" GROUP BY run, a.{key}",
    )


def _interval_join(rng: Random) -> Twins:
    before, after = rng.choice((0, 4, 15)), rng.choice((1, 6, 20))
    kind, key = rng.choice(("INNER", "LEFT", "FULL")), rng.choice("jk")
    select = _select(k="a.arrival", j="b.arrival", n="a.n", m="b.m", f="a.f", s="b.w")
    return Twins(
        "interval join",
        f"{select} FROM log a {kind} JOIN log b ON a.{key} = b.{key}"
        f" AND b.ts BETWEEN a.ts - {_seconds(before)} AND a.ts + {_seconds(after)}{CLOSES}",
        f"{select} FROM events a {kind} JOIN events b ON a.{key} = b.{key}"
        f" AND b.sec BETWEEN a.sec - {before} AND a.sec + {after}"
        f" AND b.met <= a.sec + {after} AND a.met <= b.sec + {before}"
        " WHERE a.arrival + b.arrival IS NOT NULL"
        f" OR a.sec + {after} < a.watermark OR b.sec + {before} < b.watermark",
    )


def draw_event_time(rng: Random) -> Twins:
    forms = (
        [_window_totals] * 4 + [_over] * 2 + [_window_top, _first_row, _sessions, _interval_join]
    )
    return rng.choice(forms)(rng)
