"""Many events at once. Most are unlabelled messages, and those lie in columns."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Self, TypeVar, overload

from metasift.messages.types import Event, Message, Value

T = TypeVar("T")
U = TypeVar("U")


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
    attributes: list[dict[str, Value]] = field(default_factory=list)
    times: list[float | None] = field(default_factory=list)

    @classmethod
    def of(cls, messages: Iterable[Message]) -> "Messages":
        if isinstance(messages, Messages):
            return messages
        columns = cls()
        for message in messages:
            columns.append(message)
        return columns

    def __len__(self) -> int:
        return len(self.ids)

    @overload
    def __getitem__(self, row: int) -> Message: ...
    @overload
    def __getitem__(self, row: slice) -> "Messages": ...
    def __getitem__(self, row: int | slice) -> "Message | Messages":
        if isinstance(row, slice):
            return Messages(self.ids[row], self.texts[row], self.attributes[row], self.times[row])
        return Message(self.ids[row], self.texts[row], self.attributes[row], self.times[row])

    def __iter__(self) -> Iterator[Message]:
        return map(Message, self.ids, self.texts, self.attributes, self.times)

    def take(self, rows: Sequence[int]) -> "Messages":
        return Messages(
            list(map(self.ids.__getitem__, rows)),
            list(map(self.texts.__getitem__, rows)),
            list(map(self.attributes.__getitem__, rows)),
            list(map(self.times.__getitem__, rows)),
        )

    def append(self, message: Message) -> None:
        self.ids.append(message.id)
        self.texts.append(message.text)
        self.attributes.append(message.attributes)
        self.times.append(message.ts)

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
        batch = cls()
        messages = batch.messages
        for event in events:
            if type(event) is Message and event.label is None and event.id not in apart:
                messages.append(event)
            else:
                batch.others.append(event)
                batch.places.append(len(messages.ids))
        return batch

    @classmethod
    def joined(cls, parts: Iterable[Iterable[Event]]) -> Self:
        batch = cls()
        for part in map(Batch.of, parts):
            batch.places += map(len(batch.messages).__add__, part.places)
            batch.others += part.others
            batch.messages.extend(part.messages)
        return batch

    def __len__(self) -> int:
        return len(self.messages) + len(self.others)

    def __iter__(self) -> Iterator[Event]:
        return iter(woven(list(self.messages), self.places, self.others))

    def __contains__(self, event: object) -> bool:
        return any(each == event for each in self)
