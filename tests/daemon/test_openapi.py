"""Whatever is sent, the answer is one that the description lists, in the shape it gives."""

import json
from pathlib import Path
from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from tests.daemon.harness import feed_desk, running

TEXT = st.text(max_size=12) | st.sampled_from(
    ["ticket-1", "0", "1", "-1", "9" * 30, "1e999", "nan", "a=b", "\0", "%", "billing"]
)
SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | TEXT | st.just("\ud83d")
KEYS = st.sampled_from(["id", "text", "label", "ts"]) | TEXT
VALUES = st.recursive(
    SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner), max_leaves=6
)


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    with running(tmp_path_factory.mktemp("api"), {"capacity": "spam=1/1h"}) as daemon:
        feed_desk(daemon, 400)
        daemon.client.post("/v1/messages", content=b"{}\n" + b"dead letter\n" * 3)
        yield daemon.client, daemon.client.get("/openapi.json").json()


def operations(description):
    return [(m, path, op) for path, ops in description["paths"].items() for m, op in ops.items()]


def fitting(schema, components):
    """Values of roughly the shape that a schema asks for."""
    if "$ref" in schema:
        return fitting(components[schema["$ref"].rpartition("/")[2]], components)
    if "anyOf" in schema:
        return st.one_of([fitting(option, components) for option in schema["anyOf"]])
    if "enum" in schema:
        return st.sampled_from(schema["enum"])
    if "properties" in schema:
        fields = {name: fitting(each, components) for name, each in schema["properties"].items()}
        required = {name: fields.pop(name) for name in schema.get("required", ())}
        return st.fixed_dictionaries(required, optional=fields)
    if schema.get("type") == "array":
        return st.lists(fitting(schema.get("items") or {}, components), max_size=3)
    simple = {"integer": st.integers(), "number": st.floats(), "boolean": st.booleans()}
    simple |= {"null": st.none(), "object": st.dictionaries(TEXT, TEXT, max_size=3)}
    return simple.get(schema.get("type"), TEXT)


def check(description, operation, response):
    assert str(response.status_code) in operation["responses"], response.text
    media_type = response.headers["content-type"].partition(";")[0]
    schema = operation["responses"][str(response.status_code)]["content"][media_type]["schema"]
    if media_type == "application/json":
        validator = Draft202012Validator(schema | {"components": description["components"]})
        validator.validate(response.json())


@settings(max_examples=300)
@given(data=st.data())
def test_every_answer_is_described(api, data):
    client, description = api
    components = description["components"]["schemas"]
    listed = operations(description)
    method, path, operation = listed[data.draw(st.integers(0, len(listed) - 1))]
    query, body = {}, None
    for parameter in operation["parameters"]:
        name = parameter["name"]
        if parameter["in"] == "path":
            segment = data.draw(TEXT.filter(lambda text: text.strip(".")))
            path = path.replace(f"{{{name}}}", quote(segment, safe=""))
        elif data.draw(st.integers(0, 3)) == 1:
            query[name] = data.draw(fitting(parameter["schema"], components) | TEXT)
    if "requestBody" in operation:
        schema = operation["requestBody"]["content"]["application/json"]["schema"]
        body = data.draw(fitting(schema, components).map(json.dumps) | VALUES.map(json.dumps))
    check(description, operation, client.request(method, path, params=query, content=body))


@settings(max_examples=100)
@given(
    path=st.sampled_from(["/v1/messages", "/v1/feedback"]),
    records=st.lists(
        st.dictionaries(KEYS, VALUES, max_size=4).map(json.dumps).map(str.encode) | st.binary(),
        max_size=3,
    ),
    array=st.booleans(),
)
def test_any_records_are_answered(api, path, records, array):
    client, description = api
    body = b"[%s]" % b",".join(records) if array else b"\n".join(records)
    check(description, description["paths"][path]["post"], client.post(path, content=body))


def test_the_schemas_are_valid(api):
    schemas = api[1]["components"]["schemas"]
    assert {"Decision", "Receipt", "Problem"} <= schemas.keys()
    for schema in schemas.values():
        Draft202012Validator.check_schema(schema)


def test_the_manual_names_every_operation(api):
    manual = "".join(page.read_text() for page in Path(__file__).parents[2].glob("docs/*.md"))
    listed = [
        f"{method.upper()} {path}" for method, path, _ in operations(api[1]) if "/v1/" in path
    ]
    assert [name for name in listed if name not in manual] == []
