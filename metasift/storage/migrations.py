"""The schema, as the SQL files of `schema/` applied in the order of their names."""

import sqlite3
from collections.abc import Callable
from pathlib import Path

from sqlite_utils import Database, Migrations

from metasift.errors import StoreError

SCRIPTS = sorted((Path(__file__).parent / "schema").glob("*.sql"))


def refuse_newer(connection: sqlite3.Connection, where: object) -> None:
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    applied = {migration.name for migration in _migrations().applied(_database(connection))}
    if version > len(SCRIPTS) or applied - {script.stem for script in SCRIPTS}:
        raise StoreError(f"{where} was written by a newer release; upgrade metasift to open it")


def is_behind(connection: sqlite3.Connection) -> bool:
    return bool(connection.execute("PRAGMA user_version").fetchone()[0] < len(SCRIPTS))


def migrate(connection: sqlite3.Connection) -> None:
    _migrations().apply(_database(connection))


def _database(connection: sqlite3.Connection) -> Database:
    return Database(connection, execute_plugins=False)


def _migrations() -> Migrations:
    migrations = Migrations("metasift")
    for version, script in enumerate(SCRIPTS, 1):
        migrations(name=script.stem)(_step(script, version))
    return migrations


def _step(script: Path, version: int) -> Callable[[Database], None]:
    def run(db: Database) -> None:
        db.executescript(f"{script.read_text(encoding='utf-8')}\nPRAGMA user_version = {version};")

    return run
