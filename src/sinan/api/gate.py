"""Turns away a request with no known key, past its rate, or too large, before the body is read."""

from cachetools import TTLCache
from fastapi import HTTPException
from fastapi.security.utils import get_authorization_scheme_param
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sinan.access import keys
from sinan.api.errors import DATABASE_FAULTS, response_for
from sinan.api.rates import Rates
from sinan.api.services import Services
from sinan.errors import Invalid, SinanError, TooLarge, Unauthenticated

_GUARDED = ("/v1/", "/v3/", "/mcp")
_BEFORE_THE_ROUTE_CHECKS = {400, 404, 405, 413, 415, 422, 501}
_SINGLE_HEADERS = ("Authorization", "Sinan-Peer", "Sinan-Audience", "Idempotency-Key")


class Gate:
    """It grants nothing: a route checks the key again, in the transaction that does the work."""

    def __init__(self, app: ASGIApp, services: Services) -> None:
        self._app = app
        self._services = services
        self._limit = services.settings.limits.body_bytes
        self._too_large = f"The body is larger than {self._limit} bytes (limits.body_bytes)."
        self._rates = Rates(services.settings.limits.requests_per_second)
        self._known: TTLCache[str, bool] = TTLCache(maxsize=10_000, ttl=30)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or not scope["path"].startswith(_GUARDED):
            return await self._app(scope, receive, send)
        headers = MutableHeaders(scope=scope)
        try:
            secret = await self._check(headers)
            if "\0" in scope["path"] or b"%00" in scope["query_string"]:
                await self._authenticate(secret)
                raise Invalid("The address holds a NUL character (%00).")
        except (SinanError, *DATABASE_FAULTS) as error:
            return await response_for(error)(scope, receive, send)

        # Honcho takes a trailing slash, and clients do not follow a redirect of a POST.
        scope["path"] = scope["path"].rstrip("/")
        # Every body but an upload is JSON, whatever `curl -d` calls it.
        if not headers.get("content-type", "").lower().startswith("multipart/"):
            headers["content-type"] = "application/json"
        received = 0

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > self._limit:
                raise HTTPException(413, self._too_large)
            return message

        answered = False

        async def send_unless_revoked(message: Message) -> None:
            """A refusal can precede the route's own check, and the key may since have ended."""
            nonlocal answered
            if message.get("status") in _BEFORE_THE_ROUTE_CHECKS:
                try:
                    await self._authenticate(secret)
                except (SinanError, *DATABASE_FAULTS) as error:
                    answered = True
                    await response_for(error)(scope, receive, send)
            if not answered:
                await send(message)

        return await self._app(scope, receive_within_limit, send_unless_revoked)

    async def _authenticate(self, secret: str) -> None:
        digest = keys.digest_of(secret)
        self._known.pop(digest, None)
        await self._services.read(lambda db: keys.authenticate(db, secret))
        self._known[digest] = True

    async def _check(self, headers: Headers) -> str:
        """Returns the key."""
        scheme, secret = get_authorization_scheme_param(headers.get("authorization"))
        if scheme.lower() != "bearer" or not secret:
            raise Unauthenticated("Send a key, as the header `Authorization: Bearer KEY`.")
        if keys.digest_of(secret) not in self._known:
            await self._authenticate(secret)
        self._rates.spend(keys.digest_of(secret))
        length = headers.get("content-length", "")
        if length.isdecimal() and int(length) > self._limit:
            await self._authenticate(secret)
            raise TooLarge(self._too_large)
        for name in _SINGLE_HEADERS:
            if len(headers.getlist(name)) > 1:
                await self._authenticate(secret)
                raise Invalid(f"The header {name} is given more than once.")
        return secret
