"""The log-odds of a liking as a sum of effects, each pulled toward zero by a Gaussian prior."""

from collections.abc import Hashable, Mapping
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from metasift.metanet.network.variables import Floats

Ints = NDArray[np.int64]
K = TypeVar("K", bound=Hashable)

SWEEPS = 30
FIRST_VARIANCE, LEAST_VARIANCE, MOST_VARIANCE = 0.3, 1e-3, 4.0


def chance(log_odds: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(log_odds / 2)


def fit_effects(
    liked: Floats,
    offset: Floats,
    groups: Mapping[K, tuple[Ints, int]],
    variances: Mapping[K, float] | None = None,
) -> tuple[dict[K, Floats], dict[K, float]]:
    """One effect for each group in each grouping of the rows, given as (group per row, groups).

    Newton steps take one grouping at a time. Unless they are given, the priors' variances are
    learned too (MacKay 1992), so a grouping that says nothing fades away.
    """
    effects = {key: np.zeros(size) for key, (_, size) in groups.items()}
    spread = dict(variances or dict.fromkeys(groups, FIRST_VARIANCE))
    log_odds = offset.copy()
    for _ in range(SWEEPS):
        for key, (group, size) in groups.items():
            p, effect, precision = chance(log_odds), effects[key], 1 / spread[key]
            curvature = np.bincount(group, p * (1 - p), size)
            slope = np.bincount(group, liked - p, size) - precision * effect
            step = (slope / (curvature + precision)).clip(-1, 1)
            effect += step
            log_odds += step[group]
            if variances is None:
                determined = (curvature / (curvature + precision)).sum()
                estimate = (effect @ effect + FIRST_VARIANCE) / (determined + 1)
                spread[key] = float(np.clip(estimate, LEAST_VARIANCE, MOST_VARIANCE))
    return effects, spread
