"""The forms that a term's row takes, and how mixed its labels are.

A cell's item is class * REGIMES + regime. The slot's `form` says where the cells are:

    0                  loose: in the arena, in any order
    e from 2 on        lined up: the first regime's cells for 2^e classes come first and in order,
                       so that they can be read as vectors, and any others follow loose
    INLINE + regime    a pair: the slot itself holds the first two classes of one regime, as
                       `lead`, the second's weight less the first's, and `size`, 1 + its count

The form changes no result beyond rounding.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from metasift.jit import inlined, inner, lean_kernel, prefetch, wide
from metasift.metanet.stream.table import AHEAD, INLINE, Table, cells_of, find, home_of, move_row

REGIMES = 8  # places in the pool
CELL = np.dtype([("item", "i4"), ("count", "f4"), ("weight", "f4")])
FEW_CLASSES = 8  # up to so many, every row is lined up; beyond, those that are an eighth full
MOST_PAIRED = 60_000  # labels of the second class
FIRST_PURITY, VAGUE_PURITY, LEAST_FOCUS = 0.5, 0.027, 0.01
MIXED_STEPS = 254  # from a purity of 1 to one of 0, in a signed byte
FIRST_FOCUS = np.float32(LEAST_FOCUS + (1 - LEAST_FOCUS) * FIRST_PURITY)
BLUR = np.float32((1 - LEAST_FOCUS) / MIXED_STEPS)
ZERO, TRACE, HALF, ONE = map(np.float32, (0, 1e-30, 0.5, 1))


def width_for(classes: int) -> int:
    """The power of two that holds the classes."""
    return max(2, 1 << (classes - 1).bit_length())


@inlined
def lined_form(width: int) -> int:
    """log2 of a power of two."""
    return (wide(np.float32(width).view(np.int32)) >> 23) - 127


@inlined
def cells_in(slot: Any) -> int:
    return 2 if slot["form"] >= INLINE else wide(slot["size"])


@inlined
def cell_at(table: Table, slot: Any, place: int) -> tuple[np.uint32, np.float32, np.float32]:
    """The item, count and weight of a row's cell, whatever the form."""
    if slot["form"] < INLINE:
        cell = table.cells[np.uint64(slot["start"] + place)]
        return np.uint32(cell["item"]), cell["count"], cell["weight"]
    item, second = np.uint32(place * REGIMES + slot["form"] - INLINE), np.float32(slot["size"] - 1)
    if place:
        return item, second, HALF * slot["lead"]
    return item, slot["total"] - second, -HALF * slot["lead"]


def cells_by_row(table: Table, rows: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.int64]]:
    """A copy of every cell of these slots, and which of the slots it belongs to."""
    at, owners = cells_of(rows)
    paired = np.flatnonzero(rows["form"] >= INLINE)
    pairs, cells = rows[paired], np.zeros((2, len(paired)), CELL)
    cells["item"] = [[0], [REGIMES]] + pairs["form"] - INLINE
    cells["count"] = pairs["total"] - pairs["size"] + 1, pairs["size"] - 1
    cells["weight"] = [[-HALF], [HALF]] * pairs["lead"]
    return np.concatenate([table.cells[at], *cells]), np.concatenate([owners, paired, paired])


@inlined
def focus_of(slot: Any) -> Any:
    """What a term's relevances count for: its purity, but at least LEAST_FOCUS."""
    return FIRST_FOCUS - BLUR * np.float32(slot["mixed"])


@inlined
def vague_from(classes: int) -> int:
    """The `mixed` from which a term is not read: it is spread evenly over dozens of classes.

    Such terms have the longest rows, and say the least.
    """
    purity = min(VAGUE_PURITY, 2 / classes) - 1 / classes
    return int(MIXED_STEPS * (FIRST_PURITY - purity) + 0.5)


@inlined
def note_mix(slot: Any, squares: np.float32, classes: int) -> None:
    """mixed = FIRST_PURITY - purity, given `squares` = sum_y q_y^2. For n labels among K classes,

    purity = (sum_y q_y^2 - 1 / K) / (1 - 1 / K) * n / (n + 1),

    where q_y is class y's share of the term, had all classes as many labels. Before any label the
    purity is taken to be what it is after one. It nears 1 if all labels agree.
    """
    count, chance = slot["total"], ONE / np.float32(max(classes, 2))
    purity = max(ZERO, squares - chance) * count / ((ONE - chance) * (count + ONE))
    mixed = np.float32(MIXED_STEPS) * (np.float32(FIRST_PURITY) - purity) * np.float32(count > 0)
    slot["mixed"] = np.int32(mixed + np.float32(MIXED_STEPS + 0.5)) - MIXED_STEPS


@inner
def measure_mix(
    table: Table, slot: Any, rarities: NDArray[np.float32], classes: int, regimes: int
) -> None:
    """Each regime's impurity counts by its share of the term's labels. `rarities` is per item."""
    pure, lined = ZERO, slot["form"] < INLINE and slot["size"] == 1 << wide(slot["form"])
    for regime in range(regimes):
        total = rates = squares = ZERO
        for place in range(min(classes, cells_in(slot)) if lined else cells_in(slot)):
            item, count, _ = cell_at(table, slot, place)
            count *= np.float32(item % REGIMES == regime)
            rate = count * rarities[item]
            total, rates, squares = total + count, rates + rate, squares + rate * rate
        pure += total * squares / (rates * rates + TRACE)
    note_mix(slot, pure / max(slot["total"], ONE), classes)


@inlined
def wants_lining(slot: Any, width: int) -> bool:
    if width == 2 or slot["form"] == lined_form(width):
        return False
    return bool(width <= FEW_CLASSES or 8 * slot["size"] >= width)


@inner
def unpair(table: Table, slot: Any) -> bool:
    """Move a pair to the arena, unless that is full."""
    pair = cell_at(table, slot, 0), cell_at(table, slot, 1)
    if not move_row(table, slot, slot["key"], 2):
        return False
    for place in range(2):
        cell = table.cells[slot["start"] + place]
        cell["item"], cell["count"], cell["weight"] = pair[place]
    slot["size"], slot["form"] = 2, 0
    return True


@inlined
def pair_up(table: Table, slot: Any) -> None:
    """Move a row of the first two classes into its slot, if it belongs to one regime."""
    regime, second, lead = table.cells[slot["start"]]["item"] % REGIMES, ZERO, ZERO
    for place in range(slot["size"]):
        item, count, weight = cell_at(table, slot, place)
        if item % REGIMES != regime or count > MOST_PAIRED:
            return
        second, lead = (
            (second + count, lead + weight) if item >= REGIMES else (second, lead - weight)
        )
    slot["form"], slot["size"], slot["lead"] = INLINE + regime, 1 + second, lead


@inner
def line_up(table: Table, slot: Any, key: np.uint32, width: int) -> None:
    """Move a row to fresh cells, with `width` of them in order. A full table leaves it as it is."""
    cells, old, size = table.cells, wide(slot["start"]), wide(slot["size"])
    others = 0
    for at in range(old, old + size):
        others += cells[at]["item"] % REGIMES != 0
    if not move_row(table, slot, key, width + others):
        return
    start, end = wide(slot["start"]), wide(slot["start"]) + width
    for label in range(width):
        cells[np.uint64(start + label)]["item"] = label * REGIMES
    for at in range(old, old + size):
        item = cells[at]["item"]
        cells[end if item % REGIMES else start + item // REGIMES] = cells[at]
        end += item % REGIMES != 0
    slot["size"], slot["form"] = end - start, lined_form(width)


@lean_kernel
def drop_regime(table: Table, keys: NDArray[np.uint32], place: int, heir: int, width: int) -> None:
    """Take a regime's cells out of these keys' rows. An emptied pair is left to the heir."""
    cells = table.cells
    for index in range(len(keys)):
        prefetch(table.slots, home_of(table, keys[min(index + AHEAD, len(keys) - 1)]))
        slot = table.slots[find(table, keys[index])]
        if slot["form"] == INLINE + place:
            slot["form"], slot["size"], slot["lead"] = INLINE + heir, 1, 0
        if slot["form"] >= INLINE or slot["size"] == 0:
            continue
        start, end = wide(slot["start"]), wide(slot["start"] + slot["size"])
        for at in range(end - 1, start - 1, -1):
            if cells[at]["item"] % REGIMES == place:
                end -= 1
                cells[at] = cells[end]
                cells[end] = cells[0]
        slot["size"] = max(end - start, 1)
        if width == 2:
            pair_up(table, slot)
