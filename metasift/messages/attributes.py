"""The attributes of a batch of messages, as flat arrays."""

from collections import defaultdict
from collections.abc import Collection
from functools import lru_cache
from itertools import count

import numpy as np

from metasift.messages.batch import encode_json
from metasift.messages.entries import LIST_ITEMS, Attributes, scan
from metasift.messages.hashing import code_points, hash_texts
from metasift.messages.types import Scalar, Value
from metasift.messages.unicode import normalize


def _folded(text: str) -> str:
    return normalize(text.casefold())


def _as_scanned(value: Scalar) -> str:
    """The characters of a name or a value that `scan` hashes."""
    text = _folded(encode_json(value).decode())
    return text[1:-1] if isinstance(value, str) else text.removesuffix(".0")


@lru_cache(maxsize=4096)
def name_hash(name: str) -> int:
    return int(hash_texts([_as_scanned(name)])[0])


def _items(value: list[Scalar]) -> Collection[Scalar]:
    items: dict[str, Scalar] = {}
    for item in value[:LIST_ITEMS]:
        items.setdefault(_as_scanned(item), item)
    return items.values()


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


def read_attributes(written: list[str]) -> Attributes:
    """From each row's attributes in JSON. Rows that are equal are read once."""
    places: defaultdict[str, int] = defaultdict(count().__next__)
    originals = np.fromiter(map(places.__getitem__, written), np.int64, len(written))
    distinct = _read(places)
    if len(places) == len(written):
        return distinct
    firsts = distinct.starts[originals]
    sizes, starts = distinct.starts[1:][originals] - firsts, np.zeros(len(written) + 1, np.int64)
    sizes.cumsum(out=starts[1:])
    at = np.arange(starts[-1]) + (firsts - starts[:-1]).repeat(sizes)
    return Attributes(starts, distinct.names[at], distinct.values[at], distinct.numbers[at])


def _read(rows: Collection[str]) -> Attributes:
    codes, _ = code_points(["\n".join(map(_folded, rows)) + "\n"])
    room, starts = len(codes) // 2, np.zeros(len(rows) + 1, np.int64)
    names, values, numbers = np.empty(room, np.uint64), np.empty(room, np.uint64), np.empty(room)
    used = scan(codes, Attributes(starts, names, values, numbers))
    return Attributes(starts, names[:used], values[:used], numbers[:used])
