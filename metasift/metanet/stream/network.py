"""The network's state, and what it does with one message or one label."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from metasift.jit import inner, lean_kernel
from metasift.messages.features import Features
from metasift.metanet.stream.blend import Vector, softmax
from metasift.metanet.stream.contexts import Contexts, context_values, examine
from metasift.metanet.stream.memory import EXAMPLES, Memory, discard, number_of, recall, remember
from metasift.metanet.stream.reading import REGIMES, Reading, blank_reading, read
from metasift.metanet.stream.regimes import (
    Regimes,
    believe,
    challenger,
    regime_at,
    unweigh_label,
    weigh_label,
)
from metasift.metanet.stream.relevance import (
    LESSON,
    RIVALS,
    damping,
    draw_lesson,
    leave_out,
    revise,
)
from metasift.metanet.stream.table import Table, is_tight
from metasift.metanet.stream.terms import (
    CONTEXTS,
    GROUPS,
    PLAIN,
    Terms,
    blank_terms,
    read_terms,
    size_terms,
)
from metasift.metanet.tape import DECIDE, LEARN

BLOCK = 8


class Work(NamedTuple):
    """Scratch space, which no step expects anything of."""

    terms: Terms
    reading: Reading
    rarity: NDArray[np.float32]
    scores: Vector  # (classes, regimes): damped relevance
    damped: Vector  # per regime
    vectors: Vector  # (2, classes)
    small: Vector  # (3, REGIMES + 1)
    lesson: NDArray[Any]


class Network(NamedTuple):
    table: Table
    memory: Memory
    regimes: Regimes
    contexts: Contexts
    work: Work
    tuning: NDArray[Any]


class Findings(NamedTuple):
    """What the network makes of a tape."""

    scores: NDArray[np.float32]  # (rows, columns, classes)
    guesses: NDArray[np.float32]  # per step: the probabilities of relevance alone
    values: NDArray[np.uint32]  # per step: the token of each context's value, or 0
    regimes: NDArray[np.int32]  # per step
    novelty: NDArray[np.float32]  # per row


def blank_work(classes: int) -> Work:
    return Work(
        blank_terms(),
        blank_reading(classes),
        np.zeros(classes * REGIMES, np.float32),
        np.zeros((classes, REGIMES)),
        np.zeros(REGIMES),
        np.zeros((2, classes)),
        np.zeros((3, REGIMES + 1)),
        np.zeros(RIVALS, LESSON),
    )


@inner
def consult(net: Network, classes: int, lesson) -> None:
    """Read the terms at hand, leave a lesson of theirs out, and score them in every regime."""
    work, regimes, t = net.work, net.regimes, net.tuning[0]
    width, reading = regimes.status[0]["width"], work.reading
    for regime in range(width):
        labels = regimes.pool[regime]["labels"] + classes
        for label in range(classes):
            work.rarity[label * REGIMES + regime] = labels / (
                t.alpha * (regimes.counts[label, regime] + 1)
            )
    size_terms(work.terms, t)
    read(net.table, work.terms, work.rarity, classes * REGIMES, reading)
    leave_out(reading, lesson)
    logits = work.vectors[0]
    for regime in range(width):
        for label in range(classes):
            logits[label] = 0.0
            for group in range(GROUPS):
                logits[label] += reading.relevance[group, label * REGIMES + regime]
        work.damped[regime] = damping(reading.variance, logits, classes, regime, t)
        for label in range(classes):
            work.scores[label, regime] = work.damped[regime] * logits[label]


@inner
def no_lesson(net: Network) -> None:
    for place in range(RIVALS):
        net.work.lesson[place]["item"] = -1


@inner
def own_guess(net: Network, regime: int, classes: int, out: Vector) -> None:
    """softmax(S_r + what the regime borrows)."""
    mix, scores = net.regimes.mix[regime], net.work.scores
    for label in range(classes):
        out[label] = scores[label, regime]
        for other in range(net.regimes.status[0]["width"]):
            if other != regime:
                out[label] += net.tuning[0].offset * mix[other] * scores[label, other]
    softmax(out, classes)


@inner
def count_label(net: Network, label: int, regime: int, amount: float) -> None:
    net.regimes.counts[label, regime] += amount
    net.regimes.pool[regime]["labels"] += amount


@inner
def teach(net: Network, place: int, classes: int, count: float) -> None:
    """Replace the lesson of an example whose terms have just been consulted."""
    example, work = net.memory.examples[place], net.work
    label, regime = np.int64(example["label"]), np.int64(example["regime"])
    own_guess(net, regime, classes, work.vectors[0])
    draw_lesson(
        work.vectors[0], classes, label, regime, work.damped[regime], work.lesson, net.tuning[0]
    )
    revise(net.table, work.terms, net.memory.lessons[place], work.lesson, count)
    count_label(net, label, regime, count)


@inner
def reteach(net: Network, place: int, classes: int, count: float) -> None:
    recall(net.memory, place, net.work.terms)
    consult(net, classes, net.memory.lessons[place])
    teach(net, place, classes, count)


@inner
def unteach(net: Network, place: int) -> None:
    example = net.memory.examples[place]
    recall(net.memory, place, net.work.terms)
    size_terms(net.work.terms, net.tuning[0])
    no_lesson(net)
    revise(net.table, net.work.terms, net.memory.lessons[place], net.work.lesson, -1.0)
    count_label(net, np.int64(example["label"]), np.int64(example["regime"]), -1.0)


@inner
def rehearse(net: Network, classes: int) -> None:
    """Once in every BLOCK labels, redo the lessons of some earlier ones."""
    counters, t = net.memory.counters[0], net.tuning[0]
    newest = counters["next"]
    if newest < counters["rehearsed"] + BLOCK:
        return
    counters["rehearsed"] = newest
    held = newest - counters["oldest"]
    for turn in range(int(t.rehearse * BLOCK)):
        spot = ((newest * 5 + turn) * 0.6180339887498949) % 1.0
        place = (newest - 1 - int(held * spot ** (1.0 + t.recent_share))) % EXAMPLES
        if net.memory.examples[place]["label"] >= 0:
            reteach(net, place, classes, 0.0)


@inner
def decide(
    net: Network, classes: int, out: NDArray[np.float32], guess: NDArray[np.float32]
) -> float:
    """Write the columns of the terms just consulted, averaged over the belief in each regime."""
    work, regimes = net.work, net.regimes
    belief, logits, reading = work.small[2], work.vectors[0], work.reading
    believe(regimes, belief, net.tuning[0])
    width = regimes.status[0]["width"]
    for label in range(classes):
        logits[label] = 0.0
    for regime in range(width):
        weight = 0.0
        for holder in range(width):
            weight += (
                belief[holder] * regimes.mix[holder, regime] / max(regimes.mix[holder, holder], 1.0)
            )
        for label in range(classes):
            item = label * REGIMES + regime
            logits[label] += weight * work.scores[label, regime]
            out[0, label] += weight * work.scores[label, regime]
            for group in range(GROUPS):
                out[1 + group, label] += (
                    weight * work.damped[regime] * reading.relevance[group, item]
                )
                out[1 + GROUPS + group, label] += belief[regime] * reading.tables[group, item]
            out[1 + 2 * GROUPS, label] -= belief[regime] * math.log(work.rarity[item])
    softmax(logits, classes)
    for label in range(classes):
        guess[label] = logits[label]
    return float(work.damped[regimes.status[0]["active"]])


@inner
def learn(
    net: Network, features: Features, row: int, key: int, label: int, classes: int, guess
) -> None:
    work, regimes, chances = net.work, net.regimes, net.work.vectors[0]
    regime = regime_at(regimes, key)
    own_guess(net, regime, classes, chances)
    for other in range(classes):
        guess[other] = chances[other]
        chances[other] = work.scores[other, regime]
        for group in range(PLAIN, GROUPS):
            chances[other] -= (
                work.damped[regime] * work.reading.relevance[group, other * REGIMES + regime]
            )
    softmax(chances, classes)
    rival = (label + 1) % classes
    for other in range(classes):
        rival = other if other != label and chances[other] > chances[rival] else rival
    examine(net.contexts, net.table, features, row, work.terms, label, rival, 1.0 - chances[label])
    status = regimes.status[0]
    if key >= regimes.history[status["switches"] % len(regimes.history), 0]:
        number = net.memory.counters[0]["next"]
        weigh_label(
            regimes,
            work.scores,
            classes,
            label,
            number,
            key,
            work.vectors,
            work.small,
            net.tuning[0],
        )
    teach(net, remember(net.memory, work.terms, key, label, regime), classes, 1.0)


@inner
def unlearn(net: Network, key: int, label: int, classes: int) -> None:
    number, work = number_of(net.memory, key, label), net.work
    if number < 0:  # the lesson is forgotten, so take back the one that it would teach today
        regime = regime_at(net.regimes, key)
        if net.regimes.counts[label, regime] < 1:
            return
        place = remember(net.memory, work.terms, key, label, regime)
        own_guess(net, regime, classes, work.vectors[0])
        draw_lesson(
            work.vectors[0],
            classes,
            label,
            regime,
            work.damped[regime],
            net.memory.lessons[place],
            net.tuning[0],
        )
        number = net.memory.counters[0]["next"] - 1
    unteach(net, number % EXAMPLES)
    discard(net.memory, number)
    unweigh_label(net.regimes, key)


@lean_kernel
def play(
    net: Network,
    features: Features,
    ops,
    rows,
    labels,
    keys,
    classes: int,
    start: int,
    switching: bool,
    out: Findings,
) -> int:
    """Play steps from `start` until the end, or until the table or the regimes need attention."""
    for step in range(start, len(ops)):
        row, label = np.int64(rows[step]), np.int64(labels[step])
        if ops[step] == LEARN:
            if is_tight(net.table) or (switching and challenger(net.regimes, net.tuning[0]) >= 0):
                return step
            rehearse(net, classes)
        context_values(net.contexts, features, row, out.values[step])
        read_terms(features, row, out.values[step], net.work.terms)
        no_lesson(net)
        consult(net, classes, net.work.lesson)
        if ops[step] == DECIDE:
            out.novelty[row] = decide(net, classes, out.scores[row], out.guesses[step])
        elif ops[step] == LEARN:
            learn(net, features, row, keys[row], label, classes, out.guesses[step])
            if not switching:
                for regime in net.regimes.pool:
                    regime["suspicion"] = 0.0
        else:
            unlearn(net, keys[row], label, classes)
        out.regimes[step] = net.regimes.pool[net.regimes.status[0]["active"]]["number"]
    return len(ops)


@lean_kernel
def move(net: Network, places: NDArray[np.int64], regime: int, classes: int) -> None:
    """Take examples out of their regimes, newest first, and teach them to another."""
    for index in range(len(places) - 1, -1, -1):
        unteach(net, places[index])
    for place in places:
        net.memory.examples[place]["regime"] = regime
        reteach(net, place, classes, 1.0)
