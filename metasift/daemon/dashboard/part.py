"""The dashboard as a part of the service."""

from collections.abc import Sequence

from metasift.daemon.dashboard import api, assets
from metasift.daemon.dashboard.recorder import Recorder
from metasift.daemon.metrics import RequestMetrics
from metasift.daemon.part import Part
from metasift.daemon.route import Route
from metasift.daemon.worker import Worker


class DashboardPart(Part):
    """It should start before `sources` and stop after them, so that it counts all they bring."""

    name = "dashboard"

    def __init__(self, worker: Worker, sources: Sequence[Part], requests: RequestMetrics) -> None:
        self._recorder = Recorder(worker, sources, requests)

    def routes(self) -> Sequence[Route]:
        return [*assets.routes(), *api.ROUTES]

    def start(self) -> None:
        self._recorder.start()

    def stop(self) -> None:
        self._recorder.stop()
