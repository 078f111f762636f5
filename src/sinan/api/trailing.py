"""Routes whose answers go to the audit trail, whether HTTP calls them or an MCP tool does.

A record counts as served when the answer has an object with its id and its text.
"""

from collections.abc import Callable, Iterator
from functools import wraps
from typing import Any, cast

from fastapi import APIRouter
from fastapi.types import DecoratedCallable
from pydantic import BaseModel

from sinan.api.calls import Call


class TrailedRouter(APIRouter):
    def api_route(
        self, path: str, **options: Any
    ) -> Callable[[DecoratedCallable], DecoratedCallable]:
        register = super().api_route(path, **options)
        if options.get("status_code") == 201:  # it shows the caller what the caller wrote
            return register
        return lambda route: register(_trailed(route))


def note_served(call: Call, answer: object, via: str) -> None:
    if call.identified and (ids := list(_shown(answer))):
        call.services.trail.note(call.identified[-1], ids, via)


def _trailed(route: DecoratedCallable) -> DecoratedCallable:
    @wraps(route)
    async def noting(*arguments: Any, **named: Any) -> Any:
        answer = await route(*arguments, **named)
        # A route takes its call as it is, or within a HonchoCall.
        given = (getattr(each, "call", each) for each in (*arguments, *named.values()))
        if call := next((each for each in given if isinstance(each, Call)), None):
            note_served(call, answer, route.__name__)
        return answer

    return cast("DecoratedCallable", noting)


def _shown(value: object) -> Iterator[str]:
    if isinstance(value, list):
        for item in value:
            yield from _shown(item)
    elif isinstance(value, BaseModel):
        fields = value.__dict__
        id_ = fields.get("record_id") or fields.get("id")
        if id_ and (fields.get("text") or fields.get("content")):
            yield id_
            if fields.get("retraction_reason"):  # the text of the record that retracted it
                yield fields["successor"]
        else:
            yield from _shown(list(fields.values()))
