"""A damaged data directory is reported, and left as it is."""

import random
import shutil
import struct

import duckdb
import pytest

from support.agent import Agent, SqlError
from support.sources import stored

DATABASE, LOG = "freshet-store.duckdb", "freshet-store.duckdb.wal"
HEADER, BLOCK = 4096, 256 << 10  # the file is three headers, and then blocks
ROWS, LATE = 60_000, [-1, -2, -3]
TOTALS = "SELECT count(*), sum(n), count(*) FILTER (text = md5(n::STRING)) FROM t"
EXPECTED = [f"{ROWS + len(LATE)},{sum(range(ROWS)) + sum(LATE)},{ROWS}"]


@pytest.fixture(scope="module")
def killed(tmp_path_factory):
    """A data directory as a kill leaves it: rows in the database, and three commits in its log."""
    agent = Agent(tmp_path_factory.mktemp("killed"))
    rows = f"SELECT range AS n, md5(range::STRING) AS text FROM range({ROWS})"
    agent.cli("sql", "-c", f"CREATE TABLE t AS {rows}")
    agent.cli("backup", agent.folder / "backup")
    agent.start()
    try:
        for n in LATE:
            agent.sql(f"INSERT INTO t VALUES ({n}, 'a late row')")
    finally:
        agent.kill()
    return agent


@pytest.fixture
def data(agent, killed):
    shutil.copytree(killed.data, agent.data)
    return agent.data


def flip(file, at, bits=0x10):
    content = bytearray(file.read_bytes())
    content[at] ^= bits
    file.write_bytes(content)


def cut(file, size):
    file.write_bytes(file.read_bytes()[:size])


def contents(data):
    files = (data / name for name in (DATABASE, LOG, "format", "last-commit"))
    return {file.name: file.read_bytes() for file in files if file.exists() and file.stat().st_size}


def assert_refused(agent):
    before = contents(agent.data)
    error = agent.catch_up(code=1).stderr
    assert "damaged" in error
    assert "`freshet restore`" in error
    assert contents(agent.data) == before


def commit_ends(data):
    """Each ends with an entry of five bytes."""
    log = (data / LOG).read_bytes()
    entry = log[-21:]
    assert entry.startswith(struct.pack("<Q", 5))
    return [at + len(entry) for at in range(len(log)) if log.startswith(entry, at)]


DAMAGE = {
    "a bit of the file's header": lambda data: flip(data / DATABASE, 9),
    "a bit of the second header": lambda data: flip(data / DATABASE, HEADER + 9),
    "a bit of the third header": lambda data: flip(data / DATABASE, 2 * HEADER + 9),
    "a file cut in its headers": lambda data: cut(data / DATABASE, 5000),
    "a file cut after its headers": lambda data: cut(data / DATABASE, 3 * HEADER),
    "a file without its last block": lambda data: cut(data / DATABASE, -BLOCK),
    "an empty file": lambda data: cut(data / DATABASE, 0),
    "no file": lambda data: (data / DATABASE).unlink(),
    "no file and no log": lambda data: [(data / name).unlink() for name in (DATABASE, LOG)],
    "a bit of the log's header": lambda data: flip(data / LOG, 1),
    "a bit of the log's database id": lambda data: flip(data / LOG, 12, 1),
    "a bit of a row in the log": lambda d: flip(d / LOG, (d / LOG).read_bytes().index(b"late")),
    "a bit of a size in the log": lambda data: flip(data / LOG, commit_ends(data)[-2] + 5),
    "a bit of the last size": lambda data: flip(data / LOG, -20),
    "a log cut between commits": lambda data: cut(data / LOG, commit_ends(data)[-2]),
    "a log cut in a commit": lambda data: cut(data / LOG, -30),
    "an empty log": lambda data: cut(data / LOG, 0),
    "no log": lambda data: (data / LOG).unlink(),
    "an empty format": lambda data: cut(data / "format", 0),
    "a bit of the format": lambda data: flip(data / "format", 0),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_start_is_refused(agent, data, damage):
    DAMAGE[damage](data)
    assert_refused(agent)


def test_a_log_is_checked_even_without_the_record_of_its_last_commit(agent, data):
    (data / "last-commit").unlink()
    flip(data / LOG, commit_ends(data)[-2] + 5)
    assert_refused(agent)


@pytest.mark.parametrize("tail", ["half a commit", "zeros"])
def test_a_tail_that_a_crash_tore_is_no_damage(agent, data, tail):
    log = (data / LOG).read_bytes()
    torn = log[commit_ends(data)[-2] : -30] if tail == "half a commit" else bytes(500)
    (data / LOG).write_bytes(log + torn)
    assert stored(agent, TOTALS) == EXPECTED


def test_a_block_that_is_found_bad_later_stops_the_agent_for_good(agent, data, killed):
    with duckdb.connect(killed.folder / "backup" / DATABASE, read_only=True) as database:
        [[table]] = database.execute(
            f"SELECT table_name FROM duckdb_tables() WHERE estimated_size = {ROWS}"
        ).fetchall()
        [[block]] = database.execute(
            f"""SELECT median(block_id)::INT FROM pragma_storage_info('__fr_store.{table}')
                WHERE column_name = 'text' AND block_id >= 0"""
        ).fetchall()
    flip(data / DATABASE, 3 * HEADER + block * BLOCK + 100)
    damaged = agent.database_file.read_bytes()
    agent.start()
    with pytest.raises(SqlError, match=r"damaged.*freshet restore"):
        agent.sql(TOTALS)
    assert agent.wait_for_exit() == 1
    assert "`freshet restore`" in agent.log()
    assert agent.database_file.read_bytes() == damaged
    assert_refused(agent)

    assert "never overwrites" in agent.cli("restore", killed.folder / "backup", code=1).stderr
    for name in (DATABASE, LOG):
        (data / name).unlink()
    assert "is missing" in agent.cli("verify", code=1).stderr
    agent.cli("restore", killed.folder / "backup")
    assert stored(agent, "SELECT count(*) FROM t") == [str(ROWS)]


def test_a_users_words_cannot_pass_for_damage(agent):
    agent.start()
    report = '{"exception_type":"IO","exception_message":"Corrupt database file"}'
    for words in ("Corrupt database file", "Could not fsync", report):
        for query in (f"SELECT error('{words}')", f"SELECT '{words}'::INT", "SELECT $1::INT"):
            with pytest.raises(SqlError, match=r"Corrupt|fsync"):
                agent.sql(query, *[words] * ("$1" in query))
    assert agent.value("SELECT 1") == 1
    assert not (agent.data / "damaged").exists()


@pytest.mark.slow
@pytest.mark.parametrize("name", [DATABASE, LOG])
def test_any_flipped_bit_is_reported_or_harmless(agent, killed, name):
    chance, size, reported = random.Random(1), (killed.data / name).stat().st_size, 0
    places = chance.sample(range(size), 60) + list(range(64))
    for at in places:
        shutil.rmtree(agent.data, ignore_errors=True)
        shutil.copytree(killed.data, agent.data)
        flip(agent.data / name, at, 1 << chance.randrange(8))
        before = contents(agent.data)
        done = agent.cli("sql", "--format", "csv", "-c", TOTALS, code=None)
        if done.returncode == 0:
            assert done.stdout.splitlines()[1:] == EXPECTED, at
            continue
        reported += 1
        assert (done.returncode, "`freshet restore`" in done.stderr) == (1, True), (at, done.stderr)
        after = contents(agent.data)
        assert after[DATABASE] == before[DATABASE], at
        assert after[LOG].startswith(before[LOG]), at
    print(f"{reported} of {len(places)} were reported")
    assert reported > 0
