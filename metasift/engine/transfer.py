"""Precedents out of a store and into one, as JSON lines or CSV."""

import csv
import hashlib
import io
import re
from collections.abc import Callable, Iterator
from typing import TypeAlias

import msgspec
from msgspec.structs import replace

from metasift.config.fields import Fields
from metasift.config.limits import Limits
from metasift.config.reading import Reading
from metasift.config.settings import Settings
from metasift.errors import InputError
from metasift.messages import exchange
from metasift.messages.parse import as_record
from metasift.messages.readers.paths import sources
from metasift.messages.readers.read import Readers
from metasift.messages.readers.rows import folded
from metasift.messages.types import Event, Message, Precedent, Rejected
from metasift.storage.entries import decode_attributes
from metasift.storage.store import Store

Write: TypeAlias = Callable[[bytes], object]

KEY = re.compile(rb'[{,]\s*+("(?:[^"\\\n]++|\\.)*+")\s*+:')
PRECEDENTS = "SELECT id, text, attributes, ts, label FROM precedents ORDER BY label_seq"


def export_json(store: Store, write: Write) -> int:
    """Returns how many were written. They are in the order in which they were labelled."""
    count = 0
    for message in _precedents(store):
        write(msgspec.json.encode(exchange.to_record(message)) + b"\n")
        count += 1
    return count


def export_csv(store: Store, write: Write, limits: Limits) -> int:
    count = 0
    with store.transaction():
        names = [*exchange.SPECIAL, *map(exchange.column_name, _attributes(store, limits.fields))]
        # Without the byte-order mark, Excel takes UTF-8 for the local code page.
        write(_csv_line(list(map(exchange.to_header, names))).encode("utf-8-sig"))
        for message in _precedents(store):
            record = exchange.to_record(message)
            cells = [exchange.to_cell(record.get(n), n not in exchange.SPECIAL) for n in names]
            write(_csv_line(cells).encode())
            count += 1
    return count


def read_precedents(path: str, settings: Settings, reading: Reading) -> Iterator[list[Event]]:
    """The labelled messages of any file, as precedents. Feedback and bad records pass through."""
    for source, format_ in sources(path, reading):
        readers = Readers(replace(settings, fields=_fields(source.head, settings.fields)), reading)
        is_table = format_ in ("csv", "tsv")
        for batch in readers.events(source, format_):
            yield [
                _precedent(exchange.restored(event, is_table), source.name, settings.fields)
                if isinstance(event, Message)
                else event
                for event in batch
            ]


def _fields(head: bytes, given: Fields) -> Fields:
    """An export has the default names. Other names hold only if it has all of those too."""
    if not exchange.EXPORTED.match(head):
        return given
    first = head.partition(b"\n")[0]
    cells = KEY.findall(first) if first.startswith(b"{") else re.split(rb"[,;\t|]", first)
    names = {folded(cell.decode(errors="replace").replace('"', "")) for cell in cells}
    if names.issuperset(map(folded, (given.id, given.ts, given.label, *given.text))):
        return given
    return given.as_default()


def _precedent(message: Message, origin: str, fields: Fields) -> Precedent | Rejected:
    if message.label is None:
        raw = msgspec.json.encode(as_record(message, fields))
        return Rejected("a precedent needs a label; --label-field names its field", raw, origin)
    if not message.id:  # by content, so that importing a file twice changes nothing
        content = msgspec.json.encode((message.text, message.attributes), order="sorted")
        message.id = f"import-{hashlib.sha256(content).hexdigest()[:20]}"
    return Precedent(message)


def _precedents(store: Store) -> Iterator[Message]:
    with store.errors():
        for id_, text, attributes, ts, label in store.execute(PRECEDENTS):
            yield Message(id_, text, decode_attributes(attributes), ts, label)


def _attributes(store: Store, most: int) -> list[str]:
    """Not by SQLite's JSON functions, which end a name at a NUL."""
    names: set[str] = set()
    for message in _precedents(store):
        names.update(message.attributes)
        if len(names) > most:
            raise InputError(f"there are over {most} attributes; export JSON lines instead")
    return sorted(names)


def _csv_line(cells: list[str]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(cells)
    return line.getvalue()
