"""Test-then-train errors of a Sifter with default settings, against each stream's best peer."""

import csv
import gzip
import json
import random
from collections import deque
from functools import cache
from pathlib import Path
from statistics import fmean, geometric_mean
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from benchmarks.report import Table, main
from metasift import Sifter
from metasift.messages.types import Decision

Record: TypeAlias = dict[str, Any]

# Messages that pass before a label arrives, and one label in how many messages.
SCHEDULES = {"instant": (0, 1), "delayed": (100, 1), "sparse": (100, 10)}
PROTOCOLS = (*SCHEDULES, "asked")
ASK_BLOCK, ASK_LAG, ASK_BUDGET = 20, 5, 0.1
KEPT_ASIDE = ("airline_sentiment", "crisis_infotype", "enron_folders")
QUICK = ("sms_spam", "github_issues", "airline_sentiment", "elist")
SETTLED = 1000  # labels after which calibration is judged


class Run(NamedTuple):
    error: float
    calibration: float | None
    regimes: int


@cache
def load(path: Path) -> list[Record]:
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        return list(map(json.loads, lines))


def stream_name(path: Path) -> str:
    return path.name.split(".")[0]


def unlabelled(row: Record) -> Record:
    return {name: value for name, value in row.items() if name != "label"}


def feedback(row: Record) -> Record:
    return {"id": row["id"], "label": row["label"]}


def decisions(sifter: Sifter, events: list[Record]) -> list[Decision]:
    return [outcome for outcome in sifter.sift(events) if isinstance(outcome, Decision)]


def scheduled(sifter: Sifter, rows: list[Record], delay: int, every: int) -> list[Decision]:
    events = []
    for number, row in enumerate(rows):
        events.append(unlabelled(row))
        if number >= delay and (number - delay) % every == 0:
            events.append(feedback(rows[number - delay]))
    return decisions(sifter, events)


def asked(sifter: Sifter, rows: list[Record]) -> list[Decision]:
    """Label only what is flagged for review, as late and as rarely as under `sparse`."""
    decided: list[Decision] = []
    waiting: deque[list[Record]] = deque()
    answered = 0
    for start in range(0, len(rows), ASK_BLOCK):
        block = rows[start : start + ASK_BLOCK]
        due = waiting.popleft() if len(waiting) > ASK_LAG else []
        due = due[: max(0, int(ASK_BUDGET * start) + ASK_BLOCK - answered)]
        answered += len(due)
        decided += decisions(sifter, [*map(feedback, due), *map(unlabelled, block)])
        waiting.append([row for row, d in zip(block, decided[start:], strict=True) if d.review])
    return decided


def calibration_error(confidences: list[float], right: list[bool]) -> float:
    """The mean gap between confidence and accuracy, over ten bins of equal width."""
    bins = np.minimum(np.multiply(confidences, 10).astype(int), 9)
    return float(np.abs(np.bincount(bins, np.subtract(confidences, right))).sum() / len(right))


def play(rows: list[Record], protocol: str, regimes: bool = True) -> Run:
    delay, every = SCHEDULES.get(protocol, SCHEDULES["sparse"])
    with Sifter(None, review_budget=ASK_BUDGET, model={"regimes": regimes}) as sifter:
        decided = (
            asked(sifter, rows) if protocol == "asked" else scheduled(sifter, rows, delay, every)
        )
        opened = max(regime["number"] for regime in sifter.describe()["regimes"])
    right = [d.label == row["label"] for d, row in zip(decided, rows, strict=True)]
    settled = SETTLED * every + delay
    confidences = [d.confidence for d in decided[settled:]]
    judged = len(confidences) >= SETTLED
    return Run(
        1 - fmean(right),
        calibration_error(confidences, right[settled:]) if judged else None,
        opened,
    )


@cache
def result(path: Path, protocol: str, regimes: bool) -> Run:
    return play(load(path), protocol, regimes)


@cache
def best_peers(data: Path) -> dict[tuple[str, str], float]:
    best: dict[tuple[str, str], float] = {}
    with (data / "peer_errors.csv").open(newline="") as file:
        for row in csv.DictReader(file):
            key = row["stream"], row["protocol"]
            best[key] = min(best.get(key, 1.0), float(row["error"]))
    return best


def ratio(path: Path, protocol: str, regimes: bool = True) -> float:
    peers = best_peers(path.parent.parent)
    peer = peers[stream_name(path), protocol if protocol in SCHEDULES else "sparse"]
    return result(path, protocol, regimes).error / peer


def means(paths: list[Path], protocols: tuple[str, ...], regimes: bool = True) -> list[str]:
    return [f"{geometric_mean(ratio(path, p, regimes) for path in paths):.3f}" for p in protocols]


def stream_rows(paths: list[Path], protocols: tuple[str, ...]) -> list[list[str]]:
    return [
        [
            stream_name(path),
            *(f"{ratio(path, p):.2f} ({result(path, p, True).error:.1%})" for p in protocols),
        ]
        for path in paths
    ]


def text_table(paths: list[Path]) -> Table:
    aside = [path for path in paths if stream_name(path) in KEPT_ASIDE]
    tuned = [path for path in paths if path not in aside]
    return Table(
        "Errors on text",
        "Our errors over the best peer's, so lower is better, with our error rate in brackets. "
        "The peer is the best of eleven set-ups of Vowpal Wabbit and River, picked for each cell "
        "in hindsight from the recorded `peer_errors.csv`. `instant` gives every label at once, "
        "`delayed` 100 messages later, and `sparse` one in ten as late. `asked` gives as many, "
        "but of the messages flagged for review, and is set against the peers' `sparse`. Vowpal "
        "Wabbit is told the classes in advance; metasift is not, so with late labels its first "
        "100 decisions all count as errors. The defaults were searched for on the six streams "
        "tuned on, and on nine further sets of public text that have no peer figures. The streams "
        "kept aside were in no search, but their figures were seen: they confirmed the formula for "
        "purity, and their false regimes led to one guard.",
        ["stream", *PROTOCOLS],
        [
            *stream_rows(tuned, PROTOCOLS),
            ["**geometric mean, tuned on**", *means(tuned, PROTOCOLS)],
            *stream_rows(aside, PROTOCOLS),
            ["**geometric mean, kept aside**", *means(aside, PROTOCOLS)],
            ["**geometric mean, all**", *means(paths, PROTOCOLS)],
        ],
    )


def change_table(regimes: list[Path], fields: list[Path], text: list[Path]) -> Table:
    protocols = tuple(SCHEDULES)
    return Table(
        "Errors under changing rules, and on fields alone",
        "As above. In `elist` the interests flip every 300 messages; the other two streams with "
        "regimes are real texts under three synthetic policies that recur. All three were used "
        "in tuning. `elec2` has eight numbers and no text.",
        ["stream", *protocols],
        [
            *stream_rows(regimes, protocols),
            ["**geometric mean**", *means(regimes, protocols)],
            ["the same with `model.regimes = false`", *means(regimes, protocols, False)],
            ["text streams", *means(text, protocols)],
            ["text streams with `model.regimes = false`", *means(text, protocols, False)],
            *stream_rows(fields, protocols),
        ],
    )


def calibration_table(paths: list[Path]) -> Table:
    def cell(path: Path, protocol: str) -> str:
        gap = result(path, protocol, True).calibration
        return "too few labels" if gap is None else f"{gap:.3f}"

    return Table(
        "Calibration",
        f"The mean gap between confidence and accuracy in ten bins, after {SETTLED:,} labels.",
        ["stream", *SCHEDULES],
        [[stream_name(path), *(cell(path, p) for p in SCHEDULES)] for path in paths],
    )


def false_regime_table(paths: list[Path]) -> Table:
    rows = []
    for path in paths:
        shuffled = random.Random(0).sample(load(path), len(load(path)))
        rows.append((stream_name(path), len(shuffled), play(shuffled, "instant").regimes - 1))
    totals = "**all**", sum(row[1] for row in rows), sum(row[2] for row in rows)
    return Table(
        "False regimes",
        "Each stream is shuffled, so that nothing changes, and every label is given at once.",
        ["stream", "messages", "regimes opened"],
        [*rows, totals],
    )


def measure(data: Path, quick: bool) -> list[Table]:
    """Errors, calibration and false regimes on the labelled streams."""
    text, regimes, fields = (
        [
            p
            for p in sorted((data / folder).glob("*.jsonl.gz"))
            if not quick or stream_name(p) in QUICK
        ]
        for folder in ("text", "regimes", "fields")
    )
    return [
        text_table(text),
        change_table(regimes, fields, text),
        calibration_table([*text, *regimes, *fields]),
        false_regime_table(text),
    ]


if __name__ == "__main__":
    main(measure)
