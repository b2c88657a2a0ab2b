"""What unlabelled messages teach: a rare word speaks for the class of the messages it was in.

Each decided message votes for its first guess, by the margin over the second. A word keeps the
class that leads among its latest votes, as in Boyer and Moore's majority count, and scores
ln(1 + lead / (DOUBT P(y))) for it. A word seen often counts less, since labels speak for those.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from metasift.jit import choose, inlined, lean_kernel, prefetch, wide
from metasift.messages.features import GRAM, LEAD, PAIR, WORD, Features
from metasift.metanet.stream.arrays import refill, saved
from metasift.metanet.stream.blend import Vector, best_of
from metasift.metanet.stream.deciding import first_doubt
from metasift.metanet.stream.lanes import LOG_UNIT, rough_log
from metasift.metanet.tape import DECIDE, LEARN, State, Tape

SLOTS = 2**16  # a token's low bits choose its slot, and its high bits are the check
SLOT = np.dtype([("check", "u2"), ("label", "u2"), ("lead", "u2"), ("seen", "u2")])
WORDS, PAIRS = 32, 20  # the first of a text
VOTE = 1024  # a certain one, in the units of `lead`
DOUBT, FAMILIAR, MOST_SEEN = 2.0, np.float32(3), 1000
ENOUGH_LABELS, SCARCE = 3000, 0.4  # and their share of the decisions
LABELS, DECISIONS = range(2)


class Tally(NamedTuple):
    slots: NDArray[Any]
    votes: Vector  # their sum, and then by class
    counts: NDArray[np.int64]  # LABELS and DECISIONS


@inlined
def choose_tokens(
    features: Features, row: int, slots: NDArray[Any], out: NDArray[np.uint32]
) -> int:
    bounds, count = features.bounds[row], 0
    for kind, end, most in (WORD, LEAD, WORDS), (PAIR, GRAM, PAIRS):
        first = features.starts[row] + bounds[kind]
        for at in range(np.uint64(first), np.uint64(first + min(bounds[end] - bounds[kind], most))):
            out[np.uint64(count)] = features.tokens[at]
            prefetch(slots, wide(features.tokens[at] % SLOTS))
            count += 1
    return count


@inlined
def hear(tally: Tally, tokens: NDArray[np.uint32], out: NDArray[np.float32]) -> None:
    scale = np.float32((tally.votes[0] + len(out)) / (DOUBT * VOTE))
    unit = np.float32(FAMILIAR * LOG_UNIT / np.sqrt(len(tokens) + 1))
    for at in range(np.uint64(len(tokens))):
        slot = tally.slots[np.uint16(tokens[at])]
        lead = np.float32(slot["lead"] * (slot["check"] == tokens[at] >> 16))
        odds = np.float32(1) + lead * scale / np.float32(tally.votes[1 + slot["label"]] + 1)
        out[slot["label"]] += unit * rough_log(odds) / (FAMILIAR + np.float32(slot["seen"]))


@inlined
def cast(tally: Tally, tokens: NDArray[np.uint32], label: int, vote: int) -> None:
    """Another token halves a slot's count, and takes it at zero. Each vote wears the lead down."""
    for at in range(np.uint64(len(tokens))):
        slot, check = tally.slots[np.uint16(tokens[at])], wide(tokens[at] >> 16)
        own, seen, leader = slot["check"] == check, wide(slot["seen"]), wide(slot["label"])
        taken = own | (seen < 2)
        lead = (wide(slot["lead"]) * 3 >> 2) * (own == taken)
        lead += choose(leader == label, vote, -vote) * taken
        slot["check"] = choose(taken, check, wide(slot["check"]))
        slot["label"], slot["lead"] = choose(lead < 0, label, leader), abs(lead)
        slot["seen"] = choose(own, min(seen + 1, MOST_SEEN), max(seen >> 1, 1))


@lean_kernel
def list_rows(
    counts: NDArray[np.int64],
    ops: NDArray[np.int8],
    rows: NDArray[np.int32],
    keys: NDArray[np.int64],
    out: NDArray[np.int32],
) -> int:
    """List the rows that are decided while labels are scarce."""
    listed = 0
    for step in range(len(ops)):
        if ops[step] == DECIDE:
            out[listed] = rows[step]
            listed += counts[LABELS] < min(ENOUGH_LABELS, SCARCE * counts[DECISIONS])
            counts[DECISIONS] += keys[rows[step]] != 0
        else:
            counts[LABELS] += 1 if ops[step] == LEARN else -1
    return listed


@lean_kernel
def play(
    tally: Tally,
    features: Features,
    rows: NDArray[np.int32],
    keys: NDArray[np.int64],
    scores: NDArray[np.float32],
    chances: Vector,
    room: NDArray[np.uint32],
    out: NDArray[np.float32],
) -> None:
    for row in rows:
        tokens = room[: choose_tokens(features, wide(row), tally.slots, room)]
        top = 1 - first_doubt(scores[row], chances)
        best = best_of(chances, len(chances))
        chances[best] = 0
        margin = top - chances[best_of(chances, len(chances))]
        hear(tally, tokens, out[row, 0])
        if keys[row]:  # 0 is a question from outside the stream
            tally.votes[1 + best] += margin
            tally.votes[0] += margin
            cast(tally, tokens, best, wide(margin * VOTE))


class Company:
    """Speaks only while labels are scarce. Later it would add nothing but time."""

    columns = ("unlabelled messages",)

    def __init__(self, classes: int) -> None:
        self._tally = Tally(np.zeros(SLOTS, SLOT), np.zeros(classes + 1), np.zeros(2, np.int64))

    def run(self, tape: Tape, scores: NDArray[np.float32]) -> NDArray[np.float32] | None:
        """`scores` are the network's, from which the first guess is made."""
        rows, classes = np.empty_like(tape.rows), len(tape.classes)
        if not (count := list_rows(self._tally.counts, tape.ops, tape.rows, tape.keys, rows)):
            return None
        out = np.zeros((len(tape.keys), 1, classes), np.float32)
        chances, room = np.empty(classes), np.empty(WORDS + PAIRS, np.uint32)
        play(self._tally, tape.features, rows[:count], tape.keys, scores, chances, room, out)
        return out

    def state(self) -> State:
        return saved(self._tally, "tally")

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        refill(self._tally, "tally", state)
