"""The latest labelled examples, kept so that their lessons can be rehearsed, moved or undone."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from metasift.jit import inlined, inner
from metasift.metanet.stream.relevance import LESSON, RIVALS, blank_lesson
from metasift.metanet.stream.terms import GROUPS, MOST_TERMS, Terms

EXAMPLES, TERMS = 1 << 13, 1 << 20
# A label of -1 marks an example that was retracted or forgotten.
EXAMPLE = np.dtype(
    [
        ("key", "i8"),
        ("start", "i8"),
        ("label", "i4"),
        ("regime", "i4"),
        ("novelty", "f8"),
        ("scale", "f8"),  # its terms take the value x = scale * emphasis
    ]
)
FADE = 0.97
# `undoable` is `next` as the last label left it, or 0 once any label has been taken back.
COUNTERS = np.dtype(
    [(name, "i8") for name in ("oldest", "next", "written", "rehearsed", "undoable")]
)


class Memory(NamedTuple):
    """Rings: example number `n` is in place n % EXAMPLES, from `oldest` up to `next`."""

    examples: NDArray[Any]
    lessons: NDArray[Any]
    bounds: NDArray[np.int16]
    keys: NDArray[np.uint32]
    counters: NDArray[Any]
    usual: NDArray[np.float64]  # per class: faded sums of its examples' novelty, and of 1
    mixes: NDArray[np.int8]  # per term of the last label: its slot's `mixed` before that


def blank_memory(classes: int) -> Memory:
    return Memory(
        np.zeros(EXAMPLES, EXAMPLE),
        np.zeros((EXAMPLES, RIVALS), LESSON),
        np.zeros((EXAMPLES, GROUPS + 1), np.int16),
        np.zeros(TERMS, np.uint32),
        np.zeros(1, COUNTERS),
        np.zeros((classes, 2)),
        np.zeros(MOST_TERMS, np.int8),
    )


@inlined
def remember(
    memory: Memory, terms: Terms, key: int, label: int, regime: int, novelty: float, scale: float
) -> int:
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
    example["key"], example["start"], example["novelty"] = key, start, novelty
    example["label"], example["regime"], example["scale"] = label, regime, scale
    memory.usual[label, 0] = FADE * memory.usual[label, 0] + novelty
    memory.usual[label, 1] = FADE * memory.usual[label, 1] + 1
    for group in range(GROUPS + 1):
        memory.bounds[place, group] = terms.bounds[group]
    for term in range(np.uint64(count)):
        memory.keys[(np.uint64(start) + term) % np.uint64(TERMS)] = terms.keys[term]
    blank_lesson(memory.lessons[place])
    counters["next"] += 1
    counters["written"] += count
    return int(place)


@inlined
def recall(memory: Memory, place: int, terms: Terms) -> None:
    start = memory.examples[place]["start"]
    for group in range(GROUPS + 1):
        terms.bounds[group] = memory.bounds[place, group]
    for term in range(np.uint64(terms.bounds[GROUPS])):
        terms.keys[term] = memory.keys[(np.uint64(start) + term) % np.uint64(TERMS)]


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
    usual, example["label"] = memory.usual[example["label"]], -1
    if number == counters["next"] - 1:
        counters["next"], counters["written"] = number, example["start"]
        usual[0] = max(0.0, usual[0] - example["novelty"]) / FADE
        usual[1] = max(0.0, usual[1] - 1) / FADE
