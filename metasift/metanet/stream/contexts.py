"""Which attributes act as context: those within whose values the same words mean something else.

Each candidate takes a score test. A sketch sums the errors of the context-free prediction by
(value, token, class); if the sums foretell the errors of later messages, the attribute matters.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from metasift.config.model import CONTEXTS
from metasift.jit import inlined, inner, prefetch, wide
from metasift.messages.features import ATTRIBUTE, LEAD, NUMBER, Features
from metasift.metanet.stream.table import Table, find
from metasift.metanet.stream.terms import Terms, crossed

CANDIDATES, SKETCH, TESTED_TOKENS = 32, 1 << 16, 24
CANDIDATE = np.dtype(
    [
        ("name", "u8"),
        ("last", "u8"),  # the token of the latest value
        ("seen", "f8"),
        ("changes", "f8"),  # labels whose value was a known one, and not the latest
        ("sum", "f8"),
        ("squares", "f8"),
    ]
)
FADE = 0.999
TRIAL = 400  # changes after which an attribute must have shown that it matters
ENTER, STAY, MARGIN = 3.0, 0.0, 2.0  # z-scores


class Contexts(NamedTuple):
    names: NDArray[np.uint64]  # hashes of the attributes that act as context, or 0
    automatic: NDArray[np.bool_]
    candidates: NDArray[Any]
    sketch: NDArray[np.float32]


def blank_contexts() -> Contexts:
    return Contexts(
        np.zeros(CONTEXTS, np.uint64),
        np.ones(1, np.bool_),
        np.zeros(CANDIDATES, CANDIDATE),
        np.zeros(SKETCH, np.float32),
    )


@inlined
def name_of(features: Features, row: int, index: int) -> np.uint64:
    """The attribute that an ATTRIBUTE token comes from."""
    attributes = features.attributes
    return np.uint64(attributes.names[attributes.starts[row] + features.origins[index]])


@inlined
def context_values(
    contexts: Contexts, features: Features, row: int, out: NDArray[np.uint32]
) -> None:
    """The token of the row's value in each context, or 0. Of a list, the first item counts."""
    for context in range(CONTEXTS):
        out[context] = 0
    for index in range(features.starts[row], features.starts[row] + features.bounds[row, NUMBER]):
        for context in range(CONTEXTS):
            if contexts.names[context] == name_of(features, row, index) and not out[context]:
                out[context] = features.tokens[index]


@inner
def candidate_for(contexts: Contexts, name: np.uint64) -> int:
    """An attribute's place among the candidates, or -1. Newcomers wear the least seen away."""
    candidates, least = contexts.candidates, 0
    for place in range(CANDIDATES):
        if candidates[place]["name"] == name:
            return place
        if candidates[place]["seen"] < candidates[least]["seen"]:
            least = place
    weakest = candidates[least]
    if weakest["seen"] >= 1:
        weakest["seen"] -= 0.1
        return -1
    weakest["name"] = name
    weakest["seen"] = weakest["changes"] = weakest["sum"] = weakest["squares"] = 0.0
    return least


@inner
def z_score(contexts: Contexts, name: np.uint64) -> float:
    """sum t / sqrt(sum t^2), or -inf for an attribute that is no candidate."""
    for place in range(CANDIDATES):
        candidate = contexts.candidates[place]
        if candidate["name"] == name and name:
            return float(candidate["sum"] / math.sqrt(candidate["squares"] + 1e-3))
    return -math.inf


@inner
def foretold(
    contexts: Contexts, terms: Terms, value: np.uint32, label: int, rival: int, error: float
) -> float:
    """t = error * (the sketch's lean to the label over its rival). Then count this error."""
    lean, sketch = 0.0, contexts.sketch
    for term in range(min(terms.bounds[LEAD], TESTED_TOKENS)):
        prefetch(sketch, (wide(crossed(terms.keys[term], value)) + label) % SKETCH)
    for term in range(min(terms.bounds[LEAD], TESTED_TOKENS)):
        key = wide(crossed(terms.keys[term], value))
        right, wrong = (key + label) % SKETCH, (key + rival) % SKETCH
        gap = sketch[right] - sketch[wrong]
        lean += gap / (1.0 + abs(gap))
        sketch[right] = 0.95 * sketch[right] + error
        sketch[wrong] = 0.95 * sketch[wrong] - error
    return error * lean


@inner
def seat(contexts: Contexts, place: int) -> None:
    """Let a candidate enter the contexts, take the seat of a much weaker one, or leave."""
    candidate, names, weakest, lowest = contexts.candidates[place], contexts.names, 0, math.inf
    score, on_trial = z_score(contexts, candidate["name"]), candidate["changes"] < TRIAL
    for context in range(CONTEXTS):
        if names[context] == candidate["name"]:
            if not on_trial and score < STAY:
                names[context] = 0
            return
        held = z_score(contexts, names[context])
        if held < lowest:
            weakest, lowest = context, held
    if score > max(ENTER, lowest + MARGIN) or (on_trial and lowest == -math.inf):
        names[weakest] = candidate["name"]


@inlined
def examine(
    contexts: Contexts,
    table: Table,
    features: Features,
    row: int,
    terms: Terms,
    label: int,
    rival: int,
    error: float,
) -> None:
    """Test the attributes of a labelled row, on which the context-free guess erred by `error`."""
    first, previous = features.starts[row], np.uint64(0)
    for term in range(min(terms.bounds[ATTRIBUTE + 1], 2 * CANDIDATES)):
        name, value = name_of(features, row, first + term), terms.keys[term]
        place = candidate_for(contexts, name) if name != previous else -1
        previous = name
        if place < 0:
            continue
        candidate = contexts.candidates[place]
        candidate["seen"] = FADE * candidate["seen"] + 1
        lean = foretold(contexts, terms, value, label, rival, error)
        if table.slots[find(table, value)]["total"] > 0:
            candidate["changes"] += value != candidate["last"]
            candidate["sum"] = FADE * candidate["sum"] + lean
            candidate["squares"] = FADE**2 * candidate["squares"] + lean * lean
            if contexts.automatic[0]:
                seat(contexts, place)
        candidate["last"] = value
