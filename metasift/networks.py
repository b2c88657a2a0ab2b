"""Bayesian networks and metanetworks on DataFrames: everything a library user needs.

>>> frame = pd.DataFrame({"rain": [0, 0, 0, 1] * 50, "wet": [0, 0, 0, 1] * 50})
>>> round(learn_network(frame).query("rain", {"wet": 1})["1"], 2)
0.98
"""

import json
from collections.abc import Callable, Iterable, Sequence
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from metasift.config.text import read_text
from metasift.errors import InputError
from metasift.metanet.levels.drawing import to_svg
from metasift.metanet.levels.hybrid import hybrid_relevance
from metasift.metanet.levels.learning import Levels, learn_levels, split_levels
from metasift.metanet.levels.model import Metanetwork, Relevance
from metasift.metanet.levels.plain import from_data, to_data
from metasift.metanet.network.empirical import EmpiricalJoint
from metasift.metanet.network.formats.bif import read_bif, write_bif
from metasift.metanet.network.formats.hugin import read_hugin
from metasift.metanet.network.formats.xmlbif import read_xmlbif
from metasift.metanet.network.frames import Discretiser
from metasift.metanet.network.graph import Arc, difference
from metasift.metanet.network.inference import ImpossibleEvidenceError
from metasift.metanet.network.learning import (
    Search,
    Structure,
    fill_gaps,
    find_structure,
    fit_tables,
    score_graph,
)
from metasift.metanet.network.measures import compare, cross_entropy, hellinger, kl_divergence
from metasift.metanet.network.model import Network
from metasift.metanet.network.node import Node

__all__ = [
    "Discretiser",
    "ImpossibleEvidenceError",
    "Metanetwork",
    "Network",
    "Node",
    "Relevance",
    "Search",
    "compare",
    "cross_entropy",
    "difference",
    "empirical_joint",
    "estimate_relevance",
    "find_context",
    "fit_network",
    "from_data",
    "hellinger",
    "kl_divergence",
    "learn_meta_network",
    "learn_metanetwork",
    "learn_network",
    "learn_structure",
    "load",
    "read_bif",
    "read_hugin",
    "read_xmlbif",
    "save",
    "score",
    "to_data",
    "to_svg",
    "write_bif",
]

SEARCH, DISCRETISER = Search(), Discretiser()
MAX_FILE_BYTES = 64 * 2**20


def learn_structure(
    frame: pd.DataFrame, search: Search = SEARCH, discretiser: Discretiser = DISCRETISER
) -> Structure:
    """Find a graph, without fitting its tables."""
    return find_structure(discretiser.sample(frame), search)


def learn_network(
    frame: pd.DataFrame,
    search: Search = SEARCH,
    discretiser: Discretiser = DISCRETISER,
    pseudo_count: float = 1.0,
) -> Network:
    """Find a graph and fit its tables. Each column is a variable, and may have gaps."""
    sample = discretiser.sample(frame)
    return fit_tables(sample, find_structure(sample, search).graph, pseudo_count)


def fit_network(
    frame: pd.DataFrame,
    arcs: Iterable[Arc],
    discretiser: Discretiser = DISCRETISER,
    pseudo_count: float = 1.0,
) -> Network:
    """Fit the tables of a graph that an expert drew, as (parent, child) pairs."""
    sample = discretiser.sample(frame)
    graph: dict[str, list[str]] = {name: [] for name in sample.names}
    for parent, child in arcs:
        graph[sample.names[sample.position(child)]].append(parent)
    return fit_tables(sample, graph, pseudo_count)


def learn_metanetwork(
    frame: pd.DataFrame,
    target: str | None = None,
    context: Sequence[str] | Sequence[Sequence[str]] | None = None,
    *,
    control: str = "RC",
    depth: int = 2,
    estimator: str = "likelihood",
    search: Search = SEARCH,
    discretiser: Discretiser = DISCRETISER,
    pseudo_count: float = 1.0,
) -> Metanetwork:
    """Learn a C, R or RC model.

    `context` names the contextual columns, or gives a list of them for each higher level.
    Without it they are found from the target, on up to `depth` levels in all.
    """
    upper = None
    if context is not None:
        flat = [context] if isinstance(context, str) else [c for c in context if isinstance(c, str)]
        upper = [flat, *(level for level in context if not isinstance(level, str))]
    levels = Levels(target, upper, control.upper(), depth, estimator)
    return learn_levels(discretiser.sample(frame), levels, search, pseudo_count)


def learn_meta_network(model: Metanetwork, frame: pd.DataFrame, search: Search = SEARCH) -> Network:
    """The meta-nodes' own network: label each row with their states, and learn from the labels."""
    if not model.meta_nodes:
        raise InputError("the model has no meta-nodes")
    labels = {
        name: frame[name] if name in frame else model.predict(name, frame)
        for name in model.meta_nodes
    }
    return learn_network(pd.DataFrame(labels), search)


def find_context(
    frame: pd.DataFrame, target: str, discretiser: Discretiser = DISCRETISER
) -> list[str]:
    """The columns that say little of the target alone, but change what others say of it."""
    tiers = split_levels(discretiser.sample(frame), Levels(target))
    return tiers[1] if len(tiers) > 1 else []


def estimate_relevance(
    frame: pd.DataFrame,
    target: str,
    context: Sequence[str] = (),
    discretiser: Discretiser = DISCRETISER,
) -> pd.DataFrame:
    """The hybrid classifier's psi of each predictor (a column) in each context (a row)."""
    sample = fill_gaps(discretiser.sample(frame), {})
    names = [name for name in split_levels(sample, Levels(target, [context]))[0] if name != target]
    if not names:
        raise InputError("there is no predictor beside the target and the context")
    columns, predictors = [*map(sample.position, context)], [*map(sample.position, names)]
    cells, psi = sample.cells(columns)[0], {}
    for cell in np.unique(cells):
        rows = np.flatnonzero(cells == cell)
        values = (sample.variables[c].states[sample.codes[c, rows[0]]] for c in columns)
        key = ", ".join(f"{name}={value}" for name, value in zip(context, values, strict=True))
        psi[key or "all"] = hybrid_relevance(sample, rows, sample.position(target), predictors)
    return pd.DataFrame(list(psi.values()), list(psi), names)


def empirical_joint(frame: pd.DataFrame, discretiser: Discretiser = DISCRETISER) -> EmpiricalJoint:
    """Answer queries by counting the rows that match, with no graph."""
    return EmpiricalJoint(discretiser.sample(frame))


def score(network: Network, frame: pd.DataFrame, kind: str = "mdl") -> float:
    """The graph's `mdl` on the rows (less is better), or its log `ch` or `jeffreys` score."""
    sample = network.encode(frame)
    for name, codes in zip(sample.names, sample.codes, strict=True):
        if not (codes >= 0).any():
            raise InputError(f"the table has no values of {name!r}, so the graph has no score")
    return score_graph(sample, network.graph, kind)


def _read_json(text: str) -> Network:
    try:
        data = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"not valid JSON: {error}") from None
    return from_data(data)


def _write_json(model: Network) -> str:
    return json.dumps(to_data(model), ensure_ascii=False) + "\n"


READERS = {
    **dict.fromkeys((".xmlbif", ".bifxml", ".xml"), read_xmlbif),
    ".bif": read_bif,
    ".net": read_hugin,
    ".json": _read_json,
}
WRITERS: dict[str, Callable[[Network], str]] = {
    ".bif": write_bif,
    ".json": _write_json,
    ".svg": to_svg,
}


def load(path: str | PathLike[str]) -> Network:
    """Read a BIF, XMLBIF, Hugin or JSON file, as its name's ending says."""
    file = Path(path)
    if (ending := file.suffix.lower()) not in READERS:
        raise InputError(f"{file}: the name of a saved model ends in {', '.join(sorted(READERS))}")
    if file.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{file}: a network file may have up to {MAX_FILE_BYTES >> 20} MiB")
    text = read_text(file)
    try:
        return READERS[ending](text)
    except InputError as error:
        raise InputError(f"{file}: {error}") from None


def save(model: Network, path: str | PathLike[str]) -> None:
    """Write JSON, BIF or SVG, as the name's ending says. BIF holds a metanetwork flattened."""
    Path(path).write_bytes(writer_for(path)(model).encode())


def writer_for(path: str | PathLike[str]) -> Callable[[Network], str]:
    if (ending := Path(path).suffix.lower()) not in WRITERS:
        raise InputError(f"{path}: the name of a model to save ends in {', '.join(WRITERS)}")
    return WRITERS[ending]
