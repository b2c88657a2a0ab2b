"""How good a run of decisions was: error, classes, confusion, calibration, and error over time."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

BINS = 10
WINDOWS = 100
LEAST_WINDOW = 50


@dataclass(slots=True)
class Scored:
    """One message: its label, the two baselines' guesses, and the decision."""

    number: int
    truth: str | None
    majority: str | None
    last_label: str | None
    guess: str | None = None
    confidence: float = 0.0
    unsure: bool = False
    learned: str | None = None  # the label that the Sifter holds


def summary(rows: Sequence[Scored]) -> dict[str, Any]:
    classes = _classes(rows)
    sure = [row for row in rows if not row.unsure]
    size = max(LEAST_WINDOW, -(-len(rows) // WINDOWS))
    windows = (rows[start : start + size] for start in range(0, len(rows), size))
    return {
        "error": _error(rows),
        "baselines": _baselines(rows),
        "macro_f1": fmean(each["f1"] for each in classes.values() if each["support"]),
        "unsure": 1 - len(sure) / len(rows),
        "error_when_sure": _error(sure) if sure else None,
        "classes": classes,
        "confusion": _confusion(rows),
        "calibration": _calibration(rows),
        "timeline": [
            {"message": each[-1].number, "scored": len(each), "error": _error(each)}
            | _baselines(each)
            for each in windows
        ],
    }


def _error(rows: Sequence[Scored]) -> float:
    return fmean(row.guess != row.truth for row in rows)


def _baselines(rows: Sequence[Scored]) -> dict[str, float]:
    return {
        "majority": fmean(row.majority != row.truth for row in rows),
        "last_label": fmean(row.last_label != row.truth for row in rows),
    }


def _classes(rows: Sequence[Scored]) -> dict[str | None, dict[str, Any]]:
    """The commonest first. Precision is None for a class that was never decided."""
    support = Counter(row.truth for row in rows)
    decided: Counter[str | None] = Counter(row.guess for row in rows if row.guess is not None)
    right = Counter(row.truth for row in rows if row.guess == row.truth)
    return {
        name: {
            "support": support[name],
            "precision": right[name] / decided[name] if decided[name] else None,
            "recall": right[name] / support[name] if support[name] else None,
            "f1": 2 * right[name] / (support[name] + decided[name]),
        }
        for name in [*dict(support.most_common()), *decided]
    }


def _confusion(rows: Sequence[Scored]) -> dict[str | None, dict[str, int]]:
    """Counts by true label, then by decided label; "" stands for no guess at all."""
    table: dict[str | None, dict[str, int]] = defaultdict(dict)
    for (truth, guess), count in Counter((r.truth, r.guess) for r in rows).most_common():
        table[truth][guess or ""] = count
    return dict(table)


def _calibration(rows: Sequence[Scored]) -> dict[str, Any]:
    """ece = sum over bins of share * |accuracy - confidence|."""
    binned: dict[int, list[Scored]] = defaultdict(list)
    for row in rows:
        if row.guess is not None:
            binned[min(int(row.confidence * BINS), BINS - 1)].append(row)
    bins = [
        {
            "from": index / BINS,
            "to": (index + 1) / BINS,
            "count": len(members),
            "confidence": fmean(row.confidence for row in members),
            "accuracy": 1 - _error(members),
        }
        for index, members in sorted(binned.items())
    ]
    gaps = [abs(each["accuracy"] - each["confidence"]) for each in bins]
    return {"ece": fmean(gaps, [each["count"] for each in bins]) if bins else None, "bins": bins}
