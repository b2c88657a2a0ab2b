"""A failure at each step of the commit order, made by the real store or the real broker."""

import json
from contextlib import ExitStack, contextmanager
from functools import partial

import pytest

from metasift.storage.store import Store
from tests.daemon.harness import running
from tests.kafka.harness import eventually, history, labels, metric, problem, query
from tests.streams import feedback, tickets, unlabelled

RECORDS = tickets(20)
MESSAGES = [json.dumps(unlabelled(record)).encode() for record in RECORDS]


@contextmanager
def refusing(event, stream, folder):
    """The store refuses one kind of write."""
    with Store(folder / "state") as store:
        store.execute(f"CREATE TRIGGER no BEFORE {event} BEGIN SELECT RAISE(ABORT, 'refused'); END")
    yield "refused"
    with Store(folder / "state") as store:
        store.execute("DROP TRIGGER no")


@contextmanager
def misconfigured(role, setting, broken, sound, stream, folder):
    if stream.topic(role) in stream.admin.list_topics():
        stream.delete(role)
    stream.create(role, configs={setting: broken})
    yield stream.topic(role)
    stream.configure(role, {setting: sound})


# For each step: how it fails, and whether the failing replica's decisions are the ones that stand.
STEPS = {
    "store": (partial(refusing, "INSERT ON outbox"), False),
    "ledger": (partial(misconfigured, "ledger", "max.message.bytes", "100", "1000000"), False),
    # A compacted topic refuses records without a key.
    "publish": (partial(misconfigured, "decisions", "cleanup.policy", "compact", "delete"), True),
    "empty the outbox": (partial(refusing, "DELETE ON outbox"), True),
}


def opinionated(stream, folder, label):
    """Settings for a replica that decides every message as `label`, unlike any other replica."""
    folder.mkdir(exist_ok=True)
    (folder / "rules").write_text(f"IF tenant IN (a, b, c) THEN {label} 1 CONFIDENCE 0.99")
    return stream.settings() | {"rules": str(folder / "rules")}


@pytest.mark.parametrize("step", STEPS)
def test_after_a_failure_another_replica_takes_over_and_the_first_returns(stream, tmp_path, step):
    failing, first_stands = STEPS[step]
    first, second = tmp_path / "first", tmp_path / "second"
    stream.send("messages", MESSAGES, key=None)
    settings = opinionated(stream, first, "first")
    with failing(stream, first) as reason, running(first, settings, ready=False) as daemon:
        problem(daemon, reason)
    assert stream.committed() == 0
    assert len(query(first, "SELECT id FROM decisions")) == (0 if step == "store" else 20)
    with running(second, opinionated(stream, second, "second"), ready=False):
        stream.wait_committed(20)
    with running(first, settings):
        assert query(first, "SELECT * FROM outbox") == []

    expected = {f"m{n}": "first" if first_stands else "second" for n in range(20)}
    assert {decision["id"]: decision["label"] for decision in stream.decisions()} == expected
    assert all(len(versions) == 1 for versions in stream.versions().values())
    for folder in (first, second):
        assert set(query(folder, "SELECT id, label FROM decisions")) <= expected.items()


def test_a_replica_mends_itself_when_the_broker_takes_its_output_again(stream, tmp_path):
    stream.send("messages", MESSAGES, key=None)
    with ExitStack() as stack:
        with STEPS["publish"][0](stream, tmp_path) as reason:
            problem(stack.enter_context(running(tmp_path, stream.settings(), ready=False)), reason)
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


def test_no_record_is_kept_for_a_deferral_that_gave_way(stream, tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    stream.send("messages", MESSAGES)
    with running(first, opinionated(stream, first, "urgent")):
        stream.wait_committed(20)
    stream.rewind()
    with running(second, opinionated(stream, second, "urgent") | {"capacity": ["urgent=1/1d"]}):
        stream.wait_committed(20)
    assert query(second, "SELECT * FROM deferred") == []
    assert query(second, "SELECT * FROM kafka_deferred") == []
