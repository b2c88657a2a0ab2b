"""The time of a message, from the spellings that leave no doubt."""

import math
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

# Epoch times past this (the year 5138) are in milliseconds, or finer still.
LATEST = 1e11


def parse_time(value: object) -> float | None:
    """Seconds since 1970 from ISO 8601, a mail date or an epoch number; UTC if no zone is given.

    Anything else counts as missing.
    """
    if isinstance(value, str):
        try:
            value = datetime.fromisoformat(value)
            if value.tzinfo:
                return value.timestamp()
        except ValueError:
            value = _other_spelling(str(value))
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
    for parse in (float, parsedate_to_datetime, datetime.fromisoformat):
        try:
            return parse(text.strip().upper())
        except (ValueError, OverflowError):
            continue
    return None
