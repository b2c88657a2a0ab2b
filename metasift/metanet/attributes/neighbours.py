"""The labels of the nearest recent rows, for boundaries that are not straight."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from metasift.jit import inner, lean_kernel
from metasift.metanet.attributes.schema import Encoded, Schema, report
from metasift.metanet.attributes.window import KEPT, MOST_BETWEEN
from metasift.metanet.network.variables import Floats, Ints
from metasift.metanet.tape import DECIDE, LEARN

COLUMNS = ("nearest rows",)
NEAREST, SEARCHED = 8, 1536
BLOCK = 32  # rows that are passed over at once if none of them is near
AGEING = 1.0  # the oldest row searched counts as this much farther, in squared distance
FLOOR = 0.1  # the weight of an attribute that says nothing alone; the best has 1 more


class Neighbours(NamedTuple):
    scales: NDArray[np.float32]  # per column: the root of its weight
    points: NDArray[np.float32]  # [column, row of the window]: a scaled number, or a state
    labels: NDArray[np.int32]


def blank_neighbours(information: Floats) -> Neighbours:
    """`information` is what each column says of the label."""
    room = KEPT + MOST_BETWEEN
    scales = np.sqrt(FLOOR + np.sqrt(information / max(information.max(), 1e-9))).astype(np.float32)
    return Neighbours(
        scales, np.zeros((len(scales), room), np.float32), np.full(room, -1, np.int32)
    )


def run_neighbours(
    model: Neighbours, schema: Schema, steps: Encoded, out: NDArray[np.float32]
) -> None:
    distances, votes = np.empty(SEARCHED, np.float32), np.empty(len(schema.classes))
    _play(model, schema, steps, distances, np.empty(NEAREST, np.int64), votes, out)


@lean_kernel
def _play(
    model: Neighbours,
    schema: Schema,
    steps: Encoded,
    distances: NDArray[np.float32],
    nearest: Ints,
    votes: Floats,
    out: NDArray[np.float32],
) -> None:
    for step in range(len(steps.ops)):
        op, place = steps.ops[step], steps.places[step]
        if op == DECIDE:
            first = max(0, place - SEARCHED)
            _measure(model, schema, steps, step, first, place - first, distances)
            found = _select(distances, model.labels[first:place], nearest)
            for label in range(len(votes)):
                votes[label] = 0.5 * math.exp(schema.priors[label])
            for rank in range(found):
                closeness = (distances[nearest[0]] + 1e-6) / (distances[nearest[rank]] + 1e-6)
                votes[model.labels[first + nearest[rank]]] += closeness
            for label in range(len(votes)):
                votes[label] = math.log(votes[label])
            report(schema, votes, out[step, 0])
        elif op >= LEARN:
            model.labels[place] = steps.labels[step] if op == LEARN else -1
            for column in range(len(model.scales)):
                model.points[column, place] = _coordinate(model, schema, steps, step, column)


@inner
def _coordinate(model: Neighbours, schema: Schema, steps: Encoded, step: int, column: int) -> float:
    if math.isnan(schema.centres[column]):
        return float(steps.codes[step, column])
    return float(steps.levels[step, column] * model.scales[column])


@inner
def _measure(
    model: Neighbours,
    schema: Schema,
    steps: Encoded,
    step: int,
    first: int,
    count: int,
    out: NDArray[np.float32],
) -> None:
    """Squared distances over the attributes that the message has, growing with a row's age."""
    for row in range(count):
        out[row] = 0
    for column in range(len(model.scales)):
        if steps.codes[step, column] >= 0:
            own = np.float32(_coordinate(model, schema, steps, step, column))
            points, weight = model.points[column, first:], model.scales[column] ** 2
            if math.isnan(schema.centres[column]):
                for row in range(count):
                    out[row] += weight * np.float32(points[row] != own)
            else:
                for row in range(count):
                    out[row] += (points[row] - own) * (points[row] - own)
    for row in range(count):
        out[row] *= np.float32(1) + np.float32(AGEING / SEARCHED) * np.float32(
            np.int32(count - row)
        )


@inner
def _select(distances: NDArray[np.float32], labels: NDArray[np.int32], nearest: Ints) -> int:
    """The nearest labelled rows in order, the later of equals first. Returns how many."""
    found, bar = 0, np.float32(math.inf)
    for end in range(len(labels), 0, -BLOCK):
        begin, nearer = max(0, end - BLOCK), 0
        for at in range(np.uint64(begin), np.uint64(end)):
            nearer += distances[at] < bar
        for row in range(end - 1, begin - 1 if nearer else end, -1):
            if distances[np.uint64(row)] < bar and labels[row] >= 0:
                found = min(found + 1, NEAREST)
                rank = found - 1
                while rank and distances[nearest[rank - 1]] > distances[row]:
                    nearest[rank] = nearest[rank - 1]
                    rank -= 1
                nearest[rank] = row
                if found == NEAREST:
                    bar = distances[nearest[-1]]
    return found
