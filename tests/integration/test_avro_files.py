"""Random schemas and values: fastavro writes them, we load and export, and DuckDB reads them."""

import datetime as dt
import json
import struct
import uuid
from decimal import Decimal
from itertools import count
from random import Random

import duckdb
import fastavro
import pytest


def integer(random, bits):
    top = 2 ** (bits - 1)
    return random.choice([-top, top - 1, random.randrange(-70, 70), random.randrange(-top, top)])


def text(random):
    return "".join(random.choices('ab"\\\n\0é漢😀', k=random.choice([0, 3, 12, 13, 200])))


def single(random):
    return struct.unpack("f", struct.pack("f", random.uniform(-1e9, 1e9)))[0]


def moment(random, step):
    micros = random.randrange(-(10**16), 10**17) // step * step
    return dt.datetime(1970, 1, 1) + dt.timedelta(microseconds=micros)


def logical(base, name):
    return {"type": base, "logicalType": name}


SCALARS = [
    ("boolean", lambda r: r.random() < 0.5),
    ("int", lambda r: integer(r, 32)),
    ("long", lambda r: integer(r, 64)),
    ("float", single),
    ("double", lambda r: r.choice([r.uniform(-1, 1), 5e-324, float("inf")])),
    ("string", text),
    ("bytes", lambda r: r.randbytes(r.randrange(30))),
    (logical("int", "date"), lambda r: moment(r, 1).date()),
    (logical("int", "time-millis"), lambda r: moment(r, 1000).time()),
    (logical("long", "time-micros"), lambda r: moment(r, 1).time()),
    (logical("long", "local-timestamp-millis"), lambda r: moment(r, 1000)),
    (logical("long", "local-timestamp-micros"), lambda r: moment(r, 1)),
    (logical("string", "uuid"), lambda r: uuid.UUID(int=r.getrandbits(128))),
]


def random_type(random, names, depth):
    """A schema, and a function that makes a value of it."""
    kind = random.choice(["scalar"] * 5 + ["decimal", "enum"] + ["array", "map", "record"] * depth)
    name = f"n{next(names)}"
    if kind == "scalar":
        return random.choice(SCALARS)
    if kind == "decimal":
        digits = random.choice([3, 9, 18, 38])
        scale = random.randrange(digits + 1)
        base = random.choice([{"type": "bytes"}, {"type": "fixed", "name": name, "size": 17}])
        schema = base | {"logicalType": "decimal", "precision": digits, "scale": scale}
        return schema, lambda r: Decimal(f"{r.randrange(1 - 10**digits, 10**digits)}e-{scale}")
    if kind == "enum":
        return {"type": "enum", "name": name, "symbols": ["A", "B"]}, lambda r: r.choice("AB")
    if kind == "record":
        return random_record(random, names, depth - 1, random.randint(1, 3))
    inner, make = maybe_null(random, *random_type(random, names, depth - 1))
    if kind == "array":
        return {"type": "array", "items": inner}, lambda r: [make(r) for _ in range(r.randrange(4))]
    return {"type": "map", "values": inner}, lambda r: {text(r): make(r) for _ in range(3)}


def maybe_null(random, schema, make):
    if random.random() < 0.5:
        return schema, make
    return random.sample([schema, "null"], 2), lambda r: make(r) if r.random() < 0.7 else None


def random_record(random, names, depth, width):
    fields = {f"f{i}": maybe_null(random, *random_type(random, names, depth)) for i in range(width)}
    listed = [{"name": name, "type": schema} for name, (schema, _) in fields.items()]
    schema = {"type": "record", "name": f"n{next(names)}", "fields": listed}
    return schema, lambda r: {name: make(r) for name, (_, make) in fields.items()}


def write(path, schema, rows, **options):
    with path.open("wb") as file:
        fastavro.writer(file, schema, rows, **options)
    return path


def test_random_schemas_and_values_come_back_exactly(agent, tmp_path, sized):
    agent.start()
    for seed in range(sized(4, 200)):
        random = Random(seed)
        schema, make = random_record(random, count(), 2, 12)
        rows = [make(random) for _ in range(60)]
        codec = ["null", "deflate", "snappy", "zstandard"][seed % 4]
        file = write(tmp_path / "in.avro", schema, rows, codec=codec, sync_interval=2000)
        agent.cli("load", f"t{seed}", file, "--create")
        # Each format that we write must read back as the same rows.
        for ending in ("csv", "jsonl", "parquet"):
            agent.cli("export", f"t{seed}", tmp_path / f"between.{ending}")
            agent.sql(f"TRUNCATE t{seed}")
            agent.cli("load", f"t{seed}", tmp_path / f"between.{ending}")
        found = duckdb.read_parquet(str(tmp_path / "between.parquet")).fetchall()
        assert found == [tuple(row.values()) for row in rows], f"seed {seed}"
        file.unlink()


def test_unions_recursion_and_instants(agent, tmp_path):
    fields = {
        "either": ["null", "string", "long", {"type": "array", "items": "bytes"}],
        "next": ["null", "node"],
        "at": logical("long", "timestamp-millis"),
        "wait": {"type": "fixed", "name": "d", "size": 12, "logicalType": "duration"},
    }
    listed = [{"name": name, "type": kind} for name, kind in fields.items()]
    leaf = {"either": "5", "next": None, "at": -1000, "wait": struct.pack("<3I", 1, 2, 3500)}
    rows = [
        leaf,
        leaf | {"either": [b"\0\xff"], "next": leaf | {"either": 5}, "at": 253370764800000},
    ]
    file = write(tmp_path / "x.avro", {"type": "record", "name": "node", "fields": listed}, rows)
    agent.cli("load", "t", file, "--create")
    query = 'SELECT either, next, "at"::STRING AS t, wait::STRING AS w FROM t ORDER BY "at"'
    lines = agent.cli("sql", "-c", query, "--format", "json").stdout.splitlines()
    inner = {"either": 5, "next": None, "at": "1969-12-31 23:59:59Z", "wait": "P1M2DT3.500S"}
    assert [list(json.loads(line).values()) for line in lines] == [
        ["5", None, "1969-12-31 23:59:59+00", "1 month 2 days 00:00:03.5"],
        [["AP8="], inner, "9999-01-01 00:00:00+00", "1 month 2 days 00:00:03.5"],
    ]


@pytest.mark.parametrize(
    ("codec", "kept", "words"),
    [("bzip2", None, 'codec "bzip2" is not supported'), ("deflate", -5, "ends in the middle")],
)
def test_a_file_that_cannot_be_read_whole_stores_nothing(agent, tmp_path, codec, kept, words):
    schema = {"type": "record", "name": "r", "fields": [{"name": "n", "type": "long"}]}
    file = write(tmp_path / "x.avro", schema, [{"n": n} for n in range(20_000)], codec=codec)
    file.write_bytes(file.read_bytes()[:kept])
    agent.cli("sql", "-c", "CREATE TABLE t (n BIGINT)")
    assert words in agent.cli("load", "t", file, "--skip-bad-rows", code=1).stderr
    assert agent.cli("sql", "-c", "FROM t", "--format", "csv").stdout == "n\n"
