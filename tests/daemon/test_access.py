import pytest

from metasift.config.load import load_settings
from metasift.daemon.access import Gate
from metasift.errors import SettingsError
from tests.daemon.harness import running

RIGHTS = ("send", "label", "read", "operate")
TOKENS = {right: f"test-token-that-may-{right}" for right in RIGHTS}


def bearer(token):
    return {"authorization": f"Bearer {token}"}


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    settings = {f"http.{right}_token": token for right, token in TOKENS.items()}
    settings["http.token"] = "test-token-for-everything"
    with running(tmp_path_factory.mktemp("guarded"), settings) as daemon:
        yield daemon.client


@pytest.fixture(scope="module")
def tokenless(tmp_path_factory):
    with running(tmp_path_factory.mktemp("tokenless")) as daemon:
        yield daemon


def test_each_operation_takes_its_own_right_and_no_other(guarded):
    needs = {}
    for path, operations in guarded.get("/openapi.json").json()["paths"].items():
        for method, operation in operations.items():
            needs[method, path] = right = (operation["security"] or [{"token": [None]}])[0][
                "token"
            ][0]

            def status(headers, method=method, path=path):
                return guarded.request(method, path, headers=headers).status_code

            if right:
                assert status({}) == status(bearer("not-one-of-the-tokens")) == 401
                assert status(bearer("test-token-for-everything")) not in (401, 403)
                for held, token in TOKENS.items():
                    assert (status(bearer(token)) == 403) == (held != right), (path, held)
    assert needs["post", "/v1/messages"] == "send"
    assert needs["post", "/v1/feedback"] == "label"
    assert needs["get", "/v1/decisions/{id}"] == needs["get", "/metrics"] == "read"
    assert needs["post", "/v1/retrainings"] == "operate"
    public = {path for (_, path), right in needs.items() if not right}
    assert {path for path in public if path.startswith("/v1/")} == {"/v1/rights"}
    assert {"/healthz", "/readyz"} <= public


def test_a_caller_can_ask_for_its_rights(guarded, tokenless):
    assert guarded.get("/v1/rights").json() == {"rights": []}
    assert guarded.get("/v1/rights", headers=bearer(TOKENS["read"])).json() == {"rights": ["read"]}
    assert tokenless.client.get("/v1/rights").json() == {"rights": list(RIGHTS)}


def test_with_a_token_any_host_name_will_do(guarded):
    headers = bearer(TOKENS["read"]) | {"host": "sift.example"}
    assert guarded.get("/v1/status", headers=headers).status_code == 200


def test_one_token_closes_the_rights_that_have_none():
    http = load_settings(None, {"http.send_token": TOKENS["send"]}, {}).http
    assert Gate(http).rights({}) == []


@pytest.mark.parametrize(
    "headers",
    [
        {"origin": "https://page.example"},
        {"origin": "null"},
        {"origin": "http://127.0.0.1:1"},
        {"host": "page.example"},
        {"host": "127.0.0.1.page.example", "origin": "http://127.0.0.1.page.example"},
        {"sec-fetch-site": "cross-site"},
    ],
)
def test_another_web_page_can_neither_read_nor_post(tokenless, headers):
    client = tokenless.client
    assert client.get("/v1/decisions", headers=headers).status_code == 403
    response = client.post("/v1/feedback", json={"text": "a", "label": "b"}, headers=headers)
    assert response.status_code == 403
    assert "access-control-allow-origin" not in response.headers
    assert client.get("/v1/status").json()["precedents"] == 0


@pytest.mark.parametrize("host", ["localhost:9000", "127.0.0.1", "[::1]:8470"])
def test_the_daemons_own_page_is_let_in(tokenless, host):
    headers = {"host": host, "origin": f"http://{host}", "sec-fetch-site": "same-origin"}
    assert tokenless.client.get("/v1/status", headers=headers).status_code == 200


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "sift.example"])
def test_an_address_beyond_loopback_needs_a_token(host):
    with pytest.raises(SettingsError, match="needs a token"):
        Gate(load_settings(None, {"http.host": host}, {}).http)


def test_a_weak_token_is_refused_without_being_shown():
    with pytest.raises(SettingsError, match="read_token needs at least 16") as refusal:
        load_settings(None, {"http.read_token": "hunter2"}, {})
    assert "hunter2" not in str(refusal.value)
