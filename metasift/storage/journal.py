"""The ordered record of decisions and labels, as its one writer sees it."""

import math
from collections.abc import Sequence
from itertools import compress, repeat
from operator import is_not
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from metasift.storage import entries, ids
from metasift.storage.columns import Entries
from metasift.storage.entries import NOT_FLAGGED, Change, Entry
from metasift.storage.seen import SeenIds
from metasift.storage.store import Store

encode_json = msgspec.json.Encoder().encode

DECISION_COLUMNS, LABEL_COLUMNS = 13, 8
SEQ, ID, AT, TS, TEXT, ATTRIBUTES = range(6)
LABEL, CONFIDENCE, ROUTE, REVIEW, CANDIDATES, REGIME, TRACE = range(6, DECISION_COLUMNS)
ROWS_AT_ONCE = (64, 8, 1)  # one statement for many rows halves the cost of a row
# sqlite3 searches for an adapter for each None and bytes, which doubles that cost again.
# It binds a float or a bytearray at once, and SQLite stores NaN as NULL.
NULL = math.nan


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
        seqs: list[int] = []
        waiting: dict[str, str] = {}
        for id_ in doubtful:
            if (seq := ids.find(self._store, id_)) is not None:
                seqs.append(seq)
                continue
            query = "SELECT id, label FROM waiting_labels WHERE id = ?"
            waiting.update(self._store.execute(query, (id_,)))
        found = entries.by_seq(self._store, seqs).values() if seqs else ()
        return {entry.message.id: entry for entry in found}, waiting

    def add(self, decided: Entries, imported: Sequence[Entry], changes: Sequence[Change]) -> None:
        """Those decided can be found by id once they have been given to `index_ids`."""
        if imported:
            self._add_entries(columns := Entries.of(imported))
            self.index_ids(columns)
        if len(decided):
            self._add_entries(decided)
        values: list[Any] = []
        for c in changes:
            values += (c.seq, c.entry.seq, c.at, c.label or NULL, c.previous or NULL, c.regime)
            values += (NULL if c.foresight is None else c.foresight, int(c.taught))
        self._insert("labels", LABEL_COLUMNS, values)

    def _add_entries(self, added: Entries) -> None:
        messages, count = added.messages, len(added)
        values: list[Any] = [NULL] * (count * DECISION_COLUMNS)
        columns: dict[int, Sequence[Any]] = {
            SEQ: added.seqs.tolist(),
            ID: messages.ids,
            AT: added.at,
            TEXT: messages.texts,
            ATTRIBUTES: messages.attributes,
            REGIME: added.regimes,
            TRACE: list(map(bytearray, added.traces)),
        }
        if messages.times[0] is not None or messages.times.count(None) < count:
            columns[TS] = messages.times
        if decisions := added.decisions:
            columns[LABEL], columns[ROUTE] = decisions.labels, decisions.routes
            columns[CONFIDENCE], columns[REVIEW] = decisions.confidences, decisions.reviews
            for row in compress(range(count), map(is_not, decisions.candidates, repeat(None))):
                listed = encode_json(decisions.candidates[row]).decode()
                values[row * DECISION_COLUMNS + CANDIDATES] = listed
        else:
            columns[CONFIDENCE], columns[REVIEW] = [0.0] * count, [NOT_FLAGGED] * count
        for place, column in columns.items():
            values[place::DECISION_COLUMNS] = column
        self._insert("decisions", DECISION_COLUMNS, values)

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
