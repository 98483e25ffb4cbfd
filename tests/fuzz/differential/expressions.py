"""Random expressions whose values do not depend on the order of rows.

Doubles stay multiples of a quarter, so that their sums are exact in any order, and whatever is
sensitive to order gets a total one.
"""

from collections.abc import Sequence
from random import Random

from fuzz.differential.sql import COLUMNS, Part, Text, listed, optional, text

INTEGERS = ("k", "j", "n")

MACROS = (
    "CREATE MACRO clamp(x, low := 0) AS greatest(least(x, 6), low)",
    "CREATE MACRO spread(x) AS max(x) - min(x)",
)


def _forms(integers: str, decimals: str, doubles: str, strings: str) -> dict[str, list[str]]:
    kinds = dict.fromkeys(INTEGERS, integers) | {"m": decimals, "f": doubles, "s": strings}
    return {column: [form.strip() for form in forms.split(";")] for column, forms in kinds.items()}


# {i} and {I} are integer columns, {c} a small constant, and {m}, {f} and {s} those columns.
_SCALARS = _forms(
    "{i} + {c}; {i} % 3; {i} - {I}; coalesce({i}, {I}); coalesce({i}, {c}); nullif({i}, {c});"
    "abs({i}); length({s}); greatest({i}, {I}); clamp({i}); CASE WHEN {i} > {c} THEN {I} END;"
    "{c}; NULL; 60 // nullif({i}, 0); list_sum(list_transform([{i}, {I}], lambda x: x + 1))",
    "{m} + {i}; -{m}; coalesce({m}, 0); round({m}); {i}",
    "{f} + {i}; -{f}; coalesce({f}, 0.5); {i} / 2; abs({f})",
    "upper({s}); left({s} || 'x', 6); coalesce({s}, ''); {i}::VARCHAR; nullif({s}, 'a')",
)

_CONDITIONS = (
    "{i} > {c}; {i} <= {c}; {i} <> {c}; {i} <> {I}; {i} <= {I}; {i} IS NOT NULL; {i} % 2 = 0;"
    "{i} IS DISTINCT FROM {c}; {i} IN (0, 1, 2, {c}); {i} BETWEEN 1 AND 5; {m} < 3; {f} >= 0;"
    "{s} <> 'a'; {s} LIKE '%a%'; coalesce({i}, 0) < 5; {i} IS NULL OR {I} > {c};"
    "{clock}"
).split(";")

# A case is over too soon for rows to age, so most of these go by the clock's last digits. Those
# jump both ways between any two refreshes.
_CLOCK_TESTS = (
    "now() > TIMESTAMPTZ '2000-01-01' + to_years(({i} % 2)::INT * 500)",
    "{i} >= epoch_us(now()) % 5",
    "to_timestamp({i}) < make_timestamptz(epoch_us(now()) % 7000000)",
    "{i} BETWEEN epoch_us(now()) % 3 AND epoch_ms(now()) % 9",
    "{i} <> epoch_us(now()) % 4",
    "({i} + epoch_us(now())) % 3 > 0",
)

# A * marks where FILTER and OVER go.
_TOTALS = _forms(
    "count(*)*; count({i})*; count({s})*; sum({i})*; min({i})*; max({i})*; count(DISTINCT {i})*;"
    "sum(DISTINCT {i})*; count(DISTINCT {s})*",
    "sum({m})*; min({m})*; max({m})*; sum(DISTINCT {m})*",
    "sum({f})*; min({f})*; max({f})*; round(avg({i})* * 4 + 0.0123) / 4;"
    "round(avg({f})* * 4 + 0.0123) / 4; round(avg({m})* * 4 + 0.0123) / 4",
    "min({s})*; max({s})*",
)
_HOLISTIC = _forms(
    "quantile_disc({i}, 0.25)*; bit_xor({i})*; bool_or({i} > {c})*; count_if({i} > {c})*;"
    "arg_max({i}, ({I}, {i}))*; first({i} ORDER BY {I}, {i})*; list({i} ORDER BY {i})*[2]",
    "quantile_disc({m}, 0.5)*; arg_min({m}, ({i}, {m}))*",
    "median({i})*; quantile_cont({i}, 0.25)*; round(stddev_pop({i})* * 4 + 0.0123) / 4",
    "left(string_agg({s}, '' ORDER BY {i}, {s})*, 6); last({s} ORDER BY {s})*",
)
# An estimate is compared through its bounds: a count within half of the true one, plus one, and a
# median between the least value and the greatest.
_GROUP_ONLY = (
    "abs(approx_count_distinct({i}) - count(DISTINCT {i})) <= count(DISTINCT {i}) / 2 + 1",
    "approx_quantile({i}, 0.5) BETWEEN min({i}) AND max({i})",
    "spread({i})",
)


def _pick_columns(rng: Random, aliases: Sequence[str]) -> dict[str, object]:
    def column(name: str) -> str:
        return f"{rng.choice(aliases)}.{name}"

    integers = {key: column(rng.choice(INTEGERS)) for key in "iI"}
    return {"c": rng.randrange(5), **integers, **{name: column(name) for name in "mfs"}}


def fill(rng: Random, form: str, aliases: Sequence[str]) -> str:
    return form.strip().format(**_pick_columns(rng, aliases))


def typed(column: str, value: Text, simpler: Text | None = None) -> Part:
    plain = f"NULL::{COLUMNS[column]}" if simpler is None else simpler
    return text("CAST(", value, f" AS {COLUMNS[column]})", simpler=plain)


def scalar(rng: Random, column: str, aliases: Sequence[str], plain: float = 0.7) -> Text:
    """A value for `column`, of its type."""
    same = f"{aliases[0]}.{column}"
    if rng.random() >= plain:
        return typed(column, fill(rng, rng.choice(_SCALARS[column]), aliases), same)
    source = rng.choice(INTEGERS) if column in INTEGERS and rng.random() < 0.15 else column
    return f"{rng.choice(aliases)}.{source}"


def condition(rng: Random, aliases: Sequence[str]) -> Part:
    form = rng.choice(_CONDITIONS).replace("{clock}", rng.choice(_CLOCK_TESTS))
    first = f"({fill(rng, form, aliases)})"
    if rng.random() < 0.8:
        return text(first)
    word = rng.choice(("AND", "OR", "OR NOT"))
    return text("(", first, f" {word} ", condition(rng, aliases), ")", simpler=first)


def maybe_where(rng: Random, aliases: Sequence[str], chance: float = 0.25) -> Text:
    return optional(" WHERE ", condition(rng, aliases)) if rng.random() < chance else ""


def aggregate(rng: Random, column: str, alias: str, holistic: bool, over: Text = "") -> Part:
    """An aggregate for `column`, or with `over` a window function."""
    if holistic and not over and column in INTEGERS and rng.random() < 0.15:
        return typed(column, fill(rng, rng.choice(_GROUP_ONLY), [alias]))
    forms = _HOLISTIC if holistic and rng.random() < 0.5 else _TOTALS
    call, _, rest = fill(rng, rng.choice(forms[column]), [alias]).partition(")*")
    only = optional(" FILTER (WHERE ", condition(rng, [alias]), ")") if rng.random() < 0.15 else ""
    return typed(
        column,
        text(
            "(" if rest.startswith("[") else "",
            call,
            ")",
            only,
            over,
            ")" if rest.startswith("[") else "",
            rest,
        ),
    )


def sort_key(rng: Random, value: str) -> str:
    return value + rng.choice(("", "", " DESC", " NULLS FIRST", " DESC NULLS FIRST"))


def total_order(rng: Random, alias: str) -> str:
    """Only rows that are equal in every column tie."""
    columns = rng.sample(list(COLUMNS), len(COLUMNS))
    return ", ".join(sort_key(rng, f"{alias}.{column}") for column in columns)


def select_list(values: dict[str, Text]) -> Part:
    return listed([text(values[column], f" AS {column}") for column in COLUMNS])


def projection(rng: Random, aliases: Sequence[str], plain: float = 0.85, **given: Text) -> Part:
    return select_list({column: scalar(rng, column, aliases, plain) for column in COLUMNS} | given)
