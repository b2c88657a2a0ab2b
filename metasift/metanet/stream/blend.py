"""A softmax blend of columns of evidence, whose weights are tracked by a Kalman filter.

`scores[alternative, column]` is what a column says for an alternative. The filter is the online
Newton step for multinomial logistic regression, with a Gaussian posterior over the weights.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from metasift.jit import inlined, inner, wide
from metasift.metanet.stream.arrays import sum_over

Vector: TypeAlias = NDArray[np.float64]

LEAST_POWER = -40.0


@inlined
def falling_exp(value: float) -> float:
    """exp(value) for value <= 0, as (Taylor's series at value / 256)^256; 0 below LEAST_POWER.

    It is within 1e-7 of the truth, relatively. Unlike a call of `exp`, it can be vectorised.
    """
    x = max(value, LEAST_POWER) / 256
    square = x * x
    power = (
        1
        + x
        + square * (1 / 2 + x * (1 / 6) + square * (1 / 24 + x * (1 / 120) + square * (1 / 720)))
    )
    for _ in range(8):
        power *= power
    return power if value > LEAST_POWER else 0.0


@inlined
def best_of(values: NDArray[Any], count: int) -> int:
    """The place of the first of the highest values."""
    best, highest = np.uint64(0), values[0]
    for index in range(np.uint64(count)):
        if values[index] > highest:
            best, highest = np.uint64(index), values[index]
    return wide(best)


@inner
def softmax(values: Vector, count: int) -> float:
    """In place: p_a = exp(z_a) / sum_b exp(z_b). Returns the highest."""
    highest = values[best_of(values, count)] if count else 0.0
    for index in range(np.uint64(count)):
        values[index] = falling_exp(values[index] - highest) if values[index] < highest else 1.0
    top = 1 / sum_over(values, count)
    for index in range(np.uint64(count)):
        values[index] *= top
    return top


@inner
def blend(weights: Vector, scores: NDArray[Any], count: int, out: Vector) -> None:
    """z_a = sum_m w_m scores[a, m] for the first `count` alternatives."""
    for alternative in range(count):
        total = 0.0
        for column in range(len(weights)):
            total += weights[column] * scores[alternative, column]
        out[alternative] = total


@inner
def project(covariance: Vector, direction: Vector, out: Vector) -> float:
    """out = P d. Returns d'P d."""
    size, spread = len(covariance), 0.0
    for row in range(size):
        out[row] = 0.0
    for row in range(size):
        along = direction[row]
        if along != 0.0:
            for column in range(size):
                out[column] += along * covariance[row, column]
    for row in range(size):
        spread += direction[row] * out[row]
    return spread


@inner
def newton_step(
    weights: Vector,
    covariance: Vector,
    scores: NDArray[Any],
    chances: Vector,
    count: int,
    truth: int,
    rate: float,
    scratch: Vector,
) -> None:
    """Learn that alternative `truth` came true, where the blend gave `chances`.

    With d = scores[truth] - (mean scores of the others) and p = chances[truth]:
    w += rate (1 - p) P d / (1 + h d'P d) and P -= h P d d'P / (1 + h d'P d), h = p (1 - p).
    `scratch` is shaped (2, columns). A negative `rate` takes a step back and leaves P alone.
    """
    size, doubt = len(weights), 1.0 - chances[truth]
    if doubt < 1e-6:
        return
    direction, gain = scratch[0], scratch[1]
    for column in range(size):
        direction[column] = 0.0
    for other in range(count):
        share = chances[other] / doubt
        if other != truth and share > 1e-4:
            for column in range(size):
                direction[column] += share * (scores[truth, column] - scores[other, column])
    spread = project(covariance, direction, gain)
    # A confident mistake has almost no curvature; the floor keeps its step from overshooting.
    curvature = abs(rate) * doubt * max(chances[truth], 0.15)
    damping = 1.0 / (1.0 + curvature * spread)
    for row in range(size):
        weights[row] += rate * doubt * damping * gain[row]
    if rate > 0:
        for row in range(size):
            along = curvature * damping * gain[row]
            for column in range(size * (along != 0)):
                covariance[row, column] -= along * gain[column]


@inner
def loosen(covariance: Vector, prior_variances: Vector, drift: float) -> None:
    """Let the weights wander: P_mm += drift * max(0, prior_m - P_mm)."""
    for column in range(len(prior_variances)):
        covariance[column, column] += drift * max(
            0.0, prior_variances[column] - covariance[column, column]
        )
