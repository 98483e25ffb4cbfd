"""Debian's PostgreSQL, run from the cache on a new cluster."""

import os
import pwd
import secrets
import shutil
import signal
import subprocess
import tempfile
import weakref
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import psutil
import psycopg

from support.database import Database, Server
from support.process import fetch, free_port
from support.sources import Options
from support.wait import wait_until

READER = "freshet"

_SETTINGS = [
    "listen_addresses=127.0.0.1",
    "unix_socket_directories=",
    "wal_level=logical",
    "fsync=off",  # a killed server loses nothing that it has written
    "shared_buffers=32MB",
    "dynamic_shared_memory_type=mmap",  # in the data folder, so that a kill leaves nothing outside
    "jit=off",
    # Not the usual ones, so that a value that depends on them shows.
    "timezone=Asia/Shanghai",
    "datestyle=SQL, DMY",
    "bytea_output=escape",
]


def _link_or_copy(source: str, target: str) -> None:
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)


class PostgresServer(Server):
    def __init__(self, folder: Path, *settings: str) -> None:
        super().__init__(folder / "server.log")
        self.name, self.settings = "postgres", list(settings)
        self.port, self.password = free_port(), secrets.token_hex(8)
        self.folder, self.tool = folder, fetch("postgres")
        self._as_owner: dict[str, Any] = {}
        if os.geteuid() == 0:
            self._move_to_nobody()
        self.data, self._env = self.folder / "data", {"LD_LIBRARY_PATH": str(self.tool / "lib")}
        (self.folder / "password").write_text(self.password)
        initdb: list[str | Path] = [self.tool / "bin/initdb", "--no-sync", "--username=admin"]
        initdb += ["--pwfile=password", "--auth=scram-sha-256", "--encoding=UTF8", "--locale=C"]
        subprocess.run(
            [*initdb, "--wal-segsize=1", self.data],
            env={**os.environ, **self._env},
            cwd=self.folder,
            stdout=subprocess.DEVNULL,
            check=True,
            **self._as_owner,
        )

    def _move_to_nobody(self) -> None:
        """PostgreSQL will not run as root, and no one else can reach root's folders."""
        nobody = pwd.getpwnam("nobody")
        self._as_owner = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        self.folder = Path(tempfile.mkdtemp(prefix="freshet-postgres-"))
        weakref.finalize(self, shutil.rmtree, self.folder, ignore_errors=True)
        os.chown(self.folder, nobody.pw_uid, nobody.pw_gid)
        self.tool = shutil.copytree(
            self.tool, self.folder / "tool", symlinks=True, copy_function=_link_or_copy
        )

    def give_file(self, name: str, source: Path) -> Path:
        """A copy that only the server may read."""
        copy = Path(shutil.copyfile(source, self.folder / name))
        copy.chmod(0o600)
        os.chown(copy, self.data.stat().st_uid, self.data.stat().st_gid)
        return copy

    def start(self) -> None:
        command: list[str | Path] = [self.tool / "bin/postgres", "-D", self.data]
        for setting in (f"port={self.port}", *_SETTINGS, *self.settings):
            command += ["-c", setting]
        self.spawn(command, self._env, cwd=self.folder, **self._as_owner)
        self.wait_until(self._answers, "PostgreSQL to start")
        with closing(self.connect()) as connection, suppress(psycopg.errors.DuplicateObject):
            connection.execute(f"CREATE ROLE {READER} LOGIN REPLICATION PASSWORD '{self.password}'")

    def _answers(self) -> bool:
        try:
            self.connect().close()
        except psycopg.OperationalError:
            return False
        return True

    def stop(self) -> None:
        self.end(signal.SIGINT)

    def kill(self) -> None:
        """An immediate shutdown, after which the server recovers as from a crash."""
        workers = psutil.Process(self.pid).children() if self.child else []
        self.end(signal.SIGQUIT)
        psutil.wait_procs(workers, timeout=10)

    def connect(self, database: str = "postgres") -> Any:
        return psycopg.connect(
            host="127.0.0.1",
            port=self.port,
            user="admin",
            password=self.password,
            dbname=database,
            autocommit=True,
            cursor_factory=psycopg.ClientCursor,
            options="-c datestyle=ISO",
        )

    def new_database(self) -> "PostgresDatabase":
        return PostgresDatabase(self)


class PostgresDatabase(Database):
    """Its slot and its publication, which has every table, are named after it."""

    server: PostgresServer
    errors = (psycopg.Error,)

    def __init__(self, server: PostgresServer) -> None:
        self.server, self.name = server, f"db_{secrets.token_hex(4)}"
        with closing(server.connect()) as connection:
            connection.execute(f"CREATE DATABASE {self.name}")
        self.run(
            f"ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO {READER}",
            f"CREATE PUBLICATION {self.name} FOR ALL TABLES",
        )

    def connect(self) -> Any:
        return self.server.connect(self.name)

    def options(self, table: str) -> Options:
        return {
            "connector": "postgres-cdc",
            "hostname": "127.0.0.1",
            "port": self.server.port,
            "username": READER,
            "password": self.server.password,
            "database-name": self.name,
            "schema-name": "public",
            "table-name": table,
            "slot.name": self.name,
        }

    def allow_writing(self) -> None:
        self.run(
            f"GRANT CREATE ON SCHEMA public TO {READER}",
            f"GRANT INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO {READER}",
            f"DROP PUBLICATION IF EXISTS {self.name}",  # it forbids deletes where there is no key
        )

    def numbers(self, count: int) -> str:
        return f"generate_series(1, {count}) AS numbers (n)"

    def blocked_by_freshet(self) -> int:
        [[blocked]] = self.run(f"""
            SELECT count(*) FROM pg_stat_activity waiter JOIN pg_stat_activity holder
            ON holder.pid = ANY (pg_blocking_pids(waiter.pid))
            WHERE holder.usename = '{READER}' AND waiter.usename <> '{READER}'""")
        return int(blocked)

    def lose_log(self) -> None:
        slots = "FROM pg_replication_slots WHERE database = current_database()"
        wait_until(lambda: not self.run(f"SELECT 1 {slots} AND active"), "the slots to be free")
        self.run(f"SELECT pg_drop_replication_slot(slot_name) {slots}")

    def drop(self) -> None:
        self.lose_log()
        with closing(self.server.connect()) as connection:
            connection.execute(f"DROP DATABASE {self.name} WITH (FORCE)")
