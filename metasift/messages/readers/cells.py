"""The numbers and dates in a table's cells, however a spreadsheet spelled them."""

import math
import re
from collections.abc import Sequence
from datetime import date
from decimal import Decimal

from metasift.config.reading import DateOrder, Reading
from metasift.errors import InputError
from metasift.messages.types import Scalar

WORDS: dict[str, Scalar] = {"true": True, "false": False, "nan": math.nan, "inf": math.inf}
NO_LABEL = ("NULL", r"\N", "#N/A")  # how databases and spreadsheets export an empty cell
FULL_WIDTH = str.maketrans("０１２３４５６７８９．，－", "0123456789.,-")
CURRENCIES = "$€£¥ \xa0"
# A leading zero or plus marks a code or a telephone number, which stays text.
INTEGER = re.compile(r"-?(?:0|[1-9]\d{0,18})", re.ASCII)
NUMBER = r"-?(?:0|[1-9]\d{{0,18}}|[1-9]\d{{0,2}}(?:[{group}\xa0\u202f]\d{{3}}){{1,2}})"
DECIMALS = {
    mark: re.compile(NUMBER.format(group=group) + rf"(?:[{mark}]\d+)?(?:[eE][+-]?\d+)?", re.ASCII)
    for mark, group in (".,", ",.")
}
GROUP_MARKS = {
    ".": str.maketrans("", "", ",\xa0\u202f"),
    ",": str.maketrans(",", ".", ".\xa0\u202f"),
}
TOTAL = re.compile(r"(?:grand )?totals?:?", re.I)

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
TIME = r"(?:,?[ T:]+(?P<hour>\d\d?)(?P<rest>:\d\d(?::[\d.]+)?) ?(?P<half>[AP]M)?(?P<zone>.{0,7}))?"
DATES = [
    re.compile(day + TIME, re.ASCII | re.I)
    for day in (
        r"(?P<a>\d\d?)(?P<mark>[/.-])(?P<b>\d\d?)(?P=mark)(?P<year>\d{4}|(?<=/)\d\d)",
        r"(?P<year>\d{4})[/.](?P<month>\d\d?)[/.](?P<day>\d\d?)",
        r"(?P<day>\d\d?)\.?[ /-](?P<month>[a-z]{3})[a-z]*[ /-](?P<year>\d{4})",
        r"(?P<month>[a-z]{3})[a-z]* (?P<day>\d\d?),? (?P<year>\d{4})",
    )
]


class Column:
    """Reads one column's cells. Clear ones, such as 12,5 or 31/01/2024, settle the doubtful."""

    is_plain = False  # whether the cells last studied are their own values

    def __init__(self, reading: Reading) -> None:
        self.mark: str | None = reading.decimal
        self.order: DateOrder | None = reading.date_order

    def study(self, cells: Sequence[str]) -> None:
        for cell in (_bare(cell.removesuffix("%")) for cell in cells):
            if not cell[:1].isdigit() and cell[:1] != "-":
                continue
            if not self.mark and len(marks := _marks(cell)) == 1:
                self.mark = marks[0]
            if not self.order and (found := DATES[0].fullmatch(cell)):
                self.order = _evident_order(found)

    def number(self, cell: str, usual_mark: str | None) -> int | float | None:
        if cell.endswith("%") and not cell[:-1].rstrip().endswith("%"):
            percent = self.number(cell[:-1], usual_mark)
            return None if percent is None else float(Decimal(repr(percent)) / 100)
        if INTEGER.fullmatch(cell := _bare(cell)):
            return int(cell)
        marks = _marks(cell)
        if not marks:
            return None
        mark = marks[0] if len(marks) == 1 else self.mark or usual_mark
        if mark is None and not {*cell}.isdisjoint(".,"):
            raise InputError(
                f"{cell} is a decimal or has thousands; give --decimal . or --decimal ,"
            )
        return float(cell.translate(GROUP_MARKS[mark or "."]))

    def value(self, cell: str, usual_mark: str | None) -> Scalar:
        """What the cell would be in JSON."""
        if (number := self.number(cell, usual_mark)) is not None:
            return number
        if len(cell) <= 5:
            return WORDS.get(cell.lower(), cell)
        try:
            return self.time(cell) if len(cell) < 50 else cell
        except InputError:  # as an attribute, any one spelling will do
            return cell

    def time(self, cell: str) -> str:
        """The cell in ISO 8601 if it is a date, else as it is."""
        found = next(filter(None, (pattern.fullmatch(cell) for pattern in DATES)), None)
        if found is None:
            return cell
        parts = found.groupdict()
        if "a" in parts:
            order = self.order or _evident_order(found)
            if order is None and int(found["a"]) != int(found["b"]):
                raise InputError(
                    f"{cell} is day first or month first; give --date-order dmy or mdy"
                )
            parts["day"], parts["month"] = found.group(*("ba" if order == "mdy" else "ab"))
        try:
            month = parts["month"].lower()
            year = int(parts["year"]) + (2000 if len(parts["year"]) == 2 else 0)
            day = date(
                year, int(month) if month.isdigit() else MONTHS.index(month) + 1, int(parts["day"])
            )
        except ValueError:
            return cell
        if not found["hour"]:
            return day.isoformat()
        hour = int(found["hour"])
        if found["half"]:
            hour = hour % 12 + 12 * (found["half"].upper() == "PM")
        zone = found["zone"].strip()
        return f"{day} {hour:02}{found['rest']} {zone}".strip()


def _bare(cell: str) -> str:
    cell = (cell if cell.isascii() else cell.translate(FULL_WIDTH)).strip(CURRENCIES)
    return f"-{cell[1:].lstrip(CURRENCIES)}" if cell.startswith("-") else cell


def _marks(cell: str) -> list[str]:
    """The decimal marks under which the cell is a number."""
    return [mark for mark, pattern in DECIMALS.items() if pattern.fullmatch(cell)]


def _evident_order(found: re.Match[str]) -> DateOrder | None:
    if int(found["a"]) > 12 or found["mark"] == ".":
        return "dmy"
    return "mdy" if int(found["b"]) > 12 else None


def usual_mark(columns: Sequence[Column], delimiter: str) -> str | None:
    """The decimal mark of a column that shows none: that of the other columns, if they agree."""
    shown = {column.mark for column in columns if column.mark}
    if len(shown) == 1:
        return shown.pop()
    return None if delimiter == ";" or shown else "."
