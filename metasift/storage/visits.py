"""The journal of a website's visits."""

from typing import NamedTuple

from metasift.storage.store import Store

STEP = 20_000  # rows looked at in one sweep
COLUMNS = "session, page, fields, ts, id, vouched"


class Row(NamedTuple):
    session: str
    page: str
    fields: bytes
    ts: float | None
    id: str | None
    vouched: bool


def add(store: Store, row: Row, at: float) -> Row | None:
    """Store a visit. If its id is taken, return the visit that has it instead."""
    insert = f"INSERT OR IGNORE INTO visits ({COLUMNS}, at) VALUES (?,?,?,?,?,?,?)"
    if store.execute(insert, (*row, at)).rowcount:
        return None
    query = f"SELECT {COLUMNS} FROM visits WHERE id = ?"
    return Row(*store.execute(query, (row.id,)).fetchone())


def after(store: Store, seq: int, limit: int) -> tuple[int, list[Row]]:
    """The next visits, and the position of the last of them."""
    query = f"SELECT seq, {COLUMNS} FROM visits WHERE seq > ? ORDER BY 1 LIMIT ?"
    rows = store.execute(query, (seq, limit)).fetchall()
    return rows[-1][0] if rows else seq, [Row._make(row[1:]) for row in rows]


def last_position(store: Store) -> int:
    row = store.execute("SELECT seq FROM sqlite_sequence WHERE name = 'visits'").fetchone()
    return 0 if row is None else int(row[0])


def expired(store: Store, before: float, most: int) -> int:
    """The position up to which visits are too old or too many, at most STEP rows on; or 0."""
    oldest = f"SELECT seq, at FROM visits ORDER BY seq LIMIT {STEP}"
    query = f"SELECT max(seq) FROM ({oldest}) WHERE at < ? OR seq <= ?"
    return int(store.execute(query, (before, last_position(store) - most)).fetchone()[0] or 0)


def sweep(store: Store, through: int) -> None:
    store.execute("DELETE FROM visits WHERE seq <= ?", (through,))
