"""A batch of plain unlabelled records, parsed a column at a time.

Most ids and texts need no cleaning. Checking that for a whole batch takes a few calls that
loop in C, and halves the cost of parsing. Any other batch is left to the `Parser`.
"""

from collections.abc import Callable, Collection
from contextlib import suppress
from itertools import chain, filterfalse, repeat
from typing import Any, TypeAlias

from metasift.config.settings import Settings
from metasift.errors import InputError
from metasift.messages.batch import Messages, to_json
from metasift.messages.times import parse_times
from metasift.messages.types import Value

Fields: TypeAlias = dict[Any, Any]
Flattener: TypeAlias = Callable[[Fields], dict[str, Value]]


def plain_messages(
    records: list[Fields], settings: Settings, flattened: Flattener, decoded: bool
) -> Messages | None:
    """The messages that the Parser would make of these, or None if any needs its attention.

    Records just `decoded` from JSON within the size limit need fewer checks, and are used up.
    """
    fields, limits = settings.fields, settings.limits
    rest = records if decoded else list(map(dict.copy, records))
    ids, times = _take(rest, fields.id, ""), _take(rest, fields.ts, None)
    parts = [_take(rest, name, "") for name in fields.text]
    for name in set(chain.from_iterable(rest)) if (prefixes := fields.ignored_prefixes) else ():
        if f"{name}.".startswith(prefixes):
            _take(rest, name, None)
    if ids and type(ids[0]) is int and set(map(type, ids)) == {int}:
        ids = list(map(str, ids))
    with suppress(InputError, UnicodeEncodeError, TypeError):
        ids, texts, *more = (_texts(column, decoded) for column in (ids, *parts))
        if more:
            texts = ["\n\n".join(filter(None, row)) for row in zip(texts, *more, strict=True)]
        if max(map(len, ids), default=0) > limits.name_length:
            return None
        if not decoded and max(map(len, texts), default=0) > limits.message_bytes:
            return None
        flat = _are_flat(rest[:1] if decoded else rest, limits.fields)
        if not (flat and (decoded or _have_text_names(rest))):
            written = to_json(list(map(flattened, rest)))
        else:
            written = to_json(rest)
            distinct = dict(zip(written, rest, strict=True))  # equal ones are looked at once
            if not decoded or _are_flat(distinct.values(), limits.fields):
                shared = list(distinct)
            else:
                shared = to_json(list(map(flattened, distinct.values())))
            written = list(map(dict(zip(distinct, shared, strict=True)).__getitem__, written))
        return Messages(ids, texts, written, parse_times(times))
    return None


def _texts(column: list[Any], decoded: bool) -> list[str]:
    """Raises TypeError or UnicodeEncodeError unless each value is missing or is sound text."""
    if set(map(type, column)) - {str}:
        column = ["" if value is None else value for value in column]
        if set(map(type, column)) - {str}:
            raise TypeError
    for text in () if decoded else filterfalse(str.isascii, column):
        text.encode()
    return column


def _are_flat(attributes: Collection[Fields], most: int) -> bool:
    values = list(chain.from_iterable(map(dict.values, attributes)))
    kinds = set(map(type, values))
    if not kinds <= {str, int, float, bool} or "" in values:
        return False
    if kinds - {str} and not all(-9e18 < v < 9e18 for v in values if type(v) is not str):
        return False  # NaN, or too large
    return len(values) <= most or max(map(len, attributes)) <= most


def _have_text_names(attributes: list[Fields]) -> bool:
    return set(map(type, chain.from_iterable(attributes))) <= {str}


def _take(records: list[Fields], name: str, missing: Any) -> list[Any]:
    return list(map(dict.pop, records, repeat(name), repeat(missing)))
