"""What a batch adds to the journal, in order, and how that is cut into segments."""

from bisect import bisect, bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import repeat
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from metasift.engine.identity import made_up
from metasift.engine.segment import CHECKPOINT, Segment
from metasift.messages.batch import Messages
from metasift.storage.columns import Entries
from metasift.storage.entries import Change, Entry

LONGEST = 2048  # positions in a segment

seq_of = attrgetter("seq")


class Item(NamedTuple):
    segment: Segment
    imported: list[Entry]  # stored with the segment, but not decided
    ends_teaching: bool


class Agenda:
    """Each position after `start` goes to the next of `messages`, or to what is added between."""

    def __init__(self, messages: Messages, start: int, now: float) -> None:
        self.position = start  # the last one given out
        self.passed = 0  # of `messages`
        self.decided = 0  # those, and the entries to decide that were added
        self._messages, self._start, self._now = messages, start, now
        self._singles: dict[int, Entry] = {}  # by row of `messages`; once closed, of the entries
        self._added: list[Entry] = []
        self._places: list[int] = []  # of each added entry among the messages
        self._imported: list[Entry] = []
        self._changes: list[Change] = []
        self._teaching_ends: list[int] = []

    def single_out(self, rows: Iterable[int]) -> dict[str, Entry]:
        """Entries for these messages, by id. Playing their segments completes them."""
        ordered = sorted(rows)
        messages = self._messages.take(ordered)
        entries = list(map(Entry, repeat(0), messages, repeat(self._now)))
        self._singles = dict(zip(ordered, entries, strict=True))
        return dict(zip(messages.ids, entries, strict=True))

    def pass_until(self, place: int) -> None:
        count, self.passed = place - self.passed, place
        self.position += count
        self.decided += count

    def add_entry(self, entry: Entry) -> None:
        self.position = entry.seq
        if entry.imported:
            self._imported.append(entry)
        else:
            self._added.append(entry)
            self._places.append(self.passed)
            self.decided += 1

    def add_change(self, change: Change) -> None:
        self.position = change.seq
        self._changes.append(change)

    def end_teaching(self) -> None:
        self._teaching_ends.append(self.position)

    def items(self, entries: Entries, changes_before: int) -> Iterator[Item]:
        """What `close` gave, cut at checkpoints and where teaching ends. The first may be empty."""
        singles = self._singles
        rows, changes, imported = list(singles), self._changes, self._imported
        checkpoints = changes[CHECKPOINT - 1 - changes_before % CHECKPOINT :: CHECKPOINT]
        row = single = change = kept = 0
        for end in self._ends({*map(seq_of, checkpoints), *self._teaching_ends}):
            first, row = row, int(entries.seqs.searchsorted(end, "right"))
            part = slice(first, row)
            own = rows[single : (single := bisect_left(rows, row, single))]
            segment = Segment(
                Entries(entries.seqs[part], entries.at[part], entries.messages[part]),
                changes[change : (change := bisect(changes, end, change, key=seq_of))],
                {each - first: singles[each] for each in own},
            )
            stored = imported[kept : (kept := bisect(imported, end, kept, key=seq_of))]
            yield Item(segment, stored, end in self._teaching_ends)

    def _ends(self, required: set[int]) -> Iterator[int]:
        start = self._start
        for end in sorted(required | ({self.position} - {start})):
            for cut in range(start + LONGEST, end, LONGEST):
                # An example must not be parted from its label, or it would pass for unlabelled.
                after = bisect(self._changes, cut, key=seq_of)
                yield cut - any(c.seq == cut + 1 for c in self._changes[after : after + 1])
            yield (start := end)

    def close(self) -> Entries:
        """Nothing more is added. Returns all the entries that are to be decided."""
        seqs = np.arange(self._start + 1, self.position + 1)
        if self._changes:
            free = np.ones(len(seqs), np.bool_)
            taken = np.array([*map(seq_of, self._changes), *map(seq_of, self._imported)])
            free[taken - self._start - 1] = False
            seqs = seqs[free]
        messages, singles, places = self._messages, self._singles, self._places
        if places:
            messages = messages.woven(places, Messages.of(entry.message for entry in self._added))
            singles = {row + bisect(places, row): entry for row, entry in singles.items()}
            singles |= {places[count] + count: entry for count, entry in enumerate(self._added)}
            singles = dict(sorted(singles.items()))
        if not all(messages.ids):
            messages = _named(messages, seqs)
        if singles:
            for entry, seq in zip(singles.values(), seqs[list(singles)].tolist(), strict=True):
                entry.seq = seq
        self._singles = singles
        return Entries(seqs, [self._now] * len(seqs), messages)


def _named(messages: Messages, seqs: NDArray[np.int64]) -> Messages:
    rows = [row for row, id_ in enumerate(messages.ids) if not id_]
    named = replace(messages, ids=messages.ids.copy())
    for row, id_ in zip(rows, made_up(seqs[rows].tolist(), messages.take(rows)), strict=True):
        named.ids[row] = id_
    return named
