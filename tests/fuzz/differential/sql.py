"""SQL text as a tree that knows how it can be made simpler.

Every relation has the same six columns, so any one can stand in for any other.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

COLUMNS = {
    "k": "BIGINT",
    "j": "BIGINT",
    "n": "BIGINT",
    "m": "DECIMAL(18,2)",
    "f": "DOUBLE",
    "s": "VARCHAR",
}


@dataclass(frozen=True)
class Part:
    pieces: tuple["Part | str", ...]
    simpler: tuple["Part | str", ...] = ()  # what may take its place
    rows: float = 0  # a guess at a relation's size; 0 for anything else
    construct: str = ""  # a relation's outermost operator; a table has none

    def __str__(self) -> str:
        return "".join(map(str, self.pieces))

    def parts(self) -> Iterator["Part"]:
        """Itself and all that is in it, outermost first."""
        yield self
        for piece in self.pieces:
            if isinstance(piece, Part):
                yield from piece.parts()

    def depth(self) -> int:
        inner = (piece.depth() for piece in self.pieces if isinstance(piece, Part))
        return bool(self.construct) + max(inner, default=0)


Text = Part | str


def text(*pieces: Text, simpler: Text | None = None) -> Part:
    return Part(pieces, () if simpler is None else (simpler,))


def optional(*pieces: Text) -> Part:
    return text(*pieces, simpler="")


def table(name: str, rows: float, *simpler: Part) -> Part:
    return Part((name,), simpler, rows)


def relation(construct: str, rows: float, *pieces: Text) -> Part:
    return Part(("(", *pieces, ")"), rows=max(rows, 1), construct=construct)


def listed(items: list[Text], separator: str = ", ") -> Part:
    return text(*[piece for item in items for piece in (separator, item)][1:])


def replacements(part: Part) -> list[Text]:
    """What to try in its place, shortest first."""
    inner = [other for other in part.parts() if other.rows and other is not part]
    found = {str(other): other for other in (*part.simpler, *(inner if part.rows else ()))}
    return [found[key] for key in sorted(found, key=len)]


def with_replaced(whole: Text, old: Part, new: Text) -> Text:
    if whole is old:
        return new
    if isinstance(whole, str):
        return whole
    return replace(whole, pieces=tuple(with_replaced(piece, old, new) for piece in whole.pieces))
