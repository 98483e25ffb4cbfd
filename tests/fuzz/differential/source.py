"""Makes `log` a source with a watermark, whose inserts arrive as files."""

import json
import math
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from random import Random
from typing import Any

from fuzz.differential.case import Write
from fuzz.differential.sql import COLUMNS

PATIENCE_SECONDS = 120
DELAY = 5  # of the watermark, in seconds

Sql = Callable[[str], list[list[Any]]]


def _as_json(value: Any) -> Any:
    if isinstance(value, float) and not math.isfinite(value):
        return json.dumps(value)  # which spells it as freshet reads it
    return value


class Source:
    def __init__(self, folder: Path, sql: Sql) -> None:
        self.folder, self.sql = folder / "log", sql
        self.folder.mkdir()
        self.rng = Random(0)
        self.files = self.arrivals = 0
        self.watermark: int | None = None

    @staticmethod
    def takes(write: Write) -> bool:
        return write.start.startswith("INSERT INTO log ")

    def declare(self, statement: str) -> str:
        """Leaves the statements of other tables as they are."""
        if not statement.startswith("CREATE TABLE log "):
            return statement
        return (
            f"{statement.removesuffix(')')}, arrival BIGINT, second BIGINT,"
            " ts AS make_timestamp(second * 1000000),"
            f" WATERMARK FOR ts AS ts - INTERVAL '{DELAY}' SECOND)"
            " WITH ('connector' = 'filesystem', 'path' = 'log', 'format' = 'json',"
            " 'source.monitor-interval' = '50 ms', 'source.settle-time' = '0 s')"
        )

    def _deliver(self, records: list[dict[str, Any]]) -> None:
        self.files += 1
        hidden = self.folder / ".partial"
        hidden.write_text("".join(json.dumps(record, default=str) + "\n" for record in records))
        hidden.rename(self.folder / f"{self.files:04}.json")
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not self.sql(f"SELECT 1 FROM log WHERE arrival = {self.arrivals} LIMIT 1"):
            assert time.monotonic() < deadline, f"file {self.files} was not read"
            time.sleep(0.05)

    def feed(self, rows: Sequence[Sequence[Any]]) -> str | None:
        """Returns how the stored rows differ from the watermarks that they met, if they do."""
        first, records, want = self.arrivals + 1, [], []
        for row in rows:
            self.arrivals += 1
            second = 100 + self.arrivals + self.rng.randrange(-3 * DELAY, 3 * DELAY)
            values = dict(zip(("id", *COLUMNS), map(_as_json, row), strict=True))
            records.append(values | {"arrival": self.arrivals, "second": second})
            want.append([self.arrivals, self.watermark])
            self.watermark = max(second - DELAY, self.watermark or 0)
        self._deliver(records)
        got = self.sql(
            "SELECT arrival, epoch(CURRENT_WATERMARK(ts))::BIGINT FROM log"
            f" WHERE arrival >= {first} ORDER BY arrival"
        )
        if got == want:
            return None
        return f"log has other watermarks than its rows met\n{got!r:.400}\n{want!r:.400}"
