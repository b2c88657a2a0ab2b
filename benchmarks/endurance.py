"""Long runs and crashes."""

import gzip
import json
import os
import random
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle, islice
from pathlib import Path

import msgspec

from benchmarks.report import Table, main

STREAM = "text/crisis_informative.jsonl.gz"
LABEL_EVERY, BLOCK = 10, 5000


class Filter:
    """A `metasift filter` process that is sent blocks of lines."""

    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        self.process = process

    def decide(self, blocks: Iterator[bytes], messages: int) -> None:
        def send() -> None:
            self.process.stdin.writelines(blocks)
            self.process.stdin.flush()

        sender = threading.Thread(target=send, daemon=True)
        sender.start()
        while messages:
            answers = self.process.stdout.read1(2**20)
            assert answers, "filter has stopped"
            messages -= answers.count(b"\n")
        sender.join()

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def peak_megabytes(self) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


@contextmanager
def killed_at_the_end(state: str) -> Iterator[Filter]:
    command = [sys.executable, "-m", "metasift", "filter", "--state", state]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            yield Filter(process)
        finally:
            process.kill()


def blocks(data: Path) -> Iterator[bytes]:
    """The stream over and over, each message with a random id and a word of its own."""
    with gzip.open(data / STREAM) as file:
        rows = cycle([json.loads(line) for line in file])
    rng, encode = random.Random(0), msgspec.json.Encoder().encode_lines
    while True:
        records = []
        for number, row in enumerate(islice(rows, BLOCK)):
            id_ = f"{rng.getrandbits(64):016x}"
            records.append({"id": id_, "text": f"{row['text']} {id_[:8]}", "crisis": row["crisis"]})
            if number % LABEL_EVERY == 0:
                records.append({"id": id_, "label": row["label"]})
        yield encode(records)


def microseconds(data: Path, short: int, long: int) -> list[float]:
    """Per message, in young runs and an old one. They take turns, as a machine's speed drifts."""
    stream, turn, spent = blocks(data), short // 4, [0.0, 0.0]

    def decide(running: Filter, messages: int) -> float:
        before = running.cpu_seconds()
        running.decide(islice(stream, messages // BLOCK), messages)
        return running.cpu_seconds() - before

    with tempfile.TemporaryDirectory() as folder, killed_at_the_end(f"{folder}/old") as old:
        decide(old, long - 9 * turn)
        for number in range(3):
            with killed_at_the_end(f"{folder}/{number}") as young:
                decide(young, turn)
                for _ in range(3):
                    spent = [spent[0] + decide(young, turn), spent[1] + decide(old, turn)]
    return [1e6 * seconds / (9 * turn) for seconds in spent]


def run(data: Path, messages: int) -> list[float]:
    with tempfile.TemporaryDirectory() as state:
        with killed_at_the_end(state) as running:
            running.decide(islice(blocks(data), messages // BLOCK), messages)
            megabytes = running.peak_megabytes()
        started = time.monotonic()
        with killed_at_the_end(state) as restarted:
            restarted.decide(iter([b'{"text": "is anyone there?"}\n']), 1)
            restart = time.monotonic() - started, restarted.cpu_seconds()
            restarted.process.stdin.close()
            restarted.process.wait()
        disk = sum(file.stat().st_size for file in Path(state).iterdir()) / messages
    return [megabytes, *restart, disk]


def growth(data: Path, quick: bool) -> Table:
    short, long = (20_000, 200_000) if quick else (200_000, 2_000_000)
    run(data, 2 * BLOCK)  # compiles the kernels, if they are not cached
    young, old = microseconds(data, short, long)
    first, second = [young, *run(data, short)], [old, *run(data, long)]
    names = [
        "CPU time per message, µs",
        "Peak memory, MB",
        "Restart, s",
        "CPU time of the restart, s",
        "Disk per message, bytes",
    ]
    return Table(
        "A long run",
        "`metasift filter` on `crisis_informative`, repeated with random ids and a random word in"
        " each message, and one label in ten. Time is that of the last three quarters of three"
        " short runs, which take turns with the end of a long one; snapshots are included. Restart"
        " is the time from starting the command after kill -9 to its first decision. Disk includes"
        " the model's snapshots.",
        ["", f"{short:,} messages", f"{long:,} messages", "Change"],
        [(n, a, b, f"{b / a - 1:+.0%}") for n, a, b in zip(names, first, second, strict=True)],
    )


def crashes(data: Path, quick: bool) -> Table:
    command = [sys.executable, "-m", "benchmarks.crashes", data / STREAM, "10" if quick else "100"]
    done = subprocess.run(
        command, stdout=subprocess.PIPE, check=True, cwd=Path(__file__).parents[1]
    )
    counts = json.loads(done.stdout)
    columns = {
        "Kills": "kills",
        "in a snapshot": "snapshot",
        "in a retraining": "retraining",
        "Decisions printed": "answers",
        "Lost": "lost",
        "Unlike an unbroken run": "different",
    }
    return Table(
        "kill -9",
        "`metasift filter` is killed at random moments, some of them drawn just after a snapshot or"
        " a retraining begins, and is then sent what it had not answered. After each kill, every"
        " printed decision and every label before it is looked up in the store.",
        list(columns),
        [[counts.get(key, 0) for key in columns.values()]],
    )


def measure(data: Path, quick: bool) -> list[Table]:
    """Memory, speed, restart and disk as a store grows tenfold, and what survives kill -9."""
    return [growth(data.absolute(), quick), crashes(data.absolute(), quick)]


if __name__ == "__main__":
    main(measure)
