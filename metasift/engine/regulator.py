"""From probabilities to decisions: the label, the route, and whether to ask for a review."""

from collections import Counter
from collections.abc import Sequence
from typing import Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from metasift.config.capacity import parse_limit
from metasift.config.settings import Settings
from metasift.engine.capacity import Gate
from metasift.engine.review import Reviewer
from metasift.engine.steps import Verdicts
from metasift.jit import kernel
from metasift.messages.types import DEFERRED, UNSURE, as_released
from metasift.metanet.experts.candidates import CandidateLists
from metasift.storage.columns import Decisions, Entries


class Policy(msgspec.Struct, frozen=True):
    """The settings that shape decisions. A snapshot holds them, so a replay decides the same."""

    min_confidence: float
    coverage: float
    review_budget: float
    capacity: tuple[str, ...]
    costs: dict[str, dict[str, float]]
    wanted: tuple[str, ...]
    by_clock: bool

    @classmethod
    def of(cls, s: Settings, live: bool) -> Self:
        by_clock = live and bool(s.capacity)
        return cls(
            s.min_confidence, s.coverage, s.review_budget, s.capacity, s.costs, s.wanted, by_clock
        )


class Regulator:
    def __init__(self, policy: Policy) -> None:
        self.gates: dict[str, Gate] = {}
        self.reviewer = Reviewer(policy.review_budget)
        self.candidates = CandidateLists(policy.coverage)
        self.routes: Counter[str] = Counter()
        self.flags = np.zeros(3, np.int64)  # decisions by their review flag
        self.follow(policy)

    def follow(self, policy: Policy) -> None:
        """A limit that changes remembers what has passed."""
        self.policy = policy
        limits = {limit.route.casefold(): limit for limit in map(parse_limit, policy.capacity)}
        self.gates = {route: self.gates.get(route) or Gate(limits[route]) for route in limits}
        for route, gate in self.gates.items():
            gate.limit = limits[route]
        self.reviewer.budget, self.candidates.coverage = policy.review_budget, policy.coverage
        self._costs = np.zeros((0, 0))
        self._costed: Sequence[str] = []

    def decide(self, entries: Entries, verdicts: Verdicts) -> Decisions:
        """Entries that are played again keep their decisions, whatever the model says now."""
        flags = self.reviewer.flag(verdicts.gains[: len(entries)])
        if decisions := entries.decisions:
            flags = np.array(decisions.reviews, np.int8)
            if self.gates:
                routes = [as_released(d).route for d in decisions.with_ids(entries.messages.ids)]
                self._limit(entries, routes, decisions.confidences)
        else:
            decisions = self._unlimited(verdicts, flags)
            if self.gates:
                self._limit(entries, decisions.routes, decisions.confidences)
        self.flags += np.bincount(flags, minlength=3)
        self.routes.update(decisions.routes)
        return decisions

    def _unlimited(self, verdicts: Verdicts, flags: NDArray[np.int8]) -> Decisions:
        count, classes = len(flags), verdicts.classes
        probabilities = verdicts.probabilities[:count]
        chosen, confidences, unsure = _choose(
            probabilities, self._cost_table(classes), self.policy.min_confidence
        )
        labels = np.array([*classes, None], object)[chosen].tolist()
        chosen[unsure] = -1
        routes = np.array([*classes, UNSURE], object)[chosen].tolist()
        decisions = Decisions(labels, confidences.tolist(), routes, flags.tolist(), [None] * count)
        if len(rows := unsure.nonzero()[0]):
            lists = self.candidates.lists(probabilities[rows], classes)
            for row, shortlist in zip(rows.tolist(), lists, strict=True):
                decisions.candidates[row] = shortlist
        return decisions

    def _limit(self, entries: Entries, routes: list[str], confidences: list[float]) -> None:
        """Defer, in place, the routes that their gates do not admit."""
        for row, route in enumerate(routes):
            if gate := self.gates.get(route.casefold()):
                own = None if self.policy.by_clock else entries.messages.times[row]
                if not gate.admit(entries.at[row] if own is None else own, confidences[row]):
                    routes[row] = DEFERRED

    def _cost_table(self, classes: Sequence[str]) -> NDArray[np.float64]:
        """[true, chosen]: a mistake costs 1 unless the settings say otherwise."""
        if self.policy.costs and self._costed != classes:
            self._costed = list(classes)
            index = {name.casefold(): i for i, name in enumerate(classes)}
            self._costs = 1 - np.eye(len(classes))
            for true, mistakes in self.policy.costs.items():
                for chosen, cost in mistakes.items():
                    if true.casefold() in index and chosen.casefold() in index:
                        self._costs[index[true.casefold()], index[chosen.casefold()]] = cost
        return self._costs


@kernel
def _choose(
    probabilities: NDArray[np.float32], costs: NDArray[np.float64], min_confidence: float
) -> tuple[NDArray[np.int64], NDArray[np.float64], NDArray[np.bool_]]:
    """The class k with the least sum_j P(j) cost[j, k], or -1 while nothing is known.

    A choice that costs have moved off the likeliest class is deliberate, and so is never unsure.
    """
    rows, classes = probabilities.shape
    chosen = np.empty(rows, np.int64)
    confidences = np.zeros(rows)
    unsure = np.zeros(rows, np.bool_)
    for row in range(rows):
        p = probabilities[row]
        likeliest, highest = -1, 0.0
        for k in range(classes):
            if p[k] > highest:
                likeliest, highest = k, p[k]
        best, least = likeliest, np.inf
        for k in range(len(costs)):
            expected = 0.0
            for j in range(classes):
                expected += p[j] * costs[j, k]
            if p[k] > 0 and (expected < least or (expected == least and k == likeliest)):
                best, least = k, expected
        chosen[row] = best
        if best >= 0:
            confidences[row] = min(max(np.rint(p[best] * 1e6), 1), 999_999) / 1e6
            unsure[row] = best == likeliest and confidences[row] < min_confidence
    return chosen, confidences, unsure
