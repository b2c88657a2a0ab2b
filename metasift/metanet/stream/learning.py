"""What the network does with a label: learn it, rehearse it, move it, or take it back."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from metasift.jit import inlined, inner, prefetch, wide
from metasift.messages.features import Features
from metasift.metanet.stream.arrays import copy
from metasift.metanet.stream.blend import Vector, best_of, softmax
from metasift.metanet.stream.contexts import examine
from metasift.metanet.stream.cues import judge
from metasift.metanet.stream.memory import EXAMPLES, discard, number_of, recall, remember
from metasift.metanet.stream.network import EFFECT, SCALE, Findings, Network, consult, novelty_of
from metasift.metanet.stream.regimes import (
    HISTORY,
    Regimes,
    believe,
    keep_former,
    regime_at,
    unweigh_label,
    weigh_label,
)
from metasift.metanet.stream.relevance import blank_lesson, draw_lesson, leave_out, revise
from metasift.metanet.stream.rows import REGIMES, focus_of, measure_mix
from metasift.metanet.stream.table import INLINE, find, home_of
from metasift.metanet.stream.tables import FREE
from metasift.metanet.stream.terms import EMPHASIS, GROUPS, LENGTH, PLAIN

KNOWN_CLASS = 20  # labels
BLOCK = 8  # labels between rehearsals
# Rehearsing pays most while the labels per class are few, and tapers off after EARLY of them.
EARLY, MOST_TURNS, FEWEST_TURNS = 1500, 2 * BLOCK, BLOCK // 4
EASY, EASY_TURNS = 0.02, 4  # a lesson that pulls less is redone at only one turn in so many


@inlined
def expect(regimes: Regimes, scores: Vector, regime: int, classes: int, out: Vector) -> None:
    """softmax(S_r + what the regime borrows from the others)."""
    for label in range(np.uint64(classes)):
        out[label] = scores[label, regime]
    for other in range(regimes.status[0]["width"]):
        for label in range(np.uint64(classes * (other != regime))):
            out[label] += regimes.mix[regime, other] * scores[label, other]
    softmax(out, classes)


@inlined
def draft_lesson(net: Network, label: int, regime: int, classes: int) -> None:
    expect(net.regimes, net.work.scores, regime, classes, net.work.chances[0])
    effect = net.work.norm[EFFECT]
    draw_lesson(net.work.chances[0], classes, label, regime, effect, net.draft.lesson)


@inner
def note_rarities(regimes: Regimes, classes: int, out: NDArray[np.float32]) -> None:
    for regime in range(regimes.status[0]["width"]):
        for label in range(max(classes, 2)):
            labels = regimes.counts[label, regime] if label < classes else 0
            out[label * REGIMES + regime] = 1 / (labels + 2)


@inlined
def teach(net: Network, old: NDArray[Any], count: float, classes: int) -> None:
    if count:
        note_rarities(net.regimes, classes, net.draft.rarities)
    revise(
        net.table, net.work.terms, old, net.draft, count, classes, net.regimes.status[0]["width"]
    )


@inlined
def size_terms(net: Network, scale: float) -> None:
    for group in range(GROUPS):
        net.draft.sizes[group] = scale * EMPHASIS[group]


@inlined
def commit(net: Network, place: int, count: float, classes: int) -> None:
    """Give an example the drafted lesson, and count it `count` times more."""
    example = net.memory.examples[place]
    size_terms(net, example["scale"])
    teach(net, net.memory.lessons[place], count, classes)
    net.regimes.counts[example["label"], example["regime"]] += count
    net.regimes.pool[example["regime"]]["labels"] += count


@inlined
def take_up(net: Network, place: int) -> None:
    """Make an example's terms the ones at hand, and start fetching their slots."""
    terms = net.work.terms
    recall(net.memory, place, terms)
    for term in range(np.uint64(terms.bounds[GROUPS])):
        prefetch(net.table.slots, home_of(net.table, terms.keys[term]))


@inner
def reteach(net: Network, place: int, classes: int, count: float) -> None:
    example = net.memory.examples[place]
    take_up(net, place)
    consult(
        net.table,
        net.regimes,
        net.work,
        net.work.terms.keys[:0],
        classes,
        example["scale"],
        np.bool_(False),
    )
    leave_out(net.work.scores, net.work.norm[EFFECT], net.memory.lessons[place])
    draft_lesson(net, wide(example["label"]), wide(example["regime"]), classes)
    commit(net, place, count, classes)


@inner
def unteach(net: Network, place: int, classes: int) -> None:
    take_up(net, place)
    blank_lesson(net.draft.lesson)
    commit(net, place, -1.0, classes)


@inlined
def rehearse(net: Network, classes: int) -> None:
    """Once in every BLOCK labels, redo the lessons of earlier ones, spread by the golden ratio."""
    counters = net.memory.counters[0]
    newest, held = counters["next"], counters["next"] - counters["oldest"]
    if newest < counters["rehearsed"] + BLOCK:
        return
    counters["rehearsed"] = newest
    for turn in range(
        max(FEWEST_TURNS, min(MOST_TURNS, MOST_TURNS * EARLY * (classes - 1) // newest))
    ):
        spot = ((newest * 5 + turn) * 0.6180339887498949) % 1.0
        place = (newest - 1 - int(held * spot)) % EXAMPLES
        due = turn % EASY_TURNS == 0 or net.memory.lessons[place, 0]["pull"] >= EASY
        if due and net.memory.examples[place]["label"] >= 0:
            reteach(net, place, classes, 0.0)


@inlined
def try_contexts(
    net: Network, features: Features, row: int, label: int, regime: int, classes: int
) -> None:
    """Show the candidates for context how the guess that knows no context fared."""
    chances = net.work.chances[0]
    for other in range(classes):
        chances[other] = net.work.norm[SCALE] * net.work.reading.sums[regime, FREE, other]
    softmax(chances, classes)
    error, chances[label] = 1 - chances[label], -1.0
    rival = best_of(chances, classes)
    examine(net.contexts, net.table, features, row, net.work.terms, label, rival, error)


@inlined
def learn(net: Network, key: int, label: int, classes: int, step: int, out: Findings) -> None:
    """Learn the label of the message just consulted, in the regime of the message's time."""
    work, regimes, status = net.work, net.regimes, net.regimes.status[0]
    regime, examples = regime_at(regimes, key), 0.0
    for place in range(status["width"]):
        examples += regimes.counts[label, place]
    judge(net.cues, regimes, work.scores, classes, key, label, work.chances[0])
    # A class that is still being learned surprises every regime, and speaks for none.
    if examples >= KNOWN_CLASS and key >= regimes.history[status["switches"] % HISTORY, 0]:
        keep_former(regimes, key)
        number = net.memory.counters[0]["next"]
        weigh_label(regimes, work.scores, classes, label, number, work.chances, work.small)
    believe(regimes, work.small[0])
    out.owners[step], out.sureness[step] = (
        regimes.pool[regime]["number"],
        work.small[0, status["active"]],
    )
    expect(regimes, work.scores, regime, classes, work.chances[0])
    copy(work.chances[0], out.expected[step], classes)
    draw_lesson(work.chances[0], classes, label, regime, work.norm[EFFECT], net.draft.lesson)
    place = remember(net.memory, work.terms, key, label, regime, novelty_of(work), work.norm[SCALE])
    net.memory.counters[0]["undoable"] = net.memory.counters[0]["next"]
    for term in range(np.uint64(work.terms.bounds[GROUPS])):
        net.memory.mixes[term] = work.reading.slots[term]["mixed"]
    commit(net, place, 1.0, classes)


@inlined
def restore_mixes(net: Network) -> None:
    """Measured anew they would differ a little, as the classes' shares have moved."""
    for term in range(net.work.terms.bounds[GROUPS]):
        slot = net.table.slots[find(net.table, net.work.terms.keys[term])]
        slot["mixed"] = net.memory.mixes[term] * (slot["total"] > 0)


@inner
def unlearn(net: Network, key: int, label: int, classes: int) -> None:
    """Take back the label of the message just consulted."""
    number, counters = number_of(net.memory, key, label), net.memory.counters[0]
    is_last, counters["undoable"] = number + 1 == counters["undoable"], 0
    if number >= 0:
        unteach(net, number % EXAMPLES, classes)
        if is_last:
            restore_mixes(net)
        discard(net.memory, number)
        unweigh_label(net.regimes, key)
        return
    regime = regime_at(net.regimes, key)
    for place in range(REGIMES):
        regime = place if net.regimes.counts[label, regime] < 1 else regime
    if net.regimes.counts[label, regime] < 1:
        return
    # The lesson has left the memory. At the fixed point it equals the error that remains.
    draft_lesson(net, label, regime, classes)
    lesson = net.draft.lesson
    for place in range(len(lesson)):
        lesson[place]["pull"] *= -1
    size_terms(net, net.work.norm[SCALE])
    teach(net, net.draft.spare, -1.0, classes)
    blank_lesson(net.draft.spare)
    net.regimes.counts[label, regime] -= 1
    net.regimes.pool[regime]["labels"] -= 1
    wipe(net, 0, GROUPS, regime, 0.0, classes)


@inner
def wipe(
    net: Network, first_group: int, end_group: int, regime: int, most: float, classes: int
) -> None:
    """Zero a regime's cells for those terms at hand that are counted at most `most` times."""
    table, terms = net.table, net.work.terms
    note_rarities(net.regimes, classes, net.draft.rarities)
    for term in range(terms.bounds[first_group], terms.bounds[end_group]):
        slot = table.slots[find(table, terms.keys[term])]
        if slot["total"] > most:
            continue
        if slot["form"] == INLINE + regime:
            slot["size"], slot["lead"], slot["total"] = 1, 0, 0
        for at in range(slot["start"], slot["start"] + slot["size"] * (slot["form"] < INLINE)):
            cell = table.cells[at]
            if cell["item"] % REGIMES == regime:
                slot["total"] -= cell["count"]
                cell["count"] = cell["weight"] = 0
        measure_mix(table, slot, net.draft.rarities, classes, net.regimes.status[0]["width"])


@inner
def refit_context(net: Network, context: int, label: int, classes: int) -> None:
    """Teach the message just consulted to the terms of one context, and to no others."""
    draft_lesson(net, label, net.regimes.status[0]["active"], classes)
    own, focused = PLAIN + context, 0.0
    for term in range(net.work.terms.bounds[own], net.work.terms.bounds[own + 1]):
        focused += focus_of(net.work.reading.slots[term])
    size_terms(net, 0.0)
    # So that these terms make the whole step.
    net.draft.sizes[own] = LENGTH / (net.work.norm[SCALE] * EMPHASIS[own] * max(focused, 1.0))
    teach(net, net.draft.spare, 1.0, classes)
    blank_lesson(net.draft.spare)
