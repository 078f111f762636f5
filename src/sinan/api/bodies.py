"""JSON bodies. What no database or later reader could hold is refused here, by name."""

import json
import math
import re
from collections.abc import AsyncGenerator, Callable, Coroutine, Iterator
from typing import Any

from fastapi import HTTPException, Request, Response
from fastapi.dependencies.models import Dependant
from fastapi.routing import APIRoute
from python_multipart.multipart import parse_options_header

from sinan.api.admission import SMALL_BODY_BYTES
from sinan.errors import Abandoned, Invalid, NotJson

MAX_DEPTH = 32
MAX_VALUES = 200_000
# Each key may cost a validation error of its own.
MAX_KEYS = 20_000
#: Where a request's scope keeps the Content-Type that its client sent.
STATED_TYPE = "sinan.content_type"

_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_SURROGATE = re.compile("[\ud800-\udfff]")


def parse(
    document: bytes | str, name: str = "body", keep: Callable[[Any], Any] = lambda value: value
) -> Any:
    """NUL characters are dropped, as Honcho drops them. Only what `keep` leaves is checked."""
    try:
        text = document if isinstance(document, str) else document.decode("utf-8-sig")
        _refuse_a_swarm(text, name)
        return _Cleaner().clean(keep(json.loads(text, object_pairs_hook=_object)), (name,))
    except RecursionError:
        raise Invalid(f"The {name} nests more than {MAX_DEPTH} deep.") from None
    except UnicodeDecodeError as error:
        raise NotJson(f"The {name} is not UTF-8: see byte {error.start}.") from None
    except ValueError as error:
        kind = NotJson if isinstance(error, json.JSONDecodeError) else Invalid
        raise kind(f"The {name} is not valid JSON: {error}.") from None


def _refuse_a_swarm(text: str, name: str) -> None:
    """Before parsing, since millions of empty lists take twenty times the memory of their text."""
    # A value accounts for at most two strings, and for a comma and a bracket.
    most = 2 * MAX_VALUES + 1
    if len(text) > most and sum(map(_STRING.sub("", text, most).count, ",[{")) > most:
        raise _invalid((name,), f"holds more than {MAX_VALUES} values")


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    # Of two `visibility` keys one would be dropped unseen.
    found = dict(pairs)
    if len(found) < len(pairs):
        seen: set[str] = set()
        for key, _ in pairs:
            if key in seen:
                raise ValueError(f"the key {key[:80]!a} is given twice")
            seen.add(key)
    return found


class _Cleaner:
    def __init__(self) -> None:
        self._values = 0

    def clean(self, value: Any, path: tuple[object, ...]) -> Any:
        if isinstance(value, str):
            if not value.isascii() and _SURROGATE.search(value):
                raise _invalid(path, "holds half of a surrogate pair, as from an emoji cut in two")
            return value.replace("\0", "")
        if isinstance(value, float) and not math.isfinite(value):
            raise _invalid(path, "is NaN or infinite, which JSON cannot hold")
        if not isinstance(value, dict | list):
            return value
        self._values += len(value)
        if self._values > MAX_VALUES:
            raise _invalid(path[:1], f"holds more than {MAX_VALUES} values")
        if len(path) > MAX_DEPTH:
            raise _invalid(path[:1], f"nests more than {MAX_DEPTH} deep")
        if isinstance(value, list):
            return [self.clean(item, (*path, position)) for position, item in enumerate(value)]
        if len(value) > MAX_KEYS:
            raise _invalid(path, f"has more than {MAX_KEYS} keys")
        keys = [self.clean(key, path) for key in value]
        items = (self.clean(item, (*path, key)) for key, item in value.items())
        return _object(list(zip(keys, items, strict=True)))


def _invalid(path: tuple[object, ...], fault: str) -> Invalid:
    return Invalid(f"{'.'.join(str(part)[:80] for part in path)} {fault}.")


class _CheckedRequest(Request):
    async def stream(self) -> AsyncGenerator[bytes, None]:
        """Starlette drops the last field of a form cut short, and that may be its access rule."""
        media_type, options = parse_options_header(self.headers.get("content-type"))
        closing = b"\r\n--" + options.get(b"boundary", b"") + b"--"
        whole, tail = media_type.lower() != b"multipart/form-data", b""
        async for chunk in super().stream():
            if not whole:
                tail = tail[-len(closing) :] + chunk
                whole = closing in tail
            yield chunk
        if not whole:
            raise HTTPException(422, "The multipart body ends before its closing boundary.")

    async def json(self) -> Any:
        body = await self.body()
        try:
            if len(body) <= SMALL_BODY_BYTES:
                return parse(body)
            # In its key's turn, which also spaces out the validation that follows on the loop.
            return await self.app.state.services.compute(lambda: parse(body))
        except Invalid as error:  # FastAPI would turn any other exception into a bare 400
            raise HTTPException(422, str(error)) from None
        except Abandoned as error:
            raise HTTPException(499, str(error)) from None


Handler = Callable[[Request], Coroutine[Any, Any, Response]]


class CheckedRoute(APIRoute):
    """A route whose JSON body goes through `parse`."""

    def get_route_handler(self) -> Handler:
        handle = super().get_route_handler()

        async def handle_checked(request: Request) -> Response:
            return await handle(_CheckedRequest(request.scope, request.receive))

        return handle_checked


class StrictRoute(CheckedRoute):
    """Also refuses unknown query parameters: `?audience=` must not be dropped unseen."""

    def get_route_handler(self) -> Handler:
        handle = super().get_route_handler()
        known = sorted(_query_parameters(self.dependant))

        async def handle_strict(request: Request) -> Response:
            for name in request.query_params:
                if name not in known:
                    takes = ", ".join(known) or "none"
                    raise Invalid(
                        f"Unknown query parameter {name[:80]!a}. This route takes {takes}."
                    )
            return await handle(request)

        return handle_strict


def _query_parameters(dependant: Dependant) -> Iterator[str]:
    yield from (parameter.alias for parameter in dependant.query_params)
    for inner in dependant.dependencies:
        yield from _query_parameters(inner)
