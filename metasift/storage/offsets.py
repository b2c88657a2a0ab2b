"""How far each source has been read. Written in the transaction of what was read."""

from collections.abc import Mapping

from metasift.storage.store import Store


def save(store: Store, positions: Mapping[str, int]) -> None:
    for source, position in positions.items():
        store.execute("REPLACE INTO offsets VALUES (?, ?)", (source, position))


def load(store: Store, prefix: str = "") -> dict[str, int]:
    query = "SELECT source, position FROM offsets WHERE substr(source, 1, length(?1)) = ?1"
    return dict(store.execute(query, (prefix,)))


def drop(store: Store, source: str) -> None:
    store.execute("DELETE FROM offsets WHERE source = ?", (source,))
