"""Clients of the agent's PostgreSQL port."""

import os
import subprocess
from typing import Any

import psycopg

from support.agent import Agent

PG_FLAGS = ["--pg", "127.0.0.1:0"]


def pg_address(agent: Agent) -> str:
    return (agent.data / "agent.pg").read_text().strip()


def pg_url(agent: Agent) -> str:
    return f"postgresql://anyone@{pg_address(agent)}/freshet"


def connect(agent: Agent, autocommit: bool = True, **options: Any) -> psycopg.Connection[Any]:
    return psycopg.connect(pg_url(agent), autocommit=autocommit, **options)


def psql_command(url: str, *commands: str) -> list[str]:
    flags = ["--no-psqlrc", "--no-password", "--no-align", "--set", "ON_ERROR_STOP=1"]
    return ["psql", url, *flags, *(word for each in commands for word in ("-c", each))]


def psql(url: str, *commands: str, code: int = 0) -> subprocess.CompletedProcess[str]:
    env = {**os.environ, "LC_ALL": "C.UTF-8", "PGTZ": "UTC"}
    done = subprocess.run(psql_command(url, *commands), capture_output=True, text=True, env=env)
    assert done.returncode == code, done.stderr
    return done
