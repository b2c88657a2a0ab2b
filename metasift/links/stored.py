"""Visits on their way into a store, and out of it."""

import hashlib
from collections.abc import Sequence
from typing import Literal, TypeAlias

import msgspec

from metasift.config.links import Links
from metasift.links.advice.traffic import Traffic
from metasift.links.sessions import LIVE_PREFIX
from metasift.links.visit import Visit
from metasift.messages.types import Rejected
from metasift.storage import dead_letters, visits
from metasift.storage.store import Store

Stored: TypeAlias = Literal["stored", "duplicate"] | Rejected

CHUNK = 2000
decode_fields = msgspec.json.Decoder(dict[str, str]).decode


def pseudonymous(visit: Visit) -> Visit:
    """Sites often name a session by its cookie, which must not lie in a store."""
    if visit.session.startswith(LIVE_PREFIX):
        return visit
    session = hashlib.blake2s(visit.session.encode(), digest_size=12).hexdigest()
    return msgspec.structs.replace(visit, session=session)


def store_visits(store: Store, given: Sequence[Visit | Rejected], at: float) -> list[Stored]:
    """Call it in a transaction. What is rejected, here or before, is kept as a dead letter."""
    outcomes = [each if isinstance(each, Rejected) else _add(store, each, at) for each in given]
    dead_letters.add(store, [each for each in outcomes if isinstance(each, Rejected)], at)
    return outcomes


def as_visit(row: visits.Row) -> Visit:
    return Visit(row.session, row.page, decode_fields(row.fields), row.ts, vouched=row.vouched)


def stored_traffic(store: Store, links: Links, latest: int) -> Traffic:
    traffic, last = Traffic(links.sessions), visits.last_position(store)
    position = last - latest
    while position < last:
        position, rows = visits.after(store, position, CHUNK)
        if not rows:
            break
        traffic.add(map(as_visit, rows))
    return traffic


def _add(store: Store, visit: Visit, at: float) -> Stored:
    session, fields = pseudonymous(visit).session, msgspec.json.encode(visit.fields)
    row = visits.Row(session, visit.page, fields, visit.ts, visit.id or None, visit.vouched)
    if (known := visits.add(store, row, at)) is None:
        return "stored"
    # A session that was split here may get another number when its visit comes again.
    if known.page == row.page and (known.session == row.session or LIVE_PREFIX in row.session):
        return "duplicate"
    raw = msgspec.json.encode({"id": row.id, "session": row.session, "page": row.page})
    return Rejected("this id belongs to another visit", raw, "visit:id", row.id, conflict=True)
