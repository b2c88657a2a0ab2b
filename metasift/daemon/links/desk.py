"""The thread that stores visits and learns them. Requests that wait together share a commit."""

import logging
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future

from metasift.daemon.links.learner import Learner
from metasift.daemon.worker import BusyError, StoppingError, Worker
from metasift.errors import MetasiftError
from metasift.links.stored import Stored, store_visits
from metasift.links.visit import Visit
from metasift.messages.types import Rejected
from metasift.storage.visits import last_position

log = logging.getLogger(__name__)

MAINTAIN_SECONDS = 5.0

Submission = tuple[Sequence[Visit | Rejected], Future[list[Stored]]]


class VisitDesk:
    def __init__(self, worker: Worker) -> None:
        self.learner = Learner(worker)
        self.loading = True
        self._settings = worker.settings
        self._waiting: list[Submission] = []
        self._queued = 0
        self._lock = threading.Lock()
        self._woken = threading.Event()
        self._stopping = False
        self._failure = ""
        self._thread = threading.Thread(target=self._run, name="links", daemon=True)

    def start(self) -> None:
        self._woken.set()
        self._thread.start()

    def stop(self) -> None:
        with self._lock:
            self._stopping = True
        self._woken.set()
        self._thread.join()

    def wake(self) -> None:
        """Visits have been stored by someone else."""
        self._woken.set()

    def submit(self, visits: Sequence[Visit | Rejected]) -> Future[list[Stored]]:
        """One outcome for each, once committed and learned. Raises BusyError if too many wait."""
        future: Future[list[Stored]] = Future()
        with self._lock:
            if self._stopping:
                raise StoppingError("the daemon is shutting down")
            if self._queued and self._queued + len(visits) > self._settings.http.queue:
                raise BusyError(f"the queue is full: {self._queued:,} visits are waiting")
            self._queued += len(visits)
            self._waiting.append((visits, future))
        self._woken.set()
        return future

    def _run(self) -> None:
        due, last = 0.0, False
        while not last:
            self._woken.wait(MAINTAIN_SECONDS)
            self._woken.clear()
            with self._lock:
                taken, self._waiting, self._queued, last = self._waiting, [], 0, self._stopping
            try:
                self._serve([each for each in taken if each[1].set_running_or_notify_cancel()])
                if last:
                    self.learner.save()
                elif time.monotonic() >= due:
                    due = time.monotonic() + MAINTAIN_SECONDS
                    self.learner.maintain()
                self._failure = ""
            except Exception as error:
                if repr(error) != self._failure:
                    log.error("links: %s", error, exc_info=not isinstance(error, MetasiftError))
                self._failure = repr(error)

    def _serve(self, taken: list[Submission]) -> None:
        now, outcomes = time.time(), []
        try:
            if taken:
                outcomes = self.learner.in_store(
                    lambda store: [store_visits(store, visits, now) for visits, _ in taken]
                )
        except Exception as error:
            for _, future in taken:
                future.set_exception(error)
            raise
        try:
            self._learn()
        finally:  # they are stored, whatever happens to the model
            for (_, future), outcome in zip(taken, outcomes, strict=True):
                future.set_result(outcome)

    def _learn(self) -> None:
        expected = self._settings.links.origins or self._settings.kafka.visits_topic
        if expected and self.learner.navigator is None:
            self.learner.load()
        goal = self.learner.in_store(last_position)
        while self.learner.position < goal and self.learner.catch_up() and not self._stopping:
            pass
        self.loading = False
