"""Jobs that write to sinks, as the tests of sinks declare and watch them."""

import os
import random
from pathlib import Path

from support.agent import Agent
from support.sources import Options, raw_table
from support.wait import wait_until

QUICK_JOBS = "SET 'execution.checkpointing.interval' = '100 ms';\n"


def copying(columns: str, options: Options, clauses: str = "") -> str:
    """A script whose job `j` copies the stored table `src` to the sink `out`."""
    return (
        f"{QUICK_JOBS}CREATE TABLE src ({columns});\n{raw_table(columns, options, 'out', clauses)}"
        "CREATE JOB j AS INSERT INTO out SELECT * FROM src;\n"
    )


def deliver(agent: Agent, *statements: str, job: str = "j") -> None:
    """Runs the statements, and returns once the job's sink has their effect."""
    for statement in (*statements, f"REFRESH JOB {job}"):
        agent.sql(statement)


def wait_for_failure(agent: Agent, job: str = "j") -> str:
    """Returns the job's error and hint."""
    query = "SELECT last_error FROM freshet.jobs WHERE name = ? AND state = 'FAILING'"
    return str(wait_until(lambda: agent.sql(query, job), f"{job} to fail")[0][0])


def visible_files(folder: Path) -> list[Path]:
    """Those that Hive, Spark and Flink read: no part of the path starts with '.' or '_'."""
    found = []
    for place, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name[0] not in "._"]
        found += [Path(place, name) for name in names if name[0] not in "._"]
    return sorted(found)


def seeded_chance() -> random.Random:
    """A failure prints the seed, which FRESHET_TEST_SEED sets."""
    seed = int(os.environ.get("FRESHET_TEST_SEED") or random.randrange(10**9))
    print(f"FRESHET_TEST_SEED={seed}")
    return random.Random(seed)
