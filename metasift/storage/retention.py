"""Expires what is old and settled. Labelled and deferred messages stay."""

from metasift.config.settings import Retention
from metasift.storage import ids
from metasift.storage.store import Store

STEP = 20_000  # positions looked at in one go, to keep the pause short
DAY = 86400.0


def due(store: Store, retention: Retention, now: float, position: int) -> range:
    """The next positions that are past the retention period or count."""
    (first,) = store.execute("SELECT swept + 1 FROM retention").fetchone()
    oldest, last = now - retention.days * DAY, position - retention.decisions
    following = "SELECT seq, at FROM decisions WHERE seq >= ? ORDER BY seq LIMIT 1"
    seq, at = store.execute(following, (first,)).fetchone() or (first, now)
    if at < oldest:
        old = "SELECT max(seq) FROM decisions WHERE seq >= ? AND seq < ? AND at < ?"
        last = max(last, store.execute(old, (seq, seq + STEP, oldest)).fetchone()[0])
    return range(first, min(last + 1, seq + STEP))


def sweep(store: Store, positions: range, saved: int) -> None:
    """Delete what has expired there. `saved` is the position that no replay goes back before."""
    span = positions[0], positions[-1]
    _delete(store, "d.seq BETWEEN ? AND ?", span, saved)
    ids.retire(store, positions)
    store.execute("UPDATE retention SET swept = ?", (positions[-1],))


def sweep_leftovers(store: Store, retention: Retention, now: float, saved: int) -> None:
    """Expire waiting labels, dead letters, and old messages since retracted or released."""
    oldest = now - retention.days * DAY
    for table in "waiting_labels", "dead_letters":
        store.execute(
            f"DELETE FROM {table} WHERE at < ? OR rowid <= (SELECT max(rowid) FROM {table}) - ?",
            (oldest, retention.decisions),
        )
    settled = """+d.seq <= (SELECT swept FROM retention)
                 AND d.seq IN (SELECT decision FROM releases WHERE at < ?
                 UNION SELECT decision FROM labels WHERE label IS NULL AND at < ?)"""
    _delete(store, settled, (oldest, oldest), saved)


def _delete(store: Store, condition: str, params: tuple[float, float], saved: int) -> None:
    seqs = store.execute(
        f"""SELECT json_group_array(seq) FROM decisions AS d WHERE {condition}
        AND (SELECT label FROM labels WHERE decision = d.seq ORDER BY seq DESC LIMIT 1) IS NULL
        AND NOT EXISTS (SELECT 1 FROM labels WHERE decision = d.seq AND seq > ?)
        AND NOT EXISTS (SELECT 1 FROM deferred WHERE seq = d.seq)""",
        (*params, saved),
    ).fetchone()
    for table, column in ("decisions", "seq"), ("labels", "decision"), ("releases", "decision"):
        store.execute(
            f"DELETE FROM {table} WHERE {column} IN (SELECT value FROM json_each(?))", seqs
        )
