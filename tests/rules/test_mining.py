import json
import random
from pathlib import Path

import numpy as np
import pytest

from metasift.engine.sifter import Sifter
from metasift.metanet.experts.mining.tree import Growth
from metasift.metanet.experts.parser import parse_rules


def tickets(seed, count):
    """Synthetic: a word decides, then a threshold together with a set of channels."""
    rng = random.Random(seed)
    for at in range(count):
        words = rng.sample(["refund", "hello", "please", "order", "today", "help", "thanks"], 2)
        amount, channel = rng.randrange(100), rng.choice(["web", "e mail", "chat", "phone"])
        risky = amount >= 60 and channel in ("web", "e mail")
        label = "billing" if "refund" in words else "fraud alert" if risky else "other"
        if rng.random() < 0.03:
            label = rng.choice(["billing", "fraud alert", "other"])
        fields = {"id": f"{seed}-{at}", "text": " ".join(words), "amount": amount}
        yield {**fields, "channel": channel, "label": label}


def test_informativeness_for_two_classes_is_a_half_less_the_error_rate():
    leaves = np.array([[30.0, 10.0], [5.0, 55.0]])
    assert Growth().informativeness(leaves).sum() / 100 == pytest.approx(0.5 - 0.15)


def test_mined_rules_are_few_and_decide_new_messages_with_no_labels(cli):
    cli("rules", "mine", "t.jsonl", "--out", "a.rules", t_jsonl=tickets(0, 2000))
    text = Path("a.rules").read_text()
    assert 'IF text CONTAINS "refund" THEN billing 0.9' in text
    assert len(parse_rules(text)) == 4
    fresh = list(tickets(1, 500))
    with Sifter(rules="a.rules") as sifter:
        decisions = sifter.sift([{**row, "label": None} for row in fresh])
    assert (
        np.mean([d.label == row["label"] for d, row in zip(decisions, fresh, strict=True)]) > 0.95
    )
    assert "exists" in cli("rules", "mine", "t.jsonl", "--out", "a.rules", code=1)


def test_a_store_a_table_and_feedback_lines_give_the_same_rules(cli):
    rows = list(tickets(0, 400))
    with Sifter("state") as sifter:
        sifter.sift(rows)
    table = "\n".join(";".join(map(str, line)) for line in [rows[0], *map(dict.values, rows)])
    later = [{**row, "label": None} for row in rows] + [
        {"id": r["id"], "label": r["label"]} for r in rows
    ]
    expected = cli("rules", "mine", "--state", "state")
    assert "refund" in expected
    assert cli("rules", "mine", "t.csv", t_csv=table) == expected
    assert cli("rules", "mine", "t.jsonl", t_jsonl=later) == expected
    mined = cli("rules", "mine", "t.csv", t_csv=table.rstrip() + "\nExported on Monday\n")
    assert mined.startswith("t.csv:") and mined.endswith(f"\n1 record left out.\n{expected}")


def test_two_tests_that_only_work_together_are_found(cli):
    rows = [{"a": a, "b": b, "label": str(a == b)} for a in "xy" for b in "xy"] * 50
    statements = parse_rules(cli("rules", "mine", "t.jsonl", t_jsonl=rows))
    assert [max(each.probabilities.values()) > 0.98 for each in statements] == [True] * 4


@pytest.mark.parametrize("shares", [[1, 1], [9, 1]])
def test_noise_gives_no_rules(cli, shares):
    rng = random.Random(0)
    rows = [{**row, "label": rng.choices("ab", shares)[0]} for row in tickets(0, 1000)]
    assert parse_rules(cli("rules", "mine", "t.jsonl", t_jsonl=rows)) == []


def test_a_real_difference_is_reported_though_the_answer_stays_the_same(cli):
    rows = [
        {"x": x, "label": y} for x, ys in (("p", "aaaaaaaaab"), ("q", "aaaaaabbbb")) for y in ys
    ]
    statements = parse_rules(cli("rules", "mine", "t.jsonl", t_jsonl=rows * 50))
    assert sorted(each.probabilities["a"] for each in statements) == pytest.approx(
        [0.6, 0.9], abs=0.01
    )


def test_a_leaf_lists_the_classes_above_its_price(cli):
    rows = [{"x": x, "label": y} for x, ys in (("p", "aaaaaabbbbc"), ("q", "cd")) for y in ys] * 40

    def answers(*flags):
        text = cli("rules", "mine", "t.jsonl", *flags, t_jsonl=rows)
        return ["".join(each.probabilities) for each in parse_rules(text)]

    assert answers() == ["ab", "cd"]
    assert answers("--price", "1.8") == ["a", "cd"]


def test_a_number_gets_ranges_that_hold_at_the_stated_rate(cli):
    rng = random.Random(0)

    def jobs():
        for kind in rng.choices(["small", "mixed"], k=1500):
            centre = 50 if kind == "small" else rng.choice([10, 90])
            yield {"kind": kind, "minutes": round(rng.gauss(centre, 5), 1)}

    flags = ("--label-field", "minutes", "--numeric", "--out", "a.rules")
    cli("rules", "mine", "t.jsonl", *flags, t_jsonl=jobs())
    fresh = list(jobs())
    lines = cli("rules", "apply", "a.rules", "t.jsonl", t_jsonl=fresh).splitlines()
    held, claimed = [], []
    for row, line in zip(fresh, lines, strict=True):
        (rule,) = json.loads(line)["rules"]
        assert len(rule["outcomes"]) == (2 if row["kind"] == "mixed" else 1)
        held.append(any(eval(text.replace("AND", "and"), dict(row)) for text in rule["outcomes"]))
        claimed.append(sum(rule["outcomes"].values()))
    assert np.mean(held) == pytest.approx(np.mean(claimed), abs=0.03)
    assert np.mean(held) > 0.9


def test_a_missing_label_is_answered_with_the_fields_that_exist(cli):
    assert "one of: a, b" in cli("rules", "mine", "t.jsonl", t_jsonl=[{"a": 1, "b": 2}], code=1)
    flags = ("--label-field", "a", "--numeric")
    assert "'x'" in cli("rules", "mine", "t.jsonl", *flags, t_jsonl=[{"a": "x", "b": 2}], code=1)


def desks(policies):
    """Synthetic: every desk gets the same messages, and labels them by its own policy."""
    rng = random.Random(0)
    for at in range(1200):
        desk, words = rng.choice(list(policies)), rng.sample(["red", "green", "blue", "grey"], 2)
        label = "keep" if policies[desk] in words else "drop"
        yield {"id": at, "text": " ".join(words), "desk": desk, "label": label}


def test_contexts_that_label_alike_pair_up(cli):
    rows = list(desks({"a": "red", "b": "red", "c": "blue", "d": "blue"}))
    with Sifter("state") as sifter:
        sifter.sift(rows)
    (found,) = cli("contexts", "--state", "state", "--json")
    nearest = {group["value"]: next(iter(group["closeness"])) for group in found["groups"]}
    assert nearest == {"a": "b", "b": "a", "c": "d", "d": "c"}
    assert [sum(group["closeness"].values()) for group in found["groups"]] == pytest.approx([1] * 4)
    assert "most like" in cli("contexts", "t.jsonl", "--by", "Desk", t_jsonl=rows)


def test_contexts_that_cannot_be_told_apart_are_not_ranked(cli):
    output = cli("contexts", "t.jsonl", t_jsonl=desks(dict.fromkeys("abcd", "red")))
    assert "all behave alike" in output and "most like" not in output


def test_contexts_need_three_groups_and_a_real_field(cli):
    rows = desks({"a": "red", "b": "blue"})
    assert "there are 2" in cli("contexts", "t.jsonl", "--by", "desk", t_jsonl=rows, code=1)
    assert "desk" in cli("contexts", "t.jsonl", "--by", "team", code=1)
    assert "three or more" in cli("contexts", "t.jsonl", code=1)
