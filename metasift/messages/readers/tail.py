"""A growing file, read on from a cursor, whatever log rotation has done to it since."""

import gzip
import os
import re
import time
import zlib
from contextlib import suppress
from io import BufferedIOBase
from pathlib import Path
from typing import NamedTuple

from metasift.messages.readers.lines import Block, LineCutter
from metasift.messages.readers.source import CHUNK
from metasift.messages.types import Rejected

WINDOW = 512
ROTATED = r"[.-]\d[\d._-]*(\.gz)?"  # app.log.1, app.log-20240131.gz
QUIET_SECONDS = 1.0  # a writer may add to the old file for a moment after the new one appears


class Cursor(NamedTuple):
    """`check` sums the first and the last bytes read, so it knows a copy of the file as well."""

    position: int = 0
    line: int = 1
    inode: int = 0
    check: int = 0


class Tail:
    def __init__(self, path: Path, cursor: Cursor, limit: int) -> None:
        self.path, self.cursor, self._limit = path, cursor, limit
        self.head = b""  # the start of the file that is being read
        self._end = b""  # the bytes before the cursor
        self._file: BufferedIOBase | None = None

    def read(self) -> list[Block | Rejected]:
        """The next whole lines, if there are any yet. The cursor moves past them."""
        if not isinstance(self._file, gzip.GzipFile | None) and not self._continues(self._file):
            self.close()  # it was truncated, perhaps after being copied
        file = self._file or self._find()
        if file is None:
            return []
        status = os.fstat(file.fileno())
        successor = self._successor(status)
        file.seek(self.cursor.position)
        data = file.read(CHUNK // 4) + file.readline(self._limit + 1)
        if successor and not data:
            self._open_at_start(successor)
            return self.read()
        return self._cut(data, is_final=successor is not None)

    def close(self) -> None:
        if self._file:
            self._file.close()
        self._file = None

    def _cut(self, data: bytes, is_final: bool) -> list[Block | Rejected]:
        cutter = LineCutter(str(self.path), self._limit, self.cursor.line)
        cutter.skipping = self._end[-1:] not in b"\n"
        found = list(cutter.feed(data))
        if is_final:
            found += cutter.finish()
        taken = data[: len(data) - len(cutter.rest)]
        self.head = (self.head + taken[:WINDOW])[:WINDOW]
        self._end = (self._end + taken[-WINDOW:])[-WINDOW:]
        position, check = self.cursor.position + len(taken), zlib.crc32(self.head + self._end)
        self.cursor = Cursor(position, cutter.line, self.cursor.inode, check)
        return found

    def _continues(self, file: BufferedIOBase) -> bool:
        """Whether the file holds what was read so far."""
        size = min(WINDOW, self.cursor.position)
        if not isinstance(file, gzip.GzipFile):
            file.seek(0, os.SEEK_END)  # drops buffered bytes, which may be gone from the file
        file.seek(0)
        self.head = file.read(size)
        file.seek(self.cursor.position - size)
        self._end = file.read(size)
        return zlib.crc32(self.head + self._end) == self.cursor.check

    def _find(self) -> BufferedIOBase | None:
        """Open the file of the cursor under the name it has now, or else start afresh."""
        files = self._versions()
        moved = [path for path, status in files if _inode(status) == self.cursor.inode]
        copies = [path for path, _ in reversed(files)] if self.cursor.position else []
        if self.path in copies and self.cursor.inode and not moved:
            copies.append(copies.pop(copies.index(self.path)))  # a new file may begin alike
        for path in dict.fromkeys(moved + copies):
            with suppress(FileNotFoundError, EOFError, gzip.BadGzipFile, zlib.error):
                file = self._open(path)
                if self._continues(file):
                    return file
        self.close()
        with suppress(FileNotFoundError):
            self._open_at_start(self.path)
        return self._file

    def _open(self, path: Path) -> BufferedIOBase:
        self.close()
        self._file = gzip.GzipFile(path) if path.suffix == ".gz" else path.open("rb")
        return self._file

    def _open_at_start(self, path: Path) -> None:
        self.cursor = Cursor(inode=_inode(os.fstat(self._open(path).fileno())))
        self.head = self._end = b""

    def _successor(self, current: os.stat_result) -> Path | None:
        """The file that was written next, once the current one is finished."""
        with suppress(FileNotFoundError):
            if os.path.samestat(self.path.stat(), current):
                return None
        if abs(time.time() - current.st_mtime) < QUIET_SECONDS:
            return None
        for path, status in self._versions():
            if status.st_size and (path == self.path or status.st_mtime > current.st_mtime):
                return path
        return None

    def _versions(self) -> list[tuple[Path, os.stat_result]]:
        """The rotated files, oldest first, and then the path itself."""
        pattern = re.compile(re.escape(self.path.name) + f"({ROTATED})?")
        found = []
        for path in self.path.parent.glob("*"):
            if pattern.fullmatch(path.name):
                with suppress(FileNotFoundError):
                    found.append((path, path.stat()))
        return sorted(found, key=lambda each: (each[0] == self.path, each[1].st_mtime))


def _inode(status: os.stat_result) -> int:
    return status.st_ino % 2**63  # SQLite's integers are signed
