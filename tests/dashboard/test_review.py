"""Labelling in a browser, from the keyboard alone."""

import pytest
from playwright.sync_api import expect

from tests.daemon.harness import held, running, wait_for
from tests.dashboard.visiting import card, decision_page, send, standing_label, teach, visit
from tests.streams import tickets

ODD = "the parcel with my garden gnome is lost"


@pytest.fixture
def daemon(tmp_path):
    with running(tmp_path, {"review_budget": 1, "limits.classes": 4}) as started:
        teach(started, tickets(60))
        yield started


def key_of(daemon, label):
    return str(daemon.client.get("/v1/status").json()["classes"].index(label) + 1)


def test_a_new_label_changes_the_next_decision_and_undo_takes_it_back(tab, daemon):
    before = send(daemon, {"id": "odd", "text": ODD})["label"]
    main = visit(tab, daemon, "review")
    expect(main.locator(".message")).to_have_text(ODD)
    tab.keyboard.type("nshipping 1\n")  # inside the field, "s" and "1" are no shortcuts
    wait_for(lambda: standing_label(daemon, "odd") == "shipping 1")
    assert before != send(daemon, {"text": ODD})["label"] == "shipping 1"

    tab.keyboard.press("u")
    wait_for(lambda: standing_label(daemon, "odd") is None)
    expect(main.locator(".review")).to_contain_text("odd ·")
    assert send(daemon, {"text": ODD})["label"] != "shipping 1"


def test_quick_keys_each_label_their_own_message(tab, daemon):
    guesses = {id_: send(daemon, {"id": id_, "text": f"server {id_}"})["label"] for id_ in "edcba"}
    main = visit(tab, daemon, "review")
    billing, account = key_of(daemon, "billing"), key_of(daemon, "account")
    with held(daemon.worker):
        tab.keyboard.press(f"Alt+{account}")
        tab.keyboard.type(f"{billing}s{billing}u{account}y{billing}")
        expect(main).to_contain_text("Nothing to review")
    wait_for(lambda: standing_label(daemon, "e"))
    found = [standing_label(daemon, id_) for id_ in "abcde"]
    assert found == ["billing", None, "account", guesses["d"], "billing"]
    expect(tab.get_by_role("link", name="Review")).to_have_text("Review1")

    send(daemon, {"text": "a late arrival"})
    expect(main.locator(".message")).to_have_text("a late arrival")


def test_a_refused_label_brings_its_message_back(tab, daemon):
    teach(daemon, [{"text": "a fourth kind", "label": "fourth"}])
    send(daemon, {"id": "odd", "text": ODD})
    main = visit(tab, daemon, "review")
    tab.keyboard.type("nfifth\n")
    expect(tab.locator("#notice")).to_contain_text("limits.classes")
    expect(main.locator(".message")).to_have_text(ODD)
    expect(main.get_by_role("button", name="fifth")).to_have_count(0)
    expect(main.get_by_role("button", name="Undo")).to_be_disabled()


def test_a_decision_is_corrected_and_retracted_on_its_page(tab, daemon):
    id_, text = "../a b?c#d/é", "server down timeout"
    assert send(daemon, {"id": id_, "text": text})["label"] == "outage"
    visit(tab, daemon, decision_page(id_))
    tab.keyboard.press(key_of(daemon, "billing"))
    expect(card(tab, "Decision")).to_contain_text("should be billing")
    assert send(daemon, {"text": text})["label"] == "billing"
    tab.get_by_role("button", name="Retract").press("Enter")
    expect(card(tab, "Decision")).to_contain_text("retracted")
    assert standing_label(daemon, id_) is None


def test_a_double_click_or_a_held_key_labels_one_message(tab, daemon):
    send(daemon, [{"id": id_, "text": "server down"} for id_ in "edcba"])
    main = visit(tab, daemon, "review")
    billing = main.get_by_role("button", name="billing")
    billing.dblclick()
    expect(main).to_contain_text("1 this visit")
    billing.focus()
    for _ in range(3):
        tab.keyboard.down("Enter")
    expect(main).to_contain_text("2 this visit")


def test_the_review_goes_on_after_asking_why(tab, daemon):
    def ask_why():
        tab.keyboard.press("w")
        expect(card(tab, "Decision")).to_be_visible()

    send(daemon, [{"id": id_, "text": f"message {id_}"} for id_ in "dcba"])
    message = visit(tab, daemon, "review").locator(".review .message")
    tab.keyboard.type("s1")
    send(daemon, {"text": "a late arrival"})
    ask_why()
    tab.go_back()
    expect(message).to_have_text("message c")
    ask_why()
    tab.keyboard.press("1")
    wait_for(lambda: standing_label(daemon, "c"))
    tab.go_back()
    expect(message).to_have_text("message d")
    tab.keyboard.press("u")
    expect(message).to_have_text("message b")
    wait_for(lambda: standing_label(daemon, "b") is None)
