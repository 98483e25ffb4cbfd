"""Dashboards and people who keep asking, half of them over HTTP and half as PostgreSQL clients."""

import random
import time
from http.client import HTTPException
from typing import Any

import psycopg

from bench.soak.scrapes import Scraper
from support.agent import Agent
from support.pg_port import pg_url
from support.process import request

TOTAL = "SELECT coalesce(sum(events), 0) FROM behavior_by_minute"
QUERIES = (
    TOTAL,
    "FROM categories ORDER BY revenue DESC LIMIT 10",
    "SELECT event_minute, sum(revenue) FROM behavior_by_minute GROUP BY 1 ORDER BY 1 DESC LIMIT 15",
    "SELECT name, state, lag_seconds FROM freshet.dynamic_tables",
    "FROM raw_events WHERE user_id = {user} ORDER BY event_time DESC LIMIT 20",
    "SELECT item_id, count(*) FROM raw_events"
    " WHERE event_time > now()::TIMESTAMP - INTERVAL 10 SECOND GROUP BY 1 ORDER BY 2 DESC LIMIT 10",
)


class Client:
    def __init__(self, agent: Agent, scraper: Scraper, number: int) -> None:
        self.seconds: list[float] = []
        self.failures: list[str] = []
        self._scraper, self._random = scraper, random.Random(number)
        self._url, self._pg_url = agent.url, pg_url(agent) if number % 2 else None
        self._connection: psycopg.Connection[Any] | None = None
        self._connected = 0.0
        self._total = 0

    def _rows(self, query: str) -> list[Any]:
        if not self._pg_url:
            self._connected = time.time()
            reply = request("POST", f"{self._url}/v1/sql", query)
            if reply.status != 200:
                raise HTTPException(reply.text)
            return list(reply.json()["rows"])
        if not self._connection:
            self._connected = time.time()
            self._connection = psycopg.connect(self._pg_url, autocommit=True)
        return self._connection.execute(query.encode()).fetchall()

    def ask(self) -> None:
        """One query after a pause. It may fail only if the agent was killed under it."""
        time.sleep(self._random.uniform(0.5, 1.5))
        query = self._random.choice(QUERIES).format(user=self._random.randrange(1_000_000))
        asked = time.monotonic()
        try:
            rows = self._rows(query)
        except (OSError, HTTPException, psycopg.Error) as error:
            self._connection = None
            if not self._scraper.was_down_since(self._connected):
                self.failures.append(f"{query}: {error}")
            return
        self.seconds.append(time.monotonic() - asked)
        if query == TOTAL:
            if (total := int(rows[0][0])) < self._total:
                self.failures.append(f"The count of events fell from {self._total} to {total}")
            self._total = total
