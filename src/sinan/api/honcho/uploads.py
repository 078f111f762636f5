from typing import Annotated

from fastapi import APIRouter, Form, Request, UploadFile
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError

from sinan.api.bodies import parse
from sinan.api.calls import AnyWriteCall, IdempotencyKey, attempt_of
from sinan.api.fields import PathName
from sinan.api.honcho.messages import draft_of
from sinan.api.honcho.models import HonchoRoute, Message, MessageOptions
from sinan.api.secrets import screen
from sinan.conversations import messages
from sinan.conversations.messages import MAX_MESSAGE_LENGTH
from sinan.errors import Invalid
from sinan.text.documents import MAX_FILE_BYTES, read_document, split

router = APIRouter(
    prefix="/v3/workspaces/{workspace}/sessions/{session}",
    tags=["messages"],
    route_class=HonchoRoute,
)

JsonField = Annotated[str | None, Form(description="An object, as JSON.")]


@router.post("/messages/upload", status_code=201)
async def upload_file(
    call: AnyWriteCall,
    session: PathName,
    request: Request,
    file: UploadFile,
    peer_id: Annotated[str, Form()],
    metadata: JsonField = None,
    configuration: JsonField = None,
    created_at: Annotated[str | None, Form()] = None,
    idempotency_key: IdempotencyKey = None,
) -> list[Message]:
    """Stores a text, JSON or PDF file as messages, each with the same metadata and access rule."""
    form = await request.form()
    for name in form:
        # Only the last would count, and a file or an access rule be dropped unseen.
        if len(form.getlist(name)) > 1:
            raise Invalid(f"The form field {name[:80]!a} is given more than once.")
    fields = {
        **form,  # so that a misplaced `visibility` is refused here too
        "peer_id": peer_id,
        "metadata": metadata and parse(metadata, "metadata"),
        "configuration": configuration and parse(configuration, "configuration"),
        "created_at": created_at,
    }
    try:
        options = MessageOptions.model_validate(fields)
    except ValidationError as error:
        raise RequestValidationError(error.errors()) from None
    content = await file.read(MAX_FILE_BYTES + 1)
    content_type, filename = file.content_type or "", file.filename or ""

    attempt = attempt_of(
        call, request, idempotency_key, options, f"{content_type!a}".encode() + content
    )
    options, _ = await screen(call, options)
    # Before it is split, since a part of a credential may not be known for one.
    text, _ = await screen(
        call, await call.services.compute(lambda: read_document(content, content_type, filename))
    )
    drafts = await call.services.compute(
        lambda: [draft_of(options, part) for part in split(text, MAX_MESSAGE_LENGTH)]
    )
    return Message.each(await call.create(messages.post, session, drafts, attempt), call.workspace)
