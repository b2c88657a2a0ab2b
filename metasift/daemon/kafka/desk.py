"""The store's side of a round with Kafka. Every method runs on the worker's thread."""

import hashlib
import logging
import math
import secrets
import socket
import time
from collections.abc import Callable, Mapping, Sequence
from typing import TypeAlias

from metasift.daemon.kafka import originals, share, stamps
from metasift.daemon.kafka.decide import Stretch, adopt, decide
from metasift.daemon.kafka.learn import Lesson
from metasift.daemon.kafka.parcel import Progress
from metasift.daemon.kafka.records import Record, Role, from_client
from metasift.daemon.kafka.source import OFFSETS, Batch
from metasift.engine import forgetting
from metasift.engine.sifter import Sifter
from metasift.errors import StoreError
from metasift.messages.types import Decision, Feedback, Rejected
from metasift.storage import dead_letters, offsets, outbox
from metasift.storage.store import Store

log = logging.getLogger(__name__)

# Given values with their origins, inside the transaction that stores their offsets.
Handler: TypeAlias = Callable[[Sifter, list[tuple[bytes | None, str]]], None]

SWEEP_SECONDS = 60
UNSCRUBBED = "kafka:unscrubbed"  # kept among the offsets while forgotten bytes may be in the files


class Desk:
    def __init__(self, sifter: Sifter, handlers: Mapping[str, Handler]) -> None:
        self._sifter, self._store = sifter, sifter.store
        self.handlers = handlers
        self.replica = _replica_name(sifter.store)
        self.scrub_due = 0.0 if offsets.load(self._store, UNSCRUBBED) else math.inf
        self._learning = False
        self._sweep_due = 0.0
        share.notice_renames(sifter.store)
        sifter.on_unheld.append(self._pass_on)

    def offsets(self) -> dict[str, int]:
        return offsets.load(self._store, OFFSETS)

    def take(
        self, labels: list[Batch], inputs: list[tuple[Batch, Progress | None]], topic_id: str
    ) -> int:
        """Commit what was read with its offsets and its output. Returns the outbox's last number.

        `topic_id` is that of the precedent topic.
        """
        with self._sifter.transaction():
            if labels:
                # Labels given here are stamped first, or an older record could overrule them.
                share.share_changes(self._store, self.replica, topic_id)
                self._learn(labels, topic_id)
            if inputs:
                self._read(inputs)
            share.share_changes(self._store, self.replica, topic_id)
            originals.post_released(self._store)
            self._sweep()
            return outbox.last_number(self._store)

    def settle(
        self,
        number: int,
        adopted: Sequence[tuple[Record, Decision]],
        refused: Sequence[tuple[Record | None, Rejected]],
    ) -> None:
        """Empty the outbox up to `number`, now that the broker has acknowledged it."""
        with self._store.transaction():
            adopt(self._store, adopted)
            dead_letters.add(self._store, [letter for _, letter in refused], time.time())
            for record, _ in refused:
                if record:
                    originals.keep_rejected(self._store, record)
            outbox.remove_through(self._store, number)

    def scrub(self) -> None:
        """After following another replica's `forget`. A reader of the store can put it off."""
        try:
            forgetting.scrub(self._store)
            offsets.drop(self._store, UNSCRUBBED)
            self.scrub_due = math.inf
        except StoreError as error:
            log.error("following another replica's `forget`, to be tried again: %s", error)
            self.scrub_due = time.monotonic() + SWEEP_SECONDS

    def _learn(self, batches: list[Batch], topic_id: str) -> None:
        records = []
        for batch in batches:
            is_feedback = batch.topic == self._sifter.settings.kafka.feedback_topic
            role: Role = "feedback" if is_feedback else "precedent"
            records += from_client(role, batch.records)
        lesson, self._learning = Lesson(self._sifter, topic_id), True
        try:
            lesson.learn(records)
        finally:
            self._learning = False
        if lesson.forgot:
            self.scrub_due = 0.0
            offsets.save(self._store, {UNSCRUBBED: 1})
        offsets.save(self._store, {batch.name: batch.end for batch in batches})

    def _read(self, inputs: list[tuple[Batch, Progress | None]]) -> None:
        stored, stretches = self.offsets(), []
        for batch, progress in inputs:
            seen = 0 if batch.reused else stored.get(batch.name, 0)
            if progress:
                stretches.append(Stretch(from_client("message", batch.records), progress, seen))
            else:
                where = f"{batch.topic}:{batch.partition}"
                new = [(r.value, f"{where}:{r.offset}") for r in batch.records if r.offset >= seen]
                self.handlers[batch.topic](self._sifter, new)
            offsets.save(self._store, {batch.name: max(seen, batch.end)})
        decide(self._sifter, stretches)

    def _pass_on(self, unheld: list[Feedback]) -> None:
        if not self._learning:  # what came from a topic has reached every replica already
            share.pass_on(self._store, self.replica, unheld)

    def _sweep(self) -> None:
        if time.monotonic() >= self._sweep_due:
            self._sweep_due = time.monotonic() + SWEEP_SECONDS
            originals.sweep(self._store)
            stamps.expire(self._store, time.time() - self._sifter.settings.retention.days * 86400)


def _replica_name(store: Store) -> str:
    """The same after a restart, and different for a copy of the store that runs elsewhere."""
    key = "kafka:replica"
    if not (saved := offsets.load(store, key)):
        offsets.save(store, saved := {key: secrets.randbits(62)})
    identity = repr((saved[key], socket.gethostname(), str(store.folder)))
    return hashlib.sha256(identity.encode()).hexdigest()[:16]
