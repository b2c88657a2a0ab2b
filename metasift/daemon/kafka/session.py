"""One connection to Kafka, from catching up to the first error. It holds the commit order."""

import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TypeVar

from kafka.admin import MemberToRemove
from kafka.errors import KafkaError

from metasift.daemon.kafka.clients import Clients
from metasift.daemon.kafka.desk import Desk
from metasift.daemon.kafka.follower import Follower
from metasift.daemon.kafka.ledger import Ledger
from metasift.daemon.kafka.member import Member
from metasift.daemon.kafka.parcel import Parcel, Progress, waiting
from metasift.daemon.kafka.publisher import Publisher
from metasift.daemon.kafka.sender import Sender
from metasift.daemon.kafka.source import BATCH_RECORDS, Batch, topics_read
from metasift.daemon.kafka.topics import Topics
from metasift.daemon.worker import Worker
from metasift.engine.sifter import Sifter

T = TypeVar("T")

IDLE_MS = 100  # the longest that a label waits for the loop
LABELS_A_TURN = 200


class Session:
    def __init__(self, clients: Clients, worker: Worker, desk: Desk, counts: Counter[str]) -> None:
        self._worker, self._desk, self._counts = worker, desk, counts
        self._settings = settings = worker.settings.kafka
        self._instance = f"metasift-{desk.replica}"
        stored = self._on_worker(desk.offsets)
        self._admin = clients.admin()
        self.topics = topics = Topics(self._admin, settings, topics_read(stored))
        self.leave()
        sender = Sender(clients.producer(), topics)
        self._ledger = Ledger(clients, sender, settings.ledger, topics[settings.ledger].id)
        self._publisher = Publisher(sender, settings)
        self._follower = Follower(clients.consumer(), topics, counts, settings, stored)
        in_group = clients.consumer(
            group_id=settings.group,
            group_instance_id=self._instance,
            session_timeout_ms=int(settings.session_seconds * 1000),
            heartbeat_interval_ms=min(1000, int(settings.session_seconds * 250)),
        )
        self._member = Member(in_group, topics, counts, settings)
        self._subscribed = False
        self._room = LABELS_A_TURN
        self._empty_outbox(self._take([], []), left_over=True)

    def turn(self) -> int:
        """Read, decide, publish and commit once. Returns how many records were read."""
        if not self._subscribed and self._follower.caught_up():
            self._member.subscribe(self._desk.handlers)
            self._subscribed = True
        inputs = self._member.fetch(IDLE_MS, self._room) if self._subscribed else []
        labels = self._follower.fetch(0 if self._subscribed else IDLE_MS)
        shared_before = self._counts["precedents"]
        last_parcel = self._take(labels, inputs)
        published = self._empty_outbox(last_parcel)
        self._member.commit(inputs, published)
        if time.monotonic() >= self._desk.scrub_due:
            self._on_worker(self._desk.scrub)
        taken = sum(len(batch.records) for batch in inputs)
        self._room = _next_room(taken, self._counts["precedents"] - shared_before)
        return taken + sum(len(batch.records) for batch in labels)

    def waiting_for(self) -> str | None:
        if not self._subscribed:
            return "learning the labels on the precedent and feedback topics"
        return None if self._member.joined else f"joining the group {self._settings.group}"

    def lags(self) -> dict[tuple[str, int], int]:
        return self._follower.lags() | self._member.lags()

    def leave(self) -> None:
        """Take this replica out of the group, which would otherwise wait for it.

        After a crash too: a member that returns is given its old partitions, even if there are
        new ones by then.
        """
        member = MemberToRemove(group_instance_id=self._instance)
        with suppress(KafkaError):
            self._admin.remove_group_members(self._settings.group, [member])

    def _take(self, labels: list[Batch], inputs: list[Batch]) -> int:
        messages = self._settings.input_topic
        placed = [(b, self._member.progress(b) if b.topic == messages else None) for b in inputs]
        topic_id = self.topics[self._settings.precedents].id
        return self._on_worker(partial(self._desk.take, labels, placed, topic_id))

    def _empty_outbox(self, last: int, left_over: bool = False) -> dict[int, Progress]:
        """Publish the parcels up to `last`. Returns how far that got each input partition."""
        published: dict[int, Progress] = {}
        done = 0
        while done < last:
            page = self._worker.call(partial(_waiting, last)).result()
            parcels, done = list(page.values()), max(page)
            adopted = self._ledger.agree(parcels)
            due = [parcel for parcel in parcels if not (left_over and self._is_published(parcel))]
            refused = self._publisher.publish(due)
            self._on_worker(partial(self._desk.settle, done, adopted, refused))
            published |= {p.progress.partition: p.progress for p in parcels if p.progress}
            self._counts["decisions"] += sum(len(parcel.decisions) for parcel in due)
            self._counts["precedents"] += sum(len(parcel.precedents) for parcel in due)
            self._counts["adopted"] += len(adopted)
        return published

    def _is_published(self, parcel: Parcel) -> bool:
        return parcel.progress is not None and self._member.is_published(parcel.progress)

    def _on_worker(self, function: Callable[[], T]) -> T:
        return self._worker.call(lambda _: function()).result()


def _next_room(taken: int, shared: int) -> int:
    """The size of the next batch. Large ones are cheaper, but the other replicas only hear of
    this one's labels between batches, so they grow only while they bring few labels.
    """
    affordable = taken * LABELS_A_TURN // max(shared, 1)
    return max(LABELS_A_TURN, min(4 * taken, affordable, BATCH_RECORDS))


def _waiting(last: int, sifter: Sifter) -> dict[int, Parcel]:
    return waiting(sifter.store, last)
