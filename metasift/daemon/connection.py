"""Limits on one connection that uvicorn does not set: time, and the size of a request's head."""

import asyncio
import time
from typing import Any

import msgspec
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from metasift.daemon.route import Problem

HEAD_BYTES = 64 * 1024
PATIENCE_AT_SHUTDOWN = 3.0
CHECK_SECONDS = 0.5


class Connection(HttpToolsProtocol):
    """Hangs up on a client that keeps the daemon waiting for more than `patience` seconds."""

    def __init__(self, patience: float, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._patience = patience
        self._waiting_since = time.monotonic()
        self._head_bytes: int | None = 0  # None while a body is arriving

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._timer = self.loop.call_later(CHECK_SECONDS, self._check)

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        before = self.cycle
        in_head = self._head_bytes is not None
        super().data_received(data)
        if in_head and self.cycle is before and self._head_bytes is not None:
            self._head_bytes += len(data)
            if self._head_bytes > HEAD_BYTES:
                self._refuse(431, f"the URL and headers are larger than {HEAD_BYTES:,} bytes")

    def on_headers_complete(self) -> None:
        self._head_bytes = None
        super().on_headers_complete()

    def on_message_complete(self) -> None:
        self._head_bytes = 0
        super().on_message_complete()

    def on_response_complete(self) -> None:
        self._waiting_since = time.monotonic()
        super().on_response_complete()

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
