"""JSON lines as records, and the care that JSON of either layout needs beyond the Parser's."""

import json
import re
from collections.abc import Iterable, Iterator

from metasift.config.reading import Reading
from metasift.config.settings import Settings
from metasift.errors import InputError
from metasift.messages.parse import Parser
from metasift.messages.readers.columns import check_fields, named_fields
from metasift.messages.readers.lines import Block, numbered
from metasift.messages.readers.moments import TimeColumn
from metasift.messages.readers.source import CHUNK, Record, Source
from metasift.messages.times import parse_time

KEY = re.compile(rb'[{,]\s*+("(?:[^"\\\n]++|\\.)*+")\s*+:')


def json_line_records(block: Block, name: str, parser: Parser) -> Iterator[Record]:
    for number, line in numbered(block):
        origin = f"{name}:{number}"
        yield Record(origin, parser.decode(line, origin))


def check_json_fields(source: Source, settings: Settings) -> None:
    """Refuse a file at whose start no record has a field that the user named."""
    fields = settings.fields
    if fields == type(fields)(ignore=fields.ignore):
        return
    parser = Parser(settings)
    decoded = map(parser.decode, dict.fromkeys(KEY.findall(source.head)))
    keys = [key for key in decoded if isinstance(key, str)]
    if keys in ([], ["id", "label"], ["label", "id"]):  # feedback may always use these names
        return
    nested = [name for name in named_fields(fields) if name.rpartition(".")[2] in keys]
    late = [fields.label] if len(source.head) > CHUNK // 2 else []
    check_fields(source.name, fields, list(dict.fromkeys([*keys, *nested, *late])))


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
