"""The example site, in a real browser."""

import shutil
import threading
import tomllib
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from tests.browser import AGENT, QUIET, browser, page  # noqa: F401
from tests.daemon.harness import running, wait_for

SITE = Path(__file__).parents[2] / "examples/site"


@pytest.fixture
def site(tmp_path):
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        origin = f"http://127.0.0.1:{server.server_port}"
        links = tomllib.loads((SITE / "metasift.toml").read_text())["links"] | {"origins": [origin]}
        settings = {f"links.{name}": value for name, value in links.items()}
        with running(tmp_path, settings) as daemon:
            for file in SITE.glob("*.html"):
                text = file.read_text().replace("http://127.0.0.1:8470", daemon.url)
                (tmp_path / file.name).write_text(text)
            threading.Thread(target=server.serve_forever, daemon=True).start()
            yield origin, daemon
            server.shutdown()


def test_the_menu_comes_to_lead_with_what_visitors_click(page, site):  # noqa: F811
    origin, daemon = site

    def menu(title):
        page.wait_for_selector(f"h1:text-is('{title}') + [data-metasift=ordered]")
        return page.locator("ul a").all_inner_texts()

    page.goto(origin)
    assert menu("Garden shop") == ["Seeds", "Tools", "Delivery", "Returns"]
    for _ in range(3):
        page.click("text=Returns")
        menu("Returns")
        page.click("text=Home")
        order = menu("Garden shop")
    assert order == ["Returns", "Seeds", "Tools", "Delivery"]
    report = daemon.client.get("/v1/links/report").json()
    assert (report["visits"], report["sessions"], page.errors) == (7, 1, [])

    reach = "url => fetch(url).then(reply => reply.text(), () => 'refused')"
    assert page.evaluate(reach, f"{daemon.url}/v1/links/report") == "refused"


def write_menu(folder, daemon, links, plan="guest"):
    script = f'<script src="{daemon.url}/v1/links/script.js" data-plan="{plan}" defer></script>'
    menu = " | ".join(f'<a href="{address}">{text}</a>' for text, address in links)
    (folder / "menu.html").write_text(f"<nav data-metasift>{menu}</nav>{script}")


@pytest.mark.parametrize("more", [0, 400])
def test_text_stays_between_the_links_however_long_and_many(page, site, tmp_path, more):  # noqa: F811
    origin, daemon = site
    links = [("A", "a.html?q=" + "x" * 1200), ("B", "b.html"), ("C", "c.html")]
    links += [("D", f"{number}.html?q=" + "x" * 200) for number in range(more)]
    write_menu(tmp_path, daemon, links, plan="p" * 300)
    daemon.client.post(
        "/v1/links/visits", json=[{"session": 1, "page": p} for p in ("/menu.html", "/c.html")]
    )
    page.goto(f"{origin}/menu.html")
    assert page.inner_text("[data-metasift=ordered]") == "C | A | B" + " | D" * more


def test_the_back_button_makes_a_visit(browser, site):  # noqa: F811
    origin, daemon = site

    def arcs():
        links = daemon.client.get("/v1/links/report").json()["sections"][0]["links"]
        return {(link["source"], link["target"]) for link in links}

    # People's browsers keep a page alive for the back button, unlike Playwright's.
    with browser.browser_type.launch(
        executable_path=shutil.which("chromium"),
        args=QUIET,
        ignore_default_args=["--disable-back-forward-cache"],
    ) as usual:
        tab = usual.new_page(user_agent=AGENT)
        tab.goto(origin)
        tab.wait_for_selector("[data-metasift=ordered]")
        tab.click("text=Returns")
        tab.wait_for_selector("h1:text-is('Returns') + [data-metasift=ordered]")
        tab.evaluate("history.back()")
        wait_for(lambda: arcs() == {("/", "/returns.html"), ("/returns.html", "/")})
