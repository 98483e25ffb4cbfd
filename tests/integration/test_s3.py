"""The filesystem connector on S3."""

import io
import json
import shutil

import pyarrow
import pytest
from pyarrow import parquet

from support.relay import Relay
from support.sinks import copying, deliver, wait_for_failure
from support.sources import raw_table, wait_for_numbers
from support.wait import wait_until


def files_at(location, **more):
    return {"connector": "filesystem", "path": location, "format": "json", **more}


def visible(s3, location):
    return [name for name in s3.listing(location) if "/_" not in f"/{name}"]


def numbers(s3, location):
    contents = [s3.read(f"{location}/{name}") for name in visible(s3, location)]
    return sorted(json.loads(line)["n"] for each in contents for line in each.splitlines())


def test_partitions_with_awkward_names_go_out_and_come_back(agent, s3, bucket):
    place, keys = f"{bucket}/a folder+", ["a&b<c>", "世界 +", "x/y%"]
    options = files_at(place) | s3.options | {"sink.partition-commit.policy.kind": "success-file"}
    agent.start(copying("n INT, k STRING", options, "PARTITIONED BY (k)"))
    for n, key in enumerate(keys):
        agent.sql("INSERT INTO src VALUES (?, ?)", n, key)
    deliver(agent)
    assert numbers(s3, place) == [0, 1, 2]
    assert {f"k={name}/_SUCCESS" for name in ("a&b<c>", "世界 +", "x%2Fy%25")} < {
        *s3.listing(place)
    }
    agent.sql(raw_table("n INT, k STRING", files_at(place) | s3.options, "t", "PARTITIONED BY (k)"))
    agent.wait_for_rows("FROM t ORDER BY n", [list(pair) for pair in enumerate(keys)])


def test_a_source_reads_each_object_once_with_the_environments_key(agent, s3, bucket):
    def put(name, values):
        content = io.BytesIO()
        parquet.write_table(pyarrow.table({"n": values}), content)
        s3.write(f"{bucket}/{name}", content.getvalue())

    for name, values in {"in/a": [1, 2], "in/_temporary/b": [7], "inner/c": [8]}.items():
        put(name, values)
    watched = files_at(f"{bucket}/in", format="parquet") | {"source.monitor-interval": "50 ms"}
    single = raw_table("n INT", files_at(f"{bucket}/inner/c", format="parquet"), "single")
    agent.start(raw_table("n INT", watched) + single, env=s3.environment)
    wait_for_numbers(agent, [1, 2])
    wait_for_numbers(agent, [8], "single")
    agent.kill()
    put("in/d/e", [3])
    agent.restart()
    wait_for_numbers(agent, [1, 2, 3])


def test_a_listing_is_read_to_its_end(agent, s3, bucket, sized):
    count = sized(5, 1010)  # a page holds 1000
    for n in range(count):
        s3.write(f"{bucket}/{n}", b'{"n": %d}' % n)
    agent.start(raw_table("n INT", files_at(bucket) | s3.options))
    wait_for_numbers(agent, range(count))


def test_a_large_file_goes_up_in_parts(agent, s3, bucket):
    options = files_at(bucket, format="raw") | {"s3.multipart.part-size-bytes": "5MB"}
    agent.start(copying("line STRING", options | s3.options))
    deliver(agent, "INSERT INTO src SELECT repeat(i::STRING, 1100000) FROM range(10) t(i)")
    [name] = visible(s3, bucket)
    assert s3.read(f"{bucket}/{name}") == b"".join(b"%d" % n * 1100000 + b"\n" for n in range(10))


def test_an_outage_holds_the_rows(agent, s3, bucket):
    with Relay(s3.address) as relay:
        options = files_at(bucket) | s3.options | {"s3.endpoint": f"http://{relay.address}"}
        agent.start(copying("n INT", options | {"sink.rolling-policy.rollover-interval": 0}))
        deliver(agent, "INSERT INTO src VALUES (1)")
        relay.cut()
        agent.sql("INSERT INTO src VALUES (2)")
        assert f"cannot reach S3 at {relay.address}" in wait_for_failure(agent)
        relay.mend()
        deliver(agent)
    assert numbers(s3, bucket) == [1, 2]


@pytest.mark.parametrize(
    ("wrong", "words"),
    [
        ({"s3.secret-access-key": "sesame"}, "SignatureDoesNotMatch"),
        ({"s3.region": "us-west-2"}, "Set 's3.region'"),
        ({"path": "s3://no-such-bucket/x"}, "Create the bucket"),
    ],
)
def test_a_wrong_setting_is_named(agent, s3, bucket, wrong, words):
    agent.start(copying("n INT", files_at(bucket) | s3.options | wrong))
    assert words in wait_for_failure(agent)
    assert "sesame" not in agent.log()


def test_of_two_agents_on_copies_of_one_directory_only_one_commits(new_agent, s3, bucket):
    first, second = new_agent(), new_agent()
    options = files_at(bucket) | s3.options | {"sink.rolling-policy.rollover-interval": 0}
    first.start(copying("n INT", options))
    deliver(first, "INSERT INTO src VALUES (1)")
    first.stop()
    shutil.copytree(first.data, second.data)
    first.restart()
    deliver(first)
    deliver(second.start(), "INSERT INTO src VALUES (2)")
    first.sql("INSERT INTO src VALUES (2)")
    assert "a copy of this data directory" in wait_for_failure(first)
    assert numbers(s3, bucket) == [1, 2]


def test_sql_from_the_network_reaches_only_an_allowed_prefix(agent, s3, bucket):
    flags = ["--allow-path", ".", "--allow-path", f"{bucket}/open"]
    agent.start(flags=flags, env=s3.environment)

    def create(name):
        statement = raw_table("n INT", files_at(f"{bucket}/{name}", role="sink"))
        return agent.http("POST", "/v1/sql", statement)

    for name in ("closed", "opened"):
        assert "--allow-path" in create(name).text
    assert create("open/../closed").status != 200
    assert create("open/x").status == 200
    agent.sql("INSERT INTO t VALUES (1)")
    assert numbers(s3, f"{bucket}/open/x") == [1]
    wait_until(lambda: len(s3.listing(bucket)) == 1, "the marker to go")


def test_a_backup_goes_to_s3_and_comes_back(new_agent, s3, bucket):
    live, restored = new_agent().start("CREATE TABLE t AS SELECT 7 AS n;"), new_agent()
    place, env = f"{bucket}/monday", s3.environment
    live.cli("backup", place, env=env)
    assert s3.listing(place) == ["backup.json", "freshet-store.duckdb"]
    assert "is not empty" in live.cli("backup", place, env=env, code=1).stderr
    assert "finished" in restored.cli("restore", f"{bucket}/sunday", env=env, code=1).stderr

    whole = s3.read(f"{place}/freshet-store.duckdb")
    s3.write(f"{place}/freshet-store.duckdb", whole[:-1] + bytes([whole[-1] ^ 1]))
    assert "checksum" in restored.cli("restore", place, env=env, code=1).stderr
    s3.write(f"{place}/freshet-store.duckdb", whole)
    restored.cli("restore", f"{place}/", env=env)
    assert restored.start().sql("FROM t") == [[7]]
