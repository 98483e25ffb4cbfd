"""A real Prometheus with the scrape settings and alert rules that docker/ ships."""

import json
import subprocess
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import yaml

from support.agent import Agent
from support.process import ROOT, Process, answers, fetch, free_port, request

SETTINGS = ROOT / "docker/prometheus"


def promtool(*arguments: str | Path, stdin: str = "") -> None:
    command = [fetch("prometheus") / "promtool", *arguments]
    done = subprocess.run(command, input=stdin, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


class Prometheus(Process):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder / "prometheus.log")
        self.folder = folder
        self.address = f"127.0.0.1:{free_port()}"

    def watch(self, agent: Agent, token: str) -> None:
        """Changes only the target, the token's file, and the pace, which becomes twice a second."""
        (self.folder / "token").write_text(token)
        settings = yaml.safe_load((SETTINGS / "prometheus.yml").read_text())
        settings["global"] |= {"scrape_interval": "500ms", "evaluation_interval": "500ms"}
        settings["rule_files"] = [str(SETTINGS / name) for name in settings["rule_files"]]
        [job] = settings["scrape_configs"]
        job["static_configs"] = [{"targets": [urlsplit(agent.url).netloc]}]
        job["authorization"]["credentials_file"] = "token"
        (self.folder / "prometheus.yml").write_text(json.dumps(settings))

        flags = ["--config.file=prometheus.yml", "--storage.tsdb.path=data"]
        self.spawn(
            [fetch("prometheus") / "prometheus", *flags, f"--web.listen-address={self.address}"]
        )
        self.wait_until(lambda: answers(f"http://{self.address}/-/ready"), "Prometheus to start")
        self.wait_until(lambda: self.query("up == 1"), "the first scrape")

    def query(self, expression: str) -> list[tuple[dict[str, str], float]]:
        """The labels and value of each series."""
        reply = request(
            "GET", f"http://{self.address}/api/v1/query?{urlencode({'query': expression})}"
        )
        assert reply.status == 200, reply.text
        return [
            (each["metric"], float(each["value"][1])) for each in reply.json()["data"]["result"]
        ]

    def by_table(self, expression: str) -> dict[str, float]:
        return {labels["table"]: value for labels, value in self.query(expression)}

    def alerts(self, state: str = "firing") -> set[tuple[str, str]]:
        """The name and table of each alert whose state matches the pattern. The disk is the
        machine's, whatever the test does, so that alert is left to promtool's tests."""
        found = self.query(f'ALERTS{{alertstate=~"{state}", alertname!="FreshetDiskFilling"}}')
        return {(labels["alertname"], labels.get("table", "")) for labels, _ in found}
