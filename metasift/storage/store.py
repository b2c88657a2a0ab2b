"""The connection to a store: one writer, and any number of readers."""

import fcntl
import os
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Self

from metasift.errors import StoreError
from metasift.storage.migrations import is_behind, migrate, refuse_newer

FILE = "metasift.db"
SCRATCH_PRAGMAS = "PRAGMA page_size = 16384; PRAGMA journal_mode = MEMORY; PRAGMA secure_delete = 0"
WRITER_PRAGMAS = """
    PRAGMA page_size = 16384;
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = FULL;
    PRAGMA wal_autocheckpoint = 700;
    PRAGMA journal_size_limit = 16777216;
    PRAGMA cache_size = -8192;
    PRAGMA secure_delete = FAST;
"""


class Store:
    """A folder with one SQLite database. Without a folder, a scratch one that leaves no trace."""

    def __init__(
        self, folder: str | Path | None, *, read_only: bool = False, as_found: bool = False
    ) -> None:
        """A store of an earlier release is upgraded first, unless it is to be read `as_found`."""
        self.folder = None if folder is None else Path(folder).expanduser().absolute()
        self.path = None if self.folder is None else self.folder / FILE
        with ExitStack() as resources, self.errors():
            if self.path is None:
                self._connect("", resources).executescript(SCRATCH_PRAGMAS)
            elif read_only:
                if not self.path.is_file():
                    raise StoreError(f"there is no store in {self.folder}; name one with --state")
                refuse_newer(self._connect(f"{self.path.as_uri()}?mode=ro", resources), self.path)
                if not as_found and is_behind(self.connection):
                    Store(folder).close()
            else:
                resources.callback(os.close, claim(self.path))
                refuse_newer(self._connect(self.path.as_uri(), resources), self.path)
                self.connection.executescript(WRITER_PRAGMAS)
            if not read_only:
                migrate(self.connection)
            self._resources, self._open = resources.pop_all(), True

    @classmethod
    def reader(cls, folder: str | Path) -> Self:
        """A connection that cannot write, and works beside a running daemon."""
        return cls(folder, read_only=True)

    def _connect(self, uri: str, resources: ExitStack) -> sqlite3.Connection:
        self.connection = sqlite3.connect(
            uri, uri=True, timeout=10, isolation_level=None, check_same_thread=False
        )
        resources.callback(self.connection.close)
        return self.connection

    def execute(self, sql: str, params: Sequence[Any] | Mapping[str, Any] = ()) -> sqlite3.Cursor:
        try:
            return self.connection.execute(sql, params)
        except sqlite3.DatabaseError:
            with self.errors():
                raise

    def records(
        self, sql: str, params: Sequence[Any] | Mapping[str, Any] = ()
    ) -> list[dict[str, Any]]:
        """The rows of a query, by column name."""
        with self.errors():
            cursor = self.connection.execute(sql, params)
            names = [column[0] for column in cursor.description]
            return [dict(zip(names, row, strict=True)) for row in cursor]

    @property
    def in_transaction(self) -> bool:
        return self._open and self.connection.in_transaction

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Commit everything in the block or nothing. An inner block joins the outer one.

        On a reader, the block sees the store as it stood at one moment.
        """
        if self.in_transaction:
            yield
            return
        with self.errors():
            self.connection.execute("BEGIN")
            try:
                yield
                self.connection.execute("COMMIT")
            finally:
                self.connection.rollback()

    @contextmanager
    def errors(self) -> Iterator[None]:
        """Turn what an operator can mend into a StoreError; faults in our SQL stay as they are."""
        try:
            yield
        except sqlite3.DatabaseError as error:
            if "closed database" in str(error):
                raise StoreError("the store has been closed") from None
            where = self.path or "the scratch store"
            code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF
            if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                raise StoreError(f"{where} is damaged ({error}); restore a backup") from error
            if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
                raise StoreError(f"cannot write to {where}: the disk is full or failing") from error
            if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY):
                raise StoreError(f"cannot use {where}: {error}") from error
            raise

    def probe(self) -> None:
        """Raise StoreError unless the disk has room for a small batch."""
        with self.transaction():
            self.execute("REPLACE INTO snapshots VALUES ('probe', 0, 0, zeroblob(262144))")
        self.execute("DELETE FROM snapshots WHERE name = 'probe'")

    def shrink_log(self) -> None:
        """Empty the write-ahead log, unless a reader still needs it."""
        self.execute("PRAGMA busy_timeout = 0")
        try:
            self.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        finally:
            self.execute("PRAGMA busy_timeout = 10000")

    def close(self) -> None:
        self._open = False
        self._resources.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def claim(path: Path) -> int:
    """Create the store, private to this user, and hold its lock until the descriptor closes."""
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = os.open(path.parent / "lock", os.O_RDWR | os.O_CREAT, 0o600)
    except OSError as error:
        raise StoreError(f"cannot keep a store in {path.parent}: {error.strerror}") from None
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(lock)
        raise StoreError(
            f"the store in {path.parent} is in use by another metasift process;"
            " stop it, use its HTTP API, or choose another --state"
        ) from None
    if not path.exists():
        path.touch(mode=0o600)  # SQLite gives its side files the same mode
    return lock
