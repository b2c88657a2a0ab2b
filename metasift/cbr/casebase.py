"""Case-based reasoning on dicts, with no store and no model."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import msgspec
import numpy as np

from metasift.cbr.nearest import Neighbour, nearest
from metasift.cbr.source import PrecedentSource
from metasift.config.precedents import Precedents
from metasift.config.settings import Settings
from metasift.errors import InputError, NotFoundError, SettingsError
from metasift.messages.features import featurize
from metasift.messages.parse import Parser
from metasift.messages.types import Message, Rejected
from metasift.metanet.tape import LEARN, UNLEARN, Tape

BATCH = 2000

# No store stands behind it, so it holds more than a daemon's index does.
DEFAULTS = {"capacity": 100_000}


class CaseBase:
    """Labelled cases in memory. Keyword arguments are those of the `precedents` settings.

    >>> base = CaseBase(measure="euclidean")
    >>> base.retain([{"load": 0.9, "label": "busy"}, {"load": 0.1, "label": "idle"}])
    [1, 2]
    >>> base.reuse({"load": 0.8})
    'busy'
    """

    def __init__(self, **settings: Any) -> None:
        try:
            self._source = PrecedentSource(msgspec.convert(DEFAULTS | settings, Precedents))
        except msgspec.ValidationError as error:
            raise SettingsError(str(error)) from error
        self._parser = Parser(Settings())
        self._messages: dict[int, Message] = {}
        self._last_key = 0

    def __len__(self) -> int:
        """The number of distinct cases."""
        return len(self._source)

    def retrieve(self, query: Mapping[str, Any], k: int | None = None) -> list[Neighbour]:
        """The most similar cases, nearest first."""
        k = self._source.settings.neighbours if k is None else k
        if k < 1:
            raise InputError(f"k must be at least 1, not {k}")
        return nearest(self._parse(query), lambda _: self._messages, k, precedents=self._source)

    def reuse(self, query: Mapping[str, Any], k: int | None = None) -> str | None:
        """The label of an equal case, or else the one with the most squared similarity."""
        votes: dict[str | None, float] = defaultdict(float)
        for neighbour in self.retrieve(query, k):
            if neighbour.distance == 0:
                return neighbour.label
            votes[neighbour.label] += neighbour.similarity**2
        return max(votes, key=votes.__getitem__, default=None)

    def revise(self, key: int, label: str | None) -> None:
        """Correct the label of a retained case, or with None remove it."""
        if key not in self._messages:
            raise NotFoundError(f"no case has the key {key}")
        if label is not None:
            label = self._parse({"text": "-", "label": label}).label
            if label is None:
                raise InputError("the label is empty; None removes a case")
        message = self._messages.pop(key)
        self._play(UNLEARN, [key], [message])
        if label is not None:
            self._play(LEARN, [key], [msgspec.structs.replace(message, label=label)])

    def retain(self, cases: Iterable[Mapping[str, Any]]) -> list[int]:
        """Keep cases, each with a "label", and return their keys. If one is bad, none is kept."""
        messages = [
            self._parse(case) for case in ([cases] if isinstance(cases, Mapping) else cases)
        ]
        if any(message.label is None for message in messages):
            raise InputError("a case to retain needs a label")
        keys = list(range(self._last_key + 1, self._last_key + 1 + len(messages)))
        self._last_key += len(keys)
        for at in range(0, len(keys), BATCH):
            self._play(LEARN, keys[at : at + BATCH], messages[at : at + BATCH])
        return keys

    def _parse(self, record: Mapping[str, Any]) -> Message:
        event = self._parser.event(record)
        if isinstance(event, Message):
            return event
        raise InputError(event.reason if isinstance(event, Rejected) else "the case is empty")

    def _play(self, op: int, keys: list[int], messages: list[Message]) -> None:
        """Only the index's retrieval is used here, so all labels share one class number."""
        ops, rows = np.full(len(keys), op, np.int8), np.arange(len(keys), dtype=np.int32)
        features = featurize(messages)
        self._source.run(Tape(ops, rows, rows * 0, messages, np.array(keys), features, [""]))
        if op == LEARN:
            self._messages.update(zip(keys, messages, strict=True))
        remembered = self._source.index.labels["key"]
        if len(self._messages) > 2 * len(remembered):
            alive = self._messages.keys() & remembered.tolist()
            self._messages = {key: self._messages[key] for key in alive}
