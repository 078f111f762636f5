"""How a route reaches what Honcho derived."""

from dataclasses import dataclass, replace
from typing import Annotated

from fastapi import Depends, Header

from sinan.api.calls import AnyCall, Call
from sinan.errors import NotServed
from sinan.forwarding.derived import waiting
from sinan.forwarding.derived.errand import Errand

DEFAULT_WAIT_SECONDS = 2
MAX_WAIT_SECONDS = 60

Wait = Annotated[
    float,
    Header(
        ge=0,
        le=MAX_WAIT_SECONDS,
        description="The most seconds to wait for the caller's own writes to reach Honcho.",
    ),
]


@dataclass(frozen=True, slots=True)
class Desk:
    call: Call
    wait: float

    @property
    def errand(self) -> Errand:
        """Refuses only when a route asks, so that bad input is named with or without Honcho."""
        if errand := errand_of(self.call):
            return errand
        raise NotServed(
            "This needs Honcho's LLM, and Sinan is running alone: set honcho.url. "
            "For what is on record, use POST /v1/workspaces/{workspace}/context."
        )

    def naming(self, session: str | None) -> Errand:
        """For a key that requires an audience, the session that a request names is one."""
        if session is None:
            return self.errand
        credentials = replace(self.errand.credentials, named_session=session)
        return replace(self.errand, credentials=credentials)

    async def caught_up(self, session: str | None = None) -> Errand:
        await waiting.for_own_writes(self.errand, self.wait)
        return self.naming(session)


def errand_of(call: Call) -> Errand | None:
    derived = call.services.derived
    return derived.errand(call.credentials, call.workspace) if derived else None


async def _desk(call: AnyCall, sinan_wait: Wait = DEFAULT_WAIT_SECONDS) -> Desk:
    await call.read(lambda db, caller: None)  # a wrong key is told that first
    return Desk(call, sinan_wait)


AnyDesk = Annotated[Desk, Depends(_desk)]
