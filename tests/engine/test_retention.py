import time

import pytest

from metasift import Sifter
from metasift.engine import expiry
from tests.streams import tickets, unlabelled


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(expiry, "INTERVAL", 0)


def stored(sifter):
    return {id_ for (id_,) in sifter.store.execute("SELECT id FROM decisions")}


def pass_days(monkeypatch, days):
    then = time.time() + days * 86400
    monkeypatch.setattr(time, "time", lambda: then)


def test_old_decisions_expire_but_labelled_and_deferred_ones_stay(tmp_path, monkeypatch):
    with Sifter(tmp_path, capacity=["billing=0/1h"]) as sifter:
        taught = tickets(40, prefix="t")
        decisions = sifter.sift([*taught, *map(unlabelled, tickets(40))])
        sifter.sift([{"id": "never", "label": "x"}, ["bad"]])
        deferred = {d.id for d in decisions if d.route == "deferred"}
        pass_days(monkeypatch, 29)
        sifter.sift({"id": "young", "text": "server down"})
        assert len(stored(sifter)) == 81

        pass_days(monkeypatch, 2)
        sifter.maintain()
        assert stored(sifter) == {record["id"] for record in taught} | deferred | {"young"}
        status = sifter.status()
        assert (status["waiting_labels"], status["dead_letters"]) == (0, {"kept": 0, "total": 1})
        assert sifter.feedback("t0", "other").status == "corrected"

        released = min(deferred - {record["id"] for record in taught})
        sifter.release([released])
        pass_days(monkeypatch, 31)
        sifter.maintain()
        assert released not in stored(sifter)


def test_the_count_bounds_the_store_and_changes_no_decision(tmp_path):
    events = tickets(50, prefix="t") + list(map(unlabelled, tickets(1500)))
    outcomes = []
    for start in range(0, len(events), 400):
        with Sifter(tmp_path, retention={"decisions": 100}) as sifter:
            outcomes += sifter.sift(events[start : start + 400])
            kept = stored(sifter)
    assert len(kept) == 150
    with Sifter() as sifter:
        assert sifter.sift(events) == outcomes
