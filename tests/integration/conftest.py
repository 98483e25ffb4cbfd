import os
from contextlib import ExitStack
from itertools import count
from pathlib import Path

import pytest

from support.agent import Agent
from support.kafka import Broker, Kafka

# A sanitizer's own exit code is 1, which a test of a refusal would take for the refusal.
os.environ.setdefault("ASAN_OPTIONS", "exitcode=86")
os.environ.setdefault("UBSAN_OPTIONS", "exitcode=86:print_stacktrace=1")


def run_broker(folder):
    broker = Broker(folder)
    try:
        broker.start()
        yield broker
    finally:
        broker.kill()


@pytest.fixture(scope="session")
def kafka(tmp_path_factory):
    """The broker that tests share: the one that FRESHET_TEST_KAFKA names, or else a new one."""
    if folder := os.environ.get("FRESHET_TEST_KAFKA"):
        yield Kafka(Path(folder))
    else:
        yield from run_broker(tmp_path_factory.mktemp("kafka"))


@pytest.fixture
def own_kafka(tmp_path_factory):
    """A new cluster that this test may stop and start. It costs some seconds."""
    yield from run_broker(tmp_path_factory.mktemp("kafka"))


@pytest.fixture
def topic(kafka):
    """The name of a new topic of one partition."""
    name = kafka.create_topic()
    yield name
    if name in kafka.topics():
        kafka.delete_topic(name)


@pytest.fixture
def new_agent(tmp_path):
    """Makes agents, not yet started. Each must end cleanly, with no sanitizer report."""
    numbers = count(1)
    with ExitStack() as ending:

        def make():
            agent = Agent(tmp_path / f"agent{next(numbers)}")
            ending.callback(lambda: print(agent.log()[-8000:]))  # shown if the test failed
            ending.callback(agent.stop)
            return agent

        yield make


@pytest.fixture
def agent(new_agent):
    return new_agent()


@pytest.fixture
def sized(request):
    """sized(usual, long) is the first, or with --long the second."""
    return lambda usual, long: long if request.config.getoption("--long") else usual


def pytest_addoption(parser):
    parser.addoption("--long", action="store_true", help="run load tests at their full sizes")
