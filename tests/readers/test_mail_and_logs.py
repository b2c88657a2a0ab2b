from email.message import EmailMessage

import pytest

from metasift.messages.types import Message, Rejected
from tests.readers.helpers import events_of


def mail(id_="<1@example.org>", body="Hello\nFrom here on\n"):
    message = EmailMessage()
    message["From"] = '"Desk, Süd" <Desk@Example.org>'
    message["To"] = "me@example.com, you@example.com"
    message["Subject"] = "Grüße aus Köln"
    message["Date"] = "Wed, 31 Jan 2024 10:30:00 +0100"
    if id_:
        message["Message-ID"] = id_
    message.set_content(body, charset="latin-1", cte="quoted-printable")
    return message


def mbox(*mails):
    escaped = (bytes(each).replace(b"\nFrom h", b"\n>From h") for each in mails)
    return b"".join(b"From a@example.org Wed Jan 31 09:30:00 2024\n" + m + b"\n" for m in escaped)


EXPECTED = Message(
    "1@example.org",
    "Grüße aus Köln\n\nHello\nFrom here on",
    {"from": "desk@example.org", "from_domain": "example.org", "to": "me@example.com"},
    1706693400,
)


def test_a_mail_reads_the_same_in_every_container(read):
    assert read(bytes(mail()), "a.eml") == [EXPECTED]
    assert read(bytes(mail()).replace(b"\n", b"\r\n"), "saved") == [EXPECTED]
    assert read(b"X-Spam.Score: 1\n" + bytes(mail()), "saved") == [EXPECTED]
    assert read(b"%d  \n%b<plist/>" % (len(bytes(mail())), bytes(mail())), "1.emlx") == [EXPECTED]
    assert read(mbox(mail(), mail()), "Inbox") == [EXPECTED, EXPECTED]


def test_a_maildir_is_taught_under_one_label_without_its_subfolders(tmp_path):
    for number, name in enumerate(["new/2", "cur/1:2,S", "tmp/3", ".Sent/cur/4"]):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_bytes(bytes(mail(f"<{number}@x>")))
    (tmp_path / "dovecot-uidlist").write_text("3 V1 N3\n")
    events = events_of(tmp_path, label="spam")
    assert [(event.id, event.label) for event in events] == [("1@x", "spam"), ("0@x", "spam")]


def test_html_gives_its_visible_text_and_links_and_an_attachment_its_name(read):
    message = mail()
    page = '<style>p {}</style><p>Win&nbsp;<a href="http://x.example/y">now</a><!-- no --></p>'
    message.set_content(page, subtype="html")
    message.add_attachment(b"MZ", "application", "octet-stream", filename="prize.exe")
    (event,) = read(bytes(message), "a.eml")
    assert event.text == "Grüße aus Köln\n\nWin http://x.example/y now\n\nprize.exe"


def test_missing_or_reused_ids_are_told_apart_by_content(read):
    content = mbox(mail(), mail(body="other"), mail(None), mail(None, "other"))
    ids = [event.id for event in read(content, "a.mbox")]
    assert len(set(ids)) == 4
    assert ids == [event.id for event in read(content, "b.mbox")]


def test_made_up_character_sets_and_raw_headers_are_read(read):
    raw = "From: a@b\nSubject: тема =?nope?q?x?=\nContent-Type: text/plain; charset=nope\n\nhi"
    assert read(raw, "a.eml")[0].text == "тема x\n\nhi"


def test_an_oversized_mail_is_refused_and_the_next_is_read(read):
    content = mbox(mail(body="line\n" * 5000), mail())
    refused, event = read(content, "a.mbox", {"limits.message_bytes": 1000})
    assert "limits.message_bytes" in refused.reason
    assert event == EXPECTED


def test_log_lines(read):
    lines = [
        b"Jul  7 15:09:17 web1 sshd[24]: session opened",
        b"2024-01-31T09:30:00Z ERROR db: \x1b[31mtimeout\x1b[0m\r",
        b"",
        b"caf\xe9",
        b"anything, else",
    ]
    syslog, stamped, bad, plain = read(b"\n".join(lines), "messages")
    assert syslog == Message("", "session opened", {"host": "web1", "program": "sshd"})
    assert stamped == Message("", "ERROR db: timeout", ts=1706693400)
    assert isinstance(bad, Rejected) and bad.origin.endswith("messages:4")
    assert plain == Message("", "anything, else")


@pytest.mark.parametrize(
    "sender",
    [
        '"Boss <boss@corp.example>" <eve@x.example>',
        "=?utf-8?q?Boss_=3Cboss@corp.example=3E?= <eve@x.example>",
        "boss@corp.example <eve@x.example>",
        "eve@x.example (Boss <boss@corp.example>)",
        "eve@x.example, Boss <boss@corp.example>",
        "Doe, Eve <eve@x.example>",
        "=?utf-8?q?Eve_=3Ceve@x.example=3E?=",
    ],
)
def test_the_sender_is_the_address_and_not_the_name_shown(read, sender):
    (event,) = read(f"From: {sender}\n\nhello", "a.eml")
    assert event.attributes == {"from": "eve@x.example", "from_domain": "x.example"}


@pytest.mark.parametrize(
    ("declared", "used", "text"),
    [
        ("", "cp1252", "déjà vu"),
        ("us-ascii", "utf-8", "déjà vu"),
        ("iso-8859-1", "cp1252", "it’s €5"),
        ("gb2312", "gbk", "電子郵件"),
        ("ks_c_5601-1987", "cp949", "똠방각하"),
        ("windows-874", "cp874", "สวัสดี"),
    ],
)
def test_a_mail_is_decoded_as_mail_programs_do(read, declared, used, text):
    content = f"Content-Type: text/plain; charset={declared}\n\n{text}".encode(used)
    assert read(content, "a.eml")[0].text == text


def test_html_reads_as_it_is_shown(read):
    page = '<meta charset="koi8-r"><p>re<b>fund</b><br>if 1 < 2 > 0<img alt="a>b">привет'
    (event,) = read(f"Content-Type: text/html\n\n{page}".encode("koi8-r"), "a.eml")
    assert event.text == "refund if 1 < 2 > 0 привет"


@pytest.mark.parametrize("name", ["счёт.pdf", "=?UTF-8?B?0YHRh9GR0YIucGRm?="])
def test_names_in_headers_are_decoded(read, name):
    headers = f'Subject: C:\\users {name}\nContent-Type: application/pdf; name="{name}"'
    assert read(f"{headers}\n\nx", "a.eml")[0].text == "C:\\users счёт.pdf\n\nсчёт.pdf"


@pytest.mark.parametrize(
    ("line", "text", "attributes"),
    [
        ("2024-01-31T09:30:00Z connection failed: timeout", "connection failed: timeout", {}),
        ("2024-01-31 10:30:00 +0100 error db: \x1b[Kdown", "error db: down", {}),
        (
            "2024-01-31T10:30:00+01:00 web1 kernel: oops",
            "oops",
            {"host": "web1", "program": "kernel"},
        ),
        ("2024-01-31T09:30:00Z web1 sshd[2]: in", "in", {"host": "web1", "program": "sshd"}),
        (
            "<34>1 2024-01-31T09:30:00Z web1 su 12 ID47 - no",
            "no",
            {"host": "web1", "program": "su"},
        ),
    ],
)
def test_only_a_syslog_line_gives_up_words_as_host_and_program(read, line, text, attributes):
    assert read(line, "messages") == [Message("", text, attributes, 1706693400)]


def test_a_log_may_begin_like_a_mail(read):
    assert [each.text for each in read("Received: 5 items\nDone", "a.log")] == [
        "Received: 5 items",
        "Done",
    ]


def test_what_programs_leave_in_a_folder_is_not_taught(tmp_path):
    (tmp_path / "Junk").write_bytes(mbox(mail()))
    for name in "Junk.msf", "desktop.ini", "Thumbs.db", "~$sheet.xlsx", "table_of_contents":
        (tmp_path / name).write_text("[ViewState]\nMode=\n")
    assert events_of(tmp_path) == [EXPECTED]


@pytest.mark.parametrize("line", ["From 9:00 to 17:00", "From 2024, Mon to Fri at nine"])
def test_a_body_line_that_starts_with_from_does_not_end_the_mail(read, line):
    first, second = read(mbox(mail(body=f"Open\n{line}\nBye"), mail("<2@example.org>")), "a.mbox")
    assert first.text.endswith(f"{line}\nBye")
    assert second.id == "2@example.org"


def test_mail_that_thunderbird_has_deleted_or_moved_is_left_out(read):
    starts = {
        "moved": "X-Mozilla-Status: 0009",
        "deleted": "X-Account-Key: account1\r\nX-UIDL: 7\r\nX-Mozilla-Status: 100b",
        "kept": "X-Mozilla-Status: 0081",
        "forged": "Received: by example.com\r\nX-Mozilla-Status: 0009",
    }
    line = "From - Mon Jan  1 00:00:00 2024"
    box = "".join(f"{line}\r\n{start}\r\nSubject: {name}\r\n\r\n" for name, start in starts.items())
    assert [mail.text for mail in read(box, "Inbox")] == ["kept", "forged"]
