"""One node of a network: a variable, its parents and its probability table."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from metasift.errors import InputError
from metasift.metanet.network.variables import Floats, Variable, state_name, unknown

ROUNDING = 0.02  # how far from 1 a row of rounded probabilities may sum


class Node:
    """`table` has one axis a parent, in their order, and last the node's own states.

    A flat list of rows, the last parent changing fastest, is the same table.
    """

    def __init__(
        self,
        name: str,
        states: Sequence[object],
        table: ArrayLike,
        parents: Sequence[str] = (),
        cuts: Sequence[float] = (),
    ) -> None:
        self.variable = Variable(name, tuple(map(state_name, states)), tuple(cuts))
        self.name, self.states = name, self.variable.states
        self.parents = (parents,) if isinstance(parents, str) else tuple(parents)
        try:
            self.table: Floats = np.array(table, np.float64)
        except (TypeError, ValueError):
            raise InputError(f"the table of {name!r} is not a regular array of numbers") from None
        if len(set(self.parents)) < len(self.parents):
            raise InputError(f"{name!r} has the same parent twice")

    def __repr__(self) -> str:
        return f"<Node {self.name!r} with states {self.states} and parents {self.parents}>"

    @classmethod
    def of(cls, variable: Variable, table: ArrayLike, parents: Sequence[str] = ()) -> "Node":
        return cls(variable.name, variable.states, table, parents, variable.cuts)

    def shaped(self, nodes: Mapping[str, "Node"]) -> "Node":
        """This node with its table checked against its parents, and in full shape."""
        for parent in self.parents:
            if parent not in nodes:
                raise unknown(f"node for the parent of {self.name!r} called", parent, nodes)
        shape = (*(len(nodes[parent].states) for parent in self.parents), len(self.states))
        cells = math.prod(shape)
        if self.table.shape not in (shape, (cells,), (cells // shape[-1], shape[-1])):
            raise InputError(
                f"the table of {self.name!r} has shape {self.table.shape}, but its parents and "
                f"states need {shape}"
            )
        if len(shape) > 32:
            raise InputError(f"{self.name!r} has more than 31 parents")
        table = self.table.reshape(shape)
        if not ((table >= 0) & (table <= 1 + ROUNDING)).all():
            raise InputError(f"the table of {self.name!r} holds a value that is no probability")
        sums = table.sum(axis=-1, keepdims=True)
        if (worst := np.abs(sums - 1).max()) > ROUNDING:
            raise InputError(
                f"a row in the table of {self.name!r} misses a sum of 1 by {worst:.3g}"
            )
        # Rows that are right to the last digits stay as they are, so saving loses nothing.
        return Node.of(self.variable, table / sums if worst > 1e-12 else table, self.parents)


def estimate(counts: Floats, pseudo_count: float) -> Floats:
    """`(N + a) / (row total + a * states)`; a row without any weight is uniform."""
    if not 0 <= pseudo_count < math.inf:
        raise InputError("the pseudo-count must be zero or more")
    weights = counts + pseudo_count
    weights = np.where(weights.sum(axis=-1, keepdims=True) > 0, weights, 1.0)
    table: Floats = weights / weights.sum(axis=-1, keepdims=True)
    return table
