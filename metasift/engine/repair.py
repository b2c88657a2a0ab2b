"""Retraining, from the drop that starts a trial to the candidate that takes over.

Where a trial stands is kept in the store alone, so it carries on after a restart.
"""

import logging
import time
from collections import Counter

from metasift.engine import control, replay, trial
from metasift.engine.background import BackgroundTrial
from metasift.engine.classifier import Classifier
from metasift.engine.drops import is_worth_repair
from metasift.engine.keeper import Keeper
from metasift.engine.monitor import Context
from metasift.engine.trial import ACTIONS, BASE, CONTEXT, RELEARN, Attempt, Trial
from metasift.errors import InputError
from metasift.storage import retrainings, snapshots
from metasift.storage.retrainings import Retraining
from metasift.storage.store import Store

log = logging.getLogger(__name__)

PREVIOUS = "previous"  # the snapshot of the classifier that the last winner replaced
TRIAL_LABELS = 200  # a trial ends when this many of its decisions have labels
LEAST_LABELS = 20
LABELLED_SINCE = (
    "SELECT count(*) FROM precedents WHERE label_seq > ?1 AND seq > ?1 AND route NOT NULL"
)


class Repair:
    def __init__(self, store: Store, keeper: Keeper, background: bool) -> None:
        self._store, self._keeper = store, keeper
        self._background = background and store.path is not None
        self._running: BackgroundTrial | None = None

    def checkpoint(self) -> None:
        """Look for a drop or, if there is no background to do it in, end a trial that is ready."""
        pipeline = self._keeper.pipeline
        last = retrainings.latest(self._store, 1)
        if last and last[0].result == "pending":
            if not self._background:
                self.advance()
            return
        drop = pipeline.settings.retrain and pipeline.drops.find(pipeline.monitor)
        if not drop or not is_worth_repair(drop, pipeline.monitor):
            return
        history = retrainings.latest(self._store)
        if not control.is_resting(history, pipeline.changes):
            context = drop.context or self._worst_context()
            state = control.situation(pipeline, drop)
            actions = control.plan(history, state, context is not None)
            self._open(pipeline.position, str(drop), actions, context, state)

    def request(self, action: str, context: Context | None) -> Retraining:
        """An operator's trial. Relearning is judged on past labels, the rest on coming ones."""
        if action not in ACTIONS:
            raise InputError(f"the action must be one of {', '.join(ACTIONS)}, not {action!r}")
        pipeline = self._keeper.pipeline
        seqs = sorted(pipeline.monitor.window()["seq"].tolist())
        if len(seqs) < LEAST_LABELS:
            raise InputError(f"it takes {LEAST_LABELS} labelled decisions to judge a retraining")
        if action == CONTEXT and not (context := context or self._worst_context()):
            if pipeline.classifier.context_names():
                raise InputError("no context has had errors lately; name the one to re-estimate")
            raise InputError("no attribute acts as context, so there is none to re-estimate")
        if context and context[0].casefold() not in pipeline.classifier.context_names():
            raise InputError(f"the attribute {context[0]!r} does not act as context")
        self.cancel()
        start = pipeline.position
        if action == RELEARN:
            start = seqs[-min(TRIAL_LABELS, len(seqs) // 2)] - 1
        self._open(start, "an operator asked", [action], context, control.situation(pipeline, None))
        self.advance()
        return retrainings.latest(self._store, 1)[0]

    def advance(self) -> None:
        """Run the pending trial if it is ready, or collect it if it has run."""
        if not (pending := self._pending()):
            return
        pipeline = self._keeper.pipeline
        if self._running:
            if result := self._running.result():
                end, self._running = self._running.trial.end, None
                self._conclude(pending, end, *result)
            return
        first = pending[0]
        at_once = first.state_before["cause"] == "operator" and first.action == RELEARN
        (labelled,) = self._store.execute(LABELLED_SINCE, (first.seq,)).fetchone()
        if not at_once and labelled < TRIAL_LABELS:
            return
        context = next((r.context for r in pending if r.context), None)
        known = list(pipeline.classifier.classes), pipeline.statements, pipeline.aliases
        spec = Trial(first.seq, pipeline.position, [r.action for r in pending], context, *known)
        if self._background:
            self._running = BackgroundTrial(self._store, pipeline.settings, spec)
            return
        try:
            self._conclude(pending, spec.end, *trial.run(self._store, pipeline.settings, spec))
        except snapshots.DamagedSnapshotError:
            self.cancel()

    def rollback(self) -> Retraining:
        """Bring back the classifier that the last winner replaced, with the labels since."""
        previous = snapshots.load(self._store, PREVIOUS)
        adopted = [r for r in retrainings.latest(self._store) if r.result == "adopted"]
        if previous is None or not adopted:
            raise InputError("there is no retraining to roll back")
        self.cancel()
        classifier = Classifier(self._keeper.pipeline.settings)
        classifier.restore(previous.arrays)
        self._install(classifier, previous.seq)
        snapshots.drop(self._store, PREVIOUS)
        undone = adopted[-1]
        undone.result, undone.outcome = "rolled back", -abs(undone.outcome or 0.0)
        retrainings.save(self._store, undone)
        return undone

    def cancel(self) -> None:
        self.stop()
        self._store.execute("UPDATE retrainings SET result = 'cancelled' WHERE result = 'pending'")
        snapshots.drop(self._store, BASE)

    def start_afresh(self) -> None:
        """Give up the trial and the rollback, whose classifiers are of no more use."""
        self.cancel()
        snapshots.drop(self._store, PREVIOUS)

    def stop(self) -> None:
        """End the background process. Its trial stays pending."""
        if self._running:
            self._running.cancel()
            self._running = None

    def _pending(self) -> list[Retraining]:
        return [r for r in retrainings.latest(self._store, len(ACTIONS)) if r.result == "pending"]

    def _worst_context(self) -> Context | None:
        monitor = self._keeper.pipeline.monitor
        recent = monitor.window()[-TRIAL_LABELS:]
        errors = Counter(code for code in recent["context0"][recent["wrong"]].tolist() if code)
        return monitor.contexts[errors.most_common(1)[0][0]] if errors else None

    def _open(
        self,
        start: int,
        cause: str,
        actions: list[str],
        context: Context | None,
        state: dict[str, object],
    ) -> None:
        log.info("%s; trying: %s", cause, ", ".join(actions) or "nothing, as nothing helped before")
        for action in actions or ["none"]:
            where = context if action == CONTEXT else None
            result = "pending" if actions else "skipped"
            row = Retraining(None, start, time.time(), cause, action, where, result)
            row.state_before = state
            retrainings.save(self._store, row)
        if set(actions) - {RELEARN}:
            snapshots.save(self._store, BASE, start, self._keeper.pipeline.classifier.state())

    def _conclude(
        self,
        pending: list[Retraining],
        end: int,
        attempts: list[Attempt],
        winner: Classifier | None,
    ) -> None:
        pipeline = self._keeper.pipeline
        for row, attempt in zip(pending, attempts, strict=False):
            row.result = "adopted" if attempt.won else "discarded"
            row.live_loss, row.candidate_loss = attempt.live_loss, attempt.loss
            row.state_after = {"error": attempt.error, "labels": pipeline.changes}
            row.outcome = control.outcome(attempt)
            retrainings.save(self._store, row)
            scores = attempt.loss, attempt.live_loss
            log.info("%s %s: log-loss %.3f against %.3f", row.action, row.result, *scores)
        if winner:
            self._store.execute("DELETE FROM retrainings WHERE result = 'pending'")
        self.cancel()
        if winner:
            snapshots.save(self._store, PREVIOUS, pipeline.position, pipeline.classifier.state())
            self._install(winner, end)

    def _install(self, classifier: Classifier, position: int) -> None:
        pipeline = self._keeper.to_change()
        for segment in replay.labelled(self._store, position, pipeline.position):
            segment.classify(classifier)
        pipeline.adopt(classifier)
        self._keeper.save()
