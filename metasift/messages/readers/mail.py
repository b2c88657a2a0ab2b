"""Mail: one message (.eml, .emlx, or a file of a Maildir), or many in an mbox."""

import hashlib
import re
from collections.abc import Iterator
from email import message_from_bytes
from email.errors import HeaderParseError
from email.header import decode_header
from email.message import Message as Mail
from email.policy import Compat32

from metasift.config.settings import Settings
from metasift.messages.readers.charsets import decoded
from metasift.messages.readers.formats import SEPARATOR
from metasift.messages.readers.lines import blocks, too_large
from metasift.messages.readers.log import fields_record
from metasift.messages.readers.markup import declared_charset, visible_text
from metasift.messages.readers.source import Record, Source
from metasift.messages.types import Rejected

ATTACHMENT_ROOM = 16  # a mail may be this many times the size of a message
HEADER_LENGTH = 4000
REMEMBERED_IDS = 100_000
ESCAPED_FROM = re.compile(rb"^>(>*From )", re.MULTILINE)
# Until it compacts a folder, Thunderbird only flags a mail that was deleted or moved.
EXPUNGED = re.compile(rb"(?:X-(?:Account-Key|UIDL):.*\n)*X-Mozilla-Status: \w{3}[89a-f]\b", re.I)
APPLE_LENGTH = re.compile(rb"\d{1,12} *\n")  # starts an .emlx file; Mail's own notes end it
ENCODED_WORD = re.compile(r"=\?[^?\s]+\?[bq]\?[^?]*\?=", re.I)
ENCODED_WORDS = re.compile(rf"{ENCODED_WORD.pattern}(?:\s*{ENCODED_WORD.pattern})*", re.I)
DISPLAYED = re.compile(r'"(?:[^"\\]|\\.)*"(?!@)|\([^()]*\)')  # a quoted name, or a comment


class ShortHeaders(Compat32):
    """The parser's time grows with the square of a header's length."""

    def header_source_parse(self, sourcelines: list[str]) -> tuple[str, str]:
        name, value = super().header_source_parse(sourcelines)
        value = value[:HEADER_LENGTH]
        return name, decoded(value.encode("ascii", "surrogateescape"), None)


class MailReader:
    """Mail is known by its Message-ID. Where that is missing or reused, its content decides."""

    def __init__(self, settings: Settings) -> None:
        self._fields = settings.fields
        self._limit = ATTACHMENT_ROOM * settings.limits.message_bytes
        self._digests: dict[str, str] = {}

    def single(self, source: Source) -> Iterator[list[Record]]:
        raw = bytearray()
        for chunk in source.chunks:
            raw += chunk
            if len(raw) > self._limit:
                break
        if length := APPLE_LENGTH.match(raw):
            raw = raw[length.end() :][: int(length[0])]
        if raw.strip():
            yield [self._record(bytes(raw), source.name)]

    def mbox(self, source: Source) -> Iterator[list[Record]]:
        raw, start = bytearray(), 1

        def finished() -> list[Record]:
            mail = bytes(raw) if len(raw) > self._limit else ESCAPED_FROM.sub(rb"\1", raw)
            present = mail.strip() and not EXPUNGED.match(mail)
            return [self._record(mail, f"{source.name}:{start}")] if present else []

        for block in blocks(source, self._limit):
            if isinstance(block, Rejected):  # one line is too long, so the whole mail is
                raw = (raw + block.raw).ljust(self._limit + 1)
                continue
            batch, line = [], block.line
            for number, piece in enumerate(SEPARATOR.split(block.data)):
                if number:
                    batch += finished()
                    raw, start, line = bytearray(), line, line + 1
                if len(raw) <= self._limit:
                    raw += piece
                line += piece.count(b"\n")
            yield batch
        yield finished()

    def _record(self, raw: bytes, origin: str) -> Record:
        if len(raw) > self._limit:
            return Record(origin, too_large("mail", raw, origin, self._limit))
        try:
            mail = message_from_bytes(raw.replace(b"\r\n", b"\n").lstrip(), policy=ShortHeaders())
            text = f"{_header(mail, 'Subject')}\n\n{_body(mail)}".strip()
            sender, receiver = (_address(mail, name) for name in ("From", "To"))
        except RecursionError:
            return Record(origin, Rejected("the mail is nested too deeply", raw, origin))
        if not mail.keys():
            return Record(origin, Rejected("not a mail: it has no headers", raw, origin))
        parts = {
            "from": sender,
            "from_domain": sender.rpartition("@")[2],
            "to": receiver,
            "list": _bracketed(_header(mail, "List-Id")),
        }
        record = fields_record(self._fields, parts, text, _header(mail, "Date"))
        id_ = self._unique(_bracketed(_header(mail, "Message-ID")), repr([*record.values()]))
        return Record(origin, {self._fields.id: id_, **record})

    def _unique(self, id_: str, content: str) -> str:
        digest = hashlib.sha256(content.encode()).hexdigest()[:16]
        if len(self._digests) >= REMEMBERED_IDS:
            self._digests.clear()
        if id_ and self._digests.setdefault(id_, digest) == digest:
            return id_
        return f"{id_ or 'mail'}-{digest}"


def _raw_header(mail: Mail, name: str) -> str:
    return " ".join(str(mail.get(name, "")).split())


def _header(mail: Mail, name: str) -> str:
    return _plain(_raw_header(mail, name))


def _plain(value: str) -> str:
    return " ".join(ENCODED_WORDS.sub(_decoded_words, value).split())


def _decoded_words(words: re.Match[str]) -> str:
    try:
        parts = decode_header(words[0])
    except (HeaderParseError, UnicodeError):
        return words[0]
    return "".join(p if isinstance(p, str) else decoded(p, charset) for p, charset in parts)


def _address(mail: Mail, name: str) -> str:
    """The first one. A name shown beside it is the sender's to choose, and may look like one."""
    value = _raw_header(mail, name)
    for text in DISPLAYED.sub(" ", ENCODED_WORD.sub(" ", value)), _plain(value):
        for mailbox in text.split(","):
            words = re.split(r"[\s:;]+", _bracketed(mailbox[max(mailbox.rfind("<"), 0) :]))
            if found := [word for word in words if "@" in word]:
                return found[-1].strip("\"'").lower()
    return _bracketed(DISPLAYED.sub(" ", value)).lower()  # a local one, such as root


def _bracketed(value: str) -> str:
    return value.split("<", 1)[-1].partition(">")[0].strip()[:250]


def _body(part: Mail) -> str:
    """The text that a reader sees, and the names of attachments."""
    if part.is_multipart():
        inner = [each for each in part.get_payload() if isinstance(each, Mail)]
        texts = [text for text in map(_body, inner) if text]
        return "\n\n".join(texts[:1] if part.get_content_subtype() == "alternative" else texts)
    attached = part.get_content_disposition() == "attachment"
    if attached or part.get_content_maintype() not in ("text", "multipart"):
        return _plain(str(part.get_filename("")))
    payload = part.get_payload(decode=True)
    data, charset = payload if isinstance(payload, bytes) else b"", part.get_content_charset()
    if part.get_content_subtype() == "html":
        return visible_text(decoded(data, charset or declared_charset(data)))
    return decoded(data, charset).strip()
