"""Carries out a Dockerfile's instructions in bare roots, with no engine. It knows only what ours
uses, and fails on anything else."""

import json
import posixpath
import re
import shlex
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from packages.bare_root import BareRoot
from support.installed import Account, output_of
from support.process import ROOT


@dataclass
class Stage:
    root: BareRoot
    directory: str = "/"
    user: str = "0:0"
    env: dict[str, str] = field(default_factory=dict)
    commands: dict[str, list[str]] = field(default_factory=dict)  # ENTRYPOINT, CMD, HEALTHCHECK

    def account(self, **more_env: str) -> Account:
        return self.root.account(self.user, self.directory, self.env | more_env)


def instructions(text: str) -> Iterator[tuple[str, str]]:
    for line in re.sub(r"(?m)^\s*#.*\n", "", text).replace("\\\n", "").splitlines():
        if line.strip():
            word, rest = line.split(None, 1)
            yield word, rest


def make_context(folder: Path) -> None:
    """What .dockerignore lets through. It leaves out everything, and then names exceptions."""
    everything, *exceptions = (ROOT / ".dockerignore").read_text().split()
    assert everything == "*" and all(line.startswith("!") for line in exceptions)
    folder.mkdir()
    output_of("cp", "--parents", "-r", *(line[1:] for line in exceptions), folder, cwd=ROOT)


def copy(words: list[str], stage: Stage, context: Path, stages: dict[str, Stage]) -> None:
    if words[0].startswith("--from="):
        context = stages[words.pop(0).removeprefix("--from=")].root.folder
    source, target = words
    destination = stage.root.path(posixpath.join(stage.directory, target))
    shutil.copytree(context / source.lstrip("/"), destination, symlinks=True, dirs_exist_ok=True)


def build(dockerfile: Path, work: Path) -> Stage:
    """Returns the last stage, having deleted the others."""
    context = work / "context"
    make_context(context)
    stages: dict[str, Stage] = {}
    for word, rest in instructions(dockerfile.read_text()):
        print(word, rest, flush=True)
        if word == "FROM":
            image = re.fullmatch(r"debian:(\w+)-slim(?: AS (\w+))?", rest)
            assert image, f"debootstrap cannot stand in for {rest}"
            name = image[2] or "image"
            stage = stages[name] = Stage(BareRoot(image[1], work / name))
        elif word == "WORKDIR":
            stage.directory = posixpath.join(stage.directory, rest)
            stage.root.path(stage.directory).mkdir(parents=True, exist_ok=True)
        elif word == "COPY":
            copy(rest.split(), stage, context, stages)
        elif word == "RUN":
            output_of(*stage.account().prefix, "/bin/sh", "-c", rest)
        elif word == "ENV":
            stage.env |= dict(pair.split("=", 1) for pair in shlex.split(rest))
        elif word == "USER":
            stage.user = rest
        elif word in ("ENTRYPOINT", "CMD", "HEALTHCHECK"):
            stage.commands[word] = json.loads(rest[rest.index("[") :])
        else:
            assert word in ("VOLUME", "EXPOSE"), f"{word} is not carried out here"
    for other in stages.values():
        if other is not stage:
            shutil.rmtree(other.root.folder)
    return stage
