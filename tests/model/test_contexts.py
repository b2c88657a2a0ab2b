import random
from collections import Counter

import pytest

from metasift import Sifter
from tests.model.drive import Driver, desk, message
from tests.streams import tickets

SWAPPED = {"billing": "outage", "outage": "billing"}


def tenants(count, seed=0, decoys=0, swapping="b"):
    """For one tenant, two topics trade labels. Decoy attributes come first and mean nothing."""
    rng, stream = random.Random(seed), desk(count, seed)
    for each in stream:
        if each.attributes["tenant"] == swapping:
            each.label = SWAPPED.get(each.label, each.label)
        each.attributes = {f"decoy{n}": rng.choice("xyz") for n in range(decoys)} | each.attributes
    return stream


@pytest.mark.parametrize("decoys", [0, 12])
def test_the_context_is_found_by_itself(decoys):
    driver = Driver()
    driver.train(tenants(1500, decoys=decoys))
    assert driver.accuracy(tenants(300, 1, decoys)) > 0.95
    assert driver.classifier.describe()["contexts"][0]["attribute"] == "tenant"
    assert "tenant" in driver.classifier.context_names()


def test_a_declared_context_is_the_only_one():
    driver = Driver(context=("Decoy0",))
    driver.train(tenants(800, decoys=1))
    assert driver.classifier.contexts(message(decoy0="x", tenant="a")) == [("decoy0", "x")]
    assert driver.accuracy(tenants(300, 1, 1)) < 0.9


def test_an_attribute_that_never_repeats_is_no_context():
    stream = desk(200)
    for number, each in enumerate(stream):
        each.attributes = {"serial": f"s{number}"}
    driver = Driver()
    driver.train(stream)
    assert driver.classifier.context_names() == []


def test_a_new_context_value_starts_from_what_all_know():
    driver = Driver()
    driver.train(desk(300))
    assert driver.accuracy([message(m.text, m.label, tenant="new") for m in desk(100, 1)]) > 0.97


def test_relevance_by_context_shows_what_differs():
    driver, stream = Driver(), tenants(1000)
    driver.train(stream)
    relevance = driver.classifier.describe(stream[-200:])["relevance"]
    (own,) = [entry for entry in relevance if entry["value"] == "b"]
    outage = {"server", "down", "timeout", "error", "crash", "unreachable", "latency", "offline"}
    assert outage & {word["word"] for word in own["words"] if word["label"] == "billing"}
    assert not outage & {word["word"] for word in own["words"] if word["label"] == "outage"}


def test_one_context_is_estimated_afresh_and_the_others_stay():
    driver = Driver()
    driver.train(tenants(1000))
    probes = desk(600, seed=2)
    own = [each for each in probes if each.attributes["tenant"] == "b"]
    others = [each for each in probes if each not in own]
    assert driver.accuracy(own) < 0.5
    driver.classifier.reset_context("tenant", "b", desk(600, seed=1))
    assert driver.accuracy(own) > 0.9
    assert driver.accuracy(others) > 0.97


def test_a_context_value_counts_each_of_its_labels_once():
    records = tickets(150)
    with Sifter(model={"context": ["tenant"]}) as sifter:
        sifter.sift(records)
        shown = {each["value"]: each["labels"] for each in sifter.describe()["relevance"]}
    assert shown == Counter(record["tenant"] for record in records)
