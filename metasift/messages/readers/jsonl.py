"""JSON lines as records, and the care that JSON of either layout needs beyond the Parser's."""

import json
import re
from collections.abc import Iterable, Iterator

from metasift.config.fields import Fields
from metasift.config.reading import Reading
from metasift.config.settings import Settings
from metasift.errors import InputError
from metasift.messages.parse import Parser
from metasift.messages.readers.columns import check_fields, named_fields
from metasift.messages.readers.lines import Block, numbered
from metasift.messages.readers.moments import TimeColumn
from metasift.messages.readers.source import CHUNK, Record, Source
from metasift.messages.times import parse_time
from metasift.messages.types import Message

SAMPLE = 100  # records; more are looked at only while a field has not been seen


def json_line_records(block: Block, name: str, parser: Parser) -> Iterator[Record]:
    for number, line in numbered(block):
        origin = f"{name}:{number}"
        yield Record(origin, parser.decode(line, origin))


def check_json_fields(
    source: Source, start: Iterable[Record], settings: Settings, reading: Reading
) -> None:
    """Refuse a file at whose start the fields that the user named are missing or out of reach."""
    fields, parser = settings.fields, Parser(settings)
    named = {n: flag for n, flag in named_fields(fields).items() if n not in named_fields(Fields())}
    if not (named and source.is_file):
        return
    names: dict[str, None] = {}
    excused = [fields.label] if reading.label or len(source.head) > CHUNK // 2 else []
    needed = named.keys() - {*fields.ignore, *excused}
    for number, (origin, record) in enumerate(start):
        if number >= SAMPLE and needed <= names.keys():
            break
        names |= dict.fromkeys(_paths(record, "", settings.limits.nesting))
        if isinstance(message := parser.event(record), Message):
            for name in named.keys() - record.keys():
                if "." in name and any(f"{n}.".startswith(f"{name}.") for n in message.attributes):
                    raise InputError(
                        f"{origin}: {named[name]} cannot reach {name!r}, as it lies in a list or"
                        " under a name with dots; move it out first"
                    )
    if names and names.keys() != {"id", "label"}:  # feedback may always use these names
        check_fields(source.name, fields, names, excused)


def _paths(value: object, prefix: str, depth: int) -> Iterator[str]:
    """The dotted name of every field, also of those that are objects or null."""
    if isinstance(value, dict) and depth >= 0:
        for name, inner in value.items():
            yield prefix + name
            yield from _paths(inner, f"{prefix}{name}.", depth - 1)
    elif isinstance(value, list) and depth >= 0:
        for inner in value:
            yield from _paths(inner, prefix, depth - 1)


def needs_dates(source: Source, settings: Settings, reading: Reading) -> bool:
    """Whether times are spelled in a way that the Parser does not read, such as 31/01/2024."""
    key = re.escape(json.dumps(settings.fields.ts, ensure_ascii=False).encode())
    first = re.search(key + rb'\s*:\s*"([^"]{1,50})"', source.head[: CHUNK // 16])
    unread = first is not None and parse_time(first[1].decode(errors="replace")) is None
    return unread or reading.date_order is not None


def with_iso_times(
    batches: Iterable[list[Record]], settings: Settings, reading: Reading
) -> Iterator[list[Record]]:
    column, name = TimeColumn(reading), settings.fields.ts
    for batch in batches:
        timed = [r for r in batch if isinstance(r.value, dict) and type(r.value.get(name)) is str]
        column.study([value[name] for _, value in timed])
        for origin, value in timed:
            try:
                value[name] = column.moment(value[name])
            except InputError as error:
                raise InputError(f"{origin}: {error}") from None
        yield batch
