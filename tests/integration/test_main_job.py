"""The tutorial's scripts against a real broker."""

import re

import duckdb
import pytest

from support.agent import TUTORIAL
from support.events import event_messages
from support.main_job import assert_tables_reflect, tutorial_variables
from support.process import free_port
from support.prometheus import SETTINGS, promtool

EVENTS = list(event_messages(3000, per_second=10))


def test_every_refresh_after_the_first_fill_is_incremental_or_idle(agent, kafka, topic):
    agent.start(*TUTORIAL, variables=tutorial_variables(kafka, topic, "200 MILLISECONDS"))
    first_fills = agent.value("SELECT now()::VARCHAR")
    for sent in range(1000, 4000, 1000):
        kafka.produce(topic, EVENTS[sent - 1000 : sent])
        with_user = sum('"user_id":null' not in event for event in EVENTS[:sent])
        agent.wait_for_rows("SELECT sum(events)::BIGINT FROM behavior_by_minute", [[with_user]])

    history = """SELECT DISTINCT name, refresh_mode, state FROM freshet.refresh_history
                 WHERE start_time > ?::TIMESTAMPTZ AND state <> 'RUNNING' ORDER BY ALL"""
    expected = [
        [table, mode, "SUCCEED"]
        for table in ("behavior_by_minute", "clean_events")
        for mode in ("INCREMENTAL", "NO_DATA")
    ]
    agent.wait_until(lambda: len(agent.sql(history, first_fills)) >= 4, "an idle refresh")
    assert agent.sql(history, first_fills) == expected
    assert_tables_reflect(agent, EVENTS)


def test_the_metrics_pass_promtool_and_include_all_that_the_alerts_use(agent, kafka, topic):
    kafka.produce(topic, [*EVENTS, "broken"])
    agent.start(*TUTORIAL, variables=tutorial_variables(kafka, topic, "200 MILLISECONDS"))
    agent.wait_for_rows("SELECT count(*) > 0 FROM behavior_by_minute", [[True]])
    metrics = agent.metrics()
    promtool("check", "metrics", stdin=metrics.text)
    used = set(re.findall(r"freshet_\w+", (SETTINGS / "alerts.yml").read_text()))
    assert used and used <= {sample.name for sample in metrics.samples}


@pytest.mark.parametrize(
    "tampering",
    [
        "UPDATE {table} SET users = users + 1 WHERE rowid = (SELECT max(rowid) FROM {table})",
        "DELETE FROM {table} WHERE rowid = (SELECT max(rowid) FROM {table})",
        "INSERT INTO {table} SELECT * FROM {table} LIMIT 1",
    ],
    ids=["changed", "lost", "repeated"],
)
def test_verify_finds_a_row_that_was_tampered_with(agent, kafka, topic, tampering):
    kafka.produce(topic, EVENTS)
    agent.catch_up(*TUTORIAL, variables=tutorial_variables(kafka, topic))
    agent.cli("verify")

    with duckdb.connect(agent.database_file) as database:
        [(view,)] = database.execute(
            "SELECT sql FROM duckdb_views() WHERE view_name = 'behavior_by_minute'"
        ).fetchall()
        [table] = re.findall(r'__fr_store"?\."?(\w+)', view)
        assert database.execute(tampering.format(table=f"__fr_store.{table}")).fetchall() == [(1,)]

    found = agent.cli("verify", code=1)
    assert "behavior_by_minute" in found.stdout + found.stderr
    assert "2026-03-01 09:0" in found.stdout + found.stderr, "the row itself is shown"
    agent.cli("verify", "clean_events")


def test_an_unreachable_broker_is_named_and_nothing_is_lost(agent, kafka, topic):
    kafka.produce(topic, EVENTS)
    nowhere = f"127.0.0.1:{free_port()}"
    variables = tutorial_variables(kafka, topic) | {"BROKERS": nowhere}

    message = agent.catch_up(*TUTORIAL, variables=variables, code=1).stderr
    for part in ("raw_events", nowhere, "refused", "properties.bootstrap.servers"):
        assert part in message

    agent.start(*TUTORIAL, variables=variables)
    errors = "SELECT string_agg(last_error) FROM freshet.sources"
    assert nowhere in agent.wait_until(lambda: agent.value(errors), "the source's error")
    assert agent.metrics().value("freshet_source_up", table="raw_events") == 0
    assert nowhere in agent.cli("status", code=None).stdout

    agent.sql(f"ALTER TABLE raw_events SET ('properties.bootstrap.servers' = '{kafka.brokers}')")
    agent.sql("REFRESH DYNAMIC TABLE behavior_by_minute")
    assert_tables_reflect(agent, EVENTS)
