"""Voting neighbours ranked by the user's measure and weights. This runs in Python, and is slow."""

from collections.abc import Mapping
from itertools import islice
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from metasift.cbr.index import Index, spread
from metasift.cbr.profiles import profiles
from metasift.cbr.retrieve import make_search, shortlist
from metasift.cbr.reuse import reuse, standing
from metasift.cbr.similarity import Similarity, has_numbers
from metasift.cbr.terms import Terms
from metasift.config.precedents import Precedents
from metasift.messages.types import Message, Scalar, Value
from metasift.metanet.tape import State

POSTINGS, CANDIDATES, SAMPLE = 5000, 40, 32
# Of each precedent only so much is held, which bounds memory.
TEXT, ATTRIBUTES, ITEMS, NAME = 400, 32, 16, 64


class MeasuredVote:
    """Holds an excerpt of each case in the index, since the index has only hashes."""

    def __init__(self, settings: Precedents) -> None:
        self._settings = settings
        self._excerpts: dict[int, Message] = {}

    def keep(self, index: Index, slot: int, message: Message) -> None:
        self._excerpts[int(index.cases[slot]["born"])] = excerpt(message)
        if len(self._excerpts) > 1.25 * len(index.cases):
            self._excerpts = self._held(index)

    def _held(self, index: Index) -> dict[int, Message]:
        alive = set(index.cases["born"][index.sizes > 0].tolist())
        return {born: message for born, message in self._excerpts.items() if born in alive}

    def vote(
        self,
        index: Index,
        query: Terms,
        row: int,
        message: Message,
        regime: int,
        scores: NDArray[np.float32],
    ) -> None:
        """Fill the two rows of `scores` as `reuse` does."""
        k = self._settings.neighbours
        search = make_search(POSTINGS, max(CANDIDATES, k), by_rarity=bool(message.text))
        slots = self._known(index, shortlist(index, query, row, search))
        places = {slot: place for slot in slots if (place := standing(index, slot, regime)) >= 0}
        sample = self._known(
            index, spread(index, SAMPLE) if has_numbers(message.attributes) else []
        )
        wanted, *others = profiles(
            [excerpt(message), *map(slots.__getitem__, places), *sample.values()]
        )
        similarity = Similarity(self._settings, others[len(places) :])
        ranked = similarity.rank(wanted, others[: len(places)], k)
        labels = index.labels["label"][list(places.values())][[found.position for found in ranked]]
        alike = np.array([found.similarity for found in ranked], np.float32)
        reuse(labels, alike, len(ranked), scores[0], scores[1])

    def _known(self, index: Index, slots: list[int]) -> dict[int, Message]:
        """Cases retained before the measure was chosen have no excerpt."""
        pairs = zip(slots, index.cases["born"][slots].tolist(), strict=True)
        return {slot: self._excerpts[born] for slot, born in pairs if born in self._excerpts}

    def state(self, index: Index) -> State:
        return {"excerpts": np.frombuffer(msgspec.json.encode(self._held(index)), np.uint8)}

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        raw = state["excerpts"].tobytes() if "excerpts" in state else b"{}"
        self._excerpts = msgspec.json.decode(raw, type=dict[int, Message])


def excerpt(message: Message) -> Message:
    def short(value: Scalar) -> Scalar:
        return value[:NAME] if isinstance(value, str) else value

    attributes: dict[str, Value] = {
        name[:NAME]: list(map(short, value[:ITEMS])) if isinstance(value, list) else short(value)
        for name, value in islice(message.attributes.items(), ATTRIBUTES)
    }
    return Message("", message.text[:TEXT], attributes)
