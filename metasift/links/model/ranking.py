"""From evidence to a ranking: the blend makes a shortlist, and relevance puts it in order."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from metasift.jit import inner
from metasift.links.model import evidence as columns
from metasift.links.model.evidence import COLUMNS, ENTRIES, ENTRY, PAGES, Evidence
from metasift.links.model.relevance import (
    BATCH,
    BEHIND,
    SHORTLIST,
    TRAITS,
    UNITS,
    Relevance,
    accumulate,
    activate,
    adjustment,
    descend,
)
from metasift.links.visit import MOST_CANDIDATES
from metasift.metanet.stream.arrays import clear
from metasift.metanet.stream.blend import Vector, loosen, newton_step, softmax

PRIOR_VARIANCE = 0.1
EAGER_CLICKS, LATER_STRIDE = 4000, 8  # the blend learns from every click, then from one in eight


class Blend(NamedTuple):
    weights: Vector
    covariance: Vector
    prior_variances: Vector


class Ranking(NamedTuple):
    """Room for ranking the candidates of one Evidence."""

    blended: Vector  # per candidate
    ranks: NDArray[np.int64]  # per candidate: its place in the shortlist, or -1
    shortlist: NDArray[np.int64]  # candidates, the best blended first
    scores: Vector  # per place in the shortlist
    entries: NDArray[Any]  # those of the shortlist, whose places they name
    kept: NDArray[np.int64]  # how many PAGES and ENTRIES the shortlist has
    situation: NDArray[np.float32]
    hidden: NDArray[np.float32]
    dense: NDArray[np.float32]
    scratch: Vector


def blank_blend() -> Blend:
    """Before any click, the page's own table leads and the other tables support it."""
    weights = np.zeros(COLUMNS)
    weights[[columns.NEXT, columns.NEXT_LATELY, columns.NEXT_OF_PAIR]] = 0.7, 0.3, 0.3
    weights[[columns.POPULAR, columns.CURRENT]] = 0.3, -1.0
    weights[columns.FIRST_FIELD + columns.NEXT_IN_CONTEXT :: columns.PER_FIELD] = 0.2
    variances = np.full(COLUMNS, PRIOR_VARIANCE)
    variances[columns.LINKED : columns.FIRST_FIELD] = 1.0
    variances[columns.FIRST_FIELD + columns.NAMED :: columns.PER_FIELD] = 1.0
    return Blend(weights, np.diag(variances), variances)


def blank_ranking() -> Ranking:
    return Ranking(
        np.zeros(MOST_CANDIDATES),
        np.zeros(MOST_CANDIDATES, np.int64),
        np.zeros(SHORTLIST, np.int64),
        np.zeros(SHORTLIST),
        np.zeros(SHORTLIST * (COLUMNS + 1) + 1, ENTRY),
        np.zeros(2, np.int64),
        np.ones(TRAITS, np.float32),
        np.zeros((SHORTLIST, UNITS), np.float32),
        np.zeros((MOST_CANDIDATES, COLUMNS), np.float32),
        np.zeros((2, COLUMNS)),
    )


@inner
def select(scores: Vector, count: int, best: NDArray[np.int64]) -> int:
    """Put the indices of the highest scores in `best`, in order. Returns how many there are."""
    size = 0
    for index in range(count):
        if size < len(best) or scores[index] > scores[best[size - 1]]:
            size = min(size + 1, len(best))
            at = size - 1
            while at > 0 and scores[best[at - 1]] < scores[index]:
                best[at] = best[at - 1]
                at -= 1
            best[at] = index
    return size


@inner
def rank(ranking: Ranking, evidence: Evidence, blend: Blend, relevance: Relevance) -> None:
    count, entries = evidence.sizes[PAGES], evidence.entries[: evidence.sizes[ENTRIES]]
    for place in range(count):
        ranking.blended[place], ranking.ranks[place] = 0.0, -1
    for entry in entries:
        ranking.blended[entry["candidate"]] += blend.weights[entry["column"]] * entry["value"]
    size = kept = select(ranking.blended, count, ranking.shortlist)
    for at in range(size):
        place, entry = ranking.shortlist[at], ranking.entries[at]
        ranking.ranks[place] = entry["candidate"] = at
        entry["column"] = BEHIND
        entry["value"] = 0.5 * (ranking.blended[ranking.shortlist[0]] - ranking.blended[place])
    for entry in entries:
        at = ranking.ranks[entry["candidate"]]
        ranking.entries[kept] = entry
        ranking.entries[kept]["candidate"] = at
        kept += at >= 0
    ranking.kept[PAGES], ranking.kept[ENTRIES] = size, kept
    activate(relevance.weights, ranking.entries[:kept], ranking.situation, ranking.hidden)
    for at in range(size):
        gain = adjustment(relevance.weights, ranking.hidden, at)
        ranking.scores[at] = ranking.blended[ranking.shortlist[at]] + gain


@inner
def describe_situation(situation: NDArray[np.float32], session: Any, support: float) -> None:
    """How deep the session is, how many clicks its page has seen, and whether it just came back."""
    situation[1] = 0.5 * math.log(session["steps"])
    situation[2] = 0.25 * math.log1p(support)
    situation[3] = session["trail"][0] == session["trail"][2]
    situation[4] = 0
    for earlier in session["trail"][1:]:
        situation[4] = 1 if earlier == session["trail"][0] else situation[4]
    for field in range(len(session["changed"])):
        situation[5 + field] = session["changed"][field]


@inner
def learn_blend(
    ranking: Ranking, evidence: Evidence, blend: Blend, truth: int, clicks: int
) -> None:
    """Learn that candidate `truth` was clicked. Uses up the blended scores."""
    if clicks < EAGER_CLICKS or clicks % LATER_STRIDE == 0:
        count, dense, chances = evidence.sizes[PAGES], ranking.dense, ranking.blended
        for place in range(count):
            clear(dense[place], COLUMNS)
        for entry in evidence.entries[: evidence.sizes[ENTRIES]]:
            dense[entry["candidate"], entry["column"]] = entry["value"]
        softmax(chances, count)
        weights, covariance, prior_variances = blend
        newton_step(weights, covariance, dense, chances, count, truth, 1.0, ranking.scratch)
        loosen(covariance, prior_variances, 2e-6)


@inner
def learn_relevance(ranking: Ranking, relevance: Relevance, truth: int, clicks: int) -> None:
    """Learn that candidate `truth` was clicked, if it was on the shortlist. Uses up the scores."""
    at = ranking.ranks[truth]
    if at >= 0:
        size, errors = ranking.kept[PAGES], ranking.scores
        softmax(errors, size)
        for other in range(size):
            errors[other] = (other == at) - errors[other]
        entries = ranking.entries[: ranking.kept[ENTRIES]]
        accumulate(relevance, entries, ranking.situation, ranking.hidden[:size], errors)
    if clicks % BATCH == 0:
        descend(relevance, clicks)
