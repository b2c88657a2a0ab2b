"""The best graph of all, by dynamic programming over subsets (Silander and Myllymäki 2006)."""

import math

import numpy as np

from metasift.errors import InputError
from metasift.metanet.network.scores import Scorer, members
from metasift.metanet.network.search.problem import TIE, Constraints, Found
from metasift.metanet.network.variables import Floats, Ints

MAX_NODES = 14


def count_graphs(nodes: int) -> int:
    """How many acyclic graphs there are on that many named nodes (Robinson's recurrence)."""
    counts = [1]
    for n in range(1, nodes + 1):
        terms = (math.comb(n, k) * 2 ** (k * (n - k)) * counts[n - k] for k in range(1, n + 1))
        counts.append(sum(-term if odd % 2 else term for odd, term in enumerate(terms)))
    return counts[-1]


def exact_search(scorer: Scorer, constraints: Constraints) -> Found:
    """`F(S) = min over i in S of F(S - i) + the cost of i's best parents inside S - i`"""
    if (size := scorer.size) > MAX_NODES:
        raise InputError(f"exact search takes up to {MAX_NODES} columns, and there are {size}")
    choices = [_best_parents(scorer, constraints, child) for child in range(size)]
    totals, sinks = [0.0], [0]
    for nodes in range(1, 1 << size):
        total, sink = min(
            (totals[nodes ^ 1 << i] + choices[i][0][nodes ^ 1 << i], i) for i in members(nodes)
        )
        totals.append(total)
        sinks.append(sink)
    graph, nodes = [0] * size, (1 << size) - 1
    while nodes:
        sink = sinks[nodes]
        nodes ^= 1 << sink
        graph[sink] = int(choices[sink][1][nodes])
    return Found(graph, size, count_graphs(size))


def _best_parents(scorer: Scorer, constraints: Constraints, child: int) -> tuple[Floats, Ints]:
    """For every set of columns: the least cost of parents inside it, and those parents."""
    required = constraints.required[child]
    costs, sets = np.full(1 << scorer.size, math.inf), np.arange(1 << scorer.size)
    costs[required] = scorer.cost(child, required)
    pending = [(required, constraints.allowed[child] & ~required)]
    while pending:
        parents, extras = pending.pop()
        if parents.bit_count() < constraints.max_parents:
            for cost, larger in scorer.extended(child, parents, extras):
                costs[larger] = cost
                extras &= ~larger
                if extras and scorer.floor(child, larger) < costs[required]:
                    pending.append((larger, extras))
    best = sets.copy()
    for column in range(scorer.size):
        within = sets & ~(1 << column)
        smaller = np.where(costs[within] <= costs + TIE, within, sets)
        costs, best = costs[smaller], best[smaller]
    return costs, best
