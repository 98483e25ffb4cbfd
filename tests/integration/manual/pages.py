"""The pages as text: their blocks, links and anchors."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from support.process import ROOT

README = ROOT / "README.md"
DOCS = sorted((ROOT / "docs").glob("*.md"))
PAGES = [README, ROOT / "CONTRIBUTING.md", *DOCS]

_FENCE = re.compile(r"^( *)```(.*)\n((?:.*\n)*?)\1```$", re.MULTILINE)


@dataclass
class Block:
    place: str
    language: str
    mark: str  # what follows the language
    text: str


def blocks_of(page: Path) -> list[Block]:
    text = page.read_text()
    blocks = []
    for found in _FENCE.finditer(text):
        indent, words, body = found.groups()
        language, _, mark = words.partition(" ")
        line = text.count("\n", 0, found.start()) + 1
        body = re.sub(f"(?m)^{indent}", "", body)
        blocks.append(Block(f"{page.name}:{line}", language, mark, body))
    return blocks


def prose_of(page: Path) -> str:
    return _FENCE.sub("", page.read_text())


def links_of(page: Path) -> list[str]:
    """Those that stay in the repository."""
    prose = re.sub(r"`[^`\n]*`", "", prose_of(page))
    return [link for link in re.findall(r"\]\(([^)\s]+)\)", prose) if "://" not in link]


def anchors_of(page: Path) -> set[str]:
    """As GitHub makes them from the headings."""
    headings = re.findall(r"(?m)^#+ (.*)", prose_of(page))
    counts = Counter(re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings)
    repeats = {f"{name}-{n}" for name, count in counts.items() for n in range(1, count)}
    return set(counts) | repeats


def shows(shown: str, printed: str) -> bool:
    """Spacing does not count, and `…` matches anything within a line."""
    parts = (r"\s*".join(map(re.escape, "".join(part.split()))) for part in shown.split("…"))
    return re.fullmatch(r"\s*" + r"\s*.*?\s*".join(parts) + r"\s*", printed) is not None
