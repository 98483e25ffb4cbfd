"""The way in: an agent's address, from which queries and streams come."""

import weakref
from collections.abc import Callable
from contextlib import ExitStack
from ctypes import byref, c_void_p, sizeof, string_at
from typing import Any

from freshet._native import ClientOptions, StreamOptions, c_text, call, library, milliseconds
from freshet._result import Result
from freshet._stream import WAIT_SLICE_MS, Event, Stream, native_callback
from freshet._subscription import Address, Subscription
from freshet._values import encode_parameters


class Client:
    """Made by connect. Any thread may use it. Leaving its `with` block closes its streams."""

    def __init__(self, url: str | None, token: str | None, ca_file: str | None) -> None:
        options = ClientOptions(sizeof(ClientOptions), c_text(url), c_text(token), c_text(ca_file))
        self._handle = c_void_p()
        self._address = Address(url, token, ca_file)
        self._streams: set[Stream] = set()
        call(library.fr_client_open, byref(options), byref(self._handle))
        weakref.finalize(self, library.fr_client_close, self._handle).atexit = False

    def query(self, sql: str, *params: Any) -> Result:
        """Runs SQL, with a value for each `?`, and returns the last statement's result."""
        reply = c_void_p()
        values = c_text(encode_parameters(params))
        call(library.fr_client_query, self._handle, c_text(sql), values, byref(reply))
        try:
            return Result.from_json(string_at(reply))
        finally:
            library.fr_reply_free(reply)

    def stream(
        self,
        table: str,
        channel: str | None = None,
        *,
        flush_rows: int = 122_880,
        flush_bytes: int = 24 << 20,
        flush_seconds: float | None = 0.2,
        buffer_bytes: int = 64 << 20,
        open_seconds: float | None = 10,
        block_seconds: float | None = None,
        retry_seconds: float | None = 300,
        on_error: Callable[[Event], object] | None = None,
    ) -> Stream:
        """Opens a stream on a table. A time of None has no end.

        Name a `channel` to resume after a crash, from the stream's `durable_sequence`. `on_error`
        runs on one of the stream's threads, and must not write to it, flush it or close it.
        """
        options = StreamOptions(
            struct_size=sizeof(StreamOptions),
            table=c_text(table),
            channel=c_text(channel),
            flush_rows=flush_rows,
            flush_bytes=flush_bytes,
            flush_ms=milliseconds(flush_seconds),
            buffer_bytes=buffer_bytes,
            open_ms=milliseconds(open_seconds),
            block_ms=0 if block_seconds == 0 else WAIT_SLICE_MS,
            retry_ms=milliseconds(retry_seconds),
            on_error=native_callback(on_error),
        )
        stream = Stream(self._handle, options, block_seconds)
        self._streams.difference_update([old for old in list(self._streams) if old.closed])
        self._streams.add(stream)
        return stream

    def subscribe(
        self,
        table: str,
        since: str | int | None = None,
        *,
        snapshot: bool = False,
        follow: bool = True,
        retry_seconds: float | None = 300,
    ) -> Subscription:
        """Follows a table from a cursor or a version, or else from now.

        With `snapshot`, the first commit inserts the rows that the table has there. Without
        `follow`, it ends at the present. An Error with the code "gap" says that `since` is no
        longer held, or that the table has been replaced.
        """
        return Subscription(
            self._address,
            table,
            since,
            snapshot=snapshot,
            follow=follow,
            retry_seconds=retry_seconds,
        )

    def close(self) -> None:
        """Flushes and closes each stream that is still open."""
        with ExitStack() as closing:
            for stream in list(self._streams):
                closing.callback(stream.close)

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()


def connect(
    url: str | None = None, *, token: str | None = None, ca_file: str | None = None
) -> Client:
    """The agent at `url`, else at $FRESHET_URL, else on this machine's port 8470."""
    return Client(url, token, ca_file)
