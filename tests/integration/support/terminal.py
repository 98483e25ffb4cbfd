"""A command on a pseudo-terminal, as a person would run it."""

import contextlib
import fcntl
import os
import pty
import re
import select
import struct
import subprocess
import termios
from collections.abc import Mapping
from pathlib import Path

from support.agent import BINARY, assert_no_sanitizer_report
from support.wait import PATIENCE_SECONDS, wait_until

_ESCAPES = re.compile(r"\x1b\[[\d;?]*[A-Za-z]|\r")


class Terminal:
    """24 lines of 100 columns. Leaving the `with` block waits for the command to end."""

    def __init__(
        self,
        *arguments: str | Path,
        env: Mapping[str, str] | None = None,
        program: str | Path = BINARY,
    ) -> None:
        self._master, other_end = pty.openpty()
        fcntl.ioctl(other_end, termios.TIOCSWINSZ, struct.pack("4H", 24, 100, 0, 0))
        self._child = subprocess.Popen(
            ["setsid", "--ctty", program, *arguments],
            stdin=other_end,
            stdout=other_end,
            stderr=other_end,
            env={**os.environ, "TERM": "xterm", "LC_ALL": "C.UTF-8", **(env or {})},
        )
        os.close(other_end)
        self._bytes, self._matched = b"", 0
        self.code: int | None = None

    def text(self) -> str:
        """All that it has written, without escape sequences."""
        with contextlib.suppress(OSError):  # it has ended
            while select.select([self._master], [], [], 0)[0]:
                self._bytes += os.read(self._master, 65536)
        return _ESCAPES.sub("", self._bytes.decode(errors="replace"))

    def _has_shown(self, pattern: str) -> bool:
        if found := re.compile(pattern).search(self.text(), self._matched):
            self._matched = found.end()
        return found is not None

    def expect(self, pattern: str) -> None:
        """Waits for `pattern` to come after the last match."""
        wait_until(lambda: self._has_shown(pattern), repr(pattern))

    def type(self, keys: str) -> None:
        os.write(self._master, keys.encode())

    def type_at(self, prompt: str, keys: str) -> None:
        """Types once `prompt` shows, and the line editor has taken the terminal over."""
        self.expect(re.escape(prompt))
        wait_until(lambda: not termios.tcgetattr(self._master)[3] & termios.ICANON, "the editor")
        self.type(keys)

    def __enter__(self) -> "Terminal":
        return self

    def __exit__(self, failure: object, *_details: object) -> None:
        try:
            if not failure:
                wait_until(lambda: self.text() and self._child.poll() is not None, "the exit")
        finally:
            self._child.kill()
            self.code = self._child.wait(PATIENCE_SECONDS)
            print(self.text()[-4000:])  # shown if the test failed
            assert_no_sanitizer_report(self.text())
            os.close(self._master)
