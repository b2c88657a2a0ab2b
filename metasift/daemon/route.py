"""One declaration for each HTTP operation. Routing, rights and OpenAPI all derive from it."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias, TypeVar

import msgspec
from starlette.requests import Request

from metasift.config.settings import Settings
from metasift.daemon.readers import Readers
from metasift.daemon.worker import Worker
from metasift.engine.sifter import Sifter
from metasift.errors import MetasiftError
from metasift.messages.types import Event, Outcome
from metasift.storage.store import Store

T = TypeVar("T")
Right: TypeAlias = Literal["public", "send", "label", "read", "operate"]


class Problem(msgspec.Struct, omit_defaults=True):
    """Why a request, or one record in it, was refused."""

    error: str
    id: str | None = None


@dataclass(frozen=True)
class Answers:
    """As a route's `reply`: one of these types, or an array of them and of Problems."""

    kinds: tuple[type, ...]


class RefusalError(MetasiftError):
    """Ends a request with this status and a Problem."""

    def __init__(self, status: int, reason: str, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(reason)
        self.status = status
        self.headers = headers


@dataclass(slots=True)
class Call:
    """A request that has passed the checks, and the ways to reach the Sifter and the store."""

    request: Request
    headers: Mapping[bytes, bytes]  # by lower-case name
    worker: Worker
    readers: Readers
    params: dict[str, str]  # from the path, percent-decoded
    query: Any  # of the route's `query` type
    body: Any  # of the route's `body` type; bytes if the route is `raw`

    @property
    def settings(self) -> Settings:
        return self.worker.settings

    def number(self, name: str) -> int:
        """A parameter of the path, as a whole number that SQLite can hold."""
        text = self.params[name]
        if not (text.isascii() and text.isdigit() and len(text) <= 15):
            raise RefusalError(400, f"the {name} in the path must be a whole number")
        return int(text)

    def submit(self, events: Collection[Event]) -> Awaitable[list[Outcome]]:
        return self.worker.submit_from_loop(events)

    async def run(self, function: Callable[[Sifter], T]) -> T:
        """On the worker thread. Decisions wait meanwhile, so keep it short."""
        return await asyncio.wrap_future(self.worker.call(function))

    async def read(self, function: Callable[[Store], T]) -> T:
        """On a read-only connection in another thread."""
        return await asyncio.wrap_future(self.readers.call(function))


@dataclass(frozen=True)
class Route:
    """`handler` returns a value to send as JSON, or a Starlette Response.

    It may raise RefusalError, InputError (400), NotFoundError (404) or StoreError (503, 507).
    In `path`, `{name}` is one segment and `{name:path}` is all the rest.
    Types are whatever msgspec can decode and describe.
    """

    method: Literal["GET", "POST", "PUT", "DELETE"]
    path: str
    right: Right
    summary: str
    handler: Callable[[Call], Awaitable[Any]]
    reply: Any = dict[str, Any]
    query: type[msgspec.Struct] | None = None
    body: Any = None
    raw: bool = False  # the handler gets bytes, JSON or JSON lines; `body` only describes them
    body_bytes: int | None = None  # a lower limit than http.request_bytes
    cross_origin: bool = False  # other web pages may call it; the handler checks their Origin
    media_type: str = "application/json"
    refusals: Mapping[int, str] = field(default_factory=dict)  # statuses beyond the usual ones

    @property
    def does_work(self) -> bool:
        """False for probes and static files, which are never refused for load."""
        return self.right != "public" or self.method != "GET"
