"""The one kernel that drives the network, so that its parts are compiled only once."""

import math

import numpy as np
from numpy.typing import NDArray

from metasift.jit import inlined, lean_kernel, prefetch, wide
from metasift.messages.features import LEAD, Features
from metasift.metanet.stream.contexts import context_values
from metasift.metanet.stream.cues import followed, listen
from metasift.metanet.stream.deciding import first_doubt, prepare, write_columns, write_novelty
from metasift.metanet.stream.learning import (
    learn,
    refit_context,
    rehearse,
    reteach,
    try_contexts,
    unlearn,
    unteach,
    wipe,
)
from metasift.metanet.stream.network import Findings, Network, consult, novelty_of
from metasift.metanet.stream.regimes import CALM, has_rivals, regime_at, verdict
from metasift.metanet.stream.rows import REGIMES
from metasift.metanet.stream.table import Table, home_of, is_tight
from metasift.metanet.stream.terms import MOST_CROSSED, PLAIN, crossed, read_terms
from metasift.metanet.tape import DECIDE, LEARN, UNLEARN

# Beside a tape's steps. For the first two, the key is the place of a context. For the last two,
# the row is the place of an example, and the label that of a regime.
WIPE, REFIT, MOVE_OUT, MOVE_IN = range(UNLEARN + 1, UNLEARN + 5)


@inlined
def decide(net: Network, key: int, row: int, out: Findings) -> int:
    """Returns the place of the regime assumed. Key 0 is a question that leaves no mark."""
    work, regimes, belief = net.work, net.regimes, net.work.small[0]
    if key and has_rivals(regimes):
        listen(
            net.cues,
            regimes,
            net.table,
            work.reading.slots,
            work.terms.bounds[LEAD],
            key,
            work.small,
        )
    cued = followed(net.cues)
    for place in range(REGIMES + 1):
        belief[place] = work.belief[place] if cued < 0 else place == cued
    out.novelty[row] = novelty_of(work)
    write_columns(regimes, work, belief, out.scores[row], out.spoken)
    write_novelty(work.logs, out.novelty[row], out.scores[row])
    out.doubt[row] = first_doubt(out.scores[row], work.chances[0])
    return cued if cued >= 0 else int(regimes.status[0]["active"])


@inlined
def look_ahead(table: Table, features: Features, row: int, value: np.uint32) -> None:
    """Start fetching a later row's origins, and its slots if its first context has this value."""
    first = np.uint64(features.starts[row])
    prefetch(features.origins, first)
    for term in range(np.uint64(min(features.bounds[row, LEAD], MOST_CROSSED) if value else 0)):
        prefetch(table.slots, home_of(table, crossed(features.tokens[first + term], value)))


@lean_kernel
def play(
    net: Network,
    features: Features,
    ops: NDArray[np.int8],
    rows: NDArray[np.int32],
    labels: NDArray[np.int32],
    keys: NDArray[np.int64],
    start: int,
    out: Findings,
) -> int:
    """Play steps from `start` until the end, or until the table or the regimes need attention.

    Whatever a label cannot take back happens just before the next one is learned.
    """
    classes, prepared = out.scores.shape[2], False
    for step in range(start, len(ops)):
        op, row, label = ops[step], wide(rows[step]), wide(labels[step])
        if op != DECIDE and is_tight(net.table):
            return step
        if op == DECIDE and not prepared:
            prepare(net.regimes, net.memory.usual, net.work, classes)
        prepared = op == DECIDE
        if op == MOVE_OUT:
            unteach(net, row, classes)
        elif op == MOVE_IN:
            net.memory.examples[row]["regime"] = label
            reteach(net, row, classes, 1.0)
        if op >= MOVE_OUT:
            continue
        if op == LEARN:
            if verdict(net.regimes)[0] != CALM:
                return step
            rehearse(net, classes)
        key, place = keys[row], net.regimes.status[0]["active"]
        context_values(net.contexts, features, row, out.values[step])
        read_terms(features, row, out.values[step], net.work.terms)
        coming = wide(rows[min(step + 1, len(ops) - 1)])
        ahead = features.tokens[features.starts[coming] : features.starts[coming + 1]]
        consult(net.table, net.regimes, net.work, ahead, classes, 0.0, op == DECIDE)
        look_ahead(net.table, features, coming, out.values[step, 0])
        if op == DECIDE:
            place = decide(net, key, row, out)
        elif op == LEARN:
            if features.attributes.starts[row + 1] > features.attributes.starts[row]:
                try_contexts(net, features, row, label, regime_at(net.regimes, key), classes)
            learn(net, key, label, classes, step, out)
        elif op == UNLEARN:
            unlearn(net, key, label, classes)
        elif op == WIPE:
            wipe(net, PLAIN + key, PLAIN + key + 1, place, math.inf, classes)
        else:
            refit_context(net, key, label, classes)
        out.regimes[step] = net.regimes.pool[place]["number"]
    return len(ops)
