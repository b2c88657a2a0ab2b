"""How Kafka, followed files and links plug into the service."""

from collections.abc import Iterable, Sequence
from typing import Any

from prometheus_client import Metric

from metasift.daemon.route import Route


class Part:
    """Something that runs beside the HTTP server. Override what applies.

    Parts start after the worker and stop before it, so both may wait for its futures.
    `problem`, `status` and `collect` are called from other threads, and must not block.
    """

    name = ""

    def routes(self) -> Sequence[Route]:
        return ()

    def start(self) -> None:
        """Return promptly. A MetasiftError stops the daemon with that message."""

    def stop(self) -> None:
        """Take no more input, finish what was taken, and return when that is done."""

    def problem(self) -> str | None:
        """Why the daemon is not ready, in a sentence; shown by /readyz."""
        return None

    def status(self) -> dict[str, Any]:
        """Shown under this part's name by /v1/status. "lag" is the count of unread records."""
        return {}

    def collect(self) -> Iterable[Metric]:
        """Families for /metrics, named metasift_<name>_..., with a bounded number of series."""
        return ()
