"""The time of a message, from the spellings that leave no doubt."""

import math
import re
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

# Epoch times past this (the year 5138) are in milliseconds, or finer still.
LATEST = 1e11
NUMBER = re.compile(r"-?\d+(?:\.\d*)?(?:E\+?\d+)?", re.ASCII)
COMPACT = re.compile(r"\A((?:19|20)\d\d[01]\d[0-3]\d)(\d{6})?\Z", re.ASCII)
UNIVERSAL = re.compile(r" ?(?:UTC|GMT)\Z")
HALF = re.compile(r"(?<=\d) ?([AP])M\b")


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
    return None


def _other_spelling(text: str) -> datetime | float | None:
    text = text.strip().upper()
    if NUMBER.fullmatch(text) and not COMPACT.fullmatch(text):
        return float(text)
    with suppress(ValueError):
        return datetime.fromisoformat(UNIVERSAL.sub("Z", COMPACT.sub(r"\1T\2", text).rstrip("T")))
    with suppress(ValueError, OverflowError):
        moment = parsedate_to_datetime(HALF.sub("", text))
        half = HALF.search(text)
        return moment.replace(hour=moment.hour % 12 + 12 * (half[1] == "P")) if half else moment
    return None
