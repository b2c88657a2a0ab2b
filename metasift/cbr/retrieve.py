"""Retrieve: find the stored cases most like a message."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from metasift.cbr.index import LIVE, Index, Records, list_of, print_of
from metasift.cbr.terms import FIRST_WORD, WIDTH, Terms
from metasift.jit import inner, lean_kernel, prefetch

LOGS = np.log(np.arange(1024) + 0.5)


class Search(NamedTuple):
    """Working space. Its sizes set the work of one retrieval."""

    touched: NDArray[np.int32]  # as long as the postings that may be read
    rarities: NDArray[np.int32]  # per term of the query
    order: NDArray[np.int32]  # the query's terms, rarest first
    slots: NDArray[np.int32]  # the shortlist, best first
    scores: NDArray[np.float32]
    by_rarity: bool  # else all terms weigh the same


def make_search(postings: int, shortlist: int, by_rarity: bool = True) -> Search:
    touched, rarities, order, slots = (
        np.zeros(size, np.int32) for size in (postings + 1, WIDTH, WIDTH, shortlist)
    )
    return Search(touched, rarities, order, slots, np.empty(shortlist, np.float32), by_rarity)


def shortlist(index: Index, query: Terms, row: int, search: Search) -> list[int]:
    """The slots of near cases, by exact cosine; an identical one is always among them."""
    slots = search.slots[: refine(index, query, row, search)].tolist()
    same = identical(index, query, row)
    return list(slots if same < 0 or same in slots else [same, *slots])


def met(index: Index, search: Search) -> NDArray[np.int32]:
    """Every case that the only retrieval with `search` came across."""
    slots = np.unique(search.touched)
    return slots[index.sizes[slots] > 0]


@inner
def retrieve(index: Index, query: Terms, row: int, search: Search) -> int:
    """Put the nearest cases in `search`, and return how many there are.

    Posting lists are read rarest first until the budget is spent. The score estimates the
    idf-weighted cosine, by taking a case's terms to be as rare on average as the query's.
    """
    terms, size = query.terms[row], int(query.sizes[row])
    top = highest_idf(index, search)
    own = order_terms(index, terms, size, top, search)
    found = 0
    for at in range(accumulate(index, terms, size, top, search)):
        slot = np.uint32(search.touched[at])
        score = index.partial[slot] ** 2 / np.float32(index.sizes[slot] - FIRST_WORD)
        index.partial[slot] = 0
        if found < len(search.slots) or score > search.scores[np.uint64(found - 1)]:
            found = admit(search.slots, search.scores, found, slot, score)
    for at in range(found):
        search.scores[at] = min(1.0, math.sqrt(search.scores[at] * (size - FIRST_WORD)) / own)
    return found


@inner
def order_terms(
    index: Index, terms: NDArray[np.uint32], size: int, top: float, search: Search
) -> float:
    """Sort the query's terms, by counting the rarer ones of each. Returns their sum of idf^2."""
    rarities, own = search.rarities, 0.0
    for at in range(WIDTH):
        rarities[at] = 2**31 - 1
    for at in range(FIRST_WORD, size):
        postings = list_of(index.lists, terms[at])
        prefetch(index.arena, postings["start"] + postings["size"] - 1)
        rarities[at] = min(postings["size"], 2**24) * WIDTH + at
        own += squared_idf(postings["size"], top)
    for at in range(FIRST_WORD, size):
        rarer = np.int32(0)
        for other in range(WIDTH):
            rarer = np.int32(rarer + (rarities[other] < rarities[at]))
        search.order[np.uint32(rarer)] = at
    return own


@inner
def accumulate(
    index: Index, terms: NDArray[np.uint32], size: int, top: float, search: Search
) -> int:
    """Add idf^2 to each case that shares a term; of a list cut short, the newest cases count."""
    touched, budget = 0, len(search.touched) - 1
    for at in range(size - FIRST_WORD):
        if not budget:
            break
        postings = list_of(index.lists, terms[search.order[at]])
        weight, read = np.float32(squared_idf(postings["size"], top)), min(budget, postings["size"])
        last = postings["start"] + postings["size"] - 1
        for back in range(read):
            slot = np.uint32(index.arena[np.uint64(last - back)])
            search.touched[np.uint64(touched)] = slot
            touched += index.partial[slot] == 0
            index.partial[slot] += weight
        budget -= read
    return touched


@lean_kernel
def refine(index: Index, query: Terms, row: int, search: Search) -> int:
    """`retrieve`, then sort its cases by their exact cosine."""
    found, top = retrieve(index, query, row, search), highest_idf(index, search)
    terms, size = query.terms[row], int(query.sizes[row])
    mark(index.lists, terms, size, np.uint32(1))
    own = overlap(index.lists, terms, size, top)[0]
    for at in range(found):
        slot = np.uint32(search.slots[at])
        shared, other = overlap(index.lists, index.terms[slot], int(index.sizes[slot]), top)
        admit(search.slots, search.scores, at, slot, np.float32(shared / math.sqrt(own * other)))
    mark(index.lists, terms, size, np.uint32(0))
    return found


@inner
def highest_idf(index: Index, search: Search) -> float:
    return math.log(index.counts[LIVE] + 1.5) * search.by_rarity


@inner
def squared_idf(holders: np.int32, top: float) -> float:
    """idf = top - ln(holders + 0.5), where top is ln(cases + 1.5), or 0 for even weights."""
    log = LOGS[holders] if holders < len(LOGS) else math.log(holders + 0.5)
    return float(max(top - log, 0.01) ** 2)


@inner
def admit(
    slots: NDArray[np.int32],
    scores: NDArray[np.float32],
    size: int,
    slot: np.uint32,
    score: np.float32,
) -> int:
    """Insert into a list sorted by falling score, dropping its last entry if it is full."""
    place = min(size, len(slots) - 1)
    while place and scores[np.uint64(place - 1)] < score:
        to, before = np.uint64(place), np.uint64(place - 1)
        slots[to], scores[to] = slots[before], scores[before]
        place -= 1
    slots[place], scores[place] = slot, score
    return min(size + 1, len(slots))


@inner
def mark(lists: Records, terms: NDArray[np.uint32], size: int, on: np.uint32) -> None:
    for at in range(FIRST_WORD, size):
        list_of(lists, terms[at])["mark"] = (terms[at] | 1) * on


@inner
def overlap(
    lists: Records, terms: NDArray[np.uint32], size: int, top: float
) -> tuple[float, float]:
    """The sum of idf^2 over the marked terms, and over all."""
    shared = whole = 0.0
    for at in range(FIRST_WORD, size):
        postings = list_of(lists, terms[at])
        weight = squared_idf(postings["size"], top)
        shared += weight * (postings["mark"] == terms[at] | 1)
        whole += weight
    return shared, whole


@lean_kernel
def identical(index: Index, query: Terms, row: int) -> int:
    """The slot of the case with the same text and attributes, or -1."""
    if not index.prints[print_of(index, query.terms[row, 0])]:  # small enough to stay in the cache
        return -1
    postings = list_of(index.lists, query.terms[row, 0])
    for at in range(postings["start"], postings["start"] + postings["size"]):
        if index.cases[index.arena[at]]["fingerprint"] == query.fingerprints[row]:
            return int(index.arena[at])
    return -1
