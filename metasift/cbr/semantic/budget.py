"""Two limits on embedding: a share of the decisions, and in the daemon a share of the time."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

LOW = 1000  # saved embeddings, below which it takes ever more doubt to spend one
LEAST_DOUBT, DOUBT_RISE = 0.05, 0.9
LONGEST_PAUSE = 0.05  # seconds of embedding in one go


class Credit:
    """Starts with `reserve` embeddings, and each decision earns back `share` of one."""

    def __init__(self, share: float, reserve: int) -> None:
        self._share, self._reserve = share, reserve
        self.saved = float(reserve)

    def grants(self, doubt: float) -> bool:
        self.saved = min(self.saved + self._share, self._reserve)
        shortage = max(0.0, 1 - self.saved / min(LOW, self._reserve))
        granted = self.saved >= 1 and doubt >= LEAST_DOUBT + DOUBT_RISE * shortage
        self.saved -= granted
        return granted


class TimeShare:
    """Each second that passes earns `share` of a second, up to LONGEST_PAUSE."""

    def __init__(self, share: float) -> None:
        self._share, self._saved, self._counted = share, 0.0, time.monotonic()

    def remains(self) -> bool:
        now = time.monotonic()
        self._saved = min(self._saved + (now - self._counted) * self._share, LONGEST_PAUSE)
        self._counted = now
        return self._saved > 0

    @contextmanager
    def spending(self) -> Iterator[None]:
        began = time.monotonic()
        yield
        self._saved -= time.monotonic() - began
