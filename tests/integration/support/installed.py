"""An installed freshet, used as someone who has no checkout and is not root would use it."""

import json
import os
import pwd
import shlex
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from support.process import Process

PLUGINS = {"jdbc", "mysql-cdc", "postgres-cdc"}
# The tutorial's task writes 1,000 events a run. One in 50 is a guest's, which the report drops.
REPORTED_EACH_RUN = 980


def output_of(*command: str | Path, **how: Any) -> str:
    """Both streams of a command that must succeed. `how` is for subprocess.run."""
    done = subprocess.run(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        **how,
    )
    assert done.returncode == 0, f"{command} exited with {done.returncode}\n{done.stdout[-6000:]}"
    return str(done.stdout)


@dataclass
class Account:
    """`prefix` runs the words that follow it as that user, in a folder that the user owns."""

    prefix: Sequence[str | Path]

    def run(self, line: str) -> str:
        return output_of(*self.prefix, "sh", "-ec", line)

    def rows(self, query: str) -> list[dict[str, Any]]:
        printed = self.run(f"freshet sql --format json -c {shlex.quote(query)}")
        return [json.loads(line) for line in printed.splitlines()]


@contextmanager
def public_folder() -> Iterator[Path]:
    """A temporary folder that any user can enter, which pytest's are not."""
    with tempfile.TemporaryDirectory(prefix="freshet-installed-") as name:
        Path(name).chmod(0o755)
        yield Path(name)


def local_account(home: Path, programs: Path) -> Account:
    """Nobody, if the tests run as root. Its environment has nothing but a PATH."""
    home.mkdir()
    become = []
    if os.geteuid() == 0:
        user = pwd.getpwnam("nobody")
        os.chown(home, user.pw_uid, user.pw_gid)
        become = ["setpriv", f"--reuid={user.pw_uid}", f"--regid={user.pw_gid}", "--clear-groups"]
    return Account([*become, "env", "-i", "-C", home, f"PATH={programs}:/usr/bin:/bin"])


def follow_tutorial(account: Account, share: str | Path, log: Path) -> None:
    """The tutorial from the copy of its scripts in `share`, without Kafka and then on the broker
    of `freshet demo`."""
    assert int(account.run("id -u")) != 0
    listed = account.run("freshet connectors --format json").splitlines()
    assert {json.loads(line)["name"] for line in listed} >= PLUGINS
    account.run(f"cp -r {shlex.quote(str(share))}/sql .")
    interval, ports = "--set 'INTERVAL=1 SECOND'", "--http 127.0.0.1:0 --pg off"

    agent = Process(log)
    start = f"exec freshet run sql/tutorial/1_log_without_kafka.sql {interval} {ports}"
    agent.spawn([*account.prefix, "sh", "-c", start])
    try:
        agent.wait_until(lambda: "ready" in agent.log(), "the agent to be ready")
        account.run("freshet apply sql/tutorial/2_transform.sql")
        account.run(f"freshet apply sql/tutorial/3_aggregate.sql {interval}")
        incremental = """FROM freshet.refresh_history WHERE name = 'behavior_by_minute'
                         AND refresh_mode = 'INCREMENTAL' AND rows_inserted > 0"""
        agent.wait_until(lambda: account.rows(incremental), "an incremental refresh")
        assert "ACTIVE" in account.run("freshet sql sql/tutorial/4_freshness.sql")
        assert agent.end(signal.SIGTERM) == 0
    finally:
        agent.kill()

    account.run("freshet sql -c 'REFRESH DYNAMIC TABLE behavior_by_minute'; freshet verify")
    [totals] = account.rows(
        "SELECT (SELECT count(*) FROM raw_events) AS stored, sum(events) AS reported "
        "FROM behavior_by_minute"
    )
    assert totals["reported"] * 1000 == totals["stored"] * REPORTED_EACH_RUN > 0
    account.run("freshet sql sql/tutorial/cleanup.sql")
    assert "messages sent" in account.run(f"freshet demo --duration 1s --data demo {ports}")
