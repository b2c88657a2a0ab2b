"""Forgetting messages, for the command and for the HTTP API. Kafka replicas follow."""

import time
from collections.abc import Iterator, Sequence

from metasift.daemon.kafka import stamps
from metasift.daemon.kafka.parcel import Parcel, post, unsent
from metasift.daemon.kafka.share import decode_shared, forgotten_record
from metasift.engine import forgetting
from metasift.engine.sifter import Sifter
from metasift.errors import InputError
from metasift.messages.values import whole
from metasift.storage import offsets
from metasift.storage.store import Store


def forget(sifter: Sifter, ids: Sequence[str]) -> list[str]:
    """Returns the ids of which the store held nothing. The files are scrubbed in any case."""
    store, ids = sifter.store, list(map(whole, ids))
    with sifter.transaction():
        for parcel in unsent(store):
            for id_ in _carried(parcel, ids):
                raise InputError(f"{id_!r} is still on its way to Kafka; let the daemon send it")
        held = forgetting.delete(sifter, ids)
        if offsets.load(store, "kafka:"):
            held.update(id_ for id_ in ids if _was_labelled(store, id_))
            _tell_replicas(store, sorted(held))
    forgetting.scrub(store)
    return [id_ for id_ in ids if id_ not in held]


def _carried(parcel: Parcel, ids: list[str]) -> Iterator[str]:
    named = {decision.id for decision in parcel.decisions}
    shared = (decode_shared(value).content for _, value in parcel.precedents)
    named.update(precedent.id for precedent in shared if precedent)
    unread = [record.value or b"" for record, _ in parcel.rejected]
    return (id_ for id_ in ids if id_ in named or any(id_.encode() in raw for raw in unread))


def _was_labelled(store: Store, id_: str) -> bool:
    """A message that has expired since its label was retracted is still on the precedent topic."""
    standing = stamps.load(store, id_)
    return standing is not None and standing.stamp.source != stamps.FORGOTTEN


def _tell_replicas(store: Store, ids: list[str]) -> None:
    """The stamp also keeps this replica from learning the message again from either topic."""
    parcel = Parcel()
    for id_ in ids:
        stamp = stamps.given_here(time.time(), "", stamps.load(store, id_))
        stamp = stamp._replace(source=stamps.FORGOTTEN)
        stamps.save(store, id_, stamps.Standing(None, stamp))
        parcel.precedents.append(forgotten_record(id_, stamp))
    post(store, parcel)
