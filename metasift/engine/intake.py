"""Sorts one batch of events into new messages, repeats and label changes."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from zlib import crc32

import msgspec

from metasift.engine.identity import ConflictError, is_same, only_remarks, speaks_of
from metasift.engine.pipeline import Pipeline
from metasift.engine.segment import CHECKPOINT, Segment
from metasift.engine.teaching import LEAST_RUN
from metasift.errors import InputError
from metasift.messages.parse import as_record
from metasift.messages.types import Event, Feedback, Message, Outcome, Precedent, Receipt, Rejected
from metasift.storage.entries import Change, Entry
from metasift.storage.journal import Journal

SEGMENT_POSITIONS = 4096  # how often a long run of messages is cut


class Intake:
    def __init__(
        self, events: Sequence[Event], journal: Journal, pipeline: Pipeline, now: float, origin: str
    ) -> None:
        self._events, self._journal, self._pipeline = events, journal, pipeline
        self._now, self._origin = now, origin
        names = [event.id or "" for event in events]
        self._known, self._waiting = journal.look_up(names)
        self._seq, self._taught = pipeline.position, pipeline.taught
        self._segment = Segment()
        self._results: list[Entry | Receipt | Rejected] = []
        self.imported: list[Entry] = []  # stored with the current segment, but not decided
        self.rejected: list[Rejected] = []
        self.unheld: list[Feedback] = []  # feedback on messages that this store does not hold

    def segments(self, teaching_ended: Callable[[], None]) -> Iterator[Segment]:
        """Each segment must be played before the next is asked for."""
        known, results, pipeline = self._known, self._results, self._pipeline
        for event in self._events:
            if type(event) is Message and event.label is None and event.id not in known:
                if self._taught >= LEAST_RUN:
                    yield from self._rest()
                    teaching_ended()
                self._taught = 0
                results.append(entry := self._admit(event, self._segment.entries))
                if not self._waiting and self._seq % SEGMENT_POSITIONS:
                    continue
                self._change(entry, self._claim_waiting(event.id, None))
            else:
                results.append(self._other(event))
            segment, room = self._segment, CHECKPOINT - pipeline.changes % CHECKPOINT
            if len(segment.changes) >= room or len(segment.entries) >= SEGMENT_POSITIONS // 2:
                self._segment = segment.split_off(room)
                yield segment
                self.imported = []
        yield from self._rest()

    def _other(self, event: Event) -> Entry | Receipt | Rejected:
        """Anything but a new message without a label."""
        try:
            if isinstance(event, Feedback):
                return self._feedback(event)
            if isinstance(event, Message):
                return self._message(event)
            return self._precedent(event) if isinstance(event, Precedent) else self._reject(event)
        except InputError as error:
            return self._refuse(event, error)

    def _rest(self) -> Iterator[Segment]:
        if self._segment.entries or self._segment.changes:
            yield self._segment
            self._segment, self.imported = Segment(), []

    def outcomes(self) -> list[Outcome]:
        return [r.decision if type(r) is Entry else r for r in self._results]  # type: ignore[misc]

    def _message(self, message: Message) -> Entry | Receipt:
        earlier = self._known.get(message.id)
        label = self._spelling(message.label)
        if earlier is None:
            entry = self._admit(message, self._segment.entries)
            self._change(entry, self._claim_waiting(message.id, label), taught=True)
            return entry
        entry, same = earlier, is_same(message, earlier.message)
        if not same and label is not None and speaks_of(message, earlier.message):
            return self._change(earlier, label)
        # Feedback with remarks that came before its message was taken for an example.
        mistaken = earlier.label is not None and only_remarks(earlier.message, message)
        if not same and not mistaken:
            raise ConflictError(message.id)
        if earlier.imported or not same:
            # It still needs a decision of its own. Then the label moves to the new entry.
            self._taught, standing = 0, earlier.label
            entry = self._admit(message, self._segment.entries)
            self._change(earlier, None)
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
            if not is_same(message, entry.message):
                raise ConflictError(message.id)
        elif label is None:
            return self._wait(message.id, None)
        else:
            self._claim_waiting(message.id, label)
            entry = self._admit(message, self.imported)
            entry.trace, entry.imported = precedent.trace, True
            return self._change(entry, label, taught=not precedent.trace)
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

    def _change(self, entry: Entry, label: str | None, taught: bool = False) -> Receipt:
        previous, entry.label = entry.label, label
        if label == previous:
            return Receipt(entry.message.id, label, "unchanged")
        self._seq += 1
        self._taught += taught
        change = Change(self._seq, entry, self._now, label, previous, taught=taught)
        self._segment.changes.append(change)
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
            raise InputError(
                f"{label!r} would be one class more than {limit} (limits.classes);"
                " `metasift rebuild` frees those that no longer have a label"
            )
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
