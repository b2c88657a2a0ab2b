"""A whole file as a DataFrame, for learning a network or rules from it."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import pandas as pd

from metasift.config.reading import Reading
from metasift.config.settings import Settings
from metasift.errors import InputError
from metasift.messages.readers.cells import TOTAL, Column, usual_mark
from metasift.messages.readers.paths import sources
from metasift.messages.readers.read import AS_FOUND, Readers
from metasift.messages.readers.rows import Sheet
from metasift.messages.readers.source import Record, Source
from metasift.messages.types import Rejected, Value
from metasift.messages.values import flatten

SETTINGS = Settings()
T = TypeVar("T")
Choice: TypeAlias = Callable[[str], bool]  # of columns, by name


def read_table(
    path: str | Path, reading: Reading = AS_FOUND, verbatim: Choice = lambda _: False
) -> pd.DataFrame:
    """Columns of numbers are numeric unless `verbatim`; all others hold text as it was written.

    Only an empty cell is missing, so "None", "NA", "TRUE" and "01" are states like any other.
    A row that cannot be read raises InputError: a table with rows left out would mislead.
    """
    frames = []
    for source, format_ in sources(path, reading):
        if format_ == "json" or format_ == "jsonl":
            frames.append(_from_json(Readers(SETTINGS, reading).records(source, format_), verbatim))
        elif reading.format in (None, "csv", "tsv"):
            frames.append(_from_cells(source, reading, verbatim))
        else:
            raise InputError(f"{source.name} must be a table: CSV, TSV or JSON")
    frame = pd.concat(frames, ignore_index=True) if frames else pd.DataFrame()
    if frame.empty:
        raise InputError(f"{path} has no rows")
    return frame


def _from_cells(source: Source, reading: Reading, verbatim: Choice) -> pd.DataFrame:
    sheet = Sheet(source, reading.delimiter, SETTINGS.limits.message_bytes)
    sheet.refuse_repeats(sheet.names)
    rows = [_usable(row).cells for batch in sheet.batches() for row in batch]
    firsts = [row[0] for row in rows]
    if len(rows) > 1 and TOTAL.fullmatch(firsts[-1]) and firsts.count(firsts[-1]) == 1:
        raise InputError(f"{source.name} ends in a row of totals. If that is data, move it up")
    named = zip(sheet.names, zip(*rows, strict=True), strict=False)
    cells = {name: column for name, column in named if name}
    columns = {name: Column(reading) for name in cells if not verbatim(name)}
    for name, column in columns.items():
        column.study(list(dict.fromkeys(cells[name])))
    mark = usual_mark(list(columns.values()), sheet.delimiter)
    series = {}
    for name, each in cells.items():
        try:
            series[name] = _series(each, columns[name], mark) if name in columns else _texts(each)
        except InputError as error:
            raise InputError(f"{source.name}: in the column {name!r}, {error}") from None
    return pd.DataFrame(series)


def _series(cells: Sequence[str], column: Column, mark: str | None) -> "pd.Series[Any]":
    numbers = {cell: column.number(cell, mark) for cell in dict.fromkeys(cells) if cell}
    # A few words among many numbers, such as n/a or #DIV/0!, stand for missing values.
    words = sum(number is None for number in numbers.values())
    if words and (words > 3 or len(numbers) - words < 20):
        return _texts(cells)
    return pd.to_numeric(pd.Series(list(map(numbers.get, cells))))


def _texts(cells: Sequence[str]) -> "pd.Series[Any]":
    return pd.Series([cell or None for cell in cells], dtype=object)


def _from_json(batches: Iterable[list[Record]], verbatim: Choice) -> pd.DataFrame:
    rows = []
    for batch in batches:
        for origin, value in batch:
            if not isinstance(_usable(value), dict):
                raise InputError(f"{origin}: a row must be an object")
            row = flatten(value.items(), SETTINGS.limits.nesting)
            rows.append({name: _as_cell(cell, verbatim(name)) for name, cell in row.items()})
    return pd.DataFrame(rows)


def _as_cell(value: Value, verbatim: bool) -> Value:
    if verbatim and type(value) is int:  # beside a gap it would become a float, and lose digits
        return str(value)
    if isinstance(value, list):
        return ", ".join(map(str, value))
    return str(value).lower() if isinstance(value, bool) else value


def _usable(row: T | Rejected) -> T:
    if isinstance(row, Rejected):
        raise InputError(f"{row.origin}: {row.reason}")
    return row
