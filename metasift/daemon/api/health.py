"""How the daemon is doing: probes, status and metrics."""

import asyncio
import contextlib
import time
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from typing import Any

import msgspec
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, Metric, ProcessCollector, generate_latest
from starlette.responses import Response

from metasift.daemon import metrics
from metasift.daemon.part import Part
from metasift.daemon.route import Call, RefusalError, Route
from metasift.daemon.worker import StoppingError, Worker
from metasift.engine.sifter import Sifter
from metasift.errors import StoreError

SCRAPE_PATIENCE = 2.0


class Fine(msgspec.Struct):
    status: str


class Health:
    def __init__(
        self, worker: Worker, parts: Sequence[Part], requests: metrics.RequestMetrics
    ) -> None:
        self._worker = worker
        self._parts = parts
        self._requests = requests
        self._sifter_metrics = metrics.SifterMetrics()
        self._sifter_families: list[Metric] = []
        self._process = ProcessCollector(registry=None)
        self._started_at = time.time()
        self._version = version("metasift")

    def routes(self) -> list[Route]:
        return [
            Route("GET", "/healthz", "public", "Whether the process is alive", self._alive, Fine),
            Route(
                *("GET", "/readyz", "public", "Whether it can do its work", self._ready, Fine),
                refusals={503: "Not ready, and why"},
            ),
            Route("GET", "/v1/status", "read", "Totals, efficiency and sources", self._status),
            Route(
                *("GET", "/metrics", "read", "Metrics for Prometheus", self._metrics, str),
                media_type="text/plain",
            ),
        ]

    def problems(self) -> list[str]:
        parts = [f"{part.name}: {found}" for part in self._parts if (found := part.problem())]
        return [self._worker.store_problem, *parts] if self._worker.store_problem else parts

    async def _alive(self, _: Call) -> Fine:
        return Fine("alive")

    async def _ready(self, _: Call) -> Fine:
        if problems := self.problems():
            raise RefusalError(503, "; ".join(problems))
        return Fine("ready")

    async def _status(self, call: Call) -> dict[str, Any]:
        return await call.run(Sifter.status) | {
            "version": self._version,
            "started_at": self._started_at,
            "problems": self.problems(),
            "queued": self._worker.queued,
            "parts": {part.name: found for part in self._parts if (found := part.status())},
        }

    async def _metrics(self, call: Call) -> Response:
        # A scrape matters most when the worker is held up, so it then shows the last figures.
        with contextlib.suppress(TimeoutError, StoreError, StoppingError):
            status = await asyncio.wait_for(call.run(Sifter.status), SCRAPE_PATIENCE)
            self._sifter_families = list(self._sifter_metrics.families(status))
        text = generate_latest(metrics.Families(self._families()))
        return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)

    def _families(self) -> Iterator[Metric]:
        worker = self._worker
        yield metrics.build_info()
        yield metrics.gauge("ready", "1 while /readyz answers 200", not self.problems())
        yield metrics.gauge("queued_events", "Events waiting for the worker", worker.queued)
        yield metrics.counter("batches", "Commits of submitted events", worker.batches)
        lags = {part.name: part.status().get("lag") for part in self._parts}
        yield metrics.gauge("lag_records", "Records not yet read from a source", lags, "source")
        yield from self._sifter_families
        yield from self._requests.collect()
        yield from self._process.collect()
        for part in self._parts:
            yield from part.collect()
