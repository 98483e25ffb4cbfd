"""The SDK, as users get it."""

import fcntl
import shutil
import subprocess
import sys
from pathlib import Path

from support.agent import BINARY
from support.process import ROOT

WRITER = BINARY.with_name("sdk_writer")


def install_python_package(folder: Path) -> Path:
    """Installs it with pip under `folder`, unless it is there. Returns what goes on the path."""
    folder.mkdir(parents=True, exist_ok=True)
    site, checkout = folder / "site", folder / "checkout"
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not site.exists():  # from a copy, because pip builds in the tree that it is given
            leftovers = shutil.ignore_patterns("build", "*.egg-info")
            shutil.copytree(
                ROOT / "connector", checkout / "connector", ignore=leftovers, dirs_exist_ok=True
            )
            shutil.copy(ROOT / "CMakeLists.txt", checkout)
            pip = [sys.executable, "-m", "pip", "install", "--quiet", "--target", str(site)]
            subprocess.run([*pip, str(checkout / "connector/sdk/python")], check=True)
    return site
