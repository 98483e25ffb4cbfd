"""`freshet backup` and `restore`."""

import json
import random
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest

from support.agent import freshet
from support.cdc import assert_level, follow
from support.sources import wait_for_state
from support.wait import wait_until

KAFKA = "'connector' = 'kafka', 'properties.bootstrap.servers' = '${BROKERS}', 'format' = 'json'"
PIPELINE = f"""
CREATE TABLE events (id BIGINT, amount BIGINT) WITH ({KAFKA}, 'topic' = '${{TOPIC}}');
CREATE DYNAMIC TABLE totals TARGET_LAG = '200 ms' AS
SELECT id % 3 AS bucket, count(DISTINCT id) AS ids, sum(amount) AS amount FROM events GROUP BY ALL;
"""
PLAIN = "CREATE TABLE t (n BIGINT, padding STRING); INSERT INTO t VALUES (1, '');"
ROWS = {"Content-Type": "application/x-ndjson"}


def restore(backup, agent, *flags):
    """The report, by kind and name."""
    done = agent.cli("restore", backup, "--format", "json", *flags)
    return {(row["kind"], row["name"]): row for row in map(json.loads, done.stdout.splitlines())}


def test_a_backup_under_traffic_catches_up_exactly_once(new_agent, kafka, topic, tmp_path):
    variables = {"BROKERS": kafka.brokers, "TOPIC": topic}
    live = new_agent().start(PIPELINE, variables=variables)
    assert live.metrics().value("freshet_last_backup_timestamp_seconds") == 0
    done = threading.Event()

    def produce():
        sent = 0
        while not done.wait(0.02):
            kafka.produce(topic, [{"id": n, "amount": n % 7} for n in range(sent, sent + 200)])
            sent += 200
        return sent

    def stored():
        return live.value("SELECT count(*) FROM events")

    with ThreadPoolExecutor(1) as pool:
        producing = pool.submit(produce)
        try:
            before, began = wait_until(stored, "the first rows"), time.time()
            live.cli("backup", tmp_path / "backup")
            after = stored()
            wait_until(lambda: stored() > after, "rows after the backup")
        finally:
            done.set()
    sent = producing.result()
    live.restart()
    assert began < live.metrics().value("freshet_last_backup_timestamp_seconds") < time.time()
    live.stop()

    copy = new_agent()
    assert restore(tmp_path / "backup", copy)["source", "events"]["state"] == "ok"
    count = copy.cli("sql", "--format", "csv", "-c", "SELECT count(*) FROM events").stdout.split()
    assert before <= int(count[1]) <= after
    copy.start(PIPELINE, variables=variables)
    assert "create" not in copy.log()
    expected = [
        [b, len(range(b, sent, 3)), sum(n % 7 for n in range(b, sent, 3))] for b in range(3)
    ]
    copy.wait_for_rows("FROM totals ORDER BY bucket", expected)
    assert copy.value("SELECT count(*) FROM events") == sent
    copy.cli("verify")


def test_restore_names_what_is_ahead(new_agent, kafka, topic, tmp_path):
    busy, quiet = kafka.create_topic(), kafka.create_topic()
    script = f"""{PIPELINE} {PLAIN}
        CREATE TABLE busy (id BIGINT) WITH ({KAFKA}, 'topic' = '{busy}');
        CREATE TABLE quiet (id BIGINT) WITH ({KAFKA}, 'topic' = '{quiet}');
        CREATE JOB all_ids AS INSERT INTO busy SELECT id FROM events;
        CREATE JOB first_id AS INSERT INTO quiet SELECT id FROM events WHERE id = 1;"""
    live = new_agent().start(script, variables={"BROKERS": kafka.brokers, "TOPIC": topic})

    def move_on(number, previous):
        kafka.produce(topic, [{"id": number}])
        path = f"/v1/tables/t/rows?channel=till&sequence={number}&previous={previous}"
        assert live.http("POST", path, '{"n": 2}', ROWS).status == 200
        live.sql("REFRESH JOB all_ids; REFRESH JOB first_id")

    move_on(1, 0)
    freshet("backup", tmp_path / "backup", "--url", live.url)
    move_on(2, 1)
    live.stop()
    kafka.delete_records(topic, 2)

    copy = new_agent()
    report = restore(tmp_path / "backup", copy)
    assert {key: row["state"] for key, row in report.items()} == {
        ("source", "events"): "ahead",
        ("sink", "busy"): "ahead",
        ("sink", "quiet"): "ok",
        ("channel", "till"): "unknown",
    }
    assert "SEEK" in report["source", "events"]["detail"]
    assert "RESYNC" in report["sink", "busy"]["detail"]
    assert "up to sequence 1, stored at 20" in report["channel", "till"]["detail"]
    unasked = restore(tmp_path / "backup", new_agent(), "--offline")
    assert {key: row["state"] for key, row in unasked.items()} == dict.fromkeys(report, "unknown")

    copy.start()
    ahead = "/v1/tables/t/rows?channel=till&sequence=3&previous=2"
    assert copy.http("POST", ahead, '{"n": 3}', ROWS).status == 410
    assert len(kafka.consume(busy)) == 2


def test_restore_names_a_slot_that_is_ahead_and_moves_none(
    new_agent, postgres, tmp_path, monkeypatch
):
    def confirmed():
        slot = f"FROM pg_replication_slots WHERE slot_name = '{postgres.name}'"
        return postgres.run(f"SELECT confirmed_flush_lsn - '0/0' {slot}")[0][0]

    monkeypatch.setenv("PASSWORD", postgres.server.password)
    live = new_agent()
    follow(postgres, live, {"password": "${PASSWORD}"})
    live.stop()
    live.cli("backup", tmp_path / "backup")
    postgres.run("INSERT INTO t VALUES (3, 30)", "DELETE FROM t WHERE id = 1")
    at_backup, first = confirmed(), new_agent()
    assert restore(tmp_path / "backup", first)["source", "t"]["state"] == "ok"
    assert confirmed() == at_backup
    assert_level(postgres, first.start())
    wait_until(lambda: confirmed() > at_backup, "the slot to move on")
    first.stop()

    second = new_agent()
    line = restore(tmp_path / "backup", second)["source", "t"]
    assert line["state"] == "ahead"
    assert f"slot {postgres.name} starts at" in line["detail"]
    assert "SEEK TO SNAPSHOT" in line["detail"]
    wait_for_state(second.start(), "FAILED")
    second.sql("ALTER TABLE t SEEK TO SNAPSHOT")
    assert_level(postgres, second)


def test_the_moment_holds_while_the_file_is_rewritten_and_a_query_runs(new_agent, tmp_path):
    fill = "INSERT OVERWRITE t SELECT range + %d, md5(range::STRING) FROM range(150000)"
    live = new_agent().start(PLAIN, flags=["--threads", "1"])
    live.sql(fill % 0)
    wait_until(lambda: live.metrics().value("freshet_wal_bytes") == 0, "the first checkpoint")
    endless = "SELECT count(*) FROM t, range(100000000000000) WHERE hash(range + n) = 1"
    address = urlsplit(live.url)
    with socket.create_connection((address.hostname, address.port)) as query:
        head = f"POST /v1/sql HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(endless)}\r\n\r\n"
        query.sendall((head + endless).encode())
        live.sql("INSERT INTO t VALUES (-1, 'last')")
        held = live.http("POST", "/v1/backups").json()
    assert "another backup" in live.cli("backup", tmp_path / "second", code=1).stderr

    for shift in (1, 2):  # a change of definitions calls for a checkpoint
        live.sql(f"{fill % shift}; CREATE TABLE u AS FROM t; DROP TABLE u")
    copy = new_agent()
    copy.data.mkdir()
    with copy.database_file.open("wb") as file:
        while file.tell() < held["size"]:
            piece = live.http("GET", f"/v1/backups/{held['id']}?offset={file.tell()}")
            assert piece.status == 200, piece.text
            file.write(piece.body)
    totals = "SELECT count(*), sum(n), count(*) FILTER (padding = md5(n::STRING)) FROM t"
    assert copy.start().sql(totals) == [[150001, sum(range(150000)) - 1, 150000]]

    live.http("DELETE", f"/v1/backups/{held['id']}")
    wait_until(lambda: live.metrics().value("freshet_wal_bytes") == 0, "checkpoints to go on")
    assert live.metrics().value("freshet_last_backup_timestamp_seconds") == 0


@pytest.fixture
def backup(agent, tmp_path):
    """Taken with no agent running."""
    secret = "'properties.sasl.password' = 'swordfish', 'topic' = 't', 'role' = 'sink'"
    script = f"{PLAIN} CREATE TABLE k (n INT) WITH ({KAFKA}, {secret})"
    agent.cli("sql", "-c", script, "--set", "BROKERS=unused.invalid")
    agent.cli("backup", tmp_path / "backup")
    return tmp_path / "backup"


def test_a_backup_is_private_has_no_secret_and_overwrites_nothing(agent, backup):
    assert b"swordfish" in (agent.data / "secrets.json").read_bytes()
    assert not any(b"swordfish" in file.read_bytes() for file in backup.iterdir())
    assert backup.stat().st_mode & 0o777 == 0o700
    assert "is not empty" in agent.cli("backup", backup, code=1).stderr
    assert "never overwrites" in agent.cli("restore", backup, code=1).stderr


def flip_a_bit(folder):
    data = bytearray((folder / "freshet-store.duckdb").read_bytes())
    data[random.Random(1).randrange(len(data))] ^= 1
    (folder / "freshet-store.duckdb").write_bytes(data)


def cut_short(folder):
    with (folder / "freshet-store.duckdb").open("r+b") as file:
        file.truncate(5000)


def make_newer(folder):
    manifest = json.loads((folder / "backup.json").read_text())
    (folder / "backup.json").write_text(json.dumps(manifest | {"format": 999}))


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (flip_a_bit, "is damaged"),
        (cut_short, "ends after 5000"),
        (make_newer, "newer freshet"),
        (lambda folder: (folder / "backup.json").unlink(), "has finished writing"),
        (lambda folder: (folder / "backup.json").write_text("{"), "is damaged"),
    ],
)
def test_a_bad_backup_is_refused_and_leaves_no_database(new_agent, backup, damage, words):
    whole = {file: file.read_bytes() for file in backup.iterdir()}
    damage(backup)
    copy = new_agent()
    assert words in copy.cli("restore", backup, code=1).stderr
    assert not copy.database_file.exists()
    for file, data in whole.items():
        file.write_bytes(data)
    copy.cli("restore", backup)
    assert copy.cli("sql", "--format", "csv", "-c", "SELECT n FROM t").stdout == "n\n1\n"
