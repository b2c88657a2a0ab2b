"""One pass over a message's terms, which reads the tables and the relevances of every regime."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from metasift.jit import inner, prefetch
from metasift.metanet.stream.arrays import clear
from metasift.metanet.stream.table import Table, find
from metasift.metanet.stream.terms import GROUPS, MOST_TERMS, Terms

REGIMES = 8  # the pool; a cell's item is class * REGIMES + regime
CELL = np.dtype([("item", "i4"), ("count", "f4"), ("mean", "f4"), ("precision", "f4")])


class Reading(NamedTuple):
    """Sums over the terms, for each item."""

    relevance: NDArray[np.float32]  # per group: sum x mean
    tables: NDArray[np.float32]  # per group: sum ln(1 + n_wy / (ALPHA P(y))) / sqrt(terms)
    variance: NDArray[np.float32]  # sum x^2 / (1 + precision)
    slots: NDArray[np.uint32]  # per term: its place in the table's directory


def blank_reading(classes: int) -> Reading:
    sums = np.zeros((2, GROUPS, classes * REGIMES), np.float32)
    variance = np.zeros(classes * REGIMES, np.float32)
    return Reading(sums[0], sums[1], variance, np.zeros(MOST_TERMS, np.uint32))


@inner
def rough_log(value: np.float32) -> np.float32:
    """ln(value) to within 0.06, from the bits of the float; exact at 1."""
    bits = np.float32(value).view(np.int32) - np.int32(127 << 23)
    return np.float32(bits) * np.float32(0.6931472 / 2**23)


@inner
def locate(table: Table, terms: Terms, slots: NDArray[np.uint32]) -> None:
    """Find every term's slot, asking for all the memory before waiting for any of it."""
    count, mask = terms.bounds[GROUPS], len(table.slots) - 1
    for term in range(count):
        prefetch(table.slots, terms.keys[term] & mask)
    for term in range(count):
        at = find(table, terms.keys[term])
        slots[term] = at
        prefetch(table.cells, table.slots[at]["start"])


@inner
def read(table: Table, terms: Terms, rarity: NDArray[np.float32], items: int, out: Reading) -> None:
    """`rarity` is 1 / (ALPHA P(y)) for each item."""
    locate(table, terms, out.slots)
    one, length = np.float32(1), np.float32(0)
    clear(out.variance, items)
    for group in range(GROUPS):
        relevance, tables = out.relevance[group], out.tables[group]
        clear(relevance, items)
        clear(tables, items)
        begin, end, size = (
            terms.bounds[group],
            terms.bounds[group + 1],
            np.float32(terms.sizes[group]),
        )
        square, share = size * size, one / np.sqrt(np.float32(end - begin))
        length += square * np.float32(end - begin)
        for term in range(np.uint64(begin), np.uint64(end)):
            slot = table.slots[out.slots[term]]
            for at in range(np.uint64(slot["start"]), np.uint64(slot["start"] + slot["size"])):
                cell = table.cells[at]
                item = np.uint32(cell["item"])
                relevance[item] += size * cell["mean"]
                tables[item] += share * rough_log(one + cell["count"] * rarity[item])
                out.variance[item] -= square * cell["precision"] / (one + cell["precision"])
    for item in range(items):
        out.variance[item] += length
