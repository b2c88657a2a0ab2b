"""The three models of one window, which are built together and last until the next relearning."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from metasift.metanet.attributes import linear, neighbours, tables
from metasift.metanet.attributes.schema import Encoded, Schema, encode, fit_schema
from metasift.metanet.attributes.structure import (
    TARGET,
    information_of,
    learn_tables,
    window_sample,
)
from metasift.metanet.attributes.window import Stretch
from metasift.metanet.levels.plain import metanetwork_from, to_data
from metasift.metanet.stream.arrays import saved, text_array, within
from metasift.metanet.tape import State

COLUMNS = (*tables.COLUMNS, *linear.COLUMNS, *neighbours.COLUMNS)


@dataclass(frozen=True)
class Models:
    schema: Schema
    network: tables.Tables | None = None
    numeric: tuple[linear.Linear, neighbours.Neighbours] | None = None

    @classmethod
    def learned(cls, window: Stretch, context: NDArray[np.bool_] | None) -> "Models":
        """`context` marks the slots that the user named as context, if any were."""
        schema = fit_schema(window.rows)
        if len(schema.classes) < 2 or not len(schema.slots):
            return cls(schema)
        rows = encode(schema, *window)
        sample = window_sample(schema, rows)
        declared = None if context is None else np.flatnonzero(context[schema.slots]).tolist()
        information, numeric = information_of(sample), None
        if np.isfinite(schema.cuts).any():
            numeric = linear.blank_linear(schema, rows), neighbours.blank_neighbours(information)
        models = cls(schema, learn_tables(sample, information, declared), numeric)
        models.run(rows, 0)
        return models

    def run(self, steps: Encoded, classes: int) -> list[NDArray[np.float32]]:
        """Play the steps, and return each model's scores, shaped (steps, columns, classes)."""
        parts = tables.COLUMNS, linear.COLUMNS, neighbours.COLUMNS
        out = [np.zeros((len(steps.ops), len(part), classes), np.float32) for part in parts]
        if self.network:
            self.network.run(self.schema, steps, out[0])
        if self.numeric:
            linear.run_linear(self.numeric[0], self.schema, steps, out[1])
            neighbours.run_neighbours(self.numeric[1], self.schema, steps, out[2])
        return out

    def state(self) -> State:
        state = saved(self.schema, "schema")
        if self.numeric:
            state |= saved(self.numeric[0], "linear") | saved(self.numeric[1], "neighbours")
        if network := self.network:
            plain = msgspec.json.encode([to_data(network.model), network.columns])
            state["network"] = text_array(plain)
            state["counts"], state["tables"] = network.counts.copy(), network.log_tables.copy()
        return state

    @classmethod
    def restored(cls, state: Mapping[str, NDArray[Any]]) -> "Models":
        def arrays(prefix: str) -> State:
            return {name: array.copy() for name, array in within(state, prefix).items()}

        network = numeric = None
        if found := arrays("linear"):
            numeric = linear.Linear(**found), neighbours.Neighbours(**arrays("neighbours"))
        if "network" in state:
            data, columns = msgspec.json.decode(state["network"].tobytes())
            network = tables.Tables(metanetwork_from(data), TARGET, columns)
            network.counts[:], network.log_tables[:] = state["counts"], state["tables"]
        return cls(Schema(**arrays("schema")), network, numeric)
