"""Output that was committed with its cause, and stays until its receiver has acknowledged it."""

from contextlib import closing

from metasift.storage.store import Store

PAGE_BYTES = 4 * 2**20


def add(store: Store, payload: bytes) -> None:
    store.execute("INSERT INTO outbox (payload) VALUES (?)", (payload,))


def oldest(store: Store, through: int) -> dict[int, bytes]:
    """The first few megabytes of payloads by number, with none numbered above `through`."""
    page, size = {}, 0
    query = "SELECT number, payload FROM outbox WHERE number <= ? ORDER BY number"
    with closing(store.execute(query, (through,))) as rows:
        for number, payload in rows:
            page[number] = payload
            if (size := size + len(payload)) >= PAGE_BYTES:
                break
    return page


def payloads(store: Store) -> list[bytes]:
    return [payload for (payload,) in store.execute("SELECT payload FROM outbox")]


def last_number(store: Store) -> int:
    """Zero when the outbox is empty."""
    return int(store.execute("SELECT max(number) FROM outbox").fetchone()[0] or 0)


def remove_through(store: Store, number: int) -> None:
    store.execute("DELETE FROM outbox WHERE number <= ?", (number,))
