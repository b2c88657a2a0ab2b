"""What the window says of each attribute: a number or a category, its states and its scale."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from metasift.jit import inner, lean_kernel
from metasift.metanet.attributes.trends import squash
from metasift.metanet.attributes.window import Rows
from metasift.metanet.network.discretise import find_cuts
from metasift.metanet.network.variables import MISSING, Codes, Floats, Ints

MOST_CLASSES = 64  # the commonest in the window; the others get no score here
MOST_VALUES, MOST_BINS = 24, 8
FEW_NUMBERS = 12  # no more distinct numbers than this are categories to the network
MIN_REPEATS = 3


class Schema(NamedTuple):
    """One column for each attribute that varies."""

    slots: Ints
    sizes: Ints  # its number of states
    cuts: Floats  # [column, i]: those of a number, then infinity; all infinite for a category
    values: NDArray[np.uint64]  # [column, state]: the hashes of a category, then 0
    others: Ints  # the state of all rarer values, or MISSING if there were none
    centres: Floats  # NaN unless its values are mostly numbers
    spreads: Floats
    classes: Ints  # the stream's number of each class that is modelled
    priors: Floats  # ln of their shares


class Encoded(NamedTuple):
    """Steps in a schema's terms."""

    ops: NDArray[np.int8]
    places: Ints
    labels: NDArray[np.int32]  # among the schema's classes, or -1
    codes: Codes  # [step, column]
    levels: NDArray[np.float32]  # [step, column]: the number on a robust scale, or 0
    departures: NDArray[np.float32]  # [step, slot, rate]


def fit_schema(rows: Rows) -> Schema:
    counts = np.bincount(rows.labels)
    classes = np.sort(np.argsort(-counts, kind="stable")[:MOST_CLASSES])
    classes = classes[counts[classes] > 0]
    slots = np.flatnonzero(rows.values.any(axis=0))
    size = len(slots)
    schema = Schema(
        slots=slots,
        sizes=np.zeros(size, np.int64),
        cuts=np.full((size, MOST_BINS), math.inf),
        values=np.zeros((size, MOST_VALUES), np.uint64),
        others=np.full(size, MISSING),
        centres=np.full(size, math.nan),
        spreads=np.ones(size),
        classes=classes,
        priors=np.log(counts[classes] / max(1, counts[classes].sum())),
    )
    for column, slot in enumerate(slots):
        _fit_column(schema, column, rows.values[:, slot], rows.numbers[:, slot])
    varying = schema.sizes > 1
    return Schema._make([*(array[varying] for array in schema[:-2]), *schema[-2:]])


def _fit_column(schema: Schema, column: int, values: NDArray[np.uint64], numbers: Floats) -> None:
    values, numbers = values[values != 0], numbers[abs(numbers) < 1e150]
    distinct, repeats = np.unique(values, return_counts=True)
    if 2 * len(numbers) > len(values):
        centre = np.median(numbers)
        if len(distances := abs(numbers - centre)[numbers != centre]):
            schema.centres[column], schema.spreads[column] = centre, 1.5 * np.median(distances)
        if len(np.unique(numbers)) > min(FEW_NUMBERS, len(numbers) // 2):
            cuts = find_cuts(numbers, int(np.clip(len(numbers) ** (1 / 3) / 1.2, 2, MOST_BINS)))
            schema.cuts[column, : len(cuts)], schema.sizes[column] = cuts, len(cuts) + 1
            return
    ranked = np.argsort(-repeats, kind="stable")[:MOST_VALUES]
    common = distinct[ranked[repeats[ranked] >= MIN_REPEATS]]
    schema.values[column, : len(common)], schema.sizes[column] = common, len(common)
    if len(common) < len(distinct):
        schema.others[column] = len(common)
        schema.sizes[column] += 1


def encode(schema: Schema, ops: NDArray[np.int8], places: Ints, rows: Rows) -> Encoded:
    shape = (len(ops), len(schema.slots))
    labels, codes = np.empty(len(ops), np.int32), np.empty(shape, np.int32)
    encoded = Encoded(ops, places, labels, codes, np.empty(shape, np.float32), rows.departures)
    _encode(schema, rows, encoded)
    return encoded


@lean_kernel
def _encode(schema: Schema, rows: Rows, out: Encoded) -> None:
    for step in range(len(out.ops)):
        out.labels[step] = -1
        for position, label in enumerate(schema.classes):
            if label == rows.labels[step]:
                out.labels[step] = position
        for column, slot in enumerate(schema.slots):
            number = rows.numbers[step, slot] if rows.values[step, slot] else math.nan
            out.codes[step, column] = _state(schema, column, rows.values[step, slot], number)
            out.levels[step, column] = squash(
                number - schema.centres[column], schema.spreads[column]
            )


@inner
def _state(schema: Schema, column: int, value: np.uint64, number: float) -> int:
    if schema.cuts[column, 0] < math.inf:
        state = 0
        while number > schema.cuts[column, state]:
            state += 1
        return MISSING if math.isnan(number) else state
    if not value:
        return MISSING
    for state in range(MOST_VALUES):
        if schema.values[column, state] == value:
            return state
    return int(schema.others[column])


@inner
def report(schema: Schema, weights: Floats, out: NDArray[np.float32]) -> None:
    """From log weights of the schema's classes to `ln(P(class | row) / P(class))`, tempered."""
    count, top, total = len(schema.classes), -math.inf, 0.0
    for position in range(count):
        top = max(top, weights[position])
    for position in range(count):
        weights[position] = math.exp(weights[position] - top)
        total += weights[position]
    for position, label in enumerate(schema.classes):
        out[label] = math.log(0.002 + weights[position] / total / math.exp(schema.priors[position]))
