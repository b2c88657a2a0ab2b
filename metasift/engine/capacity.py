"""Holds a route to its limit, and spends the room on the likeliest messages."""

import math
from bisect import bisect_left, bisect_right, insort
from collections import deque
from collections.abc import Iterable

import numpy as np

from metasift.config.capacity import Limit
from metasift.metanet.tape import State

TIMES, SCORES = 8192, 100  # recent messages that show the demand, and the competition
KEPT_PASSES = 100_000  # beyond the limit's own count; they matter only for files out of time order


class Recent:
    """The last few values, also held in ascending order."""

    def __init__(self, size: int, values: Iterable[float] = ()) -> None:
        self.arrivals = deque(values, size)
        self.ascending = sorted(self.arrivals)

    @property
    def full(self) -> bool:
        return len(self.arrivals) == self.arrivals.maxlen

    def add(self, value: float) -> None:
        if self.full:
            del self.ascending[bisect_left(self.ascending, self.arrivals[0])]
        self.arrivals.append(value)
        insort(self.ascending, value)


class Gate:
    """No stretch of `limit.seconds`, wherever it starts, lets more than `limit.count` through.

    While demand exceeds the limit, a message passes only if its confidence ranks within the share
    of recent ones that there is room for. That share widens while room goes unused.
    """

    def __init__(self, limit: Limit) -> None:
        self.limit = limit
        self._passes: list[float] = []
        self._times, self._scores = Recent(TIMES), Recent(SCORES)

    def admit(self, time: float, score: float) -> bool:
        self._times.add(time)
        self._scores.add(score)
        free = self.limit.count - self.used(time)
        if free <= 0 or self._rank(score) >= self._share(time, free) or self._overfills(time):
            return False
        insort(self._passes, time)
        if len(self._passes) > 2 * (kept := self.limit.count + KEPT_PASSES):
            place = bisect_left(self._passes, time)
            self._passes = self._passes[max(0, place - kept) : place + kept // 2]
        return True

    def used(self, time: float) -> int:
        """How many have passed in the period that ends at `time`."""
        start = bisect_right(self._passes, time - self.limit.seconds)
        return bisect_right(self._passes, time) - start

    @property
    def latest(self) -> float | None:
        return self._times.arrivals[-1] if self._times.arrivals else None

    def _rank(self, score: float) -> float:
        """The share of recent scores above this one."""
        scores = self._scores.ascending
        return 1 - bisect_right(scores, score) / len(scores)

    def _share(self, time: float, free: int) -> float:
        count, seconds = self.limit.count, self.limit.seconds
        times = self._times.ascending
        demand: float = bisect_right(times, time) - bisect_right(times, time - seconds)
        if self._times.full and demand == len(times):  # more come in a period than are remembered
            demand *= seconds / max(time - times[0], seconds / 100)
        if demand <= count:
            return 1.0
        # Arrivals scatter by about the square root of their number, so that much room is a buffer.
        # The ceiling keeps a burst from repeating itself in every later period as its room returns.
        scatter = math.sqrt(count)
        return count / demand * min(0.9 + 2 * free / scatter, 1.3 + 7 / scatter)

    def _overfills(self, time: float) -> bool:
        """Whether a period that ends after `time` is full. Only out-of-order times can meet one."""
        passes, seconds = self._passes, self.limit.seconds
        later = passes[bisect_right(passes, time) : bisect_left(passes, time + seconds)]
        return any(self.used(end) >= self.limit.count for end in later)

    def state(self) -> State:
        recent = {"times": self._times.arrivals, "scores": self._scores.arrivals}
        return {
            name: np.array(values) for name, values in {"passes": self._passes, **recent}.items()
        }

    def restore(self, state: State) -> None:
        self._passes = state["passes"].tolist()
        self._times = Recent(TIMES, state["times"].tolist())
        self._scores = Recent(SCORES, state["scores"].tolist())
