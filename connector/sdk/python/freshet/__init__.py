"""Streams rows into freshet's tables exactly once, and runs queries."""

from freshet._client import Client, connect
from freshet._native import Error
from freshet._result import Column, Result
from freshet._stream import Event, Stream
from freshet._values import Row, Rows

__all__ = ["Client", "Column", "Error", "Event", "Result", "Row", "Rows", "Stream", "connect"]
