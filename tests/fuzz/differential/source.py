"""Gives a source its rows, as files in the folder that it watches."""

import json
import math
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

PATIENCE_SECONDS = 120


def _as_json(value: Any) -> Any:
    if isinstance(value, float) and not math.isfinite(value):
        return json.dumps(value)  # which spells it as freshet reads it
    return value


def _line(record: dict[str, Any]) -> str:
    values = {name: _as_json(value) for name, value in record.items()}
    return json.dumps(values, default=str) + "\n"


class Source:
    def __init__(self, folder: Path, sql: Callable[[str], list[list[Any]]]) -> None:
        self.folder, self.sql = folder / "log", sql
        self.folder.mkdir()

    def feed(self, records: Sequence[dict[str, Any]]) -> None:
        """Returns once the last is stored."""
        last = records[-1]["arrival"]
        hidden = self.folder / ".partial"
        hidden.write_text("".join(map(_line, records)))
        hidden.rename(self.folder / f"{last:06}.json")
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not self.sql(f"SELECT 1 FROM log WHERE arrival = {last}"):
            assert time.monotonic() < deadline, f"row {last} was not read"
            time.sleep(0.05)
