"""The one place where errors become HTTP. No answer repeats the input, which may be secret."""

import logging
import math
import re
from typing import Any

import sqlalchemy.exc
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from sqlalchemy.exc import OperationalError

from sinan import errors
from sinan.text.credentials import redact

log = logging.getLogger(__name__)

_STATUS: dict[type, int] = {
    errors.TooManyObservers: 400,
    errors.Unauthenticated: 401,
    errors.Forbidden: 403,
    errors.NotFound: 404,
    errors.TooSlow: 408,
    errors.Conflict: 409,
    errors.Gone: 410,
    errors.Changed: 412,
    errors.TooLarge: 413,
    errors.UnsupportedFile: 415,
    errors.Invalid: 422,
    errors.Abandoned: 499,  # nobody receives it, but logs and metrics show it
    errors.NotServed: 501,
    errors.Unavailable: 503,
}
_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    408: {"Connection": "close"},
    503: {"Retry-After": "5"},
}
_PROBLEMS_SHOWN = 20
# A refused connection comes with no SQLSTATE, only with the server's words.
_NO_FREE_CONNECTION = re.compile(
    "too many (clients|connections)|connection slots are reserved|no more connections allowed"
)

#: The database is full, read-only, unreachable or too busy.
DATABASE_FAULTS = (OperationalError, sqlalchemy.exc.TimeoutError)


class Problem(BaseModel):
    type: str
    loc: list[str | int]
    msg: str


class Error(BaseModel):
    detail: str | list[Problem]


DOCUMENTED: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Error},
    "5XX": {"model": Error},
}


def response_for(error: Exception) -> JSONResponse:
    if isinstance(error, DATABASE_FAULTS):
        error = reported(error)
    if isinstance(error, errors.TooMany):
        wait = {"Retry-After": str(math.ceil(error.seconds))}
        return JSONResponse({"detail": str(error)}, 429, wait)
    status = next(_STATUS[kind] for kind in type(error).__mro__ if kind in _STATUS)
    return JSONResponse({"detail": redact(str(error))}, status, _HEADERS.get(status))


def reported(fault: Exception) -> errors.Unavailable:
    """Logs one of the `DATABASE_FAULTS`, and returns what a client may be told of it."""
    log.error("The database failed: %s", _cause(fault))
    return errors.Unavailable(f"The database failed: {_cause(fault)}.")


def _cause(error: Exception) -> str:
    """PostgreSQL's further lines may quote a row, and its client's messages name the host."""
    if not isinstance(error, OperationalError):
        return "every connection to it is in use"
    if getattr(error.orig, "sqlstate", "") is None:
        crowded = _NO_FREE_CONNECTION.search(str(error.orig))
        return "it has too many connections" if crowded else "it cannot be reached"
    return str(error.orig).partition("\n")[0]


def _shortened(location: tuple[str | int, ...]) -> list[str | int]:
    return [redact(part)[:80] if isinstance(part, str) else part for part in location]


def install(app: FastAPI) -> None:
    async def refused(_: Request, error: Exception) -> JSONResponse:
        return response_for(error)

    for kind in (errors.SinanError, *DATABASE_FAULTS):
        app.add_exception_handler(kind, refused)

    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> JSONResponse:
        problems = [
            Problem(
                type=each["type"], loc=_shortened(each["loc"]), msg=redact(each["msg"])
            ).model_dump()
            for each in error.errors()[:_PROBLEMS_SHOWN]
        ]
        return JSONResponse({"detail": problems}, 422)
