"""Keeps the model in step with the store: loading, snapshots, and recovery from a failed write."""

import logging
import time
from concurrent.futures import Future, ThreadPoolExecutor

from metasift.config.settings import Settings
from metasift.engine import replay, upgrade
from metasift.engine.pipeline import Pipeline
from metasift.engine.regulator import Policy
from metasift.errors import StoreError
from metasift.metanet.experts.statements import Statement
from metasift.storage import snapshots
from metasift.storage.journal import last_position
from metasift.storage.store import Store

log = logging.getLogger(__name__)

LIVE = "live"
# A restart repeats the work done since the last snapshot, so this bounds how long it takes.
UNSAVED_SECONDS = 3.0
OVERHEAD_EVENTS = 15  # a batch's fixed cost, in events


class Keeper:
    def __init__(
        self, store: Store, settings: Settings, live: bool, rules: list[Statement]
    ) -> None:
        self._store, self._settings, self._live, self._rules = store, settings, live, rules
        self._pipeline: Pipeline | None = None
        self.changed = False
        self._regimes_kept: set[int] | None = None
        self.saved = 0  # the position of the last snapshot
        self._unsaved_seconds = 0.0
        self._saving_seconds = 0.0
        self._packing: tuple[int, Future[bytes]] | None = None  # its position, and its bytes

    @property
    def pipeline(self) -> Pipeline:
        """The model as the journal has it."""
        if self._pipeline is None:
            with self._store.transaction():
                self._pipeline = self._load()
        return self._pipeline

    def upgraded(self) -> set[int] | None:
        """If loading had to learn the model anew, the regimes whose numbers mean what they did."""
        return self._regimes_kept if self.pipeline else None

    def to_change(self) -> Pipeline:
        """The model, for a change that must be undone if the transaction fails."""
        self.changed = True
        return self.pipeline

    @property
    def unsaved(self) -> bool:
        return self._pipeline is not None and self._pipeline.position > self.saved

    def discard(self) -> None:
        """The model has run ahead of the store, and is loaded again when it is next needed."""
        self._pipeline = self._packing = None

    def save(self) -> None:
        """Call inside the transaction of any change that playing the journal would not repeat."""
        started, pipeline = time.thread_time(), self.to_change()
        self._packing = None  # it holds the model from before the change
        snapshots.save(self._store, LIVE, pipeline.position, pipeline.state())
        self.saved, self._unsaved_seconds = pipeline.position, 0.0
        self._saving_seconds = time.thread_time() - started

    def note_work(self, seconds: float, events: int) -> None:
        """A small batch spends most of its time on overhead, which a replay does not repeat."""
        self._unsaved_seconds += seconds * events / (events + OVERHEAD_EVENTS)

    def save_if_due(self, closing: bool = False) -> None:
        """A snapshot only shortens the next start, so failing to write one stops nothing."""
        due = self._unsaved_seconds > max(UNSAVED_SECONDS, 10 * self._saving_seconds)
        if not (self.unsaved and self._store.path):
            return
        saved = self.saved
        try:
            if self._live and not closing:
                self._save_aside(due)
            elif due or closing:
                with self._store.transaction():
                    self.save()
        except StoreError as error:
            self.saved, self._unsaved_seconds = saved, 0.0
            log.warning("no snapshot was written: %s", error)

    def _save_aside(self, due: bool) -> None:
        """Compress a copy in a thread while decisions go on, and write it at a later call."""
        started = time.thread_time()
        if self._packing is None and due:
            copy = {name: array.copy() for name, array in self.pipeline.state().items()}
            thread = ThreadPoolExecutor(1, "snapshot")
            self._packing = self.pipeline.position, thread.submit(snapshots.pack, copy)
            thread.shutdown(wait=False)
            self._unsaved_seconds, self._saving_seconds = 0.0, time.thread_time() - started
        elif self._packing and self._packing[1].done():
            (position, packed), self._packing = self._packing, None
            with self._store.transaction():
                snapshots.save_packed(self._store, LIVE, position, packed.result())
            self.saved = position
            self._saving_seconds += time.thread_time() - started

    def _load(self) -> Pipeline:
        pipeline = Pipeline(self._settings, self._live)
        try:
            snapshot = snapshots.load(self._store, LIVE)
            if snapshot and not pipeline.restore(snapshot.arrays):
                self._regimes_kept = upgrade.relearn(self._store, pipeline, snapshot.arrays)
            del snapshot
        except snapshots.DamagedSnapshotError as error:
            log.warning("%s; building the model again from the journal", error)
            pipeline.set_rules(self._rules)
            pipeline.follow(Policy.of(self._settings, self._live))
        started, self.saved = time.thread_time(), pipeline.position
        for segment in replay.everything(self._store, pipeline.position, pipeline.changes):
            pipeline.play(segment)
        pipeline.position = last_position(self._store)
        self._unsaved_seconds = time.thread_time() - started
        return pipeline
