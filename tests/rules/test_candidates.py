import numpy as np
import pytest

from metasift.metanet.experts.candidates import CandidateLists

CLASSES = [f"c{n}" for n in range(30)]


def test_before_any_label_a_list_reaches_the_coverage_by_the_probabilities():
    probabilities = np.array([[0.05, 0.45, 0.3, 0.2], [0.5, 0.5, 0, 0], [0, 0, 0, 0]])
    assert CandidateLists(0.9).lists(probabilities, "abcd") == [["b", "c", "d"], ["a", "b"], []]


@pytest.mark.parametrize("coverage", [0.7, 0.9])
@pytest.mark.parametrize("boldness", [0.3, 1, 3])
def test_lists_hold_their_rate_however_wrong_the_probabilities_are(coverage, boldness):
    rng, lists, held = np.random.default_rng(0), CandidateLists(coverage), []
    for _ in range(60):
        scores = 1.5 * rng.normal(size=(64, len(CLASSES)))
        labels = (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
        stated = np.exp(boldness * scores)
        stated /= stated.sum(axis=1, keepdims=True)
        shown = lists.lists(stated, CLASSES)
        held += [CLASSES[label] in each for label, each in zip(labels, shown, strict=True)]
        lists.learn(stated[np.arange(64), labels], held[-64:])
    assert np.mean(held) == pytest.approx(coverage, abs=0.02)
    restarted = CandidateLists(coverage)
    restarted.restore(lists.state())
    assert restarted.lists(stated, CLASSES) == lists.lists(stated, CLASSES)
