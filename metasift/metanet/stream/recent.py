"""What the latest labels say about the class shares of the moment, overall and in each context.

With faded counts n_y of the labels, a class scores ln(1 + n_y / (ALPHA P(y))). With faded sums e_y
of the errors of relevance (label less probability) over n labels, it scores e_y / sqrt(n + 1).
Where labels come in runs, the scores fade when labels stop, since the run may be over.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from metasift.config.model import CONTEXTS
from metasift.jit import inlined, inner, lean_kernel, wide
from metasift.metanet.stream.arrays import clear, refill, saved
from metasift.metanet.stream.deciding import COLUMNS
from metasift.metanet.stream.lanes import LOG_UNIT, rough_log
from metasift.metanet.stream.network import Findings
from metasift.metanet.tape import DECIDE, LEARN, State, Tape

PLACES = 1024  # context values at one time; one more place stands for all messages
SCOPES = ("overall", *(f"context {place + 1}" for place in range(CONTEXTS)))
SERIES = ("last labels", "recent labels", "recent errors")
LAST, RECENT, ERRORS = range(3)
FAST, SLOW, ALPHA = 0.6, 0.95, 2.0
FIRST_COLUMN = len(COLUMNS)
RUNS, MOST_RUNS = 6.0, 40.0  # nats by which the recent labels must have foretold the next
PACE = np.dtype(
    [
        ("idle", "f8"),  # decisions since the last label
        ("pauses", "f8"),  # faded sums of `idle` at each label, and of its square
        ("squares", "f8"),
        ("runs", "f8"),
        ("labels", "f8"),
    ]
)


class Tallies(NamedTuple):
    owners: NDArray[np.uint32]  # per place: the token of its value
    sums: NDArray[np.float32]  # (places, series, classes)
    counts: NDArray[np.float32]  # per place: its labels, faded at SLOW
    totals: NDArray[np.float64]  # labels by class
    pace: NDArray[Any]  # now, and before the last label
    # The last label: its key, its errors, and the places that it went to, or -1.
    undoable: NDArray[np.int64]
    errors: NDArray[np.float32]
    touched: NDArray[np.int64]


def blank_tallies(classes: int) -> Tallies:
    return Tallies(
        np.zeros(PLACES + 1, np.uint32),
        np.zeros((PLACES + 1, len(SERIES), classes), np.float32),
        np.zeros(PLACES + 1, np.float32),
        np.zeros(classes),
        np.zeros(2, PACE),
        np.full(1, -1),
        np.zeros(classes, np.float32),
        np.full(len(SCOPES), -1),
    )


@inlined
def place_of(tallies: Tallies, values: NDArray[np.uint32], scope: int, claim: bool) -> int:
    """The place of a scope's value, or -1. To `claim` one takes it from another value."""
    if scope == 0:
        return PLACES
    value = values[scope - 1]
    place = wide(value % PLACES)
    if value and claim and tallies.owners[place] != value:
        tallies.owners[place], tallies.counts[place] = value, 0
        for series in range(len(SERIES)):
            clear(tallies.sums[place, series], tallies.sums.shape[2])
    return int(place) if value and tallies.owners[place] == value else -1


@inlined
def score(tallies: Tallies, place: int, column: int, heed: float, out: NDArray[np.float32]) -> None:
    sums, one, unit = tallies.sums[place], np.float32(1), np.float32(heed * LOG_UNIT)
    scale = np.float32(heed) / np.sqrt(tallies.counts[place] + one)
    for label in range(np.uint64(out.shape[1])):
        rarity = np.float32(
            (tallies.pace[0]["labels"] + out.shape[1]) / (ALPHA * (tallies.totals[label] + 1))
        )
        out[column + LAST, label] = unit * rough_log(one + sums[LAST, label] * rarity)
        out[column + RECENT, label] = unit * rough_log(one + sums[RECENT, label] * rarity)
        out[column + ERRORS, label] = sums[ERRORS, label] * scale


@inner
def heeded(pace: Any, key: int) -> float:
    """1 in a pause of the usual length, and less with the square of a longer one.

    Key 0 is a question from outside the stream.
    """
    pace["idle"] += key != 0
    if pace["runs"] < RUNS:
        return 1.0
    usual = 1.0 + pace["squares"] / (pace["pauses"] + 1)
    return float(min(1.0, (2 * usual / pace["idle"]) ** 2)) if key else 0.0


@inner
def note_label(tallies: Tallies, truth: int) -> None:
    """Time the pause, and test whether the recent labels foretell better than all labels do."""
    pace = tallies.pace[0]
    tallies.pace[1] = pace
    if pace["idle"]:
        pace["pauses"] = SLOW * pace["pauses"] + pace["idle"]
        pace["squares"] = SLOW * pace["squares"] + pace["idle"] ** 2
    overall = (tallies.totals[truth] + 1) / (pace["labels"] + 1)
    lately = (tallies.sums[PLACES, RECENT, truth] + 20 * overall) / (tallies.counts[PLACES] + 20)
    pace["runs"] = min(max(pace["runs"] + np.log(lately / overall), -MOST_RUNS), MOST_RUNS)
    pace["idle"], pace["labels"] = 0.0, pace["labels"] + 1
    tallies.totals[truth] += 1


@inner
def tally(tallies: Tallies, place: int, truth: int, classes: int, forward: bool) -> None:
    """sum = keep * sum + amount, or the inverse of that."""
    count = tallies.counts[place]
    tallies.counts[place] = SLOW * count + 1 if forward else max(0.0, (count - 1) / SLOW)
    for series in range(len(SERIES)):
        for label in range(np.uint64(classes)):
            keep, total = FAST if series == LAST else SLOW, tallies.sums[place, series, label]
            amount = tallies.errors[label] if series == ERRORS else np.float32(label == truth)
            total = keep * total + amount if forward else (total - amount) / keep
            # Tiny floats are slow to compute with.
            tallies.sums[place, series, label] = total if abs(total) > 1e-6 else 0.0


@lean_kernel
def play(
    tallies: Tallies,
    ops: NDArray[np.int8],
    rows: NDArray[np.int32],
    labels: NDArray[np.int32],
    keys: NDArray[np.int64],
    found: Findings,
) -> None:
    classes = found.scores.shape[2]
    for step in range(len(ops)):
        truth, key = wide(labels[step]), keys[rows[step]]
        if ops[step] == DECIDE:
            heed = heeded(tallies.pace[0], key)
            for scope in range(len(SCOPES)):
                place = place_of(tallies, found.values[step], scope, False)
                if place >= 0:
                    column = FIRST_COLUMN + scope * len(SERIES)
                    score(tallies, place, column, heed, found.scores[rows[step]])
                    for series in range(len(SERIES)):
                        found.spoken[column + series] = True
        elif ops[step] == LEARN:
            tallies.undoable[0] = key
            note_label(tallies, truth)
            for label in range(classes):
                tallies.errors[label] = (label == truth) - found.expected[step, label]
            for scope in range(len(SCOPES)):
                tallies.touched[scope] = place_of(tallies, found.values[step], scope, True)
                if tallies.touched[scope] >= 0:
                    tally(tallies, tallies.touched[scope], truth, classes, True)
        elif tallies.undoable[0] == key:  # an older label is left to fade
            tallies.undoable[0], tallies.pace[0] = -1, tallies.pace[1]
            tallies.totals[truth] -= 1
            for scope in range(len(SCOPES)):
                if tallies.touched[scope] >= 0:
                    tally(tallies, tallies.touched[scope], truth, classes, False)


class RecentLabels:
    """Writes its columns into the network's findings, right after the network's own."""

    columns = tuple(f"{series}: {scope}" for scope in SCOPES for series in SERIES)

    def __init__(self) -> None:
        self._tallies = blank_tallies(2)

    def run(self, tape: Tape, found: Findings) -> None:
        while len(tape.classes) > len(self._tallies.errors):
            self._widen(self.state(), 2 * len(self._tallies.errors))
        play(self._tallies, tape.ops, tape.rows, tape.labels, tape.keys, found)

    def state(self) -> State:
        return saved(self._tallies, "tallies")

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        self._widen(state, len(state["tallies.errors"]))

    def _widen(self, state: Mapping[str, NDArray[Any]], classes: int) -> None:
        self._tallies = blank_tallies(classes)
        refill(self._tallies, "tallies", state)
