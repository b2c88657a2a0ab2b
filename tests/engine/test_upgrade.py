"""A store whose classifier another release laid out."""

import random
import shutil

import pytest

from metasift import Sifter
from metasift.engine import classifier, evidence
from metasift.errors import SettingsError, StoreError
from metasift.storage import snapshots
from tests.streams import tickets, with_late_labels


@pytest.fixture
def upgrade(monkeypatch):
    """Switches to a release that cannot read the classifier's arrays, and decides otherwise."""

    def switch():
        monkeypatch.setattr(classifier, "LAYOUT", classifier.LAYOUT + 1)
        monkeypatch.setattr(evidence.TokenNetwork, "restore", None)
        monkeypatch.setitem(evidence.PRIORS, "relevance", ("relevance", 0.1, 0.01))

    return switch


def totals(sifter):
    return {name: sifter.status()[name] for name in ("decisions", "precedents", "routes")}


def test_the_model_is_learned_anew_and_the_rollback_goes(tmp_path, upgrade):
    with Sifter(tmp_path) as sifter:
        sifter.sift(with_late_labels(tickets(200)))
        before, labels = totals(sifter), sifter.describe()["labels"]
        with sifter.transaction():
            snapshots.save(sifter.store, "previous", 1, sifter.classifier.state())
    upgrade()
    for read_only in True, False:
        with Sifter(tmp_path, read_only=read_only) as sifter:
            assert sifter.predict([{"text": "the server is down"}])[0]["outage"] > 0.5
            assert (totals(sifter), sifter.describe()["labels"]) == (before, labels)
            assert (snapshots.position(sifter.store, "previous") is None) != read_only


@pytest.mark.parametrize("limit", [[], ["billing=60/1000d"]])
def test_after_a_crash_counts_and_limits_follow_the_stored_decisions(tmp_path, upgrade, limit):
    options = {"capacity": limit, "min_confidence": 0.8}
    with Sifter(tmp_path / "live", **options) as sifter:
        sifter.sift(with_late_labels(tickets(150, noise=0.2)))
        shutil.copytree(tmp_path / "live", tmp_path / "crashed")
        before, errors = totals(sifter), sifter.status()["efficiency"]["error"]
        gates = sifter.status()["capacity"]
    upgrade()
    with Sifter(tmp_path / "crashed", **options) as sifter:
        assert (totals(sifter), sifter.status()["efficiency"]["error"]) == (before, errors)
        assert sifter.status()["capacity"] == gates


def test_a_classifier_of_another_layout_is_refused_by_name(upgrade):
    with Sifter() as sifter:
        state = sifter.classifier.state()
        upgrade()
        with pytest.raises(StoreError, match="another release"):
            sifter.classifier.restore(state)


def test_old_decisions_are_explained_by_the_rules_of_their_time(tmp_path, upgrade):
    for name, label in ("first", "billing"), ("second", "fraud"):
        (tmp_path / name).write_text(f'{name}: IF text CONTAINS "refund" THEN {label} 0.9\n')
        with Sifter(tmp_path / "s", rules=str(tmp_path / name)) as sifter:
            sifter.sift([{"text": "down", "label": "outage"}, {"id": name, "text": "refund"}])
            before = sifter.explain("first")
    upgrade()
    with Sifter(tmp_path / "s", read_only=True) as sifter:
        after = sifter.explain("first")
    assert [rule["name"] for rule in after["rules"]] == ["first"]
    assert after["probabilities"] == before["probabilities"]


def test_a_regime_keeps_its_name_only_if_it_keeps_its_labels(tmp_path, upgrade):
    rng, labels = random.Random(0), ["billing", "outage", "other"]
    words = ["refund charge invoice pay", "server down slow crash", "hello thanks idea news"]

    def example(number):
        kind = rng.randrange(3)
        text = " ".join(rng.choices(words[kind].split(), k=4))
        return {"id": number, "text": text, "label": labels[(kind + number // 400) % 3]}

    with Sifter(tmp_path, retrain=False) as sifter:
        sifter.sift(map(example, range(1200)))
        sifter.sift({"id": number, "label": None} for number in range(400, 800))
        for number, name in enumerate(["usual", "mislabelled", "sale"], 1):
            sifter.name_regime(number, name)
    upgrade()
    with Sifter(tmp_path) as sifter:
        assert [regime["name"] for regime in sifter.describe()["regimes"]] == ["usual", None]


def test_vectors_come_back_though_a_command_without_them_upgraded_the_store(tmp_path, upgrade):
    try:
        sifter = Sifter(tmp_path, semantic={"enabled": True})
    except SettingsError as error:
        pytest.skip(f"the sentence model cannot be had: {error}")
    with sifter:
        sifter.sift(tickets(6))
    upgrade()
    Sifter(tmp_path).close()
    with Sifter(tmp_path, semantic={"enabled": True}) as sifter:
        sifter.maintain()
        assert len(sifter.classifier.semantic.vectors.owners) == 6
