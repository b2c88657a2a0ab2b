"""A bounded table of counts: each hashed key has a short row of the items seen with it."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from metasift.jit import inlined, inner, lean_kernel, wide
from metasift.metanet.tape import State

# A key's row is cells[start : start + size]. A slot of size 0 is free.
SLOT = np.dtype([("key", "u4"), ("start", "u4"), ("size", "u4"), ("total", "f4")])
COUNT_CELL = np.dtype([("item", "i4"), ("count", "f4")])
KEYS, CELLS = 0, 1
FIRST_SLOTS = 1 << 14


class Table(NamedTuple):
    """An open-addressed directory of rows, over one arena of cells."""

    slots: NDArray[Any]
    cells: NDArray[Any]  # unused cells are zero, and so are the first two, where no row starts
    used: NDArray[np.int64]  # how many KEYS and CELLS are taken


@inlined
def find(table: Table, key: np.uint32) -> np.uint64:
    """The slot of a key, or the free slot that it would take."""
    mask = np.uint64(len(table.slots) - 1)
    at = np.uint64(key) & mask
    while (table.slots[at]["size"] != 0) & (table.slots[at]["key"] != key):
        at = (at + np.uint64(1)) & mask
    return at


@inner
def cell_of(table: Table, key: np.uint32, item: int, widest: int) -> int:
    """The cell of an item in a key's row, made if need be. 0 if the table is full.

    A row of `widest` cells gives up its rarest.
    """
    slot, cells = table.slots[find(table, key)], table.cells
    start, size = wide(slot["start"]), wide(slot["size"])
    for at in range(start, start + size):
        if cells[at]["item"] == item:
            return at
    if size >= widest:
        rarest = start
        for at in range(start, start + size):
            rarest = at if cells[at]["count"] < cells[rarest]["count"] else rarest
        cells[rarest]["item"], cells[rarest]["count"] = item, 0
        return int(rarest)
    if size != 1 and size & (size - 1) == 0:  # rows have room for 2, 4, 8... cells
        free, room = table.used[CELLS], max(2, 2 * size)
        if free + room > len(cells) or 8 * table.used[KEYS] > 7 * len(table.slots):
            return 0
        for offset in range(size):
            cells[free + offset] = cells[start + offset]
        table.used[KEYS] += size == 0
        table.used[CELLS] += room
        slot["key"], slot["start"], start = key, free, free
    slot["size"] = size + 1
    cells[start + size]["item"] = item
    return int(start + size)


@inner
def add(table: Table, key: np.uint32, item: int, amount: float, widest: int) -> None:
    """Count an item under a key."""
    at = cell_of(table, key, item, widest)
    if at:
        table.cells[at]["count"] += amount
        table.slots[find(table, key)]["total"] += amount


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
def transfer(rows: NDArray[Any], cells: NDArray[Any], target: Table, compact: bool) -> None:
    """Enter rows into an empty directory; to `compact`, copy their cells to its arena too."""
    for row in rows:
        if row["size"] == 0:
            continue
        target.used[KEYS] += 1
        at = find(target, row["key"])
        target.slots[at] = row
        if compact:
            free, room = target.used[CELLS], 2
            while room < row["size"]:
                room *= 2
            for offset in range(room):  # cell 0 is blank, as spare cells must be
                target.cells[free + offset] = cells[
                    (row["start"] + offset) * (offset < row["size"])
                ]
            target.slots[at]["start"] = free
            target.used[CELLS] += room


@lean_kernel
def drop_items(table: Table, keys: NDArray[np.uint32], modulus: int, remainder: int) -> None:
    """Take out of these keys' rows the cells whose item % modulus is `remainder`."""
    cells = table.cells
    for key in keys:
        slot = table.slots[find(table, key)]
        start, end = wide(slot["start"]), wide(slot["start"] + slot["size"])
        for at in range(end - 1, start - 1, -1):
            if cells[at]["item"] % modulus == remainder:
                end -= 1
                cells[at] = cells[end]
                cells[end] = cells[0]
        slot["size"] = max(end - start, slot["size"] > 0)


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
    """The place of every cell of these slots, and which of the slots it belongs to."""
    sizes = rows["size"].astype(np.int64)
    owners = np.repeat(np.arange(len(rows)), sizes)
    return np.arange(len(owners)) + (rows["start"] - (sizes.cumsum() - sizes))[owners], owners


class BoundedTable:
    """Owns a `Table` that grows up to `megabytes`, and then forgets its rarest keys.

    `cell` starts with the fields of COUNT_CELL; any further ones start at zero.
    """

    def __init__(self, megabytes: float, cell: np.dtype[Any] = COUNT_CELL) -> None:
        budget = int(megabytes * 2**20)
        self._most_slots = max(FIRST_SLOTS, 1 << (budget // 3 // SLOT.itemsize).bit_length() - 1)
        self._most_cells = max(FIRST_SLOTS, budget * 2 // 3 // cell.itemsize)
        self.table = self._empty(FIRST_SLOTS, cell)

    def _empty(self, slots: int, cell: np.dtype[Any]) -> Table:
        return Table(np.zeros(slots, SLOT), np.zeros(self._most_cells, cell), np.array([0, 2]))

    def make_room(self) -> None:
        """Double the directory or, at the bound, keep only the most counted and newest rows."""
        slots, cells, used = self.table
        if len(slots) < self._most_slots and 8 * used[CELLS] < 7 * len(cells):
            self.table = Table(np.zeros(2 * len(slots), SLOT), cells, np.array([0, used[CELLS]]))
            transfer(slots, cells, self.table, False)
        else:
            self._keep_best(slots[slots["size"] > 0], cells)

    def _keep_best(self, rows: NDArray[Any], cells: NDArray[Any]) -> None:
        """`cells` may be the table's own: rows only move towards its start."""
        slots, arena, used = self.table
        rows = rows[np.argsort(rows["start"])]  # oldest first, which compaction preserves
        ranking = np.argsort(rows["total"], kind="stable")[::-1][: len(slots) // 3]
        rooms = np.cumsum(np.exp2(np.ceil(np.log2(rows["size"][ranking].clip(2)))))
        kept = np.sort(ranking[rooms < 0.6 * self._most_cells])
        end = used[CELLS]
        slots.view(np.uint8)[:], used[:] = 0, (0, 2)
        transfer(rows[kept], cells, self.table, True)
        arena[used[CELLS] : end].view(np.uint8)[:] = 0

    def state(self) -> State:
        """The cells are not copied, so use the state before the table changes."""
        slots, cells, used = self.table
        return {
            "rows": slots.view("V16")[slots["size"] > 0].view(np.uint32),
            "cells": cells[: used[CELLS]].view(np.uint32),
            "slots": np.array([len(slots)]),
        }

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        cell, slots = self.table.cells.dtype, int(state["slots"][0])
        rows, cells = state["rows"].copy().view(SLOT), state["cells"].view(cell)
        if slots > self._most_slots or len(cells) > self._most_cells:  # the bound was lowered
            self.table = self._empty(min(slots, self._most_slots), cell)
            self._keep_best(rows, cells.copy())
            return
        self.table = self._empty(slots, cell)
        self.table.cells[: len(cells)].view(np.uint32)[:] = state["cells"]
        self.table.used[CELLS] = len(cells)
        transfer(rows, self.table.cells, self.table, False)
