"""The R link: how much each term matters to each class, as the weights of a softmax.

A label takes one proximal step, as in dual coordinate ascent. The step is kept as a lesson. The
weights are a sum of lessons, so one can be taken back, or redone in the light of later labels.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from metasift.jit import inlined, inner, wide
from metasift.metanet.stream.blend import Vector
from metasift.metanet.stream.table import Table, cell_of, find
from metasift.metanet.stream.tables import REGIMES
from metasift.metanet.stream.terms import GROUPS, LENGTH, Terms

RIVALS = 6  # classes that one label moves, its own first
LESSON = np.dtype([("item", "i4"), ("pull", "f4")])  # an item of -1 is unused
BOLDNESS = 0.6  # below 1, a step goes a little past the proximal one
LEAST_CHANGE = 0.005  # a smaller change to a lesson is not worth its time
UNBOUNDED = 1 << 30


class Draft(NamedTuple):
    """Scratch space for a new lesson, and for its difference from the old one."""

    lesson: NDArray[Any]
    spare: NDArray[Any]  # a blank lesson
    changes: NDArray[Any]
    places: NDArray[np.int8]  # per item: 1 + its place among the changes, or 0


def blank_draft(classes: int) -> Draft:
    places = np.zeros(classes * REGIMES, np.int8)
    lessons = np.full((2, RIVALS), np.array((-1, 0), LESSON))
    return Draft(lessons[0], lessons[1], np.zeros(2 * RIVALS, LESSON), places)


@inner
def step_size(doubt: float, effect: float) -> float:
    """The step g that equals the error it leaves: g = 1 - sigmoid(logit(1 - doubt) + effect g)."""
    odds, low, high = (1.0 - doubt) / doubt + 1e-12, 0.0, doubt
    for _ in range(10):
        middle = (low + high) / 2
        if middle * (1.0 + odds * math.exp(effect * middle)) > 1.0:
            high = middle
        else:
            low = middle
    return low


@inner
def draw_lesson(
    chances: Vector, classes: int, label: int, regime: int, lesson: NDArray[Any]
) -> None:
    """Pull the label up by g, and its main rivals down by their shares of g. Uses `chances` up."""
    doubt, overlap = max(1.0 - chances[label], 1e-9), 0.0
    for other in range(classes):
        overlap += (chances[other] / doubt) ** 2 if other != label else 1.0
    step, chosen = step_size(doubt, BOLDNESS * LENGTH * overlap), label
    for place in range(RIVALS):
        moved = place == 0 or chances[chosen] > 0.05 * max(doubt, 0.1)
        lesson[place]["item"] = chosen * REGIMES + regime if moved else -1
        lesson[place]["pull"] = -step * chances[chosen] / doubt if place else step
        chances[chosen] = -1.0
        for other in range(classes * moved):
            chosen = other if chances[other] > chances[chosen] else chosen


@inner
def blank_lesson(lesson: NDArray[Any]) -> None:
    for place in range(RIVALS):
        lesson[place]["item"] = -1


@inner
def leave_out(scores: Vector, lesson: NDArray[Any]) -> None:
    """Take a lesson's effect on its own message, pull * LENGTH, out of that message's scores."""
    for place in range(RIVALS):
        item = lesson[place]["item"]
        if item >= 0:
            scores[item // REGIMES, item % REGIMES] -= lesson[place]["pull"] * LENGTH


@inlined
def alter(slot: Any, cell: Any, weight: float, count: float) -> None:
    counted = max(np.float32(count), -cell["count"])
    cell["weight"] += np.float32(weight)
    cell["count"] += counted
    slot["total"] += counted


@inner
def apply(table: Table, terms: Terms, draft: Draft, used: int, count: float) -> None:
    """weight += pull x for each change, and `count` more for the item of the first."""
    changes = draft.changes
    for group in range(GROUPS):
        size, begin = terms.sizes[group], terms.bounds[group]
        for term in range(np.uint64(begin), np.uint64(terms.bounds[group + 1] if size else begin)):
            key, missing = terms.keys[term], (1 << used) - 1
            slot = table.slots[find(table, key)]
            for at in range(np.uint64(slot["start"]), np.uint64(slot["start"] + slot["size"])):
                place = draft.places[np.uint32(table.cells[at]["item"])] - 1
                if place >= 0:
                    missing ^= 1 << place
                    pull = changes[np.uint64(place)]["pull"]
                    alter(slot, table.cells[at], size * pull, count * (place == 0))
            for place in range(used * (missing != 0)):
                if missing >> place & 1:
                    made = cell_of(table, key, wide(changes[place]["item"]), UNBOUNDED)
                    if made:
                        pull = changes[place]["pull"]
                        alter(slot, table.cells[made], size * pull, count * (place == 0))


@inner
def revise(table: Table, terms: Terms, old: NDArray[Any], draft: Draft, count: float) -> None:
    """Replace a lesson by the draft's, and add `count` to the tables of its label."""
    changes, places, used = draft.changes, draft.places, 0
    for entry in range(2 * RIVALS):
        part = old[entry] if entry < RIVALS else draft.lesson[entry - RIVALS]
        if part["item"] >= 0:
            if not places[part["item"]]:
                changes[used]["item"], changes[used]["pull"] = part["item"], 0.0
                used += 1
                places[part["item"]] = used
            changes[places[part["item"]] - 1]["pull"] += part["pull"] * (1 - 2 * (entry < RIVALS))
    if count or abs(changes[0]["pull"]) >= LEAST_CHANGE:
        apply(table, terms, draft, used, count)
        for place in range(RIVALS):
            old[place] = draft.lesson[place]
    for place in range(used):
        places[changes[place]["item"]] = 0
