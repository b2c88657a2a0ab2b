"""The daemon's activity over time, kept at three resolutions in a bounded number of rows."""

import math
from collections.abc import Sequence
from itertools import groupby

import msgspec

from metasift.storage.store import Store

HOUR, DAY = 3600, 86400
KEPT = {2: HOUR, 60: DAY, 1800: 30 * DAY}  # seconds in a row, and how long such rows stay
FINEST, LONGEST = min(KEPT), max(KEPT.values())
POINTS = 300  # at most, in a chart


class Sample(msgspec.Struct):
    """Counts are totals since `start`, the next three are peaks, and the rest are the latest."""

    start: int
    decisions: int = 0
    labels: int = 0
    requests: int = 0
    request_seconds: float = 0.0
    slow_seconds: float = 0.0  # the 99th percentile of requests
    wait_seconds: float = 0.0  # for the worker
    lag: int = 0
    error: float | None = None
    delivered: float | None = None
    regime: int = 0


def add(store: Store, sample: Sample) -> None:
    with store.transaction():
        for step, kept in KEPT.items():
            start = sample.start - sample.start % step
            row = _merged([*_rows(store, step, start, start), sample], start)
            values = step, *msgspec.structs.astuple(row)
            store.execute(f"REPLACE INTO history VALUES ({','.join('?' * len(values))})", values)
            store.execute("DELETE FROM history WHERE step = ? AND start < ?", (step, start - kept))


def first(store: Store) -> int | None:
    """When the oldest sample was taken, as exactly as is still known."""
    found = None
    for step in KEPT:
        (start,) = store.execute(
            "SELECT min(start) FROM history WHERE step = ?", (step,)
        ).fetchone()
        if start is not None and (found is None or start + step <= found):
            found = start
    return found


def latest(store: Store, seconds: int, until: int) -> tuple[int, int, list[Sample]]:
    """Where the points begin, how wide they are, and those that were not idle."""
    step = min(step for step, kept in KEPT.items() if kept >= seconds)
    width = step * max(1, math.ceil(seconds / POINTS / step))
    since = (until - seconds) // width * width
    rows = _rows(store, step, since, until - 1)
    groups = groupby(rows, lambda row: row.start - row.start % width)
    return since, width, [_merged(list(group), start) for start, group in groups]


def _rows(store: Store, step: int, since: int, until: int) -> list[Sample]:
    query = "SELECT * FROM history WHERE step = ? AND start BETWEEN ? AND ? ORDER BY start"
    return [Sample(*row[1:]) for row in store.execute(query, (step, since, until))]


def _merged(samples: Sequence[Sample], start: int) -> Sample:
    merged = msgspec.structs.replace(samples[-1], start=start)
    for each in samples[:-1]:
        merged.decisions += each.decisions
        merged.labels += each.labels
        merged.requests += each.requests
        merged.request_seconds += each.request_seconds
        merged.slow_seconds = max(merged.slow_seconds, each.slow_seconds)
        merged.wait_seconds = max(merged.wait_seconds, each.wait_seconds)
        merged.lag = max(merged.lag, each.lag)
    return merged
