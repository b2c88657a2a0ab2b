"""Forgetting a message: it leaves the tables, the model, and the bytes of the store's files."""

import json
import re
from collections.abc import Sequence

from metasift.engine.sifter import Sifter
from metasift.errors import StoreError
from metasift.messages.types import Message
from metasift.storage import dead_letters, entries
from metasift.storage.store import Store

OWNED = (
    ("decisions", "seq"),
    ("labels", "decision"),
    ("releases", "decision"),
    ("kafka_deferred", "decision"),
)
DISTINCTIVE = 12  # a shorter text could stand in any record
IN_LIST = "IN (SELECT value FROM json_each(?))"


def delete(sifter: Sifter, ids: Sequence[str]) -> set[str]:
    """Returns the ids of which the store held something. The bytes stay until `scrub`."""
    store = sifter.store
    with sifter.transaction():
        listed = json.dumps([id_.encode().hex().upper() for id_ in ids])  # JSON ends at a NUL
        found = entries.select(store, f"hex(id) {IN_LIST}", (listed,))
        messages = [entry.message for entry in found]
        seqs = json.dumps([entry.seq for entry in found])
        for table, column in OWNED:
            store.execute(f"DELETE FROM {table} WHERE {column} {IN_LIST}", (seqs,))
        held = {message.id for message in messages}
        for id_ in ids:
            if store.execute("DELETE FROM waiting_labels WHERE id = ?", (id_,)).rowcount:
                held.add(id_)
        held |= _drop_letters(store, ids, messages, sifter.settings.fields.id)
        if found:
            _drop_contexts(store, messages)
            sifter.rebuild()
    return held


def _drop_letters(
    store: Store, ids: Sequence[str], messages: list[Message], field: str
) -> set[str]:
    """Delete dead letters with one of the ids or texts. They may be broken JSON, or table rows."""
    keys = f"(?:id|{re.escape(field)}|{re.escape(field.rpartition('.')[2])})"
    naming = {id_: re.compile(_naming(keys, id_).encode()) for id_ in ids}
    texts = [s.encode() for m in messages if len(m.text) >= DISTINCTIVE for s in _spellings(m.text)]
    named, numbers = set(), []
    for number, reason, raw in store.execute("SELECT number, reason, raw FROM dead_letters"):
        own = {id_ for id_, found in naming.items() if found.search(raw) or f"id {id_!r}" in reason}
        if own or any(text in raw for text in texts):
            named |= own
            numbers.append(number)
    for number in numbers:
        dead_letters.remove(store, number)
    store.execute(
        "DELETE FROM kafka_rejected WHERE origin NOT IN (SELECT origin FROM dead_letters)"
    )
    return named


def _naming(keys: str, id_: str) -> str:
    spelled = f"(?:{'|'.join(map(re.escape, _spellings(id_)))})"
    return rf'"{keys}"\s*:\s*(?:"{spelled}"|{spelled}\s*[,}}])|\A"?{spelled}"?[,;\t|]'


def _spellings(text: str) -> set[str]:
    escaped = (json.dumps(text, ensure_ascii=only)[1:-1] for only in (True, False))
    return {text, text.replace('"', '""'), *escaped}


def _drop_contexts(store: Store, messages: list[Message]) -> None:
    """The retraining log names contexts, and so may hold a value of the message."""
    values = {(name, str(value)[:200]) for m in messages for name, value in m.attributes.items()}
    others = "SELECT 1 FROM decisions, json_each(attributes) WHERE key = ? AND value = ? LIMIT 1"
    naming = """FROM retrainings WHERE instr(cause, ?1) AND instr(cause, ?2)
                OR json_extract(context, '$[0]') = ?1 AND json_extract(context, '$[1]') = ?2"""
    for pair in values:
        logged = store.execute(f"SELECT 1 {naming}", pair).fetchone()
        if logged and not store.execute(others, pair).fetchone():
            store.execute(f"DELETE {naming}", pair)


def scrub(store: Store) -> None:
    """Deleted rows linger in free pages and in the write-ahead log, so both are written anew."""
    try:
        store.execute("VACUUM")
        if store.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
            raise StoreError("another program is reading the store")
    except StoreError as error:
        raise StoreError(
            f"deleted, but not yet erased from the disk: {error}; run it again"
        ) from error
