"""The case base in memory: bounded arrays, and an inverted index over their terms.

Each posting list holds exactly the cases that have its term, oldest first. Where a list lies in
the arena affects no result, so a snapshot leaves the lists out and `refiled` builds them again.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from metasift.cbr.terms import WIDTH
from metasift.jit import inlined, inner, lean_kernel, prefetch
from metasift.metanet.tape import State

Records: TypeAlias = NDArray[Any]

# One distinct message. `changes` counts the labels that contradict the one before them, and
# `spared` marks a case that was labelled again since eviction last passed it.
CASE = np.dtype(
    [("fingerprint", "u8"), ("born", "i8"), ("repeats", "i4"), ("changes", "u2"), ("spared", "u2")]
)
# One label. `earlier` is the serial number of the same case's label before it, or 0.
LABEL = np.dtype([("key", "i8"), ("earlier", "i8"), ("label", "i4"), ("regime", "i4")])
# A posting list. While a query runs, `mark` holds its term.
POSTINGS = np.dtype([("start", "i4"), ("size", "i4"), ("end", "i4"), ("mark", "u4")])
HAND, LIVE, BORN, SUPERSEDED, FILLED = range(5)
NUMBERS = 16
LEAST_HISTORY, LEAST_ARENA = 4096, 2**20


class Index(NamedTuple):
    cases: Records  # by slot
    sizes: NDArray[np.uint8]  # terms in each slot; 0 when it is free
    terms: NDArray[np.uint32]
    names: NDArray[np.uint64]  # of the first numeric attributes seen; 0 while a place is free
    numbers: NDArray[np.float32]  # by place in `names`, and slot; NaN for none
    labels: Records  # each slot's latest label, then a ring of superseded ones
    lists: Records  # by the low bits of a term
    prints: NDArray[np.uint8]  # likewise: the cases whose fingerprint has them, modulo 256
    arena: NDArray[np.int32]  # the slots of all lists
    counts: NDArray[np.int64]  # HAND and so on
    partial: NDArray[np.float32]  # a running query's score for each slot; otherwise zero


def empty_index(capacity: int) -> Index:
    lists = 2 ** min(23, max(16, (8 * capacity).bit_length()))
    return Index(
        np.zeros(capacity, CASE),
        np.zeros(capacity, np.uint8),
        np.zeros((capacity, WIDTH), np.uint32),
        np.zeros(NUMBERS, np.uint64),
        np.empty((NUMBERS, capacity), np.float32),
        np.zeros(capacity + max(capacity, LEAST_HISTORY), LABEL),
        np.zeros(lists, POSTINGS),
        np.zeros(lists, np.uint8),
        np.empty(LEAST_ARENA, np.int32),
        np.zeros(5, np.int64),
        np.zeros(capacity, np.float32),
    )


@inner
def list_of(lists: Records, term: np.uint32) -> Any:
    return lists[np.uint64(term & (len(lists) - 1))]


@inlined
def print_of(index: Index, term: np.uint32) -> np.uint64:
    return np.uint64(term & (len(index.prints) - 1))


@inner
def earlier(index: Index, place: int) -> int:
    """Where in `labels` the label before the one at `place` is, or -1 if none is remembered."""
    serial, ring = index.labels[place]["earlier"], len(index.labels) - len(index.cases)
    if serial == 0 or serial <= index.counts[SUPERSEDED] - ring:
        return -1
    return int(len(index.cases) + serial % ring)


@inlined
def post(index: Index, term: np.uint32, slot: int) -> None:
    """Append to a list. A full one first moves to the free end of the arena, with more room."""
    postings, arena = list_of(index.lists, term), index.arena
    if postings["start"] + postings["size"] == postings["end"]:
        start = index.counts[FILLED]
        for at in range(postings["size"]):
            arena[start + at] = arena[postings["start"] + at]
        postings["start"] = start
        postings["end"] = index.counts[FILLED] = start + 2 * postings["size"] + 1
    arena[postings["start"] + postings["size"]] = slot
    postings["size"] += 1


@inlined
def unpost(index: Index, term: np.uint32, slot: int) -> None:
    """Take a slot out of a list, searching from both ends and closing up from the nearer."""
    postings, arena = list_of(index.lists, term), index.arena
    first, last = postings["start"], postings["start"] + postings["size"] - 1
    depth = 0
    while arena[first + depth] != slot and arena[last - depth] != slot:
        depth += 1
    if arena[first + depth] == slot:
        for at in range(first + depth, first, -1):
            arena[at] = arena[at - 1]
        postings["start"] += 1
    else:
        for at in range(last - depth, last):
            arena[at] = arena[at + 1]
    postings["size"] -= 1


@inlined
def fetch_lists(lists: Records, terms: NDArray[np.uint32], size: int) -> None:
    for at in range(size):
        prefetch(lists, terms[at] & (len(lists) - 1))


@inner
def room_needed(index: Index, terms: NDArray[np.uint32], size: int) -> int:
    """The most of the arena that posting these terms can take."""
    room = 0
    for at in range(size):
        postings = list_of(index.lists, terms[at])
        prefetch(index.arena, postings["start"] + postings["size"])
        room += 2 * (int(postings["size"]) + WIDTH)
    return room


@lean_kernel
def file_all(index: Index, slots: NDArray[np.int64]) -> None:
    """Lay out empty lists with a quarter to spare, then post the slots in order."""
    for slot in slots:
        for at in range(index.sizes[slot]):
            list_of(index.lists, index.terms[slot, at])["size"] += 1
    filled = 0
    for postings in index.lists:
        if postings["size"]:
            postings["start"] = filled
            filled += postings["size"] + postings["size"] // 4
            postings["end"], postings["size"] = filled, 0
    index.counts[FILLED] = filled
    for slot in slots:
        for at in range(index.sizes[slot]):
            post(index, index.terms[slot, at], slot)


def refiled(index: Index, room: int = 0) -> Index:
    """The same cases with tidy lists, and at least `room` free in the arena."""
    slots = np.flatnonzero(index.sizes)
    arena = np.empty(5 * int(index.sizes.sum()) // 2 + room + LEAST_ARENA, np.int32)
    index = index._replace(lists=np.zeros(len(index.lists), POSTINGS), arena=arena)
    file_all(index, slots[np.argsort(index.cases["born"][slots])])
    return index


def spread(index: Index, count: int) -> list[int]:
    """Up to `count` slots in use, evenly spaced."""
    used = int(min(index.counts[BORN], len(index.cases)))
    slots = np.arange(min(count, used)) * used // max(1, min(count, used))
    return list(slots[index.sizes[slots] > 0].tolist())


def index_state(index: Index) -> State:
    capacity, slots = len(index.cases), np.flatnonzero(index.sizes)
    sizes = index.sizes[slots]
    return {
        "capacity": np.array([capacity]),
        "slots": slots,
        "cases": index.cases[slots],
        "sizes": sizes,
        "terms": index.terms[slots][np.arange(WIDTH, dtype=np.uint8) < sizes[:, None]],
        "names": index.names.copy(),
        "numbers": index.numbers[: np.count_nonzero(index.names), slots],
        "latest": index.labels[slots],
        "superseded": index.labels[capacity : capacity + index.counts[SUPERSEDED] + 1].copy(),
        "counts": index.counts[:FILLED].copy(),
    }


def restored_index(state: Mapping[str, NDArray[Any]], capacity: int) -> Index:
    """Under another capacity, the newest cases that fit are kept, with their latest labels."""
    index, slots, sizes = empty_index(capacity), state["slots"], state["sizes"]
    terms = np.zeros((len(slots), WIDTH), np.uint32)
    terms[np.arange(WIDTH, dtype=np.uint8) < sizes[:, None]] = state["terms"]
    index.counts[:FILLED] = state["counts"]
    kept = np.argsort(state["cases"]["born"])[-capacity:]
    resized = state["capacity"][0] != capacity
    slots = np.arange(len(kept)) if resized else slots[kept]
    index.cases[slots], index.labels[slots] = state["cases"][kept], state["latest"][kept]
    index.sizes[slots], index.terms[slots] = sizes[kept], terms[kept]
    index.names[:] = state["names"]
    index.numbers[: len(state["numbers"]), slots] = state["numbers"][:, kept]
    if resized:
        index.labels["earlier"][slots] = 0
        index.counts[[HAND, LIVE, SUPERSEDED]] = len(kept) % capacity, len(kept), 0
    else:
        index.labels[capacity : capacity + len(state["superseded"])] = state["superseded"]
    np.add.at(index.prints, terms[kept, 0] & len(index.prints) - 1, np.uint8(1))
    return refiled(index)
