"""The example site, in a real browser."""

import threading
import tomllib
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from tests.browser import browser, page  # noqa: F401
from tests.daemon.harness import running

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
