"""A query's result, in Python's own types."""

import datetime
import importlib
import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, NamedTuple
from uuid import UUID


class Column(NamedTuple):
    name: str
    type: str


def _iso(text: str) -> str:
    """Before Python 3.11, fromisoformat needs six digits after the point, and a zone's minutes."""
    text = re.sub(r"\.(\d+)", lambda found: "." + found[1].ljust(6, "0")[:6], text)
    return text + ":00" if re.search(r":.*[+-]\d\d$", text) else text


def _blob(text: str) -> bytes:
    return re.sub(r"\\x(..)", lambda found: chr(int(found[1], 16)), text).encode("latin-1")


def _with_floats(value: Any) -> Any:
    if isinstance(value, list):
        return [_with_floats(item) for item in value]
    if isinstance(value, dict):
        return {key: _with_floats(item) for key, item in value.items()}
    return float(value) if isinstance(value, Decimal) else value


_READERS: dict[str, Callable[[Any], Any]] = {
    r"DOUBLE|FLOAT": float,
    r"DECIMAL\([\d, ]+\)": Decimal,
    r"DATE": datetime.date.fromisoformat,
    r"TIMESTAMP[A-Z_ ]*": lambda text: datetime.datetime.fromisoformat(_iso(text)),
    r"TIME[A-Z_ ]*": lambda text: datetime.time.fromisoformat(_iso(text)),
    r"UUID": UUID,
    r"BLOB": _blob,
    r".*DECIMAL.*": lambda nested: nested,
}


def value_reader(type_name: str) -> Callable[[Any], Any]:
    matching = (read for pattern, read in _READERS.items() if re.fullmatch(pattern, type_name))
    read = next(matching, _with_floats)

    def read_or_keep(value: Any) -> Any:
        try:
            return None if value is None else read(value)
        except ValueError:  # such as the date 'infinity', which Python cannot hold
            return value

    return read_or_keep


@dataclass(frozen=True)
class Result:
    """Iterating over it gives each row as a tuple."""

    columns: list[Column]
    rows: list[tuple[Any, ...]]
    changed: int | None  # the rows that a write touched
    notices: list[str]

    @classmethod
    def from_json(cls, text: bytes) -> "Result":
        reply = json.loads(text, parse_float=Decimal)
        columns = [Column(column["name"], column["type"]) for column in reply["columns"]]
        readers = [value_reader(column.type) for column in columns]
        rows = [
            tuple(read(value) for read, value in zip(readers, row, strict=True))
            for row in reply["rows"]
        ]
        return cls(columns, rows, reply.get("changed"), reply.get("notices", []))

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def dicts(self) -> list[dict[str, Any]]:
        names = [column.name for column in self.columns]
        return [dict(zip(names, row, strict=True)) for row in self.rows]

    def value(self) -> Any:
        """The one value of a result with one row and one column."""
        if len(self.rows) != 1 or len(self.columns) != 1:
            raise ValueError(f"the result has {len(self.rows)} rows of {len(self.columns)} columns")
        return self.rows[0][0]

    def to_pandas(self) -> Any:
        pandas = importlib.import_module("pandas")
        return pandas.DataFrame(self.rows, columns=[column.name for column in self.columns])
