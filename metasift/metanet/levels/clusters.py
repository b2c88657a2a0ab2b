"""Group the contexts in which a table is the same."""

import numpy as np

from metasift.metanet.network.information import x_log_x
from metasift.metanet.network.variables import Floats, Ints


def merge_contexts(counts: Floats, table_cost: float) -> Ints:
    """Each context's cluster, given `counts[context, parents..., state]`.

    From one cluster a context, the two most alike are merged while that loses less likelihood
    than the description of a table costs.
    """
    pooled = counts.reshape(len(counts), -1, counts.shape[-1]).copy()
    entropies = _entropy(pooled)
    clusters = np.arange(len(pooled))
    alive = pooled.sum(axis=(1, 2)) > 0
    clusters[~alive] = pooled.sum(axis=(1, 2)).argmax()
    losses = np.full((len(pooled), len(pooled)), np.inf)

    def weigh(one: int) -> None:
        loss = _entropy(pooled[alive] + pooled[one]) - entropies[alive] - entropies[one]
        losses[one, alive] = losses[alive, one] = loss
        losses[one, one] = np.inf

    for context in np.flatnonzero(alive).tolist():
        weigh(context)
    while True:
        kept, gone = divmod(int(losses.argmin()), len(pooled))
        if losses[kept, gone] >= table_cost:
            return renumber(clusters)
        pooled[kept] += pooled[gone]
        entropies[kept] = _entropy(pooled[kept])
        clusters[clusters == gone] = kept
        alive[gone], losses[gone], losses[:, gone] = False, np.inf, np.inf
        weigh(kept)


def renumber(clusters: Ints) -> Ints:
    return np.unique(clusters, return_inverse=True)[1]


def _entropy(counts: Floats) -> Floats:
    """`-sum N_jk ln(N_jk / N_j)` over the last two axes."""
    entropy: Floats = x_log_x(counts.sum(axis=-1)).sum(axis=-1) - x_log_x(counts).sum(axis=(-2, -1))
    return entropy
