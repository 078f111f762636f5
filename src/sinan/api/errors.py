"""The one place where errors become HTTP. No answer repeats the input, which may be secret."""

import logging
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from sqlalchemy.exc import OperationalError

from sinan import errors

log = logging.getLogger(__name__)

_STATUS: dict[type, int] = {
    errors.TooManyObservers: 400,
    errors.Unauthenticated: 401,
    errors.Forbidden: 403,
    errors.NotFound: 404,
    errors.Conflict: 409,
    errors.Gone: 410,
    errors.TooLarge: 413,
    errors.UnsupportedFile: 415,
    errors.Invalid: 422,
    errors.TooMany: 429,
    errors.NotServed: 501,
    errors.Unavailable: 503,
}
_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": "1"},
    503: {"Retry-After": "5"},
}
_PROBLEMS_SHOWN = 20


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
    status = next(_STATUS[kind] for kind in type(error).__mro__ if kind in _STATUS)
    return JSONResponse({"detail": str(error)}, status, _HEADERS.get(status))


def _shortened(location: tuple[str | int, ...]) -> list[str | int]:
    return [part[:80] if isinstance(part, str) else part for part in location]


def install(app: FastAPI) -> None:
    @app.exception_handler(errors.SinanError)
    async def refused(_: Request, error: errors.SinanError) -> JSONResponse:
        return response_for(error)

    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> JSONResponse:
        problems = [
            Problem(type=each["type"], loc=_shortened(each["loc"]), msg=each["msg"]).model_dump()
            for each in error.errors()[:_PROBLEMS_SHOWN]
        ]
        return JSONResponse({"detail": problems}, 422)

    @app.exception_handler(OperationalError)
    async def database_failed(_: Request, error: OperationalError) -> JSONResponse:
        log.error("The database failed: %s", error.orig)
        return response_for(errors.Unavailable(f"The database failed: {error.orig}."))

    @app.exception_handler(Exception)
    async def crashed(_: Request, error: Exception) -> JSONResponse:
        return JSONResponse({"detail": "Sinan failed unexpectedly. Its log has the cause."}, 500)
