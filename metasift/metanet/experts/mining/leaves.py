"""A tree's leaves as conditions that are short enough to read."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray

from metasift.metanet.experts.conditions import (
    And,
    Condition,
    Contains,
    Mask,
    Not,
    OneOf,
    Or,
    joined,
)

SLACK = 0.02  # a shorter rule may take this share of rows for which the tree has another answer


@dataclass(frozen=True)
class Leaf:
    tests: list[Condition]
    passes: Mask  # (tests, messages)

    @cached_property
    def rows(self) -> Mask:
        return np.asarray(self.passes.all(axis=0))

    @property
    def condition(self) -> Condition:
        """All the tests, with the absent words in one list, and each field's excluded values."""
        parts: list[Condition] = []
        excluded: dict[str, tuple[str, ...]] = {}
        absent: list[Condition] = []
        for test in self.tests:
            match test:
                case Not(Contains() as word):
                    absent.append(word)
                case OneOf(field, values, True):
                    excluded[field] = tuple(dict.fromkeys(excluded.get(field, ()) + values))
                case _:
                    parts.append(test)
        parts += [OneOf(field, values, excluded=True) for field, values in excluded.items()]
        return joined(And, [*parts, Not(joined(Or, absent))] if absent else parts)

    def widened(self, acceptable: Callable[[Mask], bool]) -> "Leaf":
        """Drop each test, from the root down, whose loss leaves an acceptable set of rows."""
        kept = list(range(len(self.tests)))
        for test in range(len(self.tests)):
            rest = [at for at in kept if at != test]
            if rest and acceptable(np.asarray(self.passes[rest].all(axis=0))):
                kept = rest
        return Leaf([self.tests[at] for at in kept], self.passes[kept])

    def without_idle_tests(self) -> "Leaf":
        return self.widened(lambda rows: np.array_equal(rows, self.rows))


def shortened(leaves: list[Leaf], bins: NDArray[np.int64]) -> list[Leaf]:
    """Wider leaves that give nearly the tree's answers, less those that another one covers."""
    answers = np.zeros_like(bins)
    for leaf in leaves:
        answers[leaf.rows] = np.bincount(bins[leaf.rows]).argmax()

    def harmless(leaf: Leaf, rows: Mask) -> bool:
        answer = answers[leaf.rows][0]
        others, right = answers != answer, bins == answer
        intrudes = (rows & others).sum() > SLACK * min(rows.sum(), others.sum())
        return not intrudes and bool(right[rows].mean() >= right[leaf.rows].mean() - 5 * SLACK)

    kept: list[Leaf] = []
    wider = [(leaf, leaf.widened(partial(harmless, leaf))) for leaf in leaves]
    for leaf, wide in sorted(wider, key=lambda pair: -pair[1].rows.sum()):
        if not any(other.rows[leaf.rows].all() for other in kept):
            kept.append(wide)
    return kept
