"""The Navigator: visits in, the pages that each visitor is likely to need next out."""

from collections.abc import Mapping, Sequence
from itertools import accumulate, chain, islice
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from metasift.config.links import Links
from metasift.links.model import play
from metasift.links.model.evidence import PAGES, blank_evidence
from metasift.links.model.memory import SESSION, VISITS, blank_memory
from metasift.links.model.ranking import blank_blend, blank_ranking
from metasift.links.model.relevance import blank_relevance
from metasift.links.urls import forms_of
from metasift.links.visit import Link, Visit, check_candidates
from metasift.messages.hashing import SALT, UNSALTED, hash_texts
from metasift.metanet.stream.arrays import named, prefixed, text_array, within
from metasift.metanet.stream.bounded import BoundedTable
from metasift.metanet.tape import State

DEFAULTS = Links()


class Navigator:
    """Learns online where visitors go next. Use it from one thread at a time.

    >>> navigator = Navigator()
    >>> navigator.learn([Visit(session, page) for session in "ab" for page in ("/", "/docs")])
    >>> navigator.suggest(Visit("c", "/"), ["/blog", "/docs"])[0].page
    '/docs'

    Its state depends only on the visits and their order, not on how they are cut into batches.
    """

    def __init__(self, links: Links = DEFAULTS) -> None:
        self._suggestions = links.suggestions
        self._rows = BoundedTable(links.table_megabytes)
        memory = self._memory = blank_memory(links.pages, links.sessions)
        self._model = play.Model(
            memory,
            blank_blend(),
            blank_relevance(),
            blank_evidence(len(memory.pages)),
            blank_ranking(),
        )
        self._spare = np.zeros(1, SESSION)
        self._salt = SALT
        self._names: dict[int, str] = {}
        self._hearsay: set[int] = set()  # pages that no vouched visit has named

    @property
    def visits(self) -> int:
        return int(self._memory.counters[VISITS])

    @property
    def pages(self) -> int:
        """How many are held now."""
        return int(np.count_nonzero(self._memory.page_keys))

    def follow(self, visits: Sequence[Visit], count: int | None = None) -> list[list[str]]:
        """For each visit in turn: learn from it, then name the likeliest next pages."""
        keys = self._play(visits, count or self._suggestions)
        name = self._names.__getitem__
        pages = [[*map(name, row if row[-1] else filter(None, row))] for row in keys.tolist()]
        self._drop_names()
        return pages

    def learn(self, visits: Sequence[Visit]) -> None:
        self._play(visits, 0)
        self._drop_names()

    def suggest(self, visit: Visit, candidates: Sequence[str] | None = None) -> list[Link]:
        """Links for the visit's page, the best first, without learning from it.

        All the `candidates` come back; unknown ones go last, in the order given. Without
        candidates, only pages of vouched visits do.
        """
        if candidates is None:
            links = self._ranked(visit, [])
            return [link for link in links if link.page != visit.page][: self._suggestions]
        check_candidates(candidates)
        others = [page for page in candidates if page != visit.page]
        ranked = {link.page: link for link in self._ranked(visit, others)} if others else {}
        return [
            *(
                ranked | {page: Link(page, 0.0) for page in candidates if page not in ranked}
            ).values()
        ]

    def as_known(self, page: str) -> str:
        """The page in the form in which visits have named it, escaped or not."""
        if len(forms := forms_of(page)) == 1:
            return page
        keyed = zip(forms, _keys(forms, self._salt).tolist(), strict=True)
        return next((form for form, key in keyed if key in self._names), page)

    def state(self) -> State:
        """Arrays that are the Navigator's own, so store them before it learns again."""
        held = self._memory.page_keys[self._memory.page_keys > 0].tolist()
        names = text_array(msgspec.json.encode([self._names[key] for key in held]))
        hearsay = np.array(sorted(self._hearsay.intersection(held)), np.uint64)
        rows = prefixed(self._rows.state(), "rows")
        salt = np.array([self._salt])
        return {"names": names, "hearsay": hearsay, "salt": salt, **self._arrays(), **rows}

    def restore(self, state: Mapping[str, NDArray[Any]]) -> bool:
        """Take over a `state()`, unless it was made with other sizes."""
        arrays = self._arrays()
        if any(name not in state or state[name].shape != a.shape for name, a in arrays.items()):
            return False
        for name, array in arrays.items():
            array[...] = state[name]
        self._rows.restore(within(state, "rows"))
        self._salt = state["salt"][0] if "salt" in state else UNSALTED
        names = msgspec.json.decode(state["names"].tobytes(), type=list[str])
        self._names = dict(zip(_keys(names, self._salt).tolist(), names, strict=True))
        self._hearsay = set(state["hearsay"].tolist())
        return True

    def _arrays(self) -> State:
        learned = ("memory", "blend", "relevance")
        arrays = chain.from_iterable(named(getattr(self._model, part), part) for part in learned)
        return {name: array.view(np.uint8) for name, array in arrays}

    def _play(self, visits: Sequence[Visit], count: int) -> NDArray[np.uint64]:
        hashed = _hashed(visits, self._salt)
        self._note_pages(hashed.pages.tolist(), visits)
        best, out = np.empty(count, np.int64), np.zeros((len(visits), count), np.uint64)
        done = 0
        while (done := play.follow(self._model, self._rows.table, hashed, done, best, out)) < len(
            out
        ):
            self._rows.make_room()
        return out

    def _note_pages(self, keys: list[int], visits: Sequence[Visit]) -> None:
        names, hearsay = self._names, self._hearsay
        for key, visit in zip(keys, visits, strict=True):
            if visit.vouched:
                hearsay.discard(key)
            elif key not in names:
                hearsay.add(key)
            names[key] = visit.page

    def _drop_names(self) -> None:
        keys = self._memory.page_keys
        if len(self._names) > 1.5 * len(keys):
            self._names = {key: self._names[key] for key in keys.tolist() if key}
            self._hearsay &= self._names.keys()

    def _ranked(self, visit: Visit, offered: Sequence[str]) -> list[Link]:
        """The shortlist by its final scores, then the other candidates by their blended ones."""
        model = self._model
        play.ask(
            model,
            self._rows.table,
            _hashed([visit], self._salt),
            _keys(offered, self._salt),
            self._spare,
        )
        count, ranking = model.evidence.sizes[PAGES], model.ranking
        if not count:
            return []
        size = ranking.kept[PAGES]
        shortlist, best = ranking.shortlist[:size], ranking.scores[:size]
        scores = ranking.blended[:count].copy()
        scores += best.min() - scores[shortlist[-1]]
        scores[shortlist] = best
        chances = np.exp(scores - best.max())
        chances /= chances.sum()
        order = np.argsort(-chances, kind="stable")
        keys = self._memory.page_keys[model.evidence.pages[order] % len(self._memory.pages)]
        links = (
            Link(self._names[key], chance)
            for key, chance in zip(keys.tolist(), chances[order].round(4).tolist(), strict=True)
            if offered or key not in self._hearsay
        )
        return list(islice(links, None if offered else self._suggestions + 1))


def _hashed(visits: Sequence[Visit], salt: np.uint64) -> play.Visits:
    fields = [visit.fields for visit in visits]
    starts = np.fromiter(accumulate(map(len, fields), initial=0), np.int64, len(visits) + 1)
    texts = [visit.session for visit in visits] + [visit.page for visit in visits]
    texts += chain.from_iterable(fields)
    texts += chain.from_iterable(map(dict.values, fields))
    keys = _keys(texts, salt)
    pages, names = len(visits), 2 * len(visits)
    values = names + starts[-1]
    return play.Visits(keys[:pages], keys[pages:names], keys[names:values], keys[values:], starts)


def _keys(texts: Sequence[str], salt: np.uint64) -> NDArray[np.uint64]:
    """Never zero, which marks a free slot."""
    return hash_texts(texts, salt) | np.uint64(1)
