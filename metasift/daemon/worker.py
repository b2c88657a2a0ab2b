"""The one thread that owns the Sifter. Everything else queues work to it."""

import logging
import threading
import time
from collections import deque
from collections.abc import Awaitable, Callable, Collection
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any, Self, TypeVar

from metasift.config.settings import Settings
from metasift.daemon.replies import LoopReply, Replies
from metasift.engine.sifter import Sifter
from metasift.errors import MetasiftError, StoreError
from metasift.messages.batch import Batch
from metasift.messages.types import Event, Outcome

T = TypeVar("T")
log = logging.getLogger(__name__)

BATCH_EVENTS = 4096  # waiting submissions are joined up to this size
MAINTAIN_SECONDS = 1.0


class BusyError(MetasiftError):
    """The queue is full. Nothing was taken, so the caller may try again."""


class StoppingError(MetasiftError):
    """The daemon is shutting down and takes no new work."""


@dataclass(slots=True)
class Job:
    """Events to process, or else a function to call."""

    future: Future[Any] | LoopReply
    events: Collection[Event] = ()
    function: Callable[[Sifter], Any] | None = None


class Worker:
    """Runs jobs in order of arrival. Submissions that wait together share a batch and a commit.

    Entering it opens the store at `settings.state`; leaving it finishes the queue and closes it.
    """

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.queued = 0  # events that wait
        self.batches = 0
        self.store_problem: str | None = None  # why the last write failed, until one succeeds
        self._jobs: deque[Job] = deque()
        self._changed = threading.Condition(threading.Lock())
        self._replies = Replies()
        self._stopping = False
        self._opened: Future[None] = Future()
        self._closed: Future[None] = Future()
        self._maintenance_failure = ""

    def __enter__(self) -> Self:
        threading.Thread(target=self._run, name="worker", daemon=True).start()
        self._opened.result()
        return self

    def __exit__(self, *_: object) -> None:
        with self._changed:
            self._stopping = True
            self._changed.notify()
        self._closed.result()

    def submit(self, events: Collection[Event]) -> Future[list[Outcome]]:
        """One outcome for each event, once committed. Raises BusyError when the queue is full."""
        future: Future[list[Outcome]] = Future()
        self._enqueue(Job(future, events))
        return future

    def submit_from_loop(self, events: Collection[Event]) -> Awaitable[list[Outcome]]:
        """`submit`, for the HTTP server's event loop."""
        reply = LoopReply(self._replies)
        self._enqueue(Job(reply, events))
        return reply.future

    def call(self, function: Callable[[Sifter], T]) -> Future[T]:
        """Run `function` between two batches. It is never refused for a full queue."""
        future: Future[T] = Future()
        self._enqueue(Job(future, function=function))
        return future

    def _enqueue(self, job: Job) -> None:
        size = len(job.events)
        with self._changed:
            if self._stopping:
                raise StoppingError("the daemon is shutting down")
            # An empty queue takes any size, or a large submission could never enter.
            if size and self.queued and self.queued + size > self.settings.http.queue:
                raise BusyError(f"the queue is full: {self.queued:,} events are waiting")
            self.queued += size
            self._jobs.append(job)
            self._changed.notify()

    def _run(self) -> None:
        try:
            with Sifter(self.settings.state, self.settings, live=True) as sifter:
                self._opened.set_result(None)
                self._serve(sifter)
        except BaseException as error:
            (self._closed if self._opened.done() else self._opened).set_exception(error)
        else:
            self._closed.set_result(None)

    def _serve(self, sifter: Sifter) -> None:
        due = time.monotonic() + MAINTAIN_SECONDS
        while not self._stopping or self._jobs:
            if jobs := self._take(due - time.monotonic()):
                self._perform(sifter, jobs)
            if time.monotonic() >= due:
                self._maintain(sifter)
                due = time.monotonic() + MAINTAIN_SECONDS

    def _take(self, timeout: float) -> list[Job]:
        """The next call, or the submissions at the front of the queue, less cancelled ones."""
        with self._changed:
            if not self._changed.wait_for(lambda: self._jobs or self._stopping, timeout):
                return []
            jobs: list[Job] = []
            size = 0
            while self._jobs and size < BATCH_EVENTS:
                if jobs and (jobs[0].function or self._jobs[0].function):
                    break
                jobs.append(self._jobs.popleft())
                size += len(jobs[-1].events)
            self.queued -= size
        return [job for job in jobs if job.future.set_running_or_notify_cancel()]

    def _perform(self, sifter: Sifter, jobs: list[Job]) -> None:
        try:
            function = jobs[0].function
            results = [function(sifter)] if function else self._process(sifter, jobs)
        except Exception as error:
            if isinstance(error, StoreError):
                self._note_store(str(error))
            elif len(jobs) > 1:
                # The batch rolled back. One sender's fault must not fail the others.
                for job in jobs:
                    self._perform(sifter, [job])
                return
            for job in jobs:
                job.future.set_exception(error)
        else:
            for job, result in zip(jobs, results, strict=True):
                job.future.set_result(result)

    def _process(self, sifter: Sifter, jobs: list[Job]) -> list[list[Outcome]]:
        outcomes = sifter.process(Batch.joined([job.events for job in jobs]), "daemon")
        self.batches += 1
        shares, start = [], 0
        for job in jobs:
            shares.append(outcomes[start : (start := start + len(job.events))])
        return shares

    def _maintain(self, sifter: Sifter) -> None:
        try:
            if self.store_problem:
                sifter.store.probe()  # an unready daemon gets no traffic that would tell
                self._note_store(None)
            sifter.maintain()
            self._maintenance_failure = ""
        except StoreError as error:
            self._note_store(str(error))
        except Exception as error:
            if repr(error) != self._maintenance_failure:
                expected = isinstance(error, MetasiftError)
                log.error("maintenance failed: %s", error, exc_info=not expected)
            self._maintenance_failure = repr(error)

    def _note_store(self, problem: str | None) -> None:
        if problem and not self.store_problem:
            log.error("writes are refused: %s", problem)
        elif self.store_problem and not problem:
            log.info("the store takes writes again")
        self.store_problem = problem
