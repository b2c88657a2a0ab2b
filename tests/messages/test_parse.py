import enum
import json
import random
import sys
from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from metasift.config.fields import Fields
from metasift.config.load import load_settings
from metasift.messages.attributes import entries, name_hash, read_attributes, spelling
from metasift.messages.batch import to_json
from metasift.messages.parse import Parser, as_record, parse_time
from metasift.messages.times import parse_times
from metasift.messages.types import Feedback, Message, Rejected


def parser(**overrides):
    return Parser(load_settings(overrides=overrides, environment={}))


@pytest.mark.parametrize(
    ("record", "event"),
    [
        ({"id": 7, "text": "a"}, Message("7", "a")),
        ({"id": 7.0, "label": 1}, Feedback("7", "1")),
        ({"id": "007", "label": " billing ", "ts": 5}, Feedback("007", "billing")),
        ({"id": "a", "label": None}, Feedback("a", None)),
        ({"id": "a", "text": "x", "label": None}, Message("a", "x")),
        ({"text": "x", "label": True}, Message("", "x", label="true")),
        ({"text": ["a", 2], "n": 1, "label": "y"}, Message("", "a\n2", {"n": 1}, label="y")),
        ({"a": {"b": {"c": 1}}, "d": []}, Message("", "", {"a.b.c": 1})),
        ({"a": [{"b": 1}, {"b": 2}], "c": ["x"]}, Message("", "", {"a.b": [1, 2], "c": ["x"]})),
        ({"a": None, "b": float("nan"), "c": "", "d": pd.NA, "ts": pd.NaT}, Message("")),
        ({"a": np.int8(3), "b": np.bool_(True)}, Message("", "", {"a": 3, "b": True})),
        ({"a": 10**30}, Message("", "", {"a": str(10**30)})),
        ({"text": "cut \ud83d"}, Message("", "cut ?")),
    ],
)
def test_records(record, event):
    assert parser().event(record) == event


@pytest.mark.parametrize(
    ("record", "reason"),
    [
        ([1], "must be an object, not an array"),
        ({"label": "x"}, "needs the id"),
        ({"id": "a", "label": " "}, "null retracts"),
        ({"id": ["a"], "text": "x"}, "id must be text or a number"),
        ({"id": "a", "label": ["x", "y"]}, "label must be text or a number"),
        ({"id": "a" * 1001}, "limits.name_length"),
        ({f"f{i}": 1 for i in range(2001)}, "limits.fields"),
        (json.loads('{"a":' * 40 + "1" + "}" * 40), "limits.nesting"),
    ],
)
def test_bad_records_name_their_fault(record, reason):
    event = parser().event(record, "here")
    assert reason in event.reason
    assert (event.origin, json.loads(event.raw)) == ("here", record)


def test_mapped_fields_reach_into_objects_and_plain_feedback_still_works():
    fields = {"id": "ticket.key", "text": ["title", "body"], "label": "queue", "ignore": ["secret"]}
    mapped = parser(fields=fields)
    record = {"ticket": {"key": 4, "tier": 1}, "title": "a", "body": "b", "queue": "q", "secret": 1}
    assert mapped.event(record) == Message("4", "a\n\nb", {"ticket.tier": 1}, label="q")
    assert record["ticket"] == {"key": 4, "tier": 1}
    assert mapped.event({"ticket": {"key": 4}, "queue": "q"}) == Feedback("4", "q")
    assert mapped.event({"id": 4, "label": "q"}) == Feedback("4", "q")


def test_a_sender_cannot_train_even_through_a_dead_letter():
    assert parser().message({"id": "a", "label": "x"}) == Message("a")
    assert b"label" not in parser().message({"id": [], "text": "a", "label": "x"}).raw


def test_a_bad_line_leaves_its_neighbours_alone():
    data = b'\xef\xbb\xbf{"id":1,"x":NaN}\r\n\n\xff\xfe\n{"id":\n' + b"[" * 100_000 + b'\n{"id":2}'
    first, *bad, last = parser().lines(data, "f")
    assert (first, last) == (Message("1"), Message("2"))
    assert [(r.origin, r.reason[:9]) for r in bad] == [
        ("f:3", "not UTF-8"),
        ("f:4", "not JSON:"),
        ("f:5", "the recor"),
    ]


@pytest.mark.parametrize(
    "value",
    [
        "2024-03-01T12:00:00Z",
        "2024-03-01 13:00:00+01:00",
        " 2024-03-01t12:00:00z",
        "Fri, 01 Mar 2024 07:00:00 -0500",
        "2024-03-01 12:00:00 UTC",
        "2024-03-01 12:00",
        "Mar 1 2024 12:00 PM",
        "Mar 1 2024 1:00 PM +0100",
        "20240301120000",
        1709294400,
        "1709294400",
        "1709294400000",
        1709294400000000,
        pd.Timestamp("2024-03-01 12:00"),
    ],
)
def test_spellings_of_one_time(value):
    assert parse_time(value) == 1709294400


scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5)
keys = st.sampled_from(["id", "text", "ts", "label", "a", "é"])
values = st.recursive(scalars, lambda inner: st.lists(inner) | st.dictionaries(keys, inner))


@given(st.dictionaries(keys, values))
def test_any_record_parses_and_a_message_round_trips(record):
    event = parser().event(record)
    assert isinstance(event, Message | Feedback | Rejected)
    if isinstance(event, Message):
        assert parser().event(as_record(event, Fields())) == event


def test_epoch_milliseconds_are_not_taken_for_a_date():
    assert parse_time("1701011200123") == 1701011200.123


@pytest.mark.parametrize("zone", ["", "Z", "+00:00", "+01:00"])
@pytest.mark.parametrize("usual", ["2024-03-01T12:00:07", "2024-03-01 12:00:07.125"])
def test_a_column_of_times_reads_as_each_does(usual, zone):
    days = "2024-02-30", "0000-01-01", "1969-12-31", "9999-12-31", "2024-03-02"
    odd = [day + usual[10:] + zone for day in days] + [usual + "+02:00", usual[:-1], None, 7]
    odd += ["0000-00-00" + usual[10:] + zone, usual.replace("12:00:07", "23:59:60") + zone]
    for column in ([usual + zone] * 600 + [other] for other in odd):
        assert parse_times(column) == list(map(parse_time, column))


def test_odd_times_and_names_in_a_batch_read_as_they_do_alone():
    name = enum.Enum("Name", {"plan": "plan"}, type=str).plan
    for odd in {"text": "a", "ts": np.zeros(2)}, {"text": "a", name: "x"}:
        records = [{"text": "a", "plan": "x"}] * 20 + [odd]
        assert list(parser().events(records)) == list(map(parser().event, records))


oddities = [None, "", float("nan"), float("inf"), 2**63, 10**400, [1], {"b": 1}, "\ud83d", 1.0, 7]
oddities += [True, "x" * 1001, "2024-03-01 12:00", "2024-03-01T12:00:00.1234567Z", np.str_("a")]


@pytest.mark.parametrize("name", ["id", "text", "ts", "label", "a", "\ud83d", 3])
def test_a_batch_parses_as_its_records_do(name):
    usual = {"id": "a", "text": "é", "ts": "2024-03-01T12:00:00.25+01:00", "a": "b", "n": 1.5}
    for value in [usual.get(name, "x"), *oddities]:
        for others in usual, usual | {name: value}:
            records = [others] * 20 + [{"id": "a", "label": "b"}, usual | {name: value}]
            assert repr(list(parser().events(records))) == repr(list(map(parser().event, records)))
            lines = [json.dumps(record).encode() for record in records]
            expected = [parser().event(parser().decode(line)) for line in lines]
            assert list(map(gist, parser().lines(b"\n".join(lines)))) == list(map(gist, expected))


@pytest.mark.parametrize("name", ["key", "subject", "body", "junk", "queue", "label"])
def test_a_batch_with_mapped_fields_parses_as_its_records_do(name):
    mapped = parser(
        fields={"id": "key", "text": ["subject", "body"], "label": "queue", "ignore": ["junk"]}
    )
    usual = {"key": "a", "subject": "é", "body": "b", "junk": 1, "user": {"tags": ["x", 2, None]}}
    for value in ["x", *oddities]:
        records = [usual] * 20 + [{"id": "a", "label": "b"}, usual | {name: value}]
        assert repr(list(mapped.events(records))) == repr(list(map(mapped.event, records)))


def gist(event):
    return event.reason if isinstance(event, Rejected) else event


def test_an_attribute_reads_the_same_whatever_shares_its_batch():
    values = [1, 1.0, True, "1", "true", 0, -0.0, False, 10**16, 1e16, 2.5, [1, True, "x"], ["X"]]
    written = to_json([{"a": value, "b": "x"} for value in values])
    alone = [read_attributes([text]) for text in written]
    together = read_attributes(written)
    for part in "names", "values", "numbers":
        expected = np.concatenate([getattr(each, part) for each in alone])
        np.testing.assert_array_equal(getattr(together, part), expected)
    one, real, true, text, word = (each.values[0] for each in alone[:5])
    assert one == real == text != true == word


def test_entries_follow_the_attributes_whatever_signs_those_hold():
    rng = random.Random(0)
    texts = ["", "a", "A", 'a"', "\\", '\\",', "},{", "[", "],", '":"', "é", "🔥", "\n", "\0"]
    values = [*texts[1:], 1, 1.0, 2.5, True, "TRUE", "1", -3, 1e300]

    def value():
        return (
            rng.choices(values, k=rng.randint(1, 3)) if rng.random() < 0.3 else rng.choice(values)
        )

    rows = [{name: value() for name in rng.sample(texts, rng.randint(0, 4))} for _ in range(300)]
    read, named = read_attributes(to_json(rows)), list(map(entries, rows))
    assert np.diff(read.starts).tolist() == list(map(len, named))
    names, items = zip(*(entry for row in named for entry in row), strict=True)
    assert read.names.tolist() == list(map(name_hash, names))
    numbers = [np.nan if isinstance(item, str | bool) else item for item in items]
    np.testing.assert_allclose(read.numbers, numbers, rtol=1e-15)
    spelled = [spelling(item).casefold() for item in items]
    hashes = read.values.tolist()
    assert len(set(spelled)) == len(set(hashes)) == len(set(zip(spelled, hashes, strict=True)))


def test_numbers_of_every_size_are_read_as_they_were_written():
    rng = random.Random(0)
    numbers = [rng.uniform(-10, 10) * 10.0 ** rng.randint(-280, 300) for _ in range(500)]
    numbers += [sys.float_info.max, -sys.float_info.max, 2**63 - 1]
    exact = [0, 7, -12, 10**15, 0.1, 19.99, -1234.5678, 1e-7, 1e16, 100.0]
    read = read_attributes(to_json([{"n": number} for number in numbers + exact])).numbers
    np.testing.assert_allclose(read[: len(numbers)], numbers, rtol=1e-15)
    assert read[len(numbers) :].tolist() == exact


def test_an_ignored_field_is_left_out_wherever_it_is():
    ignoring = parser(fields={"ignore": ["id", "text", "ts", "people.ssn"]})
    record = {"id": 1, "text": "secret", "ts": 5, "people": [{"ssn": "1", "age": 3}], "label": "a"}
    assert ignoring.event(record) == Message("", "", {"people.age": [3]}, None, "a")
    assert ignoring.event({"id": "auto-1", "label": "a"}) == Feedback("auto-1", "a")


def test_an_id_that_has_lost_digits_is_refused():
    assert "lost digits" in parser().event({"id": float(1234567890123456789)}).reason
    assert parser().event({"id": 1234567890123456789}).id == "1234567890123456789"


@pytest.mark.parametrize(
    "ts",
    [
        np.int64(1704067200),
        np.datetime64("2024-01-01", "ns"),
        date(2024, 1, 1),
        Decimal(1704067200),
    ],
)
def test_values_from_numpy_and_databases_are_times_and_numbers(ts):
    record = {"id": Decimal("7.0"), "ts": ts, "price": Decimal("1.50"), "gap": Decimal("NaN")}
    expected = Message("7", "", {"price": 1.5}, 1704067200)
    assert parser().event(record) == expected
    assert list(parser().events([record | {"id": "7"}] * 20)) == [expected] * 20


def test_feedback_with_remarks_may_keep_the_default_names():
    mapped = parser(fields={"id": "key", "text": "body", "label": "queue"})
    assert mapped.event({"id": 9, "label": "a", "by": "bob"}) == Feedback("9", "a")
    assert mapped.event({"id": 9, "label": "a", "body": "b"}).text == "b"


@pytest.mark.parametrize("count", [1, 20])
@pytest.mark.parametrize("secret", [{"customer": {"ssn": "1"}}, {"customer.ssn": "1"}])
def test_an_ignored_object_is_left_out_whether_nested_or_flat(secret, count):
    records = [{"text": "a", "customers": 2} | secret] * count
    events = parser(fields={"ignore": ["customer"]}).events(records)
    assert [event.attributes for event in events] == [{"customers": 2}] * count
