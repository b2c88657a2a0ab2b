"""What the index knows of a message: a few sketches of the whole, and its words and attributes."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from metasift.jit import inner, lean_kernel
from metasift.messages.features import ATTRIBUTE, NUMBER, WORD, Features
from metasift.messages.hashing import HALF, mix

BANDS = 6  # MinHash sketches; messages with Jaccard similarity J share each with chance J^2
FIRST_WORD = 1 + BANDS  # a row of terms: the fingerprint's, the bands', then words and attributes
WIDTH = 64
ATTRIBUTES_END = WIDTH - 16  # leaves room for words
OPENING = 24  # the first words are always kept; a long text's later ones are sampled by hash
GRAINS = (32, 8, 2)  # widths of a number's buckets, in 64ths of a doubling
LANES = 16
MULTIPLIERS = np.random.RandomState(1).randint(0, 2**31, LANES).astype(np.uint32) * 2 + 1


class Terms(NamedTuple):
    """Per row. Sketches are odd and other terms even, so they never share a posting list."""

    terms: NDArray[np.uint32]  # (rows, WIDTH)
    sizes: NDArray[np.int32]
    signatures: NDArray[np.uint64]  # four bits of each of the 16 MinHash values
    fingerprints: NDArray[np.uint64]


@inner
def pick_attributes(features: Features, row: int, out: NDArray[np.uint32]) -> int:
    """The attributes' tokens, and each number's size on further grids, shifted by half a cell."""
    size = FIRST_WORD
    for at in range(features.starts[row], features.starts[row + 1]):
        if features.kinds[at] not in (ATTRIBUTE, NUMBER) or size == ATTRIBUTES_END:
            break
        out[size] = features.tokens[at] << 1
        size += 1
    starts, names, _, numbers = features.attributes
    for entry in range(starts[row], starts[row + 1]):
        number = numbers[entry]
        if number % 1 > 0 or abs(number) > 4:
            place = int(64 * math.log2(abs(number)) + 80_000)
            for grain in GRAINS:
                bucket = ((place + grain // 2) // grain * 64 + grain) * 2 + (number < 0)
                out[size] = mix(names[entry], np.uint64(bucket)) >> HALF << np.uint64(1)
                size += size < ATTRIBUTES_END
    return size


@inner
def pick_words(features: Features, row: int, out: NDArray[np.uint32], size: int) -> int:
    """The words that fit. Sampling by hash makes similar long texts keep the same ones."""
    at, end = features.starts[row], features.starts[row + 1]
    while at < end and features.kinds[at] < WORD:
        at += 1
    stop = at
    while stop < end and features.kinds[stop] == WORD:
        stop += 1
    sampled = at + min(OPENING, (WIDTH - size) // 2)
    cut = ((WIDTH - size - (sampled - at)) << 32) // max(1, stop - sampled)
    while at < stop and size < WIDTH:
        out[size] = features.tokens[at] << 1
        size += at < sampled or features.tokens[at] < cut
        at += 1
    return size


@inner
def sketch(terms: NDArray[np.uint32], size: int, least: NDArray[np.uint32]) -> np.uint64:
    """Fill in the bands, each a pair of MinHash values (Broder 1997), and return the signature."""
    signature = np.uint64(0)
    for lane in range(LANES):
        lowest = np.uint32(0xFFFFFFFF)
        for at in range(FIRST_WORD, size):
            lowest = min(lowest, np.uint32(terms[np.uint64(at)] * MULTIPLIERS[lane]))
        least[lane] = lowest
        signature = signature << np.uint64(4) | np.uint64(lowest >> 8 & 15)
    for band in range(BANDS):
        terms[1 + band] = mix(np.uint64(least[band]), np.uint64(least[BANDS + band])) | np.uint64(1)
    return signature


@lean_kernel
def fill_terms(features: Features, out: Terms, least: NDArray[np.uint32]) -> None:
    for row in range(len(out.sizes)):
        terms = out.terms[row]
        terms[0] = out.fingerprints[row] >> HALF | np.uint64(1)
        out.sizes[row] = pick_words(features, row, terms, pick_attributes(features, row, terms))
        out.signatures[row] = sketch(terms, int(out.sizes[row]), least)


def terms_of(features: Features) -> Terms:
    rows = len(features.fingerprints)
    terms, sizes = np.empty((rows, WIDTH), np.uint32), np.empty(rows, np.int32)
    out = Terms(terms, sizes, np.empty(rows, np.uint64), features.fingerprints)
    fill_terms(features, out, np.empty(LANES, np.uint32))
    return out
