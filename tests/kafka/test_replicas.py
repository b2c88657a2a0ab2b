"""Replicas share the partitions and learn every label."""

import json
import time
from contextlib import ExitStack

import pytest

from tests.daemon.harness import running
from tests.kafka.harness import Stream, eventually, history, labels, metric, query
from tests.streams import feedback, tickets, unlabelled

RECORDS = tickets(40)
TRUTH = {record["id"]: record["label"] for record in RECORDS}


def decided(folder):
    return {id_ for (id_,) in query(folder, "SELECT id FROM decisions WHERE route IS NOT NULL")}


def test_labels_corrections_and_retractions_reach_every_replica(broker, tmp_path):
    a, b, late = folders = [tmp_path / name for name in ("a", "b", "late")]
    with Stream(broker, partitions=2) as stream, ExitStack() as stack:
        daemons = [stack.enter_context(running(f, stream.settings())) for f in (a, b)]
        eventually(lambda: [len(stream.owned_by(daemon)) for daemon in daemons] == [1, 1])
        stream.send("messages", map(unlabelled, RECORDS))
        stream.wait_committed(40)
        here, there = sorted(decided(a)), sorted(decided(b))
        assert sorted(here + there) == sorted(TRUTH)

        # Over HTTP to the replica without the message, and on the topic with an extra field.
        expected = dict(TRUTH)
        daemons[0].client.post("/v1/feedback", json={"id": there[0], "label": TRUTH[there[0]]})
        rest = [record for record in RECORDS if record["id"] != there[0]]
        stream.send("feedback", [feedback(record) | {"by": "triage"} for record in rest])
        eventually(lambda: labels(a) == labels(b) == expected)
        assert all(len(given) == 1 for folder in (a, b) for _, given in history(folder))

        changes = [(here[0], "moved"), (there[1], "moved"), (here[1], None), (there[2], None)]
        daemons[0].client.post("/v1/feedback", json=[{"id": i, "label": v} for i, v in changes])
        stream.send("feedback", [{"id": here[2], "label": "other"}, {"id": here[3], "label": None}])
        changed = expected | dict(changes) | {here[2]: "other", here[3]: None}
        expected = {id_: label for id_, label in changed.items() if label}
        eventually(lambda: labels(a) == labels(b) == expected)

        # The feedback topic still holds the labels that HTTP has overruled since.
        with running(late, stream.settings()):
            assert labels(late) == expected
        for folder in folders:
            assert query(folder, "SELECT * FROM waiting_labels") == []
            assert query(folder, "SELECT * FROM dead_letters") == []
            assert max(len(given) for _, given in history(folder)) == 2


def test_a_label_waits_for_its_replica(stream, tmp_path):
    a, b = tmp_path / "a", tmp_path / "b"
    stream.send("messages", map(unlabelled, RECORDS))
    with running(a, stream.settings()):
        stream.wait_committed(40)
    stream.send("feedback", map(feedback, RECORDS))
    with running(b, stream.settings()):
        assert labels(b) == {}
        with running(a, stream.settings()):
            eventually(lambda: labels(a) == labels(b) == TRUTH)
    assert query(b, "SELECT * FROM waiting_labels") == []


def test_a_new_replica_starts_from_precedents_learned_before_kafka_was_used(stream, tmp_path):
    a, b = tmp_path / "a", tmp_path / "b"
    with running(a) as daemon:
        daemon.client.post("/v1/feedback", json=RECORDS)
    with running(a, stream.settings()):
        stream.read("precedents", 40)
    stream.send("messages", [{"id": "new", "text": "refund the invoice"}])
    with running(b, stream.settings()):
        assert stream.decisions(1)[0]["label"] == "billing"
    assert labels(b) == TRUTH


def test_an_overruled_precedent_does_not_stay_last_on_the_topic(stream, tmp_path):
    with running(tmp_path, stream.settings()) as daemon:
        for count, label in enumerate(["old", "new"], 1):
            daemon.client.post("/v1/feedback", json={"id": "m", "text": "hello", "label": label})
            records = stream.read("precedents", count)
        old, new = records[:2]
        # As the outbox of a replica that was away would.
        (late,) = stream.send("precedents", [old.value], key=old.key)
        assert stream.read("precedents", late.offset + 2)[-1].value == new.value
    assert history(tmp_path) == [("m", ["old", "new"])]


def test_feedback_order_follows_the_partition_when_clocks_disagree(stream, tmp_path):
    now = int(time.time() * 1000)
    stream.send("feedback", [{"id": "m", "text": "hello", "label": "first"}], timestamp_ms=now)
    stream.send("feedback", [{"id": "m", "label": "second"}], timestamp_ms=now - 60_000)
    with running(tmp_path, stream.settings()):
        assert labels(tmp_path) == {"m": "second"}


def test_a_long_retraining_while_a_second_replica_joins(broker, tmp_path):
    a, b = tmp_path / "a", tmp_path / "b"
    records = tickets(600)
    with Stream(broker, partitions=2) as stream, running(a, stream.settings()) as first:
        stream.send("messages", map(unlabelled, records[:300]))
        stream.send("feedback", map(feedback, records[:300]))
        eventually(lambda: len(labels(a)) == 300)

        def retrain_for_longer_than_a_session(sifter):
            sifter.retrain()
            time.sleep(4)

        retraining = first.worker.call(retrain_for_longer_than_a_session)
        stream.send("messages", map(unlabelled, records[300:]))
        stream.send("feedback", map(feedback, records[300:]))
        with running(b, stream.settings()):
            retraining.result()
            stream.wait_committed(600)
            eventually(lambda: len(labels(a)) == len(labels(b)) == 600)
        assert [len(versions) for versions in stream.versions().values()] == [1] * 600
        assert metric(first, "metasift_kafka_failures_total") == 0
    for folder in (a, b):
        counted = sorted((id_, given) for id_, given in history(folder) if given[-1])
        assert counted == sorted((record["id"], [record["label"]]) for record in records)


@pytest.mark.parametrize(
    "more", [{"by": "triage"}, {"text": "refund it"}, {"text": "refund it", "by": "triage"}]
)
@pytest.mark.parametrize("way", ["topic", "http"])
def test_feedback_that_another_replica_takes_for_an_example(stream, tmp_path, more, way):
    a, b, late = folders = [tmp_path / name for name in ("a", "b", "late")]
    message = {"id": "m", "text": "refund it", "tenant": "bank", "plan": "pro"}
    stream.send("messages", [message])
    with running(a, stream.settings()):
        stream.wait_committed(1)
    with running(b, stream.settings()) as other:
        given = {"id": "m", "label": "billing", **more}
        if way == "topic":
            stream.send("feedback", [given])
        else:
            other.client.post("/v1/feedback", json=given)
        stream.read("precedents", 1)
        with running(a, stream.settings()):
            assert labels(a) == {"m": "billing"}
            last = json.loads(stream.read("precedents", 2)[-1].value)["content"]["message"]
            assert last["attributes"] == {"tenant": "bank", "plan": "pro"}
        with running(late, stream.settings()):
            expected = [[("refund it", "billing")]] * 3
            sql = "SELECT text, label FROM precedents"
            eventually(lambda: [query(folder, sql) for folder in folders] == expected)
    assert [query(folder, "SELECT * FROM dead_letters") for folder in folders] == [[]] * 3


def test_a_message_is_shared_when_its_annotated_label_came_first(stream, tmp_path):
    a, b = tmp_path / "a", tmp_path / "b"
    stream.send("feedback", [{"id": "m", "label": "billing", "by": "triage"}])
    with running(a, stream.settings()) as daemon:
        eventually(lambda: metric(daemon, "metasift_kafka_records_total") == 2)
        stream.send("messages", [{"id": "m", "text": "refund it"}])
        stream.wait_committed(1)
    with running(b, stream.settings()):
        assert query(b, "SELECT text, label FROM precedents") == [("refund it", "billing")]
