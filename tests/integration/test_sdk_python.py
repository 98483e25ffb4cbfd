"""The Python package, installed with pip, and through it the stream's behaviour."""

import datetime as dt
import importlib
import math
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import UUID

import pytest

from support.process import ROOT, free_port, request
from support.wait import wait_until

TABLE = "CREATE TABLE t (id BIGINT)"


@pytest.fixture
def sdk(python_sdk, monkeypatch):
    monkeypatch.syspath_prepend(python_sdk)
    return importlib.import_module("freshet")


def ids(agent):
    return [row[0] for row in agent.sql("SELECT id FROM t ORDER BY id")]


def test_the_example_runs_and_the_package_is_typed(agent, python_sdk):
    env = os.environ | {"FRESHET_URL": agent.start().url, "PYTHONPATH": str(python_sdk)}
    example = ROOT / "connector/sdk/python/examples/orders.py"
    printed = subprocess.check_output([sys.executable, example], env=env, text=True)
    assert printed == f"Lima 120.00\nOslo {998 * Decimal('9.50')}\n"
    assert (python_sdk / "freshet/py.typed").exists()


def test_values_come_back_as_they_went(agent, sdk):
    columns = {
        "BIGINT": -(2**63),
        "DECIMAL(38, 10)": Decimal("1234567890123456789012345678.0123456789"),
        "DOUBLE": 0.1 + 0.2,
        "FLOAT": -math.inf,
        "BOOLEAN": True,
        "STRING": 'é "\n\0 😀',
        "BYTES": b"\0\xff\\x41'",
        "DATE": dt.date(1999, 12, 31),
        "TIME(6)": dt.time(1, 2, 3, 400000),
        "TIMESTAMP": dt.datetime(2026, 1, 2, 3, 4, 5, 678901),
        "TIMESTAMPTZ": dt.datetime(2026, 1, 2, tzinfo=dt.timezone(dt.timedelta(hours=5.5))),
        "UUID": UUID(int=2**127 + 5),
        "ARRAY<DOUBLE>": [1.5, None],
        "ROW<a INT, b STRING>": {"a": 1, "b": None},
        "JSON": {"any": [1, 2.5]},
        "INT": None,
    }
    row = {f"c{n}": value for n, value in enumerate(columns.values())}
    with sdk.connect(agent.start().url) as client:
        client.query(f"CREATE TABLE t ({', '.join(map(' '.join, zip(row, columns, strict=True)))})")
        with client.stream("t") as stream:
            stream.append(row)
        assert client.query("FROM t").dicts() == [row]
        for name in ("c1", "c5", "c7", "c10"):
            wanted = "😀" if name == "c5" else row[name]
            matches = f"contains({name}, ?)" if name == "c5" else f"{name} = ?"
            assert client.query(f"SELECT count(*) FROM t WHERE {matches}", wanted).value() == 1
        assert client.query("DELETE FROM t").changed == 1
        with pytest.raises(sdk.Error) as failure:
            client.query("FROM missing")
        assert failure.value.code == "not_found"


def test_data_frames(agent, sdk):
    pandas = importlib.import_module("pandas")
    frame = pandas.DataFrame(
        {
            "id": pandas.array([2**62 + 1, None], dtype="Int64"),
            "x": [1 / 3, math.nan],
            "moment": pandas.to_datetime(["2026-01-02 03:04:05.000006", None]),
        }
    )
    with sdk.connect(
        agent.start("CREATE TABLE t (id BIGINT, x DOUBLE, moment TIMESTAMP)").url
    ) as db:
        db.stream("t").append(frame)
        db.close()
        result = db.query("FROM t ORDER BY id NULLS LAST")
    assert result.rows == [(2**62 + 1, 1 / 3, dt.datetime(2026, 1, 2, 3, 4, 5, 6)), (None,) * 3]
    assert list(result.to_pandas().columns) == ["id", "x", "moment"]


@pytest.mark.parametrize(
    ("trigger", "sent"),
    [({"flush_rows": 3}, 3), ({"flush_bytes": 18}, 4), ({"flush_seconds": 0.01}, 5)],
)
def test_it_flushes_in_the_background(agent, sdk, trigger, sent):
    with sdk.connect(agent.start(TABLE).url).stream(
        "t", **{"flush_seconds": None} | trigger
    ) as stream:
        stream.append({"id": n} for n in range(5))  # nine bytes each
        wait_until(lambda: stream.durable_sequence >= sent, "a flush")
        assert ids(agent) == list(range(sent))
    assert (ids(agent), stream.durable_sequence) == (list(range(5)), 5)


def test_rejected_rows_are_never_silent(agent, sdk):
    client, events = sdk.connect(agent.start(TABLE).url), []
    with client.stream("t", on_error=events.append) as stream:
        stream.append([{"id": 1}, {"id": "pear"}, {"id": 3}], sequence=10)
        stream.delete({"id": 1})
    assert [(event.kind, event.sequence, event.row) for event in events] == [
        ("rejected", 11, {"id": "pear"}),
        ("rejected", 13, {"id": 1}),
    ]
    assert "no primary key" in events[1].error.message
    with (
        pytest.raises(sdk.Error, match=r"rejected 1 row.*row 2.*plum"),
        client.stream("t") as stream,
    ):
        stream.append([{"id": 4}, {"id": "plum"}])
    assert ids(agent) == [1, 3, 4]


def test_a_channel_resumes_and_stops_the_writer_before(agent, sdk):
    client = sdk.connect(agent.start(TABLE).url)
    first = client.stream("t", "feed/1")
    first.append(({"id": n} for n in range(1, 4)), sequence=1)
    first.flush()
    with client.stream("t", "feed/1") as second:
        assert second.durable_sequence == 3
        second.append(({"id": n} for n in range(1, 6)), sequence=1)
        with pytest.raises(sdk.Error, match="must grow"):
            second.append({"id": 5}, sequence=5)
    first.append({"id": 99})
    with pytest.raises(sdk.Error, match="another writer"):
        first.close()
    assert ids(agent) == [1, 2, 3, 4, 5]


def test_opening_says_what_is_wrong(agent, sdk):
    agent.start(TABLE, flags=["--token", "right"])
    for url, token, table, code in [
        (agent.url, "wrong", "t", "denied"),
        (agent.url, "right", "missing", "not_found"),
        (f"http://127.0.0.1:{free_port()}", "right", "t", "unavailable"),
    ]:
        with pytest.raises(sdk.Error) as failure:
            sdk.connect(url, token=token).stream(table, open_seconds=0 if url != agent.url else 90)
        assert failure.value.code == code


def test_the_buffer_is_bounded_and_an_outage_is_outlasted_or_reported(agent, sdk):
    agent.start(TABLE, flags=["--http", f"127.0.0.1:{free_port()}"])
    client, events = sdk.connect(agent.url), []
    patient = client.stream("t", buffer_bytes=100, block_seconds=0, on_error=events.append)
    hasty = client.stream("t", retry_seconds=0.05)
    agent.end(signal.SIGKILL)

    patient.append({"id": n} for n in range(10))
    with pytest.raises(sdk.Error, match="room in the buffer"):
        patient.append([{"id": -1}, {"id": -2}])
    wait_until(lambda: events, "a retry")
    hasty.append({"id": -3})
    with pytest.raises(sdk.Error, match="gave up"):
        hasty.close()

    agent.restart()
    patient.close()
    assert (ids(agent), {event.kind for event in events}) == (list(range(10)), {"retrying"})


def test_lost_replies_and_refusals_repeat_nothing(agent, sdk):
    agent.start(TABLE)
    calls = iter(range(10**6))

    class FlakyProxy(BaseHTTPRequestHandler):
        def do_POST(self):
            body, call = self.rfile.read(int(self.headers["Content-Length"])), next(calls)
            if call % 7 == 3:
                return self.send_error(429 if call % 2 else 502)
            reply = request("POST", agent.url + self.path, body)
            if call % 5 != 2:  # or else it is stored, and the client never hears
                self.send_response(reply.status)
                self.end_headers()
                self.wfile.write(reply.body)
            return None

    rejected = []
    with ThreadingHTTPServer(("127.0.0.1", 0), FlakyProxy) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        client = sdk.connect(f"http://127.0.0.1:{proxy.server_port}")
        stream = client.stream("t", "c", flush_rows=50, on_error=lambda e: rejected.append(e.row))
        with stream, ThreadPoolExecutor(4) as pool:
            list(pool.map(stream.append, ({"id": n if n % 50 else f"x{n}"} for n in range(600))))
        proxy.shutdown()
    assert ids(agent) == [n for n in range(600) if n % 50]
    assert sorted(row["id"] for row in rejected if row) == sorted(
        f"x{n}" for n in range(0, 600, 50)
    )


def test_a_subscription_gives_each_commit_once_across_a_kill(agent, sdk):
    script = """CREATE TABLE t (id BIGINT PRIMARY KEY, price DECIMAL(20, 2), day DATE);
                INSERT INTO t VALUES (1, 123456789012345678.91, '2030-01-02')"""
    client = sdk.connect(agent.start(script, flags=["--http", f"127.0.0.1:{free_port()}"]).url)
    old = {"id": 1, "price": Decimal("123456789012345678.91"), "day": dt.date(2030, 1, 2)}
    with client.subscribe("t", snapshot=True) as whole, client.subscribe("t") as from_now:
        start = next(whole)
        assert start.changes == [("INSERT", old)]
        agent.sql("UPDATE t SET price = NULL")
        update = next(whole)
        assert update.changes == [("UPDATE_BEFORE", old), ("UPDATE_AFTER", old | {"price": None})]
        agent.kill()
        agent.restart()
        agent.sql("DELETE FROM t")
        delete = next(whole)
        assert [change.kind for change in delete.changes] == ["DELETE"]
        assert [next(from_now), next(from_now)] == [update, delete]
        assert list(client.subscribe("t", start.cursor, follow=False)) == [update, delete]
        agent.sql("CREATE OR REPLACE TABLE t (id BIGINT)")
        with pytest.raises(sdk.Error) as ended:
            next(whole)
        assert ended.value.code == "gap"
    with pytest.raises(sdk.Error, match="table missing does not exist"):
        client.subscribe("missing")
