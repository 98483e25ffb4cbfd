"""A database on a real server, as far as a scenario needs it to run on every kind of server."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import closing
from typing import Any

from support.process import Process
from support.sources import Options, raw_table


class Server(Process, ABC):
    """On loopback, with its files in one folder. `kill` is a crash."""

    name: str  # mariadb, mysql or postgres
    port: int

    @abstractmethod
    def start(self) -> None:
        """Returns once it takes connections. It keeps its data and its port."""

    @abstractmethod
    def stop(self) -> None: ...

    @abstractmethod
    def new_database(self) -> "Database": ...


class Database(ABC):
    """One test's own. freshet reads it as a user with no more rights than the manual asks for."""

    server: Server
    name: str
    errors: tuple[type[Exception], ...]  # that its client raises

    @abstractmethod
    def connect(self) -> Any:
        """A DB-API connection of the administrator, with autocommit and %s for parameters."""

    @abstractmethod
    def options(self, table: str) -> Options:
        """Those of a change-capture table that reads `table`, which may be a pattern."""

    @abstractmethod
    def allow_writing(self) -> None:
        """Lets freshet's user make tables here, and write to those that there are."""

    @abstractmethod
    def numbers(self, count: int) -> str:
        """An item for FROM, whose column n counts from 1."""

    @abstractmethod
    def blocked_by_freshet(self) -> int:
        """How many statements now wait for a lock that freshet holds."""

    @abstractmethod
    def lose_log(self) -> None:
        """Makes the changes that a stopped freshet has yet to read impossible to get."""

    @abstractmethod
    def drop(self) -> None: ...

    def create_table(self, name: str, columns: str) -> None:
        """A table that is ready to be captured."""
        self.run(f"CREATE TABLE {name} ({columns})")

    def run(self, *statements: str) -> list[list[Any]]:
        """Runs them in one session, and returns the rows of the last."""
        with closing(self.connect()) as connection:
            cursor = connection.cursor()
            for statement in statements:
                cursor.execute(statement)
            return [list(row) for row in cursor.fetchall()] if cursor.description else []

    def insert(self, table: str, rows: Sequence[Sequence[object]]) -> None:
        marks = ", ".join(["%s"] * len(rows[0]))
        with closing(self.connect()) as connection:
            connection.cursor().executemany(f"INSERT INTO {table} VALUES ({marks})", rows)

    def jdbc(
        self, name: str, columns: str, options: Options | None = None, table: str | None = None
    ) -> str:
        """freshet's CREATE TABLE for a jdbc table over `table`, or that of its own name."""
        login = self.options(name)
        scheme = "postgresql" if self.server.name == "postgres" else "mysql"
        usual = {
            "connector": "jdbc",
            "url": f"jdbc:{scheme}://127.0.0.1:{self.server.port}/{self.name}",
            "table-name": table or name,
            "username": login["username"],
            "password": login["password"],
        }
        return raw_table(columns, {**usual, **(options or {})}, name)

    def captured(
        self, name: str, columns: str, options: Options | None = None, source: str | None = None
    ) -> str:
        """freshet's CREATE TABLE for a table that follows `source`, or that of its own name."""
        return raw_table(columns, {**self.options(source or name), **(options or {})}, name)
