"""The commands, as a user runs them."""

import csv
import io
import json
import re
import signal
import socket
import subprocess
from pathlib import Path

import pytest

from support.agent import BINARY, TUTORIAL, Agent, freshet
from support.process import ROOT, free_port
from support.terminal import Terminal

PIPELINE = """
CREATE TABLE orders (id INT, total STRING);
INSERT INTO orders VALUES (1, '5'), (2, '7');
CREATE DYNAMIC TABLE amounts TARGET_LAG = DOWNSTREAM AS SELECT CAST(total AS INT) AS n FROM orders;
CREATE DYNAMIC TABLE revenue TARGET_LAG = '1 second' AS SELECT sum(n) AS n FROM amounts;
"""
VALUES = """SELECT * FROM (VALUES (1.50, '漢字', NULL), (-20, 'a,"b"', ''),
                                  (NULL, e'\\x1b[2J\\n', 'é')) AS t(n, text, other)"""
ENDLESS = "SELECT count(*) FROM range(100000000000000) WHERE hash(range) = 1"


def test_every_command_has_help_and_is_in_the_manual():
    commands = re.findall(r"^  (\w+) ", freshet("--help").stdout, re.MULTILINE)
    assert {"run", "sql", "check", "apply", "status", "verify", "demo"} <= set(commands)
    manual = "".join(path.read_text() for path in (ROOT / "docs").glob("*.md"))
    for command in commands:
        text = freshet(command, "--help").stdout
        assert re.search(rf"Examples:\n.*freshet {command}", text)
        for name in [f"freshet {command}", *re.findall(r"^  (?:-\w, )?(--[\w-]+)", text, re.M)]:
            assert name in manual


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "Usage"),
        (["statsu"], "Did you mean `freshet status`"),
        (["--data", "x", "run"], "command must come first"),
        (["run", "--memroy", "1GB"], "Did you mean --memory"),
        (["run", "--memory", "lots"], "512MB"),
        (["run", "--http", "nowhere"], "HOST:PORT"),
        (["run", "--pg", "nowhere"], "HOST:PORT"),
        (["run", "--set", "hunter2"], "NAME=VALUE"),
        (["sql", "--format", "xml"], "table|csv|json"),
        (["sql", "-c"], "needs a value"),
        (["check"], "needs FILE.sql"),
        (["status", "extra"], '"extra"'),
    ],
)
def test_wrong_usage_exits_with_2_and_does_nothing(tmp_path, arguments, words):
    done = freshet(*arguments, code=2, cwd=tmp_path)
    assert words in done.stderr
    assert "hunter2" not in done.stderr
    assert (done.stdout, list(tmp_path.iterdir())) == ("", [])


@pytest.mark.parametrize("command", ["status", "verify"])
def test_looking_at_the_wrong_folder_makes_no_store(tmp_path, command):
    assert "no freshet data" in freshet(command, "--data", tmp_path, code=1).stderr
    assert list(tmp_path.iterdir()) == []


def test_a_flag_beats_its_variable(tmp_path):
    env = {"FRESHET_FORMAT": "json", "FRESHET_DATA": str(tmp_path / "d"), "A": "env", "B": "env"}
    query = "SELECT '${A}' AS a, '${B}' AS b, '${C:-default}' AS c"
    done = freshet("sql", "-c", query, "--set=A=x=y", env=env)
    assert json.loads(done.stdout) == {"a": "x=y", "b": "env", "c": "default"}
    assert freshet("sql", "--format", "csv", env=env, stdin="SELECT 1 AS a").stdout == "a\n1\n"
    assert "FRESHET_THREADS" in freshet("sql", env=env | {"FRESHET_THREADS": "0"}, code=2).stderr


@pytest.fixture(scope="module", params=["with an agent", "with none"])
def either(request, tmp_path_factory):
    agent = Agent(tmp_path_factory.mktemp("cli"))
    yield agent.start() if request.param == "with an agent" else agent
    agent.stop()


def test_output_formats(either):
    def output(name, query=VALUES):
        done = either.cli("sql", "--format", name, "-c", query)
        assert done.stderr == ""
        return done.stdout

    assert output("csv") == 'n,text,other\n1.50,漢字,\n-20.00,"a,""b""",""\n,"\x1b[2J\n",é\n'
    assert output("json") == (
        '{"n":1.50,"text":"漢字","other":null}\n'
        '{"n":-20.00,"text":"a,\\"b\\"","other":""}\n'
        '{"n":null,"text":"\\u001b[2J\\n","other":"é"}\n'
    )
    assert output("table").splitlines() == [
        "      n | text      | other",
        "--------+-----------+-------",
        "   1.50 | 漢字      | NULL",
        ' -20.00 | a,"b"     |',
        "   NULL | \\u001b[2J | é",
    ]
    assert output("json", "SELECT 1 AS a, 2 AS a, 3 AS a_1") == '{"a":1,"a_2":2,"a_1":3}\n'


def test_an_error_shows_its_line_after_the_results_before_it(either):
    script = either.folder / "report.sql"
    script.write_text("\ufeffSELECT 1 AS a;\nSELECT 1,\n       nope;\nSELECT 2 AS never")
    done = either.cli("sql", "--format=csv", "report.sql", code=1)
    assert done.stdout == "a\n1\n"
    first, line, caret, *_ = done.stderr.splitlines()
    assert first.startswith("report.sql:3:8: error: ")
    assert line.index("nope") == caret.index("^")


def test_use_carries_from_one_command_to_the_next(either):
    steps = ["CREATE SCHEMA s; USE s", "CREATE TABLE t (n INT)", "SELECT count(*) AS n FROM s.t"]
    flags = [word for step in steps for word in ("-c", step)]
    assert either.cli("sql", "--format=csv", *flags).stdout == "n\n0\n"


def test_output_that_cannot_be_written_is_a_failure(either):
    command = [BINARY, "sql", "--data", either.data, "-c", "SELECT 1"]
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, "No space left" in done.stderr) == (1, True)


def test_the_prompt(either, tmp_path):
    history = tmp_path / "history"
    with Terminal("sql", "--data", either.data, env={"FRESHET_HISTORY": str(history)}) as terminal:
        terminal.type_at("freshet> ", "SELECT 6 * 7 AS answer,\n")
        terminal.type_at("... ", "';' || chr(27) AS text;\n")
        terminal.expect(r"42 . ;\\u001b")
        terminal.type_at("freshet> ", "SELECT nope;\n")
        terminal.expect("error: ")
        terminal.type_at("freshet> ", "half a statement")
        terminal.type_at("half a statement", "\x03")
        terminal.type_at("freshet> ", "SELECT 'my password' AS hidden;\n")
        terminal.expect("1 row")
        terminal.type_at("freshet> ", f"{ENDLESS};\n")
        terminal.expect(r"= 1;\s")
        terminal.type("\x03")
        terminal.expect("error: |freshet> ")
        terminal.type("SELECT 'still' || ' here';\n")
        terminal.expect("still here")
        terminal.type_at("freshet> ", "\x04")
    assert terminal.code == 0
    assert "answer" in history.read_text()
    assert "password" not in history.read_text()
    assert history.stat().st_mode & 0o777 == 0o600


def test_check_needs_no_data_and_no_network(tmp_path):
    unused = f"BROKERS=127.0.0.1:{free_port()}"
    done = freshet("check", *TUTORIAL, "--format=csv", "--set", unused, cwd=tmp_path)
    rows = csv.DictReader(io.StringIO(done.stdout))
    assert [(row["name"], row["role"], row["refresh_mode"]) for row in rows] == [
        ("raw_events", "source", ""),
        ("clean_events", "dynamic table", "INCREMENTAL"),
        ("behavior_by_minute", "dynamic table", "INCREMENTAL"),
    ]
    assert list(tmp_path.iterdir()) == []


def kafka_table(options="", brokers="${BROKERS}"):
    return f"""CREATE TABLE k (n INT) WITH ('connector' = 'kafka', 'topic' = 't', 'format' = 'json',
               'properties.bootstrap.servers' = '{brokers}'{options})"""


@pytest.mark.parametrize(
    ("wrong", "words"),
    [
        ("CREATE DYNAMIC TABEL d AS SELECT 1", "TABEL"),
        ("CREATE DYNAMIC TABLE d AS SELECT totl FROM orders", "total"),
        (kafka_table(", 'scan.startup.mod' = 'x'"), "scan.startup.mode"),
        (kafka_table(brokers="${UNSET_VARIABLE}"), "UNSET_VARIABLE"),
        ("CREATE OR REPLACE DYNAMIC TABLE amounts AS SELECT n FROM revenue", "(?i)cycle|itself"),
    ],
    ids=["typo", "column", "option", "variable", "cycle"],
)
def test_a_wrong_script_says_where_and_applies_nothing(agent, wrong, words):
    unused = {"BROKERS": f"127.0.0.1:{free_port()}"}
    done = agent.catch_up(PIPELINE, f"-- second\n{wrong};", variables=unused, code=1)
    assert re.search(r"script2.sql:[23]:\d+: error: ", done.stderr), done.stderr
    assert re.search(words, done.stderr)
    assert "hint: " in done.stderr
    assert agent.cli("sql", "--format=json", "-c", "SHOW TABLES").stdout == ""


def test_a_second_agent_is_refused_and_the_first_goes_on(agent):
    agent.start(PIPELINE)
    for address in (agent.url.removeprefix("http://"), "off"):
        done = agent.cli("run", "--http", address, code=1)
        assert f"process {agent.pid}" in done.stderr
        assert "freshet apply" in done.stderr
    assert agent.cli("sql", "--format=csv", "-c", "FROM revenue").stdout == "n\n12\n"


def test_a_port_in_use_applies_nothing(agent):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        done = agent.catch_up(PIPELINE, flags=["--http", address], code=1)
    assert f"{address}: the port is already in use" in done.stderr
    assert "--http" in done.stderr
    assert not agent.data.exists()


def test_while_scripts_are_applied_it_is_alive_but_not_ready_and_a_signal_undoes_them(agent):
    agent.spawn([BINARY, *agent.run_arguments([PIPELINE, f"CREATE TABLE slow AS {ENDLESS}"])])
    address = agent.data / "agent.url"
    agent.wait_until(address.exists, "its address")
    agent.url = address.read_text().strip()
    agent.wait_until(lambda: agent.http("GET", "/v1/status").json()["tables"], "the first table")
    assert [agent.http("GET", path).status for path in ("/healthz", "/readyz")] == [200, 503]
    assert agent.http("POST", "/v1/sql", "SELECT 1").status == 503
    agent.cli("status", "--ready", code=1)
    with Terminal("sql", "--data", agent.data, "-c", "SELECT 1") as waiting:
        waiting.expect("waiting for the agent to finish starting")
        assert agent.end(signal.SIGTERM) == 1
    assert waiting.code == 1
    assert agent.cli("sql", "--format=json", "-c", "SHOW TABLES").stdout == ""


def test_an_agent_without_http_is_named_as_the_cause(agent):
    agent.spawn([BINARY, *agent.run_arguments([], flags=["--http", "off"])])
    agent.wait_until(lambda: "ready" in agent.log(), "the agent")
    refusal = agent.cli("sql", "-c", "SELECT 1", code=1).stderr
    assert str(agent.pid) in refusal
    assert "--http off" in refusal


def test_a_killed_agents_address_is_not_used(agent, new_agent):
    address = f"127.0.0.1:{free_port()}"
    agent.start(PIPELINE, flags=["--http", address]).kill()
    new_agent().start(flags=["--http", address])
    assert agent.cli("sql", "--format=csv", "-c", "FROM revenue").stdout == "n\n12\n"
    assert "no agent is running" in agent.cli("status").stdout
    agent.cli("status", "--ready", code=1)


def test_run_twice_then_stop_on_sigint_with_a_json_log(agent):
    agent.catch_up(PIPELINE)
    agent.start(PIPELINE, flags=["--log-format", "json"])
    assert agent.sql("FROM revenue") == [[12]]
    agent.cli("status", "--ready")
    assert agent.end(signal.SIGINT) == 0
    messages = [json.loads(line)["message"] for line in agent.log().splitlines()]
    assert f"listening on {agent.url}" in messages
    assert not list(agent.data.glob("agent.*"))


def test_apply_lists_its_changes(agent):
    agent.start(PIPELINE, "CREATE TABLE old (n INT)")
    script = agent.folder / "next.sql"
    changed = PIPELINE.replace("DYNAMIC TABLE revenue", "OR REPLACE DYNAMIC TABLE revenue")
    script.write_text(changed.replace("sum(n)", "${HOW}(n)") + "CREATE TABLE new (n INT);")

    def apply(*flags):
        done = agent.cli("apply", script, "--set", "HOW=max", "--format=json", *flags)
        rows = map(json.loads, done.stdout.splitlines())
        return {row["name"]: row["action"] for row in rows if row["role"] != "statement"}

    planned = apply("--dry-run")
    assert planned.pop("revenue") in ("change", "rebuild")
    assert planned == {
        "orders": "unchanged",
        "amounts": "unchanged",
        "new": "create",
        "old": "not named",
    }
    assert agent.sql("FROM revenue") == [[12]]
    assert apply()["new"] == "create"
    assert agent.sql("FROM revenue") == [[7]]
    assert set(apply().values()) == {"unchanged", "not named"}


def test_status_and_verify(agent):
    agent.start(PIPELINE)
    assert re.search(
        r"^orders +2 .*\n`- amounts +\w+ +2 .*\n   `- revenue +\w+ +1 +[\d.]+ m?s +1 s ",
        agent.cli("status").stdout,
        re.MULTILINE,
    )
    assert re.fullmatch(r"revenue +OK +1 row .*\n", agent.cli("verify", "revenue").stdout)
    assert "revenue" in agent.cli("verify", "revenu", code=1).stderr

    with Terminal("status", "--watch", "--every", "100ms", "--data", agent.data) as terminal:
        terminal.expect("revenue")
        agent.sql("INSERT INTO orders VALUES (3, 'pear')")
        terminal.expect("(?s)failing.*waiting for amounts.*pear")
        agent.stop()
        terminal.expect("Trying again")
        agent.restart()
        terminal.expect("revenue")
        terminal.type("\x03")
    assert terminal.code == 0


def test_an_error_advises_no_setting_that_cannot_be_set(agent):
    error = agent.cli("sql", "-c", "SELECT 1 % 0", code=1).stderr
    assert "Division by zero" in error
    assert "SET" not in error
