"""The latest labelled examples, kept so that their lessons can be rehearsed, moved or undone."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from metasift.jit import inner
from metasift.metanet.stream.relevance import LESSON, RIVALS
from metasift.metanet.stream.terms import GROUPS, Terms

EXAMPLES, TERMS = 1 << 13, 1 << 20
# A label of -1 marks an example that was retracted or forgotten.
EXAMPLE = np.dtype([("key", "i8"), ("start", "i8"), ("label", "i4"), ("regime", "i4")])
COUNTERS = np.dtype([("oldest", "i8"), ("next", "i8"), ("written", "i8"), ("rehearsed", "i8")])


class Memory(NamedTuple):
    """Rings: example number `n` is in place n % EXAMPLES, from `oldest` up to `next`."""

    examples: NDArray[Any]
    lessons: NDArray[Any]
    bounds: NDArray[np.int16]
    keys: NDArray[np.uint32]
    counters: NDArray[Any]


def blank_memory() -> Memory:
    return Memory(
        np.zeros(EXAMPLES, EXAMPLE),
        np.zeros((EXAMPLES, RIVALS), LESSON),
        np.zeros((EXAMPLES, GROUPS + 1), np.int16),
        np.zeros(TERMS, np.uint32),
        np.zeros(1, COUNTERS),
    )


@inner
def remember(memory: Memory, terms: Terms, key: int, label: int, regime: int) -> int:
    """Keep an example that has taught nothing yet, and return its place."""
    counters, count = memory.counters[0], terms.bounds[GROUPS]
    while counters["oldest"] < counters["next"] and (
        counters["next"] - counters["oldest"] >= EXAMPLES
        or counters["written"] + count - memory.examples[counters["oldest"] % EXAMPLES]["start"]
        > TERMS
    ):
        counters["oldest"] += 1
    place, start = counters["next"] % EXAMPLES, counters["written"]
    example = memory.examples[place]
    example["key"], example["start"], example["label"], example["regime"] = (
        key,
        start,
        label,
        regime,
    )
    for group in range(GROUPS + 1):
        memory.bounds[place, group] = terms.bounds[group]
    for term in range(count):
        memory.keys[(start + term) & (TERMS - 1)] = terms.keys[term]
    for rival in range(RIVALS):
        memory.lessons[place, rival]["item"] = -1
    counters["next"] += 1
    counters["written"] += count
    return int(place)


@inner
def recall(memory: Memory, place: int, terms: Terms) -> None:
    start = memory.examples[place]["start"]
    for group in range(GROUPS + 1):
        terms.bounds[group] = memory.bounds[place, group]
    for term in range(terms.bounds[GROUPS]):
        terms.keys[term] = memory.keys[(start + term) & (TERMS - 1)]


@inner
def number_of(memory: Memory, key: int, label: int) -> int:
    """The number of the example with that key and label, or -1."""
    counters = memory.counters[0]
    for number in range(counters["next"] - 1, counters["oldest"] - 1, -1):
        example = memory.examples[number % EXAMPLES]
        if example["key"] == key and example["label"] == label:
            return number
    return -1


@inner
def discard(memory: Memory, number: int) -> None:
    """Forget an example. The newest one also gives its place back."""
    counters, example = memory.counters[0], memory.examples[number % EXAMPLES]
    example["label"] = -1
    if number == counters["next"] - 1:
        counters["next"], counters["written"] = number, example["start"]
