"""Stored decisions: explained, searched, waiting for review, and deferred."""

from typing import Annotated, Any

import msgspec

from metasift.daemon.forget import forget
from metasift.daemon.route import Call, Route
from metasift.errors import NotFoundError
from metasift.messages.types import Decision
from metasift.storage.search import Hits, Search, Shelf, search

ONE = "/v1/decisions/{id:path}"


class ById(msgspec.Struct, forbid_unknown_fields=True):
    id: str


class Release(msgspec.Struct, forbid_unknown_fields=True):
    ids: Annotated[list[str | int], msgspec.Meta(max_length=10_000)]


class Released(msgspec.Struct):
    """The decisions that were waiting, now routed to their labels."""

    released: list[Decision]


async def explain(call: Call) -> dict[str, Any]:
    id_ = call.query.id if call.query else call.params["id"]
    return await call.run(lambda sifter: sifter.explain(id_))


async def release(call: Call) -> Released:
    return Released(await call.run(lambda sifter: sifter.release(call.body.ids)))


async def forget_message(call: Call) -> dict[str, str]:
    id_ = call.params["id"]
    if await call.run(lambda sifter: forget(sifter, [id_])):
        raise NotFoundError(f"no message with the id {id_!r} is stored")
    return {"forgotten": id_}


def listing(path: str, shelf: Shelf, summary: str) -> Route:
    async def handle(call: Call) -> Hits:
        return await call.read(lambda store: search(store, call.query, shelf))

    return Route("GET", path, "read", summary, handle, Hits, query=Search)


ROUTES = [
    listing("/v1/decisions", "all", "Search decisions, newest first"),
    Route("GET", ONE, "read", "A decision and its explanation", explain),
    Route("DELETE", ONE, "operate", "Erase a message from disk and model", forget_message),
    # Clients and proxies rewrite a path that holds an id such as "..".
    Route("GET", "/v1/explanation", "read", "The same, by a query parameter", explain, query=ById),
    listing("/v1/review", "review", "Flagged messages that have no label yet"),
    listing("/v1/deferred", "deferred", "Messages that wait for capacity"),
    Route(
        *("POST", "/v1/deferred/release", "operate", "Let deferred messages through"),
        handler=release,
        body=Release,
        reply=Released,
    ),
]
