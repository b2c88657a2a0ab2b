"""Random logical trees, and importance sampling over them."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln, ndtr

from metasift.errors import InputError
from metasift.metanet.experts.reconcile.problem import Floats
from metasift.metanet.experts.reconcile.regions import Box, Cell, share
from metasift.metanet.experts.reconcile.space import MAX_CELLS, Space

DRAWS = 20_000
CHUNK = 200  # trees at a time
NOISE = 0.2  # sigma: the error of an expert who knows
JEFFREYS = 0.5


@dataclass(frozen=True)
class Forest:
    """The leaves of several trees, tree after tree."""

    leaves: list[Box]
    starts: NDArray[np.int64]
    tree_of: NDArray[np.int64]

    def total(self, values: NDArray[Any]) -> Floats:
        """Sum over the leaves of each tree."""
        return np.add.reduceat(values, self.starts, axis=0, dtype=np.float64)


def forests(space: Space, most_leaves: int, draws: int, seed: int) -> Iterator[Forest]:
    rng = random.Random(seed)
    for done in range(0, draws, CHUNK):
        trees = [random_tree(space, most_leaves, rng) for _ in range(min(CHUNK, draws - done))]
        sizes = np.array(list(map(len, trees)))
        leaves = [leaf for tree in trees for leaf in tree]
        yield Forest(leaves, sizes.cumsum() - sizes, np.arange(len(trees)).repeat(sizes))


def random_tree(space: Space, most_leaves: int, rng: random.Random) -> list[Box]:
    """A uniform number of leaves; then, uniformly each time, a leaf, an axis and a split."""
    divisible = [axis for axis, weights in enumerate(space.weights) if len(weights) > 1]
    leaves: list[tuple[Box, list[int]]] = [({}, divisible)]
    for _ in range(rng.randrange(most_leaves)):
        if not (splittable := [at for at, (_, axes) in enumerate(leaves) if axes]):
            break
        box, axes = leaves.pop(rng.choice(splittable))
        axis = rng.choice(axes)
        states = box.get(axis, space.everything(axis))
        part = 0
        while part in (0, states):
            size = states.bit_length()
            ordered = space.axes[axis].ordered
            part = states & ((1 << rng.randrange(size)) - 1 if ordered else rng.getrandbits(size))
        for half in (part, states ^ part):
            left = axes if half.bit_count() > 1 else [each for each in axes if each != axis]
            leaves.append(({**box, axis: half}, left))
    return [box for box, _ in leaves]


class Coverage:
    """How much of each of some fixed boxes lies in a leaf."""

    def __init__(self, space: Space, boxes: Sequence[Box]) -> None:
        self._weights, self._count = space.weights, len(boxes)
        self._sides = []  # per axis: the distinct sides of the boxes, and each box's side
        for axis in range(len(space.axes)):
            sides: dict[int, int] = {}
            whole = space.everything(axis)
            places = [sides.setdefault(box.get(axis, whole), len(sides)) for box in boxes]
            self._sides.append((list(sides), np.array(places, np.int64)))

    def of(self, forest: Forest) -> Floats:
        """Shaped (leaves, boxes)."""
        known: dict[tuple[int, int], Floats] = {}
        shares = np.ones((len(forest.leaves), self._count))
        for row, leaf in zip(shares, forest.leaves, strict=True):
            for axis, states in leaf.items():
                if (axis, states) not in known:
                    (sides, places), weights = self._sides[axis], self._weights[axis]
                    inside = [share(weights, s & states) / share(weights, s) for s in sides]
                    known[axis, states] = np.array(inside)[places]
                row *= known[axis, states]
        return shares


class Tally:
    """Counts a sample's rows by leaf and class. Rows outside a defined domain are left out."""

    def __init__(
        self, space: Space, located: NDArray[np.int64], labels: Sequence[int], classes: int
    ):
        inside = (located >= 0).all(axis=0)
        points, which = np.unique(located[:, inside].T, axis=0, return_inverse=True)
        self._counts = np.zeros((len(points), classes))
        np.add.at(self._counts, (which.ravel(), np.array(labels, np.int64)[inside]), 1)
        boxes = [{axis: 1 << state for axis, state in enumerate(p)} for p in points.tolist()]
        self._coverage = Coverage(space, boxes)

    def of(self, forest: Forest) -> Floats:
        return self._coverage.of(forest) @ self._counts


class WeightedMeans:
    """Sums under weights that arrive as logarithms, rescaled whenever a larger one comes."""

    def __init__(self) -> None:
        self._peak, self._total, self._squares = -np.inf, 0.0, 0.0
        self._sums: dict[str, Floats] = {}

    def weigh(self, logs: Floats) -> Floats:
        peak = max(self._peak, logs.max())
        shrink, weights, self._peak = np.exp(self._peak - peak), np.exp(logs - peak), peak
        self._total = self._total * shrink + weights.sum()
        self._squares = self._squares * shrink**2 + (weights**2).sum()
        self._sums = {name: value * shrink for name, value in self._sums.items()}
        return np.asarray(weights)

    def add(self, name: str, weighted_sum: Floats) -> None:
        self._sums[name] = self._sums.get(name, 0) + weighted_sum

    def __getitem__(self, name: str) -> Floats:
        return self._sums[name] / self._total

    @property
    def effective_draws(self) -> float:
        return float(self._total**2 / self._squares)


def log_beta(alphas: Floats) -> Floats:
    return np.asarray(gammaln(alphas).sum(axis=-1) - gammaln(alphas.sum(axis=-1)))


def judge(
    truths: Floats, claimed: Floats, owners: Floats, confidences: Floats
) -> tuple[Floats, Floats]:
    """Per tree: ln prod_i P(statement i), and the chance that each statement was informed.

    P(statement) = confidence * prod T(claimed; truth) + 1 - confidence, with T a normal density
    cut to [0, 1]. `truths` is (trees, claims), and `owners` marks (claims, statements).
    """
    mass = ndtr((1 - truths) / NOISE) - ndtr(-truths / NOISE)
    logs = -0.5 * ((claimed - truths) / NOISE) ** 2 - np.log(NOISE * np.sqrt(2 * np.pi) * mass)
    informed = confidences * np.exp(np.clip(logs @ owners, -600, 600))
    likelihoods = informed + (1 - confidences)
    return np.log(likelihoods).sum(axis=1), informed / likelihoods


def required(cells: list[Cell] | None) -> list[Cell]:
    if cells is None:
        raise InputError(
            f"these statements make more than {MAX_CELLS:,} cells, too many for the Bayesian "
            "algorithm; the iterative one has no such limit"
        )
    return cells
