"""Debian's MariaDB and conda-forge's MySQL, each run from the cache on a copy of an empty store."""

import os
import secrets
import shutil
import signal
from contextlib import closing
from pathlib import Path
from typing import Any

import pymysql

from support.database import Database, Server
from support.process import fetch, free_port
from support.sources import Options
from support.wait import wait_until

READER = "freshet"
READER_RIGHTS = "SELECT, REPLICATION SLAVE, REPLICATION CLIENT"

_SETTINGS = [
    "--bind-address=127.0.0.1",
    "--socket=server.sock",  # in the data folder, whose whole path may be too long for a socket
    "--skip-name-resolve",
    "--server-id=1",
    "--log-bin=binlog",
    "--binlog-format=ROW",
    "--character-set-server=utf8mb4",
    "--default-time-zone=+08:00",  # not UTC, so that a value in the wrong zone shows
    "--max-allowed-packet=64M",
    # A killed server loses nothing that it has written, synced or not.
    "--innodb-flush-log-at-trx-commit=2",
    "--sync-binlog=0",
    "--innodb-use-native-aio=0",
]
_OWN_SETTINGS = {
    "mariadb": ["--innodb-log-file-size=16M"],
    "mysql": [
        "--innodb-redo-log-capacity=16M",
        "--mysqlx=OFF",
        "--innodb-log-writer-threads=OFF",
        "--innodb-doublewrite=OFF",
        "--performance-schema=OFF",
    ],
}


def has_mysql() -> bool:
    return shutil.which("micromamba") is not None


class MysqlServer(Server):
    def __init__(self, name: str, folder: Path, *settings: str) -> None:
        """`name` is mariadb or mysql."""
        super().__init__(folder / "server.log")
        self.name, self.folder, self.settings = name, folder, list(settings)
        self.port, self.password = free_port(), secrets.token_hex(8)
        self.tool, self.data = fetch(name), folder / "data"
        shutil.copytree(self.tool / "empty", self.data)
        (folder / "users.sql").write_text(
            "SET sql_log_bin = 0;\n"
            + "".join(
                f"CREATE USER IF NOT EXISTS {user} IDENTIFIED BY '{self.password}';\n"
                for user in ("admin", READER)
            )
            + "DROP USER IF EXISTS root@localhost, root@'127.0.0.1', root@'::1';\n"
            + "GRANT ALL ON *.* TO admin WITH GRANT OPTION;\n"
            + f"GRANT {READER_RIGHTS} ON *.* TO {READER};\n"
        )

    def start(self) -> None:
        command: list[str | Path] = [self.tool / "server", f"--datadir={self.data}"]
        command += [f"--port={self.port}", f"--tmpdir={self.folder}", "--secure-file-priv="]
        command += [f"--init-file={self.folder / 'users.sql'}", *_SETTINGS]
        command += [*_OWN_SETTINGS[self.name], *self.settings]
        self.spawn([*command, "--user=root"] if os.geteuid() == 0 else command)
        self.wait_until(self._answers, f"{self.name} to start")

    def _answers(self) -> bool:
        try:
            self.connect().close()
        except pymysql.MySQLError:
            return False
        return True

    def stop(self) -> None:
        self.end(signal.SIGTERM)

    def connect(self, database: str | None = None) -> Any:
        return pymysql.connect(
            host="127.0.0.1",
            port=self.port,
            user="admin",
            password=self.password,
            database=database,
            autocommit=True,
            ssl_disabled=True,
        )

    def new_database(self) -> "MysqlDatabase":
        return MysqlDatabase(self)


class MysqlDatabase(Database):
    server: MysqlServer
    errors = (pymysql.MySQLError,)

    def __init__(self, server: MysqlServer) -> None:
        self.server, self.name = server, f"db_{secrets.token_hex(4)}"
        with closing(server.connect()) as connection:
            connection.cursor().execute(f"CREATE DATABASE {self.name}")

    def connect(self) -> Any:
        return self.server.connect(self.name)

    def options(self, table: str) -> Options:
        return {
            "connector": "mysql-cdc",
            "hostname": "127.0.0.1",
            "port": self.server.port,
            "username": READER,
            "password": self.server.password,
            "database-name": self.name,
            "table-name": table,
        }

    def allow_writing(self) -> None:
        self.run(f"GRANT CREATE, INSERT, UPDATE, DELETE ON {self.name}.* TO {READER}")

    def numbers(self, count: int) -> str:
        digits = " UNION ALL ".join(f"SELECT {digit} AS d" for digit in range(10))
        places = range(len(str(count - 1)))
        total = " + ".join(f"p{place}.d * {10**place}" for place in places)
        tables = ", ".join(f"({digits}) AS p{place}" for place in places)
        return f"(SELECT {total} + 1 AS n FROM {tables} WHERE {total} < {count}) AS numbers"

    def blocked_by_freshet(self) -> int:
        [[rows, tables]] = self.run(f"""
            SELECT (SELECT count(*) FROM information_schema.innodb_trx
                    JOIN information_schema.processlist ON id = trx_mysql_thread_id
                    WHERE user = '{READER}' AND trx_lock_structs > 0),
                   (SELECT count(*) FROM information_schema.processlist
                    WHERE state LIKE 'Waiting for%lock' AND state NOT LIKE '%handler%')""")
        return int(rows + tables)

    def lose_log(self) -> None:
        newest = self.run("FLUSH BINARY LOGS", "SHOW BINARY LOGS")[-1][0]
        wait_until(
            lambda: (
                self.run(f"PURGE BINARY LOGS TO '{newest}'", "SHOW BINARY LOGS")[0][0] == newest
            ),
            "the log to be purged",
        )

    def drop(self) -> None:
        self.run(f"DROP DATABASE {self.name}")
