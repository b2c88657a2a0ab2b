"""From the scores of one message to its probabilities and its trace."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from metasift.jit import inlined, inner, wide
from metasift.metanet.stream import traces
from metasift.metanet.stream.arrays import clear
from metasift.metanet.stream.blend import Vector, softmax
from metasift.metanet.stream.traces import LEADING, SOURCES, UNIT, fixed

LEAST_DOUBT = 1e-4


class Classes(NamedTuple):
    names: NDArray[np.int32]  # hashes
    declared: NDArray[np.bool_]  # whether a rule names the class
    counts: NDArray[np.int64]  # labels in force


class Scratch(NamedTuple):
    chances: Vector
    gaps: Vector  # (alternatives, columns)
    vectors: Vector  # (2, columns)


@inlined
def logit_of(weights: Vector, scores: NDArray[np.float32], label: int) -> float:
    total = 0.0
    for column in range(len(weights)):
        total += weights[column] * scores[column, label]
    return total


@inner
def admit_ruled(
    weights: Vector, scores: NDArray[np.float32], rules: int, classes: Classes, logits: Vector
) -> int:
    """Let in the classes that only a rule speaks for, and return how many there are.

    Learned evidence knows nothing of such a class, so it starts level with the best one.
    """
    best, top, admitted = -1, -math.inf, 0
    for label in range(scores.shape[1]):
        learned = logits[label] - weights[rules] * scores[rules, label]
        if learned > top:
            best, top = label, learned
    for label in range(scores.shape[1]):
        ruled = scores[rules, label]
        if classes.declared[label] and not classes.counts[label] and (ruled > 0 or best < 0):
            for column in range(len(weights)):
                scores[column, label] = scores[column, best] if best >= 0 else 0.0
            scores[rules, label] = ruled
            logits[label] = logit_of(weights, scores, label)
            admitted += 1
    return admitted


@inlined
def weigh(
    weights: Vector,
    scores: NDArray[np.float32],
    rules: int,
    hedge: float,
    classes: Classes,
    out: Vector,
) -> int:
    """p = (1 - hedge) softmax(w . scores) + hedge / K. Returns how many classes compete."""
    count, competing, possible, labels, ruled = scores.shape[1], 0, 0, 0, 0.0
    for label in range(count):
        out[label] = logit_of(weights, scores, label) if classes.counts[label] else -math.inf
        competing += classes.counts[label] > 0
        possible += classes.counts[label] > 0 or classes.declared[label]
        labels += classes.counts[label]
        ruled = scores[rules, label] if scores[rules, label] else ruled
    if ruled:
        competing += admit_ruled(weights, scores, rules, classes, out)
    if not competing:
        return 0
    softmax(out, count)
    doubt = max(hedge if labels else 0.0, LEAST_DOUBT)
    if possible == 1:  # all doubt goes to classes not seen yet
        doubt = max(1.0 - math.exp(ruled) / 2 if ruled else 1 / (labels + 2), LEAST_DOUBT)
    for label in range(count):
        if classes.counts[label] or classes.declared[label]:
            out[label] = (1.0 - doubt) * out[label] + (doubt / possible if possible > 1 else 0.0)
    return competing


@inner
def pool_rest(scores: NDArray[np.float32], chances: Vector, first: int, gaps: Vector) -> float:
    """The mean scores of the classes still in `chances`, less the first's; returns their chance."""
    chance = 0.0
    for label in range(scores.shape[1]):
        chance += chances[label]
    for column in range(len(gaps)):
        total = 0.0
        for label in range(scores.shape[1]):
            total += chances[label] * scores[column, label]
        gaps[column] = total / chance - scores[column, first]
    return chance


@inlined
def write_shares(
    weights: Vector, sources: NDArray[np.int64], work: Scratch, trace: NDArray[np.int16]
) -> None:
    gaps, shares = work.vectors[0], work.vectors[1]
    clear(shares, len(SOURCES))
    for column in range(len(weights)):
        if gaps[column]:
            shares[sources[column]] -= weights[column] * gaps[column]
    for source in range(len(SOURCES)):
        trace[traces.SHARES + source] = fixed(shares[source], UNIT)


@inlined
def record(
    weights: Vector,
    sources: NDArray[np.int64],
    scores: NDArray[np.float32],
    competing: int,
    classes: Classes,
    work: Scratch,
    trace: NDArray[np.int16],
) -> float:
    """Write the trace of the decision in `work.chances`, using those up. Returns its margin."""
    chances, gaps, count = work.chances, work.vectors[0], min(competing, LEADING + 1)
    trace[traces.COLUMNS], trace[traces.COUNT] = len(weights), count
    first, best, margin = 0, 0.0, 0.0
    for alternative in range(count):
        label = 0
        for other in range(scores.shape[1]):
            label = other if chances[other] > chances[label] else label
        name, chance = wide(classes.names[label]), chances[label]
        if alternative == 0:
            first, best, margin = label, chance, chance
        elif alternative < LEADING or competing == count:
            for column in range(len(weights)):
                gaps[column] = scores[column, label] - scores[column, first]
        else:
            # The pool's log-odds are those of its mean scores, plus the entropy within it.
            name, chance, entropy = wide(0), pool_rest(scores, chances, first, gaps), 0.0
            for other in range(scores.shape[1]):
                if chances[other] > 0:
                    entropy -= chances[other] / chance * math.log(chances[other] / chance)
            trace[traces.OFFSET] = fixed(entropy, UNIT)
        traces.write_alternative(trace, alternative, name, chance, gaps)
        if alternative == 1:
            margin = best - chance
            write_shares(weights, sources, work, trace)
        chances[label] = 0.0
    return margin
