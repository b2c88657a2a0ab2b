import shutil
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from metasift.cbr.nearest import nearest
from metasift.cbr.semantic.budget import Credit
from metasift.cbr.semantic.encoder import (
    MANNER,
    NETWORKS,
    TOPIC,
    Encoder,
    load_encoder,
    locate,
    unit,
)
from metasift.cbr.semantic.layers import field, with_inner_outputs
from metasift.cbr.semantic.scores import COLUMNS, NEIGHBOURS, score
from metasift.cbr.semantic.source import SemanticSource
from metasift.cbr.semantic.tidy import tidy
from metasift.cbr.semantic.vectors import PENALTY, Vectors
from metasift.cbr.source import PrecedentSource
from metasift.config.precedents import Precedents
from metasift.config.semantic import Semantic
from metasift.config.settings import Settings
from metasift.engine.evidence import Evidence
from metasift.errors import SettingsError
from metasift.messages.types import Message
from metasift.metanet.stream.deciding import RELEVANCE
from metasift.metanet.stream.names import words_of
from metasift.metanet.tape import DECIDE, LEARN
from metasift.storage.snapshots import pack, unpack
from tests.cbr.streams import CLASSES, Player, busy_script
from tests.tapes import make_tape

NAME, LOCAL = map(list(COLUMNS).index, ("topic by name", "topic by neighbours"))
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
    assert stream.ask("please refund this purchase")[0].argmax(axis=1)[:NAME].tolist() == [
        0,
        0,
        0,
        0,
    ]
    assert stream.ask("your servers are unreachable")[0].argmax(axis=1)[:NAME].tolist() == [
        1,
        1,
        1,
        1,
    ]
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


def test_regimes_share_manner_and_names_but_not_neighbours(make):
    stream, query = make(), "please refund this purchase"
    for text, label in TOPICS.items():
        stream.teach(text, label)
    own = [LOCAL, list(COLUMNS).index("topic by nearest")]
    old, new = (stream.ask(query, regime)[0] for regime in (0, 1))
    assert not new[own].any()
    assert np.array_equal(np.delete(new, own, axis=0), np.delete(old, own, axis=0))
    stream.teach("I want my money back", "c", regime=1)
    assert stream.ask(query, regime=1)[0][own].argmax(axis=1).tolist() == [2, 2]
    assert stream.ask(query, regime=0)[0][own].argmax(axis=1).tolist() == [0, 0]


def test_a_name_speaks_for_its_class_until_labels_take_over(make, monkeypatch):
    monkeypatch.setattr("tests.cbr.streams.CLASSES", ["lostCard", "exchange_rate", "refund"])
    stream, question = make(), "how many euros do I get for a dollar"
    for name in ("lostCard", "exchange_rate"):
        stream.teach("hello", name)
    early = stream.ask(question)[0][NAME]
    assert early[1] > early[0] + 0.5
    assert early[2] == 0
    for name in ("lostCard", "exchange_rate") * 12:
        stream.teach("hello", name)
    assert stream.ask(question)[0][NAME] == pytest.approx(early / 2)


def test_a_name_says_nothing_for_a_message_like_all_the_others(make):
    stream = make()
    for name in "ab":
        stream.teach("hello", name)
    assert stream.ask("hello")[0][NAME] == pytest.approx(0, abs=1e-3)


def test_inner_layers_tell_a_question_from_a_report_on_a_new_topic(make):
    stream = make()
    for thing in ("the printer", "my password", "the invoice", "dark mode"):
        stream.teach(f"How do I change {thing}?", "a")
        stream.teach(f"{thing} is broken again.", "b")
    ridge = list(COLUMNS).index("manner by ridge")
    assert stream.ask("Where can one buy tulips?")[0][ridge].argmax() == 0
    assert stream.ask("The tulips have wilted.")[0][ridge].argmax() == 1
    embedding = load_encoder(Semantic().model, Semantic().tokens).encode("The tulips have wilted.")
    assert embedding[TOPIC] @ embedding[MANNER] < 0.8


def test_a_model_whose_layers_are_not_recognised_has_only_its_last(make, tmp_path):
    model, tokens = Semantic().model, Semantic().tokens
    network = Path(locate(model, NETWORKS)).read_bytes()
    (tmp_path / "model.onnx").write_bytes(network.replace(b"/layer.", b"/stage."))
    shutil.copy(locate(model, ("tokenizer.json",)), tmp_path)
    embedding = Encoder(str(tmp_path), tokens).encode("a short text")
    assert embedding[MANNER] == pytest.approx(embedding[TOPIC], abs=1e-3)
    assert embedding[TOPIC] == pytest.approx(make().source.embed("a short text"), abs=1e-3)


@pytest.mark.parametrize(
    "end",
    [
        "/encoder/layer.{}/output/LayerNorm/Add_1_output_0",
        "/0/auto_model/encoder/layer.{}/output/LayerNorm/LayerNormalization_output_0",
        "/transformer/layer.{}/output_layer_norm/Add_1_output_0",
    ],
)
@pytest.mark.parametrize(("layers", "chosen"), [(1, []), (2, [0]), (6, [3, 4]), (12, [7, 9])])
def test_inner_layers_are_chosen_by_depth(end, layers, chosen):
    decoy = "/encoder/layer.{}/attention/output/LayerNorm/Add_1_output_0"
    names = [name.format(number) for number in range(layers - 1) for name in (decoy, end)]
    model = b"".join(field(2, name.encode()) for name in names)
    assert with_inner_outputs(model)[1] == [end.format(number) for number in chosen]


def test_a_long_field_has_its_length_in_groups_of_seven_bits():
    assert field(1, bytes(300))[:3] == b"\x0a\xac\x02"


@pytest.mark.parametrize(
    ("text", "tidied"),
    [
        ("@ann see https://example.com/a?b=1 #now!!!", "@ see http now!"),
        ("<!-- fill in\nthis -->## Crash\n\n<b>a</b> &amp; b <!-- cut", "Crash a & b"),
        ("order 123456789 of ann@example.com, 1 < 2", "order 1234 of ann@example.com, 1 < 2"),
        ("<nothing else>", "<nothing else>"),
    ],
)
def test_tidying(text, tidied):
    assert tidy(text) == tidied


def test_names_become_phrases():
    assert list(map(words_of, ["a_b-c/d", "lostPIN", "??"])) == ["a b c d", "lost PIN", "??"]


def test_markup_does_not_use_up_the_tokens(make):
    embed = make().source.embed
    assert np.array_equal(embed("<td>" * 100 + "the site is down"), embed("the site is down"))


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


def test_relevance_is_discounted_only_where_a_message_was_embedded(make):
    evidence = Evidence(Settings(semantic=Semantic(enabled=True, budget=0.02, reserve=20)))
    scores = evidence.gather(make_tape(busy_script(4, 60), CLASSES)).scores
    relevance, overlap = scores[:, RELEVANCE], scores[:, -1]
    embedded = scores[:, len(evidence.columns) : -1].any(axis=(1, 2))
    assert relevance[embedded].any()
    assert relevance[~embedded].any()
    assert np.array_equal(overlap[embedded], relevance[embedded])
    assert not overlap[~embedded].any()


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
    rows = np.random.default_rng(0).normal(size=(30, 2, 6)).astype(np.float16).astype(np.float32)
    ring, smaller = Vectors(10, 6), Vectors(4, 6)
    for key, row in enumerate(rows):
        ring.add(row, key, key % 2, 0)
    ring.remove(29)
    held = rows[20:29, MANNER].astype(float)
    expected = np.linalg.inv(held.T @ held + PENALTY * np.eye(6))
    assert ring.state()["inverse"] == pytest.approx(expected, abs=1e-6)
    smaller.restore(ring.state())
    assert smaller.owners["key"].tolist() == [26, 27, 28]


def random_embeddings(count):
    return unit(np.random.default_rng(0).normal(size=(count, 2, 64))).astype("f2").astype("f4")


def ring_scores(ring, embedding):
    return score(embedding, ring.summary(0), np.ones((3, 64), np.float32))


def test_a_retracted_vector_leaves_nothing_in_the_scores():
    *rows, wrong, query = random_embeddings(2 * NEIGHBOURS)
    clean, mended = Vectors(100, 64), Vectors(100, 64)
    mended.add(query, 99, 2, 0)
    for key, row in enumerate(rows):
        for ring in clean, mended:
            ring.add(row, key, key % 2, 0)
    mended.add(wrong, 98, 1, 0)
    assert ring_scores(mended, query).shape == (len(COLUMNS), 3)
    for key in 98, 99:
        mended.remove(key)
    assert ring_scores(mended, query) == pytest.approx(ring_scores(clean, query), abs=1e-4)


def test_copies_of_a_neighbour_share_one_voice():
    near, far, _ = random_embeddings(3)
    ring, query = Vectors(100, 64), unit(near + 0.7 * far)
    for key, (row, label) in enumerate([(near, 0), *[(far, 1)] * 20]):
        ring.add(row, key, label, 0)
    assert ring_scores(ring, query)[LOCAL].argmax() == 0
