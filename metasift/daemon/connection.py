"""What uvicorn leaves open on a connection: its time, the size of a head, and their number."""

import asyncio
import time
from typing import Any

import httptools
import msgspec
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from metasift.config.http import Http
from metasift.daemon.route import Problem

HEAD_BYTES = 64 * 1024
PATIENCE_AT_SHUTDOWN = 3.0
CHECK_SECONDS = 0.5


class Connection(HttpToolsProtocol):
    """Hangs up on a client that keeps the daemon waiting for longer than `http.timeout`."""

    def __init__(self, http: Http, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._patience, self._most = http.timeout, http.connections
        self._waiting_since = time.monotonic()
        self._head_bytes: int | None = 0  # None while a body is arriving
        self._is_last = False  # the client asked for the connection to close after this request

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._timer = self.loop.call_later(CHECK_SECONDS, self._check)
        if len(self.connections) > self._most:
            self._refuse(503, f"{self._most:,} connections are open (http.connections)")

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes | memoryview) -> None:
        before = self.cycle
        in_head = self._head_bytes is not None
        if self._head_bytes == 0 and (before is None or before.response_complete):
            self._waiting_since = time.monotonic()  # a request begins; idle time is not its own
        try:
            self._feed(data)
        except (httptools.HttpParserError, httptools.HttpParserUpgrade):
            self._refuse(400, "this is not a valid HTTP/1.1 request")
        if in_head and self.cycle is before and self._head_bytes is not None:
            self._head_bytes += len(data)
            if self._head_bytes > HEAD_BYTES:
                self._refuse(431, f"the URL and headers are larger than {HEAD_BYTES:,} bytes")

    def _feed(self, data: bytes | memoryview) -> None:
        """Decline an offer to upgrade, which Java's client makes by default.

        The parser would drop such a request's body, so it is given the head again without it.
        """
        try:
            self.parser.feed_data(data)
        except httptools.HttpParserUpgrade as offer:
            lines = [b"%s %s HTTP/1.1" % (self.parser.get_method(), self.url)]
            lines += [b"%s: %s" % header for header in self.headers if header[0] != b"upgrade"]
            self.parser = httptools.HttpRequestParser(self)
            self.parser.feed_data(b"\r\n".join([*lines, b"", data[offer.args[0] :]]))

    def on_headers_complete(self) -> None:
        if not self.parser.should_upgrade():
            self._head_bytes = None
            super().on_headers_complete()
            # Closed while it still sends, a client gets a broken pipe in place of a refusal.
            self._is_last, self.cycle.keep_alive = not self.cycle.keep_alive, True

    def on_message_complete(self) -> None:
        if not self.parser.should_upgrade():
            self._head_bytes = 0
            super().on_message_complete()
            if self._is_last:
                self.cycle.keep_alive = False
                if self.cycle.response_complete:
                    self.transport.close()

    def on_response_complete(self) -> None:
        self._waiting_since = time.monotonic()
        super().on_response_complete()
        self._unset_keepalive_if_required()  # _check closes idle connections

    def shutdown(self) -> None:
        self._patience = min(self._patience, PATIENCE_AT_SHUTDOWN)
        super().shutdown()

    def _check(self) -> None:
        self._timer = self.loop.call_later(CHECK_SECONDS, self._check)
        unanswered = self.cycle is not None and not self.cycle.response_complete
        unread = self.transport.get_write_buffer_size() > 0
        if unanswered and not unread and (self.pipeline or not self.cycle.more_body):
            self._waiting_since = time.monotonic()  # it is the client that waits
        elif time.monotonic() - self._waiting_since > self._patience:
            if unread or not (unanswered or self._head_bytes):
                self.transport.abort()
            else:
                self._refuse(408, f"the request took over {self._patience:g} s (http.timeout)")

    def _refuse(self, status: int, reason: str) -> None:
        if not self.transport.is_closing():
            body = msgspec.json.encode(Problem(reason))
            head = b"content-type: application/json\r\nconnection: close\r\ncontent-length: %d"
            self.transport.write(STATUS_LINE[status] + head % len(body) + b"\r\n\r\n" + body)
            self.transport.close()
