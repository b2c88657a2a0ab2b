"""The rows of a CSV or TSV file, as the records that JSON would give for the same data."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import repeat
from operator import itemgetter
from typing import Any

from metasift.config.reading import Reading
from metasift.config.settings import Settings
from metasift.errors import InputError
from metasift.messages.readers.cells import NO_LABEL, TOTAL, Column, usual_mark
from metasift.messages.readers.columns import (
    check_fields,
    is_prose,
    matched,
    missing_column,
    named_fields,
)
from metasift.messages.readers.moments import TimeColumn
from metasift.messages.readers.rows import Row, Sheet
from metasift.messages.readers.source import Record, Source
from metasift.messages.types import Rejected, Scalar


class Table:
    """`verbatim` names further columns whose cells stay text; it is None for messages."""

    def __init__(
        self, source: Source, settings: Settings, reading: Reading, verbatim: Collection[str] | None
    ) -> None:
        self._origin, self._limits = source.name, settings.limits
        self._fields = fields = settings.fields
        self._for_messages = verbatim is None
        wanted = [*named_fields(fields), *(verbatim or ())]
        self._sheet = Sheet(source, reading.delimiter, settings.limits.message_bytes, wanted)
        self._names = matched(self._sheet.names, wanted)
        self._verbatim = set(wanted) - {fields.ts}
        self._times = TimeColumn(reading)
        self._columns = [self._times if n == fields.ts else Column(reading) for n in self._names]
        self._sheet.refuse_repeats([fields.id, fields.label, fields.ts, *(verbatim or ())])
        self._mark: str | None = None
        self._spellings: dict[str, str] = {}
        self._has_text = any(name in self._names for name in fields.text)
        if self._names and self._for_messages:
            check_fields(source.name, fields, self._names, [fields.label] if reading.label else [])

    def records(self) -> Iterator[list[Record]]:
        for batch in self._sheet.batches():
            rows = [row for row in batch if isinstance(row, Row)]
            origins = [f"{self._origin}:{row.line}" for row in rows]
            found = map(Record, origins, self._checked(rows, self._values(rows)))
            yield [next(found) if isinstance(r, Row) else Record(r.origin, r) for r in batch]

    def _values(self, rows: list[Row]) -> Iterator[dict[str, Any]]:
        """Each row's values by name, read a column at a time."""
        cells_by_row = [row.cells for row in rows]
        table = [list(map(itemgetter(place), cells_by_row)) for place in range(len(self._names))]
        self._study(table)
        named: dict[str, list[Sequence[Scalar | None]]] = {}
        for name, column, cells in zip(self._names, self._columns, table, strict=True):
            if name:  # a column without a name is a row count, or empty
                named.setdefault(name, []).append(self._read(name, column, cells, rows))
        # Jira exports a field with several values as several columns.
        columns = [
            same[0] if len(same) == 1 else map(list, zip(*same, strict=True))
            for same in named.values()
        ]
        values = zip(*columns, strict=True) if columns else repeat((), len(rows))
        return map(dict, map(zip, repeat(list(named)), values))

    def _study(self, table: list[list[str]]) -> None:
        for name, column, cells in zip(self._names, self._columns, table, strict=True):
            if name == self._fields.label and len(self._spellings) < self._limits.classes:
                for label, _ in Counter(cells).most_common():
                    self._spellings.setdefault(label.casefold(), label)
            elif name not in self._verbatim:
                column.study(list(dict.fromkeys(cells)))
                if self._for_messages and not self._has_text and is_prose(cells):
                    raise missing_column(self._origin, "text", "--text-field", self._names)
        self._mark = usual_mark(self._columns, self._sheet.delimiter)

    def _read(
        self, name: str, column: Column, cells: list[str], rows: list[Row]
    ) -> Sequence[Scalar | None]:
        """For the batch just studied, in which equal cells have one value."""
        is_label = name == self._fields.label
        if (name in self._verbatim and not is_label) or column.is_plain:
            return cells if all(cells) else [cell or None for cell in cells]
        values: dict[str, Scalar | None] = dict.fromkeys(cells)
        try:
            for cell in filter(None, values):
                values[cell] = self._label(cell) if is_label else column.value(cell, self._mark)
        except InputError as error:
            origin = f"{self._origin}:{rows[cells.index(cell)].line}"
            raise InputError(f"{origin}: in the column {name!r}, {error}") from None
        return list(map(values.__getitem__, cells))

    def _label(self, cell: str) -> str | None:
        return None if cell in NO_LABEL else self._spellings.get(cell.casefold(), cell)

    def _checked(
        self, rows: list[Row], records: Iterator[dict[str, Any]]
    ) -> Iterator[dict[str, Any] | Rejected]:
        label, text = self._fields.label, next(iter(self._fields.text), None)
        for row, record in zip(rows, records, strict=True):
            if unlabelled := record.get(label, "") is None:
                del record[label]  # an empty cell is no retraction
            reason = None if text and record.get(text) else self._fault(row, record, unlabelled)
            yield self._sheet.refuse(row, reason) if reason else record

    def _fault(self, row: Row, record: dict[str, Any], unlabelled: bool) -> str | None:
        fields = self._fields
        if unlabelled and self._for_messages and record.keys() <= {fields.id, fields.ts}:
            return "the row has an id but no label"
        lacks_text = self._has_text and not any(map(record.get, fields.text))
        if lacks_text and (TOTAL.fullmatch(row.cells[0]) or record.get(fields.id, "") is None):
            return "a row of totals or notes, without text"
        return None
