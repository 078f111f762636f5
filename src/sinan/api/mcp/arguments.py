"""Reads a tool's arguments into a /v1 request. A refusal says how to mend the call."""

from collections.abc import Collection, Mapping
from difflib import get_close_matches
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from sinan.errors import Invalid

Model = TypeVar("Model", bound=BaseModel)

_PROBLEMS_SHOWN = 5


def read(model: type[Model], given: Mapping[str, Any], described: Mapping[str, str]) -> Model:
    """Only described fields are taken. No refusal repeats a value, which may be secret."""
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
