"""A body is an object, an array or JSON lines, and is answered in the same shape."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Literal, TypeAlias

import msgspec

from metasift.config.settings import Settings
from metasift.daemon.route import RefusalError
from metasift.messages.parse import Parser, decode_json
from metasift.messages.types import Rejected

Shape: TypeAlias = Literal["object", "array", "lines"]

LINE_TYPES = re.compile(rb"ndjson|json-?l", re.IGNORECASE)
# A pretty-printed object has no such line, so a fault in it is not taken for many bad lines.
WHOLE_LINE = re.compile(rb"^\{[^\n]*\}[ \t\r]*$", re.MULTILINE)
JOINED = re.compile(rb'\}\{"')
FILLED_LINE = re.compile(rb"\S[^\n]*")

split_array = msgspec.json.Decoder(list[msgspec.Raw]).decode
encoder = msgspec.json.Encoder()


def read_records(
    body: bytes, content_type: bytes, parser: Parser, settings: Settings
) -> tuple[Shape, list[Any]]:
    """The decoded records, with a Rejected in the place of each that is not JSON."""
    body, most = body.strip(), settings.http.request_records
    if not body:
        raise RefusalError(400, "the body is empty; send an object, an array or JSON lines")
    declared = LINE_TYPES.search(content_type)
    if body.startswith(b"[") and not declared:
        return _array(body, parser, most, settings.limits.message_bytes)
    if declared or (b"\n" in body and WHOLE_LINE.search(body) and not _is_one_value(body)):
        lines = []
        for line in FILLED_LINE.finditer(body):
            lines.append(line[0])
            check_count(len(lines), most)
        return "lines", [parser.decode(line) for line in lines]
    record = parser.decode(body)
    if type(record) is Rejected and JOINED.search(record.raw) and "Extra data" in record.reason:
        record.reason += "; JSON lines need their line ends, so use curl's --data-binary, not -d"
    return "object", [record]


def write_records(shape: Shape, answers: Sequence[object]) -> tuple[bytes, str]:
    """The body and its media type."""
    if shape == "lines":
        return encoder.encode_lines(answers), "application/x-ndjson"
    return encoder.encode(answers if shape == "array" else answers[0]) + b"\n", "application/json"


def _array(body: bytes, parser: Parser, most: int, largest: int) -> tuple[Shape, list[Any]]:
    if body.count(b",") > 20 * most:  # decoding takes many times the body's size in memory
        raise RefusalError(413, f"the array holds more than {20 * most:,} values; send JSON lines")
    if len(body) <= largest:
        with suppress(ValueError, RecursionError):
            check_count(len(records := decode_json(body)), most)
            return "array", records
    try:
        items = split_array(body)
        check_count(len(items), most)
        return "array", [parser.decode(bytes(item)) for item in items]
    except (ValueError, RecursionError):
        pass
    try:
        records = json.loads(body.decode())  # it takes NaN, which Python's clients send
        check_count(len(records), most)
        if len(body) > largest:  # so that each is held to the limit
            records = [parser.decode(_raw(record)) for record in records]
    except (ValueError, RecursionError) as error:
        return "object", [Rejected(f"not a JSON array: {error}", body[:largest])]
    return "array", records


def _raw(record: Any) -> bytes:
    text = json.dumps(record, ensure_ascii=False, separators=(",", ":"))
    return text.encode(errors="backslashreplace")


def _is_one_value(body: bytes) -> bool:
    try:
        msgspec.json.decode(body, type=msgspec.Raw)
    except (ValueError, RecursionError):
        return False
    return True


def check_count(count: int, most: int) -> None:
    if count > most:
        raise RefusalError(413, f"the request has over {most:,} records (http.request_records)")
