"""docs/tutorial.md, followed command by command, and the demo that runs it."""

import io
import json
import os
import re
import shlex
import subprocess
from datetime import datetime

import fastavro
import pytest
from confluent_kafka import Consumer, TopicPartition

from support.agent import BINARY, freshet
from support.process import ROOT, Process, free_port
from support.terminal import Terminal

PAGE = (ROOT / "docs/tutorial.md").read_text()
BLOCKS = re.findall(r"^```(\w+)\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL)
COMMANDS = [
    command
    for language, text in BLOCKS
    if language == "sh"
    for command in re.split(r"\n(?=\S)", text.strip())
]


def without_comments(sql):
    return re.sub(r"(?m)^--.*\n", "", sql)


def test_the_page_shows_the_files_as_they_are():
    shown = [text for language, text in BLOCKS if language == "sql"]
    files = [without_comments(path.read_text()) for path in (ROOT / "sql/tutorial").glob("*.sql")]
    assert sorted(shown) == sorted(files)


@pytest.mark.parametrize("log", ["1_log.sql", "1_log_without_kafka.sql"])
def test_every_command_of_the_page_works(agent, kafka, topic, tmp_path, log):
    env = os.environ | {
        "PATH": f"{BINARY.parent}:{os.environ['PATH']}",
        "FRESHET_DATA": str(agent.data),
        "BROKERS": kafka.brokers,
        "TOPIC": topic,
        "INTERVAL": "2 SECONDS",
    }
    traffic = Process(tmp_path / "traffic.log")
    printed = {}
    try:
        for command in COMMANDS:
            words = shlex.split(command.replace("localhost:9092", kafka.brokers), comments=True)
            if words[:2] == ["freshet", "run"]:
                if words[2].endswith(log):
                    agent.start(ROOT / words[2], env=env)
            elif "--traffic-only" in words:
                if log == "1_log.sql":
                    traffic.spawn([BINARY, *words[1:], "--topic", topic])
            else:
                if "4_freshness.sql" in command:
                    wait_for_incremental_refreshes(agent)
                    agent.cli("verify")
                command = command.replace("http://127.0.0.1:8470", agent.url)
                assert "localhost" not in command
                shell = ["bash", "-o", "pipefail", "-c", command]
                done = subprocess.run(shell, cwd=ROOT, env=env, capture_output=True, text=True)
                fails = "# fails" in command
                assert done.returncode == fails, f"{command}\n{done.stderr}"
                printed[command] = done.stdout + done.stderr
    finally:
        traffic.kill()

    def output_with(words):
        return next(text for command, text in printed.items() if words in command)

    assert "incremental refresh not supported" in output_with("# fails")
    assert re.search(r"behavior_by_minute +\| ACTIVE +\| +[\d.]+ \| +4", output_with("4_freshness"))
    assert 'freshet_freshness_seconds{table="behavior_by_minute"}' in output_with("/metrics")
    left = agent.http("GET", "/v1/status").json()
    assert (left["tables"], left["tasks"]) == ([], [])


def wait_for_incremental_refreshes(agent):
    history = """SELECT refresh_mode, state, rows_inserted > 0 FROM freshet.refresh_history
                 WHERE name = 'behavior_by_minute' AND state <> 'RUNNING' ORDER BY start_time"""
    agent.wait_until(lambda: ["INCREMENTAL", "SUCCEED", True] in agent.sql(history), "a refresh")
    assert {mode for mode, _, _ in agent.sql(history)[1:]} <= {"INCREMENTAL", "NO_DATA"}


@pytest.mark.parametrize("messages", ["json", "avro"])
def test_the_demo_in_a_pipe(tmp_path, messages):
    flags = ["--duration", "1s", "--http", "0", "--messages", messages]
    done = freshet("demo", *flags, cwd=tmp_path, env={"TMPDIR": str(tmp_path)})
    assert "\x1b" not in done.stdout
    assert re.search(r"clean_events +OK.*\nbehavior_by_minute +OK", done.stdout)
    counts = re.search(r"(\S+) messages sent; (\S+) rows and (\S+) dead letters", done.stdout)
    sent, rows, dead = (int(count.replace(",", "")) for count in counts.groups())
    assert sent == rows + dead
    assert rows > 0
    assert abs(dead - sent / 500) <= 1
    assert "To keep it running" in done.stdout
    assert (done.stderr, list(tmp_path.iterdir())) == ("", [])


def test_the_demo_on_a_terminal_ends_on_ctrl_c_and_keeps_its_data(tmp_path):
    address, data = f"127.0.0.1:{free_port()}", tmp_path / "kept"
    with Terminal("demo", "--http", address, "--data", data) as terminal:
        terminal.expect(r"└─ behavior_by_minute")
        terminal.expect(r"electronics +│ +\d")
        terminal.expect(f"curl http://{address}/metrics")
        terminal.type("\x03")
        terminal.expect("behavior_by_minute +OK")
    assert terminal.code == 0
    assert "raw_events" in freshet("status", "--data", data).stdout
    assert "not empty" in freshet("demo", "--http", "off", "--data", data, code=1).stderr


def test_avro_traffic_follows_its_schema(kafka, topic):
    flags = ["--brokers", kafka.brokers, "--topic", topic, "--messages=avro", "--rate=100000"]
    log = freshet("demo", "--traffic-only", "--duration=200ms", *flags).stderr
    sent, broken = map(int, re.findall(r"sent (\d+) events, (\d+) of them", log)[-1])
    schema = fastavro.parse_schema(json.loads((ROOT / "schemas/user_behavior.avsc").read_text()))
    consumer = Consumer({"bootstrap.servers": kafka.brokers, "group.id": topic})
    consumer.assign([TopicPartition(topic, 0, 0)])
    events = []
    for message in consumer.consume(sent, 90):
        try:
            events.append(fastavro.schemaless_reader(io.BytesIO(message.value()), schema))
        except EOFError:
            broken -= 1
    consumer.close()
    assert broken == 0
    assert len({event["event_id"] for event in events}) == len(events) > 0.99 * sent - 1
    for event in events:
        assert (event["amount"] is not None) == (event["event_type"].strip().lower() == "purchase")
        assert event["amount"] is None or 1 < event["amount"] < 300
        assert abs(event["event_time"].timestamp() - datetime.now().timestamp()) < 900
