"""How contexts control one table: which version of it applies, and which parents matter."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from metasift.metanet.levels.clusters import merge_contexts, renumber
from metasift.metanet.network.node import estimate
from metasift.metanet.network.variables import Floats, Ints

GRADINGS = ((1.0, 0.0), (1.0, 0.75, 0.5, 0.25, 0.0))  # a tie goes to the higher relevance
EM_ROUNDS, REGRADINGS = 8, 3
MAX_CLUSTERS_TO_GATE = 6
SLIGHT = 0.01  # the pseudo-count while alternatives are compared


@dataclass(frozen=True)
class Control:
    clusters: Ints  # per context: its version of the table
    psi: Mapping[int, Floats]  # per gated parent, by its place among the parents: per context
    cost: float  # the description length of the column and of all this


class TableCounts:
    """`counts[context, parents..., state]`, and the controls that could explain them."""

    def __init__(self, counts: Floats, gateable: Sequence[int]) -> None:
        self.counts, self.gateable = counts, gateable
        self.rows = counts.reshape(len(counts), -1).sum(axis=1)
        self._number_cost = math.log(max(self.rows.sum(), 2)) / 2
        self._table_cost = self._number_cost * counts[0].size * (1 - 1 / counts.shape[-1])

    def selected(self) -> Control:
        """C: a table for each cluster of contexts."""
        return self._priced(merge_contexts(self.counts, self._table_cost), {})

    def gated(self) -> Control:
        """R: one table, whose parents matter in some contexts only."""
        return self._with_gates(np.zeros(len(self.counts), np.int64))

    def selected_and_gated(self) -> Control:
        """RC: two clusters merge where one's table is the other's with a parent averaged out."""
        best = self.selected()
        while self.gateable and 1 < (count := best.clusters.max() + 1) <= MAX_CLUSTERS_TO_GATE:
            merges = (
                renumber(np.where(best.clusters == gone, kept, best.clusters))
                for kept, gone in combinations(range(count), 2)
            )
            merged = min(map(self._with_gates, merges), key=lambda control: control.cost)
            if merged.cost >= best.cost:
                break
            best = merged
        return best

    def tables(self, clusters: Ints, psi: Mapping[int, Floats], pseudo_count: float) -> Floats:
        """One table a cluster. A gate hides which of its rows applied, so EM shares them out."""
        members = np.eye(clusters.max() + 1)[clusters].T
        weights = self.counts
        for _ in range(EM_ROUNDS if psi else 0):
            own = estimate(np.tensordot(members, weights, 1), SLIGHT)[clusters]
            weights = own * average(self.counts / average(own, psi), psi)
        return estimate(np.tensordot(members, weights, 1), pseudo_count)

    def _with_gates(self, clusters: Ints) -> Control:
        best = self._priced(clusters, {})
        for parent in self.gateable if len(self.counts) > 1 else ():
            opened = {**best.psi, parent: np.ones(len(clusters))}
            trials = (self._graded(clusters, opened, grades) for grades in GRADINGS)
            best = min(best, *trials, key=lambda control: control.cost)
        return best

    def _graded(self, clusters: Ints, psi: dict[int, Floats], grades: Sequence[float]) -> Control:
        """In turn, fit the tables and give each context its likeliest grade of relevance."""
        for _ in range(REGRADINGS):
            own, before = self.tables(clusters, _closing(psi), SLIGHT)[clusters], psi
            for parent in psi:
                trials = ({**psi, parent: np.full(len(clusters), grade)} for grade in grades)
                fits = np.array([self._fit(average(own, trial)) for trial in trials])
                psi = {**psi, parent: np.array(grades)[fits.round(9).argmax(axis=0)]}
            if all((psi[parent] == before[parent]).all() for parent in psi):
                break
        return self._priced(clusters, _closing(psi))

    def _fit(self, tables: Floats) -> Floats:
        """The log likelihood in each context."""
        fit: Floats = (self.counts * np.log(tables)).reshape(len(tables), -1).sum(axis=1)
        return fit

    def _priced(self, clusters: Ints, psi: Mapping[int, Floats]) -> Control:
        fit = self._fit(average(self.tables(clusters, psi, SLIGHT)[clusters], psi)).sum()
        versions, grades = clusters.max() + 1, [len(set(shares)) for shares in psi.values()]
        gates = sum(1 + len(set(shares) - {0, 1}) for shares in psi.values())
        numbers = self._table_cost * versions + self._number_cost * gates
        assignments = np.count_nonzero(self.rows) * math.log(versions * math.prod(grades))
        return Control(clusters, psi, float(numbers + assignments - fit))


def _closing(psi: Mapping[int, Floats]) -> dict[int, Floats]:
    return {parent: shares for parent, shares in psi.items() if shares.min() < 1}


def average(tables: Floats, psi: Mapping[int, Floats]) -> Floats:
    """`psi T + (1 - psi) (T averaged over the parent)`, for each context and gated parent."""
    for parent, shares in psi.items():
        weight = shares.reshape(-1, *[1] * (tables.ndim - 1))
        tables = weight * tables + (1 - weight) * tables.mean(axis=parent + 1, keepdims=True)
    return tables
