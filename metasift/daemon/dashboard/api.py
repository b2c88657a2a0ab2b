"""What the dashboard asks that no other route answers."""

import time
from typing import Annotated, Any

import msgspec

from metasift.daemon.route import Call, Route
from metasift.engine import scores
from metasift.engine.scores import Scored
from metasift.messages.types import UNSURE
from metasift.storage import history
from metasift.storage.history import Sample
from metasift.storage.search import SHELVES, Shelf
from metasift.storage.store import Store

SHORTEST = 60  # seconds in a history
SETTLING = 0.5  # seconds until a sample has been written; it would look idle before
MOST_COUNTED = 1000
JUDGED = 2000
LABELLED = """SELECT seq, label, decided, confidence, route FROM precedents
              WHERE route IS NOT NULL ORDER BY label_seq DESC LIMIT ?"""
TRIALS = """SELECT seq, at, cause, result FROM retrainings
            WHERE at >= ? ORDER BY number DESC LIMIT 200"""


class Period(msgspec.Struct, forbid_unknown_fields=True):
    """A younger history is given from its start."""

    seconds: Annotated[int, msgspec.Meta(ge=SHORTEST, le=history.LONGEST)] = history.HOUR


class History(msgspec.Struct):
    """Samples start every `step` seconds from `since`. Where there is none, nothing happened."""

    since: int
    until: int
    step: int
    samples: list[Sample]
    regime_names: dict[int, str]
    retrainings: list[dict[str, Any]]


class Waiting(msgspec.Struct):
    """Counting stops at `most`."""

    review: int
    deferred: int
    dead_letters: int
    most: int


async def past(call: Call) -> History:
    def read(store: Store) -> History:
        until = int(time.time() - SETTLING) // history.FINEST * history.FINEST
        lived = until - (history.first(store) or until)
        seconds = min(call.query.seconds, max(lived, SHORTEST))
        since, step, samples = history.latest(store, seconds, until)
        names = dict(store.execute("SELECT regime, name FROM regime_names"))
        trials = store.records(TRIALS, (since,))
        return History(since, until, step, samples, names, trials)

    return await call.read(read)


async def waiting(call: Call) -> Waiting:
    def read(store: Store) -> Waiting:
        def count(rows: str) -> int:
            query = f"SELECT count(*) FROM (SELECT 1 FROM {rows} LIMIT {MOST_COUNTED})"
            return int(store.execute(query).fetchone()[0])

        def shelved(shelf: Shelf) -> int:
            return count(f"decisions AS d WHERE {' AND '.join(SHELVES[shelf])} ORDER BY seq DESC")

        return Waiting(shelved("review"), shelved("deferred"), count("dead_letters"), MOST_COUNTED)

    return await call.read(read)


async def quality(call: Call) -> dict[str, Any]:
    def read(store: Store) -> dict[str, Any]:
        rows = [
            Scored(seq, truth, None, None, guess, confidence, route == UNSURE)
            for seq, truth, guess, confidence, route in store.execute(LABELLED, (JUDGED,))
        ]
        if not rows:
            return {"scored": 0}
        summary = scores.summary(rows)
        shown = "error", "classes", "confusion", "calibration"
        return {"scored": len(rows), **{name: summary[name] for name in shown}}

    return await call.read(read)


ROUTES = [
    Route("GET", "/v1/history", "read", "Activity over time", past, History, query=Period),
    Route("GET", "/v1/waiting", "read", "How many messages wait for a person", waiting, Waiting),
    Route("GET", "/v1/quality", "read", "Confusion and calibration, by recent labels", quality),
]
