"""Feeds the synthetic support desk to the daemon, and tells what is happening."""

import itertools
import logging
import threading
from collections import deque

from metasift.daemon.demo.desk import CALM_TICKETS, in_incident, tickets, with_late_labels
from metasift.daemon.part import Part
from metasift.daemon.worker import BusyError, Worker
from metasift.engine.sifter import Sifter
from metasift.errors import StoreError
from metasift.messages.parse import Parser
from metasift.messages.types import Decision, Event, Message

log = logging.getLogger(__name__)

HEAD_START = CALM_TICKETS // 2  # fed at once, so that the first look finds a trained model
REPORT_EVERY = 250
STEP = 10  # messages submitted together


class Feeder(Part):
    name = "demo"

    def __init__(self, worker: Worker, rate: float, seed: int) -> None:
        self._worker = worker
        self._rate = rate
        self._seed = seed
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._feed, name="demo", daemon=True)
        self._story = Story()

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stop.set()
        self._thread.join()

    def status(self) -> dict[str, int]:
        return {"tickets": self._story.position, "lag": max(0, HEAD_START - self._story.position)}

    def _feed(self) -> None:
        stream, answers = itertools.tee(tickets(self._seed))
        parser = Parser(self._worker.settings)
        events: list[Event] = []
        for record in with_late_labels(stream, self._seed):
            events.append(parser.event(record))
            if sum(isinstance(event, Message) for event in events) < STEP:
                continue
            for decision in self._submit(events):
                self._story.note(decision.label == next(answers)["label"])
            events = []
            self._story.tell(self._worker)
            if self._stop.wait(STEP / self._rate if self._story.position >= HEAD_START else 0):
                return

    def _submit(self, events: list[Event]) -> list[Decision]:
        while not self._stop.is_set():
            try:
                outcomes = self._worker.submit(events).result()
                return [outcome for outcome in outcomes if isinstance(outcome, Decision)]
            except (BusyError, StoreError):
                self._stop.wait(1)
        return []


class Story:
    """Compares decisions with what the generator knows, and metasift does not."""

    def __init__(self) -> None:
        self.position = 0
        self._right: deque[bool] = deque(maxlen=REPORT_EVERY)
        self._regimes: list[int] = []  # in the order they were last in force

    def note(self, right: bool) -> None:
        self.position += 1
        self._right.append(right)

    def tell(self, worker: Worker) -> None:
        if self.position < HEAD_START:
            return
        if self.position % REPORT_EVERY == 0:
            share = sum(self._right) / len(self._right)
            bar = "#" * round(share * 40)
            log.info("%6d tickets  %-40s %3.0f%% right", self.position, bar, 100 * share)
        if (incident := in_incident(self.position)) != in_incident(self.position - STEP):
            begins = "an incident begins: payment, login and speed complaints are now urgent"
            log.info("%s (metasift is not told)", begins if incident else "the incident ends")
        if self.position % (5 * STEP) == 0:
            self._tell_regime(worker.call(Sifter.status).result()["regime"]["number"])

    def _tell_regime(self, regime: int) -> None:
        if self._regimes[-1:] == [regime]:
            return
        if regime in self._regimes:
            self._regimes.remove(regime)
            log.info("metasift recognises regime %d, and uses what it knew then", regime)
        elif self._regimes:
            log.info("metasift notices a change, and opens regime %d", regime)
        self._regimes.append(regime)
