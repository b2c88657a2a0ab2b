"""A visitor's situation, derived from the request: device, time of day and where they came from."""

import functools
import re
from collections.abc import Collection

from crawlerdetect import CrawlerDetect

from metasift.links.access_log import iso_time
from metasift.links.urls import CLIENT_ADDRESS, host_of, is_private, page_of
from metasift.messages.times import parse_time
from metasift.messages.values import to_scalar

ROBOT = "robot"
DAYTIMES = ("night", "morning", "afternoon", "evening")
AGENT_LENGTH = 300  # the time to match an agent grows with its length

TABLET = re.compile(r"iPad|Tablet|Silk|Android(?!.*Mobi)")
PHONE = re.compile(r"Mobi|iPhone|iPod|Opera Mini")
HOUR = re.compile(r"\d[T ](\d\d):\d\d")
PARAMETERS = re.compile(r"\??[\w.%\[\]-]+=\S*")


@functools.lru_cache(maxsize=16_384)
def device_of(agent: str) -> str:
    """ROBOT, or the kind of device that sends this User-Agent."""
    if CrawlerDetect().is_crawler(agent):
        return ROBOT
    return "tablet" if TABLET.search(agent) else "phone" if PHONE.search(agent) else "desktop"


@functools.lru_cache(maxsize=256)
def moment_of(written: str | float | None) -> tuple[float | None, str | None]:
    """A time, and its quarter of the day on the clock that wrote it. A bare date has none."""
    if isinstance(written, str) and "/" in written:
        written = iso_time(written)
    if (ts := parse_time(written)) is None:
        return None, None
    if isinstance(written, str):
        if hour := HOUR.search(written):
            return ts, DAYTIMES[int(hour[1]) // 6 % 4]
        if ts % 86_400 == 0:
            return ts, None
    return ts, DAYTIMES[int(ts % 86_400 // 21_600) % 4]


def source_of(referrer: str) -> str:
    """The site that sent the visitor; a label such as "newsletter" stays as it is."""
    if referrer in ("", "-"):
        return "direct"
    source = host_of(referrer) or page_of(referrer)
    return "other" if CLIENT_ADDRESS.search(source) or is_private(source) else source[:100]


def value_of(value: object, keep_query: Collection[str]) -> str:
    """A field's value as text, or "" if it is missing, an address, a key or a query string.

    Fractions keep two significant digits, so that close ones share their tables.
    """
    scalar = to_scalar(value)
    if isinstance(scalar, float):
        rounded = scalar if scalar.is_integer() else float(f"{scalar:.2g}")
        return str(rounded).removesuffix(".0")
    if not isinstance(scalar, str):
        return "" if scalar is None else str(scalar).lower()
    text = page_of(scalar.strip(), keep_query)
    technical = text[:1] != "/" and (CLIENT_ADDRESS.search(text) or PARAMETERS.fullmatch(text))
    return "" if technical or is_private(text) else text
