"""Two limits on embedding: a share of the decisions, and in the daemon a share of the time."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

SAVINGS = 1000.0  # embeddings that can be saved up
LEAST_DOUBT, DOUBT_RISE = 0.02, 0.6
LONGEST_PAUSE = 0.05  # seconds of embedding in one go


class Credit:
    """Each decision earns `share` of an embedding. The less is saved, the more doubt it takes."""

    def __init__(self, share: float) -> None:
        self._share = share
        self.full = self.saved = SAVINGS * share

    def grants(self, doubt: float) -> bool:
        self.saved = min(self.saved + self._share, self.full)
        granted = self.saved >= 1 and doubt >= LEAST_DOUBT + DOUBT_RISE * (
            1 - self.saved / self.full
        )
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
