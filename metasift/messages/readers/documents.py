"""JSON that is not one record a line: an array, or indented objects. It is read piece by piece."""

import re
from collections.abc import Iterator
from typing import Any

from metasift.config.settings import Settings
from metasift.errors import InputError
from metasift.messages.parse import Parser
from metasift.messages.readers.lines import too_large
from metasift.messages.readers.source import Record, Source
from metasift.messages.types import Rejected

# Everything up to the next bracket that is outside a string.
TO_BRACKET = re.compile(rb'(?:[^"\[\]{}]++|"(?:[^"\\]++|\\.)*+")*+[\[\]{}]', re.DOTALL)
PADDING = b" \t\r\n,"
WRAPPER_DEPTH = 3


class Elements:
    """Finds where each value of the outermost array ends, by counting brackets."""

    def __init__(self) -> None:
        self.rest = b""
        self.line = 1
        self.in_array = False
        self._depth = 0
        self._scanned = 0

    def feed(self, chunk: bytes) -> Iterator[tuple[int, bytes]]:
        data, start, at = self.rest + chunk, 0, self._scanned
        while found := TO_BRACKET.match(data, at):
            at = found.end()
            bracket = data[at - 1 : at]
            if self._depth == 0:
                yield from self._take(data[start : at - 1])  # numbers or text between objects
                start = at - 1
                if bracket in b"]}" or (bracket == b"[" and not self.in_array):
                    self.in_array, start = bracket == b"[", at
                    continue
            self._depth += 1 if bracket in b"[{" else -1
            if self._depth == 0:
                yield from self._take(data[start:at])
                start = at
        self.rest, self._scanned = data[start:], at - start

    def _take(self, piece: bytes) -> Iterator[tuple[int, bytes]]:
        if value := piece.strip(PADDING):
            yield self.line + piece.count(b"\n", 0, piece.index(value[:1])), value
        self.line += piece.count(b"\n")


def document_records(source: Source, settings: Settings) -> Iterator[list[Record]]:
    elements, parser, limit = Elements(), Parser(settings), settings.limits.message_bytes
    for chunk in source.chunks:
        batch: list[Record] = []
        for line, raw in elements.feed(chunk):
            origin = f"{source.name}:{line}"
            value = parser.decode(raw, origin)
            values = [value] if elements.in_array else _unwrapped(value, settings)
            for number, each in enumerate(values, 1):
                batch.append(Record(origin if each is value else f"{origin}, item {number}", each))
        yield batch
        if len(elements.rest) > limit:
            reason = too_large("value", b"", "", limit).reason
            advice = "" if elements.in_array else ". For an object around an array, raise the limit"
            where = f"{source.name}:{elements.line}"
            raise InputError(f"{where}: {reason}, or is never closed{advice}")
    if elements.in_array or elements.rest.strip(PADDING):
        origin = f"{source.name}:{elements.line}"
        yield [Record(origin, Rejected("the JSON is cut short", elements.rest, origin))]


def _unwrapped(value: Any, settings: Settings) -> list[Any]:
    """The records of an export such as {"count": 2, "tickets": [{...}, {...}]}."""
    fields = settings.fields
    if not isinstance(value, dict) or _has_any(value, *fields.text, fields.label):
        return [value]
    lists = _lists_of_objects(value, WRAPPER_DEPTH)
    if with_text := [each for each in lists if any(_has_any(one, *fields.text) for one in each)]:
        return [one for each in with_text for one in each]
    lists = _lists_of_objects(value, 1)
    return lists[0] if len(lists) == 1 and not _has_any(value, fields.id) else [value]


def starts_with_page(source: Source, settings: Settings) -> bool:
    """Whether the first line is no message but an API's answer, with the texts in an array."""
    value = Parser(settings).decode(source.head[: source.head.find(b"\n") + 1 or None])
    fields, found = settings.fields, _unwrapped(value, settings)
    if source.suffix in (".jsonl", ".ndjson") or _has_any(value, fields.id, *fields.text):
        return False
    return any(_has_any(each, *fields.text) for each in found)


def _has_any(value: Any, *names: str) -> bool:
    return isinstance(value, dict) and any(name.partition(".")[0] in value for name in names)


def _lists_of_objects(value: Any, depth: int) -> list[list[Any]]:
    if isinstance(value, dict) and depth:
        return [found for inner in value.values() for found in _lists_of_objects(inner, depth - 1)]
    return [value] if value and isinstance(value, list) and isinstance(value[0], dict) else []
