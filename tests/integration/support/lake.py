"""Iceberg tables, as PyIceberg and Spark see them, and a REST catalog to keep them in."""

import json
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import fastavro
from pyiceberg.table import StaticTable, Table

from support.kafka import QUICK_START
from support.process import Process, answers, fetch, free_port

HERE = Path(__file__).parent
SCHEMA = "main"  # freshet's default, which names the namespace


def hadoop_table(
    warehouse: Path | str, name: str = "out", properties: Mapping[str, str] | None = None
) -> Table:
    """As it is now. PyIceberg finds it by its version hint."""
    return StaticTable.from_metadata(f"{warehouse}/{SCHEMA}/{name}", dict(properties or {}))


def rows_of(table: Table, **scan: Any) -> list[list[Any]]:
    """Sorted, with NULLs last. `scan` is Table.scan's arguments."""
    found = table.scan(**scan).to_arrow().to_pylist(maps_as_pydicts="strict")
    return in_order([list(row.values()) for row in found])


def in_order(rows: list[list[Any]]) -> list[list[Any]]:
    return sorted(rows, key=lambda row: [(value is None, value) for value in row])


def needed_files(table: Table) -> set[str]:
    """The names of all that its snapshots consist of, as fastavro reads their manifests."""

    def records(location: str) -> list[Any]:
        with table.io.new_input(location).open() as file:
            return list(fastavro.reader(file))  # type: ignore[arg-type]

    lists = {snapshot.manifest_list for snapshot in table.snapshots()}
    manifests = {record["manifest_path"] for each in lists for record in records(each)}
    entries = [entry for each in manifests for entry in records(each) if entry["status"] != 2]
    files = {entry["data_file"]["file_path"] for entry in entries}
    return {location.rsplit("/", 1)[1] for location in lists | manifests | files}


def spark(warehouse: Path, *statements: str) -> list[list[list[Any]]]:
    """Each statement's rows. The warehouse is the catalog `lake`. It costs about a minute."""
    home = fetch("iceberg-spark")
    command = [home / "bin/python", "-I", HERE / "spark_reader.py", home, warehouse]
    done = subprocess.run(
        [*map(str, command), *statements], capture_output=True, text=True, cwd=warehouse.parent
    )
    assert done.returncode == 0, done.stderr[-6000:]
    return [json.loads(line[5:]) for line in done.stdout.splitlines() if line.startswith("ROWS ")]


class RestCatalog(Process):
    """Iceberg's own test server. It keeps metadata in memory, and puts tables in `warehouse`."""

    def __init__(self, folder: Path, warehouse: str) -> None:
        super().__init__(folder / "catalog.log")
        self.warehouse, self.port = warehouse, free_port()
        self.uri = f"http://127.0.0.1:{self.port}"

    def start(self) -> None:
        java = ["java", *QUICK_START, "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"]
        program = ["-cp", str(fetch("iceberg") / "*"), str(HERE / "RestCatalog.java")]
        self.spawn([*java, *program, str(self.port), self.warehouse])
        self.wait_until(lambda: answers(f"{self.uri}/v1/config"), "the catalog", timeout=300)
