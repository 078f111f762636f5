import copy

import pytest

from tests.openapi.breaks import breaks

NULL, TEXT = {"type": "null"}, {"type": "string"}


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


def body(name):
    return {"content": {"application/json": {"schema": ref(name)}}}


OLD = {
    "paths": {
        "/ask": {
            "post": {
                "operationId": "ask",
                "tags": ["memory"],
                "parameters": [{"in": "query", "name": "page", "schema": {"type": "integer"}}],
                "requestBody": body("Question"),
                "responses": {"200": body("Answer")},
            }
        }
    },
    "components": {
        "schemas": {
            "Kind": {"type": "string", "enum": ["episode", "semantic"]},
            "Question": {
                "type": "object",
                "required": ["text"],
                "properties": {
                    "text": {"type": "string", "minLength": 1, "maxLength": 10},
                    "kind": {"anyOf": [ref("Kind"), NULL]},
                    "dry_run": {"type": "boolean", "default": True},
                },
            },
            "Answer": {
                "type": "object",
                "required": ["id"],
                "properties": {
                    "id": TEXT,
                    "note": {"anyOf": [TEXT, NULL]},
                    "older": {"type": "array", "items": ref("Answer")},
                    "kinds": {"type": "array", "items": ref("Kind")},
                },
            },
        }
    },
}


def changed(place, value):
    """With the value at `place` replaced, or removed for None."""
    new = copy.deepcopy(OLD)
    node = {**new["paths"]["/ask"], **new["components"]["schemas"], "paths": new["paths"]}
    *parents, last = (
        int(step) if step.isdigit() and len(step) == 1 else step for step in place.split()
    )
    for step in parents:
        node = node[step]
    if value is None:
        del node[last]
    else:
        node[last] = value
    return new


@pytest.mark.parametrize(
    ("place", "value", "fault"),
    [
        ("paths /ask", None, "is removed"),
        ("post operationId", "query", "has another operationId"),
        ("post tags", ["routing"], "has another tags"),
        ("post security", [{"key": []}], "needs other credentials"),
        ("post parameters 0", None, "parameter query.page is removed"),
        ("post parameters 0 required", True, "parameter query.page is now required"),
        ("post parameters 0 schema", TEXT, "parameter query.page no longer takes integer"),
        ("post requestBody required", True, "needs a body"),
        ("post requestBody content", {}, "request is no longer application/json"),
        ("post responses 200", None, "no longer answers 200"),
        ("post responses 201", body("Answer"), "may now answer 201"),
        ("post responses 200", body("Question"), "200 may now be Question"),
        ("Question required", ["text", "kind"], "request.kind is now required"),
        ("Question additionalProperties", False, "request no longer takes unknown fields"),
        ("Question properties kind", None, "request.kind is removed"),
        ("Question properties kind", ref("Kind"), "request.kind no longer takes null"),
        ("Question properties dry_run default", False, "request.dry_run has another default"),
        ("Question properties text maxLength", 9, "request.text has a stricter maxLength"),
        ("Question properties text minLength", 2, "request.text has a stricter minLength"),
        ("Question properties text pattern", "^a", "request.text has another pattern"),
        ("Question properties text format", "uri", "request.text has another format"),
        ("Question properties text enum", ["a"], "request.text is now one of a list"),
        ("Kind enum", ["episode"], "request.kind lost the value semantic"),
        ("Kind enum", None, "200.kinds[] is no longer one of a list"),
        ("Answer required", [], "200.id may now be absent"),
        ("Answer properties note", None, "200.note is removed"),
        ("Answer properties id", {"anyOf": [TEXT, NULL]}, "200.id may now be null"),
        ("Answer properties older items", TEXT, "200.older[] may now be string"),
    ],
)
def test_a_break_is_named(place, value, fault):
    assert f"POST /ask {fault}" in breaks(OLD, changed(place, value))


@pytest.mark.parametrize(
    ("place", "value"),
    [
        ("paths /more", OLD["paths"]["/ask"]),
        ("post description", "Asks."),
        ("post parameters 0 schema", {"type": "number"}),
        ("Question required", []),
        ("Question properties limit", {"type": "integer"}),
        ("Question properties text", {"anyOf": [TEXT, NULL]}),
        ("Question properties text maxLength", 11),
        ("Kind enum", ["episode", "semantic", "procedure"]),
        ("Answer required", ["id", "note"]),
        ("Answer properties note", TEXT),
        ("Answer properties score", {"type": "number"}),
    ],
)
def test_taking_more_or_promising_more_is_no_break(place, value):
    assert breaks(OLD, changed(place, value)) == []
