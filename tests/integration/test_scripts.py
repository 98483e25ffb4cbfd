"""What scripts promise across processes: secrets, and running once whenever the agent dies."""

import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.agent import BINARY
from support.kafka import PASSWORD, USER
from support.sources import kafka_table, numbered, stored, wait_for_numbers, wait_for_state


def with_password(kafka, topic, password):
    options = {
        "properties.bootstrap.servers": kafka.address("SASL_PLAINTEXT"),
        "properties.security.protocol": "SASL_PLAINTEXT",
        "properties.sasl.mechanism": "PLAIN",
        "properties.sasl.username": USER,
        "properties.sasl.password": password,
    }
    return kafka_table(kafka, topic, options)


def files_holding(agent, text):
    return sorted(
        path.name
        for path in agent.data.rglob("*")
        if path.is_file() and text.encode() in path.read_bytes()
    )


def test_a_referenced_secret_is_never_stored(agent, kafka, topic, tmp_path):
    script = with_password(kafka, topic, "${KAFKA_PASSWORD}")
    kafka.produce(topic, numbered(range(3)))
    agent.start(script, env={"KAFKA_PASSWORD": PASSWORD})
    wait_for_numbers(agent, range(3))
    assert "'${KAFKA_PASSWORD}'" in agent.value("SHOW CREATE TABLE t")
    assert files_holding(agent, PASSWORD) == []

    kafka.produce(topic, numbered(range(3, 5)))
    agent.start()
    assert "KAFKA_PASSWORD" in wait_for_state(agent, "FAILED")

    # A value that a deployment brings is enough, and the table counts as unchanged.
    (tmp_path / "again.sql").write_text(script)
    applied = agent.cli("apply", tmp_path / "again.sql", "--set", f"KAFKA_PASSWORD={PASSWORD}")
    assert "unchanged" in applied.stdout + applied.stderr
    wait_for_numbers(agent, range(5))
    assert files_holding(agent, PASSWORD) == []
    assert PASSWORD not in agent.log()


def test_a_literal_secret_is_only_in_its_private_file(agent, kafka, topic):
    kafka.produce(topic, numbered(range(3)))
    agent.start(with_password(kafka, topic, "an-old-password"))
    assert files_holding(agent, "an-old-password") == ["secrets.json"]
    assert stat.S_IMODE((agent.data / "secrets.json").stat().st_mode) == 0o600

    agent.start(with_password(kafka, topic, PASSWORD))
    wait_for_numbers(agent, range(3))
    assert PASSWORD not in agent.value("SHOW CREATE TABLE t")

    kafka.produce(topic, numbered(range(3, 5)))
    agent.start()
    wait_for_numbers(agent, range(5))
    assert files_holding(agent, PASSWORD) == ["secrets.json"]
    assert files_holding(agent, "an-old-password") == []


def test_a_secret_set_by_alter_outlasts_the_scripts_old_one(agent, kafka, topic):
    agent.start(with_password(kafka, topic, "an-old-password"))
    agent.sql(f"ALTER TABLE t SET ('properties.sasl.password' = '{PASSWORD}')")
    assert PASSWORD not in agent.value("SHOW CREATE TABLE t")
    agent.restart()
    kafka.produce(topic, numbered(range(3)))
    wait_for_numbers(agent, range(3))


@pytest.mark.parametrize("by", ["script", "ALTER"])
def test_a_copy_follows_its_originals_new_secret(agent, kafka, topic, by):
    copies = "CREATE TABLE copy LIKE t; CREATE TABLE copy_of_copy LIKE copy;"
    kafka.produce(topic, numbered(range(3)))
    agent.start(with_password(kafka, topic, "an-old-password"), copies)
    if by == "script":
        agent.start(with_password(kafka, topic, PASSWORD), copies)
    else:
        agent.sql(f"ALTER TABLE t SET ('properties.sasl.password' = '{PASSWORD}')")
    agent.wait_for_rows("SELECT count(*) FROM (FROM copy UNION ALL FROM copy_of_copy)", [[6]])

    # Another login for the original is none for its copies.
    login = "'properties.sasl.username' = 'bob', 'properties.sasl.password' = 'bobs-own'"
    agent.sql(f"ALTER TABLE t SET ({login})")
    agent.restart()
    kafka.produce(topic, numbered([3]))
    agent.wait_for_rows("SELECT count(*) FROM copy", [[4]])


def test_a_file_gives_a_variable_its_value(agent, tmp_path):
    (tmp_path / "word").write_text("it's\r\n")
    query = f"SELECT '[${{file:{tmp_path}/word}}]' AS word"
    assert agent.cli("sql", "--format", "csv", "-c", query).stdout.split() == ["word", "[it's]"]
    failed = agent.cli("sql", "-c", f"SELECT '${{file:{tmp_path}/none}}'", code=1)
    assert f"{tmp_path}/none" in failed.stderr


def test_each_write_runs_once_however_often_the_agent_is_killed(agent):
    inserts = 80
    agent.start("CREATE TABLE t (n INT)")
    agent.restart()
    log = agent.database_file.with_suffix(".duckdb.wal")
    of_a_start = log.stat().st_size if log.exists() else 0
    agent.stop()
    script = "INSERT INTO t SELECT count(*) FROM t;\n" * inserts
    counts = []
    for _ in range(3):
        agent.spawn([BINARY, *agent.run_arguments([script])])
        agent.wait_until(
            lambda: agent.is_ready() or (log.exists() and log.stat().st_size > of_a_start + 4000),
            "the script to write",
        )
        agent.kill()
        counts.append(int(stored(agent, "SELECT count(*) FROM t")[0]))
    agent.start(script)
    assert agent.sql("SELECT n FROM t ORDER BY n") == [[n] for n in range(inserts)]
    assert any(0 < count < inserts for count in counts), counts


def test_writers_take_turns_and_lose_no_update(agent):
    agent.start(
        """CREATE TABLE counter (id INT PRIMARY KEY, n INT);
           INSERT INTO counter VALUES (1, 0);"""
    )
    statements = [
        "UPDATE counter SET n = n + 1",
        "INSERT INTO counter VALUES (1, 1) ON CONFLICT DO UPDATE SET n = n + excluded.n",
        "INSERT INTO counter SELECT id, n + 1 FROM counter",
        "MERGE INTO counter USING (SELECT 1 AS k) ON id = k WHEN MATCHED THEN UPDATE SET n = n + 1",
    ]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(agent.sql, statements * 10))
    assert agent.sql("SELECT * FROM counter") == [[1, 40]]
