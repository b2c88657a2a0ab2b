"""What is remembered of pages, sessions and fields, in arrays of a fixed size."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from metasift.jit import inner

FIELDS = 16  # used at once
TRAIL = 16  # pages remembered of a session
WAYS = 8  # a key may take any slot of its group
HEAT_SPAN, FAME_SPAN = 3000.0, 100_000.0  # visits, over which a page's counts fade by 1/e
IDLE_FIELD = 10_000  # visits without a field, after which another may take its place
NO_PAGE = -1

Keys = NDArray[np.uint64]

PAGE = np.dtype([("id", "i8"), ("heat", "f8"), ("fame", "f8"), ("values", "u4", FIELDS)])
SESSION = np.dtype(
    [("steps", "i8"), ("changed", "u1", FIELDS), ("trail", "i8", TRAIL), ("values", "u8", FIELDS)]
)
FIELD = np.dtype([("key", "u8"), ("seen", "i8"), ("last", "u8"), ("steadiness", "f8")])


class Memory(NamedTuple):
    """A page's id is its slot, plus the number of slots for each page that held it before.

    Its heat and fame are ln sum exp(t / SPAN) over the times t of its visits. A session's trail
    starts with its latest page. A field's steadiness is how often a page comes with the value it
    had last time: near 1, the field describes the page and not the visitor.
    """

    page_keys: Keys
    pages: NDArray[Any]
    session_keys: Keys
    session_times: NDArray[np.float64]
    sessions: NDArray[Any]
    fields: NDArray[Any]
    counters: NDArray[np.int64]  # by VISITS and CLICKS


VISITS, CLICKS = 0, 1


def blank_memory(pages: int, sessions: int) -> Memory:
    pages, sessions = (1 << (size - 1).bit_length() for size in (pages, sessions))
    return Memory(
        np.zeros(pages, np.uint64),
        np.zeros(pages, PAGE),
        np.zeros(sessions, np.uint64),
        np.zeros(sessions),
        np.zeros(sessions, SESSION),
        np.zeros(FIELDS, FIELD),
        np.zeros(2, np.int64),
    )


@inner
def group_of(keys: Keys, key: np.uint64) -> int:
    return int(np.int64(key & np.uint64(len(keys) - WAYS)))


@inner
def slot_of(keys: Keys, key: np.uint64) -> int:
    """Where a key is held, or -1."""
    start = group_of(keys, key)
    for slot in range(start, start + WAYS):
        if keys[slot] == key:
            return slot
    return -1


@inner
def page_id(keys: Keys, pages: NDArray[Any], key: np.uint64) -> int:
    slot = slot_of(keys, key)
    return NO_PAGE if slot < 0 else int(pages[slot]["id"])


@inner
def admit_page(keys: Keys, pages: NDArray[Any], key: np.uint64, now: int) -> int:
    """Count a visit and return the page's id. A new page replaces its group's least famed."""
    slot, heat, fame = slot_of(keys, key), now / HEAT_SPAN, now / FAME_SPAN
    if slot >= 0:
        page = pages[slot]
        page["fame"] = fame + math.log1p(math.exp(page["fame"] - fame))
        page["heat"] = heat + math.log1p(math.exp(page["heat"] - heat))
        return int(page["id"])
    slot = start = group_of(keys, key)
    for other in range(start, start + WAYS):
        slot = other if pages[other]["fame"] < pages[slot]["fame"] else slot
    page = pages[slot]
    page["id"] = (page["id"] + len(keys)) & 0x7FFFFFFF if keys[slot] else slot
    page["heat"], page["fame"], keys[slot] = heat, fame, key
    for field in range(FIELDS):
        page["values"][field] = 0
    return int(page["id"])


@inner
def admit_session(memory: Memory, key: np.uint64) -> int:
    """The slot of a session. A new one replaces the longest idle of its group."""
    keys, times = memory.session_keys, memory.session_times
    slot = slot_of(keys, key)
    if slot < 0:
        slot = start = group_of(keys, key)
        for other in range(start, start + WAYS):
            slot = other if times[other] < times[slot] else slot
        keys[slot] = key
        memory.sessions[slot]["steps"] = 0
    times[slot] = memory.counters[VISITS]
    return slot


@inner
def field_slot(fields: NDArray[Any], key: np.uint64) -> int:
    for slot in range(FIELDS):
        if fields[slot]["key"] == key:
            return slot
    return -1


@inner
def admit_field(fields: NDArray[Any], key: np.uint64, now: int) -> None:
    """Give a field a slot, if one is free or has long been idle."""
    slot = field_slot(fields, key)
    for other in range(FIELDS if slot < 0 else 0):
        if slot < 0 and (fields[other]["key"] == 0 or now - fields[other]["seen"] > IDLE_FIELD):
            slot = other
            fields[slot]["key"], fields[slot]["steadiness"] = key, 0.5
    if slot >= 0:
        fields[slot]["seen"] = now


@inner
def describe_visit(session: Any, fields: NDArray[Any], names: Keys, values: Keys) -> None:
    for index in range(len(names)):
        slot = field_slot(fields, names[index])
        if slot >= 0:
            session["values"][slot] = values[index]


@inner
def step(session: Any, page: int, fields: NDArray[Any], names: Keys, values: Keys) -> None:
    """Move a session on to a page, which comes with these fields."""
    for back in range(TRAIL - 1, 0, -1):
        session["trail"][back] = session["trail"][back - 1] if back <= session["steps"] else NO_PAGE
    session["trail"][0] = page
    session["steps"] += 1
    for slot in range(FIELDS):
        value = np.uint64(0)
        for index in range(len(names)):
            value = values[index] if names[index] == fields[slot]["key"] else value
        session["changed"][slot] = session["steps"] > 1 and value != session["values"][slot]
        session["values"][slot] = value


@inner
def describe_page(page: Any, session: Any, fields: NDArray[Any]) -> None:
    """Keep the values that a page came with, and note which of them it had last time.

    Only a value unlike the stream's previous one counts, or a field that is mostly the same for
    everyone would seem to describe the page.
    """
    for slot in range(FIELDS):
        field, value, before = (
            fields[slot],
            np.uint32(session["values"][slot]),
            page["values"][slot],
        )
        if value != 0:
            if before != 0 and value != field["last"]:
                field["steadiness"] += 0.03 * ((before == value) - field["steadiness"])
            page["values"][slot] = field["last"] = value
