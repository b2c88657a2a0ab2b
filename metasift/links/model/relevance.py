"""The R level: the situation decides which evidence counts, through one layer of hidden units.

A shortlisted candidate's score gains sum_h out_h max(0, sum_m x_m W_mh + sum_s x_s W_sh), over
its evidence m and the traits s of the situation. It is learned with Adam (Kingma and Ba 2015).
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from metasift.jit import inner
from metasift.links.model.evidence import COLUMNS
from metasift.links.model.memory import FIELDS

UNITS = 64
SHORTLIST = 20
# Rows of the weights, after those of the columns.
TRAITS = 5 + FIELDS
BEHIND, BIAS, OUT = COLUMNS, COLUMNS + 1, COLUMNS + 1 + TRAITS
RATE = 0.01
BATCH = 32  # clicks in a step

Matrix = NDArray[np.float32]


class Relevance(NamedTuple):
    weights: Matrix
    gradient: Matrix
    momentum: Matrix
    spread: Matrix


def blank_relevance() -> Relevance:
    weights = np.random.RandomState(0).normal(0, 0.2, (OUT + 1, UNITS)).astype(np.float32)
    weights[OUT] = 0
    return Relevance(weights, *(np.zeros_like(weights) for _ in range(3)))


@inner
def add_scaled(
    target: Matrix, row: int, source: Matrix, source_row: int, scale: np.float32
) -> None:
    into, terms = target[row], source[source_row]
    for unit in range(len(into)):
        into[unit] += scale * terms[unit]


@inner
def activate(weights: Matrix, entries: NDArray[Any], situation: Matrix, hidden: Matrix) -> None:
    """Fill `hidden` with the input of each unit, for the candidates that `entries` speak of."""
    for unit in range(hidden.shape[1]):
        hidden[0, unit] = 0
    for trait in range(len(situation)):
        add_scaled(hidden, 0, weights, BIAS + trait, situation[trait])
    for rank in range(1, len(hidden)):
        for unit in range(hidden.shape[1]):
            hidden[rank, unit] = hidden[0, unit]
    for entry in entries:
        add_scaled(hidden, entry["candidate"] + 0, weights, entry["column"] + 0, entry["value"])


@inner
def adjustment(weights: Matrix, hidden: Matrix, rank: int) -> float:
    total = np.float32(0)
    for unit in range(hidden.shape[1]):
        total += weights[OUT, unit] * max(hidden[rank, unit], np.float32(0))
    return float(total)


@inner
def accumulate(
    relevance: Relevance,
    entries: NDArray[Any],
    situation: Matrix,
    hidden: Matrix,
    errors: NDArray[np.float64],
) -> None:
    """Add the gradient for these `errors` (truth - chance) of the shortlist. Uses up `hidden`."""
    out, gradient, zero = relevance.weights[OUT], relevance.gradient, np.float32(0)
    for rank in range(len(hidden)):
        error, units = np.float32(errors[rank]), hidden[rank]
        for unit in range(len(units)):
            gradient[OUT, unit] += error * max(units[unit], zero)
            units[unit] = error * out[unit] * np.float32(units[unit] > 0)
    for entry in entries:
        add_scaled(gradient, entry["column"] + 0, hidden, entry["candidate"] + 0, entry["value"])
    for rank in range(1, len(hidden)):
        add_scaled(hidden, 0, hidden, rank, np.float32(1))
    for trait in range(len(situation)):
        add_scaled(gradient, BIAS + trait, hidden, 0, situation[trait])


@inner
def descend(relevance: Relevance, clicks: int) -> None:
    """One step of Adam. Its rate falls with experience, but never so far that learning stops."""
    weights, gradient, momentum, spread = relevance
    rate = np.float32(RATE * max(0.08, 1.0 / math.sqrt(1.0 + clicks / 4000.0)))
    for row in range(len(weights)):
        for unit in range(weights.shape[1]):
            slope = gradient[row, unit] + np.float32(1e-12)  # keeps the averages from underflow
            momentum[row, unit] += np.float32(0.1) * (slope - momentum[row, unit])
            spread[row, unit] += np.float32(0.005) * (slope * slope - spread[row, unit])
            scale = math.sqrt(spread[row, unit] + np.float32(1e-3))
            weights[row, unit] += rate * momentum[row, unit] / scale
            gradient[row, unit] = 0
