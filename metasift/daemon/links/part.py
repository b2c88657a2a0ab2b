"""Links as a part of the service."""

import time
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, get_args

from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily

from metasift.daemon.links.api import LinksApi
from metasift.daemon.links.browser import BrowserApi
from metasift.daemon.links.desk import VisitDesk
from metasift.daemon.part import Part
from metasift.daemon.route import Route
from metasift.daemon.worker import Worker
from metasift.engine.sifter import Sifter
from metasift.links.parse import VisitParser
from metasift.links.stored import store_visits
from metasift.links.visit import LeftOut
from metasift.messages.types import Rejected

OUTCOMES = ("stored", "duplicate", "rejected", *get_args(LeftOut))


class LinksPart(Part):
    name = "links"

    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        self._desk = VisitDesk(worker)
        # One counter and one parser for each thread that takes visits.
        self._from_http: Counter[str] = Counter()
        self._from_kafka: Counter[str] = Counter()
        self._parser = VisitParser(worker.settings, live=True)

    def routes(self) -> Sequence[Route]:
        settings = self._worker.settings
        api = LinksApi(self._desk, settings, self._from_http)
        return api.routes() + (BrowserApi(api, settings).routes() if settings.links.origins else [])

    def start(self) -> None:
        self._desk.start()

    def stop(self) -> None:
        self._desk.stop()

    def problem(self) -> str | None:
        return "loading the links model" if self._desk.loading else None

    def take_records(self, sifter: Sifter, records: list[tuple[bytes | None, str]]) -> None:
        """Store Kafka's values, JSON or access log lines, in the transaction of their offsets."""
        parsed = [
            self._parser.parse(_record(sifter, value), f"visit:{origin}")
            for value, origin in records
            if value
        ]
        kept = [each for each in parsed if not isinstance(each, str)]
        outcomes = store_visits(sifter.store, kept, time.time())
        self._from_kafka.update(each for each in parsed if isinstance(each, str))
        self._from_kafka.update("rejected" if isinstance(o, Rejected) else o for o in outcomes)
        self._desk.wake()  # its query waits behind this transaction

    def status(self) -> dict[str, Any]:
        navigator = self._desk.learner.navigator
        visits, pages = (navigator.visits, navigator.pages) if navigator else (0, 0)
        return {"visits": visits, "pages": pages}

    def collect(self) -> Iterable[Metric]:
        visits = CounterMetricFamily("metasift_links_visits", "By outcome.", labels=["outcome"])
        for outcome in OUTCOMES:
            visits.add_metric([outcome], self._from_http[outcome] + self._from_kafka[outcome])
        yield visits
        rankings = self._from_http["suggested"]
        yield CounterMetricFamily("metasift_links_rankings", "Lists of links given.", rankings)
        yield GaugeMetricFamily("metasift_links_pages", "Pages in memory.", self.status()["pages"])


def _record(sifter: Sifter, value: bytes) -> Any:
    is_json = value.lstrip().startswith(b"{")
    return sifter.parser.decode(value) if is_json else value.decode(errors="replace")
