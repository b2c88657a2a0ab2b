"""Numbers to intervals: equal-frequency, equal-width or given cuts."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from metasift.errors import InputError
from metasift.metanet.network.variables import Floats, Variable, state_name, unknown

BINNINGS = ("frequency", "width")


def find_cuts(numbers: Floats, bins: int, binning: str = "frequency") -> tuple[float, ...]:
    """At most `bins - 1` rising cuts through the finite numbers; fewer where values repeat."""
    if binning not in BINNINGS:
        raise unknown("binning", binning, BINNINGS)
    if bins < 2:
        raise InputError("numbers need at least 2 bins")
    finite = numbers[np.isfinite(numbers)]
    if not len(finite):
        return ()
    shares, top = np.arange(1, bins) / bins, finite.max()
    if binning == "width":
        cuts = finite.min() * (1 - shares) + top * shares
    else:
        cuts = np.quantile(finite, shares, method="inverted_cdf")
        # A cut at the top would leave its last bin empty, so it moves down one value.
        cuts[cuts == top] = finite.max(where=finite < top, initial=finite.min())
    return tuple(np.unique(cuts[cuts < top]).tolist())


def binned(name: str, cuts: Sequence[float]) -> Variable:
    """The variable whose states are the intervals `(a, b]` between the cuts."""
    cuts = tuple(map(float, cuts))
    edges = [f"{cut:.6g}" for cut in cuts]
    if len(set(edges)) < len(edges) or any("e+" in edge for edge in edges):
        edges = [state_name(cut) for cut in cuts]
    states = [f"({low}, {high}]" for low, high in pairwise(["-inf", *edges])]
    return Variable(name, (*states, f"({edges[-1] if edges else '-inf'}, inf)"), cuts)
