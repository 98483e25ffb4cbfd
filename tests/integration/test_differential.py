"""A seeded run of the differential fuzzer, and checks that its own parts do their jobs."""

import pytest

from fuzz.differential.case import Definition, Refresh, Write, draw_case, script
from fuzz.differential.mutants import MUTANTS
from fuzz.differential.shrink import Shrinker
from fuzz.differential.sql import table
from fuzz.differential.trial import Failure, Oracle, Tally, run_case
from support.process import ROOT


@pytest.mark.acceptance
@pytest.mark.parametrize("seed", range(1, 13))
def test_random_queries_equal_a_separate_duckdb(seed):
    tally = Tally()
    failure = run_case(draw_case(seed), tally)
    assert failure is None, f"`make fuzz-queries ARGS=--seed={seed}` shrinks this"
    assert tally.counts["INCREMENTAL refreshes"] > 0
    assert tally.counts["comparisons with rows"] > 0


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
    assert mutant.path(ROOT).read_text().count(mutant.right) == 1
