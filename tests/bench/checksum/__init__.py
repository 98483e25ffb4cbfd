"""A sink for either engine that costs little more than dropping rows, yet tells results apart."""

import subprocess
from pathlib import Path

from support.process import ROOT, fetch

HERE = Path(__file__).parent


def build_sinks(folder: Path) -> None:
    """Makes `folder` both a plugin folder for freshet and an entry of Flink's class path."""
    services = folder / "META-INF/services"
    services.mkdir(parents=True)
    (services / "org.apache.flink.table.factories.Factory").write_text("ChecksumSink\n")
    javac = ["javac", "-proc:none", "-cp", str(fetch("flink") / "*"), "-d", str(folder)]
    subprocess.run([*javac, HERE / "ChecksumSink.java"], check=True)
    cc = ["cc", "-O2", "-shared", "-fPIC", "-fvisibility=hidden", f"-I{ROOT}/connector/include"]
    subprocess.run([*cc, HERE / "checksum.c", "-o", folder / "checksum.so"], check=True)


def read_checksum(path: Path) -> tuple[int, int]:
    """The number of rows that the changes add up to, and the sum of their hashes."""
    parts = [tuple(map(int, line.split())) for line in path.read_text().splitlines()]
    return sum(rows for rows, _ in parts), sum(hashes for _, hashes in parts) % 2**64
