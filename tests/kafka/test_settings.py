"""Settings and values, which need no broker."""

import codecs
import re

import pytest

from metasift.config.load import load_settings
from metasift.daemon.kafka.records import Reader, Record
from metasift.errors import SettingsError
from metasift.messages.types import Rejected
from tests.daemon.harness import running


def settings(**kafka):
    return load_settings(overrides={"kafka": kafka}, environment={})


@pytest.mark.parametrize(
    ("kafka", "reason"),
    [
        ({"output_topic": "messages"}, "two roles"),
        ({"route_topics": {"billing": "feedback"}}, "two roles"),
        ({"route_prefix": "mess"}, "route_prefix"),
        ({"input_topic": "my topic"}, "input_topic"),
        ({"bootstrap_servers": "PLAINTEXT://kafka:9092"}, "HOST:PORT"),
        ({"bootstrap_servers": "kafka:99999"}, "HOST:PORT"),
        ({"sasl_username": "u", "sasl_password": "p"}, "needs security_protocol"),
        ({"ssl_cafile": "ca.pem"}, "need security_protocol"),
        ({"security_protocol": "SASL_SSL"}, "needs sasl_username"),
    ],
)
def test_settings_that_would_loop_or_leak_are_refused(kafka, reason):
    with pytest.raises(SettingsError, match=reason):
        settings(**kafka)


def test_any_route_gets_a_legal_topic_of_its_own():
    routes = ["billing", "a.b", "a_b", "a b", "a/b", "高", "低", "x" * 1000, "x" * 999, ".."]
    topics = [settings(route_prefix="to.").kafka.route_topic(route) for route in routes]
    assert topics[0] == "to.billing"
    assert all(re.fullmatch(r"[\w.-]{1,249}", topic, re.ASCII) for topic in topics)
    assert len({topic.replace(".", "_") for topic in topics}) == len(routes)


@pytest.mark.parametrize(
    ("format_", "value", "text", "reason"),
    [
        ("auto", b'{"text": "hi"}', "hi", None),
        ("auto", codecs.BOM_UTF8 + b' \r\n{"text": "hi"}\r\n', "hi", None),
        ("auto", "磁盘已满".encode(), "磁盘已满", None),
        ("auto", b"[ERROR] disk full", "[ERROR] disk full", None),
        ("auto", b'{"text": "cut sho', None, "not JSON"),
        ("auto", b'[{"text": "hi"}]', None, "not an array"),
        ("auto", b"\x00\x00\x00\x00\x07\x04hi", None, "binary"),
        ("auto", b" ", None, "empty"),
        ("auto", b"x" * (5 * 2**20), None, "limits.message_bytes"),
        ("json", b"hello", None, "not JSON"),
        ("text", b'{"text": "hi"}', '{"text": "hi"}', None),
    ],
    ids=lambda value: str(value)[:20],
)
def test_values_are_json_or_text(format_, value, text, reason):
    record = Record("message", "t", 0, 0, 0, None, value, [])
    event = Reader(settings(format=format_)).message(record)
    assert reason in event.reason if isinstance(event, Rejected) else event.text == text
    assert isinstance(event, Rejected) == (reason is not None)


def test_topics_without_a_broker_are_pointed_out(tmp_path, caplog):
    with running(tmp_path, {"kafka.input_topic": "tickets"}):
        assert "kafka.bootstrap_servers is not set" in caplog.text
