"""TLS and SASL against the real broker."""

import logging
import threading

import pytest

from metasift.errors import SettingsError
from tests.daemon.harness import running
from tests.kafka.broker import PASSWORD, USER
from tests.kafka.harness import eventually, problem


def secured(stream, protocol, **more):
    broker = stream.broker
    tls = {"security_protocol": protocol, "ssl_cafile": str(broker.certificate)}
    return stream.settings(**{"bootstrap_servers": [broker.address(protocol)], **tls, **more})


def test_mutual_tls(stream, tmp_path):
    own = {"ssl_certfile": str(stream.broker.certificate), "ssl_keyfile": str(stream.broker.key)}
    stream.send("messages", [b"hello"])
    with running(tmp_path, secured(stream, "SSL", **own)):
        assert len(stream.decisions(1)) == 1


@pytest.mark.parametrize("mechanism", ["PLAIN", "SCRAM-SHA-512"])
def test_sasl_with_a_password_that_is_never_shown(stream, tmp_path, caplog, mechanism):
    caplog.set_level(logging.DEBUG)
    (tmp_path / "password").write_text(f"{PASSWORD}\n")
    login = {"sasl_username": USER, "sasl_password_file": str(tmp_path / "password")}
    stream.send("messages", [b"hello"])
    with running(tmp_path, secured(stream, "SASL_SSL", sasl_mechanism=mechanism, **login)) as d:
        assert len(stream.decisions(1)) == 1
        shown = [d.client.get(path).text for path in ("/v1/status", "/metrics", "/readyz")]
        assert PASSWORD not in "".join([*shown, caplog.text, repr(d.worker.settings)])


def test_a_wrong_password_points_to_the_login_and_leaks_no_thread(stream, tmp_path, caplog):
    before = set(threading.enumerate())
    settings = secured(stream, "SASL_SSL", sasl_username=USER, sasl_password="not-this-one")
    with running(tmp_path, settings, ready=False) as daemon:
        reason = problem(daemon, "cannot connect over SASL_SSL")
        assert "login" in reason
        assert "not-this-one" not in reason + caplog.text
    eventually(lambda: set(threading.enumerate()) <= before)


def test_a_certificate_from_an_unknown_authority_is_refused(stream, tmp_path):
    with running(tmp_path, secured(stream, "SSL", ssl_cafile=None), ready=False) as daemon:
        assert stream.broker.address("SSL") in problem(daemon, "certificate verify failed")


def test_a_certificate_for_another_host_is_refused(stream, tmp_path):
    servers = [f"localhost:{stream.broker.ports['SSL']}"]
    with running(
        tmp_path, secured(stream, "SSL", bootstrap_servers=servers), ready=False
    ) as daemon:
        assert "localhost" in problem(daemon, "Hostname mismatch")


def test_a_missing_certificate_stops_the_daemon_at_once(stream, tmp_path):
    settings = secured(stream, "SSL", ssl_cafile=str(tmp_path / "absent.pem"))
    with pytest.raises(SettingsError, match="ssl_cafile"), running(tmp_path, settings):
        pass
