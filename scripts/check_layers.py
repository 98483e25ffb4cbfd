"""check_layers.py [ROOT]: fails if an #include crosses the layers in docs/architecture.md."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# Lowest first. A folder includes those of lower ranks, and none of its own rank.
AGENT_RANKS = [
    ["store"],
    ["language"],
    ["binder"],
    ["compiler"],
    ["connect"],
    ["ingest", "refresh", "deliver", "flink"],
    ["session"],
    ["server"],
    ["cli"],
]
RANK = {folder: rank for rank, folders in enumerate(AGENT_RANKS) for folder in folders}
INCLUDE = re.compile(r'\s*#\s*include\s*[<"]([^>"]+)[>"]')


def objection(side: str, folder: str, header: str, connectors: set[str]) -> str | None:
    """Why a file in `side`/`folder` may not include `header`, or None if it may."""
    target = header.split("/")[0]
    if ".." in header.split("/"):
        return "name a header from its layer's folder, as in store/conn.h"
    if target.startswith("duckdb") and (side, folder) != ("agent", "store"):
        return "only agent/store calls DuckDB"
    if side == "connector":
        if target in RANK:
            return "connector/ never includes agent/"
        if folder == "include" and target in connectors | {"core"}:
            return "a public header includes only public headers"
        if folder == "core" and target in connectors:
            return "connector/core includes no connector"
        return None
    if folder not in RANK:
        return f"agent/{folder} has no place in AGENT_RANKS"
    if target in RANK and target != folder and RANK[target] >= RANK[folder]:
        return f"agent/{target} is not below agent/{folder}"
    if target in connectors and folder != "cli":
        return "only agent/cli names the built-in connectors"
    return None


def violations(root: Path) -> Iterator[str]:
    connectors = {path.name for path in (root / "connector").glob("*") if path.is_dir()}
    connectors -= {"core", "include"}
    for side in ("agent", "connector"):
        for path in sorted((root / side).glob("*/**/*")):
            if path.suffix not in (".c", ".h", ".cpp"):
                continue
            name = path.relative_to(root)
            for number, line in enumerate(path.read_text().splitlines(), 1):
                found = INCLUDE.match(line)
                if found and (why := objection(side, name.parts[1], found[1], connectors)):
                    yield f"{name}:{number}: includes {found[1]}, but {why}"


if __name__ == "__main__":
    sys.exit("\n".join(violations(Path(sys.argv[1] if len(sys.argv) > 1 else "."))) or 0)
