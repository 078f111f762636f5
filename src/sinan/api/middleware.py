"""The ASGI middleware that every request passes: first logging and metrics, then admission."""

import asyncio
import logging
import re
import secrets
import time
from contextlib import ExitStack
from typing import NamedTuple

from cachetools import LRUCache, TTLCache
from fastapi.responses import JSONResponse
from fastapi.security.utils import get_authorization_scheme_param
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sinan.access import keys
from sinan.api import origins
from sinan.api.admission import Capacity, OpenRequest
from sinan.api.bodies import STATED_TYPE
from sinan.api.errors import DATABASE_FAULTS, response_for
from sinan.api.monitoring import Metrics
from sinan.api.services import Services
from sinan.errors import (
    Abandoned,
    Invalid,
    Overloaded,
    SinanError,
    TooLarge,
    TooMany,
    TooSlow,
    Unauthenticated,
)
from sinan.logs import request_id
from sinan.store.fair_queue import Account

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
                limit="requests_per_second",
            )
        self._full_at[key_digest] = full_at


_GUARDED = ("/v1/", "/v3/", "/mcp")
_BEFORE_THE_ROUTE_CHECKS = {400, 404, 405, 413, 415, 422, 501}
_SINGLE_HEADERS = ("Authorization", "Sinan-Peer", "Sinan-Audience", "Idempotency-Key")
_NAMED_WORKSPACE = re.compile(r"/v[13]/workspaces/([\w-]+)")
_RECHECK_SECONDS = 30
# Each this many bytes of a body must arrive within `limits.body_seconds`.
_BODY_STEP_BYTES = 256 * 1024


class _KnownKey(NamedTuple):
    workspace_id: int | None
    workspace: str | None
    recheck_at: float


class AdmissionMiddleware:
    """Refuses a request with no known key or past a limit, and reads the body of any other.

    Admission grants nothing: a route checks the key again, in the transaction that does the work.
    """

    def __init__(self, app: ASGIApp, services: Services) -> None:
        self._app = app
        self._services = services
        self._limits = limits = services.settings.limits
        self._too_large = f"The body is larger than {limits.body_bytes} bytes (limits.body_bytes)."
        self._rate_limiter = RateLimiter(limits.requests_per_second)
        self._capacity = Capacity(limits)
        self._known: LRUCache[str, _KnownKey] = LRUCache(10_000)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or not scope["path"].startswith(_GUARDED):
            return await self._app(scope, receive, send)
        headers = MutableHeaders(scope=scope)
        with ExitStack() as held:
            try:
                if scope["path"].startswith("/mcp"):
                    origins.require_listed(headers, self._services.settings.cors)
                digest = _key_digest(headers)
                request = await self._admit(digest, scope["path"], held)
                try:
                    _check_head(scope, headers)
                    unread = [await self._read_body(request, headers, receive)]
                except Invalid:
                    await self._authenticate(digest)
                    raise
            except (SinanError, *DATABASE_FAULTS) as error:
                if isinstance(error, TooMany | Overloaded | TooSlow):
                    self._services.metrics.refused.labels(error.limit).inc()
                return await response_for(error)(scope, receive, send)

            # Honcho takes a trailing slash, and clients do not follow a redirect of a POST.
            scope["path"] = scope["path"].rstrip("/")
            # Every body but an upload is JSON, whatever `curl -d` calls it.
            scope[STATED_TYPE] = headers.get("content-type", "")
            if not scope[STATED_TYPE].lower().startswith("multipart/"):
                headers["content-type"] = "application/json"
            else:
                unread = _in_pieces(unread.pop()["body"])

            async def receive_again() -> Message:
                if not unread:
                    return await receive()
                if unread[-1].get("more_body"):  # a form is parsed on the loop, piece by piece
                    await self._services.compute(lambda: None)
                return unread.pop()

            answered = False

            async def send_unless_revoked(message: Message) -> None:
                """Checks the key before an error that precedes the route's own check of it."""
                nonlocal answered
                if message.get("status") in _BEFORE_THE_ROUTE_CHECKS:
                    try:
                        await self._authenticate(digest)
                    except (SinanError, *DATABASE_FAULTS) as error:
                        answered = True
                        await response_for(error)(scope, receive, send)
                if not answered:
                    await send(message)

            return await self._app(scope, receive_again, send_unless_revoked)

    async def _admit(self, digest: str, path: str, held: ExitStack) -> OpenRequest:
        if (key := self._known.get(digest)) is None:
            # They share one workspace's turns, among so few accounts that those take little memory.
            unknown = Account("(unknown keys)", digest[:2], protected=False)
            with OpenRequest(self._capacity, unknown, None):
                key = await self._authenticate(digest)
        named = None if key.workspace else _NAMED_WORKSPACE.match(path)
        account = Account(key.workspace or (named[1] if named else "(admin)"), digest)
        self._rate_limiter.spend(digest)
        self._require_short_queue(account)
        request = held.enter_context(OpenRequest(self._capacity, account, key.workspace_id))
        if key.recheck_at <= time.monotonic():
            await self._authenticate(digest)
        return request

    async def _authenticate(self, digest: str) -> _KnownKey:
        try:
            key = await self._services.read(lambda db: keys.with_digest(db, digest))
        except Unauthenticated:
            self._known.pop(digest, None)
            raise
        self._services.read_audit.key_uses.note(key)
        known = _KnownKey(key.workspace_id, key.workspace, time.monotonic() + _RECHECK_SECONDS)
        self._known[digest] = known
        return known

    def _require_short_queue(self, account: Account) -> None:
        services, most = self._services, self._limits.queue_seconds
        queues = (services.executor, services.waiting_executor, services.database.writer)
        if any(queue.own_delay(account) > most for queue in queues):
            raise TooMany(
                f"This key has more than {most:g} seconds of work waiting (limits.queue_seconds).",
                most / 2,
                limit="queue_seconds",
            )

    async def _read_body(self, request: OpenRequest, headers: Headers, receive: Receive) -> Message:
        length, seconds = headers.get("content-length", ""), self._limits.body_seconds
        self._hold(request, declared := int(length) if length.isdecimal() else 0)
        chunks, size, steps, more = [], 0, 0, True
        try:
            expected = declared or "transfer-encoding" in headers
            async with asyncio.timeout(seconds if expected else None) as timeout:
                while more:
                    message = await receive()
                    if message["type"] == "http.disconnect":
                        raise Abandoned
                    chunks.append(message.get("body", b""))
                    size, more = size + len(chunks[-1]), message.get("more_body", False)
                    self._hold(request, size)
                    if size // _BODY_STEP_BYTES > steps:
                        steps = size // _BODY_STEP_BYTES
                        timeout.reschedule(asyncio.get_running_loop().time() + seconds)
        except TimeoutError:
            raise TooSlow(
                f"The body came too slowly: each {_BODY_STEP_BYTES // 1024} KiB may take "
                f"{seconds:g} seconds (limits.body_seconds)."
            ) from None
        request.body_has_arrived(receive)
        return {"type": "http.request", "body": b"".join(chunks)}

    def _hold(self, request: OpenRequest, size: int) -> None:
        if size > self._limits.body_bytes:
            raise TooLarge(self._too_large)
        request.hold_body(size)


def _key_digest(headers: Headers) -> str:
    scheme, secret = get_authorization_scheme_param(headers.get("authorization"))
    if scheme.lower() != "bearer" or not secret:
        raise Unauthenticated("Send a key, as the header `Authorization: Bearer KEY`.")
    return keys.digest_of(secret)


def _check_head(scope: Scope, headers: Headers) -> None:
    for name in _SINGLE_HEADERS:
        if len(headers.getlist(name)) > 1:
            raise Invalid(f"The header {name} is given more than once.")
    if "\0" in scope["path"] or b"%00" in scope["query_string"]:
        raise Invalid("The address holds a NUL character (%00).")


def _in_pieces(body: bytes) -> list[Message]:
    """The last one first."""
    return [
        {
            "type": "http.request",
            "body": body[start : start + _BODY_STEP_BYTES],
            "more_body": start + _BODY_STEP_BYTES < len(body),
        }
        for start in reversed(range(0, len(body) or 1, _BODY_STEP_BYTES))
    ]
