import random

import numpy as np
import pytest

from metasift.messages.types import Message
from metasift.metanet.experts.parser import parse_rules
from metasift.metanet.experts.source import Experts
from metasift.metanet.tape import DECIDE, LEARN, UNLEARN
from tests.tapes import make_tape

CLASSES = ["billing", "fraud", "other"]
REFUND = 'IF text CONTAINS "refund" THEN billing 0.9 CONFIDENCE 0.8'


class Stream:
    def __init__(self, *rules, classes=CLASSES):
        self.experts, self.classes, self.keys = Experts(parse_rules("\n".join(rules))), classes, {}

    def tape(self, script):
        return make_tape(script, self.classes, self.keys)

    def message(self, text):
        self.keys[name := f"m{len(self.keys)}"] = len(self.keys) + 1
        return Message(name, text)

    def estimate(self, text):
        scores = self.experts.run(self.tape([(DECIDE, self.message(text), None)]))[0, 0]
        return np.exp(scores) / np.exp(scores).sum()

    def teach(self, text, labels):
        script = [(LEARN, self.message(text), label) for label in labels]
        self.experts.run(self.tape(script))
        return script

    def named(self, message):
        found = self.experts.explain(self.tape([(DECIDE, message, None)]))
        return [rule["name"] for rule in found["rules"]]

    def decide(self, text):
        self.experts.run(self.tape([(DECIDE, message := self.message(text), None)]))
        return message

    @property
    def trusts(self):
        return [rule["trust"] for rule in self.experts.report()]


def test_no_rules_give_no_scores():
    stream = Stream()
    assert stream.experts.run(stream.tape([(DECIDE, Message("a", "refund"), None)])) is None
    assert stream.experts.report() == []


def test_a_lone_rule_is_believed_as_far_as_its_confidence():
    stream = Stream(REFUND)
    assert stream.experts.classes == ["billing"]
    assert stream.estimate("a refund")[0] == pytest.approx(0.8 * 0.9 + 0.2 / 3, abs=1e-5)
    assert stream.estimate("hello") == pytest.approx([1 / 3] * 3)


@pytest.mark.parametrize("classes", [CLASSES[:2], CLASSES, [*CLASSES, *"abcdefgh"]])
def test_each_rule_that_agrees_pushes_the_same_way(classes):
    shares = [0.7, 0.95, 0.55, 0.6, 0.8, 0.55]
    rules = [f"IF text CONTAINS w{i} THEN billing {p}" for i, p in enumerate(shares)]
    stream = Stream(*rules, classes=classes)
    estimates = [stream.estimate(" ".join(f"w{i}" for i in range(n)))[0] for n in range(7)]
    assert np.all(np.diff(estimates) > 0)
    assert estimates[-1] < max(shares)


def test_ten_copies_are_as_certain_as_one():
    opposed = "IF text CONTAINS stolen THEN fraud 0.9"
    copies = [REFUND] * 8 + ["again: if TEXT contains Refund then billing 90%", REFUND]
    for text in ("refund", "refund stolen"):
        expected = Stream(REFUND, opposed).estimate(text)
        assert Stream(*copies, opposed).estimate(text) == pytest.approx(expected)


def test_a_conflict_goes_to_the_more_trusted_side_with_less_certainty():
    stream = Stream(REFUND, "IF text CONTAINS stolen THEN fraud 0.9 CONFIDENCE 0.6")
    billing, fraud, _ = stream.estimate("refund stolen")
    assert fraud < billing < stream.estimate("refund")[0]
    stream.teach("refund stolen", ["fraud"] * 5)
    assert stream.estimate("refund stolen")[1] > 0.8


def test_a_wrong_rule_fades_and_a_right_one_stays():
    stream = Stream(REFUND, "IF text CONTAINS refund THEN fraud 0.9")
    stream.teach("refund", (["billing"] * 9 + ["other"]) * 3)
    assert stream.trusts == [pytest.approx(1, abs=0.02), 0]
    assert [rule["accuracy"] for rule in stream.experts.report()] == [0.9, 0]


def test_a_long_record_does_not_shield_a_rule_that_went_wrong():
    stream = Stream(REFUND)
    stream.teach("refund", ["billing"] * 2000 + ["fraud"] * 150)
    assert stream.trusts == [0]


@pytest.mark.parametrize("earlier", [0, 10, 190, 399])
def test_unlearning_restores_the_scores_exactly(earlier):
    stream = Stream(REFUND)
    stream.teach("refund", random.Random(0).choices(CLASSES, [5, 2, 1], k=earlier))
    before = stream.estimate("refund")
    script = stream.teach("refund", ["fraud"] * 30)
    assert stream.estimate("refund")[0] < before[0]
    stream.experts.run(stream.tape([(UNLEARN, message, label) for _, message, label in script]))
    assert np.array_equal(stream.estimate("refund"), before)


def test_scores_depend_neither_on_cuts_nor_on_restarts():
    rng = random.Random(1)
    rules = [f"IF text CONTAINS w{i} THEN {CLASSES[i % 3]} 0.{6 + i % 4}" for i in range(6)]
    script = []
    for i in range(900):
        message = Message(str(i), " ".join(f"w{rng.randrange(7)}" for _ in range(4)))
        label = rng.choices(CLASSES, [6, 3, 1])[0]
        script += [(DECIDE, message, None), (LEARN, message, label)]
        script += [(UNLEARN, message, label)] * (i % 7 == 0)

    def play(size):
        stream, scores = Stream(*rules), []
        for start in range(0, len(script), size):
            tape = stream.tape(script[start : start + size])
            scores += list(stream.experts.run(tape)[tape.rows[tape.ops == DECIDE]])
            state, stream.experts = stream.experts.state(), Experts()
            stream.experts.restore(state)
        return np.array(scores).tolist(), stream.experts.report()

    assert play(len(script)) == play(67)


def test_replacing_rules_keeps_the_record_of_unchanged_ones():
    stream = Stream(REFUND, "IF text CONTAINS refund THEN other 0.9")
    stream.teach("refund", ["fraud"] * 10)
    changed = f"IF text CONTAINS refund THEN other 0.7\n\nmoved: {REFUND}"
    stream.experts.replace(parse_rules(changed))
    assert stream.trusts == [0.8, 0]


def test_explanations_name_the_rules_in_force_at_the_time():
    stream = Stream(f"first: {REFUND}", "never: IF vip THEN other")
    early = stream.decide("refund now")
    stream.experts.replace(parse_rules("second: IF text CONTAINS now THEN fraud"))
    assert stream.named(early) == ["first"]
    late = stream.decide("refund now")
    assert (stream.named(early), stream.named(late)) == (["first"], ["second"])


def test_coverage_is_the_share_of_decisions_a_rule_fired_on():
    stream = Stream(REFUND)
    for text in ("refund", "a", "b", "c"):
        stream.decide(text)
    assert stream.experts.report()[0].items() >= {"fired": 1, "coverage": 0.25}.items()
