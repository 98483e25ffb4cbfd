"""Following a table's changes, commit by commit, across lost connections."""

import json
import os
import ssl
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from decimal import Decimal
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode, urlsplit

from freshet._native import Error
from freshet._result import Column, value_reader

_SILENCE_SECONDS = 300  # an idle agent speaks every five, but a large snapshot takes time to start
_LONGEST_PAUSE_SECONDS = 2.0


class Change(NamedTuple):
    kind: str  # INSERT, DELETE, UPDATE_BEFORE or UPDATE_AFTER
    row: dict[str, Any]


class Commit(NamedTuple):
    """All that one version changed. Rows that go come before rows that arrive."""

    version: int
    cursor: str  # as `since`, it goes on after this commit
    changes: list[Change]


def _failure(error: dict[str, str]) -> Error:
    retryable = error["code"] in ("unavailable", "busy")
    return Error(error["code"], error["message"], error.get("hint", ""), retryable)


def _refusal(reply: HTTPResponse) -> Error:
    try:
        return _failure(json.loads(reply.read())["error"])
    except (ValueError, KeyError, TypeError):
        is_down = reply.status >= HTTPStatus.INTERNAL_SERVER_ERROR
        return Error(
            "unavailable" if is_down else "invalid",
            f"the server gave HTTP status {reply.status}, and not an agent's answer",
            "Check that the URL is a freshet agent's.",
            is_down,
        )


class Address:
    """Where the agent is, with the C library's defaults."""

    def __init__(self, url: str | None, token: str | None, ca_file: str | None) -> None:
        url = url or os.environ.get("FRESHET_URL") or "http://127.0.0.1:8470"
        self._url = urlsplit(url if "://" in url else f"http://{url}")
        self._token = os.environ.get("FRESHET_TOKEN") if token is None else token
        self._ca_file = ca_file

    def lines(self, path: str) -> Generator[dict[str, Any], None, None]:
        connection = HTTPConnection(self._url.netloc, timeout=_SILENCE_SECONDS)
        if self._url.scheme == "https":
            trusted = ssl.create_default_context(cafile=self._ca_file)
            connection = HTTPSConnection(
                self._url.netloc, timeout=_SILENCE_SECONDS, context=trusted
            )
        headers = {"Authorization": f"Bearer {self._token}"} if self._token else {}
        try:
            connection.request("GET", self._url.path.rstrip("/") + path, headers=headers)
            reply = connection.getresponse()
            if reply.status != HTTPStatus.OK:
                raise _refusal(reply)
            rest = b""
            while piece := reply.read1(1 << 16):  # unlike readline, it fails on a cut reply
                *whole, rest = (rest + piece).split(b"\n")
                yield from (json.loads(line, parse_float=Decimal) for line in whole)
        except (OSError, HTTPException) as cause:
            raise Error(
                "unavailable",
                f"no answer from the agent: {cause}",
                "Check the URL, and that `freshet run` is running there.",
                retryable=not isinstance(cause, ssl.SSLCertVerificationError),
            ) from None
        finally:
            connection.close()


class Subscription:
    """Made by Client.subscribe. An iterator of commits, each of which comes once and in order."""

    def __init__(
        self,
        address: Address,
        table: str,
        since: str | int | None,
        *,
        snapshot: bool,
        follow: bool,
        retry_seconds: float | None,
    ) -> None:
        self.columns: list[Column] = []
        self._address, self._table, self._since = address, table, since
        self._snapshot, self._follow, self._retry_seconds = snapshot, follow, retry_seconds
        self._commits = self._keep_reading()
        # The first fixes where "from now" is, and shows a wrong name or cursor at once.
        self._first: Commit | None = next(self._commits)

    def _read(self) -> Generator[Commit, None, None]:
        query = {"snapshot": json.dumps(self._snapshot), "follow": json.dumps(self._follow)}
        if self._since is not None:
            query["since"] = str(self._since)
        path = f"/v1/tables/{quote(self._table, safe='')}/changes?{urlencode(query)}"
        readers: dict[str, Callable[[Any], Any]] = {}
        changes: list[Change] = []
        with closing(self._address.lines(path)) as lines:
            for line in lines:
                if "change" in line:
                    row = {name: readers[name](value) for name, value in line["row"].items()}
                    changes.append(Change(line["change"], row))
                elif "cursor" in line:
                    self._since, self._snapshot = line["cursor"], False
                    yield Commit(line["version"], line["cursor"], changes)
                    changes = []
                elif "columns" in line:
                    self.columns = [Column(each["name"], each["type"]) for each in line["columns"]]
                    readers = {name: value_reader(kind) for name, kind in self.columns}
                elif "error" in line:
                    raise _failure(line["error"])
        if self._follow:
            raise Error("unavailable", "the stream of changes ended", retryable=True)

    def _keep_reading(self) -> Generator[Commit, None, None]:
        has_connected, failing_since = False, None
        while True:
            try:
                with closing(self._read()) as commits:
                    for commit in commits:
                        has_connected, failing_since = True, None
                        yield commit
                return
            except Error as error:
                failing_since = failing_since or time.monotonic()
                waited = time.monotonic() - failing_since
                is_over = self._retry_seconds is not None and waited >= self._retry_seconds
                if not error.retryable or not has_connected or is_over:
                    raise
                time.sleep(min(max(waited, 0.05), _LONGEST_PAUSE_SECONDS))

    def __iter__(self) -> Iterator[Commit]:
        return self

    def __next__(self) -> Commit:
        commit, self._first = self._first, None
        while commit is None or not commit.changes:
            commit = next(self._commits)
        return commit

    def close(self) -> None:
        self._first = None
        self._commits.close()

    def __enter__(self) -> "Subscription":
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()
