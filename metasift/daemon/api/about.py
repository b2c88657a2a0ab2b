"""What the API says of itself."""

from typing import Any

import msgspec

from metasift.daemon.access import Gate
from metasift.daemon.openapi import describe
from metasift.daemon.route import Call, Right, Route


class Rights(msgspec.Struct):
    rights: list[Right]


def with_description(routes: list[Route], gate: Gate) -> list[Route]:
    """The routes, and those that describe them all."""

    async def description(_: Call) -> dict[str, Any]:
        return document

    async def rights(call: Call) -> Rights:
        return Rights(gate.rights(call.headers))

    every = [
        *routes,
        Route("GET", "/v1/rights", "public", "What the caller's token may do", rights, Rights),
        Route("GET", "/openapi.json", "public", "The OpenAPI description", description),
    ]
    document = describe(every)
    return every
