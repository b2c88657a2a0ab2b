"""A message as the network reads it: its tokens, and the same tokens within each context."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from metasift.config.model import CONTEXTS
from metasift.jit import inner
from metasift.messages.features import ATTRIBUTE, KINDS, LEAD, MOST_TOKENS, SHAPE, Features
from metasift.messages.hashing import GOLDEN, HALF

PLAIN = len(KINDS)  # groups of terms: first one for each kind of token, then one for each context
GROUPS = PLAIN + CONTEXTS
MOST_FIELDS = 512  # tokens from attributes
MOST_CROSSED = 128  # tokens read within a context
MOST_TERMS = MOST_FIELDS + MOST_TOKENS + CONTEXTS * MOST_CROSSED


class Terms(NamedTuple):
    keys: NDArray[np.uint32]
    bounds: NDArray[np.int64]  # group `g` has keys bounds[g] to bounds[g + 1]
    sizes: NDArray[np.float64]  # per group: the value x that each of its terms takes


def blank_terms() -> Terms:
    return Terms(np.zeros(MOST_TERMS, np.uint32), np.zeros(GROUPS + 1, np.int64), np.zeros(GROUPS))


@inner
def crossed(token: np.uint32, value: np.uint32) -> np.uint32:
    """The key of a token within a context value."""
    joined = np.uint64(token) << HALF | np.uint64(value)
    return np.uint32(((joined ^ joined >> np.uint64(23)) * GOLDEN) >> HALF)


@inner
def read_terms(features: Features, row: int, values: NDArray[np.uint32], terms: Terms) -> None:
    """Fill `terms` from a row, given the token of its value in each context, or 0."""
    at, end, count = features.starts[row], features.starts[row + 1], 0
    for kind in range(PLAIN):
        while at < end and features.kinds[np.uint64(at)] == kind:
            terms.keys[np.uint64(count)] = features.tokens[np.uint64(at)]
            count += kind >= SHAPE or count < MOST_FIELDS
            at += 1
        terms.bounds[kind + 1] = count
    for context in range(CONTEXTS):
        if values[context]:
            for term in range(terms.bounds[ATTRIBUTE], min(terms.bounds[LEAD], MOST_CROSSED)):
                terms.keys[count] = crossed(terms.keys[term], values[context])
                count += 1
        terms.bounds[PLAIN + context + 1] = count


@inner
def size_terms(terms: Terms, t) -> None:
    """Give each group its emphasis, scaled so that sum x^2 is the same for every message."""
    s = terms.sizes
    s[0], s[1], s[2], s[3], s[4], s[5], s[6] = (
        t.w_attr,
        t.w_num,
        t.w_shape,
        t.w_word,
        t.w_lead,
        t.w_pair,
        t.w_gram,
    )
    total = 0.0
    for group in range(GROUPS):
        count = terms.bounds[group + 1] - terms.bounds[group]
        if group >= PLAIN:
            s[group] = t.w_ctx
        s[group] /= (1.0 + count / 30.0) ** t.attr_own
        total += count * s[group] ** 2
    for group in range(GROUPS):
        s[group] *= math.sqrt(t.length / total)
