"""Gives each request an id, and counts and logs its outcome by operation: a path may hold text."""

import logging
import re
import secrets
import time

from fastapi.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sinan.api.gauges import Gauges
from sinan.logs import request_id

log = logging.getLogger(__name__)

_HEADER = b"x-request-id"
_USABLE = re.compile(rb"(?!sk-)[\w.:=-]{1,100}")


class Watch:
    def __init__(self, app: ASGIApp, gauges: Gauges) -> None:
        self._app, self._gauges = app, gauges

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        given = next((value for name, value in scope["headers"] if name == _HEADER), b"")
        id_ = given.decode() if _USABLE.fullmatch(given) else secrets.token_hex(8)
        began, answered = time.perf_counter(), False

        async def send_watched(message: Message) -> None:
            nonlocal answered
            if message["type"] == "http.response.start":
                answered = True
                message["headers"] = [*message.get("headers", ()), (_HEADER, id_.encode())]
                self._note(scope, message["status"], time.perf_counter() - began)
            await send(message)

        previous = request_id.set(id_)
        self._gauges.open.inc()
        try:
            await self._app(scope, receive, send_watched)
        except Exception:
            if answered:
                raise  # so that the connection breaks, and half an answer does not look whole
            log.exception("The request failed")
            detail = f"Sinan failed unexpectedly. Its log has the cause, under request {id_}."
            await JSONResponse({"detail": detail}, 500)(scope, receive, send_watched)
        finally:
            self._gauges.open.dec()
            request_id.reset(previous)

    def _note(self, scope: Scope, status: int, seconds: float) -> None:
        operation = getattr(scope.get("route"), "name", "none")
        self._gauges.requests.labels(operation, status).inc()
        self._gauges.seconds.labels(operation).observe(seconds)
        level = logging.WARNING if status >= 500 and operation != "ready" else logging.DEBUG
        if log.isEnabledFor(level):
            fields = {"operation": operation, "status": status, "ms": round(1000 * seconds, 1)}
            log.log(level, "Answered", extra={"fields": fields})
