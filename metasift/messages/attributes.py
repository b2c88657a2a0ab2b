"""The attributes of a batch of messages, as flat arrays."""

import math
import sys
from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import lru_cache
from itertools import accumulate, chain, count
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from metasift.messages.batch import from_json
from metasift.messages.hashing import hash_texts
from metasift.messages.types import Scalar, Value
from metasift.messages.words import normalize

LIST_ITEMS = 64  # later items of a list are not read

T = TypeVar("T")


class Attributes(NamedTuple):
    """One entry for each attribute of each message; a list has one for each distinct item."""

    starts: NDArray[np.int64]  # row `i` has entries starts[i] to starts[i + 1]
    names: NDArray[np.uint64]  # `hash_texts` of the case-folded name
    values: NDArray[np.uint64]  # a hash of the case-folded value alone
    numbers: NDArray[np.float64]  # the value if it is a number, else NaN


@lru_cache(maxsize=4096)
def name_hash(name: str) -> int:
    return int(hash_texts([name.casefold()])[0])


def _items(value: list[Scalar]) -> Collection[Scalar]:
    return dict.fromkeys(value[:LIST_ITEMS])


def entries(attributes: dict[str, Value]) -> list[tuple[str, Scalar]]:
    """The (name, value) behind each entry of one message, in order."""
    return [
        (name, item)
        for name, value in attributes.items()
        for item in (_items(value) if isinstance(value, list) else (value,))
    ]


def spelling(value: Scalar) -> str:
    """A value as text, so that 3, 3.0 and "3" are one category, and so are true and "true"."""
    if isinstance(value, str):
        return value
    return str(int(value) if type(value) is float and value.is_integer() else value).lower()


def magnitude(value: Scalar | None) -> float:
    if isinstance(value, str | bool | None) or not abs(value) <= sys.float_info.max:
        return math.nan
    return value


def read_attributes(written: list[str]) -> Attributes:
    """From each row's attributes in JSON. Rows that are equal are read once."""
    texts, originals = _numbered(written)
    distinct = _read(from_json(texts))
    if len(texts) == len(written):
        return distinct
    firsts = distinct.starts[originals]
    sizes, starts = distinct.starts[1:][originals] - firsts, np.zeros(len(written) + 1, np.int64)
    sizes.cumsum(out=starts[1:])
    at = np.arange(starts[-1]) + (firsts - starts[:-1]).repeat(sizes)
    return Attributes(starts, distinct.names[at], distinct.values[at], distinct.numbers[at])


def _read(rows: Sequence[dict[str, Value]]) -> Attributes:
    values: list[Any] = list(chain.from_iterable(map(dict.values, rows)))
    names = np.fromiter(map(name_hash, chain.from_iterable(rows)), np.uint64, len(values))
    starts = np.fromiter(accumulate(map(len, rows), initial=0), np.int64, len(rows) + 1)
    if list in (types := set(map(type, values))):
        groups = [_items(value) if type(value) is list else (value,) for value in values]
        ends = np.fromiter(accumulate(map(len, groups), initial=0), np.int64, len(groups) + 1)
        values = list(chain.from_iterable(groups))
        starts, names, types = ends[starts], names.repeat(np.diff(ends)), set(map(type, values))
    if bool in types:  # as a key, True would pass for 1
        values = [spelling(value) if type(value) is bool else value for value in values]
    distinct, at = _numbered(values)
    texts, numbers = distinct, np.full(len(distinct), np.nan)
    if types - {str, bool}:
        texts = [value if type(value) is str else spelling(value) for value in distinct]
        numbers[:] = [math.nan if type(value) is str else magnitude(value) for value in distinct]
    hashes = hash_texts(list(map(normalize, map(str.casefold, texts))))
    return Attributes(starts, names, hashes[at], numbers[at])


def _numbered(values: list[T]) -> tuple[list[T], NDArray[np.int64]]:
    """The distinct values, and the place of each value among them."""
    places: defaultdict[T, int] = defaultdict(count().__next__)
    at = np.fromiter(map(places.__getitem__, values), np.int64, len(values))
    return list(places), at
