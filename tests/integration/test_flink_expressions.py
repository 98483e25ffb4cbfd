"""The flink dialect gives Flink's answers, which `make oracle-expressions` records."""

import json
import math
import re
from datetime import datetime, time
from decimal import Decimal
from pathlib import Path

import pytest

from oracle.expressions.cases import all_cases, recorded_answers, views
from support.agent import SqlError

ANSWERS = recorded_answers()
CASES = all_cases()
EXPRESSIONS = [case for case in CASES if not case.is_query and case.topic != "values"]
QUERIES = [case for case in CASES if case.is_query]
TOPICS = sorted({case.topic for case in EXPRESSIONS})
DIFFERENCES = Path(__file__).parents[2] / "docs" / "flink-differences.md"
CASES_A_QUERY = 30

OUR_TYPES = {
    r"(VAR)?CHAR\(\d+\)|STRING": "VARCHAR",
    r"(VAR)?BINARY\(\d+\)|BYTES": "BLOB",
    r"\bINT\b": "INTEGER",
    r"TIMESTAMP_LTZ\(\d\)": "TIMESTAMP WITH TIME ZONE",
    r"TIMESTAMP\([0-6]\)": "TIMESTAMP",
    r"TIMESTAMP\([7-9]\)": "TIMESTAMP_NS",
    r"TIME\(\d\)": "TIME",
    r", (?=\d)": ",",
}


def listed_differences():
    """The first cell of each row of the page's tables, and what it says that each system gives."""
    rows = re.findall(r"^\| `(.*?)` \| (.*?) \| (.*?) \|", DIFFERENCES.read_text(), re.M)
    return {sql.replace("\\|", "|"): (flinks, ours) for sql, flinks, ours in rows}


def our_type(flinks):
    for pattern, ours in OUR_TYPES.items():
        flinks = re.sub(pattern, ours, flinks)
    return flinks


def inner_types(kind):
    parts, depth = [""], 0
    for char in kind[kind.index("<") + 1 : -1]:
        depth += (char in "<(") - (char in ">)")
        if char == "," and depth == 0:
            parts.append("")
        else:
            parts[-1] += char
    return [re.sub(r"^ ?(`.*?` )?", "", part) for part in parts]


def comparable(value, kind, ours):
    """One form for our JSON and the record's."""
    if value is None:
        return None
    if "<" in kind:
        inner = inner_types(kind) + ["INT"] * kind.startswith("MULTISET")
        if kind.startswith("ARRAY"):
            return [comparable(item, inner[0], ours) for item in value]
        if kind.startswith("ROW"):
            fields = value.values() if isinstance(value, dict) else value
            return [comparable(*each, ours) for each in zip(fields, inner, strict=True)]
        pairs = value.items() if ours else value
        return {str(key): comparable(item, inner[1], ours) for key, item in pairs}
    if kind in ("DOUBLE", "FLOAT"):
        number = float(value)
        return str(number) if math.isnan(number) else f"{number:.{6 if kind == 'FLOAT' else 14}e}"
    if kind.endswith("INT") or kind.startswith("DECIMAL"):
        return Decimal(str(value))
    if kind.startswith("TIMESTAMP"):
        return datetime.fromisoformat(value), re.search(r"(\.\d{6}(\d*?)0*)?$", value)[2] or ""
    if ours and ("BINARY" in kind or kind == "BYTES"):
        return value.encode().decode("unicode_escape").encode("latin-1").hex()
    if kind.startswith("TIME"):
        return time.fromisoformat(value)
    return value


def run(agent, zone, query):
    """The types of a query's columns, their names, and its rows."""
    script = f"SET 'table.local-time-zone' = '{zone}'; {query}"
    reply = agent.http("POST", "/v1/sql", script, agent.as_owner())
    if reply.status != 200:
        raise SqlError(reply)
    result = reply.json()
    columns = result["columns"]
    return [each["type"] for each in columns], [each["name"] for each in columns], result["rows"]


def answers_of(case):
    """Where Flink's constants and columns disagree, either will do."""
    record = ANSWERS[case.zone, case.text]
    return [record[form] for form in ("constants", "columns") if form in record]


def agrees(ours, flinks):
    if "error" in ours or "error" in flinks:
        return "error" in ours and "error" in flinks
    kind = flinks["type"]
    if "<" not in kind and ours["type"] != our_type(kind):
        return False
    return comparable(ours["value"], kind, True) == comparable(flinks["value"], kind, False)


def evaluate(agent, zone, texts, ask):
    """Our answer to each; a query that fails is halved until the cause stands alone."""
    try:
        items = ", ".join(f"{text} AS c{number}" for number, text in enumerate(texts))
        types, _, [row] = ask(agent, zone, items)
        return [{"type": kind, "value": value} for kind, value in zip(types, row, strict=True)]
    except SqlError as error:
        if len(texts) == 1:
            return [{"error": error.message}]
    half = len(texts) // 2
    return evaluate(agent, zone, texts[:half], ask) + evaluate(agent, zone, texts[half:], ask)


def batches(cases):
    listed = listed_differences()
    for zone in {case.zone for case in cases}:
        together = []
        for case in (case for case in cases if case.zone == zone):
            if case.written() in listed or "error" in answers_of(case)[-1]:
                yield zone, [case]
            else:
                together.append(case)
        for start in range(0, len(together), CASES_A_QUERY):
            yield zone, together[start : start + CASES_A_QUERY]


def check(agent, cases, write, ask):
    """Only cases that the docs list may differ from Flink. Returns our answers to those."""
    differing = {}
    for zone, batch in batches(cases):
        answers = evaluate(agent, zone, [case.written(write) for case in batch], ask)
        for case, ours in zip(batch, answers, strict=True):
            if not any(agrees(ours, flinks) for flinks in answers_of(case)):
                differing[case] = ours
    listed = listed_differences()
    unlisted = [
        f"{case.text}: Flink has {answers_of(case)[-1]}, and we have {ours}"
        for case, ours in differing.items()
        if case.written() not in listed
    ]
    assert not unlisted, "\n".join(unlisted)
    return differing


def shown(answer):
    if "error" in answer:
        return "an error"
    value = answer["value"]
    if value is None:
        return "NULL"
    return f"`{json.dumps(value) if isinstance(value, bool | list) else value}`"


def store_values(agent, cases):
    """Makes a row of the marked values, in Flink's types. Returns what names their columns."""
    values = list(dict.fromkeys(value for case in cases for value in case.values))
    types = {
        case.text[1:-1]: answers_of(case)[-1]["type"] for case in CASES if case.topic == "values"
    }
    columns = ", ".join(f"v{number} {types[value]}" for number, value in enumerate(values))
    agent.sql(f"CREATE TABLE operands ({columns})")
    agent.sql(f"INSERT INTO operands SELECT {', '.join(values)}")
    return lambda value: f"v{values.index(value)}"


@pytest.fixture
def flink(agent):
    return agent.start(flags=["--dialect", "flink"])


def test_the_record_is_of_these_cases():
    assert list(ANSWERS) == list(dict.fromkeys((case.zone, case.text) for case in CASES))
    assert len(EXPRESSIONS) > 900
    assert set(listed_differences()) <= {case.written() for case in CASES}


@pytest.mark.acceptance
@pytest.mark.parametrize("topic", TOPICS)
def test_constants_give_flinks_answers(flink, topic):
    cases = [case for case in EXPRESSIONS if case.topic == topic]
    check(flink, cases, str, lambda agent, zone, items: run(agent, zone, f"SELECT {items}"))


@pytest.mark.parametrize("topic", TOPICS)
def test_columns_give_flinks_answers(flink, topic):
    def ask(agent, zone, items):
        return run(agent, zone, f"SELECT {items} FROM operands")

    cases = [case for case in EXPRESSIONS if case.topic == topic]
    differing = check(flink, cases, store_values(flink, cases), ask)
    found = {
        case.written(): (shown(answers_of(case)[-1]), shown(ours))
        for case, ours in differing.items()
    }
    texts = {case.written() for case in cases}
    assert found == {sql: row for sql, row in listed_differences().items() if sql in texts}


def same_rows(case, types, rows):
    [flinks] = answers_of(case)
    kind = f"ROW<{', '.join(flinks['types'])}>"
    ours, theirs = (
        sorted(str(comparable(row, kind, mine)) for row in each)
        for each, mine in ((rows, True), (flinks["rows"], False))
    )
    return ours == theirs and all(
        "<" in wanted or given == our_type(wanted)
        for given, wanted in zip(types, flinks["types"], strict=True)
    )


def test_queries_give_flinks_answers(flink):
    for view in views():
        flink.sql(view.replace("CREATE VIEW", "CREATE TABLE"))
    listed = listed_differences()
    for case in QUERIES:
        [flinks] = answers_of(case)
        try:
            types, names, rows = run(flink, case.zone, case.text)
            ours = {"value": rows[0][0]}
        except SqlError as error:
            ours = {"error": error.message}
        if case.text in listed:
            assert (shown({"value": flinks["rows"][0][0]}), shown(ours)) == listed[case.text]
        else:
            assert "error" not in ours, case.text
            assert names == flinks["names"] and same_rows(case, types, rows), (case.text, rows)


@pytest.mark.acceptance
def test_dynamic_tables_give_flinks_answers(flink):
    """The compiler prints a query anew, and every translation must stay incremental."""
    listed = listed_differences()
    cases = [
        case
        for case in EXPRESSIONS
        if case.written() not in listed
        and "error" not in answers_of(case)[-1]
        and not re.search(r"RAND|UUID|CURRENT_|NOW\(|LOCALTIME|UNIX_TIMESTAMP\(\)", case.text)
    ]
    write = store_values(flink, cases)

    def ask(agent, zone, items):
        table = f"result REFRESH_MODE = INCREMENTAL AS SELECT {items} FROM operands"
        return run(agent, zone, f"CREATE OR REPLACE DYNAMIC TABLE {table}; FROM result")

    check(flink, cases, write, ask)


@pytest.mark.acceptance
def test_queries_refresh_to_flinks_answers(flink):
    flink.sql(views()[0].replace("CREATE VIEW samples", "CREATE TABLE arriving"))
    flink.sql("CREATE TABLE samples AS SELECT * FROM arriving WHERE id = 1")
    for view in views()[1:]:
        flink.sql(view.replace("CREATE VIEW", "CREATE TABLE"))
    cases = [case for case in QUERIES if case.text not in listed_differences()]
    for number, case in enumerate(cases):
        flink.sql(f"CREATE DYNAMIC TABLE d{number} AS {case.text}")
    flink.sql("INSERT INTO samples SELECT * FROM arriving WHERE id > 1 ORDER BY id")
    for number, case in enumerate(cases):
        types, _, rows = run(flink, case.zone, f"REFRESH DYNAMIC TABLE d{number}; FROM d{number}")
        assert same_rows(case, types, rows), (case.text, rows)
    full = flink.sql("SELECT name FROM freshet.dynamic_tables WHERE refresh_mode = 'FULL'")
    assert all(
        "PERCENTILE" in cases[int(name[1:])].text or "VALUES" in cases[int(name[1:])].text
        for [name] in full
    ), full
