"""Queries whose keys are times, ids and long texts, by which a large table's reads are narrowed."""

from random import Random

from fuzz.differential.expressions import maybe_where, projection, select_list, typed
from fuzz.differential.sql import COLUMNS, Part, Text, relation, table
from fuzz.differential.tables import TABLES

_TIMES = (
    "{}.t",
    "date_trunc('second', {}.t)",
    "date_trunc('minute', {}.t)",
    "date_trunc('hour', {}.t)",
    "time_bucket(INTERVAL 7 MINUTE, {}.t)",
    "CAST({}.t AS DATE)",
    "date_trunc('minute', {}.t + INTERVAL 90 SECOND)",
    "date_trunc('minute', CAST({}.t AS TIMESTAMPTZ))",
)
_OTHER_KEYS = ("{}.id", "{}.id", "{}.k", "{}.w")
_TOTALS = {
    "j": ("count(DISTINCT a.n)", "count(DISTINCT a.id)", "count(DISTINCT a.w)", "count(*)"),
    "n": ("count(DISTINCT a.j)", "sum(a.n)", "arg_max(a.id % 5, a.id)", "epoch(min(a.t))"),
    "m": ("sum(a.m)", "max(a.m)", "arg_min(a.n * 2, a.n)"),
    "f": ("min(a.f)", "sum(a.f)"),
    "s": ("max(a.w)", "min(a.s)"),
}


def _as_number(form: str, alias: str) -> Part:
    value = form.format(alias)
    if form in _TIMES:
        return typed("k", f"epoch_ms({value})")
    return typed("k", f"ascii({value})" if form.endswith(".w") else value)


class Dated:
    def __init__(self, rng: Random, rows: int, bulk: bool) -> None:
        self.rng, self.rows, self.bulk = rng, rows, bulk
        self.names = list(TABLES)

    def table(self) -> Part:
        return table(self.rng.choice(self.names), self.rows)

    def pass_on(self, name: str) -> Part:
        """A table that later ones may read as they do the first three. It may store nothing."""
        source = self.rng.choice((self.table(), table("log", self.rows)))
        time = self.rng.choice(_TIMES[:5]).format("a")
        self.names += [name, name]
        values = projection(self.rng, "a"), f", a.id, {time} AS t, a.w"
        rest = " FROM ", source, " a", maybe_where(self.rng, "a")
        return relation("dated project", self.rows, "SELECT ", *values, *rest)

    def keys(self) -> list[str]:
        time, other = self.rng.choice(_TIMES), self.rng.choice(_OTHER_KEYS)
        return self.rng.choice(([time], [time], [time, other], [other], [other, "{}.j"]))

    def group(self) -> Part:
        keys = self.keys()
        values: dict[str, Text] = {"k": _as_number(keys[0], "a")}
        values |= {name: typed(name, self.rng.choice(calls)) for name, calls in _TOTALS.items()}
        by = f" GROUP BY {', '.join(key.format('a') for key in keys)}"
        rest = self.table(), " a", maybe_where(self.rng, "a"), by
        return relation("dated group", self.rows, "SELECT ", select_list(values), " FROM ", *rest)

    def join(self) -> Part:
        kind = self.rng.choice(("SEMI", "ANTI", *(() if self.bulk else ("INNER", "LEFT", "FULL"))))
        sides = "a" if kind in ("SEMI", "ANTI") else "ab"
        keys, equals = self.keys(), self.rng.choice(("=", "=", "IS NOT DISTINCT FROM"))
        on = " AND ".join(f"{key.format('a')} {equals} {key.format('b')}" for key in keys)
        values = projection(self.rng, sides, k=_as_number(keys[0], "a"), s=f"{sides[-1]}.w")
        rest = self.table(), f" a {kind} JOIN ", self.table(), f" b ON {on}"
        return relation("dated join", self.rows * 4, "SELECT ", values, " FROM ", *rest)

    def top(self) -> Part:
        keys = self.keys()
        by = ", ".join(key.format("a") for key in keys)
        order = ", ".join(f"a.{column}" for column in ("id", *COLUMNS))
        first = self.rng.choice(("a.t", "a.t DESC", "a.w", "a.id DESC"))
        values = projection(self.rng, "a", k=_as_number(keys[0], "a"), s="a.w")
        test = f" a QUALIFY row_number() OVER (PARTITION BY {by} ORDER BY {first}, {order})"
        rest = self.table(), f"{test} <= {self.rng.choice((1, 1, 3))}"
        return relation("dated top", self.rows, "SELECT ", values, " FROM ", *rest)

    def draw(self) -> Part:
        return self.rng.choice((self.group, self.group, self.join, self.join, self.top))()
