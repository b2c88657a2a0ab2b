"""A store as one file, and back."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import mkstemp

from metasift.errors import InputError, StoreError
from metasift.storage.migrations import refuse_newer
from metasift.storage.store import FILE, Store, claim


def back_up(folder: str | Path, target: Path) -> None:
    """Copy the store as it stood at one moment. Its writer is not held up."""
    store = Store(folder, read_only=True, as_found=True)
    with store, store.errors(), replacing(target, store) as draft:
        _copy(store.connection, draft, store.path)


def restore(backup: Path, folder: str | Path, replace: bool) -> None:
    """A store that is there already stays untouched until the copy is whole and checked."""
    if not backup.is_file():
        raise InputError(f"cannot read {backup}: it is not a file")
    path = Path(folder).expanduser().absolute() / FILE
    existed = path.exists() and path.stat().st_size > 0
    if existed and not replace:
        raise StoreError(f"there is a store in {path.parent}; --replace overwrites it")
    with closing(sqlite3.connect(f"{backup.absolute().as_uri()}?mode=ro", uri=True)) as source:
        _check(source, backup)
        with os.fdopen(claim(path)), replacing(path) as draft:
            _copy(source, draft, backup)
            for suffix in "-wal", "-shm":  # left over, they would be applied to the new file
                path.with_name(FILE + suffix).unlink(missing_ok=True)


@contextmanager
def replacing(target: Path, store: Store | None = None) -> Iterator[Path]:
    """A private draft that takes the place of `target` only if the block succeeds."""
    if store and store.path and str(target.resolve()).startswith(str(store.path.resolve())):
        raise InputError(f"{target} is, or is named like, the store's own file")
    if target.exists() and not target.is_file():
        raise InputError(f"cannot write {target}: it is not a file")
    try:
        descriptor, name = mkstemp(prefix=f".{target.name}.", dir=target.parent)
    except OSError as error:
        raise InputError(f"cannot write {target}: {error.strerror}") from None
    draft = Path(name)
    try:
        yield draft
        os.fsync(descriptor)
        draft.replace(target)
    finally:
        os.close(descriptor)
        draft.unlink(missing_ok=True)


def _check(source: sqlite3.Connection, where: Path) -> None:
    try:
        (verdict,) = source.execute("PRAGMA integrity_check(1)").fetchone()
        is_ours = source.execute("SELECT 1 FROM sqlite_master WHERE name = 'precedents'").fetchone()
    except sqlite3.DatabaseError as error:
        verdict = str(error)
    if verdict != "ok":
        raise StoreError(f"{where} is damaged or is no backup ({verdict.splitlines()[-1]})")
    if not is_ours:
        raise StoreError(f"{where} is no backup of a metasift store")
    refuse_newer(source, where)


def _copy(source: sqlite3.Connection, draft: Path, where: object) -> None:
    try:
        source.execute("VACUUM INTO ?", (str(draft.absolute()),))
    except sqlite3.OperationalError as error:
        raise StoreError(f"cannot copy {where} into {draft.parent}: {error}") from error
