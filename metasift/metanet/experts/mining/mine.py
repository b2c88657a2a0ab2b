"""Statements from labelled messages: one for each leaf of a maximum-informativeness tree."""

import math
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from metasift.errors import InputError
from metasift.messages.types import Message
from metasift.metanet.experts.conditions import (
    And,
    Compare,
    Condition,
    Not,
    OneOf,
    joined,
    number,
)
from metasift.metanet.experts.matcher import Matcher
from metasift.metanet.experts.mining.facts import UNWRITABLE, cuts, facts, passing
from metasift.metanet.experts.mining.leaves import Leaf, shortened
from metasift.metanet.experts.mining.tree import Counts, Growth, best_paths
from metasift.metanet.experts.statements import Claim, Statement

BINS = 8  # of a numeric target
MAX_CLASSES = 1000
USUAL = Growth()


class Mined(NamedTuple):
    statement: Statement
    rows: int  # that meet its condition
    hits: int  # of those, the rows whose answer is among its outcomes


class Target:
    """Each message's bin: its class, or for a `numeric` field one of equally full intervals."""

    def __init__(self, messages: Sequence[Message], numeric: str | None) -> None:
        labels = [message.label or "" for message in messages]
        self.numeric = numeric
        if numeric:
            amounts = np.array(list(map(number, labels)))
            if not (finite := np.isfinite(amounts)).all():
                raise InputError(f"{numeric} is not always a number: {labels[finite.argmin()]!r}")
            self.cuts = cuts(amounts.tolist(), BINS)
            self.bins = np.searchsorted(self.cuts, amounts, side="right")
        else:
            self.classes = list(dict.fromkeys(labels))
            if len(self.classes) > MAX_CLASSES:
                raise InputError(f"more than {MAX_CLASSES:,} classes; is the target a number?")
            if bad := next(filter(UNWRITABLE.search, self.classes), None):
                raise InputError(f"the label {bad!r} cannot be written on one line of a rules file")
            places = {label: place for place, label in enumerate(self.classes)}
            self.bins = np.array([places[label] for label in labels])
        self.size = int(self.bins.max(initial=0)) + 1

    def counts(self, rows: NDArray[np.bool_]) -> Counts:
        return np.bincount(self.bins[rows], minlength=self.size).astype(np.float64)

    def statement(self, leaf: Leaf, chosen: NDArray[np.bool_]) -> Statement:
        """Of n rows: shares (count + 1 / bins) / (n + 1), and confidence n / (n + 2)."""
        rows = int(leaf.rows.sum())
        claims = self._claims(chosen, (self.counts(leaf.rows) + 1 / self.size) / (rows + 1))
        return Statement(leaf.condition, claims, math.floor(1000 * rows / (rows + 2)) / 1000)

    def _claims(self, chosen: NDArray[np.bool_], shares: Counts) -> tuple[Claim, ...]:
        """The chosen bins as outcomes, likeliest first; neighbouring intervals are merged."""
        found: list[tuple[str | Condition, float]] = []
        if not self.numeric:
            found += [(self.classes[at], shares[at]) for at in np.flatnonzero(chosen)]
        for wanted, group in groupby(range(self.size), chosen.__getitem__) if self.numeric else ():
            run, field = list(group), self.numeric or ""
            ends = [Compare(field, ">=", cut) for cut in self.cuts[: run[0]][-1:]]
            ends += [Compare(field, "<", cut) for cut in self.cuts[run[-1] :][:1]]
            found += [(joined(And, ends), shares[run].sum())] if wanted else []
        found.sort(key=lambda pair: -pair[1])
        return tuple(Claim(target, math.floor(1000 * share) / 1000) for target, share in found)


def mine(
    messages: Sequence[Message], growth: Growth = USUAL, numeric: str | None = None
) -> list[Mined]:
    """Each leaf's set of answers, most used leaf first. `numeric` names a target that is a number.

    For a number, exactly one statement fits any message. Those about classes are shortened.
    """
    target = Target(messages, numeric)
    found = leaves(messages, target, growth)
    mined = []
    for leaf in found if numeric else shortened(found, target.bins):
        counts = target.counts(leaf.rows)
        chosen = counts > growth.price * counts.mean()
        chosen[counts.argmax()] = True
        chosen[counts.argmin()] &= not chosen.all()
        statement = target.statement(leaf, chosen)
        mined.append(Mined(statement, int(counts.sum()), int(counts[chosen].sum())))
    return sorted(mined, key=lambda each: -each.rows)


def leaf_statements(sample: Sequence[Message]) -> list[Statement]:
    """A sample as statements that do not overlap, each naming every class that its rows have."""
    growth = Growth(min_rows=max(2, min(len(sample) // 10, USUAL.min_rows)))
    target = Target(sample, None)
    return [
        replace(target.statement(leaf, target.counts(leaf.rows) > 0), name=f"sample {at}")
        for at, leaf in enumerate(leaves(sample, target, growth), 1)
    ]


def leaves(messages: Sequence[Message], target: Target, growth: Growth) -> list[Leaf]:
    if target.size < 2 or not (tests := facts(messages, growth.min_rows)):
        return []
    tests += subsets(tests, messages, target)
    found = []
    for path in filter(None, best_paths(passing(tests, messages), target.bins, growth)):
        parts = [tests[at] if passed else opposite(tests[at], messages) for at, passed in path]
        found.append(Leaf(parts, Matcher(parts).matches(messages)).without_idle_tests())
    return found


def subsets(tests: Sequence[Condition], messages: Sequence[Message], target: Target) -> list[OneOf]:
    """For each nominal field and each common bin, the sets of values that lean most towards it."""
    singles = [test for test in tests if isinstance(test, OneOf)]
    counts = np.array([target.counts(rows) for rows in Matcher(singles).matches(messages)])
    found: dict[OneOf, None] = {}
    for field, group in groupby(range(len(singles)), lambda at: singles[at].field):
        places = np.array(list(group))
        rates = counts[places] / np.maximum(counts[places].sum(axis=1, keepdims=True), 1)
        for bin_ in np.argsort(-counts[places].sum(axis=0), kind="stable")[:4]:
            ranked = places[np.argsort(-rates[:, bin_], kind="stable")]
            for size in range(2, min(len(places), 9)):
                found[
                    OneOf(field, tuple(singles[at].values[0] for at in sorted(ranked[:size])))
                ] = None
    return list(found)


def opposite(test: Condition, messages: Sequence[Message]) -> Condition:
    """NOT test, in plainer words where those mean the same for all the messages."""
    plain: Condition
    match test:
        case Compare(field, _, bound):
            plain = Compare(field, "<", bound)
        case OneOf(field, values):
            plain = OneOf(field, values, excluded=True)
        case _:
            return Not(test)
    passed, failed = Matcher([test, plain]).matches(messages)
    return plain if (passed != failed).all() else Not(test)
