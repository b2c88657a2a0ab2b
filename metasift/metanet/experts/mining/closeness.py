"""Closeness of groups by classification (Nedel'ko and Lbov): which contexts behave alike."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray
from scipy import sparse

from metasift.errors import InputError
from metasift.messages.attributes import spelling
from metasift.messages.types import Message
from metasift.metanet.experts.conditions import OneOf, fold
from metasift.metanet.experts.matcher import Matcher
from metasift.metanet.experts.mining.facts import columns, common_values, facts, passing

MIN_GROUPS, MIN_ROWS = 3, 10
FOLDS = 5
ENOUGH = 500  # larger groups are thinned to this many messages, or to the smallest group's size
SMOOTHING = 2.0  # imagined sightings of each feature in each group, at its overall rate


@dataclass(frozen=True)
class Closeness:
    field: str
    groups: list[str]
    sizes: list[int]
    accuracy: float  # on holdouts, the mean over groups of the share placed in the right group
    distinct: bool  # whether that clearly beats 1 / groups; if not, `shares` mean nothing
    shares: NDArray[np.float64]  # [g, h]: the share of g placed in h when g is not on offer


def context_fields(messages: Sequence[Message]) -> list[str]:
    """The attributes that sort most of the messages into enough groups to compare."""
    found = []
    for name, values in columns(messages).items():
        groups, counts = common_values(values, MIN_ROWS), Counter(map(spelling, values))
        if len(groups) >= MIN_GROUPS and 2 * sum(counts[group] for group in groups) > len(messages):
            found.append(name)
    return found


def closeness(messages: Sequence[Message], field: str) -> Closeness:
    """A naive Bayes classifier guesses the group from a message's content and label."""
    table = {fold(name): values for name, values in columns(messages).items()}
    if fold(field) not in table:
        raise InputError(f"no message has the field {field!r}; they have {sorted(table)[:50]}")
    groups = common_values(table[fold(field)], MIN_ROWS)
    if len(groups) < MIN_GROUPS:
        raise InputError(
            f"comparing takes {MIN_GROUPS} values of {field!r} with {MIN_ROWS} messages each, "
            f"and there are {len(groups)}"
        )
    member = Matcher([OneOf(field, (group,)) for group in groups]).matches(messages)
    rows = np.flatnonzero(member.any(axis=0))
    own = member.argmax(axis=0)[rows]
    features = behaviour([without(messages[row], field) for row in rows.tolist()])

    folds = np.random.default_rng(0).permutation(len(own)) % FOLDS
    right = np.zeros(len(own))
    for held in (folds == fold_ for fold_ in range(FOLDS)):
        placed = classify(features[~held], own[~held], features[held], len(groups))
        right[held] = placed[np.arange(held.sum()), own[held]]
    sizes, chance = np.bincount(own, minlength=len(groups)), 1 / len(groups)
    accuracy = float(np.mean(np.bincount(own, right, len(groups)) / np.maximum(sizes, 1)))
    error = chance * math.sqrt(chance * (1 - chance) * (1 / np.maximum(sizes, 1)).sum())
    # A small group's rates stay near the overall ones, which would draw every stranger to it.
    even = np.random.default_rng(1).random(len(own)) * sizes[own] < max(sizes.min(), ENOUGH)
    shares = []
    for out in (own == group for group in range(len(groups))):
        placed = classify(features[even & ~out], own[even & ~out], features[out], len(groups))
        shares.append(placed.sum(axis=0) / max(len(placed), 1))
    distinct = accuracy > chance + 3 * error
    return Closeness(field, groups, sizes.tolist(), accuracy, distinct, np.array(shares))


def without(message: Message, field: str) -> Message:
    rest = {name: value for name, value in message.attributes.items() if fold(name) != fold(field)}
    return replace(message, attributes=rest)


def behaviour(messages: Sequence[Message]) -> sparse.csr_array:
    """Each message's label, and each of its facts paired with that label."""
    found = passing(facts(messages, 5, intervals=True), messages)
    rows, fact = sparse.hstack([found, np.ones((len(messages), 1))]).nonzero()
    labels = np.unique([message.label or "" for message in messages], return_inverse=True)[1]
    pairs = np.unique(fact * (labels.max() + 1) + labels[rows], return_inverse=True)[1]
    return sparse.csr_array((np.ones(len(rows)), (rows, pairs)))


def classify(
    known: sparse.csr_array, own: NDArray[np.int64], unknown: sparse.csr_array, groups: int
) -> NDArray[np.float64]:
    """(unknown rows, groups): 1 for the likeliest group, shared on a tie. Priors are equal."""
    counts = known.T @ np.eye(groups)[own]
    totals, present = counts.sum(axis=0), np.bincount(own, minlength=groups) > 0
    overall = (counts.sum(axis=1, keepdims=True) + 1) / totals.sum()
    strength = SMOOTHING / overall
    rates = (counts + strength * overall) / (totals + strength)
    scores = np.where(present, unknown @ np.log(rates / rates.sum(axis=0)), -np.inf)
    best = np.isclose(scores, scores.max(axis=1, keepdims=True), rtol=1e-12)
    return np.asarray(best / best.sum(axis=1, keepdims=True))
