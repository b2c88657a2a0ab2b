import shutil

from metasift.daemon.demo.desk import support_desk
from metasift.engine import keeper
from metasift.engine.sifter import Sifter
from metasift.storage import snapshots
from tests.daemon.harness import wait_for


def test_a_snapshot_packed_while_the_model_moves_on_resumes_the_same(tmp_path, monkeypatch):
    monkeypatch.setattr(keeper, "UNSAVED_SECONDS", 0.0)
    records = list(support_desk(900))
    with Sifter(tmp_path / "live", live=True) as sifter:
        sifter.sift(records[:400])
        taken_at = sifter.status()["position"]
        sifter.sift(records[400:800])
        wait_for(lambda: sifter.maintain() or snapshots.position(sifter.store, keeper.LIVE))
        assert snapshots.position(sifter.store, keeper.LIVE) == taken_at
        shutil.copytree(tmp_path / "live", tmp_path / "crashed")
        expected = sifter.sift(records[800:])
    with Sifter(tmp_path / "crashed", live=True) as resumed:
        assert resumed.sift(records[800:]) == expected
