"""Labels from the feedback and precedent topics. This runs in the worker's transaction."""

from functools import cached_property

import msgspec

from metasift.daemon.kafka import stamps
from metasift.daemon.kafka.decide import process
from metasift.daemon.kafka.parcel import Parcel, post
from metasift.daemon.kafka.records import Reader, Record
from metasift.daemon.kafka.share import Shared, precedent_record
from metasift.daemon.kafka.stamps import Stamp, Standing
from metasift.engine.identity import only_remarks
from metasift.engine.sifter import Sifter
from metasift.messages.types import Event, Feedback, Message, Outcome, Precedent, Rejected
from metasift.storage import entries, ids

decode_shared = msgspec.json.Decoder(Shared).decode


class Lesson:
    """One batch of label records. Those that are repeats, or were overruled, change nothing."""

    def __init__(self, sifter: Sifter, precedent_topic_id: str) -> None:
        self._sifter, self._store = sifter, sifter.store
        self._topic_id = precedent_topic_id
        self._reader = Reader(sifter.settings)
        self._standings: dict[str, Standing] = {}
        self._if_accepted: list[tuple[int, str, Standing]] = []  # by the number of the event
        self._events: list[Event] = []
        self._parcel = Parcel()

    def learn(self, records: list[Record]) -> list[Outcome]:
        taken = []
        for record in records:
            weigh = self._feedback if record.role == "feedback" else self._shared
            if event := weigh(record):
                taken.append(record)
                self._events.append(event)
        outcomes = process(self._sifter, taken, self._events, self._parcel)
        for number, id_, standing in self._if_accepted:
            if type(outcomes[number]) is not Rejected:
                stamps.save(self._store, id_, standing)
        post(self._store, self._parcel)
        return outcomes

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

    def _shared(self, record: Record) -> Event | None:
        try:
            shared = decode_shared(record.value or b"")
        except (ValueError, RecursionError) as error:
            return Rejected(f"not a precedent: {error}")
        if shared.bare:
            return self._label(shared.bare, shared.stamp)
        if not shared.content or not shared.content.message.id:
            return Rejected("not a precedent: it has no message with an id")
        return self._precedent(shared.content, shared.stamp)

    def _precedent(self, precedent: Precedent, stamp: Stamp) -> Precedent | None:
        message = precedent.message
        standing = self._standing(message.id)
        if standing is None or stamp > standing.stamp:
            standing = Standing(message.label, stamp)
        elif not standing.agrees(message.label):
            # Compaction keeps the last record of an id, and an overruled one must not stay last.
            self._parcel.precedents.append(precedent_record(message, precedent.trace, standing))
            message.label = standing.label
        elif standing.shared == self._topic_id:
            return None
        self._stand(message.id, standing._replace(shared=self._topic_id))
        return precedent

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
