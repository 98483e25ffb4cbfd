import os
import shutil
from contextlib import ExitStack
from itertools import count

import pytest

from support.agent import BINARY, Agent, sanitizer_flags
from support.faults import Faults, build_library
from support.flink_cluster import FlinkCluster
from support.kafka import new_broker, shared_or_new
from support.mysql import MysqlServer, has_mysql
from support.postgres import PostgresServer
from support.s3 import S3
from support.sdk import install_python_package

os.environ["FRESHET_BIN"] = str(BINARY)  # for scripts that run in another folder
# A sanitizer's own exit code is 1, which a test of a refusal would take for the refusal.
os.environ.setdefault("ASAN_OPTIONS", "exitcode=86")
os.environ.setdefault("UBSAN_OPTIONS", "exitcode=86:print_stacktrace=1")
os.environ.setdefault("TSAN_OPTIONS", "exitcode=86")


@pytest.fixture(scope="session")
def kafka(tmp_path_factory):
    """The broker that tests share."""
    with shared_or_new(tmp_path_factory.mktemp("kafka")) as broker:
        yield broker


@pytest.fixture
def own_kafka(tmp_path_factory):
    """A new cluster that this test may stop and start. It costs some seconds."""
    with new_broker(tmp_path_factory.mktemp("kafka")) as broker:
        yield broker


@pytest.fixture
def topic(kafka):
    """The name of a new topic of one partition."""
    name = kafka.create_topic()
    yield name
    if name in kafka.topics():
        kafka.delete_topic(name)


MYSQL_SERVERS = ["mariadb", "mysql"]
DATABASE_SERVERS = [*MYSQL_SERVERS, "postgres"]


@pytest.fixture(scope="session")
def database_server(tmp_path_factory):
    """Gives the server of that name, which the tests of one process take turns to use. A test may
    restart it or lose its log, and must leave its settings as they were."""
    servers = {}

    def get(name):
        if name == "mysql" and not has_mysql():
            pytest.skip("MySQL comes from conda-forge, and there is no micromamba")
        if name not in servers:
            folder = tmp_path_factory.mktemp(name)
            servers[name] = (
                PostgresServer(folder) if name == "postgres" else MysqlServer(name, folder)
            )
        if servers[name].child is None:
            servers[name].start()
        return servers[name]

    yield get
    for server in servers.values():
        server.kill()


def use_database(server, agents):
    database = server.new_database()
    yield database
    agents.close()
    if server.child is not None:
        database.drop()


@pytest.fixture(params=DATABASE_SERVERS)
def database(request, database_server, running_agents):
    """A new database on each kind of server in turn."""
    yield from use_database(database_server(request.param), running_agents)


@pytest.fixture(params=MYSQL_SERVERS)
def mysql(request, database_server, running_agents):
    """The same on MariaDB and MySQL only."""
    yield from use_database(database_server(request.param), running_agents)


@pytest.fixture
def postgres(database_server, running_agents):
    """The same on PostgreSQL only."""
    yield from use_database(database_server("postgres"), running_agents)


@pytest.fixture
def running_agents():
    with ExitStack() as ending:
        yield ending


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    if not (shutil.which("minio") or shutil.which("micromamba")):
        pytest.skip("MinIO comes from conda-forge, and there is no micromamba")
    server = S3(tmp_path_factory.mktemp("s3"))
    try:
        server.start()
        yield server
    finally:
        server.kill()


@pytest.fixture
def bucket(s3):
    """The location of a new bucket, as s3://NAME."""
    return s3.new_bucket()


@pytest.fixture(scope="session")
def flink_cluster(tmp_path_factory):
    cluster = FlinkCluster(tmp_path_factory.mktemp("flink"))
    yield cluster
    cluster.kill()


@pytest.fixture
def flink(flink_cluster, running_agents):
    """The cluster, whole and with no job. Its jobs end before the agents do: a JDBC sink that
    cannot flush as it closes takes its TaskManager down."""
    flink_cluster.start()
    yield flink_cluster
    flink_cluster.cancel_jobs()


@pytest.fixture(scope="session")
def python_sdk(tmp_path_factory):
    """The folder that pip has installed the package in."""
    base = tmp_path_factory.getbasetemp()
    shared_by_workers = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    return install_python_package(shared_by_workers / "python-sdk")


@pytest.fixture
def new_agent(tmp_path, running_agents):
    """Makes agents, not yet started. Each must end cleanly, with no sanitizer report."""
    numbers = count(1)

    def make():
        agent = Agent(tmp_path / f"agent{next(numbers)}")
        running_agents.callback(lambda: print(agent.log()[-8000:]))  # shown if the test failed
        running_agents.callback(agent.stop)
        return agent

    return make


@pytest.fixture
def agent(new_agent):
    return new_agent()


@pytest.fixture(scope="session")
def fault_library(tmp_path_factory):
    if sanitizer_flags():
        pytest.skip("a sanitizer must be the first to intercept the calls that this library does")
    return build_library(tmp_path_factory.mktemp("faults"))


@pytest.fixture
def new_faults(fault_library, tmp_path_factory):
    return lambda: Faults(fault_library, tmp_path_factory.mktemp("faults"))


@pytest.fixture
def faults(new_faults):
    """For the processes that are started with `env=faults.env`."""
    return new_faults()


@pytest.fixture
def sized(request):
    """sized(usual, long) is the first, or with --long the second."""
    return lambda usual, long: long if request.config.getoption("--long") else usual


def pytest_addoption(parser):
    parser.addoption("--long", action="store_true", help="run load tests at their full sizes")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--long"):
        config.hook.pytest_deselected(items=[i for i in items if i.get_closest_marker("slow")])
        items[:] = [item for item in items if not item.get_closest_marker("slow")]
