"""Regimes: the hidden, recurring rules by which messages get their labels.

Regime r predicts with z = sum_q mix[r, q] S_q, where S_q are the relevance scores of regime q.
Only S_r learns from its labels, so it borrows from the others and spoils none. Each rival, and
one regime not seen yet, has a CUSUM: suspicion = max(0, suspicion + ln p_rival - ln p_active).
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from metasift.jit import inlined, inner
from metasift.metanet.stream.blend import Vector, blend, newton_step, softmax
from metasift.metanet.stream.rows import REGIMES

UNSEEN = REGIMES  # the rival that guesses by class shares alone
HISTORY = 64
MIX_VARIANCE = 0.1

# Suspicion, in nats, at which a rival is as likely as the active regime, at which an unseen one
# goes on trial, and at which a known one returns.
HAZARD, OPENS, RETURNS = 5.0, 5.0, 8.0
AHEAD = 2.0  # by which a known regime must lead the guess, to spare a trial
SETTLED = 30  # labels that a regime needs before a mere guess may challenge it
PROOF, MARGIN, CATCHING_UP = 6.5, 0.015, 50.0  # see `proven`
TRIAL, LONGEST_TRIAL, HOPELESS = 150, 500, -4.0
FADE, WARINESS_KEPT = 0.997, 0.9998  # with each label
ALIKE = (
    0.08  # the active regime merges with one that it leads by this share of its lead over a guess
)
CALM, SWITCH, CONFIRM, MERGE = range(4)

REGIME = np.dtype(
    [
        ("number", "i8"),  # 0 marks a free place; a regime on trial goes by its parent's number
        ("labels", "f8"),
        ("visits", "i8"),  # 0 while on trial
        ("suspicion", "f8"),
        ("since", "i8"),  # the example at which suspicion left zero
        ("deficit", "f8"),  # sum of ln p_active - ln p, since the last switch
        ("wariness", "f8"),  # of UNSEEN: nats added to OPENS by false alarms
    ]
)
STATUS = np.dtype(
    [
        ("enabled", "i8"),
        ("active", "i8"),
        ("width", "i8"),  # one more than the last place ever used
        ("numbered", "i8"),
        ("switches", "i8"),
        ("weighed", "i8"),  # labels since the last switch
        ("undoable", "i8"),  # the key of the last of them
    ]
)


class Regimes(NamedTuple):
    pool: NDArray[Any]  # REGIMES places, then UNSEEN
    mix: Vector
    covariance: Vector  # of each row of `mix`
    status: NDArray[Any]
    history: NDArray[np.int64]  # a ring of switches: (from this key on, this place)
    counts: Vector  # labels by (class, regime)
    # The pool, and the active regime's covariance and mix, before the `undoable` label.
    former_pool: NDArray[Any]
    former_mix: Vector


def blank_regimes(classes: int) -> Regimes:
    pool, status = np.zeros(REGIMES + 1, REGIME), np.zeros(1, STATUS)
    pool["number"][0] = pool["visits"][0] = status["width"] = status["numbered"] = 1
    status["undoable"] = -1
    return Regimes(
        pool,
        np.eye(REGIMES),
        np.tile(MIX_VARIANCE * np.eye(REGIMES), (REGIMES, 1, 1)),
        status,
        np.zeros((HISTORY, 2), np.int64),
        np.zeros((classes, REGIMES)),
        pool.copy(),
        np.zeros((REGIMES + 1, REGIMES)),
    )


@inner
def regime_at(regimes: Regimes, key: int) -> int:
    """The place of the regime that was in force at a key, as far as it is remembered."""
    switch = regimes.status[0]["switches"]
    oldest = max(0, switch - HISTORY + 1)
    while switch > oldest and key < regimes.history[switch % HISTORY, 0]:
        switch -= 1
    return int(regimes.history[switch % HISTORY, 1])


@inlined
def has_rivals(regimes: Regimes) -> bool:
    """Whether a regime other than the active one is remembered, and may be assumed."""
    status = regimes.status[0]
    return bool(status["enabled"] and status["numbered"] > 1 and status["width"] > 1)


@inlined
def believe(regimes: Regimes, belief: Vector) -> None:
    """A rival's odds against the active regime are exp(suspicion - HAZARD).

    Against a regime on trial, they are at least its likelihood ratio over the trial.
    """
    total, active = 0.0, regimes.status[0]["active"]
    for place in range(REGIMES + 1):
        rival = regimes.pool[place]
        odds = math.exp(rival["suspicion"] - HAZARD) if rival["suspicion"] > 0 else 0.0
        if rival["visits"] and not regimes.pool[active]["visits"]:
            odds = max(odds, math.exp(-rival["deficit"]))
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
    """ln p, but so that no one label counts for more than a few nats."""
    return math.log(0.97 * chance + 0.03 / classes)


@inner
def weigh_label(
    regimes: Regimes,
    scores: Vector,
    classes: int,
    label: int,
    number: int,
    chances: Vector,
    scratch: Vector,
) -> None:
    """Update every suspicion and the active regime's mix with example `number`."""
    status, pool, own, rival = regimes.status[0], regimes.pool, chances[0], chances[1]
    active = status["active"]
    predict(regimes, active, scores, classes, own)
    settled = pool[active]["visits"] > 0 and pool[active]["labels"] >= SETTLED
    for place in range((REGIMES + 1) * status["enabled"]):
        regime = pool[place]
        if place == UNSEEN:
            share = (regimes.counts[label, active] + 1) / (pool[active]["labels"] + classes)
            rival[label] = (share + 1 / classes) / 2
        elif place != active and regime["number"]:
            predict(regimes, place, scores, classes, rival)
        else:
            continue
        gain = hedged(rival[label], classes) - hedged(own[label], classes)
        if regime["suspicion"] <= 0:
            regime["since"] = number
        regime["suspicion"] = max(0.0, regime["suspicion"] + gain) * (settled or place < UNSEEN)
        regime["deficit"] = FADE * regime["deficit"] - gain
    status["weighed"] += 1
    pool[UNSEEN]["wariness"] *= WARINESS_KEPT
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
    status["weighed"] -= 1
    for place in range(REGIMES + 1):
        labels = regimes.pool[place]["labels"]
        regimes.pool[place] = regimes.former_pool[place]
        regimes.pool[place]["labels"] = labels
    for place in range(REGIMES):
        regimes.mix[status["active"], place] = regimes.former_mix[REGIMES, place]
        for other in range(REGIMES):
            regimes.covariance[status["active"], place, other] = regimes.former_mix[place, other]


@inner
def proven(regimes: Regimes, place: int) -> bool:
    """Whether the labels of a trial have ruled a known regime out.

    It must do worse than a guess by PROOF nats. Or it must trail the newcomer by as much, by
    a margin for each label, and by twice its own lead over a guess: else it has only grown stale.
    The margin is wide for a young regime, which any learner would overtake.
    """
    rival, weighed = regimes.pool[place], regimes.status[0]["weighed"]
    margin = (MARGIN + CATCHING_UP / (rival["labels"] + 1)) * (1 - FADE**weighed) / (1 - FADE)
    lead = max(regimes.pool[UNSEEN]["deficit"], 0.0) - rival["deficit"]
    return bool(-lead > PROOF or rival["deficit"] > PROOF + margin + 2 * max(lead, 0.0))


@inner
def verdict(regimes: Regimes) -> tuple[int, int]:
    """What the labels so far call for, and with which place."""
    status, pool = regimes.status[0], regimes.pool
    challenger, nearest, least = 0, -1, math.inf
    for place in range(REGIMES):
        if pool[place]["suspicion"] > pool[challenger]["suspicion"]:
            challenger = place
        if place != status["active"] and pool[place]["number"] and pool[place]["deficit"] < least:
            nearest, least = place, pool[place]["deficit"]
    if pool[UNSEEN]["suspicion"] > max(
        OPENS + pool[UNSEEN]["wariness"], pool[challenger]["suspicion"] - AHEAD
    ):
        return SWITCH, UNSEEN
    if pool[challenger]["suspicion"] > RETURNS:
        return SWITCH, challenger
    weighed = status["weighed"]
    if pool[status["active"]]["visits"]:
        alike = weighed * (1 - FADE) >= 1 and least < ALIKE * pool[UNSEEN]["deficit"]
        return (MERGE if alike else CALM), nearest
    if proven(regimes, nearest):
        return CONFIRM, nearest
    useful = least < pool[UNSEEN]["deficit"] / 2  # it has most of the newcomer's lead over a guess
    over = least < min(0.0, pool[UNSEEN]["deficit"]) + HOPELESS or weighed >= (
        TRIAL if useful else LONGEST_TRIAL
    )
    return (MERGE if over else CALM), nearest
