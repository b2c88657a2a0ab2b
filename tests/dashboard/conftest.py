import pytest
from playwright.sync_api import expect

from tests.browser import browser, page  # noqa: F401
from tests.daemon.harness import running

expect.set_options(timeout=60_000)


@pytest.fixture
def daemon(tmp_path):
    with running(tmp_path) as started:
        yield started


@pytest.fixture
def tab(page):  # noqa: F811
    """A tab whose scripts must neither throw nor run into the content security policy."""

    def note(message):
        if "Content Security Policy" in message.text or "Trusted" in message.text:
            page.errors.append(message.text)

    page.on("console", note)
    page.set_default_timeout(60_000)
    yield page
    assert page.errors == []
