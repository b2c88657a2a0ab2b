"""Visits in a real daemon: stored before the reply, counted once, and there after a crash."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from click.testing import CliRunner

from metasift.cli.main import main
from metasift.links.navigator import Navigator
from metasift.links.stored import pseudonymous
from metasift.links.visit import Visit
from metasift.storage.store import Store
from tests.browser import AGENT
from tests.daemon.harness import running, spawned, wait_for
from tests.links.clicks import by_plan, records, walks

VISITS, SUGGEST, BROWSER = "/v1/links/visits", "/v1/links/suggest", "/v1/links/browser"
DATE = {"ts": "2024-08-01"}  # without an hour, so that the clock adds no context
QUESTION = {"page": "/", "plan": "p3", **DATE}
TOKEN, ORIGIN = "0123456789abcdef", "https://shop.example"


def send(daemon, visits):
    reply = daemon.client.post(VISITS, json=[record | DATE for record in records(visits)])
    assert reply.json() == [{"status": "stored"}] * len(visits)


def suggest(daemon, **more):
    return daemon.client.post(SUGGEST, json=QUESTION | more).json()["links"]


def query(daemon, sql):
    with Store.reader(daemon.state) as store:
        return store.execute(sql).fetchall()


def test_visits_teach_and_suggestions_store_nothing(tmp_path):
    with running(tmp_path) as daemon:
        assert suggest(daemon, candidates=["/a"]) == [{"page": "/a", "probability": 0}]
        send(daemon, walks(300, by_plan))
        assert [link["page"] for link in suggest(daemon)][0::5] == ["/plan/3"]
        offered = ["/plan/1", "https://shop.example/plan/3?from=menu"]
        assert [link["page"] for link in suggest(daemon, candidates=offered)] == offered[::-1]
        assert query(daemon, "SELECT count(*) FROM visits") == [(900,)]
        one = daemon.client.post(VISITS, json=QUESTION | {"session": "n", "candidates": offered})
        assert (one.json()["status"], one.json()["links"][0]["page"]) == ("stored", offered[1])
        report = daemon.client.get("/v1/links/report").json()
        assert report["visits"] == 901 and len(report["graphs"]) == len(report["sections"]) == 6
        assert (
            'metasift_links_visits_total{outcome="stored"} 901'
            in daemon.client.get("/metrics").text
        )
        printed = CliRunner().invoke(main, ["links", "report", "--state", str(daemon.state)]).stdout
        assert printed.startswith("901 visits in 301 sessions")


def test_one_id_is_one_visit(tmp_path):
    visit = {"id": 7, "session": "s", "page": "/"}
    with running(tmp_path) as daemon, ThreadPoolExecutor(10) as pool:
        replies = pool.map(lambda _: daemon.client.post(VISITS, json=visit).json(), range(20))
        assert sorted(reply["status"] for reply in replies) == ["duplicate"] * 19 + ["stored"]
        assert daemon.client.post(VISITS, json=visit | {"page": "/other"}).status_code == 409
        assert daemon.client.get("/v1/status").json()["parts"]["links"] == {"visits": 1, "pages": 1}


def test_a_bad_line_stops_no_other_and_nothing_private_is_stored(tmp_path):
    log = {"ip": "192.0.2.44", "url": "/a?mail=private", "status": 200}
    good = [log, log | {"url": "/a.css"}, {"session": "private-cookie", "page": "/b"}]
    body = "\n".join([*map(json.dumps, good), '{"ip": "192.0.2.44", "url": "/a?mail=private'])
    with running(tmp_path) as daemon:
        answers = list(map(json.loads, daemon.client.post(VISITS, content=body).text.splitlines()))
        assert [answer.get("status") for answer in answers] == ["stored", "asset", "stored", None]
        assert query(daemon, "SELECT origin FROM dead_letters") == [(f"visit:{VISITS}:4",)]
    stored = b"".join(file.read_bytes() for file in daemon.state.iterdir())
    assert b"192.0.2" not in stored and b"private" not in stored


def test_a_snapshot_and_the_visits_after_it_survive_a_kill(tmp_path):
    earlier, later = walks(150, by_plan), walks(100, by_plan, seed=1, prefix="t")
    with running(tmp_path) as daemon:
        send(daemon, earlier)
    with spawned(tmp_path) as daemon:
        send(daemon, later)
        daemon.process.kill()
    straight = Navigator()
    straight.learn(list(map(pseudonymous, earlier + later)))
    with running(tmp_path) as daemon:
        assert query(daemon, "SELECT seq FROM snapshots WHERE name = 'links'") == [(450,)]
        found = [tuple(link.values()) for link in suggest(daemon)]
    expected = straight.suggest(Visit("-", "/", {"plan": "p3"}))
    assert found == [(link.page, link.probability) for link in expected]


@pytest.mark.parametrize(
    ("limit", "left"), [({"links.stored_visits": 100}, 100), ({"retention.days": 1e-9}, 0)]
)
def test_expired_visits_go_but_what_they_taught_stays(tmp_path, limit, left):
    with running(tmp_path) as daemon:
        send(daemon, walks(200, by_plan))
        before = suggest(daemon)
    with running(tmp_path, limit) as daemon:
        wait_for(lambda: query(daemon, "SELECT count(*) FROM visits") == [(left,)], 30)
    with running(tmp_path) as daemon:
        assert suggest(daemon) == before


def test_a_damaged_snapshot_is_learned_again(tmp_path):
    with running(tmp_path) as daemon:
        send(daemon, walks(100, by_plan))
        before = suggest(daemon)
    with Store(daemon.state) as store:
        store.execute("UPDATE snapshots SET arrays = x'00' WHERE name = 'links'")
    with running(tmp_path) as daemon:
        assert suggest(daemon) == before


def test_a_refused_write_teaches_nothing(tmp_path):
    with running(tmp_path) as daemon:
        send(daemon, walks(50, by_plan))
        before = suggest(daemon)
        daemon.worker.call(lambda s: s.store.execute("PRAGMA max_page_count = 1")).result()
        assert daemon.client.post(VISITS, json=records(walks(3000, by_plan))).status_code == 507
        assert suggest(daemon) == before


def browse(daemon, origin=ORIGIN, **body):
    body = {"session": "0123456789abcdef", "page": "/"} | body
    return daemon.client.post(BROWSER, json=body, headers={"Origin": origin, "User-Agent": AGENT})


def test_every_link_to_a_page_comes_back_with_its_probability(tmp_path):
    with running(tmp_path) as daemon:
        send(daemon, [Visit("s", "/"), Visit("s", "/a")])
        offered = ["/b", "/a", "/a#reviews", "/a?from=menu"]
        found = [tuple(link.values()) for link in suggest(daemon, candidates=offered)]
        assert found == [*((name, 1) for name in offered[1:]), ("/b", 0)]


@pytest.mark.parametrize("step", [1, -1])
def test_a_path_is_found_whether_it_is_escaped_or_not(step, tmp_path):
    visited, asked = ["/café/a b", "/caf%C3%A9/a%20b"][::step]
    site = {"links.origins": [ORIGIN], "links.browser_pages": ["/", f"{asked}*"]}
    with running(tmp_path, site) as daemon:
        send(daemon, walks(50, lambda _: (["/", visited, "/next"], {})))
        assert suggest(daemon, candidates=["/next", asked])[0]["page"] == asked
        assert suggest(daemon, page=asked) == suggest(daemon, page=visited)
        assert browse(daemon, page=visited, candidates=[visited]).json() == {"pages": [visited]}


def test_the_browser_route_is_off_by_default(tmp_path):
    with running(tmp_path) as daemon:
        assert browse(daemon).status_code == 404
        assert daemon.client.get("/v1/links/script.js").status_code == 404


def test_a_browser_reaches_only_allowed_pages(tmp_path):
    site = {"links.origins": [ORIGIN], "links.browser_pages": ["/", "/shop/*"]}
    with running(
        tmp_path, site | {"http.token": TOKEN, "links.browser_fields": ["goal"]}
    ) as daemon:
        visits = records(walks(50, lambda rng: (["/", rng.choice(["/admin", "/shop/b"])], {})))
        daemon.client.post(VISITS, json=visits, headers={"Authorization": f"Bearer {TOKEN}"})

        context = {"goal": "/admin", "visitor": "someone"}
        reply = browse(
            daemon, candidates=["/admin", "/shop/a", "/shop/b"], context=context, hour=20
        )
        assert reply.json() == {"pages": ["/shop/b", "/shop/a"]}
        assert reply.headers["access-control-allow-origin"] == ORIGIN
        (fields,) = query(daemon, "SELECT fields FROM visits ORDER BY seq DESC")[0]
        assert json.loads(fields) == {
            "daytime": "evening",
            "device": "desktop",
            "referrer": "direct",
        }

        assert browse(daemon).json() == {"pages": []}
        assert browse(daemon, page="/admin").status_code == 403
        assert browse(daemon, origin="https://other.example").status_code == 403
        assert browse(daemon, candidates=["/" * 900] * 100).status_code == 413
        for path in VISITS, SUGGEST, "/v1/messages":
            assert daemon.client.post(path, json={}, headers={"Origin": ORIGIN}).status_code == 401
        assert daemon.client.get("/v1/links/report").status_code == 401


def test_a_page_that_only_browsers_report_is_not_suggested_unasked(tmp_path):
    def pages(**more):
        return [link["page"] for link in suggest(daemon, **more)]

    site = {"links.origins": [ORIGIN], "links.browser_pages": ["/", "/shop/*"]}
    with running(tmp_path, site) as daemon:
        send(daemon, [Visit("s", "/"), Visit("s", "/shop/real")])
        for page in ["/", "/shop/made-up"] * 5 + ["/shop/real"]:
            assert browse(daemon, page=page).status_code == 200
        assert pages() == ["/shop/real"]
        assert pages(candidates=["/shop/real", "/shop/made-up"])[0] == "/shop/made-up"
    for settings in {}, {"links.pages": 64}:  # from the snapshot, then from the stored visits
        with running(tmp_path, settings) as daemon:
            assert pages() == ["/shop/real"]
    with running(tmp_path) as daemon:
        send(daemon, [Visit("t", "/shop/made-up")])
        assert sorted(pages()) == ["/shop/made-up", "/shop/real"]
