"""Records and log lines as sites have them, turned into visits. Nothing raises on bad input."""

import functools
import json
import re
import time
from typing import Any

from metasift.config.settings import Settings
from metasift.errors import InputError
from metasift.links.access_log import request_record
from metasift.links.context import AGENT_LENGTH, ROBOT, device_of, moment_of, source_of, value_of
from metasift.links.layout import Layout, layout_of
from metasift.links.sessions import Session, Sessions
from metasift.links.urls import is_asset, is_private, page_of
from metasift.links.visit import LeftOut, Visit
from metasift.messages.types import Rejected
from metasift.messages.values import flatten, to_name

SCALARS = {str, int, float, bool, type(None)}
REQUEST_LINE = re.compile(r"([A-Z]{3,8}) (\S.*?)(?: +HTTP/[\d.]+)?\s*", re.S)
KEY_OR_CONTENT = re.compile(rb"""(?P<key>[{,]\s*"[a-zA-Z_][\w-]*"\s*:)|[^\s{}\[\]:,"'/\\]""")
STATUSES: dict[object, int] = {form: n for n in range(100, 600) for form in (n, str(n))}

Record = dict[Any, Any]


class VisitParser:
    """Give it records in order of time: it splits sessions where the site has not.

    A request in a server's log may be for an asset, fail, or come from a robot. A record that
    names its session and has no HTTP status is a visit that the site vouches for. A `live` parser
    times a visit by the clock if need be, and keeps reloads, since a retry looks just like one.
    """

    def __init__(self, settings: Settings, *, live: bool = False) -> None:
        self._limits, self._live = settings.limits, live
        self._session_field = settings.links.session_field or "session"
        self._longest = settings.limits.name_length
        keep_query = settings.links.keep_query
        self._page = functools.lru_cache(4096)(functools.partial(page_of, keep_query=keep_query))
        self._is_private = functools.lru_cache(4096)(is_private)
        self._sessions = Sessions(settings.links, live)
        self._layout = functools.lru_cache(64)(functools.partial(layout_of, settings=settings))
        self._value = functools.lru_cache(16_384, typed=True)(
            functools.partial(value_of, keep_query=keep_query)
        )

    def parse(self, record: Any, origin: str = "") -> Visit | LeftOut | Rejected:
        """`record` is a decoded JSON value, a line of an access log, or a Rejected."""
        try:
            if type(record) is dict:
                return self._visit(record)
            if type(record) is str:
                return self._visit(request_record(record))
            if type(record) is Rejected:
                return Rejected(record.reason, _masked(record.raw), origin or record.origin)
            raise InputError("a visit must be an object or a line of an access log")
        except InputError as error:
            return Rejected(str(error), _outline(record), origin)

    def question(self, record: Any) -> Visit:
        """The visit for which links are wanted. It needs no session, and is never left out."""
        if type(record) is not dict:
            raise InputError(record.reason if type(record) is Rejected else "send one object")
        layout = self._layout(tuple(record))
        if not any(map(record.get, (layout.session, layout.visitor, layout.client))):
            record = {**record, layout.session or self._session_field: "-"}
        visit = self._visit(record)
        if isinstance(visit, Visit):
            return visit
        return Visit("-", self._page(self._name(record.get(layout.page), "page")))

    def _visit(self, record: Record) -> Visit | LeftOut:
        if not SCALARS.issuperset(map(type, record.values())):
            record = self._flat(record)
        if len(record) > self._limits.fields:
            most = self._limits.fields
            raise InputError(f"the record has more than {most} fields (limits.fields)")
        layout, get = self._layout(tuple(record)), record.get
        page, name = (
            self._name(get(layout.page), "page"),
            self._name(get(layout.session), "session"),
        )
        if not page:
            raise InputError("a visit needs a 'page'; name another field with --page-field")
        agent = str(record[layout.agent] or "")[:AGENT_LENGTH] if layout.agent else ""
        device = device_of(agent) if len(agent) > 1 else None
        if device == ROBOT:
            return "robot"

        session = None if name else self._latest_session(record, layout, agent)
        status = STATUSES.get(record[layout.status]) if layout.status else None
        is_request = status is not None or (not name and layout.client is not None)
        if is_request:
            line = REQUEST_LINE.fullmatch(page)
            method, page = line.groups() if line else (str(get(layout.method) or "GET"), page)
        if "/" in page or "?" in page:
            page = self._page(page)
        if is_request and (reason := _fault(page, method, status, session)):
            return reason
        if self._is_private(page):
            return "private"

        fields = self._context(record, layout.request_context if is_request else layout.context)
        ts = self._time(get(layout.ts), layout, fields, needed=session is not None)
        if device:
            fields.setdefault("device", device)
        if session:
            self._sessions.advance(session, ts)
            if session.page == page and is_request and not self._live:
                return "reload"
            name, session.page = session.name, page
        if layout.referrer:
            # Later pages are referred by the site itself, which the session's path already tells.
            session = session or self._sessions.latest(name)
            session.source = session.source or source_of(self._text(record[layout.referrer]))
            fields["referrer"] = session.source
        id_ = self._name(record["id"], "id") if "id" in record else ""
        return Visit(name, page, fields, ts, id_)

    def _flat(self, record: Record) -> Record:
        """Nested names are joined with dots, and a list stands for its first item."""
        flat = flatten(record.items(), self._limits.nesting)
        return {name: v[0] if isinstance(v, list) else v for name, v in flat.items()}

    def _name(self, value: Any, what: str) -> str:
        if type(value) is str and value.isascii() and len(value) <= self._longest:
            return value.strip()
        if what == "page" and type(value) is str and len(value) > self._longest:
            value = page_of(value.partition("?")[0])  # most long addresses are mostly query
        return "" if value is None else to_name(value, what, self._longest).strip()

    def _text(self, value: Any) -> str:
        return to_name(str(value or "")[: self._longest], "value", self._longest)

    def _latest_session(self, record: Record, layout: Layout, agent: str) -> Session:
        visitor = self._text(record.get(layout.visitor))
        if visitor not in ("", "-"):
            return self._sessions.latest(visitor)
        forwarded = self._text(record.get(layout.forwarded)) if layout.forwarded else ""
        behind_proxy = forwarded.partition(",")[0].strip(" -")
        if client := behind_proxy or self._text(record.get(layout.client)):
            address, _, port = client.rpartition(":")  # a port changes with each connection
            if port.isdigit() and ("." in address or address.endswith("]")):
                client = address
            return self._sessions.latest(f"{client} {agent!a}")
        raise InputError(
            "a visit needs a 'session', a 'visitor' or a client's address; "
            "name another field with --session-field"
        )

    def _context(self, record: Record, names: tuple[str, ...]) -> dict[str, str]:
        fields, text_of, longest = {}, self._value, self._longest
        for name in names:
            value = record[name]
            if text := text_of(value[:longest] if type(value) is str else value):
                fields[name] = text
        return fields

    def _time(
        self, written: Any, layout: Layout, fields: dict[str, str], needed: bool
    ) -> float | None:
        """The visit's time. Adds the time of day to `fields`, or else a word such as "evening"."""
        if written is None and self._live:
            written = time.time()
        ts, daytime = moment_of(written[:100] if type(written) is str else written)
        if daytime:
            fields.setdefault("daytime", daytime)
        elif ts is None and layout.ts and written:
            text = self._text(written)
            if text.isalpha():
                fields[layout.ts] = text
            elif needed:
                raise InputError(
                    f"sessions are split by time, and {layout.ts!r} is not in ISO 8601; "
                    "in a file, name that field with --ts-field"
                )
        return ts


def _fault(page: str, method: str, status: int | None, session: Session | None) -> LeftOut | None:
    """Why a request is no visit."""
    if session and page == "/robots.txt":
        session.is_robot = True
    if session and session.is_robot:
        return "robot"
    if is_asset(page):
        return "asset"
    if status is not None and not 200 <= status < 300 and status != 304:
        return "redirect" if 300 <= status < 400 else "error"
    return None if method.upper() == "GET" else "not a GET"


def _outline(record: Any) -> bytes:
    """What is kept of a refused record: the names of its fields, or its masked text."""
    if isinstance(record, dict):
        return json.dumps(dict.fromkeys(record, "...")).encode()[:2000]
    return _masked(record.encode(errors="replace")) if isinstance(record, str) else b""


def _masked(raw: bytes) -> bytes:
    """Any part of an unreadable record may be a secret, so only its keys and punctuation stay."""
    return KEY_OR_CONTENT.sub(lambda found: found["key"] or b"x", raw[:2000])
