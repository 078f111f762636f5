"""What a tool is: a request model, the fields of it that are offered, and what runs it."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, get_type_hints

from fastapi import Request

from sinan.api.calls import WriteCall
from sinan.api.mcp import arguments
from sinan.api.mcp.arguments import Schema, object_of, properties_of
from sinan.api.mcp.project import Project


class Effect(Enum):
    #: It changes no record, though Sinan notes what the caller was given.
    READS = auto()
    #: Whatever it replaces stays in history.
    ADDS = auto()
    DESTROYS = auto()


@dataclass(frozen=True, slots=True)
class ToolCall(WriteCall):
    request: Request
    project: Project


@dataclass(frozen=True, slots=True)
class Tool:
    name: str
    description: str
    effect: Effect
    input_schema: Schema
    #: Takes the arguments as they were given, and returns the text of the result.
    run: Callable[[ToolCall, Mapping[str, Any]], Awaitable[str]]


Handler = Callable[[ToolCall, Any], Awaitable[str]]


def tool(effect: Effect, /, **described: str) -> Callable[[Handler], Tool]:
    """Makes a tool of a function's name, docstring and `body`, offering the described fields."""

    def make(handler: Handler) -> Tool:
        model = get_type_hints(handler)["body"]
        required = [name for name, field in model.model_fields.items() if field.is_required()]
        return Tool(
            handler.__name__,
            " ".join((handler.__doc__ or "").split()),
            effect,
            object_of(properties_of(model, described), required),
            lambda call, given: handler(call, arguments.read(model, given, described)),
        )

    return make
