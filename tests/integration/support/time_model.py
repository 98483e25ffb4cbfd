"""What windows, OVER and interval joins should give, worked out event by event in Python."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import groupby
from typing import Any

Row = tuple[Any, ...]
Window = tuple[int, int]
NEVER = -(10**18)


@dataclass(frozen=True)
class Event:
    id: int  # grows in order of arrival
    k: int | None
    v: int | None
    ms: int | None
    seen: int  # the watermark when it arrived


@dataclass
class Stream:
    delay: int
    events: list[Event]
    watermark: int = NEVER

    def add(self, number: int, k: int | None, v: int | None, ms: int | None) -> Event:
        self.events.append(Event(number, k, v, ms, self.watermark))
        if ms is not None:
            self.watermark = max(self.watermark, ms - self.delay)
        return self.events[-1]

    def timed(self) -> list[tuple[int, Event]]:
        return [(event.ms, event) for event in self.events if event.ms is not None]


def hop(slide: int, size: int, offset: int = 0) -> Callable[[int], list[Window]]:
    def windows(ms: int) -> list[Window]:
        last = ms - (ms - offset) % slide
        return [(start, start + size) for start in range(last, ms - size, -slide)]

    return windows


def cumulate(step: int, size: int) -> Callable[[int], list[Window]]:
    def windows(ms: int) -> list[Window]:
        start = ms - ms % size
        return [(start, end) for end in range(start + step, start + size + 1, step) if end > ms]

    return windows


def in_windows(
    stream: Stream, windows: Callable[[int], list[Window]], watermark: int | None
) -> dict[Window, list[Event]]:
    """With a watermark, only the closed windows, and the events that came before they closed."""
    found = defaultdict(list)
    for ms, event in stream.timed():
        for start, end in windows(ms):
            if watermark is None or event.seen < end - 1 <= watermark:
                found[start, end].append(event)
    return found


def in_sessions(stream: Stream, gap: int, closes: bool) -> list[tuple[Window, list[Event]]]:
    sessions: list[tuple[Window, list[Event]]] = []
    for ms, event in stream.timed():
        seen = event.seen if closes else NEVER
        touched = [
            ((start, end), events)
            for (start, end), events in sessions
            if events[0].k == event.k and end - 1 > seen and start <= ms + gap and ms <= end
        ]
        start = min([ms, *(window[0] for window, _ in touched)])
        end = max([ms + gap, *(window[1] for window, _ in touched)])
        if end - 1 > seen:
            sessions = [session for session in sessions if session not in touched]
            sessions.append(((start, end), [e for _, events in touched for e in events] + [event]))
    return [each for each in sessions if not closes or each[0][1] - 1 <= stream.watermark]


def by_key(events: Iterable[Event]) -> list[tuple[int | None, list[Event]]]:
    ordered = sorted(events, key=lambda event: -1 if event.k is None else event.k)
    return [(k, list(group)) for k, group in groupby(ordered, key=lambda event: event.k)]


def totals(events: Iterable[Event]) -> Row:
    """count(*), sum(v), max(v)"""
    events = list(events)
    values = [event.v for event in events if event.v is not None]
    return len(events), sum(values) if values else None, max(values, default=None)


def passed_by_key(stream: Stream) -> list[list[Event]]:
    """Each key's events that were in time and that the watermark has passed, in order."""
    passed = [(ms, e.id, e) for ms, e in stream.timed() if e.seen < ms <= stream.watermark]
    return [events for _, events in by_key(event for _, _, event in sorted(passed))]


def interval_join(a: Stream, b: Stream, lower: int, upper: int, full: bool) -> list[Row]:
    """A row waits for the other side until the watermark is 1 ms past its last possible match."""
    watermark = min(a.watermark, b.watermark)
    pairs: list[Row] = [
        (x.id, y.id)
        for left, x in a.timed()
        for right, y in b.timed()
        if x.k is not None
        and x.k == y.k
        and lower <= right - left <= upper
        and y.seen <= left + upper
        and x.seen <= right - lower
    ]
    if not full:
        return pairs
    lefts, rights = {x for x, _ in pairs}, {y for _, y in pairs}
    return [
        *pairs,
        *(
            (x.id, None)
            for x in a.events
            if x.id not in lefts and (x.ms is None or x.ms + upper < watermark)
        ),
        *(
            (None, y.id)
            for y in b.events
            if y.id not in rights and (y.ms is None or y.ms - lower < watermark)
        ),
    ]
