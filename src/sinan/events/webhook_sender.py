"""Posts events to webhooks, signed as Standard Webhooks prescribes. Each has its own task."""

import asyncio
import logging
from collections.abc import Callable
from datetime import datetime
from functools import partial
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import TypeVar

import httpx
from sqlalchemy import Connection
from standardwebhooks import Webhook

from sinan.config import WebhookSettings
from sinan.errors import Invalid
from sinan.events import payloads, webhooks
from sinan.events.notifier import Listener, Notifier
from sinan.events.webhooks import Attempt, Failure
from sinan.store import signals
from sinan.store.columns import now
from sinan.store.database import Database
from sinan.text import retry_after

log = logging.getLogger(__name__)
T = TypeVar("T")

_AT_ONCE = 256
_IDLE_SECONDS = 30.0
_AFTER_A_FAULT_SECONDS = 5.0


class WebhookSender:
    def __init__(self, database: Database, notifier: Notifier, settings: WebhookSettings) -> None:
        self._database, self._notifier, self._settings = database, notifier, settings
        self._busy: set[int] = set()

    async def run(self) -> None:
        """Until it is cancelled."""
        client = await asyncio.to_thread(self._client)
        with self._notifier.listening(signals.WEBHOOKS) as listener:
            async with client, asyncio.TaskGroup() as tasks:
                while True:
                    pause = _IDLE_SECONDS
                    for id_, due_at in await self._upcoming():
                        if (left := (due_at - now()).total_seconds()) > 0:
                            pause = min(pause, left)
                        elif id_ not in self._busy and len(self._busy) < _AT_ONCE:
                            self._busy.add(id_)
                            tasks.create_task(self._empty_queue(client, id_, listener))
                    await listener.wait(pause)

    def _client(self) -> httpx.AsyncClient:
        return httpx.AsyncClient(
            follow_redirects=False,
            trust_env=False,
            timeout=None,  # `_post` bounds the whole exchange, however slowly an answer trickles
            limits=httpx.Limits(max_connections=_AT_ONCE),
            # One peer's endpoint must not set what is sent to another's.
            cookies=CookieJar(DefaultCookiePolicy(allowed_domains=())),
        )

    async def _upcoming(self) -> list[tuple[int, datetime]]:
        def read() -> list[tuple[int, datetime]]:
            with self._database.read() as db:
                return webhooks.upcoming(db, 2 * _AT_ONCE)

        try:
            return await asyncio.to_thread(read)
        except Exception:
            log.exception("Reading the webhooks' queues failed, and will be tried again")
            return []

    async def _empty_queue(self, client: httpx.AsyncClient, id_: int, listener: Listener) -> None:
        begin = partial(webhooks.begin, webhook_id=id_, settings=self._settings)
        finish = partial(webhooks.finish, settings=self._settings)
        try:
            while attempt := await self._write(begin):
                failure = await self._post(client, attempt)
                await self._write(partial(finish, attempt=attempt, failure=failure))
        except Exception:
            log.exception("Delivering to a webhook failed, and will be tried again")
            await asyncio.sleep(_AFTER_A_FAULT_SECONDS)
        finally:
            self._busy.discard(id_)
            listener.wake()

    async def _post(self, client: httpx.AsyncClient, attempt: Attempt) -> Failure | None:
        id_, moment = attempt.event.id, now()
        body = payloads.Event.of(attempt.event).model_dump_json()
        headers = {
            "content-type": "application/json",
            "webhook-id": id_,
            "webhook-timestamp": str(int(moment.timestamp())),
            "webhook-signature": Webhook(attempt.secret).sign(id_, moment, body),
        }
        try:
            url = webhooks.checked_address(attempt.url, self._settings)
            async with (
                asyncio.timeout(self._settings.timeout_seconds),
                client.stream("POST", url, content=body, headers=headers) as answer,
            ):
                status, pause = answer.status_code, answer.headers.get("Retry-After")
        except Invalid as refusal:
            return Failure(str(refusal))
        except TimeoutError:
            return Failure(f"No answer within {self._settings.timeout_seconds:g} seconds.")
        except httpx.HTTPError as error:
            return Failure(f"It could not be reached ({type(error).__name__}).")
        if httpx.codes.is_success(status):
            return None
        redirect = " Redirects are not followed." if httpx.codes.is_redirect(status) else ""
        cause = f"It answered {status}.{redirect}"
        return Failure(cause, retry_after.seconds_in(pause), gone=status == httpx.codes.GONE)

    async def _write(self, job: Callable[[Connection], T]) -> T:
        return await asyncio.wrap_future(self._database.submit(job))
