"""Inference from the table of distinct rows, with no graph at all (Terentyev 2009)."""

from collections.abc import Mapping

import numpy as np

from metasift.metanet.network.inference import ImpossibleEvidenceError
from metasift.metanet.network.variables import Sample


class EmpiricalJoint:
    """`P(x | e) = N(x, e) / N(e)`, among the rows that have all the variables asked about."""

    def __init__(self, sample: Sample) -> None:
        rows, counts = sample.distinct()
        self._distinct, self._counts = Sample(sample.variables, rows), counts.astype(np.float64)

    def query(self, target: str, given: Mapping[str, object] | None = None) -> dict[str, float]:
        distinct, weights = self._distinct, self._counts
        for name, value in (given or {}).items():
            column = distinct.position(name)
            if value is not None and value == value:
                code = distinct.variables[column].known_code(value)
                weights = weights * (distinct.codes[column] == code)
        column = distinct.position(target)
        counts = distinct.counts([column], weights)
        if not counts.any():
            raise ImpossibleEvidenceError("no row matches the evidence, so the answer is undefined")
        shares = (counts / counts.sum()).tolist()
        return dict(zip(distinct.variables[column].states, shares, strict=True))
