"""Exact inference, row by row and in logarithms, so that nothing underflows.

One plan serves rows with different gaps. It fixes the order and reserves room for the worst case;
each row then builds factors over only the variables that it leaves unobserved.
"""

import math
from typing import NamedTuple

import numpy as np

from metasift.errors import InputError
from metasift.jit import inner, lean_kernel
from metasift.metanet.network.plan import Plan
from metasift.metanet.network.variables import Codes, Floats, Ints


class ImpossibleEvidenceError(InputError):
    """The evidence has probability zero, so no posterior exists."""


class Scratch(NamedTuple):
    """Memory that the kernels reuse from row to row."""

    work: Floats  # the log tables, then the steps' results
    terms: Floats  # per state of the variable being summed out
    values: Ints  # per variable: its state, or -1 while it is free
    needed: Ints  # whether this row uses its table
    axis: Ints  # its axis in the current step, or -1
    bucket: Ints  # the first factor that waits for it to be summed out, or -1
    following: Ints  # per factor: the next in its bucket
    origin: Ints  # its first cell that agrees with the evidence
    ends: Ints  # where its part of the next two arrays ends
    free: Ints  # laid out like the plan's scopes: each factor's free variables
    spacing: Ints  # and their strides
    extent: Ints  # per axis
    counter: Ints
    offsets: Ints  # per factor of the step: where its current cell is
    strides: Ints  # per axis and factor of the step


def make_scratch(plan: Plan, log_tables: Floats) -> Scratch:
    work = np.empty(plan.cells_at[-1])
    work[: len(log_tables)] = log_tables
    factors, axes = len(plan.cells_at), np.diff(plan.scopes_at).max() + 1
    shapes = [*[len(plan.sizes)] * 4, *[factors] * 3, *[len(plan.scopes)] * 2, axes, axes]
    integers = (np.full(shape, -1) for shape in (*shapes, factors, (axes, factors)))
    return Scratch._make([work, np.empty(plan.sizes.max()), *integers])


@lean_kernel
def log_joints(plan: Plan, scratch: Scratch, codes: Codes, result: Floats) -> None:
    """`ln P(target = state, evidence)` for each row of `codes[row, variable]` and each state."""
    for row in range(len(codes)):
        at = solve(plan, scratch, codes[row])
        for state in range(result.shape[1]):
            result[row, state] = scratch.work[at + state]


@inner
def solve(plan: Plan, scratch: Scratch, row: Codes) -> int:
    """Run the plan on one row, and return where the target's log joints are in the work array."""
    sizes, _, ranks, order, cells_at, scopes, scopes_at, target = plan
    work, terms, values, needed, axis, bucket, following, origin, ends, free, spacing = scratch[:11]
    extent, counter, offsets, strides = scratch[11:]
    constant = 0.0
    _take_evidence(plan.upward, scopes, scopes_at, target, row, values, needed, bucket)
    for table in plan.upward:
        if needed[table]:
            end, offset, stride = scopes_at[table], cells_at[table], 1
            for place in range(scopes_at[table + 1] - 1, scopes_at[table] - 1, -1):
                variable = scopes[place]
                free[end], spacing[end] = variable, stride
                end += values[variable] < 0
                offset += max(values[variable], 0) * stride
                stride *= sizes[variable]
            origin[table], ends[table] = offset, end
            if not _file(table, scopes_at[table], end, free, ranks, bucket, following):
                constant += work[offset]
    for step, gone in enumerate(order):
        if bucket[gone] < 0:
            continue
        # Axis 0 is the variable summed out. The other free variables of its bucket follow.
        result, axes, count, stride, factor = len(sizes) + step, 1, 0, 1, bucket[gone]
        end, axis[gone], extent[0] = scopes_at[result], 0, sizes[gone]
        while factor >= 0:
            for a in range(axes):
                strides[a, count] = 0
            for place in range(scopes_at[factor], ends[factor]):
                variable = free[place]
                if axis[variable] < 0:
                    axis[variable], extent[axes], counter[axes] = axes, sizes[variable], 0
                    free[end], spacing[end] = variable, stride
                    for earlier in range(count):
                        strides[axes, earlier] = 0
                    axes, end, stride = axes + 1, end + 1, stride * sizes[variable]
                strides[axis[variable], count] = spacing[place]
            offsets[count], count, factor = origin[factor], count + 1, following[factor]
        origin[result], ends[result], offsets[count] = cells_at[result], end, cells_at[result]
        for place in range(scopes_at[result], end):
            strides[axis[free[place]], count], axis[free[place]] = spacing[place], -1
        axis[gone] = -1
        _sum_product(work, offsets, strides, extent, counter, terms, axes, count)
        if not _file(result, scopes_at[result], end, free, ranks, bucket, following):
            constant += work[cells_at[result]]
    for state in range(sizes[target]):
        total, factor = constant, bucket[target]
        while factor >= 0:
            total += work[origin[factor] + state * spacing[scopes_at[factor]]]
            factor = following[factor]
        work[cells_at[-2] + state] = total
    return int(cells_at[-2])


@inner
def _take_evidence(
    upward: Ints,
    scopes: Ints,
    scopes_at: Ints,
    target: int,
    row: Codes,
    values: Ints,
    needed: Ints,
    bucket: Ints,
) -> None:
    """Fix the observed variables. One with nothing observed below it sums to 1: it is dropped."""
    for variable in upward:
        values[variable] = -1 if variable == target else row[variable]
        needed[variable], bucket[variable] = variable == target or row[variable] >= 0, -1
    for variable in upward:
        if needed[variable]:
            for place in range(scopes_at[variable], scopes_at[variable + 1]):
                needed[scopes[place]] = 1


@inner
def _file(
    factor: int, start: int, end: int, free: Ints, ranks: Ints, bucket: Ints, following: Ints
) -> bool:
    """Put a factor in the bucket of its free variable that goes first, if it has any."""
    if start == end:
        return False
    first = free[start]
    for place in range(start + 1, end):
        first = free[place] if ranks[free[place]] < ranks[first] else first
    following[factor], bucket[first] = bucket[first], factor
    return True


@inner
def _sum_product(
    work: Floats,
    offsets: Ints,
    strides: Ints,
    extent: Ints,
    counter: Ints,
    terms: Floats,
    axes: int,
    count: int,
) -> None:
    """For each cell of the result: `ln sum over axis 0 of exp(sum of the factors)`."""
    moving = 1
    while moving:
        top, best = -math.inf, 0
        for state in range(extent[0]):
            term = 0.0
            for factor in range(count):
                term += work[offsets[factor] + state * strides[0, factor]]
            terms[state] = term
            if term > top:
                top, best = term, state
        total = 1.0
        for state in range(extent[0]):
            if state != best and terms[state] > -math.inf:
                total += math.exp(terms[state] - top)
        work[offsets[count]] = top + math.log(total) if total > 1.0 else top
        moving = axes - 1
        while moving:
            counter[moving] += 1
            move = 1 if counter[moving] < extent[moving] else 1 - extent[moving]
            for factor in range(count + 1):
                offsets[factor] += move * strides[moving, factor]
            if move == 1:
                break
            counter[moving] = 0
            moving -= 1


def normalise(joints: Floats) -> Floats:
    """Posteriors from log joints, one row each."""
    top = joints.max(axis=1, keepdims=True)
    if len(impossible := np.flatnonzero(np.isneginf(top))):
        where = f" in row {impossible[0] + 1}" if len(joints) > 1 else ""
        raise ImpossibleEvidenceError(
            f"the evidence{where} is impossible: the model gives it probability 0"
        )
    weights = np.exp(joints - top)
    posteriors: Floats = weights / weights.sum(axis=1, keepdims=True)
    return posteriors
