"""Retrieve: find the stored cases most like a message."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from metasift.cbr.index import LIVE, Index, Records, list_of
from metasift.cbr.terms import FIRST_WORD, LANES, WIDTH, Terms
from metasift.jit import inner, lean_kernel

NEWEST = 3  # cases looked at under each sketch
LEAST_AGREEMENT = 7  # of the signature's 16 parts; below this two messages are not compared
NIBBLES = np.uint64(0x1111111111111111)
LOGS = np.log(np.arange(1024) + 0.5)


class Search(NamedTuple):
    """Working space. Its sizes set the work of one retrieval."""

    touched: NDArray[np.int32]  # as long as the postings that may be read
    order: NDArray[np.int32]  # the query's terms, rarest first
    slots: NDArray[np.int32]  # the shortlist, best first
    scores: NDArray[np.float32]
    by_rarity: bool  # else all terms weigh the same


def make_search(postings: int, shortlist: int, by_rarity: bool = True) -> Search:
    return Search(
        np.empty(postings + 1, np.int32),
        np.empty(WIDTH, np.int32),
        np.empty(shortlist, np.int32),
        np.empty(shortlist, np.float32),
        by_rarity,
    )


def shortlist(index: Index, query: Terms, row: int, search: Search) -> list[int]:
    """The slots of near cases, best first; an identical one is always among them."""
    slots = search.slots[: retrieve(index, query, row, search)].tolist()
    same = identical(index, query, row)
    return list(slots if same < 0 or same in slots else [same, *slots])


@lean_kernel
def retrieve(index: Index, query: Terms, row: int, search: Search) -> int:
    """Put the nearest cases by idf-weighted cosine in `search`, and return how many there are.

    Posting lists are read rarest first until the budget is spent. The cases that scored most
    on the way are then compared in full.
    """
    terms, size = query.terms[row], int(query.sizes[row])
    top = math.log(index.counts[LIVE] + 1.5) * search.by_rarity
    touched = accumulate(index, terms, size, top, search)
    found = 0
    for at in range(touched):
        slot = search.touched[at]
        score = index.partial[slot] ** 2 / (index.sizes[slot] - FIRST_WORD)
        index.partial[slot] = 0
        if found < len(search.slots) or score > search.scores[found - 1]:
            found = admit(search.slots, search.scores, found, slot, score)
    mark(index.lists, terms, size, np.uint32(1))
    own = overlap(index.lists, terms, size, top)[0]
    for at in range(found):
        slot = search.slots[at]
        shared, other = overlap(index.lists, index.terms[slot], int(index.sizes[slot]), top)
        admit(search.slots, search.scores, at, slot, shared / math.sqrt(own * other))
    mark(index.lists, terms, size, np.uint32(0))
    return found


@inner
def accumulate(
    index: Index, terms: NDArray[np.uint32], size: int, top: float, search: Search
) -> int:
    """Add idf^2 to each case that shares a term; of a list cut short, the newest cases count."""
    lists, order, partial = index.lists, search.order, index.partial
    for count in range(size - FIRST_WORD):
        rarity = list_of(lists, terms[FIRST_WORD + count])["size"]
        place = count
        while place and list_of(lists, terms[order[place - 1]])["size"] > rarity:
            order[place] = order[place - 1]
            place -= 1
        order[place] = FIRST_WORD + count
    touched, budget = 0, len(search.touched) - 1
    for at in range(size - FIRST_WORD):
        postings = list_of(lists, terms[order[at]])
        weight, read = squared_idf(postings["size"], top), min(budget, postings["size"])
        last = postings["start"] + postings["size"] - 1
        for back in range(read):
            slot = np.uint32(index.arena[np.uint64(last - back)])
            search.touched[np.uint64(touched)] = slot
            touched += partial[slot] == 0
            partial[slot] += weight
        budget -= read
    return touched


@inner
def squared_idf(holders: np.int32, top: float) -> float:
    """idf = top - ln(holders + 0.5), where top is ln(cases + 1.5), or 0 for even weights."""
    log = LOGS[holders] if holders < len(LOGS) else math.log(holders + 0.5)
    return float(max(top - log, 0.01) ** 2)


@inner
def admit(
    slots: NDArray[np.int32], scores: NDArray[np.float32], size: int, slot: np.int32, score: float
) -> int:
    """Insert into a list sorted by falling score, dropping its last entry if it is full."""
    place = min(size, len(slots) - 1)
    while place and scores[place - 1] < np.float32(score):
        slots[place], scores[place] = slots[place - 1], scores[place - 1]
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
    postings = list_of(index.lists, query.terms[row, 0])
    for at in range(postings["start"], postings["start"] + postings["size"]):
        if index.cases[index.arena[at]]["fingerprint"] == query.fingerprints[row]:
            return int(index.arena[at])
    return -1


@inner
def near_identical(index: Index, query: Terms, row: int, regime: int) -> tuple[int, float]:
    """A slot from this regime that shares a sketch, or -1, and its Jaccard similarity.

    Only two are compared in full: the newest, which wins a tie, and the likeliest by signature.
    """
    newest, born, likeliest, most = -1, -1, -1, 0
    for band in range(1, FIRST_WORD):
        postings = list_of(index.lists, query.terms[row, band])
        end = postings["start"] + postings["size"]
        for at in range(max(postings["start"], end - NEWEST), end):
            slot = int(index.arena[np.uint64(at)])
            case = index.cases[np.uint64(slot)]
            agreed = agreement(case["signature"], query.signatures[row])
            if agreed >= LEAST_AGREEMENT and index.labels[slot]["regime"] == regime:
                if case["born"] > born:
                    newest, born = slot, case["born"]
                if agreed > most:
                    likeliest, most = slot, agreed
    if newest < 0:
        return -1, 0.0
    first = jaccard(index, newest, query, row)
    second = jaccard(index, likeliest, query, row) if likeliest != newest else first
    return (newest, first) if first >= second else (likeliest, second)


@inner
def agreement(first: np.uint64, second: np.uint64) -> int:
    """How many of two signatures' four-bit parts are equal; 15 stands for all."""
    differ = first ^ second
    differ |= differ >> np.uint64(2)
    same = ~(differ | differ >> np.uint64(1)) & NIBBLES
    return LANES - 1 if same == NIBBLES else int(same * NIBBLES >> np.uint64(60))


@inner
def jaccard(index: Index, slot: int, query: Terms, row: int) -> float:
    """Terms in both / terms in either."""
    ours, size = query.terms[row], query.sizes[row]
    theirs, other = index.terms[slot], np.int32(index.sizes[slot])
    shared = 0
    for at in range(FIRST_WORD, size):
        term, found = ours[at], False
        for place in range(WIDTH):  # a fixed length lets the compiler compare many at once
            found |= (theirs[place] == term) & (place < other)
        shared += found
    return float(shared / max(1, size + other - 2 * FIRST_WORD - shared))
