"""A pipeline for the tests of faults, with a writer that knows what it sent and a supervisor."""

import http.client
import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from support.agent import Agent
from support.database import Database
from support.kafka import Kafka
from support.process import request
from support.sinks import QUICK_JOBS, visible_files
from support.sources import Options, kafka_table, numbered, raw_table
from support.wait import PATIENCE_SECONDS, wait_equal, wait_until

T = TypeVar("T")

KEYS, BURST = 7, 20
NO_ANSWER = (OSError, http.client.HTTPException)

TABLES = f"""
CREATE TABLE posts (n BIGINT);
CREATE DYNAMIC TABLE per_key TARGET_LAG = DOWNSTREAM AS
SELECT n % {KEYS} AS k, count(*) AS events, sum(n) AS total
FROM (FROM events UNION ALL FROM posts) GROUP BY ALL;
CREATE DYNAMIC TABLE overall TARGET_LAG = '400 ms' AS
SELECT sum(events)::BIGINT AS events, sum(total)::BIGINT AS total FROM per_key;
CREATE JOB sending AS INSERT INTO out FROM events UNION ALL FROM posts;
"""


@dataclass
class Sink:
    definition: str  # of the table `out`, whose one column is n
    numbers: Callable[[], list[int]]  # all that it has been given, as another program reads it


def numbers_in_files(folder: Path) -> list[int]:
    lines = (line for path in visible_files(folder) for line in path.read_text().splitlines())
    return [json.loads(line)["n"] for line in lines]


def file_sink(folder: Path, name: str = "out") -> Sink:
    options = {"connector": "filesystem", "path": folder, "format": "json"}
    rolling = {"sink.rolling-policy.rollover-interval": "100 ms"}
    return Sink(raw_table("n BIGINT", options | rolling, name), lambda: numbers_in_files(folder))


def kafka_sink(kafka: Kafka, options: Options | None = None) -> Sink:
    topic = kafka.create_topic()
    return Sink(
        kafka_table(kafka, topic, options, "n BIGINT", "out"),
        lambda: [json.loads(record.value() or b"")["n"] for record in kafka.consume(topic)],
    )


def database_sink(database: Database, options: Options | None = None) -> Sink:
    database.run("CREATE TABLE out (n BIGINT)")
    database.allow_writing()
    return Sink(
        database.jdbc("out", "n BIGINT", options),
        lambda: [n for [n] in database.run("SELECT n FROM out")],
    )


class Pipeline:
    """Numbers go through Kafka into `events` and over HTTP into `posts`, and on to a chain of
    dynamic tables and a sink. A request is sent again only if it was not acknowledged, and nothing
    is ever refreshed or resumed by hand."""

    def __init__(self, agent: Agent, kafka: Kafka, topic: str, sink: Sink | None = None) -> None:
        self.agent, self.kafka, self.topic = agent, kafka, topic
        self.sink = sink or file_sink(agent.folder / "out")
        self.produced: list[int] = []
        self.requests: list[list[int]] = []  # the sequence of each is its place, from 1
        self.acknowledged = 0  # requests
        self.refusals: list[int] = []  # their statuses
        self.exits: list[int] = []
        self.encode: Callable[[int], bytes] = lambda n: json.dumps({"n": n}).encode()
        self._producer = kafka.producer({"linger.ms": 0})
        self._count = 0

    def start(
        self,
        more: str = "",
        source: Options | None = None,
        flags: Sequence[str] = (),
        env: Mapping[str, str] | None = None,
    ) -> "Pipeline":
        events = kafka_table(self.kafka, self.topic, source, "n BIGINT", "events")
        script = QUICK_JOBS + events + self.sink.definition + TABLES + more
        self.agent.start(script, flags=flags, env=env)
        self.send()
        self.check()
        return self

    def _take(self, count: int) -> list[int]:
        self._count += count
        return list(range(self._count - count, self._count))

    def produce(self, count: int = BURST) -> None:
        for n in self._take(count):
            self._producer.produce(self.topic, self.encode(n))
            self.produced.append(n)
        assert self._producer.flush(PATIENCE_SECONDS) == 0

    def _post_waiting(self) -> bool:
        """Returns whether every request has now been acknowledged."""
        while self.acknowledged < len(self.requests):
            done = self.acknowledged
            place = f"channel=test&sequence={done + 1}&previous={done}"
            body = "\n".join(map(json.dumps, numbered(self.requests[done])))
            url = f"{self.agent.url}/v1/tables/posts/rows?{place}"
            try:
                reply = request("POST", url, body, {"Content-Type": "application/x-ndjson"})
            except NO_ANSWER:
                return False
            if reply.status != 200:
                assert reply.status == 429 or reply.status >= 500, f"told to give up: {reply.text}"
                self.refusals.append(reply.status)
                return False
            self.acknowledged += 1
        return True

    def post(self, count: int = BURST) -> None:
        self.requests.append(self._take(count))
        self._post_waiting()

    def send(self, count: int = BURST) -> None:
        self.produce(count)
        self.post(count)

    def send_until(self, probe: Callable[[], T | None], what: str) -> T:
        def sent_and_probed() -> T | None:
            self.send()
            return probe()

        return wait_until(sent_and_probed, what)

    def has_exited(self) -> bool:
        return self.agent.child is None or self.agent.child.poll() is not None

    def supervise(self) -> bool:
        """Starts the agent again if it has exited. Returns whether it is ready."""
        if self.has_exited():
            if self.agent.child:
                self.exits.append(self.agent.wait_for_exit())
            self.agent.restart(wait=False)
        return self.agent.is_ready()

    def ask(self, statement: str) -> list[list[Any]] | None:
        """None unless the agent answers."""
        with suppress(*NO_ANSWER):
            if self.supervise():
                reply = request(
                    "POST", f"{self.agent.url}/v1/sql", statement, self.agent.as_owner()
                )
                if reply.status == 200:
                    return list(reply.json()["rows"])
                print(reply.text)
        return None

    def check(self) -> None:
        """Waits until every number is everywhere, once."""
        wait_until(lambda: self.supervise() and self._post_waiting(), "the rows to be taken")
        posted = [n for numbers in self.requests for n in numbers]
        every = sorted(self.produced + posted)
        wait_equal(lambda: self.ask("FROM overall"), [[len(every), sum(every)]])
        wait_equal(lambda: sorted(self.sink.numbers()) if self.supervise() else None, every)
        for table, numbers in (("events", self.produced), ("posts", posted)):
            wait_equal(partial(self.ask, f"SELECT list(n ORDER BY n) FROM {table}"), [[numbers]])
        groups = [[n for n in every if n % KEYS == key] for key in range(KEYS)]
        wait_equal(
            lambda: self.ask("SELECT k, events, total::BIGINT FROM per_key ORDER BY k"),
            [[key, len(group), sum(group)] for key, group in enumerate(groups)],
        )
        verdicts = wait_until(lambda: self.ask("VERIFY"), "VERIFY")
        assert {row[1] for row in verdicts} == {"OK"}, verdicts
