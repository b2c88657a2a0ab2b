"""Synthetic messages, and a way to play them through a source."""

import random

import numpy as np

from metasift.messages.types import Message
from metasift.metanet.tape import DECIDE, LEARN, UNLEARN
from tests.tapes import make_tape

CLASSES = ["a", "b", "c"]


def sentence(rng, words=8, vocabulary=300):
    return " ".join(f"w{int(vocabulary ** rng.random())}" for _ in range(words))


def busy_script(seed, length, texts=None):
    """Repeats, near-repeats, late labels, corrections and retractions."""
    rng = random.Random(seed)
    texts = texts or [sentence(rng) for _ in range(length // 4)]
    script, messages, labels = [], [], {}
    for number in range(length):
        text = rng.choice(texts) + rng.choice(["", "", f" n{number}"])
        messages.append(Message(f"m{number}", text, {"size": rng.choice([1, 2.5])}))
        script.append((DECIDE, messages[-1], None))
        message = rng.choice(messages[-20:])
        if message.id in labels:
            script.append((UNLEARN, message, labels.pop(message.id)))
        if rng.random() < 0.8:
            labels[message.id] = rng.choice(CLASSES)
            script.append((LEARN, message, labels[message.id]))
    return script


class Player:
    """Plays scripts as one stream, beside a model that always believes `belief`."""

    def __init__(self, source, belief=(0.998, 0.001, 0.001)):
        self.source, self.belief, self.keys = source, np.array(belief, np.float32), {}

    def play(self, script, regime=0, doubt=1.0):
        """The scores and the revised probabilities of each decision."""
        tape = make_tape(script, CLASSES, self.keys)
        regimes = np.full(len(script), regime, np.int32)
        scores = self.source.run(tape, regimes, np.full(len(tape.keys), doubt, np.float32))
        probabilities = np.tile(self.belief, (len(tape.keys), 1))
        if hasattr(self.source, "revise"):
            self.source.revise(tape, probabilities, self.belief[tape.labels])
        decided = tape.rows[tape.ops == DECIDE]
        return scores[decided], probabilities[decided]

    def teach(self, text, label, regime=0, **attributes):
        message = Message(f"t{len(self.keys)}", text, attributes, label=label)
        self.play([(DECIDE, message, None), (LEARN, message, label)], regime)
        return message

    def retract(self, message):
        self.play([(UNLEARN, message, message.label)])

    def ask(self, text, regime=0, doubt=1.0, **attributes):
        message = Message(f"q{len(self.keys)}", text, attributes)
        scores, probabilities = self.play([(DECIDE, message, None)], regime, doubt)
        return scores[0], probabilities[0]

    def label(self, text, regime=0):
        return CLASSES[self.ask(text, regime, doubt=0.0)[1].argmax()]
