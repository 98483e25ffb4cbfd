"""Python's values as the JSON that the agent reads."""

import base64
import datetime
import json
import math
from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal
from typing import Any, Protocol
from uuid import UUID

Row = Mapping[str, Any]
_FRAME_SLICE = 10_000


class Frame(Protocol):
    """A pandas or Polars data frame, or an Arrow table."""

    @property
    def shape(self) -> Any: ...


Rows = Row | Iterable[Row] | Frame


def _plain(value: Any) -> Any:
    """What stands in JSON for a value that it has no form for."""
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, Decimal):
        return format(value, "f")
    if isinstance(value, UUID):
        return str(value)
    if isinstance(value, bytes | bytearray | memoryview):
        return base64.b64encode(value).decode()
    if isinstance(value, datetime.timedelta):
        return f"{value.days} days {value.seconds}.{value.microseconds:06} seconds"
    if isinstance(value, Mapping):
        return dict(value)
    if getattr(getattr(value, "dtype", None), "kind", None) == "M":  # NumPy's datetime64
        return value.astype("datetime64[us]").tolist()
    if hasattr(value, "tolist"):  # NumPy's other scalars, and its arrays
        return value.tolist()
    raise TypeError(f"freshet cannot send a value of type {type(value).__name__}")


def _with_finite_numbers(value: Any) -> Any:
    if isinstance(value, float) and not math.isfinite(value):
        return json.dumps(value)  # "NaN", "Infinity" or "-Infinity", as a string
    if isinstance(value, Mapping):
        return {key: _with_finite_numbers(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_with_finite_numbers(item) for item in value]
    if value is None or isinstance(value, str | int | float):
        return value
    return _with_finite_numbers(_plain(value))


_encode = json.JSONEncoder(
    ensure_ascii=False, check_circular=False, allow_nan=False, separators=(",", ":"), default=_plain
).encode


def encode(value: Any) -> str:
    try:
        return _encode(value)
    except ValueError:
        return _encode(_with_finite_numbers(value))


def encode_parameters(values: Iterable[Any]) -> str:
    def one(value: Any) -> str:
        if isinstance(value, Decimal) and value.is_finite():
            return format(value, "f")  # a number, with all its digits
        if isinstance(value, bytes | bytearray):
            return encode("".join(f"\\x{byte:02X}" for byte in value))  # as a cast to BLOB reads it
        return encode(value)

    return f"[{','.join(map(one, values))}]"


def _frame_rows(frame: Any) -> Iterator[Row]:
    for start in range(0, len(frame), _FRAME_SLICE):
        if hasattr(frame, "iloc"):  # pandas, where NaN, NaT and NA all mean a missing value
            part = frame.iloc[start : start + _FRAME_SLICE]
            yield from part.astype(object).where(part.notna(), None).to_dict("records")
        elif hasattr(frame, "to_dicts"):
            yield from frame.slice(start, _FRAME_SLICE).to_dicts()
        else:
            yield from frame.slice(start, _FRAME_SLICE).to_pylist()


def each_row(rows: Rows) -> Iterator[Row]:
    if isinstance(rows, Mapping):
        return iter([rows])
    if any(hasattr(rows, mark) for mark in ("iloc", "to_dicts", "to_pylist")):
        return _frame_rows(rows)
    if isinstance(rows, str | bytes) or not isinstance(rows, Iterable):
        raise TypeError("rows must be a dict, an iterable of dicts, or a data frame")
    return iter(rows)
