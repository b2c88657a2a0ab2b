"""The attributes of a batch of messages, as flat arrays."""

import math
import sys
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate, chain, count
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from metasift.messages.batch import from_json
from metasift.messages.hashing import hash_texts
from metasift.messages.types import Scalar, Value
from metasift.messages.words import normalize

LIST_ITEMS = 64  # later items of a list are not read


class Attributes(NamedTuple):
    """One entry for each attribute of each message; a list has one for each distinct item."""

    starts: NDArray[np.int64]  # row `i` has entries starts[i] to starts[i + 1]
    names: NDArray[np.uint64]  # `hash_texts` of the case-folded name
    values: NDArray[np.uint64]  # a hash of the case-folded value alone
    numbers: NDArray[np.float64]  # the value if it is a number, else NaN


@lru_cache(maxsize=4096)
def name_hash(name: str) -> int:
    return int(hash_texts([name.casefold()])[0])


def entries(attributes: dict[str, Value]) -> list[tuple[str, Scalar]]:
    """The (name, value) behind each entry of one message, in order."""
    return [
        (name, item)
        for name, value in attributes.items()
        for item in (dict.fromkeys(value[:LIST_ITEMS]) if isinstance(value, list) else (value,))
    ]


def spelling(value: Scalar) -> str:
    """A value as text, so that 3, 3.0 and "3" are one category, and so are true and "true"."""
    if isinstance(value, str):
        return value
    return str(value).lower().removesuffix(".0")


def magnitude(value: Scalar | None) -> float:
    if isinstance(value, str | bool | None) or not abs(value) <= sys.float_info.max:
        return math.nan
    return value


def read_attributes(written: list[str]) -> Attributes:
    """From each row's attributes in JSON. Rows that are equal are read once."""
    numbers = dict(zip(dict.fromkeys(written), count()))
    distinct = _read(from_json(numbers))
    if len(numbers) == len(written):
        return distinct
    originals = np.fromiter(map(numbers.__getitem__, written), np.int64, len(written))
    firsts = distinct.starts[originals]
    sizes, starts = distinct.starts[1:][originals] - firsts, np.zeros(len(written) + 1, np.int64)
    sizes.cumsum(out=starts[1:])
    at = np.arange(starts[-1]) + (firsts - starts[:-1]).repeat(sizes)
    return Attributes(starts, distinct.names[at], distinct.values[at], distinct.numbers[at])


def _read(rows: Sequence[dict[str, Value]]) -> Attributes:
    names = list(chain.from_iterable(rows))
    values = cast(list[Scalar], list(chain.from_iterable(map(dict.values, rows))))
    counts, types = map(len, rows), set(map(type, values))
    if list in types:
        listed = list(map(entries, rows))
        names = [name for name, _ in chain.from_iterable(listed)]
        values = [value for _, value in chain.from_iterable(listed)]
        counts = map(len, listed)
    if types <= {str}:
        texts, numbers = cast(list[str], values), np.full(len(values), np.nan)
    else:
        texts = list(map(spelling, values))
        numbers = np.fromiter(map(magnitude, values), np.float64, len(values))
    distinct = list(dict.fromkeys(texts))
    folded = hash_texts(list(map(normalize, map(str.casefold, distinct)))).tolist()
    by_text = dict(zip(distinct, folded, strict=True))
    hashes = np.fromiter(map(by_text.__getitem__, texts), np.uint64, len(texts))
    codes = np.fromiter(map(name_hash, names), np.uint64, len(names))
    starts = np.fromiter(accumulate(counts, initial=0), np.int64, len(rows) + 1)
    return Attributes(starts, codes, hashes, numbers)
