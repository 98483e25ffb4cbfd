"""Raw tables, as the tests of sources declare and watch them."""

from collections.abc import Iterable, Mapping
from typing import Any

from support.agent import Agent
from support.kafka import Kafka
from support.wait import wait_until

Options = Mapping[str, object]


def raw_table(columns: str, options: Options, name: str = "t", clauses: str = "") -> str:
    """An option whose value is None is left out."""
    quoted = {
        key: str(value).replace("'", "''") for key, value in options.items() if value is not None
    }
    listed = ", ".join(f"'{key}' = '{value}'" for key, value in quoted.items())
    return f"CREATE TABLE {name} ({columns}) {clauses} WITH ({listed});\n"


def kafka_table(
    kafka: Kafka,
    topic: str | None,
    options: Options | None = None,
    columns: str = "n INT",
    name: str = "t",
) -> str:
    usual = {"connector": "kafka", "topic": topic, "format": "json"}
    return raw_table(
        columns, {**usual, "properties.bootstrap.servers": kafka.brokers, **(options or {})}, name
    )


def numbered(numbers: Iterable[int]) -> list[dict[str, Any]]:
    return [{"n": number} for number in numbers]


def wait_for_numbers(agent: Agent, numbers: Iterable[int], table: str = "t") -> None:
    """Until column n holds just these, each as often as it is given."""
    agent.wait_for_rows(f"SELECT n FROM {table} ORDER BY n", [[n] for n in sorted(numbers)])


def wait_for_state(agent: Agent, state: str, table: str = "t") -> str:
    """Returns the source's error and hint."""
    query = """SELECT concat(last_error, ' ', hint) FROM freshet.sources
               WHERE table_name = ? AND state = ?"""
    rows = wait_until(lambda: agent.sql(query, table, state), f"{table} to be {state}")
    return str(rows[0][0])


def stored(agent: Agent, query: str) -> list[str]:
    """The lines of a result, as CSV, from a data directory that no agent has open."""
    return agent.cli("sql", "--format", "csv", "-c", query).stdout.splitlines()[1:]
