"""avro-confluent and infer, on real Kafka, with messages from Confluent's own serializer."""

import base64
import json
from decimal import Decimal

import pytest
from confluent_kafka.schema_registry import Schema, SchemaReference, SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.schema_registry.error import SchemaRegistryError
from confluent_kafka.serialization import SerializationContext

from support.agent import freshet
from support.certificates import make_certificates
from support.registry import Registry


def record(name, **fields):
    """A field is given as its type, or as a tuple of its type and its other attributes."""
    listed = [
        {"name": key, "type": kind[0], **kind[1]}
        if isinstance(kind, tuple)
        else {"name": key, "type": kind}
        for key, kind in fields.items()
    ]
    return {"type": "record", "name": name, "fields": listed}


V1 = record("order", sku="string")
V2 = record("order", sku="string", qty=(["int", "null"], {"default": 6}))


def client_of(registry, **settings):
    return SchemaRegistryClient({"url": registry.url, **settings})


def writer(client, topic, schema, part="value"):
    text = schema if isinstance(schema, Schema) else json.dumps(schema)
    serializer = AvroSerializer(client, text, conf={"subject.name.strategy.type": "TOPIC"})
    return lambda value: serializer(value, SerializationContext(topic, part))


def table(kafka, topic, columns, options, name="t"):
    options = {"topic": topic, "properties.bootstrap.servers": kafka.brokers, **options}
    listed = ", ".join(f"'{key}' = '{value}'" for key, value in options.items())
    return f"CREATE TABLE {name} ({columns}) WITH ('connector' = 'kafka', {listed});"


def confluent(url, **options):
    named = {f"avro-confluent.{key.replace('_', '-')}": value for key, value in options.items()}
    return {"format": "avro-confluent", "avro-confluent.url": url, **named}


@pytest.fixture
def registry():
    with Registry() as running:
        yield running


def test_confluents_own_client_works_with_the_stand_in(registry):
    first = writer(client_of(registry), "a/b", V1)({"sku": "x"})
    writer(client_of(registry), "a/b", V2)({"sku": "y", "qty": 1})
    client = client_of(registry)
    reader = AvroDeserializer(client, conf={"subject.name.strategy.type": "TOPIC"})
    assert reader(first, SerializationContext("a/b", "value")) == {"sku": "x"}
    latest = client.get_latest_version("a/b-value")
    assert (latest.version, json.loads(latest.schema.schema_str)) == (2, V2)
    assert client.get_version("a/b-value", 1).schema_id == 1
    assert [(use.subject, use.version) for use in client.get_schema_versions(2)] == [
        ("a/b-value", 2)
    ]
    with pytest.raises(SchemaRegistryError) as refusal:
        client.get_schema(9)
    assert (refusal.value.http_status_code, refusal.value.error_code) == (404, 40403)


def test_each_message_is_read_by_its_own_schema(agent, kafka, topic, registry):
    client = client_of(registry)
    v1, v2 = writer(client, topic, V1), writer(client, topic, V2)
    proto = client.register_schema("other", Schema('syntax = "proto3";', "PROTOBUF"))
    good = [v1({"sku": "a"}), v2({"sku": "b", "qty": 2}), v2({"sku": "c", "qty": None})]
    bad = [b'{"sku": 1}', b"\0\0\0\0\x63x", b"\0" + proto.to_bytes(4, "big"), good[0][:-1]]
    kafka.produce(topic, [*good, *bad, *[good[1]] * 50])
    no_default = json.dumps(record("order", sku="string", qty="int"))
    renamed = json.dumps(record("order", code=("string", {"aliases": ["sku"]})))
    columns = "sku STRING, qty INT, n BIGINT METADATA FROM 'offset'"
    agent.start(
        table(kafka, topic, columns, confluent(registry.url))
        + table(kafka, topic, columns, confluent(registry.url, schema=no_default), "strict")
        + table(kafka, topic, "code STRING", confluent(registry.url, schema=renamed), "renamed")
    )
    for name, count in (("t", 53), ("strict", 52), ("renamed", 53)):
        agent.wait_for_rows(f"SELECT count(*) FROM {name}", [[count]])
    assert agent.sql("SELECT sku, qty FROM t WHERE n < 3 ORDER BY n") == [
        ["a", 6],
        ["b", 2],
        ["c", None],
    ]
    assert agent.sql("SELECT DISTINCT code FROM renamed ORDER BY 1") == [["a"], ["b"], ["c"]]
    letters = "SELECT string_agg(reason, '|') FROM freshet.dead_letters WHERE table_name = ?"
    for words in ("zero byte", "schema 99", "PROTOBUF", "ends in the middle"):
        assert words in agent.value(letters, "t")
    assert "has no field qty, and the reader's has no default" in agent.value(letters, "strict")
    assert registry.requests.count("GET /schemas/ids/3") == 3  # once a table, not once a message


def test_an_outage_holds_the_partition_and_loses_nothing(agent, kafka, topic, registry):
    client = client_of(registry)
    first = writer(client, topic, V1)({"sku": "a"})
    kafka.produce(topic, [first])
    agent.start(table(kafka, topic, "sku STRING", confluent(registry.url)))
    agent.wait_for_rows("SELECT count(*) FROM t", [[1]])
    second = writer(client, topic, V2)({"sku": "b", "qty": 1})
    registry.failing_with = 503
    kafka.produce(topic, [second, first])
    agent.wait_until(lambda: registry.requests.count("GET /schemas/ids/2") >= 2, "a retry")
    source = "SELECT position, last_error LIKE '%schema registry%503%' FROM freshet.sources"
    agent.wait_for_rows(source, [[1, True]])
    assert agent.value("SELECT count(*) FROM t") == 1
    registry.failing_with = None
    agent.wait_for_rows("SELECT sku FROM t ORDER BY 1", [["a"], ["a"], ["b"]])
    assert agent.value("SELECT count(*) FROM freshet.dead_letters") == 0


def test_references_keys_and_a_spare_url(agent, kafka, topic, registry):
    client = client_of(registry)
    money = {"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2}
    client.register_schema("shop/price", Schema(json.dumps(record("shop.price", n=money)), "AVRO"))
    references = [SchemaReference("shop.price", "shop/price", 1)]
    order = Schema(json.dumps(record("shop.order", price="price")), "AVRO", references)
    value = writer(client, topic, order)({"price": {"n": Decimal("-12.34")}})
    kafka.produce(topic, [value], key=writer(client, topic, {"type": "long"}, "key")(7))
    with Registry() as down:
        down.failing_with = 500
        options = {
            "value.format": "avro-confluent",
            "value.avro-confluent.url": f"{down.url}, {registry.url}/",
            "key.format": "avro-confluent",
            "key.avro-confluent.url": registry.url,
            "key.fields": "id",
            "value.fields-include": "EXCEPT_KEY",
        }
        agent.start(table(kafka, topic, "id BIGINT, price ROW<n DECIMAL(9, 2)>", options))
        agent.wait_for_rows("SELECT id, price.n::STRING FROM t", [[7, "-12.34"]])


@pytest.mark.parametrize(
    ("option", "header"),
    [
        ("basic-auth.user-info", "Basic " + base64.b64encode(b"me:hunter2").decode()),
        ("bearer-auth.token", "Bearer me:hunter2"),
    ],
)
def test_tls_and_credentials(agent, kafka, topic, tmp_path, option, header):
    make_certificates(tmp_path)
    both = tmp_path / "both.pem"
    both.write_text((tmp_path / "client.pem").read_text() + (tmp_path / "client.key").read_text())
    with Registry(header, tmp_path) as registry:
        registry.answer("POST /subjects/s/versions", header, {"schema": json.dumps(V1)})
        kafka.produce(topic, [b"\0\0\0\0\x01\x02a"])
        trust = {"ssl.truststore.location": tmp_path / "ca.pem", "ssl.keystore.location": both}
        settings = {
            "t": {option: "me:hunter2", **trust},
            "wrong": {option: "me:hunter3", **trust},
            "untrusting": {option: "me:hunter2"},
        }
        agent.start(
            "".join(
                table(kafka, topic, "sku STRING", confluent(registry.url, **given), name)
                for name, given in settings.items()
            )
        )
        agent.wait_for_rows("FROM t", [["a"]])
        agent.wait_for_rows(
            "SELECT table_name, regexp_extract(last_error, 'certificate|HTTP 401') "
            "FROM freshet.sources WHERE last_error IS NOT NULL ORDER BY 1",
            [["untrusting", "certificate"], ["wrong", "HTTP 401"]],
        )
    assert agent.value("SELECT count(*) FROM freshet.dead_letters") == 0
    assert "hunter" not in agent.log() + agent.value("SHOW CREATE TABLE t")


def infer(kafka, topic, *flags, code=0):
    return freshet("infer", topic, "--brokers", kafka.brokers, "--table", "t", *flags, code=code)


def test_debezium_in_avro_through_an_inferred_table(agent, kafka, topic, registry):
    client = client_of(registry)
    micros = {"type": "long", "connect.name": "io.debezium.time.MicroTimestamp"}
    envelope = record(
        "Envelope",
        before=["null", record("Value", id="int", seen=micros)],
        after=["null", "Value"],
        source=record("Source", table="string"),
        op="string",
    )
    write, key = (
        writer(client, topic, envelope),
        writer(client, topic, record("K", id="int"), "key"),
    )

    def change(op, before, after):
        images = [number and {"id": number, "seen": 86_400_000_001} for number in (before, after)]
        return write({"before": images[0], "after": images[1], "source": {"table": "x"}, "op": op})

    changes = [change("r", None, 1), change("c", None, 3), change("u", 3, 30), change("d", 1, None)]
    kafka.produce(topic, [*changes, None], key=key({"id": 1}))
    assert "--registry" in infer(kafka, topic, code=1).stderr
    script = infer(kafka, topic, "--registry", registry.url).stdout
    assert "'debezium-avro-confluent'" in script and 'PRIMARY KEY ("id")' in script
    agent.start(script.replace("(\n", "(origin STRING METADATA FROM 'value.source.table',", 1))
    agent.wait_for_rows("FROM t", [["x", 30, "1970-01-02 00:00:00.000001"]])


def test_an_inferred_table_reads_its_json_topic(agent, kafka):
    topic = kafka.create_topic(partitions=3)
    assert "has no messages" in infer(kafka, topic, code=1).stderr
    assert "there is no topic" in infer(kafka, f"{topic}-typo", code=1).stderr
    kafka.produce(topic, [{"id": 1, "price": 2, 'a"b': {"tags": ["x"]}}, "junk"], partition=0)
    kafka.produce(topic, [{"id": 2, "price": 2.5, "order": "2026-01-01T10:00:00Z"}], partition=2)
    inferred = infer(kafka, topic)
    assert "1 of the 3 messages are not json" in inferred.stderr
    agent.start(inferred.stdout)
    agent.wait_for_rows(
        'SELECT id, price, "a""b".tags, hour("order") FROM t ORDER BY 1',
        [[1, 2.0, ["x"], None], [2, 2.5, None, 10]],
    )
    kafka.delete_topic(topic)


@pytest.mark.parametrize(
    ("message", "wanted"),
    [
        ({"before": None, "after": {"id": 1}, "op": "c"}, ["'debezium-json'", '"id" BIGINT']),
        (
            {"data": [{"id": "1"}], "type": "INSERT", "isDdl": False},
            ["'canal-json'", '"id" BIGINT'],
        ),
        (b"\xff\xfe", ["'raw'", '"value" BYTES']),
    ],
)
def test_infer_tells_formats_apart(kafka, topic, message, wanted):
    kafka.produce(topic, [message])
    script = infer(kafka, topic, "-o", "properties.ssl.key.password=hunter2").stdout
    assert all(words in script for words in wanted), script
    assert "hunter2" not in script and "${PROPERTIES_SSL_KEY_PASSWORD}" in script
