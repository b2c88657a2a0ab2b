"""Reads the journal back as segments, in the order in which it was written."""

from collections.abc import Iterator
from typing import Any

from metasift.engine import teaching
from metasift.engine.segment import CHECKPOINT, Segment
from metasift.storage import entries
from metasift.storage.entries import Change, Entry
from metasift.storage.store import Store

PAGE = 2048  # messages read at once
END = 2**62
CHANGES = """SELECT seq, decision, at, label, previous, regime, foresight, taught
             FROM labels AS l WHERE seq > ? AND seq <= ? {} ORDER BY seq LIMIT ?"""
STANDS = "AND label NOT NULL AND seq = (SELECT max(seq) FROM labels WHERE decision = l.decision)"
LABELLED = """SELECT DISTINCT decision FROM labels AS l
              WHERE decision > ? AND decision <= ? {} ORDER BY decision LIMIT ?"""


def everything(store: Store, after: int, changes_before: int) -> Iterator[Segment]:
    """Every decision and label change past `after`, cut at the checkpoints of the first time."""
    while True:
        room = CHECKPOINT - changes_before % CHECKPOINT
        rows = store.execute(CHANGES.format(""), (after, END, room)).fetchall()
        until = rows[-1][0] if len(rows) == room else END
        condition = "seq > ? AND seq <= ? AND route NOT NULL ORDER BY seq LIMIT ?"
        decided = entries.select(store, condition, (after, until, PAGE))
        segment = _segment(store, decided, rows, full=len(decided) == PAGE)
        if not segment.entries and not segment.changes:
            return
        after = _last(segment)
        changes_before += len(segment.changes)
        yield segment


def precedents(store: Store, until: int) -> Iterator[Segment]:
    """For a new classifier: the labelled messages, as if only their standing labels had come."""
    examples = teaching.sorted_examples(store, until)
    yield from teaching.mixed(store, examples)
    for segment in labelled(store, 0, until, STANDS + " AND NOT taught" * bool(examples)):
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
        segment = _segment(store, [found[seq] for seq in seqs], rows, full=len(seqs) == PAGE)
        if not segment.entries and not segment.changes:
            return
        for change in segment.changes:
            change.entry.trace = traces.pop(change.entry.seq, change.entry.trace)
        after = _last(segment)
        # An import that brought no trace is decided, so that the fusion can learn from it too.
        segment.entries = [e for e in segment.entries if not (e.imported and e.trace)]
        if segment.entries or segment.changes:
            yield segment
        settled = {change.entry.seq for change in segment.changes}
        traces |= {e.seq: e.trace for e in segment.entries if e.seq not in settled}


def _segment(store: Store, decided: list[Entry], rows: list[Any], full: bool) -> Segment:
    if full:
        rows = [row for row in rows if row[0] < decided[-1].seq]
    known = {entry.seq: entry for entry in decided}
    known |= entries.by_seq(store, {row[1] for row in rows} - known.keys())
    return Segment(decided, [Change(seq, known[owner], *rest) for seq, owner, *rest in rows])


def _last(segment: Segment) -> int:
    return max(records[-1].seq for records in (segment.entries, segment.changes) if records)
