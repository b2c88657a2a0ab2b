"""How alike two cases are: weighted similarity, or one of six classical measures."""

import math
import sys
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from metasift.cbr.multiset import is_number, multiset_distance
from metasift.config.precedents import Precedents

# A case as it is compared: numbers, categories, lists of those, and a `Text`.
Profile: TypeAlias = Mapping[str, Any]

TOLERANCE = 0.1  # Zhuravlev's default, as a share of a number's range
RIDGE = 1e-8  # keeps the covariance of range-scaled numbers invertible
FARTHEST = 1e9  # in ranges; keeps squares finite


@dataclass(slots=True, eq=False)
class Text:
    words: frozenset[Any]
    vector: np.ndarray | None = None  # of unit length

    def gap(self, other: "Text") -> float:
        """1 - Jaccard similarity of the words, or 1 - cosine of the vectors if that is less."""
        shared = len(self.words & other.words)
        alike = shared / max(1, len(self.words) + len(other.words) - shared)
        if self.vector is not None and other.vector is not None:
            alike = max(alike, min(1.0, float(self.vector @ other.vector)))
        return 1 - alike


class Ranked(NamedTuple):
    position: int  # in the cases that were ranked
    similarity: float  # 1 for equal cases, falling towards 0
    distance: float  # in the measure's own unit


class Similarity:
    """Compares profiles. Ranges and covariance come from `sample`, which stands for the case base.

    Only features that both cases have are compared, and sums are scaled up to make good the rest.
    """

    def __init__(self, settings: Precedents, sample: Sequence[Profile]) -> None:
        self._settings, self._sample = settings, sample
        self._spans = number_ranges(sample)
        self._precisions: dict[tuple[str, ...], np.ndarray] = {}

    def rank(self, query: Profile, cases: Iterable[Profile], k: int) -> list[Ranked]:
        """The `k` cases most like the query, nearest first; earlier ones win ties."""
        ranked = (Ranked(i, *self.compare(query, case)) for i, case in enumerate(cases))
        return sorted(ranked, key=lambda found: -found.similarity)[:k]

    def compare(self, query: Profile, case: Profile) -> tuple[float, float]:
        """Similarity and distance. With weights w, gaps g, p = sum w and m matching features:

        weighted         s = sum w (1 - min(1, g)) / p    d = 1 - s
        euclidean        d = sqrt(sum w g^2)              s = 1 / (1 + d)
        manhattan        d = sum w g                      s = 1 / (1 + d)
        mahalanobis      d = sqrt(g' Cov^-1 g)            s = 1 / (1 + d)
        hamming          s = m / p                        d = p - m
        rogers-tanimoto  s = m / (m + 2 (p - m))          d = 1 - s
        zhuravlev        as hamming, but numbers match within a tolerance
        """
        wanted = {name: self._weight(name, query) for name in query}
        weights = {name: weight for name, weight in wanted.items() if weight and name in case}
        if not weights:
            return 0.0, FARTHEST
        gaps = {name: self._gap(name, query[name], case[name]) for name in weights}
        whole, shared = sum(wanted.values()), sum(weights.values())
        measure = self._settings.measure
        if measure == "manhattan":
            distance = sum(weights[name] * gap for name, gap in gaps.items()) * whole / shared
        elif measure in ("euclidean", "mahalanobis"):
            distance = math.sqrt(self._squares(query, case, weights, gaps) * whole / shared)
        else:
            misses = (weights[n] * self._miss(n, query[n], case[n], gaps[n]) for n in gaps)
            share = 1 - sum(misses) / shared
            if measure == "rogers-tanimoto":
                share /= 2 - share
            return share, (1 - share) * (whole if measure in ("hamming", "zhuravlev") else 1)
        return 1 / (1 + distance), distance

    def _weight(self, name: str, query: Profile) -> float:
        """Unless set: 1, and for a text twice as much as all other features together."""
        if not isinstance(text := query[name], Text):
            return self._settings.weights.get(name, 1)
        return self._settings.weights.get(name, max(1, 2 * (len(query) - 1))) * bool(text.words)

    def _gap(self, name: str, left: Any, right: Any) -> float:
        """Numbers: |x - y| / range. Lists: the multiset metric. Categories: 0 or 1."""
        if left == right:
            return 0.0
        span = self._spans.get(name, 1.0)
        if is_number(left) and is_number(right):
            return min(abs(float(left) - float(right)) / span, FARTHEST)
        if isinstance(left, Text) and isinstance(right, Text):
            return left.gap(right)
        if isinstance(left, list) or isinstance(right, list):
            return multiset_distance(parts(left), parts(right), span)
        return 1.0

    def _miss(self, name: str, left: Any, right: Any, gap: float) -> float:
        """How much of a feature fails to match, from 0 to 1."""
        settings = self._settings
        if settings.measure == "weighted" or not (is_number(left) and is_number(right)):
            return min(gap, 1.0)
        if settings.measure != "zhuravlev":
            return float(left != right)
        tolerance = settings.tolerances.get(name, TOLERANCE * self._spans.get(name, 1.0))
        return float(abs(float(left) - float(right)) > tolerance)

    def _squares(
        self, query: Profile, case: Profile, weights: dict[str, float], gaps: dict[str, float]
    ) -> float:
        """sum w g^2, with Mahalanobis's quadratic form standing in for the numbers' part."""
        joint: tuple[str, ...] = ()
        if self._settings.measure == "mahalanobis":
            joint = tuple(n for n in gaps if is_number(query[n]) and is_number(case[n]))
        squares = sum(weights[name] * gap**2 for name, gap in gaps.items() if name not in joint)
        if joint:
            signs = np.array([1 if query[name] > case[name] else -1 for name in joint])
            steps = signs * [math.sqrt(weights[name]) * gaps[name] for name in joint]
            squares += max(0.0, float(steps @ self._precision(joint) @ steps))
        return squares

    def _precision(self, names: tuple[str, ...]) -> np.ndarray:
        """The inverse covariance of range-scaled numbers, over the cases that have them all."""
        if names not in self._precisions:
            rows = [
                [case[name] / self._spans.get(name, 1.0) for name in names]
                for case in self._sample
                if all(is_number(case.get(name)) for name in names)
            ]
            unit = np.eye(len(names))
            covariance = np.cov(np.subtract(rows, rows[0]).T) if len(rows) > 1 else unit
            self._precisions[names] = np.linalg.inv(covariance + RIDGE * unit)
        return self._precisions[names]


def parts(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def has_numbers(case: Profile) -> bool:
    return any(is_number(part) for value in case.values() for part in parts(value))


def number_ranges(sample: Iterable[Profile]) -> dict[str, float]:
    """Each feature's range; for one that never varies, its size or else 1."""
    seen: dict[str, list[float]] = defaultdict(list)
    for case in sample:
        for name, value in case.items():
            seen[name].extend(float(part) for part in parts(value) if is_number(part))
    return {
        name: min(max(numbers) - min(numbers) or abs(numbers[0]) or 1.0, sys.float_info.max)
        for name, numbers in seen.items()
        if numbers
    }
