"""Gives a source its rows, as files in the folder that it watches."""

import json
import math
from collections.abc import Callable, Sequence
from typing import Any

from support.agent import Agent


def _as_json(value: Any) -> Any:
    if isinstance(value, float) and not math.isfinite(value):
        return json.dumps(value)  # which spells it as freshet reads it
    return value


def _line(record: dict[str, Any]) -> str:
    values = {name: _as_json(value) for name, value in record.items()}
    return json.dumps(values, default=str) + "\n"


class Source:
    def __init__(self, agent: Agent, sql: Callable[[str], list[list[Any]]]) -> None:
        self.agent, self.folder, self.sql = agent, agent.folder / "log", sql
        self.folder.mkdir()

    def feed(self, records: Sequence[dict[str, Any]]) -> None:
        """Returns once the last is stored."""
        last = records[-1]["arrival"]
        hidden = self.folder / ".partial"
        hidden.write_text("".join(map(_line, records)))
        hidden.rename(self.folder / f"{last:06}.json")
        stored = f"SELECT 1 FROM log WHERE arrival = {last}"
        self.agent.wait_until(lambda: self.sql(stored), f"row {last} to be read")
