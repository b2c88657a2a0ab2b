"""The R link: how much each term matters to each class, as a log-linear weight with a variance.

A label moves the Gaussian posterior of the weights by assumed-density filtering. What it did is
kept as a `Lesson`, so that it can be taken back, or redone in the light of later labels.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from metasift.jit import inner
from metasift.metanet.stream.blend import Vector
from metasift.metanet.stream.reading import REGIMES, Reading
from metasift.metanet.stream.table import Table, cell_of, find
from metasift.metanet.stream.terms import GROUPS, Terms

RIVALS = 6  # classes that one label moves, its own included
LESSON = np.dtype([("item", "i4"), ("pull", "f4"), ("firmness", "f4")])
UNBOUNDED = 1 << 30


@inner
def damping(variance: NDArray[np.float32], logits: Vector, classes: int, regime: int, t) -> float:
    """s = 1 / sqrt(1 + pi v / 4), with v the mean variance of the two leading classes."""
    first, second = 0, -1
    for label in range(1, classes):
        if logits[label] > logits[first]:
            first, second = label, first
        elif second < 0 or logits[label] > logits[second]:
            second = label
    spread = variance[first * REGIMES + regime] + variance[max(second, 0) * REGIMES + regime]
    return 1.0 / math.sqrt(1.0 + t.scale * max(spread, 0.0) / 2)


@inner
def draw_lesson(
    chances: Vector, classes: int, label: int, regime: int, damped: float, lesson, t
) -> None:
    """pull = s (onehot - p) and firmness = s^2 p (1 - p), for the label and its main rivals."""
    boost = damped * (1.0 - t.surprise * math.log(max(chances[label], 1e-4)))
    chosen, doubt = label, 1.0 - chances[label]
    for place in range(RIVALS):
        chance = chances[chosen]
        moved = place == 0 or chance > t.floor * max(doubt, t.a)
        lesson[place]["item"] = chosen * REGIMES + regime if moved else -1
        lesson[place]["pull"] = boost * ((chosen == label) - chance)
        lesson[place]["firmness"] = (
            t.firm * damped**2 * max(chance, t.b * (place == 0)) * (1.0 - chance)
        )
        chances[chosen] = -1.0
        for other in range(classes):
            chosen = other if chances[other] > chances[chosen] else chosen


@inner
def apply(
    table: Table, terms: Terms, item: int, count: float, pull: float, old: float, new: float
) -> None:
    """precision -= old x^2; mean += pull x / (1 + precision); precision += new x^2."""
    for group in range(GROUPS):
        size = terms.sizes[group]
        for term in range(terms.bounds[group], terms.bounds[group + 1]):
            key = terms.keys[term]
            at = cell_of(table, key, item, UNBOUNDED)
            if at == 0:
                continue
            cell = table.cells[at]
            precision = max(0.0, cell["precision"] - old * size * size)
            cell["mean"] += pull * size / (1.0 + precision)
            cell["precision"] = precision + new * size * size
            if count:
                change = max(count, -cell["count"])
                cell["count"] += change
                table.slots[find(table, key)]["total"] += change


@inner
def revise(table: Table, terms: Terms, old, new, count: float) -> None:
    """Replace one lesson by another, and add `count` to the tables of its label."""
    for place in range(RIVALS):
        item, pull, firmness = new[place]["item"], new[place]["pull"], 0.0
        if item < 0:
            continue
        for before in range(RIVALS):
            if old[before]["item"] == item:
                pull, firmness = pull - old[before]["pull"], old[before]["firmness"]
                old[before]["item"] = -1
        apply(table, terms, item, count * (place == 0), pull, firmness, new[place]["firmness"])
    for place in range(RIVALS):
        if old[place]["item"] >= 0:
            gone = old[place]
            apply(
                table,
                terms,
                gone["item"],
                count * (place == 0),
                -gone["pull"],
                gone["firmness"],
                0.0,
            )
        old[place] = new[place]


@inner
def leave_out(reading: Reading, lesson) -> None:
    """Take a lesson's own effect, pull * variance, out of the reading of its message."""
    for place in range(RIVALS):
        item = lesson[place]["item"]
        if item >= 0:
            reading.relevance[0, item] -= lesson[place]["pull"] * reading.variance[item]
