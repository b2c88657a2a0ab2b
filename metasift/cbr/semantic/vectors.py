"""The vectors of the latest labelled messages, and what they say about a new one."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from metasift.cbr.semantic.encoder import Vector
from metasift.metanet.tape import State

OWNER = np.dtype([("key", "i8"), ("label", "i4"), ("regime", "i4")])
FREE = -1
PENALTY = 1.0  # of the ridge regression
NEIGHBOURS = 10
SHARPNESS = 10.0  # a neighbour's vote falls by e for each tenth of cosine behind the nearest


class Vectors:
    """A ring of vectors X, with P = (X'X + PENALTY I)^-1 kept in step by Sherman and Morrison."""

    def __init__(self, capacity: int, dimensions: int) -> None:
        self._vectors = np.zeros((capacity, dimensions), np.float32)
        self._owners = np.zeros(capacity, OWNER)
        self._inverse = np.eye(dimensions) / PENALTY
        self._added = 0

    @property
    def owners(self) -> NDArray[Any]:
        return self._owners[: self._added]

    def add(self, vector: Vector, key: int, label: int, regime: int) -> None:
        slot = self._added % len(self._owners)
        if self._added >= len(self._owners):
            self._free(slot)
        self._vectors[slot], self._owners[slot] = vector, (key, label, regime)
        self._update(vector, 1)
        self._added += 1

    def remove(self, key: int) -> None:
        for slot in np.flatnonzero(self.owners["key"] == key):
            self._free(int(slot))

    def _free(self, slot: int) -> None:
        self._update(self._vectors[slot], -1)
        self._vectors[slot], self._owners[slot] = 0, (FREE, 0, FREE)

    def _update(self, vector: Vector, sign: int) -> None:
        """P -= sign (Px)(Px)' / (1 + sign x'Px)."""
        direction = self._inverse @ vector
        self._inverse -= np.outer(direction * (sign / (1 + sign * direction @ vector)), direction)

    def scores(self, vector: Vector, regime: int, classes: int) -> NDArray[np.float64]:
        """Two rows of class scores from the regime's labels: ridge regression, and neighbours.

        The ridge estimate of a class's indicator is the sum of x_i' P x over its examples.
        """
        held = self._vectors[: self._added]
        own = np.flatnonzero(self.owners["regime"] == regime)
        scores = np.zeros((2, classes))
        if not len(own):
            return scores
        labels = self.owners["label"][own]
        influence = (held @ (self._inverse @ vector).astype(np.float32))[own]
        estimate = np.bincount(labels, influence, classes) * len(held) / len(own)
        seen = np.bincount(labels, minlength=classes) > 0
        scores[0] = estimate * 4 * np.log(1 + seen.sum())
        cosines = (held @ vector)[own]
        nearest = np.argpartition(-cosines, min(NEIGHBOURS, len(own)) - 1)[:NEIGHBOURS]
        best = cosines[nearest].max()
        votes = max(best, 0) * np.exp(SHARPNESS * (cosines[nearest] - best))
        scores[1] = np.log1p(np.bincount(labels[nearest], votes, classes) / 0.05) / 2
        return scores

    def nearest(self, vector: Vector, count: int) -> NDArray[Any]:
        """The owners of the closest vectors, by cosine."""
        found = self.owners[np.argsort(-(self._vectors[: self._added] @ vector))[:count]]
        return found[found["key"] != FREE]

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
            return
        for slot in (np.arange(added - len(owners), added) % capacity)[-len(self._owners) :]:
            if owners[slot]["key"] != FREE:
                self.add(vectors[slot].astype(np.float32), *owners[slot].tolist())
