"""The daemon as a whole: what starts, in which order, and how it stops."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from metasift.config.kafka import Kafka
from metasift.config.settings import Settings
from metasift.daemon.access import Gate
from metasift.daemon.api import about, alertmanager, dead_letters, decisions, model
from metasift.daemon.api.health import Health
from metasift.daemon.api.intake import Intake
from metasift.daemon.app import App
from metasift.daemon.dashboard.part import DashboardPart
from metasift.daemon.follow import FollowPart
from metasift.daemon.links.part import LinksPart
from metasift.daemon.metrics import RequestMetrics
from metasift.daemon.part import Part
from metasift.daemon.readers import Readers
from metasift.daemon.server import Server, address_of, listen
from metasift.daemon.warm_up import WarmUp
from metasift.daemon.worker import Worker

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Service:
    url: str
    worker: Worker


@contextmanager
def serving(settings: Settings, more: Sequence[Callable[[Worker], Part]] = ()) -> Iterator[Service]:
    """Serve during the block. Then: answer open requests, drain the parts, and close the store."""
    gate = Gate(settings.http)
    with ExitStack() as stack:
        listener = stack.enter_context(listen(settings.http))
        worker = stack.enter_context(Worker(settings))
        readers = stack.enter_context(Readers(Path(settings.state)))
        parts = [*_parts(worker), *(make(worker) for make in more)]
        requests = RequestMetrics()
        parts = [DashboardPart(worker, parts, requests), *parts]
        routes = [
            *Intake(settings).routes(),
            *alertmanager.routes(settings),
            *decisions.ROUTES,
            *dead_letters.ROUTES,
            *model.ROUTES,
            *Health(worker, parts, requests).routes(),
            *(route for part in parts for route in part.routes()),
        ]
        app = App(about.with_description(routes, gate), gate, worker, readers, requests)
        server = Server(app, listener, settings.http)
        for part in parts:
            part.start()
            stack.callback(part.stop)
        stack.enter_context(server)
        url = address_of(listener, settings.http)
        log.info("listening on %s, with the store in %s", url, settings.state, extra={"url": url})
        yield Service(url, worker)
        log.info("stopping: finishing the work that was taken")
    log.info("stopped")


def _parts(worker: Worker) -> list[Part]:
    settings = worker.settings
    links = LinksPart(worker)
    parts: list[Part] = [links]
    if settings.kafka.bootstrap_servers:
        from metasift.daemon.kafka.part import KafkaPart  # the client is slow to import

        topic = settings.kafka.visits_topic
        parts.append(KafkaPart(worker, {topic: links.take_records} if topic else {}))
    elif settings.kafka != Kafka():
        log.warning("Kafka is not used, because kafka.bootstrap_servers is not set")
    if settings.follow.files:
        parts.append(FollowPart(worker))
    return [*parts, WarmUp(worker)]
