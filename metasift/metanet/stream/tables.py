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
    ONE,
    REGIMES,
    cell_at,
    cells_in,
    focus_of,
    lined_form,
)
from metasift.metanet.stream.table import INLINE, LINE, SLOT, Table, find, home_of
from metasift.metanet.stream.terms import EMPHASIS, GROUPS, MOST_TERMS, PLAIN, Terms

ALPHA, BETA = 2.0, 30.0
# The sums of a regime: two for each group, and the relevances without and within contexts.
LIKELIHOODS, LIFTS, FREE, WITHIN, SUMS = 0, GROUPS, 2 * GROUPS, 2 * GROUPS + 1, 2 * GROUPS + 2
TOGETHER = 16  # terms, or classes, in a vector
CELLS_IN_LINE = LINE // CELL.itemsize
PLACES = np.arange(TOGETHER, dtype=np.float32)


class Reading(NamedTuple):
    # (regimes, SUMS, width), where the width is the power of two that holds the classes.
    # Logarithms are in LOG_UNITs. A likelihood lacks ln(BETA / (N_y + BETA)) for each known term.
    sums: NDArray[np.float32]
    rarities: NDArray[np.float32]  # (regimes, width): 1 / (ALPHA P(y))
    known: NDArray[np.float32]  # per group: terms that a label has come with
    slots: NDArray[Any]  # per term: a copy of its slot
    loose: NDArray[np.uint16]  # the terms that have loose cells


def blank_reading(width: int) -> Reading:
    return Reading(
        np.zeros((REGIMES, SUMS, width), np.float32),
        np.zeros((REGIMES, width), np.float32),
        np.zeros(GROUPS, np.float32),
        np.zeros(MOST_TERMS + TOGETHER, SLOT),
        np.zeros(MOST_TERMS + 1, np.uint16),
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
    sums, zero, slots = out.sums[regime], zeros(TOGETHER), out.slots
    form, rarities = np.float32(INLINE + regime), out.rarities[regime]
    relevance, length, strays = zero, zero, zero
    for group in range(GROUPS):
        likelihood, lift, known, end = zero, zero, zero, terms.bounds[group + 1]
        relevance = zero if group == PLAIN else relevance
        for first in range(terms.bounds[group], end, TOGETHER):
            within = load(PLACES, 0, zero) < np.float32(end - first)
            forms, sizes = (
                load_field(slots, first, "form", zero),
                load_field(slots, first, "size", zero),
            )
            total, celled = load_field(slots, first, "total", zero), forms < np.float32(INLINE)
            own = within * ((forms < form + ONE) - (forms < form))
            second, seen = (sizes - ONE) * own, zero < total
            former, rare = total * own - second, (zero + boost) / (total - seen + ONE)
            likelihood = (
                likelihood + rough_logs(second * rare + ONE) - rough_logs(former * rare + ONE)
            )
            lift = (
                lift
                + rough_logs(second * rarities[1] + ONE)
                - rough_logs(former * rarities[0] + ONE)
            )
            focus = (load_field(slots, first, "mixed", zero) * -BLUR + ONE) * EMPHASIS[group]
            relevance = relevance + load_field(slots, first, "lead", zero) * own * focus
            length = length + focus * within * EMPHASIS[group]
            known, strays = known + seen * within, strays + sizes * celled * within
        out.known[group] = sum_of(known)
        sums[LIKELIHOODS + group, 1], sums[LIFTS + group, 1] = sum_of(likelihood), sum_of(lift)
        sums[LIKELIHOODS + group, 0] = sums[LIFTS + group, 0] = 0
        if group == PLAIN - 1 or group == GROUPS - 1:
            sums[FREE + (group >= PLAIN), 0], sums[FREE + (group >= PLAIN), 1] = (
                0,
                sum_of(relevance),
            )
    return float(sum_of(length)), bool(sum_of(strays) > 0)


@inlined
def list_loose(table: Table, terms: Terms, classes: int, out: Reading) -> int:
    """List the terms whose cells are not all read as vectors, and start fetching everyone's."""
    width, count = out.sums.shape[2], np.uint64(0)
    for term in range(np.uint64(terms.bounds[GROUPS])):
        slot, out.loose[count] = out.slots[term], term
        start = slot["start"] * (slot["form"] < INLINE)
        prefetch(table.cells, start)
        if width > FEW_CLASSES:
            for place in range(CELLS_IN_LINE, min(slot["size"], classes), CELLS_IN_LINE):
                prefetch(table.cells, start + place)
        if width == 2:
            count += np.uint64((slot["size"] > 0) & (slot["form"] < INLINE))
        else:
            count += np.uint64(slot["size"] != width * (slot["form"] == lined_form(width)))
    return int(count)


@inlined
def read_lined(
    table: Table, terms: Terms, boost: np.float32, first: int, zero: Lanes, out: Reading
) -> float:
    """Set the first regime's sums for the classes from `first` on, one in each lane.

    Returns sum emphasis^2 focus over the terms.
    """
    sums, lined = out.sums[0], lined_form(out.sums.shape[2])
    rarities, relevance, length = load(out.rarities[0], first, zero), zero, 0.0
    for group in range(GROUPS):
        likelihood, lift, weight, known, focused = zero, zero, zero, 0, np.float32(0)
        for term in range(np.uint64(terms.bounds[group]), np.uint64(terms.bounds[group + 1])):
            slot = out.slots[term]
            at, focus = (slot["start"] + first) * (slot["form"] == lined), focus_of(slot)
            counts = load_field(table.cells, at, "count", zero)
            likelihood = likelihood + rough_logs(counts * (boost / max(slot["total"], ONE)) + ONE)
            lift = lift + rough_logs(counts * rarities + ONE)
            weight = weight + load_field(table.cells, at, "weight", zero) * focus
            known, focused = known + (slot["total"] > 0), focused + focus
        store(sums[LIKELIHOODS + group], first, likelihood)
        store(sums[LIFTS + group], first, lift)
        relevance = (zero if group == PLAIN else relevance) + weight * EMPHASIS[group]
        store(sums[FREE + (group >= PLAIN)], first, relevance)
        out.known[group], length = known, length + EMPHASIS[group] ** 2 * focused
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
            lift = rough_log(ONE + seen * out.rarities[regime, label])
            out.sums[regime, np.uint64(LIKELIHOODS) + group, label] += rough_log(ONE + seen * rare)
            out.sums[regime, np.uint64(LIFTS) + group, label] += lift
            out.sums[regime, part, label] += weight * focus


@inlined
def read(
    table: Table,
    terms: Terms,
    ahead: NDArray[np.uint32],
    labels: float,
    classes: int,
    regimes: int,
    out: Reading,
) -> float:
    """Sum the terms' cells. Returns sum emphasis^2 focus."""
    boost, length, strays = np.float32((labels + 1) / BETA), 0.0, True
    locate(table, terms, ahead, out)
    for regime in range(regimes):
        if classes <= 2:
            length, strays = read_pairs(terms, boost, regime, out)
        elif regime:
            for row in range(SUMS):
                clear(out.sums[regime, row], classes)
    loose = list_loose(table, terms, classes, out) if strays else 0
    if classes > FEW_CLASSES:
        for first in range(0, classes, TOGETHER):
            length = read_lined(table, terms, boost, first, zeros(TOGETHER), out)
    elif classes > 2:
        for first in range(0, classes, 4):
            length = read_lined(table, terms, boost, first, zeros(4), out)
    read_loose(table, terms, boost, loose, out)
    return length
