"""Keeps a table within its bound: it grows, forgets its rarest keys, and goes into snapshots."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from metasift.jit import inlined, lean_kernel, prefetch, wide
from metasift.metanet.stream.table import (
    AHEAD,
    BLANK,
    CELLS,
    COUNT_CELL,
    INLINE,
    KEYS,
    LINE,
    SLOT,
    Table,
    find,
    home_of,
    room_for,
    taken,
)
from metasift.metanet.tape import State

FIRST_SLOTS, GROWTH = 1 << 14, 4
ROOM_BITS = 5  # the low bits of a rank


@lean_kernel
def transfer(rows: NDArray[Any], cells: NDArray[Any], target: Table, compact: bool) -> None:
    """Enter rows into an empty directory; to `compact`, copy their cells to its arena too."""
    for index in range(len(rows)):
        row = rows[index]
        prefetch(target.slots, home_of(target, rows[min(index + AHEAD, len(rows) - 1)]["key"]))
        if row["size"] == 0:
            continue
        target.used[KEYS] += 1
        at = find(target, row["key"])
        target.slots[at] = row
        if compact and row["form"] < INLINE:
            free, room = target.used[CELLS], room_for(wide(row["size"]))
            for offset in range(room):  # cell 0 is blank, as spare cells must be
                target.cells[free + offset] = cells[
                    (row["start"] + offset) * (offset < row["size"])
                ]
            target.slots[at]["start"] = free
            target.used[CELLS] += room


@inlined
def rank_of(row: Any) -> int:
    """By total, then by newness or, if inline, by the size of the lead.

    The bits of a float order it as its value does.
    """
    total = wide(np.float32(max(row["total"], 0)).view(np.int32)) >> 4
    return (total << 31 | wide(row["start"]) & 0x7FFFFFFF) << ROOM_BITS


@lean_kernel
def rank_all(rows: NDArray[Any], ranks: NDArray[np.int64]) -> int:
    """Rank the rows in use, with log2 of their room in the low bits. Returns their number."""
    count = 0
    for row in rows:
        room = 0
        while row["form"] < INLINE and 1 << room < row["size"] + (row["size"] == 1):
            room += 1
        ranks[count] = rank_of(row) | room
        count += row["size"] > 0
    return count


@lean_kernel
def choose_best(
    rows: NDArray[Any], ranks: NDArray[np.int64], most_rows: int, most_cells: int, out: NDArray[Any]
) -> int:
    """Copy out the best rows that fit, given their sorted ranks. Equals all stay, or all go."""
    last = len(ranks) - 1
    while last >= max(0, len(ranks) - most_rows):
        most_cells -= 1 << (ranks[last] & (1 << ROOM_BITS) - 1) & ~1
        if most_cells < 0:
            break
        last -= 1
    bar, count = ranks[last] if last >= 0 else -1, 0
    for row in rows:
        out[count] = row
        count += (row["size"] > 0) & (rank_of(row) > bar)
    return count


def blank_slots(count: int) -> NDArray[Any]:
    """A directory whose buckets do not straddle lines of the cache."""
    raw = np.zeros(count * SLOT.itemsize + LINE, np.uint8)
    return raw[-raw.ctypes.data % LINE :][: count * SLOT.itemsize].view(SLOT)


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
        return Table(blank_slots(slots), np.zeros(self._most_cells, cell), np.array([0, BLANK]))

    def make_room(self) -> None:
        """Grow the directory or, at the bound, keep only the most counted and newest rows."""
        slots, cells, used = self.table
        if len(slots) < self._most_slots and 8 * used[CELLS] < 7 * len(cells):
            grown = blank_slots(min(GROWTH * len(slots), self._most_slots))
            self.table = Table(grown, cells, np.array([0, used[CELLS]]))
            transfer(slots, cells, self.table, False)
        else:
            self._keep_best(slots, cells[: used[CELLS]])

    def _keep_best(self, rows: NDArray[Any], cells: NDArray[Any]) -> None:
        """Both may be the table's own: rows only move towards the start of the arena."""
        slots, arena, used = self.table
        ranks, kept = np.empty(len(rows) + 1, np.int64), np.empty(len(slots) // 3 + 1, SLOT)
        ranks = ranks[: rank_all(rows, ranks)]
        most_rows, most_cells = len(kept) - 1, int(0.6 * self._most_cells)
        if len(cells) > most_cells:
            ranks.sort()
        elif len(ranks) > most_rows:  # the cells fit whichever rows stay
            ranks.partition(-most_rows - 1)
        kept = kept[: choose_best(rows, ranks, most_rows, most_cells, kept)]
        celled = np.flatnonzero(kept["form"] < INLINE)
        oldest_first = np.sort(kept["start"][celled].astype(np.int64) << 32 | celled)
        kept.view("V16")[celled] = kept.view("V16")[oldest_first.astype(np.uint32)]
        end = used[CELLS]
        slots.view(np.uint8)[:], used[:] = 0, (0, BLANK)
        transfer(kept, cells, self.table, True)
        arena[used[CELLS] : end].view(np.uint8)[:] = 0

    def state(self) -> State:
        """The cells are not copied, so use the state before the table changes."""
        slots, cells, used = self.table
        return {
            "rows": taken(slots, slots["size"] > 0).view(np.uint32),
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
