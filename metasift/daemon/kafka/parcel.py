"""What one transaction leaves in the outbox. Topics are only named when it is sent."""

from collections.abc import Iterator

import msgspec

from metasift.daemon.kafka.records import Record
from metasift.messages.types import Decision
from metasift.storage import outbox
from metasift.storage.store import Store


class Progress(msgspec.Struct, frozen=True):
    """A place in an input partition, and the matching place in its ledger partition.

    No ledger entry before `since` decides a record at or after `offset`.
    """

    topic_id: str
    partition: int
    offset: int
    ledger_id: str
    since: int


class Parcel(msgspec.Struct, omit_defaults=True):
    records: list[Record] = []
    decisions: list[Decision] = []  # one for each record
    rejected: list[tuple[Record, str]] = []  # with the reason
    precedents: list[tuple[bytes, bytes]] = []  # keys and values
    # For a batch of the input topic: the offset after it, with the ledger's place before it.
    progress: Progress | None = None
    released: bool = False


decode = msgspec.msgpack.Decoder(Parcel).decode


def post(store: Store, parcel: Parcel) -> None:
    if parcel.records or parcel.rejected or parcel.precedents or parcel.progress:
        outbox.add(store, msgspec.msgpack.encode(parcel))


def waiting(store: Store, through: int) -> dict[int, Parcel]:
    return {number: decode(raw) for number, raw in outbox.oldest(store, through).items()}


def unsent(store: Store) -> Iterator[Parcel]:
    return map(decode, outbox.payloads(store))
