"""A table of counts: each hashed key has a short row of the items seen with it."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from metasift.jit import inlined, inner, lean_kernel, wide
from metasift.metanet.stream.lanes import first_match

# A key's row is cells[start : start + size]. A slot of size 0 is free. `form` and `mixed` are for
# the table's owner, and start at zero. With a form from INLINE on, a slot has no cells, and holds
# the owner's data in `size` and in `lead`, which takes the place of `start`.
SLOT = np.dtype(
    {
        "names": ["key", "start", "lead", "size", "form", "mixed", "total"],
        "formats": ["u4", "u4", "f4", "u2", "u1", "i1", "f4"],
        "offsets": [0, 4, 4, 8, 10, 11, 12],
    }
)
INLINE = 128
COUNT_CELL = np.dtype([("item", "i4"), ("count", "f4")])
KEYS, CELLS = 0, 1
BUCKET, LINE = 4, 64  # slots, and bytes, in a line of the processor's cache
AHEAD = 16  # keys whose slots are fetched early, in a pass over many
BLANK = 16  # cells at the start of the arena
WIDEST = 1 << 15  # cells in a row


class Table(NamedTuple):
    """An open-addressed directory of rows, over one arena of cells."""

    slots: NDArray[Any]
    cells: NDArray[Any]  # unused cells are zero, and so are the BLANK ones, where no row starts
    used: NDArray[np.int64]  # how many KEYS and CELLS are taken


@inlined
def home_of(table: Table, key: np.uint32) -> np.uint64:
    return np.uint64(key & len(table.slots) - BUCKET)


@inlined
def find(table: Table, key: np.uint32) -> np.uint64:
    """The slot of a key, or the free slot that it would take."""
    at = home_of(table, key)
    while True:
        place = first_match(table.slots, at, key)
        if place != np.uint64(BUCKET):
            return at + place
        at = home_of(table, np.uint32(at + place))


@inlined
def has_room(table: Table, keys: int) -> bool:
    return bool(8 * (table.used[KEYS] + keys) <= 7 * len(table.slots))


@inlined
def room_for(size: int) -> int:
    """Rows have room for 2, 4, 8... cells."""
    room = 2
    while room < size:
        room *= 2
    return room


@inlined
def move_row(table: Table, slot: Any, key: np.uint32, size: int) -> bool:
    """Point a slot to blank room for `size` cells, unless the table is full."""
    free, room = table.used[CELLS], room_for(size)
    if free + room > len(table.cells) or not has_room(table, 1) or size > WIDEST:
        return False
    table.used[KEYS] += slot["size"] == 0
    table.used[CELLS] += room
    slot["key"], slot["start"] = key, free
    return True


@inner
def append(table: Table, slot: Any, key: np.uint32, item: int) -> int:
    """A new cell for an item at the end of a key's row. 0 if the table is full."""
    cells, start, size = table.cells, wide(slot["start"]), wide(slot["size"])
    if size != 1 and size & (size - 1) == 0:
        if not move_row(table, slot, key, size + 1):
            return 0
        for offset in range(size):
            cells[slot["start"] + offset] = cells[start + offset]
    slot["size"] = size + 1
    cells[slot["start"] + size]["item"] = item
    return int(slot["start"] + size)


@inner
def cell_of(table: Table, slot: Any, key: np.uint32, item: int, widest: int) -> int:
    """The cell of an item in a key's row, made if need be. 0 if the table is full.

    A row of `widest` cells gives up its rarest.
    """
    cells, start, size = table.cells, wide(slot["start"]), wide(slot["size"])
    for at in range(start, start + size):
        if cells[at]["item"] == item:
            return at
    if size < widest:
        return append(table, slot, key, item)
    rarest = start
    for at in range(start, start + size):
        rarest = at if cells[at]["count"] < cells[rarest]["count"] else rarest
    cells[rarest]["item"], cells[rarest]["count"] = item, 0
    return int(rarest)


@inner
def add(table: Table, key: np.uint32, item: int, amount: float, widest: int) -> None:
    """Count an item under a key."""
    slot = table.slots[find(table, key)]
    at = cell_of(table, slot, key, item, widest)
    if at:
        table.cells[at]["count"] += amount
        slot["total"] += amount


@inner
def back_off(count: float, total: float, parent: float, strength: float) -> float:
    """P = (count + strength * parent) / (total + strength): a rare key borrows from its parent."""
    return (count + strength * parent) / (total + strength)


@inlined
def is_tight(table: Table) -> bool:
    """Whether `BoundedTable.make_room` is due. Ask before each update, not once a batch."""
    keys, cells = table.used[KEYS], table.used[CELLS]
    return bool(2 * keys > len(table.slots) or 16 * cells > 15 * len(table.cells))


@lean_kernel
def copy_slots(table: Table, keys: NDArray[np.uint32], out: NDArray[Any]) -> None:
    for index in range(len(keys)):
        out[index] = table.slots[find(table, keys[index])]


def rows_of(table: Table, keys: NDArray[np.uint32]) -> NDArray[Any]:
    """The slot of each key; that of an unknown key has size 0."""
    rows = np.zeros(len(keys), SLOT)
    copy_slots(table, keys, rows)
    return rows


def cells_of(rows: NDArray[Any]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The place of every cell that these slots have in the arena, and which slot it belongs to."""
    sizes = rows["size"].astype(np.int64) * (rows["form"] < INLINE)
    owners = np.repeat(np.arange(len(rows)), sizes)
    return np.arange(len(owners)) + (rows["start"] - (sizes.cumsum() - sizes))[owners], owners


def taken(slots: NDArray[Any], which: NDArray[Any]) -> NDArray[Any]:
    """slots[which], without copying field by field."""
    chosen: NDArray[Any] = slots.view("V16")[which].view(SLOT)
    return chosen
