"""Cheng and Greiner's method: draft, thicken and thin by tests of conditional independence."""

from collections.abc import Iterable
from itertools import combinations, permutations
from typing import TypeAlias

from metasift.metanet.network.graph import reachable
from metasift.metanet.network.information import chance_information, conditional_information
from metasift.metanet.network.scores import Scorer
from metasift.metanet.network.search.heuristic import pairs_by_information
from metasift.metanet.network.search.problem import Constraints, Found, ancestry

Skeleton: TypeAlias = dict[int, set[int]]
Separators: TypeAlias = dict[frozenset[int], set[int]]


def cheng_greiner_search(scorer: Scorer, constraints: Constraints, epsilon: float) -> Found:
    """Two columns are independent when their mutual information is below `epsilon`."""
    skeleton: Skeleton = {column: set() for column in range(scorer.size)}
    separators: Separators = {}

    def join(a: int, b: int) -> None:
        skeleton[a].add(b)
        skeleton[b].add(a)

    def join_unless_separated(a: int, b: int) -> None:
        if (found := _separator(scorer, skeleton, a, b, epsilon)) is None:
            join(a, b)
        else:
            separators[frozenset((a, b))] = found

    pairs, postponed = [], []
    for a, b in pairs_by_information(scorer):
        if constraints.required[a] >> b & 1 or constraints.required[b] >> a & 1:
            join(a, b)
        elif scorer.information[a, b] <= epsilon:
            separators[frozenset((a, b))] = set()
        elif constraints.allowed[a] >> b & 1 or constraints.allowed[b] >> a & 1:
            pairs.append((a, b))
    for a, b in pairs:  # draft
        if b in reachable(skeleton, [a]):
            postponed.append((a, b))
        else:
            join(a, b)
    for a, b in postponed:  # thicken
        join_unless_separated(a, b)
    for a, b in reversed(pairs):  # thin
        if b in skeleton[a]:
            skeleton[a].remove(b)
            skeleton[b].remove(a)
            join_unless_separated(a, b)
    return Found(_orient(skeleton, separators, constraints), len(pairs))


def _separator(
    scorer: Scorer, skeleton: Skeleton, a: int, b: int, epsilon: float
) -> set[int] | None:
    """Neighbours of one end, on paths to the other, given which the two are independent."""

    def test(given: Iterable[int]) -> float:
        information, freedom = conditional_information(scorer.sample, a, b, sorted(given))
        return information - chance_information(freedom, scorer.sample.rows)

    others = {node: around - {a, b} for node, around in skeleton.items()}
    for near, far in (a, b), (b, a):
        given = others[near] & reachable(others, others[far])
        information = test(given) if given else scorer.information[a, b]
        while information >= epsilon and len(given) > 1:
            # A collider in the set makes the two dependent: leave out what helps most.
            lower, dropped = min((test(given - {node}), node) for node in given)
            if lower > information:
                break
            information = lower
            given.remove(dropped)
        if information < epsilon:
            return given
    return None


def _orient(skeleton: Skeleton, separators: Separators, constraints: Constraints) -> list[int]:
    """Direct the edges by the constraints, then colliders, then Meek's rules."""
    graph = list(constraints.required)
    loose = {
        (a, b) for a in skeleton for b in skeleton[a] if not (graph[a] >> b | graph[b] >> a) & 1
    }

    def direct(parent: int, child: int) -> None:
        """Take the direction, or else its reverse, or else give the edge up."""
        if (parent, child) in loose:
            loose.difference_update({(parent, child), (child, parent)})
            for a, b in (parent, child), (child, parent):
                if constraints.permits(graph, a, b):
                    graph[b] |= 1 << a
                    break

    def compelled(a: int, b: int) -> bool:
        sides = [c for c in skeleton[a] if (a, c) in loose and graph[b] >> c & 1]
        return (
            any(graph[a] >> c & 1 and c not in skeleton[b] for c in skeleton[a])
            or bool(ancestry(graph, b) >> a & 1)
            or any(d not in skeleton[c] for c, d in combinations(sides, 2))
        )

    for a, b in sorted(loose):
        if not constraints.allowed[a] >> b & 1:
            direct(a, b)
    for middle, around in skeleton.items():
        for a, b in permutations(sorted(around), 2):
            if b not in skeleton[a] and middle not in separators.get(frozenset((a, b)), {middle}):
                direct(a, middle)
    while loose:
        direct(*next((edge for edge in sorted(loose) if compelled(*edge)), min(loose)))
    return graph
