import csv
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from metasift import Sifter
from metasift.config.reading import Reading
from metasift.config.settings import Settings
from metasift.engine.transfer import read_precedents
from metasift.messages import exchange
from metasift.messages.types import Message, Precedent
from tests.commands import decide, metasift
from tests.streams import tickets, unlabelled

AWKWARD = [
    Message("007", '=HYPERLINK("http://x.example")', {"@who": "+49 30", "n": -5}, 45322.5, "-bad"),
    Message("=1", "\t=1\r\ntwo lines ", {"code": "12", "on": "true", "tags": ["a", 1]}, None, "x"),
    Message("3", "'=quoted", {"label": "kept", "text": "=2", "day": "31/01/2024"}, None, "NULL"),
    Message(
        "4", "", {"n": 1.234, "big": 2**62, "on": False, "Text": "'json:1", "a\0b": 1}, None, "高"
    ),
]


def exported(state):
    return metasift("export", "--state", state).stdout


@pytest.mark.parametrize("name", ["out.jsonl", "out.csv", "out.CSV.gz"])
def test_an_export_is_imported_exactly_and_only_once(tmp_path, name):
    with Sifter(tmp_path / "a") as sifter:
        sifter.process([*AWKWARD, Message("5", "never labelled")])
    metasift("export", tmp_path / name, "--state", tmp_path / "a")
    mapped = ("--text-field", "body")  # an export has the default names whatever the settings say
    assert (
        "4 learned"
        in metasift("import", tmp_path / name, "--state", tmp_path / "b", *mapped).stdout
    )
    assert "4 unchanged" in metasift("import", tmp_path / name, "--state", tmp_path / "a").stdout
    first, second = (exported(tmp_path / each).splitlines() for each in "ab")
    assert list(map(json.loads, first)) == list(map(json.loads, second))


def test_no_cell_of_the_csv_is_a_formula(tmp_path):
    with Sifter(tmp_path) as sifter:
        sifter.process(AWKWARD)
    text = metasift("export", "--format", "csv", "--state", tmp_path).stdout_bytes.decode(
        "utf-8-sig"
    )
    cells = [cell for row in csv.reader(io.StringIO(text, newline="")) for cell in row]
    assert [cell for cell in cells if cell.startswith(tuple("=+-@\t\r"))] == ["-5"]


pieces = st.sampled_from(
    ["'", "json:", "=", "1", ",", ".", "234", " ", "\r", "\n", '"', "$", "nan"]
)
texts = st.lists(pieces | st.characters(codec="utf-8"), min_size=1, max_size=5).map("".join)
scalars = texts | st.booleans() | st.integers(-(2**62), 2**62) | st.floats(-1e300, 1e300)


@given(texts, texts, st.dictionaries(texts, scalars | st.lists(scalars, min_size=1), max_size=4))
def test_any_message_survives_its_csv_cells(tmp_path, id_, text, attributes):
    message = Message(id_, text, attributes, None, "x")
    record = exchange.to_record(message)
    cells = [exchange.to_cell(v, name not in exchange.SPECIAL) for name, v in record.items()]
    with (tmp_path / "a.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([map(exchange.to_header, record), cells])
    (read,) = next(read_precedents(str(tmp_path / "a.csv"), Settings(), Reading()))
    assert read == Precedent(message)


def test_an_import_teaches_the_model(state, tmp_path):
    metasift("import", "-", "--state", tmp_path / "new", input=exported(state))
    later = tickets(30, seed=1, prefix="later")
    decisions = decide(tmp_path / "new", map(unlabelled, later))
    assert [d["route"] for d in decisions] == [record["label"] for record in later]


def test_a_table_without_ids_is_imported_once_and_unlabelled_rows_are_named(tmp_path):
    (tmp_path / "a.csv").write_text("text,label\n'Tis down,outage\nno label,\n")
    for expected in "1 learned", "1 unchanged":
        result = metasift("import", tmp_path / "a.csv", "--state", tmp_path / "s", code=1)
        assert expected in result.stdout and "needs a label" in result.stderr
    assert json.loads(exported(tmp_path / "s"))["text"] == "'Tis down"


@pytest.mark.parametrize("name", ["e.csv", "e.jsonl"])
@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--ignore-field code", {"label": "a", "text": "body", "queue": "b"}),
        ("--text-field body --ignore-field code", {"label": "a", "text": "body", "queue": "b"}),
        ("--label-field queue --ignore-field label", {"label": "b", "text": "body", "code": "c"}),
    ],
)
def test_the_fields_of_an_export_can_be_left_out_or_mapped(tmp_path, name, flags, expected):
    (tmp_path / "e.csv").write_text("id,ts,label,text,code,queue\r\n1,,a,body,c,b\r\n")
    line = '{"id":"1","ts":null,"label":"a","text":"body","code":"c","queue":"b"}\n'
    (tmp_path / "e.jsonl").write_text(line)
    metasift("import", tmp_path / name, "--state", tmp_path / "s", *flags.split())
    assert json.loads(exported(tmp_path / "s")) == {"id": "1", "ts": None, **expected}


def test_an_export_is_not_given_the_name_of_another_format(state, tmp_path):
    assert ".csv" in metasift("export", tmp_path / "e.xlsx", "--state", state, code=2).stderr
    assert not (tmp_path / "e.xlsx").exists()
