"""Streaming scripts and Nexmark give Flink's answers, which `make oracle-streams` records."""

import json
from collections import defaultdict

import pytest

from oracle.streams.cases import Stage, all_cases, recorded_answers, summary
from support.wait import wait_equal

ANSWERS = recorded_answers()
ANSWERED = [name for name, answer in ANSWERS.items() if "refused" not in answer]


@pytest.fixture(scope="module")
def stage(kafka, tmp_path_factory):
    return Stage(kafka, tmp_path_factory.mktemp("stage"))


def run_to_the_end(agent, stage, name):
    case = all_cases()[name]
    flags = ["--dialect", "flink"]
    done = agent.catch_up(case.script, variables=stage.prepare(case), flags=flags)
    assert "FULL" not in done.stderr and "recomputed" not in done.stderr
    return stage.result(case)


def flinks_answer(name):
    return {key: value for key, value in ANSWERS[name].items() if key != "script"}


def events_of(stage, kind):
    return [event[kind] for event in map(json.loads, stage.nexmark_events) if kind in event]


def test_the_record_is_of_these_scripts():
    recorded = {name: answer["script"] for name, answer in ANSWERS.items()}
    assert recorded == {name: case.fingerprint() for name, case in all_cases().items()}
    assert set(ANSWERS) - set(ANSWERED) == {"q6", "q13"}


@pytest.mark.acceptance
@pytest.mark.parametrize("name", [name for name in ANSWERED if name != "q12"])
def test_a_script_gives_flinks_answer(agent, stage, name):
    assert summary(run_to_the_end(agent, stage, name)) == flinks_answer(name)


@pytest.mark.acceptance
def test_windows_of_processing_time_give_flinks_totals(agent, stage):
    case = all_cases()["q12"]
    agent.start(case.script, variables=stage.prepare(case), flags=["--dialect", "flink"])
    wait_equal(lambda: summary(stage.result(case)), flinks_answer("q12"))


@pytest.mark.acceptance
def test_q6_which_flink_refuses(agent, stage):
    rows = run_to_the_end(agent, stage, "q6")
    bids, sales, expected = defaultdict(list), defaultdict(list), []
    for bid in events_of(stage, "bid"):
        bids[bid["auction"]].append(bid)
    for sale in sorted(events_of(stage, "auction"), key=lambda a: (a["expires"], a["id"])):
        in_time = [
            bid["price"]
            for bid in bids[sale["id"]]
            if sale["dateTime"] <= bid["dateTime"] <= sale["expires"]
        ]
        if in_time:
            sales[sale["seller"]].append(max(in_time))
            last = sales[sale["seller"]][-10:]
            expected.append((sale["seller"], sale["id"], sum(last) // len(last)))
    assert len(expected) > 100
    assert sorted(tuple(row.values()) for row in rows) == sorted(expected)


@pytest.mark.acceptance
def test_q13_which_flink_refuses(agent, stage):
    rows = run_to_the_end(agent, stage, "q13")
    expected = [
        (bid["auction"], bid["price"], f"label-{bid['auction'] % 10_000}")
        for bid in events_of(stage, "bid")
    ]
    assert sorted((row["auction"], row["price"], row["label"]) for row in rows) == sorted(expected)
