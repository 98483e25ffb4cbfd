"""What can be checked of docker/ without an engine."""

import yaml

from support.agent import BINARY, freshet
from support.process import ROOT, Process
from support.prometheus import SETTINGS, promtool

SERVICES = yaml.safe_load((ROOT / "docker/compose.yaml").read_text())["services"]


def test_the_scrape_settings_are_valid():
    promtool("check", "config", "--syntax-only", SETTINGS / "prometheus.yml")


def test_the_alert_rules_pass_their_tests():
    promtool("test", "rules", SETTINGS / "alerts_test.yml")


def test_the_services_commands_work_together(agent, kafka, topic, tmp_path):
    def command(service):
        here = {
            "/usr/local/share/freshet": str(ROOT),
            "kafka:19092": kafka.brokers,
            "${RATE:-500}": "500",
        }
        words = SERVICES[service]["command"]
        for there, local in here.items():
            words = [word.replace(there, local) for word in words]
        return words

    token = "a-token-from-the-environment"
    env = {"BROKERS": kafka.brokers, "TOPIC": topic, "INTERVAL": "1 SECOND", "FRESHET_TOKEN": token}
    run, *arguments = command("freshet")
    assert run == "run"
    agent.start(flags=arguments, env=env)
    traffic = Process(tmp_path / "traffic.log")
    traffic.spawn([BINARY, *command("traffic"), "--topic", topic])
    try:
        traffic.wait_until(
            lambda: agent.value("SELECT count(*) FROM behavior_by_minute"), "results"
        )
    finally:
        traffic.kill()

    [job] = yaml.safe_load((SETTINGS / "prometheus.yml").read_text())["scrape_configs"]
    [host] = job["static_configs"][0]["targets"]
    scrape = agent.http(
        "GET", "/metrics", headers={"Host": host, "Authorization": f"Bearer {token}"}
    )
    assert scrape.status == 200

    dockerfile = (ROOT / "docker/Dockerfile").read_text()
    [check] = [line for line in dockerfile.splitlines() if line.startswith("HEALTHCHECK")]
    _, *arguments = yaml.safe_load(check.split(" CMD ")[1])
    env |= {"FRESHET_DATA": str(agent.data)}
    freshet(*arguments, env=env)
    agent.kill()
    freshet(*arguments, env=env, code=1)
