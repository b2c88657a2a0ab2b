"""A Bayesian network: nodes with tables, and the questions it answers."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from metasift.errors import InputError
from metasift.metanet.network.graph import Arc, arcs_of, graph_kind, topological_order
from metasift.metanet.network.inference import log_joints, make_scratch, normalise
from metasift.metanet.network.node import Node
from metasift.metanet.network.plan import Plan, TooDenseError, make_plan
from metasift.metanet.network.variables import MISSING, Codes, Floats, Sample, unknown

if TYPE_CHECKING:
    import pandas as pd


class Network:
    """Nodes in any order. Evidence may leave out any variable.

    >>> rain = Node("rain", ["no", "yes"], [0.8, 0.2])
    >>> wet = Node("wet", ["no", "yes"], [[0.9, 0.1], [0.1, 0.9]], parents=["rain"])
    >>> round(Network([rain, wet]).query("rain", {"wet": "yes"})["yes"], 3)
    0.692
    """

    def __init__(self, nodes: Iterable[Node]) -> None:
        given = by_name(nodes)
        self.nodes = {name: node.shaped(given) for name, node in given.items()}
        self.graph = {name: node.parents for name, node in given.items()}
        self.variables = tuple(node.variable for node in given.values())
        self._positions = {name: position for position, name in enumerate(given)}
        self._order = [self._positions[name] for name in topological_order(self.graph)]
        self._parents = {
            self._positions[name]: [self._positions[parent] for parent in parents]
            for name, parents in self.graph.items()
        }

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {len(self.nodes)} nodes and {len(self.arcs)} arcs>"

    @property
    def arcs(self) -> list[Arc]:
        return arcs_of(self.graph)

    @property
    def kind(self) -> str:
        """`tree`, `polytree` or `multiply connected`."""
        return graph_kind(self.graph)

    @property
    def parameters(self) -> int:
        """The number of free probabilities."""
        return sum(n.table.size - n.table.size // len(n.states) for n in self.nodes.values())

    def position(self, name: str) -> int:
        if name not in self._positions:
            raise unknown("variable", name, self._positions)
        return self._positions[name]

    def query(self, target: str, given: Mapping[str, object] | None = None) -> dict[str, float]:
        """`P(target | given)` by state. A value of None is unobserved; an unknown one, an error."""
        position = self.position(target)
        codes = np.full((len(self.variables), 1), MISSING, np.int32)
        for name, value in (given or {}).items():
            column = self.position(name)
            if value is not None and value == value:
                codes[column] = self.variables[column].known_code(value)
        posterior = normalise(self._agreeing(position, codes))[0]
        return dict(zip(self.variables[position].states, posterior.tolist(), strict=True))

    def posteriors(self, target: str, frame: pd.DataFrame) -> pd.DataFrame:
        """`P(target | row)` for every row, one column a state.

        The target's own column is ignored. Gaps and unseen values count as unobserved.
        """
        import pandas as pd

        position = self.position(target)
        values = normalise(self.log_joints(position, self.encode(frame).codes))
        return pd.DataFrame(values, frame.index, list(self.variables[position].states))

    def predict(self, target: str, frame: pd.DataFrame) -> pd.Series[str]:
        """The most probable state of the target for every row."""
        return self.posteriors(target, frame).idxmax(axis=1).astype(str).rename(target)

    def log_likelihood(self, frame: pd.DataFrame) -> Floats:
        """`ln P(row)` for every row, with its gaps summed out."""
        return self.log_probabilities(self.encode(frame).codes)

    def sample(self, rows: int, seed: int = 0) -> pd.DataFrame:
        """Rows drawn from the joint distribution."""
        from metasift.metanet.network.frames import decode

        return decode(Sample(self.variables, self.draw(rows, np.random.default_rng(seed))))

    def encode(self, frame: pd.DataFrame) -> Sample:
        from metasift.metanet.network.frames import encode

        return encode(frame, self.variables)

    def draw(self, rows: int, random: np.random.Generator) -> Codes:
        codes = np.empty((len(self.variables), rows), np.int32)
        tables = [node.table for node in self.nodes.values()]
        for node in self._order:
            codes[node] = pick(tables[node][tuple(codes[self._parents[node]])], rows, random)
        return codes

    @cached_property
    def log_tables(self) -> Floats:
        """The logarithms of all tables, end to end."""
        with np.errstate(divide="ignore"):
            logs: Floats = np.log(np.concatenate([n.table.ravel() for n in self.nodes.values()]))
        return logs

    def plan(self, target: int, sometimes: Sequence[int], always: Sequence[int] = ()) -> Plan:
        sizes = [len(variable.states) for variable in self.variables]
        return make_plan(self._parents, sizes, target, sometimes, always)

    def log_joints(self, target: int, codes: Codes) -> Floats:
        """`ln P(target = state, the row's other values)`, by row of `codes[variable, row]`."""
        seen = codes >= 0
        sometimes, always = (np.flatnonzero(s).tolist() for s in (seen.any(1), seen.all(1)))
        try:
            plan = self.plan(target, sometimes, always)
        except TooDenseError:
            if codes.shape[1] < 2:
                raise
            # Fewer rows have more observed variables in common, and those cut the graph.
            return np.vstack([self.log_joints(target, c) for c in np.array_split(codes, 2, 1)])
        joints: Floats = np.empty((codes.shape[1], plan.sizes[target]))
        log_joints(plan, make_scratch(plan, self.log_tables), codes.T.copy(), joints)
        return joints

    def log_probabilities(self, codes: Codes) -> Floats:
        """`ln P(row)` by row of `codes[variable, row]`."""
        totals: Floats = np.logaddexp.reduce(self._agreeing(self._order[0], codes), axis=1)
        return totals

    def _agreeing(self, target: int, codes: Codes) -> Floats:
        """The log joints, without the states that an observed target rules out."""
        joints, observed = self.log_joints(target, codes), codes[target][:, None]
        return np.where((observed < 0) | (observed == np.arange(joints.shape[1])), joints, -np.inf)


def by_name(nodes: Iterable[Node]) -> dict[str, Node]:
    named: dict[str, Node] = {}
    for node in nodes:
        if node.name in named:
            raise InputError(f"two nodes are called {node.name!r}")
        named[node.name] = node
    if not named:
        raise InputError("a network needs at least one node")
    return named


def pick(probabilities: Floats, rows: int, random: np.random.Generator) -> Codes:
    """One state a row, drawn from that row's probabilities (or from the same for all)."""
    bounds = probabilities.cumsum(axis=-1)
    states: Codes = (random.random((rows, 1)) * bounds[..., -1:] >= bounds).sum(1, dtype=np.int32)
    return states
