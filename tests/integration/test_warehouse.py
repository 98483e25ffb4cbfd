"""sql/warehouse gives the GMV that its source database does, while that keeps changing."""

import os
import signal
import subprocess
import sys

import pytest

from support.process import ROOT, Process
from support.shop import AS_JOBS, NEW_YEAR, SCRIPTS, Shop
from support.wait import wait_equal, wait_until

pytestmark = pytest.mark.acceptance


@pytest.mark.parametrize("mysql", ["mariadb"], indirect=True)
def test_gmv_is_the_sources_before_and_after_the_correction(mysql, agent, tmp_path, sized):
    shop = Shop(mysql, tmp_path / "tpch", sized(0.003, 0.1))
    renaming = (SCRIPTS / "source_correction.sql").read_text()

    def trade_on():
        goal = shop.transactions + 100
        wait_until(lambda: shop.transactions > goal, "more trade")

    def assert_gmv(table, expected):
        assert len(expected) > 150 and expected[-1][0] >= NEW_YEAR
        wait_equal(lambda: sorted(agent.sql(f"FROM {table}")), expected)

    with shop.trading():
        agent.start(*AS_JOBS, SCRIPTS / "dynamic_tables.sql", variables=shop.variables())
        wait_until(lambda: agent.sql("FROM ads_gmv"), "the first GMV")
        trade_on()
        agent.kill()
        agent.restart()
        trade_on()
    english = shop.gmv()
    assert_gmv("ads_gmv", english)
    assert_gmv("gmv", english)

    with shop.trading():
        trade_on()
        agent.cli("sql", SCRIPTS / "4_correction.sql")
        trade_on()
    chinese = shop.gmv(renaming)
    assert {"中国", "秘鲁"} < {name for _, name, _ in chinese}
    assert not any(name.isascii() for _, name, _ in chinese)
    assert_gmv("ads_gmv", chinese)
    assert_gmv("gmv", shop.gmv())

    with shop.trading():
        mysql.run(renaming)
        trade_on()
    assert_gmv("gmv", shop.gmv())
    assert_gmv("ads_gmv", shop.gmv())


def test_the_demo_runs_to_its_end():
    done = subprocess.run(
        [sys.executable, SCRIPTS / "demo.py", "--scale", "0.001", "--seconds", "0.2"],
        env={**os.environ, "PYTHONPATH": str(ROOT / "tests/integration")},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count("equals MariaDB's own answer") == 4


def test_ctrl_c_ends_the_demo_quietly(tmp_path):
    demo = Process(tmp_path / "log" / "demo.log")
    env = {"PYTHONPATH": str(ROOT / "tests/integration"), "TMPDIR": str(tmp_path)}
    command = [sys.executable, SCRIPTS / "demo.py", "--scale", "0.001", "--seconds", "600"]
    # A shell may have started the tests with SIGINT ignored.
    demo.spawn(["env", "--default-signal=INT", *command], env, start_new_session=True)
    try:
        demo.wait_until(lambda: "freshet is at" in demo.log(), "the warehouse")
    finally:
        os.killpg(demo.pid, signal.SIGINT)
    assert demo.wait_for_exit() == 128 + signal.SIGINT
    assert "Traceback" not in demo.log()
    assert [path.name for path in tmp_path.iterdir()] == ["log"]
