"""Which of the labels given for an id stands, so that replicas agree whatever order they hear."""

import time
from typing import NamedTuple

from metasift.storage.store import Store

FORGOTTEN = "forgotten"  # as a stamp's source: the message was erased, with its label


class Stamp(NamedTuple):
    """When and where a label was given. The greatest one wins."""

    millisecond: int
    source: str  # a feedback partition, or a replica
    position: int


class Standing(NamedTuple):
    label: str | None
    stamp: Stamp
    shared: str = ""  # the id of the precedent topic that has this label with its message

    def agrees(self, label: str | None) -> bool:
        return (self.label and self.label.casefold()) == (label and label.casefold())


def load(store: Store, id_: str) -> Standing | None:
    query = "SELECT label, millisecond, source, position, shared FROM kafka_stamps WHERE id = ?"
    row = store.execute(query, (id_,)).fetchone()
    return None if row is None else Standing(row[0], Stamp(*row[1:4]), row[4])


def save(store: Store, id_: str, standing: Standing) -> None:
    row = (id_, standing.label, *standing.stamp, standing.shared, time.time())
    store.execute("REPLACE INTO kafka_stamps VALUES (?, ?, ?, ?, ?, ?, ?)", row)


def given_here(at: float, replica: str, standing: Standing | None) -> Stamp:
    """A label given at this replica overrules what it knew, whatever other clocks say."""
    floor = standing.stamp.millisecond + 1 if standing else 0
    return Stamp(max(int(at * 1000), floor), f"replica {replica}", 0)


def in_partition_order(stamp: Stamp, standing: Standing | None) -> Stamp:
    """Within a partition the later record wins, even if its producer's clock is behind."""
    if standing and standing.stamp.source == stamp.source and standing.stamp[2] < stamp.position:
        return stamp._replace(millisecond=max(stamp.millisecond, standing.stamp.millisecond))
    return stamp


def expire(store: Store, before: float) -> None:
    """Forget labels whose message never came."""
    store.execute("DELETE FROM kafka_stamps WHERE shared = '' AND at < ?", (before,))
