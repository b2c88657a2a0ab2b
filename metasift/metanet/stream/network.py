"""The arrays of the streaming network, and how it reads one message."""

import math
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
from metasift.metanet.stream.rows import REGIMES
from metasift.metanet.stream.table import Table
from metasift.metanet.stream.tables import BETA, FREE, WITHIN, Reading, blank_reading, read
from metasift.metanet.stream.terms import LENGTH, Terms, blank_terms, count_of

SCALE, EFFECT = range(2)
SHARE, ABSENT, NEW, OLD = range(4)


class Work(NamedTuple):
    """Scratch space. It describes the message at hand, and is no part of the state."""

    terms: Terms
    reading: Reading
    scores: Vector  # (classes, regimes): sum x focus weight
    norm: Vector  # SCALE, with x = scale * emphasis, and EFFECT = sum x^2 focus
    logs: NDArray[np.float32]  # (regimes, SHARE to OLD, classes); only labels change these
    belief: Vector  # in each regime; likewise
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
    spoken: NDArray[np.bool_]  # per column; one that is not has only zeros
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


def blank_work(width: int) -> tuple[Work, Draft]:
    work = Work(
        blank_terms(),
        blank_reading(width),
        np.zeros((width, REGIMES)),
        np.zeros(2),
        np.zeros((REGIMES, 4, width), np.float32),
        np.zeros(REGIMES + 1),
        np.zeros((2, width)),
        np.zeros((2, REGIMES + 1)),
    )
    return work, blank_draft(width)


@inner
def consult(
    table: Table,
    regimes: Regimes,
    work: Work,
    ahead: NDArray[np.uint32],
    classes: int,
    scale: float,
    deciding: bool | np.bool_,
) -> None:
    """Read the terms at hand, and score them in every regime.

    A `scale` of 0 stands for the one that makes sum x^2 focus = LENGTH. Counts are summed only
    when `deciding`.
    """
    sums, width, labels = work.reading.sums, regimes.status[0]["width"], 0.0
    for regime in range(width):
        labels += regimes.pool[regime]["labels"]
    boost = np.float32((labels + 1) / BETA * deciding)
    length = read(table, work.terms, ahead, boost, classes, width, work.reading)
    scale = scale if scale else math.sqrt(LENGTH / length)
    work.norm[SCALE], work.norm[EFFECT] = scale, scale**2 * length
    for regime in range(np.uint64(width)):
        for label in range(np.uint64(classes)):
            relevance = sums[regime, FREE, label] + sums[regime, WITHIN, label]
            work.scores[label, regime] = scale * relevance


@inlined
def novelty_of(work: Work) -> float:
    known = work.reading.known[WORD] + work.reading.known[PAIR]
    return float(1 - known / max(1, count_of(work.terms, WORD) + count_of(work.terms, PAIR)))
