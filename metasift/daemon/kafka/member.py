"""This replica's share of the input, as a member of the consumer group."""

import logging
import time
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from typing import Any

from kafka import ConsumerRebalanceListener, OffsetAndMetadata, TopicPartition
from kafka.errors import CommitFailedError, RebalanceInProgressError

from metasift.config.kafka import Kafka
from metasift.daemon.kafka.clients import PATIENCE_MS
from metasift.daemon.kafka.parcel import Progress
from metasift.daemon.kafka.source import BATCH_RECORDS, Batch, Source
from metasift.daemon.kafka.topics import Topics

log = logging.getLogger(__name__)

NOTE = "metasift"  # starts the metadata of a committed offset: NOTE TOPIC_ID LEDGER_ID SINCE


class Rebalances(ConsumerRebalanceListener):  # type: ignore[misc]
    """Runs on the client's thread, where it may do little more than leave a note."""

    def __init__(self, consumer: Any) -> None:
        self._consumer = consumer
        self.joining, self.assigned = True, False

    def on_partitions_revoked(self, _: Collection[Any]) -> None:
        self.joining = True

    def on_partitions_assigned(self, partitions: Collection[Any]) -> None:
        self._consumer.pause(*partitions)
        self.joining, self.assigned = False, True


class Member(Source):
    def __init__(
        self,
        consumer: Any,
        topics: Topics,
        counts: Counter[str],
        settings: Kafka,
    ) -> None:
        super().__init__(consumer, topics, counts)
        self.joined = False
        self._settings = settings
        self._since: dict[int, tuple[str, int]] = {}  # by partition: the ledger's id and offset
        self._rebalances = Rebalances(consumer)

    def subscribe(self, extra_topics: Collection[str]) -> None:
        topics = [self._settings.input_topic, *extra_topics]
        self.consumer.subscribe(topics, listener=self._rebalances)
        # This waits for the topics' metadata, without which a group's leader assigns nothing.
        self.consumer.end_offsets([TopicPartition(topic, 0) for topic in topics])

    def fetch(self, wait_ms: int, room: int = BATCH_RECORDS) -> list[Batch]:
        # If joining ends between two polls, the client joins anew and may start another rebalance.
        deadline = time.monotonic() + 1
        while self._rebalances.joining and time.monotonic() < deadline:
            self.consumer.poll(100)  # no records: partitions are revoked, or arrive paused
        if self._rebalances.assigned:
            self._rebalances.assigned = False
            self._take_over()
        return super().fetch(wait_ms, room)

    def progress(self, batch: Batch) -> Progress:
        topic_id = self.topics[batch.topic].id
        return Progress(topic_id, batch.partition, batch.end, *self._since[batch.partition])

    def is_published(self, progress: Progress) -> bool:
        """Whether the group has committed the batch that ends at `progress`."""
        partition = TopicPartition(self._settings.input_topic, progress.partition)
        if progress.topic_id != self.topics[partition.topic].id:
            return False
        committed = self._committed(partition)
        return committed is not None and bool(committed.offset >= progress.offset)

    def commit(self, batches: list[Batch], published: dict[int, Progress]) -> None:
        """Call only when all output of the batches has been acknowledged."""
        offsets = {}
        for batch in batches:
            note = f"{NOTE} {self.topics[batch.topic].id}"
            if batch.topic == self._settings.input_topic:
                progress = published[batch.partition]
                self._since[batch.partition] = progress.ledger_id, progress.since
                note += f" {progress.ledger_id} {progress.since}"
            partition = TopicPartition(batch.topic, batch.partition)
            if partition in self.consumer.assignment():
                offsets[partition] = OffsetAndMetadata(batch.end, note, -1)
        # After a rebalance the batch is read again, and the ledger keeps its decisions the same.
        with suppress(CommitFailedError, RebalanceInProgressError):
            if offsets:
                self.consumer.commit(offsets, timeout_ms=PATIENCE_MS)

    def _take_over(self) -> None:
        """Start at the group's offsets, not the store's: an operator may have reset them."""
        partitions = sorted(self.consumer.assignment())
        self.expected.clear()
        for partition in partitions:
            committed = self._committed(partition)
            if committed is None:
                self.consumer.seek_to_beginning(partition)
            else:
                self.consumer.seek(partition, committed.offset)
                self.expected[partition] = committed.offset
            if partition.topic == self._settings.input_topic:
                note = _note(committed)
                self._since[partition.partition] = (note[1], int(note[2])) if note[2:] else ("", 0)
        self.consumer.resume(*partitions)
        self.joined = True
        names = ", ".join(f"{p.topic}:{p.partition}" for p in partitions)
        log.info("reading %s", names or "nothing: the group has more replicas than partitions")

    def _committed(self, partition: Any) -> Any:
        """The group's offset, unless it was committed for an earlier topic of this name."""
        committed = self.consumer.committed(partition, metadata=True, timeout_ms=PATIENCE_MS)
        note = _note(committed)
        return None if note and note[0] != self.topics[partition.topic].id else committed


def _note(committed: Any) -> list[str]:
    words: list[str] = (committed.metadata or "").split() if committed else []
    return words[1:] if words[:1] == [NOTE] else []
