import json
import subprocess
import sys

import pytest

from tests.commands import decide, metasift
from tests.streams import tickets, unlabelled, with_late_labels


@pytest.fixture
def desk(tmp_path):
    decide(tmp_path, tickets(100), "--context", "tenant")
    return tmp_path


def test_filter_prints_one_line_for_each_message_in_order(tmp_path):
    records = tickets(300)
    decisions = decide(tmp_path, with_late_labels(records))
    assert [d["id"] for d in decisions] == [r["id"] for r in records]
    assert decisions[0] == {
        "id": "m0",
        "label": None,
        "confidence": 0,
        "route": "unsure",
        "review": False,
    }
    assert [d["label"] for d in decisions[200:]] == [r["label"] for r in records[200:]]


def test_filter_keeps_a_bad_line_and_goes_on(tmp_path):
    lines = '{"id": 1, "text": "a"}\n{"id": \x1b[2J\n{"id": 2, "text": "b"}\n'
    result = metasift("filter", "--state", tmp_path, input=lines)
    assert [json.loads(line)["id"] for line in result.stdout.splitlines()] == ["1", "2"]
    assert ":2: not JSON" in result.stderr
    assert "1 of 3 records were refused" in result.stderr
    assert "--format log" in metasift("filter", "--state", tmp_path, input="{x\n", code=1).stderr


def test_filter_answers_each_line_while_its_input_stays_open(desk):
    command = [sys.executable, "-m", "metasift", "filter", "--state", desk]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        for text, label in ("server down", "outage"), ("refund invoice", "billing"):
            process.stdin.write(json.dumps({"text": text}).encode() + b"\n")
            process.stdin.flush()
            assert json.loads(process.stdout.readline())["label"] == label
    assert process.returncode == 0


def test_deferred_messages_are_listed_and_released(desk):
    messages = [{"id": n, "text": "refund invoice"} for n in range(3)]
    decisions = decide(desk, messages, "--capacity", "billing=1/1h")
    assert [d["route"] for d in decisions] == ["billing", "deferred", "deferred"]
    assert "2 of 2 deferred" in metasift("deferred", "list", "--state", desk).stdout
    released = json.loads(metasift("deferred", "release", "2", "--state", desk).stdout)
    assert released == decisions[2] | {"route": "billing"}
    assert json.loads(metasift("deferred", "list", "--json", "--state", desk).stdout)["id"] == "1"
    assert json.loads(metasift("deferred", "release", "--all", "--state", desk).stdout)["id"] == "1"


def test_a_retraining_is_started_and_logged(desk):
    assert "relearn" in metasift("retrain", "start", "--state", desk).stdout
    one_context = "retrain", "start", "--state", desk, "--action", "context", "--where"
    assert "does not act as context" in metasift(*one_context, "nope=a", code=1).stderr
    metasift(*one_context, "tenant=a")
    first, second = json.loads(metasift("retrain", "log", "--json", "--state", desk).stdout)
    assert (first["cause"], first["live_loss"] > 0) == ("an operator asked", True)
    assert (second["context"], second["result"]) == (["tenant", "a"], "pending")


def test_a_regime_is_named(desk):
    metasift("regimes", "name", 1, "daytime", "--state", desk)
    assert "daytime" in metasift("regimes", "list", "--state", desk).stdout
    assert "no regime 9" in metasift("regimes", "name", 9, "x", "--state", desk, code=1).stderr


def test_explain_shows_the_reasons(desk):
    record = unlabelled(tickets(1, seed=5, prefix="new")[0]) | {"text": "server \x1b[2J down"}
    (decision,) = decide(desk, [record])
    found = json.loads(metasift("explain", "new0", "--json", "--state", desk).stdout)
    assert {name: found[name] for name in decision} == decision
    assert found["precedents"][0]["label"] == "outage"
    shown = metasift("explain", "new0", "--state", desk).stdout
    assert "outage" in shown
    assert found["precedents"][0]["id"] in shown
    assert "\x1b" not in shown


def test_explain_names_what_is_missing(desk):
    assert "no message with the id 'x'" in metasift("explain", "x", "--state", desk, code=1).stderr
    assert "there is no store" in metasift("explain", "x", "--state", desk / "no", code=1).stderr


def test_the_words_of_an_overruled_decision_are_shown_for_the_class_that_they_favour(tmp_path):
    down = {"text": "server down timeout"}
    corrected = [down | {"id": "a"}, {"id": "a", "label": "billing"}, down | {"id": "b"}]
    assert decide(tmp_path, [*tickets(300), *corrected])[-1]["label"] == "billing"
    lines = metasift("explain", "b", "--state", tmp_path).stdout.splitlines()
    assert ["Word", "For", "outage"] in map(str.split, lines)
