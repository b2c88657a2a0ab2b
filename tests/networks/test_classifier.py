"""Synthetic streams without any text, through the whole engine."""

from metasift import Sifter
from tests.networks.test_source import desk, loads


def late_error(sifter, stream):
    records = [{"id": m.id, **m.attributes, "label": label} for m, label in stream]
    pairs = list(zip(sifter.sift(records), records, strict=True))[-500:]
    return sum(decision.label != record["label"] for decision, record in pairs) / len(pairs)


def test_numbers_alone_are_learned():
    with Sifter(None) as sifter:
        assert late_error(sifter, loads(2000)) < 0.12


def test_a_decision_without_its_context_is_right_and_explained():
    with Sifter(None) as sifter:
        assert late_error(sifter, desk(1500)) < 0.08
        assert sifter.sift({"id": "m", "region": "north", "channel": "mail"}).label == "yes"
        context = {entry["name"]: entry for entry in sifter.explain("m")["network"]["context"]}
        assert context["tenant"]["inferred"] and context["tenant"]["state"] == "bank"
