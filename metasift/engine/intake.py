"""Sorts one batch of events into new messages, repeats and label changes."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from zlib import crc32

import msgspec

from metasift.engine.pipeline import Pipeline
from metasift.engine.segment import CHECKPOINT, Segment
from metasift.errors import InputError
from metasift.messages.parse import as_record
from metasift.messages.types import Event, Feedback, Message, Outcome, Precedent, Receipt, Rejected
from metasift.storage.entries import Change, Entry
from metasift.storage.journal import Journal

SEGMENT_MESSAGES = 4096


class Intake:
    def __init__(
        self, events: Sequence[Event], journal: Journal, pipeline: Pipeline, now: float, origin: str
    ) -> None:
        self._events, self._journal, self._pipeline = events, journal, pipeline
        self._now, self._origin = now, origin
        names = [(e.message.id if type(e) is Precedent else e.id) or "" for e in events]  # type: ignore[union-attr]
        self._known, self._waiting = journal.look_up(names)
        self._seq = pipeline.position
        self._segment = Segment()
        self._results: list[Entry | Receipt | Rejected] = []
        self.imported: list[Entry] = []  # stored with the current segment, but not decided
        self.rejected: list[Rejected] = []
        self.unheld: list[Feedback] = []  # feedback on messages that this store does not hold

    def segments(self) -> Iterator[Segment]:
        """Each segment must be played before the next is asked for."""
        room = CHECKPOINT - self._pipeline.changes % CHECKPOINT
        for event in self._events:
            try:
                if type(event) is Message:
                    self._results.append(self._message(event))
                elif type(event) is Feedback:
                    self._results.append(self._feedback(event))
                elif type(event) is Precedent:
                    self._results.append(self._precedent(event))
                else:
                    assert type(event) is Rejected
                    self._results.append(self._reject(event))
            except InputError as error:
                self._results.append(self._refuse(event, error))
            segment = self._segment
            if len(segment.changes) >= room or len(segment.entries) >= SEGMENT_MESSAGES:
                self._segment = segment.split_off(room)
                yield segment
                self.imported = []
                room = CHECKPOINT - self._pipeline.changes % CHECKPOINT
        if self._segment.entries or self._segment.changes:
            yield self._segment

    def outcomes(self) -> list[Outcome]:
        return [r.decision if type(r) is Entry else r for r in self._results]  # type: ignore[misc]

    def _message(self, message: Message) -> Entry | Receipt:
        earlier = self._known.get(message.id)
        if earlier is None and message.label is None and not self._waiting:
            return self._admit(message, self._segment.entries)
        label = self._spelling(message.label)
        if earlier is None:
            entry = self._admit(message, self._segment.entries)
            self._change(entry, self._claim_waiting(message.id, label))
            return entry
        if label is not None and only_remarks(message, earlier.message):
            return self._change(earlier, label)
        _require_same(message, earlier.message)
        entry = earlier
        if earlier.imported:
            # Known from elsewhere, so it still needs a decision. Its label moves to the new entry.
            standing = earlier.label
            self._change(earlier, None)
            entry = self._admit(message, self._segment.entries)
            self._change(entry, standing)
        if label is not None:
            self._change(entry, label)
        return entry

    def _feedback(self, feedback: Feedback) -> Receipt:
        if entry := self._known.get(feedback.id):
            return self._change(entry, self._spelling(feedback.label))
        self._spelling(feedback.label, register=False)
        self.unheld.append(feedback)
        return self._wait(feedback.id, feedback.label)

    def _wait(self, id_: str, label: str | None) -> Receipt:
        had_label = self._waiting.pop(id_, None) is not None
        self._journal.set_waiting(id_, label, self._now)
        if label is None:
            return Receipt(id_, None, "retracted" if had_label else "unchanged")
        self._waiting[id_] = label
        return Receipt(id_, label, "waiting")

    def _precedent(self, precedent: Precedent) -> Receipt:
        message = precedent.message
        label = self._spelling(message.label)
        if entry := self._known.get(message.id):
            _require_same(message, entry.message)
        elif label is None:
            return self._wait(message.id, None)
        else:
            self._claim_waiting(message.id, label)
            entry = self._admit(message, self.imported)
            entry.trace, entry.imported = precedent.trace, True
        return self._change(entry, label)

    def _admit(self, message: Message, entries: list[Entry]) -> Entry:
        self._seq += 1
        if not message.id:
            # The checksum keeps apart the ids that two stores make up at the same position.
            content = crc32(msgspec.json.encode((message.text, message.attributes), order="sorted"))
            message = msgspec.structs.replace(message, id=f"auto-{self._seq}-{content:08x}")
        entry = self._known[message.id] = Entry(self._seq, message, self._now)
        entries.append(entry)
        return entry

    def _change(self, entry: Entry, label: str | None) -> Receipt:
        previous, entry.label = entry.label, label
        if label == previous:
            return Receipt(entry.message.id, label, "unchanged")
        self._seq += 1
        self._segment.changes.append(Change(self._seq, entry, self._now, label, previous))
        if label is None:
            return Receipt(entry.message.id, None, "retracted")
        return Receipt(entry.message.id, label, "learned" if previous is None else "corrected")

    def _claim_waiting(self, id_: str, newer: str | None) -> str | None:
        """The label for a message that has just come: its own, or else the one that waited."""
        waiting = self._waiting.pop(id_, None)
        if waiting is None:
            return newer
        self._journal.set_waiting(id_, None, self._now)
        try:
            return newer or self._spelling(waiting)
        except InputError as error:
            self._refuse(Feedback(id_, waiting), error)
            return None

    @cached_property
    def _spellings(self) -> dict[str, str]:
        return {name.casefold(): name for name in reversed(self._pipeline.classifier.classes)}

    def _spelling(self, label: str | None, register: bool = True) -> str | None:
        """Labels that differ only in letter case are one class, spelled as it was first seen."""
        if label is None:
            return None
        if known := self._spellings.get(label.casefold()):
            return known
        if len(self._spellings) >= (limit := self._pipeline.settings.limits.classes):
            raise InputError(f"{label!r} would be one class more than {limit} (limits.classes)")
        if register:
            self._spellings[label.casefold()] = label
        return label

    def _refuse(self, event: Event, error: InputError) -> Rejected:
        subject = event.message if isinstance(event, Precedent) else event
        raw = msgspec.json.encode(as_record(subject) if isinstance(subject, Message) else subject)
        conflict = isinstance(error, ConflictError)
        return self._reject(Rejected(str(error), raw, self._origin, subject.id, conflict))

    def _reject(self, record: Rejected) -> Rejected:
        self.rejected.append(record)
        return record


class ConflictError(InputError):
    """A known id came with different content."""


def _require_same(message: Message, stored: Message) -> None:
    if message.text != stored.text or message.attributes != stored.attributes:
        raise ConflictError(f"the id {message.id!r} already names a different message")


def only_remarks(message: Message, stored: Message) -> bool:
    """Whether this is feedback with extra fields, such as who gave it, rather than a message."""
    if message.text or not message.attributes:
        return False
    return bool(stored.text) or message.attributes.keys().isdisjoint(stored.attributes)
