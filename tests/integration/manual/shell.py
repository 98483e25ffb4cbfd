"""Shell text from a page: cutting it into commands, and checking those that are not run."""

import re
import subprocess
from functools import cache

from support.agent import freshet
from support.process import ROOT


def _complaint(text: str) -> str:
    return subprocess.run(["bash", "-n"], input=text, capture_output=True, text=True).stderr


def commands_of(text: str) -> list[str]:
    commands, pending = [], ""
    for piece in re.split(r"(?<=[^\\]\n)(?=\S)", text):
        pending += piece
        if not _complaint(pending):
            commands.append(pending.strip())
            pending = ""
    assert not pending, _complaint(pending)
    return commands


@cache
def freshet_commands() -> list[str]:
    return re.findall(r"(?m)^  ([a-z]+) ", freshet("--help").stdout)


@cache
def flags_of(command: str) -> set[str]:
    return {"--help", *re.findall(r"(?m)^  (?:-\w, )?(--[\w-]+)", freshet(command, "-h").stdout)}


def check_without_running(command: str) -> None:
    words = re.sub(r"(?s)'.*?'|\".*?\"|\\\n|\s#[^\n]*", " ", command)
    targets = re.findall(r"(?m)^([\w-]+):", (ROOT / "Makefile").read_text())
    for target in re.findall(r"\bmake +([a-z][\w-]*)", words):
        assert target in targets, f"there is no `make {target}`"
    if first := re.match(r"(?:\S*/)?freshet +([a-z]+)", words):
        assert first[1] in freshet_commands(), f"there is no `freshet {first[1]}`"
    for name, rest in re.findall(
        rf"\bfreshet +({'|'.join(freshet_commands())})\b([^|;&\n]*)", words
    ):
        unknown = set(re.findall(r"\s(--[\w-]+)", rest)) - flags_of(name) - flags_of("run")
        assert not unknown, f"`freshet {name}` has no {unknown}"
