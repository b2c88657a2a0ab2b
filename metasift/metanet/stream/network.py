"""The arrays of the streaming network, and how it reads one message."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from metasift.jit import inlined, inner
from metasift.messages.features import PAIR, WORD
from metasift.metanet.stream.blend import Vector
from metasift.metanet.stream.contexts import Contexts
from metasift.metanet.stream.cues import Cues
from metasift.metanet.stream.memory import Memory
from metasift.metanet.stream.regimes import Regimes
from metasift.metanet.stream.relevance import Draft, blank_draft
from metasift.metanet.stream.table import Table
from metasift.metanet.stream.tables import (
    ALPHA,
    REGIMES,
    Reading,
    blank_reading,
    locate,
    read_group,
    read_pair,
)
from metasift.metanet.stream.terms import GROUPS, Terms, blank_terms, count_of


class Work(NamedTuple):
    """Scratch space. It describes the message at hand, and outlives no step."""

    terms: Terms
    reading: Reading
    scores: Vector  # (classes, regimes): sum x weight
    chances: Vector  # (2, classes)
    small: Vector  # (2, REGIMES + 1)


class Network(NamedTuple):
    table: Table
    memory: Memory
    regimes: Regimes
    cues: Cues
    contexts: Contexts
    work: Work
    draft: Draft


class Findings(NamedTuple):
    """What the network makes of a tape."""

    scores: NDArray[np.float32]  # (rows, columns, classes); the network's columns come first
    doubt: NDArray[np.float32]  # per row: 1 less the top probability of a first guess
    novelty: NDArray[
        np.float32
    ]  # per row: the share of its words and pairs that no label came with
    regimes: NDArray[np.int32]  # per step: the number of the regime in force after it
    values: NDArray[np.uint32]  # per step: the token of each context's value, or 0
    # Per LEARN step: what relevance expected, the label's regime, and how sure that regime is.
    expected: NDArray[np.float32]
    owners: NDArray[np.int32]
    sureness: NDArray[np.float32]


def blank_work(classes: int) -> tuple[Work, Draft]:
    vectors = np.zeros((classes, REGIMES)), np.zeros((2, classes)), np.zeros((2, REGIMES + 1))
    return Work(blank_terms(), blank_reading(classes), *vectors), blank_draft(classes)


@inner
def consult(table: Table, regimes: Regimes, work: Work, classes: int) -> None:
    """Read the terms at hand, and score them in every regime."""
    terms, sums, width, labels = work.terms, work.reading.sums, regimes.status[0]["width"], 0.0
    for regime in range(width):
        labels += regimes.pool[regime]["labels"]
        for label in range(classes):
            rarity = (regimes.pool[regime]["labels"] + classes) / (
                ALPHA * (regimes.counts[label, regime] + 1)
            )
            for group in range(GROUPS):
                total = sums[group, label * REGIMES + regime]
                total["weight"] = total["lift"] = total["likelihood"] = 0
                total["rarity"] = rarity
    locate(table, terms, work.reading.slots)
    for group in range(GROUPS):
        if not (
            classes == 2 and width == 1 and read_pair(table, terms, group, labels, work.reading)
        ):
            read_group(table, terms, group, labels, work.reading)
    for regime in range(width):
        for label in range(classes):
            work.scores[label, regime] = relevance_of(work, label * REGIMES + regime, 0)


@inlined
def relevance_of(work: Work, item: int, first_group: int) -> float:
    score = 0.0
    for group in range(first_group, GROUPS):
        score += work.terms.sizes[group] * work.reading.sums[group, item]["weight"]
    return score


@inlined
def novelty_of(work: Work) -> float:
    known = work.reading.known[WORD] + work.reading.known[PAIR]
    return float(1 - known / max(1, count_of(work.terms, WORD) + count_of(work.terms, PAIR)))
