"""ClickZetta's pipes, connections and external tables, over real Kafka."""

import time

import pytest

from support.agent import SqlError
from support.kafka import PASSWORD, USER
from support.sources import kafka_table
from support.wait import wait_equal

DIALECT = "SET 'table.sql-dialect' = 'clickzetta';"
TARGET = "CREATE TABLE orders (id BIGINT, shop STRING);"
IDS = "SELECT id FROM orders ORDER BY id"


def pipe(kafka, topic, settings="", shop="j['shop']::string", protocol="PLAINTEXT", login=""):
    return f"""
        CREATE PIPE feed VIRTUAL_CLUSTER = 'loads' {settings} AS
        COPY INTO orders FROM (
          SELECT j['id']::bigint, {shop}
          FROM (SELECT parse_json(value::string) AS j FROM read_kafka(
            '{kafka.address(protocol)}', '{topic}', '', 'group-{topic}', '', '', '', '',
            'raw', 'raw', 0, MAP('kafka.security.protocol', '{protocol}'{login}))));"""


def send(kafka, topic, ids, **fields):
    kafka.produce(topic, ({"id": n, "shop": "north"} for n in ids), **fields)


def rows(ids):
    return [[n] for n in ids]


def test_a_pipe_takes_each_message_once_through_a_kill_and_a_second_run(agent, kafka, topic):
    kafka.produce(topic, ['{"id": 1, "shop": "Zürich \\"east\\""}'.encode(), b"\xff not JSON"])
    script = DIALECT + TARGET + pipe(kafka, topic, "BATCH_INTERVAL_IN_SECONDS = '1'")
    agent.start(script)
    everything = "SELECT * FROM orders ORDER BY id NULLS FIRST"
    agent.wait_for_rows(everything, [[None, None], [1, 'Zürich "east"']])
    send(kafka, topic, range(2, 500))
    agent.kill()
    send(kafka, topic, range(500, 600))
    agent.catch_up(script)
    agent.start(script)
    assert agent.sql(IDS) == rows([*range(1, 600), None])


def test_read_kafka_has_the_columns_of_a_message(agent, kafka, topic):
    kafka.produce(topic, [b"a,7"], key="ké", headers={"via": b"web"}, timestamp=86_400_000)
    kafka.produce(topic, [b"b,8"], timestamp=1000)
    agent.start()
    agent.sql(f"""
        CREATE TABLE seen (topic STRING, place STRING, sent BIGINT, kind STRING, via STRING,
                           name STRING, n INT, loaded TIMESTAMP);
        CREATE PIPE feed AS COPY INTO seen FROM (
          SELECT topic, concat(`partition`, '/', `offset`), unix_millis(`timestamp`),
                 timestamp_type, headers['via']::string, key::string,
                 split(value::string, ',')[1]::int, current_timestamp()
          FROM read_kafka('{kafka.address("PLAINTEXT")}', '{topic}', '', '', '', '', '', '',
                          'raw', 'raw', 0, map()))""")
    agent.wait_for_rows(
        "SELECT * REPLACE (loaded IS NOT NULL AS loaded) FROM seen ORDER BY n",
        [
            [topic, "0/0", 86_400_000, "CreateTime", "web", "ké", 7, True],
            [topic, "0/1", 1000, "CreateTime", None, None, 8, True],
        ],
    )


def test_pausing_dropping_and_replacing_neither_lose_nor_repeat(agent, kafka, topic):
    send(kafka, topic, [1, 2])
    slow = pipe(kafka, topic, "BATCH_INTERVAL_IN_SECONDS = '3600'")
    agent.start(DIALECT + TARGET + slow)
    agent.wait_for_rows("SELECT count(*) FROM feed_messages", [[2]])
    agent.sql("DROP PIPE feed")
    assert agent.sql(IDS) == rows([1, 2])
    assert agent.sql("SHOW PIPES") == []

    send(kafka, topic, [3])
    agent.sql(DIALECT + pipe(kafka, topic, shop="upper(j['shop']::string)"))
    agent.wait_for_rows("FROM orders ORDER BY id", [[1, "north"], [2, "north"], [3, "NORTH"]])

    agent.sql("ALTER PIPE feed SET PIPE_EXECUTION_PAUSED = true")
    send(kafka, topic, [4])
    assert agent.sql("SHOW PIPES")[0][:4] == ["feed", "main", "PAUSED", True]
    agent.sql("ALTER PIPE feed SET PIPE_EXECUTION_PAUSED = false")
    agent.wait_for_rows(IDS, rows([1, 2, 3, 4]))
    wait_equal(lambda: dict(agent.sql("DESC PIPE EXTENDED feed"))["offset_lag"], "0")

    agent.sql(DIALECT + pipe(kafka, topic).replace("CREATE", "CREATE OR REPLACE"))
    send(kafka, topic, [5])
    agent.wait_for_rows(IDS, rows([1, 2, 3, 4, 5]))

    again = pipe(kafka, topic, "RESET_KAFKA_GROUP_OFFSETS = 'earliest'")
    agent.sql(DIALECT + "DROP PIPE feed;" + again)
    agent.wait_for_rows(IDS, rows(sorted([1, 2, 3, 4, 5] * 2)))


@pytest.mark.acceptance
def test_a_script_that_drops_its_pipe_first_repeats_nothing(agent, kafka, topic):
    before = DIALECT + TARGET + pipe(kafka, topic)
    after = before + "DROP PIPE IF EXISTS feed;" + pipe(kafka, topic, shop="'new'")
    for number, script in enumerate([before, after, after]):
        send(kafka, topic, [number])
        agent.catch_up(script)
    shops = agent.cli("sql", "--format", "csv", "-c", "FROM orders ORDER BY id").stdout
    assert shops.split() == ["id,shop", "0,north", "1,new", "2,new"]


@pytest.mark.acceptance
def test_a_row_that_fails_stops_the_pipe_until_it_is_mended(agent, kafka, topic):
    agent.start(DIALECT + TARGET.replace("id BIGINT", "id BIGINT NOT NULL") + pipe(kafka, topic))
    send(kafka, topic, [1, None, 3])
    wait_equal(lambda: agent.sql("SHOW PIPES")[0][2], "FAILING")
    with pytest.raises(SqlError, match="messages that it cannot deliver"):
        agent.sql("DROP PIPE feed")
    mended = pipe(kafka, topic).replace("j['id']::bigint", "nvl(j['id']::bigint, 0)")
    agent.sql(DIALECT + mended.replace("CREATE", "CREATE OR REPLACE"))
    send(kafka, topic, [4])
    agent.wait_for_rows(IDS, rows([0, 1, 3, 4]))


@pytest.mark.acceptance
def test_a_pipe_starts_at_a_time(agent, kafka, topic):
    now = int(time.time() * 1000)
    send(kafka, topic, [1], timestamp=now - 60_000)
    send(kafka, topic, [2], timestamp=now)
    agent.start(TARGET + pipe(kafka, topic, f"RESET_KAFKA_GROUP_OFFSETS = '{now - 1000}'"))
    agent.wait_for_rows("FROM orders", [[2, "north"]])
    assert "SET 'table.sql-dialect' = 'clickzetta'" in agent.log()


@pytest.mark.acceptance
def test_the_target_keeps_rows_whose_messages_have_expired(agent, kafka, topic):
    send(kafka, topic, [1, 2])
    agent.start(DIALECT + TARGET + pipe(kafka, topic))
    agent.sql("ALTER TABLE feed_messages SET ('retention' = '1 ms')")
    agent.wait_for_rows(IDS, rows([1, 2]))
    agent.wait_for_rows("SELECT count(*) FROM feed_messages", [[0]])
    agent.sql(DIALECT + pipe(kafka, topic, shop="'x'").replace("CREATE", "CREATE OR REPLACE"))
    send(kafka, topic, [3])
    agent.wait_for_rows("FROM orders ORDER BY id", [[1, "north"], [2, "north"], [3, "x"]])


@pytest.mark.acceptance
def test_the_target_keeps_rows_that_expired_since_a_replaced_jobs_last_pass(agent, kafka, topic):
    def job(factor):
        return f"""SET 'job.target-lag' = '1 h';
            CREATE OR REPLACE JOB copying AS INSERT INTO copy SELECT id * {factor} FROM t"""

    send(kafka, topic, [1, 2])
    agent.start(kafka_table(kafka, topic, columns="id INT"), "CREATE TABLE copy (id INT)")
    agent.sql("ALTER TABLE t SET ('retention' = '1 h')")
    agent.wait_for_rows("SELECT count(*) FROM t", [[2]])
    agent.sql(f"{job(1)}; REFRESH JOB copying")
    agent.sql("ALTER TABLE t SET ('retention' = '1 ms')")
    agent.wait_for_rows("SELECT count(*) FROM t", [[0]])
    agent.sql("ALTER TABLE t SET ('retention' = '1 h')")
    agent.sql(job(10))
    send(kafka, topic, [3])
    agent.sql("REFRESH JOB copying")
    assert agent.sql("FROM copy ORDER BY id") == [[1], [2], [30]]


def test_a_pipe_logs_in_and_never_shows_its_password(agent, kafka, topic):
    send(kafka, topic, [1])
    login = (
        f", 'kafka.sasl.mechanism', 'PLAIN', 'kafka.sasl.username', '{USER}',"
        f" 'kafka.sasl.password', '{PASSWORD}'"
    )
    statement = pipe(kafka, topic, protocol="SASL_PLAINTEXT", login=login)
    mistake = agent.cli("sql", "-c", statement.replace("'))", "' oops))"), code=1)
    assert "kafka.sasl.password" in mistake.stderr
    agent.start(DIALECT + TARGET + statement)
    agent.wait_for_rows(IDS, rows([1]))
    shown = ["SHOW PIPES", "DESC PIPE feed", "SHOW CREATE JOB feed", "SHOW JOBS"]
    replies = [agent.sql(each) for each in [*shown, "SHOW CREATE TABLE feed_messages"]]
    assert PASSWORD not in f"{replies} {agent.log()} {mistake.stderr}"
    agent.stop()
    assert PASSWORD.encode() not in (agent.data / "freshet-store.duckdb").read_bytes()


@pytest.mark.acceptance
def test_an_external_table_feeds_a_pipe(agent, kafka, topic):
    send(kafka, topic, [1, 2])
    script = f"""{DIALECT} {TARGET}
        CREATE STORAGE CONNECTION IF NOT EXISTS brokers TYPE KAFKA
          BOOTSTRAP_SERVERS = ['{kafka.address("PLAINTEXT")}'] SECURITY_PROTOCOL = 'PLAINTEXT';
        CREATE EXTERNAL TABLE messages (`offset` BIGINT, value BINARY) USING KAFKA
          OPTIONS ('group_id' = 'g-{topic}', 'topics' = '{topic}', 'starting_offset' = 'earliest')
          CONNECTION brokers;
        CREATE PIPE feed VIRTUAL_CLUSTER = 'loads' AS INSERT INTO orders
        SELECT get_json_object(CAST(value AS STRING), '$.id'), `offset` FROM messages;"""
    agent.catch_up(script)
    send(kafka, topic, [3])
    agent.start(script)
    agent.wait_for_rows("FROM orders ORDER BY id", [[1, "0"], [2, "1"], [3, "2"]])
    with pytest.raises(SqlError, match="needed by"):
        agent.sql("DROP TABLE messages")
    agent.sql("DROP PIPE feed; DROP TABLE messages; DROP CONNECTION brokers")
    assert agent.sql("SHOW CONNECTIONS") == []
