"""The precedents most like a message: candidates from the index, ranked by the chosen measure."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from metasift.cbr.index import earlier, spread
from metasift.cbr.numbers import closest, columns_of
from metasift.cbr.profiles import profiles
from metasift.cbr.retrieve import make_search, met, shortlist
from metasift.cbr.semantic.source import SemanticSource
from metasift.cbr.similarity import Similarity, has_numbers
from metasift.cbr.source import PrecedentSource
from metasift.cbr.terms import terms_of
from metasift.messages.features import featurize
from metasift.messages.types import Message

Cases: TypeAlias = Callable[[list[int]], Mapping[int, Message]]

POSTINGS, CANDIDATES = 90_000, 200  # the work of one search
SAMPLE = 200  # cases from all over the case base, which stand for it in a covariance
BY_MEANING = 30  # further candidates from sentence vectors


@dataclass(frozen=True, slots=True)
class Neighbour:
    key: int
    message: Message
    regime: int
    repeats: int  # labels that identical messages have had; `message` has the latest
    similarity: float
    distance: float

    @property
    def label(self) -> str | None:
        return self.message.label


def nearest(
    message: Message,
    cases: Cases,
    k: int,
    *,
    precedents: PrecedentSource,
    semantic: SemanticSource | None = None,
    exclude: int | None = None,
) -> list[Neighbour]:
    """Up to `k` precedents, nearest first. `cases` fetches labelled messages by their keys."""
    index, query = precedents.index, terms_of(featurize([message]))
    # The measures weigh all words alike, so cases that share many common ones are candidates too.
    searches = [make_search(POSTINGS, max(CANDIDATES, 2 * k), rare) for rare in (True, False)]
    slots = [slot for search in searches for slot in shortlist(index, query, 0, search)]
    sample = spread(index, SAMPLE) if has_numbers(message.attributes) else []
    if columns := columns_of(index, query, message):
        slots += closest(columns, met(index, searches[0]), precedents.settings, CANDIDATES + k)
    known: dict[int, tuple[int, int]] = {}  # key -> regime, repeats
    for slot in slots + sample:
        place = slot if index.labels[slot]["key"] != exclude else earlier(index, slot)
        if place >= 0:
            label, repeats = index.labels[place], index.cases[slot]["repeats"] - (place != slot)
            known[int(label["key"])] = int(label["regime"]), int(repeats)
    vector = None
    if semantic is not None and message.text:
        semantic.catch_up()
        vector = semantic.embed(message.text)
        for key, _, regime in semantic.vectors.nearest(vector, BY_MEANING + k).tolist():
            if key != exclude:
                known.setdefault(key, (regime, 1))

    found = distinct(list(known), cases(list(known)))
    keys = sorted(found, reverse=True)
    wanted, *compared = profiles([message, *(found[key] for key in keys)])
    if semantic is not None and vector is not None:
        wanted["text"].vector = vector
        for key, profile in zip(keys, compared, strict=True):
            profile["text"].vector = semantic.vectors.of(key)
    sampled = set(index.labels["key"][sample].tolist())
    scale = [profile for key, profile in zip(keys, compared, strict=True) if key in sampled]
    scale += [{column.name: [column.low, column.high]} for column in columns]
    ranked = Similarity(precedents.settings, scale).rank(wanted, compared, k)
    return [
        Neighbour(keys[at], found[keys[at]], *known[keys[at]], similarity, distance)
        for at, similarity, distance in ranked
        if similarity > 0
    ]


def distinct(keys: list[int], messages: Mapping[int, Message]) -> dict[int, Message]:
    """The labelled messages that were found, less those identical to an earlier one."""
    keys = [key for key in keys if key in messages and messages[key].label is not None]
    fingerprints = featurize([messages[key] for key in keys]).fingerprints
    return {keys[at]: messages[keys[at]] for at in np.unique(fingerprints, return_index=True)[1]}
