import json
from pathlib import Path

import numpy as np
import pytest

from benchmarks.rule_sets import keyword_rules
from benchmarks.rules import decide, load
from metasift.engine.sifter import Sifter
from tests.commands import as_lines, metasift

EXAMPLE = Path(__file__).parents[2] / "examples" / "support.rules"
OPPOSED = "IF text CONTAINS zebra THEN fraud 0.9\n"


def confidence(rules, text):
    (decision,), _ = decide([{"text": text}], rules)
    assert decision.label == "billing"
    return decision.confidence


def test_with_no_labels_the_example_rules_decide():
    texts = ["I was charged twice", "the API is down", "Locked out!", "good morning"]
    with Sifter(rules=str(EXAMPLE)) as sifter:
        routes = [decision.route for decision in sifter.sift([{"text": text} for text in texts])]
    assert routes == ["billing", "outage", "account", "unsure"]


@pytest.mark.parametrize("others", ["", OPPOSED])
def test_a_message_that_no_rule_fits_is_unsure(others):
    rules = f"{others}IF text CONTAINS refund THEN billing 0.9"
    (fits, misses), _ = decide([{"text": "a refund"}, {"text": "hello"}], rules)
    assert (fits.route, misses.route) == ("billing", "unsure")
    assert fits.confidence <= 0.9


def test_six_rules_that_agree_and_ten_copies():
    rules = [f"IF text CONTAINS w{n} THEN billing 0.8\n" for n in range(6)]
    text = "w0 w1 w2 w3 w4 w5"
    one = confidence(OPPOSED + rules[0], text)
    assert one < confidence(OPPOSED + "".join(rules), text) <= 0.801
    assert confidence(OPPOSED + rules[0] * 10, text) == one


def test_an_added_rule_is_named_by_the_next_decision_and_no_earlier_one(tmp_path):
    (path := tmp_path / "a.rules").write_text(OPPOSED)
    with Sifter(tmp_path / "state", rules=str(path)) as sifter:
        sifter.sift({"id": "before", "text": "refund please"})
        path.write_text(OPPOSED + "refunds: IF text CONTAINS refund THEN billing")
        sifter.maintain()
        sifter.maintain()
        assert sifter.sift({"id": "after", "text": "refund please"}).label == "billing"
        sifter.sift([{"text": f"note {n}", "label": "fraud"} for n in range(5)])
    for rebuilt in (False, True):
        with Sifter(tmp_path / "state", rules=str(path)) as sifter:
            if rebuilt:
                sifter.rebuild()
            sifter.sift({"text": "hello"})
            assert sifter.explain("before")["rules"] == []
            assert [rule["name"] for rule in sifter.explain("after")["rules"]] == ["refunds"]


def test_a_new_rule_may_spell_a_known_class_in_another_case(tmp_path):
    (path := tmp_path / "a.rules").write_text("IF text CONTAINS refund THEN BILLING")
    with Sifter(tmp_path / "state") as sifter:
        sifter.sift([{"text": "invoice", "label": "billing"}, {"text": "down", "label": "outage"}])
    with Sifter(tmp_path / "state", rules=str(path)) as sifter:
        assert sifter.sift({"text": "refund"}).label == "billing"
        assert sifter.classifier.classes == ["billing", "outage"]


def test_the_report_of_a_store(cli):
    rules = "right: IF text CONTAINS refund THEN billing\nwrong: IF text CONTAINS down THEN billing"
    pairs = [("refund", "billing"), ("down", "outage"), ("down now", "outage"), ("hi", "other")]
    rows = [{"text": f"{text} {n}", "label": label} for n in range(20) for text, label in pairs]
    cli("filter", "t.jsonl", "--state", "s", "--rules", "a.rules", t_jsonl=rows, a_rules=rules)
    report = cli("rules", "report", "--state", "s", "--json")
    assert [(r["name"], r["coverage"], r["accuracy"], r["trust"]) for r in report] == [
        ("right", 0.25, 1, 1),
        ("wrong", 0.5, 0, 0),
    ]
    assert "25.0%" in cli("rules", "report", "--state", "s")


def mistakes(records, rules):
    decisions = decide(records, rules)[0]
    return np.array([d.label != r["label"] for d, r in zip(decisions, records, strict=True)])


def test_sensible_rules_help_early(shared_data):
    records = load(shared_data, "sms_spam")[:500]
    assert mistakes(records, keyword_rules("sms_spam")).sum() < mistakes(records, "").sum()


def test_wrong_rules_cost_little_later(shared_data):
    records = load(shared_data, "airline_sentiment")[:3000]
    wrong = mistakes(records, keyword_rules("airline_sentiment", wrong=True))
    assert wrong[1000:].sum() < 1.05 * mistakes(records, "")[1000:].sum()


@pytest.mark.parametrize(("id_", "ts"), [("ticket", "Meta.Created"), ("id", "ts")])
def test_the_id_and_the_time_go_by_their_own_names_and_the_usual_ones(id_, ts, tmp_path):
    rules = tmp_path / "a.rules"
    rules.write_text(f"named: IF {id_} = T1 THEN first\nlate: IF {ts} > 1700000000 THEN recent")
    records = as_lines(
        {"ticket": ticket, "text": ticket, "meta": {"created": day}}
        for ticket, day in [("T1", "2020-01-01"), ("T2", "2024-01-01"), ("T3", "2020-01-01")]
    )
    names, state = ("--id-field", "ticket", "--ts-field", "meta.created"), ("--state", tmp_path)

    def printed(*arguments):
        return map(json.loads, metasift(*arguments, *names, input=records).stdout.splitlines())

    decided = printed("filter", *state, "--rules", rules)
    assert [decision["label"] for decision in decided] == ["first", "recent", None]
    fired = [[rule["name"] for rule in line["rules"]] for line in printed("rules", "apply", rules)]
    assert fired == [["named"], ["late"], []]
    for command in "status", "rebuild":  # none of these is told the names
        metasift(command, *state)
        why = json.loads(metasift("explain", "T2", *state, "--json").stdout)
        assert [rule["name"] for rule in why["rules"]] == ["late"]


def test_a_rebuild_that_is_not_told_the_fields_keeps_a_rule_s_trust(tmp_path):
    (rules := tmp_path / "a.rules").write_text("IF body CONTAINS hi THEN wrong")
    records, state = (
        [{"body": f"hi {n}", "label": "right"} for n in range(30)],
        ("--state", tmp_path),
    )
    metasift("filter", *state, "--text-field", "body", "--rules", rules, input=as_lines(records))
    metasift("rebuild", *state)
    with Sifter(tmp_path, read_only=True) as sifter:
        assert sifter.classifier.experts.report()[0]["trust"] < 0.05


def test_a_name_stands_for_the_text_only_while_the_settings_say_so(tmp_path):
    (rules := tmp_path / "a.rules").write_text("IF body CONTAINS hi THEN greeting")
    with Sifter(tmp_path, rules=str(rules), fields={"text": "body"}) as sifter:
        assert sifter.sift({"body": "hi"}).label == "greeting"
    with Sifter(tmp_path, rules=str(rules)) as sifter:
        assert sifter.sift({"text": "hi", "body": "bye"}).label is None
