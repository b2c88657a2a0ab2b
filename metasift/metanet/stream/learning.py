"""What the network does with a label: learn it, rehearse it, move it, or take it back."""

from metasift.jit import inlined, inner, wide
from metasift.messages.features import Features
from metasift.metanet.stream.arrays import copy
from metasift.metanet.stream.blend import Vector, softmax
from metasift.metanet.stream.contexts import examine
from metasift.metanet.stream.cues import judge
from metasift.metanet.stream.memory import EXAMPLES, discard, number_of, recall, remember
from metasift.metanet.stream.network import Findings, Network, consult, novelty_of, relevance_of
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
from metasift.metanet.stream.table import find
from metasift.metanet.stream.tables import REGIMES
from metasift.metanet.stream.terms import GROUPS, LENGTH, PLAIN

KNOWN_CLASS = 20  # labels
BLOCK = 8  # labels between rehearsals
# Rehearsing pays most while the labels per class are few, and tapers off after EARLY of them.
EARLY, MOST_TURNS, FEWEST_TURNS = 1500, 3 * BLOCK, BLOCK // 4


@inlined
def expect(regimes: Regimes, scores: Vector, regime: int, classes: int, out: Vector) -> None:
    """softmax(S_r + what the regime borrows from the others)."""
    for label in range(classes):
        out[label] = scores[label, regime]
        for other in range(regimes.status[0]["width"]):
            out[label] += (other != regime) * regimes.mix[regime, other] * scores[label, other]
    softmax(out, classes)


@inlined
def draft_lesson(net: Network, label: int, regime: int, classes: int) -> None:
    expect(net.regimes, net.work.scores, regime, classes, net.work.chances[0])
    draw_lesson(net.work.chances[0], classes, label, regime, net.draft.lesson)


@inlined
def commit(net: Network, place: int, count: float) -> None:
    """Give an example the drafted lesson, and count it `count` times more."""
    example = net.memory.examples[place]
    revise(net.table, net.work.terms, net.memory.lessons[place], net.draft, count)
    net.regimes.counts[example["label"], example["regime"]] += count
    net.regimes.pool[example["regime"]]["labels"] += count


@inner
def reteach(net: Network, place: int, classes: int, count: float) -> None:
    example = net.memory.examples[place]
    recall(net.memory, place, net.work.terms)
    consult(net.table, net.regimes, net.work, classes)
    leave_out(net.work.scores, net.memory.lessons[place])
    draft_lesson(net, wide(example["label"]), wide(example["regime"]), classes)
    commit(net, place, count)


@inner
def unteach(net: Network, place: int) -> None:
    recall(net.memory, place, net.work.terms)
    blank_lesson(net.draft.lesson)
    commit(net, place, -1.0)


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
        if net.memory.examples[place]["label"] >= 0:
            reteach(net, place, classes, 0.0)


@inner
def try_contexts(
    net: Network, features: Features, row: int, label: int, regime: int, classes: int
) -> None:
    """Show the candidates for context how the guess that knows no context fared."""
    chances, rival = net.work.chances[0], (label + 1) % classes
    for other in range(classes):
        within = relevance_of(net.work, other * REGIMES + regime, PLAIN)
        chances[other] = net.work.scores[other, regime] - within
    softmax(chances, classes)
    for other in range(classes):
        rival = other if other != label and chances[other] > chances[rival] else rival
    examine(
        net.contexts, net.table, features, row, net.work.terms, label, rival, 1 - chances[label]
    )


@inner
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
    draw_lesson(work.chances[0], classes, label, regime, net.draft.lesson)
    commit(net, remember(net.memory, work.terms, key, label, regime, novelty_of(work)), 1.0)


@inner
def unlearn(net: Network, key: int, label: int, classes: int) -> None:
    """Take back the label of the message just consulted."""
    number = number_of(net.memory, key, label)
    if number >= 0:
        unteach(net, number % EXAMPLES)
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
    revise(net.table, net.work.terms, net.draft.spare, net.draft, -1.0)
    blank_lesson(net.draft.spare)
    net.regimes.counts[label, regime] -= 1
    net.regimes.pool[regime]["labels"] -= 1
    wipe(net, 0, GROUPS, regime, 0.0)


@inner
def wipe(net: Network, first_group: int, end_group: int, regime: int, most: float) -> None:
    """Zero a regime's cells for those terms at hand that are counted at most `most` times."""
    table, terms = net.table, net.work.terms
    for term in range(terms.bounds[first_group], terms.bounds[end_group]):
        slot = table.slots[find(table, terms.keys[term])]
        for at in range(slot["start"], slot["start"] + slot["size"] * (slot["total"] <= most)):
            cell = table.cells[at]
            if cell["item"] % REGIMES == regime:
                slot["total"] -= cell["count"]
                cell["count"] = cell["weight"] = 0


@inner
def refit_context(net: Network, context: int, label: int, classes: int) -> None:
    """Teach the message just consulted to the terms of one context, and to no others."""
    draft_lesson(net, label, net.regimes.status[0]["active"], classes)
    sizes, bounds = net.work.terms.sizes, net.work.terms.bounds
    own, count = PLAIN + context, bounds[PLAIN + context + 1] - bounds[PLAIN + context]
    size = LENGTH / (sizes[own] * max(count, 1))  # so that these terms make the whole step
    for group in range(GROUPS):
        sizes[group] = size * (group == own)
    revise(net.table, net.work.terms, net.draft.spare, net.draft, 1.0)
    blank_lesson(net.draft.spare)
