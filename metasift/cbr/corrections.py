"""The latest corrections, found again from near-identical messages by min-hashing (Broder 1997)."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from metasift.cbr.index import Records
from metasift.cbr.terms import FIRST_WORD, WIDTH, Terms
from metasift.jit import inlined, inner, prefetch, wide
from metasift.messages.hashing import GOLDEN, HALF

KEPT = 4096
SKETCHES = 6  # of each message
BUCKETS, NEWEST = 2**14, 4  # and the corrections that one of them lists
MARKS = 2**14
AKIN_FROM = 0.55  # Jaccard similarity
# `doubts` counts the reasons not to use a correction: its retraction, and disputes that it lost.
CORRECTION = np.dtype(
    [
        ("key", "i8"),
        ("outline", "u8"),
        ("label", "i4"),
        ("regime", "i4"),
        ("size", "i4"),
        ("doubts", "i4"),
    ]
)


class Corrections(NamedTuple):
    """A ring, addressed by serial number, and lists of the newest under each sketch."""

    kept: Records
    terms: NDArray[np.uint16]  # modulo MARKS
    # By the low bits of a sketch: its high bits, plus the place in the ring. An entry that has
    # outlived its correction only makes the next one in that place a candidate.
    buckets: NDArray[np.uint32]
    serial: NDArray[np.int64]  # of the newest
    found: NDArray[np.int64]  # working space: places in the ring
    marks: NDArray[np.uint8]  # likewise: 1 for each term of the message in hand


class Sketches(NamedTuple):
    """Per row."""

    pairs: NDArray[np.uint32]  # (rows, SKETCHES)
    outlines: NDArray[np.uint64]  # a bit for the low six bits of each term


def no_corrections() -> Corrections:
    return Corrections(
        np.zeros(KEPT, CORRECTION),
        np.zeros((KEPT, WIDTH), np.uint16),
        np.zeros((BUCKETS, NEWEST), np.uint32),
        np.zeros(1, np.int64),
        np.zeros(SKETCHES * NEWEST + 1, np.int64),
        np.zeros(MARKS, np.uint8),
    )


def blank_sketches(rows: int) -> Sketches:
    return Sketches(np.empty((rows, SKETCHES), np.uint32), np.empty(rows, np.uint64))


@inlined
def sketch(query: Terms, row: int, out: Sketches) -> None:
    """Hash each pair among the four lowest terms. Changing two words leaves one pair intact."""
    terms, pairs, outline = query.terms[row], out.pairs[row], np.uint64(0)
    first = second = third = fourth = 2**32
    for at in range(FIRST_WORD, query.sizes[row]):
        term = wide(terms[np.uint64(at)])
        fourth = min(fourth, max(third, term))
        third = min(third, max(second, term))
        second = min(second, max(first, term))
        first = min(first, term)
        outline |= np.uint64(1) << np.uint64(term & 63)
    pairs[0], pairs[1], pairs[2] = pair(first, second), pair(first, third), pair(first, fourth)
    pairs[3], pairs[4], pairs[5] = pair(second, third), pair(second, fourth), pair(third, fourth)
    out.outlines[row] = outline


@inlined
def pair(lower: int, higher: int) -> np.uint64:
    return (np.uint64(lower) * GOLDEN + np.uint64(higher)) * GOLDEN >> HALF


@inlined
def fetch_buckets(book: Corrections, pairs: NDArray[np.uint32]) -> None:
    for number in range(SKETCHES):
        prefetch(book.buckets, pairs[number] % BUCKETS * NEWEST)


@inlined
def remember(
    book: Corrections, query: Terms, sketches: Sketches, row: int, key: int, label: int, regime: int
) -> None:
    book.serial[0] += 1
    slot = book.serial[0] % KEPT
    kept = book.kept[slot]
    kept["key"], kept["label"], kept["regime"] = key, label, regime
    kept["size"], kept["doubts"], kept["outline"] = query.sizes[row], 0, sketches.outlines[row]
    for at in range(query.sizes[row]):
        book.terms[slot, at] = query.terms[row, at] % MARKS
    for part in sketches.pairs[row]:
        bucket = book.buckets[part % BUCKETS]
        for place in range(NEWEST - 1, 0, -1):
            bucket[place] = bucket[place - 1]
        bucket[0] = part // KEPT * KEPT + slot


@inner
def doubt(book: Corrections, key: int, amount: int) -> None:
    """Count a reason against the latest correction of this key, or take one back."""
    for back in range(KEPT):
        kept = book.kept[(book.serial[0] - back) % KEPT]
        if kept["key"] == key:
            kept["doubts"] += amount
            return


@inlined
def bits_in(value: np.uint64) -> int:
    count = 0
    while value:
        value, count = value & value - np.uint64(1), count + 1
    return count


@inlined
def akin(book: Corrections, query: Terms, sketches: Sketches, row: int, regime: int) -> int:
    """List in `book.found` the regime's corrections that may be akin, and return how many.

    They share a sketch, and their outlines differ in no more bits than their terms may.
    """
    listed, count = np.uint64(0), 0
    for number in range(SKETCHES):
        part = sketches.pairs[row, number]
        for place in range(NEWEST):
            entry = book.buckets[part % np.uint32(BUCKETS), place]
            book.found[listed] = entry % KEPT
            listed += np.uint64(entry ^ part < KEPT)
    for slot in book.found[:listed]:
        kept = book.kept[np.uint64(slot)]
        unshared = bits_in(kept["outline"] ^ sketches.outlines[row])
        near = (1 + AKIN_FROM) * unshared <= (1 - AKIN_FROM) * (kept["size"] + query.sizes[row])
        if near and kept["regime"] == regime and kept["doubts"] <= 0:
            book.found[count] = slot
            count += count == 0 or book.found[count - 1] != slot
    return count


@inlined
def most_alike(book: Corrections, query: Terms, row: int, count: int) -> tuple[int, float]:
    """The most similar of the corrections found; the newer wins a tie."""
    mark(book.marks, query, row, True)
    best, likeness, youngest = 0, 0.0, KEPT
    for slot in book.found[:count]:
        alike, age = jaccard(book, slot, query.sizes[row]), (book.serial[0] - slot) % KEPT
        if alike > likeness or (alike == likeness and age < youngest):
            best, likeness, youngest = slot, alike, age
    mark(book.marks, query, row, False)
    return best, likeness


@inlined
def mark(marks: NDArray[np.uint8], query: Terms, row: int, present: bool) -> None:
    terms = query.terms[row]
    for at in range(FIRST_WORD, query.sizes[row]):
        marks[np.uint64(terms[np.uint64(at)] & MARKS - 1)] = present


@inlined
def jaccard(book: Corrections, slot: int, marked: int) -> float:
    """Terms in both / terms in either."""
    terms, size, shared = book.terms[slot], book.kept[slot]["size"], 0
    for at in range(FIRST_WORD, size):
        shared += book.marks[terms[np.uint64(at)]]
    return float(shared / max(1, marked + size - 2 * FIRST_WORD - shared))
