"""The order in which exact inference sums variables out, laid out as flat arrays."""

import heapq
import math
from collections.abc import Collection, Mapping, Sequence
from itertools import accumulate, chain
from typing import NamedTuple

import numpy as np

from metasift.errors import InputError
from metasift.metanet.network.graph import reachable, topological_order
from metasift.metanet.network.variables import Ints

MAX_WORK_CELLS = 2**26
HUB_DEGREE = 40  # counting the fill around a node with more neighbours is not worth its time


class TooDenseError(InputError):
    """Exact inference would need more memory than it is allowed."""


class Plan(NamedTuple):
    """Bucket elimination (Dechter 1999) for one target.

    Factor `f` below the number of variables is the table of variable `f`, which is last in its
    scope; each later factor is the result of one step. All lie in one work array, and the last
    is over the target alone. Each `x_at` holds the bounds of the parts of `x`.
    """

    sizes: Ints  # per variable: its number of states
    upward: Ints  # the variables that may matter, children first
    ranks: Ints  # per variable: its place in `order`, after which comes the target
    order: Ints  # per step: the variable that it sums out
    cells_at: Ints  # per factor: its place in the work array
    scopes: Ints  # per factor: its variables, the slowest first
    scopes_at: Ints
    target: int


def make_plan(
    parents: Mapping[int, Sequence[int]],
    sizes: Sequence[int],
    target: int,
    sometimes: Collection[int],
    always: Collection[int],
) -> Plan:
    """Plan for rows in which the given variables are observed sometimes, or always."""
    needed = reachable(parents, [target, *sometimes])
    upward = topological_order({node: parents[node] for node in sorted(needed)})[::-1]
    hidden = needed - set(always) | {target}
    scopes = [[*parents[node], node] for node in range(len(sizes))]
    order = _elimination_order([hidden.intersection(scopes[n]) for n in upward], sizes, target)
    rank = {node: step for step, node in enumerate([*order, target])}
    buckets: list[list[int]] = [[] for _ in rank]

    def file(factor: int) -> None:
        buckets[min((rank[v] for v in scopes[factor] if v in rank), default=-1)].append(factor)

    for node in upward:
        file(node)
    for node, bucket in zip(order, buckets, strict=False):
        scopes.append(sorted({v for f in bucket for v in scopes[f] if v in hidden} - {node}))
        file(len(scopes) - 1)
    scopes.append([target])
    cells = [math.prod(sizes[v] for v in scope) for scope in scopes]
    if sum(cells) > MAX_WORK_CELLS:
        raise TooDenseError(
            f"exact inference would need more than {MAX_WORK_CELLS:,} cells, as the unobserved "
            "variables are too densely connected; observe more of them, or allow fewer parents"
        )
    arrays = (
        *(sizes, upward, (rank.get(node, 0) for node in range(len(sizes))), order),
        *(accumulate(cells, initial=0), chain(*scopes), accumulate(map(len, scopes), initial=0)),
    )
    return Plan._make([*(np.fromiter(array, np.int64) for array in arrays), target])


def _elimination_order(scopes: list[set[int]], sizes: Sequence[int], kept: int) -> list[int]:
    """Greedily take the variable whose removal adds the fewest edges, then the smallest table."""
    neighbours: dict[int, set[int]] = {}
    for scope in scopes:
        for node in scope:
            neighbours.setdefault(node, set()).update(scope - {node})

    def cost(node: int) -> tuple[int, int, int]:
        around = neighbours[node]
        if len(around) > HUB_DEGREE:
            return len(around) ** 2, 0, node
        fill = sum(len(around - neighbours[other]) - 1 for other in around)
        return fill, math.prod(sizes[other] for other in around), node

    costs = {node: cost(node) for node in neighbours if node != kept}
    queue, order = sorted(costs.values()), []
    while costs:
        entry = heapq.heappop(queue)
        if costs.get(node := entry[2]) != entry:
            continue
        del costs[node]
        order.append(node)
        around = neighbours.pop(node)
        for other in around:
            neighbours[other] |= around
            neighbours[other] -= {node, other}
        for other in around - {kept}:
            costs[other] = cost(other)
            heapq.heappush(queue, costs[other])
    return order
