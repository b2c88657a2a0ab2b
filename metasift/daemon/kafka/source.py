"""What the two consumers have in common: batches, gaps and lag."""

import logging
from collections import Counter
from typing import Any, NamedTuple

from kafka import TopicPartition

from metasift.daemon.kafka.clients import PATIENCE_MS
from metasift.daemon.kafka.topics import Topics

log = logging.getLogger(__name__)

BATCH_RECORDS = 4000
OFFSETS = "kafka:read:"


class Batch(NamedTuple):
    """Consecutive records of one partition."""

    topic: str
    partition: int
    name: str  # under which the store keeps its offset
    records: list[Any]  # as the client gives them, less tombstones
    end: int
    reused: bool  # the partition was cut short, so these offsets once held other records


class Source:
    def __init__(self, consumer: Any, topics: Topics, counts: Counter[str]) -> None:
        self.consumer, self.topics = consumer, topics
        self.expected: dict[Any, int] = {}  # the next offset, of partitions that were read before
        self._counts = counts

    def name(self, partition: Any) -> str:
        return f"{OFFSETS}{partition.topic}:{self.topics[partition.topic].id}:{partition.partition}"

    def fetch(self, wait_ms: int, room: int = BATCH_RECORDS) -> list[Batch]:
        """What has arrived. The client asks early, so its first answer is often only the start."""
        found: dict[Any, list[Any]] = {}
        for wait in (wait_ms, 3):
            if not room or not (polled := self.consumer.poll(wait, max_records=room)):
                break
            for partition, records in polled.items():
                found.setdefault(partition, []).extend(records)
                room -= len(records)
        return [self._batch(partition, records) for partition, records in found.items()]

    def lags(self) -> dict[tuple[str, int], int]:
        """Unread records by partition, as of the last fetch."""
        lags = {}
        for partition in self.consumer.assignment():
            end = self.consumer.highwater(partition)
            if end is not None and (position := self.position(partition)) is not None:
                lags[partition.topic, partition.partition] = max(0, end - position)
        return lags

    def position(self, partition: Any) -> int | None:
        position: int | None = self.consumer.position(partition, timeout_ms=PATIENCE_MS)
        return position

    def _batch(self, partition: TopicPartition, records: list[Any]) -> Batch:
        first, end = records[0].offset, records[-1].offset + 1
        expected = self.expected.get(partition, first)
        self.expected[partition] = end
        where = f"partition {partition.partition} of {partition.topic}"
        if first < expected:
            log.warning("%s ends before offset %d; reading it from %d", where, expected, first)
        elif first > expected:  # transaction markers and compaction leave harmless gaps too
            start = self.topics.first_offset(partition)
            if (lost := min(start, first) - expected) > 0:
                log.warning("%d records of %s were deleted before they were read", lost, where)
                self._counts["expired"] += lost
        kept = [record for record in records if record.value is not None]
        self._counts["tombstones"] += len(records) - len(kept)
        self._counts["records"] += len(records)
        name = self.name(partition)
        return Batch(partition.topic, partition.partition, name, kept, end, first < expected)


def topics_read(stored: dict[str, int]) -> set[str]:
    return {name.removeprefix(OFFSETS).partition(":")[0] for name in stored}
