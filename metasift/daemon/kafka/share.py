"""Labels on their way to the precedent topic. This runs in the worker's transaction."""

import time

import msgspec

from metasift.daemon.kafka import stamps
from metasift.daemon.kafka.parcel import Parcel, post
from metasift.daemon.kafka.stamps import Stamp, Standing
from metasift.messages.types import Feedback, Message, Precedent
from metasift.storage import entries, ids, offsets
from metasift.storage.store import Store

CHANGES = "SELECT seq, decision, at FROM labels WHERE seq > ? ORDER BY seq LIMIT 500"
CURSOR = "kafka:shared:"
UNLIKE_STAMPS = """SELECT label_seq, p.label, s.label FROM precedents AS p
                   JOIN kafka_stamps AS s USING (id) WHERE p.label != s.label ORDER BY label_seq"""


class Shared(msgspec.Struct):
    """A value of the precedent topic. A bare label comes from a replica without the message."""

    stamp: Stamp
    content: Precedent | None = None
    bare: Feedback | None = None


decode_shared = msgspec.json.Decoder(Shared).decode


def precedent_record(message: Message, trace: bytes, standing: Standing) -> tuple[bytes, bytes]:
    precedent = Precedent(msgspec.structs.replace(message, label=standing.label), trace)
    return message.id.encode(), msgspec.json.encode(Shared(standing.stamp, precedent))


def forgotten_record(id_: str, stamp: Stamp) -> tuple[bytes, bytes]:
    """It has the key of the precedent, which compaction therefore removes."""
    return id_.encode(), msgspec.json.encode(Shared(stamp, bare=Feedback(id_, None)))


def share_changes(store: Store, replica: str, topic_id: str) -> None:
    """Queue each label in the journal that the precedent topic does not have yet.

    Reading the journal also finds labels given over HTTP, or while the daemon was stopped.
    """
    cursor = CURSOR + topic_id
    done = offsets.load(store, cursor).get(cursor, 0)
    while changes := store.execute(CHANGES, (done,)).fetchall():
        times = {decision: at for _, decision, at in changes}
        found = entries.by_seq(store, times)
        parcel = Parcel()
        for seq, at in times.items():
            if (entry := found.get(seq)) is None:
                continue
            standing = stamps.load(store, entry.message.id)
            if not entry.label and ids.find(store, entry.message.id) != seq:
                # The label moved on to the message itself, which the topic may not have yet.
                if standing:
                    stamps.save(store, entry.message.id, standing._replace(shared=""))
                continue
            if standing is None or not standing.agrees(entry.label):
                standing = Standing(entry.label, stamps.given_here(at, replica, standing))
            if standing.shared != topic_id:
                stamps.save(store, entry.message.id, standing._replace(shared=topic_id))
                parcel.precedents.append(precedent_record(entry.message, entry.trace, standing))
        post(store, parcel)
        done = changes[-1][0]
        offsets.save(store, {cursor: done})


def notice_renames(store: Store) -> None:
    """`metasift labels` rewrites the journal's past, so sharing goes back to where that begins."""
    for seq, label, stamped in store.execute(UNLIKE_STAMPS).fetchall():
        if label.casefold() != stamped.casefold():
            cursors = offsets.load(store, CURSOR)
            offsets.save(store, {name: min(done, seq - 1) for name, done in cursors.items()})
            return


def pass_on(store: Store, replica: str, unheld: list[Feedback]) -> None:
    """Queue labels that were given here for messages that only another replica can hold."""
    parcel = Parcel()
    for feedback in unheld:
        stamp = stamps.given_here(time.time(), replica, stamps.load(store, feedback.id))
        stamps.save(store, feedback.id, Standing(feedback.label, stamp))
        # No id starts with this byte, so compaction never lets a bare label displace a precedent.
        key = b"\xff" + feedback.id.encode()
        parcel.precedents.append((key, msgspec.json.encode(Shared(stamp, bare=feedback))))
    post(store, parcel)
