"""The OpenAPI description of a table of routes."""

from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

import msgspec

from metasift.daemon.route import Answers, Problem, Route
from metasift.daemon.router import PARAMETER

JSON_LINES = "application/x-ndjson"
REFUSALS = {
    400: "The request cannot be used",
    401: "The token is missing or wrong",
    403: "The token lacks the right, or the request comes from another web page",
    404: "Nothing is stored under that id or number",
    413: "The request is too large",
    415: "The body is compressed",
    429: "The queue is full or the rate is over its limit; nothing was taken",
    503: "The daemon is stopping, or cannot use its store",
    507: "The disk is full; nothing was taken",
}


def describe(routes: Sequence[Route]) -> dict[str, Any]:
    used = [kind for r in routes for kind in (r.reply, r.query, r.body) if kind is not None]
    answers = [kind for kind in used if isinstance(kind, Answers)]
    kinds = [Problem, *(kind for kind in used if kind not in answers)]
    kinds += [kind for each in answers for kind in each.kinds]
    found, components = msgspec.json.schema_components(
        kinds, ref_template="#/components/schemas/{name}"
    )
    schemas = dict(zip(kinds, found, strict=True))
    for each in answers:  # msgspec cannot describe a union of untagged structs
        options = [schemas[kind] for kind in each.kinds]
        array = {"type": "array", "items": {"anyOf": [*options, schemas[Problem]]}}
        schemas[each] = {"anyOf": [*options, array]}
    paths: dict[str, dict[str, Any]] = {}
    for route in routes:
        operations = paths.setdefault(PARAMETER.sub(r"{\1}", route.path), {})
        operations[route.method.lower()] = _operation(route, schemas, components)
    return {
        "openapi": "3.1.0",
        "info": {"title": "metasift", "version": version("metasift")},
        "paths": paths,
        "components": {
            "schemas": components,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _operation(route: Route, schemas: dict[Any, Any], components: dict[str, Any]) -> dict[str, Any]:
    def content(kind: Any, media_type: str = "application/json") -> dict[str, Any]:
        return {media_type: {"schema": schemas[kind]}}

    lines = {JSON_LINES: {"schema": {"type": "string"}}} if route.raw else {}
    parameters = [
        {"name": name, "in": "path", "required": True, "schema": {"type": "string"}}
        for name, _ in PARAMETER.findall(route.path)
    ]
    if route.query:
        query = components[schemas[route.query]["$ref"].rpartition("/")[2]]
        parameters += [
            {"name": name, "in": "query", "required": name in query["required"], "schema": schema}
            for name, schema in query["properties"].items()
        ]
    answer = {"description": "Done", "content": content(route.reply, route.media_type) | lines}
    operation = {
        "summary": route.summary,
        "security": [] if route.right == "public" else [{"token": [route.right]}],
        "parameters": parameters,
        "responses": {"200": answer}
        | {
            str(status): {"description": reason, "content": content(Problem)}
            for status, reason in sorted(_refusals(route).items())
        },
    }
    if route.body:
        operation["requestBody"] = {"required": True, "content": content(route.body) | lines}
    return operation


def _refusals(route: Route) -> dict[int, str]:
    statuses = [403]
    if route.right != "public":
        statuses += [401, 404]
    if route.does_work:
        statuses += [400, 429, 503]
    if route.method != "GET":
        statuses += [507]
    if route.body:
        statuses += [413, 415]
    return {status: REFUSALS[status] for status in statuses} | dict(route.refusals)
