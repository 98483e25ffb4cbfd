"""A captured table `t`, and comparing it with its source."""

from support.agent import Agent
from support.database import Database
from support.sources import Options, wait_for_state

COLUMNS = "id INT PRIMARY KEY, n INT"
ROWS = "SELECT id, n FROM t ORDER BY id"
CHUNK_SIZE = "scan.incremental.snapshot.chunk.size"


def assert_level(database: Database, agent: Agent, query: str = ROWS) -> None:
    """Waits until the query gives what it gives on the database."""
    agent.wait_for_rows(query, database.run(query))
    wait_for_state(agent, "RUNNING")


def follow(database: Database, agent: Agent, options: Options | None = None) -> None:
    """Makes `t` with two rows, and starts the agent on it."""
    database.run(f"CREATE TABLE t ({COLUMNS})", "INSERT INTO t VALUES (1, 10), (2, 20)")
    agent.start(database.captured("t", COLUMNS, options))
    assert_level(database, agent)


def snapshots_taken(agent: Agent) -> int:
    return agent.log().count("taking a snapshot")
