"""Learn a metanetwork in Vitko's four stages: split, graph, meta-nodes, tables."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain, combinations, product

import numpy as np

from metasift.errors import InputError
from metasift.metanet.levels.control import Control, TableCounts
from metasift.metanet.levels.hybrid import hybrid_relevance
from metasift.metanet.levels.model import Metanetwork, Relevance
from metasift.metanet.levels.split import find_context
from metasift.metanet.network.learning import Search, fill_gaps, find_structure
from metasift.metanet.network.node import Node, estimate
from metasift.metanet.network.variables import Floats, Ints, Sample, unknown

CONTROLS = ("C", "R", "RC")
ESTIMATORS = ("likelihood", "hybrid")
MIN_ROWS = 30  # for each combination of several context attributes, on average
MAX_MERGING_WORK = 2**22  # contexts squared, times the cells of one table


@dataclass(frozen=True)
class Levels:
    """What kind of metanetwork to learn."""

    target: str | None = None
    context: Sequence[Sequence[str]] | None = None  # per level above the first; None finds them
    control: str = "RC"
    depth: int = 2  # the most levels that an automatic split makes
    estimator: str = "likelihood"  # of relevance

    def __post_init__(self) -> None:
        if self.control not in CONTROLS:
            raise unknown("kind of control", self.control, CONTROLS)
        if self.estimator not in ESTIMATORS:
            raise unknown("estimator", self.estimator, ESTIMATORS)
        if self.target is None and (self.context is None or self.estimator == "hybrid"):
            raise InputError("name a target: context and relevance are judged by what predicts it")


def split_levels(sample: Sample, levels: Levels) -> list[list[str]]:
    """The columns of each level, the predictive ones first."""
    if levels.target is not None:
        sample.position(levels.target)
    if levels.context is not None:
        upper = [list(level) for level in levels.context if level]
        named = [sample.names[sample.position(name)] for name in chain(*upper)]
        if len(set(named)) < len(named) or levels.target in named:
            raise InputError("a column may be context on one level only, and never the target")
        return [[name for name in sample.names if name not in named], *upper]
    filled = fill_gaps(sample, {})
    tiers, targets = [list(range(len(sample.names)))], [sample.position(str(levels.target))]
    while len(tiers) < levels.depth:
        context: list[int] = []
        for target in targets:
            if target not in context:
                others = [c for c in tiers[-1] if c != target and c not in context]
                context += find_context(filled, target, others)
        if not context:
            break
        tiers[-1:] = [[column for column in tiers[-1] if column not in context], context]
        targets = context
    return [[sample.names[column] for column in tier] for tier in tiers]


def learn_levels(
    sample: Sample, levels: Levels, search: Search, pseudo_count: float
) -> Metanetwork:
    tiers = split_levels(sample, levels)
    upward = [arc for lower, upper in combinations(tiers, 2) for arc in product(lower, upper)]
    search = replace(search, forbid=[*search.forbid, *upward])
    structure = find_structure(sample, search, hints=list(chain(*tiers[1:])))
    nodes: list[list[Node]] = [[] for _ in tiers]
    links: list[Relevance] = []
    for level, tier in enumerate(tiers):
        above = list(chain(*tiers[level + 1 :]))
        for name in tier:
            contexts = [other for other in above if (other, name) not in search.forbid]
            parents = [parent for parent in structure.graph[name] if parent not in above]
            found = [parent for parent in structure.graph[name] if parent in above]
            family = _Family(structure.sample, name, parents, levels, bool(level))
            node, meta_nodes, own_links = family.build(family.choose(contexts, found), pseudo_count)
            nodes[level].append(node)
            links += own_links
            if meta_nodes:
                nodes[level + 1] += meta_nodes
    return Metanetwork(nodes, links)


class _Family:
    """A node with its parents on the same level, and the meta-nodes that come to control it."""

    def __init__(
        self, sample: Sample, name: str, parents: list[str], levels: Levels, is_context: bool
    ) -> None:
        self.sample, self.name, self.parents, self.levels = sample, name, parents, levels
        self.columns = [sample.position(member) for member in (*parents, name)]
        # Relevance is to the target, so on the predictive level only its arcs are gated.
        everywhere = is_context or levels.target in (None, name)
        self.gateable = [n for n, p in enumerate(parents) if everywhere or p == levels.target]

    def choose(self, contexts: Sequence[str], found: list[str]) -> list[str]:
        """Add or drop one context attribute at a time while the description gets shorter."""
        cost, chosen = min((self._cost(start), start) for start in ([], found))
        while contexts:
            trials = ([c for c in contexts if (c in chosen) != (c == flip)] for flip in contexts)
            lower, trial = min((self._cost(trial), trial) for trial in trials)
            if lower > cost - 1e-6:
                break
            cost, chosen = lower, trial
        return chosen

    def _cost(self, contexts: list[str]) -> float:
        count = math.prod(self._sizes(contexts))
        cells = math.prod(self._sizes([*self.parents, self.name]))
        rare = len(contexts) > 1 and count * MIN_ROWS > self.sample.rows
        if contexts and (rare or count**2 * cells > MAX_MERGING_WORK):
            return math.inf
        counts = self._counts(contexts)
        return (counts.gated() if self.levels.control == "R" else counts.selected()).cost

    def _sizes(self, names: Sequence[str]) -> list[int]:
        return [int(self.sample.sizes[self.sample.position(name)]) for name in names]

    def _counts(self, contexts: Sequence[str]) -> TableCounts:
        counts = self.sample.counts([*map(self.sample.position, contexts), *self.columns])
        return TableCounts(counts.reshape(-1, *counts.shape[len(contexts) :]), self.gateable)

    def build(
        self, contexts: list[str], pseudo_count: float
    ) -> tuple[Node, list[Node], list[Relevance]]:
        counts = self._counts(contexts)
        ways = {"C": counts.selected, "R": counts.gated, "RC": counts.selected_and_gated}
        control = ways[self.levels.control]()
        if self.levels.estimator == "hybrid":
            control = self._regraded(control, contexts)
        tables = counts.tables(control.clusters, control.psi, pseudo_count)
        meta_nodes, links, parents = [], [], self.parents
        if len(tables) > 1:
            states = [f"table {number + 1}" for number in range(len(tables))]
            name = f"C({self.name})"
            meta_nodes.append(_meta_node(name, states, control.clusters, counts.rows, contexts))
            parents = [name, *parents]
        for place, psi in control.psi.items():
            grades, values = np.unique(psi, return_inverse=True)
            name, states = f"R({self.parents[place]}, {self.name})", [f"{g:.3g}" for g in grades]
            meta_nodes.append(_meta_node(name, states, values, counts.rows, contexts))
            links.append(Relevance(self.parents[place], name, tuple(grades.tolist()), (self.name,)))
        variable = self.sample.variables[self.columns[-1]]
        return Node.of(variable, tables.ravel(), parents), meta_nodes, links

    def _regraded(self, control: Control, contexts: list[str]) -> Control:
        """Let the hybrid classifier estimate psi in each group of contexts that a gate makes."""
        target, psi = self.sample.position(str(self.levels.target)), dict(control.psi)
        of_row = self.sample.cells([*map(self.sample.position, contexts)])[0]
        predictors = [column for column in self.columns if column != target]
        for place, grades in control.psi.items() if target in self.columns else ():
            judged = self.columns[place] if self.columns[place] != target else self.columns[-1]
            psi[place] = grades.copy()
            for grade in np.unique(grades):
                rows = np.flatnonzero(grades[of_row] == grade)
                shares = hybrid_relevance(self.sample, rows, target, predictors)
                psi[place][grades == grade] = shares[predictors.index(judged)]
        return replace(control, psi=psi)


def _meta_node(
    name: str, states: list[str], values: Ints, rows: Floats, contexts: list[str]
) -> Node:
    """A function of the context attributes. Unseen combinations get its overall distribution."""
    table = np.eye(len(states))[values]
    table[rows == 0] = estimate(rows @ table, 0)
    return Node(name, states, table, contexts)
