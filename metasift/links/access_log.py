"""Lines of the Common and Combined Log Formats, as the records that a JSON log would hold."""

import re
from typing import Any

from metasift.errors import InputError

QUOTED = r'(?:[^"\\]++|\\.)*+'
LINE = re.compile(
    r"\s*(?:\S+ )??(?P<client>[^\s,]+)(?:, ?[^\s,]+)*"  # a virtual host before, proxies after
    r" \S+ (?:\S+|\"[^\"]*\"|(?<= - )\w[^\[\"]{1,100}?) "  # a user's name may have spaces
    r"\[(?P<day>\d\d?)/(?P<month>[A-Za-z]{3})/(?P<year>\d{4}):(?P<time>[\d:.]+) ?(?P<zone>[^\]]*)\]"
    r' "(?P<request>.*?)" (?P<status>\d{3})(?: \S+|\s*$)'
    rf'(?: "(?P<referrer>{QUOTED})" "(?P<agent>{QUOTED})"'
    r'(?: "(?P<forwarded>[\da-fA-F]*[.:][\da-fA-F]*[.:][\da-fA-F.:]+)[,"])?)?'
)
MONTH_NAMES = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
MONTHS = {name: f"{number:02}" for number, name in enumerate(MONTH_NAMES, 1)}
TIME = re.compile(r"\[?(\d\d?)/([A-Za-z]{3})/(\d{4}):([\d:.]+) ?([+-]\d{4})?")


def request_record(line: str) -> dict[str, Any]:
    found = LINE.match(line)
    if found is None:
        raise InputError("not a line of the Common or Combined Log Format")
    client, day, month, year, time, zone, request, status, referrer, agent, forwarded = (
        found.groups()
    )
    record = {
        "remote_addr": forwarded or client,
        "ts": _iso(day, month, year, time, zone),
        "request": request or "-",
        "status": int(status),
    }
    return record if agent is None else {**record, "referrer": referrer, "user_agent": agent}


def iso_time(written: str) -> str:
    """A log's 01/Aug/1995:02:00:00 -0400 in ISO 8601; any other text as it is."""
    found = TIME.match(written)
    return _iso(*found.groups("")) if found else written


def _iso(day: str, month: str, year: str, time: str, zone: str) -> str:
    return f"{year}-{MONTHS.get(month.lower())}-{day:0>2}T{time}{zone}"
