"""Link suggestions: hit rates, speed from a file, latency over HTTP, and memory."""

import gzip
import itertools
import random
import subprocess
import sys
import tempfile
from pathlib import Path
from resource import struct_rusage

import httpx
import msgspec
import numpy as np

from benchmarks.load import flood, post
from benchmarks.report import Table, main
from metasift.config.settings import Settings
from metasift.links.evaluation import DEPTH, evaluate
from metasift.links.read import VisitReader
from tests.daemon.harness import spawned

FILES = ("eshop_2008.jsonl.gz", "wikispeedia_unfinished.jsonl.gz", "nasa_19950801.log.gz")
# The peak of a child counts its parent's memory, so the command runs as a grandchild.
MEASURED = (
    "import resource, subprocess, sys;"
    "subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True);"
    "print(*resource.getrusage(resource.RUSAGE_CHILDREN))"
)


def follow(file: Path | str) -> tuple[float, float]:
    """The CPU-seconds and the peak megabytes of `metasift links follow`."""
    command = [sys.executable, "-m", "metasift", "links", "follow", str(file)]
    printed = subprocess.check_output([sys.executable, "-c", MEASURED, *command])
    used = struct_rusage(map(float, printed.split()))
    return used.ru_utime + used.ru_stime, used.ru_maxrss / 1024


def accuracy_and_speed(data: Path, folder: Path, quick: bool) -> list[Table]:
    (one := folder / "one.jsonl").write_text('{"session": "s", "page": "/"}\n')
    follow(one)  # compiles
    start_up, scores, speeds = follow(one)[0], [], []
    for name in FILES[-1:] if quick else FILES:
        settings, file, title = Settings(), data / "clicks" / name, name.partition(".")[0]
        found = evaluate(VisitReader(settings).read([file]), settings.links)
        hits = [score.hit_rate for score in found.scores]
        scores.append([title, *hits, hits[0] / hits[1], *(s.reciprocal_rank for s in found.scores)])
        seconds, lines = follow(file)[0], gzip.decompress(file.read_bytes()).count(b"\n")
        speeds.append([title, lines, found.visits, lines / seconds, lines / (seconds - start_up)])
    return [
        Table(
            "Links: accuracy",
            "`metasift links evaluate`: each click is scored, then learned. Hit rate at 5, and "
            f"mean reciprocal rank (MRR) in a list of {DEPTH}.",
            [
                *("Stream", "Hit rate", "Markov", "Popularity", "Times Markov"),
                *("MRR", "Markov", "Popularity"),
            ],
            scores,
        ),
        Table(
            "Links: speed from a file",
            "`metasift links follow` on the gzipped file, with a suggestion printed for every "
            f"visit. Lines per CPU-second; starting the process takes {start_up:.2f} s.",
            ["Stream", "Lines", "Visits", "Whole command", "Less start-up"],
            speeds,
        ),
    ]


def latency(data: Path, folder: Path, quick: bool) -> Table:
    lines = gzip.decompress((data / "clicks" / FILES[1]).read_bytes()).splitlines()
    learned, asked = (5000, 1000) if quick else (50_000, 5000)
    questions = [*map(msgspec.json.decode, lines[learned : learned + asked])]
    offered = [*dict.fromkeys(question["page"] for question in questions)][:50]
    cases = {
        "Suggestion": ("suggest", questions),
        "Suggestion from 50 candidates": (
            "suggest",
            [q | {"candidates": offered} for q in questions],
        ),
        "Visit stored, then its suggestion": ("visits", questions[: asked // 5]),
    }
    rows = []
    with spawned(folder) as daemon:
        daemon.client.post(
            "/v1/links/visits", content=b"\n".join(lines[:learned])
        ).raise_for_status()
        for title, (path, bodies) in cases.items():
            requests = [post(f"/v1/links/{path}", msgspec.json.encode(body)) for body in bodies]
            run = flood(httpx.URL(daemon.url).port, requests, 1)
            rows.append([title, *np.percentile(run.latencies, [50, 99]) * 1000, run.refused])
    return Table(
        "Links: latency over HTTP",
        f"One client on loopback, one request at a time, after {learned:,} visits of wikispeedia.",
        ["Request", "Median, ms", "p99, ms", "Refused"],
        rows,
    )


def memory(folder: Path, quick: bool) -> Table:
    rows, file = [], folder / "site.jsonl"
    for urls in (10_000, 50_000) if quick else (100_000, 500_000, 1_000_000):
        chance, numbers = random.Random(0), itertools.count()
        with file.open("wb") as out:
            for session in range(urls // 4):
                pages = [f"/section/{chance.randrange(50)}"]
                pages += [f"/catalogue/item-{next(numbers)}.html" for _ in range(4)]
                visits = [{"session": session, "page": p, "visitor": session} for p in pages]
                out.write(msgspec.json.Encoder().encode_lines(visits))
        rows.append([urls, follow(file)[1]])
    return Table(
        "Links: memory",
        "Peak resident size of `metasift links follow` on a synthetic site, where every visitor "
        "is new and four of five visits are to a new URL.",
        ["Distinct URLs", "MB"],
        rows,
    )


def measure(data: Path, quick: bool) -> list[Table]:
    """Link suggestions beside Markov and popularity; their speed, latency and memory."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        return [
            *accuracy_and_speed(data, folder, quick),
            latency(data, folder, quick),
            memory(folder, quick),
        ]


if __name__ == "__main__":
    main(measure)
