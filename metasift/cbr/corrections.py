"""The latest corrections, found again from near-identical messages by min-hashing (Broder 1997)."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from metasift.cbr.index import Records
from metasift.cbr.terms import FIRST_WORD, WIDTH, Terms
from metasift.jit import inner
from metasift.messages.hashing import GOLDEN, HALF

KEPT = 4096
SKETCHES = 6  # of each message
BUCKET_BITS = 16
MARKS = 2**14
NEWEST = 3  # corrections looked at under each sketch
# `doubts` counts the reasons not to use a correction: its retraction, and disputes that it lost.
CORRECTION = np.dtype(
    [("key", "i8"), ("label", "i4"), ("regime", "i4"), ("size", "i4"), ("doubts", "i4")]
)


class Corrections(NamedTuple):
    """A ring, addressed by serial number. Those with the same sketch form a chain, newest first."""

    kept: Records
    terms: NDArray[np.uint16]  # modulo MARKS
    sketches: NDArray[np.uint32]  # by link: serial number * SKETCHES + the sketch's own number
    chains: NDArray[np.int64]  # by link: the next link, or 0
    buckets: NDArray[np.int64]  # by the high bits of a sketch: the first link
    tags: NDArray[np.uint16]  # by bucket: a bit for the low four bits of each sketch in its chain
    serial: NDArray[np.int64]  # of the newest
    sketch: NDArray[np.uint32]  # working space, like the two below
    found: NDArray[np.int64]  # serial numbers
    marks: NDArray[np.uint8]  # 1 for each term of the message in hand


def no_corrections() -> Corrections:
    return Corrections(
        np.zeros(KEPT, CORRECTION),
        np.zeros((KEPT, WIDTH), np.uint16),
        np.zeros(KEPT * SKETCHES, np.uint32),
        np.zeros(KEPT * SKETCHES, np.int64),
        np.zeros(2**BUCKET_BITS, np.int64),
        np.zeros(2**BUCKET_BITS, np.uint16),
        np.full(1, KEPT, np.int64),
        np.zeros(SKETCHES, np.uint32),
        np.zeros(SKETCHES * NEWEST, np.int64),
        np.zeros(MARKS, np.uint8),
    )


@inner
def sketch(query: Terms, row: int, out: NDArray[np.uint32]) -> None:
    """Hash each pair among the four lowest terms. Changing two words leaves one pair intact."""
    terms = query.terms[row]
    first = second = third = fourth = 2**32
    for at in range(FIRST_WORD, query.sizes[row]):
        term = int(terms[np.uint64(at)])
        fourth = min(fourth, max(third, term))
        third = min(third, max(second, term))
        second = min(second, max(first, term))
        first = min(first, term)
    out[0], out[1], out[2] = pair(first, second), pair(first, third), pair(first, fourth)
    out[3], out[4], out[5] = pair(second, third), pair(second, fourth), pair(third, fourth)


@inner
def pair(lower: int, higher: int) -> np.uint64:
    return (np.uint64(lower) * GOLDEN + np.uint64(higher)) * GOLDEN >> HALF


@inner
def remember(book: Corrections, query: Terms, row: int, key: int, label: int, regime: int) -> None:
    book.serial[0] += 1
    slot = book.serial[0] % KEPT
    kept = book.kept[slot]
    kept["key"], kept["label"], kept["regime"] = key, label, regime
    kept["size"], kept["doubts"] = query.sizes[row], 0
    for at in range(query.sizes[row]):
        book.terms[slot, at] = query.terms[row, at] % MARKS
    sketch(query, row, book.sketch)
    for number in range(SKETCHES):
        part, link = book.sketch[number], book.serial[0] * SKETCHES + number
        bucket, place = part >> 32 - BUCKET_BITS, link % (KEPT * SKETCHES)
        book.sketches[place], book.chains[place] = part, book.buckets[bucket]
        expired = book.buckets[bucket] // SKETCHES <= book.serial[0] - KEPT
        book.tags[bucket] = (0 if expired else book.tags[bucket]) | 1 << (part & 15)
        book.buckets[bucket] = link


@inner
def doubt(book: Corrections, key: int, amount: int) -> None:
    """Count a reason against the latest correction of this key, or take one back."""
    for back in range(KEPT):
        kept = book.kept[(book.serial[0] - back) % KEPT]
        if kept["key"] == key:
            kept["doubts"] += amount
            return


@inner
def akin(book: Corrections, query: Terms, row: int, regime: int) -> int:
    """List in `book.found` the regime's corrections that share a sketch, and return how many."""
    sketch(query, row, book.sketch)
    count = 0
    for part in book.sketch:
        if not book.tags[part >> 32 - BUCKET_BITS] >> (part & 15) & 1:
            continue
        link = int(book.buckets[part >> 32 - BUCKET_BITS])
        for _ in range(NEWEST):
            serial, place = link // SKETCHES, link % (KEPT * SKETCHES)
            if serial <= book.serial[0] - KEPT:
                break
            kept = book.kept[serial % KEPT]
            if book.sketches[place] == part and kept["regime"] == regime and kept["doubts"] <= 0:
                book.found[count] = serial
                count += count == 0 or book.found[count - 1] != serial
            link = int(book.chains[place])
    return count


@inner
def most_alike(book: Corrections, query: Terms, row: int, count: int) -> tuple[int, float]:
    """The most similar of the corrections found, or -1; the newer wins a tie."""
    mark(book.marks, query, row, True)
    best, likeness = 0, 0.0
    for at in range(count):
        serial = int(book.found[at])
        alike = jaccard(book, serial % KEPT, query.sizes[row])
        if alike > likeness or (alike == likeness and serial > best):
            best, likeness = serial, alike
    mark(book.marks, query, row, False)
    return (best % KEPT if best else -1), likeness


@inner
def mark(marks: NDArray[np.uint8], query: Terms, row: int, present: bool) -> None:
    terms = query.terms[row]
    for at in range(FIRST_WORD, query.sizes[row]):
        marks[np.uint64(terms[np.uint64(at)] & MARKS - 1)] = present


@inner
def jaccard(book: Corrections, slot: int, marked: int) -> float:
    """Terms in both / terms in either."""
    terms, size, shared = book.terms[slot], book.kept[slot]["size"], 0
    for at in range(FIRST_WORD, size):
        shared += book.marks[terms[np.uint64(at)]]
    return float(shared / max(1, marked + size - 2 * FIRST_WORD - shared))
