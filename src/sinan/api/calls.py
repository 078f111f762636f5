"""How a route runs a service: as its caller, identified inside the service's own transaction.

So a revoked key or a lost membership counts from the very next request, and a write can never
rest on a right that an earlier write in the same commit took away.
"""

import json
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, Concatenate, ParamSpec, Self, TypeVar

from fastapi import Depends, Header, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic import BaseModel
from sqlalchemy import Connection

from sinan.access.callers import Caller, Credentials, identify
from sinan.api.errors import DATABASE_FAULTS, reported
from sinan.api.fields import Name, PathName
from sinan.api.services import Services
from sinan.conversations.workspaces import ensure_workspace
from sinan.errors import NotFound
from sinan.propagation import serving
from sinan.records.idempotency import Attempt
from sinan.records.notices.events import Known
from sinan.records.record import Record

P = ParamSpec("P")
T = TypeVar("T")
Service = Callable[Concatenate[Connection, Caller, P], T]


@dataclass(frozen=True, slots=True)
class Visit:
    """A request that is not about one workspace."""

    services: Services
    credentials: Credentials


@dataclass(frozen=True, slots=True)
class Call(Visit):
    workspace: str
    #: Who it was when a service last ran.
    identified: deque[Caller] = field(default_factory=lambda: deque(maxlen=1), kw_only=True)

    async def read(self, service: Service[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        return await self.services.read(lambda db: service(db, self._caller(db), *args, **kwargs))

    async def serve(self, read: Callable[[Connection, Caller], tuple[T, Sequence[Record]]]) -> T:
        """A read that gives out text. It returns its answer, and the records that this shows."""

        def job(db: Connection, caller: Caller) -> tuple[T, list[Known]]:
            answer, shown = read(db, caller)
            return answer, serving.unnoted(db, caller, shown)

        answer, unnoted = await self.read(job)
        if unnoted:
            await self.write(serving.note, unnoted)
        return answer

    async def write(self, service: Service[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        return await self.services.write(lambda db: service(db, self._caller(db), *args, **kwargs))

    async def try_to_write(
        self, service: Service[P, object], *args: P.args, **kwargs: P.kwargs
    ) -> None:
        """A write that follows a read, and is not worth the answer when the disk is full."""
        try:
            await self.write(service, *args, **kwargs)
        except DATABASE_FAULTS as fault:
            reported(fault)

    async def create(self, service: Service[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """A write that, under the admin key, brings the workspace into being."""

        def job(db: Connection) -> T:
            try:
                caller = self._caller(db)
            except NotFound:
                ensure_workspace(db, self.credentials, self.workspace)
                caller = self._caller(db)
            return service(db, caller, *args, **kwargs)

        return await self.services.write(job)

    def heard_in(self, audience: str | None) -> Self:
        """With a further audience. Each one narrows the answer."""
        if audience is None:
            return self
        audiences = (*self.credentials.audiences, audience)
        return replace(self, credentials=replace(self.credentials, audiences=audiences))

    def _caller(self, db: Connection) -> Caller:
        self.identified.append(caller := identify(db, self.credentials, self.workspace))
        return caller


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


async def _call(visit: AnyVisit, workspace: PathName) -> Call:
    return Call(visit.services, visit.credentials, workspace)


AnyCall = Annotated[Call, Depends(_call)]

IdempotencyKey = Annotated[
    str | None,
    Header(min_length=1, max_length=255, description="Makes a retry within 24 hours harmless."),
]


def attempt_of(
    call: Call, request: Request, header: str | None, body: BaseModel, file: bytes = b""
) -> Attempt | None:
    """Bodies are the same if they mean the same, however they were spaced or ordered.

    The audience is part of the meaning: an answer that was made for one is not for another.
    """
    if header is None:
        return None
    stated = [call.credentials.audiences, body.model_dump(mode="json")]
    meaning = json.dumps(stated, sort_keys=True).encode()
    return Attempt.of(header, request.scope["path"], meaning + file, call.credentials.secret)
