"""The arguments of MCP tools: their input schemas, and their validation into /v1 requests.

Schemas have no references and no unions, so that every host and model can read them. A validation
error says how to correct the call.
"""

from collections.abc import Collection, Mapping
from difflib import get_close_matches
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from sinan.errors import Invalid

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
    """The schema of each of the model's fields that has a description."""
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
    for key in ("items", "additionalProperties"):
        if key in schema:
            flat[key] = _flat(schema[key], named)
    return flat


Model = TypeVar("Model", bound=BaseModel)

_PROBLEMS_SHOWN = 5


def read(model: type[Model], given: Mapping[str, Any], described: Mapping[str, str]) -> Model:
    """Validates arguments: only described fields pass. Errors omit values, which may be secret."""
    known = [name for name in described if name in model.model_fields]
    for name in given:
        if name not in known:
            raise Invalid(unknown("argument", name, known))
    try:
        return model.model_validate(given)
    except ValidationError as error:
        problems: dict[str, str] = {}
        for each in error.errors():
            name = str(each["loc"][0]) if each["loc"] else ""
            fault = each["msg"].removeprefix("Value error, ")
            problems.setdefault(
                name, f"`{name}`: {fault}. {described[name]}" if name else f"{fault}."
            )
        raise Invalid(" ".join(list(problems.values())[:_PROBLEMS_SHOWN])) from None


def unknown(what: str, name: str, known: Collection[str]) -> str:
    close = get_close_matches(name[:80], known, n=1)
    guess = f" Did you mean `{close[0]}`?" if close else ""
    return f"There is no {what} {name[:80]!a}.{guess} Valid here: {', '.join(known) or 'none'}."
