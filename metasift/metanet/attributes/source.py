"""The attributes of a message as a source of evidence."""

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from metasift.messages.attributes import name_hash
from metasift.metanet.attributes.account import Account
from metasift.metanet.attributes.models import COLUMNS, Models
from metasift.metanet.attributes.schema import MOST_CLASSES, encode
from metasift.metanet.attributes.spellings import Spellings
from metasift.metanet.attributes.trends import blank_trends
from metasift.metanet.attributes.window import (
    COUNT,
    SLOTS,
    WIDTH,
    Rows,
    Stretch,
    any_has_enough,
    blank_stretch,
    blank_window,
    compact,
    take_steps,
)
from metasift.metanet.stream.arrays import prefixed, refill, saved, text_array, within
from metasift.metanet.tape import DECIDE, State, Tape

Block = NDArray[np.float32]


class AttributeSource:
    """Every label updates the models at once; their form is relearned at fixed label counts.

    `context` names the contextual attributes; None lets them be found.
    """

    columns = COLUMNS

    def __init__(self, context: Sequence[str] | None = None) -> None:
        self._context = None if context is None else np.array([*map(name_hash, context)], np.uint64)
        self._clear()

    def _clear(self) -> None:
        self._window, self._kept = blank_window()
        self._trends, self._spellings = blank_trends(SLOTS), Spellings()
        self._models: Models | None = None

    def run(self, tape: Tape) -> Block | None:
        if not any_has_enough(tape.features.attributes):
            return None
        scores, begin = None, 0
        while True:
            stretch = self._take(tape, begin, tape.keys)
            self._spellings.gather(self._window.names, tape)
            if (models := self._models) and (models.network or models.numeric):
                if scores is None:
                    scores = np.zeros((len(tape.keys), len(COLUMNS), len(tape.classes)), np.float32)
                found = models.run(encode(models.schema, *stretch), len(tape.classes))
                decided = np.flatnonzero(stretch.ops == DECIDE)
                scores[tape.rows[begin + decided]] = np.concatenate(found, axis=1)[decided]
            if (begin := begin + len(stretch.ops)) == len(tape.ops):
                return scores
            self._relearn()

    def _take(self, tape: Tape, begin: int, keys: NDArray[np.int64]) -> Stretch:
        """Apply the steps from `begin` to the window, as far as the next relearning."""
        awaited = np.zeros(len(tape.classes), np.bool_)
        if self._models and len(known := self._models.schema.classes) < MOST_CLASSES:
            awaited[:], awaited[known] = True, False
        out = blank_stretch(len(tape.ops) - begin)
        memory, attributes = (self._window, self._kept, self._trends), tape.features.attributes
        ops, rows, labels = tape.ops[begin:], tape.rows[begin:], tape.labels[begin:]
        count = take_steps(*memory, attributes, ops, rows, labels, keys, awaited, out)
        return Stretch(out.ops[:count], out.places[:count], Rows._make(a[:count] for a in out.rows))

    def _relearn(self) -> None:
        window = compact(self._window, self._kept, self._trends)
        context = None if self._context is None else np.isin(self._window.names, self._context)
        self._models = Models.learned(window, context)
        self._spellings.keep(self._window.names, self._models.schema.values)

    def explain(self, tape: Tape) -> dict[str, Any]:
        """What the present models say of the message in row 0; empty if they have nothing."""
        if not self._models:
            return {}
        steps = np.zeros(1, np.int8), np.zeros(1, np.int32), np.zeros(1, np.int32)
        alone = Tape(*steps, tape.messages, tape.keys, tape.features, tape.classes)
        # A message that was decided keeps its key, so that its departures are those it had then.
        stretch = self._take(alone, 0, tape.keys * np.isin(tape.keys, self._trends.keys))
        if stretch.ops[0] != DECIDE:
            return {}
        row = encode(self._models.schema, *stretch)
        return Account(self._models, self._window.names, self._spellings, tape.classes).explain(row)

    def describe(self, classes: Sequence[str]) -> dict[str, Any]:
        """The present model as JSON-ready data, with its picture under `svg`; or empty."""
        if not self._models:
            return {}
        account = Account(self._models, self._window.names, self._spellings, classes)
        return {"labels": int(self._window.status[COUNT]), **account.describe()}

    def state(self) -> State:
        count, width = self._window.status[[COUNT, WIDTH]]
        if not width:
            return {"window.status": self._window.status.copy()}
        # Only the slots and rows in use are saved.
        kept = Rows._make(
            [*(a[:count, :width] for a in self._kept[:-1]), self._kept.labels[:count]]
        )
        trends = self._trends._replace(waiting=self._trends.waiting[:, :width])
        return {
            **saved(self._window, "window"),
            **saved(kept, "kept"),
            **saved(trends, "trends"),
            **prefixed(self._models.state() if self._models else {}, "models"),
            "spellings": text_array(msgspec.json.encode(self._spellings.texts)),
        }

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        self._clear()
        self._window.status[:] = state["window.status"]
        if "spellings" in state:
            self._kept.numbers[: self._window.status[COUNT]] = np.nan
            refill(self._window, "window", state)
            refill(self._kept, "kept", state)
            refill(self._trends, "trends", state)
            texts = msgspec.json.decode(state["spellings"].tobytes(), type=dict[int, str])
            self._spellings = Spellings(texts)
            if models := within(state, "models"):
                self._models = Models.restored(models)
                self._spellings.want(self._models.schema.values)
