"""How far one distribution or network is from a reference. Logarithms are natural."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from metasift.errors import InputError
from metasift.metanet.network.graph import Difference, difference
from metasift.metanet.network.model import Network
from metasift.metanet.network.variables import MISSING, Codes

MAX_EXACT_JOINT = 2**16
DRAWS = 50_000


def cross_entropy(p: ArrayLike, q: ArrayLike) -> float:
    """`-sum p ln q`, which is infinite where `q = 0 < p`."""
    reference, other = np.broadcast_arrays(np.asarray(p, float), np.asarray(q, float))
    with np.errstate(divide="ignore"):
        return float(-reference[reference > 0] @ np.log(other[reference > 0]))


def kl_divergence(p: ArrayLike, q: ArrayLike) -> float:
    """`sum p ln(p / q)`"""
    return max(cross_entropy(p, q) - cross_entropy(p, p), 0.0)


def hellinger(p: ArrayLike, q: ArrayLike) -> float:
    """The root of `1/2 sum (sqrt p - sqrt q)^2`, from 0 to 1."""
    return math.sqrt(((np.sqrt(p) - np.sqrt(q)) ** 2).sum() / 2)


@dataclass(frozen=True)
class Comparison:
    arcs: Difference
    cross_entropy: float
    kl_divergence: float
    hellinger: float
    hellinger_is_exact: bool  # a large joint is sampled; the other figures are always exact


def compare(reference: Network, other: Network) -> Comparison:
    """Compare the graphs and joint distributions of two networks over the same variables."""
    if odd := sorted(reference.nodes.keys() ^ other.nodes.keys()):
        raise InputError(f"only one of the two networks has the variable {odd[0]!r}")
    cross = _cross_entropy(reference, other)
    exact = math.prod(len(v.states) for v in reference.variables) <= MAX_EXACT_JOINT
    if exact:
        rows = _all_rows(reference, list(reference.nodes))
    else:
        rows = reference.draw(DRAWS, np.random.default_rng(0))
    translated = _translate(reference, other, rows, list(other.nodes))
    log_p = reference.log_probabilities(rows)
    log_q = np.where((translated < 0).any(axis=0), -np.inf, other.log_probabilities(translated))
    overlap = np.exp((log_p + log_q) / 2).sum() if exact else np.exp((log_q - log_p) / 2).mean()
    return Comparison(
        difference(reference.graph, other.graph),
        cross,
        max(cross - _cross_entropy(reference, reference), 0.0),
        math.sqrt(max(1 - overlap, 0.0)),
        exact,
    )


def _cross_entropy(reference: Network, other: Network) -> float:
    """A sum over the other's tables, each weighted by the reference's marginal of its family."""
    total = 0.0
    for name, node in other.nodes.items():
        family = [*node.parents, name]
        rows = _all_rows(reference, family)
        cells = _translate(reference, other, rows, family)
        entries = np.where((cells < 0).any(axis=0), 0, node.table[tuple(cells)])
        total += cross_entropy(np.exp(reference.log_probabilities(rows)), entries)
    return total


def _all_rows(network: Network, names: Sequence[str]) -> Codes:
    """Every combination of the named variables' states, with the others missing."""
    grid = np.indices([len(network.nodes[name].states) for name in names]).reshape(len(names), -1)
    rows = np.full((len(network.nodes), grid.shape[1]), MISSING, np.int32)
    rows[[network.position(name) for name in names]] = grid
    return rows


def _translate(source: Network, target: Network, rows: Codes, names: Sequence[str]) -> Codes:
    """The named variables' values in the target's numbering; MISSING where it lacks the state."""
    columns = []
    for name in names:
        lookup = np.array([*map(target.nodes[name].variable.code, source.nodes[name].states)])
        columns.append(lookup[rows[source.position(name)]])
    return np.array(columns, np.int32)
