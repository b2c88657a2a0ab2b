"""What a class's name says: a message that uses its words is likelier to belong to it.

A class scores the share of its name's stems that the message opens with. Labels say it better,
so the score fades to nothing over the class's first ENOUGH labels.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from metasift.jit import inlined, lean_kernel
from metasift.messages.hashing import GOLDEN
from metasift.messages.words import Words, character_traits, split_words, stir, traits_of
from metasift.metanet.tape import DECIDE, LEARN, State, Tape

JOINTS = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])")
STEM_LETTERS, OPENING_WORDS, ENOUGH = 5, 64, 600
BUCKET_BITS = 10


class Stems(NamedTuple):
    """An entry for each stem of each name, in the order of their hashes."""

    hashes: NDArray[np.uint64]
    labels: NDArray[np.int64]
    shares: NDArray[np.float64]  # of its name
    starts: NDArray[np.int64]  # of the entries whose hashes have the same first BUCKET_BITS


def words_of(name: str) -> str:
    """A class's name as a phrase: `card_not-working` and `cardNotWorking` have three words."""
    return JOINTS.sub(" ", name).strip() or name


@inlined
def stem_of(words: Words, word: int, traits: NDArray[np.uint32]) -> np.uint64:
    value, begin = np.uint64(0), words.begins[word]
    for at in range(begin, min(words.ends[word], begin + STEM_LETTERS)):
        value = stir(value, traits_of(words.codes[at], traits))
    return value * GOLDEN


@lean_kernel
def hash_stems(words: Words, traits: NDArray[np.uint32], out: NDArray[np.uint64]) -> None:
    for word in range(len(out)):
        out[word] = stem_of(words, word, traits)


def stems_of(classes: Sequence[str]) -> Stems:
    """One ASCII character is no stem: `a` and `1` name a class, but do not describe it."""
    words = split_words(list(map(words_of, classes)))
    hashes, labels = np.empty_like(words.hashes), np.arange(len(classes))
    hash_stems(words, character_traits(), hashes)
    telling = (words.ends - words.begins > 1) | (words.codes[words.begins] > 127)
    hashes, labels = hashes[telling], labels.repeat(np.diff(words.starts))[telling]
    order = hashes.argsort(kind="stable")
    buckets = (hashes[order] >> np.uint64(64 - BUCKET_BITS)).astype(np.int64)
    starts = buckets.searchsorted(np.arange((1 << BUCKET_BITS) + 1))
    return Stems(hashes[order], labels[order], 1 / np.bincount(labels)[labels[order]], starts)


@lean_kernel
def may_speak(labels: NDArray[np.int64], counts: NDArray[np.int64], ops: NDArray[np.int8]) -> bool:
    """Whether any of these classes could have under ENOUGH labels, after these retractions."""
    fewest, retractions = 2**62, 0
    for label in labels:
        fewest = min(fewest, counts[label])
    for op in ops:
        retractions += op > LEARN
    return bool(fewest - retractions < ENOUGH)


@lean_kernel
def play(
    stems: Stems,
    counts: NDArray[np.int64],
    ops: NDArray[np.int8],
    rows: NDArray[np.int32],
    labels: NDArray[np.int32],
    words: Words,
    traits: NDArray[np.uint32],
    met: NDArray[np.int64],
    out: NDArray[np.float32],
) -> None:
    """`met` has, for each entry, the last step whose message had that stem. `out` may be empty."""
    for step in range(len(ops)):
        row, first = rows[step], words.starts[rows[step]]
        if ops[step] != DECIDE:
            counts[labels[step]] = max(0, counts[labels[step]] + (1 if ops[step] == LEARN else -1))
        if ops[step] != DECIDE or not len(out):
            continue
        for word in range(first, min(words.starts[row + 1], first + OPENING_WORDS)):
            stem = stem_of(words, word, traits)
            bucket = stem >> np.uint64(64 - BUCKET_BITS)
            for entry in range(stems.starts[bucket], stems.starts[bucket + np.uint64(1)]):
                if stems.hashes[entry] == stem and met[entry] != step:
                    met[entry], label = step, stems.labels[entry]
                    out[row, 0, label] += stems.shares[entry] * max(0, 1 - counts[label] / ENOUGH)


class ClassNames:
    columns = ("class name",)

    def __init__(self, classes: int) -> None:
        self._counts = np.zeros(classes, np.int64)  # labels in force
        self._classes: list[str] = []
        self._stems: Stems | None = None

    def run(self, tape: Tape) -> NDArray[np.float32] | None:
        if self._stems is None or self._classes != tape.classes:
            self._classes, self._stems = list(tape.classes), stems_of(tape.classes)
        stems, counts = self._stems, self._counts
        heard = may_speak(stems.labels, counts, tape.ops)
        out = np.zeros((len(tape.keys) * heard, 1, len(tape.classes)), np.float32)
        words, met = tape.features.words, np.full(len(stems.labels), -1)
        play(stems, counts, tape.ops, tape.rows, tape.labels, words, character_traits(), met, out)
        return out if heard else None

    def state(self) -> State:
        return {"counts": np.trim_zeros(self._counts, "b").copy()}

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        self._counts[:] = 0
        self._counts[: len(state["counts"])] = state["counts"]
