"""Exact inference, row by row and in logarithms, so that nothing underflows.

One plan serves rows with different gaps: a step loops only over what its row leaves unobserved.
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
    values: Ints  # per variable: its state, or -1 while it is free
    needed: Ints  # per factor: whether this row uses it
    axis: Ints  # per free variable: its axis in the current step
    extent: Ints  # per axis
    counter: Ints  # per axis
    offsets: Ints  # per factor of the step: where its current cell is
    strides: Ints  # per axis and factor of the step
    terms: Floats  # per state of the variable being summed out


def make_scratch(plan: Plan, log_tables: Floats) -> Scratch:
    work = np.empty(plan.cells_at[-1])
    work[: len(log_tables)] = log_tables
    variables, factors = len(plan.sizes), len(plan.cells_at) - 1
    axes, width = np.diff(plan.scopes_at).max() + 1, np.diff(plan.inputs_at).max() + 1
    shapes = (variables, factors, variables, axes, axes, width, (axes, width))
    integers = (np.ones(shape, np.int64) for shape in shapes)
    return Scratch._make([work, *integers, np.empty(plan.sizes.max())])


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
    sizes, upward, cells_at, scopes, scopes_at, inputs, inputs_at, summed, target = plan
    work, values, needed, axis, extent, counter, offsets, strides, terms = scratch
    _take_evidence(upward, scopes, scopes_at, target, row, values, needed)
    for step in range(len(summed)):
        # Axis 0 is the variable summed out, and the result's free variables follow.
        result, gone, axes, count = len(sizes) + step, summed[step], 1, 0
        extent[0] = 1
        if gone >= 0 and values[gone] < 0:
            axis[gone], extent[0] = 0, sizes[gone]
        for place in range(scopes_at[result], scopes_at[result + 1]):
            if values[scopes[place]] < 0:
                axis[scopes[place]], extent[axes], counter[axes] = axes, sizes[scopes[place]], 0
                axes += 1
        # Point at the first cell of each factor in use, and last at the result's.
        for slot in range(inputs_at[step], inputs_at[step + 1] + 1):
            factor = inputs[slot] if slot < inputs_at[step + 1] else result
            if needed[factor]:
                for a in range(axes):
                    strides[a, count] = 0
                offset, stride = cells_at[factor], 1
                for place in range(scopes_at[factor + 1] - 1, scopes_at[factor] - 1, -1):
                    variable = scopes[place]
                    if values[variable] < 0:
                        strides[axis[variable], count] = stride
                    else:
                        offset += values[variable] * stride
                    stride *= sizes[variable]
                offsets[count] = offset
                count += 1
        _sum_product(work, offsets, strides, extent, counter, terms, axes, count - 1)
    return int(cells_at[-2])


@inner
def _take_evidence(
    upward: Ints, scopes: Ints, scopes_at: Ints, target: int, row: Codes, values: Ints, needed: Ints
) -> None:
    """Fix the observed variables. One with nothing observed below it sums to 1: it is dropped."""
    for variable in upward:
        values[variable] = -1 if variable == target else row[variable]
        needed[variable] = variable == target or row[variable] >= 0
    for variable in upward:
        if needed[variable]:
            for place in range(scopes_at[variable], scopes_at[variable + 1]):
                needed[scopes[place]] = 1
        else:
            values[variable] = 0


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
