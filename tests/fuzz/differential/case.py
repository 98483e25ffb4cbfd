"""One trial: tables, dynamic tables over them, and a list of things that then happen."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from random import Random

from fuzz.differential.dated import Dated
from fuzz.differential.event_time import draw_event_time
from fuzz.differential.expressions import INTEGERS
from fuzz.differential.paths import kind_of
from fuzz.differential.queries import ALL_COLUMNS, Queries
from fuzz.differential.sql import COLUMNS, Part, relation, table
from fuzz.differential.tables import TABLES, Kind, preamble

QUERIES_A_CASE = 20
DATED_QUERIES = 9  # of those, in a case that has times
ROUNDS = 3
LONG_ROUNDS = 8
FIRST_ROWS = 24
# Some rules change with the size of a table or a delta, so one case in this many has large ones.
# Another has a long history.
SPECIAL_EVERY = 12
CLOCK = "now()"
DOWNSTREAM = " TARGET_LAG = DOWNSTREAM"

_VALUES = {
    "k": "NULL 0 1 1 2 3 4 5 6".split(),
    "j": "NULL 0 1 2 3".split(),
    "n": ["NULL", *map(str, range(-2, 10))],
    "m": "NULL 0.00 0.10 1.25 1.25 -3.30 7.00 99.99".split(),
    "f": "NULL 0.0 '-0.0' 'NaN' 'inf' '-inf'".split() + "0.5 1.0 1.5 -2.25 3.0 8.0".split() * 4,
    "s": "NULL '' 'a' 'a' 'A' 'b' 'ab' 'é'".split(),
}


@dataclass(frozen=True)
class Definition:
    name: str
    query: Part
    kind: str = "DYNAMIC TABLE"  # or VIEW
    clauses: str = ""
    clock: str = CLOCK  # what stands for it in the query
    reference: str = ""  # the same for the separate DuckDB, if that cannot run the query

    def select(self) -> str:
        body = str(self.query).replace(CLOCK, self.clock)
        return body[1:-1] if self.query.construct else f"SELECT {ALL_COLUMNS} FROM {body}"

    def inputs(self) -> set[str]:
        if self.reference:
            return {"log"}
        return {str(part) for part in self.query.parts() if part.rows and not part.construct}

    def __str__(self) -> str:
        return f"CREATE {self.kind} {self.name}{self.clauses} AS {self.select()}"


@dataclass(frozen=True)
class Write:
    start: str
    rows: tuple[str, ...] = ()  # of an INSERT

    def table(self) -> str:
        return next(word for word in self.start.split() if word in TABLES)

    def __str__(self) -> str:
        return self.start + ", ".join(self.rows)


@dataclass(frozen=True)
class Refresh:
    """Refreshes a dynamic table, and compares it."""

    name: str

    def __str__(self) -> str:
        return f"REFRESH DYNAMIC TABLE {self.name}"


@dataclass(frozen=True)
class Restart:
    kills: bool

    def __str__(self) -> str:
        return f"-- {'kill' if self.kills else 'stop'} freshet here, and start it again"


Event = Definition | Write | Refresh | Restart


def script(events: list[Event], kind: Kind = Kind.PLAIN) -> str:
    return "".join(f"{statement};\n" for statement in [*preamble(kind), *events])


class Changes:
    def __init__(self, rng: Random) -> None:
        self.rng = rng
        self.written: list[str] = []
        self.ids = dict.fromkeys(TABLES, 0)
        self.key_moves = 0

    def value(self, column: str) -> str:
        chosen = self.rng.choice(_VALUES[column])
        return f"{chosen}::DOUBLE" if column == "f" else chosen

    def insert(self, name: str, count: int, replacing: bool = False) -> Write:
        rows = []
        first = self.rng.randrange(self.ids[name] + 1) if replacing else self.ids[name]
        for number in range(first, first + count):
            repeats = self.written and self.rng.random() < 0.2
            fresh = ", ".join(map(self.value, COLUMNS))
            self.written.append(self.rng.choice(self.written[-8:]) if repeats else fresh)
            rows.append(f"({number}, {self.written[-1]})")
        self.ids[name] = max(self.ids[name], first + count)
        return Write(f"INSERT INTO {name} VALUES ", tuple(rows))

    def insert_many(self, name: str, count: int) -> Write:
        first, self.ids[name] = self.ids[name], self.ids[name] + count
        values = (
            f"[{', '.join(self.value(column) for _ in range(length))}][i % {length} + 1]"
            for column, length in zip(COLUMNS, (7, 5, 23, 3, 11, 4), strict=True)
        )
        source = f"range({first}, {first + count}) AS r(i)"
        return Write(f"INSERT INTO {name} SELECT i, {', '.join(values)} FROM {source}")

    def some_rows(self, name: str) -> str:
        rng = self.rng
        key = rng.choice(INTEGERS)
        return rng.choice(
            (
                f"id = {rng.randrange(self.ids[name] + 1)}",
                f"id >= {self.ids[name] - 2}",
                f"id % 9 = {rng.randrange(9)}",
                f"{key} IS NOT DISTINCT FROM {self.value(key)}",
                f"f = {self.value('f')}",
            )
        )

    def move_watermark(self) -> list[Write]:
        """Sometimes also removes rows that it has passed."""
        insert = self.insert("log", self.rng.choice((2, 5, 9)))
        delete = Write(f"DELETE FROM log WHERE {self.some_rows('log')}")
        return [insert, delete] if self.rng.random() < 0.3 else [insert]

    def draw(self) -> Write:
        rng = self.rng
        name = rng.choice(TABLES)
        roll = rng.random() * (0.42 if name == "log" else 1)
        if roll < 0.4:
            return self.insert(name, rng.choice((1, 1, 2, 3, 6)), replacing=rng.random() < 0.3)
        if roll < 0.65:
            return Write(f"DELETE FROM {name} WHERE {self.some_rows(name)}")
        if roll < 0.66:
            return Write(f"DELETE FROM {name}")
        column = rng.choice(list(COLUMNS))
        change = f"{column} = {self.value(column)}"
        if roll < 0.72:
            self.key_moves += 1
            change = f"id = id + {1000 << self.key_moves}"
        elif roll < 0.8:
            change = rng.choice(("k = j, j = k", "n = n + 1", "k = k"))
        return Write(f"UPDATE {name} SET {change} WHERE {self.some_rows(name)}")


def draw_on_times(rng: Random, kind: Kind, bulk: bool) -> list[Definition]:
    """The definitions that read the columns which only this kind of case has."""
    if kind == Kind.PLAIN:
        return []
    dated = Dated(rng, FIRST_ROWS, bulk)
    clauses = DOWNSTREAM if rng.random() < 0.7 else ""
    drawn = [Definition("d0", dated.pass_on("d0"), clauses=clauses)]
    for name in (f"d{number}" for number in range(1, DATED_QUERIES)):
        if kind == Kind.SOURCED and rng.random() < 0.7:
            twins = draw_event_time(rng)
            query = relation(twins.construct, FIRST_ROWS * 2, twins.query)
            drawn.append(Definition(name, query, reference=twins.reference))
        else:
            drawn.append(Definition(name, dated.draw()))
    return drawn


def draw_definitions(
    rng: Random, count: int, bulk: bool, first: Sequence[Definition] = ()
) -> list[Definition]:
    """Later ones read earlier ones, which makes chains and diamonds."""
    tables = [table(name, FIRST_ROWS) for name in TABLES] * (count // 3)
    tables += [table(each.name, each.query.rows, *tables[: len(TABLES)]) for each in first]
    definitions = list(first)
    while sum(definition.kind != "VIEW" for definition in definitions) < count:
        is_view = rng.random() < 0.1
        depth = 1 if is_view else rng.choice((1, 1, 1, 2, 2, 2, 3, 3, 4, 4, 5))
        query = Queries(rng, tables, bulk).draw(min(depth, 2) if bulk else depth)
        definition = Definition(f"d{len(definitions)}", query)
        if is_view:
            definition = replace(definition, kind="VIEW")
        elif rng.random() < 0.4:
            definition = replace(definition, clauses=DOWNSTREAM)
        definitions.append(definition)
        if query.rows >= 5:
            tables.append(table(definition.name, query.rows, *tables[: len(TABLES)]))
    return definitions


def over_a_source(rng: Random, definition: Definition) -> Definition:
    """There data_timestamp is the source's and does not tell the refresh's time, so the clock is
    stopped. That in turn lets the scheduler refresh whenever it likes."""
    stopped = f"make_timestamptz({rng.randrange(10**7)}::BIGINT)"
    scheduled = definition.kind != "VIEW" and not definition.clauses and rng.random() < 0.5
    clauses = " TARGET_LAG = '2 seconds'" if scheduled else definition.clauses
    return replace(definition, clock=stopped, clauses=clauses)


def draw_case(seed: int) -> list[Event]:
    rng = Random(seed)
    changes = Changes(rng)
    bulk = seed % SPECIAL_EVERY == 0
    long = seed % SPECIAL_EVERY == SPECIAL_EVERY // 2
    rounds = LONG_ROUNDS if long else ROUNDS
    kind = kind_of(seed)
    definitions = draw_definitions(rng, QUERIES_A_CASE, bulk, draw_on_times(rng, kind, bulk))
    if kind == Kind.SOURCED:
        definitions = [over_a_source(rng, definition) for definition in definitions]
    names = [definition.name for definition in definitions if definition.kind != "VIEW"]
    fills: list[Event] = [changes.insert(name, FIRST_ROWS) for name in TABLES]
    if bulk:
        fills = [changes.insert_many(name, 400) for name in TABLES]
    early = rng.choice((0, 2, 3, 3, 3, 3, 3, 3))  # the other tables start empty
    events: list[Event] = [*fills[:early], *definitions, *fills[early:]]
    for number in range(1, rounds + 1):
        events += [changes.draw() for _ in range(rng.choice((2, 3, 4, 5, 6)))]
        if kind == Kind.SOURCED:
            events += changes.move_watermark()
        if bulk and number == rounds - 1:
            events.append(changes.insert_many(rng.choice(TABLES), 11_000))
        if rng.random() < 0.08:
            events.append(Restart(kills=rng.random() < 0.5))
        # A table that sits a round out takes several refreshes of its inputs as one change.
        may_sit_out = long and 2 < number < rounds
        chosen = [name for name in names if not may_sit_out or rng.random() < 0.5]
        events += map(Refresh, rng.sample(chosen, len(chosen)))
    return events
