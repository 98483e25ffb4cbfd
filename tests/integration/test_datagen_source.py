"""Made-up rows."""

import time

from support.sources import raw_table, stored, wait_for_state
from support.wait import wait_until

SEQUENCE = {"connector": "datagen", "fields.n.kind": "sequence", "fields.n.start": 1}


def test_values_keep_to_their_options(agent):
    columns = """n INT, small TINYINT, price DECIMAL(5, 2), ratio DOUBLE, code STRING, note STRING,
        maybe BOOLEAN, seen TIMESTAMP_LTZ(3), tags ARRAY<INT>, counts MAP<STRING, BIGINT>,
        place ROW<x INT, day DATE>, twice AS 2 * n"""
    fields = {
        "n.end": 2000, "price.min": 1.5, "price.max": 1.52, "ratio.min": -1, "ratio.max": 1,
        "code.length": 4, "note.length": 3, "note.var-len": "true", "maybe.null-rate": 0.5,
        "seen.max-past": "1 h", "tags.length": 2, "tags.element.min": 7, "tags.element.max": 7,
        "place.x.min": 1, "place.x.max": 3,
    }  # fmt: skip
    agent.start(
        raw_table(columns, {**SEQUENCE, **{f"fields.{key}": v for key, v in fields.items()}})
    )
    wait_for_state(agent, "FINISHED")
    facts = [
        "count(*) = 2000 AND count(DISTINCT n) = 2000 AND sum(twice) = 2000 * 2001",
        "min(small) < -100 AND max(small) > 100",
        "min(price) = 1.50 AND max(price) = 1.52",
        "min(ratio) BETWEEN -1 AND -0.9 AND max(ratio) BETWEEN 0.9 AND 1",
        "bool_and(length(code) = 4) AND min(length(note)) = 1 AND max(length(note)) = 3",
        "count(maybe) BETWEEN 800 AND 1200 AND count(DISTINCT maybe) = 2",
        "max(seen) <= now()",
        "min(seen) BETWEEN now() - INTERVAL 70 MINUTE AND now() - INTERVAL 50 MINUTE",
        "bool_and(tags = [7, 7] AND cardinality(counts) = 3)",
        "min(place.x) = 1 AND max(place.x) = 3 AND min(place.day) >= current_date - 1",
    ]
    for fact in facts:
        assert agent.value(f"SELECT {fact} FROM t"), fact


def test_a_sequence_survives_a_kill_and_keeps_its_rate(agent):
    began = time.monotonic()
    agent.start(
        script := raw_table(
            "n INT",
            {**SEQUENCE, "fields.n.end": 9999, "number-of-rows": 3000, "rows-per-second": 1500},
        )
    )
    wait_until(lambda: agent.value("SELECT count(*) FROM t"), "rows")
    agent.kill()
    agent.catch_up(script)
    assert time.monotonic() - began > 1.9
    assert stored(agent, "SELECT count(*), count(DISTINCT n), min(n), max(n) FROM t") == [
        "3000,3000,1,3000"
    ]


def test_a_refresh_runs_a_source_that_no_agent_is_running(agent):
    table = raw_table("n INT", {**SEQUENCE, "fields.n.end": 100})
    agent.cli("sql", "-c", f"{table} CREATE DYNAMIC TABLE d AS SELECT sum(n) AS s FROM t")
    assert stored(agent, "REFRESH DYNAMIC TABLE d; SELECT s FROM d")[-1] == "5050"
