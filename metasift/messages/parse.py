"""Records as users send them, turned into events. Nothing here raises on bad input."""

import codecs
import json
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from functools import lru_cache
from itertools import compress, count, repeat
from operator import contains, not_, or_, sub
from typing import Any

import msgspec
import numpy as np

from metasift.config.fields import Fields
from metasift.config.settings import Settings
from metasift.errors import InputError
from metasift.messages.batch import Batch
from metasift.messages.plain import plain_messages
from metasift.messages.times import parse_time
from metasift.messages.types import Event, Feedback, Message, Rejected, Value
from metasift.messages.values import flatten, to_label, to_name, to_text, whole

__all__ = ["Parser", "as_record", "line_feeds", "parse_time"]

SLICE_BYTES = 2**16  # of JSON lines decoded at once; the objects then stay in the processor's cache
PLAIN_BATCH = 16  # records; fewer are parsed quicker one by one

_text_label = lru_cache(maxsize=1024)(to_label)
decode_json = msgspec.json.Decoder().decode
decode_json_lines = msgspec.json.Decoder().decode_lines


class Parser:
    def __init__(self, settings: Settings) -> None:
        self._fields = fields = settings.fields
        self._limits = settings.limits
        self._special = {fields.id, fields.ts, fields.label, *fields.text, *fields.ignore}
        self._dotted = [name for name in self._special if "." in name]
        self._settings = settings
        self._hidden = {fields.id, fields.ts, fields.label, *fields.text} & {*fields.ignore}
        self._own_names = {fields.id, fields.label, *fields.text}
        self._ignored_inside = fields.ignored_prefixes
        distinct = len(self._special) == 3 + len(fields.text) + len(fields.ignore)
        self._may_be_plain = distinct and not self._dotted
        self._feedback_fields = fields.of_feedback

    def event(self, record: Any, origin: str = "") -> Event:
        """A message, a labelled message, or feedback."""
        try:
            return self._event(record)
        except InputError as error:
            return Rejected(str(error), _raw(record), origin)

    def events(self, records: list[Any]) -> Batch:
        """As `event` for each, but quicker."""
        return self._plain(records, self.event) or Batch.of(map(self.event, records))

    def messages(self, records: list[Any]) -> Batch:
        """As `message` for each, but quicker."""
        return self._plain(records, self.message) or Batch.of(map(self.message, records))

    def _plain(
        self, records: list[Any], parse: Callable[[Any], Event], decoded: bool = False
    ) -> Batch | None:
        """The events of records among which all the unlabelled ones are plain."""
        if not self._may_be_plain or len(records) < PLAIN_BATCH or {*map(type, records)} != {dict}:
            return None
        labelled = list(map(contains, records, repeat("label")))
        if (name := self._fields.label) != "label":
            labelled = list(map(or_, labelled, map(contains, records, repeat(name))))
        unlabelled = list(compress(records, map(not_, labelled)))
        messages = plain_messages(unlabelled, self._settings, self._attributes, decoded)
        if messages is None:
            return None
        places = list(map(sub, compress(count(), labelled), count()))
        return Batch(messages, list(map(parse, compress(records, labelled))), places)

    def message(self, record: Any, origin: str = "") -> Message | Rejected:
        """A message from a sender who may not train: its label is dropped."""
        if isinstance(record, (dict, Mapping)) and (
            self._dotted or "label" in record or self._fields.label in record
        ):
            # Dropped from the record itself, so that replaying a dead letter cannot train either.
            record = self._lifted(record)
            record.pop(self._fields.label, None)
            record.pop("label", None)
        event = self.event(record, origin)
        assert not isinstance(event, Feedback) and isinstance(event, Message | Rejected)
        return event

    def decode(self, raw: bytes, origin: str = "") -> Any:
        """The JSON value in `raw`, or a Rejected."""
        if len(raw) > (limit := self._limits.message_bytes):
            reason = f"the record is larger than {limit} bytes (limits.message_bytes)"
            return Rejected(reason, raw[:limit], origin)
        try:
            return decode_json(raw)
        except (ValueError, RecursionError):
            pass
        try:  # Python writes NaN, and JavaScript half an emoji; only this parser takes them.
            return json.loads(raw.decode("utf-8-sig"))
        except UnicodeDecodeError as error:
            return Rejected(f"not UTF-8 text at byte {error.start}", raw, origin)
        except ValueError as error:
            reason = str(error).replace("line 1 column", "column").partition(" (char")[0]
            return Rejected(f"not JSON: {reason}", raw, origin)
        except RecursionError:
            return Rejected("the record is nested too deeply (limits.nesting)", raw, origin)

    def lines(self, data: bytes, origin: str = "", first_line: int = 1) -> Batch:
        """The events in JSON lines; blank lines are skipped."""
        batch, start = Batch(), 0
        while start < len(data):
            end = data.find(b"\n", start + SLICE_BYTES) + 1 or len(data)
            lines = line_feeds(memoryview(data)[start : end - 1]) + 1
            batch.extend(self._slice(data[start:end], lines, origin, first_line))
            start, first_line = end, first_line + lines
        return batch

    def _slice(self, data: bytes, lines: int, origin: str, first_line: int) -> Collection[Event]:
        if len(data) <= self._limits.message_bytes:
            with suppress(ValueError, RecursionError):  # then find the bad line, below
                plain = self._plain(decode_json_lines(data), self._event, decoded=True)
                if len(batch := plain or list(map(self._event, decode_json_lines(data)))) == lines:
                    return batch
        events = []
        for number, line in enumerate(data.split(b"\n"), first_line):
            if line := line.removeprefix(codecs.BOM_UTF8).strip():
                events.append(event := self.event(self.decode(line)))
                if type(event) is Rejected:
                    event.raw, event.origin = (
                        line[: self._limits.message_bytes],
                        f"{origin}:{number}",
                    )
        return events

    def _event(self, record: Any) -> Event:
        fields, limits = self._fields, self._limits
        if type(record) is not dict or self._dotted:
            if type(record) is Rejected:
                return record
            if not isinstance(record, Mapping):
                raise InputError(f"a record must be an object, not {_kind(record)}")
            record = self._lifted(record)

        # Feedback may keep the default names; with remarks, only if it cannot be a message.
        if "label" in record and "id" in record:
            renamed = fields.id != "id" and record.keys().isdisjoint(self._own_names)
            if renamed or len(record) == 2:
                return self._feedback(record["id"], record["label"])
        if self._hidden:
            record = {name: value for name, value in record.items() if name not in self._hidden}
        label = None
        if fields.label in record:
            if record.keys() <= self._feedback_fields:
                return self._feedback(record.get(fields.id), record[fields.label])
            label = self._label(record[fields.label]) or None

        id_ = record.get(fields.id, "")
        if not (type(id_) is str and id_.isascii() and len(id_) <= limits.name_length):
            id_ = to_name(id_, "id", limits.name_length)

        text = ""
        for name in fields.text:
            part = record.get(name, "")
            if type(part) is not str:
                part = to_text(part, limits.nesting)
            text = f"{text}\n\n{part}" if text and part else text or part
        if not text.isascii():
            text = whole(text)
        if len(text) > limits.message_bytes:
            limit = limits.message_bytes
            raise InputError(f"the text is larger than {limit} bytes (limits.message_bytes)")

        ts = record.get(fields.ts)
        attributes = self._attributes({k: v for k, v in record.items() if k not in self._special})
        return Message(id_, text, attributes, None if ts is None else parse_time(ts), label)

    def _attributes(self, rest: dict[Any, Any]) -> dict[str, Value]:
        attributes, limits = flatten(rest.items(), self._limits.nesting), self._limits
        if inside := self._ignored_inside:  # `_lifted` misses those in lists or in flat names
            attributes = {k: v for k, v in attributes.items() if not f"{k}.".startswith(inside)}
        if len(attributes) > limits.fields:
            raise InputError(f"the record has more than {limits.fields} fields (limits.fields)")
        return attributes

    def _feedback(self, id_: Any, label: Any) -> Feedback:
        longest = self._limits.name_length
        if not (type(id_) is str and id_.isascii() and len(id_) <= longest):
            id_ = to_name(id_, "id", longest)
        if not id_:
            raise InputError("feedback needs the id of its message")
        if label is not None and not (label := self._label(label)):
            raise InputError("the label is empty; null retracts a label")
        return Feedback(id_, label)

    def _label(self, value: Any) -> str:
        return (_text_label if type(value) is str else to_label)(value, self._limits.name_length)

    def _lifted(self, record: Mapping[Any, Any]) -> dict[Any, Any]:
        """A copy with the special fields that lie in nested objects moved to the top."""
        top = dict(record)
        for name in self._dotted:
            *path, last = name.split(".")
            inner = top
            for key in path:
                if not isinstance(inner.get(key), Mapping):
                    break
                inner[key] = dict(inner[key])
                inner = inner[key]
            else:
                if last in inner:
                    top[name] = inner.pop(last)
        # An object that only held special fields must not make feedback look like a message.
        return {name: value for name, value in top.items() if not _is_hollow(value)}


def line_feeds(data: bytes | memoryview) -> int:
    """Several times quicker than `bytes.count`. In slices, so that the comparison stays small."""
    codes = np.frombuffer(data, np.uint8)
    slices = (codes[at : at + 2 * SLICE_BYTES] for at in range(0, len(codes), 2 * SLICE_BYTES))
    return sum(int(np.count_nonzero(part == ord("\n"))) for part in slices)


def as_record(message: Message, fields: Fields) -> dict[str, Any]:
    """A message as the record that parses back into it under these field names."""
    special = {fields.id: message.id, **dict.fromkeys(fields.text[:1], message.text)}
    optional = {fields.ts: message.ts, fields.label: message.label}
    return {**message.attributes, **special, **{k: v for k, v in optional.items() if v is not None}}


def _is_hollow(value: Any) -> bool:
    return isinstance(value, dict) and not value


def _kind(value: Any) -> str:
    names = {list: "an array", str: "text", type(None): "null", bool: "true or false"}
    other = "a number" if isinstance(value, int | float) else f"a {type(value).__name__}"
    return names.get(type(value), other)


def _raw(record: Any) -> bytes:
    try:
        return json.dumps(record, default=str, skipkeys=True).encode()
    except (ValueError, RecursionError):
        return b""
