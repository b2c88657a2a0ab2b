import json
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pytest

from tests.daemon.harness import held, running, wait_for

EXAMPLES = [
    {"text": "refund my invoice", "label": "billing"},
    {"text": "the server is down", "label": "outage"},
] * 5


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with running(tmp_path_factory.mktemp("intake")) as daemon:
        daemon.client.post("/v1/feedback", json=EXAMPLES).raise_for_status()
        yield daemon.client


def lines(response):
    return [json.loads(line) for line in response.text.splitlines()]


def test_an_object_is_answered_with_an_object(client):
    decision = client.post("/v1/messages", json={"id": 7, "text": "server down again"}).json()
    assert (decision["id"], decision["label"], decision["route"]) == ("7", "outage", "outage")
    assert 0.5 < decision["confidence"] < 1


def test_an_array_is_answered_with_an_array(client):
    assert client.post("/v1/messages", json=[]).json() == []
    answers = client.post("/v1/messages", json=[{"text": "refund"}, {"text": "server"}]).json()
    assert [answer["label"] for answer in answers] == ["billing", "outage"]


@pytest.mark.parametrize("kind", ["application/x-ndjson", "application/json", "text/plain"])
def test_lines_are_answered_with_lines(client, kind):
    body = b'\xef\xbb\xbf{"text": "refund"}\r\n\r\n{"text": "server", "load": NaN}\r\n'
    response = client.post("/v1/messages", content=body, headers={"content-type": kind})
    assert response.headers["content-type"] == "application/x-ndjson"
    assert [answer["label"] for answer in lines(response)] == ["billing", "outage"]


def test_an_object_may_span_lines_and_an_array_may_hold_nan(client):
    body = b'{"text": "refund", "more":\n{"a": 1}\n}'
    assert client.post("/v1/messages", content=body).json()["label"] == "billing"
    body = b'[{"text": "refund", "load": NaN}]'
    assert client.post("/v1/messages", content=body).json()[0]["label"] == "billing"


def test_a_bad_line_becomes_a_dead_letter_and_the_rest_go_on(client):
    response = client.post("/v1/messages", content=b'{"text": "refund"}\n\xff\xfe\n{"text": "b"}')
    assert (response.status_code, response.headers["metasift-rejected"]) == (200, "1")
    assert ["error" in answer for answer in lines(response)] == [False, True, False]
    letter = client.get("/v1/dead-letters").json()["items"][0]
    assert (letter["origin"], letter["raw"]) == ("/v1/messages:2", r"\xff\xfe")
    assert "UTF-8" in letter["reason"]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"", "empty"),
        (b'{\n "text": "a",\n}', "not JSON"),
        (b'[{"text": "a"},', "not a JSON array"),
        (b"12", "must be an object"),
        (b"[" * 100_000, "not a JSON array"),
        (b'{"text": "a"}{"text": "b"}', "--data-binary"),
    ],
    ids=range(6),
)
def test_an_unusable_body_is_refused_with_its_cause(client, body, cause):
    response = client.post("/v1/messages", content=body)
    assert response.status_code == 400
    assert cause in response.json()["error"]


def test_an_offer_to_upgrade_is_declined_and_the_body_is_kept(client):
    headers = {"connection": "Upgrade, HTTP2-Settings", "upgrade": "h2c", "http2-settings": ""}
    for _ in range(2):
        response = client.post("/v1/messages", json={"text": "refund"}, headers=headers)
        assert response.json()["label"] == "billing"


def test_a_sender_cannot_train(client):
    before = client.get("/v1/status").json()
    client.post("/v1/messages", json={"id": "s1", "text": "hello", "label": "forged"})
    client.post("/v1/messages", json=[{"id": "s1", "label": "forged"}])
    after = client.get("/v1/status").json()
    assert "forged" not in after["classes"]
    assert after["label_changes"] == before["label_changes"]


def test_feedback_waits_teaches_corrects_and_retracts(client):
    def give(label):
        return client.post("/v1/feedback", json={"id": "f1", "label": label}).json()["status"]

    assert give("outage") == "waiting"
    client.post("/v1/messages", json={"id": "f1", "text": "quarterly audit"})
    assert [give("outage"), give("billing")] == ["unchanged", "corrected"]
    assert (
        client.post("/v1/messages", json={"text": "quarterly audit"}).json()["label"] == "billing"
    )
    assert give(None) == "retracted"


def test_feedback_without_a_label_is_refused(client):
    response = client.post("/v1/feedback", json={"id": "f2", "text": "no label"})
    assert response.status_code == 400
    assert "no 'label'" in response.json()["error"]


def test_a_known_id_with_other_content_is_a_conflict(client):
    client.post("/v1/messages", json={"id": "c1", "text": "refund"})
    response = client.post("/v1/messages", json={"id": "c1", "text": "something else"})
    assert (response.status_code, response.json()["id"]) == (409, "c1")


@pytest.mark.parametrize("id_", ["a/b/c", "/x/", "50% off?#", "два\nряда", "%2F", "<m@x.example>"])
def test_an_id_may_hold_any_character(client, id_):
    decision = client.post("/v1/messages", json={"id": id_, "text": "refund"}).json()
    for path in quote(id_), quote(id_, safe=""):
        explained = client.get(f"/v1/decisions/{path}").json()
        assert explained.items() >= decision.items()
        assert explained["message"]["text"] == "refund"


def test_an_id_that_no_path_can_hold_is_reached_by_query(client):
    client.post("/v1/messages", json={"id": "..", "text": "refund"})
    assert client.get("/v1/explanation", params={"id": ".."}).json()["id"] == ".."


def test_unknown_ids_paths_and_methods(client):
    assert "nobody" in client.get("/v1/decisions/nobody").json()["error"]
    assert client.get("/v2/nothing").status_code == 404
    response = client.get("/v1/messages")
    assert (response.status_code, response.headers["allow"]) == (405, "POST")
    assert client.head("/healthz").status_code == 200


def test_a_repeated_alertmanager_notification_gets_the_same_decisions(client):
    firing = {
        "status": "firing",
        "labels": {"alertname": "NodeDown", "severity": "page", "label": "forged"},
        "annotations": {"runbook": "restart it", "summary": "the server is down"},
        "startsAt": "2026-03-01T10:00:00.123456789Z",
        "endsAt": "0001-01-01T00:00:00Z",
        "fingerprint": "c6eadffa33fcdf37",
    }
    notification = {"version": "4", "alerts": [firing, firing | {"status": "resolved"}]}
    first = client.post("/v1/alertmanager", json=notification).json()
    assert client.post("/v1/alertmanager", json=notification).json() == first
    assert first[0]["label"] == "outage"
    assert first[0]["id"] != first[1]["id"]
    explained = client.get(f"/v1/decisions/{first[0]['id']}").json()
    assert explained["true_label"] is None
    assert explained["message"]["text"] == "NodeDown\nthe server is down\nrestart it"
    assert explained["message"]["attributes"]["labels.severity"] == "page"
    assert explained["message"]["ts"] == pytest.approx(1772359200.123, abs=0.001)


def test_twenty_posts_of_one_id_share_a_commit_and_a_decision(daemon):
    message = {"id": "once", "text": "hello"}
    with ThreadPoolExecutor(20) as pool, held(daemon.worker):
        posts = [pool.submit(daemon.client.post, "/v1/messages", json=message) for _ in range(20)]
        wait_for(lambda: daemon.worker.queued == 20)
    assert len({post.result().raise_for_status().text for post in posts}) == 1
    assert daemon.worker.batches < 5  # a periodic call may have come between them
    assert daemon.client.get("/v1/status").json()["decisions"] == 1
