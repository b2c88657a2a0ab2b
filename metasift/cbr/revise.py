"""Revise: let a correction overrule the model, as firmly as such corrections have held before."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from metasift.cbr.corrections import (
    AKIN_FROM,
    Corrections,
    Sketches,
    akin,
    doubt,
    fetch_buckets,
    most_alike,
    remember,
    sketch,
)
from metasift.cbr.index import Records
from metasift.cbr.terms import Terms
from metasift.jit import inlined, inner, lean_kernel
from metasift.metanet.tape import DECIDE, LEARN

# How a message matches a precedent. A wavering one is identical, but its labels keep changing.
NONE, IDENTICAL, WAVERING, NEAR, AKIN = range(5)
KINDS = ("none", "identical", "wavering", "near-identical", "akin")
AHEAD = 2  # steps whose buckets are fetched from memory early
NEAR_FROM = 0.75  # Jaccard similarity
# `trust` is the confidence to which the precedent's label was raised, or 0.
MATCH = np.dtype(
    [("key", "i8"), ("precedent", "i8"), ("label", "i4"), ("kind", "i4"), ("trust", "f8")]
)
# Per kind, the disputes with the model that precedents are taken to have won and lost at the start.
PRIOR = np.array([[1, 1], [9, 1], [9, 1], [4, 1], [2, 1]], np.float64)
LEAST_TRUST, MOST_TRUST = 0.55, 0.995  # the first keeps an identical precedent ahead of all others
SURPRISE = 0.3  # a label is a correction if its message's decision gave it less than this
RETRACTED = 1000  # doubts, more than can be taken back
DISPUTES = 16_381  # that can wait for their labels, in a table addressed by key; a prime


class Play(NamedTuple):
    """One tape's steps, and for each row the precedent that it matches."""

    ops: NDArray[np.int8]
    rows: NDArray[np.int32]
    labels: NDArray[np.int32]
    regimes: NDArray[np.int32]
    keys: NDArray[np.int64]
    matches: Records


@inner
def trust(record: NDArray[np.float64], kind: int) -> float:
    """The share of such disputes that the precedent won."""
    share = record[kind, 0] / (record[kind, 0] + record[kind, 1])
    return float(min(max(share, LEAST_TRUST if kind == IDENTICAL else 0.0), MOST_TRUST))


@inner
def revise(probabilities: NDArray[np.float32], label: int, confidence: float) -> None:
    """Raise a label's probability to `confidence`; the others share the rest as they did."""
    scale = (1 - confidence) / (1 - probabilities[label])
    for other in range(len(probabilities)):
        probabilities[other] *= scale
    probabilities[label] = confidence


@inlined
def match_correction(
    book: Corrections,
    query: Terms,
    sketches: Sketches,
    row: int,
    regime: int,
    chances: NDArray[np.float32],
    match: Any,
) -> None:
    count, disputed = akin(book, query, sketches, row, regime), False
    for at in range(count):
        disputed |= chances[book.kept[book.found[at]]["label"]] <= 0.5
    if not disputed:  # whichever is nearest, it would change nothing
        return
    slot, likeness = most_alike(book, query, row, count)
    if likeness >= AKIN_FROM:
        match["kind"] = NEAR if likeness >= NEAR_FROM else AKIN
        match["precedent"], match["label"] = book.kept[slot]["key"], book.kept[slot]["label"]


@lean_kernel
def revise_all(
    steps: Play,
    query: Terms,
    sketches: Sketches,
    probabilities: NDArray[np.float32],
    foresight: NDArray[np.float32],
    book: Corrections,
    disputes: Records,
    record: NDArray[np.float64],
) -> None:
    """Revise decisions that dispute a precedent, and score each dispute when its label comes."""
    for row in range(len(steps.keys)):
        sketch(query, row, sketches)
    for step in range(len(steps.ops)):
        fetch_buckets(book, sketches.pairs[steps.rows[min(step + AHEAD, len(steps.ops) - 1)]])
        row, regime, label = int(steps.rows[step]), steps.regimes[step], steps.labels[step]
        key, match = steps.keys[row], steps.matches[row]
        if steps.ops[step] == DECIDE:
            if match["kind"] == NONE:
                match_correction(book, query, sketches, row, regime, probabilities[row], match)
            if match["kind"] != NONE and probabilities[row, match["label"]] <= 0.5:
                confidence = trust(record, match["kind"])
                if confidence > probabilities[row, match["label"]]:
                    revise(probabilities[row], match["label"], confidence)
                    match["trust"] = confidence
                match["key"] = key
                if key > 0:  # a mere prediction has no key, and gets no label
                    disputes[key % DISPUTES] = match
            continue
        dispute, sign = disputes[key % DISPUTES], 1 if steps.ops[step] == LEARN else -1
        if dispute["key"] == key and dispute["kind"] != NONE:
            lost = int(dispute["label"] != label)
            record[dispute["kind"], lost] = max(record[dispute["kind"], lost] + sign, 1)
            if lost and dispute["kind"] >= NEAR:
                doubt(book, dispute["precedent"], sign)
        if sign < 0:
            doubt(book, key, RETRACTED)
        elif foresight[step] < SURPRISE:
            remember(book, query, sketches, row, key, label, regime)
