"""Reuse: turn the labels of retrieved cases into evidence for each class."""

import math

import numpy as np
from numpy.typing import NDArray

from metasift.cbr.index import Index, earlier
from metasift.cbr.retrieve import Search
from metasift.jit import inner

LOOK_BACK = 8  # labels of one case searched for one from the regime in force
FAINT = 0.02  # the votes that a class has without any neighbour


@inner
def standing(index: Index, slot: int, regime: int) -> int:
    """Where in `labels` the case's latest label from this regime is, or -1."""
    place = slot
    for _ in range(LOOK_BACK):
        if place < 0 or index.labels[place]["regime"] == regime:
            return place
        place = earlier(index, place)
    return -1


@inner
def voters(index: Index, search: Search, found: int, regime: int) -> int:
    """Replace the shortlist's slots by their labels, leaving out cases of other regimes."""
    count = 0
    for at in range(found):
        place = standing(index, int(search.slots[at]), regime)
        if place >= 0:
            search.slots[count] = index.labels[place]["label"]
            search.scores[count] = search.scores[at]
            count += 1
    return count


@inner
def reuse(
    labels: NDArray[np.int32],
    similarities: NDArray[np.float32],
    count: int,
    votes: NDArray[np.float32],
    nearest: NDArray[np.float32],
) -> None:
    """From the first `count` neighbours, and starting from zeros, give each class

    votes = ln(1 + sum similarity^2 / FAINT) / 2    and    nearest = 3 max similarity.
    """
    for at in range(count):
        votes[labels[at]] += similarities[at] ** 2
    for at in range(count):
        label = labels[at]
        if nearest[label] == 0 and similarities[at] > 0:
            votes[label] = math.log1p(votes[label] / FAINT) / 2
        nearest[label] = max(nearest[label], 3 * similarities[at])
