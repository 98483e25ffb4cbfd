"""What every server under test needs: a port, a process with a log, and HTTP."""

import http.client
import json
import os
import random
import signal
import socket
import ssl
import subprocess
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

from support.wait import PATIENCE_SECONDS, wait_until

T = TypeVar("T")

ROOT = Path(__file__).resolve().parents[3]

_ports_given: set[int] = set()


def fetch(tool: str) -> Path:
    """The folder of a pinned tool, which is downloaded on first use."""
    return Path(subprocess.check_output([ROOT / "scripts/fetch.sh", tool], text=True).strip())


def free_port() -> int:
    """A port below the kernel's own range, so no client takes it while its server restarts."""
    for port in random.SystemRandom().sample(range(15000, 32000), 200):
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
            except OSError:
                continue
        if port not in _ports_given:
            _ports_given.add(port)
            return port
    raise RuntimeError("found no free port on 127.0.0.1")


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def text(self) -> str:
        return self.body.decode()

    def json(self) -> Any:
        """Numbers with a fraction are Decimals, so that no digit is lost."""
        return json.loads(self.body, parse_float=Decimal)


def request(
    method: str,
    url: str,
    body: bytes | str | None = None,
    headers: Mapping[str, str] | None = None,
    tls: ssl.SSLContext | None = None,
) -> Reply:
    """One HTTP exchange, never through a proxy. Any status is a reply, not an exception."""
    parts = urlsplit(url)
    target = f"{parts.path}?{parts.query}" if parts.query else parts.path
    connection = (
        http.client.HTTPSConnection(parts.netloc, timeout=300, context=tls)
        if parts.scheme == "https"
        else http.client.HTTPConnection(parts.netloc, timeout=300)
    )
    try:
        payload = body.encode() if isinstance(body, str) else body
        connection.request(method, target, payload, dict(headers or {}))
        response = connection.getresponse()
        return Reply(response.status, response.headers, response.read())
    finally:
        connection.close()


def answers(url: str, tls: ssl.SSLContext | None = None) -> bool:
    try:
        return request("GET", url, tls=tls).status == 200
    except (OSError, http.client.HTTPException):
        return False


class Process:
    """A child process that can be started many times, with all of its output in one log."""

    def __init__(self, log_path: Path) -> None:
        log_path.parent.mkdir(parents=True, exist_ok=True)
        log_path.touch()
        self.log_path = log_path
        self.child: subprocess.Popen[bytes] | None = None

    def spawn(
        self, command: Sequence[str | Path], env: Mapping[str, str] | None = None, **how: Any
    ) -> None:
        """`how` is for Popen."""
        assert self.child is None, "already started"
        with self.log_path.open("ab") as log:
            self.child = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env={**os.environ, **(env or {})},
                **{"cwd": self.log_path.parent, **how},
            )

    @property
    def pid(self) -> int:
        assert self.child is not None, "not started"
        return self.child.pid

    def log(self) -> str:
        return self.log_path.read_text(errors="replace")

    def assert_running(self) -> None:
        assert self.child is not None, "not started"
        code = self.child.poll()
        assert code is None, f"{self.log_path}: the process ended with {code}\n{self.log()[-6000:]}"

    def wait_until(
        self, probe: Callable[[], T | None], what: str, timeout: float = PATIENCE_SECONDS
    ) -> T:
        """Like wait_until, but gives up at once if the process ends."""

        def checked() -> T | None:
            self.assert_running()
            return probe()

        return wait_until(checked, what, timeout)

    def wait_for_exit(self, timeout: float = PATIENCE_SECONDS) -> int:
        assert self.child is not None, "not started"
        child, self.child = self.child, None
        try:
            return child.wait(timeout)
        finally:
            child.kill()
            child.wait()

    def end(self, how: signal.Signals) -> int | None:
        """Sends the signal and returns the exit code; None if nothing was running."""
        if self.child is None:
            return None
        self.child.send_signal(how)
        return self.wait_for_exit()

    def kill(self) -> None:
        self.end(signal.SIGKILL)
