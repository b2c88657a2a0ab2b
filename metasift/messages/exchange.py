"""Labelled messages in the files of `export`, spelled so that `import` gets them back exactly.

In CSV, an apostrophe goes before a cell that a spreadsheet would run as a formula, or that would
be read back as a number or a date. What no plain cell can hold is written as 'json: and its JSON.
"""

import re
import unicodedata
from contextlib import suppress
from typing import Any

import msgspec

from metasift.config.reading import Reading
from metasift.messages.readers.cells import NO_LABEL, Column
from metasift.messages.readers.moments import is_serial
from metasift.messages.types import Message, Value

SPECIAL = ("id", "ts", "label", "text")
EXPORTED = re.compile(rb'\{"id":".*?","ts":[^,]+,"label":".*?","text":|"?id\W+ts\W+label\W+text\b')
ASIDE = "attribute."  # goes before the name of an attribute that is named like a special field
CLASHING = re.compile(rf"(?:{re.escape(ASIDE)})*(?:{'|'.join(SPECIAL)})")
FORMULA = ("=", "+", "-", "@", "＝", "＋", "－", "＠")
AS_JSON = "'json:"

read_cell = Column(Reading()).value
decode_value = msgspec.json.Decoder(Value).decode


def to_record(message: Message) -> dict[str, Any]:
    special = {name: getattr(message, name) for name in SPECIAL}
    return special | {column_name(name): value for name, value in message.attributes.items()}


def column_name(attribute: str) -> str:
    return ASIDE + attribute if CLASHING.fullmatch(attribute) else attribute


def to_header(name: str) -> str:
    plain = name and unicodedata.is_normalized("NFC", name)
    return to_cell(name, typed=False) if plain else AS_JSON + _json(name)


def to_cell(value: Value | None, typed: bool) -> str:
    """`typed` cells are those of attributes, where 12 is a number."""
    if value is None:
        return ""
    if isinstance(value, bool | int | float):
        number = _json(value)
        return f"{number}e0" if not typed and is_serial(number) else number  # seconds, not days
    if isinstance(value, list) or value != value.strip() or "\r" in value:
        return AS_JSON + _json(value)
    return "'" + value if _needs_apostrophe(value, typed) else value


def restored(message: Message, from_csv: bool) -> Message:
    """The message as it was before `to_record`, and `to_cell`."""
    attributes = message.attributes
    if from_csv:
        attributes = {_text(name): _from_cell(value, True) for name, value in attributes.items()}
        label = message.label and _text(message.label)
        message = Message(_text(message.id), _text(message.text), {}, message.ts, label)
    message.attributes = {
        name.removeprefix(ASIDE) if CLASHING.fullmatch(name) else name: value
        for name, value in attributes.items()
    }
    return message


def _needs_apostrophe(text: str, typed: bool) -> bool:
    core = text.lstrip("'")
    if core in NO_LABEL and not typed:
        return True
    if core.startswith(FORMULA) or (core != text and f"'{core}".startswith(AS_JSON)):
        return True
    return typed and (core[:1].isdigit() or read_cell(core, ".") != core)


def _text(cell: str) -> str:
    return str(_from_cell(cell, typed=False))


def _from_cell(cell: Value, typed: bool) -> Value:
    if not isinstance(cell, str) or not cell.startswith("'"):
        return cell
    if cell.startswith(AS_JSON):
        with suppress(msgspec.MsgspecError):
            value: Value = decode_value(cell.removeprefix(AS_JSON))
            return value
    return cell[1:] if _needs_apostrophe(cell[1:], typed) else cell


def _json(value: Value) -> str:
    return msgspec.json.encode(value).decode()
