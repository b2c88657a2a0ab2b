"""Splits the requests of each client into sessions."""

import hashlib
import os
from collections import OrderedDict
from dataclasses import dataclass

from metasift.config.links import Links

LIVE_PREFIX = "~split-"


@dataclass(slots=True)
class Session:
    name: str = ""
    ts: float | None = None  # of its latest page
    page: str = ""
    source: str | None = None  # the referrer of its first page
    is_robot: bool = False


class Sessions:
    """The latest session of each of the most recent clients.

    A client is known only by a hash under a key that is never stored, and its sessions get
    running numbers, so that nothing kept leads back to an address.
    """

    def __init__(self, links: Links, live: bool) -> None:
        self._pause = links.session_minutes * 60
        self._most = links.sessions
        # A daemon's numbers must differ from those that it stored before a restart.
        self._prefix = f"{LIVE_PREFIX}{os.urandom(6).hex()}-" if live else ""
        self._key = os.urandom(16)
        self._started = 0
        self._latest: OrderedDict[bytes, Session] = OrderedDict()

    def latest(self, client: str) -> Session:
        key = hashlib.blake2s(client.encode(), digest_size=12, key=self._key).digest()
        if (session := self._latest.get(key)) is not None:
            self._latest.move_to_end(key)
            return session
        if len(self._latest) >= self._most:
            self._latest.popitem(last=False)
        session = self._latest[key] = Session()
        return session

    def advance(self, session: Session, ts: float | None) -> None:
        """Note a page at `ts`. The first one, or one after a long pause, starts a session."""
        paused = ts is not None and session.ts is not None and abs(ts - session.ts) > self._pause
        if paused or not session.name:
            self._started += 1
            session.name, session.page, session.source = f"{self._prefix}{self._started}", "", None
        session.ts = ts
