from functools import partial

from fastapi import Request

from sinan.api.calls import AnyCall, IdempotencyKey, attempt_of
from sinan.api.fields import Page, Paging, PathName
from sinan.api.honcho.models import (
    Listing,
    Message,
    MessageBatch,
    MessageOptions,
    MessageUpdate,
)
from sinan.api.honcho.restrictions import HonchoRoute
from sinan.api.trailing import TrailedRouter
from sinan.conversations import messages, posting
from sinan.conversations.posting import Draft

router = TrailedRouter(
    prefix="/v3/workspaces/{workspace}/sessions/{session}",
    tags=["messages"],
    route_class=HonchoRoute,
)

# Analysing a text this short takes less time than handing it to a thread.
_INLINE_LENGTH = 300


def draft_of(options: MessageOptions, text: str) -> Draft:
    configuration = options.configuration.stated() if options.configuration else None
    return posting.draft(options.peer_id, text, options.metadata, configuration, options.created_at)


@router.post("/messages", status_code=201)
async def add_messages(
    call: AnyCall,
    session: PathName,
    body: MessageBatch,
    request: Request,
    idempotency_key: IdempotencyKey = None,
) -> list[Message]:
    """A message's access rule goes in its metadata: visibility, allowed_peers, allowed_groups."""

    def analysed() -> list[Draft]:
        return [draft_of(message, message.content) for message in body.messages]

    brief = len(body.messages) == 1 and len(body.messages[0].content) <= _INLINE_LENGTH
    drafts = analysed() if brief else await call.services.compute(analysed)
    attempt = attempt_of(call, request, idempotency_key, body)
    return Message.each(await call.create(posting.post, session, drafts, attempt), call.workspace)


@router.post("/messages/list")
async def list_messages(
    call: AnyCall, session: PathName, paging: Paging, body: Listing | None = None
) -> Page[Message]:
    found = await call.read(messages.list_messages, session, body.filters if body else None, paging)
    return Page[Message].of(found, partial(Message.of, workspace=call.workspace))


@router.get("/messages/{message}")
async def get_message(call: AnyCall, session: PathName, message: str) -> Message:
    return Message.of(await call.read(messages.get_message, session, message), call.workspace)


@router.put("/messages/{message}")
async def update_message(
    call: AnyCall, session: PathName, message: str, body: MessageUpdate
) -> Message:
    record = await call.write(posting.update_metadata, session, message, body.metadata)
    return Message.of(record, call.workspace)
