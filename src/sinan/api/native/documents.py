"""Documents by name. A PUT takes JSON, a form with a file, or the file itself."""

import hashlib
import re
import unicodedata
from collections.abc import Iterable
from datetime import datetime
from typing import Annotated, Any, Self

from fastapi import Depends, Query, Request
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field, ValidationError
from starlette.datastructures import UploadFile

from sinan.access.rules import Visibility
from sinan.api.bodies import STATED_TYPE, parse
from sinan.api.calls import ETAG, AnyCall, AnyWriteCall, Call, IfMatch, WriteCall
from sinan.api.fields import Name, Page, Paging
from sinan.api.native.base import Body, workspace_router
from sinan.api.native.record_models import AccessRule, Readers, sharing_stated
from sinan.api.secrets import screen
from sinan.errors import Invalid
from sinan.repository import documents
from sinan.repository.documents import DocumentOutcome, Filter, NewDocument
from sinan.repository.models import Handle
from sinan.repository.reader import Reader
from sinan.repository.writer import Writer
from sinan.text.documents import JSON_SUFFIXES, MAX_FILE_BYTES, read_as_written, suffix_of
from sinan.text.sections import MAX_NAME_LENGTH, document_name

router = workspace_router("documents")

_LISTS = ("allowed_peers", "allowed_groups")
_URL_ENCODED = "application/x-www-form-urlencoded"
_A_FIELD = rb"(text|session|visibility|allowed_\w+)"
_STARTS_A_FORM, _JSON_KEY = re.compile(_A_FIELD + b"="), re.compile(rb'"%b"\s*:' % _A_FIELD)
_AS_A_FILE = "To store the body itself, send it as text/plain."


class DocumentAccess(Body):
    session: Name | None = None
    visibility: Visibility | None = None
    allowed_peers: Readers | None = None
    allowed_groups: Readers | None = None


class DocumentText(DocumentAccess):
    text: str


class ListedDocument(AccessRule, extra="ignore"):
    id: str = Field(description="That of its first section. Each replacement has a new one.")
    name: str
    owner_peer: str
    session: str | None
    created_at: datetime
    characters: int
    section_count: int
    sha256: str | None = Field(description="Of the bytes that were sent. Only its owner is told.")

    @classmethod
    def showing(cls, reader: Reader, stored: documents.Document, **rest: Any) -> Self:
        record = stored.record
        return cls.of(
            reader.sharing_of(record.rule),
            id=record.public_id,
            name=stored.name,
            owner_peer=record.owner,
            session=record.session,
            created_at=record.occurred_at,
            characters=stored.characters,
            section_count=stored.sections,
            # With it, a reader could test guesses at what was redacted.
            sha256=stored.sha256 if record.owner == reader.caller.peer else None,
            **rest,
        )


class StoredDocument(ListedDocument):
    outcome: DocumentOutcome
    warnings: list[str]


class Section(BaseModel):
    id: str
    heading: str | None
    characters: int


class Document(ListedDocument):
    text: str
    sections: list[Section] = Field(description="In order. Joined, they are the text.")


async def _name(name: str) -> str:
    return document_name(name)


async def _which(
    owner: Annotated[Name | None, Query(description="Only this peer's.")] = None,
    session: Annotated[Name | None, Query(description="Only this session's.")] = None,
) -> Filter:
    return Filter(owner, session)


async def _access_in_query(
    request: Request,
    session: Name | None = None,
    visibility: Visibility | None = None,
    allowed_peers: Annotated[list[str] | None, Query()] = None,
    allowed_groups: Annotated[list[str] | None, Query()] = None,
) -> list[tuple[str, str]]:
    """The parameters are declared for the OpenAPI document, and read with the body's fields."""
    return request.query_params.multi_items()


DocumentName = Annotated[str, Depends(_name)]
Which = Annotated[Filter, Depends(_which)]


def _request_body() -> dict[str, Any]:
    """FastAPI derives a body of one type only."""
    schema = DocumentText.model_json_schema(ref_template="#/components/schemas/{model}")
    del schema["$defs"]
    binary = {"type": "string", "format": "binary"}
    fields = {name: shape for name, shape in schema["properties"].items() if name != "text"}
    form = {"type": "object", "properties": {"file": binary, **fields}, "required": ["file"]}
    shapes = {"application/json": schema, "multipart/form-data": form}
    shapes["application/octet-stream"] = binary
    return {"required": True, "content": {kind: {"schema": s} for kind, s in shapes.items()}}


@router.get("/documents")
async def list_documents(
    call: AnyCall,
    which: Which,
    paging: Paging,
    prefix: Annotated[str, Query(max_length=MAX_NAME_LENGTH, description="Of the name.")] = "",
) -> Page[ListedDocument]:
    """The documents that the caller may read, by name."""
    wanted = Filter(which.owner, which.session, unicodedata.normalize("NFC", prefix))
    return await call.read(
        lambda reader: Page[ListedDocument].of(
            documents.page(reader, wanted, paging), lambda one: ListedDocument.showing(reader, one)
        )
    )


@router.get("/documents/{name:path}", responses=ETAG)
async def get_document(call: AnyCall, name: DocumentName, which: Which) -> Document:
    """The caller's own document of that name, or else the one that it may read."""

    def read(reader: Reader) -> Document:
        found = documents.get(reader, name, which)
        call.response.headers["ETag"] = reader.tag_of(Handle.of(found.record))
        parts = documents.sections_in(reader, found)
        sections = [
            Section(id=part.public_id, heading=part.citation.heading, characters=len(part.text))
            for part in parts
            if part.citation
        ]
        text = "".join(part.text for part in parts)
        return Document.showing(reader, found, text=text, sections=sections)

    return await call.read(read)


@router.delete("/documents/{name:path}", status_code=204)
async def delete_document(
    call: AnyWriteCall, name: DocumentName, which: Which, if_match: IfMatch = None
) -> None:
    """Erases it for good."""
    await call.write(
        lambda writer: writer.erase(
            Handle.of(documents.get(writer, name, which).record), if_match=if_match
        )
    )


@router.put(
    "/documents/{name:path}", responses=ETAG, openapi_extra={"requestBody": _request_body()}
)
async def put_document(
    call: AnyWriteCall,
    name: DocumentName,
    request: Request,
    in_query: Annotated[list[tuple[str, str]], Depends(_access_in_query)],
    if_match: IfMatch = None,
) -> StoredDocument:
    """Stores a text or a file in place of the caller's own document of that name, if it has one.

    With no stated rule, it keeps that one's readers.
    """
    file, stated = await _read_body(call, request, name)
    for field, value in _fields(in_query).items():
        if stated.setdefault(field, value) != value:
            raise Invalid(f"`{field}` is given in both the address and the body.")
    try:
        if file is None:
            return await put_text(call, name, DocumentText.model_validate(stated), if_match)
        access = DocumentAccess.model_validate(stated)
    except ValidationError as error:
        problems = [each | {"loc": ("body", *each["loc"])} for each in error.errors()]
        raise RequestValidationError(problems) from None
    return await _put(call, name, file, access, if_match)


#: Its bytes, its content type, and the name that tells its kind.
_File = tuple[bytes, str, str]


async def put_text(
    call: WriteCall, name: str, body: DocumentText, if_match: str | None = None
) -> StoredDocument:
    return await _put(call, name, (body.text.encode(), "text/plain", name), body, if_match)


async def _put(
    call: WriteCall, name: str, file: _File, access: DocumentAccess, if_match: str | None
) -> StoredDocument:
    kept_name, warnings = await screen(call, name)
    if kept_name != name:
        raise Invalid("secret: the name holds a credential, which cannot be redacted there.")
    # Before it is cut, since a part of a credential may not be known for one.
    text, found = await screen(call, await call.services.compute(lambda: read_as_written(*file)))
    new = await call.services.compute(
        lambda: NewDocument.of(name, text, hashlib.sha256(file[0]).hexdigest())
    )
    sharing = sharing_stated(access.visibility, access.allowed_peers, access.allowed_groups)

    def write(writer: Writer) -> StoredDocument:
        outcome, stored = documents.put(writer, new, sharing, access.session, if_match)
        call.response.headers["ETag"] = writer.tag_of(Handle.of(stored.record))
        told = list(dict.fromkeys(warnings + found))
        namesakes = documents.named(writer, name, Filter())
        if others := sum(each.record.id != stored.record.id for each in namesakes):
            told.append(f"same_name: {others} other document(s) have this name, and stay")
        return StoredDocument.showing(writer, stored, outcome=outcome, warnings=told)

    return await call.create(write)


async def _read_body(
    call: Call, request: Request, name: str
) -> tuple[_File | None, dict[str, Any]]:
    """The file, unless there is a field `text` in its place, and the fields."""
    stated_type = request.scope[STATED_TYPE]
    media_type = stated_type.partition(";")[0].strip().lower()
    if media_type.startswith("multipart/"):
        async with request.form(max_files=1, max_part_size=MAX_FILE_BYTES) as form:
            fields = _fields(form.multi_items())
            if not isinstance(file := fields.pop("file", None), UploadFile):
                if file is not None or "text" not in fields:
                    raise Invalid("Send the file as the form's part `file`, with a file name.")
                return None, fields
            filename = file.filename if suffix_of(file.filename or "") else name
            return (await file.read(), file.content_type or "", filename or name), fields
    body = await request.body()
    if media_type == _URL_ENCODED and _STARTS_A_FORM.match(body):
        raise Invalid(f"Send fields as JSON or as multipart/form-data. {_AS_A_FILE}")
    if not _holds_fields(body, media_type, name):
        return (body, stated_type, name), {}
    try:
        fields = await call.services.compute(lambda: parse(body))
    except Invalid as error:
        raise Invalid(f"{error} {_AS_A_FILE}") from None
    if not (isinstance(fields, dict) and "text" in fields):
        raise Invalid(f"A JSON body is an object with the field `text`. {_AS_A_FILE}")
    return None, fields


def _holds_fields(body: bytes, media_type: str, name: str) -> bool:
    """In doubt it does: taken for a file, a request would be stored without the rule it states.

    `curl -d` calls any body a form, and `curl -T` calls it nothing.
    """
    if media_type not in ("application/json", _URL_ENCODED, ""):
        return False
    if suffix_of(name) in JSON_SUFFIXES:
        return _JSON_KEY.search(body) is not None
    return media_type == "application/json" or body.lstrip(b"\xef\xbb\xbf \t\r\n")[:1] == b"{"


def _fields(given: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """Of a form or a query, where a list is repeated, or has commas, or is JSON."""
    fields: dict[str, Any] = {}
    for name, value in given:
        if name != "file" and not isinstance(value, str):
            raise Invalid(f"The part {name[:80]!a} is a file, which only `file` may be.")
        if name in _LISTS:
            listed = parse(value, name) if value.startswith("[") else re.findall(r"[^,\s]+", value)
            fields[name] = [*fields.get(name, ()), *listed]
        elif name in fields:
            raise Invalid(f"The field {name[:80]!a} is given more than once.")
        else:
            fields[name] = value
    return fields
