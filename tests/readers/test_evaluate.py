import csv
import json

import pytest

from metasift.cli._examples import messages_in
from metasift.config.reading import Reading
from metasift.config.settings import Settings
from metasift.engine.scores import Scored, summary
from tests.commands import as_lines, decide, metasift
from tests.streams import feedback, tickets, unlabelled, with_late_labels

RECORDS = tickets(300, noise=0.2)


def evaluate(records, *flags):
    return json.loads(metasift("evaluate", "-", "--json", *flags, input=as_lines(records)).stdout)


def test_the_scores_of_a_small_run_worked_by_hand():
    rows = [
        Scored(1, "a", None, None, None, 0.0, unsure=True),
        Scored(2, "a", "a", "a", "a", 0.95),
        Scored(3, "b", "a", "a", "a", 0.95),
        Scored(4, "b", "a", "b", "b", 0.6),
    ]
    found = summary(rows)
    assert (found["error"], found["unsure"]) == (0.5, 0.25)
    assert found["baselines"] == {"majority": 0.75, "last_label": 0.5}
    assert found["classes"]["b"] == {"support": 2, "precision": 1, "recall": 0.5, "f1": 2 / 3}
    assert found["confusion"] == {"a": {"": 1, "a": 1}, "b": {"a": 1, "b": 1}}
    assert found["calibration"]["ece"] == pytest.approx((2 * 0.45 + 0.4) / 3)


@pytest.mark.parametrize(("delay", "every"), [(0, 1), (20, 5)])
def test_the_error_is_that_of_filter_under_the_same_schedule(tmp_path, delay, every):
    decisions = decide(tmp_path, with_late_labels(RECORDS, delay, every))
    errors = sum(d["label"] != r["label"] for d, r in zip(decisions, RECORDS, strict=True))
    report = evaluate(RECORDS, "--delay", delay, "--label-every", every)
    assert (report["scored"], report["learned"]) == (300, (300 - delay) // every)
    assert report["error"] == pytest.approx(errors / 300)
    assert report["error"] < min(report["baselines"].values())
    assert report["timeline"][-1]["message"] == 300


def test_feedback_lines_score_the_original_decisions():
    report = evaluate(with_late_labels(RECORDS, 20))
    assert (report["messages"], report["scored"]) == (300, 280)


def test_reused_ids_repeated_rows_and_unlabelled_rows():
    one_id = [record | {"id": "same"} for record in RECORDS]
    assert evaluate(one_id)["error"] == evaluate(RECORDS)["error"]
    report = evaluate([*RECORDS, *RECORDS[:50], *map(unlabelled, tickets(10, prefix="u"))])
    assert (report["messages"], report["scored"], report["repeats"]) == (310, 300, 50)


def test_the_report_of_a_table_leaves_no_state(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [(r["text"], r["label"].replace("outage", "[b]\x1b[0m")) for r in RECORDS]
    with (tmp_path / "a.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("Text", "Queue"), *rows])
    assert "'Queue'. Name one with --label-field" in metasift("evaluate", "a.csv", code=1).stderr
    text = metasift("evaluate", "a.csv", "--label-field", "queue").stdout
    for expected in "majority label", "Precision", "Confusion", "Calibration", r"[b]\x1b[0m":
        assert expected in text
    assert [path.name for path in tmp_path.iterdir()] == ["a.csv"]


def test_feedback_with_remarks_is_feedback(monkeypatch):
    monkeypatch.setattr("metasift.cli.evaluate.STEP", 50)
    plain = with_late_labels(RECORDS)
    remarked = [event if "text" in event else event | {"by": "desk"} for event in plain]
    assert evaluate(remarked) == evaluate(plain)


def test_early_feedback_is_learned_with_its_message_whatever_the_schedule():
    early = [*map(feedback, RECORDS), *map(unlabelled, RECORDS)]
    report = evaluate(early, "--delay", 50, "--label-every", 3)
    assert (report["learned"], report["error"]) == (300, evaluate(RECORDS)["error"])


@pytest.mark.parametrize("more", [{"by": "desk"}, {"text": RECORDS[0]["text"]}])
def test_early_feedback_with_further_fields_scores_its_message_alone(more):
    first = RECORDS[0]
    report = evaluate([feedback(first) | more, unlabelled(first), *RECORDS[1:]])
    assert (report["scored"], report["learned"]) == (300, 300)


def test_a_corrected_label_counts_once_and_a_retracted_one_not_at_all():
    a, b, c, d = ({"id": id_, "text": id_, "label": "x"} for id_ in "abcd")
    changes = [{"id": "a", "label": "y"}, {"id": "b", "label": None}]
    report = evaluate([a, b, *changes, c | {"label": "y"}, d | {"label": "y"}])
    assert (report["learned"], report["baselines"]["majority"]) == (3, pytest.approx(1 / 3))


def test_sorted_examples_before_a_stream_give_the_decisions_of_filter(tmp_path):
    later = tickets(100, seed=1, noise=0.2, prefix="n")
    events = [*sorted(RECORDS, key=lambda r: r["label"]), *with_late_labels(later, 0)]
    claimed = [d["confidence"] for d in decide(tmp_path, events) if d["label"]]
    bins = evaluate(events)["calibration"]["bins"]
    assert sum(b["confidence"] * b["count"] for b in bins) == pytest.approx(sum(claimed))


def test_a_file_to_study_is_labelled_as_filter_would_label_it(tmp_path):
    a, b, c, d = records = RECORDS[:4]
    remark = {"by": "desk"}
    events = [feedback(a), feedback(b) | remark, *map(unlabelled, records), feedback(c) | remark]
    for name, content in ("log", [*events, d, d]), ("clean", records):
        (tmp_path / name).write_text(as_lines(content))
    log, clean = (messages_in(str(tmp_path / n), Settings(), Reading()) for n in ("log", "clean"))
    assert log == clean


def test_an_id_that_a_spreadsheet_has_rounded_is_named_as_the_cause(tmp_path):
    rows = "id,text\n5.70306E+17,one\n5.70306E+17,two\n"
    assert "spreadsheet" in metasift("filter", "--state", tmp_path, input=rows).stderr
