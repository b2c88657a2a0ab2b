"""Mutual information of columns, in nats."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from metasift.metanet.network.variables import Floats, Ints, Sample


def conditional_information(
    sample: Sample, first: int, second: int, given: Sequence[int] = ()
) -> tuple[float, int]:
    """`I(first; second | given)` in a sample without gaps, and its degrees of freedom.

    Only the states that occur under a combination of `given` count towards the freedom.
    """
    groups = np.zeros(sample.rows, np.int64)
    for column in given:
        groups = _refine(groups, sample, column)
    with_first, with_second = _refine(groups, sample, first), _refine(groups, sample, second)
    both = _refine(with_first, sample, second)
    sums = [x_log_x(np.bincount(g)).sum() for g in (both, groups, with_first, with_second)]
    spare = []
    for finer in with_first, with_second:
        owner = np.zeros(finer.max() + 1, np.int64)
        owner[finer] = groups
        spare.append(np.bincount(owner) - 1)
    return max(sums[0] + sums[1] - sums[2] - sums[3], 0.0) / sample.rows, int(spare[0] @ spare[1])


def chance_information(freedom: int, rows: int) -> float:
    """What independent columns show on average."""
    return freedom / (2 * rows)


def significant_information(freedom: ArrayLike, rows: int, sigmas: float) -> Floats:
    """What independent columns rarely exceed: a G-test, by Wilson and Hilferty's approximation."""
    degrees = np.maximum(freedom, 1)
    spread = 2 / (9 * degrees)
    bound: Floats = degrees * (1 - spread + sigmas * np.sqrt(spread)) ** 3 / (2 * rows)
    return bound


def x_log_x(values: Floats | Ints) -> Floats:
    products: Floats = np.multiply(values, np.log(np.where(values > 0, values, 1)))
    return products


def _refine(groups: Ints, sample: Sample, column: int) -> Ints:
    """Split groups of rows by a column, and number the non-empty parts from zero."""
    cells = groups * sample.sizes[column] + sample.codes[column]
    numbers: Ints = (np.cumsum(np.bincount(cells) > 0) - 1)[cells]
    return numbers
