"""What the pages show of a daemon that has learned the demo's stream."""

import pytest
from playwright.sync_api import expect

from metasift.daemon.demo.desk import RULES
from tests.daemon.harness import feed_desk, running
from tests.dashboard.visiting import PAGES, card, decision_page, fits_the_screen, send, visit


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    folder = tmp_path_factory.mktemp("desk")
    (folder / "desk.rules").write_text(RULES)
    settings = {"rules": str(folder / "desk.rules"), "capacity": "urgent=50/1h", "retrain": False}
    with running(folder, settings | {"model.context": ["tenant"]}) as started:
        feed_desk(started, 4000)
        started.client.post("/v1/messages", content="{broken")
        trips = [["/", "/help", "/returns"], ["/", "/sale", "/", "/shoes"]] * 20
        visits = [
            {"session": number, "page": page, "plan": "pro" if number % 2 else "free"}
            for number, trip in enumerate(trips)
            for page in trip
        ]
        started.client.post("/v1/links/visits", json=visits).raise_for_status()
        yield started


def test_the_overview_shows_the_status_and_draws_its_charts(tab, daemon):
    status = daemon.client.get("/v1/status").json()
    main = visit(tab, daemon)
    expect(card(tab, "Decisions").locator("strong")).to_have_text(f"{status['decisions']:,}")
    expect(card(tab, "Right")).to_contain_text(f"{1 - status['efficiency']['error']:.1%}")
    expect(card(tab, "Routes")).to_contain_text("of 50 per hour")
    expect(card(tab, "Needs you").get_by_role("link")).to_have_count(3)
    expect(card(tab, "Efficiency")).to_contain_text(f"Regime {status['regime']['number']}")
    expect(main.locator("canvas")).to_have_count(4)

    link = card(tab, "Contexts").get_by_role("link", name="tenant = bank")
    link.focus()
    send(daemon, {"text": "one more"})
    expect(card(tab, "Decisions")).to_contain_text(f"{status['decisions'] + 1:,}")
    expect(link).to_be_focused()
    tab.keyboard.press("Enter")
    expect(main.locator(".row", has_text="tenant bank")).to_have_count(40)


def test_search_filters_and_pages(tab, daemon):
    rows = visit(tab, daemon, "decisions").locator(".row")
    tab.get_by_label("Route").select_option("billing")
    tab.get_by_label("Words or id").fill("REFUND")
    tab.keyboard.press("Enter")
    expect(rows.filter(has_text="refund").filter(has_text="billing")).to_have_count(40)
    tab.get_by_role("button", name="Show older").click()
    expect(rows.filter(has_text="refund")).to_have_count(80)
    assert len({row.get_attribute("href") for row in rows.get_by_role("link").all()}) == 80
    expect(visit(tab, daemon, "decisions?q=zeppelin")).to_contain_text("No decision matches")


def test_highlights_stay_on_their_words_after_emoji_and_accents(tab, daemon):
    text = "😡😡 cafe\u0301 𝒳 I would like a refund for my invoice"
    send(daemon, {"id": "emoji", "text": text, "tenant": "bank"})
    why = daemon.client.get("/v1/decisions/emoji").json()
    main = visit(tab, daemon, decision_page("emoji"))
    expect(main.locator(".message .text")).to_have_text(text.replace("e\u0301", "é"))
    marked = set(main.locator(".message mark.for").all_inner_texts())
    assert marked & {"refund", "invoice"}
    assert marked <= set(text.replace("e\u0301", "é").split()) | {"😡"}
    expect(card(tab, "Decision")).to_contain_text("tenant = bank")
    expect(card(tab, "Each source's share")).to_contain_text("relevance")
    expect(card(tab, "Rules that fired")).to_contain_text(why["rules"][0]["rule"])
    expect(card(tab, "Nearest precedents")).to_contain_text(why["precedents"][0]["text"])


def test_the_model_is_drawn_and_can_be_looked_after(tab, daemon):
    visit(tab, daemon, "model")
    for name in "Regime 1", "tenant", "relevance", "billing":
        expect(card(tab, "The metanetwork")).to_contain_text(name)
    expect(card(tab, "Relevance by context")).to_contain_text("tenant = bank")
    right = daemon.client.get("/v1/quality").json()["confusion"]["billing"]["billing"]
    row = card(tab, "Confusion").locator("tbody tr", has_text="billing")
    expect(row.locator(".right")).to_have_text(f"{right:,}")
    expect(card(tab, "Calibration").locator("canvas")).to_be_visible()
    rules = daemon.client.get("/v1/rules").json()["items"]
    expect(card(tab, "Rules").locator("tbody tr")).to_have_count(len(rules))

    tab.get_by_label("Name of regime 1").fill("calm")
    tab.keyboard.press("Enter")
    expect(tab.locator("#notice")).to_contain_text("now called calm")
    tab.get_by_role("button", name="Retrain now").click()
    expect(card(tab, "Retrainings")).to_contain_text("an operator asked")
    expect(card(tab, "The metanetwork")).to_contain_text("calm (1)")


def test_links_are_advised_by_context(tab, daemon):
    main = visit(tab, daemon, "links")
    expect(main.locator("svg")).to_contain_text("/returns")
    expect(card(tab, "Shortcuts to add")).to_contain_text("/returns")
    expect(card(tab, "Links to demote")).to_contain_text("/sale")
    tab.get_by_label("Context").select_option(label="plan: free (40 clicks)")
    expect(main.locator("svg")).not_to_contain_text("/sale")
    expect(card(tab, "Links to demote")).to_contain_text("None")


def test_every_page_fits_a_phone_and_follows_the_theme(tab, daemon):
    def background():
        return tab.evaluate("getComputedStyle(document.body).backgroundColor")

    tab.set_viewport_size({"width": 360, "height": 740})
    for address in *PAGES, decision_page("ticket-900"):
        visit(tab, daemon, address)
        assert fits_the_screen(tab), address
    light = background()
    tab.emulate_media(color_scheme="dark")
    assert background() != light
