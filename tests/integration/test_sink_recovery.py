"""Sinks are exactly once, whenever the process dies."""

import io
import json
import time
from collections import defaultdict
from itertools import accumulate

import pytest
from pyarrow import parquet

from support.background import repeating
from support.sinks import QUICK_JOBS, seeded_chance, visible_files
from support.sources import kafka_table, raw_table
from support.wait import PATIENCE_SECONDS, wait_until

KILLS, KEYS, PARTITIONS, BURST = 30, 40, 2, 100
EVENT, TOTAL = "n BIGINT, k INT", "k INT, events BIGINT, total BIGINT"


def script(kafka, topics, folder):
    def to_topic(name, columns, options):
        keys = {"format": None, "value.format": "json", "key.format": "json", "key.fields": "k"}
        return kafka_table(kafka, topics[name], keys | options, columns, name)

    def to_files(name):
        options = {"connector": "filesystem", "path": folder / name, "format": name}
        rolling = {"sink.rolling-policy.rollover-interval": "100 ms"}
        return raw_table(
            EVENT + ", odd INT", options | rolling, f"{name}_files", "PARTITIONED BY (odd)"
        )

    upserts = {"connector": "upsert-kafka", "key.fields": None}
    return f"""{QUICK_JOBS}
        {kafka_table(kafka, topics["events"], columns=EVENT, name="events")}
        {to_topic("copies", EVENT, {})}
        {to_topic("changes", TOTAL, {"value.format": "debezium-json"})}
        {to_topic("upserts", TOTAL + ", PRIMARY KEY (k) NOT ENFORCED", upserts)}
        {to_files("json")} {to_files("parquet")}
        CREATE VIEW totals AS SELECT k, count(*) AS events, sum(n) AS total FROM events GROUP BY k;
        INSERT INTO copies SELECT * FROM events;
        INSERT INTO changes SELECT * FROM totals;
        INSERT INTO upserts SELECT * FROM totals;
        INSERT INTO json_files SELECT *, n % 2 FROM events;
        INSERT INTO parquet_files SELECT *, n % 2 FROM events;"""


def by_key(kafka, topic):
    found = defaultdict(list)
    for record in kafka.consume(topic):
        found[json.loads(record.key())["k"]].append(json.loads(record.value()))
    return found


def assert_states_follow(states, numbers):
    """Each is the total of a longer start of the key's events, and the last is that of all."""
    totals, counts = [0, *accumulate(numbers)], [state["events"] for state in states]
    assert counts == sorted(set(counts))
    assert [state["total"] for state in states] == [totals[count] for count in counts]
    assert counts[-1] == len(numbers)


def numbers_in(path, content):
    if path.suffix == ".parquet":
        return parquet.read_table(io.BytesIO(content))["n"].to_pylist()
    return [json.loads(line)["n"] for line in content.splitlines()]


@pytest.mark.acceptance
def test_kafka_and_files_get_each_change_once_and_in_order_through_thirty_kills(
    agent, kafka, tmp_path
):
    chance, out = seeded_chance(), tmp_path / "out"
    names = ("events", "copies", "changes", "upserts")
    topics = {name: kafka.create_topic(partitions=PARTITIONS) for name in names}
    producer, sent, taken = kafka.producer(), [], []

    def send():
        for n in range(len(sent), len(sent) + BURST):
            event = json.dumps({"n": n, "k": n % KEYS})
            producer.produce(topics["events"], event, partition=n % PARTITIONS)
            sent.append(n)
        assert producer.flush(PATIENCE_SECONDS) == 0

    def take_files():
        """As a loader would: a file that came twice, or grew after it showed, would be noticed."""
        for path in visible_files(out):
            taken.append((path, path.read_bytes()))
            path.unlink()

    def written():
        return sum(kafka.end_offsets(topics["changes"], PARTITIONS))

    agent.start(script(kafka, topics, out))
    with repeating(send, pause=0.05), repeating(take_files, pause=0.02):
        for _ in range(KILLS):
            before = written()
            agent.wait_until(lambda before=before: written() > before + PARTITIONS, "a delivery")
            time.sleep(chance.uniform(0, 0.4))
            agent.kill()
            if chance.random() < 0.2:  # and one more, some time during recovery
                agent.restart(wait=False)
                time.sleep(chance.uniform(0, 0.5))
                agent.kill()
            agent.restart()
    agent.stop()
    agent.catch_up()
    take_files()

    def last_counts(topic, state_of):
        return sum(state_of(messages[-1])["events"] for messages in by_key(kafka, topic).values())

    # A commit is answered before its markers are written, so a reader sees it a moment later.
    wait_until(
        lambda: (
            len(kafka.consume(topics["copies"])) >= len(sent)
            and last_counts(topics["upserts"], dict) >= len(sent)
            and last_counts(topics["changes"], lambda change: change["after"]) >= len(sent)
        ),
        "the last commits to show",
    )
    copies, changes, upserts = (by_key(kafka, topics[name]) for name in names[1:])
    for key in range(KEYS):
        numbers = sent[key::KEYS]
        assert [copy["n"] for copy in copies[key]] == numbers
        assert_states_follow(upserts[key], numbers)
        states = [change["after"] for change in changes[key][::2]]
        assert_states_follow(states, numbers)
        assert [change["before"] for change in changes[key][1::2]] == states[:-1]
    for ending in (".json", ".parquet"):
        found = [n for file in taken if file[0].suffix == ending for n in numbers_in(*file)]
        assert sorted(found) == sent
    assert len({path for path, _ in taken}) == len(taken)
    assert {path.name for path in out.rglob("*") if path.is_file()} == {".marker"}

    aborted = sum(len(kafka.consume(topics[name], "read_uncommitted")) for name in names[1:])
    aborted -= sum(len(each) for found in (copies, changes, upserts) for each in found.values())
    print(f"{len(sent)} events, {len(taken)} files, {aborted} messages in aborted transactions")
    assert aborted > 0, "no kill came inside a transaction"
