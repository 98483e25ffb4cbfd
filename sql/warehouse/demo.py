"""Starts MariaDB with TPC-H in it, builds the warehouse over it, and corrects it while it runs."""

import argparse
import signal
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from support.agent import Agent
from support.mysql import MysqlServer
from support.shop import AS_JOBS, NEW_YEAR, SCRIPTS, Shop
from support.wait import wait_equal, wait_until

PATIENCE_SECONDS = 600


def say(text: str) -> None:
    print(f"\n== {text}", flush=True)


def watch(agent: Agent, shop: Shop, table: str, seconds: float) -> None:
    query = f"FROM {table} WHERE order_year = {NEW_YEAR} ORDER BY gmv DESC LIMIT 3"
    print(query)
    wait_until(lambda: agent.sql(query), "the first new orders", PATIENCE_SECONDS)
    for _ in range(4):
        leaders = ", ".join(f"{name} {gmv:,.0f}" for _, name, gmv in agent.sql(query))
        print(f"  after {shop.transactions:,} transactions: {leaders}", flush=True)
        time.sleep(seconds / 4)


def compare(agent: Agent, table: str, expected: list[list[Any]]) -> None:
    wait_equal(lambda: sorted(agent.sql(f"FROM {table}")), expected, PATIENCE_SECONDS)
    print(f"With the shop paused, {table} equals MariaDB's own answer in all {len(expected)} rows.")


def show(agent: Agent, shop: Shop, seconds: float) -> None:
    renaming = (SCRIPTS / "source_correction.sql").read_text()
    with shop.trading():
        say(f"ODS, DWD and ADS as jobs, while orders arrive: {', '.join(p.name for p in AS_JOBS)}")
        agent.start(*AS_JOBS, variables=shop.variables())
        print(f"freshet is at {agent.url}. To look round: freshet sql --data {agent.data}")
        watch(agent, shop, "ads_gmv", seconds)
    compare(agent, "ads_gmv", shop.gmv())

    with shop.trading():
        say("The correction, by three INSERT OVERWRITEs while the jobs run: 4_correction.sql")
        agent.cli("sql", SCRIPTS / "4_correction.sql")
        watch(agent, shop, "ads_gmv", seconds)
    compare(agent, "ads_gmv", shop.gmv(renaming))

    with shop.trading():
        say("The same warehouse as dynamic tables: dynamic_tables.sql")
        agent.cli("sql", SCRIPTS / "dynamic_tables.sql")
        watch(agent, shop, "gmv", seconds)
    compare(agent, "gmv", shop.gmv())

    with shop.trading():
        say("The correction, by one UPDATE in MariaDB: source_correction.sql")
        shop.database.run(renaming)
        agent.sql("REFRESH DYNAMIC TABLE gmv")
        watch(agent, shop, "gmv", seconds)
    compare(agent, "gmv", shop.gmv())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=0.05, help="TPC-H's; 1 is 1.5 M orders")
    parser.add_argument("--seconds", type=float, default=8, help="to watch each of four stages")
    arguments = parser.parse_args()
    with ExitStack() as ending:
        folder = Path(
            ending.enter_context(tempfile.TemporaryDirectory(prefix="freshet-warehouse-"))
        )
        server, agent = MysqlServer("mariadb", folder / "mariadb"), Agent(folder / "freshet")
        ending.callback(server.kill)
        ending.callback(agent.end, signal.SIGTERM)  # a Ctrl-C may have ended it already
        say(f"Starting MariaDB on 127.0.0.1:{server.port}, and loading TPC-H")
        server.start()
        show(
            agent, Shop(server.new_database(), folder / "tpch", arguments.scale), arguments.seconds
        )


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        print("\nStopped. The servers and their files are gone.")
        sys.exit(128 + signal.SIGINT)
