"""Routes that search, post, list and update messages."""

from functools import partial

from fastapi import Request

from sinan.api.calls import (
    ETAG,
    AnyCall,
    AnyWriteCall,
    AuditedRouter,
    Call,
    IdempotencyKey,
    IfMatch,
    attempt_of,
)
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
from sinan.api.secrets import screen
from sinan.conversations import messages
from sinan.conversations.messages import Search, search_messages
from sinan.repository.messages import page_in
from sinan.repository.models import Handle, Record
from sinan.repository.reader import Reader
from sinan.repository.writer import NewMessage, Writer

router = AuditedRouter(prefix="/v3/workspaces/{workspace}", route_class=HonchoRoute)

# Analysing a text this short takes less time than handing it to a thread.
_INLINE_LENGTH = 300


@router.post("/search", tags=["search"])
async def search_workspace(call: AnyCall, body: SearchRequest) -> list[Message]:
    return await _search(call, body)


@router.post("/sessions/{session}/search", tags=["search"])
async def search_session(call: AnyCall, session: PathName, body: SearchRequest) -> list[Message]:
    return await _search(call, body, session=session)


@router.post("/peers/{peer}/search", tags=["search"])
async def search_peer(call: AnyCall, peer: PathName, body: SearchRequest) -> list[Message]:
    """Searches the messages that this peer wrote."""
    return await _search(call, body, author=peer)


async def _search(
    call: Call, body: SearchRequest, session: str | None = None, author: str | None = None
) -> list[Message]:
    search = Search(body.query, body.limit, body.filters, session, author, body.scope)
    found = await call.read(search_messages, call.services.index, search)
    return Message.each(found, call.workspace)


def draft_of(options: MessageOptions, text: str) -> NewMessage:
    configuration = options.configuration.stated() if options.configuration else None
    return messages.draft(
        options.peer_id, text, options.metadata, configuration, options.created_at
    )


@router.post("/sessions/{session}/messages", status_code=201, tags=["messages"])
async def add_messages(
    call: AnyWriteCall,
    session: PathName,
    body: MessageBatch,
    request: Request,
    idempotency_key: IdempotencyKey = None,
) -> list[Message]:
    """A message's access rule goes in its metadata: visibility, allowed_peers, allowed_groups."""
    attempt = attempt_of(call, request, idempotency_key, body)
    body, _ = await screen(call, body)

    def analysed() -> list[NewMessage]:
        return [draft_of(message, message.content) for message in body.messages]

    brief = len(body.messages) == 1 and len(body.messages[0].content) <= _INLINE_LENGTH
    drafts = analysed() if brief else await call.services.compute(analysed)
    return Message.each(await call.create(messages.post, session, drafts, attempt), call.workspace)


@router.post("/sessions/{session}/messages/list", tags=["messages"])
async def list_messages(
    call: AnyCall, session: PathName, paging: Paging, body: Listing | None = None
) -> Page[Message]:
    found = await call.read(page_in, session, body.filters if body else None, paging)
    return Page[Message].of(found, partial(Message.of, workspace=call.workspace))


@router.get("/sessions/{session}/messages/{message}", tags=["messages"], responses=ETAG)
async def get_message(call: AnyCall, session: PathName, message: str) -> Message:
    return await call.read(
        lambda reader: _tagged(call, reader, messages.get_message(reader, session, message))
    )


@router.put("/sessions/{session}/messages/{message}", tags=["messages"], responses=ETAG)
async def update_message(
    call: AnyWriteCall,
    session: PathName,
    message: str,
    body: MessageUpdate,
    if_match: IfMatch = None,
) -> Message:
    body, _ = await screen(call, body)

    def write(writer: Writer) -> Message:
        found = messages.get_message(writer, session, message)
        return _tagged(call, writer, writer.set_metadata(found, body.metadata, if_match))

    return await call.write(write)


def _tagged(call: Call, reader: Reader, message: Record) -> Message:
    call.response.headers["ETag"] = reader.tag_of(Handle.of(message))
    return Message.of(message, call.workspace)
