"""Many events at once. Most are unlabelled messages, and those lie in columns."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeVar, overload

import msgspec

from metasift.messages.types import Event, Message, Rejected, Value

T = TypeVar("T")
U = TypeVar("U")

_encoder = msgspec.json.Encoder(enc_hook=float)  # NumPy's float64 is a float, but not to msgspec
_decoder = msgspec.json.Decoder()
encode_json = _encoder.encode


def to_json(attributes: list[dict[str, Value]]) -> list[str]:
    """JSON holds no line feed of its own, so one call can write them all."""
    return _encoder.encode_lines(attributes).decode().split("\n")[:-1]


def from_json(texts: Iterable[str]) -> list[dict[str, Value]]:
    return _decoder.decode_lines("\n".join(texts))


def woven(column: list[T], places: Sequence[int], others: Sequence[U]) -> list[T | U]:
    """The column with the others put in, each after as many of its items as `places` says."""
    joined: list[T | U] = []
    done = 0
    for place, other in zip(places, others, strict=True):
        joined += column[done:place]
        joined.append(other)
        done = place
    joined += column[done:]
    return joined


@dataclass(slots=True)
class Messages(Sequence[Message]):
    """Messages without their labels, as a list for each field."""

    ids: list[str] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)
    attributes: list[str] = field(default_factory=list)  # in JSON, as they are stored
    times: list[float | None] = field(default_factory=list)

    @classmethod
    def of(cls, messages: Iterable[Message]) -> "Messages":
        if isinstance(messages, Messages):
            return messages
        listed = list(messages)
        return cls(
            [message.id for message in listed],
            [message.text for message in listed],
            to_json([message.attributes for message in listed]),
            [message.ts for message in listed],
        )

    def __len__(self) -> int:
        return len(self.ids)

    @overload
    def __getitem__(self, row: int) -> Message: ...
    @overload
    def __getitem__(self, row: slice) -> "Messages": ...
    def __getitem__(self, row: int | slice) -> "Message | Messages":
        if isinstance(row, slice):
            return Messages(self.ids[row], self.texts[row], self.attributes[row], self.times[row])
        attributes = _decoder.decode(self.attributes[row])
        return Message(self.ids[row], self.texts[row], attributes, self.times[row])

    def __iter__(self) -> Iterator[Message]:
        return map(Message, self.ids, self.texts, from_json(self.attributes), self.times)

    def take(self, rows: Sequence[int]) -> "Messages":
        return Messages(
            list(map(self.ids.__getitem__, rows)),
            list(map(self.texts.__getitem__, rows)),
            list(map(self.attributes.__getitem__, rows)),
            list(map(self.times.__getitem__, rows)),
        )

    def extend(self, more: "Messages") -> None:
        self.ids += more.ids
        self.texts += more.texts
        self.attributes += more.attributes
        self.times += more.times

    def woven(self, places: Sequence[int], others: "Messages") -> "Messages":
        return Messages(
            woven(self.ids, places, others.ids),
            woven(self.texts, places, others.texts),
            woven(self.attributes, places, others.attributes),
            woven(self.times, places, others.times),
        )


@dataclass(slots=True)
class Batch(Collection[Event]):
    """Events in order: unlabelled messages, and the others with their places among those."""

    messages: Messages = field(default_factory=Messages)
    others: list[Event] = field(default_factory=list)
    places: list[int] = field(default_factory=list)  # how many messages come before each other

    @classmethod
    def of(cls, events: Iterable[Event], apart: Collection[str] = ()) -> "Batch":
        """Messages whose ids are in `apart` count among the others."""
        if isinstance(events, Batch) and not apart:
            return events
        messages, others, places = [], [], []
        for event in events:
            if type(event) is Message and event.label is None and event.id not in apart:
                messages.append(event)
            else:
                others.append(event)
                places.append(len(messages))
        return cls(Messages.of(messages), others, places)

    @classmethod
    def joined(cls, parts: Sequence[Iterable[Event]]) -> "Batch":
        if len(parts) == 1:
            return cls.of(parts[0])
        batch = cls()
        for part in parts:
            batch.extend(part)
        return batch

    def extend(self, events: Iterable[Event]) -> None:
        more = Batch.of(events)
        self.places += map(len(self.messages).__add__, more.places)
        self.others += more.others
        self.messages.extend(more.messages)

    def refusals(self) -> Iterator[tuple[int, Rejected]]:
        """With their numbers among all the events, from 0."""
        for before, (place, event) in enumerate(zip(self.places, self.others, strict=True)):
            if type(event) is Rejected:
                yield place + before, event

    def __len__(self) -> int:
        return len(self.messages) + len(self.others)

    def __iter__(self) -> Iterator[Event]:
        return iter(woven(list(self.messages), self.places, self.others))

    def __contains__(self, event: object) -> bool:
        return any(each == event for each in self)
