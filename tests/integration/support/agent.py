"""The program under test, driven as a user drives it: by its commands and over HTTP."""

import json
import os
import re
import signal
import ssl
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from prometheus_client.parser import text_string_to_metric_families

from support.process import ROOT, Process, Reply, answers, request
from support.wait import PATIENCE_SECONDS, wait_equal

BINARY = Path(os.environ.get("FRESHET_BIN") or ROOT / "build/freshet").resolve()
TUTORIAL = [
    ROOT / "sql/tutorial" / f"{step}.sql" for step in ("1_log", "2_transform", "3_aggregate")
]

Script = str | Path  # SQL text, or a file of it

_SANITIZER_REPORT = re.compile(r"(ERROR|WARNING): \w+Sanitizer|:\d+: runtime error: ")


def sanitizer_flags() -> list[str]:
    """What the program was built with, and so what must link with its libraries."""
    runtimes = {"libasan": "-fsanitize=address,undefined", "libtsan": "-fsanitize=thread"}
    libraries = subprocess.check_output(["ldd", BINARY], text=True)
    return [flag for name, flag in runtimes.items() if name in libraries]


def resident_bytes_for_each_used() -> int:
    """ThreadSanitizer keeps four bytes of its own for each byte of the program's."""
    return 5 if "-fsanitize=thread" in sanitizer_flags() else 1


def assert_no_sanitizer_report(output: str) -> None:
    if found := _SANITIZER_REPORT.search(output):
        raise AssertionError(f"sanitizer report:\n{output[max(found.start() - 200, 0) :][:8000]}")


def freshet(
    *arguments: str | Path,
    code: int | None = 0,
    stdin: str = "",
    env: Mapping[str, str] | None = None,
    cwd: Path | None = None,
    timeout: float = 300,
) -> subprocess.CompletedProcess[str]:
    """Runs one command to its end, and checks that it exits with `code` (None for any)."""
    done = subprocess.run(
        [BINARY, *arguments],
        input=stdin,
        capture_output=True,
        text=True,
        errors="replace",
        env={**os.environ, **(env or {})},
        cwd=cwd,
        timeout=timeout,
    )
    assert_no_sanitizer_report(done.stderr)
    output = f"{done.stdout[-3000:]}\n{done.stderr[-6000:]}"
    assert code in (None, done.returncode), f"{arguments} exited with {done.returncode}\n{output}"
    return done


class SqlError(Exception):
    """The agent's reply to a statement that failed."""

    def __init__(self, reply: Reply) -> None:
        error = reply.json()["error"]
        self.status, self.code = reply.status, error["code"]
        self.message, self.hint = error["message"], error.get("hint") or ""
        super().__init__(f"{self.message} {self.hint}".strip())


class Metrics:
    """One scrape, read by Prometheus's own parser."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.samples = [
            sample for family in text_string_to_metric_families(text) for sample in family.samples
        ]

    def values(self, name: str, **labels: str) -> list[float]:
        return [
            sample.value
            for sample in self.samples
            if sample.name == name and labels.items() <= sample.labels.items()
        ]

    def value(self, name: str, **labels: str) -> float:
        """The value of the one series that matches."""
        found = self.values(name, **labels)
        assert len(found) == 1, f"{len(found)} series match {name}{labels}"
        return found[0]


class Agent(Process):
    """`freshet run` on a data directory of its own, under `folder`."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder / "agent.log")
        self.folder, self.data = folder, folder / "data"
        self.database_file = self.data / "freshet-store.duckdb"
        self.url = ""
        self.tls: ssl.SSLContext | None = None  # set it if the agent is given a certificate
        self._last_start: tuple[list[str | Path], Mapping[str, str] | None] = ([], None)

    def run_arguments(
        self,
        scripts: Iterable[Script],
        variables: Mapping[str, object] | None = None,
        flags: Sequence[str | Path] = (),
    ) -> list[str | Path]:
        arguments: list[str | Path] = ["run"]
        for number, script in enumerate(scripts, 1):
            if isinstance(script, str):
                path = self.folder / f"script{number}.sql"
                path.write_text(script)
                script = path
            arguments.append(script)
        for name, value in (variables or {}).items():
            arguments += ["--set", f"{name}={value}"]
        for flag, default in (("--data", self.data), ("--http", "127.0.0.1:0"), ("--pg", "off")):
            if flag not in flags:
                arguments += [flag, str(default)]
        return [*arguments, *flags]

    def start(
        self,
        *scripts: Script,
        variables: Mapping[str, object] | None = None,
        flags: Sequence[str | Path] = (),
        env: Mapping[str, str] | None = None,
    ) -> "Agent":
        """Returns once the scripts are applied and the agent is ready."""
        self._last_start = (self.run_arguments(scripts, variables, flags), env)
        self.restart()
        return self

    def restart(self, wait: bool = True) -> None:
        """Stops the agent if it is running, and starts it as it was last started."""
        self.stop()
        arguments, env = self._last_start
        (self.data / "agent.url").unlink(missing_ok=True)  # a killed agent leaves it behind
        self.spawn([BINARY, *arguments], env)
        if wait:
            self.wait_until(self.is_ready, "the agent to be ready")

    def is_ready(self) -> bool:
        address = self.data / "agent.url"
        self.url = address.read_text().strip() if address.exists() else ""
        return bool(self.url) and answers(f"{self.url}/readyz", self.tls)

    def stop(self) -> None:
        """SIGTERM, which must end the agent cleanly."""
        code = self.end(signal.SIGTERM)
        assert_no_sanitizer_report(self.log())
        assert code in (None, 0), f"the agent exited with {code}\n{self.log()[-6000:]}"

    def kill(self) -> None:
        """SIGKILL. An agent that had already died by itself fails the test."""
        self.assert_running()
        super().kill()

    def catch_up(
        self,
        *scripts: Script,
        variables: Mapping[str, object] | None = None,
        flags: Sequence[str | Path] = (),
        code: int | None = 0,
    ) -> subprocess.CompletedProcess[str]:
        """`run --until-caught-up`, to its end."""
        arguments = self.run_arguments(scripts, variables, [*flags, "--until-caught-up"])
        return freshet(*arguments, code=code, cwd=self.folder)

    def cli(self, *arguments: str | Path, **options: Any) -> subprocess.CompletedProcess[str]:
        """Another command on this data directory; `options` are those of freshet()."""
        return freshet(*arguments, "--data", self.data, **{"cwd": self.folder, **options})

    def http(
        self,
        method: str,
        path: str,
        body: bytes | str | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> Reply:
        """A request as any local client would send it, without the owner's token."""
        self.assert_running()
        return request(method, self.url + path, body, headers, self.tls)

    def as_owner(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {(self.data / 'agent.token').read_text().strip()}"}

    def sql(self, statement: str, *params: object) -> list[list[Any]]:
        """The rows of a statement that the running agent ran for its owner. Raises SqlError."""
        body = json.dumps({"sql": statement, "params": params})
        headers = {"Content-Type": "application/json", **self.as_owner()}
        reply = self.http("POST", "/v1/sql", body, headers)
        if reply.status != 200:
            raise SqlError(reply)
        return list(reply.json()["rows"])

    def value(self, query: str, *params: object) -> Any:
        """The one value of a query's one row."""
        [[found]] = self.sql(query, *params)
        return found

    def wait_for_rows(
        self, query: str, expected: list[list[Any]], timeout: float = PATIENCE_SECONDS
    ) -> None:
        wait_equal(lambda: self.sql(query), expected, timeout)

    def metrics(self) -> Metrics:
        reply = self.http("GET", "/metrics", headers=self.as_owner())
        assert reply.status == 200, reply.text
        return Metrics(reply.text)
