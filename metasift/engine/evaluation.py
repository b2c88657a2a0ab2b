"""Test, then train: each message is decided before its label is learned, on a scratch store."""

from collections import Counter, deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from metasift.engine import scores
from metasift.engine.identity import is_same, restates, speaks_of
from metasift.engine.scores import Scored
from metasift.engine.sifter import Sifter
from metasift.errors import InputError, NotFoundError
from metasift.messages.types import UNSURE, Decision, Event, Feedback, Message, Rejected
from metasift.storage import entries, retrainings

# In the scratch store, a message's id is its number.
REGIME_CHANGES = """
SELECT CAST(id AS INTEGER) AS message, regime FROM
    (SELECT id, regime, lag(regime) OVER (ORDER BY seq) AS before FROM decisions)
WHERE regime IS NOT before"""
MESSAGE_AT = "SELECT CAST(id AS INTEGER) FROM decisions WHERE seq <= ? ORDER BY seq DESC LIMIT 1"


@dataclass(slots=True)
class Baselines:
    """Two guesses from the labels that the Sifter has been given so far."""

    counts: Counter[str]
    majority: str | None = None
    last: str | None = None

    def change(self, old: str | None, new: str | None) -> None:
        if old is not None:
            self.counts -= Counter([old])
            self.majority = max(self.counts, key=self.counts.__getitem__, default=None)
        if new is not None:
            self.counts[new] += 1
            self.last = new
            if self.majority is None or self.counts[new] > self.counts[self.majority]:
                self.majority = new


class Evaluation:
    """One in `label_every` of the messages' labels is learned, `delay` messages later.

    All labels are scored. Feedback lines are learned where they stand, and scored too.
    """

    def __init__(self, sifter: Sifter, delay: int = 0, label_every: int = 1) -> None:
        self._sifter, self._delay, self._label_every = sifter, delay, label_every
        self._rows: list[Scored] = []
        self._latest: dict[str, Scored] = {}  # by id
        self._unstored: dict[str, Message] = {}  # of the batch being fed, by number
        self._early: dict[str, str | None] = {}  # labels that came before their messages
        self._due: deque[Scored] = deque()
        self._baselines = Baselines(Counter())
        self._spellings: dict[str, str] = {}
        self._counts: Counter[str] = Counter()

    @property
    def messages(self) -> int:
        return len(self._rows)

    def feed(self, events: Sequence[Event]) -> None:
        stream: list[Event] = []
        for event in events:
            if isinstance(event, Message):
                self._message(event, stream)
            elif isinstance(event, Feedback):
                self._feedback(event.id, event.label, stream)
            else:
                self._counts["rejected"] += 1
        self._unstored.clear()
        for outcome in self._sifter.process(stream):
            if isinstance(outcome, Rejected):
                raise InputError(outcome.reason)
            if isinstance(outcome, Decision):
                row = self._rows[int(outcome.id) - 1]
                row.guess, row.confidence = self._spelled(outcome.label), outcome.confidence
                row.unsure = outcome.route == UNSURE

    def report(self) -> dict[str, Any] | None:
        """Ready for JSON; None if no message had a label."""
        labelled = [row for row in self._rows if row.truth is not None]
        if not labelled:
            return None
        store = self._sifter.store
        return {
            "messages": len(self._rows),
            "scored": len(labelled),
            "learned": self._baselines.counts.total(),
            "repeats": self._counts["repeats"],
            "rejected": self._counts["rejected"],
            "delay": self._delay,
            "label_every": self._label_every,
            **scores.summary(labelled),
            "regimes": store.records(REGIME_CHANGES),
            "retrainings": [
                {
                    "message": (store.execute(MESSAGE_AT, (each.seq,)).fetchone() or [0])[0],
                    **{name: getattr(each, name) for name in ("cause", "action", "result")},
                }
                for each in retrainings.latest(store, len(self._rows))
            ],
        }

    def _message(self, message: Message, stream: list[Event]) -> None:
        if (known := self._latest.get(message.id)) and (earlier := self._content(known)):
            if restates(message, earlier):  # its answer is known, so a second score would flatter
                repeat = is_same(message, earlier)
                self._counts["repeats"] += repeat
                if message.label and not (repeat and self._spelled(message.label) == known.truth):
                    self._feedback(message.id, message.label, stream)
                return
            if known.truth and speaks_of(earlier, message):  # that was early feedback
                self._early[message.id] = known.truth
                self._feedback(message.id, None, stream)
        early = self._early.pop(message.id, None)
        truth = self._spelled(message.label or early)
        row = Scored(len(self._rows) + 1, truth, self._baselines.majority, self._baselines.last)
        self._rows.append(row)
        if message.id:
            self._latest[message.id] = row
        sent = Message(str(row.number), message.text, message.attributes, message.ts)
        stream.append(self._unstored.setdefault(sent.id, sent))
        if message.label:
            if self._counts["labelled"] % self._label_every == 0:
                self._due.append(row)
            self._counts["labelled"] += 1
        if self._due and self._due[0].number + self._delay <= row.number:
            if (due := self._due.popleft()) is row:
                sent.label = row.learned = truth
                self._baselines.change(None, truth)
            self._teach(due, stream)
        if not message.label:
            self._teach(row, stream)

    def _content(self, row: Scored) -> Message | None:
        id_ = str(row.number)
        with suppress(NotFoundError):  # it has expired
            return self._unstored.get(id_) or entries.by_id(self._sifter.store, id_).message
        return None

    def _feedback(self, id_: str, label: str | None, stream: list[Event]) -> None:
        if row := self._latest.get(id_):
            row.truth = self._spelled(label)
            self._teach(row, stream)
        else:
            self._early[id_] = label

    def _teach(self, row: Scored, stream: list[Event]) -> None:
        if row.learned != row.truth:
            stream.append(Feedback(str(row.number), row.truth))
            self._baselines.change(row.learned, row.truth)
            row.learned = row.truth

    def _spelled(self, label: str | None) -> str | None:
        return label and self._spellings.setdefault(label.casefold(), label)
