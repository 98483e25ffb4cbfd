"""The source database of sql/warehouse: TPC-H's rows, and a shop that goes on trading."""

import random
import subprocess
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from support.mysql import MysqlDatabase
from support.process import ROOT

SCRIPTS = ROOT / "sql/warehouse"
AS_JOBS = [SCRIPTS / f"{step}.sql" for step in ("0_sources", "1_ods", "2_dwd", "3_ads")]
TABLES = ("nation", "customer", "orders", "lineitem")
NEW_YEAR = 1999  # of the orders that it takes; TPC-H's end before it

GMV = """SELECT year(o_orderdate), n_name, sum(l_extendedprice * (1 - l_discount))
    FROM orders JOIN lineitem ON l_orderkey = o_orderkey
    JOIN customer ON c_custkey = o_custkey JOIN nation ON n_nationkey = c_nationkey
    WHERE datediff(l_shipdate, o_orderdate) BETWEEN 0 AND 14 GROUP BY 1, 2"""


class Shop:
    def __init__(self, database: MysqlDatabase, folder: Path, scale: float) -> None:
        """Makes the tables and fills them."""
        self.database, self.transactions = database, 0
        generator = Path(sys.executable).with_name("tpchgen-cli")
        command: list[str | Path] = [generator, "csv", "-s", str(scale), "--output-dir", folder]
        subprocess.run([*command, "--tables", ",".join(TABLES)], check=True, capture_output=True)
        database.run(*(SCRIPTS / "source_database.sql").read_text().split(";")[:-1])
        for table in TABLES:
            path = folder / f"{table}.csv"
            database.run(f"""LOAD DATA INFILE '{path}' INTO TABLE {table}
                             FIELDS TERMINATED BY ',' OPTIONALLY ENCLOSED BY '"' IGNORE 1 LINES""")
        self._orders = [key for [key] in database.run("SELECT o_orderkey FROM orders")]
        [[self._last_order, self._customers]] = database.run(
            "SELECT (SELECT max(o_orderkey) FROM orders), (SELECT max(c_custkey) FROM customer)"
        )
        self._random = random.Random(1)

    def variables(self) -> dict[str, object]:
        """Those that 0_sources.sql asks for."""
        login = self.database.options("")
        names = {"HOST": "hostname", "PORT": "port", "DATABASE": "database-name"}
        names |= {"USERNAME": "username", "PASSWORD": "password"}
        return {name: login[option] for name, option in names.items()}

    def gmv(self, *supposing: str) -> list[list[Any]]:
        """By the database itself, after some statements that are then rolled back."""
        return sorted(self.database.run("BEGIN", *supposing, GMV))

    def _take_order(self) -> Iterator[str]:
        pick = self._random.randint
        customer = pick(1, self._customers)
        if pick(1, 5) == 1:
            customer = self._customers = self._customers + 1
            yield f"""INSERT INTO customer (c_custkey, c_name, c_nationkey)
                      VALUES ({customer}, 'Customer#{customer:09}', {pick(0, 24)})"""
        order = self._last_order = self._last_order + 1
        self._orders.append(order)
        day = f"DATE '{NEW_YEAR}-01-01' + INTERVAL {pick(0, 364)} DAY"
        yield f"""INSERT INTO orders (o_orderkey, o_custkey, o_orderstatus, o_orderdate)
                  VALUES ({order}, {customer}, 'O', {day})"""
        for line in range(1, pick(2, 5)):
            yield f"""INSERT INTO lineitem (l_orderkey, l_linenumber, l_extendedprice, l_discount,
                      l_shipdate) VALUES ({order}, {line}, {pick(100, 9999999)} / 100,
                      {pick(0, 10)} / 100, {day} + INTERVAL {pick(0, 20)} DAY)"""

    def _next_transaction(self) -> list[str]:
        order, kind = self._random.choice(self._orders), self._random.random()
        its_lines = f"WHERE l_orderkey = {order}"
        if kind < 0.6:
            return list(self._take_order())
        if kind < 0.75:
            return [f"UPDATE lineitem SET l_discount = 0.1 - l_discount {its_lines}"]
        if kind < 0.9:
            later = "o_orderdate = o_orderdate + INTERVAL 30 DAY"
            return [f"UPDATE orders SET {later}, o_orderstatus = 'F' WHERE o_orderkey = {order}"]
        return [
            f"DELETE FROM lineitem {its_lines}",
            f"DELETE FROM orders WHERE o_orderkey = {order}",
        ]

    def _trade(self, closed: threading.Event) -> None:
        with closing(self.database.connect()) as connection:
            while not closed.wait(0.01):
                for statement in ("BEGIN", *self._next_transaction(), "COMMIT"):
                    connection.cursor().execute(statement)
                self.transactions += 1

    @contextmanager
    def trading(self) -> Iterator[None]:
        """Takes, changes and cancels up to a hundred orders a second."""
        closed = threading.Event()
        with ThreadPoolExecutor() as pool:
            trade = pool.submit(self._trade, closed)
            try:
                yield
            finally:
                closed.set()
            trade.result()
