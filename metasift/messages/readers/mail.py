"""Mail: one message (.eml, or a file of a Maildir), or many in an mbox."""

import hashlib
import html
import re
from collections.abc import Iterator
from email import message_from_bytes
from email.errors import HeaderParseError
from email.header import decode_header
from email.message import Message as Mail
from email.policy import Compat32
from email.utils import parseaddr

from metasift.config.settings import Settings
from metasift.messages.readers.formats import SEPARATOR
from metasift.messages.readers.lines import blocks, too_large
from metasift.messages.readers.log import fields_record
from metasift.messages.readers.source import Record, Source
from metasift.messages.types import Rejected

ATTACHMENT_ROOM = 16  # a mail may be this many times the size of a message
HEADER_LENGTH = 4000
REMEMBERED_IDS = 100_000
ESCAPED_FROM = re.compile(rb"^>(>*From )", re.MULTILINE)
HIDDEN = re.compile(r"<(script|style)\b.*?(?:</\1\s*>|\Z)|<!--.*?(?:-->|\Z)", re.I | re.DOTALL)
TAG = re.compile(r"<[^<>]*>")
LINK = re.compile(r"""\bhref\s*=\s*["']?(https?://[^\s"'<>]+)""", re.I)


class ShortHeaders(Compat32):
    """The parser's time grows with the square of a header's length."""

    def header_source_parse(self, sourcelines: list[str]) -> tuple[str, str]:
        name, value = super().header_source_parse(sourcelines)
        return name, value[:HEADER_LENGTH]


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
        if raw.strip():
            yield [self._record(bytes(raw), source.name)]

    def mbox(self, source: Source) -> Iterator[list[Record]]:
        raw, start = bytearray(), 1

        def finished() -> list[Record]:
            mail = bytes(raw) if len(raw) > self._limit else ESCAPED_FROM.sub(rb"\1", raw)
            return [self._record(mail, f"{source.name}:{start}")] if mail.strip() else []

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


def _header(mail: Mail, name: str) -> str:
    found = (value for key, value in mail.raw_items() if key.lower() == name.lower())
    value = _text(str(next(found, "")).encode("ascii", "surrogateescape"), None)
    try:
        parts = decode_header(value)
    except HeaderParseError:
        parts = [(value, None)]
    # Beside an encoded word, plain text comes back as bytes in Python's own escape codec.
    texts = (p if isinstance(p, str) else _text(p, c or "raw-unicode-escape") for p, c in parts)
    return " ".join("".join(texts).split())


def _address(mail: Mail, name: str) -> str:
    value = _header(mail, name)
    return (_bracketed(value) if "<" in value else parseaddr(value.split(",")[0])[1]).lower()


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
        return str(part.get_filename(""))
    payload = part.get_payload(decode=True)
    text = _text(payload, part.get_content_charset()) if isinstance(payload, bytes) else ""
    if part.get_content_subtype() == "html":
        visible = TAG.sub(
            lambda tag: " ".join(["", *LINK.findall(tag[0]), ""]), HIDDEN.sub("", text)
        )
        text = " ".join(html.unescape(visible).split())
    return text.strip()


def _text(data: bytes, charset: str | None) -> str:
    try:
        return data.decode(charset or "utf-8", "replace")
    except (LookupError, ValueError):  # senders make up the names of character sets
        return data.decode("utf-8", "replace")
