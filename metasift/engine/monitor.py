"""Judges decisions as they were made, by the labels that came later."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, TypeAlias
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from metasift.engine.parts import from_json, to_json
from metasift.messages.types import DEFERRED, UNSURE, Message
from metasift.metanet.tape import State
from metasift.storage.entries import INFORMATIVE, Change

Context: TypeAlias = tuple[str, str]
ContextsOf: TypeAlias = Callable[[Message, Sequence[str]], Sequence[tuple[str, Any]]]
Rest: Any = tuple[list[Any], dict[int, Context], list[str]]
Judged: TypeAlias = NDArray[np.void]

WINDOW = 4096  # labels remembered
CONTEXTS = 2  # watched for each message
LEAST_PROBABILITY = 1e-4  # caps the loss of one label
JUDGED = np.dtype(
    [
        ("seq", "i8"),
        ("wrong", "?"),
        ("foresight", "f4"),
        ("informative", "?"),  # it was flagged for being hard, so it is no fair sample
        ("wanted", "?"),
        ("delivered", "?"),
        ("listed", "i1"),  # -1 no candidates, 0 the label was not among them, 1 it was
        ("context0", "u4"),
        ("context1", "u4"),
    ]
)


class Monitor:
    def __init__(self) -> None:
        self.wanted: set[str] = set()  # in folded case; none means all
        self._settled: Judged = np.zeros(0, JUDGED)
        self._fresh: list[tuple[Any, ...]] = []  # since the last checkpoint
        self.contexts: dict[int, Context] = {}
        self.watched: list[str] = []  # the attributes that act as context; set at checkpoints
        self.precedents = 0  # labels that stand, imported ones too
        self.judged = 0
        self.errors = 0
        self.last_label_at: float | None = None
        self.last_label_seq = 0

    def observe(self, changes: Sequence[Change], contexts_of: ContextsOf) -> None:
        for change in changes:
            entry, label = change.entry, change.label
            self.precedents += (label is not None) - (change.previous is not None)
            self.last_label_at, self.last_label_seq = change.at, change.seq
            if (decision := entry.decision) is None:
                continue
            if change.previous is not None:
                self.judged -= 1
                self.errors -= decision.label != change.previous
                self._settled = self._settled[self._settled["seq"] != entry.seq]
                self._fresh = [row for row in self._fresh if row[0] != entry.seq]
            if label is None:
                continue
            wrong = decision.label != label
            self.judged += 1
            self.errors += wrong
            wanted = not self.wanted or label.casefold() in self.wanted
            delivered = not wrong and decision.route not in (UNSURE, DEFERRED)
            listed = -1 if decision.candidates is None else label in decision.candidates
            contexts = contexts_of(entry.message, self.watched) if self.watched else ()
            codes = [*map(self._code, contexts), 0, 0]
            foresight, hard = change.foresight or 0.0, entry.review == INFORMATIVE
            row = entry.seq, wrong, foresight, hard, wanted, delivered, listed, codes[0], codes[1]
            self._fresh.append(row)

    def settle(self, watched: list[str]) -> Judged:
        """At a checkpoint: move the fresh labels into the window, and return them."""
        fresh, self.watched = np.array(self._fresh, JUDGED), watched[:CONTEXTS]
        self._settled, self._fresh = self._joined(fresh)[-WINDOW:], []
        if len(self.contexts) > 2 * CONTEXTS * WINDOW:
            current = {*self._settled["context0"].tolist(), *self._settled["context1"].tolist()}
            self.contexts = {code: c for code, c in self.contexts.items() if code in current}
        return fresh

    def window(self) -> Judged:
        """The latest labels, oldest first."""
        return self._joined(np.array(self._fresh, JUDGED)) if self._fresh else self._settled

    def _joined(self, fresh: Judged) -> Judged:
        # As bytes, because NumPy copies records field by field.
        return np.frombuffer(self._settled.tobytes() + fresh.tobytes(), JUDGED)

    def _code(self, context: tuple[str, Any]) -> int:
        code, self.contexts[code] = _coded(context[0], str(context[1])[:200])
        return code

    def state(self) -> State:
        totals = self.precedents, self.judged, self.errors, self.last_label_at, self.last_label_seq
        fresh = np.array(self._fresh, JUDGED)
        rest = to_json((totals, self.contexts, self.watched))
        return {"settled": self._settled, "fresh": fresh, "rest": rest}

    def restore(self, state: State) -> None:
        self._settled, self._fresh = state["settled"], state["fresh"].tolist()
        totals, self.contexts, self.watched = from_json(state["rest"], Rest)
        self.precedents, self.judged, self.errors, self.last_label_at, self.last_label_seq = totals


@lru_cache(maxsize=1024)
def _coded(name: str, text: str) -> tuple[int, Context]:
    return crc32(f"{name}={text}".encode()) or 1, (name, text)


def losses(foresight: NDArray[Any]) -> NDArray[np.float64]:
    return np.asarray(-np.log(foresight.astype(np.float64).clip(LEAST_PROBABILITY)))


def efficiency(judged: Judged, flagged_share: float) -> dict[str, Any]:
    """Error, log-loss and the share of wanted messages delivered, as estimates for all traffic.

    Labels of messages flagged as hard weigh only as much as such messages do in the traffic.
    """
    hard = judged["informative"]
    weights = np.ones(len(judged))
    if 0 < hard.sum() < len(judged):
        weights = np.where(hard, flagged_share / hard.sum(), (1 - flagged_share) / (~hard).sum())

    def mean(values: NDArray[Any], among: NDArray[np.float64]) -> float | None:
        total = math.fsum(among)
        return float(values @ among) / total if total else None

    return {
        "labels": len(judged),
        "error": mean(judged["wrong"], weights),
        "log_loss": mean(losses(judged["foresight"]), weights),
        "delivered": mean(judged["delivered"], weights * judged["wanted"]),
    }
