"""A stretch of the journal that the model plays in one go."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import isnan

import numpy as np

from metasift.engine.classifier import Classifier
from metasift.engine.steps import Steps, Verdicts
from metasift.messages.batch import Messages
from metasift.messages.types import Decision
from metasift.metanet.tape import DECIDE, LEARN, UNLEARN
from metasift.storage.columns import Decisions, Entries
from metasift.storage.entries import Change, Entry

# Segments end at every multiple of this many label changes. Whatever adapts only there behaves
# the same wherever the batches of the input were cut.
CHECKPOINT = 128


@dataclass(slots=True)
class Segment:
    """Messages to decide and label changes to learn. Their `seq` says how they interleave."""

    entries: Entries
    changes: list[Change]
    # By row, the entries that exist one by one too: at least those that a change refers to.
    singles: dict[int, Entry]
    decisions: list[Decision] = field(default_factory=list)

    @classmethod
    def of(cls, entries: Sequence[Entry], changes: list[Change]) -> "Segment":
        return cls(Entries.of(entries), changes, dict(enumerate(entries)))

    @property
    def end(self) -> int:
        """The last position."""
        decided = int(self.entries.seqs[-1]) if len(self.entries) else 0
        return max(decided, self.changes[-1].seq) if self.changes else decided

    def taught_at_end(self, before: int) -> int:
        """How many labelled examples follow the last unlabelled message, if `before` did so far."""
        if not (taught := {change.entry.seq for change in self.changes if change.taught}):
            return 0 if len(self.entries) else before
        last = next((seq for seq in map(int, self.entries.seqs[::-1]) if seq not in taught), None)
        return before + len(taught) if last is None else sum(seq > last for seq in taught)

    def classify(self, classifier: Classifier) -> Verdicts:
        """Play the segment, and note traces, regimes and foresight on its records.

        The first rows of the verdicts are those of `entries`.
        """
        entries, count = self.entries, len(self.entries)
        steps, causes = self._steps()
        verdicts = classifier.run(steps)
        regimes = verdicts.regimes
        if causes:
            decided = np.equal(steps.ops, DECIDE)
            noted = zip(
                causes, regimes[~decided].tolist(), verdicts.foresight.tolist(), strict=True
            )
            for change, regime, foresight in noted:  # of a correction's two steps, the later counts
                change.regime = regime
                change.foresight = None if change.label is None or isnan(foresight) else foresight
            regimes = regimes[decided]
        entries.traces, entries.regimes = verdicts.traces[:count], regimes.tolist()
        for row, entry in self.singles.items():
            entry.trace, entry.regime = entries.traces[row], entries.regimes[row]
        return verdicts

    def note(self, decisions: Decisions) -> None:
        """Give the entries their decisions."""
        self.entries.decisions = decisions
        self.decisions = decisions.with_ids(self.entries.messages.ids)
        for row, entry in self.singles.items():
            entry.decision, entry.review = self.decisions[row], decisions.reviews[row]

    def _steps(self) -> tuple[Steps, list[Change]]:
        """The steps, and the change behind each one that unlearns or learns."""
        seqs, count = self.entries.seqs, len(self.entries)
        if not self.changes:
            ops = np.full(count, DECIDE, np.int8)
            return Steps(ops, np.arange(count), [], self.entries.messages, seqs), []
        rows = {entry.seq: row for row, entry in self.singles.items()}
        earlier: list[Entry] = []  # decided before this segment
        taught: list[tuple[Change, int, int, int, str]] = []
        for change in self.changes:
            entry = change.entry
            if (row := rows.get(entry.seq)) is None:
                row = rows[entry.seq] = count + len(earlier)
                earlier.append(entry)
            if change.previous is not None:
                taught.append((change, change.seq, row, UNLEARN, change.previous))
            if change.label is not None:
                taught.append((change, change.seq, row, LEARN, change.label))
        causes, positions, subjects, actions, labels = zip(*taught, strict=True)
        places = seqs.searchsorted(positions) + np.arange(len(taught))
        ops = np.full(count + len(taught), DECIDE, np.int8)
        ops[places] = actions
        by_step = (ops == DECIDE).cumsum() - 1
        by_step[places] = subjects
        keys, messages = seqs, self.entries.messages
        if earlier:
            keys, messages = np.concatenate((seqs, [entry.seq for entry in earlier])), messages[:]
            messages.extend(Messages.of(entry.message for entry in earlier))
        traces = {row: entry.trace for row, entry in enumerate(earlier, count) if entry.trace}
        return Steps(ops, by_step, list(labels), messages, keys, traces), list(causes)
