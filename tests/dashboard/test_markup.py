"""Markup in a message, label, attribute, id or page stays text, on every page and in the report."""

from playwright.sync_api import expect

from tests.commands import as_lines, metasift
from tests.daemon.harness import running
from tests.dashboard.visiting import PAGES, card, decision_page, fits_the_screen, send, teach, visit

MARKUP = "</script></textarea></svg>\"'><img/class=planted/src=x/onerror=ran=1>"
LABELS = (MARKUP, "__proto__", "constructor", "W" * 150)


def examples():
    return [
        {"text": f"{MARKUP} kind{n % 4}", MARKUP: f"{MARKUP}{n % 2}", "label": LABELS[n % 4]}
        for n in range(120)
    ]


def assert_inert(tab):
    expect(tab.locator("main")).to_contain_text(MARKUP)
    assert tab.locator("main img, main script").count() == 0
    assert tab.evaluate("globalThis.ran") is None


def test_every_page_shows_markup_as_text(tab, tmp_path):
    settings = {"review_budget": 1, "capacity": "constructor=1/1h", "model.context": [MARKUP]}
    tab.set_viewport_size({"width": 360, "height": 740})
    with running(tmp_path, settings) as daemon:
        teach(daemon, examples())
        send(daemon, {"id": MARKUP, "text": f"{MARKUP} kind0", MARKUP: MARKUP, "n": 2**62 + 1})
        daemon.client.post("/v1/messages", content=MARKUP)
        daemon.client.put("/v1/regimes/1", json={"name": MARKUP}).raise_for_status()
        visits = [{"session": "s", "page": page} for page in ("/", f"/{MARKUP}") * 5]
        daemon.client.post("/v1/links/visits", json=visits).raise_for_status()
        for address in *PAGES, decision_page(MARKUP):
            visit(tab, daemon, address)
            assert_inert(tab)
            assert fits_the_screen(tab), address
        expect(card(tab, "Message")).to_contain_text(str(2**62 + 1))


def test_the_report_shows_markup_as_text(tab, tmp_path):
    metasift("evaluate", "-", "--html", tmp_path / "report.html", input=as_lines(examples()))
    tab.goto((tmp_path / "report.html").as_uri())
    assert_inert(tab)
    expect(card(tab, "Confusion").locator("tbody tr")).to_have_count(len(LABELS))
    expect(card(tab, "Confusion")).not_to_contain_text("NaN")
