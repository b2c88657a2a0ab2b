"""The classifier: features in, evidence from every source, one fused probability out."""

from collections.abc import Mapping, Sequence
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from metasift.config.settings import Settings
from metasift.engine.evidence import Evidence
from metasift.engine.parts import Stateful, from_json, gather, scatter, to_json
from metasift.engine.pieces import Numbered, play_in_pieces
from metasift.engine.review import gains_of
from metasift.engine.steps import Steps, Verdicts
from metasift.errors import SettingsError
from metasift.messages.attributes import spelling
from metasift.messages.types import Message, Scalar
from metasift.metanet.experts.statements import Statement
from metasift.metanet.stream import account
from metasift.metanet.stream.alternatives import Classes
from metasift.metanet.stream.fusion import Fusion, Script
from metasift.metanet.stream.traces import Decided, class_hashes, read_trace
from metasift.metanet.tape import DECIDE, LEARN, State, Tape
from metasift.storage.snapshots import DamagedSnapshotError

# Raised when the classifier's arrays change in shape or meaning. It is then learned anew.
LAYOUT = 6
NO_KEY = 0  # decides a message without leaving a mark


def has_layout(mark: NDArray[Any] | None) -> bool:
    return mark is not None and from_json(mark, int) == LAYOUT


class Classifier:
    """Its state is a function of the ordered steps alone, wherever their batches are cut.

    `classes` fixes the order of the first classes; each is predicted once it has a label.
    """

    def __init__(self, settings: Settings, classes: Sequence[str] = ()) -> None:
        self._most_classes = settings.limits.classes
        self._evidence = evidence = Evidence(settings)
        self._fusion = Fusion(evidence.columns, evidence.optional, self._most_classes, LAYOUT)
        self.precedents, self.experts = evidence.precedents, evidence.experts
        self.semantic = evidence.semantic
        self._set_classes(classes)

    def _set_classes(self, classes: Sequence[str]) -> None:
        if len(classes) > self._most_classes:
            raise SettingsError(
                f"{len(classes)} classes are more than limits.classes = {self._most_classes}"
            )
        self.classes = list(classes)
        self._numbers = {name: number for number, name in enumerate(classes)}
        ruled = set(self.experts.classes)
        declared = np.array([name in ruled for name in classes], np.bool_)
        self._classes = Classes(class_hashes(classes), declared, self._fusion.counts)

    def set_rules(
        self, statements: Sequence[Statement], aliases: dict[str, str] | None = None
    ) -> None:
        self.experts.replace(statements, self.classes, aliases)
        self._set_classes(list(dict.fromkeys([*self.classes, *self.experts.classes])))

    def run(self, steps: Steps) -> Verdicts:
        ops, rows = np.array(steps.ops, np.int8), np.array(steps.rows, np.int32)
        labels, labelled = np.full(len(ops), -1, np.int32), ops.nonzero()[0]
        fresh = [name for name in dict.fromkeys(steps.labels) if name not in self._numbers]
        if fresh:
            self._set_classes(self.classes + fresh)
        labels[labelled] = [self._numbers[name] for name in steps.labels]
        arrivals = [int(labelled[steps.labels.index(name)]) for name in fresh]
        numbered = Numbered(ops, rows, labels, steps.messages, np.array(steps.keys, np.int64))
        verdicts = play_in_pieces(numbered, steps.traces, self.classes, arrivals, self._play)
        verdicts.foresight = verdicts.foresight[labelled]
        return verdicts

    def _play(self, tape: Tape, earlier: Mapping[int, bytes]) -> Verdicts:
        found = self._evidence.gather(tape)
        script = Script(
            tape.ops, tape.rows, tape.labels, tape.keys, found.regimes, found.owners, found.sureness
        )
        fused, traces = self._fusion.run(script, self._classes, found.scores, found.spoken, earlier)
        self.precedents.revise(tape, fused.probabilities, fused.foresight)
        gains = gains_of(fused.margins, found.novelty, tape.keys)
        return Verdicts(
            self.classes, fused.probabilities, traces, found.regimes, gains, fused.foresight
        )

    def predict(self, messages: Sequence[Message]) -> NDArray[np.float32]:
        """Probabilities shaped (messages, classes). Changes nothing."""
        count, records = len(messages), self.experts.statements and self.experts.state()
        steps = Steps([DECIDE] * count, list(range(count)), [], messages, [NO_KEY] * count)
        probabilities = self.run(steps).probabilities
        if records:
            self.experts.restore(records)
        return probabilities

    def classes_in_use(self) -> list[str]:
        """Those that have a label in force, or that a rule names."""
        _, declared, counts = self._classes
        return list(compress(self.classes, declared | (counts[: len(declared)] > 0)))

    def context_names(self) -> list[str]:
        """The attributes that act as context now, case-folded."""
        return self._evidence.network.context_names()

    def contexts(
        self, message: Message, names: Sequence[str] | None = None
    ) -> list[tuple[str, Scalar]]:
        """The message's value of each attribute that acts as context, or of each in `names`."""
        found = []
        for wanted in self.context_names() if names is None else names:
            for name, value in message.attributes.items():
                if name.casefold() == wanted:
                    found.append((name, value[0] if isinstance(value, list) else value))
                    break
        return found

    def reweigh(self, traces: Sequence[bytes], labels: Sequence[str]) -> None:
        """Fit the weights of the evidence to these decisions, as if the older ones were few."""
        known = [pair for pair in zip(traces, labels, strict=True) if pair[1] in self._numbers]
        numbers = np.array([self._numbers[label] for _, label in known], np.int32)
        self._fusion.refit([trace for trace, _ in known], numbers, self._classes)

    def reset_context(self, attribute: str, value: str, examples: Sequence[Message]) -> None:
        """Estimate one context value's tables and relevances afresh, from those examples in it."""
        wanted, names = value.casefold(), [attribute.casefold()]
        own = [
            each
            for each in examples
            if each.label in self._numbers
            and any(
                wanted in (str(held).casefold(), spelling(held))
                for _, held in self.contexts(each, names)
            )
        ]
        labels = np.array([self._numbers[each.label or ""] for each in own], np.int32)
        self._evidence.network.reset_context(attribute, self._tape(LEARN, own, labels, NO_KEY))

    def _tape(
        self, op: int, messages: Sequence[Message], labels: NDArray[np.int32], key: int
    ) -> Tape:
        count = len(messages)
        ops, rows = np.full(count, op, np.int8), np.arange(count, dtype=np.int32)
        return Numbered(ops, rows, labels, messages, np.full(count, key)).tape(self.classes)

    def explain(self, message: Message, trace: bytes, key: int) -> dict[str, Any]:
        """Probabilities, evidence and regime are as decided; influences are those of today."""
        evidence, decided = self._evidence, read_trace(trace, self.classes) or Decided({}, {}, 0)
        unmarked, tape = (
            self._tape(DECIDE, [message], np.full(1, -1, np.int32), k) for k in (NO_KEY, key)
        )
        leading = [self._numbers[name] for name in decided.probabilities][:2]
        return {
            "probabilities": decided.probabilities,
            "evidence": decided.shares,
            **account.explain(
                evidence.network, unmarked, self._fusion.weights, decided.regime, leading
            ),
            "contexts": [{"attribute": n, "value": value} for n, value in self.contexts(message)],
            "regime": decided.regime,
            **self.experts.explain(tape),
            "match": self.precedents.explain(tape) or None,
            "network": evidence.attributes.explain(tape) or None,
        }

    def describe(self, examples: Sequence[Message] = ()) -> dict[str, Any]:
        """The model keeps hashes only, so the words under `relevance` come from `examples`."""
        network, fusion = self._evidence.network, self._fusion
        return {
            "labels": dict(zip(self.classes, fusion.counts.tolist(), strict=False)),
            "sources": [
                {"name": column.name, "source": column.source, "weight": weight}
                for column, weight in zip(
                    fusion.columns, fusion.weights.round(3).tolist(), strict=True
                )
            ],
            **account.describe(network),
            "relevance": account.relevance_by_context(network, examples, self.classes),
            "network": self._evidence.attributes.describe(self.classes),
        }

    def state(self) -> State:
        return {
            **gather(self._parts()),
            "classes": to_json(self.classes),
            "layout": to_json(LAYOUT),
        }

    def restore(self, state: State) -> None:
        if not has_layout(state.get("layout")):
            raise DamagedSnapshotError("another release wrote that model, and it cannot be used")
        classes = from_json(state["classes"], list[str])
        self._set_classes(classes)  # refuses a lowered limit before anything is overwritten
        scatter(state, self._parts())
        self._set_classes(classes)

    def _parts(self) -> dict[str, Stateful]:
        return {**self._evidence.parts(), "fusion": self._fusion}
