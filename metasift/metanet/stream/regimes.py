"""Regimes: the hidden, recurring rules by which messages get their labels.

Regime r predicts with z = sum_q mix[r, q] S_q, where S_q are the relevance scores of regime q.
Only S_r learns from its labels, so it borrows from the others and spoils none. Each rival, and
one regime not seen yet, has a CUSUM: suspicion = max(0, suspicion + ln p_rival - ln p_active).
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from metasift.jit import inner
from metasift.metanet.stream.blend import Vector, blend, loosen, newton_step, softmax
from metasift.metanet.stream.reading import REGIMES

UNSEEN = REGIMES  # the rival that guesses by class shares alone
HISTORY = 64
REGIME = np.dtype(
    [
        ("number", "i8"),  # what users see; 0 marks a free place
        ("labels", "f8"),
        ("visits", "i8"),
        ("first_key", "i8"),
        ("suspicion", "f8"),
        ("since", "i8"),  # the example at which suspicion left zero
        ("difference", "f8"),  # running mean of the distance from the active regime's predictions
        ("compared", "f8"),
    ]
)
STATUS = np.dtype(
    [("active", "i8"), ("width", "i8"), ("opened", "i8"), ("switches", "i8"), ("undoable", "i8")]
)


class Regimes(NamedTuple):
    pool: NDArray[Any]  # REGIMES places, then UNSEEN
    mix: Vector
    covariance: Vector  # of each row of `mix`
    status: NDArray[Any]  # `width` is one more than the last place ever used
    history: NDArray[np.int64]  # a ring of switches: (from this key on, this number)
    counts: NDArray[np.float64]  # labels by (class, regime)
    # As they were before the label whose key is `undoable`:
    former_pool: NDArray[Any]
    former_mix: Vector


def blank_regimes(classes: int) -> Regimes:
    pool, status = np.zeros(REGIMES + 1, REGIME), np.zeros(1, STATUS)
    pool["number"][0] = pool["visits"][0] = status["width"] = status["opened"] = 1
    status["undoable"] = -1
    history = np.zeros((HISTORY, 2), np.int64)
    history[0] = 0, 1
    covariance = np.tile(np.eye(REGIMES) * 0.1, (REGIMES, 1, 1))
    counts, former_mix = np.zeros((classes, REGIMES)), np.zeros((REGIMES + 1, REGIMES))
    return Regimes(
        pool, np.eye(REGIMES), covariance, status, history, counts, pool.copy(), former_mix
    )


@inner
def regime_at(regimes: Regimes, key: int) -> int:
    """The place of the regime that was in force at a key, as far as it is remembered."""
    status = regimes.status[0]
    for switch in range(status["switches"], max(-1, status["switches"] - HISTORY), -1):
        if key >= regimes.history[switch % HISTORY, 0]:
            for place in range(status["width"]):
                if regimes.pool[place]["number"] == regimes.history[switch % HISTORY, 1]:
                    return place
    return int(status["active"])


@inner
def believe(regimes: Regimes, belief: Vector, t) -> None:
    """P(regime) is proportional to exp(suspicion - HAZARD), and to 1 for the active one."""
    total, active = 0.0, regimes.status[0]["active"]
    for place in range(REGIMES + 1):
        regime = regimes.pool[place]
        odds = math.exp(regime["suspicion"] - t.hazard) if regime["suspicion"] > 0 else 0.0
        belief[place] = 1.0 if place == active else odds
        total += belief[place]
    for place in range(REGIMES + 1):
        belief[place] /= total


@inner
def predict(regimes: Regimes, place: int, scores: Vector, classes: int, out: Vector) -> None:
    """What one regime makes of scores shaped (classes, regimes)."""
    blend(regimes.mix[place], scores, classes, out)
    softmax(out, classes)


@inner
def hedged(chance: float, classes: int) -> float:
    """No one label may count for more than a few nats."""
    return math.log(0.97 * chance + 0.03 / classes)


@inner
def weigh_label(
    regimes: Regimes,
    scores: Vector,
    classes: int,
    label: int,
    number: int,
    key: int,
    work: Vector,
    scratch: Vector,
    t,
) -> None:
    """Update every suspicion and the active regime's mix with example `number`."""
    status, pool, own, rival = regimes.status[0], regimes.pool, work[0], work[1]
    active = status["active"]
    keep_former(regimes, key)
    predict(regimes, active, scores, classes, own)
    fit = hedged(own[label], classes)
    for place in range(REGIMES + 1):
        regime = pool[place]
        if place == UNSEEN:
            share = (regimes.counts[label, active] + 1) / (pool[active]["labels"] + classes)
            chance = t.c * own[label] + (1 - t.c) * (0.5 * share + 0.5 / classes)
            if pool[active]["labels"] < t.d:
                chance = 0.0
        elif place != active and regime["number"]:
            predict(regimes, place, scores, classes, rival)
            chance, distance = rival[label], 0.0
            for other in range(classes):
                distance += abs(rival[other] - own[other]) / 2
            regime["compared"] += 1
            regime["difference"] += (distance - regime["difference"]) / min(regime["compared"], 200)
        else:
            continue
        if regime["suspicion"] <= 0:
            regime["since"] = number
        regime["suspicion"] = max(0.0, regime["suspicion"] + hedged(chance, classes) - fit)
    for place in range(status["width"]):
        regimes.covariance[active, place, place] += t.e
    newton_step(
        regimes.mix[active], regimes.covariance[active], scores, own, classes, label, 1.0, scratch
    )


@inner
def keep_former(regimes: Regimes, key: int) -> None:
    active = regimes.status[0]["active"]
    regimes.status[0]["undoable"] = key
    for place in range(REGIMES + 1):
        regimes.former_pool[place] = regimes.pool[place]
    for place in range(REGIMES):
        regimes.former_mix[REGIMES, place] = regimes.mix[active, place]
        for other in range(REGIMES):
            regimes.former_mix[place, other] = regimes.covariance[active, place, other]


@inner
def unweigh_label(regimes: Regimes, key: int) -> None:
    """Undo `weigh_label`, if this key's label was the last one weighed."""
    status = regimes.status[0]
    if status["undoable"] != key:
        return
    status["undoable"] = -1
    for place in range(REGIMES + 1):
        regimes.pool[place] = regimes.former_pool[place]
    for place in range(REGIMES):
        regimes.mix[status["active"], place] = regimes.former_mix[REGIMES, place]
        for other in range(REGIMES):
            regimes.covariance[status["active"], place, other] = regimes.former_mix[place, other]


@inner
def challenger(regimes: Regimes, t) -> int:
    """The place whose suspicion has passed its threshold by most, or -1."""
    found, lead = -1, 0.0
    for place in range(REGIMES + 1):
        excess = regimes.pool[place]["suspicion"] - (
            t.threshold if place == UNSEEN else t.known_threshold
        )
        if excess > lead:
            found, lead = place, excess
    return found
