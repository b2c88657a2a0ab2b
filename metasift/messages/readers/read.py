"""Events or records from a path of any format, in batches. "-" is standard input.

A batch ends when the input pauses. A bad record becomes a Rejected that names its file and line.
A fault of the whole file, such as a missing column, raises InputError.
"""

from collections.abc import Collection, Iterable, Iterator, Sized
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from metasift.config.reading import Format, Reading
from metasift.config.settings import Settings
from metasift.messages.batch import Batch
from metasift.messages.parse import Parser
from metasift.messages.readers.documents import document_records, starts_with_page
from metasift.messages.readers.jsonl import (
    check_json_fields,
    json_line_records,
    needs_dates,
    with_iso_times,
)
from metasift.messages.readers.lines import Block, blocks
from metasift.messages.readers.log import log_records
from metasift.messages.readers.paths import sources
from metasift.messages.readers.source import Progress, Record, Source
from metasift.messages.readers.table import Table
from metasift.messages.types import Event, Message, Rejected
from metasift.messages.values import to_label

if TYPE_CHECKING:
    from metasift.messages.readers.mail import MailReader

FOLDER_BATCH = 200
PARSED_AT_ONCE = 512  # an odd record takes only so many off the quick path
AS_FOUND = Reading()

T = TypeVar("T", bound=Sized)


def read_events(
    path: str | Path,
    settings: Settings,
    reading: Reading = AS_FOUND,
    progress: Progress | None = None,
) -> Iterator[Batch]:
    """`progress` is told of each count of bytes read; `paths.size_of` gives their sum."""
    readers = Readers(settings, reading)
    batches = (b for found in sources(path, reading, progress) for b in readers.events(*found))
    return map(Batch.joined, _grouped(batches, path))


def read_records(
    path: str | Path,
    settings: Settings,
    reading: Reading = AS_FOUND,
    verbatim: Collection[str] = (),
) -> Iterator[list[Record]]:
    """Columns named in `verbatim` are found in any letter case, and their cells stay text."""
    readers = Readers(settings, reading, verbatim)
    batches = (b for found in sources(path, reading) for b in readers.records(*found))
    return (list(chain.from_iterable(group)) for group in _grouped(batches, path))


class Readers:
    def __init__(
        self, settings: Settings, reading: Reading, verbatim: Collection[str] | None = None
    ) -> None:
        self._settings, self._reading, self._verbatim = settings, reading, verbatim
        self._limit = settings.limits.message_bytes
        self._parser = Parser(settings)

    @cached_property
    def _mail(self) -> "MailReader":
        from metasift.messages.readers.mail import MailReader  # slow to import

        return MailReader(self._settings)

    def events(self, source: Source, format_: Format) -> Iterator[Collection[Event]]:
        label = to_label(self._reading.label, self._settings.limits.name_length)
        for batch in self._events(source, format_):
            yield [_with_label(event, label) for event in batch] if label else batch

    def _events(self, source: Source, format_: Format) -> Iterator[Collection[Event]]:
        parser, settings, reading = self._parser, self._settings, self._reading
        if format_ == "jsonl" and not reading.format and starts_with_page(source, settings):
            format_ = "json"
        if format_ == "jsonl":
            start = json_line_records(Block(1, source.head), source.name, parser)
            check_json_fields(source, start, settings, reading)
        if format_ == "jsonl" and not needs_dates(source, settings, reading):
            for block in blocks(source, self._limit):
                if isinstance(block, Rejected):
                    yield [block]
                else:
                    yield parser.lines(block.data, source.name, block.line)
        else:
            for number, batch in enumerate(filter(None, self.records(source, format_))):
                if format_ == "json" and number == 0:
                    check_json_fields(source, batch, settings, reading)
                yield _parsed(parser, batch)

    def records(self, source: Source, format_: Format) -> Iterator[list[Record]]:
        settings, reading = self._settings, self._reading
        match format_:
            case "csv" | "tsv":
                return Table(source, settings, reading, self._verbatim).records()
            case "mbox":
                return self._mail.mbox(source)
            case "eml":
                return self._mail.single(source)
            case "jsonl" if needs_dates(source, settings, reading):
                return with_iso_times(self._by_line(source, format_), settings, reading)
            case "jsonl" | "log":
                return self._by_line(source, format_)
            case "json":
                return with_iso_times(document_records(source, settings), settings, reading)

    def _by_line(self, source: Source, format_: Format) -> Iterator[list[Record]]:
        for block in blocks(source, self._limit):
            if isinstance(block, Rejected):
                yield [Record(block.origin, block)]
            elif format_ == "log":
                yield list(log_records(block, source.name, self._settings.fields))
            else:
                yield list(json_line_records(block, source.name, self._parser))


def _parsed(parser: Parser, records: list[Record]) -> Batch:
    parts = []
    for start in range(0, len(records), PARSED_AT_ONCE):
        origins, values = zip(*records[start : start + PARSED_AT_ONCE], strict=True)
        parts.append(part := parser.events(list(values)))
        for number, refused in part.refusals():
            refused.origin = refused.origin or origins[number]
    return Batch.joined(parts)


def _with_label(event: Event, label: str) -> Event:
    if isinstance(event, Message):
        event.label = label
    return event


def _grouped(batches: Iterable[T], path: str | Path) -> Iterator[list[T]]:
    """Batches that are to be one. A folder's small files are joined, and so share a commit."""
    least = FOLDER_BATCH if path != "-" and Path(path).is_dir() else 1
    group: list[T] = []
    for batch in filter(len, batches):
        group.append(batch)
        del batch  # or it would live on while the next is read
        if sum(map(len, group)) >= least:
            yield group
            group = []
    if group:
        yield group
