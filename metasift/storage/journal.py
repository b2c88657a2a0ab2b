"""The ordered record of decisions and labels, as its one writer sees it."""

import math
from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from metasift.messages.types import Decision
from metasift.storage import entries, ids
from metasift.storage.entries import Change, Entry
from metasift.storage.seen import SeenIds
from metasift.storage.store import Store

encode_json = msgspec.json.Encoder().encode
encode_lines = msgspec.json.Encoder().encode_lines

DECISION_COLUMNS, LABEL_COLUMNS = 13, 8
ROWS_AT_ONCE = (64, 8, 1)  # one statement for many rows halves the cost of a row
# sqlite3 searches for an adapter for each None and bytes, which doubles that cost again.
# It binds a float or a bytearray at once, and SQLite stores NaN as NULL.
NULL = math.nan
NO_DECISION: Any = Decision("", None, 0.0, "", False)


def last_position(store: Store) -> int:
    query = """SELECT max(seq) FROM (SELECT max(seq) AS seq FROM decisions
               UNION ALL SELECT max(seq) FROM labels UNION ALL SELECT max(seq) FROM snapshots)"""
    return int(store.execute(query).fetchone()[0] or 0)


class Journal:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._seen = SeenIds(store)

    def look_up(self, names: Sequence[str]) -> tuple[dict[str, Entry], dict[str, str]]:
        """Begin a batch: the stored messages, and the labels still waiting, with these ids."""
        self._new_seqs: list[int] = []
        self._new_hashes: list[NDArray[np.int64]] = []
        seqs: list[int] = []
        waiting: dict[str, str] = {}
        for id_ in {names[i] for i in self._seen.maybe(ids.hashes(names))}:
            if (seq := ids.find(self._store, id_)) is not None:
                seqs.append(seq)
                continue
            query = "SELECT id, label FROM waiting_labels WHERE id = ?"
            waiting.update(self._store.execute(query, (id_,)))
        found = entries.by_seq(self._store, seqs).values() if seqs else ()
        return {entry.message.id: entry for entry in found}, waiting

    def add_entries(self, added: Sequence[Entry]) -> None:
        """They can be found by id once `index_ids` has been called."""
        if not added:
            return
        values: list[Any] = []
        # JSON holds no line feed of its own, so one call can encode them all.
        objects = encode_lines([entry.message.attributes for entry in added]).decode().split("\n")
        for entry, attributes in zip(added, objects, strict=False):
            message, decision = entry.message, entry.decision or NO_DECISION
            values += (
                entry.seq,
                message.id,
                entry.at,
                NULL if message.ts is None else message.ts,
                message.text,
                attributes,
                decision.label or NULL,
                decision.confidence,
                decision.route or NULL,
                entry.review,
                NULL if decision.candidates is None else encode_json(decision.candidates).decode(),
                entry.regime,
                bytearray(entry.trace),
            )
        self._insert("decisions", DECISION_COLUMNS, values)
        self._new_seqs += values[0::DECISION_COLUMNS]
        self._new_hashes.append(ids.hashes(values[1::DECISION_COLUMNS]))

    def index_ids(self) -> None:
        """Once for a batch, because many keys at once are cheaper to insert."""
        if self._new_seqs:
            hashes = np.concatenate(self._new_hashes)
            self._seen.add(hashes)
            ids.add(self._store, np.array(self._new_seqs, np.int64), hashes)

    def add_changes(self, changes: Sequence[Change]) -> None:
        values: list[Any] = []
        for c in changes:
            values += (c.seq, c.entry.seq, c.at, c.label or NULL, c.previous or NULL, c.regime)
            values += (NULL if c.foresight is None else c.foresight, int(c.taught))
        self._insert("labels", LABEL_COLUMNS, values)

    def set_waiting(self, id_: str, label: str | None, at: float) -> None:
        if label is None:
            self._store.execute("DELETE FROM waiting_labels WHERE id = ?", (id_,))
        else:
            self._seen.add(ids.hashes([id_]))
            self._store.execute("REPLACE INTO waiting_labels VALUES (?, ?, ?)", (id_, label, at))

    def _insert(self, table: str, columns: int, values: list[Any]) -> None:
        start = 0
        for count in ROWS_AT_ONCE:
            size = count * columns
            if len(values) - start >= size:
                # OR FAIL spares SQLite a statement journal; a failure undoes the whole batch.
                row = f"({','.join('?' * columns)})"
                sql = f"INSERT OR FAIL INTO {table} VALUES {','.join([row] * count)}"
                starts = range(start, len(values) - size + 1, size)
                self._store.connection.executemany(sql, (values[i : i + size] for i in starts))
                start = starts[-1] + size
