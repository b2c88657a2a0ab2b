"""Size and rate limits, overload, slow clients and a full disk."""

import contextlib
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from metasift.daemon import connection
from tests.daemon.harness import connect, held, running, wait_for

POST = b"POST /v1/messages HTTP/1.1\r\nhost: localhost\r\ncontent-length: %d\r\n\r\n"
SMALL = {
    "http.request_bytes": 10_000,
    "http.buffer_bytes": 15_000,
    "http.request_records": 10,
    "http.queue": 10,
    "limits.message_bytes": 9100,
    "http.timeout": 1,
}


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    with running(tmp_path_factory.mktemp("small"), SMALL) as daemon:
        daemon.client.headers["connection"] = "close"  # an idle one would be closed under us
        yield daemon


def test_a_declared_size_is_refused_before_the_body_is_sent(small):
    with connect(small) as client:
        client.sendall(POST % 10**12)
        assert client.recv(1000).startswith(b"HTTP/1.1 413")


def test_a_client_that_closes_after_each_request_hears_why_it_was_refused(daemon):
    size = 40 * 2**20
    with connect(daemon) as client:
        client.sendall((POST % size)[:-2] + b"connection: close\r\n\r\n" + b" " * size)
        assert b"http.request_bytes" in client.makefile("rb").read()


def test_idle_time_is_not_counted_against_the_next_request(daemon, monkeypatch):
    clock = SimpleNamespace(now=time.monotonic(), monotonic=lambda: clock.now)
    monkeypatch.setattr(connection, "time", clock)
    with connect(daemon) as slow, connect(daemon) as idle:
        idle.sendall(POST % 2 + b"{}")
        assert idle.recv(1000).startswith(b"HTTP/1.1 200")
        daemon.client.get("/healthz")
        clock.now += 25
        slow.sendall((POST % 2)[:-2] + b"expect: 100-continue\r\n\r\n")
        assert slow.recv(1000).startswith(b"HTTP/1.1 100")
        clock.now += 10
        idle.makefile("rb").read()  # until it is dropped
        slow.sendall(b"{}")
        assert slow.recv(1000).startswith(b"HTTP/1.1 200")


def test_a_chunked_body_is_cut_off_at_the_limit(small):
    chunks = iter([b" " * 6000] * 2)
    response = small.client.post(
        "/v1/messages", content=chunks, headers={"connection": "keep-alive"}
    )
    assert response.status_code == 413
    assert "http.request_bytes" in response.json()["error"]


@pytest.mark.parametrize("body", [b"{}\n" * 11, b"[" + b"{}," * 10 + b"{}]"])
def test_too_many_records_are_refused_whole(small, body):
    before = small.client.get("/v1/status").json()["position"]
    assert small.client.post("/v1/messages", content=body).status_code == 413
    assert small.client.get("/v1/status").json()["position"] == before


@pytest.mark.parametrize("load", [b"1", b"NaN"])
def test_each_record_of_an_array_is_held_to_the_limit_of_one(small, load):
    body = b'[{"note": "%s"}, {"text": "\\ud83d", "load": %s}]' % (b"x" * 9100, load)
    large, sound = small.client.post("/v1/messages", content=body).json()
    assert "limits.message_bytes" in large["error"] and "route" in sound


def test_a_compressed_body_is_refused(small):
    headers = {"content-encoding": "gzip"}
    assert small.client.post("/v1/messages", content=b"x", headers=headers).status_code == 415


def test_endless_headers_are_cut_off(small):
    with connect(small) as client:
        client.sendall(b"GET /healthz HTTP/1.1\r\nx: " + b"a" * 66_000)
        assert client.recv(1000).startswith(b"HTTP/1.1 431")


@pytest.mark.parametrize(
    ("batch", "cause"), [([{"text": "a"}] * 8, "queue"), ([{"text": "a" * 9000}], "buffer_bytes")]
)
def test_overload_answers_429_and_takes_nothing(small, batch, cause):
    client = small.client
    before = client.get("/v1/status").json()["decisions"]
    with ThreadPoolExecutor() as pool, held(small.worker):
        first = pool.submit(client.post, "/v1/messages", json=batch)
        wait_for(lambda: small.worker.queued)
        refused = client.post("/v1/messages", json=batch)
        assert client.get("/healthz").status_code == 200
    assert (refused.status_code, refused.headers["retry-after"]) == (429, "1")
    assert cause in refused.json()["error"]
    assert first.result().status_code == 200
    assert client.post("/v1/messages", json=batch).status_code == 200
    assert client.get("/v1/status").json()["decisions"] == before + 2 * len(batch)


def test_slow_clients_are_dropped_but_not_one_that_waits_for_us(small):
    with (
        connect(small) as waiting,
        connect(small) as silent,
        connect(small) as in_head,
        connect(small) as in_body,
    ):
        with held(small.worker):
            waiting.sendall(POST % 2 + b"{}")
            in_head.sendall(b"POST /v1/mess")
            in_body.sendall(POST % 100 + b'{"text"')
            assert small.client.get("/healthz").status_code == 200
            assert in_head.recv(1000).startswith(b"HTTP/1.1 408")
            assert in_body.recv(1000).startswith(b"HTTP/1.1 408")
            assert silent.recv(1000) == b""
        assert waiting.recv(1000).startswith(b"HTTP/1.1 200")


def test_a_client_that_never_reads_does_not_keep_the_daemon_from_stopping(tmp_path):
    with running(tmp_path, {"http.timeout": 1}) as daemon:
        client = connect(daemon)
        client.sendall(b"GET /openapi.json HTTP/1.1\r\nhost: localhost\r\n\r\n" * 600)
        client.recv(1)
    received = b""
    with client, contextlib.suppress(ConnectionResetError):
        while chunk := client.recv(2**20):
            received += chunk
    assert received.count(b"200 OK") < 599


def test_a_connection_too_many_is_refused_and_the_others_go_on(tmp_path):
    with running(tmp_path, {"http.connections": 1}) as daemon, connect(daemon) as extra:
        assert b"http.connections" in extra.recv(1000)
        assert daemon.client.get("/healthz").status_code == 200


@pytest.mark.parametrize("sent", [b"\x16\x03\x01 hello", POST % -1, b"GET /\xff HTTP/1.1\r\n\r\n"])
def test_what_is_not_http_gets_400(small, sent):
    with connect(small) as client:
        client.sendall(sent)
        assert client.recv(1000).startswith(b"HTTP/1.1 400")


def test_the_rate_is_limited_for_each_right(tmp_path):
    site = {"links.origins": "https://site.example", "links.browser_pages": "/"}
    with running(tmp_path, {"http.rate": 3, **site}) as daemon:
        client = daemon.client
        assert client.get("/v1/review").status_code == 200
        wait_for(lambda: client.get("/v1/review").status_code == 429, 30)
        assert client.post("/v1/messages", json={}).status_code == 200
        assert all(client.get("/readyz").status_code == 200 for _ in range(20))
        wait_for(lambda: client.post("/v1/links/browser").status_code == 429, 30)
        wait_for(lambda: client.get("/v1/review").status_code == 200, 30)


def test_a_full_disk_refuses_writes_until_there_is_room(daemon):
    def allow_pages(count):  # past this, SQLite fails just as it does on a full disk
        sql = f"PRAGMA max_page_count = {count}"
        daemon.worker.call(lambda sifter: sifter.store.execute(sql).fetchall()).result()

    client, large = daemon.client, {"id": "large", "text": "word " * 200_000}
    client.post("/v1/messages", json={"id": "early", "text": "hello"})
    allow_pages(1)
    refused = client.post("/v1/messages", json=large)
    assert refused.status_code == 507
    unready = client.get("/readyz")
    assert unready.status_code == 503
    assert "disk is full" in unready.json()["error"]
    assert client.get("/v1/decisions/early").status_code == 200
    assert client.get("/v1/decisions/large").status_code == 404
    assert "metasift_ready 0.0" in client.get("/metrics").text

    allow_pages(10**6)
    wait_for(lambda: client.get("/readyz").status_code == 200, 30)
    assert client.post("/v1/messages", json=large).status_code == 200
    assert client.get("/v1/status").json()["decisions"] == 2
