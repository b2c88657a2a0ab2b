"""Conditions as sets of points in a product of finite axes: their measure, and their cells."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress
from typing import NamedTuple, TypeAlias

from metasift.errors import InputError

MAX_STEPS = 20_000  # of one exact measure; conditions as people write them need a few dozen


class Slab(NamedTuple):
    """The points whose state on one axis is among `states`, a bit for each."""

    axis: int
    states: int


class Join(NamedTuple):
    """The intersection of the parts if `every`, else their union."""

    every: bool
    parts: "frozenset[Slab | Join]"
    axes: frozenset[int]


Region: TypeAlias = bool | Slab | Join
Box: TypeAlias = dict[int, int]  # axis -> states; an axis left out is not restricted
Weights: TypeAlias = Sequence[Sequence[float]]  # per axis and state; an axis adds up to 1


class Cell(NamedTuple):
    box: Box
    inside: tuple[bool, ...]  # for each region


def axes_of(region: Region) -> frozenset[int]:
    if isinstance(region, Join):
        return region.axes
    return frozenset([region.axis] if isinstance(region, Slab) else [])


def join(every: bool, regions: Iterable[Region]) -> Region:
    parts: set[Slab | Join] = set()
    for region in regions:
        if isinstance(region, Join) and region.every == every:
            parts |= region.parts
        elif not isinstance(region, bool):
            parts.add(region)
        elif region != every:
            return region
    if len(parts) < 2:
        return parts.pop() if parts else every
    return Join(every, frozenset(parts), frozenset().union(*map(axes_of, parts)))


def fix(region: Region, axis: int, state: int) -> Region:
    """What is left of the region once one axis is known."""
    if isinstance(region, Slab) and region.axis == axis:
        return bool(region.states >> state & 1)
    if isinstance(region, Join) and axis in region.axes:
        return join(region.every, (fix(part, axis, state) for part in region.parts))
    return region


def share(weights: Sequence[float], states: int) -> float:
    return sum(compress(weights, f"{states:b}"[::-1].replace("0", "\0").encode()))


def slabs_on(region: Region, axis: int) -> Iterator[int]:
    if isinstance(region, Slab) and region.axis == axis:
        yield region.states
    elif isinstance(region, Join) and axis in region.axes:
        for part in region.parts:
            yield from slabs_on(part, axis)


def split(regions: Sequence[Region], axis: int, size: int) -> dict[tuple[Region, ...], int]:
    """What can be left of the regions once the axis is known, and the states that leave it."""
    blocks = [(1 << size) - 1]  # of states that no slab tells apart
    for states in {states for region in regions for states in slabs_on(region, axis)}:
        blocks = [part for block in blocks for part in (block & states, block & ~states) if part]
    outcomes: dict[tuple[Region, ...], int] = {}
    for first, block in sorted(((block & -block).bit_length() - 1, block) for block in blocks):
        left = tuple(fix(region, axis, first) for region in regions)
        outcomes[left] = outcomes.get(left, 0) | block
    return outcomes


def independent_parts(region: Join) -> list[Region]:
    groups: list[tuple[frozenset[int], list[Region]]] = []
    for part in region.parts:
        axes = axes_of(part)
        linked = [group for group in groups if group[0] & axes]
        groups = [group for group in groups if not group[0] & axes]
        parts: list[Region] = [part, *(each for group in linked for each in group[1])]
        groups.append((axes.union(*(group[0] for group in linked)), parts))
    return [join(region.every, parts) for _, parts in groups]


def measure(region: Region, weights: Weights) -> float:
    """The exact share of the domain that the region takes up."""
    known: dict[Region, float] = {}

    def of(region: Region, depth: int) -> float:
        if isinstance(region, bool):
            return float(region)
        if isinstance(region, Slab):
            return share(weights[region.axis], region.states)
        if len(known) > MAX_STEPS or depth > 200:
            raise InputError("the conditions are too intricate to compare; split the longest ones")
        if region not in known:
            if len(parts := independent_parts(region)) > 1:
                sizes = sorted(of(part, depth + 1) for part in parts)
                known[region] = math.prod(sizes) if region.every else union(sizes)
            else:
                used = sorted(axis for part in region.parts for axis in axes_of(part))
                axis = max(used, key=used.count)
                outcomes = split([region], axis, len(weights[axis])).items()
                known[region] = sum(
                    share(weights[axis], states) * of(left, depth + 1)
                    for (left,), states in outcomes
                )
        return known[region]

    return of(region, 0)


def union(sizes: Iterable[float]) -> float:
    """Of independent regions. Unlike 1 - prod(1 - size), this does not round a sliver to zero."""
    total = 0.0
    for size in sizes:
        total += size * (1 - total)
    return total


def cells(
    regions: Sequence[Region], within: Region, weights: Weights, most: int
) -> list[Cell] | None:
    """Boxes that fill `within`, each wholly inside or outside every region; None past `most`."""
    found: list[Cell] = []
    pending: list[tuple[Box, tuple[Region, ...]]] = [({}, (within, *regions))]
    for _ in range(4 * most):
        if not pending or len(found) > most:
            break
        box, left = pending.pop()
        undecided = next((region for region in left if not isinstance(region, bool)), None)
        if undecided is None:
            found += [Cell(box, tuple(map(bool, left[1:])))] if left[0] else []
            continue
        axis = min(axes_of(undecided))
        for rest, states in reversed(split(left, axis, len(weights[axis])).items()):
            if rest[0] is not False:
                pending.append(({**box, axis: states}, rest))
    return None if pending or len(found) > most else found
