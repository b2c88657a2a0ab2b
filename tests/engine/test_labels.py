import random

import pytest

from metasift import Decision, Receipt, Rejected, Sifter
from metasift.errors import InputError
from metasift.messages.types import Message, Precedent
from metasift.storage import dead_letters
from tests.streams import feedback, tickets, unlabelled

PROBES = [{"text": "my parcel is lost", "tenant": "a"}, *map(unlabelled, tickets(5, seed=9))]
PARCEL = {"id": "p", "text": "my parcel is lost", "tenant": "a"}


def beliefs_after(*labels):
    with Sifter() as sifter:
        sifter.sift([*tickets(60), PARCEL])
        for label in labels:
            sifter.feedback("p", label)
        return sifter.predict(PROBES), sifter.status()


@pytest.mark.parametrize(
    ("given", "same_as"),
    [
        (["billing", "outage"], ["outage"]),
        (["billing", "outage", None], []),
        (["billing", "billing"], ["billing"]),
        (["billing", "BILLING "], ["billing"]),
    ],
)
def test_only_the_standing_label_counts(given, same_as):
    (beliefs, status), (expected, expected_status) = beliefs_after(*given), beliefs_after(*same_as)
    for belief, other in zip(beliefs, expected, strict=True):
        assert belief == pytest.approx(other, abs=1e-3)
    for total in "precedents", "judged", "errors":
        assert status[total] == expected_status[total]


def test_receipts_say_what_happened():
    with Sifter() as sifter:
        sifter.sift(PARCEL)
        statuses = [sifter.feedback("p", label).status for label in ("a", "a", "b", None, None)]
        assert statuses == ["learned", "unchanged", "corrected", "retracted", "unchanged"]
        assert sifter.sift({"text": "anything"}).label is None


def test_one_correction_fixes_the_next_identical_message():
    with Sifter() as sifter:
        sifter.sift(tickets(600))
        message = {"text": "refund the invoice charge on my card", "tenant": "a"}
        mistake = sifter.sift(message)
        assert (mistake.label, mistake.confidence > 0.9) == ("billing", True)
        sifter.feedback(mistake.id, "account")
        assert sifter.sift(message).label == "account"


def test_late_shuffled_labels_across_a_restart_score_the_original_decisions(tmp_path):
    taught, records = tickets(30, prefix="t"), tickets(1000, seed=1, noise=0.3)
    with Sifter(tmp_path) as sifter:
        decisions = sifter.sift([*taught, *map(unlabelled, records)])
    labels = list(map(feedback, records))
    random.Random(0).shuffle(labels)
    with Sifter(tmp_path) as sifter:
        assert {receipt.status for receipt in sifter.sift(labels)} == {"learned"}
        status = sifter.status()
    errors = sum(d.label != r["label"] for d, r in zip(decisions, taught + records, strict=True))
    assert (status["precedents"], status["errors"]) == (1030, errors)


def test_a_label_waits_for_its_message_across_a_restart(tmp_path):
    with Sifter(tmp_path) as sifter:
        assert sifter.feedback(7, "wrong").status == "waiting"
        sifter.sift([{"id": 7, "label": "lost"}, {"id": 8, "label": "x"}, {"id": 8, "label": None}])
    with Sifter(tmp_path) as sifter:
        assert sifter.sift({"id": "7", "text": "my parcel"}).label is None
        sifter.sift({"id": "8", "text": "something else"})
        assert sifter.explain(7)["true_label"] == "lost"
        assert sifter.explain(8)["true_label"] is None
        assert (sifter.status()["precedents"], sifter.status()["waiting_labels"]) == (1, 0)


def test_a_repeated_message_gets_its_first_decision():
    with Sifter() as sifter:
        first, *again = sifter.sift([PARCEL] * 20)
        sifter.sift(tickets(50))
        assert [*again, sifter.sift(PARCEL)] == [first] * 20
        assert sifter.status()["decisions"] == 51


@pytest.mark.parametrize("change", [{"text": "other"}, {"tenant": "b"}])
def test_a_known_id_with_other_content_is_refused_and_kept(change):
    with Sifter() as sifter:
        _, conflict = sifter.sift([PARCEL, PARCEL | change])
        assert isinstance(conflict, Rejected)
        assert conflict.conflict
        with pytest.raises(InputError, match="'p' already names a different message"):
            sifter.sift(PARCEL | change)
        assert dead_letters.count(sifter.store) == 2


def test_feedback_may_carry_remarks():
    with Sifter() as sifter:
        sifter.sift(PARCEL)
        assert sifter.sift({"id": "p", "label": "x", "by": "desk"}) == Receipt("p", "x", "learned")


def test_a_class_past_the_limit_is_refused():
    with Sifter(limits={"classes": 2}) as sifter:
        outcomes = sifter.sift([{"text": "t", "label": label} for label in "abcA"])
        assert [type(o) for o in outcomes] == [Decision, Decision, Rejected, Decision]
        assert "limits.classes" in outcomes[2].reason


def test_an_imported_precedent_is_learned_once_and_still_decided_when_it_comes():
    precedent = Precedent(Message("p", "my parcel is lost", {"tenant": "a"}, label="lost"))
    with Sifter() as sifter:
        sifter.sift(tickets(30))
        assert [r.status for r in sifter.process([precedent] * 2)] == ["learned", "unchanged"]
        decision = sifter.sift(PARCEL)
        assert decision.label == "lost"
        assert sifter.sift(PARCEL) == decision
        assert (sifter.explain("p")["true_label"], sifter.status()["precedents"]) == ("lost", 31)


@pytest.mark.parametrize(
    "extra", [{"comment": ""}, {"text": None}, {"text": PARCEL["text"]}, {"tenant": "a", "by": "x"}]
)
def test_feedback_may_repeat_part_of_its_message(extra):
    with Sifter() as sifter:
        sifter.sift(PARCEL)
        assert sifter.sift({"id": "p", "label": "x"} | extra) == Receipt("p", "x", "learned")


def test_feedback_with_remarks_may_come_before_its_message():
    with Sifter() as sifter:
        _, decision = sifter.sift([{"id": "p", "label": "lost", "by": "desk"}, PARCEL])
        assert isinstance(decision, Decision)
        found = sifter.explain("p")
        assert (found["true_label"], found["message"]["text"]) == ("lost", PARCEL["text"])
        assert sifter.status()["precedents"] == 1


@pytest.mark.parametrize("together", [True, False])
@pytest.mark.parametrize("fields", [{}, {"by": "desk"}])
def test_feedback_that_repeats_the_text_may_come_before_its_message(together, fields):
    records = [{"id": "p", "text": PARCEL["text"], "label": "lost"} | fields, PARCEL | {"n": 1}]
    with Sifter() as sifter:
        _, decision = sifter.sift(records) if together else map(sifter.sift, records)
        assert isinstance(decision, Decision)
        found = sifter.explain("p")
        assert (found["true_label"], found["message"]["attributes"]["n"]) == ("lost", 1)
        assert sifter.status()["precedents"] == 1
        for other in {"n": 1, "more": 2}, {"text": "another text"}:
            assert sifter.sift([PARCEL | other])[0].conflict


def test_a_class_whose_only_label_was_retracted_is_no_longer_listed():
    with Sifter() as sifter:
        sifter.sift([{"id": name, "text": name, "label": name} for name in ("billing", "typo")])
        sifter.feedback("typo", None)
        assert sifter.status()["classes"] == ["billing"]
