"""Precedents as a source of evidence: the case-based cycle, played over a tape."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from metasift.cbr.index import (
    FILLED,
    LIVE,
    Index,
    Records,
    empty_index,
    index_state,
    refiled,
    restored_index,
    room_needed,
)
from metasift.cbr.measured import MeasuredVote
from metasift.cbr.retain import retain, retract
from metasift.cbr.retrieve import Search, identical, make_search, near_identical, retrieve
from metasift.cbr.reuse import reuse, standing
from metasift.cbr.revise import (
    AKIN,
    IDENTICAL,
    KINDS,
    MATCH,
    NEAR,
    NONE,
    PRIOR,
    REMEMBERED,
    WAVERING,
    revise_all,
    trust,
)
from metasift.cbr.terms import FIRST_WORD, Terms, terms_of
from metasift.config.precedents import Precedents
from metasift.jit import inner, lean_kernel, prefetch
from metasift.metanet.tape import DECIDE, LEARN, State, Tape

REPEAT, VOTES, NEAREST = range(3)
DOUBT = 0.25  # from here on a decision is worth a retrieval
POSTINGS = 200  # read for one decision
NEAR_FROM, AKIN_FROM = 0.75, 0.55  # Jaccard similarity
AHEAD = 4  # rows whose sketches are fetched from memory early
WAVERING_FROM = 4  # changes of label


class Play(NamedTuple):
    """One tape's steps, and what comes of them."""

    ops: NDArray[np.int8]
    rows: NDArray[np.int32]
    labels: NDArray[np.int32]
    regimes: NDArray[np.int32]
    keys: NDArray[np.int64]
    doubt: NDArray[np.float32]
    scores: NDArray[np.float32]
    matches: Records


@inner
def recognise(index: Index, query: Terms, row: int, regime: int, match: Any) -> float:
    """Describe the regime's identical or near-identical precedent, and return how alike it is."""
    slot, likeness = identical(index, query, row), 1.0
    place = standing(index, slot, regime)
    if place >= 0:
        match["kind"] = WAVERING if index.cases[slot]["changes"] >= WAVERING_FROM else IDENTICAL
    else:
        place, likeness = near_identical(index, query, row, regime)
        if likeness < AKIN_FROM:
            return 0.0
        match["kind"] = NEAR if likeness >= NEAR_FROM else AKIN
    match["key"], match["label"] = index.labels[place]["key"], index.labels[place]["label"]
    return likeness


@inner
def voters(index: Index, search: Search, found: int, regime: int, most: int) -> int:
    """Replace the shortlist's slots by the labels of its first `most` cases from this regime."""
    count = 0
    for at in range(found):
        place = standing(index, int(search.slots[at]), regime)
        if place >= 0 and count < most:
            search.slots[count] = index.labels[place]["label"]
            search.scores[count] = search.scores[at]
            count += 1
    return count


@lean_kernel
def play(
    index: Index, query: Terms, tape: Play, search: Search, k: int, first: int, end: int
) -> int:
    """Play steps `first` to `end`. Returns the step that lacks room in the arena, or else `end`."""
    for step in range(first, end):
        row, regime = int(tape.rows[step]), int(tape.regimes[step])
        if tape.ops[step] == DECIDE:
            match, scores = tape.matches[row], tape.scores
            for sketch in range(FIRST_WORD * (row + AHEAD < len(tape.keys))):
                prefetch(index.lists, query.terms[row + AHEAD, sketch] & (len(index.lists) - 1))
            likeness = recognise(index, query, row, regime, match)
            if likeness:
                scores[row, REPEAT, match["label"]] = 2 * likeness**2
            if tape.doubt[row] >= DOUBT:
                count = voters(index, search, retrieve(index, query, row, search), regime, k)
                reuse(search.slots, search.scores, count, scores[row, VOTES], scores[row, NEAREST])
        elif tape.ops[step] == LEARN:
            room = room_needed(index.lists, query.terms[row], query.sizes[row])
            if index.counts[FILLED] + room > len(index.arena):
                return step
            retain(index, query, row, tape.keys[row], tape.labels[step], regime)
        else:
            retract(index, query, row, tape.keys[row])
    return end


class PrecedentSource:
    """Labelled messages, remembered by key. `run` scores a tape, and `revise` must follow it."""

    columns = ("repeat", "neighbours", "nearest precedent")

    def __init__(self, settings: Precedents) -> None:
        self.settings = settings
        self.index = empty_index(settings.capacity)
        self._search = make_search(POSTINGS, settings.neighbours + 2)
        chosen = settings.measure != "weighted" or settings.weights
        self._measured = MeasuredVote(settings) if chosen else None
        self._record = PRIOR.copy()
        self._disputes = np.zeros(REMEMBERED, MATCH)
        self._corrections = np.full(REMEMBERED, -1, np.int64)
        self._matches = np.zeros(0, MATCH)

    def __len__(self) -> int:
        return int(self.index.counts[LIVE])

    def run(
        self,
        tape: Tape,
        regimes: NDArray[np.int32] | None = None,
        doubt: NDArray[np.float32] | None = None,
    ) -> NDArray[np.float32]:
        """Score the tape's decisions and retain its labels.

        `regimes` is per step. `doubt` is per row: 1 less the other evidence's top probability.
        Without it, neighbours are retrieved for every row.
        """
        rows, query = len(tape.keys), terms_of(tape.features)
        scores = np.zeros((rows, len(self.columns), len(tape.classes)), np.float32)
        self._matches = np.zeros(rows, MATCH)
        regimes = np.zeros(len(tape.ops), np.int32) if regimes is None else regimes
        doubt = np.ones(rows, np.float32) if doubt is None else doubt
        steps = Play(
            tape.ops, tape.rows, tape.labels, regimes, tape.keys, doubt, scores, self._matches
        )
        if self._measured is None:
            self._play(query, steps, 0, len(tape.ops))
            return scores
        steps = steps._replace(doubt=np.zeros(rows, np.float32))
        for step, row in enumerate(tape.rows.tolist()):
            self._play(query, steps, step, step + 1)
            message, regime = tape.messages[row], int(regimes[step])
            if tape.ops[step] == LEARN:
                self._measured.keep(self.index, identical(self.index, query, row), message)
            elif tape.ops[step] == DECIDE and doubt[row] >= DOUBT:
                self._measured.vote(self.index, query, row, message, regime, scores[row, VOTES:])
        return scores

    def _play(self, query: Terms, steps: Play, step: int, end: int) -> None:
        k = self.settings.neighbours
        while (step := play(self.index, query, steps, self._search, k, step, end)) < end:
            row = steps.rows[step]
            room = room_needed(self.index.lists, query.terms[row], query.sizes[row])
            self.index = refiled(self.index, room)

    def revise(
        self, tape: Tape, probabilities: NDArray[np.float32], foresight: NDArray[np.float32]
    ) -> None:
        """Overrule, in place, the fused probabilities of the tape that was just run.

        `foresight` is per step: the probability that the original decision gave its label.
        """
        steps = tape.ops, tape.rows, tape.labels, foresight
        memory = self._record, self._disputes, self._corrections
        revise_all(steps, tape.keys, self._matches, probabilities, memory)

    def explain(self, tape: Tape, regime: int = 0) -> dict[str, Any]:
        """The identical or near-identical precedent of row 0, if there is one."""
        first, certain = np.zeros(1, np.int32), np.zeros(1, np.float32)
        scores = np.zeros((1, len(self.columns), len(tape.classes)), np.float32)
        ops, matches = np.full(1, DECIDE, np.int8), np.zeros(1, MATCH)
        steps = Play(ops, first, first, first + regime, tape.keys[:1], certain, scores, matches)
        play(self.index, terms_of(tape.features), steps, self._search, 0, 0, 1)
        match = matches[0]
        if match["kind"] == NONE:
            return {}
        return {
            "match": KINDS[match["kind"]],
            "label": tape.classes[match["label"]],
            "trust": round(trust(self._record, match["kind"]), 3),
        }

    def state(self) -> State:
        return {
            **index_state(self.index),
            **(self._measured.state(self.index) if self._measured else {}),
            "record": self._record.copy(),
            "disputes": self._disputes.copy(),
            "corrections": self._corrections.copy(),
        }

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        self.index = restored_index(state, self.settings.capacity)
        if self._measured:
            self._measured.restore(state)
        self._record = state["record"].copy()
        self._disputes = state["disputes"].copy()
        self._corrections = state["corrections"].copy()
