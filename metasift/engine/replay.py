"""Reads the journal back as segments, in the order in which it was written."""

from collections.abc import Iterator
from typing import Any

from metasift.engine import teaching
from metasift.engine.segment import CHECKPOINT, Segment
from metasift.storage import columns, entries
from metasift.storage.entries import Change, Entry
from metasift.storage.store import Store

PAGE = 2048  # messages read at once
END = 2**62
CHANGES = """SELECT seq, decision, at, label, previous, regime, foresight, taught
             FROM labels AS l WHERE seq > ? AND seq <= ? {} ORDER BY seq LIMIT ?"""
LABELLED = """SELECT DISTINCT decision FROM labels AS l
              WHERE decision > ? AND decision <= ? {} ORDER BY decision LIMIT ?"""


def everything(store: Store, after: int, changes_before: int) -> Iterator[Segment]:
    """Every decision and label change past `after`, cut at the checkpoints of the first time."""
    while True:
        room = CHECKPOINT - changes_before % CHECKPOINT
        rows = store.execute(CHANGES.format(""), (after, END, room)).fetchall()
        until = rows[-1][0] if len(rows) == room else END
        decided = columns.decided(store, after, until, PAGE)
        changes = _changes(store, rows, decided.seqs.tolist(), {})
        singles = {
            int(decided.seqs.searchsorted(entry.seq)): entry
            for change in changes
            if (entry := change.entry).seq > after and not entry.imported
        }
        if not (after := (segment := Segment(decided, changes, singles)).end):
            return
        changes_before += len(segment.changes)
        yield segment


def precedents(store: Store, until: int) -> Iterator[Segment]:
    """For a new classifier: the labelled messages, as if only their standing labels had come."""
    examples = teaching.sorted_examples(store, until)
    yield from teaching.mixed(store, examples)
    clause = f"AND {teaching.stands_at(until)}" + " AND NOT taught" * bool(examples)
    for segment in labelled(store, 0, until, clause):
        for change in segment.changes:
            change.previous = None
        yield segment


def labelled(store: Store, after: int, until: int, clause: str = "") -> Iterator[Segment]:
    """For another classifier to catch up: all but the messages that never got a label.

    The traces that the classifier leaves on a segment's entries come back with their later labels.
    """
    traces: dict[int, bytes] = {}
    while True:
        rows = store.execute(CHANGES.format(clause), (after, until, PAGE)).fetchall()
        end = rows[-1][0] if len(rows) == PAGE else until
        seqs = [seq for (seq,) in store.execute(LABELLED.format(clause), (after, end, PAGE))]
        found = entries.by_seq(store, seqs)
        decided = [found[seq] for seq in seqs]
        changes = _changes(store, rows, seqs, found)
        if not decided and not changes:
            return
        for change in changes:
            change.entry.trace = traces.pop(change.entry.seq, change.entry.trace)
        after = max(records[-1].seq for records in (decided, changes) if records)
        # An import that brought no trace is decided, so that the fusion can learn from it too.
        decided = [entry for entry in decided if not (entry.imported and entry.trace)]
        if decided or changes:
            yield Segment.of(decided, changes)
        settled = {change.entry.seq for change in changes}
        traces |= {entry.seq: entry.trace for entry in decided if entry.seq not in settled}


def _changes(
    store: Store, rows: list[Any], page: list[int], known: dict[int, Entry]
) -> list[Change]:
    """The changes in these rows; if the page of positions is full, those before its end."""
    if len(page) == PAGE:
        rows = [row for row in rows if row[0] < page[-1]]
    known = known | entries.by_seq(store, {row[1] for row in rows} - known.keys())
    return [Change(seq, known[owner], *rest) for seq, owner, *rest in rows]
