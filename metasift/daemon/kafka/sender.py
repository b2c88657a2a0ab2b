"""Producing records, and waiting until the broker has answered for every one."""

import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from kafka.errors import KafkaError, MessageSizeTooLargeError, RecordListTooLargeError

from metasift.daemon.kafka.clients import PATIENCE_SECONDS, BrokerError
from metasift.daemon.kafka.records import Record
from metasift.daemon.kafka.topics import Topics

TOO_LARGE = (MessageSizeTooLargeError, RecordListTooLargeError)


class Outgoing(NamedTuple):
    topic: str
    key: bytes | None
    value: bytes
    source: Record | None = None
    headers: list[tuple[str, bytes]] | None = None
    partition: int | None = None


class Sender:
    def __init__(self, producer: Any, topics: Topics) -> None:
        self._producer, self._topics = producer, topics

    def deliver(self, records: Sequence[Outgoing]) -> list[int | None]:
        """The offset that each record got, or None if it is too large for its topic."""
        if not records:
            return []
        for topic in {record.topic for record in records}:
            self._topics.require(topic)
        futures = [self._send(record) for record in records]
        # Whether flush returns or raises says nothing about the records. Their futures do.
        deadline = time.monotonic() + PATIENCE_SECONDS
        with suppress(KafkaError):
            self._producer.flush(PATIENCE_SECONDS)
        return [
            future.value.offset if future and future.value else _await(future, record, deadline)
            for future, record in zip(futures, records, strict=True)
        ]

    def _send(self, record: Outgoing) -> Any:
        topic, key, value, _, headers, partition = record
        try:
            return self._producer.send(topic, value, key, headers, partition)
        except TOO_LARGE:
            return None


def _await(future: Any, record: Outgoing, deadline: float) -> int | None:
    try:
        return future and int(future.get(max(0.1, deadline - time.monotonic())).offset)
    except TOO_LARGE:
        return None
    except KafkaError as error:
        raise BrokerError(f"cannot write to the topic {record.topic}: {error}") from None
