"""Ids: making them up, and what a record means when a message with its id is already stored."""

import re
from collections.abc import Iterable
from zlib import crc32

import msgspec

from metasift.errors import InputError
from metasift.messages.types import Message

MADE_UP = "auto-"
ROUNDED = re.compile(r"\d(?:[.,]\d+)?E\+\d\d")

_encode = msgspec.json.Encoder(order="sorted").encode


class ConflictError(InputError):
    def __init__(self, id_: str) -> None:
        cause = "; a spreadsheet has rounded it, so export the ids as text"
        super().__init__(
            f"the id {id_!r} already names a different message"
            + (cause if ROUNDED.fullmatch(id_) else "")
        )


def made_up(seqs: Iterable[int], messages: Iterable[Message]) -> list[str]:
    """The checksum keeps apart the ids that two stores make up at the same position."""
    contents = (_encode((message.text, message.attributes)) for message in messages)
    return list(map(f"{MADE_UP}%d-%08x".__mod__, zip(seqs, map(crc32, contents), strict=True)))


def is_same(message: Message, stored: Message) -> bool:
    return message.text == stored.text and message.attributes == stored.attributes


def only_remarks(record: Message, message: Message) -> bool:
    """Whether `record` is feedback with extra fields, such as who gave it, unlike `message`."""
    if record.text or not record.attributes:
        return False
    return bool(message.text) or record.attributes.keys().isdisjoint(message.attributes)


def speaks_of(record: Message, stored: Message) -> bool:
    """Whether a labelled record repeats part of the stored message, and contradicts none of it."""
    if record.text not in ("", stored.text):
        return False
    agrees = all(stored.attributes.get(k, value) == value for k, value in record.attributes.items())
    return agrees or only_remarks(record, stored)


def restates(record: Message, stored: Message) -> bool:
    """Whether a record is the stored message again, or only gives it a label."""
    return is_same(record, stored) or (record.label is not None and speaks_of(record, stored))
