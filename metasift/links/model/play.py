"""The two loops: follow a stream of visits, and answer a question without changing anything."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from metasift.jit import inner, lean_kernel
from metasift.links.model import tables
from metasift.links.model.evidence import (
    LIMIT,
    PAGES,
    Evidence,
    gather,
    place_of,
    reset,
)
from metasift.links.model.memory import (
    CLICKS,
    NO_PAGE,
    VISITS,
    Keys,
    Memory,
    admit_field,
    admit_page,
    admit_session,
    describe_page,
    describe_visit,
    page_id,
    slot_of,
    step,
)
from metasift.links.model.ranking import (
    Blend,
    Ranking,
    describe_situation,
    learn_blend,
    learn_relevance,
    rank,
    select,
)
from metasift.links.model.relevance import Relevance
from metasift.links.visit import MOST_CANDIDATES
from metasift.metanet.stream.table import Table, find, is_tight


class Visits(NamedTuple):
    """Hashes. The fields of visit `i` are those from `starts[i]` to `starts[i + 1]`."""

    sessions: Keys
    pages: Keys
    names: Keys
    values: Keys
    starts: NDArray[np.int64]


class Model(NamedTuple):
    memory: Memory
    blend: Blend
    relevance: Relevance
    evidence: Evidence
    ranking: Ranking


@inner
def consider(model: Model, table: Table, session: Any) -> None:
    """Rank the pages that might come next in a session."""
    gather(model.evidence, model.memory, table, session)
    key = tables.key_of(tables.AFTER, int(session["trail"][0]), np.uint64(0))
    describe_situation(model.ranking.situation, session, table.slots[find(table, key)]["total"])
    rank(model.ranking, model.evidence, model.blend, model.relevance)


@inner
def learn_click(model: Model, key: np.uint64) -> None:
    """The session that was last considered went to this page."""
    memory = model.memory
    page = page_id(memory.page_keys, memory.pages, key)
    truth = place_of(model.evidence, memory.pages, page, 0)
    if truth >= 0:
        memory.counters[CLICKS] += 1
        learn_relevance(model.ranking, model.relevance, truth, memory.counters[CLICKS])
        learn_blend(model.ranking, model.evidence, model.blend, truth, memory.counters[CLICKS])


@inner
def count_visit(memory: Memory, table: Table, session: Any, visits: Visits, index: int) -> None:
    now, start, end = memory.counters[VISITS], visits.starts[index], visits.starts[index + 1]
    page = admit_page(memory.page_keys, memory.pages, visits.pages[index], now)
    everywhere = tables.key_of(tables.ANYWHERE, NO_PAGE, np.uint64(0))
    tables.count(table, everywhere, page, tables.NARROW, tables.LONG)
    if session["steps"]:
        tables.count_click(table, memory.fields, session, page)
    for at in range(start, end):
        admit_field(memory.fields, visits.names[at], now)
    step(session, page, memory.fields, visits.names[start:end], visits.values[start:end])
    describe_page(memory.pages[page & (len(memory.pages) - 1)], session, memory.fields)


@lean_kernel
def follow(
    model: Model, table: Table, visits: Visits, first: int, best: NDArray[np.int64], out: Keys
) -> int:
    """Learn from each visit, then fill its row of `out` with the keys of the likeliest next pages.

    Returns the first visit not played, which comes early if the table needs room.
    """
    memory, evidence, ranking = model.memory, model.evidence, model.ranking
    considered = -1
    for index in range(first, len(visits.pages)):
        if is_tight(table):
            return index
        # Nothing has changed since the last suggestion, so its evidence serves its session again.
        slot = slot_of(memory.session_keys, visits.sessions[index])
        if slot >= 0:
            if slot != considered:
                reset(evidence)
                consider(model, table, memory.sessions[slot])
            learn_click(model, visits.pages[index])
        memory.counters[VISITS] += 1
        slot = admit_session(memory, visits.sessions[index])
        count_visit(memory, table, memory.sessions[slot], visits, index)
        if len(best):
            reset(evidence)
            consider(model, table, memory.sessions[slot])
            considered = slot
            for at in range(select(ranking.scores, ranking.kept[PAGES], best)):
                page = evidence.pages[ranking.shortlist[best[at]]]
                out[index, at] = memory.page_keys[page & (len(memory.pages) - 1)]
    return len(visits.pages)


@lean_kernel
def ask(model: Model, table: Table, visit: Visits, offered: Keys, spare: NDArray[Any]) -> None:
    """Consider one visit without learning. Pages that are `offered` are the only candidates."""
    memory, evidence = model.memory, model.evidence
    page = page_id(memory.page_keys, memory.pages, visit.pages[0])
    slot = slot_of(memory.session_keys, visit.sessions[0])
    session = spare[0]
    session["steps"] = 0
    if slot >= 0:
        spare[0] = memory.sessions[slot]
    if slot < 0 or session["trail"][0] != page:
        step(session, page, memory.fields, visit.names, visit.values)
    else:  # the visit itself has been learned
        describe_visit(session, memory.fields, visit.names, visit.values)
    reset(evidence)
    for key in offered:
        page = page_id(memory.page_keys, memory.pages, key)
        place_of(evidence, memory.pages, page, MOST_CANDIDATES)
    if len(offered):
        evidence.sizes[LIMIT] = 0
    consider(model, table, session)
