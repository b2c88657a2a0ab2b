"""Expert statements: reconciliation, worth on real streams, cost, and candidate lists."""

import gzip
import json
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.report import Table, main
from benchmarks.rule_sets import SENSIBLE, keyword_rules, many_rules, synthetic_experts
from metasift.engine.sifter import Sifter
from metasift.messages.types import Message
from metasift.metanet.experts.matcher import Matcher
from metasift.metanet.experts.reconcile import bayesian, iterative
from metasift.metanet.experts.reconcile.problem import Problem

BATCH = 2000


def load(data: Path, stream: str) -> list[dict]:
    with gzip.open(data / "text" / f"{stream}.jsonl.gz", "rt", encoding="utf-8") as lines:
        return list(map(json.loads, lines))


def decide(records: list[dict], rules: str = "", **settings: object) -> tuple[list, float]:
    """The decisions of a new store, and the CPU seconds that they took."""
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "benchmark.rules")).write_text(rules, encoding="utf-8")
        with Sifter(Path(folder, "state"), rules=str(path), **settings) as sifter:
            decisions, started = [], time.process_time()
            for start in range(0, len(records), BATCH):
                decisions += sifter.sift(records[start : start + BATCH])
            return decisions, time.process_time() - started


def squared_errors(seed: int, experts: int, draws: int) -> list[float]:
    """Of averaging, the iterative and the Bayesian algorithm, over the values someone spoke of."""
    rulebook, truth = synthetic_experts(seed, experts)
    problem, points = Problem(rulebook), [Message("", "", {"x": x}) for x in range(len(truth))]
    covers = Matcher([each.condition for each in problem.statements]).matches(points)
    spoken = covers.any(axis=0)
    cell = Matcher([problem.space.describe(c.box) for c in problem.cells]).matches(points).argmax(0)
    estimates = [
        problem.stated[:, 0] @ covers / np.maximum(covers.sum(axis=0), 1),
        iterative.reconcile(problem).estimates[cell, 0],
        bayesian.reconcile(problem, draws=draws).estimates[cell, 0],
    ]
    return [float(((each - truth)[spoken] ** 2).mean()) for each in estimates]


def reconciliation(quick: bool) -> Table:
    problems, rows = 10 if quick else 60, []
    for experts in (6, 9, 15):
        errors = np.mean([squared_errors(seed, experts, 1000) for seed in range(problems)], axis=0)
        rows.append([experts, *errors.tolist()])
    return Table(
        "Reconciling experts of whom a third are wrong",
        f"Mean squared error over {problems} synthetic problems a row. The truth is a step "
        "function on 12 values. Each expert gives its mean over an interval with a little noise, "
        "except every third, who gives a random number. The Bayesian algorithm draws 1,000 trees.",
        ["Experts", "Averaging", "Iterative", "Bayesian"],
        rows,
    )


def worth(data: Path, quick: bool) -> Table:
    rows = []
    for stream in SENSIBLE:
        records = load(data, stream)[: 2000 if quick else None]
        kinds = {
            "none": "",
            "sensible": keyword_rules(stream),
            "wrong": keyword_rules(stream, True),
        }
        for kind, rules in kinds.items():
            decisions, _ = decide(records, rules)
            wrong = [
                d.label != record["label"] for d, record in zip(decisions, records, strict=True)
            ]
            rows.append([stream, kind, sum(wrong[:500]), sum(wrong[1000:])])
    return Table(
        "Ten sensible rules and ten wrong ones",
        "Errors when every message is decided and then learned. The keyword rules are "
        "model-written; the wrong ones have the same conditions with other classes.",
        ["Stream", "Rules", "First 500 messages", "After the first 1,000"],
        rows,
    )


def cost(data: Path, quick: bool) -> Table:
    tweets = load(data, "airline_sentiment")
    records = [
        {**record, "id": at, "label": None if at % 10 else record["label"]}
        for at, record in enumerate(tweets * (1 if quick else 3))
    ]
    rules, seconds = {0: "", 200: many_rules(tweets, 200, "airline")}, {0: [], 200: []}
    for _ in range(2 if quick else 5):
        for count, text in rules.items():
            seconds[count].append(decide(records, text, retrain=False)[1])
    rates = {count: len(records) / min(times) for count, times in seconds.items()}
    return Table(
        "The cost of 200 rules",
        "Tweets a CPU-second through `Sifter.sift` into a store on disk, one in ten labelled, best "
        "of alternating runs. Each rule has a word and a phrase, and a third also an attribute.",
        ["Rules", "Messages a second", "Throughput lost"],
        [[count, rate, f"{1 - rate / rates[0]:.1%}"] for count, rate in rates.items()],
    )


def candidates(data: Path, quick: bool) -> Table:
    records, rows = load(data, "banking77")[: 3000 if quick else None], []
    for coverage in (0.8, 0.9, 0.95):
        decisions, _ = decide(records, coverage=coverage)
        pairs = zip(decisions, records, strict=True)
        listed = [(d.candidates, record["label"]) for d, record in pairs if d.candidates]
        held = np.mean([label in shortlist for shortlist, label in listed])
        size = float(np.median([len(shortlist) for shortlist, _ in listed]))
        rows.append([f"{coverage:.0%}", len(listed), f"{held:.1%}", size])
    return Table(
        "Candidate lists",
        "The `unsure` decisions on banking77 (77 classes), from its first message on, when every "
        "message is decided and then learned.",
        ["Stated coverage", "Unsure decisions", "Lists with the true label", "Median length"],
        rows,
    )


def measure(data: Path, quick: bool) -> list[Table]:
    """Measure expert statements."""
    return [reconciliation(quick), worth(data, quick), cost(data, quick), candidates(data, quick)]


if __name__ == "__main__":
    main(measure)
