"""Someone who types in what a page shows, with the tests' servers in place of the usual ones."""

import os
import re
import secrets
import ssl
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import yaml

from manual.pages import Block, shows
from manual.shell import check_without_running, commands_of
from support.agent import BINARY, Agent, assert_no_sanitizer_report
from support.database import Database
from support.kafka import Kafka
from support.process import ROOT, answers, free_port
from support.prometheus import promtool

_SYSTEM_FOLDER = re.compile(r"(?<![\w./~})])/(?:backups|data|etc|lake|opt|run|srv|tmp|usr|var)/?\b")
_ADDRESS = re.compile(
    r"""\w://(?:[^/@\s]*@)?([^/\s'"]+) | \b([a-z][\w.-]*:\d{4,5})\b | \b((?:\d+\.){3}\d+:\d+)
        | ('hostname'\ =\ '[^']*'(?!,\ 'port')) | (localhost | \bHOST=(?!127\.0\.0\.1)\S+)""",
    re.VERBOSE,
)
_CHANGES_THE_MACHINE = re.compile(r"\b(sudo|apt|apt-get|dpkg|systemctl|docker|ssh|make|pip) ")


class Reader:
    def __init__(self, agent: Agent, kafka: Kafka, fixture: Callable[[str], Any]) -> None:
        self.agent, self.kafka, self.fixture, self.folder = agent, kafka, fixture, agent.folder
        self.root = self.folder / "root"  # stands for /
        self.database: Database | None = None  # for the blocks marked so
        self.python_preamble = ""
        self._http, pg = f"127.0.0.1:{free_port()}", free_port()
        self._own = {self._http, f"127.0.0.1:{pg}", kafka.brokers}
        self._replacements = {
            "localhost:9092": kafka.brokers,
            **{f"{host}:8470": self._http for host in ("127.0.0.1", "localhost", "0.0.0.0")},
            "127.0.0.1:5470": f"127.0.0.1:{pg}",
            "-p 5470": f"-p {pg}",
        }
        self._prefix, self._topics = f"docs-{secrets.token_hex(4)}-", set[str]()
        self._definitions: list[str] = []
        self._printed = ""
        for name in ("sql", "connector", "schemas"):
            (self.folder / name).symlink_to(ROOT / name)
        (self.folder / "build").symlink_to(BINARY.parent)
        self.env = {
            **os.environ,
            "PATH": f"{BINARY.parent}:{os.environ['PATH']}",
            "PWD": str(self.folder),
            "HOME": str(self.folder),
            "no_proxy": "*",
            "FRESHET_DATA": str(agent.data),
            "FRESHET_HTTP": self._http,
            "FRESHET_PG": f"127.0.0.1:{pg}",
            **dict.fromkeys(("BROKERS", "FRESHET_BROKERS"), kafka.brokers),
            **dict.fromkeys(("TOPIC", "FRESHET_TOPIC"), f"{self._prefix}user_behavior"),
        }

    # What a page takes for granted

    def replace(self, shown: str, ours: str, address: str | None = None) -> None:
        """`address` is that of a server of the tests, which `ours` names."""
        self._replacements[shown] = ours
        self._own |= {address} if address else set()

    def topic(self, name: str) -> str:
        """The topic that stands for the page's of that name."""
        if name not in self._topics:
            self.kafka.create_topic(self._prefix + name)
            self._topics.add(name)
        return self._prefix + name

    def write(self, name: str, text: str) -> Path:
        path = self.root / name[1:] if name.startswith("/") else self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def sql(self, text: str) -> None:
        self._definitions.append(self._localised(text))
        self._need_agent()
        self._execute([BINARY, "sql"], self._definitions[-1])

    def shell(self, command: str, fails: bool = False) -> None:
        self._shell(self._localised(command), fails)

    # Following it

    def follow(self, block: Block) -> None:
        text = block.text
        match block.language, block.mark:
            case _, "sketch":
                pass
            case _, "output":
                self._compare(text)
            case language, mark if mark.startswith("file="):
                path = self.write(mark.removeprefix("file="), self._localised(text))
                if language == "sql":
                    self._execute([BINARY, "check", path])
            case "sql", "":
                self.sql(text)
            case "sql", "check":
                self._compile(text)
            case "sql", "database":
                assert self.database, "the page's givens name no database"
                self.database.run(*re.split(r";.*\n", self._localised(text))[:-1])
            case "sh", "":
                for command in commands_of(text):
                    self.shell(command, fails=command.endswith("# fails"))
            case "sh", "manual":
                for command in commands_of(text):
                    check_without_running(command)
            case "console", "":
                for command, shown in re.findall(r"(?m)^\$ (.*)\n((?:[^$].*\n|\n)*)", text):
                    self.shell(command, fails="error: " in shown)
                    self._compare(shown)
            case "python", "":
                self._need_agent()
                script = self._localised(self.python_preamble + text)
                self._execute([sys.executable, "-"], script, FRESHET_URL=self.agent.url)
            case "yaml", "":
                promtool("check", "config", "--syntax-only", self.write("prometheus.yml", text))
            case "promql", "":
                rules = {"groups": [{"name": "docs", "rules": [{"alert": "Shown", "expr": text}]}]}
                promtool("check", "rules", self.write("rules.yml", yaml.dump(rules)))
            case _:
                raise AssertionError("it is neither run nor marked: see CONTRIBUTING.md")

    def check_health(self) -> None:
        """What the page has built works: sources read, jobs deliver and tables are right."""
        if self.agent.child is None:
            return
        self._execute([BINARY, "sql", "--format", "csv", "-c", "SELECT name FROM freshet.jobs"])
        for job in self._printed.splitlines()[1:]:
            self._execute([BINARY, "sql", "-c", f"REFRESH JOB '{job}'"])
        stuck = """SELECT state, last_error FROM freshet.sources
                   WHERE state NOT IN ('RUNNING', 'FINISHED', 'SUSPENDED')"""

        def reading() -> bool:
            self._execute([BINARY, "sql", "--format", "json", "-c", stuck])
            assert "FAILED" not in self._printed, self._printed
            return not self._printed

        self.agent.wait_until(reading, "every source to read")
        self._execute([BINARY, "verify"])

    def leave(self) -> None:
        self.agent.stop()
        for name in self._topics:
            self.kafka.delete_topic(self._prefix + name)

    def _localised(self, text: str) -> str:
        text = _SYSTEM_FOLDER.sub(lambda found: f"{self.root}{found[0]}", text)
        for shown, ours in self._replacements.items():
            text = text.replace(shown, ours)
        text = re.sub(r"(?<='topic' = ')[\w.-]+", lambda found: self.topic(found[0]), text)
        others = {"".join(groups) for groups in _ADDRESS.findall(text)} - self._own
        assert not others, f"{others} is not the tests' own: add a given, or mark the block"
        return text

    def _compile(self, text: str) -> None:
        """`freshet check` uses no network, so the addresses may be any."""
        text = _SYSTEM_FOLDER.sub(lambda found: f"{self.root}{found[0]}", text)
        self._definitions.append(text)
        files = [self.write(f"compiled/{n}.sql", each) for n, each in enumerate(self._definitions)]
        self._execute([BINARY, "check", *files])

    def _compare(self, shown: str) -> None:
        printed = self._printed.replace(self._http, "127.0.0.1:8470").replace(self._prefix, "")
        assert shows(shown, printed.replace(f"{self.root}/", "/")), f"it printed:\n{printed}"

    def _execute(
        self, command: list[str | Path], stdin: str = "", fails: bool = False, **env: str
    ) -> None:
        done = subprocess.run(
            command,
            input=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            env=self.env | env,
            cwd=self.env["PWD"],
            timeout=300,
        )
        self._printed = done.stdout
        assert_no_sanitizer_report(done.stdout)
        assert bool(done.returncode) == fails, f"{command[-1]}\n{stdin}\n{done.stdout[-4000:]}"

    def _shell(self, command: str, fails: bool) -> None:
        unquoted = re.sub(r"(?s)'.*?'|\".*?\"|\s#[^\n]*", "", command)
        assert not _CHANGES_THE_MACHINE.search(unquoted), f"mark it manual: {command}"
        if re.match(r"(\w+=\S* +)*(build/)?freshet (run|demo) ", f"{command} "):
            self.agent.stop()
            if not re.search("--until-caught-up|--duration", command):
                self._start_agent(re.sub(r"& *(#.*)?$", "", command))
                return
        else:
            self._need_agent()
        # What it exports, and where it goes, hold for the next command.
        state = self.folder / "environment"
        script = f"""trap 'env -0 > {state}' EXIT; set -eo pipefail
                     curl() {{ command curl --no-progress-meter "$@"; }}\n{command}"""
        self._execute(["bash", "-c", script], fails=fails)
        self.env = dict(each.split("=", 1) for each in state.read_text().split("\0")[:-1])

    def _need_agent(self) -> None:
        if self.agent.child is None:
            self._start_agent("freshet run")

    def _start_agent(self, command: str) -> None:
        self.agent.spawn(["bash", "-c", f"exec env {command}"], self.env, cwd=self.env["PWD"])
        self.agent.tls = None
        if "--tls-cert" in command:
            self.agent.tls = ssl.create_default_context(cafile=self.folder / "ca.pem")
        url = self.agent.url = f"http{'s' if self.agent.tls else ''}://{self._http}"
        self.agent.wait_until(lambda: answers(f"{url}/readyz", self.agent.tls), command)
