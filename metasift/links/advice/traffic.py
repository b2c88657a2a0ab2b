"""Counts of views, clicks, detours and returns: for everyone, and for each context."""

from collections import Counter, OrderedDict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from metasift.links.visit import Visit

Arc: TypeAlias = tuple[str, str]

STAY_SECONDS = 30.0  # on a page, after which it counts as what the visitor came for
LONGEST_DETOUR = 4  # clicks
MOST_FIELDS, MOST_VALUES = 32, 200
MOST_ENTRIES = 600_000
CHANGING = 0.1  # a field that changes in more of the clicks describes the page, not the visitor


@dataclass(slots=True)
class Counts:
    views: Counter[str] = field(default_factory=Counter)
    clicks: Counter[Arc] = field(default_factory=Counter)
    returns: Counter[Arc] = field(default_factory=Counter)  # clicks undone by the next one
    detours: Counter[Arc] = field(default_factory=Counter)  # trips that took several clicks
    wasted: Counter[Arc] = field(default_factory=Counter)  # the clicks of those, less one each

    def counters(self) -> tuple[Counter[Any], ...]:
        return self.views, self.clicks, self.returns, self.detours, self.wasted


@dataclass(slots=True)
class Trip:
    """The pages of a session since the last one that it stayed on."""

    pages: list[str]
    latest: Visit
    counts: list[Counts]  # of the contexts of the latest visit


class Traffic:
    """Holds `sessions` open sessions and about MOST_ENTRIES counts; past that the rarest go."""

    def __init__(self, sessions: int) -> None:
        self.everyone = Counts()
        self.visits = self.sessions = self.clicks = 0
        self._by_field: dict[str, dict[str, Counts]] = {}
        self._changes: Counter[str] = Counter()
        self._trips: OrderedDict[str, Trip] = OrderedDict()
        self._most_trips = sessions

    def add(self, visits: Iterable[Visit]) -> None:
        for visit in visits:
            counts = self._counts_of(visit)
            if (trip := self._trips.get(visit.session)) is None:
                self._start(visit, counts)
            elif visit.page != trip.latest.page:
                self._click(trip, visit)
                trip.latest, trip.counts = visit, counts
            for each in counts:
                each.views[visit.page] += 1
            self.visits += 1
            if self.visits % 10_000 == 0:
                self._prune()

    def finish(self) -> None:
        """Every session has ended, on the page that it wanted."""
        while self._trips:
            _arrive(self._trips.popitem()[1])

    def contexts(self) -> dict[str, dict[str, Counts]]:
        """By field and value, for the fields that describe the visitor's situation."""
        return {name: values for name, values in self._by_field.items() if self._is_steady(name, 0)}

    def _is_steady(self, name: str, grace: int) -> bool:
        return self._changes[name] <= CHANGING * self.clicks + grace

    def _counts_of(self, visit: Visit) -> list[Counts]:
        counts = [self.everyone]
        for name, value in visit.fields.items():
            if name not in self._by_field and len(self._by_field) >= MOST_FIELDS:
                continue
            values = self._by_field.setdefault(name, {})
            if value not in values and len(values) < MOST_VALUES:
                values[value] = Counts()
            if value in values and self._is_steady(name, 200):
                counts.append(values[value])
        return counts

    def _start(self, visit: Visit, counts: list[Counts]) -> None:
        self.sessions += 1
        if len(self._trips) >= self._most_trips:
            _arrive(self._trips.popitem(last=False)[1])
        self._trips[visit.session] = Trip([visit.page], visit, counts)

    def _click(self, trip: Trip, visit: Visit) -> None:
        latest = trip.latest
        self._trips.move_to_end(visit.session)
        self.clicks += 1
        for name, value in latest.fields.items():
            if visit.fields.get(name, value) != value and name in self._by_field:
                self._changes[name] += 1
        if visit.ts is not None and latest.ts is not None and visit.ts - latest.ts >= STAY_SECONDS:
            _arrive(trip)
        came_back = trip.pages[-2:-1] == [visit.page]
        for counts in trip.counts:
            counts.clicks[latest.page, visit.page] += 1
            if came_back:
                counts.returns[visit.page, latest.page] += 1
        if visit.page in trip.pages:  # a loop is no part of the way to anywhere
            del trip.pages[trip.pages.index(visit.page) :]
        trip.pages = [*trip.pages[-LONGEST_DETOUR:], visit.page]

    def _prune(self) -> None:
        every = [self.everyone, *(c for values in self._by_field.values() for c in values.values())]
        counters = [counter for counts in every for counter in counts.counters()]
        if sum(map(len, counters)) <= MOST_ENTRIES:
            return
        least = sorted(n for counter in counters for n in counter.values())[-MOST_ENTRIES // 2]
        for counter in counters:
            kept = {key: n for key, n in counter.items() if n > least}
            counter.clear()
            counter.update(kept)


def _arrive(trip: Trip) -> None:
    """The trip's last page is its goal: a link from each earlier one would have helped."""
    goal = trip.pages[-1]
    for saved, page in enumerate(reversed(trip.pages[:-2]), 1):
        for counts in trip.counts:
            counts.detours[page, goal] += 1
            counts.wasted[page, goal] += saved
    trip.pages = [goal]
