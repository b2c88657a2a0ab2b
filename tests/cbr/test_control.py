from collections import Counter

import pytest

from metasift.cbr.control import ControlPrecedent, choose, expected_outcomes

ACTIONS = ["reweigh", "reestimate", "relearn"]


def intervene(states, effect):
    history = []
    for state in states:
        action = choose(history, state, ACTIONS, same="cause")
        history.append(ControlPrecedent(state, action, state, effect(state, action)))
    return [case.action for case in history]


def test_untried_actions_go_cheapest_first():
    assert intervene([{"cause": "sudden"}] * 3, lambda state, action: 0.0) == ACTIONS


def test_an_action_that_did_not_help_is_skipped():
    states = [{"cause": "sudden", "error": 0.3 + 0.01 * turn} for turn in range(7)]
    chosen = intervene(states, lambda state, action: 0.2 if action == "reestimate" else 0.0)
    assert chosen == ["reweigh"] + ["reestimate"] * 6


def test_each_class_of_state_learns_its_own_action():
    cure = {"sudden": "reweigh", "slow": "relearn"}
    states = [{"cause": "sudden"}, {"cause": "slow"}] * 20
    chosen = intervene(states, lambda state, action: 1 if action == cure[state["cause"]] else -1)
    assert set(chosen[::2]) == {"reweigh"}
    assert Counter(chosen[1::2]).most_common(1) == [("relearn", 13)]


def test_exploring_finds_an_action_better_than_the_first_that_helped():
    gain = {"reweigh": 0.01, "reestimate": 0.0, "relearn": 0.5}
    chosen = intervene([{"cause": "slow"}] * 20, lambda state, action: gain[action])
    assert chosen[:7] == ["reweigh"] * 7
    assert chosen[-4:] == ["relearn"] * 4


def test_nearer_precedents_weigh_more():
    history = [
        ControlPrecedent({"error": 0.1}, "reweigh", {}, 1.0),
        ControlPrecedent({"error": 0.9}, "reweigh", {}, -1.0),
    ]
    expected = expected_outcomes(history, {"error": 0.3})
    assert expected == {"reweigh": pytest.approx((0.75 - 0.25) / 1.05)}
    assert choose(history, {"error": 0.2}, ACTIONS) == "reweigh"
    assert choose(history, {"error": 0.8}, ACTIONS) == "reestimate"
