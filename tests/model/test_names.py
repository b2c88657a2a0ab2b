import numpy as np
import pytest

from metasift.metanet.stream.names import ENOUGH, ClassNames
from metasift.metanet.tape import DECIDE, LEARN, UNLEARN
from tests.model.drive import Driver, best, message
from tests.tapes import make_tape

CLASSES = ["lostCard", "refund_request", "a", "退款", ""]


def scores(names, steps):
    found = names.run(make_tape(steps, CLASSES))
    return None if found is None else found[-1, 0].tolist()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I LOST a card, my card", [1, 0, 0, 0, 0]),
        ("was it refunded?", [0, 0.5, 0, 0, 0]),
        ("请退款", [0, 0, 0, 1, 0]),
        ("word " * 100 + "card", [0, 0, 0, 0, 0]),
        ("", [0, 0, 0, 0, 0]),
    ],
)
def test_a_class_scores_the_share_of_its_name_that_a_message_opens_with(text, expected):
    assert scores(ClassNames(8), [(DECIDE, message(text), None)]) == expected


def test_names_fall_silent_as_labels_come_and_speak_again_when_they_are_retracted():
    names, case, question = ClassNames(8), message("x"), [(DECIDE, message("lost card"), None)]
    scores(names, [(LEARN, case, label) for label in CLASSES] * ENOUGH)
    restored = ClassNames(8)
    restored.restore(names.state())
    assert scores(restored, question) is None
    retractions = [(UNLEARN, case, "lostCard")] * (ENOUGH // 2)
    assert np.allclose(scores(restored, retractions + question), [0.5, 0, 0, 0, 0])


def test_a_name_decides_where_no_label_has_had_the_words():
    driver = Driver()
    driver.train([message("one two", "billing"), message("six ten", "outage")])
    decisions = driver.decide([message("about billing"), message("about outages")])
    assert list(map(best, decisions)) == ["billing", "outage"]
