"""The records that a parcel becomes, and what happens to those that a topic refuses."""

from collections.abc import Iterator, Sequence

import msgspec

from metasift.config.kafka import Kafka
from metasift.daemon.kafka.parcel import Parcel
from metasift.daemon.kafka.records import ORIGIN, Record
from metasift.daemon.kafka.sender import Outgoing, Sender
from metasift.messages.types import Rejected

EXCERPT_BYTES = 512

encode = msgspec.json.Encoder().encode


class Publisher:
    def __init__(self, sender: Sender, settings: Kafka) -> None:
        self._sender, self._settings = sender, settings

    def publish(self, parcels: Sequence[Parcel]) -> list[tuple[Record | None, Rejected]]:
        """Send the parcels. Returns a new dead letter for each record that was too large."""
        records = [record for parcel in parcels for record in self._records(parcel)]
        offsets = self._sender.deliver(records)
        refused = [r for r, offset in zip(records, offsets, strict=True) if offset is None]
        letters, excerpts = [], []
        for record in refused:
            if record.topic == self._settings.dead_letter_topic:
                ours = (record.headers or [])[-2:]
            else:
                origin = record.source.origin if record.source else ORIGIN + record.topic
                reason = f"too large for the topic {record.topic} (max.message.bytes)"
                raw = (record.source or record).value or b""
                letters.append((record.source, Rejected(reason, raw, origin)))
                ours = _explanation(reason, origin)
            if topic := self._settings.dead_letter_topic:
                headers = [*ours, ("metasift-truncated", b"true")]
                excerpts.append(Outgoing(topic, None, record.value[:EXCERPT_BYTES], None, headers))
        self._sender.deliver(excerpts)
        return letters

    def _records(self, parcel: Parcel) -> Iterator[Outgoing]:
        settings = self._settings
        output, forwards = settings.output_topic, settings.forwards
        marks = [("metasift-released", b"true")] if parcel.released else []
        for record, decision in zip(parcel.records, parcel.decisions, strict=True):
            value = encode(decision)
            yield Outgoing(output, record.key, value, record, marks)
            if forwards and (topic := settings.route_topic(decision.route)):
                yield _copy(record, topic, [("metasift-decision", value), *marks])
        if settings.dead_letter_topic:
            for record, reason in parcel.rejected:
                yield _copy(record, settings.dead_letter_topic, _explanation(reason, record.origin))
        for key, value in parcel.precedents:
            yield Outgoing(settings.precedents, key, value)


def _copy(record: Record, topic: str, ours: list[tuple[str, bytes]]) -> Outgoing:
    """The client cannot write a null header value, so it becomes an empty one."""
    theirs = [(k, v or b"") for k, v in record.headers if not k.startswith("metasift-")]
    return Outgoing(topic, record.key, record.value or b"", record, theirs + ours)


def _explanation(reason: str, origin: str) -> list[tuple[str, bytes]]:
    return [
        ("metasift-reason", reason.encode(errors="replace")),
        ("metasift-origin", origin.encode()),
    ]
