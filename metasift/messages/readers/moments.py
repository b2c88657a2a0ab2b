"""The time column, in the spellings that only a column known to hold times can be read in."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import filterfalse

from metasift.config.reading import Reading
from metasift.messages.readers.cells import Column
from metasift.messages.times import ISO_TIME, parse_time, plain_offset
from metasift.messages.types import Scalar

ISO = re.compile(ISO_TIME, re.ASCII)
SERIAL = re.compile(r"\d{5}(?:[.,]\d+)?", re.ASCII)
SERIAL_START = datetime(1899, 12, 30)
SERIAL_DAYS = range(32874, 54789)  # the years 1990 to 2049
COMPACT = re.compile(r"((?:19|20)\d\d)(0[1-9]|1[0-2])([0-3]\d)(\d{4}|\d{6})?", re.ASCII)
DASHED = re.compile(r"\A(\d{4})-(\d\d?)-", re.ASCII)
SHORT_YEAR = re.compile(r"\A(\d\d?([./ -])(?:\d\d?|[a-z]{3})\2)(\d\d)\b", re.ASCII | re.I)
GAP = re.compile(" at | @ |[\xa0\u202f]")
DOTTED_HALF = re.compile(r"([ap])\. ?m\.", re.I)
HOURS = {"UTC": 0, "GMT": 0, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9}
HOURS |= {"EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
ZONE = re.compile(rf" ({'|'.join(HOURS)})\Z")


def is_serial(cell: str) -> bool:
    """Whether this is a date as a spreadsheet counts it, in days."""
    return bool(SERIAL.fullmatch(cell)) and int(cell[:5]) in SERIAL_DAYS


def _tidied(cell: str) -> str:
    """With the century, and with plain spaces between the day, the time and AM or PM."""
    cell = DOTTED_HALF.sub(r"\1M", GAP.sub(" ", cell))
    return SHORT_YEAR.sub(r"\g<1>20\3", cell)


class TimeColumn(Column):
    """Its first cell says what numbers mean, since seconds counted from zero pass through all."""

    def __init__(self, reading: Reading) -> None:
        super().__init__(reading)
        self._first = ""

    def study(self, cells: Sequence[str]) -> None:
        odd = list(filterfalse(ISO.fullmatch, filter(None, cells)))
        self._first, self.is_plain = self._first or next(filter(None, cells), ""), not odd
        super().study(list(map(_tidied, odd)))

    def value(self, cell: str, usual_mark: str | None) -> Scalar:
        moment = self.moment(cell)
        return moment if ISO.fullmatch(moment) else super().value(moment, usual_mark)

    def moment(self, cell: str) -> str:
        """The cell in ISO 8601 if it is a date, else as it is."""
        self._first = self._first or cell
        if ISO.fullmatch(cell):
            return cell
        if SERIAL.fullmatch(cell) and is_serial(self._first):
            seconds = round(float(cell.replace(",", ".")) * 86400)
            return (SERIAL_START + timedelta(seconds=seconds)).isoformat()
        if (found := COMPACT.fullmatch(cell)) and COMPACT.fullmatch(self._first):
            return found.expand(r"\1-\2-\3 \4").strip()
        if DASHED.match(cell) and parse_time(cell) is not None:
            return cell
        spelled = plain_offset(_tidied(DASHED.sub(r"\1/\2/", cell)))
        return self.time(ZONE.sub(lambda zone: f" {HOURS[zone[1]]:+03}00", spelled))
