"""The default search: improve an order of the columns, in which each takes its best parents.

Moving one column in the order can add, drop and reverse many arcs at once, so the search leaves
the traps that stop arc-by-arc climbing. It follows the best order score search of Andrews, Ramsey
and others (2023), on candidate parents that widen as the graph grows.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from metasift.metanet.network.graph import topological_order
from metasift.metanet.network.scores import Scorer, members
from metasift.metanet.network.search.exact import exact_search
from metasift.metanet.network.search.problem import TIE, Constraints, Found

EXACT_NODES = 8  # with no more columns, trying every order is as quick
FIRST_CANDIDATES = 8
MORE_CANDIDATES = 3
MAX_SWEEPS = 30


def ordering_search(scorer: Scorer, constraints: Constraints, hints: int = 0) -> Found:
    """`hints` are columns that may matter only together with another parent, such as contexts."""
    constraints = _set_copies_aside(scorer, constraints)
    if scorer.size <= EXACT_NODES:
        return exact_search(scorer, constraints)
    search = _Search(scorer, constraints, hints)
    order = search.first_order()
    search.widen(constraints.required, FIRST_CANDIDATES)
    search.settle(order)
    if sum(search.kick(order, node) for node in list(order)):
        search.settle(order)
    return Found(search.graph(order), search.sweeps, search.structures)


def _set_copies_aside(scorer: Scorer, constraints: Constraints) -> Constraints:
    """Let a column that only renames an earlier one's states hang from it, and do no more.

    No data can tell the two apart, and the search would share their arcs out at random.
    """
    shared, entropies = scorer.information, scorer.information.diagonal()
    same = (abs(shared - entropies) < 1e-12) & (abs(shared - entropies[:, None]) < 1e-12)
    allowed, required = list(constraints.allowed), constraints.required
    for copy, first in enumerate(same.argmax(axis=1).tolist()):
        pinned = required[copy] or any(parents >> copy & 1 for parents in required)
        if first < copy and allowed[copy] >> first & 1 and not pinned:
            # It stays a possible parent wherever the earlier column is forbidden.
            allowed = [
                mask & ~(1 << copy) if mask >> first & 1 or child == first else mask
                for child, mask in enumerate(allowed)
            ]
            allowed[copy] = 1 << first
    return replace(constraints, allowed=allowed)


class _Search:
    def __init__(self, scorer: Scorer, constraints: Constraints, hints: int) -> None:
        self.scorer, self.constraints, self.hints = scorer, constraints, hints
        self.candidates = [
            required | hints & allowed
            for required, allowed in zip(constraints.required, constraints.allowed, strict=True)
        ]
        self.sweeps = self.structures = 0
        # Per node and parents: the columns tried as one more parent, and the gains, best first.
        self._steps: dict[tuple[int, int], tuple[int, list[tuple[float, int]]]] = {}
        self._shrunk = cache(self._shrink)
        self._best: list[dict[int, tuple[float, int]]] = [{} for _ in range(scorer.size)]

    def first_order(self) -> list[int]:
        """Columns that may have few parents come first, and then the most informative."""
        weights = self.scorer.information.sum(axis=1).round(9)
        freedom = [allowed.bit_count() for allowed in self.constraints.allowed]
        ranked = sorted(range(self.scorer.size), key=lambda c: (freedom[c], -weights[c]))
        required = {c: list(members(self.constraints.required[c])) for c in ranked}
        return topological_order(required)

    def settle(self, order: list[int]) -> None:
        """Move nodes and widen the candidates until neither helps."""
        lowest = math.inf
        for _ in range(MAX_SWEEPS):
            self.sweeps += 1
            for node in list(order):
                self.move(order, node)
            graph = self.graph(order)
            if (cost := self.scorer.total(graph)) > lowest - TIE:
                break
            lowest = cost
            self.widen(graph, MORE_CANDIDATES)

    def widen(self, graph: Sequence[int], most: int) -> None:
        """Admit the columns that would improve a node's present parents most."""
        before = list(self.candidates)
        for child, parents in enumerate(graph):
            others = self.constraints.allowed[child] & ~before[child]
            gains = []
            for start in self._starts(child, parents, self.hints):
                bar = min(self.scorer.cost(child, start), self.scorer.cost(child, parents)) - TIE
                gains += [g for g in self.scorer.extended(child, start, others) if g[0] < bar]
            for _, larger in sorted(gains)[:most]:
                self.candidates[child] |= larger
                for other in members(larger & ~parents):
                    self.candidates[other] |= 1 << child & self.constraints.allowed[other]
        for parents in graph:  # two parents of one child need an arc if it is put before them
            for parent in members(parents):
                self.candidates[parent] |= parents & self.constraints.allowed[parent]

    def graph(self, order: Sequence[int]) -> list[int]:
        graph, earlier = [0] * len(order), 0
        for node in order:
            graph[node] = self.best(node, earlier)[1]
            earlier |= 1 << node
        return graph

    def kick(self, order: list[int], node: int) -> bool:
        """Force all the node's arcs to point at it, let its neighbours settle, keep any gain."""
        graph = self.graph(order)
        children = [child for child in order if graph[child] >> node & 1]
        if not (children and graph[node]) or any(
            self.constraints.required[child] >> node & 1 for child in children
        ):
            return False
        trial = [other for other in order if other != node]
        trial.insert(trial.index(children[-1]) + 1, node)
        family = graph[node]
        for child in children:
            family |= graph[child] | 1 << child
        self.candidates[node] |= family & self.constraints.allowed[node]
        neighbours = list(members(family & ~(1 << node)))
        while sum(self.move(trial, other) for other in neighbours):
            pass
        self.move(trial, node)
        improved = self.scorer.total(self.graph(trial)) < self.scorer.total(graph) - TIE
        if improved:
            order[:] = trial
        return improved

    def move(self, order: list[int], node: int) -> bool:
        """Put the node where the whole graph costs least; say whether that is an improvement."""
        place = order.index(node)
        del order[place]
        bit, earlier, passed = 1 << node, 0, 0.0
        own, required = self.best(node, 0)[0], self.constraints.required
        costs = [own]
        for other in order:
            if required[other] & bit:
                break
            if self.candidates[other] & bit:
                passed += self.best(other, earlier)[0] - self.best(other, earlier | bit)[0]
            earlier |= 1 << other
            if self.candidates[node] >> other & 1:
                own = self.best(node, earlier)[0]
            costs.append(own + passed)
        self.structures += len(costs)
        improved = min(costs) < costs[place] - TIE
        order.insert(costs.index(min(costs)) if improved else place, node)
        return improved

    def best(self, child: int, earlier: int) -> tuple[float, int]:
        """The cost and the parents that growing, then shrinking, finds among `earlier`."""
        pool, required = earlier & self.candidates[child], self.constraints.required[child]
        if required & ~pool:
            return math.inf, required
        if (found := self._best[child].get(pool)) is None:
            starts = self._starts(child, required, pool & self.hints)
            found = min(self._shrunk(child, self._grow(child, s, pool)) for s in starts)
            self._best[child][pool] = found
        return found

    def _starts(self, child: int, parents: int, hints: int) -> list[int]:
        if parents.bit_count() >= self.constraints.max_parents:
            return [parents]
        usable = hints & self.constraints.allowed[child] & ~parents
        return [parents, *(parents | 1 << hint for hint in members(usable))]

    def _grow(self, child: int, parents: int, pool: int) -> int:
        while pool & ~parents and parents.bit_count() < self.constraints.max_parents:
            tried, helpful = self._steps.get((child, parents), (parents, []))
            if untried := pool & ~tried:
                options = self.scorer.extended(child, parents, untried)
                bar = self.scorer.cost(child, parents) - TIE
                helpful = sorted(helpful + [o for o in options if o[0] < bar])
                self._steps[child, parents] = tried | pool, helpful
            for _, larger in helpful:
                if not larger & ~parents & ~pool:
                    parents = larger
                    break
            else:
                break
        return parents

    def _shrink(self, child: int, parents: int) -> tuple[float, int]:
        cost = self.scorer.cost(child, parents)
        while optional := parents & ~self.constraints.required[child]:
            options = (parents ^ 1 << parent for parent in members(optional))
            lower, smaller = min((self.scorer.cost(child, s), s) for s in options)
            if lower > cost + TIE:
                break
            cost, parents = lower, smaller
        return cost, parents
