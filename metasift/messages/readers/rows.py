"""Delimited text as rows of cells, and where in it the header is."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import chain
from typing import TYPE_CHECKING

import msgspec

from metasift.errors import InputError
from metasift.messages.readers.lines import Block, blocks, decoded_lines
from metasift.messages.readers.source import Source
from metasift.messages.types import Rejected

if TYPE_CHECKING:
    from _csv import Reader

DELIMITERS = ",;\t|"
ONE_COLUMN = "\x1f"
SAMPLE_ROWS = 50
TITLE_ROWS = 20
SAMPLE_BYTES = 2**17
EXCEL_HINT = re.compile(rb'"?sep=([ -~\t])"?\r?\n')
STRAY_SPACE = re.compile(r'" +(?=[,;\t|]|$)')


class Row(msgspec.Struct, gc=False):
    line: int
    cells: list[str]


def folded(name: str) -> str:
    """What `Ticket ID`, `ticket_id` and `TicketId` have in common."""
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFKC", name).casefold())


class RowCutter:
    """Parses whole lines, and keeps those of a quoted cell that has not ended yet."""

    def __init__(self, name: str, delimiter: str, limit: int) -> None:
        self._name, self._delimiter, self._limit = name, delimiter, limit
        self._rest: list[str] = []
        self._line = 1
        csv.field_size_limit(max(limit, csv.field_size_limit()))

    def feed(self, block: Block) -> list[Row | Rejected]:
        self._line = block.line - len(self._rest)
        self._rest += decoded_lines(block, self._name)
        return self._filled(last=False)

    def finish(self) -> list[Row | Rejected]:
        return self._filled(last=True)

    def _filled(self, last: bool) -> list[Row | Rejected]:
        return [row for row in self._rows(last) if isinstance(row, Rejected) or any(row.cells)]

    def _rows(self, last: bool) -> Iterator[Row | Rejected]:
        lines, done = self._rest, 0
        while done < len(lines):
            # The extra empty line is only reached from inside a quote that is still open.
            ahead = chain(map(lines.__getitem__, range(done, len(lines))), [""])
            start, reader = done, self._reader(ahead)
            try:
                for cells in reader:
                    end = start + reader.line_num
                    if end > done + 1 and self._are_rows(lines[done:end], len(cells)):
                        for index in range(done, end):
                            yield from self._alone(index, lines[index].rstrip("\n"))
                    else:
                        yield self._row(done, cells)
                    done = end
            except csv.Error:
                end = start + reader.line_num
                if end > len(lines) and not last and sum(map(len, lines[done:])) <= self._limit:
                    break
                if (mended := self._mended(lines[done:end])) is not None:
                    yield self._row(done, mended)
                else:  # the line where it went wrong may well begin a sound row
                    end = max(end - 1, done + 1)
                    for index in range(done, end):
                        yield from self._alone(index, lines[index].rstrip("\n"))
                done = end
        self._line += done
        del lines[:done]

    def _reader(self, lines: Iterable[str]) -> "Reader":
        return csv.reader(lines, delimiter=self._delimiter, skipinitialspace=True, strict=True)

    def _are_rows(self, lines: list[str], width: int) -> bool:
        """Whether these are whole rows of a TSV, which two stray quotes seem to make one."""
        tabs = {line.count("\t") for line in lines if line.strip()}
        return self._delimiter == "\t" and width > 1 and tabs == {width - 1}

    def _mended(self, lines: list[str]) -> list[str] | None:
        """The cells, if these lines are one row once spaces after closing quotes are dropped."""
        try:
            (cells,) = self._reader(STRAY_SPACE.sub('"', line) for line in lines)
        except (csv.Error, ValueError):
            return None
        return cells

    def _alone(self, index: int, line: str) -> Iterator[Row | Rejected]:
        """A line read by itself. Exports that never quote leave their quotes in the text."""
        if (cells := self._mended([line])) is None:
            cells = line.split(self._delimiter)
            if self._delimiter != "\t" and any(c.count('"') % 2 for c in cells):
                origin = f"{self._name}:{self._line + index}"
                yield Rejected("a quote in the row is never closed", line.encode(), origin)
                return
        yield self._row(index, cells)

    def _row(self, index: int, cells: list[str]) -> Row:
        return Row(self._line + index, [*map(str.strip, cells)])


class Sheet:
    """A table's header, and its rows in batches. `wanted` names help to find the header."""

    def __init__(
        self, source: Source, delimiter: str | None, limit: int, wanted: Collection[str] = ()
    ) -> None:
        self._source, self._limit = source, limit
        self._wanted = set(map(folded, wanted))
        hint = EXCEL_HINT.match(source.head)
        self._title_lines = int(bool(hint))
        self.delimiter = delimiter or (hint[1].decode() if hint else self._likeliest_delimiter())
        self._header = self._find_header(self._sample(self.delimiter))
        self.names = [unicodedata.normalize("NFC", name) for name in self._header.cells]

    def refuse_repeats(self, single: Iterable[str]) -> None:
        """Raise InputError if the header has one of these names twice."""
        wanted = set(map(folded, single))
        for name, count in Counter(filter(None, self.names)).items():
            if count > 1 and folded(name) in wanted:
                where = f"{self._source.name}:{self._header.line}"
                raise InputError(f"{where}: the header has {count} columns named {name!r}")

    def batches(self) -> Iterator[list[Row | Rejected]]:
        """Rows as wide as the header."""
        cutter = RowCutter(self._source.name, self.delimiter, self._limit)
        for block in blocks(self._source, self._limit):
            yield [block] if isinstance(block, Rejected) else self._body(cutter.feed(block))
        yield self._body(cutter.finish())

    def refuse(self, row: Row, reason: str) -> Rejected:
        raw = io.StringIO()
        csv.writer(raw, delimiter=self.delimiter, lineterminator="").writerow(row.cells)
        return Rejected(reason, raw.getvalue().encode(), f"{self._source.name}:{row.line}")

    def _body(self, rows: list[Row | Rejected]) -> list[Row | Rejected]:
        header, width = self._header, len(self.names)
        return [
            row if isinstance(row, Rejected) or len(row.cells) == width else self._fitted(row)
            for row in rows
            if isinstance(row, Rejected) or (row.line > header.line and row.cells != header.cells)
        ]

    def _fitted(self, row: Row) -> Row | Rejected:
        width, cells = len(self.names), row.cells
        if len(cells) == 1 or any(cells[width:]):
            return self.refuse(row, f"the header has {width} cells and this row {len(cells)}")
        return Row(row.line, (cells + [""] * width)[:width])

    def _sample(self, delimiter: str) -> list[Row]:
        cutter = RowCutter(self._source.name, delimiter, self._limit)
        head = self._source.head
        start = head[: head.find(b"\n", SAMPLE_BYTES) + 1 or None].decode(errors="replace").encode()
        found = cutter.feed(Block(1, start)) + cutter.finish()
        rows = [row for row in found if isinstance(row, Row) and row.line > self._title_lines]
        return rows[:SAMPLE_ROWS]

    def _likeliest_delimiter(self) -> str:
        def fit(delimiter: str) -> tuple[bool, int, int]:
            rows = self._sample(delimiter)
            header = self._find_header(rows)
            width = len(header.cells)
            if width == 1 and delimiter != ONE_COLUMN:
                return False, -1, 0
            alike = sum(len(row.cells) == width for row in rows) if width > 1 else len(rows) // 2
            return self._names_wanted(header) > 0 and width > 1, alike, width

        if (rows := self._sample(ONE_COLUMN)) and self._names_wanted(rows[0]):
            return ONE_COLUMN
        return max(DELIMITERS + ONE_COLUMN, key=fit)

    def _names_wanted(self, row: Row) -> int:
        return len(self._wanted.intersection(map(folded, row.cells)))

    def _find_header(self, rows: list[Row]) -> Row:
        """A row that names wanted columns, or else the first that is about as full as most."""
        if not rows:
            return Row(0, [])
        filled = [sum(map(bool, row.cells)) + (not row.cells[0]) for row in rows]
        usual = sorted(filled)[len(filled) // 2]
        width = Counter(len(row.cells) for row in reversed(rows)).most_common(1)[0][0]
        first = None
        for row, count in zip(rows[:TITLE_ROWS], filled, strict=False):
            fits = len(row.cells) >= min(width, usual) and count > 0.75 * usual
            # Below a likely header, one cell that says "text" is more likely data.
            if self._names_wanted(row) > (first is not None) and (fits or count > 1):
                return row
            first = first or (row if fits else None)
        return first or rows[0]
