"""How far each number departs from what the stream has carried lately.

For a price, a load or a latency, "higher than usual" often says more than the value. The level is
the only thing here that unlabelled messages move.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from metasift.jit import inner
from metasift.metanet.network.variables import Floats, Ints

RATES = (1 / 16, 1 / 64)
REMEMBERED = 8192  # messages whose departures wait for a label; a later label goes without
OUTLIER = 20.0  # spreads; a larger step moves the level by no more
REACH = 3.0


class Trends(NamedTuple):
    levels: Floats  # [slot, rate]: the moving mean
    spreads: Floats  # the moving mean distance from it
    seen: Ints  # per slot
    keys: Ints  # per waiting message, at its key modulo REMEMBERED
    waiting: NDArray[np.float32]  # [message, slot, rate]


def blank_trends(slots: int) -> Trends:
    shape = (slots, len(RATES))
    keys, waiting = np.zeros(REMEMBERED, np.int64), np.zeros((REMEMBERED, *shape), np.float32)
    return Trends(np.zeros(shape), np.zeros(shape), np.zeros(slots, np.int64), keys, waiting)


@inner
def squash(distance: float, spread: float) -> float:
    """`asinh(distance / spread)`, kept within REACH; 0 for what is missing."""
    ratio = distance / spread
    return 0.0 if math.isnan(ratio) else max(-REACH, min(REACH, math.asinh(ratio)))


@inner
def follow(trends: Trends, key: int, width: int, numbers: Floats, out: NDArray[np.float32]) -> None:
    """Measure a message's departures. Unless its key is 0, keep them and move the levels."""
    place = key % REMEMBERED
    for slot in range(width):
        present = abs(numbers[slot]) < 1e150
        trends.seen[slot] += present and key != 0
        for index, rate in enumerate(RATES):
            step, spread = numbers[slot] - trends.levels[slot, index], trends.spreads[slot, index]
            out[slot, index] = squash(step, spread) if trends.seen[slot] > 2 else 0.0
            if key == 0:
                continue
            trends.waiting[place, slot, index] = out[slot, index]
            if present and trends.seen[slot] == 1:
                trends.levels[slot, index], trends.spreads[slot, index] = numbers[slot], 0.0
            elif present:
                if spread > 1e-6 * abs(trends.levels[slot, index]):
                    step = max(-OUTLIER * spread, min(OUTLIER * spread, step))
                share = max(rate, 1 / trends.seen[slot])
                trends.levels[slot, index] += share * step
                trends.spreads[slot, index] += share * (abs(step) - spread)
    if key:
        trends.keys[place] = key


@inner
def recall(trends: Trends, key: int, width: int, out: NDArray[np.float32]) -> bool:
    """The departures that the message had when it came, if they are still known."""
    place = key % REMEMBERED
    if trends.keys[place] != key:
        return False
    for slot in range(width):
        for index in range(len(RATES)):
            out[slot, index] = trends.waiting[place, slot, index]
    return True
