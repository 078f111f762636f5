"""Gives the schemas the names and shapes that generators turn into good types."""

import json
import re
from collections.abc import Iterator
from typing import Any

Node = dict[str, Any]

PREFIX = "#/components/schemas/"

# Classes whose own names clash, or say too little outside their module.
_NAMES = {
    "sinan__access__read_policy__Reason": "AccessReason",
    "sinan__api__native__maintain_models__Group": "MemoryGroup",
    "sinan__api__native__people__Group": "Group",
    "sinan__repository__models__State": "MemoryState",
    "sinan__memory__recall__Reason": "RecallReason",
    "sinan__search__embedder__State": "ModelState",
    "Action": "AuditAction",
    "Error": "ErrorResponse",
    "Event": "InboxEvent",
    "Groups": "MemoryGroups",
    "Kind": "MemoryKind",
}


def renamed(document: Node) -> Node:
    def reference(found: re.Match[str]) -> str:
        return f'"{PREFIX}{_public(found[1])}"'

    result: Node = json.loads(re.sub(f'"{PREFIX}([^"]+)"', reference, json.dumps(document)))
    schemas: Node = {}
    for name, schema in result["components"]["schemas"].items():
        _add(schemas, _public(name), schema)
    result["components"]["schemas"] = schemas
    return result


def tidy(document: Node) -> None:
    schemas = document["components"]["schemas"]
    sent = _reached(list(_requests(document)), schemas)
    for name, schema in list(schemas.items()):
        for field, shape in schema.get("properties", {}).items():
            if field != "type":  # it tells the members of a union apart, and may have had one value
                own = _pascal(field) if "_" in field else name + _pascal(field)
                _name_choices(schemas, shape, own)
            if shape.get("contentMediaType") == "application/octet-stream":
                shape["format"] = "binary"  # which is how generators know a file
        if name not in sent and "properties" in schema:
            # An answer has every field, whatever its class could be built without.
            schema["required"] = list(schema["properties"])
            for shape in schema["properties"].values():
                shape.pop("default", None)
    every = list(nodes([document["paths"], schemas]))
    for node in every:
        # Titles made from fields' names would be taken for the names of types.
        if isinstance(node.get("title"), str):
            del node["title"]
        _flatten_union(node)
    for node in reversed(every):  # from the inside out
        if node.get("type") == "object" and "properties" not in node:
            _name_map(schemas, node)
    document["components"]["schemas"] = dict(sorted(schemas.items()))


def nodes(value: object) -> Iterator[Node]:
    """Yields every JSON object within a value, outermost first."""
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    if isinstance(value, list):
        for inner in value:
            yield from nodes(inner)


def _public(name: str) -> str:
    if page := re.fullmatch(r"Page_(\w+)_", name):
        return f"{_public(page[1])}Page"
    if form := re.fullmatch(r"Body_(\w+)", name):
        return f"{_pascal(form[1])}Request"
    return _NAMES.get(name, name)


def _pascal(name: str) -> str:
    return name.title().replace("_", "")


def _add(schemas: Node, name: str, schema: Node) -> None:
    if schemas.setdefault(name, schema) != schema:
        raise ValueError(f"Two schemas of the API are named {name}.")


def _name_choices(schemas: Node, shape: Node, name: str) -> None:
    """Turns a field's inline list of values into a named enum."""
    for node in list(nodes(shape)):
        if "enum" in node:
            _add(schemas, name, {"type": node.pop("type"), "enum": node.pop("enum")})
            node["$ref"] = PREFIX + name


def _flatten_union(node: Node) -> None:
    if "anyOf" in node and "anyOf" in node["anyOf"][0]:
        inner, *rest = node["anyOf"]
        node |= inner | node | {"anyOf": inner["anyOf"] + rest}


def _name_map(schemas: Node, node: Node) -> None:
    """Objects with free keys share one type for each kind of value, not one for each field."""
    values = node.pop("additionalProperties", True)
    # Generators read no patternProperties, and would lose the type of the values.
    for pattern, shape in node.pop("patternProperties", {}).items():
        node.setdefault("propertyNames", {})["pattern"] = pattern
        values = shape
    if values is True:
        name = "JsonObject"
    else:
        kind = values.get("$ref", "").removeprefix(PREFIX) or _pascal(values.get("type", "scalar"))
        name = f"{kind}Map"
    _add(schemas, name, {"type": node.pop("type"), "additionalProperties": values})
    node["$ref"] = PREFIX + name


def _requests(document: Node) -> Iterator[object]:
    for operations in document["paths"].values():
        for operation in operations.values():
            yield operation.get("requestBody")


def _reached(start: object, schemas: Node) -> set[str]:
    found: set[str] = set()
    waiting = [start]
    while waiting:
        names = {n["$ref"].removeprefix(PREFIX) for n in nodes(waiting.pop()) if "$ref" in n}
        waiting += [schemas[name] for name in names - found]
        found |= names
    return found
