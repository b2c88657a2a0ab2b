"""Sorts one batch of events into new messages, repeats and label changes."""

from collections import Counter
from functools import cached_property

import msgspec

from metasift.engine.agenda import Agenda
from metasift.engine.identity import (
    MADE_UP,
    ConflictError,
    is_same,
    made_up,
    only_remarks,
    speaks_of,
)
from metasift.engine.pipeline import Pipeline
from metasift.engine.teaching import LEAST_RUN
from metasift.errors import InputError
from metasift.messages.batch import Batch, woven
from metasift.messages.parse import as_record
from metasift.messages.types import (
    Decision,
    Event,
    Feedback,
    Message,
    Outcome,
    Precedent,
    Receipt,
    Rejected,
)
from metasift.storage.entries import Change, Entry
from metasift.storage.journal import Journal


class Intake:
    """New unlabelled messages pass in their columns. Every other event is taken by itself."""

    def __init__(
        self, batch: Batch, journal: Journal, pipeline: Pipeline, now: float, origin: str
    ) -> None:
        self._journal, self._pipeline, self._now, self._origin = journal, pipeline, now, origin
        self._taught = pipeline.taught
        self._examples: set[int] = set()  # the positions of this batch's labelled messages
        self.rejected: list[Rejected] = []
        self.unheld: list[Feedback] = []  # feedback on messages that this store does not hold
        named = [event.id or "" for event in batch.others]
        self._known, self._waiting = journal.look_up(batch.messages.ids, named)
        rows = dict(zip(batch.messages.ids, range(len(batch.messages)), strict=True))
        if apart := self._not_simply_new(batch, rows, named):
            batch = Batch.of(batch, apart)
            rows = dict(zip(batch.messages.ids, range(len(batch.messages)), strict=True))
        self.agenda = Agenda(batch.messages, pipeline.position, now)
        if spoken_of := {rows[id_] for id_ in named if id_ and id_ in rows}:
            self._known |= self.agenda.single_out(spoken_of)
        # What is answered besides the decisions of the agenda, and after how many of those.
        self._results: list[Entry | Receipt | Rejected] = []
        self._places: list[int] = []
        self._take(batch)

    def outcomes(self, decisions: list[Decision]) -> list[Outcome]:
        """One for each event, given the decisions of the agenda's segments."""
        results = [r.decision if type(r) is Entry else r for r in self._results]
        return woven(decisions, self._places, results)  # type: ignore[arg-type]

    def answers(self, decisions: list[Decision]) -> tuple[list[Decision], list[Rejected]]:
        """The decisions among the outcomes, and the refusals."""
        placed = zip(self._places, self._results, strict=True)
        if repeats := [(place, r.decision) for place, r in placed if type(r) is Entry]:
            decisions = woven(decisions, *zip(*repeats, strict=True))
        return decisions, [result for result in self._results if type(result) is Rejected]

    def _not_simply_new(self, batch: Batch, rows: dict[str, int], named: list[str]) -> set[str]:
        """The ids of messages that come again, or were spoken of before they came."""
        ids = batch.messages.ids
        apart = {id_ for id_ in (*self._known, *self._waiting) if id_ in rows}
        if len(rows) < len(ids):
            apart.update(id_ for id_, count in Counter(ids).items() if count > 1 and id_)
        early = zip(named, batch.places, strict=True)
        apart.update(id_ for id_, place in early if id_ and rows.get(id_, -1) >= place)
        if "" in rows:  # an id that this batch makes up may be named in it too
            alike = {id_ for id_ in (*rows, *named) if id_.startswith(MADE_UP)}
            if foreseen := alike - self._known.keys():
                apart |= {"", *foreseen}
        return apart

    def _take(self, batch: Batch) -> None:
        agenda = self.agenda
        for place, event in zip(batch.places, batch.others, strict=True):
            if place > agenda.passed:
                self._stop_teaching()
                agenda.pass_until(place)
            decided = agenda.decided
            result = self._event(event)
            if agenda.decided == decided:
                self._results.append(result)
                self._places.append(decided)
        if len(batch.messages) > agenda.passed:
            self._stop_teaching()
            agenda.pass_until(len(batch.messages))

    def _stop_teaching(self) -> None:
        """A new message without a label is about to come."""
        if self._taught >= LEAST_RUN:
            self.agenda.end_teaching()
        self._taught = 0

    def _event(self, event: Event) -> Entry | Receipt | Rejected:
        try:
            if isinstance(event, Feedback):
                return self._feedback(event)
            if isinstance(event, Message):
                return self._message(event)
            return self._precedent(event) if isinstance(event, Precedent) else self._reject(event)
        except InputError as error:
            return self._refuse(event, error)

    def _message(self, message: Message) -> Entry | Receipt:
        earlier = self._known.get(message.id)
        label = self._spelling(message.label)
        if earlier is None:
            if label is None:
                self._stop_teaching()
            entry = self._admit(message)
            self._change(entry, self._claim_waiting(message.id, label), taught=label is not None)
            return entry
        entry, same = earlier, is_same(message, earlier.message)
        if not same and label is not None and speaks_of(message, earlier.message):
            return self._change(earlier, label)
        if not same and not self._was_feedback(earlier, message):
            raise ConflictError(message.id)
        if earlier.imported or not same:
            # It still needs a decision of its own. Then the label moves to the new entry.
            self._taught, standing = 0, earlier.label
            entry = self._admit(message)
            self._change(earlier, None)
            self._change(entry, standing)
        if label is not None:
            self._change(entry, label)
        return entry

    def _was_feedback(self, earlier: Entry, message: Message) -> bool:
        """Feedback with further fields is taken for an example, if it comes before its message."""
        if earlier.label is None or not speaks_of(earlier.message, message):
            return False
        taught = earlier.seq in self._examples or self._journal.was_taught(earlier.seq)
        return taught or only_remarks(earlier.message, message)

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
            entry = self._admit(message, imported=True)
            entry.trace = precedent.trace
            return self._change(entry, label, taught=not precedent.trace)
        return self._change(entry, label)

    def _admit(self, message: Message, imported: bool = False) -> Entry:
        seq = self.agenda.position + 1
        if not message.id:
            message = msgspec.structs.replace(message, id=made_up([seq], [message])[0])
        entry = self._known[message.id] = Entry(seq, message, self._now, imported=imported)
        self.agenda.add_entry(entry)
        return entry

    def _change(self, entry: Entry, label: str | None, taught: bool = False) -> Receipt:
        previous, entry.label = entry.label, label
        if label == previous:
            return Receipt(entry.message.id, label, "unchanged")
        if taught:
            self._taught += 1
            self._examples.add(entry.seq)
        seq = self.agenda.position + 1
        self.agenda.add_change(Change(seq, entry, self._now, label, previous, 0, None, taught))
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
        fields = self._pipeline.settings.fields
        record = as_record(subject, fields) if isinstance(subject, Message) else subject
        raw = msgspec.json.encode(record)
        conflict = isinstance(error, ConflictError)
        return self._reject(Rejected(str(error), raw, self._origin, subject.id, conflict))

    def _reject(self, record: Rejected) -> Rejected:
        self.rejected.append(record)
        return record
