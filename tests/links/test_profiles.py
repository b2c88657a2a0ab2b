import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from metasift.errors import InputError
from metasift.links.profiles.profiles import Profiles
from metasift.metanet.network.measures import hellinger

EXAMPLE = Path(__file__).parents[2] / "examples/profiles.py"
RATINGS = runpy.run_path(EXAMPLE)["synthetic_ratings"]()


@pytest.fixture(scope="module")
def profiles():
    return Profiles(RATINGS, context=[["company"], ["day"]])


def test_the_situation_selects_the_preferences(profiles):
    profile = profiles.of("u0")
    assert set(profile.rank({"company": "alone"}).index[:3]) == {"horror", "thriller", "western"}
    assert set(profile.rank({"company": "family"}).index[:3]) == {"cartoon", "thriller", "western"}


def test_a_higher_level_stands_in_for_an_unstated_lower_one(profiles):
    profile = profiles.of("u0")
    assert (len(profile.metanetwork.levels), profile.metanetwork.control) == (3, "C")
    assert profile.rank({"day": "weekend"})["cartoon"] > 0.55
    assert profile.rank({"day": "weekday"})["cartoon"] < 0.25


def test_distance_is_the_weighted_mean_hellinger_distance_of_the_metanetworks(profiles):
    first, same_taste, other = map(profiles.of, ["u0", "u2", "u1"])
    expected = 0.0
    for (company, day), share in RATINGS.value_counts(["company", "day"], normalize=True).items():
        for item in profiles.items:
            given = {"company": company, "day": day, "item": item}
            p, q = ([*each.metanetwork.query("liked", given).values()] for each in (first, other))
            expected += share * hellinger(p, q) / len(profiles.items)
    assert first.distance(other) == pytest.approx(expected) == other.distance(first)
    assert first.distance(first) == 0 < first.distance(same_taste) < expected / 2


def test_a_new_user_borrows_a_taste_for_what_they_never_rated(profiles):
    ratings = pd.DataFrame({"item": ["drama", "horror", "unheard of"], "rating": [5, 1, 5]})
    ratings = ratings.assign(company="alone", day="weekday")
    alone, borrowing = (profiles.newcomer(ratings, borrow=b).rank() for b in (False, True))
    assert abs(alone["romance"] - alone["western"]) < 0.2
    assert borrowing["romance"] - borrowing["western"] > 0.5


def test_a_new_user_without_ratings_borrows_by_traits():
    ratings = RATINGS.assign(club=np.where(RATINGS.user.str[1:].astype(int) % 2, "arts", "action"))
    profiles = Profiles(ratings, traits=["club"])
    assert set(profiles.newcomer(traits={"club": "arts"}).rank().index[:2]) == {"drama", "romance"}


def test_mistakes_are_named(profiles):
    with pytest.raises(InputError, match="no user 'nobody'"):
        profiles.of("nobody")
    with pytest.raises(InputError, match="friends"):
        profiles.of("u0").rank({"company": "friends"})
    with pytest.raises(InputError, match="no column 'mood'"):
        Profiles(RATINGS, context=["mood"])
    with pytest.raises(InputError, match="must hold numbers"):
        Profiles(RATINGS, rating="day")


def test_the_manual_shows_what_the_example_prints(capsys):
    runpy.run_path(EXAMPLE, run_name="__main__")
    assert capsys.readouterr().out in (EXAMPLE.parents[1] / "docs/profiles.md").read_text()


@pytest.mark.parametrize("rating", ["n/a", np.inf])
def test_a_rating_that_is_no_number_is_named(rating):
    with pytest.raises(InputError, match=f"must hold numbers, not '{rating}'"):
        Profiles(pd.DataFrame({"user": "u", "item": "i", "rating": [1, 5, rating]}))
