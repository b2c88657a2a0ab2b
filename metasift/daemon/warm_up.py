"""Compiles, or loads, the kernels before the daemon says that it is ready."""

import logging

from metasift.daemon.demo.desk import support_desk
from metasift.daemon.part import Part
from metasift.daemon.worker import Worker
from metasift.engine.sifter import Sifter

log = logging.getLogger(__name__)


def exercise() -> None:
    """Decide text and numbers on a scratch store."""
    with Sifter() as scratch:
        scratch.sift(support_desk(100))
        scratch.explain("ticket-100")
        scratch.sift(
            {"load": n % 7, "zone": "ab"[n % 7 > 2], "label": n % 7 > 3} for n in range(80)
        )


class WarmUp(Part):
    name = "start"

    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        self._done = False

    def start(self) -> None:
        self._worker.call(self._exercise)

    def problem(self) -> str | None:
        return None if self._done else "loading kernels, which the first run has to compile"

    def _exercise(self, _: Sifter) -> None:
        try:
            exercise()
        except Exception:
            log.exception("the kernels could not be prepared")
        finally:
            self._done = True
