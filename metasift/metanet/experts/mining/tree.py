"""Maximum-informativeness trees (Lbov and Nedel'ko).

A leaf's informativeness is sum_bins max(0, n_bin - price * n / bins). At a price of 1 that is n
times the total variation distance from the uniform distribution. It is also the hits of the
leaf's best set of answers less the price of that set's size, so one tree serves both ends.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import chdtrc, xlogy

Counts: TypeAlias = NDArray[np.float64]  # bins along the last axis
Path: TypeAlias = tuple[tuple[int, bool], ...]  # each test on the way to a leaf, and its result


@dataclass(frozen=True)
class Growth:
    leaves: int = 12
    min_rows: int = 10
    price: float = 1.0

    def informativeness(self, counts: Counts) -> Any:
        even = self.price * counts.mean(axis=-1, keepdims=True)
        return np.maximum(counts - even, 0).sum(axis=-1)


@dataclass
class Node:
    path: Path
    rows: NDArray[np.int64]
    counts: Counts
    gain: float = 0.0  # of splitting on `test`
    test: int = -1
    children: tuple["Node", ...] = ()


def purity(counts: Counts) -> Any:
    return (counts**2).sum(axis=-1) / np.maximum(counts.sum(axis=-1), 1)


def best_paths(passes: sparse.csr_array, bins: NDArray[np.int64], growth: Growth) -> list[Path]:
    """The leaves of the most informative tree found.

    One split often adds no informativeness until the next is made, so trees are grown past their
    size under two guides, and then cut back to their most informative part.
    """
    guides = (purity, lambda counts: growth.informativeness(counts) + 0.01 * purity(counts))
    options = [
        option
        for guide in guides
        for option in prunings(grow(passes, bins, growth, guide), growth, passes.shape[1]).values()
    ]
    return max(options, key=lambda option: option[0])[1]


def grow(
    passes: sparse.csr_array,
    bins: NDArray[np.int64],
    growth: Growth,
    guide: Callable[[Counts], Any],
) -> Node:
    onehot = sparse.csr_array((np.ones(len(bins)), (np.arange(len(bins)), bins)))

    def node(path: Path, rows: NDArray[np.int64]) -> Node:
        counts = onehot[rows].sum(axis=0)
        yes = (passes[rows].T @ onehot[rows]).toarray()
        large = np.minimum(yes.sum(axis=1), len(rows) - yes.sum(axis=1)) >= growth.min_rows
        gains = np.where(large, guide(yes) + guide(counts - yes) - guide(counts), -1)
        return Node(path, rows, counts, float(gains.max()), int(gains.argmax()))

    root = node((), np.arange(len(bins)))
    leaves = [root]
    for _ in range(min(3 * growth.leaves, 300)):
        leaves.sort(key=lambda leaf: leaf.gain)
        if leaves[-1].gain < 0:
            break
        parent = leaves.pop()
        passed = passes[parent.rows][:, [parent.test]].toarray()[:, 0] > 0
        parent.children = tuple(
            node((*parent.path, (parent.test, side)), parent.rows[passed == side])
            for side in (True, False)
        )
        leaves += parent.children
    return root


def toll(node: Node, tests: int) -> float:
    """What a split must gain to be kept.

    If a chi-squared test, corrected for the number of `tests` tried, finds that the children
    differ, one row will do, and the difference itself counts a little. Otherwise it must
    beat what the luckiest of many useless splits of these sizes would gain.
    """
    table = np.array([child.counts for child in node.children])[:, node.counts > 0]
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / len(node.rows)
    statistic = 2 * xlogy(table, table / expected).sum()
    if table.shape[1] > 1 and chdtrc(table.shape[1] - 1, statistic) * tests < 0.01:
        return float(1 - 0.1 * (purity(table).sum() - purity(node.counts)))
    impurity = max(1 - purity(node.counts) / len(node.rows), 0)
    spread = math.sqrt(2 * impurity * table.sum(axis=1).prod() / len(node.rows))
    return 1 + (2 + 0.3 * math.sqrt(len(node.counts))) * spread


def prunings(node: Node, growth: Growth, tests: int) -> dict[int, tuple[float, list[Path]]]:
    """For each size, the best subtree's informativeness beyond chance, and its leaves."""
    best = {1: (float(growth.informativeness(node.counts)), [node.path])}
    if node.children:
        charge = toll(node, tests)
        first, second = (prunings(child, growth, tests) for child in node.children)
        for left, (left_value, left_paths) in first.items():
            for right, (right_value, right_paths) in second.items():
                size, value = left + right, left_value + right_value - charge
                if size <= growth.leaves and (size not in best or value > best[size][0]):
                    best[size] = (value, left_paths + right_paths)
    return best
