"""A batch of plain unlabelled records, parsed a column at a time.

Most traffic needs no mapping, flattening or cleaning. Checking that for a whole batch takes a few
calls that loop in C, and halves the cost of parsing. Any other batch is left to the `Parser`.
"""

from contextlib import suppress
from datetime import datetime
from itertools import chain, filterfalse, repeat
from operator import attrgetter
from typing import Any

from metasift.config.settings import Settings
from metasift.messages.batch import Messages
from metasift.messages.times import parse_time


def plain_messages(
    records: list[dict[Any, Any]], settings: Settings, decoded: bool
) -> Messages | None:
    """The messages that the Parser would make of these, or None if any needs its attention.

    Records just `decoded` from JSON within the size limit need fewer checks, and are used up.
    """
    fields, limits = settings.fields, settings.limits
    attributes = records if decoded else list(map(dict.copy, records))
    ids, texts = _take(attributes, fields.id, ""), _take(attributes, fields.text[0], "")
    times = _take(attributes, fields.ts, None)
    values = list(chain.from_iterable(map(dict.values, attributes)))
    kinds = set(map(type, values))
    if not kinds <= {str, int, float, bool} or "" in values:
        return None
    if kinds - {str} and not all(-9e18 < v < 9e18 for v in values if type(v) is not str):
        return None  # NaN, or too large
    if ids and type(ids[0]) is int and set(map(type, ids)) == {int}:
        ids = list(map(str, ids))
    if not {*map(type, ids), *map(type, texts)} <= {str}:
        return None
    if max(map(len, ids), default=0) > limits.name_length:
        return None
    if not decoded and not _are_clean(ids, texts, attributes, values, limits.message_bytes):
        return None
    if len(values) > limits.fields and max(map(len, attributes)) > limits.fields:
        return None
    return Messages(ids, texts, attributes, _seconds(times))


def _are_clean(
    ids: list[str], texts: list[str], attributes: list[Any], values: list[Any], longest: int
) -> bool:
    names = set(chain.from_iterable(attributes))
    if not set(map(type, names)) <= {str} or max(map(len, texts), default=0) > longest:
        return False
    words = (value for value in values if type(value) is str)
    try:
        for text in filterfalse(str.isascii, chain(ids, texts, names, words)):
            text.encode()
    except UnicodeEncodeError:
        return False
    return True


def _take(records: list[dict[Any, Any]], name: str, missing: Any) -> list[Any]:
    return list(map(dict.pop, records, repeat(name), repeat(missing)))


def _seconds(times: list[Any]) -> list[float | None]:
    if times.count(None) == len(times):
        return times
    with suppress(ValueError, TypeError):
        moments = list(map(datetime.fromisoformat, times))
        if all(map(attrgetter("tzinfo"), moments)):
            return list(map(datetime.timestamp, moments))
    return list(map(parse_time, times))
