"""The store's side of reading records. Everything here runs in the worker's transaction."""

from collections.abc import Sequence
from typing import NamedTuple, cast

import msgspec

from metasift.daemon.kafka import originals
from metasift.daemon.kafka.parcel import Parcel, Progress, post
from metasift.daemon.kafka.records import ORIGIN, Reader, Record
from metasift.engine.sifter import Sifter
from metasift.messages.types import Decision, Event, Outcome, Rejected
from metasift.storage import dead_letters, ids
from metasift.storage.store import Store

LOCATE_LETTER = f"""
UPDATE dead_letters SET origin = ?, raw = ? WHERE number = (
    SELECT min(number) FROM dead_letters
    WHERE number > ? AND raw = ? AND origin NOT LIKE '{ORIGIN}%')
"""
ADOPT = """
UPDATE decisions SET label = ?, confidence = ?, route = ?, review = ?, candidates = ? WHERE seq = ?
"""


class Stretch(NamedTuple):
    """Messages of one partition. Those below the offset `seen` are redeliveries."""

    records: list[Record]
    progress: Progress | None = None
    seen: int = 0


def decide(sifter: Sifter, stretches: Sequence[Stretch]) -> list[Outcome]:
    """Decide the messages as one batch, and queue what is to be sent for each stretch.

    A bad record that is redelivered is sent on, but not stored again.
    """
    read = Reader(sifter.settings).message
    parcels = [Parcel(progress=stretch.progress) for stretch in stretches]
    taken, events, owners = [], [], []
    for (records, _, seen), parcel in zip(stretches, parcels, strict=True):
        for record in records:
            event = read(record)
            if type(event) is Rejected and record.offset < seen:
                parcel.rejected.append((record, event.reason))
            else:
                taken.append(record)
                events.append(event)
                owners.append(parcel)
    outcomes = process(sifter, taken, events, owners)
    for record, outcome, parcel in zip(taken, outcomes, owners, strict=True):
        if type(outcome) is Decision:
            parcel.records.append(record)
            parcel.decisions.append(outcome)
    for parcel in parcels:
        originals.keep_deferred(sifter.store, zip(parcel.records, parcel.decisions, strict=True))
        post(sifter.store, parcel)
    return outcomes


def process(
    sifter: Sifter, records: Sequence[Record], events: Sequence[Event], parcels: Sequence[Parcel]
) -> list[Outcome]:
    """Process an event for each record. Dead letters get their record's bytes and parcel."""
    if not events:
        return []
    store = sifter.store
    for record, event in zip(records, events, strict=True):
        if type(event) is Rejected:
            event.raw, event.origin = record.value or b"", record.origin
    earlier_letters = dead_letters.total(store)
    outcomes = sifter.process(events)
    for record, outcome, parcel in zip(records, outcomes, parcels, strict=True):
        if type(outcome) is Rejected:
            if outcome.origin != record.origin:  # refused by the Sifter, which knows no offsets
                store.execute(
                    LOCATE_LETTER, (record.origin, record.value, earlier_letters, outcome.raw)
                )
                outcome.origin, outcome.raw = record.origin, cast(bytes, record.value)
            originals.keep_rejected(store, record)
            parcel.rejected.append((record, outcome.reason))
    return outcomes


def adopt(store: Store, decided: Sequence[tuple[Record, Decision]]) -> None:
    """Replace stored decisions with those that another replica entered in the ledger first."""
    for _, d in decided:
        candidates = d.candidates and msgspec.json.encode(d.candidates).decode()
        seq = ids.find(store, d.id)
        store.execute(ADOPT, (d.label, d.confidence, d.route, d.review, candidates, seq))
        store.execute("DELETE FROM kafka_deferred WHERE decision = ? AND NOT released", (seq,))
    originals.keep_deferred(store, decided)
