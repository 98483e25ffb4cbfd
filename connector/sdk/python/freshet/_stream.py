"""A stream of rows into one table."""

import json
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from ctypes import byref, c_void_p, string_at
from dataclasses import dataclass
from itertools import islice
from types import TracebackType
from typing import Any, Literal

from freshet._native import Callback, Error, StreamOptions, call, library
from freshet._values import Rows, each_row, encode

# Long waits are made of short ones, between which Python can raise KeyboardInterrupt.
WAIT_SLICE_MS = 200
_ROWS_A_CALL = 1000
_EXIT_WAIT_MS = 30_000
_APPEND, _UPSERT, _DELETE = range(3)

EventKind = Literal["rejected", "retrying", "failed"]
_KINDS: tuple[EventKind, ...] = ("rejected", "retrying", "failed")


@dataclass(frozen=True)
class Event:
    """What `on_error` is told. Only a rejected row has a `sequence` and a `row`."""

    kind: EventKind
    error: Error
    sequence: int | None
    row: dict[str, Any] | None


def native_callback(on_error: Callable[[Event], object] | None) -> Any:
    if on_error is None:
        return Callback()

    def relay(_context: int, pointer: Any) -> None:
        event = pointer.contents
        row = json.loads(string_at(event.row, event.row_size)) if event.row else None
        if row:
            row.pop("__fr_op", None)
        error = event.error.contents.exception()
        on_error(Event(_KINDS[event.kind], error, event.sequence or None, row))

    return Callback(relay)


def _close_forgotten(handle: c_void_p, _options: StreamOptions) -> None:
    call(library.fr_stream_close, handle, _EXIT_WAIT_MS)


class Stream:
    """Made by Client.stream. Any number of threads may use it at once.

    Each write takes a dict, an iterable of dicts, or a data frame, and returns before the rows are
    sent. They are numbered on from the last, or from `sequence`; a row whose number was already
    durable when the stream opened is passed over.
    """

    def __init__(self, client: c_void_p, options: StreamOptions, block: float | None) -> None:
        self._handle = c_void_p()
        self._block = block
        self._idle = threading.Condition()
        self._calls = 0
        self._closed_at: int | None = None
        call(library.fr_stream_open, client, byref(options), byref(self._handle))
        # It also keeps the options, and so the callback, alive.
        self._finalizer = weakref.finalize(self, _close_forgotten, self._handle, options)

    @contextmanager
    def _in_use(self) -> Iterator[c_void_p]:
        with self._idle:
            if self.closed:
                raise Error("invalid", "the stream is closed")
            self._calls += 1
        try:
            yield self._handle
        finally:
            with self._idle:
                self._calls -= 1
                self._idle.notify_all()

    def _patiently(self, timeout: float | None, function: Any, *arguments: object) -> None:
        deadline = None if timeout is None else time.monotonic() + timeout
        while True:
            try:
                with self._in_use() as handle:
                    return call(function, handle, *arguments)
            except Error as error:
                timed_out = error.code == "busy" and error.retryable
                if not timed_out or (deadline is not None and time.monotonic() >= deadline):
                    raise

    def _write(self, action: int, rows: Rows, sequence: int | None) -> None:
        if sequence is not None and sequence < 1:
            raise ValueError("sequence numbers start at 1")
        remaining = each_row(rows)
        while lines := [encode(row) for row in islice(remaining, _ROWS_A_CALL)]:
            text = "\n".join(lines).encode()
            write = library.fr_stream_write
            self._patiently(self._block, write, action, text, len(text), sequence or 0)
            sequence = sequence and sequence + len(lines)

    def append(self, rows: Rows, *, sequence: int | None = None) -> None:
        self._write(_APPEND, rows, sequence)

    def upsert(self, rows: Rows, *, sequence: int | None = None) -> None:
        """Each row replaces the one with its primary key."""
        self._write(_UPSERT, rows, sequence)

    def delete(self, keys: Rows, *, sequence: int | None = None) -> None:
        """Each needs only the primary key's columns."""
        self._write(_DELETE, keys, sequence)

    def flush(self, timeout: float | None = None) -> None:
        """Waits until all is durable. Without `on_error`, raises if a row was rejected."""
        self._patiently(timeout, library.fr_stream_flush, WAIT_SLICE_MS)

    @property
    def closed(self) -> bool:
        return not self._finalizer.alive

    @property
    def durable_sequence(self) -> int:
        """Every row up to this number is stored or was rejected; 0 for a new channel."""
        if self._closed_at is not None:
            return self._closed_at
        with self._in_use() as handle:
            return int(library.fr_stream_durable_sequence(handle))

    def _release(self) -> None:
        with self._idle:
            kept = self._finalizer.detach()
            if not kept:
                return
            self._closed_at = library.fr_stream_durable_sequence(self._handle)
            self._idle.wait_for(lambda: self._calls == 0)
        call(library.fr_stream_close, self._handle, 0)

    def close(self, timeout: float | None = None) -> None:
        """Flushes, and ends the stream whether that worked or not."""
        if self.closed:
            return
        try:
            self.flush(timeout)
        except BaseException:
            with suppress(Error):
                self._release()
            raise
        self._release()

    def __enter__(self) -> "Stream":
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self.close(1.0 if isinstance(error, KeyboardInterrupt) else None)
