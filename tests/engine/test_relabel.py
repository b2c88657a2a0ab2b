import pytest

from metasift import Sifter
from metasift.engine import relabel
from tests.streams import tickets


@pytest.fixture
def sifter():
    with Sifter() as sifter:
        sifter.sift([*tickets(100), {"id": "q", "text": "refund the invoice, server"}])
        yield sifter


def test_an_earlier_decision_is_explained_under_the_new_name(sifter):
    before = sifter.explain("q")["probabilities"]
    relabel.rename(sifter, "billing", "payments")
    after = sifter.explain("q")
    assert after["probabilities"] == {"payments": before.pop("billing"), **before}
    assert {word["word"]: word["influence"] for word in after["words"]}["refund"] > 0


@pytest.mark.parametrize(("old", "into"), [("billing", "outage"), ("outage", "billing")])
def test_merged_classes_are_explained_with_the_probability_of_the_likeliest(sifter, old, into):
    before = sifter.explain("q")["probabilities"]
    relabel.merge(sifter, [old], into)
    merged = {into: before["billing"], "account": before["account"]}
    assert sifter.explain("q")["probabilities"] == merged


def test_a_label_merged_into_itself_keeps_its_count_of_routes(sifter):
    before = sifter.status()["routes"]
    relabel.merge(sifter, ["billing", "outage"], "billing")
    assert sifter.status()["routes"]["billing"] == before["billing"] + before["outage"]
