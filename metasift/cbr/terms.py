"""What the index knows of a message: its fingerprint, its attributes and its words."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from metasift.jit import inlined, lean_kernel
from metasift.messages.features import LEAD, WORD, Features
from metasift.messages.hashing import HALF, mix

FIRST_WORD = 1  # a row of terms: one for the fingerprint, then attributes and words
WIDTH = 64
ATTRIBUTES_END = WIDTH - 16  # leaves room for words
OPENING = 24  # the first words are always kept; a long text's later ones are sampled by hash
GRAINS = (32, 8, 2)  # widths of a number's buckets, in 64ths of a doubling


class Terms(NamedTuple):
    """Per row; the last three are those of `Attributes`."""

    terms: NDArray[np.uint32]  # (rows, WIDTH)
    sizes: NDArray[np.int32]
    fingerprints: NDArray[np.uint64]
    starts: NDArray[np.int64]
    names: NDArray[np.uint64]
    numbers: NDArray[np.float64]


@inlined
def pick_attributes(features: Features, row: int, out: NDArray[np.uint32]) -> int:
    """The attributes' tokens, and each number's size on further grids, shifted by half a cell."""
    size = min(FIRST_WORD + features.bounds[row, WORD], ATTRIBUTES_END)
    for at in range(size - FIRST_WORD):
        out[FIRST_WORD + at] = features.tokens[features.starts[row] + at]
    starts, names, _, numbers = features.attributes
    for entry in range(starts[row], starts[row + 1]):
        number = numbers[entry]
        if abs(number) > 4 or number > np.floor(number):
            place = int(64 * math.log2(abs(number)) + 80_000)
            for grain in GRAINS:
                bucket = ((place + grain // 2) // grain * 64 + grain) * 2 + (number < 0)
                out[size] = mix(names[entry], np.uint64(bucket)) >> HALF
                size += size < ATTRIBUTES_END
    return size


@inlined
def pick_words(features: Features, row: int, out: NDArray[np.uint32], size: int) -> int:
    """The words that fit. Sampling by hash makes similar long texts keep the same ones."""
    first = features.starts[row]
    begin, stop = first + features.bounds[row, WORD], first + features.bounds[row, LEAD]
    room = WIDTH - size
    opening = stop - begin if stop - begin <= room else min(OPENING, room // 2)
    for at in range(opening):
        out[np.uint64(size + at)] = features.tokens[np.uint64(begin + at)]
    size += opening
    for at in range(begin + opening, stop):
        chosen = features.tokens[at] * (stop - begin - opening) >> 32 < room - opening
        if chosen and size < WIDTH:
            out[size] = features.tokens[at]
            size += 1
    return int(size)


@lean_kernel
def fill_terms(features: Features, out: Terms) -> None:
    for row in range(len(out.sizes)):
        terms = out.terms[row]
        terms[0] = out.fingerprints[row] >> HALF
        out.sizes[row] = pick_words(features, row, terms, pick_attributes(features, row, terms))


def terms_of(features: Features) -> Terms:
    rows = len(features.fingerprints)
    terms, sizes = np.empty((rows, WIDTH), np.uint32), np.empty(rows, np.int32)
    starts, names, _, numbers = features.attributes
    out = Terms(terms, sizes, features.fingerprints, starts, names, numbers)
    fill_terms(features, out)
    return out
