"""Builds candidates, and has them decide the same recent messages as the live classifier did."""

import math
from collections.abc import Sequence

import msgspec
import numpy as np

from metasift.config.settings import Settings
from metasift.engine import replay
from metasift.engine.classifier import Classifier
from metasift.engine.monitor import losses
from metasift.metanet.experts.statements import Statement
from metasift.storage import entries, snapshots
from metasift.storage.store import Store

REWEIGH, CONTEXT, RELEARN = ACTIONS = ("reweigh", "context", "relearn")  # cheapest first
BASE = "trial"  # the snapshot of the classifier as it stood when the trial began

REWEIGH_LABELS = 512
CONTEXT_LABELS = 4096
LEAST_GAIN = 0.01  # of the log-loss


class Trial(msgspec.Struct):
    """Candidates are made from what was known at `start`, and judged on what came until `end`."""

    start: int
    end: int
    actions: list[str]
    context: tuple[str, str] | None
    classes: list[str]
    statements: list[Statement]
    aliases: dict[str, str]


class Attempt(msgspec.Struct):
    action: str
    labels: int
    live_loss: float
    loss: float
    error: float
    won: bool


def run(store: Store, settings: Settings, trial: Trial) -> tuple[list[Attempt], Classifier | None]:
    """Try the actions in order until one wins."""
    attempts = []
    for action in trial.actions:
        candidate = _prepare(store, settings, trial, action)
        attempts.append(_contest(store, trial, action, candidate))
        if attempts[-1].won:
            return attempts, candidate
        del candidate  # two at once would double the memory
    return attempts, None


def blank(
    settings: Settings, classes: Sequence[str], statements: list[Statement], aliases: dict[str, str]
) -> Classifier:
    classifier = Classifier(settings, classes=classes)
    classifier.set_rules(statements, aliases)
    return classifier


def _prepare(store: Store, settings: Settings, trial: Trial, action: str) -> Classifier:
    if action == RELEARN:
        return blank(settings, trial.classes, trial.statements, trial.aliases)
    base = snapshots.load(store, BASE)
    assert base is not None
    candidate = Classifier(settings)
    candidate.restore(base.arrays)
    count = REWEIGH_LABELS if action == REWEIGH else CONTEXT_LABELS
    query = "SELECT seq, label FROM precedents WHERE label_seq <= ? ORDER BY label_seq DESC LIMIT ?"
    labels = dict(reversed(store.execute(query, (trial.start, count)).fetchall()))
    found = entries.by_seq(store, labels)
    if action == REWEIGH:
        traced = [seq for seq in labels if found[seq].trace]
        candidate.reweigh([found[seq].trace for seq in traced], [labels[seq] for seq in traced])
    else:
        assert trial.context is not None
        cases = [msgspec.structs.replace(found[seq].message, label=labels[seq]) for seq in labels]
        candidate.reset_context(*trial.context, cases)
    return candidate


def _contest(store: Store, trial: Trial, action: str, candidate: Classifier) -> Attempt:
    """The candidate decides each message before it learns that label, as the live one had to."""
    segments = replay.labelled(store, trial.start, trial.end)
    if action == RELEARN:
        segments = replay.precedents(store, trial.end)
    live: list[float] = []
    own: list[float] = []
    guesses: dict[int, str] = {}
    errors = 0
    for segment in segments:
        stored = [change.foresight for change in segment.changes]
        verdicts = segment.classify(candidate)
        for seq, p in zip(segment.entries.seqs.tolist(), verdicts.probabilities, strict=False):
            if seq > trial.start and len(p):
                guesses[seq] = verdicts.classes[p.argmax()]
        for change, foresight in zip(segment.changes, stored, strict=True):
            if change.entry.seq > trial.start and change.entry.decision and change.label:
                live.append(foresight or 0.0)
                own.append(change.foresight or 0.0)
                errors += guesses.get(change.entry.seq) != change.label
    if not live:
        return Attempt(action, 0, 0.0, 0.0, 0.0, won=False)
    before, after = losses(np.array(live)), losses(np.array(own))
    gain = before - after
    margin = max(2 * gain.std() / math.sqrt(len(gain)), LEAST_GAIN * before.mean())
    scores = float(before.mean()), float(after.mean()), errors / len(live)
    return Attempt(action, len(live), *scores, won=bool(gain.mean() > margin))
