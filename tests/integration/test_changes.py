"""GET /v1/tables/{name}/changes."""

import json
from urllib.request import urlopen

from support.wait import PATIENCE_SECONDS

PIPELINE = """
CREATE TABLE t (k INT PRIMARY KEY, v STRING);
CREATE DYNAMIC TABLE total TARGET_LAG = '100 milliseconds' AS SELECT count(*) AS n FROM t;
CREATE VIEW shown AS FROM t;
INSERT INTO t VALUES (1, 'a'), (2, 'b');
INSERT INTO t VALUES (1, 'c');
DELETE FROM t WHERE k = 2;
"""


def ask(agent, query, table="t"):
    return agent.http("GET", f"/v1/tables/{table}/changes?follow=false&{query}")


def lines_of(reply):
    assert reply.status == 200, reply.text
    return [json.loads(line) for line in reply.text.splitlines()]


def brief(line):
    return (line["change"], *line["row"].values()) if "row" in line else line.get("version")


def test_changes_come_by_version_with_a_cursor_after_each(agent):
    agent.start(PIPELINE)
    columns, *lines = lines_of(ask(agent, "since=0"))
    assert columns == {
        "columns": [{"name": "k", "type": "INTEGER"}, {"name": "v", "type": "VARCHAR"}]
    }
    first = [("INSERT", 1, "a"), ("INSERT", 2, "b"), 1]
    later = [("UPDATE_BEFORE", 1, "a"), ("UPDATE_AFTER", 1, "c"), 2, ("DELETE", 2, "b"), 3]
    assert [brief(line) for line in lines] == first + later
    cursor = lines[2]["cursor"]
    for query, expected in [
        (f"since={cursor}", later),
        ("since=1&snapshot=true", first + later),
        ("snapshot=true", [("INSERT", 1, "c"), 3]),
        ("", [3]),
    ]:
        assert [brief(line) for line in lines_of(ask(agent, query))[1:]] == expected

    for query, table, status, words in [
        ("since=4", "t", 410, "version 4 of t is not held"),
        ("since=x", "t", 400, "since cannot be"),
        ("sinse=1", "t", 400, "no parameter"),
        ("", "shown", 400, "is a view"),
        ("", "totl", 404, "Did you mean total?"),
        (f"since={cursor}", "total", 410, "replaced or restored"),
    ]:
        reply = ask(agent, query, table)
        assert reply.status == status and words in reply.text, reply.text

    agent.sql("CREATE OR REPLACE TABLE t (k INT, v STRING); INSERT INTO t VALUES (9, 'z')")
    assert ask(agent, f"since={cursor}").status == 410


def test_a_version_that_is_purged_is_gone_and_a_large_one_is_whole(agent):
    agent.start("""
        CREATE TABLE t (rowid INT) WITH ('time-travel' = '0');
        INSERT INTO t FROM range(20000);
        DELETE FROM t WHERE rowid >= 17000;""")
    agent.wait_until(lambda: ask(agent, "since=1").status == 410, "the purge")
    *changes, end = lines_of(ask(agent, "snapshot=true"))[1:]
    assert sorted(change["row"]["rowid"] for change in changes) == list(range(17000))
    assert end["version"] == 2


def test_a_stream_follows_its_table_until_that_or_the_agent_ends(agent):
    agent.start(PIPELINE + "REFRESH DYNAMIC TABLE total;")

    def follow(table):
        stream = urlopen(f"{agent.url}/v1/tables/{table}/changes", timeout=PATIENCE_SECONDS)
        lines = (line for line in map(json.loads, stream) if "cursor" not in line)
        assert "columns" in next(lines)
        return stream, lines

    (first, of_total), (second, of_t) = follow("total"), follow("main.t")
    with first, second:
        agent.sql("ALTER TABLE t ADD COLUMN extra INT; INSERT INTO t VALUES (5, 'e', 6)")
        assert [brief(next(of_total)) for _ in range(2)] == [("DELETE", 1), ("INSERT", 2)]
        assert [column["name"] for column in next(of_t)["columns"]] == ["k", "v", "extra"]
        assert brief(next(of_t)) == ("INSERT", 5, "e", 6)
        agent.sql("DROP DYNAMIC TABLE total")
        assert [line["error"]["message"] for line in of_total] == ["total has been dropped"]
        agent.stop()
        assert [line["error"]["code"] for line in of_t] == ["unavailable"]
