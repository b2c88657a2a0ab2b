"""Kafka as a part of the daemon: it connects, works, and after any failure waits and reconnects."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from kafka.errors import KafkaError
from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily

from metasift.daemon.kafka.clients import PATIENCE_SECONDS, Clients
from metasift.daemon.kafka.desk import Desk, Handler
from metasift.daemon.kafka.session import Session
from metasift.daemon.part import Part
from metasift.daemon.worker import Worker
from metasift.errors import MetasiftError

log = logging.getLogger(__name__)

CHECK_SECONDS = 1.0
FIRST_PAUSE, LONGEST_PAUSE = 0.25, 5.0
STEADY_SECONDS = 30  # a failure after this long is a new one, and is retried promptly
# A turn has a fixed cost, so a trickle of records is gathered for this long.
TURN_SECONDS, TRICKLE = 0.02, 100

COUNTERS = {
    "records": "Records read from any topic.",
    "tombstones": "Records without a value, which are passed over.",
    "expired": "Records that the broker deleted before they were read.",
    "decisions": "Decisions that the broker acknowledged, repeats included.",
    "precedents": "Labels published for the other replicas.",
    "adopted": "Decisions that gave way to one made earlier by another replica.",
    "failures": "Times that the connection was given up and made again.",
}


class KafkaPart(Part):
    """`extra` names further topics that the group shares, each with a handler for its values."""

    name = "kafka"

    def __init__(self, worker: Worker, extra: Mapping[str, Handler] | None = None) -> None:
        self._worker, self._extra = worker, extra or {}
        self._problem: str | None = "connecting"
        self._lags: dict[tuple[str, int], int] = {}
        self._counts = Counter(dict.fromkeys(COUNTERS, 0))
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="kafka", daemon=True)

    def start(self) -> None:
        self._clients = Clients(self._worker.settings.kafka)
        self._desk = self._worker.call(lambda sifter: Desk(sifter, self._extra)).result()
        self._thread.start()

    def stop(self) -> None:
        """What a silent broker has not acknowledged by then stays in the outbox."""
        self._stopping.set()
        if self._thread.is_alive():
            self._thread.join(PATIENCE_SECONDS)

    def problem(self) -> str | None:
        return self._problem

    def status(self) -> dict[str, Any]:
        lags = self._lags
        partitions = {f"{topic}:{number}": lag for (topic, number), lag in sorted(lags.items())}
        return {"lag": sum(lags.values()), "partitions": partitions, **self._counts}

    def collect(self) -> Iterator[Metric]:
        up = float(self._problem is None)
        yield GaugeMetricFamily("metasift_kafka_up", "1 while Kafka is being read.", up)
        help_ = "Unread records in each partition that this replica reads."
        family = GaugeMetricFamily("metasift_kafka_lag", help_, labels=["topic", "partition"])
        for (topic, number), lag in self._lags.items():
            family.add_metric([topic, str(number)], lag)
        yield family
        for name, help_ in COUNTERS.items():
            yield CounterMetricFamily(f"metasift_kafka_{name}", help_, self._counts[name])

    def _run(self) -> None:
        # After any error the clients' state is unknown, so all of them are made afresh.
        pause = FIRST_PAUSE
        while not self._stopping.is_set():
            began = time.monotonic()
            try:
                self._work(Session(self._clients, self._worker, self._desk, self._counts))
            except Exception as error:
                self._note(error)
            if time.monotonic() - began > STEADY_SECONDS:
                pause = FIRST_PAUSE
            self._clients.close()
            self._stopping.wait(pause)
            pause = min(2 * pause, LONGEST_PAUSE)

    def _work(self, session: Session) -> None:
        check_due = 0.0
        while not self._stopping.is_set():
            began = time.monotonic()
            if began >= check_due:
                session.topics.check()
                self._lags = session.lags()
                check_due = began + CHECK_SECONDS
            count = session.turn()
            self._problem = session.waiting_for()
            if 0 < count < TRICKLE:
                self._stopping.wait(began + TURN_SECONDS - time.monotonic())
        session.leave()

    def _note(self, error: Exception) -> None:
        problem = str(error) or type(error).__name__
        if problem != self._problem and not self._stopping.is_set():
            expected = isinstance(error, MetasiftError | KafkaError | OSError)
            log.error("Kafka: %s; trying again", problem, exc_info=None if expected else error)
        self._problem = problem
        self._counts["failures"] += 1
