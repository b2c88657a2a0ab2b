"""The time of a message, from the spellings that leave no doubt."""

import math
import re
from contextlib import suppress
from datetime import UTC, date, datetime
from decimal import Decimal
from email.utils import parsedate_to_datetime
from typing import Any

import numpy as np

from metasift.messages.values import to_scalar

# Epoch times past this (the year 5138) are in milliseconds, or finer still.
LATEST = 1e11
NUMBER = re.compile(r"-?\d+(?:\.\d*)?(?:E\+?\d+)?", re.ASCII)
COMPACT = re.compile(r"\A((?:19|20)\d\d[01]\d[0-3]\d)(\d{6})?\Z", re.ASCII)
UNIVERSAL = re.compile(r" ?(?:UTC|GMT)\Z")
ISO_TIME = r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?"
ISO_UNIVERSAL = re.compile(
    r"(\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d{1,6})?)(Z|\+00:00)?", re.ASCII
)
TO_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)
HALF = re.compile(r"(?<=\d) ?([AP])M\b")
OFFSET = re.compile(r" ?\(?(?:UTC|GMT| )([+-])(\d\d?):?(\d\d)?(?:\)| \(?[A-Z][A-Za-z ]*\)?)?\Z")


def plain_offset(text: str) -> str:
    """With +0100 for an ending such as GMT+1, (UTC+01:00) or +0100 CET."""
    return OFFSET.sub(lambda zone: f" {zone[1]}{zone[2]:0>2}{zone[3] or '00'}", text)


def parse_time(value: object) -> float | None:
    """Seconds since 1970 from ISO 8601, a mail date or an epoch number; UTC if no zone is given.

    Anything else counts as missing.
    """
    if isinstance(value, str):
        try:  # the usual case first; without the dash, an epoch number could pass for a date
            if value[4:5] == "-" and (moment := datetime.fromisoformat(value)).tzinfo:
                return moment.timestamp()
        except ValueError:
            pass
        value = _other_spelling(value)
    if isinstance(value, datetime):
        try:
            return (value if value.tzinfo else value.replace(tzinfo=UTC)).timestamp()
        except ValueError:  # pandas' NaT is a datetime too
            return None
    if isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e21:
        seconds = float(value)
        while math.fabs(seconds) >= LATEST:
            seconds /= 1000
        return seconds
    if isinstance(value, date | Decimal | np.number | np.datetime64):
        return parse_time(to_scalar(value))
    return None


def parse_times(values: list[Any]) -> list[float | None]:
    """As `parse_time` for each. Universal times that are all laid out alike are read at once."""
    with suppress(ValueError, TypeError):
        if not values or (values[0] is None and values.count(None) == len(values)):
            return values
        if first := ISO_UNIVERSAL.fullmatch(values[0]):
            joined, layout = "\n".join(values).encode() + b"\n", f"{first[0]}\n".encode()
            alike = joined.translate(TO_ZEROS) == layout.translate(TO_ZEROS) * len(values)
            if alike and (first[2] != "+00:00" or joined.count(b"+00:00") == len(values)):
                local = np.ndarray(len(values), f"S{len(first[1])}", joined, 0, len(layout))
                # Not `astype`: on over 500 values, NumPy 2.4 crashes at an impossible date.
                micros = np.array(local.tolist(), "M8[us]").view(np.int64)
                if 0 <= micros.min() <= micros.max() < 2**53:  # so that floats hold them exactly
                    return list((micros / 1e6).tolist())
    return list(map(parse_time, values))


def _other_spelling(text: str) -> datetime | float | None:
    text = plain_offset(text.strip().upper())
    if NUMBER.fullmatch(text) and not COMPACT.fullmatch(text):
        return float(text)
    with suppress(ValueError):
        return datetime.fromisoformat(UNIVERSAL.sub("Z", COMPACT.sub(r"\1T\2", text).rstrip("T")))
    with suppress(ValueError, OverflowError):
        moment = parsedate_to_datetime(HALF.sub("", text))
        half = HALF.search(text)
        return moment.replace(hour=moment.hour % 12 + 12 * (half[1] == "P")) if half else moment
    return None
