"""The arguments of MCP tools: their input schemas, and their validation into /v1 requests.

Schemas have no references and no unions, so that every host and model can read them. A validation
error says how to correct the call.
"""

from collections.abc import Collection, Mapping
from contextlib import suppress
from difflib import get_close_matches
from functools import cache
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import from_json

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
_TEXT, _LIST, _OBJECT = ({"type": name} for name in ("string", "array", "object"))
#: What a tool takes for the empty `about` of /v1, since an empty argument counts as left out.
NOBODY = "(nobody)"
_EMPTY = _TEXT | {"const": ""}
_PARSED = (list, _LIST), (dict, _OBJECT)


def read(model: type[Model], given: Mapping[str, Any], described: Mapping[str, str]) -> Model:
    """Validates arguments: only described fields pass. Errors omit values, which may be secret."""
    known = [name for name in described if name in model.model_fields]
    for name in given:
        if name not in known:
            raise Invalid(unknown("argument", name, known))
    try:
        return model.model_validate(_as_meant(model, given))
    except ValidationError as error:
        problems: dict[str, str] = {}
        for each in error.errors():
            name = str(each["loc"][0]) if each["loc"] else ""
            fault = each["msg"].removeprefix("Value error, ")
            problems.setdefault(
                name, f"`{name}`: {fault}. {described[name]}" if name else f"{fault}."
            )
        raise Invalid(" ".join(list(problems.values())[:_PROBLEMS_SHOWN])) from None


def _as_meant(model: type[BaseModel], given: Mapping[str, Any]) -> dict[str, Any]:
    """Some hosts send every value as a string, and an empty one for what the model left out."""
    meant = dict(given)
    for name, value in given.items():
        if not isinstance(value, str):
            continue
        forms = _forms(model)[name]
        if value == NOBODY and _EMPTY in forms:
            meant[name] = ""
        elif not _is_nothing(value, forms):
            meant[name] = _parsed(value, forms)
        elif not model.model_fields[name].is_required():
            del meant[name]
        elif _LIST in forms:
            meant[name] = []
    return meant


def _is_nothing(value: str, forms: list[Schema]) -> bool:
    """Text is taken as it stands, and a session may well be named `null`."""
    if _TEXT in forms and _LIST not in forms:
        return False
    is_name = any("pattern" in form for form in forms)
    return value.strip() in (("",) if is_name else ("", "null", "None"))


def _parsed(value: str, forms: list[Schema]) -> object:
    with suppress(ValueError):
        parsed = from_json(value)
        if any(type(parsed) is kind and form in forms for kind, form in _PARSED):
            return parsed
    return [value] if _LIST in forms else value


@cache
def _forms(model: type[BaseModel]) -> dict[str, list[Schema]]:
    """What each field may be. A string with a set form is not plain text."""
    schema = model.model_json_schema()

    def forms(part: Schema) -> list[Schema]:
        if "$ref" in part:
            return forms(schema["$defs"][part["$ref"].rpartition("/")[2]])
        if "anyOf" in part:
            return [form for each in part["anyOf"] for form in forms(each)]
        kept = "type", "enum", "const", "format", "pattern"
        return [{key: part[key] for key in kept if key in part}]

    return {name: forms(part) for name, part in schema["properties"].items()}


def unknown(what: str, name: str, known: Collection[str]) -> str:
    close = get_close_matches(name[:80], known, n=1)
    guess = f" Did you mean `{close[0]}`?" if close else ""
    return f"There is no {what} {name[:80]!a}.{guess} Valid here: {', '.join(known) or 'none'}."
