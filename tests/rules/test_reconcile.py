import random

import numpy as np
import pytest

from benchmarks.rules import squared_errors

NOMINAL = "IF x IN (a, b) THEN yes 0.9\nIF x IN (b, c) THEN yes 0.1\nIF x IN (c, d) THEN yes 0.9"
INTERVAL = """IF x BETWEEN 1 AND 4 THEN yes 0.2
IF x BETWEEN 2 AND 5 THEN yes 0.8
IF x BETWEEN 4 AND 7 THEN yes 0.7"""
METHODS = ["iterative", "bayesian"]


@pytest.fixture
def reconcile(cli):
    def run(rules, method="iterative", *flags, **files):
        arguments = ("rules", "reconcile", "a.rules", "--method", method, "--json", *flags)
        return cli(*arguments, a_rules=rules, **files)

    return run


def estimates(report, label="yes"):
    return [cell["estimates"][label] for cell in report["cells"]]


def trusts(report):
    return [statement["trust"] for statement in report["statements"]]


def test_the_nominal_example(reconcile):
    fast, slow = (reconcile(NOMINAL, method) for method in METHODS)
    assert [cell["cell"] for cell in fast["cells"]] == ["x = a", "x = b", "x = c", "x = d"]
    assert estimates(fast) == pytest.approx([0.8066, 0.7010, 0.7010, 0.8066], abs=1e-4)
    assert trusts(fast) == pytest.approx([0.7666, 0.1789, 0.7666], abs=1e-4)
    assert estimates(slow) == pytest.approx([0.7834, 0.7234, 0.7234, 0.7834], abs=0.02)
    assert 1000 < slow["effective_sample_size"] < 20_000


def test_the_interval_example(reconcile):
    fast, slow = (reconcile(INTERVAL, method) for method in METHODS)
    assert estimates(fast) == pytest.approx([0.3961, 0.5991, 0.7400, 0.6718], abs=1e-4)
    sure = [cell["confidence"] for cell in fast["cells"]]
    assert sure == pytest.approx([0.3464, 0.8569, 0.9692, 0.8591], abs=1e-4)
    assert [cell["abstain"] for cell in fast["cells"]] == [True, False, False, False]
    assert trusts(fast) == pytest.approx([0.3464, 0.7811, 0.8591], abs=1e-4)
    assert estimates(slow) == pytest.approx([0.4671, 0.5617, 0.6807, 0.6954], abs=0.02)


def test_both_beat_averaging_when_a_third_of_the_experts_are_wrong():
    averaging, *ours = np.mean([squared_errors(seed, 9, 1000) for seed in range(40)], axis=0)
    assert max(ours) < averaging


@pytest.mark.parametrize("method", METHODS)
def test_copies_change_nothing(reconcile, method):
    copies = NOMINAL + "\nif X in (c, b) then yes 10%" * 9
    assert estimates(reconcile(copies, method)) == estimates(reconcile(NOMINAL, method))


@pytest.mark.parametrize("method", METHODS)
def test_the_odd_one_out_among_three_classes_loses(reconcile, method):
    rules = """IF x IN (a, b) THEN red 0.8, green 0.1
    IF x IN (a, b, c) THEN red 0.75, blue 0.1
    IF x IN (a, b) THEN blue 0.9
    IF x = d THEN green 0.9"""
    report = reconcile(rules, method)
    answers = [max(cell["estimates"], key=cell["estimates"].get) for cell in report["cells"]]
    assert answers == ["red", "red", "green"]
    assert np.argmin(trusts(report)) == 2
    assert [sum(cell["estimates"].values()) for cell in report["cells"]] == pytest.approx([1] * 3)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("rules", ["", "IF x > 5 THEN yes 0.1 CONFIDENCE 0.9"])
def test_a_sample_leads_to_the_truth_with_or_without_a_wrong_expert(reconcile, method, rules):
    rng = random.Random(0)
    xs = [rng.randrange(11) if rng.random() < 0.95 else None for _ in range(1500)]
    rows = [
        {"x": x, "label": "yes" if rng.random() < (0.85 if (x or 0) > 5 else 0.2) else "no"}
        for x in xs
    ]
    flags = ("--sample", "s.jsonl", "--draws", "4000", "--given")
    for given, truth in (("x > 6", 0.85), ("x < 5", 0.2)):
        report = reconcile(rules, method, *flags, given, s_jsonl=rows)
        assert estimates(report) == pytest.approx([truth] * len(report["cells"]), abs=0.06)


def test_an_uncovered_cell_abstains_at_even_odds(reconcile):
    report = reconcile("DEFINE x AS INTEGER FROM 1 TO 10\nIF x <= 3 THEN yes 0.9")
    assert [(c["measure"], c["abstain"]) for c in report["cells"]] == [
        (pytest.approx(0.3), False),
        (pytest.approx(0.7), True),
    ]
    assert estimates(report) == pytest.approx([0.82, 0.5])


def test_many_rules_still_get_their_trusts(cli, reconcile):
    rules = "\n".join(f"IF text CONTAINS w{n} THEN c{n % 2} 0.9" for n in range(30))
    report = reconcile(rules)
    assert report["cells"] is None and len(trusts(report)) == 30
    assert "too many" in cli("rules", "reconcile", "a.rules", "--method", "bayesian", code=1)


def test_the_printed_report(cli):
    output = cli("rules", "reconcile", "a.rules", a_rules=INTERVAL)
    assert "0.3464" in output and "(abstain)" in output and "x > 1 AND x < 2" in output


CHAIN = """IF age > 60 THEN (pressure > 140) 0.8
IF age <= 60 THEN (pressure > 140) 0.2
IF pressure > 140 THEN ill 0.9
IF pressure <= 140 THEN well 0.9"""


def test_any_condition_can_be_the_target(cli):
    flags = ("--draws", "5000", "--json")

    def ask(target, given):
        report = cli("rules", "ask", "a.rules", target, "--given", given, *flags, a_rules=CHAIN)
        return report["probabilities"][target]

    assert 0.55 < ask("label = ill", "age > 60") < 0.8  # by a chain of two statements
    assert 0.6 < ask("age > 60", "pressure > 140") < 0.85  # against a statement's direction
    assert ask("pressure > 100", "pressure > 140") == pytest.approx(1)
    assert "rules ask" in cli("rules", "reconcile", "a.rules", code=1)


def test_a_field_that_nothing_tells_of_is_named(cli):
    def ask(*question):
        return cli("rules", "ask", "a.rules", *question, "--draws", "200", a_rules=CHAIN)

    assert "field 'ill'; they name: age, label, pressure" in ask("ill")
    assert "field 'agee'" in ask("label = ill", "--given", "agee > 60")
    assert "no statement names" not in ask("Label = ill", "--given", "AGE > 60")
    mistyped = ("rules", "reconcile", "b.rules", "--given", "lod > 3")
    assert "field 'lod'" in cli(*mistyped, b_rules="IF load > 1 THEN outage")


def test_an_answer_that_the_trees_cannot_give_comes_with_a_warning(cli):
    many = "\n".join(f"IF text CONTAINS w{n} AND x{n} THEN class{n} 0.95" for n in range(4))
    for rules, warned in (many, True), (CHAIN, False):
        printed = cli("rules", "ask", "a.rules", "label = ill", "--draws", "1000", a_rules=rules)
        assert ("lost over half their trust" in printed) == warned


def test_a_sample_settles_a_question_with_no_fixed_target(cli):
    rows = [
        {"a": a, "b": b} for a, b, n in ("xp9", "xq1", "yp3", "yq7") for _ in range(30 * int(n))
    ]
    flags = ("--given", "b = p", "--sample", "s.jsonl", "--draws", "3000", "--json")
    report = cli(
        "rules",
        "ask",
        "a.rules",
        "a = x",
        *flags,
        a_rules="IF a = x THEN (b = p) 0.1",
        s_jsonl=rows,
    )
    assert report["probabilities"]["a = x"] == pytest.approx(0.75, abs=0.03)
    assert report["statements"][0]["trust"] < 0.1


def test_check_tells_conflicts_overlaps_copies_and_dead_rules_apart(cli):
    rules = """a: IF priority >= 3 AND channel = web THEN billing 0.9
    b: IF priority <= 3 AND channel IN (web, mail) THEN fraud 0.9
    c: IF priority > 4 AND channel != mail THEN billing 0.8
    d: IF CHANNEL = Web AND priority >= 3 THEN billing 0.9
    e: IF priority > 4 AND priority < 2 THEN fraud 0.9
    f: IF channel IS MISSING THEN fraud 0.9"""
    report = cli("rules", "check", "a.rules", "--json", a_rules=rules)
    assert [(found["kind"], "".join(found["rules"])) for found in report["findings"]] == [
        ("never", "e"),
        ("conflict", "ab"),
        ("copy", "ad"),
        ("overlap", "ac"),
    ]
    assert "Conflicts: 1" in cli("rules", "check", "a.rules")


def test_check_names_the_place_of_an_error(cli, tmp_path):
    assert "Statements: 0" in cli("rules", "check", "a.rules", a_rules="# none yet")
    assert "a.rules, line 2, column 6" in cli(
        "rules", "check", "a.rules", a_rules="\nIF a ) b", code=1
    )
    (tmp_path / "a.rules").write_bytes("\nIF a THEN café".encode("cp1252"))
    assert "line 2: not UTF-8" in cli("rules", "check", "a.rules", code=1)


def test_a_file_from_powershell_is_read(cli, tmp_path):
    (tmp_path / "a.rules").write_text("IF a THEN café\n", "utf-16", newline="\r\n")
    assert "Statements: 1" in cli("rules", "check", "a.rules")
