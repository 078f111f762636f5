import time
from collections.abc import AsyncIterator
from contextlib import AbstractContextManager, ExitStack
from typing import Annotated

from fastapi import Header, Query
from fastapi.responses import StreamingResponse
from fastapi.sse import KEEPALIVE_COMMENT, format_sse_event
from pydantic import BaseModel, Field
from starlette.types import Receive, Scope, Send

from sinan.api.admission import current_request
from sinan.api.calls import AnyCall, Call
from sinan.api.errors import DATABASE_FAULTS
from sinan.api.native.base import workspace_router
from sinan.errors import SinanError, TooMany
from sinan.events import inbox
from sinan.events.backlog import Needs
from sinan.events.notifier import Listener
from sinan.events.payloads import Event
from sinan.repository.directory import own_id
from sinan.repository.reader import Reader
from sinan.store import signals

router = workspace_router("events")

MAX_WAIT_SECONDS = 60
_KEEPALIVE_SECONDS = 15
# Events that a slow reader has left waiting for longer than this are judged again.
_FRESH_SECONDS = 0.05
_STREAM_PAGE = 100

Cursor = Annotated[str | None, Query(max_length=100, description="The last `cursor` or event id.")]


class Inbox(BaseModel):
    events: list[Event]
    cursor: str = Field(description="Send it as `after` to get only what comes later.")
    more: bool = Field(description="Whether further events are there already.")


class _EventStream(StreamingResponse):
    media_type = "text/event-stream"
    #: Let go of however the response ends, even before its first byte.
    held: ExitStack

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with self.held:
            await super().__call__(scope, receive, send)


@router.get("/inbox")
async def read_inbox(
    call: AnyCall,
    after: Cursor = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    wait: Annotated[
        float, Query(ge=0, le=MAX_WAIT_SECONDS, description="Seconds to wait for an event.")
    ] = 0,
) -> Inbox:
    """The peer's events, oldest first. Reading consumes nothing."""
    page, judged = await _read(call, after, limit, needs=Needs.EVENTS)
    if page.events or not wait:
        return page
    deadline = time.monotonic() + wait
    with await _listening(call) as listener:
        while True:
            page, judged = await _read(call, page.cursor, limit, judged)
            left = deadline - time.monotonic()
            if page.events or left <= 0 or call.services.notifier.closed:
                return page
            await listener.wait(left)


_STREAM = {
    "description": (
        "Server-sent events, without end. `id` is the cursor, `event` the type, and `data` an "
        f"InboxEvent as JSON. A comment is sent after {_KEEPALIVE_SECONDS} s of quiet."
    ),
    "content": {
        _EventStream.media_type: {
            # OpenAPI 3.2's `itemSchema`, which 3.1 lacks.
            "x-itemSchema": {
                "type": "object",
                "required": ["id", "event", "data"],
                "properties": {
                    "id": {"type": "string"},
                    "event": {"$ref": "#/components/schemas/EventType"},
                    "data": {
                        "type": "string",
                        "contentMediaType": "application/json",
                        "contentSchema": {"$ref": "#/components/schemas/Event"},
                    },
                },
            }
        }
    },
}


@router.get("/inbox/stream", response_class=_EventStream, responses={200: _STREAM})
async def stream_inbox(
    call: AnyCall,
    after: Cursor = None,
    last_event_id: Annotated[
        str | None, Header(max_length=100, description="Where to resume. It beats `after`.")
    ] = None,
) -> _EventStream:
    """The same events as server-sent events. It ends when the key or the peer's access does."""
    cursor = last_event_id or after
    # Before the stream begins, so that a refusal is a status and not a broken stream.
    await call.serve(lambda reader: inbox.read(reader, cursor, 1).more, needs=Needs.EVENTS)
    headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    held = ExitStack()
    listener = held.enter_context(await _listening(call))
    response = _EventStream(_stream(call, cursor, listener), headers=headers)
    response.held = held
    return response


async def _stream(call: Call, cursor: str | None, listener: Listener) -> AsyncIterator[bytes]:
    judged = 0
    yield KEEPALIVE_COMMENT
    while not call.services.notifier.closed:
        try:
            page, reached = await _read(call, cursor, _STREAM_PAGE, judged)
        except (SinanError, *DATABASE_FAULTS):
            return  # reconnecting gets the cause, as a status
        stale_at = time.monotonic() + _FRESH_SECONDS
        for event in page.events:
            call.audit_served(event, "stream_inbox")
            yield format_sse_event(data_str=event.model_dump_json(), event=event.type, id=event.id)
            cursor = event.id
            if time.monotonic() > stale_at and event is not page.events[-1]:
                break
        else:
            cursor, judged = page.cursor, reached
            if not (page.more or await listener.wait(_KEEPALIVE_SECONDS)):
                yield KEEPALIVE_COMMENT


async def _read(
    call: Call, after: str | None, limit: int, judged: int = 0, needs: Needs | None = None
) -> tuple[Inbox, int]:
    def read(reader: Reader) -> tuple[Inbox, int]:
        page = inbox.read(reader, after, limit, judged)
        shown = Inbox(events=list(map(Event.of, page.events)), cursor=page.cursor, more=page.more)
        return shown, page.judged

    return await call.serve(read, needs=needs)


async def _listening(call: Call) -> AbstractContextManager[Listener]:
    """Enter it before the next `await`, or requests that arrive together all pass the limit."""
    caller, notifier = await call.read(lambda reader: reader.caller), call.services.notifier
    peer_id = caller.peer_id or await call.note(lambda reader: own_id(reader.db, reader.caller))
    most = call.services.settings.limits.streams_for_a_peer
    if notifier.listeners(signals.peer(peer_id)) >= most:
        raise TooMany(
            f"This peer has {most} streams and long polls open (limits.streams_for_a_peer)."
        )
    if request := current_request():
        request.stop_counting()
    return notifier.listening(
        signals.peer(peer_id), signals.key(caller.key.id), signals.workspace(caller.workspace_id)
    )
