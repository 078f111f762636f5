"""One caller's request for derived data, and the wait for that caller's writes to reach Honcho."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Concatenate, Generic, ParamSpec, Protocol, TypeVar

from sqlalchemy import ColumnElement, Connection, func, select

from sinan.access.callers import Caller, Credentials, identify
from sinan.errors import Invalid, NotServed, Unavailable
from sinan.honcho.client_writes import PENDING
from sinan.honcho.connection import HonchoError, Refused, Unanswered, Unsupported, Unusable
from sinan.honcho.derived.client import DerivedClient
from sinan.honcho.derived.upstream_scope import UpstreamScope
from sinan.honcho.forwarder import Forwarder
from sinan.honcho.message_sync import SyncState, unsent
from sinan.repository.outbox import is_by
from sinan.store.tables import outbox, peers, sessions, written

P = ParamSpec("P")
T = TypeVar("T")
Service = Callable[Concatenate[Connection, Caller, P], T]
ScopeResolver = Callable[[Connection, Caller], UpstreamScope]
T_co = TypeVar("T_co", covariant=True)

POLL_SECONDS = 0.03


class RequestStore(Protocol):
    """The store as a request reaches it: in its turn, and at its key's cost."""

    async def read(self, job: Callable[[Connection], T]) -> T: ...

    async def write(self, job: Callable[[Connection], T], workspace: str) -> T: ...


@dataclass(frozen=True, slots=True)
class ScopedAnswer(Generic[T_co]):
    """An answer and the scope that it was fetched in. Confirm the scope before serving it later."""

    answer: T_co
    resolve: ScopeResolver
    scope: UpstreamScope

    def confirm(self, db: Connection, caller: Caller) -> None:
        self.scope.confirm(self.resolve(db, caller))


@dataclass(frozen=True, slots=True)
class HonchoRequest:
    """Identifies the caller again at every read or write of the store."""

    forwarder: Forwarder
    store: RequestStore
    credentials: Credentials
    workspace: str

    async def read(self, service: Service[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        return await self.store.read(lambda db: service(db, self._caller(db), *args, **kwargs))

    async def write(self, service: Service[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        return await self.store.write(
            lambda db: service(db, self._caller(db), *args, **kwargs), self.workspace
        )

    async def ask(
        self, workspace: str | None, call: Callable[[DerivedClient], Awaitable[T]], nothing: T
    ) -> T:
        """Runs the call, or returns `nothing` if the workspace has not been sent to Honcho."""
        await self.require_honcho()
        if workspace is None:
            return nothing
        with self.translated_errors():
            return await call(self.forwarder.derived_client(workspace))

    async def authorize(
        self, resolve: ScopeResolver, scope: UpstreamScope, show: Callable[[Connection, Caller], T]
    ) -> T:
        """Checks that the scope still holds, and runs `show` in the same snapshot."""

        def if_permitted(db: Connection, caller: Caller) -> T:
            scope.confirm(resolve(db, caller))
            return show(db, caller)

        return await self.read(if_permitted)

    async def require_honcho(self) -> None:
        if outage := await self.forwarder.outage():
            raise Unavailable(outage)

    @contextmanager
    def translated_errors(self) -> Iterator[None]:
        try:
            yield
        except Unsupported as error:
            raise NotServed(str(error)) from None
        except Refused as error:
            raise Invalid(
                f"Honcho refuses this request ({error}): check any filters, response_format "
                "and the length of the query, and that the feature is on in Honcho."
            ) from None
        except HonchoError as error:
            if isinstance(error, Unusable | Unanswered):
                self.forwarder.check_soon()
            raise Unavailable(str(error)) from None

    def _caller(self, db: Connection) -> Caller:
        return identify(db, self.credentials, self.workspace)


@dataclass(frozen=True, slots=True)
class DerivedService:
    """Makes the requests through which routes read derived data."""

    forwarder: Forwarder
    store: RequestStore

    def request(self, credentials: Credentials, workspace: str) -> HonchoRequest:
        return HonchoRequest(self.forwarder, self.store, credentials, workspace)


async def wait_for_own_writes(
    request: HonchoRequest, seconds: float, session: str | None = None
) -> None:
    """Waits up to `seconds` for the caller's writes so far to reach Honcho, in `session` if given.

    Does not wait for Honcho's deriver, and returns at once when Honcho is known to be down.
    """
    if not seconds:
        return
    message, note = await request.read(_newest_unsent, session)
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            while (message or note) and not await request.forwarder.outage():
                await asyncio.sleep(POLL_SECONDS)
                message, note = await request.read(_newest_unsent, session, (message, note))


def own_unsent(caller: Caller, session: str | None) -> ColumnElement[bool]:
    """Selects the caller's unsent outbox rows. For a key that names no peer, that is everyone's."""
    inside = select(sessions.c.id).where(sessions.c.workspace_id == caller.workspace_id)
    if session is not None:
        inside = inside.where(sessions.c.name == session)
    waiting = unsent(SyncState.WAITING, SyncState.SENDING) & outbox.c.session_id.in_(inside)
    if caller.peer is None:
        return waiting
    authors = select(peers.c.id).where(
        peers.c.workspace_id == caller.workspace_id,
        peers.c.name.in_([caller.peer, *caller.key.rights.speaks_for]),
    )
    return waiting & is_by(authors)


def _newest_unsent(
    db: Connection, caller: Caller, session: str | None, up_to: tuple[int, int] | None = None
) -> tuple[int, int]:
    """The ids of the caller's newest unsent message and card or conclusion, with 0 for none."""
    messages = select(func.max(outbox.c.record_id)).where(own_unsent(caller, session))
    notes = select(func.max(written.c.id)).where(
        written.c.workspace_id == caller.workspace_id, PENDING
    )
    if caller.peer is not None:
        notes = notes.where(written.c.observer_id == caller.peer_id)
    if up_to:
        messages = messages.where(outbox.c.record_id <= up_to[0])
        notes = notes.where(written.c.id <= up_to[1])
    return db.scalar(messages) or 0, db.scalar(notes) or 0
