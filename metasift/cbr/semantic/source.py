"""Sentence vectors as a source of evidence."""

from collections import OrderedDict
from collections.abc import Mapping
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from metasift.cbr.semantic.budget import Credit, TimeShare
from metasift.cbr.semantic.encoder import TOPIC, Vector, load_encoder
from metasift.cbr.semantic.scores import COLUMNS, score
from metasift.cbr.semantic.vectors import Vectors
from metasift.config.semantic import Semantic
from metasift.metanet.stream.names import words_of
from metasift.metanet.tape import DECIDE, LEARN, State, Tape

BEHIND = 256  # steps; a daemon whose batches grow past this has no time to spare


class Waiting(NamedTuple):
    text: str
    label: int
    name: str  # of the class
    regime: int


class Notes(msgspec.Struct):
    """The part of the state that is not vectors."""

    model: str
    credit: float
    waiting: list[tuple[int, Waiting]]


class SemanticSource:
    """Scores doubtful messages by their meaning.

    Labels wait until a decision could use them. Unless `live`, the scores depend on the steps
    alone. A live source also watches the clock, and leaves out what it has no time for.
    """

    columns = tuple(COLUMNS)

    def __init__(self, settings: Semantic, live: bool = False) -> None:
        self.live = live
        self.unsaved = 0  # embeddings that a replay from the last `state()` would repeat
        self._settings = settings
        self._encoder = load_encoder(settings.model, settings.tokens)
        self._time = TimeShare(settings.time_share)
        self._clear()

    def _clear(self) -> None:
        self.vectors = Vectors(self._settings.capacity, self._encoder.dimensions)
        self._names = np.zeros((0, self._encoder.dimensions), np.float32)  # by class
        self._waiting: OrderedDict[int, Waiting] = OrderedDict()
        self._credit = Credit(self._settings.budget, self._settings.reserve)

    @property
    def waiting(self) -> int:
        """Labels that have no vector yet."""
        return len(self._waiting)

    def embed(self, text: str) -> Vector:
        """The vector by which texts are compared."""
        topic: Vector = self._encoder.encode(text)[TOPIC]
        return topic

    def run(
        self,
        tape: Tape,
        regimes: NDArray[np.int32] | None = None,
        doubt: NDArray[np.float32] | None = None,
    ) -> NDArray[np.float32]:
        """Score the tape's decisions and keep its labels; arguments as for `PrecedentSource`."""
        scores = np.zeros((len(tape.keys), len(self.columns), len(tape.classes)), np.float32)
        behind = self.live and len(tape.ops) > BEHIND
        for step, (op, row) in enumerate(zip(tape.ops.tolist(), tape.rows.tolist(), strict=True)):
            if (behind and op == DECIDE) or not (text := tape.messages[row].text):
                continue
            key, regime = int(tape.keys[row]), 0 if regimes is None else int(regimes[step])
            if op == DECIDE:
                self.catch_up()
                doubtful = 1.0 if doubt is None else float(doubt[row])
                # A mere prediction has no key, and is not charged.
                ready = not self.vectors.empty and self._has_time()
                if ready and (not key or self._credit.grants(doubtful)):
                    self._score(text, regime, scores[row])
            elif op == LEARN:
                opening, label = text[: self._encoder.characters], int(tape.labels[step])
                self._waiting[key] = Waiting(opening, label, tape.classes[label], regime)
                if len(self._waiting) > self._settings.capacity:
                    self._waiting.popitem(last=False)
            elif self._waiting.pop(key, None) is None:
                self.vectors.remove(key)
        return scores

    def _score(self, text: str, regime: int, out: NDArray[np.float32]) -> None:
        self.unsaved += 1
        with self._time.spending():
            known = self.vectors.summary(regime)
            out[:, known.classes] = score(self._encoder.encode(text), known, self._names)

    def catch_up(self) -> None:
        """Embed the labels that wait; if live, as many as there is time for."""
        while self._waiting and self._has_time():
            key, (text, label, name, regime) = self._waiting.popitem(last=False)
            self.unsaved += 1
            with self._time.spending():
                self.vectors.add(self._encoder.encode(text), key, label, regime)
                self._learn_name(label, name)

    def _learn_name(self, label: int, name: str) -> None:
        if label >= len(self._names):
            self._names = np.pad(self._names, ((0, label + 1 - len(self._names)), (0, 0)))
        if not self._names[label].any():
            self._names[label] = self.embed(words_of(name))

    def _has_time(self) -> bool:
        return not self.live or self._time.remains()

    def explain(self, tape: Tape) -> dict[str, Any]:
        return {"model": self._settings.model, "waiting": self.waiting}

    def state(self) -> State:
        self.unsaved = 0
        notes = Notes(self._settings.model, self._credit.saved, list(self._waiting.items()))
        return self.vectors.state() | {
            "names": self._names.astype(np.float16),
            "notes": np.frombuffer(msgspec.json.encode(notes), np.uint8),
        }

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        """Vectors of another model mean nothing to this one, and are dropped."""
        self._clear()
        if not state:
            return
        notes = msgspec.json.decode(state["notes"].tobytes(), type=Notes)
        self._waiting.update(notes.waiting[-self._settings.capacity :])
        self._credit.saved = notes.credit
        if (
            notes.model == self._settings.model
            and len(state["inverse"]) == self._encoder.dimensions
        ):
            self.vectors.restore(state)
            self._names = state["names"].astype(np.float32)
