"""The C link: label counts for each term, and the one pass that reads them with the relevances.

With n_wy labels of class y among the n_w that came with term w, and N_y among N in all:

    lift        = sum_w ln(1 + n_wy / (ALPHA P(y)))       from P(y|w), backed off to P(y)
    likelihood  = sum_w ln((n_wy + BETA n_w / N) / ((N_y + BETA) n_w / N))    P(w|y) over P(w)

The first errs towards large classes and the second towards small ones, so fusion gets both.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from metasift.jit import inlined, prefetch
from metasift.metanet.stream.arrays import clear
from metasift.metanet.stream.lanes import (
    Lanes,
    lanes_in,
    load,
    load_field,
    rough_log,
    rough_logs,
    store,
    sum_of,
    zeros,
)
from metasift.metanet.stream.rows import (
    BLUR,
    CELL,
    FEW_CLASSES,
    FIRST_FOCUS,
    ONE,
    REGIMES,
    cell_at,
    cells_in,
    focus_of,
    lined_form,
    vague_from,
)
from metasift.metanet.stream.table import INLINE, LINE, SLOT, Table, find, home_of
from metasift.metanet.stream.terms import EMPHASIS, GROUPS, MOST_TERMS, PLAIN, Terms

ALPHA, BETA = 5.0, 30.0
# The sums of a regime: two for each group, and the relevances without and within contexts.
LIKELIHOODS, LIFTS, FREE, WITHIN, SUMS = 0, GROUPS, 2 * GROUPS, 2 * GROUPS + 1, 2 * GROUPS + 2
TERM_LANES, CLASS_LANES = 8, 16
TINY = np.float32(1e-3)
LINED = np.dtype([("start", "u4"), ("focus", "f4"), ("rare", "f4")])
CELLS_IN_LINE = LINE // CELL.itemsize
PLACES = np.arange(TERM_LANES, dtype=np.float32)


class Reading(NamedTuple):
    # (regimes, SUMS, width), where the width is the power of two that holds the classes.
    # Logarithms are in LOG_UNITs. A likelihood lacks ln(BETA / (N_y + BETA)) for each term heard.
    sums: NDArray[np.float32]
    rarities: NDArray[np.float32]  # (regimes, width): 1 / (ALPHA P(y))
    known: NDArray[np.float32]  # per group: terms that a label has come with
    heard: NDArray[np.float32]  # and those of them that are not too vague to read
    slots: NDArray[Any]  # per term: a copy of its slot
    loose: NDArray[np.uint16]  # the terms that have loose cells
    lined: NDArray[Any]  # the rows of one group that are read as vectors


def blank_reading(width: int) -> Reading:
    return Reading(
        np.zeros((REGIMES, SUMS, width), np.float32),
        np.zeros((REGIMES, width), np.float32),
        np.zeros(GROUPS, np.float32),
        np.zeros(GROUPS, np.float32),
        np.zeros(MOST_TERMS + TERM_LANES, SLOT),
        np.zeros(MOST_TERMS + 1, np.uint16),
        np.zeros(MOST_TERMS + 1, LINED),
    )


@inlined
def locate(table: Table, terms: Terms, ahead: NDArray[np.uint32], out: Reading) -> None:
    """Copy every term's slot. Meanwhile the memory fetches those of the keys that come `ahead`."""
    count, coming = np.uint64(terms.bounds[GROUPS]), np.uint64(len(ahead))
    for term in range(count):
        if term < coming:
            prefetch(table.slots, home_of(table, ahead[term]))
        store(out.slots, term, load(table.slots, find(table, terms.keys[term]), zeros(4)))
    for term in range(count, coming):
        prefetch(table.slots, home_of(table, ahead[term]))


@inlined
def read_pairs(terms: Terms, boost: np.float32, regime: int, out: Reading) -> tuple[float, bool]:
    """Set a regime's sums for two classes from its pairs, with a term in each lane.

    Only differences between classes matter, so the second class gets its lead over the first.
    Returns sum emphasis^2 focus over the terms, and whether any of them is no pair.
    """
    sums, zero, slots = out.sums[regime], zeros(TERM_LANES), out.slots
    form, rarities = np.float32(INLINE + regime), out.rarities[regime]
    relevance, length, strays = zero, zero, zero
    for row in range(SUMS):
        sums[row, 0] = sums[row, 1] = 0
    for group in range(GROUPS):
        likelihood, lift, known, end = zero, zero, zero, terms.bounds[group + 1]
        if group == PLAIN:
            sums[FREE, 1], relevance = sum_of(relevance), zero
        out.known[group] = out.heard[group] = 0
        if end == terms.bounds[group]:
            continue
        for first in range(terms.bounds[group], end, TERM_LANES):
            within = load(PLACES, 0, zero) < np.float32(end - first)
            forms = load_field(slots, first, "form", zero) * within
            sizes = load_field(slots, first, "size", zero) * within
            total = load_field(slots, first, "total", zero) * within
            own = (forms < form + ONE) - (forms < form)
            if boost:
                second, some = (sizes - ONE) * own, total + TINY
                former = total * own - second
                likelihood = likelihood + rough_logs(second * boost + some, former * boost + some)
                lift = lift + rough_logs(second * rarities[1] + ONE, former * rarities[0] + ONE)
            focus = (load_field(slots, first, "mixed", zero) * -BLUR + FIRST_FOCUS) * EMPHASIS[
                group
            ]
            relevance = relevance + load_field(slots, first, "lead", zero) * own * focus
            length = length + focus * within * EMPHASIS[group]
            known, strays = known + (zero < total), strays + sizes * (forms < np.float32(INLINE))
        out.known[group] = out.heard[group] = sum_of(known)
        sums[LIKELIHOODS + group, 1], sums[LIFTS + group, 1] = sum_of(likelihood), sum_of(lift)
    sums[WITHIN, 1] = sum_of(relevance)
    return float(sum_of(length)), bool(sum_of(strays) > 0)


@inlined
def list_loose(table: Table, terms: Terms, classes: int, out: Reading) -> int:
    """List the terms whose cells are not all read as vectors, and start fetching everyone's."""
    width, count, vague = out.sums.shape[2], np.uint64(0), vague_from(classes)
    for term in range(np.uint64(terms.bounds[GROUPS])):
        slot, out.loose[count] = out.slots[term], term
        start = slot["start"] * (slot["form"] < INLINE)
        size = slot["size"] * (slot["mixed"] < vague)
        prefetch(table.cells, start)
        if width > FEW_CLASSES:
            for place in range(CELLS_IN_LINE, min(size, classes), CELLS_IN_LINE):
                prefetch(table.cells, start + place)
        if width == 2:
            count += np.uint64((size > 0) & (slot["form"] < INLINE))
        else:
            count += np.uint64(size > width * (slot["form"] == lined_form(width)))
    return int(count)


@inlined
def read_lined(
    table: Table, terms: Terms, boost: np.float32, classes: int, zero: Lanes, out: Reading
) -> float:
    """Set the first regime's sums from the rows that are lined up, with a class in each lane.

    Returns sum emphasis^2 focus over the terms.
    """
    sums, lined, vague = out.sums[0], lined_form(out.sums.shape[2]), vague_from(classes)
    one, length = zero + ONE, 0.0
    for group in range(GROUPS):
        count, known, heard, focused = np.uint64(0), 0, 0, np.float32(0)
        for term in range(np.uint64(terms.bounds[group]), np.uint64(terms.bounds[group + 1])):
            slot, row = out.slots[term], out.lined[count]
            row["start"], row["focus"] = slot["start"], focus_of(slot) * EMPHASIS[group]
            row["rare"], focused = boost / max(slot["total"], ONE), focused + row["focus"]
            count += np.uint64((slot["form"] == lined) & (slot["mixed"] < vague))
            known += slot["total"] > 0
            heard += (slot["total"] > 0) & (slot["mixed"] < vague)
        out.known[group], out.heard[group] = known, heard
        length, weights = length + EMPHASIS[group] * focused, sums[FREE + (group >= PLAIN)]
        for first in range(0, classes, lanes_in(zero)):
            rarities, likelihood, lift = load(out.rarities[0], first, zero), zero, zero
            weight = zero if group == 0 or group == PLAIN else load(weights, first, zero)
            for place in range(count):
                row = out.lined[place]
                counts = load_field(table.cells, row["start"] + first, "count", zero)
                likelihood = likelihood + rough_logs(counts * row["rare"] + one, one)
                lift = lift + rough_logs(counts * rarities + one, one)
                own = load_field(table.cells, row["start"] + first, "weight", zero)
                weight = weight + own * row["focus"]
            store(sums[LIKELIHOODS + group], first, likelihood)
            store(sums[LIFTS + group], first, lift)
            store(weights, first, weight)
    return length


@inlined
def read_loose(table: Table, terms: Terms, boost: np.float32, count: int, out: Reading) -> None:
    """Add the cells that were not read as vectors, one by one."""
    width, group = out.sums.shape[2], np.uint64(0)
    for term in out.loose[:count]:
        while term >= terms.bounds[group + np.uint64(1)]:
            group += np.uint64(1)
        slot, part = out.slots[term], np.uint64(FREE + (group >= PLAIN))
        rare, focus = boost / max(slot["total"], ONE), EMPHASIS[group] * focus_of(slot)
        for place in range(width * (slot["form"] == lined_form(width)), cells_in(slot)):
            item, seen, weight = cell_at(table, slot, place)
            label, regime = item // np.uint32(REGIMES), item % np.uint32(REGIMES)
            sums = out.sums[regime]
            sums[part, label] += weight * focus
            if boost:
                lift = rough_log(ONE + seen * out.rarities[regime, label])
                sums[np.uint64(LIKELIHOODS) + group, label] += rough_log(ONE + seen * rare)
                sums[np.uint64(LIFTS) + group, label] += lift


@inlined
def read(
    table: Table,
    terms: Terms,
    ahead: NDArray[np.uint32],
    boost: np.float32,
    classes: int,
    regimes: int,
    out: Reading,
) -> float:
    """Sum the terms' cells, and return sum emphasis^2 focus.

    `boost` is N / BETA, or 0 if only the relevances are needed.
    """
    length, strays = 0.0, True
    locate(table, terms, ahead, out)
    for regime in range(regimes):
        if classes <= 2:
            length, strays = read_pairs(terms, boost, regime, out)
        elif regime:
            for row in range(SUMS):
                clear(out.sums[regime, row], classes)
    loose = list_loose(table, terms, classes, out) if strays else 0
    if classes > FEW_CLASSES:
        length = read_lined(table, terms, boost, classes, zeros(CLASS_LANES), out)
    elif classes > 2:
        length = read_lined(table, terms, boost, classes, zeros(4), out)
    read_loose(table, terms, boost, loose, out)
    return length
