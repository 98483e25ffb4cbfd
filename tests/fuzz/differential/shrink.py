"""Cuts a failing case down, for as long as it fails in the same way."""

import re
import time
from collections.abc import Callable, Iterator
from dataclasses import replace

from fuzz.differential.case import Definition, Event, Refresh, Write
from fuzz.differential.sql import Part, replacements, with_replaced
from fuzz.differential.trial import Failure


def _without_unread(events: list[Event]) -> list[Event]:
    """Drops the tables that the last event does not depend on, and their refreshes."""
    needed = set(re.findall(r"\bd\d+\b", str(events[-1])))
    for event in reversed(events):
        if isinstance(event, Definition) and event.name in needed:
            needed.update(re.findall(r"\bd\d+\b", str(event)))
    return [e for e in events if not isinstance(e, Definition | Refresh) or e.name in needed]


def _runs(length: int) -> Iterator[range]:
    """Halves, then quarters, and so on down to single items, each from the end backwards."""
    size = length
    while size > 1:
        size = (size + 1) // 2
        yield from (range(max(end - size, 0), end) for end in range(length, 0, -size))
    if length == 1:
        yield range(1)


class Shrinker:
    def __init__(
        self,
        events: list[Event],
        failure: Failure,
        run: Callable[[list[Event]], Failure | None],
        seconds: float,
    ) -> None:
        self.events, self.failure, self.run = events[: failure.at + 1], failure, run
        self.deadline = time.monotonic() + seconds

    def attempt(self, events: list[Event]) -> bool:
        if not events or events == self.events or time.monotonic() > self.deadline:
            return False
        failure = self.run(events)
        if not failure or failure.kind != self.failure.kind:
            return False
        self.events, self.failure = events[: failure.at + 1], failure
        return True

    def attempt_in_place_of(self, old: Event, new: Event) -> bool:
        changed = [new if event is old else event for event in self.events]
        return self.attempt(_without_unread(changed))

    def drop_events(self) -> None:
        self.attempt(_without_unread(self.events))
        original = [event for event in self.events[:-1] if not isinstance(event, Definition)]
        for run in _runs(len(original)):
            dropped = {id(original[index]) for index in run}
            self.attempt([event for event in self.events if id(event) not in dropped])

    def drop_rows(self) -> None:
        for write in [event for event in self.events if isinstance(event, Write)]:
            original = write.rows
            for run in _runs(len(original)):
                kept = tuple(row for row in write.rows if row not in original[run.start : run.stop])
                smaller = replace(write, rows=kept)
                if kept and self.attempt_in_place_of(write, smaller):
                    write = smaller

    def simplify(self, definition: Definition, relations: bool) -> None:
        index = 0
        while index < len(parts := list(definition.query.parts())):
            part = parts[index]
            index += 1
            for other in replacements(part) if bool(part.rows) == relations else []:
                query = with_replaced(definition.query, part, other)
                assert isinstance(query, Part)
                simpler = replace(definition, query=query)
                if self.attempt_in_place_of(definition, simpler):
                    definition = simpler
                    break

    def simplify_queries(self, relations: bool) -> None:
        for event in reversed(self.events):
            if isinstance(event, Definition) and any(event is kept for kept in self.events):
                self.simplify(event, relations)

    def shrink(self) -> tuple[list[Event], Failure]:
        before: list[Event] = []
        while before != self.events:
            before = self.events
            self.drop_events()
            self.simplify_queries(relations=True)
            self.simplify_queries(relations=False)
            self.drop_rows()
        return self.events, self.failure
