"""Hashes that are the same in every process and on every machine."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from metasift.jit import inlined, kernel, lean_kernel

GOLDEN = np.uint64(0x9E3779B97F4A7C15)
HALF = np.uint64(32)
# Stored traces and older link models hold unsalted hashes, under which "20" and "300" are alike.
SALT, UNSALTED = GOLDEN, np.uint64(0)


@kernel
def mix(first: np.uint64, second: np.uint64) -> np.uint64:
    """One well-spread 64-bit hash of two, by multiplying and folding. Their order matters."""
    value = (first * GOLDEN + second) * np.uint64(0xD6E8FEB86659FD93)
    value = (value ^ (value >> HALF)) * np.uint64(0xD6E8FEB86659FD93)
    return value ^ (value >> HALF)


def code_points(texts: Sequence[str]) -> tuple[NDArray[np.uint32], NDArray[np.int64]]:
    """The characters of all texts in one array, and where each text starts (and the last ends)."""
    codes = np.frombuffer("".join(texts).encode("utf-32-le", "surrogatepass"), np.uint32)
    return codes, np.fromiter(accumulate(map(len, texts), initial=0), np.int64, len(texts) + 1)


@inlined
def hash_span(codes: NDArray[np.uint32], begin: int, end: int, salt: np.uint64) -> np.uint64:
    """Two code points at a time."""
    value = np.uint64(end - begin) + salt * np.uint64(end - begin + 1)
    for at in range(begin, end - 1, 2):
        first, second = codes[np.uint64(at)], codes[np.uint64(at + 1)]
        value = (value ^ np.uint64(first) ^ (np.uint64(second) << HALF)) * GOLDEN
        value ^= value >> HALF
    return mix(value, np.uint64(codes[end - 1] if end > begin else 0))


@lean_kernel
def hash_spans(
    codes: NDArray[np.uint32], starts: NDArray[np.int64], salt: np.uint64, out: NDArray[np.uint64]
) -> None:
    for span in range(len(out)):
        out[span] = hash_span(codes, starts[span], starts[span + 1], salt)


def hash_texts(texts: Sequence[str], salt: np.uint64 = SALT) -> NDArray[np.uint64]:
    """A 64-bit hash of each text, exactly as it is written."""
    hashes = np.empty(len(texts), np.uint64)
    hash_spans(*code_points(texts), salt, hashes)
    return hashes
