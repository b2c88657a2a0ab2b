"""Keeps a Navigator in step with the stored visits: loading, replay, snapshots and retention."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, TypeVar

from metasift.daemon.worker import Worker
from metasift.engine.sifter import Sifter
from metasift.links.stored import CHUNK, as_visit, pseudonymous
from metasift.links.visit import Link, Visit
from metasift.storage import snapshots, visits
from metasift.storage.store import Store

if TYPE_CHECKING:
    from metasift.links.navigator import Navigator

T = TypeVar("T")
log = logging.getLogger(__name__)

SNAPSHOT = "links"
UNSAVED_VISITS = 200_000  # a restart repeats at most so many
LOCKED_VISITS = 32  # learned at a time, while suggestions wait


class Learner:
    """It learns only what has been committed, so a failed write never has to be undone.

    One thread, which is not the worker's, calls everything but `suggest`.
    """

    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        self._lock = threading.Lock()
        self._saved = 0
        self.position = 0
        self.navigator: Navigator | None = None  # a daemon that gets no visits never makes one

    def in_store(self, function: Callable[[Store], T]) -> T:
        """Run `function` in a transaction on the worker's thread, and wait for the commit."""

        def run(sifter: Sifter) -> T:
            with sifter.store.transaction():
                return function(sifter.store)

        return self._worker.call(run).result()

    def suggest(self, visit: Visit, candidates: Sequence[str] | None) -> list[Link]:
        if self.navigator is None:
            return [Link(page, 0.0) for page in dict.fromkeys(candidates or ())]
        with self._lock:
            return self.navigator.suggest(pseudonymous(visit), candidates)

    def as_known(self, page: str) -> str:
        return self.navigator.as_known(page) if self.navigator else page

    def load(self) -> "Navigator":
        from metasift.links.navigator import Navigator

        navigator = Navigator(self._worker.settings.links)
        try:
            snapshot = self.in_store(lambda store: snapshots.load(store, SNAPSHOT))
        except snapshots.DamagedSnapshotError as error:
            log.warning("%s; learning the stored visits again", error)
            snapshot = None
        if snapshot and navigator.restore(snapshot.arrays):
            self.position = self._saved = snapshot.seq
        elif snapshot:
            log.warning("links.pages or links.sessions changed; learning the stored visits again")
        navigator.learn([])  # both kernels are compiled before anyone waits for the lock
        navigator.suggest(Visit("", ""))
        self.navigator = navigator
        return navigator

    def catch_up(self) -> bool:
        """Learn some of the visits after `position`. Returns whether there were any."""
        navigator = self.navigator or self.load()
        last, rows = self.in_store(lambda store: visits.after(store, self.position, CHUNK))
        for start in range(0, len(rows), LOCKED_VISITS):
            batch = list(map(as_visit, rows[start : start + LOCKED_VISITS]))
            with self._lock:
                navigator.learn(batch)
        self.position = last
        return bool(rows)

    def maintain(self) -> None:
        """Visits expire only once a snapshot holds what they taught."""
        if self.navigator is None:
            return
        settings = self._worker.settings
        before, most = time.time() - settings.retention.days * 86_400, settings.links.stored_visits
        if self.position - self._saved > UNSAVED_VISITS:
            self.save()
        while through := min(
            self.position, self.in_store(lambda s: visits.expired(s, before, most))
        ):
            if through > self._saved:
                self.save()
            self.in_store(lambda store: visits.sweep(store, through))
            if through == self.position:
                break

    def save(self) -> None:
        if self.navigator and self.position > self._saved:
            packed = snapshots.pack(self.navigator.state())
            self.in_store(lambda s: snapshots.save_packed(s, SNAPSHOT, self.position, packed))
            self._saved = self.position
