"""The latest labelled messages' attributes, one column (a slot) for each attribute name."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from metasift.jit import inner, lean_kernel
from metasift.messages.entries import Attributes
from metasift.metanet.attributes.trends import RATES, Trends, follow, recall
from metasift.metanet.network.variables import Floats, Ints
from metasift.metanet.tape import DECIDE, LEARN

SLOTS = 64
KEPT, FIRST_DUE, MOST_BETWEEN = 4096, 8, 2048  # labels: kept, and before or between relearnings
NEW_CLASS_WAIT = 24
RARE_SHARE = 0.02  # a name in fewer of the window's rows gives up its slot
SKIP = -1  # a step with nothing for these models
COUNT, DUE, WIDTH, NEWEST = range(4)


class Rows(NamedTuple):
    values: NDArray[np.uint64]  # [row, slot]: the value's hash, or 0 for none
    numbers: Floats  # the value, or NaN if it is none or no number
    departures: NDArray[np.float32]  # [row, slot, rate]: from the stream's level when it came
    labels: NDArray[np.int32]  # -1 once unlearned


class Window(NamedTuple):
    names: NDArray[np.uint64]  # per slot, or 0 while it is free
    keys: Ints  # per row
    status: Ints  # rows in use, rows at the next relearning, slots ever used, the highest key


class Stretch(NamedTuple):
    """Steps between two relearnings, each with its message spread over the slots."""

    ops: NDArray[np.int8]
    places: Ints  # the window's row that is learned or unlearned; for DECIDE, the rows in use
    rows: Rows


def blank_rows(count: int) -> Rows:
    return Rows(
        np.zeros((count, SLOTS), np.uint64),
        np.empty((count, SLOTS)),
        np.zeros((count, SLOTS, len(RATES)), np.float32),
        np.zeros(count, np.int32),
    )


def blank_stretch(steps: int) -> Stretch:
    return Stretch(np.empty(steps, np.int8), np.empty(steps, np.int64), blank_rows(steps))


def blank_window() -> tuple[Window, Rows]:
    room = KEPT + MOST_BETWEEN
    status = np.array([0, FIRST_DUE, 0, 0])
    return Window(np.zeros(SLOTS, np.uint64), np.zeros(room, np.int64), status), blank_rows(room)


def compact(window: Window, kept: Rows, trends: Trends) -> Stretch:
    """Drop old and unlearned rows, free rare names' slots, and return the rest as LEARN steps."""
    live = np.flatnonzero(kept.labels[: window.status[COUNT]] >= 0)[-KEPT:]
    count = len(live)
    for array in (*kept, window.keys):
        array[:count] = array[live]
    rows = Rows._make(array[:count] for array in kept)
    rare = np.count_nonzero(rows.values, axis=0) <= max(1, RARE_SHARE * count)
    window.names[rare], rows.values[:, rare], rows.numbers[:, rare] = 0, 0, np.nan
    rows.departures[:, rare], trends.seen[rare] = 0, 0
    window.status[[COUNT, DUE]] = count, count + min(max(count // 2, FIRST_DUE), MOST_BETWEEN)
    return Stretch(np.full(count, LEARN, np.int8), np.arange(count), rows)


@lean_kernel
def take_steps(
    window: Window,
    kept: Rows,
    trends: Trends,
    attributes: Attributes,
    ops: NDArray[np.int8],
    rows: NDArray[np.int32],
    labels: NDArray[np.int32],
    keys: Ints,
    awaited: NDArray[np.bool_],
    out: Stretch,
) -> int:
    """Apply steps until a label needs relearning first, and return how many were applied.

    A label of an `awaited` class, which the models lack, brings the relearning forward.
    """
    status, taken = window.status, out.rows
    for step in range(len(ops)):
        op, key, place = ops[step], keys[rows[step]], status[COUNT]
        out.ops[step] = SKIP
        if not _has_enough(attributes, rows[step]):
            continue
        if op == LEARN and place >= status[DUE]:
            return step
        if op in (DECIDE, LEARN):
            _spread(window, attributes, rows[step], op == LEARN, taken, step)
            # Key 0 is a question that is not stored, and must leave no trace.
            if key == 0 or not recall(trends, key, status[WIDTH], taken.departures[step]):
                fresh = key > status[NEWEST]
                if fresh or key == 0:
                    follow(trends, key, status[WIDTH], taken.numbers[step], taken.departures[step])
                status[NEWEST] = max(key, status[NEWEST])
        if op == LEARN:
            taken.labels[step], window.keys[place] = labels[step], key
            _copy_row(taken, step, kept, place)
            status[COUNT] += 1
            if awaited[labels[step]]:
                status[DUE] = min(status[DUE], place + NEW_CLASS_WAIT)
        elif op != DECIDE:
            place -= 1
            while place >= 0 and (window.keys[place] != key or kept.labels[place] != labels[step]):
                place -= 1
            if place < 0:
                continue
            _copy_row(kept, place, taken, step)
            kept.labels[place] = -1
            status[COUNT] -= place == status[COUNT] - 1
        out.ops[step], out.places[step] = op, place
    return len(ops)


@lean_kernel
def any_has_enough(attributes: Attributes) -> bool:
    found = False
    for row in range(len(attributes.starts) - 1):
        found |= _has_enough(attributes, row)
    return found


@inner
def _has_enough(attributes: Attributes, row: int) -> bool:
    """A lone category tells a network nothing that the token tables do not know."""
    first, count = attributes.starts[row], attributes.starts[row + 1] - attributes.starts[row]
    return bool(count > 1 or (count == 1 and not math.isnan(attributes.numbers[first])))


@inner
def _spread(
    window: Window, attributes: Attributes, row: int, claim: bool, out: Rows, step: int
) -> None:
    """Put each attribute (of a list, the first item) in its slot; `claim` gives new names one."""
    names = window.names
    for slot in range(SLOTS):
        out.numbers[step, slot] = math.nan
    for entry in range(attributes.starts[row], attributes.starts[row + 1]):
        name, slot, width = attributes.names[entry], 0, window.status[WIDTH]
        while slot < width and names[slot] != name:
            slot += 1
        if slot == width:
            slot = 0
            while slot < width and names[slot]:
                slot += 1
            if slot == SLOTS or not claim:
                continue
            names[slot], window.status[WIDTH] = name, max(width, slot + 1)
        if not out.values[step, slot]:
            out.values[step, slot] = attributes.values[entry]
            out.numbers[step, slot] = attributes.numbers[entry]


@inner
def _copy_row(source: Rows, row: int, target: Rows, place: int) -> None:
    target.labels[place] = source.labels[row]
    for slot in range(SLOTS):
        target.values[place, slot] = source.values[row, slot]
        target.numbers[place, slot] = source.numbers[row, slot]
        for rate in range(len(RATES)):
            target.departures[place, slot, rate] = source.departures[row, slot, rate]
