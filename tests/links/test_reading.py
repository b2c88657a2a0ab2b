"""Logs and visit files, as sites have them."""

import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from metasift.config.load import load_settings
from metasift.errors import InputError
from metasift.links.parse import VisitParser
from metasift.links.read import VisitReader
from metasift.links.urls import page_of
from metasift.links.visit import Visit
from metasift.messages.parse import Parser
from metasift.messages.types import Rejected
from tests.browser import AGENT

PHONE = "Mozilla/5.0 (iPhone; CPU iPhone OS 17_0 like Mac OS X) Mobile/15E148 Safari/604.1"
CRAWLER = "Mozilla/5.0 (compatible; Googlebot/2.1)"


def line(path, time="09:00:00", client="192.0.2.1", status=200, method="GET", tail=""):
    request = f'"{method} {path} HTTP/1.1"'
    return f"{client} - - [01/Aug/2024:{time} -0400] {request} {status} 12 {tail}".strip()


def settings(**overrides):
    return load_settings(overrides=overrides, environment={})


def read(tmp_path, name, text, **overrides):
    path = tmp_path / name
    path.write_bytes(gzip.compress(text.encode()) if name.endswith(".gz") else text.encode())
    reader = VisitReader(settings(**overrides))
    return [visit for batch in reader.read([path]) for visit in batch], reader.left_out


@pytest.mark.parametrize("name", ["access.log", "access.log.1.gz", "access_log"])
def test_a_common_log_loses_what_is_no_visit(tmp_path, name):
    lines = [
        line("/"),
        line("/logo.PNG?v=2"),
        line("/missing", status=404),
        line("/old", status=301),
        line("/form", method="POST"),
        line("/", "09:00:05"),
        "something else",
        line("/robots.txt", client="192.0.2.9", status=404),
        line("/docs", client="192.0.2.9"),
        line("/docs?token=secret", "09:01:00", status=304),
    ]
    visits, left_out = read(tmp_path, name, "\n".join(lines))
    assert visits == [
        Visit("1", "/", {"daytime": "morning"}, 1722517200.0),
        Visit("1", "/docs", {"daytime": "morning"}, 1722517260.0),
    ]
    ones = ("asset", "error", "redirect", "not a GET", "reload", "unreadable")
    assert left_out == {**dict.fromkeys(ones, 1), "robot": 2}


def test_a_combined_log_gives_sessions_and_context(tmp_path):
    lines = [
        line("/", tail=f'"https://www.search.example/find?q=private" "{PHONE}"'),
        line("/", tail=f'"-" "{AGENT}" "198.51.100.7"'),
        line("/", tail=f'"-" "{CRAWLER}"'),
        "shop.example:443 " + line("/a", "09:29:00", tail=f'"https://shop.example/" "{PHONE}"'),
        line("/b", "19:00:00", tail=f'"-" "{PHONE}"'),
    ]
    visits, left_out = read(tmp_path, "access.log", "\n".join(lines))
    assert [(v.session, v.page, *v.fields.values()) for v in visits] == [
        ("1", "/", "morning", "phone", "search.example"),
        ("2", "/", "morning", "desktop", "direct"),
        ("1", "/a", "morning", "phone", "search.example"),
        ("3", "/b", "evening", "phone", "direct"),
    ]
    assert left_out == {"robot": 1}


NGINX = {
    "time_local": "01/Aug/2024:09:00:00 -0400",
    "remote_addr": "192.0.2.1",
    "request": "GET /docs?q=private HTTP/1.1",
    "status": "200",
    "body_bytes_sent": "512",
    "request_time": "0.004",
    "http_x_forwarded_for": "198.51.100.7",
    "http_user_agent": PHONE,
    "plan": "pro",
}
CADDY = {
    "level": "info",
    "ts": 1722502800.5,
    "request": {
        "remote_ip": "2001:db8::1",
        "client_ip": "2001:db8::1",
        "method": "GET",
        "uri": "/docs?q=private",
        "headers": {"User-Agent": [PHONE], "Cookie": ["a=b"], "Accept": ["*/*"]},
    },
    "duration": 0.1,
    "status": 200,
    "plan": "pro",
}


@pytest.mark.parametrize("record", [NGINX, CADDY])
def test_json_logs_keep_only_what_describes_the_visit(tmp_path, record):
    text = "\n".join(map(json.dumps, [record, {**record, "status": 500}]))
    (visit,), left_out = read(tmp_path, "access.log", text)
    assert visit.page == "/docs"
    assert visit.fields == {"plan": "pro", "daytime": "morning", "device": "phone"}
    assert left_out == {"error": 1}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("v.csv", "Session ID,Page,plan\n007,Node.js,pro\n007,Who?,pro\n"),
        ("v.csv", "session;url;plan\r\n007;Node.js;pro\r\n007;Who?;pro\r\n"),
        (
            "v.json",
            json.dumps([{"session": "007", "page": p, "plan": "pro"} for p in ("Node.js", "Who?")]),
        ),
    ],
)
def test_declared_visits_keep_their_names(tmp_path, name, text):
    visits, _ = read(tmp_path, name, text)
    assert visits == [Visit("007", page, {"plan": "pro"}) for page in ("Node.js", "Who?")]


def test_other_names_can_be_given_and_are_asked_for(tmp_path):
    text = "trip,screen\n1,home\n"
    with pytest.raises(InputError, match=r"v.csv:2: .*--page-field"):
        read(tmp_path, "v.csv", text)
    names = {"links.page_field": "screen", "links.session_field": "trip"}
    assert read(tmp_path, "v.csv", text, **names)[0] == [Visit("1", "home")]


def test_sessions_are_not_guessed_from_times_that_cannot_be_read(tmp_path):
    times = "31/01/2024 09:00", "31/01/2024 19:00"
    text = "\n".join(json.dumps({"visitor": "v", "page": "/", "eventTime": at}) for at in times)
    with pytest.raises(InputError, match="--ts-field"):
        read(tmp_path, "v.jsonl", text)
    visits, _ = read(tmp_path, "v.jsonl", text, **{"fields.ts": "eventTime"})
    assert [visit.session for visit in visits] == ["1", "2"]


def test_no_field_carries_an_address_or_a_query_string():
    record = {
        "session": 1,
        "page": "https://user:word@shop.example/a?mail=x#top",
        "peer": "198.51.100.7",
        "peer6": "2001:db8::1",
        "tail": "a=1&b=2",
        "landing": "/in?click=123",
        "referrer": "http://192.0.2.5/x",
        "status": "gold",
        "weight": 0.12345,
        "nothing": None,
    }
    fields = {"landing": "/in", "status": "gold", "weight": "0.12", "referrer": "other"}
    assert VisitParser(settings()).parse(record) == Visit("1", "/a", fields)


@pytest.mark.parametrize(
    "path",
    [
        "/reset/MQ/c3k2ab-8f14e45fceea167a5a36dedd4bea2543/",
        "/team/invitations/550e8400-e29b-41d4-a716-446655440000",
        "/password-reset/xQzRkPaLmWvBtYsDnHgE",
        "/users/ann@example.com/edit",
        "/users/ann%40example.com",
        "/go/eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.abc",
    ],
)
def test_a_path_with_a_key_or_an_email_address_is_kept_nowhere(path):
    parser = VisitParser(settings())
    assert parser.parse(line(path)) == parser.parse({"session": 1, "page": path}) == "private"
    assert parser.parse({"session": 1, "page": "/", "landing": path}).fields == {}
    assert set(parser.parse(f"broken {path}").raw) == set(b"x /")


@pytest.mark.parametrize(
    "name",
    [
        "password-reset/xQzRkPaLmWvBtYsDnHgE",
        "shop.example/reset/xQzRkPaLmWvBtYsDnHgE",
        "users/ann@example.com",
        "Inbox of ann@example.com",
    ],
)
def test_a_private_name_needs_no_leading_slash(name):
    parser = VisitParser(settings())
    assert parser.parse({"session": 1, "page": name}) == "private"
    visit = parser.parse({"session": 1, "page": "/", "landing": name, "referrer": name})
    assert visit.fields == {"referrer": "other"}


@pytest.mark.parametrize(
    "path",
    [
        "/products/550e8400-e29b-41d4-a716-446655440000",
        "/authors/8f14e45fceea167a5a36dedd4bea2543",
        "/login/how-to-reset-a-password-in-2024",
        "/packages/react@18.2.0",
        "/@ann/posts",
    ],
)
def test_a_long_or_odd_name_alone_is_a_page(path):
    assert VisitParser(settings()).parse(line(path)).page == path


def test_secrets_are_no_context_however_their_fields_are_spelled():
    names = "accessToken", "userEmail", "apiKey", "client_secret", "sessionId", "X-CSRF"
    record = {"session": 1, "page": "/a;PHPSESSID=1f", "contact": "ann@example.com", "plan": "pro"}
    visit = VisitParser(settings()).parse(record | dict.fromkeys(names, "x"))
    assert visit == Visit("1", "/a", {"plan": "pro"})


@pytest.mark.parametrize(
    "written",
    [
        lambda path, client: line(path, client=f"{client}, 10.0.0.2, 10.0.0.1"),
        lambda path, client: line(path, tail=f'"-" "{PHONE}" "{client}, 10.0.0.2"'),
        lambda path, client: json.dumps(NGINX | {"request": path, "http_x_forwarded_for": client}),
    ],
)
def test_visitors_behind_a_proxy_are_told_apart(tmp_path, written):
    clients = {"/a": "198.51.100.1", "/b": "2001:db8::2", "/c": "198.51.100.1"}
    visits, _ = read(tmp_path, "access.log", "\n".join(map(written, clients, clients.values())))
    assert [visit.session for visit in visits] == ["1", "2", "1"]


def test_a_file_that_is_newest_first_is_refused(tmp_path):
    lines = [line(f"/{minute}", f"09:0{minute}:00") for minute in range(8, 0, -1)]
    with pytest.raises(InputError, match="oldest first"):
        read(tmp_path, "access.log", "\n".join(lines))


def test_a_sites_own_client_and_agent_are_context():
    fields = {"client": "ios", "agent": "chat bot"}
    assert VisitParser(settings()).parse({"session": "s", "page": "/", **fields}).fields == fields


def test_refused_records_are_redacted():
    parser = VisitParser(settings())
    for record in "192.0.2.1 broken /a?q=private", {"ip": "192.0.2.1", "q": "private"}:
        raw = parser.parse(record).raw
        assert raw and b"192.0" not in raw and b"private" not in raw


def test_an_unreadable_record_keeps_only_its_keys_and_punctuation():
    parser, decode = VisitParser(settings()), Parser(settings()).decode
    cut_short = decode(b'{"session": "s1", "email": "jo@a.example", "pin": 1234')
    assert parser.parse(cut_short).raw == b'{"session": "xx", "email": "xxxxxxxxxxxx", "pin": xxxx'
    assert parser.parse('pc.example - jo [01/Aug "GET').raw == b'xxxxxxxxxx x xx [xx/xxx "xxx'


def test_chosen_parameters_name_a_page_and_a_page_never_names_another_site():
    assert page_of("/item?utm=1&lang=en&id=7#x", ["id", "lang"]) == "/item?id=7&lang=en"
    assert page_of("//other.example/x") == page_of("/\\other.example/x") == "/other.example/x"


NAMES = st.sampled_from(["page", "session", "ts", "status", "ip", "referrer", "ua", "id", "user"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.just("/\ud83d?"),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(NAMES, inner, max_size=2),
    max_leaves=3,
)


@given(st.dictionaries(NAMES | st.text(max_size=3) | st.just("\ud83d"), VALUES))
def test_any_record_is_answered_with_text_that_can_be_stored(record):
    outcome = VisitParser(settings()).parse({"page": "/", "session": "s", **record})
    if isinstance(outcome, Visit):
        texts = [outcome.page, outcome.session, *outcome.fields, *outcome.fields.values()]
        assert all(text.encode() for text in texts)
    else:
        assert isinstance(outcome, Rejected | str)


@pytest.mark.parametrize("client", ["192.0.2.1", "[2001:db8::1]"])
def test_a_session_outlasts_a_connection_and_a_login(tmp_path, client):
    lines = [line("/", client=f"{client}:5001"), line("/a", client=f"{client}:5002")]
    lines.append(line("/b", client=client).replace("- -", "- Jane Doe"))
    visits, _ = read(tmp_path, "access.log", "\n".join(lines))
    assert [visit.session for visit in visits] == ["1", "1", "1"]


def test_an_ignored_object_is_left_out_whole():
    parser = VisitParser(settings(fields={"ignore": ["customer"]}))
    visit = parser.parse({"session": "a", "page": "/", "customer": {"name": "Jo"}, "plan": "pro"})
    assert visit.fields == {"plan": "pro"}


def test_escapes_in_either_case_are_one_page():
    assert page_of("/caf%c3%a9") == page_of("/caf%C3%A9") == "/caf%C3%A9"
