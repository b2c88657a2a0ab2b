"""The two kinds of journal record, and how they are read back."""

from collections.abc import Iterable, Sequence
from typing import Any

import msgspec

from metasift.errors import NotFoundError
from metasift.messages.types import Decision, Message, Value
from metasift.messages.values import whole
from metasift.storage import ids
from metasift.storage.store import Store

NOT_FLAGGED, INFORMATIVE, RANDOM = 0, 1, 2

decode_attributes = msgspec.json.Decoder(dict[str, Value]).decode


class Entry(msgspec.Struct, gc=False):
    """A stored message. An imported precedent has no decision."""

    seq: int
    message: Message
    at: float
    label: str | None = None  # the one that stands now
    decision: Decision | None = None
    review: int = NOT_FLAGGED
    regime: int = 0
    trace: bytes = b""
    imported: bool = False

    def labelled(self) -> Message:
        """The message with the label that stands."""
        return msgspec.structs.replace(self.message, label=self.label)


class Change(msgspec.Struct, gc=False):
    """A label given, corrected or retracted."""

    seq: int
    entry: Entry
    at: float
    label: str | None
    previous: str | None
    regime: int = 0
    foresight: float | None = None
    taught: bool = False  # the label came with its message


SELECT = """
SELECT seq, id, at, ts, text, attributes, label, confidence, route, review, candidates, regime,
       trace, (SELECT label FROM labels WHERE decision = d.seq ORDER BY seq DESC LIMIT 1)
FROM decisions AS d
"""


def select(store: Store, condition: str, params: Sequence[Any] = ()) -> list[Entry]:
    """The entries that meet an SQL condition on `decisions AS d`."""
    with store.errors():
        return [_entry(*row) for row in store.execute(f"{SELECT} WHERE {condition}", params)]


def by_seq(store: Store, seqs: Iterable[int]) -> dict[int, Entry]:
    listed = msgspec.json.encode([int(seq) for seq in seqs]).decode()
    found = select(store, "seq IN (SELECT value FROM json_each(?))", (listed,))
    return {entry.seq: entry for entry in found}


def by_id(store: Store, id_: str) -> Entry:
    seq = ids.find(store, whole(id_))
    if seq is None:
        raise NotFoundError(f"no message with the id {id_!r} is stored")
    return select(store, "seq = ?", (seq,))[0]


def latest_labelled(store: Store, count: int) -> list[Message]:
    """The messages that were labelled last, with their labels."""
    seqs = "seq IN (SELECT seq FROM precedents ORDER BY label_seq DESC LIMIT ?)"
    return [entry.labelled() for entry in select(store, seqs, (count,))]


def _entry(
    seq: int,
    id_: str,
    at: float,
    ts: float | None,
    text: str,
    attributes: str,
    label: str | None,
    confidence: float,
    route: str | None,
    review: int,
    candidates: str | None,
    regime: int,
    trace: bytes,
    standing: str | None,
) -> Entry:
    decision = None
    if route is not None:
        shortlist = None if candidates is None else msgspec.json.decode(candidates)
        decision = Decision(id_, label, confidence, route, review > 0, shortlist)
    message = Message(id_, text, decode_attributes(attributes), ts)
    return Entry(seq, message, at, standing, decision, review, regime, trace, route is None)
