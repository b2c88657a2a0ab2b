"""Records that are kept whole, because a replay or a release may still have to send them."""

from collections.abc import Iterable

import msgspec

from metasift.daemon.kafka.parcel import Parcel, post
from metasift.daemon.kafka.records import Record
from metasift.messages.types import DEFERRED, Decision, as_released
from metasift.storage import entries, ids
from metasift.storage.store import Store

RELEASES_AT_ONCE = 500

encode = msgspec.msgpack.Encoder().encode
decode = msgspec.msgpack.Decoder(Record).decode


def keep_rejected(store: Store, record: Record) -> None:
    """Keep all but the value, which the dead letter has."""
    envelope = encode(msgspec.structs.replace(record, value=None))
    store.execute("REPLACE INTO kafka_rejected VALUES (?, ?)", (record.origin, envelope))


def rejected(store: Store, origin: str) -> Record | None:
    row = store.execute("SELECT record FROM kafka_rejected WHERE origin = ?", (origin,)).fetchone()
    return None if row is None else decode(row[0])


def keep_deferred(store: Store, decided: Iterable[tuple[Record, Decision]]) -> None:
    query = "INSERT OR IGNORE INTO kafka_deferred (decision, record) VALUES (?, ?)"
    for record, decision in decided:
        if decision.route == DEFERRED and (seq := ids.find(store, decision.id)) is not None:
            store.execute(query, (seq, encode(record)))


def post_released(store: Store) -> None:
    """Queue deferred records that an operator has let through, each under its label's route."""
    query = "SELECT decision, record FROM kafka_deferred WHERE released ORDER BY decision LIMIT ?"
    if not (kept := dict(store.execute(query, (RELEASES_AT_ONCE,)))):
        return
    parcel = Parcel(released=True)
    for seq, entry in sorted(entries.by_seq(store, kept).items()):
        if decision := entry.decision:
            decision = as_released(decision)
            parcel.records.append(decode(kept[seq]))
            parcel.decisions.append(decision)
    post(store, parcel)
    store.execute("DELETE FROM kafka_deferred WHERE released AND decision <= ?", (max(kept),))


def sweep(store: Store) -> None:
    gone = "origin NOT IN (SELECT origin FROM dead_letters)"
    store.execute(f"DELETE FROM kafka_rejected WHERE {gone}")
