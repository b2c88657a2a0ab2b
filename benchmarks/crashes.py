"""kill -9 at random moments of `metasift filter`, checking after each that no answer is lost.

Run as `python -m benchmarks.crashes LABELLED_FILE KILLS`; prints counts as JSON. Each life of the
command is forked from this process, which has its kernels loaded. Snapshots and retrainings are
brief, so a life reports when one begins and is then often killed within moments.
"""

import json
import os
import random
import select
import signal
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import msgspec

from metasift.cli.main import main
from metasift.config.settings import Settings
from metasift.engine import keeper, repair
from metasift.engine.sifter import Sifter
from metasift.messages.readers.read import read_events
from metasift.messages.types import Decision, Feedback, Message
from metasift.storage.store import Store

MESSAGES, DELAY, BATCH, BATCHES_A_LIFE = 2400, 20, 25, 12
PHASES = {b"s": "snapshot", b"r": "retraining"}


def late_labels(file: str) -> list[tuple[Feedback, Message]]:
    """Each message with the label sent before it. Labels turn noisy, to cause retraining."""
    read = [e for batch in read_events(file, Settings()) for e in batch if isinstance(e, Message)]
    rng, chosen = random.Random(0), list(islice(cycle(read), MESSAGES))
    classes = sorted({str(message.label) for message in chosen})
    labels = [m.label if i < MESSAGES // 2 else rng.choice(classes) for i, m in enumerate(chosen)]
    return [
        (
            Feedback(f"m{i - DELAY}", labels[i - DELAY] if i >= DELAY else None),
            Message(f"m{i}", m.text),
        )
        for i, m in enumerate(chosen)
    ]


class Life:
    """One `metasift filter` process."""

    def __init__(self, state: Path) -> None:
        (stdin, sending), (self._answers, stdout), (self._reports, report) = (
            os.pipe() for _ in "123"
        )
        self._pid = os.fork()
        if not self._pid:
            os.close(sending)
            _filter(state, stdin, stdout, report)
        for descriptor in stdin, stdout, report:
            os.close(descriptor)
        self._sending = os.fdopen(sending, "wb", buffering=0)
        self.output = b""
        self._phases: list[bytes] = []

    def run(self, batches: list[bytes], seconds: float, rng: random.Random) -> str | None:
        """Send each batch once the last is answered. Returns where it was killed, if it was."""
        deadline, sent = time.monotonic() + seconds, 0
        while (left := deadline - time.monotonic()) > 0:
            if self.output.count(b"\n") == sent * BATCH and sent < len(batches):
                self._sending.write(batches[sent])
                if (sent := sent + 1) == len(batches):
                    self._sending.close()
            ready = select.select([self._answers, self._reports], [], [], left)[0]
            if self._reports in ready and self._note_phase() and rng.random() < 0.6:
                deadline = time.monotonic() + 10 ** rng.uniform(-3.5, -0.7)
            if self._answers in ready and not self._read():
                break
        os.kill(self._pid, signal.SIGKILL)
        code = os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1])
        assert code in (0, -signal.SIGKILL), f"filter ended with {code}"
        while self._read() or self._note_phase() is not None:
            pass
        self._sending.close()
        os.close(self._answers)
        os.close(self._reports)
        return None if code == 0 else PHASES[self._phases[0]] if self._phases else "elsewhere"

    def _read(self) -> bytes:
        data = os.read(self._answers, 2**16)
        self.output += data
        return data

    def _note_phase(self) -> bool | None:
        """Whether a phase has begun rather than ended; None when the process is gone."""
        if not (report := os.read(self._reports, 1)):
            return None
        self._phases = [*self._phases, report] if report in PHASES else self._phases[:-1]
        return report in PHASES


def _filter(state: Path, stdin: int, stdout: int, report: int) -> None:
    def reporting(function: Callable[..., Any], letter: bytes) -> Any:
        def run(*arguments: Any) -> Any:
            os.write(report, letter)
            result = function(*arguments)
            os.write(report, b".")
            return result

        return run

    code = 1
    try:
        sys.stdin, sys.stdout = os.fdopen(stdin), os.fdopen(stdout, "w")
        keeper.Keeper.save = reporting(keeper.Keeper.save, b"s")
        repair.trial.run = reporting(repair.trial.run, b"r")
        repair.Repair._conclude = reporting(repair.Repair._conclude, b"r")
        main(["filter", "--state", str(state)], standalone_mode=False)
        code = 0
    except BaseException:
        sys.excepthook(*sys.exc_info())
    finally:
        os._exit(code)


def losses(state: Path, answers: list[Decision], labels: list[Feedback]) -> int:
    """How many of the decisions that were printed, and the labels before them, are not stored."""
    with Store.reader(state) as store:
        assert store.execute("PRAGMA quick_check").fetchone() == ("ok",)
        decisions = set(store.execute("SELECT id, label, confidence, route FROM decisions"))
        stored = dict(store.execute("SELECT id, label FROM precedents"))
    lost = sum((d.id, d.label, d.confidence, d.route) not in decisions for d in answers)
    return lost + sum(stored.get(label.id) != label.label for label in labels)


def crash(file: str, kills: int) -> dict[str, int]:
    stream = late_labels(file)
    with Sifter() as sifter:
        unbroken = sifter.process([event for pair in stream for event in pair])[1::2]
    lines = [
        msgspec.json.encode(label)
        + b"\n"
        + msgspec.json.encode({"id": m.id, "text": m.text})
        + b"\n"
        for label, m in stream
    ]
    rng, counts, seconds = random.Random(1), Counter(lost=0, different=0), 1.0
    while counts["kills"] < kills:
        with tempfile.TemporaryDirectory() as folder:
            answers: list[Decision] = []
            while (done := len(answers)) <= len(lines) - BATCH and counts["kills"] < kills:
                starts = range(done, len(lines) - BATCH + 1, BATCH)[:BATCHES_A_LIFE]
                batches = [b"".join(lines[start : start + BATCH]) for start in starts]
                life, began = Life(Path(folder)), time.monotonic()
                if phase := life.run(batches, rng.uniform(0, 2 * seconds), rng):
                    counts.update(["kills", phase])
                    seconds *= 1.1
                else:
                    seconds = time.monotonic() - began
                printed = life.output.split(b"\n")[:-1]
                answers += (msgspec.json.decode(line, type=Decision) for line in printed)
                if answers:
                    labels = [label for label, _ in stream[: len(answers)]]
                    counts["lost"] += losses(Path(folder), answers, labels)
            counts["answers"] += len(answers)
            counts["different"] += sum(a != b for a, b in zip(answers, unbroken, strict=False))
    return counts


if __name__ == "__main__":
    print(json.dumps(crash(sys.argv[1], int(sys.argv[2]))))
