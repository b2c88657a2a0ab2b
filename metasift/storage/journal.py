"""The ordered record of decisions and labels, as its one writer sees it."""

from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from metasift.storage import entries, ids
from metasift.storage.columns import Entries
from metasift.storage.entries import NOT_FLAGGED, Change, Entry
from metasift.storage.inserts import NULL, insert
from metasift.storage.seen import SeenIds
from metasift.storage.store import Store

encode_json = msgspec.json.Encoder().encode


def last_position(store: Store) -> int:
    query = """SELECT max(seq) FROM (SELECT max(seq) AS seq FROM decisions
               UNION ALL SELECT max(seq) FROM labels UNION ALL SELECT max(seq) FROM snapshots)"""
    return int(store.execute(query).fetchone()[0] or 0)


class Journal:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._seen = SeenIds(store)
        # The ids last looked up and their hashes, so that `index_ids` need not hash them again.
        self._arriving: tuple[list[str], NDArray[np.int64]] = [], ids.hashes([])

    def look_up(
        self, arriving: list[str], named: list[str]
    ) -> tuple[dict[str, Entry], dict[str, str]]:
        """Begin a batch: the stored messages, and the labels still waiting, with these ids.

        `arriving` are the ids of messages that are expected to be new.
        """
        self._arriving = arriving, (hashes := ids.hashes(arriving))
        doubtful = {arriving[i] for i in self._seen.maybe(hashes)}
        if named:
            doubtful.update(named[i] for i in self._seen.maybe(ids.hashes(named)))
        if not doubtful:
            return {}, {}
        seqs, waiting = ids.find_all(self._store, doubtful), dict[str, str]()
        for id_ in doubtful - seqs.keys():
            query = "SELECT id, label FROM waiting_labels WHERE id = ?"
            waiting.update(self._store.execute(query, (id_,)))
        found = entries.by_seq(self._store, seqs.values()).values() if seqs else ()
        return {entry.message.id: entry for entry in found}, waiting

    def was_taught(self, seq: int) -> bool:
        """Whether this stored message came with a label."""
        query = "SELECT 1 FROM labels WHERE decision = ? AND taught"
        return self._store.execute(query, (seq,)).fetchone() is not None

    def add(self, decided: Entries, imported: Sequence[Entry], changes: Sequence[Change]) -> None:
        """Those decided can be found by id once they have been given to `index_ids`."""
        if imported:
            self._add_entries(columns := Entries.of(imported))
            self.index_ids(columns)
        if len(decided):
            self._add_entries(decided)
        if changes:
            self._add_changes(changes)

    def _add_changes(self, changes: Sequence[Change]) -> None:
        columns: dict[str, Sequence[Any]] = {
            "seq": [c.seq for c in changes],
            "decision": [c.entry.seq for c in changes],
            "at": [c.at for c in changes],
            "label": [c.label or NULL for c in changes],
            "previous": [c.previous or NULL for c in changes],
            "regime": [c.regime for c in changes],
            "foresight": [NULL if c.foresight is None else c.foresight for c in changes],
            "taught": [int(c.taught) for c in changes],
        }
        insert(self._store, "labels", columns)

    def _add_entries(self, added: Entries) -> None:
        messages, count = added.messages, len(added)
        columns: dict[str, Sequence[Any]] = {
            "seq": added.seqs.tolist(),
            "id": messages.ids,
            "at": added.at,
            "text": messages.texts,
            "attributes": messages.attributes,
            "regime": added.regimes,
            "trace": list(map(bytearray().__add__, added.traces)),
        }
        if messages.times[0] is not None or messages.times.count(None) < count:
            columns["ts"] = messages.times
        if decisions := added.decisions:
            columns["label"], columns["route"] = decisions.labels, decisions.routes
            columns["confidence"], columns["review"] = decisions.confidences, decisions.reviews
            if decisions.candidates.count(None) < count:
                columns["candidates"] = [
                    NULL if each is None else encode_json(each).decode()
                    for each in decisions.candidates
                ]
        else:
            columns["confidence"], columns["review"] = [0.0] * count, [NOT_FLAGGED] * count
        insert(self._store, "decisions", columns)

    def index_ids(self, added: Entries) -> None:
        """For a whole batch, because many keys at once are cheaper to insert."""
        if len(added):
            arriving, hashes = self._arriving
            hashes = hashes if added.messages.ids is arriving else ids.hashes(added.messages.ids)
            self._seen.add(hashes)
            ids.add(self._store, added.seqs, hashes)

    def set_waiting(self, id_: str, label: str | None, at: float) -> None:
        if label is None:
            self._store.execute("DELETE FROM waiting_labels WHERE id = ?", (id_,))
        else:
            self._seen.add(ids.hashes([id_]))
            self._store.execute("REPLACE INTO waiting_labels VALUES (?, ?, ?)", (id_, label, at))
