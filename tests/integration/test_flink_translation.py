"""`freshet flink`: what it prints, what it refuses, and the script that serves the results.

No Flink runs here. `make oracle-translation` runs the printed scripts on it, and records the rows.
"""

import json
import re

import pytest

from oracle.translation.cases import BATCHES, REFUSAL, digest, recorded_answers
from support.agent import TUTORIAL, freshet
from support.pg_port import PG_FLAGS, connect

ANSWERS = recorded_answers()
KAFKA = "'connector' = 'kafka', 'topic' = 't', 'properties.bootstrap.servers' = 'b:1'"
SOURCE = f"""CREATE TABLE t (id INT NOT NULL, k STRING, n INT, f DOUBLE, seen TIMESTAMP(3))
    WITH ({KAFKA}, 'format' = 'json');
"""
COUNTS = SOURCE + "CREATE DYNAMIC TABLE d AS SELECT k, count(*) AS c FROM t GROUP BY k;\n"


def flink(script, *flags, code=0):
    return freshet("flink", "-", *flags, stdin=script, code=code)


def settings(printed):
    return dict(re.findall(r"^SET '(.*)' = '(.*)';$", printed, re.MULTILINE))


@pytest.mark.parametrize("name", BATCHES)
def test_flink_has_run_these_translations_and_given_the_right_rows(name, sized, tmp_path):
    if name not in sized(("functions", "flink-dialect", "required-101", "fuzzed-1"), BATCHES):
        pytest.skip("only with --long")
    batch, answers = BATCHES[name](), ANSWERS[name]
    assert list(answers) == batch.tables()
    for table, answer in answers.items():
        if "refused" not in answer:
            continue
        if sized(False, True):
            assert REFUSAL.search(batch.translate([table])[1])[2] == answer["refused"]
        batch.set_aside(table)
    printed, why = batch.translate(batch.tables())
    assert not why
    batch.write_files(tmp_path)
    for table, rows in batch.expected(batch.tables(), tmp_path).items():
        found = {"script": batch.fingerprint(printed, table), "rows": digest(rows)}
        assert found == answers[table], f"{table}: run `make oracle-translation`"


def test_every_query_of_the_record_is_equal_or_refused():
    assert list(ANSWERS) == list(BATCHES)
    for name, answers in ANSWERS.items():
        allowed = {"rows", "refused"} if name.startswith("fuzzed") else {"rows"}
        assert all(allowed & answer.keys() for answer in answers.values()), name
    assert sum(len(each) for name, each in ANSWERS.items() if name.startswith("fuzzed")) >= 200


def test_the_least_lag_sets_the_intervals():
    more = "CREATE DYNAMIC TABLE e TARGET_LAG = '8 seconds' AS SELECT max(c) AS c FROM d;"
    found = settings(flink(COUNTS + more, "--job-name", "it's").stdout)
    assert found["execution.checkpointing.interval"] == "4000 ms"
    assert found["table.exec.mini-batch.allow-latency"] == "1000 ms"
    assert found["table.exec.mini-batch.enabled"] == "true"
    assert found["pipeline.name"] == "it''s"


def test_only_the_chosen_table_is_written():
    done = freshet("flink", *TUTORIAL, "--table", "behavior_by_minute", "--prefix", "x.")
    assert re.findall("INSERT INTO (.*)", done.stdout) == ["`x.behavior_by_minute`"]
    assert "CREATE TEMPORARY VIEW `clean_events`" in done.stdout
    assert "raw_events: Flink keeps no dead letters" in done.stderr


@pytest.mark.parametrize("flags", [(), ("--serve",)])
def test_no_secret_is_printed(flags):
    module = "org.apache.kafka.common.security.plain.PlainLoginModule"
    login = f"""'properties.ssl.key.password' = '${{KEY:-pear-1}}',
        'properties.sasl.jaas.config' = '{module} required username="u" password="pear-2";', """
    script = COUNTS.replace("'format'", login + "'format'")
    done = flink(script, "--sink-option", "properties.ssl.keystore.password=pear-3", *flags)
    assert "pear" not in done.stdout + done.stderr
    assert "= '${T_PROPERTIES_SSL_KEY_PASSWORD}'" in done.stdout
    assert "= '${SINK_PROPERTIES_SSL_KEYSTORE_PASSWORD}'" in done.stdout


def table(query):
    return f"CREATE DYNAMIC TABLE d AS {query}"


def source(options, columns="n INT"):
    return f"CREATE TABLE s ({columns}) WITH ({KAFKA}, {options}); {table('FROM s')}"


# The caret is where the error must point.
REFUSED = {
    "the aggregate median()": table("SELECT k, ^median(n) AS m FROM t GROUP BY k"),
    "lag() OVER this window": table("SELECT ^lag(n) OVER (ORDER BY id) AS m FROM t"),
    "levenshtein()": table("SELECT 1 + ^levenshtein(k, 'a') AS m FROM t"),
    "reading the clock": table("SELECT id FROM t WHERE seen < ^now()"),
    "might give several": table("SELECT ^(SELECT n FROM t b WHERE b.id = a.n) AS m FROM t a"),
    "stored only here": "CREATE TABLE s (n INT); " + table("SELECT n FROM ^s"),
    "'retention'": source("'format' = 'json', ^'retention' = '1 day'"),
    "the option 'csv.trim-spaces'": source("'format' = 'csv', ^'csv.trim-spaces' = 'true'"),
    "a value of type UUID": source("'format' = 'json'", "u UUID").replace("FROM s", "FROM ^s"),
    "which runs once": "CREATE TABLE s (n INT); ^INSERT INTO s VALUES (1)",
}


@pytest.mark.parametrize("what", REFUSED)
def test_a_refusal_has_a_name_and_a_position(what):
    done = flink(SOURCE + REFUSED[what].replace("^", ""), code=1)
    first = done.stderr.splitlines()[0]
    assert first.startswith(f"<stdin>:3:{REFUSED[what].index('^') + 1}: error: "), done.stderr
    assert what in first and "cannot run on Flink" in first
    assert "\nhint: " in done.stderr and done.stdout == ""


@pytest.mark.parametrize(
    ("script", "flags", "said"),
    [
        (SOURCE, "", "no dynamic table and no job"),
        (COUNTS, "--table t", "neither a dynamic table nor a job's target"),
        (COUNTS, "--sink jdbc", "needs --jdbc-url"),
        (COUNTS, "--sink-option topic=x", "cannot set 'topic'"),
        (COUNTS + "CREATE TABLE flink_d (n INT)", "", "that name is taken"),
        (SOURCE + table("SELECT [n] AS l FROM t"), "--sink jdbc --serve", "in l over JDBC"),
    ],
    ids=range(6),
)
def test_what_cannot_be_written_is_explained(script, flags, said):
    assert said in flink(script, *flags.split(), code=1).stderr


def test_the_served_tables_and_views_follow_flinks_topics(agent, kafka):
    script = """CREATE SCHEMA shop;
        CREATE DYNAMIC TABLE shop.totals TARGET_LAG = '1 second' AS
            SELECT id, sum(n) AS total FROM t GROUP BY id;
        CREATE DYNAMIC TABLE bag AS SELECT k, f, seen FROM t;
        CREATE MACRO twice(x) AS 2 * x;
        CREATE VIEW report AS SELECT '$${A}' AS label, twice(sum(total)) AS n FROM shop.totals;
        CREATE VIEW "raw\nDROP VIEW report; --" AS FROM t;"""
    prefix = kafka.create_topic()
    totals, bag = (kafka.create_topic(prefix + name) for name in ("shop.totals", "bag"))
    flags = ("--serve", "--prefix", prefix, "--brokers", kafka.brokers)
    agent.start(flink(SOURCE + script, *flags).stdout)

    def send(topic, key, value):
        kafka.produce(topic, [value], key=json.dumps(key))

    for number, total in ((1, 5), (2, 7), (1, 10**20), (3, 1)):
        send(totals, {"id": number}, {"id": number, "total": total})
    send(totals, {"id": 2}, None)
    row = {"k": None, "f": "NaN", "seen": "2026-01-05 09:00:30.5"}
    for copies in (3, 2):
        send(bag, {"row_key": "a"}, row | {"row_copies": copies})
    agent.wait_for_rows("SELECT label, n::VARCHAR FROM report", [["${A}", str(2 * 10**20 + 2)]])
    agent.wait_for_rows("SELECT k, isnan(f), millisecond(seen) FROM bag", [[None, True, 30500]] * 2)
    assert agent.value("SELECT typeof(total) FROM shop.totals LIMIT 1") == "HUGEINT"


def test_names_reach_the_postgres_port_without_quotes(agent):
    script = (
        SOURCE
        + """CREATE DYNAMIC TABLE "My Table" TARGET_LAG = '1 second' AS
        SELECT id AS "order", max(n) AS "A b", min(n) AS "user" FROM t GROUP BY id"""
    )
    flags = ("--sink", "jdbc", "--jdbc-url", "jdbc:postgresql://h/freshet")
    printed = flink(script, *flags).stdout
    name, definition = re.search(r"TABLE `(flink_.*?)` \((.*?)PRIMARY", printed, re.S).groups()
    columns = ", ".join(re.findall("`(.*?)`", definition))
    agent.start(flink(script, *flags, "--serve").stdout, flags=PG_FLAGS)
    with connect(agent) as client:
        client.execute(f"INSERT INTO {name} ({columns}) VALUES (1, 9, 2)")
    agent.wait_for_rows('SELECT "order", "A b", "user" FROM "My Table"', [[1, 9, 2]])
