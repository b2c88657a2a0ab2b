"""What each kind of record becomes, on a real broker."""

import json

from tests.daemon.harness import running
from tests.kafka.harness import eventually, labels, metric, query
from tests.streams import feedback, tickets, unlabelled


def teach(stream, folder, count=60):
    stream.send("feedback", tickets(count, prefix="example"))
    eventually(lambda: len(labels(folder)) == count)


def test_decisions_are_keyed_like_their_input_and_use_earlier_feedback(stream, tmp_path):
    earlier, later = tickets(60), tickets(20, seed=1, prefix="n")
    with running(tmp_path, stream.settings()):
        stream.send("messages", map(unlabelled, earlier))
        stream.send("feedback", map(feedback, earlier))
        eventually(lambda: len(labels(tmp_path)) == 60)
        stream.send("messages", map(unlabelled, later), key=b"customer-7")
        records = stream.read("decisions", 80)
    assert [r.key for r in records] == [r["id"].encode() for r in earlier] + [b"customer-7"] * 20
    decided = [feedback(json.loads(record.value)) for record in records[60:]]
    assert decided == [feedback(record) for record in later]


def test_bad_bytes_and_a_tombstone_between_good_records(stream, tmp_path):
    good = [{"id": "a", "text": "one"}, {"id": "b", "text": "two"}]
    stream.send("messages", [good[0], b"\xff\xfe", None, good[1]], headers=[("trace", b"7")])
    with running(tmp_path, stream.settings(dead_letter_topic=stream.topic("dead"))) as daemon:
        stream.wait_committed(4)
        assert metric(daemon, "metasift_kafka_tombstones_total") == 1
    assert [decision["id"] for decision in stream.decisions()] == ["a", "b"]
    (letter,) = stream.read("dead")
    headers = dict(letter.headers)
    assert (letter.key, letter.value, headers["trace"]) == (b"key", b"\xff\xfe", b"7")
    assert headers["metasift-reason"] == b"not UTF-8 text at byte 0"
    origin = headers["metasift-origin"].decode()
    assert origin.startswith(f"kafka:{stream.topic('messages')}:0:1:")
    assert query(tmp_path, "SELECT origin, raw FROM dead_letters") == [(origin, b"\xff\xfe")]


def test_every_codec_is_read_and_aborted_records_are_not(stream, tmp_path):
    codecs = ["gzip", "snappy", "lz4", "zstd"]
    for codec in codecs:
        producer = stream.new_producer(compression_type=codec)
        stream.send("messages", [{"id": codec, "text": "long " * 200}], producer)
    producer = stream.new_producer(transactional_id=stream.group)
    producer.init_transactions()
    for id_, end in [("undone", producer.abort_transaction), ("kept", producer.commit_transaction)]:
        producer.begin_transaction()
        stream.send("messages", [{"id": id_, "text": "hello"}], producer)
        stream.send("feedback", [{"id": "gzip", "label": id_}], producer)
        end()
    with running(tmp_path, stream.settings()) as daemon:
        assert [decision["id"] for decision in stream.decisions(5)] == [*codecs, "kept"]
        assert metric(daemon, "metasift_kafka_expired_total") == 0
    assert query(tmp_path, "SELECT label FROM labels") == [("kept",)]


def test_records_without_an_id_get_the_same_one_at_any_replica(stream, tmp_path):
    sent = stream.send("messages", [b"[ERROR] disk full", {"text": "no id here"}])
    expected = [f"{r.topic}:0:{r.offset}:{r.timestamp}" for r in sent]
    for number, name in enumerate("ab", 1):
        with running(tmp_path / name, stream.settings(group=stream.group + name)):
            assert [decision["id"] for decision in stream.decisions(2 * number)][-2:] == expected
    texts = query(tmp_path / "b", "SELECT text FROM decisions")
    assert texts == [("[ERROR] disk full",), ("no id here",)]


def test_a_label_on_the_message_topic_teaches_nothing(stream, tmp_path):
    stream.send("messages", [{"id": "a", "text": "hi", "label": "x"}, {"id": "b", "label": "x"}])
    with running(tmp_path, stream.settings()):
        stream.wait_committed(2)
    assert query(tmp_path, "SELECT * FROM labels") == []
    assert query(tmp_path, "SELECT * FROM waiting_labels") == []


def test_a_known_id_with_other_content_is_a_dead_letter_with_its_origin(stream, tmp_path):
    other = {"id": "a", "text": "two"}
    stream.send("messages", [{"id": "a", "text": "one"}, other])
    with running(tmp_path, stream.settings()):
        stream.wait_committed(2)
    assert len(stream.decisions()) == 1
    ((origin, reason, raw),) = query(tmp_path, "SELECT origin, reason, raw FROM dead_letters")
    assert origin.startswith(f"kafka:{stream.topic('messages')}:0:1:")
    assert "different message" in reason
    assert json.loads(raw) == other


def test_a_replayed_dead_letter_reaches_the_output_topic_with_its_key(stream, tmp_path):
    (sent,) = stream.send("messages", [b"plain words"], key=b"customer-7")
    with running(tmp_path, stream.settings(format="json")):
        stream.wait_committed(1)
    with running(tmp_path, stream.settings()) as daemon:
        assert "not JSON" in daemon.client.get("/v1/dead-letters").text
        daemon.client.post("/v1/dead-letters/1/replay").raise_for_status()
        (record,) = stream.read("decisions", 1)
    assert record.key == b"customer-7"
    assert json.loads(record.value)["id"] == f"{sent.topic}:0:0:{sent.timestamp}"
    assert query(tmp_path, "SELECT * FROM dead_letters") == []


def test_originals_go_to_their_route_and_a_deferred_one_follows_on_release(stream, tmp_path):
    routes = {"route_prefix": stream.topic("to-"), "route_topics": {"outage": stream.topic("ops")}}
    bills = [{"id": f"b{n}", "text": "refund the invoice charge"} for n in range(2)]
    settings = stream.settings(**routes) | {"capacity": ["billing=1/1d"]}
    with running(tmp_path, settings) as daemon:
        teach(stream, tmp_path)
        stream.send("messages", [{"id": "o", "text": "server down timeout"}], headers=[("h", b"1")])
        stream.send("messages", bills)
        (outage,) = stream.read("ops", 1)
        assert json.loads(outage.value) == {"id": "o", "text": "server down timeout"}
        assert dict(outage.headers)["h"] == b"1"
        assert json.loads(dict(outage.headers)["metasift-decision"])["route"] == "outage"
        stream.wait_committed(3)
        assert stream.read("to-deferred")[-1].key == b"b1"
        daemon.worker.call(lambda sifter: sifter.release(["b1"])).result()
        eventually(lambda: b"b1" in [record.key for record in stream.read("to-billing")])
    assert json.loads(stream.read("to-billing")[-1].value) == bills[1]
    assert stream.decisions()[-1] == stream.decisions()[2] | {"route": "billing"}


def test_a_record_too_large_for_its_topics_holds_nothing_up(stream, tmp_path):
    for role in ("small", "dead"):
        stream.create(role, configs={"max.message.bytes": "2000"})
    settings = stream.settings(
        route_topics={"unsure": stream.topic("small")}, dead_letter_topic=stream.topic("dead")
    )
    records = [{"id": id_, "text": "x" * size} for id_, size in [("a", 9), ("big", 5000), ("c", 9)]]
    stream.send("messages", [*records, b"\xff" * 5000])
    with running(tmp_path, settings):
        stream.wait_committed(4)
        stream.send("messages", [{"id": "d", "text": "later"}])
        stream.wait_committed(5)
    assert [record.key for record in stream.read("small")] == [b"a", b"c", b"d"]
    reasons = [dict(record.headers)["metasift-reason"][:9] for record in stream.read("dead")]
    assert sorted(reasons) == [b"not UTF-8", b"too large"]
    assert query(tmp_path, "SELECT length(raw) > 4999 FROM dead_letters") == [(1,), (1,)]
