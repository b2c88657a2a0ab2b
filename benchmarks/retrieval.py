"""How quickly and how completely precedents are found.

Set CBRKIT_PYTHON if cbrkit is installed for another interpreter than this one.
"""

import gzip
import json
import os
import random
import subprocess
import sys
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from benchmarks.report import Table, main
from metasift.cbr.casebase import CaseBase
from metasift.cbr.index import Index
from metasift.cbr.nearest import CANDIDATES, POSTINGS
from metasift.cbr.profiles import profiles
from metasift.cbr.retrieve import make_search, shortlist
from metasift.cbr.source import PrecedentSource
from metasift.cbr.terms import FIRST_WORD, WIDTH, Terms, terms_of
from metasift.config.precedents import Precedents
from metasift.messages.features import featurize
from metasift.messages.types import Message
from metasift.metanet.tape import LEARN, Tape

K, QUERIES, BATCH = 10, 100, 5000


def shuffled(path: Path) -> list[dict[str, Any]]:
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        rows = list(map(json.loads, lines))
    random.Random(0).shuffle(rows)
    return rows


def spliced(texts: list[str]) -> Iterator[Message]:
    """Synthetic texts without end: the first half of one, and the second half of another."""
    rng, split = random.Random(0), [text.split() for text in texts]
    halves = [(" ".join(w[: len(w) // 2]), " ".join(w[len(w) // 2 :])) for w in split]
    while True:
        yield Message("", f"{rng.choice(halves)[0]} {rng.choice(halves)[1]}")


def exact_cosines(index: Index, queries: Terms) -> Iterator[NDArray[np.float32]]:
    """Each query's idf-weighted cosine to every case, by sparse algebra."""
    columns = np.arange(WIDTH, dtype=np.uint8)
    held = (columns >= FIRST_WORD) & (columns < index.sizes[:, None])
    terms = index.terms[held]
    vocabulary = np.unique(terms)
    numbers = np.searchsorted(vocabulary, terms).astype(np.int32)
    idf = np.log((np.count_nonzero(index.sizes) + 1.5) / (np.bincount(numbers) + 0.5))
    starts = np.concatenate([[0], held.sum(axis=1).cumsum()])
    cases = sparse.csr_array((idf.astype(np.float32)[numbers], numbers, starts))
    norms = np.sqrt(cases.power(2).sum(axis=1)) + 1e-9
    by_term = cases.tocsc()
    for row, size in zip(queries.terms, queries.sizes, strict=True):
        known = np.flatnonzero(np.isin(vocabulary, row[FIRST_WORD:size]))
        yield by_term[:, known] @ idf[known] / norms


def recall(scores: NDArray[Any], found: list[int]) -> float:
    """The share of the true K best that were found; a tie with the last of them counts."""
    return float(np.sum(scores[found[:K]] >= np.partition(scores, -K)[-K] - 1e-6)) / K


def index_row(messages: Iterator[Message], queries: list[Message], size: int) -> list[object]:
    source = PrecedentSource(Precedents(capacity=size))
    while missing := min(BATCH, size - len(source)):
        batch, rows = list(islice(messages, missing)), np.arange(missing, dtype=np.int32)
        ops = np.full(missing, LEARN, np.int8)
        source.run(Tape(ops, rows, rows * 0, batch, rows.astype(np.int64), featurize(batch), ["x"]))
    found, seconds = [], []
    for query in [queries[-1], *queries]:  # the first loads the kernels
        began = time.process_time()
        search = make_search(POSTINGS, CANDIDATES)
        found.append(shortlist(source.index, terms_of(featurize([query])), 0, search))
        seconds.append(time.process_time() - began)
    truths = exact_cosines(source.index, terms_of(featurize(queries)))
    share = np.mean([recall(*pair) for pair in zip(truths, found[1:], strict=True)])
    millis = 1000 * np.array(seconds[1:])
    return [size, float(millis.mean()), float(np.quantile(millis, 0.95)), f"{share:.1%}"]


def timed_recall(
    base: CaseBase, queries: list[dict[str, Any]], truths: list[NDArray[Any]]
) -> list[object]:
    base.retrieve(queries[0])
    began = time.process_time()
    found = [[neighbour.key - 1 for neighbour in base.retrieve(query, K)] for query in queries]
    millis = 1000 * (time.process_time() - began) / len(queries)
    return [millis, f"{np.mean([recall(*pair) for pair in zip(truths, found, strict=True)]):.1%}"]


def text_rows(texts: list[str], queries: list[str]) -> list[list[object]]:
    base = CaseBase()
    base.retain({"text": text, "label": "x"} for text in texts)
    cases, asked = (
        [profile["text"].words for profile in profiles([Message("", text) for text in some])]
        for some in (texts, queries)
    )
    truths = [np.array([len(q & case) / len(q | case) for case in cases]) for q in asked]
    ours = timed_recall(base, [{"text": text} for text in queries], truths)
    peer = subprocess.run(
        [os.environ.get("CBRKIT_PYTHON", sys.executable), "-m", "benchmarks.cbrkit_peer"],
        input=json.dumps({"cases": cases, "queries": asked[:20]}, default=list),
        capture_output=True,
        text=True,
        cwd=Path(__file__).parents[1],
    )
    theirs = (
        ["did not run", ""] if peer.returncode else [1000 * float(peer.stdout), "100% (a scan)"]
    )
    title = f"{len(texts):,} tweets, Jaccard"
    return [[title, "metasift", *ours], [title, "cbrkit", *theirs]]


def number_row(rows: list[dict[str, Any]], queries: int) -> list[object]:
    names = [name for name in rows[0] if name not in ("id", "label", "ts")]
    points = np.array([[row[name] for name in names] for row in rows], float)
    records = [dict(zip(names, point, strict=True)) for point in points.tolist()]
    base = CaseBase(measure="euclidean")
    base.retain({**record, "label": "x"} for record in records[queries:])
    points /= np.ptp(points, axis=0)
    truths = [-np.linalg.norm(points[queries:] - point, axis=1) for point in points[:queries]]
    title = f"{len(base):,} rows of {len(names)} numbers, Euclidean"
    return [title, "metasift", *timed_recall(base, records[:queries], truths)]


def measure(data: Path, quick: bool) -> list[Table]:
    """Retrieval of the ten nearest precedents."""
    rows = shuffled(data / "text/crisis_informative.jsonl.gz")
    rows += shuffled(data / "text/airline_sentiment.jsonl.gz")
    texts = list(dict.fromkeys(row["text"] for row in rows))
    random.Random(0).shuffle(texts)
    asked, texts = texts[:QUERIES], texts[QUERIES:]
    queries = [Message("", text) for text in asked]
    sizes = [10_000, 100_000] if quick else [10_000, 100_000, 1_000_000]
    few = 20 if quick else 50
    return [
        Table(
            "Searching the precedent index",
            "The precedents are synthetic, each half of one tweet joined to half of another. The "
            f"queries are {QUERIES} other, real tweets. Times are CPU time from a query's text to "
            "the ranked candidates. Recall is against exact idf-weighted cosine over all cases.",
            ["Precedents", "Mean ms", "95th percentile ms", "True ten nearest found"],
            [index_row(spliced(texts), queries, size) for size in sizes],
        ),
        Table(
            "Nearest cases under a chosen measure",
            "`CaseBase.retrieve` ranks the index's candidates by the measure, as `explain` does. "
            "cbrkit scans all cases, and is given ready-made sets of words. Recall is against a "
            "full scan; the numbers are those of `elec2`.",
            ["Case base", "Library", "CPU ms a query", "True ten nearest found"],
            [
                *text_rows(texts[: 5000 if quick else None], asked[:few]),
                number_row(
                    shuffled(data / "fields/elec2.jsonl.gz")[: 5000 if quick else None], few
                ),
            ],
        ),
    ]


if __name__ == "__main__":
    main(measure)
