import gzip
import json

import pytest

from metasift.errors import InputError
from metasift.messages.types import Message, Rejected

RECORDS = [{"id": "1", "text": 'a "]}" \\', "tags": ["x"]}, {"id": "2", "text": "é", "label": "y"}]
EXPECTED = [Message("1", 'a "]}" \\', {"tags": ["x"]}), Message("2", "é", label="y")]
LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)
LAYOUTS = {
    "lines": LINES,
    "from Windows": "\ufeff" + LINES.replace("\n", "\r\n\r\n"),
    "gzip": gzip.compress(LINES.encode()),
    "array": json.dumps(RECORDS),
    "indented array": json.dumps(RECORDS, indent=2),
    "indented objects": "\n".join(json.dumps(record, indent=2) for record in RECORDS),
    "wrapped": json.dumps({"count": 2, "tickets": RECORDS}, indent=2),
    "wrapped with an id": json.dumps({"id": 5, "messages": RECORDS}, indent=2),
    "wrapped beside others": json.dumps({"users": [{"id": 1}], "tickets": RECORDS}, indent=2),
    "wrapped twice": json.dumps({"data": {"items": RECORDS}}, indent=2),
}


@pytest.mark.parametrize("name", ["a.json", "a.jsonl", "a.log", "a"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_events(read, layout, name):
    assert read(LAYOUTS[layout], name) == EXPECTED


@pytest.mark.parametrize("bad", ["oops", "a,b", "[]", "[{}]", "From me", "\0" * 40, '{"cut'])
def test_a_bad_first_line_does_not_hide_the_format(read, bad):
    rejected, *rest = read(f"{bad}\n{LINES}", "events")
    assert rejected.origin.endswith("events:1")
    assert rest == EXPECTED


def test_a_bad_element_is_rejected_with_its_line(read):
    events = read('[\n{"id": "1"},\n{"id": oops},\n7,\n{"id": "2"},\n{"id": "3"', "a.json")
    kinds = [e.origin[-1] if isinstance(e, Rejected) else e for e in events]
    assert kinds[:4] == [Message("1"), "3", "4", Message("2")]
    assert events[4].reason == "the JSON is cut short"


def test_an_array_may_be_larger_than_a_message(read):
    records = [{"id": str(i), "text": "[{" * 500} for i in range(2500)]
    events = read(json.dumps(records), "a.json", {"limits.message_bytes": 2000})
    assert events == [Message(**record) for record in records]


def test_an_overlong_line_is_skipped_and_later_lines_keep_their_numbers(read):
    content = '{"text": "' + "x" * 3_000_000 + '"}\noops\n' + LINES
    long, bad, *rest = read(content, "a.jsonl", {"limits.message_bytes": 1000})
    assert "limits.message_bytes" in long.reason
    assert (long.origin[-2:], bad.origin[-2:], rest) == (":1", ":2", EXPECTED)


def test_a_named_field_that_no_record_has_is_refused(read):
    with pytest.raises(InputError, match=r"no 'body'; it has 'id', 'text', 'tags', 'label'"):
        read(LINES, "a.jsonl", {"fields.text": "body"})
    nested = read('{"mail": {"body": "hi"}}', "a.jsonl", {"fields.text": "mail.body"})
    assert nested == [Message("", "hi")]


def test_dates_are_read_as_in_a_table(read):
    events = read('{"ts": "01/02/2024"}\n{"ts": "13/02/2024"}\n', "a.jsonl")
    assert [event.ts for event in events] == [1706745600, 1707782400]


def test_a_gzip_file_that_is_cut_short_is_reported(read):
    with pytest.raises(InputError, match="cut short"):
        read(gzip.compress(LINES.encode())[:-6], "a.jsonl.gz")


ISSUE = {
    "fields": {"summary": "hi", "Secret": "x", "team": None, "components": [{"name": "api"}]},
    "labels": {"example.com/team": "ops"},
}


@pytest.mark.parametrize("content", [json.dumps(ISSUE) + "\n", json.dumps([ISSUE], indent=1)])
@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"fields.text": "summary"}, "no 'summary'.*perhaps 'fields.summary'"),
        ({"fields.text": "field.summary"}, "no 'field.summary'.*perhaps 'fields.summary'"),
        ({"fields.label": "fields.components.name"}, "--label-field cannot reach"),
        ({"fields.text": "labels.example.com/team"}, "--text-field cannot reach"),
        ({"fields.ignore": "fields.secret"}, "--ignore-field, perhaps 'fields.Secret'"),
    ],
)
def test_a_named_field_that_would_be_missed_is_refused(read, content, settings, cause):
    with pytest.raises(InputError, match=cause):
        read(content, "a", settings)


def test_a_named_field_may_be_null_or_come_late_and_one_to_ignore_may_be_absent(read):
    content = f"{json.dumps(ISSUE)}\n" * 300 + '{"body": "last"}'
    ignore = ["gone", "labels", "fields.Secret", "fields.components.name"]
    settings = {"fields.text": "body", "fields.label": "fields.team", "fields.ignore": ignore}
    *_, before, last = read(content, "a.jsonl", settings)
    assert (before, last) == (Message("", "", {"fields.summary": "hi"}), Message("", "last"))


def test_a_bad_record_inside_an_object_is_named_by_its_number(read):
    *_, bad = read(json.dumps({"tickets": [*RECORDS, {"text": "x", "label": []}]}), "a.json")
    assert bad.origin.endswith("a.json:1, item 3")


@pytest.mark.parametrize("name", ["a.json", "a"])
def test_pages_of_an_api_are_read_as_their_records(read, name):
    pages = [{"tickets": [{"id": "0"}, RECORDS[0]], "users": [{"id": 1}]}, {"tickets": RECORDS[1:]}]
    assert read("\n".join(map(json.dumps, pages)), name) == [Message("0"), *EXPECTED]


@pytest.mark.parametrize(("name", "own"), [("a.jsonl", {}), ("a", {"id": "7"})])
def test_a_message_with_texts_in_a_list_stays_one(read, name, own):
    (message,) = read(json.dumps({"notes": [{"text": "a"}], **own}) + "\n", name)
    assert message.attributes == {"notes.text": ["a"]}
