"""Records that could not be used, kept with the reason and where they came from."""

from collections.abc import Iterable
from typing import NamedTuple

from metasift.messages.types import Rejected
from metasift.messages.values import whole
from metasift.storage.store import Store


class DeadLetter(NamedTuple):
    number: int
    at: float
    origin: str
    reason: str
    raw: bytes


def add(store: Store, records: Iterable[Rejected], at: float) -> None:
    store.connection.executemany(
        "INSERT INTO dead_letters (at, origin, reason, raw) VALUES (?, ?, ?, ?)",
        [(at, whole(record.origin), whole(record.reason), record.raw) for record in records],
    )


def newest(store: Store, limit: int = 100, before: int | None = None) -> list[DeadLetter]:
    query = "SELECT * FROM dead_letters WHERE number < ? ORDER BY number DESC LIMIT ?"
    return [DeadLetter(*row) for row in store.execute(query, (before or 2**62, limit))]


def get(store: Store, number: int) -> DeadLetter | None:
    if not 0 < number < 2**62:
        return None
    row = store.execute("SELECT * FROM dead_letters WHERE number = ?", (number,)).fetchone()
    return None if row is None else DeadLetter(*row)


def remove(store: Store, number: int) -> None:
    store.execute("DELETE FROM dead_letters WHERE number = ?", (number,))


def count(store: Store) -> int:
    """How many are kept now."""
    return int(store.execute("SELECT count(*) FROM dead_letters").fetchone()[0])


def total(store: Store) -> int:
    """How many there have ever been."""
    row = store.execute("SELECT seq FROM sqlite_sequence WHERE name = 'dead_letters'").fetchone()
    return 0 if row is None else int(row[0])
