"""A message as the network reads it: its tokens, and the same tokens within each context."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from metasift.config.model import CONTEXTS
from metasift.jit import inlined, inner
from metasift.messages.features import KINDS, LEAD, MOST_TOKENS, Features
from metasift.messages.hashing import GOLDEN, HALF

PLAIN = len(KINDS)  # groups of terms: first one for each kind of token, then one for each context
GROUPS = PLAIN + CONTEXTS
GROUP_NAMES = (*KINDS, *(f"context {place + 1}" for place in range(CONTEXTS)))
EMPHASIS = np.array([1.5, 1.0, 1.0, 1.0, 0.7, 0.7, 0.6, *[0.35] * CONTEXTS])
LENGTH = 7.0  # sum x^2 over a message's terms, which is also the prior variance of its log-odds

MOST_PLAIN = MOST_TOKENS + 512  # only hundreds of attributes can crowd out a token
MOST_CROSSED = 128  # tokens read within a context
MOST_TERMS = MOST_PLAIN + CONTEXTS * MOST_CROSSED


class Terms(NamedTuple):
    keys: NDArray[np.uint32]
    bounds: NDArray[np.int64]  # group `g` has keys bounds[g] to bounds[g + 1]
    sizes: NDArray[np.float64]  # per group: the value x that each of its terms takes


def blank_terms() -> Terms:
    return Terms(np.zeros(MOST_TERMS, np.uint32), np.zeros(GROUPS + 1, np.int64), np.zeros(GROUPS))


@inner
def crossed(token: Any, value: np.uint32) -> Any:
    """The key of a token, or of each in an array, within a context value."""
    joined = np.uint64(token) << HALF | np.uint64(value)
    return np.uint32(((joined ^ joined >> np.uint64(23)) * GOLDEN) >> HALF)


@inlined
def read_terms(features: Features, row: int, values: NDArray[np.uint32], terms: Terms) -> None:
    """Fill `terms` from a row, given the token of its value in each context, or 0."""
    first = features.starts[row]
    count = min(features.starts[row + 1] - first, MOST_PLAIN)
    for group in range(GROUPS + 1):
        terms.bounds[group] = 0
    for term in range(np.uint64(count)):
        terms.keys[term] = features.tokens[np.uint64(first) + term]
        terms.bounds[np.uint64(features.kinds[np.uint64(first) + term] + 1)] = term + np.uint64(1)
    for group in range(PLAIN):
        terms.bounds[group + 1] = max(terms.bounds[group + 1], terms.bounds[group])
    for context in range(CONTEXTS):
        if values[context]:
            for plain in range(min(terms.bounds[LEAD], MOST_CROSSED)):
                terms.keys[np.uint64(count)] = crossed(terms.keys[plain], values[context])
                count += 1
        terms.bounds[PLAIN + context + 1] = count
    size_terms(terms)


@inlined
def size_terms(terms: Terms) -> None:
    """x is the group's emphasis, scaled so that sum x^2 = LENGTH."""
    total = 0.0
    for group in range(GROUPS):
        total += count_of(terms, group) * EMPHASIS[group] ** 2
    scale = math.sqrt(LENGTH / total)
    for group in range(GROUPS):
        terms.sizes[group] = scale * EMPHASIS[group]


@inlined
def count_of(terms: Terms, group: int) -> int:
    return int(terms.bounds[group + 1] - terms.bounds[group])
