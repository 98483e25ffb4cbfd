"""The hive and clickzetta dialects give Spark's answers, which `make oracle-spark` records."""

import re
from decimal import Decimal

import pytest

from oracle.spark.cases import DIALECTS, expressions, recorded_answers, statements
from support.agent import SqlError

ANSWERS = recorded_answers()
EXPRESSIONS_A_QUERY = 50
ORDERED = re.compile(r"ORDER BY[^)]*$")


def same(ours, theirs, kind):
    if ours is None or theirs is None:
        return ours is theirs
    if isinstance(theirs, list):
        return len(ours) == len(theirs) and all(map(same, ours, theirs, [kind] * len(ours)))
    if isinstance(theirs, dict):
        return ours.keys() == theirs.keys() and all(same(ours[k], theirs[k], kind) for k in theirs)
    if kind.startswith("decimal"):
        return Decimal(str(ours)) == Decimal(theirs)
    if kind in ("double", "float"):
        return not isinstance(ours, bool) and float(ours) == pytest.approx(
            float(theirs), rel=1e-12, nan_ok=True
        )
    if kind == "timestamp":
        return ours.replace("T", " ") == (theirs.rstrip("0") if "." in theirs else theirs)
    return ours == theirs and isinstance(ours, bool) == isinstance(theirs, bool)


def differs(rows, sql):
    answer = ANSWERS[sql]
    theirs = answer["rows"]
    if not ORDERED.search(sql):
        rows, theirs = (
            sorted(each, key=lambda row: list(map(str, row))) for each in (rows, theirs)
        )
    matches = len(rows) == len(theirs) and all(
        same(*cell)
        for pair in zip(rows, theirs, strict=True)
        for cell in zip(*pair, answer["types"], strict=True)
    )
    return [] if matches else [f"{sql}: Spark has {theirs}, and we have {rows}"]


def select_at_once(agent, columns):
    return agent.sql(f"SELECT {columns}")


def select_by_refresh(agent, columns):
    agent.sql("DELETE FROM one")
    agent.sql(
        "CREATE OR REPLACE DYNAMIC TABLE answers REFRESH_MODE = INCREMENTAL"
        f" AS SELECT {columns} FROM one"
    )
    return agent.sql("INSERT INTO one VALUES (1); REFRESH DYNAMIC TABLE answers; FROM answers")


def wrong_expressions(agent, select, batch):
    try:
        [row] = select(agent, ", ".join(f"{sql} AS c{n}" for n, sql in enumerate(batch)))
    except SqlError as error:
        if len(batch) == 1:
            return [f"{batch[0]}: {error.message}"]
        alone = [wrong for sql in batch for wrong in wrong_expressions(agent, select, [sql])]
        return alone or [error.message]
    return [wrong for sql, cell in zip(batch, row, strict=True) for wrong in differs([[cell]], sql)]


@pytest.mark.parametrize(
    ("dialect", "select"),
    [
        ("hive", select_at_once),
        ("clickzetta", select_at_once),
        pytest.param("clickzetta", select_by_refresh, marks=pytest.mark.acceptance),
    ],
)
def test_expressions_give_sparks_answers(agent, dialect, select):
    agent.start("CREATE TABLE one (n INT)", flags=["--dialect", dialect])
    texts = [each.sql for each in expressions() if dialect in each.dialects]
    assert len(texts) > 300
    wrong = []
    for start in range(0, len(texts), EXPRESSIONS_A_QUERY):
        wrong += wrong_expressions(agent, select, texts[start : start + EXPRESSIONS_A_QUERY])
    assert not wrong, "\n".join(wrong)


def load_tables(agent, dialect):
    agent.start(flags=["--dialect", dialect])
    for table in statements("tables.sql"):
        agent.sql(f"CREATE TABLE {table}")


@pytest.mark.parametrize("dialect", DIALECTS)
def test_queries_give_sparks_answers(agent, dialect):
    load_tables(agent, dialect)
    wrong = []
    for query in statements("queries.sql"):
        try:
            wrong += differs(agent.sql(query), query)
        except SqlError as error:
            wrong.append(f"{query}: {error.message}")
    assert not wrong, "\n".join(wrong)


def test_queries_refresh_incrementally(agent):
    load_tables(agent, "clickzetta")
    agent.sql("ALTER TABLE orders RENAME TO later")
    agent.sql("CREATE TABLE orders AS SELECT * FROM later WHERE id > 2")
    agent.sql(
        "INSERT INTO orders SELECT id + 10, shop, amount, tags, counts, note, body FROM later"
    )
    queries = [query for query in statements("queries.sql") if not ORDERED.search(query)]
    assert len(queries) > 30
    for number, query in enumerate(queries):
        agent.sql(f"CREATE DYNAMIC TABLE d{number} AS {query}")
    # A window or a list over a whole table is FULL in any dialect.
    full = agent.sql(
        "SELECT refresh_mode_reason FROM freshet.dynamic_tables WHERE refresh_mode <> 'INCREMENTAL'"
    )
    assert all(re.search("without (PARTITION|GROUP) BY", reason) for [reason] in full), full
    agent.sql("INSERT OVERWRITE TABLE orders SELECT * FROM later")
    for number, query in enumerate(queries):
        agent.sql(f"REFRESH DYNAMIC TABLE d{number}")
        assert not differs(agent.sql(f"SELECT * FROM d{number}"), query)
