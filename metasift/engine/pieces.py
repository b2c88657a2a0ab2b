"""Cuts steps into pieces that each have one set of classes and fit in the processor's cache."""

from collections.abc import Iterator
from itertools import pairwise

MOST_STEPS, FEWEST_STEPS = 1024, 16
MOST_SCORES = 40_000  # rows times classes


def pieces(steps: int, arrivals: list[int], classes: int) -> Iterator[tuple[int, int, int]]:
    """(first step, end, classes). `arrivals` are the steps that bring a class beyond `classes`."""
    for extra, (begin, end) in enumerate(pairwise([0, *arrivals, steps])):
        length = min(max(MOST_SCORES // (classes + extra + 1), FEWEST_STEPS), MOST_STEPS)
        for start in range(begin, end, length):
            yield start, min(start + length, end), classes + extra
