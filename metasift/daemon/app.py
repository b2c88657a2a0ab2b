"""The life of one request: find the route, admit, read, handle, and answer."""

import logging
import time
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from metasift.daemon.access import Gate, Headers
from metasift.daemon.metrics import RequestMetrics
from metasift.daemon.readers import Readers
from metasift.daemon.route import Call, Problem, RefusalError, Route
from metasift.daemon.router import Router
from metasift.daemon.worker import BusyError, StoppingError, Worker
from metasift.errors import MetasiftError, NotFoundError, StoreError

log = logging.getLogger(__name__)

SAFE_HEADERS = [(b"x-content-type-options", b"nosniff")]


def json_response(
    value: object, status: int = 200, headers: Mapping[str, str] | None = None
) -> Response:
    return Response(msgspec.json.encode(value) + b"\n", status, headers, "application/json")


class App:
    """The ASGI application."""

    def __init__(
        self,
        routes: Sequence[Route],
        gate: Gate,
        worker: Worker,
        readers: Readers,
        metrics: RequestMetrics,
    ) -> None:
        self._router = Router(routes)
        self._gate = gate
        self._worker = worker
        self._readers = readers
        self._metrics = metrics
        self._http = worker.settings.http
        self._buffered = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = time.perf_counter()
        route = None
        try:
            route, params = self._router.find(scope["method"], scope["raw_path"].decode("latin-1"))
            response = await self._handle(route, params, Request(scope, receive))
        except ClientDisconnect:
            return
        except MetasiftError as error:
            response = _refusal(error)
        except Exception:
            log.exception("a request to %s failed", route.path if route else "an unknown path")
            response = json_response(Problem("internal error; the daemon's log has more"), 500)
        response.raw_headers += SAFE_HEADERS
        self._metrics.count(route, response.status_code, time.perf_counter() - started)
        await response(scope, receive, send)

    async def _handle(self, route: Route, params: dict[str, str], request: Request) -> Response:
        headers = dict(request.scope["headers"])
        self._gate.admit(route, headers)
        query = _query(route.query, request) if route.query else None
        chunks: list[bytes] = []
        try:
            body = await self._body(route, request, headers, chunks) if route.body else None
            call = Call(request, headers, self._worker, self._readers, params, query, body)
            result = await route.handler(call)
        finally:
            self._buffered -= sum(map(len, chunks))
        return result if isinstance(result, Response) else json_response(result)

    async def _body(
        self, route: Route, request: Request, headers: Headers, chunks: list[bytes]
    ) -> Any:
        """What is put in `chunks` counts against the bytes that all requests may hold."""
        if headers.get(b"content-encoding", b"identity").lower() != b"identity":
            raise RefusalError(415, "send the body without a Content-Encoding")
        limit = min(route.body_bytes or self._http.request_bytes, self._http.request_bytes)
        size = 0
        if int(headers.get(b"content-length", 0)) > limit:
            raise _too_large(route, limit)
        while True:
            message = await request.receive()
            if message["type"] != "http.request":
                raise ClientDisconnect
            chunks.append(chunk := message["body"])
            size += len(chunk)
            self._buffered += len(chunk)
            if size > limit:
                raise _too_large(route, limit)
            if self._buffered > self._http.buffer_bytes:
                raise BusyError("too many large requests at once (http.buffer_bytes)")
            if not message["more_body"]:
                break
        data = b"".join(chunks).removeprefix(b"\xef\xbb\xbf")
        if route.raw:
            return data
        try:
            return msgspec.json.decode(data.strip() or b"{}", type=route.body)
        except (ValueError, msgspec.DecodeError, RecursionError) as error:
            raise RefusalError(400, f"bad request body: {error}") from None


def _query(kind: type[msgspec.Struct], request: Request) -> msgspec.Struct:
    given = {name: value for name, value in request.query_params.items() if value}
    try:
        return msgspec.convert(given, kind, strict=False)
    except msgspec.ValidationError as error:
        raise RefusalError(400, f"bad query: {error}") from None


def _too_large(route: Route, limit: int) -> RefusalError:
    setting = "" if limit == route.body_bytes else " (http.request_bytes)"
    return RefusalError(413, f"the request is larger than {limit:,} bytes{setting}")


def _refusal(error: MetasiftError) -> Response:
    headers: dict[str, str] = {}
    match error:
        case RefusalError():
            status, headers = error.status, dict(error.headers or {})
        case NotFoundError():
            status = 404
        case BusyError():
            status = 429
        case StoreError() if "full" in str(error):
            status = 507
        case StoreError() | StoppingError():
            status = 503
        case _:
            status = 400
    if status in (429, 503, 507):
        headers["Retry-After"] = "1"
    return json_response(Problem(str(error)), status, headers)
