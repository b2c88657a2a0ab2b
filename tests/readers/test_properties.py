import csv
import io
import json
from contextlib import suppress
from typing import get_args

from hypothesis import given, settings
from hypothesis import strategies as st

from metasift.config.reading import Format
from metasift.errors import InputError
from metasift.messages.readers.documents import Elements
from metasift.messages.readers.frame import read_table
from metasift.messages.types import Feedback, Message, Rejected

PIECES = [
    *(b"id,text,label,ts\n", b"text;n\n", b"sep=;\n", b"1,234", b"1e999", b"99/99/9999 99:99"),
    *(b"1 Foo 2024", b"From a 00:00\n", b"From: ", b"Subject: =?utf-8?b?", b"?=", b"Date: "),
    *(b"Content-Type: multipart/mixed; boundary=b\n", b"--b\n", b"Content-Type: text/html\n"),
    *(b"Content-Transfer-Encoding: base64\n", b"; charset=", b"; name*=", b"utf-7", b"idna"),
    *(b'{"ts":"', b'{"text":', b"\x1f\x8b", b"\xef\xbb\xbf", b"Jul 17 15:09:17 ", b"\\ud800"),
    *(bytes([byte]) for byte in b'\n\n\n\r\t\0 ,;"\\[]{}<>a1\xff'),
]
junk = st.lists(st.sampled_from(PIECES) | st.binary(max_size=3), max_size=25).map(b"".join)
texts = st.text(st.characters(codec="utf-8", exclude_characters="\r\0")).map(lambda t: f"<{t}>")
keys = st.text('[]{}"\\,a', max_size=4)
values = st.recursive(
    keys | st.none(), lambda v: st.lists(v) | st.dictionaries(keys, v), max_leaves=4
)


@settings(max_examples=400)
@given(junk, st.sampled_from([None, *get_args(Format)]))
def test_any_bytes_give_events_or_a_named_error(read, content, format_):
    with suppress(InputError):
        for event in read(content, "input", format=format_):
            assert isinstance(event, Message | Feedback) or (
                isinstance(event, Rejected) and "input" in event.origin
            )


@given(junk)
def test_any_bytes_give_a_frame_or_a_named_error(tmp_path, content):
    (tmp_path / "table.csv").write_bytes(content)
    with suppress(InputError):
        assert len(read_table(tmp_path / "table.csv")) > 0


@given(st.lists(st.tuples(texts, texts), min_size=1), st.sampled_from(",;\t|"), st.booleans())
def test_what_the_csv_module_writes_is_read_back(read, rows, delimiter, quote_all):
    out = io.StringIO()
    csv.writer(out, delimiter=delimiter, quoting=int(quote_all)).writerows([("text", "a"), *rows])
    assert [(e.text, e.attributes["a"]) for e in read(out.getvalue())] == rows


@given(st.lists(st.dictionaries(keys, values, max_size=3), max_size=4), st.integers(1, 20))
def test_an_array_gives_its_elements_wherever_it_is_cut(records, size):
    data, elements = json.dumps(records, indent=1).encode(), Elements()
    chunks = (data[start : start + size] for start in range(0, len(data), size))
    assert [json.loads(raw) for chunk in chunks for _, raw in elements.feed(chunk)] == records
