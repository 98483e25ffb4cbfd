"""libfreshet-sdk, from C."""

import os
import random
import subprocess
from decimal import Decimal

import pytest

from support.agent import BINARY, sanitizer_flags
from support.process import ROOT, Process, free_port
from support.sdk import WRITER
from support.wait import wait_until

EXAMPLE = ROOT / "connector/sdk/examples/clicks.c"


def output_of(*command, **env):
    return subprocess.check_output(command, text=True, env=os.environ | env, timeout=300)


def test_values_threads_and_refusals(agent):
    agent.start("""CREATE TABLE kinds (id BIGINT PRIMARY KEY, flag BOOLEAN, real DOUBLE,
                                       text STRING, moment TIMESTAMP, list ARRAY<INT>)""")
    printed = output_of(BINARY.with_name("sdk_row_writer"), FRESHET_URL=agent.url)
    assert printed.splitlines() == ['rejected 4 {"id": "pear"}', 'rejected 7 {"__fr_op":"delete"}']
    assert agent.sql("SELECT * FROM kinds WHERE id < 100 ORDER BY id") == [
        [
            -(2**63),
            True,
            Decimal(repr(0.1 + 0.2)),
            'a"\\\n é',
            "1969-12-31 23:59:59.999999",
            [1, 2],
        ],
        [1, None, "-Infinity", None, None, None],
        [3, None, None, None, None, None],
    ]
    assert agent.sql("SELECT count(*), max(id) FROM kinds WHERE id >= 100") == [[10_000, 10_099]]


def test_the_example_builds_against_the_installed_library_in_each_way(agent, tmp_path):
    prefix, project = tmp_path / "prefix", tmp_path / "project"
    output_of("cmake", "--install", BINARY.parent, "--component", "sdk", "--prefix", prefix)
    [shared] = prefix.rglob("libfreshet-sdk.so")
    assert "duckdb" not in output_of("ldd", shared)
    sanitize = sanitizer_flags()

    folder = str(shared.parent / "pkgconfig")
    flags = output_of("pkg-config", "--cflags", "--libs", "freshet-sdk", PKG_CONFIG_PATH=folder)
    output_of("cc", *sanitize, "-std=c99", EXAMPLE, *flags.split(), "-o", tmp_path / "dynamic")
    project.mkdir()
    (project / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.22)
        project(clicks C)
        find_package(freshet-sdk 0.1 REQUIRED)
        add_executable(static "{EXAMPLE}")
        target_link_libraries(static freshet::sdk_static {" ".join(sanitize)})""")
    output_of("cmake", "-S", project, "-B", project, "-GNinja", f"-DCMAKE_PREFIX_PATH={prefix}")
    output_of("cmake", "--build", project)

    agent.start()
    env = {"FRESHET_URL": agent.url, "LD_LIBRARY_PATH": str(shared.parent)}
    for program in (
        tmp_path / "dynamic",
        project / "static",
    ):  # the second has nothing left to send
        assert output_of(program, **env) == "100000 clicks are stored\n"
    assert agent.sql("SELECT count(*), count(DISTINCT id) FROM clicks") == [[100_000, 100_000]]


@pytest.mark.acceptance
def test_four_writers_and_the_agent_are_killed_at_random(agent, tmp_path, sized):
    each, kills = 500_000, sized(24, 96)
    seed = random.SystemRandom().randrange(2**32)
    print("seed", seed)
    chance = random.Random(seed)
    agent.start(
        """CREATE TABLE events (writer INT, n BIGINT);
           CREATE DYNAMIC TABLE totals TARGET_LAG = '1 second' AS
           SELECT writer, count(*) AS rows, sum(n) AS total FROM events GROUP BY writer""",
        flags=["--http", f"127.0.0.1:{free_port()}"],
    )
    url = agent.url
    writers = [Process(tmp_path / f"writer{number}.log") for number in range(4)]

    def start(number):
        # Another size of request each time, so that no resend lines up with what was in flight.
        arguments = ["events", f"writer{number}", f"{number}.jsonl", str(chance.randint(500, 3000))]
        writers[number].spawn([WRITER, *arguments], {"FRESHET_URL": url})

    def stored():
        return agent.metrics().value("freshet_table_rows", table="events")

    for number in range(4):
        lines = (f'{{"writer":{number},"n":{n}}}\n' for n in range(each))
        (tmp_path / f"{number}.jsonl").write_text("".join(lines))
    try:
        for number in range(4):
            start(number)
        in_mid_stream = 0
        for kill, mark in enumerate(sorted(chance.sample(range(int(3.6 * each)), kills))):
            wait_until(lambda mark=mark: stored() > mark, f"{mark} rows")
            in_mid_stream += stored() < 4 * each
            if kill % 4 == 0:
                agent.kill()
            if kill % 8 != 0:
                number = chance.randrange(4)
                assert writers[number].child.poll() in (None, 0), writers[number].log()
                writers[number].kill()
                start(number)
            if kill % 4 == 0:
                agent.restart()
        for writer in writers:
            assert writer.wait_for_exit(300) == 0, writer.log()
    finally:
        for writer in writers:
            writer.kill()

    assert in_mid_stream > kills // 2
    assert agent.sql(
        "SELECT writer, count(*), count(DISTINCT n), min(n), max(n) FROM events"
        " GROUP BY writer ORDER BY writer"
    ) == [[number, each, each, 0, each - 1] for number in range(4)]
    agent.wait_for_rows(
        "FROM totals ORDER BY 1", [[number, each, sum(range(each))] for number in range(4)]
    )
