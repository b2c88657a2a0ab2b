"""What sentence vectors gain, and what they cost."""

import csv
import gzip
import statistics
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.report import Table, main
from metasift import Sifter
from metasift.config.settings import Settings
from metasift.messages.parse import Parser
from metasift.messages.types import Decision, Event, Feedback, Message

DELAY, EVERY, BATCH = 100, 10, 2000
QUICK = ("bgl_alerts", "sms_spam")


def sparsely_labelled(messages: list[Message]) -> Iterator[Event]:
    for number, message in enumerate(messages):
        yield Message(message.id, message.text, message.attributes, message.ts)
        if number >= DELAY and (number - DELAY) % EVERY == 0:
            yield Feedback(messages[number - DELAY].id, messages[number - DELAY].label)


def run(messages: list[Message], semantic: bool) -> tuple[float, float]:
    """The error rate, and messages per CPU-second."""
    events = list(sparsely_labelled(messages))
    with Sifter(semantic={"enabled": semantic}) as sifter:
        began = time.process_time()
        batches = (events[at : at + BATCH] for at in range(0, len(events), BATCH))
        outcomes = [outcome for batch in batches for outcome in sifter.process(batch)]
        seconds = time.process_time() - began
    decisions = [outcome for outcome in outcomes if isinstance(outcome, Decision)]
    errors = [d.label != m.label for d, m in zip(decisions, messages, strict=True)]
    return statistics.fmean(errors), len(messages) / seconds


def measure(data: Path, quick: bool) -> list[Table]:
    """Errors and speed with and without --semantic."""
    with (data / "peer_errors.csv").open(newline="") as file:
        peers = [row for row in csv.DictReader(file) if row["protocol"] == "sparse"]
    rows: list[list[object]] = []
    ratios = []
    for path in sorted(data.glob("text/*.jsonl.gz")):
        name = path.name.split(".")[0]
        if quick and name not in QUICK:
            continue
        events = Parser(Settings()).lines(gzip.decompress(path.read_bytes()), name)
        messages = [event for event in events if isinstance(event, Message)]
        best = min(float(row["error"]) for row in peers if row["stream"] == name)
        (plain, _), (error, speed) = run(messages, False), run(messages, True)
        ratios.append((plain / best, error / best))
        rows.append([name, plain, error, *ratios[-1], speed])
    means = map(statistics.geometric_mean, zip(*ratios, strict=True))
    return [
        Table(
            "Sentence vectors",
            "One label in ten, 100 messages late, with the default `semantic` settings. A ratio "
            "is the error rate over that of the best peer set-up for the stream.",
            [
                "Stream",
                "Error",
                "With `--semantic`",
                "Ratio",
                "With `--semantic`",
                "Messages/CPU-s",
            ],
            [*rows, ["Geometric mean", "", "", *means, ""]],
        )
    ]


if __name__ == "__main__":
    main(measure)
