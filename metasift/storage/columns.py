"""Many entries at once, as the journal writes them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from metasift.messages.batch import Messages
from metasift.messages.types import Decision
from metasift.storage.entries import Entry


@dataclass(slots=True)
class Decisions:
    """The fields of `Decision` but its id, a list for each."""

    labels: list[str | None] = field(default_factory=list)
    confidences: list[float] = field(default_factory=list)
    routes: list[str] = field(default_factory=list)
    reviews: list[int] = field(default_factory=list)  # as `Entry.review`
    candidates: list[list[str] | None] = field(default_factory=list)

    @classmethod
    def of(cls, entries: Sequence[Entry]) -> "Decisions":
        made = [entry.decision for entry in entries if entry.decision]
        return cls(
            [decision.label for decision in made],
            [decision.confidence for decision in made],
            [decision.route for decision in made],
            [entry.review for entry in entries if entry.decision],
            [decision.candidates for decision in made],
        )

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
