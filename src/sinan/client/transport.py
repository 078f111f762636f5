"""Sends a request to a server or to the local store, and sends it again where that is safe.

`BlockingTransport` has the same coroutines, but they block and never suspend. That is what lets
`Sinan` run the code of `AsyncSinan` without an event loop.
"""

import asyncio
import json
import os
import random
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from itertools import count
from typing import Any, NamedTuple

import httpx

from sinan.client import wire
from sinan.client.defaults import DEFAULT_WORKSPACE
from sinan.client.options import Options
from sinan.errors import Invalid, NotFound

_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.5, 8
# An answer that asks for a longer wait is raised at once.
_LONGEST_RETRY_AFTER_SECONDS = 60
_CONNECT_SECONDS = 10
# A proxy may give the second group for a request that Sinan has carried out.
_REFUSED_UNDONE, _PERHAPS_DONE = (408, 429), (502, 503, 504)


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    #: Bytes are sent as they are, and anything else as JSON.
    body: object = None
    query: Mapping[str, Any] = field(default_factory=dict)
    headers: Mapping[str, str] = field(default_factory=dict)
    #: Whether carrying it out twice does no harm.
    repeatable: bool = True
    #: How long the server may hold it on purpose, which is added to the timeout.
    wait: float = 0


class Answer(NamedTuple):
    body: Any
    headers: httpx.Headers


class Transport:
    def __init__(self, options: Options) -> None:
        self._options = options
        self.where = options.url or "the local store"
        self._clients: dict[tuple[int, asyncio.AbstractEventLoop | None], Any] = {}
        self._local = None
        if options.url is None:
            from sinan.client.local import LocalTransport

            self._local = LocalTransport(options.data_dir, options.workspace or DEFAULT_WORKSPACE)

    async def send(self, request: Request) -> Answer:
        """The answer, if it is a success. Anything else raises a SinanError."""
        built, perhaps_done = self._build(request), False
        for attempt in count():
            pause = min(_FIRST_PAUSE_SECONDS * 2**attempt, _LONGEST_PAUSE_SECONDS)
            pause *= random.uniform(0.5, 1)
            try:
                response = await self._exchange(built)
            except httpx.RequestError as cause:
                error: Exception = wire.failure(cause, self.where)
                perhaps_done |= not wire.was_never_sent(cause)
            else:
                if response.is_success:
                    return Answer(wire.json_of(response, self.where), response.headers)
                error = wire.refusal(response, self.where)
                if perhaps_done and request.method == "DELETE" and isinstance(error, NotFound):
                    return Answer(None, response.headers)
                if response.status_code not in (*_REFUSED_UNDONE, *_PERHAPS_DONE):
                    break
                perhaps_done |= response.status_code in _PERHAPS_DONE
                pause += (asked := wire.retry_after(response))
                if asked > _LONGEST_RETRY_AFTER_SECONDS:
                    break
            if attempt == self._options.retries or (perhaps_done and not request.repeatable):
                break
            await self._sleep(pause)
        raise error

    async def close(self) -> None:
        if client := self._clients.pop((os.getpid(), asyncio.get_running_loop()), None):
            await client.aclose()
        if self._local:
            await asyncio.to_thread(self._local.close)

    async def _exchange(self, request: httpx.Request) -> httpx.Response:
        if self._local:
            return await asyncio.wrap_future(self._local.submit(request))
        client: httpx.AsyncClient = self._client(httpx.AsyncClient, asyncio.get_running_loop())
        return await client.send(request)

    async def _sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    def _client(self, kind: type, loop: asyncio.AbstractEventLoop | None) -> Any:
        """One for each process and event loop. On a connection that a fork has shared, one
        process could read the answer to another's request."""
        owner = os.getpid(), loop
        if owner not in self._clients:
            for other in list(self._clients):
                if other[1] and other[1].is_closed():
                    self._clients.pop(other, None)
            # A long poll must not wait for, or hold up, another call's connection.
            limits = httpx.Limits(max_connections=None, max_keepalive_connections=20)
            self._clients.setdefault(owner, kind(limits=limits, **wire.httpx_options(self.where)))
        return self._clients[owner]

    def _build(self, request: Request) -> httpx.Request:
        key, body = self._options.key, request.body
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        seconds = self._options.timeout
        timeout = httpx.Timeout(seconds + request.wait, connect=min(seconds, _CONNECT_SECONDS))
        try:
            if not (body is None or isinstance(body, bytes)):
                body = json.dumps(body, default=_as_json, allow_nan=False).encode()
                headers["Content-Type"] = "application/json"
            return httpx.Request(
                request.method,
                (self._options.url or "http://localhost") + request.path,
                params=wire.without_none(**request.query),
                headers=headers | dict(request.headers),
                content=body,
                extensions={"timeout": timeout.as_dict()},
            )
        except UnicodeError:
            raise Invalid("An argument is not valid Unicode text.") from None
        except (TypeError, ValueError, httpx.InvalidURL) as error:
            raise Invalid(f"An argument cannot be sent: {error}.") from None


class BlockingTransport(Transport):
    async def close(self) -> None:
        if client := self._clients.pop((os.getpid(), None), None):
            client.close()
        if self._local:
            self._local.close()

    async def _exchange(self, request: httpx.Request) -> httpx.Response:
        if self._local:
            return self._local.submit(request).result()
        client: httpx.Client = self._client(httpx.Client, None)
        return client.send(request)  # noqa: ASYNC212

    async def _sleep(self, seconds: float) -> None:
        time.sleep(seconds)  # noqa: ASYNC251


def _as_json(value: object) -> object:
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, set | frozenset):
        return sorted(value)
    raise TypeError(f"{type(value).__name__} is not JSON")
