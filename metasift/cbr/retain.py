"""Retain: keep a labelled message as a case, merging repeats, or take its label back."""

import math

from metasift.cbr.index import (
    BORN,
    HAND,
    LIVE,
    SUPERSEDED,
    Index,
    earlier,
    fetch_lists,
    list_of,
    post,
    print_of,
    unpost,
)
from metasift.cbr.retrieve import identical
from metasift.cbr.terms import Terms
from metasift.jit import inlined, prefetch

MOST_CHANGES = 2**16 - 1
LARGEST = 1e38  # in single precision


@inlined
def retain(index: Index, query: Terms, row: int, key: int, label: int, regime: int) -> None:
    """Make this the latest label of the message's case. The arena must have `room_needed`."""
    slot, serial = identical(index, query, row), 0
    if slot < 0:
        slot = open_case(index, query, row)
    else:
        index.counts[SUPERSEDED] += 1
        serial = index.counts[SUPERSEDED]
        index.cases[slot]["spared"] = 1
    latest, case = index.labels[slot], index.cases[slot]
    before = latest["key"], latest["earlier"], latest["label"], latest["regime"]
    latest["key"], latest["earlier"], latest["label"], latest["regime"] = key, serial, label, regime
    case["repeats"] += 1
    if serial:
        place = earlier(index, slot)
        kept = index.labels[place]
        kept["key"], kept["earlier"], kept["label"], kept["regime"] = before
        case["changes"] = min(case["changes"] + contradicts(index, slot, place), MOST_CHANGES)


@inlined
def open_case(index: Index, query: Terms, row: int) -> int:
    """Take the next slot round the ring, passing once over cases that were labelled again."""
    slot = int(index.counts[HAND])
    while index.cases[slot]["spared"]:
        index.cases[slot]["spared"] = 0
        slot = (slot + 1) % len(index.cases)
    index.counts[HAND] = following = (slot + 1) % len(index.cases)
    fetch_lists(index.lists, index.terms[following], index.sizes[following])
    close_case(index, slot)
    index.counts[LIVE] += 1
    index.counts[BORN] += 1
    case = index.cases[slot]
    case["fingerprint"] = query.fingerprints[row]
    case["born"], case["repeats"], case["changes"] = index.counts[BORN], 0, 0
    index.sizes[slot] = query.sizes[row]
    index.prints[print_of(index, query.terms[row, 0])] += 1
    for at in range(query.sizes[row]):
        index.terms[slot, at] = query.terms[row, at]
        post(index, query.terms[row, at], slot)
    keep_numbers(index, query, row, slot)
    return slot


@inlined
def keep_numbers(index: Index, query: Terms, row: int, slot: int) -> None:
    names, numbers = index.names, index.numbers
    for place in range(len(names)):
        if names[place]:
            numbers[place, slot] = math.nan
    for entry in range(query.starts[row], query.starts[row + 1]):
        for place in range(len(names) * (abs(query.numbers[entry]) < LARGEST)):
            if names[place] == 0:
                names[place] = query.names[entry]
                for other in range(len(index.cases)):
                    numbers[place, other] = math.nan
            if names[place] == query.names[entry]:
                numbers[place, slot] = query.numbers[entry]
                break


@inlined
def close_case(index: Index, slot: int) -> None:
    for at in range(index.sizes[slot]):
        prefetch(index.arena, list_of(index.lists, index.terms[slot, at])["start"])
    for at in range(index.sizes[slot]):
        unpost(index, index.terms[slot, at], slot)
    index.prints[print_of(index, index.terms[slot, 0])] -= index.sizes[slot] > 0
    index.counts[LIVE] -= index.sizes[slot] > 0
    index.sizes[slot] = index.cases[slot]["spared"] = 0


@inlined
def contradicts(index: Index, newer: int, older: int) -> int:
    """1 if both labels exist, belong to one regime and differ."""
    if newer < 0 or older < 0:
        return 0
    first, second = index.labels[newer], index.labels[older]
    return int(first["regime"] == second["regime"] and first["label"] != second["label"])


@inlined
def retract(index: Index, query: Terms, row: int, key: int) -> None:
    """Remove the label that `key` gave its case, and with the last label the case itself."""
    slot = identical(index, query, row)
    newer, place = -1, slot
    while place >= 0 and index.labels[place]["key"] != key:
        newer, place = place, earlier(index, place)
    if place < 0:
        return
    older, case = earlier(index, place), index.cases[slot]
    lost = contradicts(index, newer, place) + contradicts(index, place, older)
    case["changes"] = max(0, case["changes"] - lost + contradicts(index, newer, older))
    case["repeats"] -= 1
    if newer >= 0:
        index.labels[newer]["earlier"] = index.labels[place]["earlier"]
    elif older >= 0:
        index.labels[slot] = index.labels[older]
    else:
        close_case(index, slot)
