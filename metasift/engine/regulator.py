"""From probabilities to decisions: the label, the route, and whether to ask for a review."""

from collections import Counter
from collections.abc import Sequence
from operator import attrgetter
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
from metasift.messages.types import DEFERRED, UNSURE, Decision
from metasift.metanet.experts.candidates import CandidateLists
from metasift.storage.entries import Entry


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

    def decide(self, entries: Sequence[Entry], verdicts: Verdicts) -> None:
        """Give each entry its decision."""
        probabilities = verdicts.probabilities[: len(entries)]
        chosen, confidences, unsure = _choose(
            probabilities, self._cost_table(verdicts.classes), self.policy.min_confidence
        )
        flags = self.reviewer.flag(verdicts.gains[: len(entries)])
        self.flags += np.bincount(flags, minlength=3)
        indices = chosen.tolist()
        labels = map([*verdicts.classes, None].__getitem__, indices)
        routes = map([*verdicts.classes, UNSURE].__getitem__, indices)
        ids, reviews = map(attrgetter("message.id"), entries), (flags > 0).tolist()
        decisions = list(map(Decision, ids, labels, confidences.tolist(), routes, reviews))
        for entry, decision, flag in zip(entries, decisions, flags.tolist(), strict=True):
            entry.decision, entry.review = decision, flag
        if len(rows := unsure.nonzero()[0]):
            lists = self.candidates.lists(probabilities[rows], verdicts.classes)
            for row, shortlist in zip(rows.tolist(), lists, strict=True):
                decisions[row].route, decisions[row].candidates = UNSURE, shortlist
        if self.gates:
            for entry, decision in zip(entries, decisions, strict=True):
                self._limit(entry, decision)
        self.routes.update(map(attrgetter("route"), decisions))

    def _limit(self, entry: Entry, decision: Decision) -> None:
        if gate := self.gates.get(decision.route.casefold()):
            time = (
                entry.at if self.policy.by_clock or entry.message.ts is None else entry.message.ts
            )
            if not gate.admit(time, decision.confidence):
                decision.route = DEFERRED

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
