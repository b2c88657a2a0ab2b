"""Terentyev's heuristic: settle each pair of columns in turn, the most dependent first."""

from itertools import combinations

from metasift.metanet.network.scores import Scorer
from metasift.metanet.network.search.problem import TIE, Constraints, Found

MAX_TIES = 64


def pairs_by_information(scorer: Scorer) -> list[tuple[int, int]]:
    information = scorer.information.round(12)
    return sorted(combinations(range(scorer.size), 2), key=lambda pair: -information[pair])


def heuristic_search(
    scorer: Scorer, constraints: Constraints, keep_ties: bool, iterations: int | None = None
) -> Found:
    """For each pair, keep the best of no arc, the arc from the earlier column, and its reverse.

    The two directions often tie, and then column order decides. `keep_ties` instead carries all
    equally good graphs on to the next pair.
    """
    graphs = [(scorer.total(constraints.required), tuple(constraints.required))]
    pairs, structures = pairs_by_information(scorer)[:iterations], 0
    for first, second in pairs:
        structures += 3 * len(graphs)
        candidates = list(graphs)
        for cost, graph in graphs:
            for parent, child in (first, second), (second, first):
                parents = graph[child] | 1 << parent
                if parents != graph[child] and constraints.permits(graph, parent, child):
                    change = scorer.cost(child, parents) - scorer.cost(child, graph[child])
                    candidates.append(
                        (cost + change, (*graph[:child], parents, *graph[child + 1 :]))
                    )
        best = min(cost for cost, _ in candidates)
        graphs = [c for c in candidates if c[0] <= best + TIE][: MAX_TIES if keep_ties else 1]
    return Found(graphs[0][1], len(pairs), structures)
