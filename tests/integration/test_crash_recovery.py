"""Exactly once, whenever the process dies."""

import os
import random
import time

import pytest

from support.agent import TUTORIAL
from support.events import event_messages
from support.main_job import assert_tables_reflect, tutorial_variables
from support.wait import PATIENCE_SECONDS

EVENTS, KILLS, PARTITIONS = 1_000_000, 30, 4
BURST = 1000  # messages sent at once; with a pause after each, the agent commits all the time


def broken_message(number):
    kinds = [
        '{"event_id":%d,"user_id":',
        '{"event_id":%d,"user_id":"someone"}',
        '{"event_id":%d,"event_time":"at noon"}',
        "not JSON %d",
    ]
    return kinds[number % len(kinds)] % number


def messages_stored(agent):
    return agent.value(
        "SELECT (SELECT count(*) FROM raw_events) + (SELECT count(*) FROM freshet.dead_letters)"
    )


@pytest.mark.acceptance
def test_a_million_events_survive_thirty_kills_and_a_broker_restart(agent, own_kafka):
    seed = int(os.environ.get("FRESHET_TEST_SEED") or random.randrange(10**9))
    print(f"FRESHET_TEST_SEED={seed}")
    chance = random.Random(seed)
    events = list(event_messages(EVENTS, seed=seed % 1000, per_second=1000))
    broken = [broken_message(number) for number in range(EVENTS // BURST)]
    topic = own_kafka.create_topic(partitions=PARTITIONS)
    producer = own_kafka.producer()
    sent = 0  # bursts

    def send_until(burst, pause):
        nonlocal sent
        for number in range(sent, burst):
            for message in [*events[number * BURST : (number + 1) * BURST], broken[number]]:
                producer.produce(topic, message, partition=number % PARTITIONS)
            assert producer.flush(PATIENCE_SECONDS) == 0
            sent = number + 1
            time.sleep(pause)

    agent.start(*TUTORIAL, variables=tutorial_variables(own_kafka, topic, "100 MILLISECONDS"))
    bursts_a_round = len(broken) // (KILLS + 1)
    outage = chance.randrange(5, KILLS - 5)
    seen = kills_with_work_left = 0
    for kill in range(KILLS):
        start, end = kill * bursts_a_round, (kill + 1) * bursts_a_round
        # Offsets come from the data directory, so what it showed before a kill is there after it.
        assert messages_stored(agent) >= seen
        send_until(start + 1, pause=0)
        if kill == outage:
            own_kafka.stop()
            own_kafka.start()
        if chance.random() < 0.7:  # or else the kill comes while it works off its backlog
            agent.wait_until(lambda at=start: messages_stored(agent) > at * (BURST + 1), "ingest")
            send_until(chance.randrange(start + 2, end), pause=0.02)
        seen = messages_stored(agent)
        send_until(sent + 1, pause=chance.uniform(0, 0.1))
        aggregated = agent.value("SELECT coalesce(max(event_id), -1) FROM clean_events")
        agent.kill()
        kills_with_work_left += aggregated < sent * BURST - 100

        send_until(end, pause=0)
        if chance.random() < 0.3:  # and one more, some time during recovery
            agent.restart(wait=False)
            time.sleep(chance.uniform(0, 0.4))
            agent.kill()
        agent.restart()

    assert kills_with_work_left >= KILLS // 2, "the agent was mostly idle when it was killed"
    send_until(len(broken), pause=0)
    assert sum(own_kafka.end_offsets(topic, PARTITIONS)) == len(events) + len(broken)
    agent.stop()
    agent.catch_up()
    assert_tables_reflect(agent, events, broken)
    agent.cli("verify")
