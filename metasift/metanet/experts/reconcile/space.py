"""The domain that a set of conditions spans, with one axis for each field and each phrase."""

import math
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from metasift.messages.types import Message
from metasift.metanet.experts.conditions import (
    And,
    Compare,
    Condition,
    Contains,
    Missing,
    Not,
    Or,
    Test,
    atoms_of,
    canonical,
    fold,
    joined,
    phrases_of,
)
from metasift.metanet.experts.matcher import Matcher
from metasift.metanet.experts.reconcile import regions
from metasift.metanet.experts.reconcile.axes import Axis, field_axis, phrase_axis
from metasift.metanet.experts.reconcile.regions import Box, Region, Slab, axes_of, fix, join, share
from metasift.metanet.experts.statements import Domain

MAX_CELLS = 5000


class Space:
    """Fields are independent and uniform over their domains.

    A field with no defined domain has the values that the conditions name. It has others too if
    `open_ended`, or if a condition or a message of the `sample` reaches them.
    """

    def __init__(
        self,
        conditions: Sequence[Condition],
        domains: Mapping[str, Domain],
        sample: Sequence[Message] = (),
        *,
        open_ended: bool = False,
        points: bool = False,
        aliases: Mapping[str, str] = {},
    ) -> None:
        self._aliases = aliases
        fields: dict[str, dict[Test, None]] = {}
        phrases: dict[Hashable, list[Condition]] = {}
        for atom in _atoms(conditions):
            if isinstance(atom, Contains | Or):
                phrases.setdefault(canonical(atom), []).append(atom)
            else:
                fields.setdefault(fold(atom.field), {})[atom] = None
        self.axes: list[Axis] = []
        for name, tests in fields.items():
            missing = Missing(next(iter(tests)).field)
            if sample and Matcher([missing], aliases).matches(sample).any():
                tests[missing] = None
            self.axes.append(field_axis(list(tests), domains.get(name), points))
        self.axes += map(phrase_axis, phrases.values())
        self._homes = {test: at for at, axis in enumerate(self.axes) for test in axis.passing}
        self._weigh()
        if sample or not open_ended:
            parts, located = list(map(self.region, conditions)), self.locate(sample)
            kept = [self._reached(at, parts, seen, open_ended) for at, seen in enumerate(located)]
            for axis, places in zip(self.axes, kept, strict=True):
                axis.keep(places)
            self._weigh()

    def region(self, condition: Condition, wanted: bool = True) -> Region:
        """Where the condition's truth is `wanted`."""
        match condition:
            case Not(part):
                return self.region(part, not wanted)
            case And(parts) | Or(parts) if condition not in self._homes:
                every = isinstance(condition, And) == wanted
                return join(every, (self.region(part, wanted) for part in parts))
            case _:
                at = self._homes[condition]
                states = self.axes[at].passing[condition]
                return Slab(at, states if wanted else states ^ self.everything(at))

    def everything(self, axis: int) -> int:
        return (1 << len(self.weights[axis])) - 1

    def measure(self, *parts: Region) -> float:
        """The share of the domain that lies in all the parts."""
        return regions.measure(join(True, parts), self.weights)

    def volume(self, box: Box) -> float:
        return math.prod(share(self.weights[axis], states) for axis, states in box.items())

    def overlaps(self, parts: Sequence[Region]) -> NDArray[np.float64]:
        """[i, j] is the share of region i that lies in region j."""
        sizes = np.array([self.measure(part) for part in parts])
        both = np.outer(sizes, sizes)
        axes = list(map(axes_of, parts))
        for i, part in enumerate(parts):
            for j in range(i + 1):
                if axes[i] & axes[j]:
                    both[i, j] = both[j, i] = self.measure(part, parts[j])
        return np.asarray(both / np.where(sizes > 0, sizes, 1)[:, None])

    def cells(self, parts: Sequence[Region], within: Region = True) -> list[regions.Cell] | None:
        return regions.cells(parts, within, self.weights, MAX_CELLS)

    def describe(self, box: Box) -> Condition | None:
        """The box as a condition, or None if it is the whole domain."""
        parts: list[Condition] = []
        for axis, states in box.items():
            if states != self.everything(axis):
                part = self.axes[axis].describe(states)
                parts += part.parts if isinstance(part, And) else [part]
        return joined(And, parts) if parts else None

    def locate(self, messages: Sequence[Message]) -> NDArray[np.int64]:
        """The state of each message on each axis, (axes, messages); -1 outside the domain."""
        found = np.full((len(self.axes), len(messages)), -1)
        for row, axis in zip(found, self.axes, strict=True) if messages else ():
            # A real number on a boundary has no state of its own, and joins a neighbour.
            closed = [_with_ends(state.condition) for state in axis.states]
            inside = Matcher(
                [state.condition for state in axis.states] + closed, self._aliases
            ).matches(messages)
            row[:] = np.where(inside.any(axis=0), inside.argmax(axis=0) % len(closed), -1)
        return found

    def _weigh(self) -> None:
        sizes = [np.array([state.weight for state in axis.states]) for axis in self.axes]
        sizes = [size / size.max() for size in sizes]
        self.weights: list[list[float]] = [(size / size.sum()).tolist() for size in sizes]

    def _reached(
        self, at: int, parts: Sequence[Region], seen: NDArray[np.int64], open_ended: bool
    ) -> list[int]:
        axis = self.axes[at]
        sampled = {
            s for s in set(seen.tolist()) if not isinstance(axis.states[s].condition, Missing)
        }

        def needed(place: int) -> bool:
            reaching = (part for part in parts if self.measure(fix(part, at, place)))
            if axis.ordered and sampled:  # the sample shows how far the numbers go
                elsewhere = Slab(at, self.everything(at) ^ 1 << place)
                return any(not self.measure(part, elsewhere) for part in reaching)
            return open_ended or any(True for _ in reaching)

        states = enumerate(axis.states)
        return [p for p, state in states if not state.spare or p in sampled or needed(p)]


def _atoms(conditions: Sequence[Condition]) -> list[Test | Or]:
    """A choice of phrases stays whole unless one of them is used elsewhere. That saves cells."""
    atoms = [
        a for each in conditions for a in atoms_of(each, lambda choice: bool(phrases_of(choice)))
    ]
    uses = Counter(canonical(test) for atom in set(atoms) for test in phrases_of(atom))
    found: list[Test | Or] = []
    for atom in atoms:
        shared = any(uses[canonical(test)] > 1 for test in phrases_of(atom))
        found += phrases_of(atom) if shared else [atom]
    return found


def _with_ends(condition: Condition) -> Condition:
    if not isinstance(condition, And):
        return condition
    ends = [end for end in condition.parts if isinstance(end, Compare)]
    return And(tuple(Compare(e.field, "<=" if "<" in e.sign else ">=", e.bound) for e in ends))
