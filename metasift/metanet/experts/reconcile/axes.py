"""The states of one field that a set of tests can tell apart, and how much room each takes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import NamedTuple

from msgspec.structs import replace

from metasift.messages.types import Message, Scalar
from metasift.metanet.experts.conditions import (
    And,
    Compare,
    Condition,
    Missing,
    Not,
    OneOf,
    Or,
    Test,
    joined,
    key,
    number,
    phrases_of,
)
from metasift.metanet.experts.matcher import Matcher
from metasift.metanet.experts.statements import Domain, Interval, Values
from metasift.metanet.experts.writer import write_number

PHRASE_SHARE = 0.05  # the share of messages that any one phrase is taken to be in
UNLISTED = "\0"  # stands for every value that no test names


class State(NamedTuple):
    condition: Condition
    weight: float
    example: Scalar | None = None
    spare: bool = False  # only a guess at what else the field might hold


@dataclass
class Axis:
    field: str
    states: list[State]
    ordered: bool
    passing: dict[Condition, int]  # the states that pass each test, a bit for each

    def keep(self, places: list[int]) -> None:
        """Drop the other states, unless that would leave none."""
        if places:
            self.states = [self.states[place] for place in places]
            for test, states in self.passing.items():
                self.passing[test] = sum(
                    (states >> old & 1) << new for new, old in enumerate(places)
                )

    def describe(self, states: int) -> Condition:
        """One condition for several states: values in one list, neighbouring ranges merged."""
        parts: list[Condition] = []
        values: list[str] = []
        field = self.field
        for chosen, run in groupby(enumerate(self.states), lambda pair: states >> pair[0] & 1):
            conditions = [state.condition for _, state in run] if chosen else []
            ranges = [each for each in conditions if isinstance(each, And)]
            if ranges:
                lower = [t for t in ranges[0].parts if isinstance(t, Compare) and ">" in t.sign]
                upper = [t for t in ranges[-1].parts if isinstance(t, Compare) and "<" in t.sign]
                parts.append(between([*lower, *upper]) if lower or upper else Not(Missing(field)))
            for each in conditions:
                if isinstance(each, OneOf) and not each.excluded:
                    values += each.values
                elif not isinstance(each, And):
                    parts.append(each)
        return joined(Or, [OneOf(field, tuple(values)), *parts] if values else parts)


def between(ends: list[Compare]) -> Condition:
    if len(ends) == 2 and ends[0].bound == ends[1].bound:
        return OneOf(ends[0].field, (write_number(ends[0].bound),))
    return joined(And, ends)


def phrase_axis(spellings: Sequence[Condition]) -> Axis:
    """For a phrase, or for a choice of phrases that no other test shares."""
    found = spellings[0]
    absent = (1 - PHRASE_SHARE) ** len(phrases_of(found))
    states = [State(found, 1 - absent), State(Not(found), max(absent, 1e-9))]
    return Axis(phrases_of(found)[0].field, states, False, dict.fromkeys(spellings, 1))


def field_axis(tests: Sequence[Test], domain: Domain | None, points: bool) -> Axis:
    """With `points`, a single real number on a boundary is a state too, of next to no weight."""
    field = tests[0].field
    named = list({key(v): v for t in tests if isinstance(t, OneOf) for v in t.values}.values())
    bounds = [test.bound for test in tests if isinstance(test, Compare)]
    if isinstance(domain, Values):
        states, ordered = listed(field, domain.values), domain.ordered
    elif domain or bounds:
        numbers = [number(value) for value in named if math.isfinite(number(value))]
        words = [value for value in named if not math.isfinite(number(value))]
        states, ordered = (
            ranges(field, bounds, numbers, domain, points) + listed(field, words),
            True,
        )
    else:
        others = OneOf(field, tuple(named), excluded=True) if named else Not(Missing(field))
        states, ordered = [*listed(field, named), State(others, 1, UNLISTED, spare=True)], False
    usual = sum(state.weight / len(states) for state in states)
    if any(isinstance(test, Missing) for test in tests):
        states.append(State(Missing(field), usual))
    examples = [Message("", "", {} if s.example is None else {"x": s.example}) for s in states]
    passes = Matcher([replace(test, field="x") for test in tests]).matches(examples)
    bits = [sum(1 << state for state in row.nonzero()[0].tolist()) for row in passes]
    return Axis(field, states, ordered, dict(zip(tests, bits, strict=True)))


def listed(field: str, values: Sequence[str]) -> list[State]:
    return [State(OneOf(field, (value,)), 1, value) for value in values]


def ranges(
    field: str, bounds: list[float], named: list[float], domain: Interval | None, points: bool
) -> list[State]:
    """Each bound, and the gaps around them. An undefined field goes on past its outer bounds."""
    cuts = sorted({*bounds, *named})
    whole = domain.whole if domain else bool(named) and all(cut % 1 == 0 for cut in cuts)
    if domain:
        cuts = sorted({domain.low, domain.high, *(c for c in cuts if domain.low < c < domain.high)})
    usual = (cuts[-1] / 2 - cuts[0] / 2) / max(len(cuts) - 1, 1) or 0.5  # halves cannot overflow
    states = []
    for low, high in pairwise([-math.inf, *cuts, math.inf]):
        ends = (Compare(field, ">", low), Compare(field, "<", high))
        if math.isfinite(low) and math.isfinite(high):
            room = (math.ceil(high) - math.floor(low) - 1) / 2 if whole else high / 2 - low / 2
            states.append(State(And(ends), room, low / 2 + high / 2))
        elif not domain:
            end = ends[math.isinf(low)]
            example = math.nextafter(end.bound, low if math.isinf(low) else high)
            states.append(State(And((end,)), usual, example, spare=True))
        if math.isfinite(high):
            sliver = usual if high in named else 1e-9 * usual * points
            ends = (Compare(field, ">=", high), Compare(field, "<=", high))
            states.append(State(And(ends), (high % 1 == 0) / 2 if whole else sliver, high))
    return [state for state in states if state.weight > 0]
