"""A stretch of the journal that the model plays in one go."""

from bisect import bisect
from dataclasses import dataclass, field

import numpy as np

from metasift.engine.classifier import Classifier
from metasift.engine.steps import Steps, Verdicts
from metasift.metanet.tape import DECIDE, LEARN, UNLEARN
from metasift.storage.entries import Change, Entry

# Segments end at every multiple of this many label changes. Whatever adapts only there behaves
# the same wherever the batches of the input were cut.
CHECKPOINT = 128


@dataclass(slots=True)
class Segment:
    """Messages to decide and label changes to learn. Their `seq` says how they interleave."""

    entries: list[Entry] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)

    def split_off(self, changes: int) -> "Segment":
        """Keep what leads up to that many changes, and return the rest."""
        if len(self.changes) <= changes:
            return Segment()
        cut = bisect(self.entries, self.changes[changes - 1].seq, key=lambda entry: entry.seq)
        rest = Segment(self.entries[cut:], self.changes[changes:])
        del self.entries[cut:], self.changes[changes:]
        return rest

    def taught_at_end(self, before: int) -> int:
        """How many labelled examples follow the last unlabelled message, if `before` did so far."""
        taught = {change.entry.seq for change in self.changes if change.taught}
        last = next((e.seq for e in reversed(self.entries) if e.seq not in taught), None)
        return before + len(taught) if last is None else sum(seq > last for seq in taught)

    def classify(self, classifier: Classifier) -> Verdicts:
        """Play the segment, and note traces, regimes and foresight on its records.

        The first rows of the verdicts are those of `entries`.
        """
        count = len(self.entries)
        keys = [entry.seq for entry in self.entries]
        messages = [entry.message for entry in self.entries]
        steps = Steps([DECIDE] * count, list(range(count)), [], messages, keys)
        if not self.changes:
            verdicts = classifier.run(steps)
            regimes = verdicts.regimes.tolist()
        else:
            positions = [*keys, *self._add_changes(steps)]
            order = np.argsort(positions, kind="stable")
            steps.ops = np.array(steps.ops)[order].tolist()
            steps.rows = np.array(steps.rows)[order].tolist()
            verdicts = classifier.run(steps)
            regimes = verdicts.regimes[np.argsort(order)].tolist()
            # A correction has two steps, and the later one counts.
            results = zip(regimes[count:], verdicts.foresight.tolist(), strict=True)
            by_position = dict(zip(positions[count:], results, strict=True))
            for change in self.changes:
                change.regime, foresight = by_position[change.seq]
                known = change.label is not None and foresight == foresight
                change.foresight = foresight if known else None
        for entry, trace, regime in zip(self.entries, verdicts.traces, regimes, strict=False):
            entry.trace = trace
            entry.regime = regime
        return verdicts

    def _add_changes(self, steps: Steps) -> list[int]:
        """Append the steps that unlearn and learn, and return the position of each."""
        rows = dict(zip(steps.keys, steps.rows, strict=True))
        positions = []
        for change in self.changes:
            entry = change.entry
            if entry.seq not in rows:
                rows[entry.seq] = len(steps.keys)
                if entry.trace:
                    steps.traces[len(steps.keys)] = entry.trace
                steps.keys.append(entry.seq)
                steps.messages.append(entry.message)
            for op, label in (UNLEARN, change.previous), (LEARN, change.label):
                if label is not None:
                    steps.ops.append(op)
                    steps.rows.append(rows[entry.seq])
                    steps.labels.append(label)
                    positions.append(change.seq)
        return positions
