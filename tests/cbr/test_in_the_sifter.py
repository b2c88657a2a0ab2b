"""Precedents as a user of the library meets them."""

import doctest
from pathlib import Path

import pytest

from metasift import Sifter
from metasift.errors import SettingsError
from tests.streams import tickets

OUTAGE = "the server is down again since today, timeout error on host"


def test_a_correction_fixes_identical_and_near_identical_messages_across_a_restart(tmp_path):
    with Sifter(tmp_path) as sifter:
        sifter.sift(tickets(600))
        sifter.sift([{"text": f"{OUTAGE} h{n % 20}", "label": "outage"} for n in range(100)])
        mistake = sifter.sift({"id": "wrong", "text": f"{OUTAGE} h1"})
        assert (mistake.label, mistake.confidence > 0.9) == ("outage", True)
        sifter.feedback("wrong", "account")
    with Sifter(tmp_path) as sifter:
        texts = [f"{OUTAGE} h1", f"{OUTAGE} h99", "server crash, offline and unreachable"]
        decisions = sifter.sift([{"text": text} for text in texts])
        assert [decision.label for decision in decisions] == ["account", "account", "outage"]
        nearest = sifter.explain(decisions[0].id)["precedents"][0]
        assert (nearest["id"], nearest["label"], nearest["repeats"]) == ("wrong", "account", 6)


def test_the_measure_ranks_the_precedents_of_messages_without_text():
    cases = [{"id": "even", "x": 13, "y": 13}, {"id": "lopsided", "x": 10, "y": 15}]
    cases += [{"id": "low", "x": 0, "y": 0}, {"id": "high", "x": 20, "y": 20}]
    for measure, winner in {"euclidean": "even", "manhattan": "lopsided"}.items():
        with Sifter(precedents={"measure": measure}) as sifter:
            sifter.sift([{**case, "label": case["id"]} for case in cases])
            assert sifter.nearest({"x": 10, "y": 10}, 1)[0]["id"] == winner


def test_a_paraphrase_is_decided_and_explained_by_meaning(tmp_path):
    examples = {"forgot password": "account", "I want my money back": "billing"}
    examples["the website is down"] = "outage"
    try:
        sifter = Sifter(tmp_path, semantic={"enabled": True})
    except SettingsError as error:
        pytest.skip(f"the sentence model cannot be had: {error}")
    with sifter:
        sifter.sift([{"text": text, "label": label} for text, label in examples.items()])
    with Sifter(tmp_path, semantic={"enabled": True}) as sifter:
        decision = sifter.sift({"text": "please refund this purchase"})
        assert decision.label == "billing"
        assert sifter.explain(decision.id)["precedents"][0]["text"] == "I want my money back"


def test_the_example_in_the_manual():
    page = Path(__file__).parents[2] / "docs" / "precedents.md"
    assert doctest.testfile(str(page), module_relative=False, encoding="utf-8") == (0, 7)
