import numpy as np

from metasift import Sifter
from metasift.messages.types import Message
from metasift.metanet.stream import company
from metasift.metanet.stream.deciding import COLUMNS, RELEVANCE
from metasift.metanet.tape import DECIDE, LEARN
from tests.tapes import make_tape

EXAMPLES = [
    {"id": f"{label}{n}", "text": f"{text} {n}", "label": label}
    for n in range(4)
    for text, label in (("refund my invoice", "billing"), ("the server crashed", "outage"))
]
UNLABELLED = [
    {"text": text}
    for n in range(20)
    for text in (f"refund my invoice voucher{n}", f"the server crashed cluster{n}")
]


def test_a_word_that_no_label_came_with_takes_the_class_of_its_company():
    asked = [{"text": "voucher19"}, {"text": "cluster19"}]
    with Sifter() as sifter:
        sifter.sift(EXAMPLES + UNLABELLED)
        voucher, cluster = sifter.predict(asked)
        assert sifter.predict(asked) == [voucher, cluster]
    assert voucher["billing"] > cluster["billing"] + 0.05


def scores_after(source, script):
    tape = make_tape(script, ["a", "b"])
    guesses = np.zeros((len(tape.keys), len(COLUMNS), 2), np.float32)
    guesses[:, RELEVANCE, 1] = 3
    return source.run(tape, guesses)


def test_it_falls_silent_where_labels_are_plenty():
    def decisions(count):
        return [(DECIDE, Message(f"m{n}", "same words"), None) for n in range(count)]

    def labels(count):
        return [(LEARN, Message("m0", "same words"), "b")] * count

    source = company.Company(2)
    assert scores_after(source, decisions(10))[-1, 0].argmax() == 1
    assert scores_after(source, labels(10) + decisions(10)) is None
    assert scores_after(source, decisions(10_000)) is not None
    assert scores_after(source, labels(company.ENOUGH_LABELS) + decisions(10)) is None
