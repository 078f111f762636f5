"""A client of an OpenAI-compatible chat API.

It sends only `model` and `messages`, since APIs disagree about every other parameter.
"""

import asyncio
import time
from dataclasses import dataclass
from typing import NamedTuple

import httpx
from pydantic import BaseModel, Field, ValidationError

from sinan.config import LlmSettings
from sinan.inference.endpoints import endpoint
from sinan.inference.failures import ModelError, RateLimited
from sinan.text.retry_after import seconds_in

_MAX_RESPONSE_BYTES = 2**20
_FIRST_PAUSE_SECONDS, _LAST_PAUSE_SECONDS = 1.0, 60.0
_BYTES_A_TOKEN = 3


class Prompt(NamedTuple):
    instructions: str
    #: JSON, so that nothing in a stored text can end its place.
    data: str

    @property
    def tokens(self) -> int:
        """An estimate, for an API that does not count."""
        return _tokens_in(self.instructions + self.data)


@dataclass(frozen=True, slots=True)
class Completion:
    #: Empty if the API's answer had none.
    text: str
    tokens: int


class _Message(BaseModel):
    content: str | None = None


class _Choice(BaseModel):
    message: _Message


class _Usage(BaseModel):
    total_tokens: int = Field(0, ge=0, le=10**8)


class _Response(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None


class Llm:
    """An outage or a rate limit pauses it. It belongs to one event loop."""

    def __init__(self, settings: LlmSettings) -> None:
        key = settings.api_key
        self._url, self._model = endpoint(str(settings.url), "/chat/completions"), settings.model
        self._http = httpx.AsyncClient(
            headers={"Authorization": f"Bearer {key.get_secret_value()}"} if key else {},
            trust_env=False,  # private text goes to the configured address and through no proxy
            timeout=None,
        )
        self._resume_at, self._pause = 0.0, _FIRST_PAUSE_SECONDS

    @property
    def paused_for(self) -> float:
        """In seconds. A caller sends nothing until it is 0."""
        return max(0.0, self._resume_at - time.monotonic())

    async def complete(self, prompt: Prompt, seconds: float) -> Completion:
        """Raises ModelError if there is no answer within that time."""
        try:
            async with asyncio.timeout(seconds):
                content = await self._post(prompt)
        except TimeoutError:
            self._pause_for(0)
            raise ModelError("its API did not answer in time") from None
        except httpx.HTTPError as error:
            self._pause_for(0)
            raise ModelError(f"its API did not answer ({type(error).__name__})") from None
        self._pause = _FIRST_PAUSE_SECONDS
        try:
            response = _Response.model_validate_json(content)
        except ValidationError:
            return Completion("", prompt.tokens)
        text = response.choices[0].message.content or ""
        counted = response.usage and response.usage.total_tokens
        return Completion(text, counted or prompt.tokens + _tokens_in(text))

    async def close(self) -> None:
        await self._http.aclose()

    async def _post(self, prompt: Prompt) -> bytes:
        messages = [
            {"role": "system", "content": prompt.instructions},
            {"role": "user", "content": prompt.data},
        ]
        body, content = {"model": self._model, "messages": messages}, bytearray()
        async with self._http.stream("POST", self._url, json=body) as response:
            if not response.is_success:  # its body may quote the prompt, so it is never passed on
                raise self._refusal(response)
            async for chunk in response.aiter_bytes():
                content += chunk
                if len(content) > _MAX_RESPONSE_BYTES:
                    return b""
        return bytes(content)

    def _refusal(self, response: httpx.Response) -> ModelError:
        status, reason = response.status_code, f"its API answered {response.status_code}"
        if status == httpx.codes.TOO_MANY_REQUESTS or response.is_server_error:
            self._pause_for(seconds_in(response.headers.get("Retry-After")))
            return ModelError(reason) if response.is_server_error else RateLimited(reason)
        # One prompt may be the cause, such as by a content filter, so the others go on.
        settings = "llm.api_key" if status in (401, 403) else "llm.url and llm.model"
        return ModelError(f"{reason}. Check {settings}")

    def _pause_for(self, retry_after: float) -> None:
        moment = time.monotonic()
        if not self.paused_for:  # calls that fail together count once
            self._resume_at = moment + self._pause
            self._pause = min(2 * self._pause, _LAST_PAUSE_SECONDS)
        self._resume_at = max(self._resume_at, moment + retry_after)


def _tokens_in(text: str) -> int:
    return len(text.encode(errors="replace")) // _BYTES_A_TOKEN
