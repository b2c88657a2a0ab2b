"""Takes a sample of the daemon's activity every few seconds, whether or not anyone is looking."""

import logging
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from metasift.daemon.api.intake import MESSAGES
from metasift.daemon.metrics import BUCKETS, RequestMetrics
from metasift.daemon.part import Part
from metasift.daemon.worker import Worker
from metasift.engine.sifter import Sifter
from metasift.errors import StoreError
from metasift.storage import history
from metasift.storage.history import FINEST, Sample

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Totals:
    decisions: int
    labels: int
    request_seconds: float
    requests: NDArray[np.float64]  # no slower than each of BUCKETS, and then all


class Recorder:
    def __init__(self, worker: Worker, sources: Sequence[Part], requests: RequestMetrics) -> None:
        self._worker, self._sources, self._requests = worker, sources, requests
        self._totals: Totals | None = None
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, name="history", daemon=True)

    def start(self) -> None:
        self._ask(time.time())  # queued ahead of the first message, which would otherwise not count
        self._thread.start()

    def stop(self) -> None:
        self._stop.set()
        self._thread.join()

    def _run(self) -> None:
        while not self._stop.is_set():
            began = time.time()
            self._stop.wait(FINEST - began % FINEST)
            self._take(began)
        self._take(time.time())

    def _take(self, began: float) -> None:
        try:
            lag = self._worker.queued + sum(part.status().get("lag") or 0 for part in self._sources)
            self._ask(began, lag).result()
        except StoreError:
            pass  # the worker has reported it, and the next sample holds these counts too
        except Exception:
            log.exception("the dashboard's history could not be recorded")

    def _ask(self, began: float, lag: int = 0) -> Future[None]:
        sample, asked = Sample(int(began), lag=lag), time.monotonic()
        return self._worker.call(lambda sifter: self._record(sifter, sample, asked))

    def _record(self, sifter: Sifter, sample: Sample, asked: float) -> None:
        sample.wait_seconds = time.monotonic() - asked
        sample.start = max(sample.start, int(time.time()) - FINEST)  # after a long wait
        status = sifter.status()
        now = Totals(status["decisions"], status["label_changes"], *self._timed())
        before = self._totals or now
        requests = now.requests - before.requests
        sample.decisions = now.decisions - before.decisions
        sample.labels = now.labels - before.labels
        sample.requests = int(requests[-1])
        sample.request_seconds = now.request_seconds - before.request_seconds
        sample.slow_seconds = percentile(requests, 0.99)
        sample.error, sample.delivered = (status["efficiency"][k] for k in ("error", "delivered"))
        sample.regime = status["regime"]["number"]
        if sample.decisions or sample.labels or sample.requests or sample.lag:
            history.add(sifter.store, sample)
        self._totals = now

    def _timed(self) -> tuple[float, NDArray[np.float64]]:
        """The seconds that requests with messages took, and their cumulative histogram."""
        own = [
            series
            for family in self._requests.collect()
            for series in family.samples
            if series.labels["operation"] == f"POST {MESSAGES}"
        ]
        counts = [series.value for series in own if series.name.endswith("_bucket")]
        seconds = sum(series.value for series in own if series.name.endswith("_sum"))
        return seconds, np.array(counts or [0.0] * (len(BUCKETS) + 1))


def percentile(cumulative: NDArray[np.float64], share: float) -> float:
    """Interpolated within its bucket, as Prometheus does; 0 without requests."""
    if not cumulative[-1]:
        return 0.0
    return float(np.interp(share * cumulative[-1], [0, *cumulative[:-1]], [0, *BUCKETS]))
