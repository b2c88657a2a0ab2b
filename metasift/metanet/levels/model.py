"""A metanetwork: levels of nodes, each controlling those below (Terziyan and Vitko 2002)."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np

from metasift.errors import InputError
from metasift.metanet.network.graph import Arc
from metasift.metanet.network.model import Network, by_name
from metasift.metanet.network.node import Node
from metasift.metanet.network.variables import Floats, check_size, unknown

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Relevance:
    """An R link: in state `i` of the meta-node `by`, `node` matters with probability `psi[i]`.

    When it does not matter, the tables of its children are averaged uniformly over its states.
    `children` limits that to some of them.
    """

    node: str
    by: str
    psi: Sequence[float] = (0.0, 1.0)
    children: Sequence[str] = ()


class Metanetwork(Network):
    """`levels[0]` is the predictive level, and each later one the context of those before.

    A parent on a higher level is a C link: its state selects the node's table. As a `Network`,
    this is the flattened model, so evidence flows both down and up the levels. There each R link
    is a gate node on the arc: a copy of the parent when it matters, and otherwise uniform.
    """

    def __init__(self, levels: Iterable[Iterable[Node]], relevance: Iterable[Relevance] = ()):
        given = [list(level) for level in levels]
        if not all(given):
            raise InputError("every level needs at least one node")
        declared = by_name(chain(*given))
        self.levels = tuple(tuple(node.shaped(declared) for node in level) for level in given)
        self.relevance = tuple(relevance)
        self.level_of = {node.name: n for n, level in enumerate(given) for node in level}
        for node in declared.values():
            for parent in node.parents:
                if self.level_of[parent] < self.level_of[node.name]:
                    raise InputError(f"{node.name!r} has a parent on a lower level: {parent!r}")
        self.gated = self._gated_arcs(declared)
        gates = {arc: _gate(arc, link, declared) for arc, link in self.gated.items()}
        nodes = [
            Node.of(
                node.variable,
                node.table,
                [gates[p, node.name].name if (p, node.name) in gates else p for p in node.parents],
            )
            for node in chain(*self.levels)
        ]
        super().__init__([*nodes, *gates.values()])

    def __repr__(self) -> str:
        sizes = " + ".join(str(len(level)) for level in self.levels)
        return f"<{self.control or 'Uncontrolled'} metanetwork of {sizes} nodes>"

    def _gated_arcs(self, declared: dict[str, Node]) -> dict[Arc, Relevance]:
        gated: dict[Arc, Relevance] = {}
        for link in self.relevance:
            for name in link.node, link.by, *link.children:
                if name not in declared:
                    raise unknown("node", name, declared)
            if self.level_of[link.by] <= self.level_of[link.node]:
                raise InputError(f"{link.by!r} must be on a higher level than {link.node!r}")
            if len(link.psi) != len(declared[link.by].states):
                raise InputError(f"psi needs one number for each state of {link.by!r}")
            if not all(0 <= share <= 1 for share in link.psi):
                raise InputError(f"the relevance of {link.node!r} must lie between 0 and 1")
            children = [name for name, node in declared.items() if link.node in node.parents]
            for child in link.children or children:
                if child not in children or (link.node, child) in gated:
                    raise InputError(
                        f"{link.node!r} -> {child!r} is no arc, or has its relevance given twice"
                    )
                gated[link.node, child] = link
        return gated

    @property
    def selections(self) -> list[Arc]:
        """The C links, as (meta-node, the node whose table it selects)."""
        return [
            (parent, node.name)
            for node in chain(*self.levels)
            for parent in node.parents
            if self.level_of[parent] > self.level_of[node.name]
        ]

    @property
    def control(self) -> str:
        """`C`, `R` or `RC`; empty when no level controls another."""
        return "R" * bool(self.gated) + "C" * bool(self.selections)

    @property
    def meta_nodes(self) -> list[str]:
        """The nodes that control a lower level."""
        names = [name for name, _ in self.selections] + [link.by for link in self.relevance]
        return list(dict.fromkeys(names))

    def psi(
        self, node: str, given: dict[str, object] | None = None, child: str | None = None
    ) -> float:
        """The probability that the node matters (to `child`, if that differs between them)."""
        self.position(node)
        links = [link for (p, c), link in self.gated.items() if p == node and child in (None, c)]
        if any(link != links[0] for link in links):
            raise InputError(f"the relevance of {node!r} differs between its children; name one")
        if not links:
            return 1.0
        return float(np.dot(list(self.query(links[0].by, given).values()), links[0].psi))

    def meta_matrix(self, target: str, given: str) -> Floats:
        """`P(target | given)`, with one row for each state of `given`."""
        states = self.variables[self.position(given)].states
        return np.array([list(self.query(target, {given: state}).values()) for state in states])

    def metadependence(self, target: str, given: str) -> float:
        """The most that knowing `given` moves a probability of `target`."""
        return float(abs(self.meta_matrix(target, given) - list(self.query(target).values())).max())

    def sample(self, rows: int, seed: int = 0) -> pd.DataFrame:
        return super().sample(rows, seed)[list(self.level_of)]


def _gate(arc: Arc, link: Relevance, nodes: dict[str, Node]) -> Node:
    """`P(copy | by, x) = psi [copy = x] + (1 - psi) / n`"""
    states, psi = nodes[link.node].states, np.array(link.psi, float)[:, None, None]
    check_size(psi.size * len(states) ** 2, [link.by, link.node])
    table = psi * np.eye(len(states)) + (1 - psi) / len(states)
    return Node(f"{arc[0]} as seen by {arc[1]}", states, table, [link.by, link.node])
