"""The C link: label counts for each term, and the one pass that reads them with the relevances.

With n_wy labels of class y among the n_w that came with term w, and N_y among N in all:

    lift        = sum_w ln(1 + n_wy / (ALPHA P(y)))       from P(y|w), backed off to P(y)
    likelihood  = sum_w ln((n_wy + BETA n_w / N) / ((N_y + BETA) n_w / N))    P(w|y) over P(w)

The first errs towards large classes and the second towards small ones, so fusion gets both.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from metasift.jit import inlined, inner, prefetch
from metasift.metanet.stream.table import Table, find
from metasift.metanet.stream.terms import GROUPS, MOST_TERMS, Terms

ALPHA, BETA = 2.0, 30.0
REGIMES = 8  # the pool; a cell's item is class * REGIMES + regime
CELL = np.dtype([("item", "i4"), ("count", "f4"), ("weight", "f4")])
SUM = np.dtype([("weight", "f4"), ("rarity", "f4"), ("lift", "i8"), ("likelihood", "i8")])
LOG_UNIT = math.log(2) / 2**23  # of `lift`, `likelihood` and `rough_log`


class Reading(NamedTuple):
    # Per group and item. `likelihood` still lacks ln(BETA / (N_y + BETA)) for each known term.
    sums: NDArray[np.void]
    known: NDArray[np.float32]  # per group: terms that a label has come with
    slots: NDArray[np.uint32]  # per term: its place in the table's directory


def blank_reading(classes: int) -> Reading:
    sums = np.zeros((GROUPS, classes * REGIMES), SUM)
    return Reading(sums, np.zeros(GROUPS, np.float32), np.zeros(MOST_TERMS, np.uint32))


@inner
def rough_log(value: float | np.float32) -> int:
    """ln(value) in LOG_UNITs, to within 0.06 and exact at 1: the bits of the float."""
    return int(np.float32(value).view(np.int32)) - (127 << 23)


@inlined
def locate(table: Table, terms: Terms, slots: NDArray[np.uint32]) -> None:
    """Find every term's slot, asking for all the memory before waiting for any of it."""
    count, mask = terms.bounds[GROUPS], len(table.slots) - 1
    for term in range(count):
        prefetch(table.slots, terms.keys[term] & mask)
    for term in range(count):
        at = find(table, terms.keys[term])
        slots[term] = at
        prefetch(table.cells, table.slots[at]["start"])


@inlined
def read_group(table: Table, terms: Terms, group: int, labels: float, out: Reading) -> None:
    """Add a group's cells to sums that are zero but for their `rarity`, 1 / (ALPHA P(y))."""
    one, boost, known = np.float32(1), np.float32((labels + 1) / BETA), 0
    sums = out.sums[group]
    for term in range(np.uint64(terms.bounds[group]), np.uint64(terms.bounds[group + 1])):
        slot = table.slots[out.slots[term]]
        known += slot["total"] > 0
        rare = boost / max(slot["total"], one)
        at, end = np.uint64(slot["start"]), np.uint64(slot["start"] + slot["size"])
        while True:  # two cells at a time, as spare cells are zero: no branch with two classes
            for offset in range(2):
                cell = table.cells[at + np.uint64(offset)]
                total = sums[np.uint32(cell["item"])]
                total["weight"] += cell["weight"]
                total["lift"] += rough_log(one + cell["count"] * total["rarity"])
                total["likelihood"] += rough_log(one + cell["count"] * rare)
            at += np.uint64(2)
            if at >= end:
                break
    out.known[group] = known


@inlined
def read_pair(table: Table, terms: Terms, group: int, labels: float, out: Reading) -> bool:
    """`read_group` for two classes and one regime, the commonest case, with sums in registers.

    Only differences between classes matter, so the second class gets its lead over the first.
    Returns False, having done nothing, if a row holds a cell of another regime.
    """
    one, boost, known = np.float32(1), np.float32((labels + 1) / BETA), 0
    sums, weight, lift, likelihood = out.sums[group], np.float32(0), 0, 0
    strays = 0
    for term in range(np.uint64(terms.bounds[group]), np.uint64(terms.bounds[group + 1])):
        slot = table.slots[out.slots[term]]
        known += slot["total"] > 0
        rare, at = boost / max(slot["total"], one), np.uint64(slot["start"])
        left, right = table.cells[at], table.cells[at + np.uint64(1)]
        strays |= (left["item"] | right["item"]) & ~REGIMES | (slot["size"] > 2)
        first, second = (left, right) if left["item"] == 0 else (right, left)
        weight += second["weight"] - first["weight"]
        lift += rough_log(one + second["count"] * sums[REGIMES]["rarity"])
        lift -= rough_log(one + first["count"] * sums[0]["rarity"])
        likelihood += rough_log(one + second["count"] * rare)
        likelihood -= rough_log(one + first["count"] * rare)
    if strays:
        return False
    total = sums[REGIMES]
    total["weight"], total["lift"], total["likelihood"] = weight, lift, likelihood
    out.known[group] = known
    return True
