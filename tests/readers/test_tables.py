import bz2
import gzip
import json
import lzma

import pytest

from metasift.config.reading import Reading
from metasift.errors import InputError
from metasift.messages.readers.frame import read_table
from metasift.messages.types import Feedback, Message, Rejected

CLEAN = """id,ts,text,amount,vip,label
007,2024-01-31 09:30:00,"Refund, please
thanks",1250.5,true,billing
008,2024-02-01 15:00:00,It crashed,3,false,tech
009,2024-02-02 00:05:00,Charged twice,,false,billing
"""
EXPECTED = [
    Message(
        "007", "Refund, please\nthanks", {"amount": 1250.5, "vip": True}, 1706693400, "billing"
    ),
    Message("008", "It crashed", {"amount": 3, "vip": False}, 1706799600, "tech"),
    Message("009", "Charged twice", {"vip": False}, 1706832300, "billing"),
]
SEMICOLONS = CLEAN.replace(",", ";").replace("Refund;", "Refund,")


def dated(*spellings):
    text = CLEAN
    originals = ("2024-01-31 09:30:00", "2024-02-01 15:00:00", "2024-02-02 00:05:00")
    for original, spelling in zip(originals, spellings, strict=True):
        text = text.replace(original, spelling)
    return text


AS_SAVED = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "spaces around quotes": CLEAN.replace(',"', ', "').replace('",', '" ,'),
    "no last line end": CLEAN.rstrip(),
    "gzip": gzip.compress(CLEAN[:50].encode()) + gzip.compress(CLEAN[50:].encode()),
    "tabs": SEMICOLONS.replace(";", "\t"),
    "decimal comma": SEMICOLONS.replace("1250.5", "1250,5"),
    "thousands": SEMICOLONS.replace("1250.5", "1.250,5"),
    "full-width digits": CLEAN.replace("1250.5", "１２５０．５"),
    "currency": CLEAN.replace("1250.5", '"$1,250.50"'),
    "Excel's hint": "sep=;\n" + SEMICOLONS,
    "empty rows": CLEAN.replace("\n008", "\n\n,,,,,\n  \n008") + ",,,,,\n",
    "title": "Tickets, January\n\n" + CLEAN,
    "padded title": "Tickets;;;;;\n;;;;;\n" + SEMICOLONS,
    "header spelling": CLEAN.replace("id,ts,text", "ID, Ts ,Text").replace("label", "LABEL "),
    "label spelling": CLEAN.replace("false,billing", "false, Billing "),
    "capital booleans": CLEAN.replace("true", "TRUE").replace("false", "FALSE"),
    "trailing delimiter": CLEAN.replace("g\n", "g,\n").replace("l\n", "l,\n"),
    "repeated header": CLEAN.replace("008", CLEAN.splitlines()[0] + "\n008"),
    "day first": dated("31/01/2024 09:30", "01/02/2024 15:00", "02/02/2024 00:05"),
    "month first": dated("1/31/24 9:30 AM", "2/1/24 3:00 PM", "2/2/24 12:05 AM"),
    "dots": dated("31.01.2024 09:30:00", "01.02.2024 15:00:00", "02.02.2024 00:05:00"),
    "month names": dated("31 Jan 2024 09:30", "1-Feb-2024 15:00", '"February 2, 2024 00:05"'),
    "serial": dated("45322.3958333333", "45323.625", "45324.0034722222"),
    "compact": dated("20240131093000", "202402011500", "20240202000500"),
    "zones": dated("2024-01-31 09:30:00 UTC", "2024-02-01 16:00 CET", "1 Feb 2024 7:05 PM EST"),
    "loose ISO": dated("2024-01-31 9:30", "2024-2-1 3:00 PM", "2024-02-02 12:05 AM"),
    "short years": dated("31/Jan/24 9:30 AM", "01.02.24 15:00", "2-Feb-24 00:05"),
    "in words": dated("Jan 31 2024 9:30 AM", "Feb 1 2024 at 3:00 PM", "02/Feb/2024:00:05:00 +0000"),
    "epoch": dated("1706693400", "1706799600000", "1706832300"),
}


@pytest.mark.parametrize("name", ["input.csv", "export"])
@pytest.mark.parametrize("form", AS_SAVED)
def test_a_table_as_people_save_it_reads_like_a_clean_one(read, form, name):
    assert read(AS_SAVED[form], name) == EXPECTED


def test_json_lines_of_the_same_data_give_the_same_events(read):
    records = [
        {"id": m.id, "ts": m.ts, "text": m.text, **m.attributes, "label": m.label} for m in EXPECTED
    ]
    assert read("\n".join(map(json.dumps, records)), "input.jsonl") == read(CLEAN)


def test_doubtful_dates_and_numbers_name_the_line_and_the_option(read):
    dates = "ts,text\n01/02/2024,a\n"
    with pytest.raises(InputError, match=r"input.csv:2.*01/02/2024.*--date-order"):
        read(dates)
    assert read(dates, date_order="dmy")[0].ts == 1706745600
    assert read(dates, date_order="mdy")[0].ts == 1704153600

    numbers = "text;amount\na;1.234\n"
    with pytest.raises(InputError, match=r"input.csv:2.*1\.234.*--decimal"):
        read(numbers)
    assert read(numbers, decimal=",")[0].attributes == {"amount": 1234}
    assert read(numbers + "b;0.5\n")[0].attributes == {"amount": 1.234}


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_a_byte_order_mark_names_the_encoding(read, encoding):
    content = "id\ttext\r\n1\t磁盘已满\r\n2\tdéjà vu\r\n"
    assert read(f"\ufeff{content}".encode(encoding), "export.txt") == read(content, "export.txt")


def test_a_table_of_feedback_needs_no_text_field(read):
    fields = {"fields.text": "body", "fields.label": "queue"}
    (event,) = read("id,queue\n1,billing\n", settings=fields)
    assert (event.id, event.label) == ("1", "billing")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16-le"])
def test_another_encoding_must_be_named(read, encoding):
    content = "id,text\n1,ok\n2,déjà vu\n".encode(encoding)
    with pytest.raises(InputError, match=r"not UTF-8.*--encoding"):
        read(content)
    assert read(content, encoding=encoding)[1].text == "déjà vu"


def test_codes_stay_text(read):
    cells = ["0123", "+4930123", "10.200.100.100", "1_000", "12345678901234567890"]
    events = read("text,code\n" + "".join(f"a,{cell}\n" for cell in cells))
    assert [event.attributes["code"] for event in events] == cells


def test_columns_are_mapped_in_any_spelling(read):
    fields = {"fields.text": "subject,mail_body", "fields.label": "queue", "fields.ignore": "owner"}
    events = read("Subject,Mail Body,Queue,Owner\nHi,It broke,tech,ann\n", settings=fields)
    assert events == [Message("", "Hi\n\nIt broke", label="tech")]


def test_a_missing_column_is_answered_with_those_that_exist(read):
    content = "key,body,queue\n1,my card was charged twice,billing\n"
    with pytest.raises(
        InputError, match=r"no 'qeue'; it has 'key', 'body', 'queue'.*--label-field"
    ):
        read(content, settings={"fields.label": "qeue", "fields.text": "body"})
    with pytest.raises(InputError, match=r"no 'text'; it has 'key', 'body', 'queue'.*--text-field"):
        read(content)


def test_a_title_as_wide_as_the_table_is_no_header(read):
    assert read("Tickets, January\ntext,label\na,x\n") == [Message("", "a", label="x")]
    assert read("kind,size\ntext,1\n") == [Message("", "", {"kind": "text", "size": 1})]


def test_a_table_needs_no_text(read):
    assert read("price,label\n0.5,up\n") == [Message("", "", {"price": 0.5}, label="up")]


def test_one_column_keeps_its_commas(read):
    assert [e.text for e in read('text\nyes, please\n"no, thanks"\n')] == [
        "yes, please",
        "no, thanks",
    ]


def test_ids_and_labels_alone_are_feedback_and_an_empty_cell_retracts_nothing(read):
    given, empty = read("id,label\n1,spam\n2,\n")
    assert given == Feedback("1", "spam")
    assert isinstance(empty, Rejected)


@pytest.mark.parametrize("bad", ["2,too,many,cells", '2,"never closed,x', "stray", "Total,,"])
def test_a_bad_row_is_rejected_with_its_line_and_the_rest_is_read(read, bad):
    first, rejected, last = read(f"id,text,label\n1,a,x\n{bad}\n3,c,y\n")
    assert (first.id, last.id) == ("1", "3")
    assert rejected.origin.endswith("input.csv:3")
    assert rejected.raw == bad.encode()


def test_quotes_in_a_tsv_that_never_quotes_are_text(read):
    events = read('label\ttext\nham\t"Go" he said\nspam\t"win now\nham\tok\n', "sms.tsv")
    assert [event.text for event in events] == ['"Go" he said', '"win now', "ok"]


def test_stray_quotes_do_not_join_the_rows_of_a_tsv(read):
    events = read('label\ttext\nham\t"keep\nspam\twin\nham\tit"\nham\t"two\nlines"\n', "sms.tsv")
    assert [event.text for event in events] == ['"keep', "win", 'it"', "two\nlines"]


def test_prose_without_spaces_needs_a_text_column_too(read):
    with pytest.raises(InputError, match="--text-field"):
        read("内容,label\n磁盘已经满了请尽快处理,a\n服务器从今天早上起无法访问,b\n")
    assert read("城市,label\n北京,a\n乌鲁木齐,b\n")[0].attributes == {"城市": "北京"}


def test_quoted_line_breaks_survive_the_edge_of_a_chunk(read):
    text = "line\n" * 300 + "end"
    events = read("id,text\n" + "".join(f'{i},"{text}"\n' for i in range(1000)))
    assert [(e.id, e.text) for e in events] == [(str(i), text) for i in range(1000)]


def test_seconds_counted_from_zero_are_never_dates(read):
    seconds = [0, 45322, 20240131]
    events = read("text,ts\n" + "".join(f"a,{each}\n" for each in seconds))
    assert [event.ts for event in events] == seconds


def test_a_database_null_is_no_label(read):
    events = read("text,label\na,NULL\nb,\\N\nc,#N/A\nd,NA\n")
    assert [event.label for event in events] == [None, None, None, "NA"]


def test_repeated_columns_give_a_list(read):
    (event,) = read("Text,tag,tag,tag,Text\nx,a,,b,y\n")
    assert (event.text, event.attributes) == ("x\ny", {"tag": ["a", "b"]})


def test_two_label_columns_and_files_that_are_no_text_are_refused(read):
    with pytest.raises(InputError, match="2 columns named 'Label'"):
        read("text,Label,Label\nx,1,2\n")
    for pack in bz2.compress, lzma.compress:
        with pytest.raises(InputError, match="compressed other than by gzip"):
            read(pack(CLEAN.encode()))
    with pytest.raises(InputError, match="save it as CSV"):
        read(b"PK\x03\x04....", "book.xlsx")


def test_a_frame_keeps_states_as_written(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("Survey\n\nstate;code;size\nNone;01;1,5\nNA;02;\nTRUE;;3\n")
    frame = read_table(path)
    assert frame["state"].tolist() == ["None", "NA", "TRUE"]
    assert frame["code"].tolist() == ["01", "02", None]
    assert frame["size"].fillna(-1).tolist() == [1.5, -1, 3]


def test_a_frame_reads_numbers_as_messages_do(tmp_path):
    (path := tmp_path / "table.csv").write_text('n,x\n"$1,250.50",a\n-$5.00,b\n０．５,c\n')
    assert read_table(path)["n"].tolist() == [1250.5, -5, 0.5]


def test_a_frame_refuses_a_bad_row(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("a,b\n1,2\n1,2,3\n3,4\n")
    with pytest.raises(InputError, match=r"table.csv:3: the header has 2 cells and this row 3"):
        read_table(path, Reading(delimiter=","))


def test_a_frame_from_json(tmp_path):
    path = tmp_path / "table.json"
    path.write_text('[{"a": {"b": 1}, "c": true}, {"a": {"b": 2}, "c": false}]')
    assert read_table(path).to_dict("list") == {"a.b": [1, 2], "c": ["true", "false"]}


def test_a_percentage_is_the_number_that_the_spreadsheet_held(read):
    rows = read("text;share\na;7%\nb;12,3 %\nc;many%\nd;5%%\n")
    assert [row.attributes["share"] for row in rows] == [0.07, 0.123, "many%", "5%%"]


def test_a_frame_does_not_take_a_row_of_totals_for_data(tmp_path):
    (path := tmp_path / "table.csv").write_text("loss,n\npartial,1\ntotal,2\ntotal,3\n")
    assert len(read_table(path)) == 3
    path.write_text("shop,n\nnorth,1\nsouth,2\nTotal,3\n")
    with pytest.raises(InputError, match="row of totals"):
        read_table(path)


def test_rows_may_end_in_a_carriage_return_while_cells_hold_line_feeds(read):
    events = read('text,label\r"a\nb\nc",x\r"d\ne",y\r')
    assert events == [Message("", "a\nb\nc", label="x"), Message("", "d\ne", label="y")]


@pytest.mark.parametrize(
    "cell",
    [
        "Jan 31, 2024 @ 20:30:00.000",
        "1/31/2024 8:30:00\u202fPM",
        "1/31/2024 8:30 p.m.",
        "31/01/2024 21:30 (UTC+01:00)",
        "2024/01/31 3:30:00 PM GMT-5",
        "2024-01-31 21:30:00 +0100 CET",
        "Wed Jan 31 2024 21:30:00 GMT+0100 (Central European Standard Time)",
    ],
)
def test_times_as_browsers_and_dashboards_write_them(read, cell):
    assert read(f'text,ts\na,"{cell}"\n')[0].ts == 1706733000


@pytest.mark.parametrize("content", ["text\nhello\n", '{"text": "hello"}\n'])
def test_a_file_that_is_given_a_label_needs_no_field_for_it(read, content):
    events = read(content, "a.csv" if content[0] == "t" else "a", {"fields.label": "q"}, label="x")
    assert events == [Message("", "hello", label="x")]


@pytest.mark.parametrize(("name", "start"), [("a.xls", "<html>"), ("a.xml", "<?xml version")])
def test_an_export_as_markup_is_not_taken_for_a_log(read, name, start):
    with pytest.raises(InputError, match="export it as CSV"):
        read(f"{start}\n<tr>\n", name)
    assert len(read(f"{start}\n<tr>\n", name, format="log")) == 2
