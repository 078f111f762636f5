"""The operations of Honcho's API that Sinan does not serve, each refused with what to use."""

from collections.abc import Awaitable, Callable

from fastapi import APIRouter

from sinan.api.calls import AnyCall, AnyVisit
from sinan.errors import NotServed

router = APIRouter(prefix="/v3", include_in_schema=False)

_DERIVED = (
    "This is made by Honcho's LLM, and is not served here. "
    "For what is on record, use POST /v1/workspaces/{workspace}/context."
)
_SCOPES = "Honcho's scopes are not served. Use access rules, groups or an audience."
_WEBHOOKS = "Honcho's webhooks are not served: they would tell of sessions hidden from the caller."

REFUSED = {
    "POST /chat": _DERIVED,
    "POST /peers/{peer}/chat": _DERIVED,
    "POST /peers/{peer}/representation": _DERIVED,
    "GET /peers/{peer}/card": _DERIVED,
    "PUT /peers/{peer}/card": _DERIVED,
    "GET /peers/{peer}/context": _DERIVED,
    "GET /sessions/{session}/summaries": _DERIVED,
    "POST /conclusions": _DERIVED,
    "POST /conclusions/list": _DERIVED,
    "POST /conclusions/query": _DERIVED,
    "GET /conclusions/{conclusion}": _DERIVED,
    "DELETE /conclusions/{conclusion}": _DERIVED,
    "POST /schedule_dream": _DERIVED,
    "POST /scopes": _SCOPES,
    "POST /scopes/list": _SCOPES,
    "GET /scopes/{scope}": _SCOPES,
    "POST /scopes/{scope}/sessions": _SCOPES,
    "DELETE /scopes/{scope}/sessions/{session}": _SCOPES,
    "POST /scopes/{scope}/sessions/list": _SCOPES,
    "GET /scopes/{scope}/status": _SCOPES,
    "POST /webhooks": _WEBHOOKS,
    "GET /webhooks": _WEBHOOKS,
    "DELETE /webhooks/{webhook}": _WEBHOOKS,
    "GET /webhooks/test": _WEBHOOKS,
}


def _refusal(reason: str) -> Callable[[AnyCall], Awaitable[None]]:
    async def refuse(call: AnyCall) -> None:
        await call.read(lambda db, caller: None)  # a wrong key is told that first
        raise NotServed(reason)

    return refuse


for operation, why in REFUSED.items():
    method, path = operation.split()
    router.add_api_route("/workspaces/{workspace}" + path, _refusal(why), methods=[method])


@router.post("/keys")
async def create_honcho_key(visit: AnyVisit) -> None:
    raise NotServed("Honcho's keys are not served. Use POST /v1/workspaces/{workspace}/keys.")
