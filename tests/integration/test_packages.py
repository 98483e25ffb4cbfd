"""The .deb unpacked where it was not meant to be, the man page and the completions.
tests/packages installs freshet for real."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from support.agent import BINARY, freshet
from support.installed import PLUGINS, follow_tutorial, local_account, output_of, public_folder
from support.terminal import Terminal

# How each shell starts with no settings, and then finds the completions in a file.
SHELLS = {
    "bash": (["--norc"], "source {}"),
    "zsh": (["--no-rcs"], "fpath+=({.parent}); autoload compinit; compinit -u -D"),
    "fish": (["--no-config", "--private"], "set fish_autosuggestion_enabled 0; source {}"),
}
# What is typed, and the arguments that the program then gets.
COMPLETED = {
    "ver\t": "verify",
    "help resto\t": "help restore",
    "run --until\t": "run --until-caught-up",
    "run --until-caught-up pipe\t": "run --until-caught-up pipeline.sql",
    "status --format js\t": "status --format json",
    "status --format=cs\t": "status --format=csv",
    "demo --messages av\t": "demo --messages avro",
    "load orders ord\t": "load orders orders.csv",
    "run --tls-key ord\t": "run --tls-key orders.csv",
    "status --data sto\t": "status --data store",
    "completion fi\t": "completion fish",
    "status --until\t": "status --until",  # another command's flag
    "status ord\t": "status ord",  # it takes no file
    "run --threads ord\t": "run --threads ord",
}


@pytest.mark.skipif(not Path("/etc/debian_version").exists(), reason="it needs dpkg")
def test_the_deb_has_everything_and_runs_the_tutorial_from_any_folder(tmp_path):
    output_of("cpack", "--config", BINARY.parent / "CPackConfig.cmake", "-G", "DEB", "-B", tmp_path)
    [package] = tmp_path.glob("freshet_*.deb")
    depends = output_of("dpkg-deb", "--field", package, "Depends")
    for name in ("librdkafka1", "libmariadb3", "libpq5", "tzdata", "ca-certificates"):
        assert name in depends
    with public_folder() as folder:
        output_of("dpkg-deb", "--extract", package, folder)
        usr = folder / "usr"
        assert {path.stem for path in usr.glob("lib*/**/plugins/*.so")} == PLUGINS
        assert f"libduckdb.so => {usr}/" in output_of("ldd", usr / "bin/freshet")
        assert "DuckDB Foundation" in (usr / "share/doc/freshet/copyright").read_text()
        for pattern in (
            "include/freshet/sdk.h",
            "include/freshet/connector.h",
            "lib*/**/libfreshet-sdk.so.0",
            "lib*/**/pkgconfig/freshet-sdk.pc",
            "share/doc/freshet/runbook.md",
            "share/freshet/alerts.yml",
            "share/freshet/dashboard.json",
            "share/man/man1/freshet.1.gz",
            "share/bash-completion/completions/freshet",
            "share/zsh/vendor-completions/_freshet",
            "share/fish/vendor_completions.d/freshet.fish",
        ):
            assert any(usr.glob(pattern)), pattern

        # It only warns of a setting that it does not know.
        shutil.copytree(
            "/lib/systemd/system", usr / "lib/systemd/system", symlinks=True, dirs_exist_ok=True
        )
        verify = ["systemd-analyze", "verify", f"--root={folder}", "--man=no"]
        assert output_of(*verify, "--recursive-errors=no", "freshet.service") == ""

        account = local_account(folder / "home", usr / "bin")
        follow_tutorial(account, usr / "share/freshet", tmp_path / "agent.log")
    shutil.rmtree(tmp_path)


def test_the_man_page_has_all_that_help_has():
    shown = subprocess.run(
        ["man", "--warnings", "-l", "-"],
        input=freshet("manual").stdout,
        env=os.environ | {"MANWIDTH": "400", "LC_ALL": "C.UTF-8"},
        capture_output=True,
        text=True,
    )
    assert (shown.returncode, shown.stderr) == (0, "")
    page = " ".join(shown.stdout.split())
    commands = re.findall(r"(?m)^  (\w+) +(.*)", freshet("--help").stdout)
    assert len(commands) > 10
    for command, summary in commands:
        text = freshet(command, "--help").stdout
        flags = re.findall(r"(?m)^  ((?:-\w, )?--[\w-]+(?: \S+)?)", text)
        examples = text.split("Examples:\n")[1].splitlines()
        for words in (f"freshet {command}", summary, *flags, *examples):
            assert " ".join(words.split()) in page


@pytest.mark.parametrize("shell", SHELLS)
def test_a_real_shell_completes_commands_flags_and_values(shell, tmp_path):
    script = tmp_path / "completions/_freshet"
    script.parent.mkdir()
    script.write_text(freshet("completion", shell).stdout)
    program = tmp_path / "bin/freshet"
    program.parent.mkdir()
    program.write_text('#!/bin/sh\necho "got <$*>" | sed "s,/>,>,"\n')
    program.chmod(0o755)
    for name in ("pipeline.sql", "orders.csv", "stock.txt"):
        (tmp_path / name).touch()
    (tmp_path / "store").mkdir()

    flags, load = SHELLS[shell]
    env = {"HOME": str(tmp_path), "PATH": f"{program.parent}:{os.environ['PATH']}"}
    with Terminal(*flags, program=shell, env=env) as terminal:
        terminal.type_at("", f"cd; {load.format(script)}; freshet loaded\r")
        terminal.expect("got <loaded>")
        for typed, expected in COMPLETED.items():
            terminal.type_at("", f"freshet {typed}\r")
            terminal.expect("got <.*>")
            assert re.findall("got <(.*)>", terminal.text())[-1] == expected
        terminal.type_at("", "exit\r")


def test_an_unknown_shell_is_refused():
    assert "bash|zsh|fish" in freshet("completion", "csh", code=1).stderr
