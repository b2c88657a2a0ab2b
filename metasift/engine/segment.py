"""A stretch of the journal that the model plays in one go."""

from bisect import bisect
from dataclasses import dataclass, field
from math import isnan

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
        placed = self._insert_changes(steps)
        verdicts = classifier.run(steps)
        regimes = verdicts.regimes.tolist()
        # A correction has two steps, and the later one counts.
        for (place, change), foresight in zip(placed, verdicts.foresight.tolist(), strict=True):
            change.regime = regimes[place]
            change.foresight = None if change.label is None or isnan(foresight) else foresight
        for place, _ in reversed(placed):
            del regimes[place]
        for entry, trace, regime in zip(self.entries, verdicts.traces, regimes, strict=False):
            entry.trace = trace
            entry.regime = regime
        return verdicts

    def _insert_changes(self, steps: Steps) -> list[tuple[int, Change]]:
        """Put the steps that unlearn and learn among those that decide, and say where they went."""
        keys, count = steps.keys, len(steps.keys)
        earlier: dict[int, int] = {}  # the rows of messages that were decided before this segment
        placed: list[tuple[int, Change]] = []
        for change in self.changes:
            entry = change.entry
            row = bisect(keys, entry.seq, hi=count) - 1
            if row < 0 or keys[row] != entry.seq:
                row = earlier.setdefault(entry.seq, len(keys))
            if row == len(keys):
                keys.append(entry.seq)
                steps.messages.append(entry.message)
                if entry.trace:
                    steps.traces[row] = entry.trace
            for op, label in (UNLEARN, change.previous), (LEARN, change.label):
                if label is not None:
                    place = bisect(keys, change.seq, hi=count) + len(placed)
                    steps.ops.insert(place, op)
                    steps.rows.insert(place, row)
                    steps.labels.append(label)
                    placed.append((place, change))
        return placed
