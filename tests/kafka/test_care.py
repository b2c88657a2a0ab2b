"""What an operator does to one replica's store holds for the others, and for later ones."""

import pytest

from metasift import Sifter
from metasift.engine import forgetting
from metasift.errors import StoreError
from tests.commands import metasift
from tests.daemon.harness import running
from tests.kafka.harness import eventually, labels, query

SECRET = {"id": "private", "text": "zanzibar quokka", "label": "old"}
OTHER = {"id": "other", "text": "hello", "label": "old"}


def holds_secret(folder):
    return any(b"zanzibar" in file.read_bytes() for file in (folder / "state").iterdir())


def last_shared(stream):
    """What compaction leaves of the precedent topic."""
    return {record.key: record.value for record in stream.read("precedents")}


@pytest.mark.parametrize("way", ["http", "command"])
def test_a_forgotten_message_leaves_every_replica_and_does_not_return(stream, tmp_path, way):
    a, b, late = folders = [tmp_path / name for name in ("a", "b", "late")]
    stream.send("feedback", [SECRET, OTHER])
    with running(a, stream.settings()) as first:
        shared = stream.read("precedents", 2)[0]
        with running(b, stream.settings()):
            assert holds_secret(b)
        if way == "http":
            first.client.delete("/v1/decisions/private").raise_for_status()
    if way == "command":
        metasift("forget", "private", "--state", a / "state")
        assert "nothing" in metasift("forget", "private", "--state", a / "state", code=1).stderr
    # As the outbox of a replica that was away would.
    stream.send("precedents", [shared.value], key=shared.key)
    with running(a, stream.settings()), running(b, stream.settings()):
        eventually(lambda: b"zanzibar" not in last_shared(stream)[b"private"])
        with running(late, stream.settings()):
            eventually(lambda: [labels(folder) for folder in folders] == [{"other": "old"}] * 3)
    assert [holds_secret(folder) for folder in folders] == [False] * 3
    assert [query(folder, "SELECT * FROM dead_letters") for folder in folders] == [[]] * 3


def test_a_label_given_before_the_news_came_does_not_undo_a_forget(stream, tmp_path):
    a, b = folders = [tmp_path / name for name in ("a", "b")]
    stream.send("feedback", [SECRET, OTHER])
    with running(a, stream.settings()), running(b, stream.settings()):
        stream.read("precedents", 2)
    metasift("forget", "private", "--state", a / "state")
    with running(b, stream.settings()) as second:
        second.client.post("/v1/feedback", json={"id": "private", "label": "new"})
        eventually(lambda: b'"new"' in last_shared(stream)[b"private"])
        with running(a, stream.settings()):
            eventually(lambda: [labels(folder) for folder in folders] == [{"other": "old"}] * 2)
            eventually(lambda: b"zanzibar" not in last_shared(stream)[b"private"])
    assert [holds_secret(folder) for folder in folders] == [False] * 2


def test_a_replica_that_could_not_scrub_its_files_does_so_later(stream, tmp_path, monkeypatch):
    def refuse(store):
        raise StoreError("a reader is in the way")

    a, b = tmp_path / "a", tmp_path / "b"
    stream.send("feedback", [SECRET, OTHER])
    with running(a, stream.settings()), running(b, stream.settings()):
        stream.read("precedents", 2)
    metasift("forget", "private", "--state", a / "state")
    owed = "SELECT 1 FROM offsets WHERE source = 'kafka:unscrubbed'"
    with monkeypatch.context() as patch:
        patch.setattr(forgetting, "scrub", refuse)
        with running(a, stream.settings()), running(b, stream.settings()):
            eventually(lambda: labels(b) == {"other": "old"})
    assert query(b, owed)
    with running(b, stream.settings()):
        eventually(lambda: not query(b, owed))
        assert not holds_secret(b)


def test_a_message_that_only_the_precedent_topic_still_has_can_be_forgotten(stream, tmp_path):
    with running(tmp_path, stream.settings()) as daemon:
        daemon.client.post("/v1/feedback", json=[SECRET, {"id": "private", "label": None}])
        stream.read("precedents", 1)
    with Sifter(tmp_path / "state", retention={"days": 1e-9}) as sifter:
        sifter.maintain()
    assert query(tmp_path, "SELECT id FROM decisions") == []
    metasift("forget", "private", "--state", tmp_path / "state")
    with running(tmp_path, stream.settings()):
        assert b"zanzibar" not in last_shared(stream)[b"private"]


def test_a_forgotten_id_can_be_used_again(stream, tmp_path):
    a, b = tmp_path / "a", tmp_path / "b"
    with running(a, stream.settings()) as daemon:
        daemon.client.post("/v1/feedback", json=SECRET)
        stream.read("precedents", 1)
        eventually(lambda: daemon.client.delete("/v1/decisions/private").is_success)
        daemon.client.post("/v1/feedback", json=OTHER | {"id": "private"})
        eventually(lambda: b"hello" in last_shared(stream)[b"private"])
        with running(b, stream.settings()):
            for folder in (a, b):
                assert query(folder, "SELECT id, text FROM precedents") == [("private", "hello")]


def test_a_renamed_label_reaches_every_replica(stream, tmp_path):
    a, b, late = folders = [tmp_path / name for name in ("a", "b", "late")]
    stream.send("feedback", [SECRET, OTHER | {"label": "kept"}])
    with running(a, stream.settings()), running(b, stream.settings()):
        stream.read("precedents", 2)
    metasift("labels", "rename", "old", "new", "--state", a / "state")
    with running(a, stream.settings()), running(b, stream.settings()):
        expected = {"private": "new", "other": "kept"}
        with running(late, stream.settings()):
            eventually(lambda: [labels(folder) for folder in folders] == [expected] * 3)
