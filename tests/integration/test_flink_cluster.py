"""Translated pipelines on a real cluster, which loses a TaskManager, end as they do here."""

import json
import re
import secrets
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.agent import TUTORIAL, freshet
from support.events import event_messages
from support.flink_cluster import FlinkJob
from support.main_job import assert_tables_reflect, tutorial_variables
from support.process import free_port
from support.shop import SCRIPTS, Shop
from support.wait import wait_equal, wait_until

pytestmark = pytest.mark.slow

TOKEN = "the-port's-password"


def setting(variables):
    return [word for name, value in variables.items() for word in ("--set", f"{name}={value}")]


def submit(flink, *arguments):
    done = freshet(
        "flink", *arguments, "--submit", flink.gateway_url, "--format", "json", timeout=1800
    )
    assert TOKEN not in done.stdout + done.stderr
    job = FlinkJob(flink, re.search(r"\b[0-9a-f]{32}\b", done.stdout)[0])
    assert json.dumps(job.ask()["name"]) in done.stdout
    return job


def serve(agent, kafka, sink, tables, arguments):
    """Starts the agent on the --serve script. Returns the arguments, with those of the sink."""
    prefix = f"r{secrets.token_hex(4)}_"
    arguments = [*arguments, "--sink", sink, "--prefix", prefix]
    if sink == "jdbc":
        address = f"127.0.0.1:{free_port()}"
        arguments += ["--jdbc-url", f"jdbc:postgresql://{address}/freshet"]
        for option in ("username=flink", f"password={TOKEN}", "sink.buffer-flush.max-rows=2000"):
            arguments += ["--sink-option", option]
        flags = ["--pg", address, "--token", TOKEN]
    else:
        for table in tables:
            kafka.create_topic(prefix + table, partitions=2)
        arguments, flags = [*arguments, "--brokers", kafka.brokers], []
    agent.start(freshet("flink", *arguments, "--serve").stdout, flags=flags)
    return arguments


def assert_same(here, served, tables):
    """`here` must have caught up."""

    def rows(agent, table):
        return Counter(map(tuple, agent.sql(f"FROM {table}")))

    for table in tables:
        wanted = rows(here, table)

        def differences(table=table, wanted=wanted):
            time.sleep(1)
            found = rows(served, table)
            return {"missing": list(wanted - found)[:5], "extra": list(found - wanted)[:5]}

        wait_equal(differences, {"missing": [], "extra": []}, 300)
        print(f"{table}: {wanted.total()} equal rows")


@pytest.mark.parametrize("sink", ["upsert-kafka", "jdbc"])
def test_the_tutorial(flink, new_agent, kafka, sink):
    tables, topic = ("clean_events", "behavior_by_minute"), kafka.create_topic(partitions=2)
    variables, events = tutorial_variables(kafka, topic), list(event_messages(9000, per_second=30))
    # Each minute has events in each third, so every group needs the state from before the kill.
    before, during, after = (events[start::3] for start in range(3))
    here, served = new_agent().start(*TUTORIAL, variables=variables), new_agent()
    arguments = serve(served, kafka, sink, tables, [*TUTORIAL, *setting(variables)])
    if sink == "jdbc":
        job = submit(flink, *arguments)
    else:
        job = flink.run_in_client(freshet("flink", *arguments).stdout)

    def assert_in_step():
        here.sql("REFRESH DYNAMIC TABLE behavior_by_minute")
        job.wait_for_checkpoint(may_fail=bool(job.restored()))
        assert_same(here, served, tables)

    def trickle():
        for start in range(0, len(during), 150):
            kafka.produce(topic, during[start : start + 150])
            time.sleep(0.5)

    kafka.produce(topic, before)
    assert_in_step()
    job.wait_for_checkpoint()
    for partition, end in enumerate(kafka.end_offsets(topic, 2)):
        kafka.delete_records(topic, end, partition)  # so that it cannot start over
    with ThreadPoolExecutor() as pool:
        sending = pool.submit(trickle)
        time.sleep(3)
        print("went back to checkpoint", job.lose_task_manager())
        sending.result()
    kafka.produce(topic, after)
    assert_in_step()
    assert_tables_reflect(here, events)


def through_kafka(kafka, folder):
    """The shop's tables as topics, and the script with which freshet fills those from its own."""
    text, relay = (SCRIPTS / "0_sources.sql").read_text(), ""
    sources = folder / "0_topics.sql"
    with sources.open("w") as file:
        for name, columns in re.findall(r"CREATE TABLE (\w+) (.*?) WITH \(", text, re.DOTALL):
            definition = f"""{columns} WITH (
                'connector' = 'upsert-kafka', 'topic' = '{kafka.create_topic(partitions=2)}',
                'properties.bootstrap.servers' = '{kafka.brokers}',
                'key.format' = 'json', 'value.format' = 'json');\n"""
            file.write(f"CREATE TABLE {name} {definition}")
            relay += f"CREATE TABLE {name}_topic {definition}"
            relay += f"INSERT INTO {name}_topic SELECT * FROM {name};\n"
    return sources, relay


@pytest.mark.parametrize("mysql", ["mariadb"], indirect=True)
def test_the_warehouse(new_agent, kafka, mysql, flink, tmp_path):
    """Flink CDC 3.5 does not run on Flink 2, so the shop's changes reach it through Kafka."""
    tables, shop = ("order_items", "gmv"), Shop(mysql, tmp_path / "tpch", 0.003)
    sources, dynamic_tables = SCRIPTS / "0_sources.sql", SCRIPTS / "dynamic_tables.sql"
    theirs, relay = through_kafka(kafka, tmp_path)
    here, served = new_agent(), new_agent()
    here.start(sources, dynamic_tables, relay, variables=shop.variables())
    arguments = [theirs, dynamic_tables, *setting(shop.variables())]
    job = submit(flink, *serve(served, kafka, "upsert-kafka", tables, arguments))

    def trade_on():
        goal = shop.transactions + 150
        wait_until(lambda: shop.transactions > goal, "more trade")

    def assert_in_step():
        expected = shop.gmv()
        assert len(expected) > 150
        wait_equal(lambda: sorted(here.sql("FROM gmv")), expected, 300)
        job.wait_for_checkpoint(may_fail=bool(job.restored()))
        assert_same(here, served, tables)

    assert_in_step()
    job.wait_for_checkpoint()
    with ThreadPoolExecutor() as pool, shop.trading():
        trade_on()
        losing = pool.submit(job.lose_task_manager)
        trade_on()
        mysql.run((SCRIPTS / "source_correction.sql").read_text())
        trade_on()
    print("went back to checkpoint", losing.result())
    with shop.trading():
        trade_on()
    assert_in_step()
    assert not any(name.isascii() for [name] in served.sql("SELECT nation_name FROM gmv"))


def test_what_a_real_gateway_refuses_comes_back_short(flink, tmp_path):
    script = tmp_path / "pipeline.sql"
    script.write_text("""
        CREATE TABLE t (n INT) WITH ('connector' = 'datagen', 'rows-per-second' = '1');
        CREATE DYNAMIC TABLE counts TARGET_LAG = '1 minute' AS
        SELECT n, count(*) AS c FROM t GROUP BY n;""")
    arguments = ["flink", script, "--sink", "jdbc", "--sink-option", "username=flink"]
    arguments += ["--jdbc-url", f"jdbc:postgresql://127.0.0.1:{free_port()}/freshet"]
    arguments += ["--sink-option", f"password={TOKEN}", "--sink-option", "sink.max-retries=pear"]
    said = freshet(*arguments, "--submit", flink.gateway_url, code=1, timeout=1800).stderr
    print(said)
    assert "Flink refused EXECUTE STATEMENT SET" in said and "pear" in said
    assert len(said) < 600 and "password" not in said
    assert "not the JobManager's" in freshet(*arguments, "--submit", flink.rest_url, code=1).stderr
    assert flink.live_jobs() == []
