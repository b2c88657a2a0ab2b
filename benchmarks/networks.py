"""Structure learning and inference against pyAgrum, and flat networks against metanetworks."""

import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import TypeVar

import numpy as np
import pandas as pd
import pyagrum

from benchmarks.report import Table, main
from metasift.networks import (
    Metanetwork,
    Network,
    Node,
    Relevance,
    difference,
    learn_metanetwork,
    learn_network,
    load,
)

T = TypeVar("T")

TABLES = {  # name -> target, declared context
    "german_credit": ("class", ["personal_status", "age", "housing", "job"]),
    "vehicle_coupon": ("Y", ["destination", "passanger", "weather", "temperature", "time"]),
}


def timed(work: Callable[[], T]) -> tuple[T, float]:
    start = time.process_time()
    return work(), time.process_time() - start


def tabu(path: Path) -> dict[str, list[str]]:
    learner = pyagrum.BNLearner(str(path))
    learner.setNumberOfThreads(1)
    learner.useLocalSearchWithTabuList()
    graph, name = learner.learnDAG(), learner.nameFromId
    return {name(node): [name(parent) for parent in graph.parents(node)] for node in graph.nodes()}


def structure(folder: Path, samples: int) -> Table:
    rows = []
    for name in "alarm", "hailfinder", "win95pts":
        truth, runs = load(folder / f"{name}.bif"), []
        learn_network(truth.sample(50).iloc[:, :3])
        for seed in range(samples):
            frame = truth.sample(20_000, seed).sample(frac=1, axis=1, random_state=seed)
            with tempfile.TemporaryDirectory() as scratch:
                frame.to_csv(path := Path(scratch, "rows.csv"), index=False)
                theirs, their_time = timed(partial(tabu, path))
            ours, our_time = timed(partial(learn_network, frame))
            wrong = [difference(truth.graph, graph).wrong_edges for graph in (ours.graph, theirs)]
            runs.append([*wrong, our_time, their_time])
        means = np.mean(runs, axis=0).tolist()
        rows.append([name, len(truth.arcs), *means[:2], means[0] / means[1], *means[2:]])
    return Table(
        "Structure learning",
        f"Means of {samples} samples of 20,000 rows with the columns shuffled, on one thread, in "
        "CPU seconds. Wrong edges are missing or extra, whatever their direction. metasift starts "
        "from a DataFrame and also fits the tables; pyAgrum's tabu search, with its defaults, "
        "starts from a CSV file. `hailfinder` and `win95pts` have columns that are exact copies of "
        "others, so the edges at those are partly luck for both.",
        ["Network", "Edges", "Wrong", "Wrong, pyAgrum", "Ratio", "Seconds", "Seconds, pyAgrum"],
        rows,
    )


def peer_posteriors(path: Path, target: str, frame: pd.DataFrame) -> tuple[np.ndarray, float]:
    """The answers, and the CPU time of the faster of pyAgrum's two exact engines for one target."""
    network, runs = pyagrum.loadBN(str(path)), []
    queries = [row.dropna().to_dict() for _, row in frame.iterrows()]

    def answer(engine: pyagrum.LazyPropagation) -> np.ndarray:
        answers = []
        for evidence in queries:
            engine.setEvidence(evidence)
            answers.append(engine.posterior(target).tolist())
        return np.array(answers)

    for kind in pyagrum.LazyPropagation, pyagrum.VariableElimination:
        engine = kind(network)
        engine.setNumberOfThreads(1)
        engine.addTarget(target)
        runs.append(timed(partial(answer, engine)))
    return min(runs, key=lambda run: run[1])


def inference(folder: Path, count: int) -> Table:
    rows, random = [], np.random.default_rng(0)
    for name in "asia", "alarm", "hailfinder", "win95pts", "andes":
        network = load(path := folder / f"{name}.bif")
        ours = theirs = worst = 0.0
        targets = random.choice(list(network.nodes), 4, replace=False).tolist()
        for target in targets:
            frame = network.sample(count).drop(columns=target)
            frame = frame.mask(random.random(frame.shape) < 0.5)
            network.posteriors(target, frame[:1])
            answers, our_time = timed(partial(network.posteriors, target, frame))
            expected, their_time = peer_posteriors(path, target, frame[: count // 100])
            worst = max(worst, abs(answers.to_numpy()[: len(expected)] - expected).max())
            ours, theirs = ours + our_time / count, theirs + their_time / len(expected)
        rates = len(targets) / ours, len(targets) / theirs
        rows.append([name, len(network.nodes), *rates, theirs / ours, f"{worst:.0e}"])
    return Table(
        "Exact inference",
        f"Queries per CPU-second for four random targets, each in a DataFrame of {count:,} rows in "
        "which a different random half of the nodes is observed. pyAgrum answers a hundredth of "
        "them, on one thread, with the faster of lazy propagation and variable elimination.",
        ["Network", "Nodes", "metasift", "pyAgrum", "Ratio", "Largest difference"],
        rows,
    )


def shops(count: int = 30) -> Metanetwork:
    """Shops fall into two hidden groups that read `a` and `b` in opposite ways (C links).

    `c` matters in three of the six regions only (an R link).
    """
    lean = np.array([[0.5, 0.3, 0.15, 0.05], [0.05, 0.15, 0.3, 0.5]])
    both = [lean, lean[::-1]]
    predictive = [
        Node("y", "ny", [0.5, 0.5]),
        Node("a", range(4), both, ["group", "y"]),
        Node("b", range(4), both[::-1], ["group", "y"]),
        Node("c", range(4), lean, ["y"]),
        Node("noise", range(3), [0.5, 0.3, 0.2]),
    ]
    context = [
        Node("shop", [f"s{n:02}" for n in range(count)], np.full(count, 1 / count)),
        Node("region", range(6), np.full(6, 1 / 6)),
        Node("group", range(2), np.eye(2)[np.arange(count) % 2], ["shop"]),
    ]
    link = Relevance("y", by="region", psi=[1, 0] * 3, children=["c"])
    return Metanetwork([predictive, context], [link])


def cross_validate(
    frame: pd.DataFrame, target: str, learn: Callable[[pd.DataFrame], Network], folds: int
) -> float:
    fold, wrong = np.random.default_rng(0).permutation(len(frame)) % folds, []
    for held in range(folds):
        test = frame[fold == held]
        guesses = learn(frame[fold != held]).predict(target, test)
        wrong.append((guesses != test[target].astype(str)).mean())
    return fmean(wrong)


def metanetworks(folder: Path, folds: int) -> Table:
    cases = {name: (pd.read_csv(folder / f"{name}.csv"), *how) for name, how in TABLES.items()}
    for count in 1000, 3000:
        frame = shops().sample(count).drop(columns="group")
        cases[f"synthetic, {count:,} rows"] = frame, "y", ["shop", "region"]
    rows = []
    for name, (frame, target, context) in cases.items():
        meta = partial(learn_metanetwork, target=target)
        declared = (partial(meta, context=context, control=kind) for kind in ("C", "R", "RC"))
        errors = [cross_validate(frame, target, f, folds) for f in (learn_network, *declared, meta)]
        rows.append([name, 1 - frame[target].value_counts(normalize=True).max(), *errors])
    return Table(
        "Flat networks and metanetworks",
        f"Error in {folds}-fold cross-validation by row. The declared context is the applicant's "
        "status, age, housing and job in `german_credit`, and the situation in `vehicle_coupon`. "
        "In the synthetic data, thirty shops fall into two groups that read two attributes in "
        "opposite ways, and a third attribute matters in half the regions.",
        ["Table", "Majority", "Flat", "C", "R", "RC", "RC, context found"],
        rows,
    )


def measure(data: Path, quick: bool) -> list[Table]:
    """Structure learning, exact inference, and the error of flat networks and metanetworks."""
    pyagrum.setNumberOfThreads(1)
    return [
        structure(data / "networks", 1 if quick else 3),
        inference(data / "networks", 2000 if quick else 10_000),
        metanetworks(data / "tables", 2 if quick else 5),
    ]


if __name__ == "__main__":
    main(measure)
