"""Three daemons under a synthetic stream, while they and the broker are killed and frozen."""

import random
import signal
import time
from collections import Counter, defaultdict
from contextlib import ExitStack, suppress
from dataclasses import dataclass

from tests.daemon.harness import spawned, wait_for
from tests.kafka.harness import PATIENCE, Stream, history, labels, metric, query, status
from tests.streams import TOPICS, tickets, unlabelled

SESSION_SECONDS = 2


@dataclass
class Result:
    messages: int
    missing: int
    conflicting: int  # ids published with two different decisions
    repeats: int
    adopted: int  # decisions that gave way to another replica's
    labels: int
    wrong_labels: int  # summed over replicas: missing, or not the last one given
    relearned: int  # summed over replicas: learned twice, or out of order


class Replica:
    def __init__(self, folder, config):
        self.folder, self._config = folder, config
        self._running = ExitStack()
        self.daemon = None
        folder.mkdir()

    def start(self):
        launch = spawned(self.folder, "--config", self._config, ready=False)
        self.daemon = self._running.enter_context(launch)

    def wait_ready(self):
        wait_for(lambda: self.daemon.client.get("/readyz").status_code == 200)

    def stop(self, how=signal.SIGKILL):
        self.daemon.process.send_signal(how)
        self._running.close()

    def signal_mid_batch(self, how):
        """Strike when decisions are stored but their offsets are not committed, if that is seen."""
        deadline = time.monotonic() + 1
        while time.monotonic() < deadline and not query(self.folder, "SELECT 1 FROM outbox"):
            pass
        self.daemon.process.send_signal(how)


class Chaos:
    def __init__(self, stream, replicas, count):
        self.stream, self.replicas = stream, replicas
        self.random = random.Random(0)
        self.unsent = tickets(count, noise=0.2)
        self.unlabelled = []
        self.given = defaultdict(list)
        self.futures = []

    def feed(self, count):
        """Send messages, and labels for earlier ones, without waiting for the broker."""
        earlier = self.unlabelled
        batch, self.unsent = self.unsent[:count], self.unsent[count:]
        self.unlabelled = batch[::10]
        for record in self.random.sample(sorted(self.given), len(self.given) // 50):
            other = [label for label in [*TOPICS, None] if label not in self.given[record]]
            if other:
                self._label(record, self.random.choice(other))
        for record in earlier:
            self._label(record["id"], record["label"])
        for record in batch:
            self._send("messages", unlabelled(record))

    def kill_and_restart(self, replica, count):
        self.feed(count)
        replica.signal_mid_batch(signal.SIGKILL)
        replica.stop()
        replica.start()

    def kill_until_rebalanced(self, replica, count):
        self.feed(count)
        replica.signal_mid_batch(signal.SIGKILL)
        replica.stop()
        self.drain()
        replica.start()

    def freeze_until_rebalanced(self, replica, count):
        self.feed(count)
        replica.signal_mid_batch(signal.SIGSTOP)
        self.drain()
        replica.daemon.process.send_signal(signal.SIGCONT)

    def stop_and_restart(self, replica, count):
        self.feed(count)
        replica.stop(signal.SIGTERM)
        replica.start()

    def kill_broker(self, replica, count):
        self.feed(count)
        self.sent()
        replica.signal_mid_batch(signal.SIGCONT)
        self.stream.broker.stop(signal.SIGKILL)
        self.stream.broker.start()

    def sent(self):
        for future in self.futures:
            future.get(PATIENCE)
        return sum(future.value.topic == self.stream.topic("messages") for future in self.futures)

    def drain(self):
        self.stream.wait_committed(self.sent())

    def _label(self, id_, label):
        self.given[id_].append(label)
        self._send("feedback", {"id": id_, "label": label})

    def _send(self, role, record):
        self.futures.append(self.stream.post(role, record))


FAULTS = ["kill_until_rebalanced", "freeze_until_rebalanced", "kill_broker", "kill_and_restart"]


def run(broker, folder, count, faults=FAULTS):
    with Stream(broker, partitions=6) as stream, ExitStack() as cleanup:
        config = stream.settings_file(folder / "settings.toml", session_seconds=SESSION_SECONDS)
        replicas = [Replica(folder / name, config) for name in "abc"]
        for replica in replicas:
            replica.start()
            cleanup.callback(replica.stop)
        chaos = Chaos(stream, replicas, count)
        share, adopted = count // (len(faults) + 1), 0
        chaos.feed(share)
        for number, fault in enumerate(faults):
            for replica in replicas:
                replica.wait_ready()
            victim = replicas[number % 3]
            if fault in ("kill_until_rebalanced", "kill_and_restart", "stop_and_restart"):
                adopted += metric(victim.daemon, "metasift_kafka_adopted_total")
            getattr(chaos, fault)(victim, share)
        chaos.feed(count)
        chaos.feed(0)
        chaos.drain()
        final = {id_: given[-1] for id_, given in chaos.given.items() if given[-1]}
        with suppress(AssertionError):  # a shortfall is reported in the result
            wait_for(lambda: _settled(replicas, final), PATIENCE)
        adopted += sum(metric(r.daemon, "metasift_kafka_adopted_total") for r in replicas)
        versions = stream.versions()
        return Result(
            messages=count,
            missing=len({f"m{number}" for number in range(count)} - versions.keys()),
            conflicting=sum(len(each) > 1 for each in versions.values()),
            repeats=len(stream.read("decisions")) - len(versions),
            adopted=int(adopted),
            labels=sum(map(len, chaos.given.values())),
            wrong_labels=sum(len(labels(r.folder).items() ^ final.items()) for r in replicas),
            relearned=sum(_relearned(r.folder, chaos.given) for r in replicas),
        )


def _settled(replicas, final):
    time.sleep(0.5)
    lags = [status(replica.daemon)["lag"] for replica in replicas]
    return not any(lags) and all(labels(replica.folder) == final for replica in replicas)


def _relearned(folder, given):
    """Messages that count twice, or whose labels are not the given ones, once each and in order."""
    counted, faulty = Counter(), 0
    for id_, had in history(folder):
        counted[id_] += had[-1] is not None
        remaining = iter(given[id_])
        faulty += not all(label in remaining for label in had if label)
    return faulty + sum(times > 1 for times in counted.values())
