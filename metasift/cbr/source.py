"""Precedents as a source of evidence: the case-based cycle, played over a tape."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from metasift.cbr.corrections import blank_sketches, no_corrections
from metasift.cbr.cycle import least_doubt, play
from metasift.cbr.index import LIVE, empty_index, index_state, refiled, restored_index
from metasift.cbr.measured import MeasuredVote
from metasift.cbr.retrieve import identical, make_search
from metasift.cbr.revise import DISPUTES, KINDS, MATCH, PRIOR, Play, revise_all
from metasift.cbr.terms import Terms, terms_of
from metasift.config.precedents import Precedents
from metasift.metanet.tape import DECIDE, LEARN, State, Tape

POSTINGS = 128  # read for one decision


class PrecedentSource:
    """Labelled messages, remembered by key. `run` scores a tape, and `revise` must follow it."""

    columns = ("neighbours", "nearest precedent")

    def __init__(self, settings: Precedents) -> None:
        self.settings = settings
        self.index = empty_index(settings.capacity)
        self._search = make_search(POSTINGS, settings.neighbours)
        chosen = settings.measure != "weighted" or settings.weights
        self._measured = MeasuredVote(settings) if chosen else None
        self._corrections = no_corrections()
        self._disputes = np.zeros(DISPUTES, MATCH)
        self._record = PRIOR.copy()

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
        regimes = np.zeros(len(tape.ops), np.int32) if regimes is None else regimes
        doubt = np.ones(rows, np.float32) if doubt is None else doubt
        steps = Play(tape.ops, tape.rows, tape.labels, regimes, tape.keys, np.zeros(rows, MATCH))
        self._last = steps, query
        if self._measured is None:
            self._play(steps, query, doubt, scores, 0, len(tape.ops))
            return scores
        certain = np.zeros(rows, np.float32)
        for step, row in enumerate(tape.rows.tolist()):
            self._play(steps, query, certain, scores, step, step + 1)
            message, regime = tape.messages[row], int(regimes[step])
            if tape.ops[step] == LEARN:
                self._measured.keep(self.index, identical(self.index, query, row), message)
            elif tape.ops[step] == DECIDE and doubt[row] >= least_doubt(self.index):
                self._measured.vote(self.index, query, row, message, regime, scores[row])
        return scores

    def _play(
        self,
        steps: Play,
        query: Terms,
        doubt: NDArray[np.float32],
        scores: NDArray[np.float32],
        step: int,
        end: int,
    ) -> None:
        while step < end:
            step, room = play(self.index, steps, query, doubt, scores, self._search, step, end)
            if room:
                self.index = refiled(self.index, room)

    def revise(
        self, tape: Tape, probabilities: NDArray[np.float32], foresight: NDArray[np.float32]
    ) -> None:
        """Overrule, in place, the fused probabilities of the tape that was just run.

        `foresight` is per step: the probability that the original decision gave its label.
        """
        (steps, query), book = self._last, self._corrections
        sketches = blank_sketches(len(steps.keys))
        revise_all(
            steps, query, sketches, probabilities, foresight, book, self._disputes, self._record
        )

    def explain(self, tape: Tape) -> dict[str, Any]:
        """The precedent that revised the decision of row 0, if one did and is still remembered."""
        dispute = self._disputes[tape.keys[0] % DISPUTES]
        if dispute["key"] != tape.keys[0] or not dispute["trust"]:
            return {}
        return {
            "match": KINDS[dispute["kind"]],
            "label": tape.classes[dispute["label"]],
            "trust": round(float(dispute["trust"]), 3),
        }

    def _revision(self) -> State:
        arrays = {f"corrections.{n}": array for n, array in self._corrections._asdict().items()}
        del arrays["corrections.found"], arrays["corrections.marks"]
        return {**arrays, "disputes": self._disputes, "record": self._record}

    def state(self) -> State:
        return {
            **index_state(self.index),
            **(self._measured.state(self.index) if self._measured else {}),
            **{name: array.copy() for name, array in self._revision().items()},
        }

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        self.index = restored_index(state, self.settings.capacity)
        if self._measured:
            self._measured.restore(state)
        for name, array in self._revision().items():
            array[:] = state[name]
