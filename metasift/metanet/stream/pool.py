"""The rare events in the pool of regimes: opening, confirming, returning and merging."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from metasift.metanet.stream.memory import EXAMPLES
from metasift.metanet.stream.network import Network
from metasift.metanet.stream.regimes import (
    CONFIRM,
    FADE,
    HISTORY,
    MIX_VARIANCE,
    PROOF,
    SWITCH,
    UNSEEN,
    verdict,
)
from metasift.metanet.stream.rows import REGIMES, drop_regime
from metasift.metanet.stream.table import INLINE, Table, cells_of, taken

# A new regime starts by leaning on its parent, unsurely; the others start by ignoring it.
INHERITED, BORROWING_VARIANCE, LENDING_VARIANCE = 0.7, 0.5, 0.02
FALSE_ALARM, SKILLED = 3.0, 0.7  # see `_grow_wary`


class Pool:
    """`move(places, regime)` reteaches examples to another regime, and returns the table."""

    def __init__(self, net: Network, move: Callable[[NDArray[np.int64], int], Table]) -> None:
        self._regimes, self._memory, self._cues = net.regimes, net.memory, net.cues
        self._pool, self._status = net.regimes.pool, net.regimes.status[0]
        self._table, self._move, self._scores = net.table, move, net.work.scores

    def attend(self) -> None:
        """Do what the labels call for."""
        action, other = verdict(self._regimes)
        active = int(self._status["active"])
        self._status["undoable"] = -1
        if action == CONFIRM:
            self._confirm(active)
            return
        if action == SWITCH:
            other = self._switch(active, other)
        elif not self._pool[active]["visits"]:
            if self._pool[other]["number"] == self._pool[active]["number"]:  # a false alarm
                self._grow_wary(other)
            self._dissolve(active, other)
        else:  # the older number lives on
            other, newer = sorted((active, other), key=lambda place: self._pool[place]["number"])
            self._regimes.mix[other] = self._regimes.mix[active]
            self._fold(newer, other)
        self._pool["suspicion"] = self._pool["deficit"] = self._cues.levels[:] = 0
        self._status["active"], self._status["weighed"], self._cues.suggested[0] = other, 0, -1

    def _grow_wary(self, parent: int) -> None:
        """Make the next trial harder to start, by up to FALSE_ALARM nats if the labels are noisy.

        Skill is the parent's lead over a guess, as a share of the most there can be. A SKILLED
        model stays as alert as it was: even a real change leaves it only briefly behind a guess.
        """
        pool, labels = self._pool, (1 - FADE ** self._status["weighed"]) / (1 - FADE)
        most = max(labels, 1) * np.log(max(2, len(np.flatnonzero(self._regimes.counts[:, parent]))))
        skill = (pool[UNSEEN]["deficit"] - pool[parent]["deficit"]) / most
        pool[UNSEEN]["wariness"] += FALSE_ALARM * np.clip(1 - skill / SKILLED, 0, 1)

    def _confirm(self, place: int) -> None:
        self._status["numbered"] += 1
        self._pool[UNSEEN]["wariness"] = 0
        self._pool[place]["number"], self._pool[place]["visits"] = self._status["numbered"], 1

    def _switch(self, active: int, rival: int) -> int:
        """Hand a rival the labels that spoke for it, so that the active regime stays unspoiled."""
        pool = self._pool
        places = self._examples(active, int(pool[rival]["since"]))
        first_key = np.median(self._memory.examples["key"][places[:3]]) if len(places) else 0
        if rival == UNSEEN:
            rival = self._open(active)
        else:
            pool[rival]["visits"] += 1
        self._table = self._move(places, rival)
        self._status["switches"] += 1
        self._regimes.history[self._status["switches"] % HISTORY] = first_key, rival
        if not pool[active]["visits"]:  # its trial is cut short: judge it up to the change
            deficits = np.where(pool["visits"] > 0, pool["deficit"] + pool["suspicion"], np.inf)
            if deficits.min() > PROOF + max(pool[UNSEEN]["deficit"], 0) / 2:
                self._confirm(active)
            else:
                self._dissolve(active, int(deficits.argmin()))
        return rival

    def _examples(self, regime: int, since: int = 0) -> NDArray[np.int64]:
        counters = self._memory.counters[0]
        places = np.arange(max(since, counters["oldest"]), counters["next"]) % EXAMPLES
        examples = self._memory.examples[places]
        own: NDArray[np.int64] = places[(examples["regime"] == regime) & (examples["label"] >= 0)]
        return own

    def _open(self, parent: int) -> int:
        """A regime on trial. In a full pool, the smallest joins the one that leans on it most."""
        regimes, pool = self._regimes, self._pool
        worth = np.where(pool["number"] > 0, pool["labels"], -1)[:REGIMES]
        worth[parent] = np.inf
        place = int(worth.argmin())
        if pool[place]["number"]:
            leaning = np.where(np.arange(REGIMES) == place, -np.inf, regimes.mix[:, place])
            self._fold(place, int(leaning.argmax()))
        self._status["width"] = max(self._status["width"], place + 1)
        pool[place]["number"] = pool[parent]["number"]
        regimes.mix[place] = INHERITED * regimes.mix[parent]
        regimes.mix[:, place] = regimes.covariance[:, place, :] = regimes.covariance[
            :, :, place
        ] = 0
        regimes.covariance[:, place, place] = LENDING_VARIANCE
        regimes.covariance[place] = BORROWING_VARIANCE * np.eye(REGIMES)
        regimes.mix[place, place], regimes.covariance[place, place, place] = 1, MIX_VARIANCE
        return place

    def _dissolve(self, place: int, heir: int) -> None:
        """A regime that failed its trial gives its labels to the one that explains them."""
        places, memory = self._examples(place), self._memory
        written = memory.counters["written"][0]
        since = memory.examples["start"][places].min(initial=written)
        self._table = self._move(places, heir)
        self._fold(place, heir, memory.keys[np.arange(since, written) % len(memory.keys)])

    def _fold(self, place: int, heir: int, keys: NDArray[np.uint32] | None = None) -> None:
        """Add a regime's counts to another's, and its weights as far as the heir leans on them.

        `keys` are all the terms that an emptied regime had cells for.
        """
        regimes = self._regimes
        if keys is None or self._pool[place]["labels"]:
            own, lent = regimes.mix[heir, heir], regimes.mix[heir, place]
            regimes.mix[heir, heir] = scale = max(own, lent, MIX_VARIANCE)
            keys = fold_cells(self._table, place, heir, own / scale, lent / scale)
        if place == 0:  # whose cells are the ones that rows line up
            forms = self._table.slots["form"]
            forms[forms < INLINE] = 0
        drop_regime(self._table, keys, place, heir, len(self._scores))
        self._scores[:] = 0
        self._memory.examples["label"][self._examples(place)] = -1
        regimes.counts[:, heir] += regimes.counts[:, place]
        self._pool[heir]["labels"] += self._pool[place]["labels"]
        regimes.history[regimes.history[:, 1] == place, 1] = heir
        self._pool[place] = regimes.counts[:, place] = regimes.mix[:, place] = 0
        self._status["width"] = np.flatnonzero(self._pool["number"]).max() + 1
        self._cues.suggestions["key"] = 0


def fold_cells(table: Table, place: int, heir: int, own: float, lent: float) -> NDArray[np.uint32]:
    """The heir's weights become own * its weights + lent * the other's, and their counts add.

    Returns the keys of the rows where the other's cell is left over.
    """
    forms, leads = table.slots["form"], table.slots["lead"]
    leads[forms == INLINE + heir] *= own
    leads[forms == INLINE + place] *= lent
    forms[forms == INLINE + place] = INLINE + heir
    slots = taken(table.slots, table.slots["size"] > 0)
    at, rows = cells_of(slots)
    cells = table.cells
    labels, regimes = np.divmod(cells["item"][at], REGIMES)
    pairs = rows << 32 | labels
    giving, taking = regimes == place, regimes == heir
    cells["weight"][at[taking]] *= own
    cells["weight"][at[giving]] *= lent
    _, givers, takers = np.intersect1d(pairs[giving], pairs[taking], True, return_indices=True)
    source, target = at[giving][givers], at[taking][takers]
    for field in "count", "weight":
        cells[field][target] += cells[field][source]
    cells["item"][np.delete(at[giving], givers)] += heir - place
    keys: NDArray[np.uint32] = slots["key"][rows[giving][givers]]
    return keys
