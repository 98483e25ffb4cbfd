"""The benchmarks that there are, and their command line."""

import argparse
import importlib
import pkgutil
from pathlib import Path

from bench import cases
from support.process import ROOT

OUTPUT = ROOT / "build/bench"
CASES = {
    found.name: importlib.import_module(f"bench.cases.{found.name}")
    for found in pkgutil.iter_modules(cases.__path__)
}


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="make bench NAME=")
    names = parser.add_subparsers(dest="name", required=True, title="benchmarks")
    for name, module in CASES.items():
        command = names.add_parser(
            name,
            help=module.__doc__,
            description=module.__doc__,
            formatter_class=argparse.ArgumentDefaultsHelpFormatter,
        )
        command.add_argument("--repeats", type=int, default=3, help="runs of each contender")
        command.add_argument("--output", type=Path, default=OUTPUT, help="folder for NAME.json")
        module.add_arguments(command)
    return parser
