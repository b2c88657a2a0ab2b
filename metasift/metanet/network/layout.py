"""Places for a graph's nodes in rows, after Sugiyama, Tagawa and Toda (1981)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean
from typing import TypeAlias

from metasift.metanet.network.graph import Arc, topological_order

GAP, BEND_WIDTH, SWEEPS = 18.0, 2.0, 8
MAX_BENDS = 20  # a longer arc is drawn directly

Place: TypeAlias = str | tuple[Arc, int]  # a node, or where an arc crosses a row


@dataclass(frozen=True)
class Layout:
    rows: dict[Place, int]
    centres: dict[Place, float]
    routes: dict[Arc, list[Place]]
    width: float


def lay_out(
    groups: Sequence[Sequence[str]], arcs: Sequence[Arc], widths: Mapping[str, float]
) -> Layout:
    """Each group gets rows of its own, from the top down, and every arc points downward."""
    rows: dict[Place, int] = {}
    for group in groups:
        first = max(rows.values(), default=-1) + 1
        rows.update((name, first + depth) for name, depth in _depths(group, arcs).items())
    routes: dict[Arc, list[Place]] = {}
    for arc in arcs:
        crossed = range(rows[arc[0]] + 1, rows[arc[1]])
        bends: dict[Place, int] = {(arc, row): row for row in crossed if len(crossed) <= MAX_BENDS}
        routes[arc] = [arc[0], *bends, arc[1]]
        rows.update(bends)
    neighbours: dict[Place, list[Place]] = {place: [] for place in rows}
    for route in routes.values():
        for upper, lower in pairwise(route):
            neighbours[upper].append(lower)
            neighbours[lower].append(upper)
    lines: list[list[Place]] = [[] for _ in range(max(rows.values()) + 1)]
    for place, row in rows.items():
        lines[row].append(place)
    sizes = {place: widths[place] if isinstance(place, str) else BEND_WIDTH for place in rows}
    centres = dict.fromkeys(rows, 0.0)
    for sweep in range(SWEEPS):
        for line in lines[:: -1 if sweep % 2 else 1]:
            wishes = {p: fmean(centres[n] for n in neighbours[p] or [p]) for p in line}
            centres.update(_spread(wishes, sizes))
    left = min(centres[place] - sizes[place] / 2 for place in rows)
    right = max(centres[place] + sizes[place] / 2 for place in rows)
    return Layout(rows, {place: x - left for place, x in centres.items()}, routes, right - left)


def _depths(group: Sequence[str], arcs: Sequence[Arc]) -> dict[str, int]:
    """The longest path down to each node; a root then sinks to just above its first child."""
    parents: dict[str, list[str]] = {name: [] for name in group}
    children: dict[str, list[str]] = {name: [] for name in group}
    for parent, child in arcs:
        if parent in parents and child in parents:
            parents[child].append(parent)
            children[parent].append(child)
    depths: dict[str, int] = {}
    for name in topological_order(parents):
        depths[name] = max((depths[parent] + 1 for parent in parents[name]), default=0)
    for name in group:
        if children[name] and not parents[name]:
            depths[name] = min(depths[child] for child in children[name]) - 1
    return depths


def _spread(wishes: Mapping[Place, float], sizes: Mapping[Place, float]) -> dict[Place, float]:
    """The centres nearest to those wished for that do not overlap: crowds move as one block."""
    blocks: list[list[tuple[Place, float]]] = []
    shifts: list[float] = []
    edge = 0.0
    for place in sorted(wishes, key=wishes.__getitem__):
        block = [(place, edge + sizes[place] / 2)]
        edge += sizes[place] + GAP
        shift = wishes[place] - block[0][1]
        while shifts and shifts[-1] > shift:
            earlier = blocks.pop()
            shift = (shifts.pop() * len(earlier) + shift * len(block)) / (len(earlier) + len(block))
            block = earlier + block
        blocks.append(block)
        shifts.append(shift)
    return {p: x + shift for block, shift in zip(blocks, shifts, strict=True) for p, x in block}
