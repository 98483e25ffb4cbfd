"""Streams rows into freshet's tables exactly once, runs queries and follows changes."""

from freshet._client import Client, connect
from freshet._native import Error
from freshet._result import Column, Result
from freshet._stream import Event, Stream
from freshet._subscription import Change, Commit, Subscription
from freshet._values import Row, Rows

__all__ = [
    "Change",
    "Client",
    "Column",
    "Commit",
    "Error",
    "Event",
    "Result",
    "Row",
    "Rows",
    "Stream",
    "Subscription",
    "connect",
]
