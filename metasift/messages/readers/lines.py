"""Chunks of bytes, cut at line ends."""

import io
import re
from collections.abc import Iterator
from typing import NamedTuple

from metasift.errors import InputError
from metasift.messages.parse import line_feeds
from metasift.messages.readers.source import ENCODING_HINT, Source
from metasift.messages.types import Rejected

KEPT_BYTES = 4096  # of a record that is refused for its size
CRLF = re.compile(rb"\r\n")  # several times quicker than `bytes.replace`


class Block(NamedTuple):
    """Whole lines, and the number of the first."""

    line: int
    data: bytes


def too_large(what: str, start: bytes, origin: str, limit: int) -> Rejected:
    reason = f"the {what} is larger than {limit} bytes (limits.message_bytes)"
    return Rejected(reason, start[:KEPT_BYTES], origin)


class LineCutter:
    """Holds at most `limit` bytes of an unfinished line; a longer one is refused and skipped."""

    def __init__(self, name: str, limit: int, line: int = 1) -> None:
        self._name, self._limit = name, limit
        self.skipping = False
        self.line = line
        self.rest = b""

    def feed(self, chunk: bytes) -> Iterator[Block | Rejected]:
        if self.skipping:
            _, ended, chunk = chunk.partition(b"\n")
            self.skipping = not ended
            self.line += len(ended)
        if end := chunk.rfind(b"\n") + 1:
            block = Block(self.line, b"".join((self.rest, memoryview(chunk)[:end])))
            self.line += line_feeds(chunk)
            self.rest = b""
            yield block
        self.rest += chunk[end:]
        if len(self.rest) > self._limit:
            refused = too_large("line", self.rest, f"{self._name}:{self.line}", self._limit)
            self.rest, self.skipping = b"", True
            yield refused

    def finish(self) -> Iterator[Block | Rejected]:
        """The last line, if it has no line end."""
        return self.feed(b"\n" if self.rest else b"")


def blocks(source: Source, limit: int) -> Iterator[Block | Rejected]:
    cutter = LineCutter(source.name, limit)
    for chunk in source.chunks:
        yield from cutter.feed(chunk)
    yield from cutter.finish()


def numbered(block: Block) -> Iterator[tuple[int, bytes]]:
    """The lines that are not blank."""
    lines = enumerate(map(bytes.strip, block.data.split(b"\n")), block.line)
    return ((number, line) for number, line in lines if line)


def decoded_lines(block: Block, name: str) -> list[str]:
    """Each ends in a line feed alone. One text for all would be as wide as its widest sign."""
    data = CRLF.sub(b"\n", block.data) if b"\r" in block.data else block.data
    lines: list[str] = []
    try:
        lines += map(bytes.decode, io.BytesIO(data))
    except UnicodeDecodeError:
        line = block.line + len(lines)
        raise InputError(f"{name}:{line} is not UTF-8 text; {ENCODING_HINT}") from None
    return lines
