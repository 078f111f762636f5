"""The operations of Honcho's API that Sinan does not serve, each refused with what to use."""

from collections.abc import Awaitable, Callable

from fastapi import APIRouter

from sinan.api.calls import AnyCall, AnyVisit
from sinan.errors import NotServed

router = APIRouter(prefix="/v3", include_in_schema=False)

_WEBHOOKS = "Honcho's webhooks are not served: they would tell of sessions hidden from the caller."

REFUSED = {
    "POST /webhooks": _WEBHOOKS,
    "GET /webhooks": _WEBHOOKS,
    "DELETE /webhooks/{webhook}": _WEBHOOKS,
    "GET /webhooks/test": _WEBHOOKS,
}


def _refusal(reason: str) -> Callable[[AnyCall], Awaitable[None]]:
    async def refuse(call: AnyCall) -> None:
        await call.read(lambda reader: None)  # a wrong key is told that first
        raise NotServed(reason)

    return refuse


for operation, why in REFUSED.items():
    method, path = operation.split()
    router.add_api_route("/workspaces/{workspace}" + path, _refusal(why), methods=[method])


@router.post("/keys")
async def create_honcho_key(visit: AnyVisit) -> None:
    raise NotServed("Honcho's keys are not served. Use POST /v1/workspaces/{workspace}/keys.")
