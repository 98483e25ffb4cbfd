"""Files into raw tables, each exactly once."""

import gzip
import os
import random
import time

import duckdb
import fastavro

from support.process import free_port
from support.sources import raw_table, stored, wait_for_numbers, wait_for_state
from support.wait import wait_until

WATCHED = {"source.monitor-interval": "50 ms", "source.settle-time": "0 s"}


def files_table(path, options=None, columns="n INT", **rest):
    return raw_table(
        columns,
        {"connector": "filesystem", "path": path, "format": "json", **(options or {})},
        **rest,
    )


def lines(numbers):
    return "".join(f'{{"n": {n}}}\n' for n in numbers)


def put(path, content):
    """Whole or not at all, as a careful writer would."""
    path.parent.mkdir(parents=True, exist_ok=True)
    hidden = path.with_name(".part")
    hidden.write_bytes(content if isinstance(content, bytes) else content.encode())
    hidden.rename(path)


def test_one_scan_reads_folders_and_ends(agent, tmp_path):
    folder = tmp_path / "in"
    put(folder / "a.json", lines([1]) + "oops\n" + lines([2]))
    put(folder / "deep/b.json.gz", gzip.compress(lines([3]).encode()))
    put(folder / "empty.json", "")
    for skipped in ["_SUCCESS", ".hidden", "_temporary/c.json", "../outside.json"]:
        put(folder / skipped, lines([99]))
    (folder / "link.json").symlink_to(tmp_path / "outside.json")
    script = files_table(f"file://{folder}", columns="n INT, name STRING METADATA FROM 'file.name'")
    agent.catch_up(script)
    put(folder / "late.json", lines([4]))
    agent.catch_up(script)
    assert stored(agent, "SELECT * FROM t ORDER BY n") == ["1,a.json", "2,a.json", "3,b.json.gz"]
    assert stored(agent, "SELECT position, decode(payload) FROM freshet.dead_letters") == [
        f'"{folder}/a.json, line 2",oops'
    ]
    assert stored(agent, "SELECT state, position FROM freshet.sources") == ["FINISHED,3"]

    agent.start(script)
    agent.sql("ALTER TABLE t SET ('source.monitor-interval' = '50 ms')")
    wait_for_numbers(agent, [1, 2, 3, 4])


def test_a_watched_folder_is_read_exactly_once_through_kills(agent, tmp_path):
    folder, size, chance = tmp_path / "in", 40_000, random.Random(3)
    folder.mkdir()
    agent.start(files_table(folder, WATCHED))
    for number in range(4):
        put(folder / f"{9 - number}.json", lines(range(number * size, (number + 1) * size)))
        time.sleep(chance.uniform(0, 0.4))
        agent.kill()
        agent.restart()
    agent.wait_for_rows("SELECT position, lag_messages FROM freshet.sources", [[4, 0]])
    assert agent.sql("SELECT count(*), count(DISTINCT n) FROM t") == [[4 * size, 4 * size]]

    put(folder / "9.json", lines([-1]))
    wait_until(lambda: "9.json has changed since it was read" in agent.log(), "a warning")
    assert agent.value("SELECT min(n) FROM t") == 0


def test_a_name_that_is_not_utf8_is_remembered(agent, tmp_path):
    put(tmp_path / "in" / os.fsdecode(b"caf\xe9.json"), lines([1]) + "bad\n")
    for _ in range(2):
        agent.catch_up(files_table(tmp_path / "in", WATCHED))
    assert stored(agent, "SELECT n, (SELECT count(*) FROM freshet.dead_letters) FROM t") == ["1,1"]


def test_a_file_that_is_being_written_waits(agent, tmp_path):
    folder = tmp_path / "in"
    agent.start(files_table(folder, {**WATCHED, "source.settle-time": "1 h"}))
    assert str(folder) in wait_for_state(agent, "RETRYING")
    put(folder / "a.json", lines([1]))
    agent.wait_for_rows("SELECT position, lag_messages FROM freshet.sources", [[0, 1]])
    with (folder / "a.json").open("a") as file:
        file.write(lines([2]))
    agent.sql("ALTER TABLE t SET ('source.settle-time' = '10 ms')")
    wait_for_numbers(agent, [1, 2])


def test_a_bad_record_stops_a_strict_table_and_a_mended_file_goes_on(agent, tmp_path):
    put(file := tmp_path / "a.csv", "m,n\nx,1\nx,2\nx,pear\nx,4\n")
    agent.start(files_table(file, {"format": "csv", "on-error": "fail"}, "n INT, m STRING"))
    error = wait_for_state(agent, "FAILED")
    assert "a.csv" in error
    assert "line 4" in error
    wait_for_numbers(agent, [1, 2])
    put(file, "m,n\nx,1\nx,2\nx,3\nx,4\n")
    agent.sql("ALTER TABLE t RESUME")
    wait_for_numbers(agent, [1, 2, 3, 4])


def test_partition_folders_parquet_and_avro(agent, tmp_path):
    rows = "VALUES (1, 'a/b', '2024-01-02'), (2, NULL, '2024-01-03'), (0, 'c', '2024-01-03')"
    layout = "FORMAT parquet, PARTITION_BY (region, day)"
    duckdb.sql(f"COPY (FROM ({rows}) v(n, region, day)) TO '{tmp_path}/p' ({layout})")
    with (tmp_path / "a.avro").open("wb") as file:
        schema = {"type": "record", "name": "r", "fields": [{"name": "n", "type": "int"}]}
        fastavro.writer(file, schema, [{"n": 5}, {"n": 6}], codec="deflate")
    columns = "n INT, region STRING, day DATE, share AS if(n = 0, error('none'), 2 // n)"
    agent.catch_up(
        files_table(
            tmp_path / "p", {"format": "parquet"}, columns, clauses="PARTITIONED BY (region, day)"
        ),
        files_table(tmp_path / "a.avro", {"format": "avro"}, name="a"),
    )
    assert stored(agent, "SELECT * FROM t ORDER BY n") == ["1,a/b,2024-01-02,2", "2,,2024-01-03,1"]
    assert stored(agent, "SELECT decode(payload) ->> 'region' FROM freshet.dead_letters") == ["c"]
    assert stored(agent, "SELECT sum(n) FROM a") == ["11"]


def test_paths_from_the_network_must_be_allowed(agent, tmp_path):
    allowed = tmp_path / "allowed"
    put(allowed / "a.json", lines([1]))
    put(tmp_path / "allowed-not/b.json", lines([2]))
    (allowed / "link").symlink_to(tmp_path / "allowed-not")
    agent.start(flags=["--allow-path", allowed])
    kafka = {
        "connector": "kafka",
        "topic": "t",
        "format": "json",
        "properties.bootstrap.servers": f"127.0.0.1:{free_port()}",
    }
    for path in [
        tmp_path,
        f"{allowed}-not",
        allowed / "../allowed-not",
        allowed / "link",
        allowed / "new/../../x",
    ]:
        for script in [
            files_table(path),
            raw_table("n INT", {**kafka, "properties.ssl.ca.location": path}),
        ]:
            reply = agent.http("POST", "/v1/sql", script)
            assert reply.status == 403, script
            assert "--allow-path" in reply.text
    assert agent.http("POST", "/v1/sql", files_table(allowed)).status == 200
    wait_for_numbers(agent, [1])
    assert agent.http("POST", "/v1/sql", f"ALTER TABLE t SET ('path' = '{tmp_path}')").status == 403


def test_the_data_directory_is_never_read(agent):
    agent.start(files_table(agent.data))
    assert "own data directory" in wait_for_state(agent, "FAILED")
