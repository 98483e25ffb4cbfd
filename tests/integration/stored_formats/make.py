"""How 1/data.tar.xz was made, by release 0.1.0. A folder that is committed is never made again.

PYTHONPATH=tests/integration python -m stored_formats.make"""

import re
import shutil
import tarfile
import tempfile
from pathlib import Path

import duckdb

from support.agent import Agent
from support.kafka import Broker, Kafka
from support.process import ROOT
from support.sources import kafka_table

HERE = Path(__file__).parent
PIPELINE = HERE / "1/pipeline.sql"
CLUSTER = "ZnJlc2hldC1mb3JtYXQtMQ"
SENT_AT = 1_767_225_600_000  # a source knows its topic by the time of the last message
FOR_EVER = {"dead-letters.retention": "36500 d"}


def fill_topics(kafka: Kafka) -> None:
    kafka.create_topic("events", partitions=2)
    kafka.produce("events", [{"n": 1}, b"\xffbroken", {"n": 2}], partition=0, timestamp=SENT_AT)
    kafka.produce("events", [{"n": 3}, {"n": "four"}], partition=1, timestamp=SENT_AT)
    kafka.create_topic("stock")
    for item, value in (("pear", {"units": 1}), ("plum", {"units": 2}), ("pear", {"units": 3})):
        kafka.produce("stock", [value], key=item, timestamp=SENT_AT)


def refresh_everything(agent: Agent) -> None:
    for (name,) in agent.sql("SELECT name FROM freshet.dynamic_tables"):
        agent.sql(f"REFRESH DYNAMIC TABLE {name}")
    for (name,) in agent.sql("SELECT name FROM freshet.jobs WHERE state <> 'STOPPED'"):
        agent.sql(f"REFRESH JOB {name}")


def write_checkpointed_part(agent: Agent, kafka: Kafka) -> None:
    # With this setting small tables bury their deleted rows, as large ones do.
    agent.start(PIPELINE, env={"FRESHET_TEST_MIRROR_BYTES": "1000000"})
    columns = "n INT, part INT METADATA FROM 'partition' VIRTUAL"
    agent.sql(kafka_table(kafka, "events", FOR_EVER, columns, "events"))
    keyed = {
        "connector": "upsert-kafka",
        "format": None,
        "key.format": "raw",
        "value.format": "json",
    }
    agent.sql(kafka_table(kafka, "stock", keyed, "item STRING PRIMARY KEY, units INT", "stock"))
    agent.wait_for_rows("SELECT count(*) FROM events", [[3]])
    agent.wait_for_rows("SELECT count(*) FROM freshet.dead_letters", [[2]])
    agent.wait_for_rows("SELECT sum(units)::INT FROM stock", [[5]])
    for statement in (
        "ALTER TABLE events SUSPEND; ALTER TABLE stock SUSPEND",
        "DELETE FROM orders WHERE id = 3; DELETE FROM numbers WHERE n = 0",
        "INSERT INTO orders VALUES (5, 3, 8.00, 'paid'); DELETE FROM numbers WHERE n = 1",
        "STOP JOB archiving",
    ):
        refresh_everything(agent)
        agent.sql(statement)
    agent.stop()


def write_logged_part(agent: Agent) -> None:
    agent.start()
    agent.sql("INSERT INTO orders VALUES (7, 1, 30.00, 'open'); DELETE FROM numbers WHERE n = 999")
    agent.sql("INSERT INTO clicks VALUES ('b', '2026-01-01 00:00:14')")
    agent.sql("INSERT INTO clicks VALUES ('a', '2026-01-01 00:00:03')")  # late
    agent.sql("EXECUTE TASK note_size")
    assert (
        agent.http("POST", "/v1/tables/pushed/rows?channel=till&sequence=17", '{"n":1}').status
        == 200
    )
    refresh_everything(agent)
    agent.sql("INSERT INTO orders VALUES (8, 9, 2.00, 'open')")  # which no dynamic table has read
    agent.kill()


def assert_no_local_path(agent: Agent) -> None:
    """Text in the database file is compressed, so its tables are searched too."""
    texts = [path.read_bytes() for path in agent.data.iterdir() if path.is_file()]
    copy = shutil.copytree(agent.data, agent.folder / "copy")
    with duckdb.connect(copy / agent.database_file.name) as database:
        for names in database.sql("SELECT schema_name, table_name FROM duckdb_tables()").fetchall():
            rows = database.sql('FROM "{}"."{}"'.format(*names)).select("COLUMNS(*)::VARCHAR")
            texts.append(repr(rows.fetchall()).encode())
    local = "|".join(re.escape(f"{path}/") for path in (tempfile.gettempdir(), ROOT, Path.home()))
    for text in texts:
        found = re.search(f"({local}).{{0,80}}".encode(), text)
        assert not found, found


def anonymous(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
    member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
    return None if re.match(r"data/(agent\.|lock)", member.name) else member


def make(work: Path) -> None:
    broker, agent = Broker(work / "kafka", cluster=CLUSTER), Agent(work / "agent")
    try:
        broker.start()
        fill_topics(broker)
        write_checkpointed_part(agent, broker)
        broker.kill()
        write_logged_part(agent)
    finally:
        broker.kill()
        agent.stop()
    assert_no_local_path(agent)
    with tarfile.open(HERE / "1/data.tar.xz", "x:xz") as archive:
        for name in ("data", "archive"):
            archive.add(agent.folder / name, name, filter=anonymous)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        make(Path(folder))
