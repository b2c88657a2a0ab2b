"""What every search is given, and what it returns. A graph is each column's mask of parents."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from metasift.errors import InputError
from metasift.metanet.network.graph import Arc, topological_order
from metasift.metanet.network.scores import members
from metasift.metanet.network.variables import Sample

TIE = 1e-6  # costs closer than this are equal


@dataclass(frozen=True)
class Constraints:
    """Per column: the parents it must have, those it may have, and how many."""

    required: Sequence[int]
    allowed: Sequence[int]
    max_parents: int

    @classmethod
    def of(
        cls,
        sample: Sample,
        require: Iterable[Arc] = (),
        forbid: Iterable[Arc] = (),
        max_parents: int | None = None,
    ) -> "Constraints":
        size = len(sample.variables)
        required = [0] * size
        allowed = [(1 << size) - 1 & ~(1 << column) for column in range(size)]
        for parent, child in forbid:
            allowed[sample.position(child)] &= ~(1 << sample.position(parent))
        for parent, child in require:
            bit, column = 1 << sample.position(parent), sample.position(child)
            if parent != child and not allowed[column] & bit:
                raise InputError(f"the arc {parent!r} -> {child!r} is both required and forbidden")
            required[column] |= bit
        topological_order(named_graph(sample, required))
        if max_parents is not None and max(map(int.bit_count, required)) > max_parents:
            raise InputError(f"the required arcs give a node more than {max_parents} parents")
        return cls(required, allowed, size if max_parents is None else max_parents)

    def permits(self, graph: Sequence[int], parent: int, child: int) -> bool:
        """Whether the arc can be added to the graph."""
        return bool(
            self.allowed[child] >> parent & 1
            and graph[child].bit_count() < self.max_parents
            and not ancestry(graph, parent) >> child & 1
        )


@dataclass(frozen=True)
class Found:
    graph: Sequence[int]
    iterations: int = 0
    structures: int = 0  # how many whole graphs were compared


def ancestry(graph: Sequence[int], node: int) -> int:
    """The node and all its ancestors."""
    found, frontier = 0, 1 << node
    while frontier:
        found |= frontier
        for member in members(frontier):
            frontier |= graph[member]
        frontier &= ~found
    return found


def named_graph(sample: Sample, graph: Sequence[int]) -> dict[str, tuple[str, ...]]:
    return {
        name: tuple(sample.names[parent] for parent in members(parents))
        for name, parents in zip(sample.names, graph, strict=True)
    }
