import random

import numpy as np
import pytest

from metasift.cbr import index as index_module
from metasift.cbr.source import PrecedentSource
from metasift.config.precedents import Precedents
from metasift.messages.types import Message
from metasift.metanet.tape import DECIDE, LEARN, UNLEARN
from metasift.storage.snapshots import pack, unpack
from tests.cbr.streams import CLASSES, Player, busy_script, sentence
from tests.tapes import make_tape

VOTES, NEAREST = 0, 1
ALERT = "disk almost full on the build host, please look at volume"


def player(**settings):
    return Player(PrecedentSource(Precedents(**{"capacity": 500, **settings})))


def test_one_correction_outweighs_the_model_and_many_earlier_labels():
    stream = player()
    for _ in range(300):
        stream.teach(ALERT, "a")
    stream.teach(ALERT, "b")
    _, probabilities = stream.ask(ALERT, doubt=0.0)
    assert probabilities[1] == pytest.approx(0.9)
    assert probabilities.sum() == pytest.approx(1)
    assert len(stream.source) == 1


def test_a_correction_reaches_near_identical_messages_and_no_others():
    stream = player()
    for number in range(50):
        stream.teach(f"{ALERT} v{number}", "a")
    stream.teach(f"{ALERT} data", "b")
    labels = [stream.label(f"{ALERT} x{number}") for number in range(40)]
    assert labels == ["b"] * 40
    assert stream.label("please reset my password on the build host") == "a"


def test_a_correction_stops_reaching_others_once_retracted_or_proved_wrong():
    stream = player()
    older, newer = stream.teach(f"{ALERT} one", "b"), stream.teach(f"{ALERT} two", "c")
    assert stream.label(f"{ALERT} next") == "c"
    stream.retract(newer)
    assert stream.label(f"{ALERT} next") == older.label
    proof = stream.teach(f"{ALERT} three", "a")
    assert stream.label(f"{ALERT} next") == "a"
    stream.retract(proof)
    assert stream.ask(f"{ALERT} next")[1][1] == pytest.approx(0.8)


def test_a_label_that_corrected_nothing_does_not_overrule_for_similar_messages():
    stream = player()
    stream.teach(f"{ALERT} one", "a")
    stream.belief = stream.belief[::-1].copy()
    assert stream.label(f"{ALERT} two") == "c"
    assert stream.label(f"{ALERT} one") == "a"


@pytest.mark.parametrize(("repeat_label", "confidence"), [("b", 49 / 50), ("a", 0.55)])
def test_confidence_follows_how_often_corrections_held(repeat_label, confidence):
    stream, rng = player(), random.Random(0)
    for _ in range(40):
        text = sentence(rng, vocabulary=10**6)
        stream.teach(text, "b")
        stream.teach(text, repeat_label)
    stream.teach(ALERT, "b")
    assert stream.ask(ALERT)[1][1] == pytest.approx(confidence)


def test_a_message_whose_labels_are_mere_chance_is_left_to_the_model():
    stream, rng = player(), random.Random(0)
    for _ in range(200):
        stream.teach("ping", "b" if rng.random() < 0.2 else "a")
    stream.teach("ping", "b")
    assert stream.label("ping") == "a"


def test_retracting_among_merged_repeats_uncovers_the_label_before():
    stream = player()
    first, second, third = (stream.teach(ALERT, label) for label in "bac")
    stream.retract(second)
    assert stream.label(ALERT) == "c"
    stream.retract(third)
    assert stream.label(ALERT) == "b"
    stream.retract(first)
    assert len(stream.source) == 0
    assert not stream.ask(ALERT)[0].any()


def test_retracted_labels_leave_no_trace_in_the_scores():
    script = [step for step in busy_script(1, 400) if step[0] != DECIDE]
    standing = {}
    for op, message, label in script:
        standing.pop(message.id, None)
        if op == LEARN:
            standing[message.id] = (op, message, label)
    assert len(standing) < sum(op == LEARN for op, _, _ in script)
    wavered, direct = player(neighbours=100), player(neighbours=100)
    wavered.play(script)
    direct.play(list(standing.values()))
    assert len(wavered.source) == len(direct.source)
    for _, message, _ in standing.values():
        ours, theirs = (p.ask(message.text, **message.attributes) for p in (wavered, direct))
        assert ours[1] == pytest.approx(theirs[1])
        assert ours[0][NEAREST].max() == pytest.approx(theirs[0][NEAREST].max())
    lists = [p.source.index.lists["size"] for p in (wavered, direct)]
    assert np.array_equal(*lists)


def test_a_precedent_speaks_only_in_its_own_regime():
    stream = player()
    stream.teach(ALERT, "b", regime=0)
    assert not stream.ask(ALERT, regime=1)[0].any()
    assert stream.label(f"{ALERT} x", regime=1) == "a"
    stream.teach(ALERT, "c", regime=1)
    assert [stream.label(ALERT, regime) for regime in (0, 1, 2)] == ["b", "c", "a"]


def test_neighbours_vote_for_doubtful_messages_only():
    stream = player()
    stream.teach("my invoice is wrong", "b")
    stream.teach("the invoice came twice", "b")
    stream.teach("the server is down", "c")
    scores, _ = stream.ask("where is the invoice")
    assert scores[VOTES, 1] > scores[VOTES, 2] > scores[VOTES, 0] == 0
    assert not stream.ask("where is the invoice", doubt=0.01)[0].any()


@pytest.mark.parametrize(("weights", "winner"), [({"x": 9.0}, 1), ({"y": 9.0}, 2)])
def test_the_chosen_measure_and_weights_rank_the_voters(weights, winner):
    stream = player(measure="manhattan", weights=weights, neighbours=1)
    stream.teach("", "b", x=10.0, y=15.0)
    stream.teach("", "c", x=15.0, y=10.0)
    assert np.flatnonzero(stream.ask("", x=11.0, y=11.0)[0][VOTES]).tolist() == [winner]


@pytest.mark.parametrize("settings", [{"capacity": 60}, {"capacity": 30, "measure": "euclidean"}])
def test_cuts_and_restarts_change_nothing(settings):
    script = busy_script(2, 300)
    scores, probabilities = player(**settings).play(script)
    stream, pieces = player(**settings), []
    for at in range(0, len(script), 37):
        pieces.append(stream.play(script[at : at + 37]))
        state = unpack(pack(stream.source.state()))
        stream.source = player(**settings).source
        stream.source.restore(state)
    assert scores.any(axis=(0, 2)).all()
    assert np.array_equal(np.concatenate([piece[0] for piece in pieces]), scores)
    assert np.array_equal(np.concatenate([piece[1] for piece in pieces]), probabilities)


def test_tidying_the_arena_changes_nothing(monkeypatch):
    script = busy_script(3, 600)
    roomy = player(capacity=100).play(script)[0]
    monkeypatch.setattr(index_module, "LEAST_ARENA", 8)
    assert np.array_equal(player(capacity=100).play(script)[0], roomy)


def test_memory_levels_off_and_a_case_that_keeps_coming_stays():
    stream, rng = player(capacity=100), random.Random(0)
    stream.teach("seen once", "b")
    stream.teach(ALERT, "b")
    for block in range(300):
        fresh = [Message(f"{block}-{n}", sentence(rng, 40, 10**9)) for n in range(60)]
        again = Message(f"again{block}", ALERT)
        assert stream.label(ALERT) == "b"
        stream.play([(LEARN, message, "b") for message in [again, *fresh]])
    assert len(stream.source) == 100
    assert stream.label("seen once") == "a"
    assert sum(array.nbytes for array in stream.source.index) < 20e6


def test_a_flood_of_repeats_evicts_nothing():
    stream = player(capacity=10)
    stream.teach(ALERT, "b")
    flood = [Message(f"p{number}", "ping") for number in range(6000)]
    stream.play([(LEARN, message, "c") for message in flood])
    stream.play([(UNLEARN, flood[0], "c"), (UNLEARN, flood[-1], "c")])
    assert [stream.label(ALERT), stream.label("ping")] == ["b", "c"]


@pytest.mark.parametrize(("capacity", "kept"), [(3, 3), (50, 8)])
def test_a_snapshot_fits_itself_to_another_capacity(capacity, kept):
    before, after = player(capacity=8), player(capacity=capacity)
    before.belief = np.roll(before.belief, 1)
    for number in range(12):
        before.teach(f"t{number}", "b")
    after.source.restore(before.source.state())
    after.keys = before.keys
    assert [after.label(f"t{n}") for n in range(12)] == ["a"] * (12 - kept) + ["b"] * kept


def test_long_texts_that_only_open_alike_are_not_near_identical():
    stream, rng = player(), random.Random(0)
    header, body = sentence(rng, 30, 10**6), sentence(rng, 400, 10**9)
    stream.teach(f"{header} {body}", "b")
    assert stream.label(f"{header} {body} thanks") == "b"
    assert stream.label(f"{header} {sentence(rng, 400, 10**9)}") == "a"


def test_an_explanation_names_the_match_that_revised_the_decision():
    stream = player()
    first = stream.teach(ALERT, "b")
    again, similar = stream.teach(ALERT, "b"), stream.teach(f"{ALERT} now", "b")

    def explain(message):
        return stream.source.explain(make_tape([(DECIDE, message, None)], CLASSES, stream.keys))

    assert explain(first) == {}
    assert explain(again) == {"match": "identical", "label": "b", "trust": 0.9}
    assert explain(similar) == {"match": "near-identical", "label": "b", "trust": 0.8}
