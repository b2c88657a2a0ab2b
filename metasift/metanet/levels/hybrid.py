"""Vitko's hybrid classifier, and the relevance of attributes as it sees them."""

from collections.abc import Sequence

import numpy as np

from metasift.metanet.network.node import estimate
from metasift.metanet.network.variables import Codes, Floats, Ints, Sample

NEIGHBOURS, FOLDS = 5, 10
MAX_ROWS = 1500  # distances are quadratic in the rows, so a larger cluster is sampled


class HybridClassifier:
    """The mean of naive Bayes, k-NN, and k-NN by `sum_j sum_c |P(c|x_j) - P(c|x'_j)|`.

    It takes samples without gaps. Neighbours as near as the k-th all count.
    """

    def __init__(self, sample: Sample, target: int, predictors: Sequence[int]) -> None:
        self._codes, self._predictors = sample.codes, predictors
        self._votes = np.eye(sample.sizes[target])[sample.codes[target]]
        self._prior = np.log(estimate(sample.counts([target]), 1))
        counts = {column: sample.counts([column, target]) for column in predictors}
        self._likelihoods = {c: np.log(estimate(table.T, 1)).T for c, table in counts.items()}
        classes = {column: estimate(table, 1) for column, table in counts.items()}
        self._differences = {c: abs(p[:, None] - p).sum(axis=-1) for c, p in classes.items()}

    def probabilities(self, codes: Codes, omitting: Sequence[int] = ()) -> list[Floats]:
        """`P(class | row)` from all predictors, and then without each one of `omitting`."""
        totals = [self._prior, np.zeros(1), np.zeros(1)]
        for column in self._predictors:
            totals = [t + p for t, p in zip(totals, self._parts(codes, column), strict=True)]
        rests = (
            [t - p for t, p in zip(totals, self._parts(codes, column), strict=True)]
            for column in omitting
        )
        return [self._combine(*totals), *(self._combine(*rest) for rest in rests)]

    def _parts(self, codes: Codes, column: int) -> tuple[Floats, Floats, Floats]:
        """What one predictor adds to the log joint and to the two distances."""
        asked, known = codes[column], self._codes[column]
        mismatches = (asked[:, None] != known) * 1.0
        return (
            self._likelihoods[column][asked],
            mismatches,
            self._differences[column][asked][:, known],
        )

    def _combine(self, joints: Floats, *distances: Floats) -> Floats:
        members = [np.exp(joints - joints.max(axis=1, keepdims=True))]
        last = min(NEIGHBOURS, len(self._votes)) - 1
        for distance in distances:
            radius = np.partition(distance, last, axis=1)[:, last, None]
            members.append((distance <= radius + 1e-9) @ self._votes)
        mean: Floats = np.mean([estimate(member, 0) for member in members], axis=0)
        return mean


def hybrid_relevance(sample: Sample, rows: Ints, target: int, predictors: Sequence[int]) -> Floats:
    """Per predictor: the share of cross-validation folds in which omitting it lowers accuracy.

    The drop must pass its standard error, or mere noise would be relevant half the time.
    """
    rows = np.random.default_rng(0).permutation(rows)[:MAX_ROWS]
    if len(rows) < 2:
        return np.ones(len(predictors))
    lowered = []
    for fold in np.array_split(np.arange(len(rows)), min(FOLDS, len(rows))):
        known = Sample(sample.variables, sample.codes[:, np.delete(rows, fold)])
        asked = sample.codes[:, rows[fold]]
        answers = HybridClassifier(known, target, predictors).probabilities(asked, predictors)
        hits = np.array([answer.argmax(axis=1) == asked[target] for answer in answers], int)
        losses = hits[0] - hits[1:]
        lowered.append(losses.sum(axis=1) > np.sqrt(abs(losses).sum(axis=1)))
    shares: Floats = np.mean(lowered, axis=0)
    return shares
