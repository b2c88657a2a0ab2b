"""From the scores of one message to its probabilities and its trace."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from metasift.jit import inlined, inner, wide
from metasift.metanet.stream import traces
from metasift.metanet.stream.arrays import clear, sum_over
from metasift.metanet.stream.blend import Vector, best_of, softmax
from metasift.metanet.stream.lanes import load, store, sum_of, zeros
from metasift.metanet.stream.traces import LEADING, SOURCES, UNIT, fixed

LEAST_DOUBT, LEAST_ODDS = 1e-4, 1e-15
LANES = 8


class Classes(NamedTuple):
    names: NDArray[np.int32]  # hashes
    declared: NDArray[np.bool_]  # whether a rule names the class
    counts: NDArray[np.int64]  # labels in force


class Scratch(NamedTuple):
    chances: Vector
    odds: NDArray[np.float32]  # per class: its chance before the hedge
    gaps: Vector  # (alternatives, columns)
    vectors: Vector  # (2, columns)


class Blend(NamedTuple):
    """The columns that are not all zeros on the tape at hand, and how they are weighed now."""

    columns: NDArray[np.uint64]
    weights: NDArray[np.float32]  # in the order of `columns`, as is the next
    sources: NDArray[np.uint64]


@inlined
def logit_of(blend: Blend, scores: NDArray[np.float32], label: int) -> np.float32:
    total = np.float32(0)
    for place in range(len(blend.columns)):
        total += blend.weights[place] * scores[blend.columns[place], np.uint64(label)]
    return total


@inlined
def write_logits(blend: Blend, scores: NDArray[np.float32], out: NDArray[np.float32]) -> None:
    count = scores.shape[1]
    if count < LANES:
        for label in range(count):
            out[label] = logit_of(blend, scores, label)
        return
    for block in range(0, count, LANES):
        first, total = min(block, count - LANES), zeros(LANES)
        for place in range(len(blend.columns)):
            total = total + load(scores[blend.columns[place]], first, total) * blend.weights[place]
        store(out, first, total)


@inlined
def dot(left: NDArray[np.float32], right: NDArray[np.float32]) -> float:
    """Over the length of `left`."""
    whole, lanes = len(left) // LANES * LANES, zeros(LANES)
    for first in range(0, whole, LANES):
        lanes = lanes + load(left, first, lanes) * load(right, first, lanes)
    total = sum_of(lanes)
    for at in range(np.uint64(whole), np.uint64(len(left))):
        total += left[at] * right[at]
    return float(total)


@inner
def admit_ruled(
    blend: Blend, scores: NDArray[np.float32], rules: int, classes: Classes, logits: Vector
) -> int:
    """Let in the classes that only a rule speaks for, and return how many there are.

    Learned evidence knows nothing of such a class, so it starts level with the best one.
    """
    best, top, admitted, weight = -1, -math.inf, 0, 0.0
    for place in range(len(blend.columns)):
        weight = blend.weights[place] if blend.columns[place] == rules else weight
    for label in range(scores.shape[1]):
        learned = logits[label] - weight * scores[rules, label]
        if learned > top:
            best, top = label, learned
    for label in range(scores.shape[1]):
        ruled = scores[rules, label]
        if classes.declared[label] and not classes.counts[label] and (ruled > 0 or best < 0):
            for column in blend.columns:
                scores[column, label] = scores[column, best] if best >= 0 else 0.0
            scores[rules, label] = ruled
            logits[label] = logit_of(blend, scores, label)
            admitted += 1
    return admitted


@inlined
def weigh(
    blend: Blend,
    scores: NDArray[np.float32],
    rules: int,
    hedge: float,
    classes: Classes,
    work: Scratch,
) -> int:
    """p = (1 - hedge) softmax(w . scores) + hedge / K. Returns how many classes compete."""
    count, competing, possible, labels, ruled = scores.shape[1], 0, 0, 0, 0.0
    out = work.chances
    write_logits(blend, scores, work.odds)
    for label in range(count):
        out[label] = work.odds[label] if classes.counts[label] else -math.inf
        competing += classes.counts[label] > 0
        possible += (classes.counts[label] > 0) | classes.declared[label]
        labels += classes.counts[label]
        ruled = scores[rules, label] if scores[rules, label] else ruled
    if ruled:
        competing += admit_ruled(blend, scores, rules, classes, out)
    if not competing:
        return 0
    softmax(out, count)
    doubt = max(hedge if labels else 0.0, LEAST_DOUBT)
    if possible == 1:  # all doubt goes to classes not seen yet
        doubt = max(1.0 - math.exp(ruled) / 2 if ruled else 1 / (labels + 2), LEAST_DOUBT)
    floor = doubt / possible if possible > 1 else 0.0
    for label in range(count):
        admitted = (classes.counts[label] > 0) | classes.declared[label]
        work.odds[label] = max(out[label], LEAST_ODDS)
        out[label] = (1.0 - doubt) * out[label] + floor * admitted
    return competing


@inlined
def write_gaps(
    blend: Blend,
    scores: NDArray[np.float32],
    first: int,
    label: int,
    alternative: int,
    work: Scratch,
    trace: NDArray[np.int16],
) -> float:
    """Write what each column says for a class, less for the first. Returns their weighted sum.

    Label -1 stands for the classes that are still in `work.odds`, and their mean scores.
    """
    start, shares = np.uint64(traces.gaps_start(trace, alternative)), work.vectors[0]
    pooled = sum_over(work.odds, scores.shape[1]) if label < 0 else 1.0
    total, source, share = 0.0, blend.sources[0], 0.0
    clear(shares, len(SOURCES))
    for place in range(len(blend.columns)):
        said = scores[blend.columns[place]]
        own = dot(said, work.odds) / pooled if label < 0 else said[np.uint64(label)]
        gap = own - said[np.uint64(first)]
        trace[start + blend.columns[place]] = fixed(gap, UNIT)
        if blend.sources[place] != source:
            source, share = blend.sources[place], shares[blend.sources[place]]
        share += blend.weights[place] * gap
        shares[source] = share
    for other in range(len(SOURCES)):
        total += shares[other]
        if alternative == 1:
            trace[traces.SHARES + other] = fixed(-shares[other], UNIT)
    return total


@inlined
def record(
    blend: Blend,
    scores: NDArray[np.float32],
    competing: int,
    classes: Classes,
    work: Scratch,
    trace: NDArray[np.int16],
) -> float:
    """Write the trace of the decision in `work.chances`, using those up. Returns its margin."""
    chances, count = work.chances, min(competing, LEADING + 1)
    trace[traces.COLUMNS], trace[traces.COUNT] = len(scores), count
    first = best_of(chances, scores.shape[1])
    best, lead, margin = chances[first], work.odds[first], chances[first]
    traces.write_alternative(trace, 0, wide(classes.names[first]), best)
    chances[first] = work.odds[first] = 0.0
    for alternative in range(1, count):
        alone = alternative < LEADING or competing == count
        label = best_of(chances, scores.shape[1]) if alone else -1
        logit = write_gaps(blend, scores, first, label, alternative, work, trace)
        if alone:
            traces.write_alternative(trace, alternative, wide(classes.names[label]), chances[label])
            margin = best - chances[label] if alternative == 1 else margin
            chances[label] = work.odds[label] = 0.0
        else:
            # The pool's log-odds are those of its mean scores, plus the entropy within it.
            odds = sum_over(work.odds, scores.shape[1])
            trace[traces.OFFSET] = fixed(math.log(odds / lead) - logit, UNIT)
            traces.write_alternative(
                trace, alternative, wide(0), sum_over(chances, scores.shape[1])
            )
    return float(margin)
