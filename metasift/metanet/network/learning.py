"""Learn a network's graph and tables from a sample."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from metasift.errors import InputError
from metasift.metanet.network.graph import Arc, Graph
from metasift.metanet.network.inference import normalise
from metasift.metanet.network.model import Network, pick
from metasift.metanet.network.node import Node, estimate
from metasift.metanet.network.scores import Scorer, mask_of
from metasift.metanet.network.search.cheng_greiner import cheng_greiner_search
from metasift.metanet.network.search.exact import exact_search
from metasift.metanet.network.search.heuristic import heuristic_search
from metasift.metanet.network.search.ordering import ordering_search
from metasift.metanet.network.search.problem import Constraints, Found, named_graph
from metasift.metanet.network.variables import Sample, unknown

METHODS = ("ordering", "heuristic", "heuristic-ties", "cheng-greiner", "exact")
MAX_COLUMNS = 2000
FILLING_ROUNDS = 3


@dataclass(frozen=True)
class Search:
    """How to look for a graph, and what an expert already knows of it."""

    method: str = "ordering"
    score: str | None = None  # `jeffreys` for the default method, `mdl` for the others
    require: Sequence[Arc] = ()
    forbid: Sequence[Arc] = ()
    order: Sequence[str] = ()  # no arc leads from a later one of these to an earlier one
    max_parents: int | None = None
    epsilon: float = 0.01  # Cheng-Greiner's threshold, in nats
    iterations: int | None = None  # the heuristic stops after this many pairs


@dataclass(frozen=True)
class Structure:
    """Each node's parents, and the work it took to find them."""

    graph: dict[str, tuple[str, ...]]
    iterations: int
    structures: int
    sample: Sample  # as it was searched, with its gaps filled


def find_structure(sample: Sample, search: Search, hints: Collection[str] = ()) -> Structure:
    """Gaps are filled by draws from the network found so far, and the search is repeated."""
    if search.method not in METHODS:
        raise unknown("method", search.method, METHODS)
    if len(sample.names) > MAX_COLUMNS:
        raise InputError(f"a network is learned from at most {MAX_COLUMNS:,} columns")
    if not search.method.startswith("heuristic"):
        # Where the data cannot decide, the names do, and never the columns' places.
        names = sorted(sample.names, key=lambda name: (len(name), name))
        sample = sample.select([sample.position(name) for name in names])
    graph: dict[str, tuple[str, ...]] = dict.fromkeys(sample.names, ())
    for _ in range(FILLING_ROUNDS):
        filled = fill_gaps(sample, graph)
        found = _run(filled, search, mask_of([sample.position(name) for name in hints]))
        graph, before = named_graph(sample, found.graph), graph
        if filled is sample or graph == before:
            break
    return Structure(graph, found.iterations, found.structures, filled)


def _run(sample: Sample, search: Search, hints: int) -> Found:
    backward = ((later, earlier) for earlier, later in combinations(search.order, 2))
    forbid = [*search.forbid, *backward]
    constraints = Constraints.of(sample, search.require, forbid, search.max_parents)
    scorer = Scorer(sample, search.score or ("jeffreys" if search.method == "ordering" else "mdl"))
    if search.method == "ordering":
        return ordering_search(scorer, constraints, hints)
    if search.method == "exact":
        return exact_search(scorer, constraints)
    if search.method == "cheng-greiner":
        return cheng_greiner_search(scorer, constraints, search.epsilon)
    keep_ties = search.method == "heuristic-ties"
    return heuristic_search(scorer, constraints, keep_ties, search.iterations)


def fit_tables(sample: Sample, graph: Graph, pseudo_count: float = 1.0) -> Network:
    """Count each table on the rows that have its whole family."""
    nodes = []
    for column, variable in enumerate(sample.variables):
        parents = tuple(graph.get(variable.name, ()))
        counts = sample.counts([*map(sample.position, parents), column])
        nodes.append(Node.of(variable, estimate(counts, pseudo_count), parents))
    return Network(nodes)


def fill_gaps(sample: Sample, graph: Graph) -> Sample:
    """Draw each missing value from its posterior under the graph, with a fixed seed."""
    if not (gaps := sample.codes < 0).any():
        return sample
    network, codes, random = (
        fit_tables(sample, graph),
        sample.codes.copy(),
        np.random.default_rng(0),
    )
    for column in np.flatnonzero(gaps.any(axis=1)).tolist():
        rows = np.flatnonzero(gaps[column])
        posteriors = normalise(network.log_joints(column, codes[:, rows]))
        codes[column, rows] = pick(posteriors, len(rows), random)
    return replace(sample, codes=codes)


def score_graph(sample: Sample, graph: Graph, score: str) -> float:
    """The description length for `mdl`, where less is better; otherwise the log score."""
    masks = [mask_of([sample.position(p) for p in graph.get(name, ())]) for name in sample.names]
    cost = Scorer(fill_gaps(sample, graph), score).total(masks)
    return cost if score == "mdl" else -cost
