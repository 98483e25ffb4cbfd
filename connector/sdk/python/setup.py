"""Compiles libfreshet-sdk from this checkout into the package."""

import re
import shlex
import subprocess
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

SDK = Path(__file__).resolve().parents[1]
CONNECTOR = SDK.parent
VERSION = re.findall(r"freshet VERSION (\S+)", (SDK.parents[1] / "CMakeLists.txt").read_text())[0]


def library_flags(kind):
    try:
        found = subprocess.check_output(["pkg-config", kind, "libcurl", "jansson"], text=True)
    except (OSError, subprocess.CalledProcessError):
        raise SystemExit(
            "freshet needs a C compiler, pkg-config, libcurl and jansson. On Debian and Ubuntu:\n"
            "  apt install gcc pkg-config libcurl4-openssl-dev libjansson-dev"
        ) from None
    return shlex.split(found)


class BuildLibrary(build_ext):
    """Builds a plain shared library for ctypes, not a Python module."""

    def get_ext_filename(self, name):
        return str(Path(*name.split("."))) + ".so"

    def build_extension(self, extension):
        core = [
            CONNECTOR / "core" / name for name in (SDK / "core_sources.txt").read_text().split()
        ]
        objects = self.compiler.compile(
            [str(source) for source in sorted(SDK.glob("*.c")) + core],
            output_dir=self.build_temp,
            macros=[("_GNU_SOURCE", None), ("FRESHET_VERSION", f'"{VERSION}"')],
            include_dirs=[str(CONNECTOR), str(CONNECTOR / "include")],
            extra_postargs=["-std=gnu17", "-fvisibility=hidden", *library_flags("--cflags")],
        )
        self.compiler.link_shared_object(
            objects,
            self.get_ext_fullpath(extension.name),
            extra_postargs=[*library_flags("--libs"), "-lm", "-pthread"],
        )


setup(
    version=VERSION,
    ext_modules=[Extension("freshet.libfreshet_sdk", sources=[])],
    cmdclass={"build_ext": BuildLibrary},
)
