"""Revise: let a correction overrule the model, as firmly as such corrections have held before."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from metasift.cbr.index import Records
from metasift.jit import inner, lean_kernel
from metasift.metanet.tape import DECIDE, LEARN

# How a message matches a precedent. A wavering one is identical, but its labels keep changing.
NONE, IDENTICAL, WAVERING, NEAR, AKIN = range(5)
KINDS = ("none", "identical", "wavering", "near-identical", "akin")
MATCH = np.dtype([("key", "i8"), ("label", "i4"), ("kind", "i4")])
# Per kind, how often the precedent's label held and failed where it disputed the model's, before
# any has been seen.
PRIOR = np.array([[1, 1], [9, 1], [9, 1], [4, 1], [2, 1]], np.float64)
LEAST_TRUST, MOST_TRUST = 0.55, 0.995  # the first keeps an identical precedent ahead of all others
SURPRISE = 0.3  # a label is a correction if its message's decision gave it less than this
REMEMBERED = 16_381  # disputes and corrections, in tables addressed by key; a prime


@inner
def trust(record: NDArray[np.float64], kind: int) -> float:
    """The share of such disputes that the precedent won."""
    share = record[kind, 0] / (record[kind, 0] + record[kind, 1])
    return float(min(max(share, LEAST_TRUST if kind == IDENTICAL else 0.0), MOST_TRUST))


@inner
def revise(probabilities: NDArray[np.float32], label: int, confidence: float) -> None:
    """Raise a label's probability to `confidence`; the others share the rest as they did."""
    if confidence <= probabilities[label]:
        return
    scale = (1 - confidence) / (1 - probabilities[label])
    for other in range(len(probabilities)):
        probabilities[other] *= scale
    probabilities[label] = confidence


@inner
def disputed(match: Any, probabilities: NDArray[np.float32], corrections: Records) -> bool:
    """Does the model doubt a precedent that may overrule it: a repeat, or a similar correction?"""
    if match["kind"] >= NEAR and corrections[match["key"] % REMEMBERED] != match["key"]:
        return False
    return bool(match["kind"] != NONE and probabilities[match["label"]] <= 0.5)


@lean_kernel
def revise_all(
    steps: tuple[NDArray[np.int8], NDArray[np.int32], NDArray[np.int32], NDArray[np.float32]],
    keys: NDArray[np.int64],
    matches: Records,
    probabilities: NDArray[np.float32],
    memory: tuple[NDArray[np.float64], Records, NDArray[np.int64]],
) -> None:
    """Revise disputed decisions, and score each dispute when its own label comes."""
    ops, rows, labels, foresight = steps
    record, disputes, corrections = memory
    for step in range(len(ops)):
        row = rows[step]
        match, key = matches[row], keys[row]
        if ops[step] == DECIDE:
            if match["kind"] != NONE and disputed(match, probabilities[row], corrections):
                revise(probabilities[row], match["label"], trust(record, match["kind"]))
                disputes[key % REMEMBERED] = match
                disputes[key % REMEMBERED]["key"] = key
            continue
        dispute, learning = disputes[key % REMEMBERED], ops[step] == LEARN
        if dispute["key"] == key and dispute["kind"] != NONE:
            record[dispute["kind"], int(dispute["label"] != labels[step])] += 1 if learning else -1
        if learning and foresight[step] < SURPRISE:
            corrections[key % REMEMBERED] = key
        elif corrections[key % REMEMBERED] == key:
            corrections[key % REMEMBERED] = -1
