"""What the network says about a message that it has just consulted."""

import math

import numpy as np
from numpy.typing import NDArray

from metasift.jit import inlined
from metasift.messages.features import WORD
from metasift.metanet.stream.blend import Vector, softmax
from metasift.metanet.stream.network import Work
from metasift.metanet.stream.regimes import Regimes
from metasift.metanet.stream.tables import BETA, LOG_UNIT, REGIMES
from metasift.metanet.stream.terms import GROUP_NAMES, GROUPS, PLAIN, count_of

COLUMNS = (
    "relevance",
    "class shares",
    "novelty",
    *(f"{score}: {group}" for score in ("likelihood", "lift") for group in GROUP_NAMES),
)
RELEVANCE, SHARES, NOVELTY, LIKELIHOOD = range(4)
LIFT = LIKELIHOOD + GROUPS
TABLES_IN_GUESS = 0.2


@inlined
def write_columns(regimes: Regimes, work: Work, belief: Vector, out: NDArray[np.float32]) -> None:
    """Average every column over the belief in each regime. Tables are divided by sqrt(terms)."""
    width, reading = regimes.status[0]["width"], work.reading
    for regime in range(width):
        weight, tabled = 0.0, 0.0
        for holder in range(width):
            lent = belief[holder] * regimes.mix[holder, regime]
            weight += lent / max(regimes.mix[holder, holder], 1.0)
            tabled += belief[holder] if holder == regime else lent
        for label in range(out.shape[1]):
            out[RELEVANCE, label] += weight * work.scores[label, regime]
        for label in range(out.shape[1] * (tabled != 0)):
            absent = math.log(BETA / (regimes.counts[label, regime] + BETA))
            item = label * REGIMES + regime
            out[SHARES, label] -= belief[regime] * math.log(reading.sums[0, item]["rarity"])
            for group in range(GROUPS):
                share = tabled / np.sqrt(np.float32(max(1, count_of(work.terms, group))))
                total = reading.sums[group, item]
                out[LIKELIHOOD + group, label] += share * (
                    LOG_UNIT * total["likelihood"] + reading.known[group] * absent
                )
                out[LIFT + group, label] += share * LOG_UNIT * total["lift"]


@inlined
def write_novelty(usual: Vector, novelty: float, out: NDArray[np.float32]) -> None:
    """u ln r + (1 - u) ln(1 - r), for a share u of new words where the class usually has r."""
    for label in range(out.shape[1]):
        rate = 0.01 + 0.98 * (usual[label, 0] + 0.15) / (usual[label, 1] + 0.3)
        out[NOVELTY, label] = novelty * math.log(rate) + (1 - novelty) * math.log(1 - rate)


@inlined
def first_doubt(columns: NDArray[np.float32], chances: Vector) -> float:
    """1 less the top probability under fixed weights, for sources that spare sure messages."""
    classes, highest = columns.shape[1], 0.0
    for label in range(classes):
        chances[label] = columns[RELEVANCE, label]
        for group in range(WORD, PLAIN):
            chances[label] += TABLES_IN_GUESS * columns[LIKELIHOOD + group, label]
    softmax(chances, classes)
    for label in range(classes):
        highest = max(highest, chances[label])
    return 1.0 - highest
