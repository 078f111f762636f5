"""Routes that search, post, list and update messages."""

from functools import partial

from fastapi import Request

from sinan.api.calls import AnyCall, Call, IdempotencyKey, attempt_of
from sinan.api.fields import Page, Paging, PathName
from sinan.api.honcho.models import (
    HonchoRoute,
    Listing,
    Message,
    MessageBatch,
    MessageOptions,
    MessageUpdate,
    SearchRequest,
)
from sinan.api.trailing import TrailedRouter
from sinan.conversations import messages, posting
from sinan.conversations.posting import Draft
from sinan.conversations.searching import Search, search_messages

router = TrailedRouter(prefix="/v3/workspaces/{workspace}", route_class=HonchoRoute)

# Analysing a text this short takes less time than handing it to a thread.
_INLINE_LENGTH = 300


@router.post("/search", tags=["search"])
async def search_workspace(call: AnyCall, body: SearchRequest) -> list[Message]:
    return await _search(call, Search(body.query, body.limit, body.filters))


@router.post("/sessions/{session}/search", tags=["search"])
async def search_session(call: AnyCall, session: PathName, body: SearchRequest) -> list[Message]:
    return await _search(call, Search(body.query, body.limit, body.filters, session=session))


@router.post("/peers/{peer}/search", tags=["search"])
async def search_peer(call: AnyCall, peer: PathName, body: SearchRequest) -> list[Message]:
    """Searches the messages that this peer wrote."""
    return await _search(call, Search(body.query, body.limit, body.filters, author=peer))


async def _search(call: Call, search: Search) -> list[Message]:
    found = await call.read(search_messages, call.services.index, search)
    return Message.each(found, call.workspace)


def draft_of(options: MessageOptions, text: str) -> Draft:
    configuration = options.configuration.stated() if options.configuration else None
    return posting.draft(options.peer_id, text, options.metadata, configuration, options.created_at)


@router.post("/sessions/{session}/messages", status_code=201, tags=["messages"])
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


@router.post("/sessions/{session}/messages/list", tags=["messages"])
async def list_messages(
    call: AnyCall, session: PathName, paging: Paging, body: Listing | None = None
) -> Page[Message]:
    found = await call.read(messages.list_messages, session, body.filters if body else None, paging)
    return Page[Message].of(found, partial(Message.of, workspace=call.workspace))


@router.get("/sessions/{session}/messages/{message}", tags=["messages"])
async def get_message(call: AnyCall, session: PathName, message: str) -> Message:
    return Message.of(await call.read(messages.get_message, session, message), call.workspace)


@router.put("/sessions/{session}/messages/{message}", tags=["messages"])
async def update_message(
    call: AnyCall, session: PathName, message: str, body: MessageUpdate
) -> Message:
    record = await call.write(posting.update_metadata, session, message, body.metadata)
    return Message.of(record, call.workspace)
