import itertools
import math
from typing import get_args

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import distance

from metasift.cbr.multiset import multiset_distance
from metasift.cbr.similarity import Similarity, Text
from metasift.config.precedents import Measure, Precedents


def profiles(rows):
    return [{f"x{j}": value for j, value in enumerate(row)} for row in rows.tolist()]


def test_weighted_similarity_of_a_worked_example():
    query = {"size": 2, "colour": "red", "text": Text(frozenset("abc")), "absent": 1}
    case = {"size": 4, "colour": "blue", "text": Text(frozenset("bcd"))}
    settings = Precedents(weights={"size": 2, "text": 1})
    similarity, _ = Similarity(settings, [{"size": 0}, {"size": 10}]).compare(query, case)
    assert similarity == pytest.approx((2 * 0.8 + 0 + 0.5) / 4)


@pytest.mark.parametrize("measure", ["euclidean", "manhattan", "mahalanobis"])
def test_distances_between_numbers_agree_with_scipy(measure):
    rows = np.random.default_rng(0).normal(size=(50, 3)) @ [[1, 5, 0], [0, 2, 0], [3, 0, 90]]
    cases, scaled = profiles(rows), rows / np.ptp(rows, axis=0)
    expected = {
        "euclidean": distance.euclidean(scaled[0], scaled[1]),
        "manhattan": distance.cityblock(scaled[0], scaled[1]),
        "mahalanobis": distance.mahalanobis(rows[0], rows[1], np.linalg.inv(np.cov(rows.T))),
    }
    _, found = Similarity(Precedents(measure=measure), cases).compare(cases[0], cases[1])
    assert found == pytest.approx(expected[measure], rel=1e-3)


def test_distances_between_binary_features_agree_with_scipy():
    rows = np.array([[1, 1, 0, 0, 1], [1, 0, 0, 1, 1]], bool)
    cases = profiles(rows)
    assert Similarity(Precedents(measure="hamming"), cases).compare(*cases) == (0.6, 2)
    _, found = Similarity(Precedents(measure="rogers-tanimoto"), cases).compare(*cases)
    assert found == pytest.approx(distance.rogerstanimoto(*rows))


def test_zhuravlev_counts_features_within_their_tolerance():
    cases = [{"a": 0, "b": 0, "c": "x"}, {"a": 3, "b": 3, "c": "x"}]
    settings = Precedents(measure="zhuravlev", tolerances={"a": 3})
    assert Similarity(settings, cases).compare(*cases) == pytest.approx((2 / 3, 1))


def test_mahalanobis_survives_a_singular_covariance():
    cases = [{"a": x, "b": 2 * x, "c": 7} for x in range(5)]
    ranked = Similarity(Precedents(measure="mahalanobis"), cases).rank(cases[4], cases, 3)
    assert [found.position for found in ranked] == [4, 3, 2]


scalars = st.floats(allow_nan=False, allow_infinity=False) | st.sampled_from(["a", "b", True, 3])
values = (
    scalars | st.lists(scalars, max_size=3) | st.frozensets(st.integers(0, 3), min_size=1).map(Text)
)
cases = st.dictionaries(st.sampled_from("xyz"), values, min_size=1)


@given(st.sampled_from(get_args(Measure)), st.lists(cases, min_size=2, max_size=4))
def test_every_measure_is_bounded_and_finds_a_case_equal_to_itself(measure, sample):
    similarity = Similarity(Precedents(measure=measure), sample)
    assert similarity.compare(sample[0], sample[0]) == (1, 0)
    alike, apart = similarity.compare(sample[0], sample[1])
    assert 0 <= alike <= 1
    assert math.isfinite(apart)


multisets = st.lists(st.integers(0, 12) | st.sampled_from("abc"), max_size=4)


@given(multisets, multisets)
def test_multiset_distance_is_the_cheapest_matching(left, right):
    def cost(x, y):
        return min(1, abs(x - y) / 5) if type(x) is type(y) is int else x != y

    short, long = sorted([left, right], key=len)
    best = min(sum(map(cost, short, chosen)) for chosen in itertools.permutations(long, len(short)))
    expected = (best + len(long) - len(short)) / max(1, len(long))
    assert multiset_distance(left, right, 5) == pytest.approx(expected)


def test_lists_are_compared_as_multisets():
    cases = [{"tags": ["b", "a", "a"]}, {"tags": ["a", "b", "b"]}, {"tags": "a"}]
    ranked = Similarity(Precedents(), cases).rank({"tags": ["a", "a", "b"]}, cases, 3)
    assert [found.similarity for found in ranked] == pytest.approx([1, 2 / 3, 1 / 3])


def test_very_long_lists_of_numbers_are_still_compared():
    numbers = list(range(20_000))
    assert multiset_distance(numbers, numbers[::-1], 100) == 0
    assert multiset_distance(numbers, [x + 10 for x in numbers], 100) == pytest.approx(0.1)
