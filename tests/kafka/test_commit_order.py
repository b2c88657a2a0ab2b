"""A failure at each step of the commit order, made by the real store or the real broker."""

import json

import pytest
from kafka.admin import ConfigResource

from tests.daemon.harness import running
from tests.kafka.harness import eventually, history, labels, metric, problem, query
from tests.streams import feedback, tickets, unlabelled

RECORDS = tickets(20)
MESSAGES = [json.dumps(unlabelled(record)).encode() for record in RECORDS]


def sql(daemon, statement):
    daemon.worker.call(lambda sifter: sifter.store.execute(statement).close()).result()


def refuse(event):
    def fail(stream, daemon):
        sql(daemon, f"CREATE TEMP TRIGGER no BEFORE {event} BEGIN SELECT RAISE(ABORT, 'no'); END")
        return "Kafka: ", lambda: None  # the trigger ends with the daemon

    return fail


def reconfigure(role, setting, broken, sound):
    def fail(stream, daemon):
        stream.configure(role, {setting: broken})
        eventually(lambda: configured(stream, role, setting) == broken)
        return stream.topic(role), lambda: stream.configure(role, {setting: sound})

    return fail


def configured(stream, role, setting):
    topic = stream.topic(role)
    found = stream.admin.describe_configs([ConfigResource("topic", topic)])["topic"][topic]
    return found.get(setting, {}).get("value")


# For each step: how it fails, and whether the failing replica's decisions are the ones that stand.
STEPS = {
    "store": (refuse("INSERT ON outbox"), False),
    "ledger": (reconfigure("ledger", "max.message.bytes", "100", "1000000"), False),
    # A compacted topic refuses records without a key.
    "publish": (reconfigure("decisions", "cleanup.policy", "compact", "delete"), True),
    "empty the outbox": (refuse("DELETE ON outbox"), True),
}


def opinionated(stream, folder, label):
    """Settings for a replica that decides every message as `label`, unlike any other replica."""
    folder.mkdir(exist_ok=True)
    (folder / "rules").write_text(f"IF tenant IN (a, b, c) THEN {label} 1 CONFIDENCE 0.99")
    return stream.settings() | {"rules": str(folder / "rules")}


@pytest.mark.parametrize("step", STEPS)
def test_after_a_failure_another_replica_takes_over_and_the_first_returns(stream, tmp_path, step):
    fail, first_stands = STEPS[step]
    first, second = tmp_path / "first", tmp_path / "second"
    with running(first, opinionated(stream, first, "first")) as daemon:
        reason, mend = fail(stream, daemon)
        for value in MESSAGES:
            stream.producer.send(stream.topic("messages"), value)
        problem(daemon, reason)
    assert stream.committed() == 0
    held = len(query(first, "SELECT id FROM decisions"))
    assert (held == 0) == (step == "store")
    mend()
    with running(second, opinionated(stream, second, "second"), ready=False):
        stream.wait_committed(20)
    with running(first, opinionated(stream, first, "first")):
        assert query(first, "SELECT * FROM outbox") == []

    expected = {f"m{n}": "first" if first_stands and n < held else "second" for n in range(20)}
    assert {decision["id"]: decision["label"] for decision in stream.decisions()} == expected
    assert all(len(versions) == 1 for versions in stream.versions().values())
    for folder in (first, second):
        assert set(query(folder, "SELECT id, label FROM decisions")) <= expected.items()


def test_a_replica_mends_itself_when_the_broker_takes_its_output_again(stream, tmp_path):
    with running(tmp_path, stream.settings()) as daemon:
        reason, mend = STEPS["publish"][0](stream, daemon)
        stream.send("messages", MESSAGES, key=None)
        problem(daemon, reason)
        mend()
        stream.wait_committed(20)
    assert [len(versions) for versions in stream.versions().values()] == [1] * 20


@pytest.mark.parametrize("successor", ["first", "second"])
def test_when_the_offset_commit_is_lost_everything_repeats_unchanged(stream, tmp_path, successor):
    first, second = tmp_path / "first", tmp_path / successor
    stream.send("messages", [*MESSAGES[:10], b"\xff"])
    with running(first, opinionated(stream, first, "first")):
        stream.wait_committed(11)
        stream.send("messages", MESSAGES[10:])
        stream.send("feedback", [feedback(record) for record in RECORDS * 2])
        stream.wait_committed(21)
        eventually(lambda: len(labels(first)) == 20)
    stream.rewind()
    with running(second, opinionated(stream, second, "changed")) as daemon:
        stream.wait_committed(21)
        assert metric(daemon, "metasift_kafka_adopted_total") == (0 if first == second else 20)
    assert stream.decisions()[:20] == stream.decisions()[20:]
    assert history(first) == [(record["id"], [record["label"]]) for record in RECORDS]
    assert len(query(first, "SELECT * FROM dead_letters")) == 1
