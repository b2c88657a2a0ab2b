"""Brokers that go away, and topics that change under the daemon."""

import signal
from contextlib import ExitStack

from tests.daemon.harness import running
from tests.kafka.harness import eventually, labels, metric, problem


def texts(prefix, count):
    return [{"id": f"{prefix}{number}", "text": "hello"} for number in range(count)]


def test_a_broker_that_is_down_mid_run_or_at_start_is_waited_for(stream, tmp_path):
    with ExitStack() as stack:
        early = stack.enter_context(running(tmp_path / "early", stream.settings()))
        stream.broker.stop(signal.SIGKILL)
        try:
            late = stack.enter_context(running(tmp_path / "late", stream.settings(), ready=False))
            for daemon in (early, late):
                reason = problem(daemon, "cannot reach")
                assert f"{stream.broker.address()} (Connection refused)" in reason
                assert daemon.client.get("/healthz").status_code == 200
            example = {"id": "e", "text": "given meanwhile", "label": "x"}
            early.client.post("/v1/feedback", json=example).raise_for_status()
        finally:
            stream.broker.start()
        stream.send("messages", texts("m", 5))
        stream.wait_committed(5)
        eventually(lambda: labels(tmp_path / "late") == {"e": "x"})
        eventually(lambda: all(d.client.get("/readyz").is_success for d in (early, late)))
    assert len(stream.versions()) == 5


def test_lag_is_exported_for_each_partition(stream, tmp_path):
    series = f'metasift_kafka_lag{{partition="0",topic="{stream.topic("messages")}"}}'
    producer = stream.new_producer(transactional_id=stream.group)
    producer.init_transactions()
    producer.begin_transaction()
    stream.send("messages", texts("m", 7), producer)  # unreadable until the transaction ends
    with running(tmp_path, stream.settings()) as daemon:
        eventually(lambda: metric(daemon, series) == 7)
        producer.commit_transaction()
        eventually(lambda: metric(daemon, series) == 0)


def test_topics_that_are_deleted_and_made_again_are_read_from_their_start(stream, tmp_path):
    with running(tmp_path, stream.settings()) as daemon:
        stream.send("messages", [b"first life"] * 3)
        stream.send("feedback", [{"id": "a", "text": "one", "label": "x"}])
        stream.wait_committed(3)
        eventually(lambda: labels(tmp_path))
        stream.delete("messages")
        stream.delete("feedback")
        problem(daemon, "waiting for it to return")
        producer = stream.new_producer()
        stream.create("feedback")
        stream.send("feedback", [{"id": i, "text": "two", "label": "x"} for i in "bc"], producer)
        stream.create("messages")
        stream.send("messages", [b"second life"] * 5, producer)
        assert len({decision["id"] for decision in stream.decisions(8)}) == 8
        assert sorted(labels(tmp_path)) == ["a", "b", "c"]


def test_records_deleted_before_they_were_read_are_counted(stream, tmp_path, caplog):
    stream.send("messages", texts("a", 2))
    with running(tmp_path, stream.settings()):
        stream.wait_committed(2)
    stream.send("messages", texts("b", 5))
    stream.admin.delete_records({stream.partitions("messages")[0]: 5})
    with running(tmp_path, stream.settings()) as daemon:
        stream.wait_committed(7)
        assert metric(daemon, "metasift_kafka_expired_total") == 3
    assert "3 records of partition 0" in caplog.text
    assert sorted(stream.versions()) == ["a0", "a1", "b3", "b4"]


def test_an_offset_past_the_end_skips_nothing(stream, tmp_path):
    stream.committed()
    stream.rewind(1000)
    stream.send("messages", texts("a", 3))
    with running(tmp_path, stream.settings()):
        stream.wait_committed(3)
    assert len(stream.versions()) == 3


def test_added_partitions_are_read(stream, tmp_path):
    with running(tmp_path, stream.settings()):
        stream.admin.create_partitions({stream.topic("messages"): 2})
        eventually(lambda: len(stream.partitions("ledger")) == 2)
        stream.send("messages", texts("a", 3), stream.new_producer(), partition=1)
        assert len(stream.decisions(3)) == 3
