"""The daemon on a real Kafka broker: faults, accuracy of replicas, throughput and latency."""

import gzip
import json
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.report import Table, main
from tests.daemon.harness import Daemon, spawned, wait_for
from tests.kafka import chaos
from tests.kafka.broker import Broker
from tests.kafka.harness import Stream, labels, metric, status
from tests.streams import feedback, unlabelled

Records = Sequence[dict[str, Any]]
Feed = Callable[[Stream, list[Daemon], Records], None]

PARTITIONS = 6
TAUGHT = 2000  # labelled examples learned before speed is measured
CHUNK = 100


def measure(data: Path, quick: bool) -> list[Table]:
    """Needs Java and Maven, as the tests do."""
    with gzip.open(data / "text" / "crisis_informative.jsonl.gz") as lines:
        tweets = [json.loads(line) for line in lines][: 6000 if quick else None]
    with tempfile.TemporaryDirectory() as folder, Broker(folder) as broker:
        return [
            throughput(broker, tweets),
            latency(broker, tweets, seconds=3 if quick else 8),
            accuracy(broker, tweets),
            faults(broker, 10_000 if quick else 100_000),
        ]


def faults(broker: Broker, count: int) -> Table:
    schedule = [*chaos.FAULTS, "stop_and_restart", *chaos.FAULTS[:2]]
    with tempfile.TemporaryDirectory() as folder:
        result = chaos.run(broker, Path(folder), count, schedule)
    return Table(
        "Kafka: three replicas under faults",
        "Synthetic messages in 6 partitions; one in ten is labelled, and some labels are corrected"
        " or retracted. In mid-batch, replicas are killed three times and frozen twice until the"
        " group moves on, one is restarted cleanly, and the broker is killed and restarted.",
        ["", "Count"],
        [
            ["Messages", result.messages],
            ["Messages without a decision", result.missing],
            ["Ids with two different decisions", result.conflicting],
            ["Identical repeats", result.repeats],
            ["Decisions that gave way to another replica's", result.adopted],
            ["Labels, corrections and retractions", result.labels],
            ["Labels missing or wrong at a replica", result.wrong_labels],
            ["Labels learned twice or out of order at a replica", result.relearned],
        ],
    )


def accuracy(broker: Broker, tweets: Records) -> Table:
    rows = []
    for name, feed in [("Live", _feed_live), ("Backlog", _feed_backlog)]:
        one, three = (_errors(broker, tweets, replicas, feed) for replicas in (1, 3))
        rows.append([name, one, three, three / one])
    return Table(
        "Kafka: errors of three replicas against one",
        f"`crisis_informative`, {len(tweets):,} messages in {PARTITIONS} partitions. Live: {CHUNK}"
        " at a time; when their decisions have arrived their labels are sent, and the next"
        " messages follow at once. Backlog: all messages appear together, and each label is"
        " already waiting, to be learned when its message has been decided.",
        ["", "One replica", "Three replicas", "Ratio"],
        rows,
    )


def _errors(broker: Broker, tweets: Records, replicas: int, feed: Feed) -> int:
    with _deployment(broker, replicas) as (stream, daemons):
        feed(stream, daemons, tweets)
        decided = {decision["id"]: decision["label"] for decision in stream.decisions(len(tweets))}
    return sum(decided[str(tweet["id"])] != tweet["label"] for tweet in tweets)


def _feed_live(stream: Stream, _: list[Daemon], tweets: Records) -> None:
    for start in range(0, len(tweets), CHUNK):
        chunk = tweets[start : start + CHUNK]
        stream.send("messages", map(unlabelled, chunk))
        while len(stream.poll("decisions")) < start + len(chunk):
            pass
        stream.send("feedback", map(feedback, chunk))


def _feed_backlog(stream: Stream, daemons: list[Daemon], tweets: Records) -> None:
    stream.send("feedback", map(feedback, tweets))
    release = _backlog(stream, tweets)
    wait_for(lambda: all(status(daemon)["records"] == len(tweets) for daemon in daemons))
    release()


def _backlog(stream: Stream, messages: Records) -> Callable[[], None]:
    """Write the messages in a transaction. The result commits it, and they all appear at once."""
    producer = stream.new_producer(transactional_id=stream.group, linger_ms=50)
    producer.init_transactions()
    producer.begin_transaction()
    stream.send("messages", map(unlabelled, messages), producer)
    return producer.commit_transaction


def throughput(broker: Broker, tweets: Records) -> Table:
    messages = tweets[TAUGHT:]
    rates = {tuned: len(messages) / _copying(broker, messages, tuned) for tuned in (False, True)}
    rows: list[list[object]] = [
        ["Copy loop, default client settings", 1, rates[False], "", "", ""],
        ["Copy loop, the daemon's client settings", 1, rates[True], "", "", ""],
    ]
    for name, replicas, labelled in [
        ("metasift", 1, []),
        ("metasift, one in ten labelled", 1, messages[::10]),
        ("metasift, one in ten labelled", 3, messages[::10]),
    ]:
        with _deployment(broker, replicas, tweets[:TAUGHT]) as (stream, daemons):
            seconds = _deciding(stream, daemons, messages, labelled)
        rate = len(messages) / sum(seconds)
        shares = [f"{rate / rates[tuned]:.0%}" for tuned in (False, True)]
        rows.append([name, replicas, rate, *shares, sum(seconds) / replicas])
    return Table(
        "Kafka: throughput, and work per replica",
        f"A backlog of {len(messages):,} tweets in {PARTITIONS} partitions, after {TAUGHT:,}"
        " labelled examples. CPU time is that of the whole processes, the broker excluded. The"
        " copy loop only moves records to another topic with kafka-python.",
        [
            *("", "Processes", "Messages per CPU-second"),
            *("Of the default loop", "Of the tuned loop", "CPU-seconds per replica"),
        ],
        rows,
    )


def _deciding(
    stream: Stream, daemons: list[Daemon], messages: Records, labelled: Records
) -> list[float]:
    release = _backlog(stream, messages)
    before = [metric(daemon, "process_cpu_seconds_total") for daemon in daemons]
    release()
    while stream.committed() < len(messages):
        time.sleep(0.05)
    stream.send("feedback", map(feedback, labelled))
    _learned(daemons, TAUGHT + len(labelled))
    after = [metric(daemon, "process_cpu_seconds_total") for daemon in daemons]
    return [end - start for start, end in zip(before, after, strict=True)]


def _copying(broker: Broker, messages: Records, tuned: bool) -> float:
    with Stream(broker, PARTITIONS) as stream:
        producer = stream.new_producer(linger_ms=50)
        stream.send("messages", map(unlabelled, messages), producer)
        topics = stream.topic("messages"), stream.topic("decisions")
        arguments = [broker.address(), *topics, str(len(messages)), "tuned" if tuned else "default"]
        command = [sys.executable, "-m", "benchmarks.kafka_copy", *arguments]
        return float(subprocess.run(command, check=True, capture_output=True).stdout)


def latency(broker: Broker, tweets: Records, seconds: int) -> Table:
    messages = tweets[TAUGHT : TAUGHT + 1000 * seconds]
    sent: dict[bytes, float] = {}
    waits: list[float] = []
    with _deployment(broker, 1, tweets[:TAUGHT]) as (stream, _):
        stream.poll("decisions")
        sender = threading.Thread(target=_send_steadily, args=(stream, messages, sent))
        sender.start()
        while len(waits) < len(messages):
            arrived, now = stream.poll("decisions")[len(waits) :], time.monotonic()
            waits += [1000 * (now - sent[record.key]) for record in arrived]
        sender.join()
    return Table(
        "Kafka: latency",
        f"One replica, 1,000 tweets a second for {seconds} s, one in ten labelled. From the"
        " producer's `send` until a consumer has the decision, with every commit synced to disk.",
        ["p50 (ms)", "p99 (ms)"],
        [np.percentile(waits, [50, 99]).tolist()],
    )


def _send_steadily(stream: Stream, messages: Records, sent: dict[bytes, float]) -> None:
    start = time.monotonic()
    for number, message in enumerate(messages):
        time.sleep(max(0, start + number / 1000 - time.monotonic()))
        key = str(message["id"]).encode()
        sent[key] = start + number / 1000  # when it was due, so that a stall here counts too
        stream.post("messages", unlabelled(message))
        if number >= CHUNK and number % 10 == 0:
            stream.post("feedback", feedback(messages[number - CHUNK]))


@contextmanager
def _deployment(
    broker: Broker, replicas: int, examples: Records = ()
) -> Iterator[tuple[Stream, list[Daemon]]]:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        stream = stack.enter_context(Stream(broker, PARTITIONS))
        config = stream.settings_file(folder / "settings.toml", session_seconds=10)
        daemons = []
        for number in range(replicas):
            (own := folder / str(number)).mkdir()
            daemons.append(stack.enter_context(spawned(own, "--config", config)))
        wait_for(lambda: all(len(stream.owned_by(d)) == PARTITIONS // replicas for d in daemons))
        stream.send("feedback", examples)
        _learned(daemons, len(examples))
        time.sleep(0.5)  # for the precedents to come round
        yield stream, daemons


def _learned(daemons: list[Daemon], count: int) -> None:
    wait_for(lambda: all(len(labels(daemon.state.parent)) == count for daemon in daemons))


if __name__ == "__main__":
    main(measure)
