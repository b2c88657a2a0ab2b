"""A trace: the evidence behind one decision, small enough to store with every message.

It is a row of int16. After a header come the leading alternatives, each with a hash of its
class's name, its log probability, and what every column said for it less what it said for the
first. The classes beyond the leading ones are pooled into one last alternative with hash 0.
It is stored without its trailing zeros.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from metasift.jit import inlined, inner, wide
from metasift.messages.hashing import UNSALTED, hash_texts
from metasift.metanet.stream.blend import Vector

Trace: TypeAlias = NDArray[np.signedinteger[Any]]

SOURCES = ("relevance", "tables", "recent labels", "precedents", "rules", "attributes", "meaning")
LAYOUT, COLUMNS, COUNT, REGIME, OFFSET, SHARES = range(6)
HEADER = SHARES + len(SOURCES)
NAME, LOG_CHANCE, ENTRY = 0, 2, 3  # within an alternative; a name takes two numbers
LEADING = 4
UNIT, LOG_UNIT = 256.0, 2048.0  # steps to the nat


class Decided(NamedTuple):
    """What a trace says about its decision."""

    probabilities: dict[str, float]
    shares: dict[str, float]  # each source's part of the log-odds of the best class over the next
    regime: int


def class_hashes(classes: Sequence[str]) -> NDArray[np.int32]:
    """Odd, and distinct: of two classes with one hash, the later takes the next that is free."""
    taken: dict[int, None] = {}
    for hashed in (hash_texts(classes, UNSALTED) >> np.uint64(34) | np.uint64(1)).tolist():
        while hashed in taken:
            hashed = (hashed + 2) % 2**30
        taken[hashed] = None
    return np.array(list(taken), np.int32)


@inner
def trace_size(alternatives: int, columns: int) -> int:
    return HEADER + ENTRY * alternatives + columns * max(0, alternatives - 1)


@inlined
def fixed(value: float, unit: float) -> int:
    return int(min(max(value * unit + 32768.5, 1.0), 65535.0)) - 32768


@inner
def name_at(trace: Trace, alternative: int) -> int:
    at = HEADER + ENTRY * alternative + NAME
    return int(trace[at]) << 15 | int(trace[at + 1])


@inner
def chance_at(trace: Trace, alternative: int) -> float:
    return math.exp(trace[HEADER + ENTRY * alternative + LOG_CHANCE] / LOG_UNIT)


@inlined
def write_alternative(trace: Trace, alternative: int, name: int, chance: float) -> None:
    at = HEADER + ENTRY * alternative
    trace[at + NAME], trace[at + NAME + 1] = name >> 15, name & 0x7FFF
    trace[at + LOG_CHANCE] = min(-1, fixed(math.log(chance), LOG_UNIT))


@inlined
def gaps_start(trace: Trace, alternative: int) -> int:
    """Where the columns of an alternative after the first begin."""
    return HEADER + ENTRY * wide(trace[COUNT]) + (alternative - 1) * wide(trace[COLUMNS])


@inner
def read_gaps(trace: Trace, gaps: Vector) -> None:
    """Fill (alternatives, columns). Columns that the trace lacks say nothing."""
    stored = wide(trace[COLUMNS])
    for alternative in range(trace[COUNT]):
        start = gaps_start(trace, alternative)
        for column in range(gaps.shape[1]):
            known = alternative > 0 and column < min(stored, len(trace) - start)
            gaps[alternative, column] = trace[start + column] / UNIT if known else 0.0


@inner
def is_sound(trace: Trace) -> bool:
    """Traces come from stores and other replicas, so their sizes are checked before use."""
    if len(trace) < HEADER or not 0 < trace[COUNT] <= LEADING + 1 or trace[COLUMNS] < 0:
        return False
    return HEADER + ENTRY * int(trace[COUNT]) <= len(trace)


@inner
def alternative_of(trace: Trace, name: int) -> int:
    """Where a class is in a trace: by itself, else among the pooled ones, else -1."""
    for alternative in range(trace[COUNT]):
        if name_at(trace, alternative) == name or name_at(trace, alternative) == 0:
            return alternative
    return -1


def read_trace(raw: bytes, classes: Sequence[str]) -> Decided | None:
    """Classes that have since been renamed or dropped are left out."""
    trace = np.frombuffer(raw + bytes(len(raw) % 2), np.int16).astype(np.int64)
    if not is_sound(trace):
        return None
    names = dict(zip(class_hashes(classes).tolist(), classes, strict=True))
    chances = {
        names[name]: round(chance_at(trace, alternative), 4)
        for alternative in range(trace[COUNT])
        if (name := name_at(trace, alternative)) in names
    }
    shares = dict(zip(SOURCES, (trace[SHARES:HEADER] / UNIT).round(3).tolist(), strict=True))
    return Decided(chances, shares, int(trace[REGIME]))
