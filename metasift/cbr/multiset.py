"""The distance between structured objects, taken as multisets of parts (Nedel'ko 1997)."""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any, TypeGuard

import numpy as np

# Matching takes cubic time, so longer lists of numbers are compared by evenly spaced quantiles.
MOST_MATCHED = 128


def is_number(value: Any) -> TypeGuard[float]:
    return isinstance(value, int | float) and not isinstance(value, bool)


def multiset_distance(left: Sequence[Hashable], right: Sequence[Hashable], span: float) -> float:
    """The cheapest one-to-one matching of parts, divided by the larger size: 0 to 1.

    Two numbers cost min(1, |x - y| / span), other parts 0 if equal, and anything else 1, as does
    a part left unmatched.
    """
    size = max(len(left), len(right))
    if not size:
        return 0.0
    names = [Counter(part for part in side if not is_number(part)) for side in (left, right)]
    numbers = [sorted(part for part in side if is_number(part)) for side in (left, right)]
    saved = (names[0] & names[1]).total() + matched_closeness(numbers[0], numbers[1], span)
    return max(0.0, 1 - saved / size)


def matched_closeness(left: list[float], right: list[float], span: float) -> float:
    """The largest sum of max(0, 1 - |x - y| / span) over a matching of two sorted lists."""
    if not left or not right:
        return 0.0
    from scipy.optimize import linear_sum_assignment

    step = -(-max(len(left), len(right)) // MOST_MATCHED)
    xs, ys = np.array(left[::step], float), np.array(right[::step], float)
    with np.errstate(over="ignore"):
        closeness = np.maximum(0, 1 - np.abs(xs[:, None] - ys) / span)
    matched = closeness[linear_sum_assignment(closeness, maximize=True)]
    return float(matched.mean()) * min(len(left), len(right))
