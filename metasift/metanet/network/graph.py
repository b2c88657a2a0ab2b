"""Directed acyclic graphs, given as each node's parents."""

import graphlib
from collections.abc import Collection, Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import TypeAlias, TypeVar

from metasift.errors import InputError

T = TypeVar("T", bound=Hashable)

Arc: TypeAlias = tuple[str, str]
Graph: TypeAlias = Mapping[str, Collection[str]]


def topological_order(parents: Mapping[T, Collection[T]]) -> list[T]:
    """The nodes, each after its parents."""
    try:
        return list(graphlib.TopologicalSorter(parents).static_order())
    except graphlib.CycleError as error:
        cycle = " -> ".join(map(repr, error.args[1]))
        raise InputError(f"the arcs form a cycle: {cycle}") from None


def reachable(links: Mapping[T, Collection[T]], starts: Iterable[T]) -> set[T]:
    """The starts, and all that following the links leads to."""
    found = set(starts)
    frontier = list(found)
    while frontier:
        for node in links[frontier.pop()]:
            if node not in found:
                found.add(node)
                frontier.append(node)
    return found


def arcs_of(graph: Graph) -> list[Arc]:
    return [(parent, child) for child, parents in graph.items() for parent in parents]


def graph_kind(graph: Graph) -> str:
    """`tree`, `polytree` or `multiply connected`. A graph may be in several pieces."""
    if all(len(parents) <= 1 for parents in graph.values()):
        return "tree"
    neighbours: dict[str, set[str]] = {name: set() for name in graph}
    for parent, child in arcs_of(graph):
        if parent in reachable(neighbours, [child]):
            return "multiply connected"
        neighbours[parent].add(child)
        neighbours[child].add(parent)
    return "polytree"


@dataclass(frozen=True)
class Difference:
    """How a graph departs from a reference."""

    missing: list[Arc]
    extra: list[Arc]
    reversed: list[Arc]

    @property
    def wrong_edges(self) -> int:
        """Edges missing or extra, whatever their direction."""
        return len(self.missing) + len(self.extra)

    @property
    def structural(self) -> int:
        """The structural difference, in which a reversed arc costs 2."""
        return self.wrong_edges + 2 * len(self.reversed)


def difference(reference: Graph, graph: Graph) -> Difference:
    true, found = set(arcs_of(reference)), set(arcs_of(graph))
    return Difference(
        missing=sorted(arc for arc in true - found if arc[::-1] not in found),
        extra=sorted(arc for arc in found - true if arc[::-1] not in true),
        reversed=sorted(arc for arc in found if arc[::-1] in true),
    )
