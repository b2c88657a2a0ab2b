import sys
import time
from pathlib import Path

import numpy as np
import pytest

from metasift.cbr.nearest import nearest
from metasift.cbr.semantic.budget import Credit
from metasift.cbr.semantic.encoder import Encoder, locate
from metasift.cbr.semantic.source import SemanticSource
from metasift.cbr.semantic.vectors import PENALTY, Vectors
from metasift.cbr.source import PrecedentSource
from metasift.config.precedents import Precedents
from metasift.config.semantic import Semantic
from metasift.errors import SettingsError
from metasift.messages.types import Message
from metasift.metanet.tape import DECIDE, LEARN
from metasift.storage.snapshots import pack, unpack
from tests.cbr.streams import Player, busy_script

TOPICS = {
    "I want my money back": "a",
    "the website is down": "b",
    "forgot password": "c",
}


@pytest.fixture(scope="module")
def make():
    try:
        SemanticSource(Semantic())
    except SettingsError as error:
        pytest.skip(f"the sentence model cannot be had: {error}")
    return lambda live=False, **settings: Player(SemanticSource(Semantic(**settings), live))


def test_a_paraphrase_gets_the_label_of_its_precedent(make):
    stream = make()
    taught = [stream.teach(text, label) for text, label in TOPICS.items()]
    assert stream.ask("please refund this purchase")[0].argmax(axis=1).tolist() == [0, 0, 0]
    assert stream.ask("your servers are unreachable")[0].argmax(axis=1).tolist() == [1, 1, 1]
    assert not stream.ask("please refund this purchase", regime=1)[0].any()
    assert not stream.ask("please refund this purchase", doubt=0.001)[0].any()
    stream.retract(taught[0])
    assert not stream.ask("please refund this purchase")[0][:, 0].any()


def test_a_paraphrase_finds_its_precedent_without_a_shared_word(make):
    meaning, words = make(), Player(PrecedentSource(Precedents()))
    cases = {}
    for key, (text, label) in enumerate(TOPICS.items(), 1):
        meaning.teach(text, label)
        cases[key] = words.teach(text, label)
    query = Message("q", "please refund this purchase")
    assert nearest(query, lambda keys: cases, 1, precedents=words.source) == []
    [found] = nearest(
        query, lambda keys: cases, 1, precedents=words.source, semantic=meaning.source
    )
    assert found.message.text == "I want my money back"


def test_cuts_and_restarts_change_nothing(make):
    script, settings = busy_script(4, 60), {"capacity": 20, "budget": 0.02, "reserve": 20}
    whole = make(**settings).play(script)[0]
    stream, pieces = make(**settings), []
    for at in range(0, len(script), 11):
        pieces.append(stream.play(script[at : at + 11])[0])
        state = unpack(pack(stream.source.state()))
        stream.source = make(**settings).source
        stream.source.restore(state)
    assert 15 <= whole.any(axis=(1, 2)).sum() <= 22
    assert np.array_equal(np.concatenate(pieces), whole)


def test_a_daemon_that_is_behind_embeds_nothing_and_catches_up_later(make):
    stream = make(live=True)
    messages = [Message(str(number), f"I want {number} dollars back") for number in range(150)]
    stream.play([step for m in messages for step in ((DECIDE, m, None), (LEARN, m, "a"))])
    assert (stream.source.unsaved, stream.source.waiting) == (0, 150)
    while stream.source.waiting:
        time.sleep(0.01)
        stream.source.catch_up()
    assert len(stream.source.vectors.owners) == 150


def test_a_model_loads_from_a_folder_and_drops_the_vectors_of_another(make):
    folder = str(Path(locate(Semantic().model, ("tokenizer.json",))).parent)
    named, local = make(), make(model=folder)
    assert np.array_equal(named.source.embed("hello 🔥"), local.source.embed("hello 🔥"))
    named.teach("hello", "a")
    named.source.catch_up()
    local.source.restore(named.source.state())
    assert len(local.source.vectors.owners) == 0


@pytest.mark.parametrize("text", [" ", "\x00", "word " * 10**5, "磁盘已满" * 999])
def test_odd_texts_have_unit_vectors(make, text):
    assert np.linalg.norm(make().source.embed(text)) == pytest.approx(1, abs=0.01)


def test_a_folder_without_a_usable_model_is_refused(tmp_path):
    pytest.importorskip("onnxruntime")
    with pytest.raises(SettingsError, match=r"lacks tokenizer\.json"):
        Encoder(str(tmp_path), 64)
    for name in ("tokenizer.json", "model.onnx"):
        (tmp_path / name).write_text("not a model")
    with pytest.raises(SettingsError, match="cannot be used"):
        Encoder(str(tmp_path), 64)
    with pytest.raises(SettingsError, match="not a folder"):
        Encoder(str(tmp_path / "missing"), 64)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(SettingsError, match="'semantic' extra"):
        Encoder("any", 64)


def test_the_budget_holds_and_goes_to_the_most_doubtful():
    credit, doubts = Credit(0.1, 100), np.random.default_rng(0).uniform(0, 0.5, 20_000)
    granted = np.array([credit.grants(doubt) for doubt in doubts])
    assert 2000 <= granted.sum() <= 2100
    assert doubts[granted].mean() > 0.42


def test_the_ring_keeps_the_ridge_solution_through_evictions_and_retractions():
    rows = np.random.default_rng(0).normal(size=(30, 6)).astype(np.float16).astype(np.float32)
    ring, smaller = Vectors(10, 6), Vectors(4, 6)
    for key, row in enumerate(rows):
        ring.add(row, key, key % 2, 0)
    ring.remove(29)
    held = rows[20:29].astype(float)
    expected = np.linalg.inv(held.T @ held + PENALTY * np.eye(6))
    assert ring.state()["inverse"] == pytest.approx(expected, abs=1e-6)
    smaller.restore(ring.state())
    assert smaller.owners["key"].tolist() == [26, 27, 28]
