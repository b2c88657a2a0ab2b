"""The log of retrainings. Each finished one is also a control precedent."""

from typing import Any

import msgspec

from metasift.storage.store import Store

JSON_COLUMNS = ("context", "state_before", "state_after")


class Retraining(msgspec.Struct):
    number: int | None
    seq: int
    at: float
    cause: str
    action: str
    context: tuple[str, str] | None
    result: str
    live_loss: float | None = None
    candidate_loss: float | None = None
    state_before: dict[str, Any] = {}
    state_after: dict[str, Any] | None = None
    outcome: float | None = None


def save(store: Store, retraining: Retraining) -> None:
    values = [
        msgspec.json.encode(value).decode() if name in JSON_COLUMNS and value is not None else value
        for name, value in msgspec.structs.asdict(retraining).items()
    ]
    sql = f"REPLACE INTO retrainings VALUES ({','.join('?' * len(values))})"
    retraining.number = store.execute(sql, values).lastrowid


def latest(store: Store, limit: int = 200) -> list[Retraining]:
    """Oldest first."""
    rows = store.records("SELECT * FROM retrainings ORDER BY number DESC LIMIT ?", (limit,))
    for row in rows:
        row |= {name: row[name] and msgspec.json.decode(row[name]) for name in JSON_COLUMNS}
    return msgspec.convert(rows[::-1], list[Retraining])
