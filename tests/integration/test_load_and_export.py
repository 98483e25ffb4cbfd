import csv
import gzip
import json
import os
import signal
import subprocess
from decimal import Decimal

import duckdb
import psutil
import pytest

from support.agent import BINARY, freshet
from support.terminal import Terminal
from support.wait import wait_until


class Place:
    """Commands on one data directory: alone, beside its agent, or through the agent's URL."""

    def __init__(self, agent, way):
        self.agent, self.folder = agent, agent.folder
        if way != "alone":
            agent.start()
        self.flags = ["--url", agent.url] if way == "url" else ["--data", agent.data]

    def run(self, *arguments, **options):
        return freshet(*arguments, *self.flags, cwd=self.folder, **options)

    def sql(self, statement):
        lines = self.run("sql", "-c", statement, "--format", "json").stdout.splitlines()
        return [list(json.loads(line).values()) for line in lines]

    def file(self, name, content):
        (self.folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name


@pytest.fixture(params=["alone", "beside", "url"])
def anywhere(request, agent):
    yield Place(agent, request.param)
    assert not list(agent.data.glob("transfers/*"))


@pytest.fixture
def place(agent):
    return Place(agent, "beside")


def test_files_of_every_kind_go_in_as_one_version(anywhere):
    anywhere.sql("CREATE TABLE t (id INT, city STRING)")
    parquet = anywhere.folder / "[odd] name*.bin"
    duckdb.execute("COPY (SELECT 'Köln' AS CITY, 5 AS id) TO ? (FORMAT parquet)", [str(parquet)])
    files = [
        anywhere.file("a.csv.gz", gzip.compress(b"id,city\n") + gzip.compress("1,Köln\n".encode())),
        anywhere.file("b.txt", "city\tid\r\nKöln\t2\r\n".encode("utf-16")),
        anywhere.file("c.json", '[{"id": 3, "city": "Köln"}]'),
        "-",
        parquet.name,
    ]
    done = anywhere.run("load", "t", *files, stdin='{"id": 4, "city": "Köln"}')
    assert (done.stdout, done.stderr) == ("", "notice: loaded 5 rows into t\n")
    assert anywhere.sql("FROM t VERSION AS OF 1") == [[n, "Köln"] for n in range(1, 6)]
    assert (anywhere.folder / "c.json").stat().st_nlink == 1


def test_one_bad_row_stops_all_unless_it_may_be_skipped(anywhere):
    anywhere.sql("CREATE TABLE t (id INT NOT NULL, n INT DEFAULT 7, part AS 10 // id)")
    good = anywhere.file("good.jsonl", '{"id": 1}\n{"id": 2, "n": null}\n')
    bad = anywhere.file("bad.csv", "id,n\n5,1\n\npear,2\n,3\n0,4\n")
    refusal = anywhere.run("load", "t", good, bad, code=1).stderr
    assert 'bad.csv: line 4: column id: "pear" is not a valid INT' in refusal
    assert "--skip-bad-rows" in refusal
    assert anywhere.sql("FROM t") == []
    report = anywhere.run("load", "t", good, bad, "--skip-bad-rows").stderr
    for words in ("line 4 is skipped", "line 5 is skipped", "record 4 is", "and skipped 3"):
        assert words in report
    assert anywhere.sql("FROM t") == [[1, 7, 10], [2, None, 5], [5, 1, 2]]


def test_export_writes_what_other_programs_read(anywhere):
    anywhere.sql("SELECT 1")  # makes the data directory
    query = """SELECT * FROM (VALUES
        (1, 'a,"b"' || chr(10), 12345678901234567890.123456789::DECIMAL(38, 9), [1, NULL]),
        (2, '', NULL, []), (3, NULL, 0, NULL)) v(id, "my text", d, l) ORDER BY id DESC"""
    rows = duckdb.sql(query).fetchall()
    for name in ("x.parquet", "x.csv", "x.jsonl.gz"):
        assert f"wrote 3 rows to {name}" in anywhere.run("export", query, name).stderr
    assert duckdb.read_parquet(str(anywhere.folder / "x.parquet")).fetchall() == rows
    lines = gzip.decompress((anywhere.folder / "x.jsonl.gz").read_bytes()).splitlines()
    assert [tuple(json.loads(line, parse_float=Decimal).values()) for line in lines] == rows
    text = (anywhere.folder / "x.csv").read_text()
    assert text.startswith('id,my text,d,l\n3,,0.000000000,\n2,"",,[]\n')
    assert list(csv.reader(text.splitlines(True)))[3][1:3] == [rows[2][1], str(rows[2][2])]
    total = "SELECT sum(n) AS s FROM (VALUES (9223372036854775807), (2)) v(n)"
    anywhere.run("export", total, "sum.parquet")
    assert duckdb.read_parquet(str(anywhere.folder / "sum.parquet")).fetchall() == [(2**63 + 1,)]
    assert anywhere.run("export", total, "-", "--file-format", "csv").stdout == f"s\n{2**63 + 1}\n"


def test_a_failed_export_leaves_the_old_file(place):
    place.file("x.csv", "old")
    late = "SELECT CASE WHEN range = 300000 THEN error('late') ELSE range END FROM range(400000)"
    for query, name, words in [
        (late, "x.csv", "late"),
        ("missing", "x.csv", "missing"),
        ("SELECT 1 AS a, 2 AS A", "x.csv", "two columns"),
        ("FROM read_text('x.csv')", "x.csv", "read_text"),
        ("SELECT 1", "x.xlsx", "--file-format"),
        ("SELECT 1", "nowhere/x.csv", "cannot write"),
    ]:
        assert words in place.run("export", query, name, code=1).stderr
    over_store = ("export", "SELECT 1", place.agent.database_file, "--file-format", "csv")
    assert "data directory" in place.run(*over_store, code=1).stderr
    assert (place.folder / "x.csv").read_text() == "old"
    assert not [*place.folder.glob(".freshet*"), *place.agent.data.glob("transfers/*")]


def test_a_table_is_made_only_when_asked_and_only_if_all_goes_in(place):
    file = place.file("sales.csv", "Sales\nOrder ID;price;day\n1;2,5;03/04/2026\n")
    assert "--create" in place.run("load", "t", file, code=1).stderr
    assert "csv.date-order" in place.run("load", "t", file, "--create", code=1).stderr
    assert place.sql("SHOW TABLES") == []
    done = place.run("load", "t", file, "--create", "-o", "date-order=day-first")
    assert '"price" DOUBLE' in done.stderr and "the header is on line 2" in done.stderr
    assert place.sql('SELECT "Order ID", price, day FROM t') == [[1, 2.5, "2026-04-03"]]


def test_a_raw_table_takes_corrections(place, kafka, topic):
    kafka.produce(topic, [{"id": 1}])
    place.sql(
        f"""CREATE TABLE t (id INT, twice AS id * 2, n BIGINT METADATA FROM 'offset' VIRTUAL)
        WITH ('connector' = 'kafka', 'topic' = '{topic}', 'format' = 'json',
              'properties.bootstrap.servers' = '{kafka.brokers}')"""
    )
    assert place.run("load", "t", place.file("x.csv", "id\n2\n")).stderr.count("notice") == 1
    kafka.produce(topic, [{"id": 3}])
    place.agent.wait_for_rows("FROM t ORDER BY id", [[1, 2, 0], [2, 4, None], [3, 6, 1]])


def test_mistakes_are_named(place):
    place.sql("CREATE TABLE t (id INT, city STRING); CREATE VIEW v AS FROM t")
    fine, latin = (
        place.file("a.csv", "id,town\n1,x\n"),
        place.file("l.csv", b"id,city\n2,K\xf6ln\n"),
    )
    for arguments, words in [
        (["t", "missing.csv"], "missing.csv: cannot open it"),
        (["t", "."], "it is a folder"),
        (["v", fine], "is a view"),
        (["t", fine, "-o", "feild-delimiter=;"], "csv.field-delimiter"),
        (["t", fine, "--file-format", "debezium-json"], "only adds rows"),
        (["t", latin], "windows-1252"),
        (["t", latin, "--encoding", "klingon"], "no encoding called klingon"),
        (["t", place.file("b.xlsx", b"PK\x03\x04")], "save the sheet as CSV"),
        (["t", place.file("c.json", '{"data": [{"id": 1}]}')], "no row has a value for any column"),
        (["t", place.file("d.parquet", b"PAR1 cut")], "not valid Parquet"),
        (["t", place.file("e.jsonl", "x\ny\n"), "--skip-bad-rows"], "all 2 rows are bad"),
    ]:
        assert words in place.run("load", *arguments, code=1).stderr
    assert (
        "empty.csv: it gives no rows" in place.run("load", "t", place.file("empty.csv", "")).stderr
    )
    report = place.run("load", "t", fine, latin, "--encoding", "windows-1252").stderr
    assert '"town" is not in the table' in report and "no row has a value for column city" in report
    assert place.sql("FROM t") == [[1, None], [2, "Köln"]]


def test_parquet_values_follow_the_same_rules(place):
    place.sql("CREATE TABLE t (n INT, ts TIMESTAMP(3), r ROW<a SMALLINT>, s STRING)")
    duckdb.execute(
        """COPY (SELECT n::DOUBLE AS n, TIMESTAMP '1969-12-31 23:59:59.9999' AS ts,
                        {'b': 0, 'a': a} AS r, [1] AS s
                 FROM (VALUES (1, 1), (1.5, 2), (3, 99999), (4, 4)) v(n, a)) TO ?""",
        [str(place.folder / "x.parquet")],
    )
    report = place.run("load", "t", "x.parquet", "--skip-bad-rows").stderr
    assert 'record 2 is skipped: column n: "1.5" has a fraction' in report
    assert 'record 3 is skipped: column r: "99999" is out of range' in report
    assert place.sql("FROM t") == [[n, "1969-12-31 23:59:59.999", {"a": n}, "[1]"] for n in (1, 4)]


def numbers(count):
    return "k,n\n" + "".join(f"{n % 1000},{n}\n" for n in range(count))


@pytest.mark.acceptance
def test_the_last_row_for_a_key_wins_across_a_long_file(agent):
    place = Place(agent, "url")
    place.sql(
        "CREATE TABLE t (k INT PRIMARY KEY, n BIGINT); INSERT INTO t VALUES (0, -1), (-1, 0);"
        "CREATE DYNAMIC TABLE d TARGET_LAG = '1 second' AS SELECT count(*) c, sum(n) s FROM t"
    )
    text = numbers(1_000_000)  # several writes, and several pieces on its way to the agent
    assert (
        "line 1000002" in place.run("load", "t", place.file("x.csv", text + "x,1"), code=1).stderr
    )
    assert place.sql("SELECT count(*) FROM t") == [[2]]
    place.run("load", "t", place.file("x.csv", text))
    agent.wait_for_rows("FROM d", [[1001, sum(range(999_000, 1_000_000))]])


@pytest.mark.parametrize("way", ["alone", "beside"])
def test_a_terminal_shows_progress(agent, way):
    place = Place(agent, way)
    path = place.folder / place.file("x.csv", numbers(100))
    with Terminal("load", "t", path, "--create", *place.flags) as terminal:
        terminal.expect(r"[█░]{10} +\d+% +[\d,]+ rows")
        terminal.expect("loaded 100 rows into t")
    assert terminal.code == 0


@pytest.mark.acceptance
def test_an_interrupted_load_stores_nothing(agent):
    place = Place(agent, "alone")
    place.sql("CREATE TABLE t (k INT, n BIGINT)")
    path = place.folder / place.file("x.csv", numbers(100_000))
    command = [BINARY, "load", "t", *[path] * 2000, *place.flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as child:
        process = psutil.Process(child.pid)
        wait_until(lambda: process.io_counters().write_chars > 1 << 20, "rows to reach the disk")
        child.send_signal(signal.SIGINT)
        assert "interrupted" in child.communicate()[1]
    assert child.returncode == 1
    assert place.sql("SELECT count(*) FROM t") == [[0]]


def test_an_endless_record_is_refused_in_bounded_memory(agent):
    place = Place(agent, "alone")
    place.sql("CREATE TABLE t (s STRING)")
    megabyte = gzip.compress(b"x" * (1 << 20))
    file = place.file("x.csv.gz", gzip.compress(b's\n"') + megabyte * 4000)
    command = [BINARY, "load", "t", file, *place.flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, cwd=place.folder) as child:
        assert "line 2: a record is longer than 64 MB" in child.stderr.read()
        assert os.wait4(child.pid, 0)[2].ru_maxrss < 1 << 20  # kB, for 4 GB of text


def test_a_request_cannot_name_a_path_or_change_a_linked_file(place):
    assert place.agent.http("GET", "/v1/files/..%2Fagent.token").status in (400, 404)
    load = {"table": "t", "create": True, "files": [{"staged": "../agent.token", "format": "csv"}]}
    assert place.agent.http("POST", "/v1/loads/x", json.dumps(load)).status == 400
    assert place.agent.http("PUT", "/v1/files/made", "x").status == 200
    os.link(place.folder / place.file("own.csv", "a"), place.agent.data / "transfers/linked")
    assert place.agent.http("PUT", "/v1/files/linked?offset=1", "x").status == 409
    assert (place.folder / "own.csv").read_text() == "a"
