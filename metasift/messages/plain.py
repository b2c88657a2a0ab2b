"""A batch of plain unlabelled records, parsed a column at a time.

Most traffic needs no mapping or cleaning. Checking that for a whole batch takes a few calls that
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
    ids, texts = _take(rest, fields.id, ""), _take(rest, fields.text[0], "")
    times = _take(rest, fields.ts, None)
    if ids and type(ids[0]) is int and set(map(type, ids)) == {int}:
        ids = list(map(str, ids))
    if not {*map(type, ids), *map(type, texts)} <= {str}:
        return None
    if max(map(len, ids), default=0) > limits.name_length:
        return None
    if not decoded and max(map(len, texts), default=0) > limits.message_bytes:
        return None
    with suppress(InputError, UnicodeEncodeError, TypeError):
        if not decoded:
            for text in filterfalse(str.isascii, chain(ids, texts)):
                text.encode()
            if not (_are_flat(rest, limits.fields) and _have_text_names(rest)):
                rest = list(map(flattened, rest))
        written = to_json(rest)
        # Equal attributes share one text, and are looked at once.
        distinct = dict(zip(written, rest, strict=True))
        shared = list(distinct)
        if decoded and not _are_flat(distinct.values(), limits.fields):
            shared = to_json(list(map(flattened, distinct.values())))
        by_text = dict(zip(distinct, shared, strict=True))
        return Messages(ids, texts, list(map(by_text.__getitem__, written)), parse_times(times))
    return None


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
