"""Random queries over the whole grammar that freshet keeps incremental."""

from collections.abc import Callable, Sequence
from random import Random

from fuzz.differential.expressions import (
    INTEGERS,
    aggregate,
    condition,
    fill,
    maybe_where,
    projection,
    scalar,
    select_list,
    sort_key,
    total_order,
    typed,
)
from fuzz.differential.sql import COLUMNS, Part, Text, listed, optional, relation, text

MOST_ROWS = 600  # by the guess in Part.rows; a bigger result only makes the run slower
ALL_COLUMNS = ", ".join(COLUMNS)

_FRAMES = (
    "ROWS UNBOUNDED PRECEDING",
    "ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING",
    "ROWS BETWEEN 2 PRECEDING AND 1 PRECEDING",
    "ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING EXCLUDE CURRENT ROW",
)
_PEER_FRAMES = (
    "",
    "RANGE BETWEEN 2 PRECEDING AND 1 FOLLOWING",
    "GROUPS BETWEEN 1 PRECEDING AND CURRENT ROW EXCLUDE GROUP",
)


class Queries:
    def __init__(self, rng: Random, tables: Sequence[Part], bulk: bool) -> None:
        """With `bulk` the tables are large, so operators that pair rows are left out."""
        self.rng, self.tables = rng, tables
        self.operators: dict[Callable[[Part, int], Part], float] = {
            self.project: 10,
            self.group: 14,
            self.grouping_sets: 3,
            self.distinct: 3,
            self.distinct_on: 3,
            self.join: 22,
            self.self_join: 3,
            self.asof_join: 2,
            self.lateral: 4,
            self.unnest: 4,
            self.window: 8,
            self.top_per_key: 4,
            self.limit: 4,
            self.subquery: 14,
            self.set_operation: 10,
            self.recursion: 0.3,
        }
        if bulk:
            for pairing in (self.join, self.self_join, self.lateral, self.subquery, self.window):
                del self.operators[pairing]

    def draw(self, depth: int) -> Part:
        """A relation whose operators nest `depth` deep."""
        if depth == 0:
            return self.rng.choice(self.tables)
        inner = self.draw(depth - 1)
        while True:
            [operator] = self.rng.choices(list(self.operators), list(self.operators.values()))
            drawn = operator(inner, depth)
            if drawn.rows <= MOST_ROWS:
                return drawn

    def beside(self, depth: int) -> Part:
        """A second input, which is mostly shallow."""
        return self.draw(min(self.rng.choice((0, 0, 0, 0, 1, 1, 2)), depth - 1))

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def keys(self, most: int = 2) -> list[str]:
        return self.rng.sample(list("kkjjsnfm"), 8)[: self.rng.randint(1, most)]

    def key_list(self, alias: str) -> str:
        return ", ".join(f"{alias}.{key}" for key in dict.fromkeys(self.keys()))

    def link(self, left: str, right: str) -> Part:
        """A condition between two relations: mostly an equality, and sometimes more."""
        rng = self.rng
        key = self.keys(1)[0]
        other = rng.choice(INTEGERS) if key in INTEGERS and self.chance(0.3) else key
        forms = ["{} = {}"] * 12 + ["{} IS NOT DISTINCT FROM {}"] * 2 + ["{} < {}", "{} >= {}"]
        if key in INTEGERS:
            forms += ["{} + 1 = {}", "{} = {} % 3", "coalesce({}, 0) = coalesce({}, 0)"]
            forms += ["{0} BETWEEN {1} - 1 AND {1}", "abs({} - {}) < 1"]
        first = rng.choice(forms).format(f"{left}.{key}", f"{right}.{other}")
        if self.chance(0.65):
            return text(first)
        more = self.link(left, right) if self.chance(0.4) else condition(rng, [left, right])
        return text("(", first, " OR " if self.chance(0.1) else " AND ", more, ")", simpler=first)

    def select(self, construct: str, rows: float, inner: Part, *rest: Text, **given: Text) -> Part:
        values = projection(self.rng, "a", **given)  # type: ignore[arg-type]
        return relation(construct, rows, "SELECT ", values, " FROM ", inner, " a", *rest)

    def project(self, inner: Part, _depth: int) -> Part:
        values = projection(self.rng, "a", 0.5)
        where = maybe_where(self.rng, "a", 0.7)
        return relation("project", inner.rows, "SELECT ", values, " FROM ", inner, " a", where)

    def totals(self, alias: str, keys: Sequence[str] = ()) -> dict[str, Text]:
        # Without keys, a median or the like reads everything again, which tests no delta rule.
        holistic = self.chance(0.35 if keys or alias == "q" else 0.1)
        return {
            column: f"{alias}.{column}"
            if column in keys
            else aggregate(self.rng, column, alias, holistic)
            for column in COLUMNS
        }

    def having(self) -> Text:
        forms = ("count(*) > 1", "sum({i}) > {c}", "min({i}) < 4", "count(DISTINCT {i}) <> 2")
        test = fill(self.rng, self.rng.choice(forms), "a")
        return optional(f" HAVING {test}") if self.chance(0.25) else ""

    def group(self, inner: Part, _depth: int) -> Part:
        keys = [] if self.chance(0.12) else list(dict.fromkeys(self.keys()))
        values = self.totals("a", keys)
        for key in keys:
            if self.chance(0.2):
                values[key] = str(scalar(self.rng, key, "a", 0))
        by = ", ".join(str(list(COLUMNS).index(key) + 1) for key in keys)
        rest = (maybe_where(self.rng, "a"), f" GROUP BY {by}" if keys else "", self.having())
        rows = min(inner.rows, 7 ** len(keys))
        return relation("group", rows, "SELECT ", select_list(values), " FROM ", inner, " a", *rest)

    def grouping_sets(self, inner: Part, _depth: int) -> Part:
        values = self.totals("a", "ks")
        if self.chance(0.5):
            values["j"] = typed("j", "grouping(a.k, a.s)")
        sets = ("ROLLUP (a.k, a.s)", "CUBE (a.s, a.k)", "GROUPING SETS ((a.k), (a.s), (a.k))")
        by = f" a GROUP BY {self.rng.choice(sets)}"
        pieces = ("SELECT ", select_list(values), " FROM ", inner, by, self.having())
        return relation("grouping sets", 40, *pieces)

    def distinct(self, inner: Part, _depth: int) -> Part:
        kept = self.keys(4)
        values = select_list({c: f"a.{c}" if c in kept else typed(c, "NULL") for c in COLUMNS})
        return relation("distinct", inner.rows, "SELECT DISTINCT ", values, " FROM ", inner, " a")

    def distinct_on(self, inner: Part, _depth: int) -> Part:
        start = f"SELECT DISTINCT ON ({self.key_list('a')}) {ALL_COLUMNS} FROM "
        order = f" a ORDER BY {total_order(self.rng, 'a')}"
        return relation("distinct on", min(inner.rows, 20), start, inner, order)

    def joined(self, left: Part, right: Part, *before: Text) -> Part:
        rng = self.rng
        kind = rng.choice(["INNER"] * 5 + ["LEFT"] * 4 + "RIGHT FULL FULL SEMI ANTI CROSS".split())
        sides = "a" if kind in ("SEMI", "ANTI") else "ab"
        rows = left.rows if sides == "a" else max(left.rows * right.rows / 5, left.rows)
        given: dict[str, Text] = {}
        on: Text = text(" ON ", self.link("a", "b"))
        if kind == "CROSS":
            on, rows = "", left.rows * right.rows
        elif self.chance(0.15):
            on, given = " USING (k)", {"k": "k"}
        values = select_list(
            {column: scalar(rng, column, sides, 0.85) for column in COLUMNS} | given
        )
        pieces = (" FROM ", left, f" a {kind} JOIN ", right, " b", on, maybe_where(rng, sides))
        return relation(f"{kind.lower()} join", rows, *before, "SELECT ", values, *pieces)

    def join(self, inner: Part, depth: int) -> Part:
        return self.joined(*self.rng.sample([inner, self.beside(depth)], 2))

    def self_join(self, inner: Part, _depth: int) -> Part:
        name = Part(("shared",), rows=inner.rows)
        return self.joined(name, name, "WITH shared AS (FROM ", inner, ") ")

    def asof_join(self, inner: Part, depth: int) -> Part:
        left, right = self.rng.sample([inner, self.beside(depth)], 2)
        one_each = f"SELECT DISTINCT ON (k, n) {ALL_COLUMNS} FROM "
        kind = self.rng.choice(("", "LEFT "))
        on = f"a.n {self.rng.choice(('>=', '>', '<='))} b.n"
        pieces = (
            " FROM ",
            left,
            f" a ASOF {kind}JOIN (",
            one_each,
            right,
            " q ORDER BY ALL) b ON ",
        )
        same_key = optional("a.k = b.k AND ")
        values = projection(self.rng, "ab")
        return relation("asof join", left.rows, "SELECT ", values, *pieces, same_key, on)

    def lateral(self, inner: Part, depth: int) -> Part:
        rng = self.rng
        left, right = rng.sample([inner, self.beside(depth)], 2)
        matches = text(" FROM ", right, " q WHERE ", self.link("a", "q"))
        top = f" ORDER BY {total_order(rng, 'q')} LIMIT 2"
        body, rows = rng.choice(
            (
                (text(select_list(self.totals("q")), matches), 1.0),
                (text(select_list({c: f"q.{c}" for c in COLUMNS}), matches, top), 2.0),
                (text(projection(rng, "qa"), matches), max(right.rows / 5, 1)),
            )
        )
        kind = rng.choice(("INNER", "LEFT"))
        pieces = (" FROM ", left, f" a {kind} JOIN LATERAL (SELECT ", body, ") b ON true")
        return relation("lateral", left.rows * rows, "SELECT ", projection(rng, "ab"), *pieces)

    def unnest(self, inner: Part, _depth: int) -> Part:
        lists = ("[{i}, {I}]", "range({i} % 3)", "CASE WHEN {i} > 2 THEN [{I}, {I}] END")
        values = fill(self.rng, self.rng.choice(lists), "a")
        source = self.rng.choice(
            (
                "",
                f", UNNEST({values}) AS e(x)",
                f" LEFT JOIN UNNEST({values}) AS e(x) ON true",
                f", UNNEST({values}) WITH ORDINALITY AS e(y, x)",
                ", range(a.k % 3) AS e(x)",
            )
        )
        given = {self.rng.choice(INTEGERS): "e.x" if source else f"unnest({values})"}
        return self.select("unnest", inner.rows * 2, inner, source, **given)

    def partition(self) -> Text:
        return "" if self.chance(0.04) else optional(f"PARTITION BY {self.key_list('a')} ")

    def window_by_peers(self, column: str) -> Part:
        rng = self.rng
        order = f"ORDER BY {sort_key(rng, 'a.' + rng.choice(INTEGERS))}"
        if column in INTEGERS and self.chance(0.3):
            function = rng.choice(("rank()", "dense_rank()"))
            return typed(column, text(f"{function} OVER (", self.partition(), order, ")"))
        frame = "" if self.chance(0.3) else f"{order} {rng.choice(_PEER_FRAMES)}"
        over = text(" OVER (", self.partition(), frame, ")")
        return aggregate(rng, column, "a", self.chance(0.2), over)

    def window_by_rows(self, column: str) -> Part:
        rng = self.rng
        framed = f" OVER (w {rng.choice(_FRAMES)})"
        if self.chance(0.4):
            return aggregate(rng, column, "a", False, framed)
        calls = [f"lag(a.{column}) OVER w", f"lead(a.{column}, 2) OVER w"]
        calls += [
            f"last_value(a.{column} IGNORE NULLS){framed}",
            f"nth_value(a.{column}, 2){framed}",
        ]
        if column in INTEGERS:
            calls += ["row_number() OVER w", "ntile(3) OVER w"]
        return typed(column, rng.choice(calls))

    def window(self, inner: Part, _depth: int) -> Part:
        columns = self.rng.sample(list(COLUMNS), self.rng.randint(1, 3))
        given: dict[str, Text] = {column: self.window_by_peers(column) for column in columns}
        # Equal rows may swap places between two sorts, so only one call may tell them apart.
        if self.chance(0.6):
            given[columns[0]] = self.window_by_rows(columns[0])
        named = text(" WINDOW w AS (", self.partition(), f"ORDER BY {total_order(self.rng, 'a')})")
        return self.select("window", inner.rows, inner, maybe_where(self.rng, "a"), named, **given)

    def top_per_key(self, inner: Part, _depth: int) -> Part:
        rng = self.rng
        function, order = rng.choice(
            (("row_number", total_order(rng, "a")), ("rank", sort_key(rng, "a.n")))
        )
        test = rng.choice(("= 1", "<= 2", "< 4", "> 1"))
        call = text(f" QUALIFY {function}() OVER (", self.partition(), f"ORDER BY {order}) {test}")
        return self.select("qualify", inner.rows / 2, inner, call)

    def limit(self, inner: Part, _depth: int) -> Part:
        count = self.rng.choice((1, 3, 5, 12))
        offset = optional(" OFFSET 2") if self.chance(0.3) else ""
        order = f" ORDER BY {total_order(self.rng, 'a')} LIMIT {count}"
        return self.select("limit", count, inner, maybe_where(self.rng, "a"), order, offset)

    def subquery_source(self, rows: Part, correlated: bool) -> Part:
        if not correlated:
            return text(" FROM ", rows, " q", maybe_where(self.rng, "q", 0.7))
        deeper: Text = ""
        if self.chance(0.1):
            tests = listed([self.link("q", "r"), self.link("a", "r")], " AND ")
            deeper = optional(" AND EXISTS (FROM ", self.draw(0), " r WHERE ", tests, ")")
        return text(" FROM ", rows, " q WHERE ", self.link("a", "q"), deeper)

    def subquery_test(self, rows: Part) -> Part:
        rng = self.rng
        value, column = f"a.{rng.choice(INTEGERS)}", rng.choice(INTEGERS)
        source = self.subquery_source(rows, self.chance(0.4))
        kind = rng.choice(("EXISTS", "EXISTS", "IN", "IN", "ANY", "scalar"))
        if kind == "EXISTS":
            source = self.subquery_source(rows, self.chance(0.9))
            return text(rng.choice(("", "NOT ")), "EXISTS (SELECT 1", source, ")")
        if kind == "scalar":
            return text(f"{value} <= (SELECT ", aggregate(rng, column, "q", False), source, ")")
        words = ("IN", "NOT IN") if kind == "IN" else ("> ANY", "<= ALL", "<> ALL")
        return text(f"{value} {rng.choice(words)} (SELECT q.{column}", source, ")")

    def subquery_value(self, rows: Part, column: str) -> Part:
        source = self.subquery_source(rows, self.chance(0.8))
        if column in INTEGERS and self.chance(0.3):
            return typed(column, self.subquery_test(rows))
        if self.chance(0.25):
            order = f" ORDER BY {total_order(self.rng, 'q')} LIMIT 1)"
            return typed(column, text(f"(SELECT q.{column}", source, order))
        total = aggregate(self.rng, column, "q", self.chance(0.2))
        return typed(column, text("(SELECT ", total, source, ")"))

    def subquery(self, inner: Part, depth: int) -> Part:
        outer, rows = inner, self.beside(depth)
        if self.chance(0.3):
            outer, rows = rows, outer
        if self.chance(0.4):
            column = self.rng.choice(list(COLUMNS))
            given = {column: self.subquery_value(rows, column)}
            return self.select("scalar subquery", outer.rows, outer, **given)
        either = optional(" OR ", condition(self.rng, "a")) if self.chance(0.2) else ""
        test = self.subquery_test(rows)
        return self.select("subquery filter", outer.rows, outer, " WHERE ", test, either)

    def set_operation(self, inner: Part, depth: int) -> Part:
        rng = self.rng
        word = rng.choice(("UNION", "UNION", "INTERSECT", "EXCEPT"))
        word += rng.choice(("", " ALL"))
        # Rows that agree in all six columns are rare, so most operations compare fewer.
        kept = list(COLUMNS) if word == "UNION ALL" or self.chance(0.2) else self.keys(2)
        values = select_list({c: f"a.{c}" if c in kept else typed(c, "NULL") for c in COLUMNS})
        sides = [inner, *(self.beside(depth) for _ in range(1 + self.chance(0.15)))]
        rng.shuffle(sides)
        selects: list[Text] = [
            text("SELECT ", values, " FROM ", side, " a", maybe_where(rng, "a")) for side in sides
        ]
        rows = sum(side.rows for side in sides) if "UNION" in word else sides[0].rows
        return relation(word.lower(), rows, listed(selects, f" {word} "))

    def recursion(self, inner: Part, _depth: int) -> Part:
        step = "SELECT k + 2, j, n, m, f, s FROM climb WHERE k BETWEEN 0 AND 3"
        start = f"WITH RECURSIVE climb AS (SELECT {ALL_COLUMNS} FROM "
        return relation("recursion", inner.rows * 2, start, inner, f" a UNION {step}) FROM climb")
