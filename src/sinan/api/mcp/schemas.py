"""Input schemas with no references and no unions, which every host and model can read."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel

Schema = dict[str, Any]

# Upper bounds on lengths are left to validation: they cost tokens, and swell a model's grammar.
_KEPT = ("type", "enum", "format", "minimum", "maximum")


def object_of(properties: dict[str, Schema], required: list[str]) -> Schema:
    return {
        "type": "object",
        "properties": properties,
        "required": required,
        "additionalProperties": False,
    }


def properties_of(model: type[BaseModel], described: Mapping[str, str]) -> dict[str, Schema]:
    """Those of the model's fields that are described, with its types."""
    schema = model.model_json_schema()
    return {
        name: _flat(schema["properties"][name], schema.get("$defs", {})) | {"description": text}
        for name, text in described.items()
        if name in schema["properties"]
    }


def _flat(schema: Schema, named: Mapping[str, Schema]) -> Schema:
    if "$ref" in schema:
        return _flat(named[schema["$ref"].rpartition("/")[2]], named)
    if "anyOf" in schema:
        # A list if one is allowed, or else the first form. The others are still accepted.
        forms = [_flat(form, named) for form in schema["anyOf"]]
        return next((form for form in forms if form["type"] == "array"), forms[0])
    flat = {key: schema[key] for key in _KEPT if key in schema}
    if "items" in schema:
        flat["items"] = _flat(schema["items"], named)
    return flat
