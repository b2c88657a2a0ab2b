"""Kafka records, and the events they stand for."""

import codecs
from typing import Any, Literal, TypeAlias

import msgspec

from metasift.config.settings import Settings
from metasift.messages.parse import Parser
from metasift.messages.types import Event, Message, Rejected

ORIGIN = "kafka:"

Role: TypeAlias = Literal["message", "feedback", "precedent"]


class Record(msgspec.Struct, array_like=True, gc=False):
    """A record as it was read. Without a value, it is a tombstone."""

    role: Role
    topic: str
    partition: int
    offset: int
    timestamp: int
    key: bytes | None
    value: bytes | None
    headers: list[tuple[str, bytes | None]]

    @property
    def origin(self) -> str:
        return ORIGIN + self.place

    @property
    def place(self) -> str:
        """The timestamp tells apart two lives of a topic, whose offsets both start at zero."""
        return f"{self.topic}:{self.partition}:{self.offset}:{self.timestamp}"


class Reader:
    def __init__(self, settings: Settings) -> None:
        self._parser = Parser(settings)
        self._format = settings.kafka.format
        self._limit = settings.limits.message_bytes

    def message(self, record: Record) -> Message | Rejected:
        """Any label is dropped, so that whoever sends messages cannot train the filter."""
        raw = record.value or b""
        if self._format == "json" or (self._format == "auto" and raw[:1] == b"{"):
            event = self._parser.message(self._parser.decode(raw))
        else:
            event = self._text(raw.removeprefix(codecs.BOM_UTF8))
        if type(event) is Message and not event.id:
            event.id = record.place
        return event

    def feedback(self, record: Record) -> Event:
        event = self._parser.event(self._parser.decode(record.value or b""))
        if type(event) is Message:
            if event.label is None:
                return Rejected("a record on the feedback topic needs a label")
            event.id = event.id or record.place
        return event

    def _text(self, raw: bytes) -> Message | Rejected:
        if len(raw) > self._limit or (self._format == "auto" and self._is_json(raw)):
            return self._parser.message(self._parser.decode(raw))
        try:
            text = raw.decode()
        except UnicodeDecodeError as error:
            return Rejected(f"not UTF-8 text at byte {error.start}")
        if "\0" in text:
            return Rejected("binary data, such as Avro or Protobuf; values must be JSON or text")
        return Message("", text) if text.strip() else Rejected("the value is empty")

    def _is_json(self, raw: bytes) -> bool:
        """An array must not pass for text, nor a line like "[ERROR] disk full" for an array."""
        first = raw.lstrip()[:1]
        return first == b"{" or (first == b"[" and type(self._parser.decode(raw)) is list)


def from_client(role: Role, records: list[Any]) -> list[Record]:
    return [
        Record(role, r.topic, r.partition, r.offset, r.timestamp, r.key, r.value, r.headers)
        for r in records
    ]
