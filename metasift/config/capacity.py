"""A limit on a route, written `urgent=200/1h`."""

import re
from dataclasses import dataclass

SECONDS = {"s": 1, "sec": 1, "second": 1, "m": 60, "min": 60, "minute": 60}
SECONDS |= {"h": 3600, "hr": 3600, "hour": 3600, "d": 86400, "day": 86400}
SECONDS |= {"w": 604800, "week": 604800}
FORM = re.compile(r"(.+)=\s*(\d{1,9})\s*/\s*(\d+(?:\.\d+)?)?\s*([a-z]*)\s*", re.IGNORECASE)


@dataclass(frozen=True)
class Limit:
    route: str
    count: int
    seconds: float


def parse_limit(text: str) -> Limit:
    if match := FORM.fullmatch(text):
        route, count, length, unit = match.groups()
        unit = unit.lower()
        if unit not in SECONDS and unit != "ms":
            unit = unit.removesuffix("s")
        if route.strip() and unit in SECONDS and float(length or 1) > 0:
            return Limit(route.strip(), int(count), float(length or 1) * SECONDS[unit])
    raise ValueError(
        f"the capacity {text!r} is not ROUTE=N/PERIOD with a period in s, m, h, d or w,"
        " such as urgent=200/1h"
    )
