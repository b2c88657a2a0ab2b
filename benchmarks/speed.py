"""Messages per CPU-second of `metasift filter` and the library, beside the peers."""

import csv
import gzip
import itertools
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
import uuid
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from benchmarks.peers import vw_line
from benchmarks.report import Table, main
from metasift import Sifter

METASIFT = [sys.executable, "-m", "metasift"]
TWEETS = "crisis_informative"
DELAY = 100
RIVER_MESSAGES = 10_000


class Case(NamedTuple):
    name: str
    stream: str
    messages: int
    label_every: int  # 0: labels for the first thousand messages only
    rounds: int = 3
    nested: bool = False  # with synthetic attributes, as tickets have them
    format: str = "jsonl"


CASES = [
    Case("tweets, 2 classes, 1 label in 10", TWEETS, 250_000, 10, rounds=7),
    Case("the same, a million", TWEETS, 1_000_000, 10),
    Case("the same, one message", TWEETS, 1, 10),
    Case("tweets, no labels after the first 1,000", TWEETS, 250_000, 0),
    Case("tweets, every label", TWEETS, 100_000, 1),
    Case("short questions, 77 classes, 1 label in 10", "banking77", 100_000, 10),
    Case("long mail, 2 classes, 1 label in 10", "spamassassin", 40_000, 10),
    Case("tweets with nested attributes, 1 label in 10", TWEETS, 100_000, 10, nested=True),
    Case("tweets as CSV, a label in 1 row of 10", TWEETS, 100_000, 10, format="csv"),
]


class Cost(NamedTuple):
    cpu: float
    wall: float
    megabytes: float


def events(data: Path, case: Case) -> list[dict[str, Any]]:
    """The stream repeated, each message with a random id and a word that makes it distinct."""
    with gzip.open(data / "text" / f"{case.stream}.jsonl.gz") as lines:
        rows = [msgspec.json.decode(line) for line in lines]
    rng, stream, labels = random.Random(0), [], []
    for number, row in enumerate(itertools.islice(itertools.cycle(rows), case.messages)):
        id_ = str(uuid.UUID(int=rng.getrandbits(128)))
        stream.append(row | {"id": id_, "text": f"{row['text']} n{number}"})
        if case.nested:
            stream[-1]["user"] = {"name": f"u{rng.randrange(5000)}", "tier": rng.choice("abc")}
            stream[-1] |= {"size": rng.randrange(1000), "tags": rng.sample("uvwxyz", 2)}
        if case.format == "csv":
            stream[-1]["label"] *= number % case.label_every == 0
            continue
        labels.append({"id": id_, "label": stream[-1].pop("label")})
        due = number - DELAY
        if due >= 0 and (due % case.label_every == 0 if case.label_every else due < 1000):
            stream.append(labels[due])
    return stream


def write(stream: list[dict[str, Any]], file: Path) -> None:
    if file.suffix == ".csv":
        with file.open("w", encoding="utf-8", newline="") as table:
            writer = csv.DictWriter(table, stream[0])
            writer.writeheader()
            writer.writerows(stream)
    else:
        file.write_bytes(msgspec.json.Encoder().encode_lines(stream))


def cost(command: list[str], source: Path | None = None) -> Cost:
    """Of a whole process, from its start to its exit."""
    # A child's peak memory starts from its parent's, so a small shell stands between the two.
    report = "import os,sys;_,s,u=os.wait4(os.spawnv(os.P_NOWAIT,sys.argv[1],sys.argv[1:]),0);"
    report += "print(s,u.ru_utime+u.ru_stime,u.ru_maxrss/1024,file=sys.stderr)"
    started = time.perf_counter()
    with (source or Path(os.devnull)).open("rb") as stdin:
        done = subprocess.run(
            [sys.executable, "-S", "-c", report, *command],
            stdin=stdin,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            check=True,
        )
    status, cpu, megabytes = map(float, done.stderr.split()[-3:])
    if status:
        raise RuntimeError(done.stderr.decode())
    return Cost(cpu, time.perf_counter() - started, megabytes)


def filter_row(data: Path, case: Case, folder: Path) -> list[object]:
    stream, file, state = events(data, case), folder / f"events.{case.format}", folder / "state"
    classes = str(max(2, len({event.get("label") for event in stream}) - 1))
    peer = [sys.executable, "-m", "benchmarks.peers"]
    write(stream, file)
    pairs = []
    for _ in range(case.rounds):
        shutil.rmtree(state, ignore_errors=True)
        ours = cost([*METASIFT, "filter", "--state", str(state), "--format", case.format], file)
        pairs.append((ours, cost([*peer, "vw", classes, case.format], file)))
    ours, vw = (sorted(costs)[case.rounds // 2] for costs in zip(*pairs, strict=True))
    start = stream[: RIVER_MESSAGES * 5 // int(classes) if int(classes) > 5 else 5 * RIVER_MESSAGES]
    write(start, file)
    river = (
        sum("text" in event for event in start)
        / cost([*peer, "river", classes, case.format], file).cpu
    )
    rate = case.messages / ours.cpu
    rates = [rate, case.messages / vw.cpu, vw.cpu / ours.cpu, river, rate / river]
    return [case.name, case.messages, *rates, ours.megabytes]


def start_rows(folder: Path) -> list[list[object]]:
    """On the store that the first case has left."""
    (folder / "one.jsonl").write_text('{"id": "one", "text": "roads closed by the flood"}\n')
    state = ["--state", str(folder / "state")]
    commands = {
        "metasift --help": ["--help"],
        "filter, one message": ["filter", *state, str(folder / "one.jsonl")],
        "explain": ["explain", "one", *state],
    }
    return [
        [name, statistics.median(cost([*METASIFT, *words]).wall for _ in range(3))]
        for name, words in commands.items()
    ]


def library_rows(data: Path, case: Case, folder: Path) -> list[list[object]]:
    from vowpalwabbit import Workspace

    stream = events(data, case)
    messages = [event for event in stream if "text" in event]
    numbers: dict[str, int] = {}
    labels = {
        e["id"]: numbers.setdefault(e["label"], len(numbers) + 1) for e in stream if "label" in e
    }
    lines = (f"{labels.get(message['id'], '')} {vw_line(message)}\n" for message in messages)
    (folder / "vw.txt").write_text("".join(lines))
    options = f"--oaa {len(numbers)} --quiet -d {folder / 'vw.txt'} -p {os.devnull}"
    turns = timeit.repeat(lambda: Workspace(options).finish(), timer=time.process_time, number=1)
    native = len(messages) / statistics.median(turns)

    def rate(call: Any, records: list[dict[str, Any]], size: int) -> float:
        started = time.process_time()
        for start in range(0, len(records), size):
            call(records[start : start + size])
        return sum("text" in record for record in records) / (time.process_time() - started)

    with Sifter() as warm:
        warm.sift(stream[:2000])
    with Sifter() as sifter, Sifter() as single:
        rates = {
            "`sift`, 5,000 records a call": rate(sifter.sift, stream, 5000),
            "`predict` (no learning), 5,000 a call": rate(sifter.predict, messages, 5000),
            "`sift`, one record a call": rate(single.sift, stream[:5000], 1),
        }
        explained = rate(lambda batch: sifter.explain(batch[0]["id"]), messages[-300:], 1)
    rows: list[list[object]] = [[name, ours, native, ours / native] for name, ours in rates.items()]
    return [*rows, ["`explain`", explained, "-", "-"]]


def measure(data: Path, quick: bool) -> list[Table]:
    """Speed of the command line and the library."""
    cases = CASES[:1] if quick else CASES
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for nested in False, True:  # compiles the kernels
            filter_row(data, CASES[0]._replace(messages=5000, rounds=1, nested=nested), folder)
        filtering = [filter_row(data, cases[0], folder)]
        starting = start_rows(folder)
        filtering += [filter_row(data, case, folder) for case in cases[1:]]
        library = library_rows(data, cases[0], folder)
    return [
        Table(
            "Speed of `metasift filter`",
            "Messages per CPU-second of the whole process, start-up included, JSON lines in and"
            " out. A public stream is repeated, each message with a random id and one added word;"
            " labels come 100 messages late. metasift has its defaults and stores everything. The"
            " peers (`benchmarks/peers.py`) store nothing and use single words: Vowpal Wabbit"
            " `--oaa` from Python, and River's naive Bayes on the first 50,000 lines or fewer."
            " The nested attributes are synthetic: an object of two names, a number and a list. The"
            " first row is the median of seven alternating runs, and the others of three.",
            ["Case", "Messages", "metasift", "VW", "Ratio", "River", "Ratio", "metasift's MB"],
            filtering,
        ),
        Table(
            "Start-up",
            "Wall seconds, the median of three, compiled kernels and 250,000 stored decisions.",
            ["Command", "Seconds"],
            starting,
        ),
        Table(
            "Speed of the library",
            "Messages per CPU-second of `Sifter()` without a folder, on the first case above, given"
            " dicts. Vowpal Wabbit reads its own file of words already split, in C++ throughout"
            " (the median of five runs).",
            ["Call", "metasift", "VW on its own file", "Ratio"],
            library,
        ),
    ]


if __name__ == "__main__":
    main(measure)
