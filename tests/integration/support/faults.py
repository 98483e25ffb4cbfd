"""Faults for one process, with no need of root: the other end of faults.c."""

import ctypes
import mmap
import subprocess
from pathlib import Path

KILL = 0  # in place of an errno
_UNLIMITED = -1


def build_library(folder: Path) -> Path:
    library, source = folder / "faults.so", Path(__file__).with_suffix(".c")
    flags = ["-shared", "-fPIC", "-D_GNU_SOURCE", "-Wall", "-Werror"]
    subprocess.run(["cc", *flags, source, "-o", library, "-ldl"], check=True)
    return library


class _Controls(ctypes.Structure):
    _fields_ = (
        ("clock_step", ctypes.c_int64),
        ("free_bytes", ctypes.c_int64),
        ("refusals", ctypes.c_int64),
        ("skips", ctypes.c_int64),
        ("strikes_left", ctypes.c_int64),
        ("strikes", ctypes.c_int64),
        ("error", ctypes.c_int64),
        ("lies", ctypes.c_int64),
        ("call", ctypes.c_char * 64),
        ("path", ctypes.c_char * 512),
        ("disk", ctypes.c_char * 512),
    )


class Faults:
    """Acts on each process that is started with `env`, at any time, and across restarts."""

    def __init__(self, library: Path, folder: Path) -> None:
        path = folder / "fault-controls"
        path.write_bytes(_Controls(free_bytes=_UNLIMITED))
        with path.open("r+b") as file:
            self._controls = _Controls.from_buffer(mmap.mmap(file.fileno(), 0))
        self.env = {"LD_PRELOAD": str(library), "FAULT_CONTROLS": str(path)}

    def strike(
        self, call: str, path: str = "*", error: int = KILL, skip: int = 0, times: int = 1
    ) -> None:
        """`call` is a crash point, or write, fsync, rename or unlink on files that match `path`."""
        controls = self._controls
        controls.strikes_left = 0
        controls.call, controls.path = call.encode(), path.encode()
        controls.error, controls.skips, controls.strikes = error, skip, 0
        controls.strikes_left = times

    @property
    def strikes(self) -> int:
        return int(self._controls.strikes)

    def fill_disk(self, folder: Path, free_bytes: int, shows: bool = True) -> None:
        """Unless it `shows`, the free space looks as it did, as under a quota."""
        self._controls.disk = bytes(folder)
        self._controls.lies, self._controls.refusals = not shows, 0
        self._controls.free_bytes = free_bytes

    @property
    def refusals(self) -> int:
        """Writes that have found the disk full."""
        return int(self._controls.refusals)

    def mend_disk(self) -> None:
        self._controls.free_bytes, self._controls.strikes_left = _UNLIMITED, 0

    def step_clock(self, seconds: int) -> None:
        self._controls.clock_step += seconds * 10**9
