"""Random events, late ones among them, in random batches, against a model in Python."""

from collections import Counter
from random import Random

import pytest

from support.time_model import (
    Stream,
    by_key,
    cumulate,
    hop,
    in_sessions,
    in_windows,
    interval_join,
    passed_by_key,
    totals,
)

CLOSES = " EMIT ON WINDOW CLOSE"
BOUNDS = "epoch_ms(window_start) AS opened, epoch_ms(window_end) AS closed"
TOTALS = "count(*) AS n, sum(v)::BIGINT AS total, max(v) AS most"
TUMBLE = "TUMBLE(TABLE {}, DESCRIPTOR(ts), INTERVAL '10' SECOND)"
WINDOWS = {
    "tumble": (TUMBLE, hop(10_000, 10_000)),
    "hop": (
        "HOP(TABLE {}, DESCRIPTOR(ts), INTERVAL '4' SECOND, INTERVAL '10' SECOND, "
        "INTERVAL '1' SECOND)",
        hop(4000, 10_000, 1000),
    ),
    "long_hop": (
        "HOP(TABLE {}, DESCRIPTOR(ts), INTERVAL '2' SECOND, INTERVAL '30' SECOND)",
        hop(2000, 30_000),
    ),
    "cumulate": (
        "CUMULATE(TABLE {}, DESCRIPTOR(ts), INTERVAL '5' SECOND, INTERVAL '20' SECOND)",
        cumulate(5000, 20_000),
    ),
}
SESSION = "SESSION(TABLE a PARTITION BY k, DESCRIPTOR(ts), INTERVAL '4' SECOND)"


def grouped(windows):
    return f"SELECT {BOUNDS}, k, {TOTALS} FROM {windows} GROUP BY window_start, window_end, k"


def window_totals(windows, closes):
    return lambda a, b: [
        (*window, k, *totals(events))
        for window, inside in in_windows(a, windows, a.watermark if closes else None).items()
        for k, events in by_key(inside)
    ]


def session_totals(closes):
    return lambda a, b: [
        (*window, events[0].k, *totals(events)) for window, events in in_sessions(a, 4000, closes)
    ]


def over(frame, pick):
    query = (
        "SELECT id, count(*) OVER w AS n, (sum(v) OVER w)::BIGINT AS total, max(v) OVER w AS most "
        f"FROM a WINDOW w AS (PARTITION BY k ORDER BY ts {frame})"
    )
    return query + CLOSES, lambda a, b: [
        (event.id, *totals(pick(events, i)))
        for events in passed_by_key(a)
        for i, event in enumerate(events)
    ]


def joined(kind):
    return (
        f"SELECT a.id AS x, b.id AS y FROM a {kind} JOIN b ON a.k = b.k "
        "AND b.ts BETWEEN a.ts - INTERVAL '1' SECOND AND a.ts + INTERVAL '3' SECOND" + CLOSES,
        lambda a, b: interval_join(a, b, -1000, 3000, kind == "FULL"),
    )


def unmatched_in_window(a, b):
    watermark, windows = min(a.watermark, b.watermark), WINDOWS["tumble"][1]
    others = in_windows(b, windows, watermark)
    return [
        (event.id,)
        for window, events in in_windows(a, windows, watermark).items()
        for event in events
        if event.k is None or all(other.k != event.k for other in others[window])
    ]


def top_of_hop(a, b):
    return [
        (*window, event.id)
        for window, events in in_windows(a, WINDOWS["hop"][1], a.watermark).items()
        for event in sorted(events, key=lambda e: (e.v is None, e.v or 0, e.id))[:2]
    ]


def windows_of_windows(a, b):
    counts = Counter()
    for (start, _), events in in_windows(a, WINDOWS["tumble"][1], a.watermark).items():
        counts[start - start % 30_000] += len(events)
    return [
        (start, start + 30_000, n) for start, n in counts.items() if start + 29_999 <= a.watermark
    ]


QUERIES = {
    # Read by others, and so first.
    "stored_copy": (
        "SELECT id, k, v, ts FROM a UNION ALL SELECT id, k, v, ts FROM a WHERE false",
        None,
    ),
    "tens": (
        f"SELECT window_time AS t, count(*) AS n FROM {TUMBLE.format('a')} "
        "GROUP BY window_start, window_end, window_time" + CLOSES,
        None,
    ),
    "through_a_table": (
        grouped(WINDOWS["hop"][0].format("stored_copy")) + CLOSES,
        window_totals(WINDOWS["hop"][1], True),
    ),
    "thirties": (
        f"SELECT {BOUNDS}, sum(n)::BIGINT AS n FROM TUMBLE(TABLE tens, DESCRIPTOR(t), "
        "INTERVAL '30' SECOND) GROUP BY window_start, window_end" + CLOSES,
        windows_of_windows,
    ),
    **{
        name + suffix: (grouped(text.format("a")) + clause, window_totals(windows, bool(clause)))
        for name, (text, windows) in WINDOWS.items()
        for suffix, clause in (("_revised", ""), ("_closed", CLOSES))
    },
    "sessions_revised": (grouped(SESSION), session_totals(False)),
    "sessions_closed": (grouped(SESSION) + CLOSES, session_totals(True)),
    "session_rows": (
        f"SELECT id, {BOUNDS} FROM {SESSION}" + CLOSES,
        lambda a, b: [
            (e.id, *window) for window, events in in_sessions(a, 4000, True) for e in events
        ],
    ),
    "top_of_hop": (
        f"SELECT {BOUNDS}, id FROM {WINDOWS['hop'][0].format('a')} QUALIFY row_number() "
        "OVER (PARTITION BY window_start, window_end ORDER BY v, id) <= 2" + CLOSES,
        top_of_hop,
    ),
    "unmatched": (
        f"SELECT id FROM {TUMBLE.format('a')} x WHERE NOT EXISTS "
        f"(FROM {TUMBLE.format('b')} y WHERE "
        "x.k = y.k AND x.window_start = y.window_start AND x.window_end = y.window_end)" + CLOSES,
        unmatched_in_window,
    ),
    "last_three": over("ROWS 2 PRECEDING", lambda events, i: events[max(i - 2, 0) : i + 1]),
    "so_far": over("", lambda events, i: [e for e in events if e.ms <= events[i].ms]),
    "recent": over(
        "RANGE INTERVAL '5' SECOND PRECEDING",
        lambda events, i: [e for e in events if 0 <= events[i].ms - e.ms <= 5000],
    ),
    "pairs": joined("INNER"),
    "pairs_and_lone_rows": joined("FULL"),
}


def arrive(agent, random, name, stream, numbers, now):
    rows = []
    for number in numbers:
        now += random.randrange(6000 if random.random() < 0.1 else 1200)
        ms = now - random.randrange(30_000 if random.random() < 0.15 else 3000)
        ms -= ms % random.choice([1, 1000, 1000])  # many fall on a bound, or on each other
        event = stream.add(
            number,
            random.choice([1, 2, 3, None]),
            random.choice([None, *range(20)]),
            None if random.random() < 0.03 else ms - (random.random() < 0.1),
        )
        rows.append(f"({event.id}, {event.k}, {event.v}, epoch_ms({event.ms}::BIGINT))")
    if rows:
        agent.sql(f"INSERT INTO {name} VALUES {', '.join(rows)}".replace("None", "NULL"))
    return now


def delete_some(agent, random, name, stream):
    oldest = random.random() < 0.5
    going = (
        stream.events[:8] if oldest else random.sample(stream.events, min(len(stream.events), 4))
    )
    stream.events = [event for event in stream.events if event not in going]
    agent.sql(f"DELETE FROM {name} WHERE id IN (0{''.join(f', {e.id}' for e in going)})")


def differences(agent, streams, query_of):
    """For each query that has any, its extra rows and its missing ones."""
    found = {}
    for name, (_, model) in QUERIES.items():
        if model:
            rows = Counter(map(tuple, agent.sql(query_of(name))))
            expected = Counter(model(*streams.values()))
            if rows != expected:
                found[name] = (list(rows - expected)[:3], list(expected - rows)[:3])
    return found


def check(agent, streams, context):
    agent.sql(f"REFRESH DYNAMIC TABLE {'; REFRESH DYNAMIC TABLE '.join(QUERIES)}")
    assert differences(agent, streams, lambda name: f"FROM {name}") == {}, context


def run_rounds(agent, seed, rounds):
    random = Random(seed)
    streams = {"a": Stream(2000, []), "b": Stream(3000, [])}
    # Every other seed runs over 1970, where times turn from negative to positive.
    now = dict.fromkeys(streams, -40_000 if seed % 2 else 1_900_000_000_000)
    kind = "TIMESTAMPTZ" if seed % 3 == 2 else "TIMESTAMP(3)"
    agent.start(
        "".join(
            f"CREATE TABLE {name} (id INT, k INT, v INT, ts {kind}, "
            f"WATERMARK FOR ts AS ts - INTERVAL '{stream.delay}' MILLISECOND);"
            for name, stream in streams.items()
        )
    )
    for turn in range(rounds):
        for name, stream in streams.items():
            numbers = range(turn * 100 + 1, turn * 100 + 1 + random.choice([0, 1, 10, 30, 30, 30]))
            now[name] = arrive(agent, random, name, stream, numbers, now[name])
            if turn > rounds // 2 and random.random() < 0.7:
                delete_some(agent, random, name, stream)
        if turn == 0:
            for name, (query, _) in QUERIES.items():
                agent.sql(f"CREATE DYNAMIC TABLE {name} REFRESH_MODE = INCREMENTAL AS {query}")
        check(agent, streams, f"seed {seed}, round {turn}")
        if turn == rounds // 2:
            took_back = "SELECT DISTINCT name FROM freshet.refresh_history WHERE rows_deleted > 0"
            assert all(name.endswith("_revised") for [name] in agent.sql(took_back))
            agent.restart()
    assert {row[1] for row in agent.sql("VERIFY")} == {"OK"}
    assert differences(agent, streams, lambda name: QUERIES[name][0]) == {}


@pytest.mark.acceptance
def test_results_do_not_depend_on_batches(new_agent, sized):
    for seed in range(1, 1 + sized(1, 24)):
        agent = new_agent()
        run_rounds(agent, seed, rounds=sized(7, 12))
        agent.stop()
