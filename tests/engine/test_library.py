import doctest
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

from metasift import Sifter, load_settings
from metasift.engine import sifter as module
from metasift.errors import InputError, SettingsError, StoreError
from tests.streams import tickets, unlabelled


def test_the_example_in_the_docstring():
    assert doctest.testmod(module) == (0, 1)


def test_a_frame_gets_a_frame_with_the_decisions_of_its_rows():
    records = tickets(40)
    records[30] = unlabelled(records[30])
    frame = pd.DataFrame(records, index=range(100, 140))
    with Sifter() as one, Sifter() as other:
        decisions, expected = one.sift(frame), other.sift(records)
        assert one.sift(frame[:0]).empty
    assert decisions.index.equals(frame.index)
    assert decisions["confidence"].tolist() == [decision.confidence for decision in expected]


def test_predict_and_nearest_store_nothing():
    with Sifter() as sifter:
        sifter.sift(tickets(100))
        (belief,) = sifter.predict([{"text": "server down"}])
        assert max(belief, key=belief.get) == "outage"
        assert sum(belief.values()) == pytest.approx(1, abs=1e-4)
        assert {case["label"] for case in sifter.nearest({"text": "server down"}, 3)} == {"outage"}
        assert sifter.status()["decisions"] == 100


def test_mistakes_in_a_call_are_named():
    with pytest.raises(SettingsError, match="did you mean min_confidence"):
        Sifter(min_confidnce=0.5)
    with Sifter() as sifter, pytest.raises(InputError, match="must be an object, not text"):
        sifter.sift("just text")


def test_rules_reload_and_wrong_ones_leave_the_old_in_force(tmp_path):
    rules = tmp_path / "desk.rules"
    rules.write_text('IF text CONTAINS "refund" THEN billing 0.9')

    def after_writing(text, message):
        rules.write_text(text)
        sifter.maintain()
        sifter.maintain()
        return sifter.sift({"text": message})

    with Sifter(rules=rules) as sifter:
        assert sifter.sift({"text": "a refund"}).label == "billing"
        added = after_writing(
            rules.read_text() + '\nIF text CONTAINS "down" THEN outage 0.9', "down"
        )
        assert added.label == "outage"
        assert after_writing("IF THEN", "down").label == "outage"
        assert "line 1" in sifter.status()["rules_problem"]
    with pytest.raises(InputError, match="line 1"):
        Sifter(rules=rules)


def test_a_row_of_a_frame_is_one_record_and_a_closed_sifter_says_so():
    with Sifter() as sifter:
        assert sifter.sift(pd.DataFrame(tickets(2)).iloc[1]).id == "m1"
        with pytest.raises(InputError, match="a list of records"):
            sifter.predict({"text": "x"})
    with pytest.raises(StoreError, match="has been closed"):
        sifter.sift({"text": "x"})


def test_the_store_of_the_settings_is_the_one_in_use(tmp_path):
    settings = load_settings(overrides={"state": tmp_path}, environment={})
    with Sifter(settings=settings) as sifter:
        sifter.sift(tickets(3))
    with Sifter(tmp_path, read_only=True) as kept, Sifter(None, settings) as scratch:
        assert (kept.status()["precedents"], scratch.status()["precedents"]) == (3, 0)
    with pytest.raises(SettingsError, match="folder"):
        Sifter(read_only=True)


def test_one_id_is_released_whole():
    with Sifter(capacity=["a=0/1h"]) as sifter:
        sifter.sift([{"id": id_, "text": "x", "label": "a"} for id_ in ("0", "1", "2", "12")])
        assert [decision.id for decision in sifter.release("12")] == ["12"]


def test_a_frame_is_read_like_a_csv_file():
    index = pd.Index(["m1"], name="ID")
    frame = pd.DataFrame([["hello", "a", "x", "y"]], index, ["Text", "Label", "tag", "tag"])
    with Sifter() as sifter:
        sifter.sift(frame)
        stored = sifter.store.execute("SELECT id, text, label, attributes FROM precedents")
        assert stored.fetchall() == [("m1", "hello", "a", '{"tag":["x","y"]}')]
        with pytest.raises(InputError, match="two columns named 'label'"):
            sifter.sift(frame[["Text", "Label", "Label"]])
        with pytest.raises(InputError, match="has no 'text'; it has 'body'"):
            sifter.sift(pd.DataFrame({"body": ["please refund my order today"]}))
        with pytest.raises(InputError, match="to_frame"):
            sifter.sift(pd.Series(["refund", "down"]))


@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_a_gap_in_a_frame_of_feedback_retracts_nothing(dtype):
    frame = pd.DataFrame({"id": ["m0", "m1"], "label": [None, "other"]}, dtype=dtype)
    with Sifter() as sifter:
        sifter.sift(tickets(2))
        answers = sifter.sift(frame)
        assert sifter.status()["precedents"] == 2
    assert (answers["error"][0], answers["status"][1]) == (
        "the row has an id but no label",
        "corrected",
    )
    assert answers[answers["review"]].empty


def test_a_reader_predicts_as_the_writer_would_after_sorted_examples(tmp_path):
    questions = list(map(unlabelled, tickets(20, seed=1)))
    with Sifter(tmp_path, review_budget=np.float64(0.1)) as writer:
        writer.sift(sorted(tickets(300), key=lambda record: record["label"]))
        with Sifter(tmp_path, read_only=True) as reader:
            assert reader.predict(questions) == writer.predict(questions)


def test_threads_take_turns_and_lose_nothing():
    def work(record):
        sifter.predict([record])
        return sifter.explain(sifter.sift(record).id)["true_label"]

    records = tickets(400)
    with Sifter() as sifter, ThreadPoolExecutor(4) as threads:
        assert list(threads.map(work, records)) == [record["label"] for record in records]
        assert sifter.status()["precedents"] == 400


def test_rows_in_a_list_are_records_as_they_are_alone():
    with Sifter() as one, Sifter() as other:
        rows = (row for _, row in pd.DataFrame(tickets(20)).iterrows())
        assert one.sift(rows) == other.sift(tickets(20))
        with pytest.raises(InputError, match="not NoneType"):
            one.sift(None)


def test_a_frame_with_prose_may_lack_none_of_the_text_columns():
    frame = pd.DataFrame({"subject": ["refund"], "body": ["please refund my order today"]})
    with Sifter(fields={"text": ["subject", "bdy"]}) as sifter:
        assert sifter.sift(frame[["subject"]])["route"].tolist() == ["unsure"]
        with pytest.raises(InputError, match=r"no 'bdy'.*perhaps 'body'"):
            sifter.sift(frame)


def test_numbers_as_arguments():
    with Sifter(capacity=["billing=0/1h"], model={"context": ["tenant"]}) as sifter:
        sifter.sift([record | {"tenant": n % 2} for n, record in enumerate(tickets(200))])
        sifter.sift({"id": 7, "text": "refund the invoice"})
        assert [decision.id for decision in sifter.release(np.int64(7))] == ["7"]
        sifter.name_regime(np.int64(1), "usual")
        assert sifter.status()["regime"]["name"] == "usual"
        assert sifter.retrain("context", ("tenant", 1))["context"] == ("tenant", "1")
        assert sifter.nearest({"text": "refund"}, 10**12) == sifter.nearest({"text": "refund"}, 200)
        with pytest.raises(InputError, match="whole number"):
            sifter.nearest({"text": "refund"}, -1)
    with pytest.raises(SettingsError, match="load_settings"):
        Sifter(settings={"review_budget": 0.1})
