"""Hashes the names and values of attributes straight from the JSON in which they are stored."""

import math
import sys
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from metasift.jit import inlined, lean_kernel, wide
from metasift.messages.hashing import SALT, hash_span

LIST_ITEMS = 64  # later items of a list are not read
QUOTE, BACKSLASH, COLON, LINE_FEED, MINUS, POINT, EXPONENT, ZERO, NINE = map(ord, '"\\:\n-.e09')
LARGEST = sys.float_info.max
MARKS = tuple(map(ord, "{}[],:\n"))


class Attributes(NamedTuple):
    """One entry for each attribute of each message; a list has one for each distinct item."""

    starts: NDArray[np.int64]  # row `i` has entries starts[i] to starts[i + 1]
    names: NDArray[np.uint64]  # as `name_hash`
    values: NDArray[np.uint64]  # a hash of the case-folded value alone
    numbers: NDArray[np.float64]  # the value if it is a number, else NaN


@inlined
def end_of(codes: NDArray[np.uint32], at: int, quoted: bool) -> int:
    """Where the text or number that goes on at `at` ends."""
    while quoted and codes[np.uint64(at)] != QUOTE:
        at += 1 + (codes[np.uint64(at)] == BACKSLASH)
    while not quoted and codes[np.uint64(at)] not in MARKS:
        at += 1
    return at


@inlined
def number_in(codes: NDArray[np.uint32], begin: int, end: int) -> float:
    """To within the last bit or two; NaN for a whole number that no float can hold."""
    digits, decimals, step, at = 0.0, 0, 0, begin + (codes[begin] == MINUS)
    while at < end and codes[at] != EXPONENT:
        if codes[at] == POINT:
            step = 1
        else:
            digits, decimals = 10 * digits + (wide(codes[at]) - ZERO), decimals + step
        at += 1
    if digits > LARGEST:
        return math.nan
    exponent = 0
    for code in codes[at + 1 : end]:
        exponent = 10 * exponent + wide(code) - ZERO if code >= ZERO else 0
    power = float((-exponent if codes[at + 1] == MINUS else exponent) - decimals)
    size = digits / 10.0**-power if power < 0 else min(digits * 10.0**power, LARGEST)
    return float(-size if codes[begin] == MINUS else size)


@lean_kernel
def scan(codes: NDArray[np.uint32], out: Attributes) -> int:
    """Fill in the entries of JSON lines that have no spaces, and return their number."""
    at, row, count, first, items, name = 0, 0, 0, 0, 0, np.uint64(0)
    while at < len(codes):
        code = codes[np.uint64(at)]
        if code in MARKS:
            at, row = at + 1, row + (code == LINE_FEED)
            continue
        quoted = code == QUOTE
        begin, end = at + quoted, end_of(codes, at + quoted, quoted)
        at = end + quoted
        if codes[at] == COLON:
            name, first, items = hash_span(codes, begin, end, SALT), count, 0
            continue
        numeric = not quoted and code <= NINE
        end -= 2 * (numeric and codes[end - 2] == POINT and codes[end - 1] == ZERO)
        value, items = hash_span(codes, begin, end, SALT), items + 1
        fresh = items <= LIST_ITEMS
        for earlier in range(first, count if fresh else first):
            fresh &= out.values[earlier] != value
        out.names[count], out.values[count] = name, value
        out.numbers[count] = number_in(codes, begin, end) if numeric else math.nan
        count += fresh
        out.starts[row + 1] = count
    for row in range(1, len(out.starts)):
        out.starts[row] = max(out.starts[row], out.starts[row - 1])
    return count
