import logging
import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from metasift.daemon.logs import TerminalLines
from metasift.daemon.part import Part
from metasift.daemon.worker import StoppingError
from metasift.errors import SettingsError, StoreError
from metasift.messages.types import Message
from tests.daemon.harness import connect, held, running, spawned, wait_for


def test_sigterm_finishes_an_open_request_and_exits_0(tmp_path):
    body = b'{"id": "last", "text": "hello"}'
    head = b"POST /v1/messages HTTP/1.1\r\nhost: localhost\r\nexpect: 100-continue\r\n"
    with spawned(tmp_path) as daemon, connect(daemon) as client:
        client.sendall(head + b"content-length: %d\r\n\r\n" % len(body))
        assert b"100 Continue" in client.recv(100)
        daemon.process.send_signal(signal.SIGTERM)
        wait_for(lambda: "stopping" in daemon.log.read_text())
        client.sendall(body)
        assert client.recv(1000).startswith(b"HTTP/1.1 200")
        assert daemon.process.wait(60) == 0
    assert {line["level"] for line in daemon.log_lines()} == {"info"}
    with running(tmp_path) as again:
        assert again.client.get("/v1/decisions/last").status_code == 200


def test_what_was_answered_survives_kill_9(tmp_path):
    answered = []

    def post_until_it_dies(daemon):
        with pytest.raises(httpx.TransportError):
            while True:
                answered.append(daemon.client.post("/v1/messages", json={"text": "hello"}).json())

    with ThreadPoolExecutor() as pool, spawned(tmp_path) as daemon:
        senders = [pool.submit(post_until_it_dies, daemon) for _ in range(4)]
        wait_for(lambda: len(answered) > 40)
        daemon.process.kill()
        for sender in senders:
            sender.result()
    with running(tmp_path) as again:
        stored = again.client.get("/v1/decisions?limit=500").json()["items"]
        assert {each["id"] for each in answered} <= {each["id"] for each in stored}


def test_the_demo_prints_its_address_and_leaves_nothing(tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    monkeypatch.setenv("METASIFT_STATE", str(tmp_path / "mine"))
    with spawned(tmp_path, command="demo", stdout=subprocess.PIPE) as demo:
        assert demo.url in demo.process.stdout.readline().decode()
        wait_for(lambda: demo.client.get("/v1/status").json()["precedents"] > 50)
        demo.process.send_signal(signal.SIGINT)
        assert demo.process.wait(60) == 0
    assert not [*scratch.iterdir()]
    assert not (tmp_path / "mine").exists()


def test_a_taken_port_a_taken_store_and_a_bad_certificate_are_named(daemon, tmp_path):
    port = httpx.URL(daemon.url).port
    for folder, settings, error, cause in [
        (tmp_path / "other", {"http.port": port}, SettingsError, f"port {port}"),
        (tmp_path, {}, StoreError, "in use"),
        (tmp_path / "other", {"http.tls_certificate": __file__}, SettingsError, "certificate"),
    ]:
        with pytest.raises(error, match=cause), running(folder, settings):
            pass


def test_tls(tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    make = ["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=localhost"]
    if not shutil.which("openssl"):
        pytest.skip("openssl makes the certificate")
    subprocess.run([*make, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    with running(tmp_path, {"http.tls_certificate": certificate, "http.tls_key": key}) as daemon:
        assert daemon.url.startswith("https://")
        assert daemon.client.post("/v1/messages", json={"id": "a"}).json()["id"] == "a"


def test_a_part_reports_its_problem_and_drains_before_the_store_closes(tmp_path):
    class Source(Part):
        name = "source"

        def __init__(self, worker):
            self.worker = worker

        def problem(self):
            return "it is unplugged"

        def stop(self):
            self.worker.submit([Message("drained")])

    with running(tmp_path, parts=[Source], ready=False) as daemon:
        assert "source: it is unplugged" in daemon.client.get("/readyz").json()["error"]
        assert daemon.client.get("/healthz").status_code == 200
    with pytest.raises(StoppingError):
        daemon.worker.submit([Message("late")])
    with running(tmp_path) as again:
        assert again.client.get("/v1/decisions/drained").status_code == 200


def test_a_submission_that_fails_does_not_fail_those_batched_with_it(daemon):
    with held(daemon.worker):
        before, broken, cancelled, after = (
            daemon.worker.submit([event])
            for event in (Message("a"), object(), Message("b"), Message("c"))
        )
        cancelled.cancel()
    assert [before.result()[0].id, after.result()[0].id] == ["a", "c"]
    assert broken.exception()
    assert daemon.client.get("/v1/status").json()["decisions"] == 2


def test_log_lines_on_a_terminal_hold_no_control_characters():
    record = logging.makeLogRecord({"msg": "диск \x1b[2J\nforged", "levelno": logging.INFO})
    assert TerminalLines().format(record).endswith(r"  диск \x1b[2J\nforged")
