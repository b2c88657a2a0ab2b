"""Why a message got its decision."""

from typing import Any

import msgspec

from metasift.cbr.nearest import nearest
from metasift.engine.classifier import Classifier
from metasift.messages.types import Message
from metasift.storage import entries, regime_names
from metasift.storage.entries import Entry
from metasift.storage.store import Store

NEIGHBOURS = 5


def explain(store: Store, classifier: Classifier, entry: Entry) -> dict[str, Any]:
    message = entry.message
    history = "SELECT at, label FROM labels WHERE decision = ? ORDER BY seq"
    released = store.execute("SELECT at FROM releases WHERE decision = ?", (entry.seq,)).fetchone()
    undecided = {"id": message.id, "label": None, "confidence": 0.0, "route": None, "review": False}
    return {
        **classifier.explain(message, entry.trace, entry.seq),
        **(msgspec.to_builtins(entry.decision) if entry.decision else undecided),
        "at": entry.at,
        "message": {"text": message.text, "attributes": message.attributes, "ts": message.ts},
        "true_label": entry.label,
        "feedback": store.records(history, (entry.seq,)),
        "released_at": released and released[0],
        "regime": regime_names.describe(store, entry.regime),
        "precedents": precedents(store, classifier, message, NEIGHBOURS, entry.seq),
    }


def precedents(
    store: Store, classifier: Classifier, message: Message, count: int, exclude: int | None = None
) -> list[dict[str, Any]]:
    """The labelled messages most like this one."""

    def cases(keys: list[int]) -> dict[int, Message]:
        return {seq: entry.labelled() for seq, entry in entries.by_seq(store, keys).items()}

    found = nearest(
        message,
        cases,
        count,
        precedents=classifier.precedents,
        semantic=classifier.semantic,
        exclude=exclude,
    )
    return [
        {
            "id": neighbour.message.id,
            "label": neighbour.label,
            "similarity": neighbour.similarity,
            "repeats": neighbour.repeats,
            "regime": neighbour.regime,
            "text": neighbour.message.text,
            "attributes": neighbour.message.attributes,
        }
        for neighbour in found
    ]
