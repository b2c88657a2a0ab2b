"""A store of each released format must open, whole. Never make these files again."""

import gzip
import json

import pytest

from metasift import Sifter
from metasift.storage import entries
from tests.commands import metasift
from tests.store.sample import RELEASED

VERSIONS = ["0.1.0", "0.2.0", "0.3.0"]


@pytest.mark.parametrize("version", VERSIONS)
def test_a_released_store_opens_whole(tmp_path, version, caplog):
    (tmp_path / "metasift.db").write_bytes(
        gzip.decompress((RELEASED / f"{version}.db.gz").read_bytes())
    )
    expected = json.loads(gzip.decompress((RELEASED / f"{version}.json.gz").read_bytes()))
    exported = metasift("export", "--state", tmp_path).stdout.splitlines()
    assert list(map(json.loads, exported)) == expected["export"]

    with Sifter(tmp_path, retention={"days": 36_500}) as sifter:
        status = sifter.status()
        assert {name: status[name] for name in expected["totals"]} == expected["totals"]
        assert (status["regime"]["name"], status["dead_letters"]["kept"]) == ("daytime", 1)
        assert sum(status["retrainings"].values()) == 1
        for decision in expected["decisions"][::10]:
            found = sifter.explain(decision["id"])
            assert {name: found[name] for name in decision} == decision
        held = next(d for d in expected["decisions"] if d["route"] == "deferred")
        assert [decision.route for decision in sifter.release([held["id"]])] == ["billing"]

        assert sifter.sift({"id": "early", "text": "server down"}).label == "outage"
        assert sifter.explain("early")["true_label"] == "outage"
        assert sifter.feedback("open0", "billing").status == "learned"
    assert "damaged" not in caplog.text


@pytest.mark.parametrize("version", VERSIONS)
def test_a_backup_leaves_a_released_store_as_it_is_and_a_reader_upgrades_it(tmp_path, version):
    found = gzip.decompress((RELEASED / f"{version}.db.gz").read_bytes())
    (tmp_path / "metasift.db").write_bytes(found)
    expected = json.loads(gzip.decompress((RELEASED / f"{version}.json.gz").read_bytes()))
    metasift("backup", tmp_path / "copy", "--state", tmp_path)
    assert (tmp_path / "copy").exists() and (tmp_path / "metasift.db").read_bytes() == found
    with Sifter(tmp_path, read_only=True) as reader:
        for decision in expected["decisions"]:
            assert entries.by_id(reader.store, decision["id"]).decision.label == decision["label"]
