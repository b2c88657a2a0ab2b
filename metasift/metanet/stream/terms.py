"""A message as the network reads it: its tokens, and the same tokens within each context."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from metasift.config.model import CONTEXTS
from metasift.jit import inlined, inner
from metasift.messages.features import KINDS, LEAD, MOST_TOKENS, Features

PLAIN = len(KINDS)  # groups of terms: first one for each kind of token, then one for each context
GROUPS = PLAIN + CONTEXTS
GROUP_NAMES = (*KINDS, *(f"context {place + 1}" for place in range(CONTEXTS)))
EMPHASIS = np.array([1.3, 1.0, 1.0, 0.7, 0.7, 0.6, 1.0, *[0.35] * CONTEXTS], np.float32)
LENGTH = 9.5  # sum x^2 focus over a message's terms: the prior variance of its log-odds

SCRAMBLE = np.uint32(0x9E3779B1)
MOST_PLAIN = MOST_TOKENS + 512  # only hundreds of attributes can crowd out a token
MOST_CROSSED = 64  # tokens read within a context
MOST_TERMS = MOST_PLAIN + CONTEXTS * MOST_CROSSED


class Terms(NamedTuple):
    keys: NDArray[np.uint32]
    bounds: NDArray[np.int64]  # group `g` has keys bounds[g] to bounds[g + 1]


def blank_terms() -> Terms:
    return Terms(np.zeros(MOST_TERMS, np.uint32), np.zeros(GROUPS + 1, np.int64))


@inner
def crossed(token: Any, value: np.uint32) -> Any:
    """The key of a token, or of each in an array, within a context value."""
    # Without the ~, the value's own token would be its own key, and be counted twice.
    joined = np.uint32(np.uint32(~token ^ value) * SCRAMBLE)
    return np.uint32(np.uint32(joined ^ joined >> np.uint32(15)) + value)


@inlined
def read_terms(features: Features, row: int, values: NDArray[np.uint32], terms: Terms) -> None:
    """Fill `terms` from a row, given the token of its value in each context, or 0."""
    first = np.uint64(features.starts[row])
    for group in range(PLAIN + 1):
        terms.bounds[group] = min(features.bounds[row, group], MOST_PLAIN)
    count, shared = np.uint64(terms.bounds[PLAIN]), np.uint64(min(terms.bounds[LEAD], MOST_CROSSED))
    for term in range(count):
        terms.keys[term] = features.tokens[first + term]
    for context in range(CONTEXTS):
        value = values[context]
        if value:
            for term in range(shared):
                terms.keys[count + term] = crossed(features.tokens[first + term], value)
            count += shared
        terms.bounds[PLAIN + context + 1] = count


@inlined
def count_of(terms: Terms, group: int) -> int:
    return int(terms.bounds[group + 1] - terms.bounds[group])
