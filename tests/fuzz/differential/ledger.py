"""What a run has found. A ledger keeps it, a line of JSON for each seed, so that a long run can
stop and go on."""

import json
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path


@dataclass
class Tally:
    counts: Counter[str] = field(default_factory=Counter)
    constructs: Counter[str] = field(default_factory=Counter)
    recomputed: Counter[str] = field(default_factory=Counter)  # queries, by reason

    def incremental_share(self) -> float:
        return 1 - self.recomputed.total() / max(self.counts["queries"], 1)


@dataclass
class Entry:
    seed: int
    commit: str  # that the program was built from
    cpu_seconds: float  # of both sides, without shrinking
    failure: str | None
    tally: Tally


def total(entries: Iterable[Entry]) -> Tally:
    whole = Tally()
    for entry in entries:
        for name, counter in vars(entry.tally).items():
            getattr(whole, name).update(counter)
    return whole


class Ledger:
    def __init__(self, path: Path | None) -> None:
        """Without a path it keeps nothing beyond this run."""
        self.path = path
        self.latest: dict[int, Entry] = {}
        self.ever_failed: set[int] = set()
        self.queries = 0  # in the cases that passed
        text = path.read_text() if path and path.exists() else ""
        *lines, torn = text.split("\n")
        self._whole_bytes = len(text) - len(torn) if torn else None
        for fields in map(json.loads, lines):
            tally = Tally(**{name: Counter(part) for name, part in fields.pop("tally").items()})
            self._note(Entry(**fields, tally=tally))

    def _note(self, entry: Entry) -> None:
        self.latest[entry.seed] = entry
        if entry.failure:
            self.ever_failed.add(entry.seed)
        else:
            self.queries += entry.tally.counts["queries"]

    def add(self, entry: Entry) -> None:
        self._note(entry)
        if not self.path:
            return
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("a") as file:
            if self._whole_bytes is not None:  # a run was killed in the middle of a line
                file.truncate(self._whole_bytes)
                self._whole_bytes = None
            file.write(json.dumps(entry, default=vars, separators=(",", ":")) + "\n")

    def failing(self) -> list[Entry]:
        return [entry for entry in self.latest.values() if entry.failure]

    def summary(self) -> str:
        """A failing case adds nothing to the counts."""
        passed = [entry for entry in self.latest.values() if not entry.failure]
        tally = total(passed)
        lines = [f"{count:>8} {name}" for name, count in sorted(tally.counts.items()) if count]
        lines.append(
            f"{tally.incremental_share():>8.2%} of the queries are incremental in every step"
        )
        lines += [f"{count:>8} are not: {why}" for why, count in tally.recomputed.most_common()]
        lines.append(", ".join(f"{name} {n}" for name, n in tally.constructs.most_common()))
        for commit in dict.fromkeys(entry.commit for entry in passed):
            entries = [entry for entry in passed if entry.commit == commit]
            part, seconds = total(entries), sum(entry.cpu_seconds for entry in entries)
            queries = part.counts["queries"]
            lines.append(
                f"commit {commit}: {queries} queries, {part.incremental_share():.2%} incremental,"
                f" {seconds / max(queries, 1):.3f} CPU s each"
            )
        if mended := [entry.seed for entry in passed if entry.seed in self.ever_failed]:
            lines.append(f"Seeds that failed once and pass now: {', '.join(map(str, mended))}")
        lines += [f"Seed {e.seed} fails at {e.commit}: {e.failure}" for e in self.failing()]
        lines.append(f"{len(passed)} cases passed, {len(self.failing())} failed")
        return "\n".join(lines)
