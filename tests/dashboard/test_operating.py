"""A first visit, and the things an operator does."""

import json
import time

import pytest
from playwright.sync_api import expect

from metasift.storage import history, retrainings
from tests.daemon.harness import running
from tests.dashboard.visiting import PAGES, card, send, standing_label, teach, visit
from tests.streams import tickets

READ, LABEL = "a-token-that-may-read", "a-token-that-may-label"


def test_an_empty_daemon_shows_commands_that_work_and_then_goes_live(tab, daemon):
    for address in reversed(PAGES):
        main = visit(tab, daemon, address)
    for command in main.locator("pre").all_inner_texts():
        _, url, _, body = command.split(" ", 3)
        daemon.client.post(url, content=body.strip("'")).raise_for_status()
    assert standing_label(daemon, "1") == "billing"
    expect(card(tab, "Decisions").locator("strong")).to_have_text("1")
    expect(card(tab, "Send your first message")).to_be_hidden()


def test_a_first_message_can_be_typed_and_labelled(tab, daemon):
    visit(tab, daemon)
    tab.get_by_label("Message").fill("hello there")
    tab.keyboard.press("Enter")
    expect(card(tab, "Decision")).to_contain_text("unsure")
    tab.keyboard.type("ngreeting\n")
    expect(card(tab, "Decision")).to_contain_text("greeting")
    assert send(daemon, {"text": "hello there"})["label"] == "greeting"


def test_an_open_page_says_when_the_daemon_is_away_and_recovers(tab, tmp_path):
    with running(tmp_path) as daemon:
        teach(daemon, tickets(30))
        visit(tab, daemon)
    expect(tab.get_by_role("alert")).to_contain_text("does not answer")
    with running(tmp_path, {"http.port": daemon.client.base_url.port}) as daemon:
        send(daemon, {"text": "one more"})
        expect(card(tab, "Decisions").locator("strong")).to_have_text("31")
        expect(tab.locator("#offline")).to_be_hidden()


def test_a_longer_period_shows_older_regimes_and_retrainings(tab, daemon):
    def record_a_past(sifter):
        sifter.sift(tickets(30))
        for hours, regime in (72, 1), (48, 2), (24, 1), (0.5, 1):
            at = int(time.time() - hours * history.HOUR)
            history.add(sifter.store, history.Sample(at, 100, error=0.1, regime=regime))
        for action, result in ("reweigh", "adopted"), ("relearn", "discarded"):
            row = retrainings.Retraining(None, 9, at - history.DAY, "a drop", action, None, result)
            retrainings.save(sifter.store, row)

    daemon.worker.call(record_a_past).result()
    visit(tab, daemon)
    expect(card(tab, "What changed")).to_contain_text("Nothing in this period")
    tab.get_by_role("link", name="Week").click()
    changes = ["Regime 1 came back", "Retraining adopted", "Regime 2 began"]
    expect(card(tab, "What changed").get_by_role("link")).to_have_text(changes)
    expect(card(tab, "Efficiency").locator(".key")).to_contain_text("Regime 2Retraining adopted")


def test_deferred_messages_are_released(tab, tmp_path):
    with running(tmp_path, {"capacity": "a=1/1h"}) as daemon:
        teach(daemon, [{"text": "apples", "label": "a"}])
        send(daemon, [{"text": "apples"}] * 6)

        def waiting():
            return daemon.client.get("/v1/waiting").json()["deferred"]

        before = waiting()
        rows = visit(tab, daemon, "deferred").locator(".row")
        rows.first.get_by_role("button").press("Enter")
        expect(rows).to_have_count(before - 1)
        expect(rows.first.get_by_role("button")).to_be_focused()
        assert waiting() == before - 1
        button = rows.first.get_by_role("button")
        button.hover()
        for count in 1, 2:  # the next row comes under the pointer in the middle of a double click
            tab.mouse.down(click_count=count)
            tab.mouse.up(click_count=count)
            expect(rows).to_have_count(before - 2)
        visit(tab, daemon, "deferred")
        assert waiting() == before - 2
        tab.once("dialog", lambda dialog: dialog.accept())
        tab.get_by_role("button", name="Release all").click()
        expect(tab.locator("main")).to_contain_text("No message waits")
        assert waiting() == 0


def test_dead_letters_are_mended_replayed_and_discarded(tab, daemon):
    long = json.dumps({"id": "long", "text": "word " * 1000 + "end"})
    for broken in "junk", long[:-1]:
        daemon.client.post("/v1/messages", content=broken)
    letters = visit(tab, daemon, "dead-letters").locator(".letter")
    record = letters.first.get_by_role("textbox")
    letters.first.get_by_role("button", name="Replay").click()
    expect(tab.locator("#notice")).to_contain_text("not JSON")
    expect(record).not_to_be_editable()
    tab.get_by_role("button", name="Show all").click()
    expect(record).to_be_editable()
    record.fill(record.input_value() + "}")
    letters.first.get_by_role("button", name="Replay").click()
    expect(letters).to_have_count(1)
    assert daemon.client.get("/v1/decisions/long").json()["message"]["text"].endswith(" end")

    with tab.expect_download() as download:
        tab.get_by_role("button", name="Download").click()
    assert download.value.path().read_text() == "junk"
    tab.once("dialog", lambda dialog: dialog.accept())
    tab.get_by_role("button", name="Discard").click()
    expect(letters).to_have_count(0)
    assert daemon.client.get("/v1/dead-letters").json()["items"] == []


@pytest.mark.parametrize(("choice", "label"), [("Learn its label", "a"), ("Drop its label", None)])
def test_a_replay_neither_learns_nor_drops_a_label_unasked(tab, daemon, choice, label):
    record = json.dumps({"id": "x", "text": "apples", "label": "a"})
    daemon.client.post("/v1/feedback", content=record[:-1])
    letter = visit(tab, daemon, "dead-letters").locator(".letter")
    letter.get_by_role("textbox").fill(record)
    letter.get_by_role("button", name="Replay").click()
    expect(tab.locator("#notice")).to_contain_text("say whether to learn it")
    letter.get_by_label("Its label").select_option(label=choice)
    letter.get_by_role("button", name="Replay").click()
    expect(letter).to_have_count(0)
    assert standing_label(daemon, "x") == label


def test_tokens_give_their_own_rights_and_stay_out_of_addresses(tab, tmp_path):
    def sign_in(token):
        tab.get_by_label("Token").fill(token)
        tab.keyboard.press("Enter")

    tokens = {"http.read_token": READ, "http.label_token": LABEL, "review_budget": 1}
    addresses = []
    tab.on("request", lambda request: addresses.append(request.url))
    with running(tmp_path, tokens) as daemon:
        daemon.worker.call(lambda s: s.sift([*tickets(9), {"id": "x", "text": "private"}])).result()
        daemon.client.headers["Authorization"] = f"Bearer {READ}"
        main = visit(tab, daemon, "review")
        sign_in("wröng")
        expect(main).to_contain_text("does not know this token")
        expect(main).not_to_contain_text("private")
        sign_in(READ)
        expect(main).to_contain_text("you need the right to label")
        expect(main.get_by_role("button", name="billing")).to_be_disabled()

        main.get_by_role("link", name="Add a token").click()
        sign_in(LABEL)
        expect(main).to_contain_text("✓ label")
        visit(tab, daemon, "review")
        tab.reload()
        main.get_by_role("button", name="billing").click()
        expect(tab.get_by_role("link", name="Review")).to_have_text("Review")
        expect(main).to_contain_text("Nothing to review")
        tab.get_by_role("link", name="Tokens").click()
        tab.get_by_role("button", name="Sign out").click()
        tab.reload()
        expect(tab.locator("h1")).to_have_text("Sign in")
        assert standing_label(daemon, "x") == "billing"
    assert not [url for url in addresses if "a-token" in url or not url.startswith(daemon.url)]
