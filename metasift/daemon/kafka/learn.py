"""Labels from the feedback and precedent topics. This runs in the worker's transaction."""

from functools import cached_property

import msgspec

from metasift.daemon.kafka import stamps
from metasift.daemon.kafka.decide import process
from metasift.daemon.kafka.parcel import Parcel, post
from metasift.daemon.kafka.records import Reader, Record
from metasift.daemon.kafka.share import Shared, decode_shared, forgotten_record, precedent_record
from metasift.daemon.kafka.stamps import Stamp, Standing
from metasift.engine import forgetting
from metasift.engine.identity import is_same, only_remarks, speaks_of
from metasift.engine.sifter import Sifter
from metasift.messages.types import Event, Feedback, Message, Outcome, Precedent, Rejected
from metasift.storage import entries, ids


class Lesson:
    """One batch of label records. Those that are repeats, or were overruled, change nothing."""

    def __init__(self, sifter: Sifter, precedent_topic_id: str) -> None:
        self._sifter, self._store = sifter, sifter.store
        self._topic_id = precedent_topic_id
        self._reader = Reader(sifter.settings)
        self._standings: dict[str, Standing] = {}
        self._if_accepted: list[tuple[int, str, Standing]] = []  # by the number of the event
        self._held: dict[str, Precedent] = {}  # the messages that the batch's precedents name
        self._events: list[Event] = []
        self._parcel = Parcel()
        self.forgot = False  # if so, the store's files still need scrubbing

    def learn(self, records: list[Record]) -> list[Outcome]:
        values = [None if record.role == "feedback" else _read_shared(record) for record in records]
        shared = [value for value in values if type(value) is Shared]
        self._forget(shared)
        self._look_up(shared)
        taken = []
        for record, value in zip(records, values, strict=True):
            if event := self._shared(value) if value else self._feedback(record):
                taken.append(record)
                self._events.append(event)
                if isinstance(event, Message):
                    self._held.setdefault(event.id, Precedent(event))
        outcomes = process(self._sifter, taken, self._events, [self._parcel] * len(taken))
        for number, id_, standing in self._if_accepted:
            if type(outcomes[number]) is not Rejected:
                stamps.save(self._store, id_, standing)
        post(self._store, self._parcel)
        return outcomes

    def _forget(self, shared: list[Shared]) -> None:
        """Before the rest of the batch, so that no earlier record of these messages is learned."""
        gone = []
        for each in shared:
            if each.bare and each.stamp.source == stamps.FORGOTTEN:
                id_, stamp = each.bare.id, each.stamp
                if (standing := self._standing(id_)) and stamp <= standing.stamp:
                    if not self._came_before(id_, stamp):
                        continue  # the id has been used again
                    # A label that was given before the news came must not bring it back.
                    stamp = stamp._replace(millisecond=standing.stamp.millisecond + 1)
                    self._parcel.precedents.append(forgotten_record(id_, stamp))
                stamps.save(self._store, id_, Standing(None, stamp))
                gone.append(id_)
        self.forgot = bool(gone and forgetting.delete(self._sifter, gone))

    def _came_before(self, id_: str, stamp: Stamp) -> bool:
        query = "SELECT 1 FROM decisions WHERE seq = ? AND at < ?"
        where = ids.find(self._store, id_), stamp.millisecond / 1000
        return self._store.execute(query, where).fetchone() is not None

    def _look_up(self, shared: list[Shared]) -> None:
        seqs = ids.find_all(self._store, {each.content.id for each in shared if each.content})
        for entry in entries.by_seq(self._store, seqs.values()).values():
            self._held[entry.message.id] = Precedent(entry.message, entry.trace)

    def _feedback(self, record: Record) -> Event | None:
        event = self._reader.feedback(record)
        if not isinstance(event, Feedback | Message):
            return event
        if isinstance(event, Message) and self._is_annotated_feedback(event, record):
            event = Feedback(event.id, event.label)
        stamp = Stamp(record.timestamp, f"partition {record.partition}", record.offset)
        return self._label(event, stamps.in_partition_order(stamp, self._standing(event.id)))

    def _label(self, event: Feedback | Message, stamp: Stamp) -> Event | None:
        standing = self._standing(event.id)
        if standing is None or stamp > standing.stamp:
            shared = standing.shared if standing and standing.agrees(event.label) else ""
            self._stand(event.id, Standing(event.label, stamp, shared))
            return event
        if isinstance(event, Message) and standing.label and not self._holds(event.id):
            # The example's correction got here first, and has been waiting for it.
            return msgspec.structs.replace(event, label=standing.label)
        return None

    def _shared(self, shared: Shared | Rejected) -> Event | None:
        if isinstance(shared, Rejected):
            return shared
        if shared.content:
            return self._precedent(shared.content, shared.stamp)
        return shared.bare and self._label(shared.bare, shared.stamp)

    def _precedent(self, precedent: Precedent, stamp: Stamp) -> Event | None:
        """Feedback that repeats part of a message is an example to a replica without it.

        Two versions of a message may so be about. They share a label, and the fuller one stands.
        """
        message, standing = precedent.message, self._standing(precedent.id)
        held = self._held.get(message.id, precedent)
        same = is_same(message, held.message)
        if standing is None or stamp > standing.stamp:
            standing = Standing(message.label, stamp)
        elif standing.stamp.source == stamps.FORGOTTEN:
            self._parcel.precedents.append(forgotten_record(message.id, standing.stamp))
            return None
        elif same and standing.agrees(message.label) and standing.shared == self._topic_id:
            return None
        akin = speaks_of(message, held.message) or only_remarks(held.message, message)
        lesser = akin and _fullness(message) < _fullness(held.message)
        self._held[message.id] = best = held if lesser or not akin else precedent
        if lesser or not standing.agrees(message.label):
            # Compaction keeps the last record of an id, and an overruled one must not stay last.
            self._parcel.precedents.append(precedent_record(best.message, best.trace, standing))
        self._stand(message.id, standing._replace(shared=self._topic_id))
        message.label = standing.label
        if same or not akin:
            return precedent
        return message if message.label else Feedback(message.id, None)

    def _standing(self, id_: str) -> Standing | None:
        return self._standings.get(id_) or stamps.load(self._store, id_)

    def _stand(self, id_: str, standing: Standing) -> None:
        self._standings[id_] = standing
        self._if_accepted.append((len(self._events), id_, standing))

    def _holds(self, id_: str) -> bool:
        return ids.find(self._store, id_) is not None

    def _is_annotated_feedback(self, message: Message, record: Record) -> bool:
        """A replica without the message must not take `{id, label, by}` for a new example."""
        if message.text or message.id == record.place or self._holds(message.id):
            return False
        return any(only_remarks(message, entry.message) for entry in self._latest)

    @cached_property
    def _latest(self) -> list[entries.Entry]:
        return entries.select(self._store, "seq = (SELECT max(seq) FROM decisions)")


def _read_shared(record: Record) -> Shared | Rejected:
    try:
        shared = decode_shared(record.value or b"")
    except (ValueError, RecursionError) as error:
        return Rejected(f"not a precedent: {error}")
    if shared.bare or (shared.content and shared.content.id):
        return shared
    return Rejected("not a precedent: it has no message with an id")


def _fullness(message: Message) -> tuple[int, int]:
    return len(message.text), len(message.attributes)
