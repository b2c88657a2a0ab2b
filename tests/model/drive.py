"""Feeds a Classifier as the Sifter does, and makes synthetic messages to feed it."""

import itertools
import random

import numpy as np

from metasift.config.model import Model
from metasift.config.settings import Settings
from metasift.engine.classifier import Classifier
from metasift.messages.types import Message
from metasift.metanet.tape import DECIDE, LEARN
from tests.streams import tickets
from tests.tapes import make_steps

numbers = itertools.count()


def message(text="", label=None, **attributes):
    return Message(f"x{next(numbers)}", text, attributes, None, label)


def desk(count, seed=0, **options):
    rows = tickets(count, seed, **options)
    return [message(row["text"], row["label"], tenant=row["tenant"]) for row in rows]


def noise_words(rng: random.Random, count):
    return " ".join(f"w{rng.getrandbits(40):x}" for _ in range(count))


def script(messages, delay=0):
    """Decide each message, and learn its label `delay` messages later."""
    steps = []
    for number, current in enumerate([*messages, *[None] * delay]):
        if current is not None:
            steps.append((DECIDE, current, None))
        if number >= delay:
            late = messages[number - delay]
            steps.append((LEARN, late, late.label))
    return steps


class Driver:
    def __init__(self, **model):
        self.settings = Settings(model=Model(**model))
        self.classifier = Classifier(self.settings)
        self.keys, self.traces = {}, {}

    @property
    def network(self):
        return self.classifier._evidence.network.net

    def run(self, steps):
        """Returns the probabilities of each decision, by class name."""
        batch = make_steps(steps, self.keys, self.traces)
        self.verdicts = verdicts = self.classifier.run(batch)
        decided = [row for op, row in zip(batch.ops, batch.rows, strict=True) if op == DECIDE]
        self.traces |= {batch.messages[row].id: verdicts.traces[row] for row in decided}
        rows = verdicts.probabilities[decided].tolist()
        return [{c: p for c, p in zip(verdicts.classes, row, strict=True) if p} for row in rows]

    def train(self, messages, delay=0):
        return self.run(script(messages, delay))

    def decide(self, messages):
        return self.run([(DECIDE, each, None) for each in messages])

    def restart(self):
        state, self.classifier = self.classifier.state(), Classifier(self.settings)
        self.classifier.restore(state)

    def accuracy(self, messages):
        best = self.classifier.predict(messages).argmax(axis=1)
        classes = self.classifier.classes
        return np.mean([classes[b] == m.label for b, m in zip(best, messages, strict=True)])

    def explain(self, decided):
        return self.classifier.explain(decided, self.traces[decided.id], self.keys[decided.id])

    def regimes(self):
        return {regime["number"]: regime for regime in self.classifier.describe()["regimes"]}


def best(probabilities):
    return max(probabilities, key=probabilities.get, default=None)


def errors(decisions, messages):
    return sum(best(d) != m.label for d, m in zip(decisions, messages, strict=True))
