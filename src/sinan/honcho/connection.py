"""HTTP requests to Honcho, and their errors, classified by whether the request took effect."""

import asyncio
import ssl
from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing, contextmanager
from typing import Any, TypeVar

import httpx
from pydantic import BaseModel, ValidationError

from sinan.config import HonchoSettings


class HonchoError(Exception):
    """A failed call to Honcho. The message is one plain line, and never quotes Honcho's answer,
    which may repeat the text that it was sent."""


class Unusable(HonchoError):
    """The request had no effect, and any other would fail too: an outage, a wrong URL or key."""


class Missing(Unusable):
    """Honcho answered 404. Only some calls can treat that as an empty result."""


class Refused(HonchoError):
    """Honcho rejected the request's content, so the request had no effect."""


class Unanswered(HonchoError):
    """No usable answer came. The request may have taken effect, or may still do so."""


class Crashed(HonchoError):
    """Honcho's own 500: the request is over, but may have taken effect."""


class Unsupported(HonchoError):
    """The request was not sent, because the server does not declare an operation or field in it."""


M = TypeVar("M", bound=BaseModel)

NOT_HONCHO = "The server at honcho.url does not answer as Honcho does; check the URL"


class Connection:
    """Never retries, follows a redirect or uses a proxy: text goes to the one URL, once."""

    def __init__(self, settings: HonchoSettings) -> None:
        key = settings.api_key
        self._timeout = settings.timeout_seconds
        self._chat_timeout = settings.chat_timeout_seconds
        self._http = httpx.AsyncClient(
            base_url=str(settings.url),
            headers={"Authorization": f"Bearer {key.get_secret_value()}"} if key else {},
            timeout=httpx.Timeout(None, connect=self._timeout / 2),
            # Shorter than uvicorn's 5 s, so that a write never meets a connection being closed.
            limits=httpx.Limits(keepalive_expiry=2),
            verify=ssl.create_default_context(),
            trust_env=False,
        )

    async def close(self) -> None:
        await self._http.aclose()

    async def send(self, method: str, path: str, body: Any = None, **query: Any) -> bytes:
        with _classified_failures(self._timeout):
            async with asyncio.timeout(self._timeout):
                response = await self._http.request(method, path, json=body, params=query)
        if not response.is_success:
            raise _failure(response.status_code)
        return response.content

    async def fetch(
        self, shape: type[M], method: str, path: str, body: Any = None, **query: Any
    ) -> M:
        return parsed(shape, await self.send(method, path, body, **query))

    async def stream_post(self, path: str, body: Any) -> AsyncGenerator[bytes, None]:
        """Yields the answer to a POST as it arrives, under the longer timeout for LLM calls."""
        deadline = asyncio.get_running_loop().time() + self._chat_timeout
        with _classified_failures(self._chat_timeout):
            async with asyncio.timeout_at(deadline):
                request = self._http.build_request("POST", path, json=body)
                response = await self._http.send(request, stream=True)
            async with aclosing(response):
                if not response.is_success:
                    raise _failure(response.status_code)
                chunks = response.aiter_bytes()
                while True:
                    async with asyncio.timeout_at(deadline):  # which must not span a yield
                        chunk = await anext(chunks, None)
                    if chunk is None:
                        return
                    yield chunk


def parsed(shape: type[M], content: bytes) -> M:
    try:
        return shape.model_validate_json(content)
    except ValidationError:
        raise Unanswered(f"{NOT_HONCHO}.") from None


@contextmanager
def _classified_failures(timeout: float) -> Iterator[None]:
    try:
        yield
    except (httpx.ConnectError, httpx.ConnectTimeout):
        raise Unusable("Cannot connect to Honcho: it is down, or honcho.url is wrong.") from None
    except TimeoutError:
        raise Unanswered(f"Honcho did not answer within {timeout:g} s.") from None
    except httpx.HTTPError:
        raise Unanswered("The connection to Honcho broke before it answered.") from None


def _failure(status: int) -> HonchoError:
    if status < 400:
        return Unusable(f"honcho.url redirects (HTTP {status}); set it to the final address.")
    if status in (401, 403):
        return Unusable(
            f"Honcho refuses the key (HTTP {status}); honcho.api_key must be an admin's."
        )
    if status == 404:
        return Missing(f"{NOT_HONCHO} (HTTP 404).")
    if status in (400, 413, 422):
        return Refused(f"HTTP {status}")
    if status < 500:
        return Unusable(f"Honcho is not taking requests (HTTP {status}).")
    if status == 500:
        return Crashed("Honcho fails with HTTP 500; see its log.")
    return Unanswered(f"Honcho is unavailable (HTTP {status}).")
