"""The C level: tables of where visitors went, selected by the page, the path and the context."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from metasift.jit import inner
from metasift.links.model.memory import FIELDS, NO_PAGE
from metasift.messages.hashing import mix
from metasift.metanet.stream.table import Table, add, find

# Kinds of row. Each counts the pages that:
AFTER = 0  # followed a page
LATELY_AFTER = 1  # the same, but forgetting quickly
AFTER_PAIR = 2  # followed two pages
TWO_AFTER = 3  # came two clicks after a page
BEFORE = 4  # led to a page
ANYWHERE = 5  # were visited at all
IN_CONTEXT = 6  # were clicked under a field's value; one kind for each field
AFTER_IN_CONTEXT = IN_CONTEXT + FIELDS  # followed a page under a field's value

WIDE, NARROW = 64, 16  # pages in a row
LONG, SHORT = 2000.0, 24.0  # a row's total, at which its counts are halved
STEADY = 0.9


@inner
def key_of(kind: int, page: int, other: np.uint64) -> np.uint32:
    return np.uint32(mix(np.uint64(kind << 32 | page + 1), other))


@inner
def count(table: Table, key: np.uint32, page: int, widest: int, span: float) -> None:
    """Add one. Halving a row whose total has passed `span` lets it follow changes in taste."""
    add(table, key, page, 1.0, widest)
    row = table.slots[find(table, key)]
    if row["total"] > span:
        row["total"] *= 0.5
        for at in range(row["start"], row["start"] + row["size"]):
            table.cells[at]["count"] *= 0.5


@inner
def count_click(table: Table, fields: NDArray[Any], session: Any, target: int) -> None:
    """The session went on from its latest page to `target`."""
    page, previous, none = int(session["trail"][0]), int(session["trail"][1]), np.uint64(0)
    count(table, key_of(AFTER, page, none), target, WIDE, LONG)
    count(table, key_of(LATELY_AFTER, page, none), target, 8, SHORT)
    count(table, key_of(AFTER_PAIR, page, np.uint64(previous + 1)), target, NARROW, LONG / 4)
    count(table, key_of(BEFORE, target, none), page, 2 * NARROW, LONG)
    if previous != NO_PAGE:
        count(table, key_of(TWO_AFTER, previous, none), target, NARROW, LONG)
    for field in range(FIELDS):
        value = session["values"][field]
        if value != 0:
            count(table, key_of(IN_CONTEXT + field, NO_PAGE, value), target, WIDE, LONG)
            if fields[field]["steadiness"] < STEADY:
                key = key_of(AFTER_IN_CONTEXT + field, page, value)
                count(table, key, target, NARROW, LONG / 4)
