import json
import sqlite3
import threading

import pytest

from metasift import Sifter
from tests.commands import decide, metasift
from tests.streams import tickets

LATER = tickets(40, seed=1, prefix="later")


def test_a_restored_store_carries_on_like_the_original(state, tmp_path):
    with Sifter(state) as sifter:
        sifter.sift(tickets(30, seed=2, prefix="unsaved"))
        metasift("backup", tmp_path / "backup.db", "--state", state)
    assert (tmp_path / "backup.db").stat().st_mode & 0o077 == 0
    metasift("restore", tmp_path / "backup.db", "--state", tmp_path / "new")
    assert decide(tmp_path / "new", LATER) == decide(state, LATER)


def test_a_backup_beside_a_busy_writer_holds_whole_batches(state, tmp_path):
    writing, enough = threading.Event(), threading.Event()

    def write():
        with Sifter(state) as sifter:
            while not enough.is_set():
                sifter.sift([{"text": "refund", "label": "billing"}] * 10)
                writing.set()

    writer = threading.Thread(target=write)
    writer.start()
    try:
        assert writing.wait(300)
        metasift("backup", tmp_path / "backup.db", "--state", state)
    finally:
        enough.set()
        writer.join()
    metasift("restore", tmp_path / "backup.db", "--state", tmp_path / "new")
    status = json.loads(metasift("status", "--json", "--state", tmp_path / "new").stdout)
    assert status["precedents"] == status["decisions"] > 150
    assert status["decisions"] % 10 == 0


def test_nothing_is_overwritten_unasked(state, tmp_path):
    backup = tmp_path / "backup.db"
    metasift("backup", backup, "--state", state)
    assert "--replace" in metasift("backup", backup, "--state", state, code=1).stderr
    assert "--replace" in metasift("restore", backup, "--state", state, code=1).stderr
    for command in ["backup", "--replace"], ["export"]:
        own = metasift(*command, state / "metasift.db", "--state", state, code=1)
        assert "the store's own file" in own.stderr
    with Sifter(state):
        busy = metasift("restore", backup, "--state", state, "--replace", code=1)
    assert "in use" in busy.stderr


def test_restoring_replaces_a_damaged_store_and_its_log(state, tmp_path):
    metasift("backup", tmp_path / "backup.db", "--state", state)
    with Sifter(state) as sifter:
        sifter.sift(LATER)
        log = (state / "metasift.db-wal").read_bytes()
    (state / "metasift.db-wal").write_bytes(log)
    (state / "metasift.db").write_bytes(b"damaged" * 1000)
    metasift("restore", tmp_path / "backup.db", "--state", state, "--replace")
    assert json.loads(metasift("status", "--json", "--state", state).stdout)["decisions"] == 150


@pytest.mark.parametrize("fault", ["cut short", "text", "empty", "newer"])
def test_a_bad_backup_is_refused_and_the_store_is_kept(state, tmp_path, fault):
    backup = tmp_path / "backup.db"
    metasift("backup", backup, "--state", state)
    if fault == "newer":
        connection = sqlite3.connect(backup)
        connection.execute("PRAGMA user_version = 999")
        connection.close()
    else:
        whole = backup.read_bytes()
        backup.write_bytes(
            {"cut short": whole[:-20000], "text": b"hello" * 99, "empty": b""}[fault]
        )
    before = (state / "metasift.db").read_bytes()
    assert str(backup) in metasift("restore", backup, "--state", state, "--replace", code=1).stderr
    assert (state / "metasift.db").read_bytes() == before


@pytest.mark.parametrize(
    "command", ["status", "export", "rebuild", "forget m1", "labels list", "dead-letters list"]
)
def test_a_mistyped_folder_is_refused_and_not_created(tmp_path, command):
    result = metasift(*command.split(), "--state", tmp_path / "typo", code=1)
    assert "there is no store" in result.stderr
    assert not (tmp_path / "typo").exists()
