"""Steps that the browser tests share."""

from urllib.parse import quote

from playwright.sync_api import expect

PAGES = ("", "review", "decisions", "model", "deferred", "dead-letters", "links")


def visit(tab, daemon, address=""):
    """Open a page, wait until it has its data, and return its main part."""
    tab.evaluate("document.querySelector('.page')?.setAttribute('aria-busy', 'left')")
    if tab.url == (url := f"{daemon.url}/#/{address}"):
        tab.reload()
    else:
        tab.goto(url)
    tab.wait_for_selector(".page:not([aria-busy])")
    expect(tab.locator("h1")).not_to_contain_text("could not be shown")
    return tab.locator("main")


def decision_page(id_):
    return f"decision?id={quote(id_, safe='')}"


def card(tab, title):
    return tab.locator(".card", has=tab.get_by_role("heading", name=title, exact=True))


def send(daemon, record):
    return daemon.client.post("/v1/messages", json=record).raise_for_status().json()


def teach(daemon, records):
    daemon.client.post("/v1/feedback", json=records).raise_for_status()


def standing_label(daemon, id_):
    return daemon.client.get("/v1/explanation", params={"id": id_}).json()["true_label"]


def fits_the_screen(tab):
    return tab.evaluate("document.documentElement.scrollWidth <= innerWidth")
