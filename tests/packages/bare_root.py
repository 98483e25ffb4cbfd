"""A Debian system with nothing but apt, entered through chroot."""

import os
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path

from support.installed import Account, output_of
from support.process import ROOT

SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
# The mount is in a namespace of its own, so it goes when the command ends, however that is.
ENTER = 'mount -t proc proc "$2/proc" && exec chroot "$@"'
AUTHORITIES = "/etc/extra-authorities.pem"


class BareRoot:
    def __init__(self, release: str, folder: Path) -> None:
        fetch = [ROOT / "scripts/fetch.sh", "debian", release]
        cached = subprocess.check_output([*map(str, fetch)], text=True).strip()
        output_of("cp", "--archive", f"{cached}/root", folder)
        self.folder = folder
        self._environment = {"PATH": SYSTEM_PATH, "HOME": "/root"}
        # It reaches the network as this machine does.
        for name in ("/etc/resolv.conf", "/etc/hosts"):
            shutil.copy(name, self.path(name))
        for name in ("http_proxy", "https_proxy", "no_proxy"):
            if name in os.environ:
                self._environment[name] = os.environ[name]
        if authorities := os.environ.get("NODE_EXTRA_CA_CERTS"):
            shutil.copy(authorities, self.path(AUTHORITIES))
            self._environment["NODE_EXTRA_CA_CERTS"] = AUTHORITIES

    def path(self, inside: str) -> Path:
        return self.folder / inside.lstrip("/")

    def account(
        self, user: str = "0:0", directory: str = "/", env: Mapping[str, str] | None = None
    ) -> Account:
        settings = [
            f"{name}={value}" for name, value in {**self._environment, **(env or {})}.items()
        ]
        enter = ["unshare", "--mount", "sh", "-c", ENTER, "sh", f"--userspec={user}"]
        return Account([*enter, self.folder, "env", "-i", "-C", directory, *settings])

    def run(self, line: str) -> str:
        return self.account().run(line)
