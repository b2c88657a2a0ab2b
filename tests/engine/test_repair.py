import time

import pytest

from metasift import Sifter
from metasift.engine import control
from metasift.engine.classifier import Classifier
from metasift.errors import InputError
from metasift.storage import retrainings
from metasift.storage.retrainings import Retraining
from tests.streams import tickets, unlabelled

SWAPPED = {"billing": "outage", "outage": "account", "account": "billing"}


def error(sifter):
    records = tickets(200, seed=77)
    beliefs = sifter.predict(map(unlabelled, records))
    return sum(max(b, key=b.get) != r["label"] for b, r in zip(beliefs, records, strict=True)) / 200


def spoil(sifter):
    """Put in a classifier that has learned what the store does not say."""
    with Sifter() as other:
        other.sift(tickets(3000, relabel=SWAPPED))
        spoiled = Classifier(sifter.settings)
        spoiled.restore(other.classifier.state())
    sifter.classifier.restore(spoiled.state())


def log(sifter):
    return [(r.action, r.result) for r in retrainings.latest(sifter.store)]


@pytest.fixture
def spoiled(tmp_path):
    with Sifter(tmp_path, retrain=False) as sifter:
        sifter.sift(tickets(400))
        spoil(sifter)
        records = tickets(200, seed=1, prefix="n")
        sifter.sift(map(unlabelled, records))
        sifter.sift(records[:4])  # more would teach it a new regime
    return tmp_path


def test_a_winner_takes_over_and_can_be_rolled_back_without_losing_labels(spoiled):
    with Sifter(spoiled) as sifter:
        before = error(sifter)
        entry = sifter.retrain()
        assert entry["result"] == "adopted"
        assert entry["candidate_loss"] < entry["live_loss"]
        assert error(sifter) < 0.05 < before
        sifter.sift([{"text": f"parcel lost {n}", "label": "shipping"} for n in range(5)])
    with Sifter(spoiled) as sifter:
        assert error(sifter) < 0.05
        assert sifter.rollback()["result"] == "rolled back"
        assert error(sifter) > 0.05
        assert sifter.sift({"text": "parcel lost 1"}).label == "shipping"
        with pytest.raises(InputError, match="no retraining to roll back"):
            sifter.rollback()


def test_a_daemon_keeps_deciding_while_it_retrains(spoiled):
    with Sifter(spoiled, live=True) as sifter:
        assert sifter.retrain()["result"] == "pending"
        sifter.sift({"text": "my parcel is lost", "label": "shipping"})
        while log(sifter) == [("relearn", "pending")]:
            time.sleep(0.1)
            sifter.maintain()
        assert log(sifter) == [("relearn", "adopted")]
        assert error(sifter) < 0.05
        assert sifter.sift({"text": "my parcel is lost"}).label == "shipping"


def test_the_worst_context_is_still_known_after_a_rebuild():
    with Sifter(model={"context": ["tenant"]}) as sifter:
        sifter.sift(tickets(300, noise=0.1))
        before = sifter.status()["efficiency"]
        sifter.rebuild()
        assert sifter.status()["efficiency"] == before
        assert sifter.retrain("context")["context"][0] == "tenant"


@pytest.mark.parametrize("action", ["reweigh", "context", "relearn"])
def test_a_candidate_that_does_not_win_changes_nothing(action):
    first, later = tickets(400, noise=0.2), tickets(500, seed=1, noise=0.2, prefix="n")
    options = {"model": {"context": ["tenant"]}}
    with Sifter(**options) as sifter, Sifter(**options) as untouched:
        sifter.sift(first)
        untouched.sift(first)
        sifter.retrain(action)
        assert sifter.sift(later) == untouched.sift(later)
        assert log(sifter) == [(action, "discarded")]


def test_a_drop_starts_a_trial_with_the_cheapest_level_and_is_logged_with_its_cause():
    with Sifter() as sifter:
        sifter.sift(tickets(1024, noise=0.02) + tickets(600, seed=1, noise=0.7, prefix="n"))
        first = retrainings.latest(sifter.store)[0]
    assert (first.action, first.result in ("adopted", "discarded")) == ("reweigh", True)
    assert first.cause.startswith("the error rose suddenly from")
    assert first.state_after["error"] > 0.3


def test_a_drop_that_lasts_reaches_the_dearest_level():
    with Sifter() as sifter:
        for step in range(12):
            sifter.sift(tickets(500, seed=step, noise=0.1 + 0.03 * step, prefix=f"s{step}-"))
        relearned = [r for r in retrainings.latest(sifter.store) if r.action == "relearn"]
    assert relearned[0].cause.startswith("the error rose slowly")


def test_retraining_needs_labels_and_a_known_action():
    with Sifter() as sifter:
        with pytest.raises(InputError, match="takes 20 labelled decisions"):
            sifter.retrain()
        with pytest.raises(InputError, match="one of reweigh, context, relearn"):
            sifter.retrain("magic")


def test_control_precedents_teach_it_to_skip_what_did_not_help():
    history, plans = [], []
    for turn in range(8):
        state = {"cause": "slow", "error": 0.3, "rise": 0.2, "labels": 1000 + turn, "context": ""}
        plans.append(control.plan(history, state, has_context=True))
        for action in plans[-1]:
            helped = action == "context"
            row = Retraining(None, turn, 0, "", action, None, "adopted" if helped else "discarded")
            row.state_before, row.state_after, row.outcome = state, {}, 0.2 if helped else -0.05
            history.append(row)
            if helped:
                break
    assert plans[0] == ["reweigh", "context", "relearn"]
    assert [plan[0] for plan in plans[1:3]] == ["context", "context"]
    assert "reweigh" not in plans[1]
    assert plans[3][0] != "context"  # now and then another action gets a chance
    assert control.plan(history, state | {"cause": "sudden"}, True) == ["reweigh", "context"]
