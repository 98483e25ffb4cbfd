"""POST /v1/tables/{name}/rows, and channels."""

import gzip
import io
import json
import os
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from decimal import Decimal
from http.client import HTTPConnection
from itertools import count
from pathlib import Path
from urllib.parse import quote, urlencode, urlsplit

import fastavro
import pytest

from support.agent import Agent, SqlError, resident_bytes_for_each_used

NUMBERS = count(1)
ROWS = [{"id": 1, "name": "Zoë", "price": 1.5}, {"id": 2, "name": 'a,"b"', "price": None}]
STORED = [[1, "Zoë", Decimal("1.5")], [2, 'a,"b"', None]]
LINES = "".join(json.dumps(row) + "\n" for row in ROWS)
CSV = 'id,name,price\n1,Zoë,1.5\n2,"a,""b""",\n'


def avro_file():
    types = {"id": "long", "name": "string", "price": ["null", "double"]}
    fields = [{"name": name, "type": kind} for name, kind in types.items()]
    file = io.BytesIO()
    fastavro.writer(file, {"type": "record", "name": "Row", "fields": fields}, ROWS, "deflate")
    return file.getvalue()


class Table:
    def __init__(self, agent, columns="id INT, name STRING, price DOUBLE"):
        self.agent, self.name = agent, f"t{next(NUMBERS)}"
        agent.sql(f"CREATE TABLE {self.name} ({columns})")

    def post(self, body, status=200, headers=None, **query):
        if isinstance(body, list):
            body = "\n".join(row if isinstance(row, str) else json.dumps(row) for row in body)
        target = f"/v1/tables/{self.name}/rows?{urlencode(query)}"
        reply = self.agent.http("POST", target, body, headers)
        assert reply.status == status, reply.text
        return reply.json()

    def rows(self):
        return self.agent.sql(f"SELECT * FROM {self.name} ORDER BY ALL")

    def open(self, channel):
        return self.agent.http("POST", f"/v1/channels/{channel}/open?table={self.name}").json()


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    agent = Agent(tmp_path_factory.mktemp("rows")).start()
    yield agent
    agent.stop()


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize(
    ("content_type", "body"),
    [
        ("application/x-ndjson", LINES.encode()),
        ("application/json; charset=utf-8", json.dumps(ROWS, indent=2).encode()),
        ("text/csv", CSV.encode()),
        ("text/csv; charset=ISO-8859-1", CSV.encode("latin-1")),
        ("application/avro", avro_file()),
    ],
    ids=["lines", "array", "csv", "latin-1", "avro"],
)
def test_each_format_gives_the_same_rows(shared, content_type, body, zipped):
    table = Table(shared)
    headers = {"Content-Type": content_type} | ({"Content-Encoding": "gzip"} if zipped else {})
    receipt = table.post(gzip.compress(body) if zipped else body, headers=headers)
    assert receipt == {
        "accepted": 2,
        "rejected": 0,
        "duplicate": False,
        "version": 1,
        "rejections": [],
        "notices": [],
    }
    assert table.rows() == STORED


def test_each_bad_row_is_named_and_the_rest_are_stored(shared):
    table = Table(shared, "id INT NOT NULL")
    body = [{"id": 1}, {"id": "pear"}, '{"id":', {"id": 4}, {}, "7", {"id": 2**40}]
    assert "line 2" in table.post(body, 400, **{"on-error": "fail"})["error"]["message"]
    assert table.rows() == []
    receipt = table.post(body)
    assert (receipt["accepted"], receipt["rejected"]) == (2, 5)
    reasons = {item["line"]: item["reason"] for item in receipt["rejections"]}
    assert sorted(reasons) == [2, 3, 5, 6, 7]
    assert "pear" in reasons[2]
    assert "NOT NULL" in reasons[5]
    assert table.rows() == [[1], [4]]

    one_line = json.dumps([{"id": "x" if n % 16384 == 0 else n} for n in range(1, 70_000)])
    named = [(item["row"], item["line"]) for item in table.post(one_line)["rejections"]]
    assert named == [(16384, 1), (32768, 1), (49152, 1), (65536, 1)]


def test_a_misspelt_key_gets_a_notice(shared):
    receipt = Table(shared).post([{"id": 1, "nmae": "a"}, {"price": None}])
    assert receipt["notices"] == ['no row has the key "name", so that column is NULL']


def test_defaults_and_computed_columns(shared):
    table = Table(shared, "id INT, size STRING DEFAULT '5', twice AS 2 * CAST(size AS INT)")
    receipt = table.post(
        [
            {"id": 1, "size": "3", "twice": 99},
            {"id": 2},
            {"id": 3, "size": None},
            {"size": "1", "id": "bad"},
            {"id": 5},
            {"id": 6, "size": "pear"},
            {"size": "1", "id": 7, "__fr_op": "nonsense"},
            {"id": 8},
        ]
    )
    assert (receipt["accepted"], [item["row"] for item in receipt["rejections"]]) == (5, [4, 6, 7])
    table.post("id\n9\n", headers={"Content-Type": "text/csv"})
    table.post("size,id\n1,10\n,11\n", headers={"Content-Type": "text/csv"})
    assert table.rows() == [
        [1, "3", 6],
        [2, "5", 10],
        [3, None, None],
        [5, "5", 10],
        [8, "5", 10],
        [9, "5", 10],
        [10, "1", 2],
        [11, None, None],
    ]


def test_a_bad_value_that_reads_like_a_full_disk_is_only_a_bad_value(shared):
    table = Table(shared, "size STRING, twice AS 2 * CAST(size AS INT)")
    receipt = table.post([{"size": "3"}, {"size": "No space left on device"}])
    assert (receipt["accepted"], [item["row"] for item in receipt["rejections"]]) == (1, [2])
    assert table.rows() == [["3", 6]]
    with pytest.raises(SqlError) as caught:
        shared.sql("SELECT 'No space left on device'::INT")
    assert "TRY_CAST" in caught.value.hint


def test_a_key_makes_upserts_and_deletes_in_order(shared):
    table = Table(shared, "id INT PRIMARY KEY, name STRING NOT NULL, size AS length(name)")
    table.post([{"id": n, "name": "old"} for n in (1, 2, 3, 4)])
    receipt = table.post(
        [
            {"id": 1, "name": "first"},
            {"id": 1, "name": "second"},
            {"id": 2, "__fr_op": "delete"},
            {"id": 3, "__fr_op": "delete"},
            {"id": 3, "name": "back"},
            {"name": "no key"},
        ]
    )
    assert "primary key" in receipt["rejections"][0]["reason"]
    table.post("id\n4\n", headers={"Content-Type": "text/csv"}, operation="delete")
    assert table.rows() == [[1, "second", 6], [3, "back", 4]]
    assert "no primary key" in Table(shared).post(ROWS, 400, operation="delete")["error"]["message"]


@pytest.mark.parametrize(
    ("query", "headers", "status", "words"),
    [
        ({"chanel": "c"}, {}, 400, 'Did you mean "channel"'),
        ({"channel": "c"}, {}, 400, "needs a sequence"),
        ({"sequence": 1}, {}, 400, "needs a channel"),
        ({"channel": "c", "sequence": "1.5"}, {}, 400, "whole number"),
        ({"channel": "c" * 256, "sequence": 1}, {}, 400, "255"),
        ({"json.nonsense": "1"}, {}, 400, "nonsense"),
        ({}, {"Content-Type": "application/xml"}, 415, "text/csv"),
        ({}, {"Content-Encoding": "br"}, 415, "gzip"),
    ],
)
def test_a_wrong_request_stores_nothing(shared, query, headers, status, words):
    table = Table(shared)
    error = table.post(LINES, status, headers, **query)["error"]
    assert words in f"{error['message']} {error['hint']}"
    assert table.rows() == []


def test_only_plain_tables_take_rows_whatever_their_names(shared):
    shared.sql("""CREATE SCHEMA shop; CREATE TABLE shop."a/b 表" (id INT);
                  CREATE DYNAMIC TABLE made AS SELECT * FROM shop."a/b 表" """)
    for name, status in [("SHOP.a/b 表", 200), ("made", 400), ("freshet.sources", 404)]:
        target = f"/v1/tables/{quote(name, safe='')}/rows"
        assert shared.http("POST", target, '{"id": 1}').status == status
    shared.sql("REFRESH DYNAMIC TABLE made")
    assert shared.sql("SELECT * FROM made") == [[1]]


def test_a_sequence_is_stored_once_even_after_a_kill(agent):
    table = Table(agent.start(), "id INT")
    assert agent.http("GET", "/v1/channels/c").status == 404
    assert table.post([{"id": 1}], channel="c", sequence=0)["accepted"] == 1
    assert table.post([{"id": 2}], channel="c", sequence=5)["accepted"] == 1
    assert table.post(["broken"], channel="c", sequence=6)["rejected"] == 1
    agent.kill()
    agent.restart()
    assert agent.http("GET", "/v1/channels/c").json()["sequence"] == 6
    repeat = table.post([{"id": 2}, "broken"], channel="c", sequence=5)
    assert (repeat["duplicate"], repeat["accepted"], repeat["rejected"]) == (True, 0, 1)
    assert not table.post([{"id": 3}], channel="d", sequence=5)["duplicate"]
    assert table.rows() == [[1], [2], [3]]

    agent.sql(f"CREATE OR REPLACE TABLE {table.name} (id INT)")
    assert not table.post([{"id": 4}], channel="c", sequence=1)["duplicate"]


def test_opening_a_channel_shuts_out_the_writer_before(shared):
    table = Table(shared, "id INT")
    first = table.open("fenced")
    assert first["sequence"] is None
    table.post([{"id": 1}], channel="fenced", epoch=first["epoch"], previous=0, sequence=10)
    second = table.open("fenced")
    assert second["sequence"] == 10
    table.post([{"id": 2}], 409, channel="fenced", epoch=first["epoch"], sequence=20)
    table.post([{"id": 3}], 410, channel="fenced", epoch=second["epoch"], previous=5, sequence=20)
    assert table.rows() == [[1]]
    Table(shared).open("fenced")
    assert "?table=" in shared.http("GET", "/v1/channels/fenced").json()["error"]["hint"]


def test_small_requests_share_commits_and_a_racing_repeat_is_stored_once(shared):
    table = Table(shared, "id INT")
    with ThreadPoolExecutor(32) as pool:
        receipts = list(
            pool.map(
                lambda n: table.post([{"id": n // 2}], channel=f"w{n // 2}", sequence=1), range(640)
            )
        )
    assert table.rows() == [[n] for n in range(320)]
    assert sum(receipt["duplicate"] for receipt in receipts) == 320
    assert max(receipt["version"] for receipt in receipts) < 320


def test_rows_arrive_while_their_table_is_altered(shared):
    table = Table(shared, "id INT")
    with ThreadPoolExecutor(4) as pool:
        sent = pool.map(lambda n: table.post([{"id": n}]), range(120))
        for n in range(5):
            shared.sql(f"ALTER TABLE {table.name} ADD COLUMN c{n} INT")
        assert sum(receipt["accepted"] for receipt in sent) == 120
    assert [row[0] for row in table.rows()] == list(range(120))


def peak_memory(agent):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{agent.pid}/status").read_text())[1]) << 10


def test_limits_refuse_the_whole_body(agent):
    # A sanitizer would otherwise hold on to freed memory.
    agent.start(env={"ASAN_OPTIONS": os.environ["ASAN_OPTIONS"] + ":quarantine_size_mb=1"})
    table = Table(agent, "id INT")
    bomb = gzip.compress(b'{"id": 1}\n' * 2) + gzip.compress((b" " * 1023 + b"\n") * 1024) * 300
    before = peak_memory(agent)
    assert "decompressed" in table.post(bomb, 413, {"Content-Encoding": "gzip"})["error"]["message"]
    assert peak_memory(agent) - before < (32 << 20) * resident_bytes_for_each_used()
    table.post(gzip.compress(LINES.encode() * 100)[:-12], 400, {"Content-Encoding": "gzip"})
    assert "none was stored" in table.post('{"id": 1}\n' + "x\n" * 250_001, 400)["error"]["message"]
    assert table.rows() == []


def test_back_pressure_asks_for_a_pause_and_passes(shared):
    table = Table(shared, "id INT")
    target = f"/v1/tables/{table.name}/rows"

    def answer():
        return shared.http("POST", target, " ")

    with ExitStack() as unfinished:
        for _ in range(8):  # together they announce the whole memory budget
            upload = unfinished.enter_context(closing(HTTPConnection(urlsplit(shared.url).netloc)))
            upload.request(
                "POST", target, headers={"Content-Length": str(64 << 20), "Expect": "100-continue"}
            )
            upload.sock.recv(64)  # "100 Continue": it has been admitted
        assert answer().status == 429
        assert answer().headers["Retry-After"] == "1"
    shared.wait_until(lambda: answer().status == 200, "room again")
