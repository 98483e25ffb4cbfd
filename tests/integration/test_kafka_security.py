"""TLS and SASL against real listeners, in librdkafka's spelling and in Java's."""

import json
import subprocess
from pathlib import Path

import confluent_kafka
import pytest

from support.kafka import PASSWORD, USER
from support.sources import kafka_table, numbered, wait_for_numbers, wait_for_state
from support.wait import wait_until

MODULES = "org.apache.kafka.common.security"


def secured(kafka, topic, name, protocol, **properties):
    properties |= {"bootstrap_servers": kafka.address(protocol), "security_protocol": protocol}
    options = {f"properties.{key.replace('_', '.')}": value for key, value in properties.items()}
    return kafka_table(kafka, topic, options, name=name)


def jaas(module, password=PASSWORD):
    return f'{module} required\n  username="{USER}" password = "{password}";'


def trust_store(kafka, path, kind):
    command = [
        "keytool",
        "-J-XX:TieredStopAtLevel=1",
        "-importcert",
        "-noprompt",
        "-storepass",
        "store-secret",
    ]
    subprocess.run(
        [*command, "-file", kafka.ca_file, "-keystore", path, "-storetype", kind],
        check=True,
        capture_output=True,
    )
    return {"ssl_truststore_location": path, "ssl_truststore_password": "store-secret"}


def test_each_way_to_log_in(agent, kafka, topic, tmp_path):
    kafka.produce(topic, numbered([1]))
    trusting = {"ssl_ca_location": kafka.ca_file}
    login = {"sasl_username": USER, "sasl_password": PASSWORD}
    pair = tmp_path / "pair.pem"
    pair.write_text(kafka.client_key.read_text() + kafka.client_certificate.read_text())
    tables = {
        "tls": ("SSL", trusting),
        "mutual": (
            "SSL",
            {
                **trusting,
                "ssl_certificate_location": kafka.client_certificate,
                "ssl_key_location": kafka.client_key,
            },
        ),
        "java_pem": (
            "SSL",
            {
                "ssl_truststore_type": "PEM",
                "ssl_truststore_location": kafka.ca_file,
                "ssl_keystore_type": "PEM",
                "ssl_keystore_location": pair,
                "ssl_endpoint_identification_algorithm": "",
            },
        ),
        "jks": ("SSL", trust_store(kafka, tmp_path / "trust.jks", "JKS")),
        "pkcs12": ("SSL", trust_store(kafka, tmp_path / "trust.p12", "PKCS12")),
        "plain": ("SASL_PLAINTEXT", {**login, "sasl_mechanism": "PLAIN"}),
        "java_plain": (
            "SASL_SSL",
            {
                **trusting,
                "sasl_mechanism": "PLAIN",
                "sasl_jaas_config": jaas(
                    f"org.apache.flink.kafka.shaded.{MODULES}.plain.PlainLoginModule"
                ),
            },
        ),
    }
    script = "".join(
        secured(kafka, topic, name, protocol, **rest) for name, (protocol, rest) in tables.items()
    )
    agent.start(script, flags=["--log-level", "debug"])
    kafka.produce(topic, numbered([2]))
    for name in tables:
        wait_for_numbers(agent, [1, 2], name)
    agent.restart()
    kafka.produce(topic, numbered([3]))
    wait_for_numbers(agent, [1, 2, 3], "java_plain")

    shown = json.dumps([agent.sql(f"SHOW CREATE TABLE {name}") for name in tables])
    shown += agent.log() + agent.http("GET", "/v1/status").text
    assert PASSWORD not in shown
    assert "store-secret" not in shown


@pytest.fixture
def recent_librdkafka(tmp_path):
    """An environment in which freshet loads the build in confluent-kafka's wheel."""
    [library] = Path(confluent_kafka.__file__).parents[1].glob("confluent_kafka.libs/librdkafka*")
    (tmp_path / "librdkafka.so.1").symlink_to(library)
    return {"LD_LIBRARY_PATH": str(tmp_path)}


def test_scram(agent, kafka, topic, recent_librdkafka):
    kafka.produce(topic, numbered([1]))
    login = {"sasl_username": USER, "sasl_password": PASSWORD, "ssl_ca_location": kafka.ca_file}
    java = {"sasl_jaas_config": jaas(f"{MODULES}.scram.ScramLoginModule")}
    scripts = [
        secured(kafka, topic, "t", "SASL_SSL", sasl_mechanism="SCRAM-SHA-512", **login),
        secured(kafka, topic, "java", "SASL_PLAINTEXT", sasl_mechanism="SCRAM-SHA-256", **java),
    ]
    # Whichever librdkafka the system has, SCRAM works, or freshet has said that it cannot.
    agent.start(*scripts)
    if "needs librdkafka 2.6.1" in agent.log():
        wait_for_error(agent, "java", "needs librdkafka 2.6.1")
        agent.start(*scripts, env=recent_librdkafka)
    wait_for_numbers(agent, [1])
    wait_for_numbers(agent, [1], "java")


def test_a_refused_login_says_why(agent, kafka, topic, tmp_path):
    kafka.produce(topic, numbered([1]))
    wrong = jaas(f"{MODULES}.plain.PlainLoginModule", "not-the-secret")
    agent.start(
        secured(
            kafka,
            topic,
            "password",
            "SASL_PLAINTEXT",
            sasl_mechanism="PLAIN",
            sasl_jaas_config=wrong,
        ),
        secured(kafka, topic, "untrusted", "SSL"),
        secured(kafka, topic, "no_file", "SSL", ssl_truststore_location=tmp_path / "missing.jks"),
    )
    wait_for_error(agent, "password", "Check the user name")
    wait_for_error(agent, "untrusted", "properties.ssl.ca.location")
    assert "missing.jks" in wait_for_state(agent, "FAILED", "no_file")
    assert "not-the-secret" not in agent.log()
    assert agent.value("SELECT count(*) FROM password") == 0


def wait_for_error(agent, table, words):
    wait_until(lambda: words in wait_for_state(agent, "RETRYING", table), f"{table} to say {words}")
