"""Compiles, or loads, the kernels before the daemon says that it is ready."""

from concurrent.futures import Future

from metasift.daemon.demo.desk import support_desk
from metasift.daemon.part import Part
from metasift.daemon.worker import Worker
from metasift.engine.sifter import Sifter
from metasift.messages.parse import Parser


class WarmUp(Part):
    name = "start"

    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        self._done: Future[None] = Future()

    def start(self) -> None:
        self._done = self._worker.call(lambda _: _exercise())

    def problem(self) -> str | None:
        return None if self._done.done() else "compiling kernels, which the first run alone needs"


def _exercise() -> None:
    with Sifter(None) as scratch:
        scratch.process([*map(Parser(scratch.settings).event, support_desk(100))])
