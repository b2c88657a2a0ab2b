"""Applies the retention settings a little at a time."""

import time

from metasift.engine.keeper import Keeper
from metasift.engine.repair import PREVIOUS
from metasift.storage import retention, snapshots
from metasift.storage.store import Store

INTERVAL = 1.0  # seconds


class Expiry:
    def __init__(self, store: Store, keeper: Keeper) -> None:
        self._store, self._keeper = store, keeper
        self._next = self._next_leftovers = 0.0
        self._position = keeper.pipeline.position
        self.swept = 0  # positions, since this was last reset

    def run(self) -> None:
        if time.monotonic() < self._next:
            return
        store, keeper, now = self._store, self._keeper, time.time()
        position, limits = keeper.pipeline.position, keeper.pipeline.settings.retention
        # One step more than has arrived since the last time, so that a backlog shrinks.
        for _ in range(2 + (position - self._position) // retention.STEP):
            if not (positions := retention.due(store, limits, now, position)):
                break
            if positions[-1] > keeper.saved:
                keeper.save()
            retention.sweep(store, positions, self._oldest_snapshot())
            self.swept += len(positions)
        if time.monotonic() >= self._next_leftovers:
            retention.sweep_leftovers(store, limits, now, self._oldest_snapshot())
            self._next_leftovers = time.monotonic() + 60 * INTERVAL
        self._next, self._position = time.monotonic() + INTERVAL, position

    def _oldest_snapshot(self) -> int:
        """A retraction after this position may have to be played again, so its message stays."""
        return min(self._keeper.saved, snapshots.position(self._store, PREVIOUS) or 2**62)
