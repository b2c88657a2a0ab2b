"""Many entries at once, as the journal writes them and plays them again."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import msgspec
import numpy as np
from numpy.typing import NDArray

from metasift.messages.batch import Messages
from metasift.messages.types import Decision
from metasift.storage.entries import Entry
from metasift.storage.store import Store

DECIDED = """
SELECT seq, at, id, text, attributes, ts, label, confidence, route, review, candidates
FROM decisions WHERE seq > ? AND seq <= ? AND route NOT NULL ORDER BY seq LIMIT ?
"""


@dataclass(slots=True)
class Decisions:
    """The fields of `Decision` but its id, a list for each."""

    labels: list[str | None] = field(default_factory=list)
    confidences: list[float] = field(default_factory=list)
    routes: list[str] = field(default_factory=list)
    reviews: list[int] = field(default_factory=list)  # as `Entry.review`
    candidates: list[list[str] | None] = field(default_factory=list)

    def with_ids(self, ids: Sequence[str]) -> list[Decision]:
        flagged = map(bool, self.reviews)
        return list(
            map(Decision, ids, self.labels, self.confidences, self.routes, flagged, self.candidates)
        )


@dataclass(slots=True)
class Entries:
    """The fields of `Entry`, a column for each. Deciding the messages fills the last three."""

    seqs: NDArray[np.int64]
    at: list[float]
    messages: Messages
    traces: list[bytes] = field(default_factory=list)
    regimes: list[int] = field(default_factory=list)
    decisions: Decisions | None = None

    @classmethod
    def of(cls, entries: Sequence[Entry]) -> "Entries":
        """Without their decisions."""
        return cls(
            np.array([entry.seq for entry in entries], np.int64),
            [entry.at for entry in entries],
            Messages.of(entry.message for entry in entries),
            [entry.trace for entry in entries],
            [entry.regime for entry in entries],
        )

    def __len__(self) -> int:
        return len(self.at)


def decided(store: Store, after: int, until: int, most: int) -> Entries:
    """The first stored decisions in a stretch of positions, without their traces and regimes."""
    with store.errors():
        rows = store.execute(DECIDED, (after, until, most)).fetchall()
    if not rows:
        return Entries.of([])
    seqs, at, ids, texts, attributes, times, labels, confidences, routes, reviews, listed = map(
        list, zip(*rows, strict=True)
    )
    candidates = [each and msgspec.json.decode(each) for each in listed]
    return Entries(
        np.array(seqs, np.int64),
        at,
        Messages(ids, texts, attributes, times),
        decisions=Decisions(labels, confidences, routes, reviews, candidates),
    )
