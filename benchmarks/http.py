"""The daemon over HTTP: throughput, latency, latency during a retraining, and search."""

import gzip
import itertools
import os
import random
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx
import msgspec
import numpy as np

from benchmarks.load import Run, flood, pace, post
from benchmarks.report import Table, main
from tests.daemon.harness import spawned

BATCH = 500
RATE = 1000
LABEL_DELAY = 200  # labels, so that each arrives after its message
SEARCHES = (
    "/v1/decisions",
    "/v1/decisions?q=earthquake",
    "/v1/decisions?q=nowhere-to-be-found",
    "/v1/decisions?attribute=crisis=none",
    "/v1/decisions?outcome=wrong",
    "/v1/review",
    "/v1/status",
    "/metrics",
)


class Traffic:
    """Distinct tweets with random ids, and a late label for one in ten."""

    def __init__(self, data: Path) -> None:
        (file,) = (data / "text").glob("crisis_informative*.gz")
        tweets = [*map(msgspec.json.decode, gzip.decompress(file.read_bytes()).splitlines())]
        self._tweets = enumerate(itertools.cycle(tweets))
        self._labels: deque[dict[str, str]] = deque()
        self._chance = random.Random(0)

    def requests(self, messages: int, size: int | None = None) -> list[bytes]:
        """One object in each request, or else arrays of `size`."""
        requests = []
        for _ in range(messages // (size or 1)):
            batch = [self._message() for _ in range(size or 1)]
            due = [self._labels.popleft() for _ in range(len(self._labels) - LABEL_DELAY)]
            for path, records in ("/v1/messages", batch), ("/v1/feedback", due):
                if records:
                    requests.append(
                        post(path, msgspec.json.encode(records if size else records[0]))
                    )
        return requests

    def _message(self) -> dict[str, Any]:
        number, tweet = next(self._tweets)
        id_ = f"{self._chance.getrandbits(128):032x}"
        if number % 10 == 0:
            self._labels.append({"id": id_, "label": tweet["label"]})
        return {"id": id_, "text": f"{tweet['text']} {number}", "crisis": tweet["crisis"]}


@contextmanager
def peer() -> Iterator[tuple[int, int]]:
    """The port and process id of Vowpal Wabbit's server."""
    with socket.create_server(("127.0.0.1", 0), backlog=2048) as listener:
        command = [sys.executable, "-m", "benchmarks.http_peer", str(listener.fileno())]
        with subprocess.Popen(command, pass_fds=[listener.fileno()]) as process:
            try:
                yield listener.getsockname()[1], process.pid
            finally:
                process.kill()


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def throughput(port: int, pid: int, traffic: Traffic, scale: int) -> list[list[object]]:
    flood(port, traffic.requests(20 * BATCH, BATCH), 1)
    rows: list[list[object]] = []
    for unit, messages, size, connections in (
        ("single requests, 1 connection", 400 * scale, None, 1),
        ("single requests, 128 connections", 6_000 * scale, None, 128),
        (f"messages in arrays of {BATCH}, 8 connections", 40_000 * scale, BATCH, 8),
    ):
        requests = traffic.requests(messages, size)
        before = cpu_seconds(pid)
        run = checked(flood(port, requests, connections))
        count = messages if size else len(requests)
        rows.append([unit, count / run.seconds, count / (cpu_seconds(pid) - before)])
    return rows


def checked(run: Run) -> Run:
    if run.refused:
        raise RuntimeError(f"{run.refused} requests were refused")
    return run


def percentiles(run: Run) -> list[object]:
    milliseconds = 1000 * np.percentile(checked(run).latencies, [50, 99, 100])
    return [len(run.latencies), *milliseconds.tolist()]


def while_retraining(client: httpx.Client, port: int, requests: list[bytes]) -> Run:
    """From before the operator's request until its result is logged."""
    done = threading.Event()

    def retrain() -> None:
        try:
            time.sleep(0.2)
            client.post("/v1/retrainings").raise_for_status()
            while client.get("/v1/retrainings?limit=1").json()["items"][0]["result"] == "pending":
                time.sleep(0.25)
        finally:
            done.set()

    with ThreadPoolExecutor(1) as pool:
        retraining = pool.submit(retrain)
        run = pace(port, itertools.takewhile(lambda _: not done.is_set(), requests), RATE)
        retraining.result()
    return run


def search_times(client: httpx.Client) -> list[list[object]]:
    def milliseconds(path: str) -> float:
        return 1000 * client.get(path).raise_for_status().elapsed.total_seconds()

    return [[f"`{path}`", max(milliseconds(path) for _ in range(3))] for path in SEARCHES]


def measure(data: Path, quick: bool) -> list[Table]:
    """HTTP speed, beside Vowpal Wabbit behind the same web server."""
    scale = 1 if quick else 4
    with peer() as (port, pid):
        theirs = throughput(port, pid, traffic := Traffic(data), scale)
        peer_latency = percentiles(pace(port, iter(traffic.requests(2 * RATE * scale)), RATE))
    with tempfile.TemporaryDirectory() as folder, spawned(folder) as daemon:
        client, port = daemon.client, int(daemon.url.rpartition(":")[2])
        ours = throughput(port, daemon.process.pid, traffic := Traffic(data), scale)
        usual = percentiles(pace(port, iter(traffic.requests(3 * RATE * scale)), RATE))
        precedents = client.get("/v1/status").json()["precedents"]
        retraining = percentiles(while_retraining(client, port, traffic.requests(60 * RATE)))
        while (stored := client.get("/v1/status").json()["decisions"]) < (0 if quick else 10**6):
            checked(flood(port, traffic.requests(100 * BATCH, BATCH), 8))
        searches = search_times(client)
    return [
        Table(
            "HTTP throughput",
            "Distinct `crisis_informative` tweets with random ids and a late label for one in ten, "
            "from a load generator on the same machine. metasift has its default settings and "
            "syncs each answer to disk first. Vowpal Wabbit (VW) runs behind Starlette and "
            "uvicorn, and stores nothing.",
            ["", "metasift, a second", "per CPU-second", "VW, a second", "per CPU-second"],
            [[*own, *other[1:]] for own, other in zip(ours, theirs, strict=True)],
        ),
        Table(
            f"HTTP latency at {RATE:,} requests a second",
            "Single requests sent on a timetable; each is timed from when it was due.",
            ["", "requests", "median, ms", "p99, ms", "longest, ms"],
            [
                ["metasift", *usual],
                [f"metasift, relearning from {precedents:,} precedents", *retraining],
                ["Vowpal Wabbit, storing nothing", *peer_latency],
            ],
        ),
        Table(
            f"Reading with {stored:,} stored decisions",
            "The slowest of three requests for the first page.",
            ["Request", "ms"],
            searches,
        ),
    ]


if __name__ == "__main__":
    main(measure)
