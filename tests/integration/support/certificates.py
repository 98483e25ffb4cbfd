"""A throwaway certificate authority, with a server's and a client's certificate."""

import subprocess
from pathlib import Path


def make_certificates(folder: Path) -> None:
    """Writes ca.pem, and NAME.pem and NAME.key for `server` (valid on loopback) and `client`."""

    def issue(name: str, *options: str) -> None:
        request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 30"
        files = ["-subj", f"/CN=freshet-test-{name}", "-keyout", f"{name}.key", "-out"]
        command = [*request.split(), *files, f"{name}.pem", *options]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)

    issue("ca")
    signed = ["-CA", "ca.pem", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE"]
    issue("server", *signed, "-addext", "subjectAltName=IP:127.0.0.1,DNS:localhost")
    issue("client", *signed)
