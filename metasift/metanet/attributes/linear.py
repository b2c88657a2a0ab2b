"""Logistic regression on the numbers, with weights that a Kalman filter tracks as they drift.

Three run side by side: a steady one, a quick one, and one that also sees departures from recent
levels. That one is silent until the labels have shown it to be clearly better than the first.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from metasift.jit import inner, lean_kernel
from metasift.metanet.attributes.schema import Encoded, Schema, report
from metasift.metanet.attributes.trends import RATES
from metasift.metanet.attributes.window import KEPT, MOST_BETWEEN
from metasift.metanet.network.variables import Floats, Ints
from metasift.metanet.stream.arrays import clear, copy
from metasift.metanet.stream.blend import softmax
from metasift.metanet.tape import DECIDE, LEARN

COLUMNS = ("numbers", "numbers lately", "trends")
STEADY, QUICK, TRENDS = range(3)
DRIFTS = (1e-5, 5e-3, 1e-4)  # variance added to a weight with each label
PRIOR_VARIANCE = 1.0
PROOF = 10.0  # nats by which trends must have predicted the labels better
MOST_TRENDS = 12
UNDO_EVERY = 64  # labels; an older one that is unlearned leaves at the next relearning


class Linear(NamedTuple):
    numeric: Ints  # the schema's columns that are numbers
    trending: Ints  # the slots whose successive values are alike
    beliefs: Floats  # end to end, per model: log likelihood, weights by class, their covariance
    starts: Ints
    checkpoint: Floats  # the beliefs before the window's row `marks[0]`
    marks: Ints  # that row, and the rows in use
    inputs: Floats  # per row of the window
    labels: NDArray[np.int32]


def blank_linear(schema: Schema, window: Encoded) -> Linear:
    numeric = np.flatnonzero(np.isfinite(schema.centres))
    levels = window.levels[:, numeric] - window.levels[:, numeric].mean(axis=0)
    likeness = (levels[1:] * levels[:-1]).sum(axis=0) / ((levels**2).sum(axis=0) + 1e-9)
    ranked = np.argsort(-likeness, kind="stable")[:MOST_TRENDS]
    trending = schema.slots[numeric[ranked[likeness[ranked] > 0.1 + 3 / math.sqrt(len(levels))]]]
    plain = 1 + len(numeric)
    sizes, classes = (plain, plain, plain + len(RATES) * len(trending)), len(schema.classes)
    parts = [np.append(np.zeros(1 + classes * n), PRIOR_VARIANCE * np.eye(n)) for n in sizes]
    beliefs, room = np.concatenate(parts), KEPT + MOST_BETWEEN
    return Linear(
        *(numeric, trending, beliefs, np.cumsum([0, *map(len, parts)]), beliefs.copy()),
        *(np.zeros(2, np.int64), np.zeros((room, sizes[-1])), np.full(room, -1, np.int32)),
    )


def run_linear(model: Linear, schema: Schema, steps: Encoded, out: NDArray[np.float32]) -> None:
    """Play the steps; `out[step, column, class]` gets the scores of those that decide."""
    _play(model, schema, steps, np.empty((3, max(model.inputs.shape[1], len(schema.classes)))), out)


@inner
def uses_trends(model: Linear) -> bool:
    gain = model.beliefs[model.starts[TRENDS]] - model.beliefs[model.starts[STEADY]]
    return bool(len(model.trending) > 0 and gain > PROOF)


@lean_kernel
def _play(
    model: Linear, schema: Schema, steps: Encoded, work: Floats, out: NDArray[np.float32]
) -> None:
    classes, marks = len(schema.classes), model.marks
    for step in range(len(steps.ops)):
        op, place = steps.ops[step], steps.places[step]
        if op == DECIDE:
            _gather(model, steps, step, work[2])
            for which in range(3 if uses_trends(model) else 2):
                _logits(model, which, classes, work[2], work[0])
                report(schema, work[0], out[step, which])
        elif op == LEARN:
            if not 0 <= place - marks[0] < UNDO_EVERY:
                copy(model.beliefs, model.checkpoint, len(model.beliefs))
                marks[0] = place
            _gather(model, steps, step, model.inputs[place])
            model.labels[place], marks[1] = steps.labels[step], place + 1
            _learn(model, classes, place, work)
        elif op > LEARN:
            model.labels[place] = -1
            if place >= marks[0]:
                copy(model.checkpoint, model.beliefs, len(model.beliefs))
                for row in range(marks[0], marks[1]):
                    _learn(model, classes, row, work)


@inner
def _gather(model: Linear, steps: Encoded, step: int, out: Floats) -> None:
    out[0], at = 1.0, 1
    for column in model.numeric:
        out[at] = steps.levels[step, column]
        at += 1
    for slot in model.trending:
        for rate in range(len(RATES)):
            out[at] = steps.departures[step, slot, rate]
            at += 1


@inner
def _size(model: Linear, which: int) -> int:
    return int(model.inputs.shape[1] if which == TRENDS else 1 + len(model.numeric))


@inner
def _logits(model: Linear, which: int, classes: int, inputs: Floats, out: Floats) -> None:
    size, weights = _size(model, which), model.beliefs[model.starts[which] + 1 :]
    for label in range(classes):
        out[label] = _dot(weights[label * size :], inputs, size)


@inner
def _dot(first: Floats, second: Floats, size: int) -> float:
    total = 0.0
    for index in range(size):
        total += first[index] * second[index]
    return total


@inner
def _add(target: Floats, factor: float, source: Floats, size: int) -> None:
    for index in range(size):
        target[index] += factor * source[index]


@inner
def _learn(model: Linear, classes: int, place: int, work: Floats) -> None:
    """`W += (onehot - p) g' / d` and `P -= h g g' / d`, where `g = P x` and `d = 1 + h x'g`.

    The classes share one covariance P, with the mean curvature `h = (1 - sum p^2) / (classes - 1)`.
    """
    inputs, truth, chances, gain = model.inputs[place], model.labels[place], work[0], work[1]
    for which in range(0 if truth < 0 else 3 if len(model.trending) else 2):
        size, start = _size(model, which), model.starts[which]
        weights, covariance = (
            model.beliefs[start + 1 :],
            model.beliefs[start + 1 + classes * size :],
        )
        clear(gain, size)
        for row in range(size):
            _add(gain, inputs[row], covariance[row * size :], size)
        variance = _dot(gain, inputs, size)
        _logits(model, which, classes, inputs, chances)
        for label in range(classes):
            chances[label] /= math.sqrt(1 + math.pi * variance / 4)
        softmax(chances, classes)
        model.beliefs[start] += math.log(chances[truth] + 1e-4)
        curvature = (1 - _dot(chances, chances, classes)) / (classes - 1)
        damping = 1 / (1 + max(curvature, 0.3 * (1 - chances[truth])) * variance)
        for label in range(classes):
            _add(weights[label * size :], ((label == truth) - chances[label]) * damping, gain, size)
        for row in range(size):
            _add(covariance[row * size :], -curvature * damping * gain[row], gain, size)
            if covariance[row * size + row] < PRIOR_VARIANCE:
                covariance[row * size + row] += DRIFTS[which]
