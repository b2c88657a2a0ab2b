"""Whatever form a term's row takes, it holds the same counts and reads the same."""

import random
from collections import Counter

import numpy as np
import pytest

from metasift.messages.features import WORD, featurize
from metasift.metanet.stream.lanes import LOG_UNIT
from metasift.metanet.stream.network import SCALE
from metasift.metanet.stream.relevance import step_size
from metasift.metanet.stream.rows import MOST_PAIRED, REGIMES, cells_by_row, focus_of
from metasift.metanet.stream.table import BLANK, CELLS, INLINE, rows_of
from metasift.metanet.stream.tables import BETA, LIKELIHOODS
from metasift.metanet.stream.terms import EMPHASIS, GROUPS
from metasift.metanet.tape import LEARN, UNLEARN
from tests.model.drive import Driver, desk, message, noise_words, script

SWAPPED = {"billing": "outage", "outage": "billing"}


def two_classes(count, seed=0, **options):
    return [each for each in desk(count, seed, **options) if each.label != "account"]


def topics(classes, count, seed=0):
    """Every text has "always", a word of its class, one of a few classes, and a random one."""
    rng = random.Random(seed)
    return [
        message(f"always own{n} near{n // 5} any{rng.randrange(30)}", f"class{n}")
        for n in [*range(classes), *rng.choices(range(classes), k=count)]
    ]


def slot_of(driver, word):
    features = featurize([message(word)])
    return rows_of(driver.network.table, features.tokens[features.kinds == WORD])


def counts_of(driver, word):
    counts = Counter()
    for item, count, _ in cells_by_row(driver.network.table, slot_of(driver, word))[0].tolist():
        counts[driver.classifier.classes[item // REGIMES] if count else None] += count
    return +counts


@pytest.mark.parametrize("classes", [2, 3, 7, 20, 33])
def test_vectors_sum_what_the_cells_hold(classes):
    driver = Driver(regimes=False)
    driver.train(topics(2, 30) + topics(classes, 20 * classes))
    driver.classifier.predict([message("always own1 near0 any3 unknown " + "any7 x " * 20)])
    work, table = driver.network.work, driver.network.table
    groups = np.repeat(np.arange(GROUPS), np.diff(work.terms.bounds))
    rows = rows_of(table, work.terms.keys[: len(groups)])
    cells, owners = cells_by_row(table, rows)
    labels, words = cells["item"] // REGIMES, groups[owners] == WORD
    values = work.norm[SCALE] * (EMPHASIS[groups] * focus_of(rows))[owners]
    relevance = np.bincount(labels, values * cells["weight"])[:classes]
    boost = (driver.network.regimes.counts.sum() + 1) / BETA
    logs = np.log1p(cells["count"] * boost / rows["total"][owners])
    likelihood = np.bincount(labels, logs * words)[:classes]
    found = LOG_UNIT * work.reading.sums[0, LIKELIHOODS + WORD, :classes]
    assert found - found[0] == pytest.approx(likelihood - likelihood[0], abs=0.3)
    found = work.scores[:classes, 0]
    assert found - found[0] == pytest.approx(relevance - relevance[0], abs=1e-4)


def test_two_classes_need_no_cells():
    driver = Driver()
    driver.train(two_classes(300))
    assert driver.network.table.used[CELLS] == BLANK


def test_counts_survive_the_arrival_of_more_classes():
    driver, stream = Driver(regimes=False), topics(2, 50) + topics(3, 50) + topics(12, 200)
    driver.train(stream)
    assert counts_of(driver, "always") == Counter(each.label for each in stream)


def test_a_pair_moves_out_before_its_count_overflows():
    driver, count = Driver(regimes=False), 2**16 + 10
    driver.train([message("word", "first")])
    driver.run([(LEARN, message("word"), "second") for _ in range(count)])
    assert count > MOST_PAIRED
    assert counts_of(driver, "word") == {"first": 1, "second": count}


def test_rows_are_pairs_again_once_a_trial_is_dismissed():
    driver, stream = Driver(), two_classes(4000, 1, noise=0.5)
    driver.train(stream)
    status = driver.network.regimes.status[0]
    assert (status["switches"] > 0, status["width"]) == (True, 1)
    assert slot_of(driver, "server")["form"] == INLINE
    assert counts_of(driver, "server") == Counter(m.label for m in stream if "server" in m.text)


def test_a_word_counts_less_the_more_its_labels_are_mixed():
    driver, case = Driver(), message("own0")
    driver.train(topics(10, 300))
    own, near, always = (focus_of(slot_of(driver, w))[0] for w in ("own0", "near0", "always"))
    assert (own, near, always) == pytest.approx((0.98, 0.12, 0.01), abs=0.02)
    driver.run([(LEARN, case, "class1")])
    assert focus_of(slot_of(driver, "own0")) < own
    driver.run([(UNLEARN, case, "class1")])
    assert focus_of(slot_of(driver, "own0")) == own


def test_a_word_is_as_mixed_as_it_would_be_if_all_classes_were_as_large():
    driver = Driver()
    driver.train([*[message("always", "large")] * 8, message("always half", "small")] * 40)
    driver.train([message("always half", "large"), *[message("always", "large")] * 7] * 40)
    driver.train([message("always half", "small")])
    always, half = (focus_of(slot_of(driver, word))[0] for word in ("always", "half"))
    assert always < 0.05 and half > 0.7  # half of its labels are of a class with 6% of them all


def test_a_word_spread_over_dozens_of_classes_is_not_read():
    driver = Driver()
    driver.train(topics(60, 1200))
    driver.classifier.predict([message("always own3")])
    reading = driver.network.work.reading
    assert (reading.known[WORD], reading.heard[WORD]) == (2, 1)


def test_pairs_are_forgotten_alike_wherever_the_stream_is_cut():
    rng = random.Random(0)
    stream = two_classes(500) + two_classes(300, 1, relabel=SWAPPED) + two_classes(300, 2)
    for each in stream:
        each.text += " " + noise_words(rng, 12)
    steps, whole, cut, pieces = script(stream, 5), Driver(megabytes=1), Driver(megabytes=1), []
    for start in range(0, len(steps), 170):
        pieces += cut.run(steps[start : start + 170])
        cut.restart()
    assert pieces == whole.run(steps)
    assert len(whole.regimes()) > 1
    assert any(not slot_of(whole, each.text.split()[-1])["size"] for each in stream)
    assert whole.accuracy(two_classes(100, 3)) > 0.97


@pytest.mark.parametrize("doubt", [1e-9, 0.01, 0.5, 0.99, 1.0])
@pytest.mark.parametrize("effect", [0.1, 6.0, 40.0])
def test_a_step_equals_the_error_that_it_leaves(doubt, effect):
    step = step_size(doubt, effect)
    left = doubt / (doubt + (1 - doubt + 1e-12 * doubt) * np.exp(effect * step))
    assert step == pytest.approx(left, abs=2e-3 * doubt)
