"""Tables, relevance, contexts and regimes as one source of evidence."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from metasift.config.model import Model
from metasift.messages.features import KINDS
from metasift.messages.attributes import entries, name_hash
from metasift.messages.types import Message, Scalar
from metasift.metanet.stream import pool
from metasift.metanet.stream.arrays import prefixed, refill, saved, within
from metasift.metanet.stream.contexts import blank_contexts
from metasift.metanet.stream.memory import blank_memory
from metasift.metanet.stream.network import Findings, Network, blank_work, play
from metasift.metanet.stream.reading import CELL
from metasift.metanet.stream.regimes import blank_regimes, challenger
from metasift.metanet.stream.table import BoundedTable, is_tight
from metasift.metanet.stream.terms import CONTEXTS
from metasift.metanet.stream.tuning import T
from metasift.metanet.tape import State, Tape

GROUP_NAMES = (*KINDS, *(f"context {place + 1}" for place in range(CONTEXTS)))
PARTS = ("memory", "regimes", "contexts")


class TokenNetwork:
    columns = (
        "relevance",
        *(f"relevance: {name}" for name in GROUP_NAMES),
        *(f"tables: {name}" for name in GROUP_NAMES),
        "class shares",
    )

    def __init__(self, settings: Model, classes: int) -> None:
        self._settings = settings
        self._table = BoundedTable(settings.megabytes, CELL)
        parts = blank_memory(), blank_regimes(classes), blank_contexts(), blank_work(classes)
        self.net = Network(self._table.table, *parts, T)
        self._declare_contexts()

    def _declare_contexts(self) -> None:
        declared, contexts = self._settings.context, self.net.contexts
        contexts.automatic[0] = declared is None
        if declared is not None:
            contexts.names[:] = 0
            contexts.names[: len(declared)] = list(map(name_hash, declared))

    def run(self, tape: Tape) -> Findings:
        rows, steps, classes = len(tape.keys), len(tape.ops), len(tape.classes)
        out = Findings(
            np.zeros((rows, len(self.columns), classes), np.float32),
            np.zeros((steps, classes), np.float32),
            np.empty((steps, CONTEXTS), np.uint32),
            np.empty(steps, np.int32),
            np.zeros(rows, np.float32),
        )
        step, script = 0, (tape.features, tape.ops, tape.rows, tape.labels, tape.keys, classes)
        while (step := play(self.net, *script, step, self._settings.regimes, out)) < steps:
            if is_tight(self.net.table):
                self._table.make_room()
                self.net = self.net._replace(table=self._table.table)
            else:
                pool.switch(self.net, challenger(self.net.regimes, T.view(np.recarray)[0]), classes)
        return out

    def contexts(self, message: Message) -> list[tuple[str, Scalar]]:
        names = self.net.contexts.names.tolist()
        found = dict(reversed(entries(message.attributes)))
        return [
            (name, value) for name, value in reversed(found.items()) if name_hash(name) in names
        ]

    def state(self) -> State:
        state = prefixed(self._table.state(), "table")
        for part in PARTS:
            state |= saved(getattr(self.net, part), part)
        return state

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        self._table.restore(within(state, "table"))
        self.net = self.net._replace(table=self._table.table)
        for part in PARTS:
            refill(getattr(self.net, part), part, state)
        self._declare_contexts()
