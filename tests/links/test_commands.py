"""The commands, and the advice in the report."""

import json
import runpy
from pathlib import Path
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner

from metasift.cli.main import main
from metasift.links.advice import traffic as traffic_module
from metasift.links.advice.drawing import draw
from metasift.links.advice.report import Change, report_on
from metasift.links.advice.traffic import Traffic
from metasift.links.visit import Visit
from tests.links.clicks import by_plan, records, walks

EXAMPLE = Path(__file__).parents[2] / "examples/profiles.py"


def links(*arguments, **options):
    result = CliRunner().invoke(main, ["links", *map(str, arguments)], **options)
    assert result.exit_code == 0, (result.output, result.exception)
    return result.stdout


def lines(visits):
    return "".join(json.dumps(record) + "\n" for record in records(visits))


def sessions(count, path, **fields):
    return walks(count, lambda _: (path.split(), fields), prefix=f"{path}{fields}")


def report(visits, **options):
    traffic = Traffic(100)
    traffic.add(visits)
    return report_on(traffic, **options)


def test_follow_answers_each_line_knowing_no_later_one():
    visits = walks(200, by_plan)
    whole = links("follow", input=lines(visits)).splitlines()
    assert links("follow", input=lines(visits[:250])).splitlines() == whole[:250]
    answers = list(map(json.loads, whole))
    assert [(a["session"], a["page"]) for a in answers] == [(v.session, v.page) for v in visits]
    assert all(len(set(answer["suggest"])) == 5 for answer in answers[20:])
    assert list(answers[0]) == ["session", "page", "suggest"]


def test_evaluate_compares_three_methods():
    text = lines(walks(500, by_plan))
    ours, markov, popularity = json.loads(links("evaluate", "--json", input=text))["scores"]
    assert ours["reciprocal_rank"] > markov["reciprocal_rank"] > popularity["reciprocal_rank"]
    assert "first-order Markov" in links("evaluate", input=text)
    refused = CliRunner().invoke(main, ["links", "evaluate"], input=lines([Visit("1", "/")]))
    assert refused.exit_code == 1 and "no click to score" in refused.stderr


def test_advice_counts_the_clicks_saved():
    visits = [
        *sessions(10, "/ /shop /garden /rakes"),
        *sessions(4, "/ /help /contact"),
        *sessions(1, "/ /contact"),
        *sessions(6, "/ /offers / /help"),
    ]
    (section,) = report(visits).sections
    assert section.shortcuts == [
        Change("/", "/rakes", clicks_saved=20, times=10, direct_clicks=0),
        Change("/shop", "/rakes", clicks_saved=10, times=10, direct_clicks=0),
    ]
    assert section.promote == [Change("/", "/contact", clicks_saved=4, times=4, direct_clicks=1)]
    assert section.demote == [Change("/", "/offers", clicks_saved=12, times=6, direct_clicks=6)]
    (section,) = report(visits, known_links={("/", "/rakes")}).sections
    assert [change.target for change in section.promote] == ["/rakes"]


def test_a_page_that_visitors_stay_on_is_no_detour():
    times = {"/": 0, "/article": 5, "/next": 200}
    visits = [Visit(str(n), page, {}, ts) for n in range(5) for page, ts in times.items()]
    assert report(visits).sections[0].shortcuts == []


def test_contexts_get_sections_but_fields_of_the_page_do_not():
    visits = sessions(40, "/ /a /app", device="phone") + sessions(50, "/ /b", device="desktop")
    for visit in visits:
        visit.fields["title"] = visit.page.upper()
    everyone, phone, desktop = report(visits).sections
    assert (everyone.field, phone.value, desktop.value) == (None, "phone", "desktop")
    assert (phone.shortcuts[0].target, desktop.shortcuts) == ("/app", [])


def test_the_counts_are_bounded_and_keep_what_is_frequent(monkeypatch):
    monkeypatch.setattr(traffic_module, "MOST_ENTRIES", 1000)
    traffic = Traffic(50)
    traffic.add(sessions(20, "/ /a /b"))
    traffic.add(Visit(str(n // 4), f"/{n}") for n in range(29_940))
    assert sum(map(len, traffic.everyone.counters())) <= 1000
    assert report_on(traffic).sections[0].shortcuts == [Change("/", "/b", 20, 20, 0)]


def test_pages_stay_text_in_the_terminal_the_page_and_the_graph(tmp_path):
    visits = sessions(5, '/ /<script>"&\x1b[31m /end')
    (source := tmp_path / "visits.jsonl").write_text(lines(visits))
    (known := tmp_path / "links.csv").write_text("source,target\n/,/end\n")
    printed = links("report", source, "--html", tmp_path / "r.html", "--links", known, color=True)
    assert "Links to promote" in printed and "\x1b[31m" not in printed
    html = (tmp_path / "r.html").read_text()
    assert "<svg" in html and "&lt;script&gt;" in html and "<script" not in html
    labels = "".join(ElementTree.fromstring(draw(report(visits).sections[0])).itertext())
    assert '/<script>"&' in labels


def test_a_raw_public_log_becomes_a_report(shared_data):
    found = json.loads(links("report", shared_data / "clicks/nasa_19950801.log.gz", "--json"))
    assert found["visits"] + sum(found["left_out"].values()) == 30_969
    assert found["sections"][0]["shortcuts"]


def test_the_profile_command_ranks_for_a_situation(tmp_path):
    runpy.run_path(EXAMPLE)["synthetic_ratings"](12).to_csv(
        table := tmp_path / "r.csv", index=False
    )
    common = "profile", table, "u1", "--context", "company", "--json", "--top", "3"
    found = json.loads(links(*common, "--given", "company=family", "--out", tmp_path / "u1.json"))
    assert set(found["items"]) == {"cartoon", "drama", "romance"}
    assert [int(user[1:]) % 2 for user in found["similar"]] == [1, 1, 1]
    query = ["net", "query", str(tmp_path / "u1.json"), "--target", "liked", "--json"]
    result = CliRunner().invoke(
        main, [*query, "--given", "company=family", "--given", "item=drama"]
    )
    assert json.loads(result.stdout)["yes"] == pytest.approx(found["items"]["drama"], abs=1e-4)


def test_users_and_items_are_names_though_they_look_like_numbers(tmp_path):
    rows = [f"{user},1.1,5\n{user},1.10,1\n" for user in [*range(25), "guest"]]
    (table := tmp_path / "r.csv").write_text("user,item,rating\n" + "".join(rows))
    assert list(json.loads(links("profile", table, "guest", "--json"))["items"]) == ["1.1", "1.10"]


def test_a_known_link_need_not_be_escaped_as_the_log_has_it(tmp_path):
    (table := tmp_path / "links.csv").write_text("source,target\n/,/café\n", encoding="utf-8")
    visits = lines(walks(9, lambda _: (["/", "/menu", "/caf%C3%A9"], {})))
    found = json.loads(links("report", "-", "--links", table, "--json", input=visits))["sections"][
        0
    ]
    assert (len(found["promote"]), found["shortcuts"]) == (1, [])


def test_ratings_are_found_under_headings_in_any_case(tmp_path):
    def newcomer(header, *flags):
        rows = "007,a,5,Young\n007,b,1,Young\n7,a,1,old\n7,b,5,old\n" * 5
        (table := tmp_path / "r.csv").write_text(f"{header}\n{rows}")
        return json.loads(links("profile", table, "--trait", "age", *flags, "--json"))

    young = newcomer("user,item,rating,age", "--given", "age=Young")
    assert young["items"]["a"] > 0.5 > young["items"]["b"]
    assert newcomer("User,ITEM,Rating,Age", "--given", "age=young") == young
