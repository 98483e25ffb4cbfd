"""Apache Flink on loopback: a JobManager, two TaskManagers and the SQL Gateway, each a JVM."""

import json
import os
import subprocess
import time
from pathlib import Path
from typing import Any

from support.kafka import QUICK_START
from support.process import Process, answers, fetch, free_port, request
from support.wait import wait_until

TOOLS = ("flink", "flink-cluster")
PATIENCE_SECONDS = 900.0
ENDED = {"FAILED", "CANCELED", "FINISHED"}

_JVM = [
    *QUICK_START,
    "-Djava.net.preferIPv4Stack=true",
    "-Dpekko.remote.classic.startup-timeout=300s",  # which Flink's own option does not reach
    "-Duser.timezone=Asia/Shanghai",  # so that nothing passes only in UTC
    *(
        f"--add-opens=java.base/{package}=ALL-UNNAMED"
        for package in "java.lang java.net java.io java.nio java.text java.time java.util "
        "java.util.concurrent java.util.concurrent.atomic sun.nio.ch".split()
    ),
]

_LOGGING = """
rootLogger.level = WARN
rootLogger.appenderRef.console.ref = console
appender.console.name = console
appender.console.type = CONSOLE
appender.console.layout.type = PatternLayout
appender.console.layout.pattern = %d{HH:mm:ss} %p %c{1} %m%n
logger.jobs.name = org.apache.flink.runtime.executiongraph
logger.jobs.level = INFO
"""

# What Flink's start scripts would work out from one total.
_MEMORY = {
    "framework.heap.size": "128m",
    "framework.off-heap.size": "64m",
    "task.heap.size": "384m",
    "task.off-heap.size": "0m",
    "network.min": "64m",
    "network.max": "64m",
    "managed.size": "64m",
    "jvm-metaspace.size": "256m",
    "jvm-overhead.min": "192m",
    "jvm-overhead.max": "192m",
}


def _settings(folder: Path, rest_port: int, gateway_port: int) -> dict[str, object]:
    addresses = """jobmanager.rpc.address jobmanager.bind-host rest.address rest.bind-address
        taskmanager.host taskmanager.bind-host sql-gateway.endpoint.rest.address
        sql-gateway.endpoint.rest.bind-address"""
    return {
        **dict.fromkeys(addresses.split(), "127.0.0.1"),
        **{f"taskmanager.memory.{name}": size for name, size in _MEMORY.items()},
        "jobmanager.rpc.port": free_port(),
        "rest.port": rest_port,
        "sql-gateway.endpoint.rest.port": gateway_port,
        "web.submit.enable": "false",
        "web.refresh-interval": 500,
        "io.tmp.dirs": folder,
        "execution.checkpointing.dir": (folder / "checkpoints").as_uri(),
        # A job spreads over both TaskManagers, and fits in the one that is left.
        "parallelism.default": 2,
        "taskmanager.numberOfTaskSlots": 2,
        "taskmanager.load-balance.mode": "SLOTS",
        "taskmanager.cpu.cores": 1,
        # A starved process is waited for. A dead one is noticed when two heartbeats are refused.
        "heartbeat.interval": "3 s",
        "heartbeat.timeout": "10 min",
        "pekko.ask.timeout": "5 min",
        "pekko.lookup.timeout": "5 min",
        "pekko.tcp.timeout": "5 min",
        "pekko.startup-timeout": "5 min",
        "client.timeout": "10 min",
        "taskmanager.registration.timeout": "30 min",
        "cluster.registration.initial-timeout": "5 s",
    }


class FlinkCluster:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        rest_port, gateway_port = free_port(), free_port()
        self.rest_url = f"http://127.0.0.1:{rest_port}"
        self.gateway_url = f"http://127.0.0.1:{gateway_port}"
        self.job_manager = Process(folder / "job-manager.log")
        self.gateway = Process(folder / "gateway.log")
        self.task_managers = {name: Process(folder / f"{name}.log") for name in ("left", "right")}
        self._starts = 0
        settings = _settings(folder, rest_port, gateway_port)
        (folder / "config.yaml").write_text("".join(f"{k}: {v}\n" for k, v in settings.items()))
        (folder / "log4j2.properties").write_text(_LOGGING)
        self._env = {"FLINK_CONF_DIR": str(folder)}
        self._java = ["java", *_JVM, f"-Djava.io.tmpdir={folder}", f"-Duser.home={folder}"]
        self._java += [f"-Dlog4j.configurationFile={folder / 'log4j2.properties'}"]
        self._java += ["-cp", os.pathsep.join(str(fetch(tool) / "*") for tool in TOOLS)]

    def _launch(self, process: Process, main: str, *arguments: str | Path) -> None:
        if process.child is None or process.child.poll() is not None:
            process.kill()
            process.spawn([*self._java, f"org.apache.flink.{main}", *arguments], self._env)

    def start(self) -> None:
        """Starts whatever is not running, and returns when all is ready."""
        configured = ("--configDir", self.folder)
        self._starts += 1
        self._launch(
            self.job_manager, "runtime.entrypoint.StandaloneSessionClusterEntrypoint", *configured
        )
        self._launch(self.gateway, "table.gateway.SqlGateway")
        for name, process in self.task_managers.items():
            identity = f"-Dtaskmanager.resource-id={name}-{self._starts}"
            self._launch(process, "runtime.taskexecutor.TaskManagerRunner", *configured, identity)

        def is_ready() -> bool:
            for process in (self.job_manager, self.gateway, *self.task_managers.values()):
                process.assert_running()
            return (
                answers(f"{self.gateway_url}/v1/info")
                and answers(f"{self.rest_url}/overview")
                and self.ask("/overview")["slots-available"] == 4
            )

        wait_until(is_ready, "the cluster", PATIENCE_SECONDS)

    def kill(self) -> None:
        for process in (self.gateway, *self.task_managers.values(), self.job_manager):
            process.kill()

    def ask(self, path: str) -> Any:
        """The JobManager's REST API."""
        reply = request("GET", self.rest_url + path)
        assert reply.status == 200, reply.text
        return json.loads(reply.body)

    def live_jobs(self) -> list["FlinkJob"]:
        jobs = self.ask("/jobs")["jobs"]
        return [FlinkJob(self, job["id"]) for job in jobs if job["status"] not in ENDED]

    def cancel_jobs(self) -> None:
        for job in self.live_jobs():
            request("PATCH", f"{self.rest_url}/jobs/{job.id}?mode=cancel")
        wait_until(lambda: not self.live_jobs(), "the jobs to end", PATIENCE_SECONDS)

    def run_in_client(self, script: str) -> "FlinkJob":
        """Gives a script that starts one job to Flink's own SQL client."""
        path = self.folder / "script.sql"
        path.write_text(script)
        client = ["org.apache.flink.table.client.SqlClient", "gateway", "-e", self.gateway_url]
        done = subprocess.run(
            [*self._java, *client, "-f", path],
            env={**os.environ, **self._env},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=PATIENCE_SECONDS,
        )
        _, found, rest = done.stdout.partition("Job ID: ")
        assert found and "[ERROR]" not in done.stdout, done.stdout[-4000:] + done.stderr[-4000:]
        return FlinkJob(self, rest[:32])


class FlinkJob:
    def __init__(self, cluster: FlinkCluster, job_id: str) -> None:
        self.cluster, self.id = cluster, job_id

    def ask(self, path: str = "") -> Any:
        return self.cluster.ask(f"/jobs/{self.id}{path}")

    def failures(self) -> list[str]:
        return [
            each["stacktrace"] for each in self.ask("/exceptions")["exceptionHistory"]["entries"]
        ]

    def restored(self) -> int:
        """The checkpoint that it last went back to, or 0."""
        return int((self.ask("/checkpoints")["latest"]["restored"] or {"id": 0})["id"])

    def wait_for_checkpoint(self, may_fail: bool = False) -> int:
        """Until one that begins after this call is complete; returns its number."""
        began = time.time() * 1000

        def latest() -> int:
            time.sleep(0.5)
            state = self.ask()["state"]
            if state == "INITIALIZING":
                return 0
            failures = self.failures()
            assert state not in ENDED and (may_fail or not failures), f"{state}: {failures[:1]}"
            done = self.ask("/checkpoints")["latest"]["completed"]
            return int(done["id"]) if done and done["trigger_timestamp"] > began else 0

        return wait_until(latest, "a checkpoint", PATIENCE_SECONDS)

    def hosts(self) -> set[str]:
        """The TaskManagers that its tasks run on."""
        return {
            task["taskmanager-id"].split("-")[0]
            for vertex in self.ask()["vertices"]
            for task in self.ask(f"/vertices/{vertex['id']}")["subtasks"]
        }

    def lose_task_manager(self) -> int:
        """Kills one under the job, and returns the checkpoint that the job went back to."""
        assert self.hosts() == {"left", "right"}
        assert self.restored() == 0
        completed = self.ask("/checkpoints")["latest"]["completed"]["id"]
        self.cluster.task_managers["left"].kill()
        restored = wait_until(self.restored, "a restart", PATIENCE_SECONDS)
        assert restored >= completed
        assert self.wait_for_checkpoint(may_fail=True) > restored
        assert self.hosts() == {"right"}
        return restored
