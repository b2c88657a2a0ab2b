import json

import pytest
from click.testing import CliRunner

from metasift import Sifter
from metasift.cli.main import main
from metasift.daemon import letters
from metasift.daemon.forget import forget
from metasift.daemon.kafka.parcel import Parcel, post
from metasift.daemon.kafka.records import Record
from metasift.messages.types import Decision
from metasift.storage import dead_letters, snapshots
from metasift.storage.store import Store
from tests.commands import as_lines, decide, metasift
from tests.streams import tickets, unlabelled

REFUND = {"text": "refund the charge on my card"}
SECRET = {
    "id": "private-1",
    "text": "zanzibar quokka lives at 12 Ümlaut Street " * 400,
    "tenant": "xylophone-ltd",
    "label": "wombatcase",
}


def shown(state, *command):
    return json.loads(metasift(*command, "--json", "--state", state).stdout)


def test_status_beside_a_writer_shows_labels_as_text(state):
    with Sifter(state) as sifter:
        sifter.sift({"text": "x", "label": "\x1b[2J[red]"})
        status = shown(state, "status")
        text = metasift("status", "--state", state).stdout
    assert (status["decisions"], status["precedents"]) == (151, 151)
    assert r"\x1b[2J[red]" in text


def test_rebuilding_keeps_what_was_learned(state):
    assert "150 precedents" in metasift("rebuild", "--state", state).stdout
    assert decide(state, [REFUND])[0]["route"] == "billing"


def test_a_renamed_label_is_renamed_everywhere(state):
    decide(state, [REFUND | {"id": "open"}, {"id": "future", "label": "billing"}])
    before = shown(state, "labels", "list")
    metasift("labels", "rename", "Billing", "payments", "--state", state)
    assert shown(state, "labels", "list")["payments"] == before["billing"]
    again, new = decide(state, [REFUND | {"id": "open"}, REFUND | {"id": "future"}])
    assert (again["label"], again["route"], new["route"]) == ("payments",) * 3
    assert "billing" not in json.dumps(shown(state, "status"))


def test_merged_labels_are_one_class_also_for_late_labels(state):
    decide(state, [REFUND | {"id": "open"}])
    before = shown(state, "labels", "list")
    metasift("labels", "merge", "billing", "account", "--state", state)
    merged = {"account": before["account"] + before["billing"], "outage": before["outage"]}
    assert shown(state, "labels", "list") == merged
    late = [{"id": "open", "label": "account"}, {"id": "m1", "label": None}]
    assert decide(state, [*late, REFUND])[0]["route"] == "account"
    assert sorted(shown(state, "status")["classes"]) == ["account", "outage"]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("biling", "x", "the store has 'account'"),
        ("billing", "OUTAGE", "merge"),
        ("billing", " ", "empty"),
        ("billing", "deferred", "name of a route"),
    ],
)
def test_a_doubtful_rename_is_refused(state, old, new, cause):
    assert cause in metasift("labels", "rename", old, new, "--state", state, code=1).stderr


def test_a_label_named_like_a_route_can_be_renamed(tmp_path):
    decide(tmp_path, [REFUND | {"label": "deferred"}, REFUND | {"id": "open"}])
    metasift("labels", "rename", "deferred", "later", "--state", tmp_path)
    assert decide(tmp_path, [REFUND | {"id": "open"}])[0]["route"] == "later"


def test_a_message_is_forgotten_whatever_its_id_holds(state):
    ids = ["a\0b", 'é "\\']
    with Sifter(state) as sifter:
        sifter.sift([REFUND | {"id": id_} for id_ in ids])
        assert forget(sifter, ids) == []
        assert sifter.store.execute("SELECT count(*) FROM decisions").fetchone() == (150,)


def everything_kept(state):
    """The bytes of the folder, and of the snapshots in it once they are unpacked."""
    kept = b"".join(file.read_bytes() for file in state.iterdir())
    with Store.reader(state) as store:
        for (packed,) in store.execute("SELECT arrays FROM snapshots"):
            kept += b"".join(array.tobytes() for array in snapshots.unpack(packed).values())
    return kept


def test_a_forgotten_message_leaves_the_disk_and_the_model(state, trained, tmp_path):
    others = tickets(50, seed=1, prefix="other")
    conflict = SECRET | {"text": "zanzibar again"}
    broken = json.dumps(SECRET | {"id": "elsewhere"})[:-1]
    lines = as_lines([SECRET, conflict, *others]) + f"{broken}\nunrelated\n"
    metasift("filter", "--state", state, input=lines)
    with Sifter(state) as sifter:
        sifter.retrain("reweigh")  # which keeps a second snapshot
    traces = [b"zanzibar", b"xylophone", b"wombatcase", b"private-1"]
    assert all(trace in everything_kept(state) for trace in traces)

    with Store.reader(state):  # an idle reader keeps the log file in being
        metasift("forget", "private-1", "--state", state)
        assert [trace for trace in traces if trace in everything_kept(state)] == []
    assert shown(state, "dead-letters", "list")["raw"] == "unrelated"

    never = tmp_path / "never"
    decide(never, [*tickets(150), *others])
    metasift("rebuild", "--state", never)
    with Sifter(state) as forgetful, Sifter(never) as ignorant:
        probe = [unlabelled(SECRET)]
        assert forgetful.predict(probe)[0] == pytest.approx(ignorant.predict(probe)[0], abs=1e-3)


def test_forgetting_takes_a_waiting_label_and_names_an_unknown_id(state):
    decide(state, [{"id": "early", "label": "billing"}])
    result = metasift("forget", "early", "m1", "nobody", "--state", state, code=1)
    assert "nothing is stored under 'nobody'" in result.stderr
    status = shown(state, "status")
    assert (status["waiting_labels"], status["precedents"]) == (0, 149)


def test_a_message_that_waits_for_kafka_is_not_half_forgotten(state):
    with Store(state) as store:
        for id_ in "m7", "m80":
            record = Record("message", "messages", 0, 0, 0, None, b"hello", [])
            post(store, Parcel([record], [Decision(id_, "a", 1, "a", False)]))
    assert "Kafka" in metasift("forget", "m7", "--state", state, code=1).stderr
    assert shown(state, "status")["precedents"] == 150
    metasift("forget", "m8", "--state", state)  # only part of an id that waits


def test_dead_letters_are_listed_replayed_and_discarded(state):
    wide = REFUND | {"id": "wide", "a": 1, "b": 2, "label": "billing"}
    lines = as_lines([REFUND, wide]) + "\x1b[2J{oops\nrubbish\n"
    metasift("filter", "--state", state, "--set", "limits.fields=1", input=lines)
    listed = metasift("dead-letters", "list", "--state", state).stdout
    assert "stdin:2" in listed and "limits.fields" in listed and r"\x1b[2J{oops" in listed

    def replay(*arguments, code=0):
        return metasift("dead-letters", "replay", *arguments, "--state", state, code=code)

    assert "has a label" in replay(1, code=1).stderr
    assert json.loads(replay("--all", "--learn", code=1).stdout)["id"] == "wide"
    assert json.loads(replay(2, "--record", json.dumps(REFUND)).stdout)["label"] == "billing"
    assert "no dead letter 2" in replay(2, code=1).stderr
    metasift("dead-letters", "discard", 3, "--state", state)
    status = shown(state, "status")
    assert (status["dead_letters"]["kept"], status["precedents"]) == (0, 151)


def test_a_label_that_the_terminal_cannot_encode_is_escaped(tmp_path):
    decide(tmp_path, [{"text": "disk", "label": "故障"}])
    listed = CliRunner("latin-1").invoke(main, ["labels", "list", "--state", str(tmp_path)])
    assert r"\u6545\u969c" in listed.stdout


def test_a_letter_is_replayed_under_the_field_names_that_it_came_with(tmp_path):
    fields = {"id": "ticket.key", "text": ["subject", "body"], "label": "queue"}
    record = {"ticket": {"key": 2}, "subject": "b", "body": "c", "text": "d", "queue": "y"}
    with Sifter(tmp_path, fields=fields, limits={"classes": 1}) as sifter:
        sifter.sift([{"body": "a", "queue": "x"}, record])
    with Sifter(tmp_path, fields=fields) as sifter:
        letters.replay(sifter, dead_letters.get(sifter.store, 1), None, learn=True)
        stored = sifter.store.execute("SELECT id, text, attributes, label FROM precedents")
        assert stored.fetchall()[1] == ("2", "b\n\nc", '{"text":"d"}', "y")


@pytest.mark.parametrize("command", ["import -", "dead-letters replay 1 --record {}"])
def test_a_command_without_the_daemons_retention_expires_nothing(state, command):
    metasift("filter", "--state", state, input=as_lines([REFUND | {"id": "open"}]) + "bad\nbad\n")
    with Store(state) as store:
        for table in "decisions", "dead_letters":
            store.execute(f"UPDATE {table} SET at = at - 60 * 86400")
    metasift(*command.split(), "--state", state, input=as_lines([SECRET]))
    with Store.reader(state) as store:
        assert store.execute("SELECT 1 FROM decisions WHERE id = 'open'").fetchone()
        assert dead_letters.get(store, 2)
