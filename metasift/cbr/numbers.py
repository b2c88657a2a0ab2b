"""The numbers of each case, which narrow a search better than their buckets in the index can."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from metasift.cbr.index import Index
from metasift.cbr.multiset import is_number
from metasift.cbr.terms import Terms
from metasift.config.precedents import Precedents
from metasift.messages.attributes import entries
from metasift.messages.types import Message


class Column(NamedTuple):
    """One numeric attribute of a query."""

    name: str
    value: float
    held: NDArray[np.float32]  # by slot; NaN where a case lacks it
    low: float
    high: float


def columns_of(index: Index, query: Terms, message: Message) -> list[Column]:
    """The message's numbers that the index holds for some case. `query` is of this one message."""
    used = np.flatnonzero(index.sizes)
    columns = []
    for (name, _), hashed in zip(entries(message.attributes), query.names, strict=True):
        if not is_number(value := message.attributes[name]):
            continue
        for place in np.flatnonzero(index.names == hashed):
            held = index.numbers[place]
            known = held[used][~np.isnan(held[used])]
            if len(known):
                columns.append(Column(name, value, held, float(known.min()), float(known.max())))
    return columns


def closest(
    columns: list[Column], slots: NDArray[np.int32], settings: Precedents, count: int
) -> list[int]:
    """The `count` slots with the least weighted sum of range-scaled gaps, or of their squares."""
    power = 2 if settings.measure in ("euclidean", "mahalanobis") else 1
    distances = np.zeros(len(slots))
    for name, value, held, low, high in columns:
        gaps = np.abs(held[slots].astype(float) - min(max(value, low), high)) / (high - low or 1)
        distances += settings.weights.get(name, 1) * np.nan_to_num(gaps, nan=1) ** power
    return list(slots[np.argsort(distances, kind="stable")[:count]].tolist())
