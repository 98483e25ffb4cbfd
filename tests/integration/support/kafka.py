"""Apache Kafka as one KRaft node on loopback, and the client calls that tests share."""

import base64
import json
import os
import signal
import socket
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from confluent_kafka import Consumer, KafkaError, KafkaException, Producer, TopicPartition
from confluent_kafka import Message as Record
from confluent_kafka.admin import AdminClient, OffsetSpec
from confluent_kafka.cimpl import NewPartitions, NewTopic

from support.certificates import make_certificates
from support.process import Process, fetch, free_port
from support.wait import PATIENCE_SECONDS, wait_until

Message = bytes | str | dict[str, Any] | None

LISTENERS = ("PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL")
USER, PASSWORD = "alice", "alice-secret"  # for PLAIN, SCRAM-SHA-256 and SCRAM-SHA-512
QUICK_START = ("-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData")


class Kafka:
    """A running broker, known by the folder that its Broker made."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.ports: dict[str, int] = json.loads((folder / "ports.json").read_text())
        self.brokers = self.address("PLAINTEXT")
        self.ca_file = folder / "ca.pem"
        self.client_certificate, self.client_key = folder / "client.pem", folder / "client.key"
        self._admin: AdminClient | None = None

    def address(self, protocol: str) -> str:
        """The listener for one of LISTENERS."""
        return f"127.0.0.1:{self.ports[protocol]}"

    def client_settings(self) -> dict[str, Any]:
        return {"bootstrap.servers": self.brokers, "reconnect.backoff.max.ms": 500, "log_level": 0}

    @property
    def admin(self) -> AdminClient:
        if self._admin is None:
            self._admin = AdminClient(self.client_settings())
        return self._admin

    def producer(self, settings: Mapping[str, Any] | None = None) -> Producer:
        """Idempotent, so that a retry never repeats a message."""
        return Producer({**self.client_settings(), "enable.idempotence": True, **(settings or {})})

    def create_topic(
        self, name: str | None = None, partitions: int = 1, config: Mapping[str, str] | None = None
    ) -> str:
        """Returns the topic's name, by default one that no other test has, once it is served."""
        name = name or f"t-{uuid.uuid4().hex[:12]}"
        topic = NewTopic(name, partitions, 1, config=dict(config or {}))
        self.admin.create_topics([topic])[name].result(PATIENCE_SECONDS)
        self._wait_for_partitions(name, partitions)
        return name

    def grow_topic(self, name: str, partitions: int) -> None:
        self.admin.create_partitions([NewPartitions(name, partitions)])[name].result()
        self._wait_for_partitions(name, partitions)

    def delete_topic(self, name: str) -> None:
        self.admin.delete_topics([name])[name].result(PATIENCE_SECONDS)
        wait_until(lambda: name not in self.topics(), f"topic {name} to go")

    def delete_records(self, topic: str, before: int, partition: int = 0) -> None:
        for future in self.admin.delete_records(
            [TopicPartition(topic, partition, before)]
        ).values():
            future.result(PATIENCE_SECONDS)

    def topics(self) -> dict[str, int]:
        """Each topic's number of partitions."""
        found = self.admin.list_topics(timeout=PATIENCE_SECONDS).topics
        return {name: len(topic.partitions) for name, topic in found.items()}

    def end_offsets(self, topic: str, partitions: int = 1) -> list[int]:
        wanted = [TopicPartition(topic, number) for number in range(partitions)]
        futures = self.admin.list_offsets({each: OffsetSpec.latest() for each in wanted})
        return [futures[each].result(PATIENCE_SECONDS).offset for each in wanted]

    def _wait_for_partitions(self, topic: str, partitions: int) -> None:
        def served() -> bool:
            try:
                self.admin.list_topics(topic, timeout=PATIENCE_SECONDS)  # renews the client's cache
                return bool(self.end_offsets(topic, partitions))
            except KafkaException:
                return False

        wait_until(served, f"{partitions} partitions of {topic}")

    def produce(
        self,
        topic: str,
        messages: Iterable[Message],
        settings: Mapping[str, Any] | None = None,
        **fields: Any,
    ) -> None:
        """Sends each message, a dict as JSON, and returns when the broker has them all.

        `fields` are Producer.produce's: partition, key, headers, timestamp.
        """
        failures: list[KafkaError] = []
        producer = self.producer(
            {
                "delivery.report.only.error": True,
                "on_delivery": lambda error, _: failures.append(error),
                "message.max.bytes": 64 << 20,
                **(settings or {}),
            }
        )
        for message in messages:
            value = json.dumps(message) if isinstance(message, dict) else message
            try:
                producer.produce(topic, value, **fields)
            except BufferError:
                producer.flush(PATIENCE_SECONDS)
                producer.produce(topic, value, **fields)
        assert producer.flush(PATIENCE_SECONDS) == 0, "the broker did not take every message"
        assert not failures, f"{len(failures)} messages failed: {failures[0]}"

    def consume(self, topic: str, isolation: str = "read_committed") -> list[Record]:
        """All that the topic holds now, each partition in its order."""
        reading = {
            "enable.partition.eof": True,
            "fetch.wait.max.ms": 10,
            "isolation.level": isolation,
        }
        group = {"group.id": topic, "enable.auto.commit": False}
        consumer = Consumer({**self.client_settings(), **reading, **group})
        records = []
        try:
            unread = set(consumer.list_topics(topic, PATIENCE_SECONDS).topics[topic].partitions)
            consumer.assign([TopicPartition(topic, number, 0) for number in unread])
            while unread:
                record = consumer.poll(PATIENCE_SECONDS)
                assert record is not None, f"the end of {topic} did not come"
                if error := record.error():
                    assert error.code() == KafkaError._PARTITION_EOF, error
                    unread -= {record.partition()}
                else:
                    records.append(record)
        finally:
            consumer.close()
        return records


class Broker(Kafka):
    """A broker of our own, which keeps its ports and data when it is stopped and started."""

    def __init__(self, folder: Path, jvm: Iterable[str] = QUICK_START, cluster: str = "") -> None:
        """Makes a new cluster in `folder`, unless one is there already. `cluster` is its id."""
        folder = folder.resolve()
        self.process = Process(folder / "broker.log")
        self._java = ["java", *jvm, "-Djava.net.preferIPv4Stack=true"]
        self._java += ["-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"]
        self._java += ["-cp", str(fetch("kafka") / "*")]
        self._settings = folder / "server.properties"
        if not (folder / "ports.json").exists():
            self._format(folder, cluster or _new_cluster_id())
        super().__init__(folder)

    def _format(self, folder: Path, cluster: str) -> None:
        ports = {name: free_port() for name in (*LISTENERS, "CONTROLLER")}
        make_certificates(folder)
        pair = [(folder / name).read_text() for name in ("server.key", "server.pem")]
        (folder / "keystore.pem").write_text("".join(pair))
        settings = _node_settings(folder, ports) | _security_settings(folder)
        self._settings.write_text("".join(f"{key}={value}\n" for key, value in settings.items()))

        command = [*self._java, "kafka.tools.StorageTool", "format", "--cluster-id", cluster]
        for bits in (256, 512):
            command += ["--add-scram", f"SCRAM-SHA-{bits}=[name={USER},password={PASSWORD}]"]
        self.process.spawn([*command, "--config", self._settings])
        assert self.process.wait_for_exit() == 0, self.process.log()
        (folder / "ports.json").write_text(json.dumps(ports))

    def start(self) -> None:
        def listening() -> bool:
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", self.ports["PLAINTEXT"])) == 0

        self.process.spawn([*self._java, "kafka.Kafka", self._settings])
        self.process.wait_until(listening, "the broker to listen", timeout=300)
        for topic, partitions in self.topics().items():
            self._wait_for_partitions(topic, partitions)

    def stop(self) -> None:
        """An orderly shutdown, which loses no acknowledged message."""
        self._admin = None
        self.process.end(signal.SIGTERM)

    def kill(self) -> None:
        self._admin = None
        self.process.kill()


@contextmanager
def new_broker(folder: Path) -> Iterator[Broker]:
    broker = Broker(folder)
    try:
        broker.start()
        yield broker
    finally:
        broker.kill()


@contextmanager
def shared_or_new(folder: Path) -> Iterator[Kafka]:
    """The broker that FRESHET_TEST_KAFKA names, or else a new one in `folder`."""
    if shared := os.environ.get("FRESHET_TEST_KAFKA"):
        yield Kafka(Path(shared))
    else:
        with new_broker(folder) as broker:
            yield broker


def _new_cluster_id() -> str:
    return base64.urlsafe_b64encode(b"c" + uuid.uuid4().bytes[1:]).decode().rstrip("=")


def _node_settings(folder: Path, ports: Mapping[str, int]) -> dict[str, object]:
    return {
        "process.roles": "broker,controller",
        "node.id": 1,
        "controller.quorum.voters": f"1@127.0.0.1:{ports['CONTROLLER']}",
        "controller.listener.names": "CONTROLLER",
        "listeners": ",".join(f"{name}://127.0.0.1:{port}" for name, port in ports.items()),
        "listener.security.protocol.map": ",".join(
            ["CONTROLLER:PLAINTEXT", *(f"{name}:{name}" for name in LISTENERS)]
        ),
        "log.dirs": folder / "data",
        "log.retention.ms": -1,  # tests write messages with old timestamps
        "log.cleaner.dedupe.buffer.size": 4 << 20,
        "log.index.size.max.bytes": 1 << 20,
        "message.max.bytes": 64 << 20,
        "auto.create.topics.enable": "false",
        "num.network.threads": 2,
        "num.io.threads": 4,
        "group.initial.rebalance.delay.ms": 0,
        "offsets.topic.num.partitions": 1,
        "offsets.topic.replication.factor": 1,
        "transaction.state.log.num.partitions": 1,
        "transaction.state.log.replication.factor": 1,
        "transaction.state.log.min.isr": 1,
    }


def _security_settings(folder: Path) -> dict[str, object]:
    modules = "org.apache.kafka.common.security"
    logins = {
        "PLAIN": f'{modules}.plain.PlainLoginModule required user_{USER}="{PASSWORD}";',
        "SCRAM-SHA-256": f"{modules}.scram.ScramLoginModule required;",
        "SCRAM-SHA-512": f"{modules}.scram.ScramLoginModule required;",
    }
    return {
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": folder / "keystore.pem",
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": folder / "ca.pem",
        "ssl.client.auth": "requested",
        "sasl.enabled.mechanisms": ",".join(logins),
        **{
            f"listener.name.{listener}.{mechanism.lower()}.sasl.jaas.config": login
            for listener in ("sasl_plaintext", "sasl_ssl")
            for mechanism, login in logins.items()
        },
    }
