"""The ASGI middleware that every request passes: first logging and metrics, then admission."""

import logging
import re
import secrets
import time

from cachetools import TTLCache
from fastapi import HTTPException
from fastapi.responses import JSONResponse
from fastapi.security.utils import get_authorization_scheme_param
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sinan.access import keys
from sinan.api.bodies import STATED_TYPE
from sinan.api.errors import DATABASE_FAULTS, response_for
from sinan.api.monitoring import Metrics
from sinan.api.services import Services
from sinan.errors import Invalid, SinanError, TooLarge, TooMany, Unauthenticated
from sinan.logs import request_id

log = logging.getLogger(__name__)

_REQUEST_ID_HEADER = b"x-request-id"
_VALID_REQUEST_ID = re.compile(rb"(?!sk-)[\w.:=-]{1,100}")


class LoggingMiddleware:
    """Gives each request an id, and counts and logs its outcome.

    Requests are named by operation, since a path may hold a user's text.
    """

    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app, self._metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        given = next((value for name, value in scope["headers"] if name == _REQUEST_ID_HEADER), b"")
        id_ = given.decode() if _VALID_REQUEST_ID.fullmatch(given) else secrets.token_hex(8)
        began, answered = time.perf_counter(), False

        async def send_and_record(message: Message) -> None:
            nonlocal answered
            if message["type"] == "http.response.start":
                answered = True
                message["headers"] = [
                    *message.get("headers", ()),
                    (_REQUEST_ID_HEADER, id_.encode()),
                ]
                self._record(scope, message["status"], time.perf_counter() - began)
            await send(message)

        previous = request_id.set(id_)
        self._metrics.open.inc()
        try:
            await self._app(scope, receive, send_and_record)
        except Exception:
            if answered:
                raise  # so that the connection breaks, and half an answer does not look whole
            log.exception("The request failed")
            detail = f"Sinan failed unexpectedly. Its log has the cause, under request {id_}."
            await JSONResponse({"detail": detail}, 500)(scope, receive, send_and_record)
        finally:
            self._metrics.open.dec()
            request_id.reset(previous)

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        operation = getattr(scope.get("route"), "name", "none")
        self._metrics.requests.labels(operation, status).inc()
        self._metrics.seconds.labels(operation).observe(seconds)
        level = logging.WARNING if status >= 500 and operation != "ready" else logging.DEBUG
        if log.isEnabledFor(level):
            fields = {"operation": operation, "status": status, "ms": round(1000 * seconds, 1)}
            log.log(level, "Answered", extra={"fields": fields})


#: A key that has been idle may send this many seconds' worth of requests at once.
BURST_SECONDS = 10


class RateLimiter:
    """A token bucket for each key, kept in this process."""

    def __init__(self, per_second: float) -> None:
        self._interval, self._per_second = 1 / per_second, per_second
        self._burst = max(BURST_SECONDS, self._interval)
        #: For each key, when its bucket will be full again.
        self._full_at: TTLCache[str, float] = TTLCache(100_000, ttl=self._burst)

    def spend(self, key_digest: str) -> None:
        moment = time.monotonic()
        full_at = max(self._full_at.get(key_digest, moment), moment) + self._interval
        if (wait := round(full_at - moment - self._burst, 6)) > 0:
            raise TooMany(
                f"This key may send {self._per_second:g} requests a second "
                "(limits.requests_per_second).",
                wait,
            )
        self._full_at[key_digest] = full_at


_GUARDED = ("/v1/", "/v3/", "/mcp")
_BEFORE_THE_ROUTE_CHECKS = {400, 404, 405, 413, 415, 422, 501}
_SINGLE_HEADERS = ("Authorization", "Sinan-Peer", "Sinan-Audience", "Idempotency-Key")


class AdmissionMiddleware:
    """Before reading the body, refuses a request with no known key, past its rate, or too large.

    Admission grants nothing: a route checks the key again, in the transaction that does the work.
    """

    def __init__(self, app: ASGIApp, services: Services) -> None:
        self._app = app
        self._services = services
        self._limit = services.settings.limits.body_bytes
        self._too_large = f"The body is larger than {self._limit} bytes (limits.body_bytes)."
        self._rate_limiter = RateLimiter(services.settings.limits.requests_per_second)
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
        scope[STATED_TYPE] = headers.get("content-type", "")
        if not scope[STATED_TYPE].lower().startswith("multipart/"):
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
            """Checks the key before an error that precedes the route's check: it may be revoked."""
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
        """Checks the key, its rate and the headers, and returns the key's secret."""
        scheme, secret = get_authorization_scheme_param(headers.get("authorization"))
        if scheme.lower() != "bearer" or not secret:
            raise Unauthenticated("Send a key, as the header `Authorization: Bearer KEY`.")
        if keys.digest_of(secret) not in self._known:
            await self._authenticate(secret)
        self._rate_limiter.spend(keys.digest_of(secret))
        length = headers.get("content-length", "")
        if length.isdecimal() and int(length) > self._limit:
            await self._authenticate(secret)
            raise TooLarge(self._too_large)
        for name in _SINGLE_HEADERS:
            if len(headers.getlist(name)) > 1:
                await self._authenticate(secret)
                raise Invalid(f"The header {name} is given more than once.")
        return secret
