"""libfreshet-sdk through ctypes. The structures mirror freshet/sdk.h and freshet/error.h."""

import os
from ctypes import (
    CDLL,
    CFUNCTYPE,
    POINTER,
    Structure,
    byref,
    c_bool,
    c_char,
    c_char_p,
    c_int,
    c_int32,
    c_int64,
    c_size_t,
    c_void_p,
)
from pathlib import Path
from typing import Any

_CODES = (
    "ok syntax invalid not_found exists unsupported denied data limit conflict busy unavailable "
    "gap cancelled io internal fatal"
).split()


class Error(Exception):
    """A failure. Branch on `code`, which is as in the HTTP API: "not_found", "data" and so on."""

    def __init__(self, code: str, message: str, hint: str = "", retryable: bool = False) -> None:
        super().__init__(code, message, hint, retryable)
        self.code, self.message, self.hint, self.retryable = code, message, hint, retryable

    def __str__(self) -> str:
        return f"{self.message}. {self.hint}" if self.hint else self.message


class CError(Structure):
    _fields_ = (
        ("code", c_int),
        ("retryable", c_bool),
        ("sql_pos", c_int32),
        ("message", c_char * 1024),
        ("hint", c_char * 512),
    )

    def exception(self) -> Error:
        code = _CODES[self.code] if self.code < len(_CODES) else "internal"
        message, hint = (text.decode(errors="replace") for text in (self.message, self.hint))
        return Error(code, message, hint, self.retryable)


class ClientOptions(Structure):
    _fields_ = (
        ("struct_size", c_size_t),
        ("url", c_char_p),
        ("token", c_char_p),
        ("ca_file", c_char_p),
    )


class CEvent(Structure):
    _fields_ = (
        ("kind", c_int),
        ("error", POINTER(CError)),
        ("sequence", c_int64),
        ("row", c_void_p),
        ("row_size", c_size_t),
    )


Callback = CFUNCTYPE(None, c_void_p, POINTER(CEvent))


class StreamOptions(Structure):
    _fields_ = (
        ("struct_size", c_size_t),
        ("table", c_char_p),
        ("channel", c_char_p),
        ("flush_rows", c_int64),
        ("flush_bytes", c_int64),
        ("flush_ms", c_int64),
        ("buffer_bytes", c_int64),
        ("open_ms", c_int64),
        ("block_ms", c_int64),
        ("retry_ms", c_int64),
        ("on_error", Callback),
        ("context", c_void_p),
    )


def _load() -> CDLL:
    own = Path(__file__).with_name("libfreshet_sdk.so")
    try:
        loaded = CDLL(os.environ.get("FRESHET_SDK_LIBRARY") or str(own))
    except OSError as cause:
        raise ImportError(
            f"{cause}. Install the package with pip, or set FRESHET_SDK_LIBRARY."
        ) from None
    pointer = c_void_p
    for name, result, arguments in (
        ("fr_client_open", c_int, [pointer] * 3),
        ("fr_client_close", None, [pointer]),
        ("fr_client_query", c_int, [pointer, c_char_p, c_char_p, pointer, pointer]),
        ("fr_reply_free", None, [pointer]),
        ("fr_stream_open", c_int, [pointer] * 4),
        ("fr_stream_durable_sequence", c_int64, [pointer]),
        ("fr_stream_write", c_int, [pointer, c_int, c_char_p, c_size_t, c_int64, pointer]),
        ("fr_stream_flush", c_int, [pointer, c_int64, pointer]),
        ("fr_stream_close", c_int, [pointer, c_int64, pointer]),
    ):
        function = getattr(loaded, name)
        function.restype, function.argtypes = result, arguments
    return loaded


library = _load()


def call(function: Any, *arguments: object) -> None:
    """Calls a function whose last argument is an fr_error, and raises that if it fails."""
    error = CError()
    if function(*arguments, byref(error)):
        raise error.exception()


def c_text(text: str | None) -> bytes | None:
    if text is not None and "\0" in text:
        raise ValueError("the text holds a NUL character")
    return None if text is None else text.encode()


def milliseconds(seconds: float | None) -> int:
    return -1 if seconds is None else max(round(seconds * 1000), 0)
