import json

import pytest
from playwright.sync_api import expect

from tests.commands import as_lines, metasift
from tests.dashboard.visiting import card
from tests.streams import tickets


@pytest.fixture
def labelled(tmp_path):
    path = tmp_path / "tickets.jsonl"
    path.write_text(as_lines(tickets(400, noise=0.1)))
    return path


def test_the_report_is_one_file_with_the_figures_and_charts(tab, labelled, tmp_path):
    html = tmp_path / "report.html"
    report = json.loads(metasift("evaluate", labelled, "--json", "--html", html).stdout)
    fetched = []
    tab.on("request", lambda request: fetched.append(request.url))
    tab.goto(html.as_uri())
    expect(tab.locator("h1")).to_have_text("Evaluation of tickets.jsonl")
    shown = card(tab, "Error").locator("strong").inner_text()
    assert float(shown.rstrip("%")) == pytest.approx(100 * report["error"], abs=0.051)
    expect(tab.locator("canvas")).to_have_count(2)
    right = card(tab, "Confusion").locator(".right").all_inner_texts()
    assert sum(map(int, right)) == round(400 * (1 - report["error"]))
    assert fetched == [html.as_uri()]
    assert tickets(1, noise=0.1)[0]["text"] not in html.read_text()


def test_with_many_classes_the_commonest_mistakes_are_listed(tab, tmp_path):
    records = [{"text": f"word{n % 20}", "label": f"class {n % 20}"} for n in range(100)]
    metasift("evaluate", "-", "--html", tmp_path / "report.html", input=as_lines(records))
    tab.goto((tmp_path / "report.html").as_uri())
    expect(card(tab, "Confusion")).to_contain_text("Mistaken for")
    expect(card(tab, "Classes").locator("tbody tr")).to_have_count(20)


def test_the_report_overwrites_no_data(labelled, tmp_path):
    other = tmp_path / "more.jsonl"
    other.write_text(before := labelled.read_text())
    for target, cause in (labelled, "the input"), (other, "not a page"), ("no/a.html", "no folder"):
        assert cause in metasift("evaluate", labelled, "--html", tmp_path / target, code=1).stderr
    assert labelled.read_text() == other.read_text() == before
