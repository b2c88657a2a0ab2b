"""A metanetwork whose tables count every label as it comes."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from metasift.jit import inner, lean_kernel
from metasift.metanet.attributes.schema import Encoded, Schema, report
from metasift.metanet.levels.model import Metanetwork
from metasift.metanet.network.graph import topological_order
from metasift.metanet.network.inference import Scratch, make_scratch, solve
from metasift.metanet.network.model import Network
from metasift.metanet.network.node import Node
from metasift.metanet.network.plan import Plan
from metasift.metanet.network.variables import MISSING, Codes, Floats, Ints
from metasift.metanet.tape import DECIDE, LEARN

COLUMNS = ("metanetwork",)
PSEUDO_COUNT = 0.5
LABEL, DERIVED = -1, -2


class Wiring(NamedTuple):
    downward: Ints  # the nodes, parents first
    columns: Ints  # per node: the schema's column, LABEL, or DERIVED for a meta-node or gate
    counts: Floats  # laid out like the tables
    row: Codes  # per node: its state in the current message
    shares: Floats  # per node: how far that state can be trusted


class Tables:
    """`columns` maps the nodes that are attributes to the schema's columns."""

    def __init__(self, model: Metanetwork, target: str, columns: dict[str, int]) -> None:
        self.model, self.target, self.columns = model, target, columns
        self.plan = model.plan(model.position(target), [*map(model.position, columns)])
        sources = np.array([{**columns, target: LABEL}.get(name, DERIVED) for name in model.nodes])
        blank = [
            node if source == DERIVED else _with_table(node, np.ones_like(node.table))
            for node, source in zip(model.nodes.values(), sources, strict=True)
        ]
        tables = Network(blank).log_tables
        self._scratch = make_scratch(self.plan, tables)
        self.log_tables, self.counts = self._scratch.work[: len(tables)], np.zeros(len(tables))
        downward = np.array([*map(model.position, topological_order(model.graph))])
        row, shares = np.empty(len(sources), np.int32), np.empty(len(sources))
        self._wiring = Wiring(downward, sources, self.counts, row, shares)

    def run(self, schema: Schema, steps: Encoded, out: NDArray[np.float32]) -> None:
        _play(self.plan, self._scratch, self._wiring, schema, steps, out)

    def network(self) -> Network:
        """The flattened model with its present tables."""
        tables = np.split(np.exp(self.log_tables), self.plan.cells_at[1 : len(self.model.nodes)])
        return Network(map(_with_table, self.model.nodes.values(), tables))


def _with_table(node: Node, weights: Floats) -> Node:
    rows = weights.reshape(-1, len(node.states))
    return Node.of(node.variable, rows / rows.sum(axis=1, keepdims=True), node.parents)


@lean_kernel
def _play(
    plan: Plan,
    scratch: Scratch,
    wiring: Wiring,
    schema: Schema,
    steps: Encoded,
    out: NDArray[np.float32],
) -> None:
    for step in range(len(steps.ops)):
        for node, column in enumerate(wiring.columns):
            wiring.row[node] = steps.codes[step, column] if column >= 0 else MISSING
        if steps.ops[step] == DECIDE:
            report(schema, scratch.work[solve(plan, scratch, wiring.row) :], out[step, 0])
        elif steps.ops[step] >= LEARN and steps.labels[step] >= 0:
            wiring.row[plan.target] = steps.labels[step]
            _count(plan, scratch.work, wiring, 1.0 if steps.ops[step] == LEARN else -1.0)


@inner
def _count(plan: Plan, log_tables: Floats, wiring: Wiring, sign: float) -> None:
    """Count the row in each table whose family it has, weighted by its parents' relevance.

    A meta-node or gate takes its likeliest state. The lead of that state over the least likely is
    1 for a known context, and psi for a gate.
    """
    row, shares, counts = wiring.row, wiring.shares, wiring.counts
    for node in wiring.downward:
        size, share, at = plan.sizes[node], 1.0, 0
        for parent in plan.scopes[plan.scopes_at[node] : plan.scopes_at[node + 1] - 1]:
            at, share = at * plan.sizes[parent] + max(row[parent], 0), share * shares[parent]
        at = plan.cells_at[node] + at * size
        if wiring.columns[node] == DERIVED:
            best, least = 0, 0.0
            for state in range(size):
                best = state if log_tables[at + state] > log_tables[at + best] else best
                least = min(least, log_tables[at + state])
            lead = math.exp(log_tables[at + best]) - math.exp(least) * (size > 1)
            # In 16ths, sums are exact, so that unlearning leaves nothing behind.
            row[node], shares[node] = best, share * round(16 * lead) / 16
            continue
        shares[node] = row[node] >= 0
        if share * shares[node]:
            counts[at + row[node]] += sign * share
            total = size * PSEUDO_COUNT
            for state in range(size):
                total += counts[at + state]
            for state in range(size):
                log_tables[at + state] = math.log((counts[at + state] + PSEUDO_COUNT) / total)
