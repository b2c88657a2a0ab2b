"""The rare events in the pool of regimes: opening, returning, merging and making room."""

import numpy as np
from numpy.typing import NDArray

from metasift.metanet.stream.memory import EXAMPLES
from metasift.metanet.stream.network import Network, move
from metasift.metanet.stream.reading import REGIMES
from metasift.metanet.stream.regimes import HISTORY, UNSEEN
from metasift.metanet.stream.table import CELLS


def switch(net: Network, rival: int, classes: int) -> None:
    """Make a rival the active regime, and hand it the labels that spoke for it."""
    regimes, t = net.regimes, net.tuning[0]
    pool, status = regimes.pool, regimes.status[0]
    former = int(status["active"])
    places = examples_of(net, former, int(pool[rival]["since"]))
    if rival == UNSEEN:
        rival = open_regime(net, former)
    first_key = int(np.median(net.memory.examples["key"][places[:3]])) if len(places) else 0
    move(net, places, rival, classes)
    if not pool[rival]["visits"]:
        pool[rival]["first_key"] = first_key
    pool[rival]["visits"] += 1
    pool["suspicion"] = pool["compared"] = 0
    status["active"], status["undoable"] = rival, -1
    status["switches"] += 1
    regimes.history[status["switches"] % HISTORY] = first_key, pool[rival]["number"]
    if pool[former]["labels"] < t["f"]:
        merge(net, former, rival, classes)


def examples_of(net: Network, regime: int, since: int = 0) -> NDArray[np.int64]:
    counters = net.memory.counters[0]
    places = np.arange(max(since, counters["oldest"]), counters["next"]) % EXAMPLES
    examples = net.memory.examples[places]
    return places[(examples["regime"] == regime) & (examples["label"] >= 0)]


def open_regime(net: Network, parent: int) -> int:
    regimes, t = net.regimes, net.tuning[0]
    pool, status = regimes.pool, regimes.status[0]
    worth = np.where(pool["number"] > 0, pool["labels"], -1)[:REGIMES]
    worth[parent] = np.inf
    place = int(worth.argmin())
    if pool[place]["number"]:
        close(net, place)
    status["opened"] += 1
    status["width"] = max(status["width"], place + 1)
    pool[place]["number"] = status["opened"]
    regimes.mix[place] = t["mix0"] * regimes.mix[parent]
    regimes.mix[:, place] = 0
    regimes.mix[place, place] = 1
    regimes.covariance[:, place, :] = regimes.covariance[:, :, place] = 0
    regimes.covariance[:, place, place] = t["g"]
    regimes.covariance[place] = t["mixvar"] * np.eye(REGIMES)
    regimes.covariance[place, place, place] = 0.1
    return place


def merge(net: Network, lesser: int, greater: int, classes: int) -> None:
    pool, history = net.regimes.pool, net.regimes.history
    history[history[:, 1] == pool[lesser]["number"], 1] = pool[greater]["number"]
    places = examples_of(net, lesser)
    net.regimes.mix[:, lesser] = 0
    move(net, places, greater, classes)
    close(net, lesser)


def close(net: Network, place: int) -> None:
    """Forget a regime."""
    cells = net.table.cells[: net.table.used[CELLS]]
    own = cells["item"] % REGIMES == place
    for field in "count", "mean", "precision":
        cells[field][own] = 0
    net.memory.examples["label"][examples_of(net, place)] = -1
    net.regimes.pool[place] = 0
    net.regimes.counts[:, place] = net.regimes.mix[:, place] = 0
