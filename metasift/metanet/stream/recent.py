"""What the latest labels and the latest messages say about the class shares of the moment."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from metasift.jit import inner, lean_kernel
from metasift.metanet.stream.arrays import refill, saved
from metasift.metanet.stream.network import Findings
from metasift.metanet.stream.terms import CONTEXTS
from metasift.metanet.stream.tuning import T
from metasift.metanet.tape import DECIDE, LEARN, State, Tape

PLACES = 1024
SERIES = ("last labels", "recent labels", "recent errors", "last guesses", "recent guesses")
LAST, RECENT, ERRORS, LAST_GUESSES, RECENT_GUESSES = range(5)
DEPTH = len(SERIES)


class Tallies(NamedTuple):
    owners: NDArray[np.uint32]
    weights: NDArray[np.float32]  # (places, series)
    sums: NDArray[np.float32]  # (places, series, classes)
    overall: NDArray[np.float64]


def blank_tallies(classes: int) -> Tallies:
    shape = PLACES + 1, DEPTH
    return Tallies(
        np.zeros(PLACES + 1, np.uint32),
        np.zeros(shape, np.float32),
        np.zeros((*shape, classes), np.float32),
        np.zeros(classes),
    )


@inner
def fade_in(tallies: Tallies, place: int, series: int, keep: float, amounts, classes: int) -> None:
    tallies.weights[place, series] = keep * tallies.weights[place, series] + 1
    for label in range(classes):
        tallies.sums[place, series, label] = (
            keep * tallies.sums[place, series, label] + amounts[label]
        )


@lean_kernel
def play(tallies: Tallies, ops, rows, labels, found: Findings, out, amounts, tuning) -> None:
    classes, t = out.shape[2], tuning[0]
    for step in range(len(ops)):
        guess = found.guesses[step]
        total = 0.0
        for label in range(classes):
            total += tallies.overall[label] + 1
        for scope in range(CONTEXTS + 1):
            value = found.values[step, scope - 1] if scope else np.uint32(0)
            if scope and not value:
                continue
            place = np.int64(value % PLACES) if scope else PLACES
            if tallies.owners[place] != value:
                if ops[step] != LEARN:
                    continue
                tallies.owners[place] = value
                for series in range(DEPTH):
                    tallies.weights[place, series] = 0
                    for label in range(classes):
                        tallies.sums[place, series, label] = 0
            if ops[step] == DECIDE:
                for series in range(DEPTH):
                    for label in range(classes):
                        amount = tallies.sums[place, series, label]
                        if series == ERRORS:
                            score = amount / math.sqrt(tallies.weights[place, series] + 1)
                        else:
                            score = math.log(
                                1 + amount * total / (t.residual * (tallies.overall[label] + 1))
                            )
                        out[rows[step], scope * DEPTH + series, label] = score
                fade_in(tallies, place, LAST_GUESSES, t.tfast, guess, classes)
                fade_in(tallies, place, RECENT_GUESSES, t.tslow, guess, classes)
            elif ops[step] == LEARN:
                for label in range(classes):
                    amounts[label] = label == labels[step]
                fade_in(tallies, place, LAST, t.fast, amounts, classes)
                fade_in(tallies, place, RECENT, t.slow, amounts, classes)
                for label in range(classes):
                    amounts[label] -= guess[label]
                fade_in(tallies, place, ERRORS, t.slow, amounts, classes)
        if ops[step] != DECIDE:
            tallies.overall[labels[step]] += 1 if ops[step] == LEARN else -1


class Recent:
    columns = tuple(
        f"{series}: {scope}"
        for scope in ("overall", *(f"context {place + 1}" for place in range(CONTEXTS)))
        for series in SERIES
    )

    def __init__(self) -> None:
        self._tallies = blank_tallies(2)

    def run(self, tape: Tape, found: Findings) -> NDArray[np.float32]:
        classes = len(tape.classes)
        if classes > len(self._tallies.overall):
            self.restore(self.state(), 2 * classes)
        out = np.zeros((len(tape.keys), len(self.columns), classes), np.float32)
        play(
            self._tallies,
            tape.ops,
            tape.rows,
            tape.labels,
            found,
            out,
            np.empty(classes, np.float32),
            T,
        )
        return out

    def state(self) -> State:
        return saved(self._tallies, "tallies")

    def restore(self, state: Mapping[str, NDArray[Any]], classes: int = 0) -> None:
        self._tallies = blank_tallies(classes or len(state["tallies.overall"]))
        refill(self._tallies, "tallies", state)
