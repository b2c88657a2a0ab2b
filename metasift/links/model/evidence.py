"""Candidates for the next page, and what speaks for each, as (candidate, column, value) entries."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from metasift.jit import inner
from metasift.links.model import tables
from metasift.links.model.memory import (
    FAME_SPAN,
    FIELDS,
    HEAT_SPAN,
    NO_PAGE,
    TRAIL,
    VISITS,
    Memory,
    page_id,
)
from metasift.links.model.tables import key_of
from metasift.links.visit import MOST_CANDIDATES
from metasift.metanet.stream.table import Table, back_off, find

FEW = 24  # general rows fill the candidates up to this many; more would only blur the blend

# The rows that the path selects: their kind, how many pages back the page that selects them is,
# and up to how many candidates they may bring the total.
PATH_ROWS = np.array(
    [
        (tables.AFTER, 0, MOST_CANDIDATES),
        (tables.LATELY_AFTER, 0, MOST_CANDIDATES),
        (tables.AFTER_PAIR, 0, MOST_CANDIDATES),
        (tables.AFTER, 1, FEW),
        (tables.BEFORE, 0, 32),
        (tables.TWO_AFTER, 1, 0),
        (tables.AFTER, 2, 0),
    ]
)
# Columns: one for each of those rows,
NEXT, NEXT_LATELY, NEXT_OF_PAIR = range(3)
# the candidate itself and its place in the session,
LINKED, POPULAR, FAMED, CURRENT, PREVIOUS, PARENT, VISITED, RECENCY, FOLLOWED = range(7, 16)
# and these for each field, from FIRST_FIELD + field * PER_FIELD.
IN_CONTEXT, NEXT_IN_CONTEXT, NAMED, LEADS_TO_NAMED, NEXT_OF_NAMED, ALIKE, ALIKE_TRAIL = range(7)
FIRST_FIELD, PER_FIELD = 16, 7
COLUMNS = FIRST_FIELD + FIELDS * PER_FIELD

ENTRY = np.dtype([("candidate", "u2"), ("column", "u2"), ("value", "f4")])
PAGES, ENTRIES, LIMIT = range(3)
RECENT = 6  # pages before this one, with which candidates are compared
THIN = 100.0  # clicks from a page, below which pages like it are consulted too


class Evidence(NamedTuple):
    pages: NDArray[np.int64]  # the candidates' ids
    places: NDArray[np.int64]  # per slot of a page: its place among the candidates, plus one
    entries: NDArray[Any]
    sizes: NDArray[np.int64]  # how many PAGES and ENTRIES there are, and the LIMIT on pages
    recent: NDArray[np.int64]  # room for one field's values on the RECENT pages


def blank_evidence(page_slots: int) -> Evidence:
    return Evidence(
        np.zeros(MOST_CANDIDATES, np.int64),
        np.zeros(page_slots, np.int64),
        np.zeros(MOST_CANDIDATES * COLUMNS + 1, ENTRY),
        np.zeros(3, np.int64),
        np.zeros(RECENT, np.int64),
    )


@inner
def reset(evidence: Evidence) -> None:
    for place in range(evidence.sizes[PAGES]):
        evidence.places[evidence.pages[place] & (len(evidence.places) - 1)] = 0
    evidence.sizes[PAGES] = evidence.sizes[ENTRIES] = 0
    evidence.sizes[LIMIT] = MOST_CANDIDATES


@inner
def place_of(evidence: Evidence, pages: NDArray[Any], page: int, room: int) -> int:
    """A page's place, or -1. It becomes a candidate if there are fewer than `room`."""
    slot, size = np.uint64(page & (len(pages) - 1)), evidence.sizes[PAGES]
    place = int(evidence.places[slot]) - 1
    if (size >= min(room, evidence.sizes[LIMIT])) | (place >= 0):
        return place if pages[slot]["id"] == page else -1
    if pages[slot]["id"] != page:
        return -1
    evidence.pages[size], evidence.places[slot] = page, size + 1
    evidence.sizes[PAGES] = size + 1
    return int(size)


@inner
def note(evidence: Evidence, place: int, column: int, value: float) -> None:
    """Add an entry, unless the place is -1."""
    entry = evidence.entries[np.uint64(evidence.sizes[ENTRIES])]
    entry["candidate"], entry["column"], entry["value"] = place, column, value
    evidence.sizes[ENTRIES] += place >= 0


@inner
def read_row(
    evidence: Evidence, pages: NDArray[Any], table: Table, key: np.uint32, column: int, room: int
) -> None:
    """Give each page in a row (1 + n + 50 P)^(1/4) - 1, from its count n and its chance P.

    A row that is missing says nothing, so the blend backs off to the more general ones.
    """
    row, one = table.slots[find(table, key)], np.float32(1)
    gain = np.float32(1.0 + 50.0 * back_off(1.0, row["total"], 0.0, 3.0))
    entries, used = evidence.entries, np.uint64(evidence.sizes[ENTRIES])
    for cell in table.cells[row["start"] : row["start"] + row["size"]]:
        place, entry = place_of(evidence, pages, cell["item"] + 0, room), entries[used]
        entry["candidate"], entry["column"] = place, column
        entry["value"] = math.sqrt(math.sqrt(one + cell["count"] * gain)) - one
        used += np.uint64(place >= 0)  # quicker than a branch that cannot be foreseen
    evidence.sizes[ENTRIES] = used


@inner
def parent_of(trail: NDArray[np.int64]) -> int:
    """Where the back button leads: the page before the earliest sight of the current one."""
    parent = NO_PAGE
    for back in range(TRAIL - 1):
        if trail[back] == trail[0]:
            parent = int(trail[back + 1])
    return parent


@inner
def read_path(evidence: Evidence, pages: NDArray[Any], table: Table, session: Any) -> None:
    for column in range(len(PATH_ROWS)):
        kind, page = PATH_ROWS[column, 0], session["trail"][PATH_ROWS[column, 1]]
        other = np.uint64(session["trail"][1] + 1 if kind == tables.AFTER_PAIR else 0)
        start = evidence.sizes[ENTRIES]
        read_row(evidence, pages, table, key_of(kind, page, other), column, PATH_ROWS[column, 2])
        for at in range(start, evidence.sizes[ENTRIES] if column == NEXT else 0):
            note(evidence, evidence.entries[at]["candidate"] + 0, LINKED, 1.0)


@inner
def read_trail(evidence: Evidence, pages: NDArray[Any], trail: NDArray[np.int64]) -> None:
    parent, recency = parent_of(trail), 1.0
    for back in range(TRAIL):
        page, repeated, followed = int(trail[back]), False, False
        for other in range(TRAIL):
            if trail[other] == page:
                repeated |= other < back
                followed |= other + 1 < TRAIL and trail[other + 1] == trail[0]
        if page != NO_PAGE and not repeated:
            room = MOST_CANDIDATES if back < 2 or page == parent else 0
            place = place_of(evidence, pages, page, room)
            note(evidence, place, CURRENT if back == 0 else PREVIOUS if back == 1 else VISITED, 1.0)
            note(evidence, place if back else -1, RECENCY, recency)
            note(evidence, place if page == parent else -1, PARENT, 1.0)
            note(evidence, place if followed else -1, FOLLOWED, 1.0)
        recency *= 0.8


@inner
def read_context(evidence: Evidence, memory: Memory, table: Table, session: Any) -> None:
    pages, page, none = memory.pages, int(session["trail"][0]), np.uint64(0)
    is_thin = table.slots[find(table, key_of(tables.AFTER, page, none))]["total"] < THIN
    for field in range(FIELDS):
        value, first = session["values"][field], FIRST_FIELD + field * PER_FIELD
        if value == 0:
            continue
        of_visitor = memory.fields[field]["steadiness"] < tables.STEADY
        if of_visitor:
            key = key_of(tables.AFTER_IN_CONTEXT + field, page, value)
            read_row(evidence, pages, table, key, first + NEXT_IN_CONTEXT, MOST_CANDIDATES)
        if of_visitor or is_thin:
            key = key_of(tables.IN_CONTEXT + field, NO_PAGE, value)
            read_row(evidence, pages, table, key, first + IN_CONTEXT, FEW)
        named = page_id(memory.page_keys, pages, value)
        if named != NO_PAGE:
            note(evidence, place_of(evidence, pages, named, MOST_CANDIDATES), first + NAMED, 1.0)
            key = key_of(tables.BEFORE, named, none)
            read_row(evidence, pages, table, key, first + LEADS_TO_NAMED, FEW)
            key = key_of(tables.AFTER, named, none)
            read_row(evidence, pages, table, key, first + NEXT_OF_NAMED, 0)


@inner
def read_likeness(evidence: Evidence, memory: Memory, session: Any, field: int) -> None:
    """Whether a candidate shares a field's value with this page, and with the pages before."""
    pages, mask = memory.pages, len(memory.pages) - 1
    value, first = np.uint32(session["values"][field]), FIRST_FIELD + field * PER_FIELD
    earlier, values = min(session["steps"], RECENT + 1), evidence.recent
    for back in range(1, RECENT + 1):
        page = pages[session["trail"][back] & mask]
        values[back - 1] = page["values"][field] if back < earlier else 1 << 32
    for place in range(evidence.sizes[PAGES]):
        own, shared = pages[np.uint64(evidence.pages[place] & mask)]["values"][field], 0
        for back in range(RECENT):
            shared += own == values[back]
        note(evidence, place if own == value else -1, first + ALIKE, 1.0)
        note(evidence, place if shared else -1, first + ALIKE_TRAIL, shared * (2.0 / earlier))


@inner
def gather(evidence: Evidence, memory: Memory, table: Table, session: Any) -> None:
    """Add candidates for the session's next page, up to the LIMIT, and their evidence."""
    pages = memory.pages
    read_path(evidence, pages, table, session)
    read_trail(evidence, pages, session["trail"])
    read_context(evidence, memory, table, session)
    row = table.slots[find(table, key_of(tables.ANYWHERE, NO_PAGE, np.uint64(0)))]
    for at in range(row["start"], row["start"] + row["size"] * (evidence.sizes[PAGES] < 12)):
        place_of(evidence, pages, int(table.cells[at]["item"]), MOST_CANDIDATES)
    now = memory.counters[VISITS]
    for place in range(evidence.sizes[PAGES]):
        page = pages[evidence.pages[place] & (len(pages) - 1)]
        note(evidence, place, POPULAR, 0.5 * max(page["heat"] - now / HEAT_SPAN, -1.0) - 0.5)
        note(evidence, place, FAMED, 0.5 * max(page["fame"] - now / FAME_SPAN, -1.0) - 2.0)
    for field in range(FIELDS):
        if session["values"][field] != 0 and memory.fields[field]["steadiness"] >= tables.STEADY:
            read_likeness(evidence, memory, session, field)
