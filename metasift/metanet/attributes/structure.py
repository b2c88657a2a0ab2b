"""Learn the metanetwork over the window's attributes, with the library's own four stages."""

from collections.abc import Sequence

import numpy as np

from metasift.metanet.attributes.schema import Encoded, Schema
from metasift.metanet.attributes.tables import PSEUDO_COUNT, Tables
from metasift.metanet.levels.learning import Levels, learn_levels, split_levels
from metasift.metanet.network.discretise import binned
from metasift.metanet.network.information import chance_information, conditional_information
from metasift.metanet.network.learning import Search
from metasift.metanet.network.plan import TooDenseError
from metasift.metanet.network.variables import Floats, Sample, Variable

TARGET = "(label)"
OTHER = "(other)"
INFORMATIVE, SPARE = 10, 4  # attributes taken for what they say alone, and as possible context
MIN_ROWS = 24
MAX_WORK_CELLS = 2**18


def window_sample(schema: Schema, window: Encoded) -> Sample:
    """The labelled rows: the schema's columns, then the label.

    An attribute is named `#` and its slot, and a category's states are hashes, so that no text
    of a message can clash with another name.
    """
    variables = []
    for column, slot in enumerate(schema.slots):
        name, cuts, values = f"#{slot}", schema.cuts[column], schema.values[column]
        if np.isfinite(cuts[0]):
            variables.append(binned(name, cuts[np.isfinite(cuts)].tolist()))
        else:
            rest = [OTHER] if schema.others[column] >= 0 else []
            variables.append(Variable(name, (*map(str, values[values != 0]), *rest)))
    variables.append(Variable(TARGET, tuple(map(str, schema.classes))))
    codes = np.vstack([window.codes.T, window.labels])
    return Sample(tuple(variables), np.ascontiguousarray(codes[:, window.labels >= 0]))


def information_of(sample: Sample) -> Floats:
    """What each attribute says of the label beyond chance, counting the rows that have it."""
    label, found = len(sample.names) - 1, []
    for column in range(label):
        pair, present = sample.select([column, label]), sample.codes[column] >= 0
        if rows := int(present.sum()):
            nats, freedom = conditional_information(
                Sample(pair.variables, pair.codes[:, present]), 0, 1
            )
            found.append(max(nats - chance_information(freedom, rows), 0.0) * rows / sample.rows)
        else:
            found.append(0.0)
    return np.array(found)


def learn_tables(
    sample: Sample, information: Floats, declared: Sequence[int] | None
) -> Tables | None:
    """A model with empty tables, or None if no attribute bears on the label.

    `declared` are the columns that act as context; None lets them be found.
    """
    if sample.rows < MIN_ROWS:
        return None
    ranked = np.argsort(-information, kind="stable").tolist()
    spare = sorted(
        ranked[INFORMATIVE:], key=lambda c: (bool(sample.variables[c].cuts), sample.sizes[c])
    )
    columns = sorted({*(declared or ()), *ranked[:INFORMATIVE], *spare[:SPARE]})
    chosen = sample.select([*columns, len(ranked)])
    given = None if declared is None else [[sample.names[column] for column in declared]]
    predictive, *upper = split_levels(chosen, Levels(TARGET, given))
    # The label is a root of its level, so that any number of attributes can bear on it.
    forbid = [(name, TARGET) for name in predictive if name != TARGET]
    for max_parents in 3, 2, 1:
        search = Search(forbid=forbid, max_parents=max_parents)
        model = learn_levels(chosen, Levels(TARGET, upper), search, PSEUDO_COUNT)
        if not any(TARGET in arc for arc in model.arcs):
            return None
        try:
            tables = Tables(model, TARGET, {sample.names[c]: c for c in columns})
        except TooDenseError:
            continue
        if tables.plan.cells_at[-1] <= MAX_WORK_CELLS:
            return tables
    return None
