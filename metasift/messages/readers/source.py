"""A file or standard input as chunks of bytes, each handed on as soon as the input pauses."""

import codecs
import fcntl
import re
import select
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from io import BufferedIOBase
from itertools import chain
from pathlib import PurePath
from typing import Any, NamedTuple, TypeAlias

from metasift.config.reading import Reading
from metasift.config.text import wide_encoding
from metasift.errors import InputError

CHUNK = 2**20
# Each commit waits for the disk and finds the processor's caches cold, so batches are large.
BATCH, BULK, BULK_WAIT = 4 * CHUNK, 2**16, 0.003
GZIP = b"\x1f\x8b"
GZIP_WINDOW = 16 + zlib.MAX_WBITS
CLASSIC_MAC = re.compile(rb"[^\r\n]*+\r++[^\n]")  # the first line ends in a carriage return alone
ENCODING_HINT = "name its encoding with --encoding, such as cp1252 or utf-16"

Progress: TypeAlias = Callable[[int], object]


class Record(NamedTuple):
    """A decoded value, or a Rejected, and where it was found, such as "tickets.csv:12"."""

    origin: str
    value: Any


@dataclass
class Source:
    """Bytes without compression or byte-order mark; UTF-8 if another encoding was declared."""

    name: str
    head: bytes  # the start of `chunks`, at least a line of it
    chunks: Iterator[bytes]
    is_file: bool

    @property
    def suffix(self) -> str:
        return PurePath(self.name.lower().removesuffix(".gz")).suffix


def open_source(
    name: str, stream: BufferedIOBase, reading: Reading, progress: Progress | None = None
) -> Source:
    head, chunks = _peek(_arrivals(stream, progress), lambda head: len(head) >= len(GZIP))
    if head.startswith(GZIP):
        chunks = _inflated(chunks, name)
    head, chunks = _peek(chunks, lambda head: len(head) >= 4 or b"\n" in head)
    if (wide := wide_encoding(head)) or not reading.is_utf8:
        chunks = _transcoded(chunks, name, wide or reading.encoding)
    head, chunks = _peek(chunks, _shows_format)
    head = next(chunks).removeprefix(codecs.BOM_UTF8)
    chunks = chain([head], chunks)
    if CLASSIC_MAC.match(head):
        head, chunks = head.replace(b"\r", b"\n"), (c.replace(b"\r", b"\n") for c in chunks)
    return Source(name, head, chunks, stream.seekable())


def _shows_format(head: bytes) -> bool:
    """One line is enough, since the sender may be waiting for its answer."""
    start = head.removeprefix(codecs.BOM_UTF8).lstrip()
    return len(head) >= CHUNK or (b"\n" in start and start.rstrip() not in (b"{", b"["))


def _peek(
    chunks: Iterator[bytes], enough: Callable[[bytes], bool]
) -> tuple[bytes, Iterator[bytes]]:
    head = b""
    for chunk in chunks:
        head += chunk
        if enough(head):
            break
    return head, chain([head], chunks)


def _arrivals(stream: BufferedIOBase, progress: Progress | None) -> Iterator[bytes]:
    with suppress(OSError, AttributeError):  # a wider pipe gives larger batches, on Linux
        fcntl.fcntl(stream, fcntl.F_SETPIPE_SZ, CHUNK)
    while chunk := stream.read1(BATCH):
        parts, size = [chunk], len(chunk)
        while size < BATCH and _is_ready(stream, size) and (more := stream.read1(BATCH - size)):
            parts.append(more)
            size += len(more)
        if progress:
            progress(size)
        yield b"".join(parts)


def _is_ready(stream: BufferedIOBase, size: int) -> bool:
    """A writer of bulk gets a moment to fill the pipe again."""
    wait = BULK_WAIT if size >= BULK else 0
    return not stream.seekable() and bool(select.select([stream], [], [], wait)[0])


def _inflated(chunks: Iterable[bytes], name: str) -> Iterator[bytes]:
    inflater = zlib.decompressobj(GZIP_WINDOW)
    try:
        for data in chunks:
            while data := data.lstrip(b"\0") if inflater.eof else data:
                if inflater.eof:  # gzip files may be joined end to end
                    inflater = zlib.decompressobj(GZIP_WINDOW)
                yield inflater.decompress(data, BATCH)
                data = inflater.unused_data if inflater.eof else inflater.unconsumed_tail
        yield inflater.flush()
    except zlib.error as error:
        raise InputError(f"{name} is a damaged gzip file: {error}") from None
    if not inflater.eof:
        raise InputError(f"{name} is a gzip file that is cut short")


def _transcoded(chunks: Iterable[bytes], name: str, encoding: str) -> Iterator[bytes]:
    try:
        for text in codecs.iterdecode(chunks, encoding):
            yield text.encode()
    except UnicodeError as error:
        raise InputError(f"{name} is not in the encoding {encoding}: {error}") from None
