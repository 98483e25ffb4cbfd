"""TPC-H in freshet and in a separate DuckDB, which get the same rows and the same changes."""

import math
import re
import subprocess
import sys
from collections.abc import Sequence
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import Any

import duckdb

from support.agent import Agent
from support.process import ROOT

TABLES = ROOT / "sql/tpch/tables.sql"
QUERIES: dict[str, str] = dict(
    re.findall(
        r"CREATE DYNAMIC TABLE (\w+) AS\n(.*?);",
        (ROOT / "sql/tpch/queries.sql").read_text(),
        re.DOTALL,
    )
)
WITHOUT_ORDERS = [
    name for name, query in QUERIES.items() if not re.search("orders|lineitem", query)
]

_ROWS_A_REQUEST = 250_000  # of lineitem, about 32 MB
_NEW_KEYS = 100_000_000_000  # beyond those of any scale factor that fits on one machine


def _sorted(rows: Sequence[Sequence[Any]]) -> list[list[Any]]:
    plain = [[str(value) if isinstance(value, date) else value for value in row] for row in rows]
    return sorted(plain, key=lambda row: [(value is None, value) for value in row])


def _same(got: Any, want: Any) -> bool:
    """Only a DOUBLE may differ, and only in its last digits."""
    if isinstance(want, float) and isinstance(got, Decimal | int):
        return math.isclose(got, want, rel_tol=1e-12)
    return bool(got == want)


class Tpch:
    def __init__(self, agent: Agent, scale: float, flags: Sequence[str] = ()) -> None:
        """Starts the agent, and fills the eight tables."""
        self.agent, self.rounds = agent, 0
        generator = Path(sys.executable).with_name("tpchgen-cli")
        folder = agent.folder / "generated"
        subprocess.run(
            [generator, "parquet", "-s", str(scale), "--output-dir", folder],
            check=True,
            capture_output=True,
        )
        agent.start(TABLES, flags=flags)
        self.oracle = duckdb.connect(agent.folder / "oracle.duckdb")
        self.oracle.execute(TABLES.read_text())
        for path in sorted(folder.glob("*.parquet")):
            self._load(path)
        self.orders = len(self.oracle.table("orders"))

    def _load(self, path: Path) -> None:
        table, part = path.stem, path.with_suffix(".csv")
        self.oracle.execute(f"INSERT INTO {table} FROM read_parquet(?)", [str(path)])
        for first in range(0, len(self.oracle.table(table)), _ROWS_A_REQUEST):
            rows = f"FROM {table} WHERE rowid >= {first} AND rowid < {first + _ROWS_A_REQUEST}"
            self.oracle.sql(rows).write_csv(str(part), header=True, quoting="all")
            target = f"/v1/tables/{table}/rows?on-error=fail"
            reply = self.agent.http("POST", target, part.read_bytes(), {"Content-Type": "text/csv"})
            assert reply.status == 200, reply.text

    def create(self, name: str) -> None:
        self.agent.sql(f"CREATE DYNAMIC TABLE {name} AS {QUERIES[name]}")

    def write(self, statement: str) -> None:
        self.oracle.execute(statement)
        self.agent.sql(statement)

    def _pick(self, number: int, count: int, scattered: bool) -> str:
        """The `number`th set of `count` generated orders, as a condition on {0}."""
        # The generator uses the first 8 of every 32 keys.
        if scattered:
            nth = f"({{0}} // 32 * 8 + {{0}} % 32) % {self.orders // count} = {number}"
            return f"{nth} AND {{0}} < {_NEW_KEYS}"
        first, after = (n // 8 * 32 + n % 8 for n in (number * count, (number + 1) * count))
        return f"{{0}} >= {first} AND {{0}} < {after}"

    def change_orders(self, fraction: float, scattered: bool) -> None:
        """Changes that fraction of the orders, with their lines: a third each are inserted, updated
        and deleted. Unless `scattered`, each third is a run of keys, as in the specification's
        refresh functions."""
        count = max(round(self.orders * fraction / 3), 1)
        copied, updated, deleted = (
            self._pick(3 * self.rounds + third, count, scattered) for third in range(3)
        )
        self.rounds += 1
        for statement in (
            f"INSERT INTO orders SELECT * REPLACE (o_orderkey + {_NEW_KEYS} AS o_orderkey,"
            f" o_custkey // 2 + 1 AS o_custkey) FROM orders WHERE {copied.format('o_orderkey')}",
            f"INSERT INTO lineitem SELECT * REPLACE (l_orderkey + {_NEW_KEYS} AS l_orderkey,"
            f" l_quantity + 5 AS l_quantity) FROM lineitem WHERE {copied.format('l_orderkey')}",
            "UPDATE orders SET o_orderdate = o_orderdate - 40, o_orderpriority = '2-HIGH',"
            f" o_orderstatus = 'F' WHERE {updated.format('o_orderkey')}",
            "UPDATE lineitem SET l_discount = 0.10 - l_discount, l_quantity = 51 - l_quantity,"
            f" l_shipdate = l_shipdate + 30 WHERE {updated.format('l_orderkey')}",
            f"DELETE FROM orders WHERE {deleted.format('o_orderkey')}",
            f"DELETE FROM lineitem WHERE {deleted.format('l_orderkey')}",
        ):
            self.write(statement)

    def expected(self, name: str) -> list[list[Any]]:
        return _sorted(self.oracle.sql(QUERIES[name]).fetchall())

    def difference(self, name: str) -> str | None:
        """How the dynamic table differs from its query in the separate DuckDB, if it does."""
        got, want = _sorted(self.agent.sql(f"FROM {name}")), self.expected(name)
        if len(got) != len(want):
            return f"{name} has {len(got)} rows, not {len(want)}"
        for mine, theirs in zip(got, want, strict=True):
            if len(mine) != len(theirs) or not all(map(_same, mine, theirs)):
                return f"{name} has {mine}, not {theirs}"
        return None
