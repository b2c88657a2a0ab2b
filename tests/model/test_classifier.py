import json
import math
import random

import numpy as np
import pytest

from metasift.engine.classifier import Classifier
from metasift.metanet.stream.traces import class_hashes
from metasift.metanet.tape import DECIDE, LEARN, UNLEARN
from tests.model.drive import Driver, best, desk, errors, message, noise_words, script
from tests.tapes import make_tape


@pytest.fixture
def trained():
    driver = Driver()
    driver.train(desk(300, noise=0.1))
    return driver


def test_nothing_is_known_before_a_label():
    assert Driver().decide([message("hello")]) == [{}]


def test_one_class_is_not_certain():
    driver = Driver()
    driver.train([message("hello", "a")])
    assert 0.5 <= driver.decide([message("other")])[0]["a"] < 0.9


def test_late_labels_are_learned():
    stream = desk(600)
    assert errors(Driver().train(stream, delay=50)[200:], stream[200:]) <= 2


def test_imported_labels_need_no_decision():
    driver = Driver()
    driver.run([(LEARN, each, each.label) for each in desk(200)])
    assert driver.accuracy(desk(200, seed=1)) > 0.98


def test_confidence_is_calibrated_under_noise():
    stream = desk(4000, noise=0.3)
    decisions = Driver().train(stream, delay=20)[1000:]
    confidence = np.mean([max(d.values()) for d in decisions])
    assert confidence == pytest.approx(1 - errors(decisions, stream[1000:]) / 3000, abs=0.03)


@pytest.mark.parametrize("seed", range(3))
def test_cuts_and_restarts_change_nothing(seed):
    rng = random.Random(seed)
    swapped = {"billing": "outage", "outage": "billing"}
    stream = [*desk(250), *desk(150, 1, relabel=swapped), *desk(150, 2)]
    stream += [message(noise_words(rng, 80), f"class{n % 9}", size=n / 7) for n in range(120)]
    steps = script(stream, delay=7)
    for wrong in rng.sample(stream[:300], 10):
        steps += [
            (UNLEARN, wrong, wrong.label),
            (LEARN, wrong, "account"),
            (DECIDE, message(wrong.text), None),
        ]
    whole, cut, pieces, start = Driver(megabytes=1), Driver(megabytes=1), [], 0
    while start < len(steps):
        end = start + rng.choice([1, 2, 30, 200])
        pieces += cut.run(steps[start:end])
        if rng.random() < 0.3:
            cut.restart()
        start = end
    assert pieces == whole.run(steps)
    assert cut.traces == whole.traces
    assert len(whole.regimes()) > 1


def test_a_correction_counts_as_only_the_second_label_and_a_retraction_as_none():
    history, probes, case = desk(203, noise=0.1), desk(50, seed=1), message("invoice server odd")
    corrected, direct, never = Driver(), Driver(), Driver()
    for driver in corrected, direct, never:
        driver.train(history)
        driver.decide([case])
    corrected.run([(LEARN, case, "billing"), (UNLEARN, case, "billing"), (LEARN, case, "account")])
    direct.run([(LEARN, case, "account")])

    def view(driver):
        return driver.classifier.predict([*probes, message("odd server")])

    assert view(corrected) == pytest.approx(view(direct), abs=1e-4)
    assert view(corrected) != pytest.approx(view(never), abs=1e-3)
    corrected.run([(UNLEARN, case, "account")])
    assert view(corrected) == pytest.approx(view(never), abs=1e-4)


@pytest.mark.parametrize("since", [100, 9000])
def test_a_late_retraction_forgets_what_the_label_taught(trained, since):
    cases = [message(f"zebra quartz {n}", "billing") for n in ("one", "two", "three")]
    trained.train([*cases, *desk(since, seed=2)])
    assert trained.decide([message("zebra quartz")])[0]["billing"] > 0.7
    trained.run([(UNLEARN, case, "billing") for case in cases])
    taught, unknown = trained.decide([message("zebra quartz"), message("gnu topaz")])
    assert taught["billing"] == pytest.approx(unknown["billing"], abs=0.2)


def test_a_class_without_labels_is_no_longer_predicted(trained):
    typo = message("refund please", "biling")
    trained.train([typo])
    trained.run([(UNLEARN, typo, "biling")])
    assert "biling" not in trained.decide([message("refund please")])[0]


def test_a_tiny_class_does_not_take_over():
    stream = [each for each in desk(3300) if each.label != "account"]
    driver = Driver()
    driver.train([*stream, message("please help the team today", "tiny")])
    assert driver.accuracy([each for each in desk(600, 1) if each.label != "account"]) > 0.99


@pytest.mark.parametrize("before", [100, 1100, 2200])
def test_a_tiny_class_does_not_take_unknown_words(before):
    stream = [each for each in desk(3300) if each.label != "account"]
    driver = Driver()
    driver.train([*stream[:before], message("odd one", "tiny"), *stream[before:]])
    assert driver.decide([message("printer jammed")])[0]["tiny"] < 0.5


def test_classes_whose_names_hash_alike_are_told_apart():
    driver = Driver()
    driver.train([message("refund", "20"), message("outage", "300")] * 20)
    assert len(set(class_hashes(driver.classifier.classes).tolist())) == 2
    assert driver.decide([message("outage")])[0]["300"] > 0.9


@pytest.mark.parametrize("delay", [0, 30])
def test_old_classes_keep_their_recall_after_a_burst_of_a_new_one(trained, delay):
    rng, words = random.Random(0), ["parcel", "courier", "late", "please", "the", "my", "help"]
    burst = [message(" ".join(rng.sample(words, 5)), "shipping", tenant="a") for _ in range(200)]
    trained.train(burst, delay)
    assert trained.accuracy(desk(300, seed=1)) > 0.97
    assert trained.accuracy([message("my parcel is late", "shipping")]) == 1


@pytest.mark.parametrize(
    "odd",
    [
        message("refund " * 500),
        message("refund", amount=1e9),
        message("refund", amount=10**400),
        message("", amount=math.nan),
        message("", amount=-math.inf, tenant="never seen"),
        message("", amount="a lot", tags=[]),
        message("", **{f"field{n}": [n, n + 0.5] for n in range(2000)}),
    ],
)
def test_odd_input_leaves_probabilities_sane(trained, odd):
    steps = [(DECIDE, odd, None), (LEARN, odd, "billing"), (DECIDE, message("server down"), None)]
    decisions = trained.run(steps)
    for decision in decisions:
        assert len(decision) == 3
        assert all(0 < chance < 1 for chance in decision.values())
        assert sum(decision.values()) == pytest.approx(1, abs=1e-4)
    assert best(decisions[1]) == "outage"


def test_a_flood_of_unlabelled_messages_sways_no_decision(trained):
    probes = desk(50, seed=3)
    before = trained.classifier.predict(probes)
    trained.decide([message("server down", tenant="a") for _ in range(1000)])
    after = trained.classifier.predict(probes)
    assert (after.argmax(axis=1) == before.argmax(axis=1)).all()
    assert abs(after - before).max() < 0.02


def test_predict_changes_nothing(trained):
    before = {name: array.copy() for name, array in trained.classifier.state().items()}
    trained.classifier.predict(desk(50, seed=3))
    after = trained.classifier.state()
    assert {name for name in before if before[name].tobytes() != after[name].tobytes()} == set()


def test_memory_levels_off_and_common_words_survive():
    rng, driver, sizes = random.Random(0), Driver(megabytes=2), []
    for round_ in range(4):
        stream = desk(500, seed=round_)
        for each in stream:
            each.text += " " + noise_words(rng, 10)
            each.attributes["user"] = noise_words(rng, 1)
        driver.train(stream)
        sizes.append(driver.classifier.describe()["table"]["megabytes"])
    assert max(sizes) <= 2
    assert driver.accuracy(desk(200, seed=9)) > 0.97


def test_a_thousand_classes():
    rng, driver = random.Random(0), Driver()
    topics = {f"class{n}": noise_words(rng, 3) for n in range(1000)}
    driver.train([message(f"about {text}", label) for label, text in topics.items()])
    probes = [message(f"{text} again", label) for label, text in list(topics.items())[::10]]
    assert driver.accuracy(probes) > 0.95
    assert max(map(len, driver.traces.values())) < 420  # as with five classes


def test_a_trace_teaches_a_replica_that_numbers_its_classes_differently(trained):
    case = desk(1, seed=5)[0]
    (decided,) = trained.decide([case])
    replica = Driver()
    replica.classifier = Classifier(replica.settings, ["other", *trained.classifier.classes[::-1]])
    replica.traces = trained.traces
    replica.run([(LEARN, case, case.label)])
    assert replica.verdicts.foresight[0] == pytest.approx(decided[case.label], abs=1e-3)


@pytest.mark.parametrize("trace", [b"x", b"\xff" * 200, b"\x07\0" * 20, bytes(100_000)], ids=len)
def test_a_damaged_trace_is_ignored(trained, trace):
    case = message("refund")
    trained.traces[case.id] = trace
    trained.run([(LEARN, case, "billing")])
    assert math.isnan(trained.verdicts.foresight[0])
    assert trained.explain(case)["probabilities"] == {}


def test_a_trace_is_stored_without_its_silent_last_columns(trained):
    case = message("invoice refund charge")
    (decided,) = trained.decide([case])
    assert trained.traces[case.id][-1] != 0
    trained.run([(LEARN, case, "billing")])
    assert trained.verdicts.foresight[0] == pytest.approx(decided["billing"], abs=1e-3)


def test_gains_put_doubtful_messages_first(trained):
    trained.decide([message("invoice refund charge"), message("invoice server")])
    assert trained.verdicts.gains[1] > trained.verdicts.gains[0]


def test_explain_names_the_words_that_decided(trained):
    case = message("Hello, the SERVER is down", tenant="a")
    (decided,) = trained.decide([case])
    trained.train(desk(50, seed=4))
    found = json.loads(json.dumps(trained.explain(case)))
    assert found["probabilities"] == pytest.approx(decided, abs=1e-3)
    strongest = sorted(found["words"], key=lambda word: -word["influence"])[:2]
    assert {case.text[word["start"] : word["end"]] for word in strongest} == {"SERVER", "down"}
    shares = [found["evidence"][source] for source in ("relevance", "tables")]
    assert min(shares) > 0.5 and sum(shares) > 3
    assert found["evidence"]["rules"] == 0


def test_reweighing_learns_to_distrust_evidence_that_has_gone_wrong(trained):
    stream = desk(200, seed=6)
    before = np.mean([max(d.values()) for d in trained.decide(stream)])
    labels = random.Random(0).choices(trained.classifier.classes, k=200)
    trained.classifier.reweigh([trained.traces[each.id] for each in stream], labels)
    assert trained.classifier.predict(stream).max(axis=1).mean() < before - 0.25


def test_reweighing_on_an_easy_stretch_keeps_the_doubt_learned_before():
    driver, easy = Driver(), desk(500, seed=6)
    driver.train(desk(600, noise=0.3))
    driver.decide(easy)
    driver.classifier.reweigh([driver.traces[m.id] for m in easy], [m.label for m in easy])
    assert driver.classifier.predict(easy).max() < 0.95


def test_two_classes_are_read_as_they_would_be_among_more():
    stream = [each for each in desk(150, noise=0.1) if each.label != "account"]
    two, three = Driver(), Driver()
    two.classifier = Classifier(two.settings, ["billing", "outage"])
    three.classifier = Classifier(three.settings, ["billing", "outage", "unused"])
    for driver in two, three:
        driver.train(stream)
    probes = desk(40, seed=1)
    expected = two.classifier.predict(probes)
    # A third class takes part in learning, so the two models are only alike.
    assert abs(three.classifier.predict(probes)[:, :2] - expected).mean() < 0.04
    questions = [(DECIDE, each, None) for each in probes]
    network, leads = two.classifier._evidence.network, []
    for driver in two, three:
        scores = network.run(make_tape(questions, driver.classifier.classes)).scores
        leads.append(scores[:, :, 1] - scores[:, :, 0])
    assert leads[0] == pytest.approx(leads[1], abs=0.3)  # sums of rough logarithms
