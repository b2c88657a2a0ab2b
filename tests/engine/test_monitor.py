import random

import pytest

from metasift import Decision, Sifter
from metasift.engine.drops import DropDetector
from metasift.engine.monitor import Monitor
from metasift.messages.types import Message
from metasift.storage.entries import Change, Entry
from tests.streams import tickets, unlabelled


def drops(error_at, count):
    """The drops found when label `n` is wrong with the chance error_at(n, tenant)."""
    rng, monitor, detector, found = random.Random(0), Monitor(), DropDetector(), []
    for n in range(1, count):
        message = Message("", "", {"tenant": rng.choice("abcdefgh")})
        entry = Entry(n, message, 0, decision=Decision("", "x", 0.9, "x", False))
        label = "y" if rng.random() < error_at(n, message.attributes["tenant"]) else "x"
        monitor.observe([Change(n, entry, 0, label, None)], lambda m, _: m.attributes.items())
        if n % 128 == 0:
            monitor.settle(["tenant"])
            detector.advance(monitor)
            found += [(n, drop)] if (drop := detector.find(monitor)) else []
    return found


def test_a_steady_stream_raises_no_alarm():
    assert drops(lambda n, _: 0.2, 30_000) == []


def test_a_sudden_drop_is_found_at_once():
    n, drop = drops(lambda n, _: 0.05 if n < 2048 else 0.25, 3000)[0]
    assert (n, drop.kind) == (2176, "sudden")


def test_a_slow_drop_is_found():
    n, drop = drops(lambda n, _: 0.1 + n * 0.000012, 15_000)[0]
    assert (drop.kind, n < 10_000) == ("slow", True)


def test_a_drop_in_one_context_names_it():
    _, drop = drops(lambda n, tenant: 0.8 if n > 4096 and tenant == "c" else 0.25, 5000)[0]
    assert drop.context == ("tenant", "c")
    assert "where tenant is c" in str(drop)


def test_efficiency_is_unknown_before_labels_and_after_they_stop():
    with Sifter(model={"context": ["tenant"]}) as sifter:
        assert sifter.status()["efficiency"]["state"] == "unknown"
        records = tickets(300, noise=0.2)
        pairs = list(zip(sifter.sift(records), records, strict=True))
        status = sifter.status()
        efficiency = status["efficiency"]
        assert efficiency["state"] == "steady"
        error = sum(d.label != r["label"] for d, r in pairs) / 300
        delivered = sum(d.route == r["label"] for d, r in pairs) / 300
        assert (efficiency["error"], efficiency["delivered"]) == pytest.approx((error, delivered))
        assert sorted(context["value"] for context in status["contexts"]) == ["a", "b", "c"]
        sifter.sift(map(unlabelled, tickets(1200, prefix="n")))
        efficiency = sifter.status()["efficiency"]
        assert (efficiency["state"], efficiency["error"]) == ("unknown", None)
