"""What can be checked of docker/ without an engine."""

import json
import math
import re
from pathlib import PurePosixPath
from urllib.parse import urlsplit

import yaml

from support.agent import BINARY, TUTORIAL, freshet
from support.main_job import tutorial_variables
from support.process import ROOT, Process
from support.prometheus import SETTINGS, Prometheus, promtool

SERVICES = yaml.safe_load((ROOT / "docker/compose.yaml").read_text())["services"]
DASHBOARD = json.loads((ROOT / "docker/grafana/dashboard.json").read_text())
# What the tutorial lacks for every panel to have something to show.
REST_OF_A_PIPELINE = """
    CREATE TABLE clicks (ts TIMESTAMP(3), WATERMARK FOR ts AS ts);
    INSERT INTO clicks VALUES ('2026-03-01 09:00:00');
    CREATE TABLE archive (id BIGINT) WITH ('connector' = 'blackhole');
    CREATE JOB archiving AS INSERT INTO archive SELECT event_id FROM raw_events;"""


def test_the_scrape_settings_are_valid():
    promtool("check", "config", "--syntax-only", SETTINGS / "prometheus.yml")


def test_the_alert_rules_pass_their_tests():
    promtool("test", "rules", SETTINGS / "alerts_test.yml")


def test_the_runbook_has_causes_and_mends_for_exactly_the_alerts_that_there_are():
    [group] = yaml.safe_load((SETTINGS / "alerts.yml").read_text())["groups"]
    page = (ROOT / "docs/runbook.md").read_text()
    sections = dict(re.findall(r"(?ms)^### (Freshet\w+)\n(.*?)(?=^#)", page))
    assert list(sections) == [rule["alert"] for rule in group["rules"]]
    for rule in group["rules"]:
        section = sections[rule["alert"]]
        assert f"{rule['labels']['severity'].title()}, after {rule['for']}:" in section
        assert re.search(r"\| cause \|.* mend \|\n\|[-|]+\n\| \S", section)


def test_grafana_is_given_the_dashboard_and_the_stacks_prometheus():
    mounts = [volume.split(":")[:2] for volume in SERVICES["grafana"]["volumes"]]
    files = {
        PurePosixPath(inside): yaml.safe_load((ROOT / "docker" / outside).read_text())
        for outside, inside in mounts
        if outside.startswith("./")
    }
    folders = {str(path.parent): content for path, content in files.items()}
    [provider] = folders["/etc/grafana/provisioning/dashboards"]["providers"]
    assert folders[provider["options"]["path"]] == DASHBOARD
    home = SERVICES["grafana"]["environment"]["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"]
    assert files[PurePosixPath(home)] == DASHBOARD
    [source] = folders["/etc/grafana/provisioning/datasources"]["datasources"]
    address = urlsplit(source["url"])
    assert SERVICES[address.hostname]["ports"][0].endswith(f":{address.port}")
    scraping = yaml.safe_load((SETTINGS / "prometheus.yml").read_text())["global"]
    assert source["jsonData"]["timeInterval"] == scraping["scrape_interval"]


def test_every_query_of_the_dashboard_gives_data(agent, kafka, topic, tmp_path):
    token = "a-token-for-the-scrape"
    variables = tutorial_variables(kafka, topic)
    agent.start(*TUTORIAL, REST_OF_A_PIPELINE, variables=variables, flags=["--token", token])
    agent.cli("backup", tmp_path / "backup")
    # Grafana's variables, as it fills them when the dashboard opens.
    values = {"$__rate_interval": "1m"}

    def ask(query):
        return prometheus.query(re.sub(r"\$\w+", lambda name: values[name[0]], query))

    def shows_data(query, legend):
        return any(
            math.isfinite(value) and set(re.findall("{{(.*?)}}", legend)) <= set(labels)
            for labels, value in ask(query)
        )

    prometheus = Prometheus(tmp_path / "prometheus")
    try:
        prometheus.watch(agent, token)
        choices = {}
        for variable in DASHBOARD["templating"]["list"]:
            if variable["type"] == "query":
                series, label = re.fullmatch(
                    r"label_values\((.*), (\w+)\)", variable["query"]
                ).groups()
                found = choices[label] = sorted({labels[label] for labels, _ in ask(series)})
                values[f"${variable['name']}"] = variable.get("allValue", found[0])
        assert choices == {
            "instance": [urlsplit(agent.url).netloc],
            "table": ["archive", "behavior_by_minute", "clean_events", "clicks", "raw_events"],
        }
        event = {"user_id": 1, "event_type": "view", "event_time": "2026-03-01 09:00:00"}
        kafka.produce(topic, [event, "not JSON"])
        for panel in DASHBOARD["panels"]:
            for target in panel["targets"] if panel["type"] != "row" else []:
                query = (target["expr"], target.get("legendFormat", ""))
                agent.wait_until(lambda query=query: shows_data(*query), panel["title"])
    finally:
        prometheus.kill()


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
