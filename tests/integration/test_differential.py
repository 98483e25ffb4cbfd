"""A seeded run of the differential fuzzer, and checks that its own parts do their jobs."""

from collections import Counter

import pytest

from fuzz.differential.case import Definition, Refresh, Write, draw_case, script
from fuzz.differential.ledger import Entry, Ledger, Tally
from fuzz.differential.mutants import MUTANTS
from fuzz.differential.oracle import Oracle
from fuzz.differential.paths import environment, kind_of
from fuzz.differential.shrink import Shrinker
from fuzz.differential.sql import Part, table
from fuzz.differential.tables import Kind
from fuzz.differential.trial import Failure, run_case
from support.process import ROOT


@pytest.mark.acceptance
@pytest.mark.parametrize("seed", (1, 2, 3, 4, 5, 6, 12))
def test_random_queries_equal_a_separate_duckdb(seed):
    tally = Tally()
    failure = run_case(draw_case(seed), tally, environment(seed), kind_of(seed))
    assert failure is None, f"`make fuzz-queries ARGS=--seed={seed}` shrinks this"
    assert tally.counts["INCREMENTAL refreshes"] > 0
    assert tally.counts["comparisons with rows"] > 0
    assert (tally.counts["rows read from a source"] > 0) == (kind_of(seed) == Kind.SOURCED)


@pytest.mark.parametrize("path", range(5))
def test_keys_that_are_equal_but_look_different_meet_on_every_path(agent, path):
    agent.start(
        """CREATE TABLE a (f DOUBLE, i INTERVAL); CREATE TABLE b (f DOUBLE, i INTERVAL);
        INSERT INTO a VALUES ('-0.0', '30 days'), (1, '1 day');
        CREATE DYNAMIC TABLE by_zero AS SELECT count(*) AS n FROM a JOIN b USING (f);
        CREATE DYNAMIC TABLE by_month AS SELECT count(*) AS n FROM a JOIN b USING (i);""",
        env=environment(path),
    )
    agent.sql("INSERT INTO b VALUES (0, '1 month')")
    for name in ("by_zero", "by_month"):
        assert agent.sql(f"REFRESH DYNAMIC TABLE {name}; FROM {name}") == [[1]]


def test_a_lost_change_is_a_mismatch(monkeypatch):
    events = [
        Definition("d0", table("plain", 1)),
        Write("INSERT INTO plain VALUES ", ("(1, 1, 1, 1, 1, 'NaN', 'a')",)),
        Refresh("d0"),
    ]
    assert run_case(events) is None
    monkeypatch.setattr(Oracle, "write", lambda oracle, write: None)
    failure = run_case(events)
    assert (failure.kind, failure.at) == ("mismatch", 2)
    assert "only in freshet: 1 of (1, 1, 1, Decimal('1.00'), 'NaN', 'a')" in failure.details


def test_a_clock_that_stands_still_is_a_mismatch(monkeypatch):
    shown = "SELECT k, j, n, m, f, s FROM ", table("plain", 1), " WHERE k > epoch_us(now()) % 1000"
    events = [
        Write("INSERT INTO plain SELECT i, i, 1, 1, 1, 1, 'a' FROM range(1001) r(i)"),
        Definition("d0", Part(("(", *shown, ")"), rows=1, construct="project")),
        *[Refresh("d0")] * 4,
    ]
    tally = Tally()
    assert run_case(events, tally) is None
    assert tally.counts["comparisons that the clock changed"] >= 3
    set_clock = Oracle.set_clock
    monkeypatch.setattr(Oracle, "set_clock", lambda oracle, _: set_clock(oracle, 0))
    assert run_case(events).kind == "mismatch"


def test_a_ledger_survives_a_kill_and_remembers_failures(tmp_path):
    def entry(seed, failure=None):
        return Entry(seed, "abc", 2.0, failure, Tally(Counter(queries=20), recomputed=Counter(x=1)))

    path = tmp_path / "ledger.jsonl"
    first = Ledger(path)
    for each in (entry(1), entry(2, "mismatch: d0"), entry(3, "mismatch: d1")):
        first.add(each)
    with path.open("a") as file:
        file.write('{"seed":4,"comm')
    Ledger(path).add(entry(2))
    ledger = Ledger(path)
    assert (list(ledger.latest), ledger.queries) == ([1, 2, 3], 40)
    assert ledger.summary().splitlines()[-4:] == [
        "commit abc: 40 queries, 95.00% incremental, 0.100 CPU s each",
        "Seeds that failed once and pass now: 2",
        "Seed 3 fails at abc: mismatch: d1",
        "2 cases passed, 1 failed",
    ]


def test_shrinking_keeps_only_what_the_failure_needs():
    def fails_on_a_window_after_a_delete(events):
        deleted = False
        windows = {e.name for e in events if isinstance(e, Definition) and " OVER " in str(e)}
        for at, event in enumerate(events):
            deleted = deleted or str(event).startswith("DELETE")
            if deleted and isinstance(event, Refresh) and event.name in windows:
                return Failure("mismatch", at, "")
        return None

    events = draw_case(1)
    failure = fails_on_a_window_after_a_delete(events)
    shrunk, _ = Shrinker(events, failure, fails_on_a_window_after_a_delete, 60).shrink()
    assert [type(event) for event in shrunk] == [Definition, Write, Refresh]
    assert shrunk[0].query.depth() == 1
    assert len(script(shrunk)) < len(script(events)) / 10


@pytest.mark.parametrize("mutant", MUTANTS, ids=lambda mutant: mutant.fault)
def test_each_mutant_still_fits_the_source(mutant):
    path, broken = mutant.apply(ROOT)
    assert broken != path.read_text()
