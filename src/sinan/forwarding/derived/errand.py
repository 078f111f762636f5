"""One caller's dealings with Honcho. The caller is identified afresh at each look at the store."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Concatenate, ParamSpec, TypeVar

from sqlalchemy import Connection

from sinan.access.callers import Caller, Credentials, identify
from sinan.errors import Invalid, NotServed, Unavailable
from sinan.forwarding.derived.outlook import Outlook
from sinan.forwarding.forwarder import Forwarder
from sinan.upstream.derived import Deriver
from sinan.upstream.failures import HonchoError, Refused, Unanswered, Unsupported, Unusable

P = ParamSpec("P")
T = TypeVar("T")
Service = Callable[Concatenate[Connection, Caller, P], T]
Plan = Callable[[Connection, Caller], Outlook]


@dataclass(frozen=True, slots=True)
class Errand:
    forwarder: Forwarder
    credentials: Credentials
    workspace: str

    async def read(self, service: Service[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        link = self.forwarder.link
        return await link.read(lambda db: service(db, self._caller(db), *args, **kwargs))

    async def write(self, service: Service[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        link = self.forwarder.link
        return await link.write(lambda db: service(db, self._caller(db), *args, **kwargs))

    async def ask(
        self, workspace: str | None, request: Callable[[Deriver], Awaitable[T]], nothing: T
    ) -> T:
        """`nothing` is the answer for a workspace of which Honcho has not heard."""
        await self.require_honcho()
        if workspace is None:
            return nothing
        with self.plain_failures():
            return await request(self.forwarder.deriver(workspace))

    async def release(
        self, plan: Plan, outlook: Outlook, show: Callable[[Connection, Caller], T]
    ) -> T:
        """Shows an answer, in the same snapshot that finds it still permitted."""

        def if_permitted(db: Connection, caller: Caller) -> T:
            outlook.confirm(plan(db, caller))
            return show(db, caller)

        return await self.read(if_permitted)

    async def require_honcho(self) -> None:
        if outage := await self.forwarder.outage():
            raise Unavailable(outage)

    @contextmanager
    def plain_failures(self) -> Iterator[None]:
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
