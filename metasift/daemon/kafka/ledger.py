"""How replicas with different models agree on one decision for each record.

A batch of decisions is appended to the ledger topic before any of it is published. The first
entry that decides a record stands, and whoever publishes that record publishes that decision.
Log order settles it, so it holds even for a replica that wrongly thinks it owns a partition.
"""

import time
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import msgspec
import zstandard
from kafka import TopicPartition

from metasift.daemon.kafka.clients import PATIENCE_SECONDS, BrokerError, Clients
from metasift.daemon.kafka.parcel import Parcel, Progress
from metasift.daemon.kafka.records import Record
from metasift.daemon.kafka.sender import Outgoing, Sender
from metasift.messages.types import Decision


class Entry(msgspec.Struct):
    end: int  # the input offset after the batch
    offsets: list[int]
    decisions: list[Decision]


class Ledger:
    def __init__(self, clients: Clients, sender: Sender, topic: str, topic_id: str) -> None:
        self._clients, self._sender = clients, sender
        self._topic, self._topic_id = topic, topic_id

    def agree(self, parcels: Sequence[Parcel]) -> list[tuple[Record, Decision]]:
        """Put the standing decisions into each parcel, and move its `progress.since` past them.

        Returns the decisions that took the place of this replica's own.
        """
        batches = [(p, p.progress) for p in parcels if p.progress and p.decisions]
        places = self._sender.deliver([self._entry(*batch) for batch in batches])
        adopted = []
        for (parcel, progress), own in zip(batches, places, strict=True):
            if own is None:
                raise BrokerError(f"max.message.bytes of the topic {self._topic} is too small")
            standing, since = self._earlier(parcel, progress, own)
            parcel.progress = msgspec.structs.replace(
                progress, ledger_id=self._topic_id, since=since
            )
            for i, decision in enumerate(parcel.decisions if standing else ()):
                if (first := standing.get(decision.id, decision)) != decision:
                    parcel.decisions[i] = first
                    adopted.append((parcel.records[i], first))
        return adopted

    def _entry(self, parcel: Parcel, progress: Progress) -> Outgoing:
        entry = Entry(progress.offset, [r.offset for r in parcel.records], parcel.decisions)
        value = zstandard.compress(msgspec.json.encode(entry), 1)
        return Outgoing(
            self._topic, progress.topic_id.encode(), value, partition=progress.partition
        )

    def _earlier(
        self, parcel: Parcel, progress: Progress, own: int
    ) -> tuple[dict[str, Decision], int]:
        """What entries before `own` decided for the parcel, and where the next batch must look."""
        since = progress.since if progress.ledger_id == self._topic_id else 0
        if since >= own:
            return {}, own + 1
        wanted = {(r.offset, d.id) for r, d in zip(parcel.records, parcel.decisions, strict=True)}
        standing: dict[str, Decision] = {}
        resume = own + 1
        for place, entry in self._read(progress, since, own):
            if entry.end > progress.offset:
                resume = min(resume, place)
            for offset, decision in zip(entry.offsets, entry.decisions, strict=True):
                if (offset, decision.id) in wanted:
                    wanted.remove((offset, decision.id))
                    standing.setdefault(decision.id, decision)
            if not wanted:
                return standing, min(resume, place + 1)
        return standing, resume

    def _read(self, progress: Progress, start: int, stop: int) -> Iterator[tuple[int, Entry]]:
        partition = TopicPartition(self._topic, progress.partition)
        self._reader.assign([partition])
        self._reader.seek(partition, start)
        deadline = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline:
            for record in self._reader.poll(200, max_records=16).get(partition, ()):
                if record.offset >= stop:
                    return
                if record.key == progress.topic_id.encode():
                    raw = zstandard.decompress(record.value)
                    yield record.offset, msgspec.json.decode(raw, type=Entry)
                deadline = time.monotonic() + PATIENCE_SECONDS
        raise BrokerError(f"cannot read the topic {self._topic}")

    @cached_property
    def _reader(self) -> Any:
        return self._clients.consumer(fetch_wait_ms=10)
