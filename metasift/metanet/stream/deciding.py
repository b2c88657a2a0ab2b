"""What the network says about a message that it has just consulted."""

import math

import numpy as np
from numpy.typing import NDArray

from metasift.jit import inlined, inner
from metasift.messages.features import SHAPE, WORD
from metasift.metanet.stream.blend import Vector, softmax
from metasift.metanet.stream.lanes import LOG_UNIT
from metasift.metanet.stream.network import ABSENT, NEW, OLD, SHARE, Work
from metasift.metanet.stream.regimes import Regimes, believe
from metasift.metanet.stream.tables import ALPHA, BETA, LIFTS, LIKELIHOODS
from metasift.metanet.stream.terms import GROUP_NAMES, GROUPS, count_of

COLUMNS = (
    "relevance",
    "class shares",
    "novelty",
    *(f"{score}: {group}" for score in ("likelihood", "lift") for group in GROUP_NAMES),
)
RELEVANCE, SHARES, NOVELTY, LIKELIHOOD = range(4)
LIFT = LIKELIHOOD + GROUPS
TABLES_IN_GUESS = np.float32(0.2)


@inner
def prepare(regimes: Regimes, usual: Vector, work: Work, classes: int) -> None:
    """Work out what all decisions have in common until the next label."""
    believe(regimes, work.belief)
    for label in range(classes):
        rate = 0.01 + 0.98 * (usual[label, 0] + 0.15) / (usual[label, 1] + 0.3)
        work.logs[0, NEW, label], work.logs[0, OLD, label] = math.log(rate), math.log(1 - rate)
        for regime in range(regimes.status[0]["width"]):
            count, labels = regimes.counts[label, regime], regimes.pool[regime]["labels"]
            share = ALPHA * (count + 1) / (labels + classes)
            work.reading.rarities[regime, label] = 1 / share
            work.logs[regime, SHARE, label] = math.log(share)
            work.logs[regime, ABSENT, label] = math.log(BETA / (count + BETA))


@inlined
def write_columns(
    regimes: Regimes,
    work: Work,
    belief: Vector,
    out: NDArray[np.float32],
    spoken: NDArray[np.bool_],
) -> None:
    """Average every column over the belief in each regime. Tables are divided by sqrt(terms)."""
    spoken[RELEVANCE] = spoken[SHARES] = spoken[NOVELTY] = True
    width, reading = regimes.status[0]["width"], work.reading
    for regime in range(width):
        weight, tabled = 0.0, 0.0
        for holder in range(width):
            lent = belief[holder] * regimes.mix[holder, regime]
            weight += lent / max(regimes.mix[holder, holder], 1.0)
            tabled += belief[holder] if holder == regime else lent
        for label in range(np.uint64(out.shape[1])):
            out[RELEVANCE, label] += weight * work.scores[label, regime]
            out[SHARES, label] += belief[regime] * work.logs[regime, SHARE, label]
        sums, absent = reading.sums[regime], work.logs[regime, ABSENT]
        for group in range(GROUPS * (tabled != 0)):
            known = reading.heard[group]
            if known:
                spoken[LIKELIHOOD + group] = spoken[LIFT + group] = True
                share = np.float32(tabled) / np.sqrt(np.float32(count_of(work.terms, group)))
                unit, known = share * np.float32(LOG_UNIT), share * known
                for label in range(np.uint64(out.shape[1])):
                    likelihood = unit * sums[LIKELIHOODS + group, label] + known * absent[label]
                    out[LIKELIHOOD + group, label] += likelihood
                    out[LIFT + group, label] += unit * sums[LIFTS + group, label]


@inlined
def write_novelty(logs: NDArray[np.float32], novelty: np.float32, out: NDArray[np.float32]) -> None:
    """u ln r + (1 - u) ln(1 - r), for a share u of new words where the class usually has r."""
    for label in range(np.uint64(out.shape[1])):
        old = logs[0, OLD, label]
        out[NOVELTY, label] = old + novelty * (logs[0, NEW, label] - old)


@inlined
def first_doubt(columns: NDArray[np.float32], chances: Vector) -> float:
    """1 less the top probability under fixed weights, for sources that spare sure messages."""
    for label in range(np.uint64(columns.shape[1])):
        tables = np.float32(0)
        for group in range(WORD, SHAPE):
            tables += columns[LIKELIHOOD + group, label]
        chances[label] = columns[RELEVANCE, label] + TABLES_IN_GUESS * tables
    return 1.0 - softmax(chances, columns.shape[1])
