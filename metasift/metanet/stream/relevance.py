"""The R link: how much each term matters to each class, as the weights of a softmax.

A label takes one proximal step, as in dual coordinate ascent. The step is kept as a lesson. The
weights are a sum of lessons, so one can be taken back, or redone in the light of later labels.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from metasift.jit import choose, inlined, inner, wide
from metasift.metanet.stream.blend import Vector, best_of
from metasift.metanet.stream.rows import (
    MOST_PAIRED,
    REGIMES,
    TRACE,
    line_up,
    measure_mix,
    note_mix,
    unpair,
    wants_lining,
)
from metasift.metanet.stream.table import INLINE, KEYS, Table, append, find, has_room
from metasift.metanet.stream.terms import GROUPS, Terms

RIVALS = 4  # classes that one label moves, its own first
LESSON = np.dtype([("item", "i4"), ("pull", "f4")])  # an item of -1 is unused
BOLDNESS = 0.38  # below 1, a step goes past the proximal one
CAUTION = 0.4  # the part of a step held back from a label that looks impossible, and may be wrong
LEAST_CHANGE = 0.005  # a smaller change to a lesson is not worth its time


class Draft(NamedTuple):
    """Scratch space for a new lesson, and for its difference from the old one."""

    lesson: NDArray[Any]
    spare: NDArray[Any]  # a blank lesson
    changes: NDArray[Any]
    places: NDArray[np.int8]  # per item: 1 + its place among the changes, or 0
    sizes: NDArray[np.float32]  # per group: the value x that each of its terms takes
    rarities: NDArray[np.float32]  # per item: about 1 / its labels


def blank_draft(width: int) -> Draft:
    places, sizes = np.zeros(width * REGIMES, np.int8), np.zeros(GROUPS, np.float32)
    lessons = np.full((2, RIVALS), np.array((-1, 0), LESSON))
    changes, rarities = np.zeros(2 * RIVALS, LESSON), np.zeros(len(places), np.float32)
    return Draft(lessons[0], lessons[1], changes, places, sizes, rarities)


@inner
def step_size(doubt: float, effect: float) -> float:
    """The step g that equals the error it leaves: g = 1 - sigmoid(logit(1 - doubt) + effect g)."""
    odds, low, high = (1.0 - doubt) / doubt + 1e-12, 0.0, doubt
    step = doubt / (1.0 + effect * doubt * (1.0 - doubt))
    for _ in range(10):  # Newton's method, which falls back on halving
        left = 1.0 / (1.0 + odds * math.exp(effect * step))
        if abs(left - step) < 1e-3 * doubt:
            break
        low, high = (step, high) if step < left else (low, step)
        step += (left - step) / (1.0 + effect * left * (1.0 - left))
        step = step if low < step < high else (low + high) / 2
    return step


@inner
def draw_lesson(
    chances: Vector, classes: int, label: int, regime: int, effect: float, lesson: NDArray[Any]
) -> None:
    """Pull the label up by g, and its main rivals down by their shares of g. Uses `chances` up."""
    doubt, overlap = max(1.0 - chances[label], 1e-9), 0.0
    chances[label] = 0.0
    for other in range(np.uint64(classes)):
        overlap += chances[other] ** 2
    overlap = 1.0 + overlap / doubt**2
    step, chosen = step_size(doubt, BOLDNESS * effect * overlap), label
    step *= 1 - CAUTION * doubt ** (8 * classes)
    for place in range(RIVALS):
        moved = place == 0 or chances[chosen] > 0.05 * max(doubt, 0.1)
        lesson[place]["item"] = chosen * REGIMES + regime if moved else -1
        lesson[place]["pull"] = -step * chances[chosen] / doubt if place else step
        chances[chosen] = -1.0
        if moved and place + 1 < RIVALS:
            chosen = best_of(chances, classes)


@inner
def blank_lesson(lesson: NDArray[Any]) -> None:
    for place in range(RIVALS):
        lesson[place]["item"] = -1


@inner
def leave_out(scores: Vector, effect: float, lesson: NDArray[Any]) -> None:
    """Take a lesson's effect on its own message, pull * effect, out of that message's scores."""
    for place in range(RIVALS):
        item = lesson[place]["item"]
        if item >= 0:
            scores[item // REGIMES, item % REGIMES] -= lesson[place]["pull"] * effect


@inlined
def alter(slot: Any, cell: Any, weight: np.float32, count: float) -> None:
    cell["weight"] += weight
    if count:
        counted = max(np.float32(count), -cell["count"])
        cell["count"] += counted
        slot["total"] += counted


@inlined
def alter_row(
    table: Table, slot: Any, key: np.uint32, draft: Draft, used: int, size: np.float32, count: float
) -> None:
    """weight += pull size for each change, and `count` more for the item of the first."""
    cells, changes, start = table.cells, draft.changes, slot["start"]
    lined, missing = 1 << wide(slot["form"]) & ~1, 0
    for place in range(np.uint64(used)):
        item, pull = changes[place]["item"], changes[place]["pull"]
        if item % REGIMES == 0 and item < lined * REGIMES:
            alter(
                slot, cells[np.uint64(start + item // REGIMES)], size * pull, count * (place == 0)
            )
        else:
            missing |= 1 << wide(place)
    if not missing:
        return
    for at in range(np.uint64(start + lined), np.uint64(start + slot["size"])):
        found = draft.places[np.uint32(cells[at]["item"])] - 1
        if found >= 0:
            missing &= ~(1 << found)
            alter(slot, cells[at], size * changes[np.uint64(found)]["pull"], count * (found == 0))
    for lacking in range(used * (missing != 0)):
        change = changes[lacking]
        made = append(table, slot, key, wide(change["item"])) if missing >> lacking & 1 else 0
        if made:
            alter(slot, cells[made], size * change["pull"], count * (lacking == 0))


@inlined
def alter_pair(
    slot: Any, lead: np.float32, count: np.float32, label: int, odds: np.float32
) -> None:
    """`alter` for a row that is a pair. `odds` is the second class's rarity over the first's."""
    slot["lead"] += lead
    if count:
        second = np.float32(slot["size"] - 1)
        counted = max(count, -second if label else second - slot["total"])
        second += counted * np.float32(label)
        slot["size"], slot["total"] = np.int32(second) + 1, slot["total"] + counted
        first, second = slot["total"] - second, second * odds
        note_mix(slot, (first * first + second * second) / ((first + second) ** 2 + TRACE), 2)


@inlined
def apply(
    table: Table, terms: Terms, draft: Draft, used: int, count: float, classes: int, regimes: int
) -> None:
    """Make the draft's changes to the row of every term."""
    width, lead = len(draft.places) // REGIMES, np.float32(0)
    label, regime = divmod(wide(draft.changes[0]["item"]), REGIMES)
    for change in draft.changes[:used]:
        lead += change["pull"] if change["item"] >= REGIMES else -change["pull"]
    pairing, pair = width == 2 and has_room(table, terms.bounds[GROUPS]), INLINE + regime
    odds = draft.rarities[REGIMES + regime] / draft.rarities[regime]
    for group in range(GROUPS):
        size, begin = draft.sizes[group], terms.bounds[group]
        for term in range(np.uint64(begin), np.uint64(terms.bounds[group + 1] if size else begin)):
            key = terms.keys[term]
            slot = table.slots[find(table, key)]
            free = slot["size"] == 0
            if pairing and choose(free, pair, slot["form"]) == pair and slot["size"] < MOST_PAIRED:
                table.used[KEYS] += free
                slot["key"], slot["form"], slot["size"] = key, pair, slot["size"] + free
                alter_pair(slot, size * lead, np.float32(count), label, odds)
            elif slot["form"] < INLINE or unpair(table, slot):
                if regime == 0 and wants_lining(slot, width):
                    line_up(table, slot, key, width)
                alter_row(table, slot, key, draft, used, size, count)
                if count:
                    measure_mix(table, slot, draft.rarities, classes, regimes)


@inner
def revise(
    table: Table,
    terms: Terms,
    old: NDArray[Any],
    draft: Draft,
    count: float,
    classes: int,
    regimes: int,
) -> None:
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
        apply(table, terms, draft, used, count, classes, regimes)
        for place in range(RIVALS):
            old[place] = draft.lesson[place]
    for place in range(used):
        places[changes[place]["item"]] = 0
