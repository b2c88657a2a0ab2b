"""Tables, relevance, contexts and regimes, as one source of evidence."""

from collections.abc import Mapping
from itertools import chain
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from metasift.config.model import CONTEXTS, Model
from metasift.messages.attributes import name_hash
from metasift.messages.features import Features, featurize
from metasift.metanet.stream.arrays import prefixed, refill, saved, text_array, within
from metasift.metanet.stream.bounded import BoundedTable
from metasift.metanet.stream.contexts import blank_contexts, z_score
from metasift.metanet.stream.cues import blank_cues
from metasift.metanet.stream.deciding import COLUMNS
from metasift.metanet.stream.memory import blank_memory
from metasift.metanet.stream.network import Findings, Network, blank_work
from metasift.metanet.stream.play import MOVE_IN, MOVE_OUT, REFIT, WIPE, play
from metasift.metanet.stream.pool import Pool
from metasift.metanet.stream.regimes import blank_regimes
from metasift.metanet.stream.rows import CELL, width_for
from metasift.metanet.stream.table import Table, is_tight
from metasift.metanet.tape import State, Tape

PARTS = ("memory", "regimes", "cues", "contexts")


class TokenNetwork:
    columns = COLUMNS

    def __init__(self, settings: Model, classes: int) -> None:
        self.settings = settings
        self.spellings: dict[int, str] = {}  # of the candidates for context, by hash
        self._table = BoundedTable(settings.megabytes, CELL)
        parts = blank_memory(classes), blank_regimes(classes), blank_cues(), blank_contexts()
        self.net = Network(self._table.table, *parts, *blank_work(width_for(0)))
        self._obey_settings()

    def _obey_settings(self) -> None:
        declared, contexts, regimes = self.settings.context, self.net.contexts, self.net.regimes
        regimes.status["enabled"], contexts.automatic[0] = self.settings.regimes, declared is None
        if not self.settings.regimes:
            regimes.pool["suspicion"], self.net.cues.suggested[0] = 0, -1
        if declared is not None:
            contexts.names[:] = 0
            contexts.names[: len(declared)] = list(map(name_hash, declared))

    def run(self, tape: Tape, columns: int = len(COLUMNS)) -> Findings:
        """Play a tape. The scores have room for `columns`, so that later sources copy less."""
        out = blank_findings(len(tape.keys), len(tape.ops), columns, len(tape.classes))
        self._play(tape.features, tape.ops, tape.rows, tape.labels, tape.keys, out)
        if len(tape.features.attributes.names):
            self._note_spellings(tape)
        return out

    def _play(
        self,
        features: Features,
        ops: NDArray[np.int8],
        rows: NDArray[np.int32],
        labels: NDArray[np.int32],
        keys: NDArray[np.int64],
        out: Findings,
    ) -> None:
        step, classes = 0, out.scores.shape[2]
        if len(self.net.work.scores) != width_for(classes):
            work, draft = blank_work(width_for(classes))
            self.net = self.net._replace(work=work, draft=draft)
        while (step := play(self.net, features, ops, rows, labels, keys, step, out)) < len(ops):
            if is_tight(self.net.table):
                self._table.make_room()
                self.net = self.net._replace(table=self._table.table)
            else:
                Pool(self.net, lambda places, regime: self._move(places, regime, classes)).attend()

    def _move(self, places: NDArray[np.int64], regime: int, classes: int) -> Table:
        ops = np.repeat(np.array([MOVE_OUT, MOVE_IN], np.int8), len(places))
        rows, labels = np.tile(places.astype(np.int32), 2), np.full(len(ops), regime, np.int32)
        self._play(featurize([]), ops, rows, labels, places[:0], blank_findings(0, 0, 0, classes))
        return self.net.table

    def _note_spellings(self, tape: Tape) -> None:
        wanted = set(self.net.contexts.candidates["name"].tolist()) - {0}
        if wanted != self.spellings.keys():
            names = set(chain.from_iterable(message.attributes for message in tape.messages))
            known = self.spellings | {name_hash(name): name.casefold() for name in names}
            self.spellings = {code: known.get(code, "") for code in sorted(wanted)}

    def context_names(self) -> list[str]:
        """The attributes that act as context, case-folded."""
        if self.settings.context is not None:
            return [name.casefold() for name in self.settings.context]
        names = self.net.contexts.names.tolist()
        return [self.spellings[code] for code in names if code in self.spellings]

    def reset_context(self, attribute: str, tape: Tape) -> None:
        """Forget what a context adds for these labelled messages, and learn it from them again."""
        contexts, name = self.net.contexts, name_hash(attribute)
        if name not in contexts.names.tolist():
            if not contexts.automatic[0]:
                return
            contexts.names[np.argmin([z_score(contexts, held) for held in contexts.names])] = name
        count = len(tape.ops)
        keys = np.full(count, contexts.names.tolist().index(name))
        out = blank_findings(0, count, 0, len(tape.classes))
        for op in WIPE, REFIT:
            self._play(
                tape.features, np.full(count, op, np.int8), tape.rows, tape.labels, keys, out
            )

    def state(self) -> State:
        state = prefixed(self._table.state(), "table")
        for part in PARTS:
            state |= saved(getattr(self.net, part), part)
        return state | {"spellings": text_array(msgspec.json.encode(self.spellings))}

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        self._table.restore(within(state, "table"))
        self.net = self.net._replace(table=self._table.table)
        for part in PARTS:
            refill(getattr(self.net, part), part, state)
        self.spellings = msgspec.json.decode(state["spellings"].tobytes(), type=dict[int, str])
        self._obey_settings()


def blank_findings(rows: int, steps: int, columns: int, classes: int) -> Findings:
    return Findings(
        scores=np.zeros((rows, columns, classes), np.float32),
        spoken=np.zeros(columns, np.bool_),
        doubt=np.zeros(rows, np.float32),
        novelty=np.zeros(rows, np.float32),
        regimes=np.empty(steps, np.int32),
        values=np.empty((steps, CONTEXTS), np.uint32),
        expected=np.empty((steps, classes), np.float32),
        owners=np.zeros(steps, np.int32),
        sureness=np.ones(steps, np.float32),
    )
