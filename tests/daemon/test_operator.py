import pytest

from metasift.daemon.demo.desk import RULES
from tests.daemon.harness import feed_desk, running, wait_for


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    folder = tmp_path_factory.mktemp("desk")
    (folder / "rules").write_text(RULES)
    with running(folder, {"rules": folder / "rules", "capacity": "spam=20/1h"}) as daemon:
        feed_desk(daemon, 1200)
        yield daemon.client


def items(client, path, **params):
    return client.get(path, params=params).raise_for_status().json()["items"]


def test_a_label_takes_a_message_off_the_review_queue_and_undo_puts_it_back(client):
    first = items(client, "/v1/review")[0]
    assert (first["review"], first["truth"]) == (True, None)
    client.post("/v1/feedback", json={"id": first["id"], "label": "billing"})
    assert items(client, "/v1/review")[0]["id"] != first["id"]
    client.post("/v1/feedback", json={"id": first["id"], "label": None})
    assert items(client, "/v1/review")[0] == first


def test_deferred_messages_are_released_once(client):
    waiting = items(client, "/v1/deferred", limit=500)
    order = {"ids": [waiting[0]["id"]]}
    (released,) = client.post("/v1/deferred/release", json=order).json()["released"]
    assert (released["id"], released["route"]) == (waiting[0]["id"], "spam")
    assert items(client, "/v1/deferred", limit=500) == waiting[1:]
    assert items(client, "/v1/decisions", id=released["id"])[0]["released"]
    assert client.post("/v1/deferred/release", json=order).json() == {"released": []}
    assert client.post("/v1/deferred/release", json={"ids": ["nobody"]}).status_code == 404


def dead_letter(client, body):
    assert client.post("/v1/messages", content=body).status_code == 400
    return f"/v1/dead-letters/{items(client, '/v1/dead-letters')[0]['number']}"


def test_a_dead_letter_stays_until_it_is_mended(client):
    path = dead_letter(client, b'{"id": "torn", "text": "inv')
    assert client.post(f"{path}/replay").status_code == 400
    assert client.get(path).content == b'{"id": "torn", "text": "inv'
    mended = {"record": '{"id": "torn", "text": "invoice", "label": "forged"}', "learn": False}
    assert client.post(f"{path}/replay", json=mended).json()["label"] == "billing"
    assert client.get(path).status_code == 404
    assert client.get("/v1/decisions/torn").json()["true_label"] is None


def test_replayed_feedback_is_learned_only_when_asked(client):
    client.post("/v1/messages", json={"id": "plain", "text": "hello"})
    path = dead_letter(client, b"{")
    order = {"record": '{"id": "plain", "label": "account"}'}
    assert "learn" in client.post(f"{path}/replay", json=order).json()["error"]
    assert client.post(f"{path}/replay", json=order | {"learn": True}).json()["status"] == "learned"


def test_dead_letters_are_paged_and_discarded(client):
    older, newer = dead_letter(client, b"older"), dead_letter(client, b"newer")
    page = client.get("/v1/dead-letters?limit=1").json()
    assert items(client, "/v1/dead-letters", before=page["next"])[0]["raw"] == "older"
    assert [client.delete(path).status_code for path in (older, newer, newer)] == [200, 200, 404]


def test_a_regime_can_be_named(client):
    number = client.get("/v1/status").json()["regime"]["number"]
    client.put(f"/v1/regimes/{number}", json={"name": "calm"}).raise_for_status()
    assert {each["number"]: each["name"] for each in items(client, "/v1/regimes")}[number] == "calm"
    assert client.get("/v1/decisions/ticket-1200").json()["regime"]["name"] == "calm"
    assert client.put("/v1/regimes/999", json={"name": "x"}).status_code == 404


def test_the_wrong_rule_has_the_least_trust(client):
    rules = items(client, "/v1/rules")
    assert len(rules) == 4
    assert "priority" in min(rules, key=lambda rule: rule["trust"])["rule"]


def test_a_retraining_runs_while_decisions_go_on(client):
    assert "no retraining" in client.post("/v1/retrainings/rollback").json()["error"]
    assert client.post("/v1/retrainings").json()["result"] == "pending"
    assert client.post("/v1/messages", json={"text": "invoice"}).json()["label"] == "billing"
    wait_for(lambda: items(client, "/v1/retrainings")[0]["result"] != "pending")
    finished = items(client, "/v1/retrainings")[0]
    assert finished["result"] in ("adopted", "discarded")
    assert finished["candidate_loss"] > 0


def test_a_forgotten_message_leaves_the_disk(daemon):
    example = {"id": "a/1", "text": "my secret is swordfish", "label": "x"}
    daemon.client.post("/v1/feedback", json=example)
    assert daemon.client.delete("/v1/decisions/a/1").json() == {"forgotten": "a/1"}
    assert daemon.client.delete("/v1/decisions/a/1").status_code == 404
    assert not any(b"swordfish" in file.read_bytes() for file in daemon.state.iterdir())


def test_a_mistyped_filter_is_named(client):
    response = client.get("/v1/decisions?rout=spam")
    assert response.status_code == 400
    assert "rout" in response.json()["error"]
