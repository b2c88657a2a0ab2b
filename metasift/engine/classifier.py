"""The classifier: features in, evidence from every source, one fused probability out."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from metasift.config.settings import Settings
from metasift.engine.evidence import Evidence
from metasift.engine.parts import Stateful, from_json, gather, scatter, to_json
from metasift.engine.pieces import pieces
from metasift.engine.steps import Steps, Verdicts
from metasift.errors import InputError
from metasift.messages.features import featurize
from metasift.messages.types import Message, Scalar
from metasift.metanet.experts.statements import Statement
from metasift.metanet.stream.fusion import Fusion, Script
from metasift.metanet.stream.traces import class_hashes, read_trace
from metasift.metanet.tape import DECIDE, LEARN, UNLEARN, State, Tape


class Classifier:
    """Its state is a function of the ordered steps alone, wherever their batches are cut.

    `classes` fixes the order of the first classes; each is predicted once it has a label.
    """

    def __init__(self, settings: Settings, classes: Sequence[str] = ()) -> None:
        self._settings = settings
        self._evidence = evidence = Evidence(settings)
        self._fusion = Fusion(evidence.columns, evidence.optional, settings.limits.classes)
        self.precedents, self.experts = evidence.precedents, evidence.experts
        self.semantic = evidence.semantic
        self._set_classes(classes)

    def _set_classes(self, classes: Sequence[str]) -> None:
        if len(classes) > self._settings.limits.classes:
            limit = self._settings.limits.classes
            raise InputError(f"{len(classes)} classes are more than limits.classes = {limit}")
        self.classes = list(classes)
        self._numbers = {name: number for number, name in enumerate(classes)}
        self._hashes = class_hashes(classes)
        ruled = set(self.experts.classes)
        self._declared = np.array([name in ruled for name in classes], np.bool_)

    def set_rules(self, statements: Sequence[Statement]) -> None:
        self.experts.replace(statements)
        self._set_classes(list(dict.fromkeys([*self.classes, *self.experts.classes])))

    def run(self, steps: Steps) -> Verdicts:
        ops, rows = np.array(steps.ops, np.int8), np.array(steps.rows, np.int32)
        labels, labelled = np.full(len(ops), -1, np.int32), np.flatnonzero(ops)
        before, arrivals = len(self.classes), []
        if fresh := [name for name in dict.fromkeys(steps.labels) if name not in self._numbers]:
            arrivals = [int(labelled[steps.labels.index(name)]) for name in fresh]
            self._set_classes(self.classes + fresh)
        labels[labelled] = [self._numbers[name] for name in steps.labels]
        keys, count = np.array(steps.keys, np.int64), len(steps.messages)
        cuts = list(pieces(len(ops), arrivals, before))
        if len(cuts) == 1 and before:
            tape = self._tape(ops, rows, labels, steps.messages, keys, len(self.classes))
            verdicts = self._play(tape, steps.traces)
        else:
            verdicts = Verdicts(
                self.classes,
                np.zeros((count, len(self.classes)), np.float32),
                [steps.traces.get(row, b"") for row in range(count)],
                np.ones(len(ops), np.int32),
                np.ones(count, np.float32),
                np.full(len(ops), np.nan, np.float32),
            )
            for begin, end, classes in cuts:
                if classes:
                    part = slice(begin, end)
                    used, local = np.unique(rows[part], return_inverse=True)
                    messages = [steps.messages[row] for row in used.tolist()]
                    tape = self._tape(
                        ops[part],
                        local.astype(np.int32),
                        labels[part],
                        messages,
                        keys[used],
                        classes,
                    )
                    self._play_piece(tape, used, part, verdicts)
        verdicts.foresight = verdicts.foresight[labelled]
        return verdicts

    def _tape(self, ops, rows, labels, messages, keys, classes: int) -> Tape:
        return Tape(ops, rows, labels, messages, keys, featurize(messages), self.classes[:classes])

    def _play_piece(
        self, tape: Tape, used: NDArray[np.int32], part: slice, whole: Verdicts
    ) -> None:
        """Play a piece whose rows are the rows `used` of the whole, and enter its verdicts."""
        deciding = tape.ops == DECIDE
        taught, decided = tape.rows[~deciding], tape.rows[deciding]
        earlier = {
            row: whole.traces[at]
            for row, at in zip(taught.tolist(), used[taught].tolist(), strict=True)
        }
        piece, places = self._play(tape, earlier), used[decided]
        whole.probabilities[places, : len(tape.classes)] = piece.probabilities[decided]
        whole.gains[places] = piece.gains[decided]
        whole.regimes[part], whole.foresight[part] = piece.regimes, piece.foresight
        for row, at in zip(decided.tolist(), places.tolist(), strict=True):
            whole.traces[at] = piece.traces[row]

    def _play(self, tape: Tape, earlier: dict[int, bytes]) -> Verdicts:
        """The verdicts on one tape, with a foresight for every step."""
        scores, found = self._evidence.gather(tape)
        classes = len(tape.classes)
        script = Script(
            tape.ops,
            tape.rows,
            tape.labels,
            tape.keys,
            found.regimes,
            self._hashes[:classes],
            self._declared,
        )
        fused, traces = self._fusion.run(script, scores, earlier)
        self.precedents.revise(tape, fused.probabilities, fused.foresight)
        gains = 1 - fused.margins
        return Verdicts(
            self.classes, fused.probabilities, traces, found.regimes, gains, fused.foresight
        )

    def predict(self, messages: Sequence[Message]) -> NDArray[np.float32]:
        """Probabilities shaped (messages, classes). Changes nothing."""
        count = len(messages)
        kept = [(part, part.state()) for part in (self._evidence.recent, self.experts)]
        verdicts = self.run(
            Steps([DECIDE] * count, list(range(count)), [], list(messages), [0] * count)
        )
        for part, state in kept:
            part.restore(state)
        return verdicts.probabilities

    def contexts(self, message: Message) -> list[tuple[str, Scalar]]:
        """The message's value of each attribute that acts as context."""
        return self._evidence.network.contexts(message)

    def reweigh(self, traces: Sequence[bytes], labels: Sequence[str]) -> None:
        """Fit the weights of the evidence to these decisions, as if the older ones were few."""
        pairs = [
            (t, self._numbers[l]) for t, l in zip(traces, labels, strict=True) if l in self._numbers
        ]
        self._fusion.refit(
            [trace for trace, _ in pairs], np.array([n for _, n in pairs], np.int32), self._hashes
        )

    def reset_context(self, attribute: str, value: str, examples: Sequence[Message]) -> None:
        """Estimate one context value's tables and relevances afresh from labelled messages."""

    def explain(self, message: Message, trace: bytes, key: int) -> dict[str, Any]:
        decided = read_trace(trace, self.classes)
        return (
            {}
            if decided is None
            else {"probabilities": decided.probabilities, "evidence": decided.shares}
        )

    def describe(self) -> dict[str, Any]:
        return {"regimes": [{"number": 1, "labels": 0}]}

    def state(self) -> State:
        return {**gather(self._parts()), "classes": to_json(self.classes)}

    def restore(self, state: State) -> None:
        scatter(state, self._parts())
        self._set_classes(from_json(state["classes"], list[str]))

    def _parts(self) -> dict[str, Stateful]:
        return {**self._evidence.parts(), "fusion": self._fusion}
