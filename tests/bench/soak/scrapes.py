"""What /metrics says over a run in which the agent is killed now and then."""

import csv
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import astuple, dataclass, fields
from http.client import HTTPException
from pathlib import Path

from support.agent import Agent, Metrics
from support.process import request


@dataclass
class Scrape:
    time: float
    caught_up: bool  # every table has had all that its source had at the last kill
    stale: bool
    lag: float
    resident_mb: float
    disk_mb: float
    raw_rows: float
    refreshes: float  # since the scrape before
    refresh_seconds: float
    cpu_seconds: float


def _megabytes(folder: Path) -> float:
    size = 0
    for path in folder.rglob("*"):
        with suppress(FileNotFoundError):
            size += path.stat().st_size
    return size / 1e6


class Scraper:
    def __init__(self, agent: Agent, record: Path) -> None:
        self.scrapes: list[Scrape] = []
        self.recoveries: list[float] = []  # seconds from each kill until caught up
        self._url, self._data, self._record = agent.url, agent.data, record
        self._killed = self._back = 0.0
        self._recovering = False
        self._counted = (0.0, 0.0, 0.0, 0.0)  # the process's start, and its three counters
        record.write_text(",".join(field.name for field in fields(Scrape)) + "\n")

    @contextmanager
    def outage(self) -> Iterator[None]:
        self._back, self._killed = float("inf"), time.time()
        self._recovering = True
        yield
        self._back = time.time()

    def was_down_since(self, moment: float) -> bool:
        return self._back > moment

    def scrape(self) -> None:
        asked = time.time()
        try:
            metrics = Metrics(request("GET", f"{self._url}/metrics").text)
        except (OSError, HTTPException):
            if self.was_down_since(asked):
                return
            raise
        if self.was_down_since(asked):
            return
        scrape = self._read(metrics, asked)
        if scrape.caught_up and self._recovering:
            self.recoveries.append(asked - self._killed)
            self._recovering = False
        self.scrapes.append(scrape)
        with self._record.open("a", newline="") as file:
            csv.writer(file).writerow(astuple(scrape))

    def _read(self, metrics: Metrics, asked: float) -> Scrape:
        targets = {
            sample.labels["table"]: sample.value
            for sample in metrics.samples
            if sample.name == "freshet_target_lag_seconds"
        }
        lags = {name: metrics.value("freshet_freshness_seconds", table=name) for name in targets}
        stamps = metrics.values("freshet_data_timestamp_seconds")
        started = metrics.value("process_start_time_seconds")
        before = self._counted if self._counted[0] == started else (started, 0.0, 0.0, 0.0)
        count, seconds = (
            sum(metrics.values(f"freshet_refresh_duration_seconds_{part}"))
            for part in ("count", "sum")
        )
        cpu_seconds = metrics.value("process_cpu_seconds_total")
        self._counted = (started, count, seconds, cpu_seconds)
        return Scrape(
            time=asked,
            caught_up=len(stamps) > len(targets) and min(stamps) > self._killed,
            stale=any(lags[name] > target for name, target in targets.items()),
            lag=max(lags.values()),
            resident_mb=metrics.value("process_resident_memory_bytes") / 1e6,
            disk_mb=_megabytes(self._data),
            raw_rows=metrics.value("freshet_table_rows", table="raw_events"),
            refreshes=count - before[1],
            refresh_seconds=seconds - before[2],
            cpu_seconds=cpu_seconds - before[3],
        )
