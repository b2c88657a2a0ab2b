"""Tells the regime from the messages themselves, where some of their terms give it away.

Terms that came far more often with one regime than with another feed a CUSUM for each rival. A
rival that passes is suggested, and the suggestion is followed while later labels bear such out.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from metasift.jit import inlined, inner, wide
from metasift.metanet.stream.blend import Vector
from metasift.metanet.stream.regimes import Regimes, hedged, predict
from metasift.metanet.stream.rows import REGIMES, cell_at, cells_in
from metasift.metanet.stream.table import Table

SUGGESTIONS = 4096  # remembered until their labels come
SUGGESTION = np.dtype([("key", "i8"), ("place", "i4"), ("instead", "i4")])
TELLING = 5.0  # standard deviations by which a term's counts in two regimes must differ
MOST_EVIDENCE, DRIFT = 3.0, 0.5  # nats per message
SUGGESTS, MOST_LEVEL = 8.0, 12.0
FIRST_TRUST, MOST_TRUST, LEAST_TRUST = 1.0, 10.0, -60.0


class Cues(NamedTuple):
    levels: Vector  # per place: the CUSUM against the active regime
    suggested: NDArray[np.int64]  # a place, or -1
    suggestions: NDArray[Any]
    trust: Vector  # what following the suggestions has gained, in nats


def blank_cues() -> Cues:
    suggestions = np.zeros(SUGGESTIONS, SUGGESTION)
    return Cues(np.zeros(REGIMES), np.full(1, -1), suggestions, np.full(1, FIRST_TRUST))


@inner
def telling(here: float, there: float, share: float) -> float:
    """ln of a term's rate `there` over its rate `here`; 0 unless its counts stray from `share`."""
    total = here + there
    if (there - share * total) ** 2 <= TELLING**2 * (total * share * (1 - share) + 1):
        return 0.0
    return math.log((there + share) / share / ((here + 1 - share) / (1 - share)))


@inner
def listen(
    cues: Cues,
    regimes: Regimes,
    table: Table,
    slots: NDArray[Any],
    terms: int,
    key: int,
    scratch: Vector,
) -> None:
    """Weigh the first `terms` terms of a message that is about to be decided."""
    counts, evidence, pool = scratch[0], scratch[1], regimes.pool
    active, width = regimes.status[0]["active"], regimes.status[0]["width"]
    for place in range(width):
        evidence[place] = 0.0
    for term in range(terms):
        slot = slots[term]
        if slot["total"] < TELLING**2:
            continue
        for place in range(width):
            counts[place] = 0.0
        for cell in range(cells_in(slot)):
            item, count, _ = cell_at(table, slot, cell)
            counts[item % REGIMES] += count
        for place in range(width):
            if place != active and pool[place]["visits"]:
                share = (pool[place]["labels"] + 1) / (
                    pool[place]["labels"] + pool[active]["labels"] + 2
                )
                evidence[place] += telling(counts[active], counts[place], share)
    chosen = cues.suggested[0]
    for place in range(width):
        step = min(max(evidence[place], -MOST_EVIDENCE), MOST_EVIDENCE) - DRIFT
        cues.levels[place] = min(max(cues.levels[place] + step, 0.0), MOST_LEVEL)
    if chosen >= 0 and cues.levels[chosen] == 0:
        chosen = -1
    for place in range(width):
        if cues.levels[place] >= SUGGESTS and (
            chosen < 0 or evidence[place] > evidence[chosen] + 1
        ):
            chosen = place
    cues.suggested[0] = chosen
    if chosen >= 0:
        suggestion = cues.suggestions[key % SUGGESTIONS]
        suggestion["key"], suggestion["place"], suggestion["instead"] = key, chosen, active


@inlined
def followed(cues: Cues) -> int:
    """The place that decisions should assume instead of the active one, or -1."""
    return int(cues.suggested[0]) if cues.trust[0] > 0 else -1


@inner
def judge(
    cues: Cues,
    regimes: Regimes,
    scores: Vector,
    classes: int,
    key: int,
    label: int,
    chances: Vector,
) -> None:
    """Score the suggestion for a message, if there was one. A loss counts double."""
    suggestion = cues.suggestions[key % SUGGESTIONS]
    if suggestion["key"] != key or key == 0:
        return
    suggestion["key"] = 0
    predict(regimes, wide(suggestion["place"]), scores, classes, chances)
    gain = hedged(chances[label], classes)
    predict(regimes, wide(suggestion["instead"]), scores, classes, chances)
    gain -= hedged(chances[label], classes)
    cues.trust[0] = min(max(cues.trust[0] + min(gain, 2 * gain), LEAST_TRUST), MOST_TRUST)
