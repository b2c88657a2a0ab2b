"""Scores of a node's parent set, as costs to minimise. Sets of columns are bit masks."""

import math
from collections.abc import Sequence
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from metasift.jit import inner, kernel
from metasift.metanet.network.information import significant_information
from metasift.metanet.network.variables import MAX_CELLS, Floats, Ints, Sample, unknown

PSEUDO_COUNTS = {"jeffreys": 0.5, "mdl": 0.0, "ch": 1.0}
SCORES = tuple(PSEUDO_COUNTS)
FREE_CELLS = 4096  # no parent is added to make a table larger than this and than the sample


@lru_cache(maxsize=8192)
def members(mask: int) -> tuple[int, ...]:
    found = []
    while mask:
        found.append((mask & -mask).bit_length() - 1)
        mask &= mask - 1
    return tuple(found)


def mask_of(columns: Sequence[int]) -> int:
    return sum(1 << column for column in set(columns))


class Scorer:
    """Counts a sample without gaps, and remembers each family's cost.

    `mdl` is the description length, and `ch` minus the log of Cooper and Herskovits's score.
    `jeffreys` is the same with pseudo-counts of 1/2 (Suzuki 2017), and prior odds against arcs.
    """

    def __init__(self, sample: Sample, score: str = "mdl") -> None:
        if score not in SCORES:
            raise unknown("score", score, SCORES)
        self.sample, self.score = sample, score
        self.size = len(sample.variables)
        self._sizes: list[int] = sample.sizes.tolist()
        self._costs: list[dict[int, float]] = [{} for _ in self._sizes]
        self._penalty = math.log(sample.rows) / 2 if score == "mdl" else 0.0
        # A column's commonest state is counted by subtraction, so only the other rows are listed.
        codes, repeats = sample.distinct()
        common = np.array([np.bincount(column).argmax() for column in codes])
        rare = [np.flatnonzero(column != top) for column, top in zip(codes, common, strict=True)]
        self._rows = (
            *(codes.astype(np.uint16), repeats.astype(np.uint32), sample.sizes, common),
            *(np.concatenate(rare).astype(np.uint32), np.cumsum([0, *map(len, rare)])),
            max(sample.rows, FREE_CELLS),
        )

    def cost(self, child: int, parents: int) -> float:
        if parents not in self._costs[child]:
            self._count(child, parents, [])
        return self._costs[child][parents]

    def extended(self, child: int, parents: int, extras: int) -> list[tuple[float, int]]:
        """The cost of adding each one of `extras` to the parents, with the resulting set."""
        known = self._costs[child]
        if new := [extra for extra in members(extras) if parents | 1 << extra not in known]:
            self._count(child, parents, new)
        return [(known[parents | 1 << extra], parents | 1 << extra) for extra in members(extras)]

    def floor(self, child: int, parents: int) -> float:
        """A cost that neither these parents nor any larger set can go below."""
        rows = math.prod(self._sizes[parent] for parent in members(parents))
        return self._penalty * rows * (self._sizes[child] - 1)

    def total(self, graph: Sequence[int]) -> float:
        return sum(self.cost(child, parents) for child, parents in enumerate(graph))

    @cached_property
    def information(self) -> Floats:
        """The mutual information of every two columns; on the diagonal, their entropies."""
        matrix = np.zeros((self.size, self.size))
        for column in range(self.size):
            entropies = np.array(self._run(column, 0, range(column), 0.0, 0.0))
            matrix[column, :column] = np.maximum(entropies[-1] - entropies[:-1], 0)
            matrix[column, column] = entropies[-1] / 2
        return (matrix + matrix.T) / self.sample.rows

    @cached_property
    def _arc_costs(self) -> list[list[float]]:
        """Minus the log prior odds of each arc.

        Chance dependences multiply with the columns. And an arc between two columns that are
        independent by themselves more often makes up for a reversed arc nearby than it is real.
        """
        rows, spare = self.sample.rows, self.sample.sizes - 1
        costs = np.zeros((self.size, self.size))
        if self.score == "jeffreys":
            unrelated = self.information < significant_information(np.outer(spare, spare), rows, 3)
            costs += 1.5 * math.log(self.size) + unrelated * min(rows / 200, 100)
        return list(costs.tolist())

    def _count(self, child: int, parents: int, extras: list[int]) -> None:
        *larger, own = self._run(child, parents, extras, PSEUDO_COUNTS[self.score], self._penalty)
        known, arcs = self._costs[child], self._arc_costs[child]
        shared = sum(arcs[parent] for parent in members(parents))
        # A cost is kept once known: counted another way, its last digits could differ.
        known.setdefault(parents, own + shared)
        for extra, cost in zip(extras, larger, strict=True):
            known[parents | 1 << extra] = cost + shared + arcs[extra]

    def _run(
        self, child: int, parents: int, extras: Sequence[int], prior: float, penalty: float
    ) -> list[float]:
        family = [*members(parents), child]
        if math.prod(self._sizes[column] for column in family) > MAX_CELLS:
            return [math.inf] * (len(extras) + 1)
        costs: list[float] = _family_costs(
            *self._rows,
            *(np.array(family), np.array(extras, np.int64), prior, penalty),
        ).tolist()
        return costs


@kernel
def _family_costs(
    codes: NDArray[np.uint16],
    repeats: NDArray[np.uint32],
    sizes: Ints,
    common: Ints,
    rare: NDArray[np.uint32],
    rare_at: Ints,
    most_cells: int,
    family: Ints,
    extras: Ints,
    prior: float,
    penalty: float,
) -> Floats:
    """The family's cost with each extra parent in turn, and last with none."""
    cells, width = np.zeros(codes.shape[1], np.uint32), 1
    for column in family:
        values, size = codes[column], np.uint32(sizes[column])
        for row in range(len(cells)):
            cells[row] = np.uint32(cells[row] * size) + values[row]
        width *= sizes[column]
    base = np.zeros(width, np.uint32)
    for row in range(len(cells)):
        base[cells[row]] += repeats[row]
    states, costs = sizes[family[-1]], np.empty(len(extras) + 1)
    costs[-1] = _cost(base, states, prior, penalty)
    for slot in range(len(extras)):
        extra = extras[slot]
        if width * sizes[extra] > most_cells:
            costs[slot] = math.inf
            continue
        counts, values = np.zeros(width * sizes[extra], np.uint32), codes[extra]
        for row in rare[rare_at[extra] : rare_at[extra + 1]]:
            counts[np.uint32(values[row] * width + cells[row])] += repeats[row]
        for cell in range(width):
            rest = base[cell]
            for state in range(sizes[extra]):
                rest -= counts[state * width + cell]
            counts[common[extra] * width + cell] = rest
        costs[slot] = _cost(counts, states, prior, penalty)
    return costs


@inner
def _cost(counts: NDArray[np.uint32], states: int, prior: float, penalty: float) -> float:
    """With a pseudo-count `a`: `sum_j [ln G(N_j + r a)/G(r a) - sum_k ln G(N_jk + a)/G(a)]`.

    With none: `sum_j [N_j ln N_j - sum_k N_jk ln N_jk] + penalty q (r - 1)`.
    """
    cost = penalty * (len(counts) - len(counts) // states)
    empty_cell, empty_row = _term(0.0, prior), _term(0.0, prior * states)
    for start in range(0, len(counts), states):
        total = 0.0
        for cell in range(start, start + states):
            if counts[cell]:
                total += counts[cell]
                cost -= _term(counts[cell] * 1.0, prior) - empty_cell
        if total:
            cost += _term(total, prior * states) - empty_row
    return cost


@inner
def _term(count: float, prior: float) -> float:
    return math.lgamma(count + prior) if prior else count * math.log(max(count, 1.0))
