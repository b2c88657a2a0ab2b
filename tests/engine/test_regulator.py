import random
import shutil
from bisect import bisect_left

import numpy as np
import pytest

from metasift import Sifter
from metasift.config.capacity import Limit
from metasift.engine.capacity import Gate
from metasift.engine.review import Reviewer
from tests.streams import tickets, unlabelled

TORN = {"text": "please refund the server", "tenant": "a"}


def most_in_any_period(times, seconds):
    times = sorted(times)
    return max(bisect_left(times, time + seconds) - i for i, time in enumerate(times))


@pytest.mark.parametrize(
    "order", [sorted, reversed, lambda times: random.Random(1).sample(times, 5000)]
)
def test_no_period_is_ever_over_the_limit(order):
    rng = random.Random(0)
    times = np.cumsum([rng.expovariate(rng.choice([0.2, 50])) for _ in range(5000)]).tolist()
    gate = Gate(Limit("urgent", 10, 100))
    passed = [time for time in order(times) if gate.admit(time, rng.random())]
    assert most_in_any_period(passed, 100) == 10
    assert len(passed) > 0.6 * 10 * times[-1] / 100


def test_the_room_is_used_and_goes_to_the_likeliest():
    rng, gate = random.Random(0), Gate(Limit("urgent", 100, 500))
    passed = [score for time in range(20_000) if gate.admit(time, score := rng.random())]
    assert len(passed) > 0.95 * 4000
    assert np.mean(passed) > 0.83


def test_nothing_is_held_back_while_there_is_room_for_all():
    rng, gate = random.Random(0), Gate(Limit("urgent", 100, 100))
    assert all(gate.admit(time, rng.random()) for time in range(1000))


@pytest.mark.parametrize(("live", "through"), [(False, 4), (True, 2)])
def test_files_count_by_their_times_and_the_daemon_by_the_clock(live, through):
    with Sifter(capacity=["Refund=2/1h"], live=live) as sifter:
        sifter.sift([*tickets(60), {"text": "money back", "label": "refund", "ts": -1e6}])
        decisions = sifter.sift([{"text": "money back", "ts": ts} for ts in (0, 1, 2, 3601, 3602)])
        assert [d.route for d in decisions].count("refund") == through
        held = decisions[2]
        assert (held.route, held.label) == ("deferred", "refund")
        assert [d.route for d in sifter.release([held.id, decisions[0].id])] == ["refund"]
        assert sifter.release([held.id]) == []


def test_doubtful_decisions_are_unsure_and_carry_candidates():
    with Sifter(min_confidence=0.99) as sifter:
        first, *_ = sifter.sift(tickets(100, noise=0.2))
        assert (first.label, first.route) == (None, "unsure")
        decision = sifter.sift(TORN)
        assert decision.route == "unsure"
        assert set(decision.candidates[:2]) == {"billing", "outage"}


@pytest.mark.parametrize("precious", ["billing", "outage"])
def test_costs_tip_the_choice(precious):
    with Sifter(costs={precious: {"billing": 50, "outage": 50, precious: 0}}) as sifter:
        sifter.sift(tickets(300, noise=0.2))
        decision = sifter.sift(TORN)
        assert (decision.label, decision.route) == (precious, precious)


@pytest.mark.parametrize("budget", [0, 0.02, 0.1, 0.5, 1])
def test_the_review_budget_is_spent_and_not_exceeded(budget):
    gains = np.random.default_rng(0).random(20_000, np.float32)
    flags = Reviewer(budget).flag(gains)
    assert budget * 0.98 <= np.mean(flags > 0) <= budget + 0.0005


def test_reviews_go_to_the_highest_gains_with_a_few_by_lot():
    gains = np.random.default_rng(0).random(20_000, np.float32)
    flags = Reviewer(0.1).flag(gains)
    assert gains[flags == 1].mean() > 0.93
    assert np.mean(flags == 2) == pytest.approx(0.009, abs=0.003)
    assert gains[flags == 2].mean() == pytest.approx(0.45, abs=0.07)


def test_labelling_only_flagged_messages_does_not_bias_the_error_estimate():
    records, errors = tickets(12_000, noise=0.05), []
    for record in records[::8]:
        record["text"] = "please help " + record["id"]
    with Sifter(review_budget=0.15, retrain=False) as sifter:
        for start in range(0, len(records), 200):
            block = records[start : start + 200]
            pairs = list(zip(block, sifter.sift(map(unlabelled, block)), strict=True))
            sifter.sift([{"id": r["id"], "label": r["label"]} for r, d in pairs if d.review])
            errors += [d.label != r["label"] for r, d in pairs]
        status = sifter.status()
    assert status["errors"] / status["judged"] > 2 * np.mean(errors[-4000:])
    assert status["efficiency"]["error"] == pytest.approx(np.mean(errors[-4000:]), abs=0.06)


def test_a_limit_outlasts_a_command_run_without_it(tmp_path):
    refund = {"text": "refund my invoice", "tenant": "a"}
    with Sifter(tmp_path) as sifter:
        sifter.sift(tickets(100))
    with Sifter(tmp_path, capacity=["billing=1/1h"]) as sifter:
        assert sifter.sift(refund).route == "billing"
    with Sifter(tmp_path) as sifter:
        sifter.rebuild()
    with Sifter(tmp_path, capacity=["billing=1/1h"]) as sifter:
        assert sifter.sift(refund).route == "deferred"


def test_a_limit_outlasts_a_crash_and_then_a_command_run_without_it(tmp_path):
    refund = {"text": "refund my invoice", "tenant": "a"}
    with Sifter(tmp_path / "a") as sifter:
        sifter.sift(tickets(100))
    with Sifter(tmp_path / "a", capacity=["billing=1/1h"]) as sifter:
        _, held = sifter.sift([refund, refund])
        shutil.copytree(tmp_path / "a", tmp_path / "b")
    with Sifter(tmp_path / "b") as sifter:
        sifter.release([held.id])
        assert sifter.status()["routes"]["deferred"] == 1
    with Sifter(tmp_path / "b", capacity=["billing=1/1h"]) as sifter:
        assert sifter.sift(refund).route == "deferred"


def test_an_unsure_message_is_released_as_unsure():
    with Sifter(capacity=["unsure=0/1h"], min_confidence=1) as sifter:
        held = sifter.sift(tickets(5))
        assert {decision.route for decision in held} == {"deferred"}
        assert [d.route for d in sifter.release(d.id for d in held)] == ["unsure"] * 5
