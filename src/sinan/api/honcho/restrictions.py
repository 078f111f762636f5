"""Honcho ignores what it does not know. A restriction ignored would fail open, so it is refused."""

from collections.abc import Mapping
from typing import Any

from fastapi import Request, Response

from sinan.api.bodies import CheckedRoute, Handler
from sinan.errors import Invalid
from sinan.records.metadata import RULE_KEYS

_ADVICE = {
    **dict.fromkeys(RULE_KEYS, "put it in a message's metadata"),
    **dict.fromkeys(("scope", "scopes"), "use access rules, groups or an audience"),
    "sessions": "use the filter session_id, or an audience",
    "audience": "send the header Sinan-Audience",
}


def misplaced(fields: Mapping[str, Any]) -> str | None:
    """What is wrong, if a field asks for a restriction that would have no effect."""
    for name, advice in _ADVICE.items():
        value = fields.get(name)
        # A session put in no scopes asks for nothing, but a search of no scope asks for no hits.
        if value is not None and (name, value) != ("scopes", []):
            return f"`{name}` has no effect here: {advice}"
    return None


class HonchoRoute(CheckedRoute):
    """Other unknown query parameters are ignored, as Honcho's clients expect."""

    def get_route_handler(self) -> Handler:
        handle = super().get_route_handler()

        async def handle_restricted(request: Request) -> Response:
            if fault := misplaced(request.query_params):
                raise Invalid(f"The query parameter {fault}.")
            if "filters" in request.query_params:
                raise Invalid("`filters` belongs in the body, and has no effect in the query.")
            return await handle(request)

        return handle_restricted
