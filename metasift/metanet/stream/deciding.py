"""What the network says about a message that it has just consulted."""

import math

import numpy as np
from numpy.typing import NDArray

from metasift.jit import inlined, inner
from metasift.messages.features import SHAPE, WORD
from metasift.metanet.stream.arrays import sum_over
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
BORROWING = 0.03
TINY, TINY_POWER = 30, 0.3  # a class with so many times fewer labels than the mean


@inlined
def note_novelty(regimes: Regimes, usual: Vector, logs: NDArray[np.float32], classes: int) -> None:
    """ln r and ln(1 - r), for each class's usual share r of new words.

    A class's first words are always new, and it must not take every unknown text for that. A small
    one therefore borrows its r from all classes, and a TINY one's is marked down.
    """
    width, novel, seen, mean = regimes.status[0]["width"], 0.15, 0.3, 0.0
    for label in range(classes):
        novel, seen = novel + usual[label, 0], seen + usual[label, 1]
        mean += sum_over(regimes.counts[label], width) / classes
    for label in range(classes):
        rarity = mean / (sum_over(regimes.counts[label], width) + 1)
        lent = BORROWING * rarity**2
        rate = (usual[label, 0] + 0.15 + lent * novel / seen) / (usual[label, 1] + 0.3 + lent)
        rate = 0.01 + 0.98 * rate
        logs[NEW, label], logs[OLD, label] = math.log(rate), math.log(1 - rate)
        if rarity > TINY:
            logs[NEW, label] -= TINY_POWER * math.log(rarity / TINY)


@inner
def prepare(regimes: Regimes, usual: Vector, work: Work, classes: int) -> None:
    """Work out what all decisions have in common until the next label."""
    believe(regimes, work.belief)
    note_novelty(regimes, usual, work.logs[0], classes)
    for label in range(classes):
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
