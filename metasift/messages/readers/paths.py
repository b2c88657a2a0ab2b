"""The sources behind a path: standard input, a file, a Maildir, or the files of a folder."""

import re
import sys
from collections.abc import Iterator
from io import BufferedIOBase
from pathlib import Path
from typing import cast

from metasift.config.reading import Format, Reading
from metasift.errors import InputError
from metasift.messages.readers.formats import refuse_binary, sniff
from metasift.messages.readers.source import Progress, Source, open_source

MAILDIR = ("cur", "new")
# What file managers, Excel, archivers and mail programs leave beside the files that a user sees.
UNSEEN = re.compile(
    r"\..*|~\$.*|desktop\.ini|thumbs\.db|__MACOSX|.*\.msf|table_of_contents|info\.plist",
    re.I | re.S,
)


def sources(
    path: str | Path, reading: Reading, progress: Progress | None = None
) -> Iterator[tuple[Source, Format]]:
    for name, stream in _streams(path):
        source = open_source(name, stream, reading, progress)
        refuse_binary(source)
        yield source, reading.format or ("eml" if _is_maildir(Path(path)) else sniff(source))


def size_of(path: str | Path) -> int | None:
    """How many bytes `progress` will be told of, if that is known."""
    return None if path == "-" else sum(file.stat().st_size for file in _files(Path(path))) or None


def _streams(path: str | Path) -> Iterator[tuple[str, BufferedIOBase]]:
    if path == "-":
        yield "stdin", cast(BufferedIOBase, sys.stdin.buffer)
        return
    for file in _files(Path(path)):
        try:
            stream = file.open("rb")
        except OSError as error:
            raise InputError(f"cannot read {file}: {error.strerror}") from None
        with stream:
            yield str(file), stream


def _is_maildir(path: Path) -> bool:
    return all((path / name).is_dir() for name in MAILDIR)


def _files(path: Path) -> list[Path]:
    """In the order of their names, which in a Maildir is the order of arrival."""
    if not path.exists():
        raise InputError(f"cannot read {path}: there is no such file")
    if not path.is_dir():
        return [path]
    if _is_maildir(path):
        inside = [entry for name in MAILDIR for entry in (path / name).iterdir()]
    else:
        inside = list(path.iterdir())
    seen = (entry for entry in inside if not UNSEEN.fullmatch(entry.name))
    visible = (entry for entry in seen if entry.is_file() or not entry.is_symlink())
    return [file for entry in sorted(visible, key=lambda e: e.name) for file in _files(entry)]
