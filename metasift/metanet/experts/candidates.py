"""Short lists of answers that hold the true label at a stated rate."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

WINDOW = 250  # labels that set the cut-off
WARM_UP = 30  # with fewer labels than this, the probabilities are taken at their word
STEP = 0.003  # how far one label moves the correction
MAX_CORRECTION = 0.25
LEAST_MISSES = 0.2  # of the stated rate; making up for misses any faster lists every class


class CandidateLists:
    """Lists every class whose probability reaches a cut-off, which labels keep adjusting.

    The cut-off is a quantile of the probabilities that recent decisions gave their true labels
    (Sadinle, Lei and Wasserman 2019). Misses beyond the stated rate lower that quantile, and a
    shortage of misses raises it (adaptive conformal inference, Gibbs and Candès 2021).
    """

    def __init__(self, coverage: float) -> None:
        self.coverage = coverage
        self._recent = np.zeros(0)
        self._correction = 0.0
        self._cutoff: float | None = None

    def lists(self, probabilities: NDArray[Any], classes: Sequence[str]) -> list[list[str]]:
        """One list for each row of `probabilities` (rows, classes), likeliest class first."""
        order = np.argsort(-probabilities, axis=1, kind="stable")
        ranked = np.take_along_axis(probabilities, order, axis=1).astype(np.float64)
        if self._cutoff is None:
            listed = ranked.cumsum(axis=1) - ranked < self.coverage
        else:
            listed = ranked >= self._cutoff
            listed[:, :1] = True
        sizes = (listed & (ranked > 0)).sum(axis=1)
        rows = order[:, : sizes.max(initial=0)].tolist()
        return [
            [classes[index] for index in row[:size]]
            for row, size in zip(rows, sizes.tolist(), strict=True)
        ]

    def learn(self, foresight: ArrayLike, held: ArrayLike) -> None:
        """Take the labels of decisions that carried a list, in order.

        `foresight` is the probability each decision gave its true label, and `held` whether its
        list had that label.
        """
        surplus = float(np.sum(np.asarray(held, np.float64) - self.coverage))
        self._correction = min(
            max(self._correction + STEP * surplus, -MAX_CORRECTION), MAX_CORRECTION
        )
        # A class that was unknown at the time is a miss that no cut-off could have avoided.
        given = np.asarray(foresight, np.float64)
        self._recent = np.append(self._recent, given[given > 0])[-WINDOW:]
        self._set_cutoff()

    def state(self) -> dict[str, NDArray[Any]]:
        return {"recent": self._recent.copy(), "correction": np.array([self._correction])}

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        self._recent = state["recent"].copy()
        self._correction = float(state["correction"][0])
        self._set_cutoff()

    def _set_cutoff(self) -> None:
        self._cutoff = None
        if len(self._recent) >= WARM_UP:
            allowed = 1 - self.coverage
            misses = min(max(allowed + self._correction, LEAST_MISSES * allowed), 1)
            self._cutoff = float(np.quantile(self._recent, misses, method="lower"))
