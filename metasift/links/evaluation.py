"""Test-then-train scores of the Navigator beside popularity and a first-order Markov chain."""

from collections import Counter, OrderedDict
from collections.abc import Iterable, Sequence
from itertools import islice

import msgspec

from metasift.config.links import Links
from metasift.links.navigator import Navigator
from metasift.links.visit import Visit

DEPTH = 20  # of the lists in which reciprocal rank is measured
METHODS = ("metasift", "first-order Markov", "popularity")
MOST_COUNTS = 2000  # in one table of a baseline


class Score(msgspec.Struct):
    method: str
    hit_rate: float
    reciprocal_rank: float


class Evaluation(msgspec.Struct):
    """`hit_rate` is the share of clicks whose page was among the `suggestions` offered before."""

    visits: int
    clicks: int
    suggestions: int
    scores: list[Score]


class Leaders:
    """Counts pages, and keeps the DEPTH most counted in order."""

    __slots__ = ("_counts", "pages")

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self.pages: tuple[str, ...] = ()

    def add(self, page: str) -> None:
        counts, pages = self._counts, self.pages
        counts[page] += 1
        was = at = pages.index(page) if page in pages else len(pages)
        while at and counts[pages[at - 1]] < counts[page]:
            at -= 1
        if at < DEPTH and (at < was or was == len(pages)):
            self.pages = (*pages[:at], page, *pages[at:was], *pages[was + 1 :])[:DEPTH]
        if len(counts) > 8 * MOST_COUNTS:
            self._counts = Counter(dict(counts.most_common(MOST_COUNTS)))


class Baselines:
    def __init__(self, most_pages: int) -> None:
        self._popular = Leaders()
        self._after: OrderedDict[str, Leaders] = OrderedDict()
        self._most_pages = most_pages

    def follow(self, previous: str | None, page: str) -> tuple[Sequence[str], Sequence[str]]:
        """Markov's list, filled up with popular pages, and popularity's own."""
        self._popular.add(page)
        if previous is not None:
            if previous not in self._after:
                self._after[previous] = Leaders()
            self._after[previous].add(page)
            self._after.move_to_end(previous)
            if len(self._after) > self._most_pages:
                self._after.popitem(last=False)
        popular = self._popular.pages
        markov = self._after[page].pages if page in self._after else ()
        if len(markov) < DEPTH:
            markov = tuple(islice(dict.fromkeys(markov + popular), DEPTH))
        return markov, popular


def evaluate(batches: Iterable[list[Visit]], links: Links) -> Evaluation:
    navigator, baselines = Navigator(links), Baselines(links.pages)
    offers: OrderedDict[str, tuple[str, tuple[Sequence[str], ...]]] = OrderedDict()
    ranks: list[Counter[int]] = [Counter() for _ in METHODS]
    clicks = 0
    for batch in batches:
        for visit, ours in zip(batch, navigator.follow(batch, DEPTH), strict=True):
            previous, lists = offers.pop(visit.session, (None, ()))
            clicks += previous is not None
            for found, pages in zip(ranks, lists, strict=False):
                if visit.page in pages:
                    found[pages.index(visit.page) + 1] += 1
            offers[visit.session] = visit.page, (ours, *baselines.follow(previous, visit.page))
            if len(offers) > links.sessions:
                offers.popitem(last=False)
    scores = [
        Score(
            method,
            sum(n for rank, n in found.items() if rank <= links.suggestions) / max(clicks, 1),
            sum(n / rank for rank, n in found.items()) / max(clicks, 1),
        )
        for method, found in zip(METHODS, ranks, strict=True)
    ]
    return Evaluation(navigator.visits, clicks, links.suggestions, scores)
