"""Honest about lag, as a real Prometheus sees it with the rules in docker/."""

import time

import pytest

from support.agent import TUTORIAL
from support.background import traffic
from support.main_job import tutorial_variables
from support.prometheus import Prometheus
from support.wait import wait_equal, wait_until

pytestmark = pytest.mark.acceptance

TOKEN = "a-token-for-the-scrape"
TARGET = 4  # twice the tutorial's interval
DYNAMIC = {"clean_events", "behavior_by_minute"}
ANY_STATE = "pending|firing"


@pytest.fixture
def prometheus(tmp_path):
    server = Prometheus(tmp_path / "prometheus")
    yield server
    server.kill()


def start_watched(agent, prometheus, kafka, topic, *more):
    variables = tutorial_variables(kafka, topic)
    agent.start(*TUTORIAL, *more, variables=variables, flags=["--token", TOKEN])
    prometheus.watch(agent, TOKEN)


def assert_stays_fresh(prometheus, seconds):
    """Waits for the alerts to clear, then watches every scrape for that long."""
    wait_equal(lambda: prometheus.alerts(ANY_STATE), set())
    time.sleep(seconds)
    window = f"freshet_freshness_seconds[{seconds}s]"
    worst = prometheus.by_table(f"max_over_time({window})")
    scrapes = prometheus.by_table(f"count_over_time({window})")
    targets = prometheus.by_table("freshet_target_lag_seconds")
    for table in DYNAMIC:
        assert targets[table] == TARGET
        assert scrapes[table] >= seconds
        assert 0 < worst[table] < TARGET


def aggregated(agent):
    return agent.value("SELECT coalesce(sum(events), 0)::BIGINT FROM behavior_by_minute")


def test_fresh_when_busy_or_idle_and_stale_while_the_broker_is_down(agent, prometheus, own_kafka):
    topic = own_kafka.create_topic(partitions=4)
    start_watched(agent, prometheus, own_kafka, topic)
    with traffic(own_kafka, topic, per_second=20_000):
        before = wait_until(lambda: aggregated(agent), "the first result")
        assert_stays_fresh(prometheus, seconds=10)
        assert aggregated(agent) > before + 20_000
    assert_stays_fresh(prometheus, seconds=10)

    own_kafka.stop()
    stopped = time.time()
    expected = {("FreshetSourceDown", "raw_events")} | {("FreshetTableStale", t) for t in DYNAMIC}
    wait_equal(prometheus.alerts, expected)
    data_times = prometheus.by_table(
        "timestamp(freshet_freshness_seconds) - freshet_freshness_seconds"
    )
    for table in DYNAMIC:
        assert data_times[table] < stopped + 1

    before = aggregated(agent)
    own_kafka.start()
    event = {"user_id": 1, "event_type": "view", "event_time": "2026-03-01 09:00:00"}
    own_kafka.produce(topic, [event])
    assert_stays_fresh(prometheus, seconds=4)
    assert aggregated(agent) == before + 1


def test_a_failing_refresh_alerts_for_its_own_chain_until_it_heals(agent, prometheus, kafka, topic):
    coupons = """
        CREATE DYNAMIC TABLE coupons TARGET_LAG = DOWNSTREAM AS
        SELECT CAST(category AS INT) AS code FROM raw_events WHERE event_type = 'coupon';
        CREATE DYNAMIC TABLE coupon_total TARGET_LAG = '4 seconds' AS
        SELECT sum(code)::BIGINT AS total FROM coupons;"""
    start_watched(agent, prometheus, kafka, topic, coupons)

    def redeem(*codes):
        kafka.produce(topic, [{"event_type": "coupon", "category": code} for code in codes])

    redeem("7")
    agent.wait_for_rows("SELECT total FROM coupon_total", [[7]])
    redeem("seven", "5")
    wait_equal(
        prometheus.alerts,
        {
            ("FreshetRefreshFailing", "coupons"),
            ("FreshetTableStale", "coupons"),
            ("FreshetTableStale", "coupon_total"),
        },
    )
    assert prometheus.by_table("freshet_freshness_seconds")["coupon_total"] > 30
    assert agent.value("SELECT total FROM coupon_total") == 7
    error = agent.value("SELECT last_error FROM freshet.dynamic_tables WHERE name = 'coupons'")
    assert "seven" in error

    agent.sql("DELETE FROM raw_events WHERE category = 'seven'")
    assert_stays_fresh(prometheus, seconds=4)
    assert agent.value("SELECT total FROM coupon_total") == 12
