"""Retrieve, reuse and retain, step by step over a tape. Revising waits for the fused evidence."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from metasift.cbr.index import FILLED, LIVE, Index, fetch_lists, print_of, room_needed
from metasift.cbr.retain import retain, retract
from metasift.cbr.retrieve import Search, identical, retrieve
from metasift.cbr.reuse import reuse, standing, voters
from metasift.cbr.revise import IDENTICAL, WAVERING, Play
from metasift.cbr.terms import Terms
from metasift.jit import inlined, lean_kernel, prefetch
from metasift.metanet.tape import DECIDE, LEARN

WAVERING_FROM = 4  # changes of label
AHEAD = 3  # steps whose posting lists are fetched from memory early
YOUNG = 1500  # cases
EARLY_DOUBT, LATE_DOUBT = 0.1, 0.45


@inlined
def least_doubt(index: Index) -> float:
    """The doubt that is worth a retrieval. With few cases it is cheaper, and helps more."""
    return float(LATE_DOUBT - (LATE_DOUBT - EARLY_DOUBT) / (1 + (index.counts[LIVE] / YOUNG) ** 2))


@inlined
def match_repeat(index: Index, query: Terms, row: int, regime: int, match: Any) -> None:
    slot = identical(index, query, row)
    place = standing(index, slot, regime)
    if place >= 0:
        match["kind"] = WAVERING if index.cases[slot]["changes"] >= WAVERING_FROM else IDENTICAL
        match["label"] = index.labels[place]["label"]


@lean_kernel
def play(
    index: Index,
    steps: Play,
    query: Terms,
    doubt: NDArray[np.float32],
    scores: NDArray[np.float32],
    search: Search,
    first: int,
    end: int,
) -> tuple[int, int]:
    """Play steps `first` to `end`. Returns where it stopped, and the arena it needs to go on."""
    for step in range(first, end):
        worthwhile = least_doubt(index)
        if step + AHEAD < end:
            row = int(steps.rows[step + AHEAD])
            prefetch(index.prints, print_of(index, query.terms[row, 0]))
            if steps.ops[step + AHEAD] != DECIDE or doubt[row] >= worthwhile:
                fetch_lists(index.lists, query.terms[row], query.sizes[row])
        row, regime = int(steps.rows[step]), int(steps.regimes[step])
        if steps.ops[step] == DECIDE:
            match_repeat(index, query, row, regime, steps.matches[row])
            if doubt[row] >= worthwhile:
                count = voters(index, search, retrieve(index, query, row, search), regime)
                reuse(search.slots, search.scores, count, scores[row, 0], scores[row, 1])
        elif steps.ops[step] == LEARN:
            room = room_needed(index, query.terms[row], query.sizes[row])
            if index.counts[FILLED] + room > len(index.arena):
                return step, room
            retain(index, query, row, steps.keys[row], steps.labels[step], regime)
        else:
            retract(index, query, row, steps.keys[row])
    return end, 0
