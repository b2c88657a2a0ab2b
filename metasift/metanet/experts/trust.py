"""Kernels that keep each statement's record, and pool the statements that fire on a message."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from metasift.jit import kernel
from metasift.metanet.experts.bits import Bits, Indices
from metasift.metanet.tape import DECIDE, LEARN

WINDOW = 200  # a statement answers for its latest labels, so an old record cannot shield it
KEPT = 2 * WINDOW  # older labels move back into the window when newer ones are retracted
UNIT = 2**20  # credit is counted in integers, so that unlearning undoes learning exactly
FLOOR = 1e-3  # no class gets less than this share of an even chance


class Records(NamedTuple):
    """For each statement: its latest labelled messages, oldest first, and how often it fired."""

    keys: Indices  # (statements, KEPT)
    labels: NDArray[np.int32]  # (statements, KEPT)
    sizes: Indices
    fired: Indices
    decided: Indices  # messages decided while it was in force
    since: Indices  # the key of the first of them


class Panel(NamedTuple):
    """The statements, set out for one list of classes."""

    stated: NDArray[np.float64]  # (statements, classes)
    confidences: NDArray[np.float64]
    credits: Indices  # (statements, classes): what a label of each class earns
    earned: Indices  # the credit of the labels in the window
    sides: Indices  # equal for statements that lean the same way on the same class
    order: Indices  # side by side, the boldest of each first


HISTORY = ("fired", "decided", "since")


def copy_record(source: Records, old: int, target: Records, new: int, parts: Sequence[str]) -> None:
    for name in parts:
        getattr(target, name)[new] = getattr(source, name)[old]


def blank_records(count: int) -> Records:
    keys, labels = np.zeros((count, KEPT), np.int64), np.zeros((count, KEPT), np.int32)
    return Records(keys, labels, *(np.zeros(count, np.int64) for _ in range(4)))


def window(records: Records, rule: int) -> NDArray[np.int32]:
    return records.labels[rule, : records.sizes[rule]][-WINDOW:]


def make_panel(stated: NDArray[np.float64], confidences: list[float], records: Records) -> Panel:
    """With d = stated - even chance, a label of class c earns d_c / |d|^2.

    The mean credit is then the t for which t * stated + (1 - t) * even chance fits the labels
    best: 1 for a statement that is exactly right, and 0 or less for one no better than chance.
    """
    rules = np.arange(len(stated))
    leanings = stated - 1 / stated.shape[1]
    lengths = np.maximum((leanings**2).sum(axis=1, keepdims=True), 1e-9)
    credits = np.rint(UNIT * leanings / lengths).astype(np.int64)
    earned = np.array([credits[rule, window(records, rule)].sum() for rule in range(len(rules))])
    # Of two classes, to lean against one is to lean towards the other.
    about = (np.abs(leanings) + 1e-9 * leanings).argmax(axis=1)
    lean = leanings[rules, about]
    sides = 2 * about + (lean > 0)
    order = np.lexsort((-np.abs(lean), sides))
    return Panel(stated, np.array(confidences), credits, earned.astype(np.int64), sides, order)


@kernel
def trust_of(rule: int, panel: Panel, records: Records) -> float:
    """(m * confidence + credit) / (m + n) over n labels, within 0 to 1; m = 16 / (4 + n)."""
    count = min(records.sizes[rule], WINDOW)
    prior = 16 / (4 + count)
    trust = (prior * panel.confidences[rule] + panel.earned[rule] / UNIT) / (prior + count)
    return float(min(max(trust, 0.0), 1.0))


@kernel
def drop(rule: int, begin: int, count: int, records: Records) -> None:
    records.sizes[rule] -= count
    for at in range(begin, records.sizes[rule]):
        records.keys[rule, at] = records.keys[rule, at + count]
        records.labels[rule, at] = records.labels[rule, at + count]


@kernel
def learn(rule: int, key: int, label: int, panel: Panel, records: Records) -> None:
    if records.sizes[rule] == KEPT:
        drop(rule, 0, WINDOW // 4, records)
    size = records.sizes[rule]
    records.keys[rule, size], records.labels[rule, size] = key, label
    records.sizes[rule] += 1
    panel.earned[rule] += panel.credits[rule, label]
    if size >= WINDOW:
        panel.earned[rule] -= panel.credits[rule, records.labels[rule, size - WINDOW]]


@kernel
def unlearn(rule: int, key: int, panel: Panel, records: Records) -> None:
    for at in range(records.sizes[rule]):
        if records.keys[rule, at] == key:
            drop(rule, at, 1, records)
            break
    panel.earned[rule] = 0
    for at in range(max(records.sizes[rule] - WINDOW, 0), records.sizes[rule]):
        panel.earned[rule] += panel.credits[rule, records.labels[rule, at]]


@kernel
def pool(
    fired: Indices, count: int, panel: Panel, records: Records, out: NDArray[np.float32]
) -> None:
    """out = ln(K * estimate), for K classes and the first `count` statements of `fired`.

    estimate = c * mixture + (1 - c) / K, with c = 1 - prod(1 - trust) (Nedel'ko and Lbov). Each
    side counts by its summed trust. Within a side the boldest statement speaks first, and the
    next takes what doubt it leaves, so agreement never weakens a verdict or overstates it.
    """
    stated, classes = panel.stated, len(out)
    begin, total, doubt = 0, 0.0, 1.0
    while begin < count:
        end, weight, left = begin, 0.0, 1.0
        while end < count and panel.sides[fired[end]] == panel.sides[fired[begin]]:
            trust = trust_of(fired[end], panel, records)
            weight, left, end = weight + trust, left * (1 - trust), end + 1
        total, doubt = total + weight, doubt * left
        share = weight / max(1 - left, 1e-12)
        for at in range(begin, end):
            trust = trust_of(fired[at], panel, records)
            for label in range(classes):
                out[label] += share * trust * stated[fired[at], label]
            share *= 1 - trust
        begin = end
    scale = classes * (1 - doubt) / max(total, 1e-12)
    mixed, score = -1.0, 0.0
    for label in range(classes):
        if out[label] != mixed:  # the classes that no statement names share one logarithm
            mixed = out[label]
            score = math.log(max(scale * mixed + doubt, FLOOR))
        out[label] = score


@kernel
def firing(holds: Bits, row: int, order: Indices, fired: Indices) -> int:
    """Put the statements that hold for the row into `fired`, in `order`, and count them."""
    count, block, bit = 0, holds[row >> 6], 1 << (row & 63)
    for rule in order:
        if block[np.uint64(rule)] & bit:
            fired[count] = rule
            count += 1
    return count


@kernel
def play(
    steps: tuple[NDArray[np.int8], NDArray[np.int32], NDArray[np.int32], Indices],
    holds: Bits,
    panel: Panel,
    records: Records,
    fired: Indices,
    scores: NDArray[np.float32],
) -> None:
    """Apply each (op, row, label) to the statements that hold for the row."""
    ops, rows, labels, keys = steps
    decided, first = 0, 0
    for step, row in enumerate(rows):
        count = firing(holds, row, panel.order, fired)
        for at in range(count):
            if ops[step] == DECIDE:
                records.fired[fired[at]] += 1
            elif ops[step] == LEARN:
                learn(fired[at], keys[row], labels[step], panel, records)
            else:
                unlearn(fired[at], keys[row], panel, records)
        if ops[step] == DECIDE:
            first = first if decided else keys[row]
            decided += 1
            if count:
                pool(fired, count, panel, records, scores[row])
    for rule in range(len(fired)):
        if not records.decided[rule]:
            records.since[rule] = first
        records.decided[rule] += decided
