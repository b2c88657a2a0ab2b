"""The names that operators have given to regimes."""

from collections.abc import Collection
from typing import Any

from metasift.storage.store import Store


def describe(store: Store, regime: int) -> dict[str, Any]:
    row = store.execute("SELECT name FROM regime_names WHERE regime = ?", (regime,)).fetchone()
    return {"number": regime, "name": row and row[0]}


def save(store: Store, regime: int, name: str) -> None:
    """An empty name removes the name."""
    store.execute("DELETE FROM regime_names WHERE regime = ?", (regime,))
    if name:
        store.execute("INSERT INTO regime_names VALUES (?, ?)", (regime, name))


def clear(store: Store, but: Collection[int] = ()) -> None:
    kept = ", ".join("?" * len(but))
    store.execute(f"DELETE FROM regime_names WHERE regime NOT IN ({kept})", list(but))
