"""Replicas across a release with another classifier, in a store that also holds visits."""

import shutil

import pytest

from metasift.engine import classifier
from tests.daemon.harness import running
from tests.kafka.harness import eventually, history, labels, query
from tests.links.clicks import by_plan, records, walks
from tests.streams import tickets, unlabelled


def suggested(daemon):
    return daemon.client.post("/v1/links/suggest", json={"page": "/", "plan": "p3"}).json()["links"]


def visits(daemon):
    return daemon.client.get("/v1/status").json()["parts"]["links"]["visits"]


@pytest.mark.parametrize("stop", ["stopped", "killed"])
def test_nothing_is_lost_or_repeated_and_old_precedents_still_teach(
    stream, tmp_path, monkeypatch, stop
):
    stream.create("visits")
    settings = stream.settings(visits_topic=stream.topic("visits"))
    known, later = (every := list(tickets(70)))[:50], every[50:]
    feedback = [{"id": each["id"], "label": each["label"]} for each in known]
    stream.send("visits", records(walks(100, by_plan)))
    stream.send("messages", map(unlabelled, known))
    with running(tmp_path / "stopped", settings) as daemon:
        stream.wait_committed(350)
        stream.send("feedback", feedback[:40])
        stream.read("precedents", 40)
        eventually(lambda: visits(daemon) == 300)
        links, killed = suggested(daemon), tmp_path / "killed/state"
        daemon.worker.call(lambda sifter: sifter.rebuild()).result()  # it leaves a snapshot
        stream.send("feedback", feedback[40:45])
        stream.read("precedents", 45)
        daemon.worker.call(lambda _: shutil.copytree(daemon.state, killed)).result()

    monkeypatch.setattr(classifier, "LAYOUT", classifier.LAYOUT + 1)
    stream.send("feedback", feedback[45:])
    with running(tmp_path / stop, settings) as daemon:
        eventually(lambda: len(labels(tmp_path / stop)) == 50 and visits(daemon) == 300)
        assert suggested(daemon) == links
        stream.send("messages", map(unlabelled, later[:10]))
        stream.wait_committed(360)
    assert history(tmp_path / stop) == [(each["id"], [each["label"]]) for each in known]
    assert query(tmp_path / stop, "SELECT count(*) FROM dead_letters") == [(0,)]

    with running(tmp_path / "new", settings):
        stream.send("messages", map(unlabelled, later[10:]))
        stream.wait_committed(370)
    assert labels(tmp_path / "new") == labels(tmp_path / stop)
    decisions = stream.decisions()
    assert [each["id"] for each in decisions] == [each["id"] for each in every]
    assert [each["label"] for each in decisions[50:]] == [each["label"] for each in later]
