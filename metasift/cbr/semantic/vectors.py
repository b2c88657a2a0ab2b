"""The vectors of the latest labelled messages, and what they say about a new one."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from metasift.cbr.semantic.encoder import Vector
from metasift.metanet.tape import State

OWNER = np.dtype([("key", "i8"), ("label", "i4"), ("regime", "i4")])
FREE = -1
PENALTY = 0.5  # of the ridge regression


class Vectors:
    """A ring of vectors X, with P = (X'X + PENALTY I)^-1 kept in step by Sherman and Morrison."""

    def __init__(self, capacity: int, dimensions: int) -> None:
        self._vectors = np.zeros((capacity, dimensions), np.float32)
        self._owners = np.zeros(capacity, OWNER)
        self._inverse = np.eye(dimensions) / PENALTY
        self._added = 0
        # By regime and label: the sum of the vectors, followed by their number.
        self._sums: dict[int, dict[int, NDArray[np.float64]]] = {}

    @property
    def owners(self) -> NDArray[Any]:
        return self._owners[: self._added]

    def add(self, vector: Vector, key: int, label: int, regime: int) -> None:
        slot = self._added % len(self._owners)
        if self._added >= len(self._owners):
            self._free(slot)
        self._vectors[slot], self._owners[slot] = vector, (key, label, regime)
        self._update(vector, 1)
        self._tally(slot, 1)
        self._added += 1

    def remove(self, key: int) -> None:
        for slot in np.flatnonzero(self.owners["key"] == key):
            self._free(int(slot))

    def _free(self, slot: int) -> None:
        if self._owners[slot]["key"] == FREE:
            return
        self._update(self._vectors[slot], -1)
        self._tally(slot, -1)
        self._vectors[slot], self._owners[slot] = 0, (FREE, 0, FREE)

    def _update(self, vector: Vector, sign: int) -> None:
        """P -= sign (Px)(Px)' / (1 + sign x'Px)."""
        direction = self._inverse @ vector
        self._inverse -= np.outer(direction * (sign / (1 + sign * direction @ vector)), direction)

    def _tally(self, slot: int, sign: int) -> None:
        """Sums of half-precision numbers are exact in double precision, whatever their order."""
        _, label, regime = self._owners[slot].tolist()
        sums = self._sums.setdefault(regime, {})
        sums[label] = sums.get(label, 0) + sign * np.append(self._vectors[slot], [1.0])
        if not sums[label][-1]:
            del sums[label]
        if not sums:
            del self._sums[regime]

    def scores(self, vector: Vector, regime: int, classes: int) -> NDArray[np.float64]:
        """Three rows of class scores from the regime's labels, times 4 ln(1 + classes seen):

        the ridge estimate of the class's indicator, x' P (the sum of its vectors);
        how far x lies from the mean of all vectors, in the direction of the class's mean;
        the cosine to the class's nearest vector.
        """
        scores = np.zeros((3, classes))
        if regime not in self._sums:
            return scores
        seen = sorted(self._sums[regime])
        tallies = np.array([self._sums[regime][label] for label in seen])
        sums, counts = tallies[:, :-1], tallies[:, -1:]
        own = self.owners["regime"] == regime
        share = counts.sum() / np.count_nonzero(self.owners["key"] != FREE)
        scores[0, seen] = sums @ (self._inverse @ vector) / share
        mean = sums.sum(axis=0) / counts.sum()
        directions = sums / counts - mean
        scores[1, seen] = directions @ (vector - mean) / (np.linalg.norm(directions, axis=1) + 1e-6)
        cosines = self._vectors[: self._added] @ vector
        np.maximum.at(scores[2], self.owners["label"][own], cosines[own].astype(np.float64))
        scores *= 4 * np.log1p(len(seen))
        return scores

    def nearest(self, vector: Vector, count: int) -> NDArray[Any]:
        """The owners of the closest vectors, by cosine."""
        order = np.argsort(-(self._vectors[: self._added] @ vector))
        ranked: NDArray[Any] = self.owners[order[self.owners["key"][order] != FREE]]
        return ranked[:count]

    def of(self, key: int) -> Vector | None:
        slots = np.flatnonzero(self.owners["key"] == key)
        return self._vectors[slots[0]] if len(slots) else None

    def state(self) -> State:
        return {
            "vectors": self._vectors[: self._added].astype(np.float16),
            "owners": self.owners.copy(),
            "inverse": self._inverse.copy(),
            "ring": np.array([self._added, len(self._owners)]),
        }

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        """Fill an empty ring. Under another capacity, the newest vectors that fit are kept."""
        (added, capacity), vectors, owners = state["ring"], state["vectors"], state["owners"]
        if capacity == len(self._owners):
            self._vectors[: len(owners)], self._owners[: len(owners)] = vectors, owners
            self._inverse, self._added = state["inverse"].copy(), int(added)
            for slot in np.flatnonzero(owners["key"] != FREE):
                self._tally(int(slot), 1)
            return
        for slot in (np.arange(added - len(owners), added) % capacity)[-len(self._owners) :]:
            if owners[slot]["key"] != FREE:
                self.add(vectors[slot].astype(np.float32), *owners[slot].tolist())
