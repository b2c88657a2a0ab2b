"""The vectors of the latest labelled messages, and running sums over them."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from metasift.cbr.semantic.encoder import MANNER, TOPIC, Vector, unit
from metasift.metanet.tape import State

OWNER = np.dtype([("key", "i8"), ("label", "i4"), ("regime", "i4")])
FREE = -1
PENALTY = 0.3  # of the ridge regression


class Summary(NamedTuple):
    """The ring as one regime sees it."""

    classes: NDArray[np.intp]  # those that have a vector in any regime
    labels: int  # in all regimes
    slots: NDArray[np.intp]  # in the ring, of this regime's vectors
    places: NDArray[np.intp]  # for each of `slots`: where its label is in `classes`
    sums: NDArray[np.float64]  # of each class's MANNER vectors
    mean: NDArray[np.float64]  # of the MANNER vectors
    directions: NDArray[np.float64]  # from `mean` to each class's mean, at length 1
    topics: Vector  # of the whole ring, by slot
    centre: NDArray[np.float64]  # the mean of the TOPIC vectors
    inverse: NDArray[np.float64]  # the ring's P


class Vectors:
    """A ring of embeddings.

    For the MANNER vectors X, P = (X'X + PENALTY I)^-1 is kept in step by Sherman and Morrison.
    """

    def __init__(self, capacity: int, dimensions: int) -> None:
        self._vectors = np.zeros((2, capacity, dimensions), np.float32)
        self._owners = np.zeros(capacity, OWNER)
        self._inverse = np.eye(dimensions) / PENALTY
        self._added = 0
        # By label: the number of MANNER vectors, and their sum.
        self._sums: dict[int, tuple[int, NDArray[np.float64]]] = {}
        self._topic_sum = np.zeros(dimensions)
        self._summaries: dict[int, Summary] = {}  # by regime, since the last change

    @property
    def owners(self) -> NDArray[Any]:
        return self._owners[: self._added]

    def add(self, embedding: Vector, key: int, label: int, regime: int) -> None:
        slot = self._added % len(self._owners)
        if self._added >= len(self._owners):
            self._free(slot)
        self._vectors[:, slot], self._owners[slot] = embedding, (key, label, regime)
        self._update(embedding[MANNER], 1)
        self._tally(slot, 1)
        self._added += 1

    def remove(self, key: int) -> None:
        for slot in np.flatnonzero(self.owners["key"] == key):
            self._free(int(slot))

    def _free(self, slot: int) -> None:
        if self._owners[slot]["key"] == FREE:
            return
        self._update(self._vectors[MANNER, slot], -1)
        self._tally(slot, -1)
        self._vectors[:, slot], self._owners[slot] = 0, (FREE, 0, FREE)

    def _update(self, vector: Vector, sign: int) -> None:
        """P -= sign (Px)(Px)' / (1 + sign x'Px)."""
        direction = self._inverse @ vector
        self._inverse -= np.outer(direction * (sign / (1 + sign * direction @ vector)), direction)

    def _tally(self, slot: int, sign: int) -> None:
        """Sums of half-precision numbers are exact in double precision, whatever their order."""
        label = int(self._owners[slot]["label"])
        count, total = self._sums.pop(label, (0, 0.0))
        if count + sign:
            manner = self._vectors[MANNER, slot].astype(np.float64)
            self._sums[label] = count + sign, total + sign * manner
        self._topic_sum += sign * self._vectors[TOPIC, slot]
        self._summaries.clear()

    @property
    def empty(self) -> bool:
        return not self._sums

    def summary(self, regime: int) -> Summary:
        """Good until the ring next changes."""
        if regime not in self._summaries:
            self._summaries[regime] = self._summarise(regime)
        return self._summaries[regime]

    def _summarise(self, regime: int) -> Summary:
        slots, classes = np.flatnonzero(self.owners["regime"] == regime), sorted(self._sums)
        counts, sums = map(np.array, zip(*(self._sums[label] for label in classes), strict=True))
        mean = sums.sum(axis=0) / counts.sum()
        return Summary(
            np.array(classes),
            int(counts.sum()),
            slots,
            np.searchsorted(classes, self.owners["label"][slots]),
            sums,
            mean,
            unit(sums / counts[:, None] - mean),
            self._vectors[TOPIC, : self._added],
            self._topic_sum / counts.sum(),
            self._inverse,
        )

    def nearest(self, vector: Vector, count: int) -> NDArray[Any]:
        """The owners of the closest TOPIC vectors, by cosine."""
        order = np.argsort(-(self._vectors[TOPIC, : self._added] @ vector))
        ranked: NDArray[Any] = self.owners[order[self.owners["key"][order] != FREE]]
        return ranked[:count]

    def of(self, key: int) -> Vector | None:
        slots = np.flatnonzero(self.owners["key"] == key)
        return self._vectors[TOPIC, slots[0]] if len(slots) else None

    def state(self) -> State:
        return {
            "vectors": self._vectors[:, : self._added].astype(np.float16),
            "owners": self.owners.copy(),
            "inverse": self._inverse.copy(),
            "ring": np.array([self._added, len(self._owners)]),
        }

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        """Fill an empty ring. Under another capacity, the newest vectors that fit are kept."""
        (added, capacity), vectors, owners = state["ring"], state["vectors"], state["owners"]
        if capacity == len(self._owners):
            self._vectors[:, : len(owners)], self._owners[: len(owners)] = vectors, owners
            self._inverse, self._added = state["inverse"].copy(), int(added)
            for slot in np.flatnonzero(owners["key"] != FREE):
                self._tally(int(slot), 1)
            return
        for slot in (np.arange(added - len(owners), added) % capacity)[-len(self._owners) :]:
            if owners[slot]["key"] != FREE:
                self.add(vectors[:, slot].astype(np.float32), *owners[slot].tolist())
