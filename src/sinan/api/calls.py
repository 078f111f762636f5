"""How a route runs a service: as its caller, identified inside the service's own transaction.

So a revoked key or a lost membership counts from the very next request, and a write can never
rest on a right that an earlier write in the same commit took away.

A route that changes something takes a `WriteCall`, since a `Call` has no way to.
"""

import json
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial, wraps
from typing import Annotated, Any, Concatenate, ParamSpec, Self, TypeVar, cast

from fastapi import APIRouter, Depends, Header, Request, Response
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from fastapi.types import DecoratedCallable
from pydantic import BaseModel
from sqlalchemy import Connection

from sinan.access.callers import Caller, Credentials, identify
from sinan.access.write_policy import require_writable
from sinan.api import served
from sinan.api.errors import DATABASE_FAULTS, reported
from sinan.api.fields import Name, PathName
from sinan.api.services import Services
from sinan.conversations.workspaces import ensure_workspace
from sinan.errors import NotFound, Unavailable
from sinan.events import reads
from sinan.events.backlog import Needs, is_behind
from sinan.events.publisher import writer_for
from sinan.events.reads import Traces
from sinan.repository import read_entries
from sinan.repository.idempotency import Attempt
from sinan.repository.reader import Reader
from sinan.repository.writer import Writer
from sinan.store import journal

P = ParamSpec("P")
T = TypeVar("T")
Read = Callable[Concatenate[Reader, P], T]
Write = Callable[Concatenate[Writer, P], T]


class _Behind(Exception):
    """The read must wait for a write."""


@dataclass(frozen=True, slots=True)
class Visit:
    """A request that is not about one workspace."""

    services: Services
    credentials: Credentials


@dataclass(frozen=True, slots=True)
class Call(Visit):
    workspace: str
    #: Where a route puts the headers of its answer.
    response: Response = field(default_factory=Response, kw_only=True)
    #: Who it was when a service last ran.
    identified: deque[Caller] = field(default_factory=lambda: deque(maxlen=1), kw_only=True)

    async def read(self, service: Read[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        def job(db: Connection) -> T:
            answer = service(reader := self._reader(db), *args, **kwargs)
            reader.rows.confirm()
            return answer

        return await self.services.read(job)

    async def serve(
        self,
        read: Callable[[Reader], T],
        traces: Traces | None = None,
        *,
        needs: Needs | None = None,
    ) -> T:
        """A read whose caller may rely on the memories that the answer shows, and so is told when
        one of them changes. `read` fills in the `traces`.

        It waits for the writer only if the events that it `needs` have yet to be made.
        """
        backlog = self.services.backlog

        def job(reader: Reader, needs: Needs | None) -> T:
            if needs and is_behind(reader, needs):
                raise _Behind
            answer = read(reader)
            if entry := reads.entry_for(reader, served.shown_in(answer), traces or Traces()):
                reader.rows.confirm()  # appending may end the snapshot
                try:
                    read_entries.append(reader.db, reader.caller, entry)
                except (Unavailable, *DATABASE_FAULTS) as fault:
                    if entry.given:
                        raise
                    if isinstance(fault, DATABASE_FAULTS):
                        reported(fault)
                    reader.db.rollback()
                backlog.journaled(reader.workspace_id)
            return answer

        try:
            return await self.read(job, needs)
        except _Behind:
            await backlog.catch_up(self.identified[-1])
        return await self.read(job, None)

    async def note(self, service: Read[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """A write that changes no record, as any key may."""
        return await self.services.write(
            lambda db: service(self._reader(db), *args, **kwargs), self.workspace
        )

    def audit_served(self, answer: object, via: str) -> None:
        if self.identified and (ids := [id_ for id_, _ in served.shown_in(answer)]):
            self.services.read_audit.note(self.identified[-1], ids, via)

    def heard_in(self, audience: str | None) -> Self:
        """With a further audience. Each one narrows the answer."""
        if audience is None:
            return self
        audiences = (*self.credentials.audiences, audience)
        return replace(self, credentials=replace(self.credentials, audiences=audiences))

    def _caller(self, db: Connection) -> Caller:
        self.identified.append(caller := identify(db, self.credentials, self.workspace))
        return caller

    def _reader(self, db: Connection) -> Reader:
        return Reader(db, self._caller(db))


@dataclass(frozen=True, slots=True)
class WriteCall(Call):
    async def write(self, service: Write[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        def job(db: Connection) -> T:
            require_writable(caller := self._caller(db))
            return service(writer_for(db, caller), *args, **kwargs)

        return await self.services.write(job, self.workspace)

    async def create(self, service: Write[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """A write that, under the admin key, brings the workspace into being."""

        def job(writer: Writer) -> T:
            require_writable(writer.caller)
            return service(writer, *args, **kwargs)

        return await self.get_or_create(job)

    async def get_or_create(self, service: Write[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """The same, except that a read-only key is refused only where the service asks the write
        policy. Honcho's SDK reads peers and sessions through the routes that create them."""

        def job(db: Connection) -> T:
            try:
                caller = self._caller(db)
            except NotFound:
                ensure_workspace(db, self.credentials, self.workspace)
                caller = self._caller(db)
            return service(writer_for(db, caller), *args, **kwargs)

        return await self.services.write(job, self.workspace)

    async def preview(self, service: Write[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """A dry run. It stores nothing, and sees the strengths that the real one would."""

        def job(db: Connection, *, may_wait: bool) -> T:
            caller = self._caller(db)
            if may_wait and journal.oldest(db, caller.workspace_id, 1):
                raise _Behind
            return service(Writer(db, caller, report=lambda effect: None), *args, **kwargs)

        try:
            return await self.services.read(partial(job, may_wait=True))
        except _Behind:
            await self.services.backlog.apply_journal(self.identified[-1].workspace_id)
        return await self.services.read(partial(job, may_wait=False))


async def _visit(
    request: Request,
    key: Annotated[HTTPAuthorizationCredentials, Depends(HTTPBearer(scheme_name="key"))],
    sinan_peer: Annotated[Name | None, Header(description="The peer to act as.")] = None,
    sinan_audience: Annotated[
        Name | None, Header(description="The session where the answer will be said.")
    ] = None,
) -> Visit:
    audiences = (sinan_audience,) if sinan_audience else ()
    credentials = Credentials(
        key.credentials, sinan_peer, audiences, request.path_params.get("session")
    )
    return Visit(request.app.state.services, credentials)


AnyVisit = Annotated[Visit, Depends(_visit)]


async def _call(visit: AnyVisit, workspace: PathName, response: Response) -> Call:
    return Call(visit.services, visit.credentials, workspace, response=response)


async def _write_call(visit: AnyVisit, workspace: PathName, response: Response) -> WriteCall:
    return WriteCall(visit.services, visit.credentials, workspace, response=response)


AnyCall = Annotated[Call, Depends(_call)]
AnyWriteCall = Annotated[WriteCall, Depends(_write_call)]

IfMatch = Annotated[
    str | None,
    Header(max_length=1000, description="The ETag that was read. It is a 412 if that has changed."),
]
#: The header for a warning that the answer has no field for.
WARNING = "Sinan-Warning"
#: For the `responses` of a route that gives one.
ETAG: dict[int | str, dict[str, Any]] = {
    200: {"headers": {"ETag": {"description": "For If-Match.", "schema": {"type": "string"}}}}
}

IdempotencyKey = Annotated[
    str | None,
    Header(min_length=1, max_length=255, description="Makes a retry within 24 hours harmless."),
]


def attempt_of(
    call: Call, request: Request, header: str | None, body: BaseModel, file: bytes = b""
) -> Attempt | None:
    """Bodies are the same if they mean the same, however they were spaced or ordered.

    The audience is part of the meaning: an answer that was made for one is not for another.
    A field that a later release adds must be left out while unset, or a retry that spans the
    upgrade would count as another body.
    """
    if header is None:
        return None
    stated = [call.credentials.audiences, body.model_dump(mode="json")]
    meaning = json.dumps(stated, sort_keys=True).encode()
    return Attempt.of(header, request.scope["path"], meaning + file, call.credentials.secret)


class AuditedRouter(APIRouter):
    """Its routes' answers go to the audit log, whether HTTP calls them or an MCP tool does."""

    def api_route(
        self, path: str, **options: Any
    ) -> Callable[[DecoratedCallable], DecoratedCallable]:
        register = super().api_route(path, **options)
        if options.get("status_code") == 201:  # it shows the caller what the caller wrote
            return register
        return lambda route: register(_audited(route))


def _audited(route: DecoratedCallable) -> DecoratedCallable:
    @wraps(route)
    async def auditing(*arguments: Any, **named: Any) -> Any:
        answer = await route(*arguments, **named)
        # A route takes its call as it is, or within a request for what Honcho derived.
        given = (getattr(each, "call", each) for each in (*arguments, *named.values()))
        if call := next((each for each in given if isinstance(each, Call)), None):
            call.audit_served(answer, route.__name__)
        return answer

    return cast("DecoratedCallable", auditing)
